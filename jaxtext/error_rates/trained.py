"""The errors of a classifier that has only training counts to go on."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxtext._checks import check_choice, check_count
from jaxtext.error_rates import inputs, result
from jaxtext.error_rates.inputs import Matrix, Problem
from jaxtext.error_rates.methods import enumeration, poisson, simulation
from jaxtext.error_rates.methods.tilting import FEW_CLASSES, tilted_counts_error
from jaxtext.error_rates.result import ErrorRate, computed, in_batches, over_settings
from jaxtext.ops.classifier import RULES, Urns, train

METHODS = ("auto", "enumeration", "saddlepoint", "tilting", "monte_carlo")
# Stands in for a plug-in rule's probabilities of zero.
_FLOOR = 1e-12
# Tilted documents cost this many plain ones, and ``auto`` tilts when counting is this imprecise.
_TILTING_COST = 10
_IMPRECISE = 0.03
_MAX_APPROXIMATED = 100_000


def bayesian_classifier_error(
    phi: Matrix,
    counts: Matrix,
    beta: ArrayLike = 1.0,
    length: ArrayLike = 250,
    class_prior: ArrayLike | None = None,
    *,
    rule: str = "bayesian",
    method: str = "auto",
    num_documents: int = 100_000,
    seed: int = 0,
) -> ErrorRate:
    """The error of the classifier trained on ``counts``, on documents that come from ``phi``.

    Args:
        phi: True word probabilities, classes x words. Leading axes hold further settings.
        counts: Word counts of the training documents, classes x words.
        beta: Prior count per word, or a vector of them.
        length: Tokens in a document; an array broadcasts against the leading axes.
        class_prior: The classes' probabilities, known to the classifier; equal by default.
        rule: ``"bayesian"`` integrates the word probabilities out. ``"posterior_mean"``, ``"map"``
            and ``"maximum_likelihood"`` plug in an estimate, in which a zero counts as 1e-12.
        method: ``"enumeration"`` is exact, ``"monte_carlo"`` and ``"tilting"`` are unbiased, and
            ``"saddlepoint"`` and ``"normal"`` (the thesis's Eq 5.19) approximate two classes.
            ``"auto"`` enumerates if it can, takes the saddlepoint if many words share in the
            decision, and otherwise samples.
        num_documents: How many documents a sampling method draws for each setting.
        seed: Seed of the sampling methods.
    """
    check_choice("rule", rule, RULES)
    check_choice("method", method, (*METHODS, "normal"))
    phi, counts = inputs.read_phi(phi), inputs.read_counts(counts)
    if phi.shape[-2:] != counts.shape[-2:]:
        raise ValueError(
            f"phi and counts must both be classes x words, but their shapes are {phi.shape} "
            f"and {counts.shape}."
        )
    beta = inputs.read_beta(beta, phi.shape[-1])
    prior = inputs.read_class_prior(class_prior, phi.shape[-2])
    lengths, phi, counts = inputs.broadcast(inputs.read_lengths(length), phi, counts)
    num_documents, rng = inputs.read_sampling(num_documents, seed)

    def problem(index: tuple[int, ...]) -> Problem:
        weights, grows = train(counts[index], beta, rule)
        classifier = Urns(np.where(weights > 0, weights, _FLOOR * weights.sum(1)[:, None]), grows)
        return Problem.of(Urns(phi[index], False), classifier, prior, lengths[index])

    problems = map(problem, np.ndindex(lengths.shape))
    return over_settings(lengths.shape, _estimates(problems, method, num_documents, rng))


def posterior_error(
    counts: Matrix,
    beta: ArrayLike = 1.0,
    length: ArrayLike = 250,
    class_prior: ArrayLike | None = None,
    *,
    method: str = "auto",
    num_documents: int = 100_000,
    seed: int = 0,
) -> ErrorRate:
    """The error that the Bayesian classifier expects of itself, having seen ``counts``.

    It is ``bayesian_classifier_error`` averaged over the posterior of phi, and takes the same
    arguments but for ``phi``, ``rule`` and the Normal approximation.
    """
    check_choice("method", method, METHODS)
    lengths, counts = inputs.broadcast(inputs.read_lengths(length), inputs.read_counts(counts))
    beta = inputs.read_beta(beta, counts.shape[-1])
    prior = inputs.read_class_prior(class_prior, counts.shape[-2])
    num_documents, rng = inputs.read_sampling(num_documents, seed)

    def problem(index: tuple[int, ...]) -> Problem:
        urns = train(counts[index], beta, "bayesian")
        return Problem.of(urns, urns, prior, lengths[index])

    problems = map(problem, np.ndindex(lengths.shape))
    return over_settings(lengths.shape, _estimates(problems, method, num_documents, rng))


def _check_length(length: int) -> None:
    if length > _MAX_APPROXIMATED:
        raise ValueError(
            f"length must be at most {_MAX_APPROXIMATED:,} for a trained classifier, not "
            f"{length:,}, unless its error can be enumerated: give a shorter length."
        )


def _estimates(
    problems: Iterator[Problem], method: str, num_documents: int, rng: np.random.Generator
) -> Iterator[ErrorRate]:
    def approximate(left: list[Problem]) -> list[ErrorRate]:
        try:
            pairs = [problem for problem in left if problem.num_classes == 2]
            found = poisson.saddlepoint_errors(pairs) or [(None, False)] * len(left)
            return [finish(problem, *own) for problem, own in zip(left, found, strict=True)]
        except poisson.TableTooLarge:
            if method == "saddlepoint":
                raise
        if len(left) > 1:
            return [approximate([problem])[0] for problem in left]
        size = simulation.affordable(num_documents, left[0].length)
        return [simulation.monte_carlo_error(left[0], size, rng)]

    def finish(problem: Problem, approximation: ErrorRate | None, reliable: bool) -> ErrorRate:
        if approximation is not None and (reliable or method == "saddlepoint"):
            return approximation
        if method == "saddlepoint":
            raise ValueError(
                "No saddlepoint exists, since too few words tell the classes apart: "
                "use method='auto'."
            )
        size = simulation.affordable(num_documents, problem.length)
        return _sampled(problem, approximation, size, rng)

    def estimate(batch: list[Problem]) -> list[ErrorRate]:
        found = [_estimate(problem, method, num_documents, rng) for problem in batch]
        rest = iter(approximate([x for x in found if isinstance(x, Problem)]))
        return [next(rest) if isinstance(x, Problem) else x for x in found]

    return in_batches(problems, estimate)


def _estimate(
    problem: Problem, method: str, num_documents: int, rng: np.random.Generator
) -> ErrorRate | Problem:
    """The error, or the problem itself if it is left for the saddlepoint to try first."""
    if problem.num_classes == 1:
        return computed(-np.inf, "enumeration")
    if method in ("auto", "enumeration"):
        small = enumeration.pool_words(problem)
        if method == "enumeration" or enumeration.cost(small) <= enumeration.AUTO_COST:
            return enumeration.enumerate_error(small)
    _check_length(problem.length)
    if method in ("normal", "saddlepoint"):
        inputs.check_two_classes(method, problem.num_classes)
    if method == "normal":
        return poisson.normal_error(problem)
    if method == "tilting":
        return tilted_counts_error(problem, num_documents, rng)
    if method == "monte_carlo":
        return simulation.monte_carlo_error(problem, num_documents, rng)
    return problem


def _sampled(
    problem: Problem, guess: ErrorRate | None, num_documents: int, rng: np.random.Generator
) -> ErrorRate:
    num_tilted = max(num_documents // _TILTING_COST, 2)
    if guess is not None and guess.value * num_documents < 100:
        return tilted_counts_error(problem, num_tilted, rng)
    counted = simulation.monte_carlo_error(problem, num_documents, rng)
    if counted.relative_stderr > _IMPRECISE and problem.num_classes <= FEW_CLASSES:
        tilted = tilted_counts_error(problem, num_tilted, rng)
        return min(counted, tilted, key=lambda rate: (rate.upper_bound, rate.relative_stderr))
    return counted


def average_error(
    num_words: int,
    train_tokens: ArrayLike,
    beta: ArrayLike = 1.0,
    length: ArrayLike = 250,
    class_prior: ArrayLike | None = None,
    *,
    method: str = "auto",
    num_draws: int = 200,
    num_documents: int = 100_000,
    seed: int = 0,
) -> ErrorRate:
    """The Bayesian classifier's error before any data: its mean over phi and training sets.

    Far into the tail, a few training sets carry the whole mean, and ``note`` warns that the value
    may be too low. It cannot warn of sets too rare to be drawn, as when ``num_words`` x ``beta`` is
    far below 1: raise ``num_draws`` there.

    Args:
        num_words: Size of the vocabulary.
        train_tokens: Training tokens of each class (documents x their length): one number for
            all classes, or one for each.
        beta: Prior count per word, or a vector of them. The classes are drawn from this prior.
        length: Tokens in a document, or an array of lengths.
        class_prior: The classes' probabilities. By default they are equal, and there are two
            classes unless ``train_tokens`` lists more.
        method: ``"enumeration"`` is exact. ``"monte_carlo"``, ``"saddlepoint"`` and ``"tilting"``
            average that method of ``posterior_error`` over training sets. ``"auto"`` takes the
            first of the four that is affordable and precise.
        num_draws: How many training sets are drawn; the standard error is taken across them.
        num_documents: How many documents are drawn over all training sets.
        seed: Seed of the draws.
    """
    check_choice("method", method, METHODS)
    check_count("num_words", num_words, maximum=10**8)
    check_count("num_draws", num_draws, minimum=2)
    tokens = inputs.whole_numbers("train_tokens", train_tokens).astype(np.int64)
    num_classes = max(2, tokens.size if tokens.ndim else np.asarray(class_prior).size)
    if tokens.shape not in [(), (num_classes,)] or (tokens == 0).any():
        raise ValueError(
            "Every class needs training documents: train_tokens must be a number of at least 1, "
            f"or one for each of two or more classes, not {train_tokens!r}."
        )
    prior = inputs.read_class_prior(class_prior, num_classes)
    tokens, prior = np.broadcast_to(tokens, num_classes)[prior > 0], prior[prior > 0]
    beta = inputs.read_beta(beta, num_words)
    lengths = inputs.read_lengths(length)
    num_documents, rng = inputs.read_sampling(num_documents, seed)

    def draw_problem(length: int) -> Problem:
        counts = rng.multinomial(tokens, rng.dirichlet(beta, len(prior)))
        urns = train(counts, beta, "bayesian")
        return Problem.of(urns, urns, prior, length)

    def counted(length: int, per_draw: int) -> ErrorRate:
        draws = (simulation.losses(draw_problem(length), per_draw, rng) for _ in range(num_draws))
        errors = np.array([sum(map(np.sum, chunks)) for chunks in draws])
        if errors.sum() < 10:
            return result.too_few_errors(errors.sum(), per_draw * num_draws, "monte_carlo")
        return result.average_logs([special.xlogy(1, errors / per_draw)], "monte_carlo")

    def averaged(length: int, method: str, size: int) -> ErrorRate:
        rates = _estimates(map(draw_problem, [length] * num_draws), method, size, rng)
        # A tilted sample without a mistake estimates zero, whatever bound it reports.
        logs = [-np.inf if rate.upper_bound else rate.log_value for rate in rates]
        if max(logs) == -np.inf:
            return result.too_few_errors(0, size * num_draws, method)
        return result.average_logs([np.array(logs)], method)

    def estimate(index: tuple[int, ...]) -> ErrorRate:
        length = int(lengths[index])
        if len(prior) == 1:
            return computed(-np.inf, "enumeration")
        cheap = enumeration.average_cost(num_words, tokens, length) <= 3 * enumeration.AUTO_COST
        if method == "enumeration" or (method == "auto" and cheap):
            return enumeration.enumerate_average(beta, tokens, np.log(prior), length)
        _check_length(length)
        size = simulation.affordable(num_documents, length) if method == "auto" else num_documents
        per_draw = max(math.ceil(size / num_draws), 2)
        if method in ("saddlepoint", "tilting"):
            return averaged(length, method, per_draw)
        plain = counted(length, per_draw)
        if method == "monte_carlo" or plain.value * size > 300 or len(prior) > 3:
            return plain
        if len(prior) == 2 and poisson.saddlepoint_errors([draw_problem(length)])[0][1]:
            return averaged(length, "saddlepoint", per_draw)
        return averaged(length, "tilting", max(per_draw // _TILTING_COST, 2))

    return over_settings(lengths.shape, map(estimate, np.ndindex(lengths.shape)))
