"""Ranking authors for a text, with weights and a calibration learned from the fit's own papers.

An author's share is a softmax over ``Papers.matches`` and ``Papers.records``. A logistic curve
turns the share into the probability of being in the byline.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from jaxtext.corpus.corpus import Corpus
from jaxtext.models.authors.papers import Papers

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
    for paper, similarities in zip(
        chosen, papers.similarities(papers.vectors[chosen]), strict=True
    ):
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
