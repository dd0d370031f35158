"""The numba engine's Dirichlet priors: the updates of ``sweep.priors``, and their log densities.

Both need only how many cells of a table hold more than 0, 1, 2... tokens.
"""

import math
from collections.abc import Iterator

import numpy as np

from jaxtext.ops.cpu.random import log_gamma
from jaxtext.samplers.sweep.ordering import count
from jaxtext.samplers.sweep.settings import HYPERPRIOR_SHAPE, PseudoCounts


def _cells_above(counts: np.ndarray) -> np.ndarray:
    return count(counts, int(counts.max(initial=0)) + 1)[:0:-1].cumsum()[::-1]


def _columns(
    counts: np.ndarray, prior: np.ndarray, pseudo: PseudoCounts | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each prior count: the cells that have a token j, and the prior count plus j."""
    for column, value in zip(counts.T if prior.ndim else [counts], prior.flat, strict=True):
        cells = _cells_above(column)
        if pseudo is not None:
            # A cell's first places are taken by its pseudo-count.
            taken = _cells_above(pseudo.counts)
            cells[: len(taken)] -= taken
        yield cells, float(value) + np.arange(len(cells))


def log_dirichlet_multinomial(
    counts: np.ndarray, sizes: np.ndarray, prior: np.ndarray, pseudo: PseudoCounts | None = None
) -> float:
    """The log probability of sequences of these sizes and counts, their Dirichlets integrated out.

    ``prior`` has an entry for each column of ``counts``, or is one number for all of its cells.
    With one number, ``counts`` may be words x topics and include ``pseudo``; ``sizes`` does not.
    """
    total = float(prior.sum(dtype=float)) * (1 if prior.ndim else counts.size // len(sizes))
    if prior.min() == prior.max():
        prior = np.asarray(prior.flat[0])
    columns = _columns(counts, prior, pseudo)
    rising = sum(float((cells * np.log(bases)).sum()) for cells, bases in columns)
    if pseudo is not None:
        topics = zip(total + pseudo.totals(len(sizes)), sizes, strict=True)
        return rising - sum(math.lgamma(base + size) - math.lgamma(base) for base, size in topics)
    distinct, repeats = np.unique(sizes, return_counts=True)
    pairs = zip(distinct.tolist(), repeats.tolist(), strict=True)
    return rising - sum(n * (math.lgamma(total + size) - math.lgamma(total)) for size, n in pairs)


def log_hyperprior(values: np.ndarray, centre: float) -> float:
    """The hyperprior's log density, summed."""
    rate = HYPERPRIOR_SHAPE / centre
    scaled = rate * values.astype(float)
    logs = (HYPERPRIOR_SHAPE - 1) * np.log(scaled) - scaled
    return float((logs + math.log(rate) - math.lgamma(HYPERPRIOR_SHAPE)).sum())


def draw_exposures(
    generator: np.random.Generator, total_priors: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Each row's -log q, for rows that have tokens."""
    log_prior, log_tokens = log_gamma(generator, np.stack([total_priors, sizes], dtype=float))
    return np.logaddexp(0, log_tokens - log_prior)


def redraw(
    generator: np.random.Generator,
    counts: np.ndarray,
    sizes: np.ndarray,
    prior: np.ndarray,
    centre: float,
    pseudo: PseudoCounts | None = None,
) -> np.ndarray:
    """New prior counts, for the arguments of ``log_dirichlet_multinomial``. Exact."""
    tables = [
        generator.binomial(cells, bases[:1] / bases).sum()
        for cells, bases in _columns(counts, prior, pseudo)
    ]
    repeats = 1 if prior.ndim else counts.size // len(sizes)
    totals = np.full(len(sizes), repeats * prior.sum(dtype=float))
    if pseudo is not None:
        totals += pseudo.totals(len(sizes))
    exposure = repeats * draw_exposures(generator, totals[sizes > 0], sizes[sizes > 0]).sum()
    draws = generator.standard_gamma(HYPERPRIOR_SHAPE + np.reshape(tables, prior.shape))
    return np.asarray(draws / (HYPERPRIOR_SHAPE / centre + exposure))
