"""Ranking authors for a text, with weights and a calibration learned from the fit's own papers.

An author's share is a softmax over ``Papers.matches`` and ``Papers.records``. A logistic curve
turns the share into the probability of being in the byline.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from jaxtext.corpus.bylines import number_authors
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.duplicates import first_copies
from jaxtext.models.authors.people import People
from jaxtext.ops.vectors import idf, tf_idf

_CELLS_AT_ONCE = 2**22
_NEIGHBOURS = 100
_REASON_WORDS = 4
# From NIPS up to 1997. They are the prior mean, and so stand when few authors have two papers.
_WEIGHTS = np.array([0.7, 0.3, 1.8, 0.5, 0.5, 0.7])
# A likeness never counts against an author, and the nearest paper always counts.
_LEAST_WEIGHTS = np.array([0.1, 0, 0, -np.inf, -np.inf, -np.inf])
# This curve leaves a share as it is, and none within the bounds changes the order.
_CURVE = np.array([1.0, 0, 1, 0])
_LEAST_CURVE = np.array([0.1, 0, 0, -np.inf])
_MAX_TRIALS = 600
_MIN_DATED_TRIALS = 50
_RIVALS = 200
_MAX_LOG_SHARE = -1e-6


def byline_matrix(bylines: Sequence[Sequence[str]], known: Sequence[str]) -> sparse.csr_array:
    """Documents x names, true where one is in the byline. Other names follow the known ones."""
    names, links = number_authors(bylines, known)
    cells = np.ones(len(links.authors), bool), links.authors, links.offsets
    return sparse.csr_array(cells, (len(bylines), links.num_authors))[:, : len(names)]


def _time_ranks(corpora: Sequence[Corpus]) -> np.ndarray:
    """Ranks serve for years and dates alike. A time of another kind than the first is a gap."""
    kinds = [None if corpus.time is None else corpus.time.dtype.kind for corpus in corpora]
    usable = [kind is not None and kind == kinds[0] for kind in kinds]
    ranks = np.full(sum(map(len, corpora)), np.nan)
    if times := [c.time for c, use in zip(corpora, usable, strict=True) if use]:
        dated = np.repeat(usable, [len(corpus) for corpus in corpora])
        ranks[dated] = pd.concat(map(pd.Series, times)).rank(method="max")
    return ranks


def _unit(values: np.ndarray) -> np.ndarray:
    """Values over their root mean square, unless they are all but zero."""
    return values / max(np.sqrt(np.mean(values**2)), 1e-6)


class Papers:
    """The signed documents of a fit, as unit vectors of log counts times idf.

    Attributes:
        names: The authors.
        ids: Each paper's id.
        by_paper: Papers x authors, true where one wrote the other.
        times: The rank of each paper's time, or NaN.
        copies: A number that papers with the same words in the same order share.
    """

    def __init__(self, corpora: Sequence[Corpus], names: Sequence[str]) -> None:
        corpora = [corpus[[bool(byline) for byline in corpus.authors or ()]] for corpus in corpora]
        counts = sparse.vstack([corpus.counts() for corpus in corpora], format="csr")
        self._idf = (1 + idf(counts)) * (counts.sum(0) > 0)
        self._vocabulary = corpora[0].vocabulary
        self.vectors = self.weigh(counts)
        self.names = names
        self.ids = [name for corpus in corpora for name in corpus.ids]
        bylines = [byline for corpus in corpora for byline in corpus.authors or ()]
        self.by_paper = byline_matrix(bylines, names)
        self._by_author = self.by_paper.T.tocsr().astype(np.float64)
        self.times = _time_ranks(corpora)
        ends = np.cumsum(np.concatenate([[0], *(corpus.lengths for corpus in corpora)]))
        self.copies = first_copies(np.concatenate([corpus.words for corpus in corpora]), ends)

    @cached_property
    def people(self) -> People:
        return People(self.names)

    def __len__(self) -> int:
        return len(self.ids)

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Counts as unit vectors. A row without a word of the papers stays zero."""
        return tf_idf(counts, self._idf)

    @cached_property
    def _by_word(self) -> sparse.csr_array:
        return self.vectors.T.tocsr()

    def similarities(self, vectors: sparse.csr_array) -> Iterator[np.ndarray]:
        """For each vector, its cosine with every paper."""
        step = _CELLS_AT_ONCE // len(self) + 1
        for first in range(0, vectors.shape[0], step):
            yield from (vectors[first : first + step] @ self._by_word).toarray()

    def _highest(self, values: np.ndarray) -> np.ndarray:
        """Each author's highest value over their papers."""
        return np.maximum.reduceat(values[self._by_author.indices], self._by_author.indptr[:-1])

    def records(self, visible: np.ndarray) -> np.ndarray:
        """3 x authors: how much, how lately and how much alone each wrote the visible papers."""
        number = np.maximum(self._by_author @ visible, 1)
        own = self._by_author @ (visible / np.diff(self.by_paper.indptr))
        dated = np.sort(self.times[visible & ~np.isnan(self.times)])
        later = 1 - np.searchsorted(dated, self.times, "right") / max(len(dated), 1)
        # An undated paper stands in the middle.
        later = np.where(np.isnan(self.times), 0.5, later)
        recency = self._highest(-np.log1p(10 * np.where(visible, later, 1)))
        return np.stack([np.log(number), recency, np.log(np.where(own, own, 1) / number)])

    def matches(self, similarities: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """3 x authors: a text's likeness to their nearest paper, to all, and to theirs alone.

        The last is from a ridge regression of the text on its nearest papers, in which words
        that many of those use count for little.
        """
        rows = np.flatnonzero(visible)
        standard, coefficients = np.zeros((2, len(self)))
        standard[rows] = _unit(similarities[rows] - similarities[rows].mean())
        near = rows[np.argpartition(-similarities[rows], min(_NEIGHBOURS, len(rows)) - 1)]
        near = near[:_NEIGHBOURS]
        vectors = self.vectors[near]
        gram = (vectors @ vectors.T).toarray() + np.eye(len(near))
        coefficients[near] = _unit(np.linalg.solve(gram, similarities[near]))
        root = np.sqrt(np.maximum(self._by_author @ visible, 1))
        nearest = self._highest(np.where(visible, standard, standard.min()))
        sums = (self._by_author @ values / root for values in (standard, coefficients))
        return np.arcsinh([nearest, *sums])

    def reasons(self, corpus: Corpus, authors: np.ndarray) -> dict[str, list[object]]:
        """For each text and each author in its row, their nearest paper and why it is near."""
        papers: list[object] = []
        reasons: list[object] = []
        vectors, ends = self.weigh(corpus.counts()), self._by_author.indptr
        for doc, similarities in enumerate(self.similarities(vectors)):
            text = vectors[[doc]].toarray()[0]
            for author in authors[doc]:
                own = self._by_author.indices[ends[author] : ends[author + 1]]
                paper = own[similarities[own].argmax()]
                if not similarities[paper]:
                    papers.append(None)
                    reasons.append("No paper of theirs shares a word with it")
                    continue
                cells = slice(*self.vectors.indptr[paper : paper + 2])
                words = self.vectors.indices[cells]
                shared = self.vectors.data[cells] * text[words]
                best = np.argsort(-shared, kind="stable")[:_REASON_WORDS]
                listed = ", ".join(self._vocabulary[words[i]] for i in best if shared[i])
                which = "Their one paper" if len(own) == 1 else f"The nearest of {len(own)} papers"
                papers.append(self.ids[paper])
                reasons.append(f"{which} has similarity {similarities[paper]:.2f}: {listed}")
        return {"paper": papers, "reason": reasons}


class _Trials(NamedTuple):
    """Held-out papers, each with its authors and a sample of the others, end to end."""

    evidence: np.ndarray
    wrote: np.ndarray
    stands_for: np.ndarray
    trial: np.ndarray

    def log_shares(self, weights: np.ndarray) -> np.ndarray:
        scores = self.evidence @ weights
        totals = np.full(self.trial[-1] + 1, -np.inf)
        np.logaddexp.at(totals, self.trial, scores + np.log(self.stands_for))
        return scores - totals[self.trial]


def _hold_out(papers: Papers, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
    """The latest papers, each against the earlier ones; without times, any against the rest."""
    usable = rng.permutation(np.flatnonzero(np.diff(papers.vectors.indptr)))
    times = np.nan_to_num(papers.times, nan=0)
    latest = usable[times[usable] > np.median(times)]
    if in_order := len(latest) >= _MIN_DATED_TRIALS:
        usable = latest[np.argsort(-times[latest], kind="stable")]
    chosen = usable[:_MAX_TRIALS]
    rows = papers.similarities(papers.vectors[chosen])
    for paper, similarities in zip(chosen, rows, strict=True):
        visible = papers.copies != papers.copies[paper]
        if in_order:
            visible &= times < times[paper]
        if not visible.any():
            continue
        known = visible @ papers.by_paper
        evidence = np.vstack([papers.matches(similarities, visible), papers.records(visible)])
        evidence, wrote = evidence.T[known], papers.by_paper[[paper]].toarray()[0, known]
        # Likely rivals are all kept, and each of the rest stands for many, to bound memory.
        chance = _RIVALS * (special.softmax(evidence @ _WEIGHTS) + 1 / len(wrote))
        chance = np.where(wrote, 1, np.minimum(chance, 1))
        kept = rng.random(len(chance)) < chance
        yield evidence[kept], wrote[kept], 1 / chance[kept]


def _most_probable(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], prior: np.ndarray, least: np.ndarray
) -> np.ndarray:
    """The mode, from a loss with its gradient and a normal prior of variance 1."""
    from scipy import optimize

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(point)
        return value + ((point - prior) ** 2).sum() / 2, gradient + point - prior

    return optimize.minimize(objective, prior, jac=True, bounds=optimize.Bounds(least)).x


def _fit_weights(trials: _Trials) -> np.ndarray:
    num_known = np.bincount(trials.trial, trials.wrote)[trials.trial]
    # Each paper counts once, however long its byline.
    target = trials.wrote / np.maximum(num_known, 1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_shares = trials.log_shares(weights)
        expected = np.exp(log_shares) * trials.stands_for * (num_known > 0)
        return -target @ log_shares, (expected - target) @ trials.evidence

    return _most_probable(loss, _WEIGHTS, _LEAST_WEIGHTS)


def _curve_terms(log_shares: np.ndarray) -> np.ndarray:
    """For a share p: log p, p, -log(1 - p) and 1."""
    rest = np.log(-np.expm1(np.minimum(log_shares, _MAX_LOG_SHARE)))
    return np.stack([log_shares, np.exp(log_shares), -rest, np.ones_like(rest)], axis=-1)


def _fit_curve(trials: _Trials, weights: np.ndarray) -> np.ndarray:
    terms = _curve_terms(trials.log_shares(weights))

    def loss(curve: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = terms @ curve
        losses = np.logaddexp(0, log_odds) - trials.wrote * log_odds
        errors = special.expit(log_odds) - trials.wrote
        return trials.stands_for @ losses, (trials.stands_for * errors) @ terms

    return _most_probable(loss, _CURVE, _LEAST_CURVE)


@dataclass(frozen=True)
class Ranking:
    """The papers, the weights of their evidence and the curve that calibrates it."""

    papers: Papers
    weights: np.ndarray
    curve: np.ndarray

    @classmethod
    def learn(cls, papers: Papers) -> "Ranking":
        held_out = list(_hold_out(papers, np.random.default_rng(0)))
        if not held_out:
            return cls(papers, _WEIGHTS, _CURVE)
        evidence, wrote, stands_for = map(np.concatenate, zip(*held_out, strict=True))
        trial = np.repeat(np.arange(len(held_out)), [len(parts[1]) for parts in held_out])
        trials = _Trials(evidence, wrote, stands_for, trial)
        weights = _fit_weights(trials)
        return cls(papers, weights, _fit_curve(trials, weights))

    def log_shares(self, corpus: Corpus) -> Iterator[np.ndarray]:
        """For each text, the log probability that each author wrote it, if one alone did."""
        papers, visible = self.papers, np.ones(len(self.papers), bool)
        by_text, by_record = np.split(self.weights, 2)
        prior = by_record @ papers.records(visible)
        for similarities in papers.similarities(papers.weigh(corpus.counts())):
            yield special.log_softmax(prior + by_text @ papers.matches(similarities, visible))

    def log_odds(self, corpus: Corpus) -> Iterator[np.ndarray]:
        """For each text, the log odds that each author is in its byline."""
        return (_curve_terms(row) @ self.curve for row in self.log_shares(corpus))
