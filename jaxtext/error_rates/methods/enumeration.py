"""Exact errors, by summing over every document. Ragged work, so it runs in NumPy."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from jaxtext.error_rates.inputs import Problem
from jaxtext.error_rates.result import ErrorRate, computed
from jaxtext.ops.classifier import Urns, log_sum, log_sum_of_losers, winning_shares

# Costs are documents x scores of each; this one takes a few seconds.
AUTO_COST = 6e7
MAX_COST = 3e9
_CHUNK = 2**18


def count_documents(num_words: int, length: int) -> float:
    """How many bags of words have this length."""
    log_count = -math.log(num_words + length) - special.betaln(num_words, length + 1)
    return math.exp(min(log_count, 700))


def pool_words(problem: Problem) -> Problem:
    """Add up the words whose likelihood ratios agree, if the classifier treats them alike."""
    if problem.rule.grows:
        return problem
    used = np.flatnonzero(problem.rule.weights.any(0))
    weights = problem.rule.weights[:, used]
    ratios = np.round(special.xlogy(1, weights / weights.max(0)), 12)
    order = np.lexsort(ratios)
    differs = (ratios[:, order[1:]] != ratios[:, order[:-1]]).any(0)
    starts = np.append(0, np.flatnonzero(differs) + 1)

    def pooled(urns: Urns) -> Urns:
        return Urns(np.add.reduceat(urns.weights[:, used[order]], starts, axis=1), urns.grows)

    truth = pooled(problem.truth)
    return problem._replace(truth=truth, rule=truth if problem.optimal else pooled(problem.rule))


def cost(problem: Problem) -> float:
    """The work that enumeration would take."""
    scores = problem.num_classes * (1 if problem.optimal else 2)
    return count_documents(problem.num_words, problem.length) * scores


def check_cost(work: float) -> None:
    """Refuse an enumeration that would run for more than minutes."""
    if work > MAX_COST:
        raise ValueError(
            f"Enumeration would sum about {work:.1e} terms, more than its limit of "
            f"{MAX_COST:.0e}: use method='auto'."
        )


def document_sums(table: np.ndarray, length: int) -> Iterator[np.ndarray]:
    """For every bag x of this length, the sum over words of ``table[:, w, x[w]]``.

    Yields chunks of channels x documents. ``table[:, :, 0]`` must be zero.
    """
    channels, num_words, size = table.shape
    flat = table.reshape(channels, -1)
    last = num_words - 1
    chunk = max(_CHUNK // channels, 1)

    def extend(first: np.ndarray, left: np.ndarray, sums: np.ndarray) -> Iterator[np.ndarray]:
        # A partial bag ends on the last word, or goes on with some count of an earlier one.
        yield sums + flat.take(last * size + left, 1)
        choices = (last - first) * left
        ends = np.cumsum(choices)
        for start in range(0, ends[-1], chunk):
            steps = np.arange(start, min(start + chunk, ends[-1]))
            bags = np.searchsorted(ends, steps, "right")
            skipped, rest = np.divmod(steps - (ends[bags] - choices[bags]), left[bags])
            words = first[bags] + skipped
            grown = sums.take(bags, 1) + flat.take(words * size + left[bags] - rest, 1)
            full = rest == 0
            if full.any():
                yield grown[:, full]
            if not full.all():
                yield from extend(words[~full] + 1, rest[~full], grown[:, ~full])

    return extend(np.zeros(1, int), np.array([length]), np.zeros((channels, 1)))


def _bag_table(urns: Urns, length: int) -> tuple[np.ndarray, np.ndarray]:
    """A table for ``document_sums`` and the constants that make its sums log probabilities."""
    table = urns.word_table(length + 1) - special.gammaln(np.arange(length + 1) + 1)
    return table, math.lgamma(length + 1) - urns.length_terms(length)


def enumerate_error(problem: Problem) -> ErrorRate:
    """The error of any classifier on documents from any urns. Exact."""
    check_cost(cost(problem))
    truth, rule, log_prior, length = problem
    table, constants = _bag_table(truth, length)
    if not problem.optimal:
        table = np.concatenate([table, rule.word_table(length + 1)])
    offsets = log_prior - rule.length_terms(length)
    total = -np.inf
    for sums in document_sums(table, length):
        joint = sums[: len(log_prior)].T + (constants + log_prior)
        if problem.optimal:
            lost = log_sum_of_losers(joint)
        else:
            with np.errstate(divide="ignore"):
                lost = joint + np.log1p(-winning_shares(sums[len(log_prior) :].T + offsets))
        total = np.logaddexp(total, log_sum(lost, None))
    return computed(total, "enumeration")


def average_cost(num_words: int, train_tokens: np.ndarray, length: int) -> float:
    """The work that ``enumerate_average`` would take."""
    training_sets = sum(count_documents(num_words, int(tokens)) for tokens in train_tokens)
    return count_documents(num_words, length) * training_sets * (num_words + 4 * len(train_tokens))


def _bags(beta: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Every bag of this length, as words x bags, and its log probability under the prior."""
    table, constant = _bag_table(Urns(beta[None], True), length)
    one_hot = np.eye(len(beta))[..., None] * np.arange(length + 1)
    sums = np.concatenate(list(document_sums(np.concatenate([table, one_hot]), length)), 1)
    return sums[1:].astype(int), sums[0] + constant


def enumerate_average(
    beta: np.ndarray, train_tokens: np.ndarray, log_prior: np.ndarray, length: int
) -> ErrorRate:
    """The Bayesian classifier's error, averaged over training sets from the prior. Exact.

    Given a document, the classes' scores are independent, each a function of its own training
    set. So one sort of all scores replaces the product over the classes' training sets.
    """
    check_cost(average_cost(len(beta), train_tokens, length))
    documents, _ = _bags(beta, length)
    training = [_bags(beta, tokens) for tokens in train_tokens]
    owners = np.repeat(np.arange(len(training)), [len(chances) for _, chances in training])
    log_chances = np.concatenate([chances for _, chances in training])
    urns = Urns(np.concatenate([bags.T for bags, _ in training]) + beta, True)
    offsets = log_prior[owners] - urns.length_terms(length) + math.lgamma(length + 1)
    total = -np.inf
    num_chunks = min(documents.shape[1] * len(owners) // _CHUNK + 1, documents.shape[1])
    for bags in np.array_split(documents, num_chunks, axis=1):
        scores = offsets - special.gammaln(bags + 1).sum(0)[:, None]
        for word, counts in enumerate(bags):
            distinct, which = np.unique(counts, return_inverse=True)
            scores += urns.word_terms(np.full_like(distinct, word), distinct).T[which]
        order = np.argsort(-scores, axis=1)
        ranked_owners, chances = owners[order], np.exp(log_chances)[order]
        log_unbeaten = np.zeros_like(scores)
        with np.errstate(divide="ignore"):
            for rival in range(len(training)):
                above = np.cumsum(chances * (ranked_owners == rival), axis=1).clip(max=1)
                log_unbeaten += np.where(ranked_owners == rival, 0, np.log1p(-above))
            log_beaten = np.log(-np.expm1(log_unbeaten))
        lost = np.take_along_axis(scores + log_chances, order, 1) + log_beaten
        total = np.logaddexp(total, log_sum(lost, None))
    return computed(total, "enumeration")
