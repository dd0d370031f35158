"""The priors, and the recorded quantities, that LDA and Author-Topic share in the numba engine."""

from typing import NamedTuple

import numpy as np

from jaxtext import mapped
from jaxtext.ops.cpu.threads import for_each
from jaxtext.samplers.host_kernel import Arrays, Generators
from jaxtext.samplers.sweep.cpu import priors as dirichlet
from jaxtext.samplers.sweep.cpu.counts import Counts
from jaxtext.samplers.sweep.cpu.row_priors import log_mixtures


class Priors(NamedTuple):
    """Chains x topics, and a number for each chain."""

    alpha: np.ndarray
    beta: np.ndarray

    @classmethod
    def of(cls, draws: Arrays) -> "Priors":
        return cls(*(draws[name].astype(np.float32) for name in cls._fields))

    def copies(self) -> Arrays:
        return {name: array.copy() for name, array in self._asdict().items()}


class Hyperpriors(NamedTuple):
    """The centre of each hyperprior, or None for a fixed prior, and the sweeps between updates."""

    alpha: float | None
    beta: float | None
    update_every: int

    def due(self, sweep: int) -> bool:
        return self.update_every > 0 and (sweep + 1) % self.update_every == 0


def update_priors(
    generators: Generators,
    priors: Priors,
    hyperpriors: Hyperpriors,
    mixture_counts: np.ndarray | None,
    counts: Counts,
) -> None:
    """Redraw the priors in place, before anything that the update integrates out. Exact.

    Without ``mixture_counts``, alpha is left to another update.
    """
    words, totals, pseudo = counts.word, topic_totals(counts), counts.layout.pseudo

    def redraw(chain: int) -> None:
        generator, alpha, beta = generators[chain], priors.alpha[chain], priors.beta[chain, ...]
        if mixture_counts is not None and hyperpriors.alpha is not None:
            rows = mixture_counts[chain]
            sizes = rows.sum(1, dtype=float)
            alpha[:] = dirichlet.redraw(generator, rows, sizes, alpha, hyperpriors.alpha)
        if hyperpriors.beta is not None:
            beta[...] = dirichlet.redraw(
                generator, words[chain], totals[chain], beta, hyperpriors.beta, pseudo
            )

    for_each(redraw, len(generators), words[0].size)


def topic_totals(counts: Counts) -> np.ndarray:
    """Chains x topics: the tokens, without pseudo-counts."""
    totals, pseudo = counts.block.sum(1, dtype=float), counts.layout.pseudo
    return totals if pseudo is None else totals - pseudo.totals(totals.shape[1])


def effective_number(totals: np.ndarray) -> np.ndarray:
    """How many equal shares would have the entropy of each row's."""
    shares = totals / totals.sum(1, keepdims=True)
    return np.exp(-(shares * np.log(np.where(shares > 0, shares, 1))).sum(1))


def trace_topics(
    priors: Priors,
    hyperpriors: Hyperpriors,
    mixture_counts: np.ndarray,
    counts: Counts,
    row_priors: np.ndarray | None = None,
) -> Arrays:
    """The log joint and the traces that do not depend on who owns the mixtures.

    ``row_priors`` take the place of alpha.
    """
    words, totals, pseudo = counts.word, topic_totals(counts), counts.layout.pseudo
    log_joint, used = np.empty((2, len(words)))

    def trace(chain: int) -> None:
        rows, alpha, beta = mixture_counts[chain], priors.alpha[chain], priors.beta[chain, ...]
        terms = [
            dirichlet.log_dirichlet_multinomial(rows, rows.sum(1, dtype=float), alpha)
            if row_priors is None
            else log_mixtures(rows, row_priors[chain]),
            dirichlet.log_dirichlet_multinomial(words[chain], totals[chain], beta, pseudo),
        ]
        if hyperpriors.alpha is not None:
            terms.append(dirichlet.log_hyperprior(alpha, hyperpriors.alpha))
        if hyperpriors.beta is not None:
            terms.append(dirichlet.log_hyperprior(beta, hyperpriors.beta))
        log_joint[chain], used[chain] = sum(terms), np.count_nonzero(rows) / len(rows)

    for_each(trace, len(words), words[0].size)
    traces = {
        "effective_topics": effective_number(totals),
        "log_joint": log_joint,
        "topics_per_mixture": used,
    }
    if hyperpriors.alpha is not None:
        traces["alpha_sum"] = priors.alpha.sum(1)
    if hyperpriors.beta is not None:
        traces["beta"] = priors.beta.copy()
    return traces


def posterior_mean(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The mean of each row's Dirichlet, in float32. The prior may lack the axis of rows."""
    prior = prior if prior.ndim == counts.ndim else prior[:, None]
    smoothed = np.add(counts, prior, dtype=np.float32, order="C")
    smoothed /= smoothed.sum(-1, keepdims=True)
    return smoothed


def _doc_topic(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """``posterior_mean`` of chains x documents x topics, which lies in a file if it is large."""
    prior = np.broadcast_to(prior if prior.ndim == 3 else prior[:, None], counts.shape)
    if not mapped.is_large(4 * counts.size):
        return posterior_mean(counts, prior)
    means = mapped.zeros(counts.shape, np.float32)
    for mean, own, added in zip(means, counts, prior, strict=True):
        for span in mapped.spans(len(mean), mean[0].nbytes):
            mean[span] = posterior_mean(own[span], added[span])
            mapped.release(mean[span])
    return means


def topic_means(priors: Priors, counts: Counts, row_priors: np.ndarray | None = None) -> Arrays:
    """The means that do not depend on who owns the mixtures."""
    totals = topic_totals(counts)
    return priors.copies() | {
        "doc_topic": _doc_topic(counts.row, priors.alpha if row_priors is None else row_priors),
        "topic_word": posterior_mean(counts.topic_word(), priors.beta[:, None]),
        "topic_share": (totals / totals.sum(1, keepdims=True)).astype(np.float32),
    }
