"""The numba engine's Dirichlet priors: the updates of ``sweep.priors``, and their log densities.

Both need only how many cells of a table hold more than 0, 1, 2... tokens. The few cells with very
many are taken one by one, so that neither time nor memory follows the largest count.
"""

import math

import numpy as np

from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.random import log_gamma
from jaxtext.samplers.sweep.settings import HYPERPRIOR_SHAPE, PseudoCounts

# Fewer tokens than this are counted by their place in their cell.
_LISTED = 2**16


@compiled()
def _cells_above(counts: np.ndarray, by_column: bool, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The cells with over 0, 1, 2... tokens, in a list or in one a column, and their starts."""
    peaks = np.zeros(counts.shape[1], np.int32)
    for row in counts:
        for column in range(len(row)):
            peaks[column] = max(peaks[column], min(np.int32(row[column]), np.int32(most)))
    # Each column has a histogram of its own in any case, so that no addition waits for the last.
    starts = np.zeros(len(peaks) + 1, np.int64)
    starts[1:] = np.cumsum(peaks + 1)
    exactly = np.zeros(starts[-1], np.int32)
    for row in counts:
        for column in range(len(row)):
            exactly[np.uint64(starts[column] + min(np.int32(row[column]), most))] += 1
    own = starts - np.arange(len(starts)) if by_column else np.array([0, np.int64(peaks.max())])
    above = np.zeros(own[-1], np.int64)
    for column, peak in enumerate(peaks):
        total = 0
        for size in range(peak, 0, -1):
            total += exactly[starts[column] + size]
            above[own[column * by_column] + size - 1] += total
    return above, own


def _places(
    counts: np.ndarray, prior: np.ndarray, pseudo: PseudoCounts | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each prior count and listed j: its number, the cells with a token j, and it plus j."""
    # Whether a table is contiguous depends on K, and each layout would compile again.
    cells, starts = _cells_above(np.ascontiguousarray(counts), prior.ndim > 0, _LISTED)
    if pseudo is not None:
        # A cell's first places are taken by its pseudo-count.
        taken = _cells_above(pseudo.counts[:, None], False, _LISTED)[0]
        cells[: len(taken)] -= taken
    owners = np.repeat(np.arange(prior.size), np.diff(starts))
    return owners, cells, prior.ravel()[owners] + (np.arange(len(cells)) - starts[owners])


def _tails(
    counts: np.ndarray, prior: np.ndarray, num_places: int, pseudo: PseudoCounts | None
) -> list[tuple[int, float, int, int]]:
    """For each cell that goes past the list: its prior's number and value, and its range of j."""
    if num_places < _LISTED:
        return []
    rows, columns = np.nonzero(counts > _LISTED)
    firsts = np.full(len(rows), _LISTED)
    if pseudo is not None:
        for word, topic, taken in zip(*pseudo, strict=True):
            firsts[(rows == word) & (columns == topic)] = max(taken, _LISTED)
    owners = columns * (prior.ndim > 0)
    parts = owners, prior.ravel()[owners], firsts, counts[rows, columns].astype(np.int64)
    return list(zip(*(part.tolist() for part in parts), strict=True))


def _late_tables(generator: np.random.Generator, prior: float, first: int, stop: int) -> int:
    """How many tokens j of this range open a table, each with odds prior : j.

    Those odds only fall, so tokens are proposed at the rate of the first that is left, and thinned.
    """
    opened = 0
    while (j := first + int(generator.geometric(prior / (prior + first))) - 1) < stop:
        opened += generator.random() * (prior + j) < prior + first
        first = j + 1
    return opened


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
    _, cells, bases = _places(counts, prior, pseudo)
    rising = float((cells * np.log(bases)).sum())
    for _, base, first, stop in _tails(counts, prior, len(cells), pseudo):
        rising += math.lgamma(base + stop) - math.lgamma(base + first)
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
    owners, cells, bases = _places(counts, prior, pseudo)
    opened = generator.binomial(cells, prior.ravel()[owners] / bases)
    tables = np.bincount(owners, opened, prior.size)
    for owner, base, first, stop in _tails(counts, prior, len(cells), pseudo):
        tables[owner] += _late_tables(generator, base, first, stop)
    repeats = 1 if prior.ndim else counts.size // len(sizes)
    totals = np.full(len(sizes), repeats * prior.sum(dtype=float))
    if pseudo is not None:
        totals += pseudo.totals(len(sizes))
    exposure = repeats * draw_exposures(generator, totals[sizes > 0], sizes[sizes > 0]).sum()
    draws = generator.standard_gamma(HYPERPRIOR_SHAPE + tables.reshape(prior.shape))
    return np.asarray(draws / (HYPERPRIOR_SHAPE / centre + exposure))
