"""The numba engine's Dirichlet priors: the updates of ``sweep.priors``, and their log densities.

Both need only how many cells of a table hold more than 0, 1, 2... tokens.
"""

import math
from collections.abc import Iterator

import numpy as np

from jaxtext.ops.cpu.random import log_gamma
from jaxtext.samplers.sweep.ordering import count
from jaxtext.samplers.sweep.settings import HYPERPRIOR_SHAPE


def _cells_above(counts: np.ndarray) -> np.ndarray:
    return count(counts, int(counts.max(initial=0)) + 1)[:0:-1].cumsum()[::-1]


def _columns(counts: np.ndarray, prior: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each prior count: the cells that have a token j, and the prior count plus j."""
    for column, value in zip(counts.T if prior.ndim else [counts], prior.flat, strict=True):
        cells = _cells_above(column)
        yield cells, float(value) + np.arange(len(cells))


def log_dirichlet_multinomial(counts: np.ndarray, sizes: np.ndarray, prior: np.ndarray) -> float:
    """The log probability of sequences of these sizes and counts, their Dirichlets integrated out.

    ``prior`` has an entry for each column of ``counts``, or is one number for all of its cells.
    """
    total = float(prior.sum(dtype=float)) * (1 if prior.ndim else counts.size // len(sizes))
    if prior.min() == prior.max():
        prior = np.asarray(prior.flat[0])
    rising = sum(float((cells * np.log(bases)).sum()) for cells, bases in _columns(counts, prior))
    distinct, repeats = np.unique(sizes, return_counts=True)
    pairs = zip(distinct.tolist(), repeats.tolist(), strict=True)
    return rising - sum(n * (math.lgamma(total + size) - math.lgamma(total)) for size, n in pairs)


def log_hyperprior(values: np.ndarray, centre: float) -> float:
    """The hyperprior's log density, summed."""
    rate = HYPERPRIOR_SHAPE / centre
    scaled = rate * values.astype(float)
    logs = (HYPERPRIOR_SHAPE - 1) * np.log(scaled) - scaled
    return float((logs + math.log(rate) - math.lgamma(HYPERPRIOR_SHAPE)).sum())


def redraw(
    generator: np.random.Generator,
    counts: np.ndarray,
    sizes: np.ndarray,
    prior: np.ndarray,
    centre: float,
) -> np.ndarray:
    """New prior counts, for the arguments of ``log_dirichlet_multinomial``. Exact."""
    tables = [
        generator.binomial(cells, bases[:1] / bases).sum()
        for cells, bases in _columns(counts, prior)
    ]
    repeats, sizes = 1 if prior.ndim else counts.size // len(sizes), sizes[sizes > 0]
    shapes = np.stack([np.full(len(sizes), repeats * prior.sum(dtype=float)), sizes])
    log_prior, log_tokens = log_gamma(generator, shapes)
    exposure = repeats * np.logaddexp(0, log_tokens - log_prior).sum()
    draws = generator.standard_gamma(HYPERPRIOR_SHAPE + np.reshape(tables, prior.shape))
    return np.asarray(draws / (HYPERPRIOR_SHAPE / centre + exposure))
