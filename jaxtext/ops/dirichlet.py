"""The Dirichlet and Dirichlet compound multinomial (DCM) densities, and their best fits.

All are computed on the host in float64. The fits follow Minka, "Estimating a Dirichlet
distribution" (2000).
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, sparse, special

from jaxtext._warnings import warn

_MAX_TOTAL = 1e8
_MIN_PARAMETER = 1e-12
_MAX_ITERATIONS = 2000

Counts: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix


def _concentration(alpha: ArrayLike, size: int) -> np.ndarray:
    values = np.asarray(alpha, np.float64)
    if values.shape[-1:] not in ((), (size,)) or not (np.isfinite(values) & (values > 0)).all():
        raise ValueError(f"alpha must be one positive number, or {size} of them.")
    return values * np.ones(size)


def _proportions(values: ArrayLike) -> np.ndarray:
    rows = np.asarray(values, np.float64)
    if not rows.ndim or not (rows >= 0).all() or not np.allclose(rows.sum(-1), 1, atol=1e-5):
        raise ValueError("Proportions must not be negative, and each row must sum to 1.")
    return rows


def _counts(values: Counts) -> sparse.coo_array:
    table = values if sparse.issparse(values) else np.atleast_2d(np.asarray(values, np.float64))
    if np.ndim(table) != 2:
        raise ValueError("Counts must be one row, or a matrix with a row for each observation.")
    cells = sparse.coo_array(table, dtype=np.float64, copy=True)
    cells.sum_duplicates()
    if not (np.isfinite(cells.data) & (cells.data >= 0) & (cells.data == cells.data.round())).all():
        raise ValueError("Counts must be whole numbers, and not negative.")
    cells.eliminate_zeros()
    return cells


def _log_rising(base: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Through the beta function, which keeps its digits when the base is large."""
    positive = np.maximum(count, 1)
    return np.where(count > 0, special.gammaln(positive) - special.betaln(base, positive), 0)


def _digamma_rise(base: np.ndarray, count: np.ndarray) -> np.ndarray:
    """digamma(base + count) - digamma(base). For a large base, rounding would swamp that."""
    end = base + count
    series = np.log1p(count / base) + count / (base * end) * (1 / 2 + (1 / base + 1 / end) / 12)
    return np.where(base > 1e3, series, special.digamma(end) - special.digamma(base))


def dirichlet_log_density(proportions: ArrayLike, alpha: ArrayLike) -> np.ndarray:
    """The log density of each row of proportions under Dirichlet(alpha)."""
    rows = _proportions(proportions)
    prior = _concentration(alpha, rows.shape[-1])
    constant = special.gammaln(prior.sum(-1)) - special.gammaln(prior).sum(-1)
    return constant + special.xlogy(prior - 1, rows).sum(-1)


def dcm_log_probability(counts: Counts, alpha: ArrayLike, *, ordered: bool = False) -> np.ndarray:
    """The log probability of each row of counts under the DCM.

    Args:
        counts: One row, or a dense or sparse matrix of them.
        alpha: The Dirichlet's parameter for each column, or one for all.
        ordered: Score one particular sequence with these counts: no multinomial coefficient.
    """
    cells = _counts(counts)
    num_rows, size = cells.shape
    prior, totals = _concentration(alpha, size), cells.sum(1)
    if prior.ndim != 1:
        raise ValueError(f"alpha must be one positive number, or {size} of them.")
    terms, scores = _log_rising(prior[cells.col], cells.data), -_log_rising(prior.sum(), totals)
    if not ordered:
        terms -= special.gammaln(cells.data + 1)
        scores += special.gammaln(totals + 1)
    scores = scores + np.bincount(cells.row, terms, num_rows)
    return scores if np.ndim(counts) == 2 else scores[0]


def fit_dirichlet(proportions: ArrayLike) -> np.ndarray:
    """The maximum-likelihood alpha for rows of proportions, none of which may be zero."""
    rows = _proportions(proportions)
    if rows.ndim != 2 or min(rows.shape) < 2 or not rows.all():
        raise ValueError(
            "A Dirichlet fit needs two or more rows and columns of positive proportions: for "
            "counts, or data with zeros, use fit_dcm."
        )
    mean_logs = np.log(rows).mean(0)

    def update(alpha: np.ndarray) -> np.ndarray:
        return _inverse_digamma(special.digamma(alpha.sum()) + mean_logs)

    def slope(alpha: np.ndarray) -> float:
        return alpha @ (special.digamma(alpha.sum()) - special.digamma(alpha) + mean_logs)

    return _warned(*_maximise(rows.mean(0), update, slope))


def fit_dcm(counts: Counts) -> np.ndarray:
    """The maximum-likelihood alpha for rows of counts, dense or sparse.

    A column of zeros, whose best value is 0, gets 1e-12 so that the result is a valid prior.
    Rows that vary no more than multinomial draws, or that each use one column, have no maximum:
    alpha's total then stops at 1e8 or 1e-6, with a warning.
    """
    cells = _counts(counts)
    totals = cells.sum(1)
    if np.count_nonzero(cells.sum(0)) < 2 or np.count_nonzero(totals) < 2 or totals.max() < 2:
        raise ValueError(
            "A DCM fit needs counts in two or more rows and columns, and a row that sums to 2 or "
            "more: without them the data say nothing about alpha's total."
        )
    return _warned(*dcm_maximum(cells))


def dcm_maximum(counts: Counts) -> tuple[np.ndarray, str]:
    """``fit_dcm`` and its warning, if any. The proportions hold even where the total does not."""
    cells = _counts(counts)
    totals = cells.sum(1)
    # Only the distinct counts matter, and there are few.
    (columns, values), repeats = np.unique([cells.col, cells.data], axis=1, return_counts=True)
    columns, (sizes, size_repeats) = columns.astype(int), np.unique(totals, return_counts=True)

    def gains(alpha: np.ndarray) -> tuple[np.ndarray, float]:
        each, total = _digamma_rise(alpha[columns], values), _digamma_rise(alpha.sum(), sizes)
        return np.bincount(columns, repeats * each, len(alpha)), size_repeats @ total

    def update(alpha: np.ndarray) -> np.ndarray:
        return alpha * np.divide(*gains(alpha))

    def slope(alpha: np.ndarray) -> float:
        return alpha @ np.subtract(*gains(alpha))

    return _maximise(cells.sum(0) / totals.sum(), update, slope)


def _inverse_digamma(values: np.ndarray) -> np.ndarray:
    small = -1 / (np.minimum(values, -2) + np.euler_gamma)
    roots = np.where(values >= -2.22, np.exp(values) + 0.5, small)
    for _ in range(6):
        roots -= (special.digamma(roots) - values) / special.polygamma(1, roots)
    return roots


def _maximise(
    start: np.ndarray,
    update: Callable[[np.ndarray], np.ndarray],
    slope: Callable[[np.ndarray], float],
) -> tuple[np.ndarray, str]:
    """Alternate Minka's fixed point with solving for the total, along which it would creep.

    ``slope`` is the likelihood's derivative in the log of the total, at a fixed mean. Returns
    alpha, and what to doubt about it.
    """

    def scaled(mean: np.ndarray, log_total: float) -> np.ndarray:
        return np.maximum(mean * np.exp(log_total), _MIN_PARAMETER)

    alpha, bounds = start, np.log([1e-6, _MAX_TOTAL])
    for _ in range(_MAX_ITERATIONS):
        mean, previous = alpha / alpha.sum(), alpha
        # The first total, going up in steps, at which the likelihood falls.
        steps = np.linspace(bounds[0], bounds[1], 15)
        falls = next((i for i, step in enumerate(steps) if slope(scaled(mean, step)) < 0), None)
        if falls is None or falls == 0:
            log_total = bounds[1] if falls is None else bounds[0]
        else:
            bracket = steps[falls - 1], steps[falls]
            log_total = optimize.brentq(lambda x, m=mean: slope(scaled(m, x)), *bracket)
        alpha = np.maximum(update(scaled(mean, log_total)), _MIN_PARAMETER)
        if np.allclose(alpha, previous, rtol=1e-9, atol=0):
            break
    else:
        return alpha, f"The fit was still moving after {_MAX_ITERATIONS:,} steps."
    if falls:
        return alpha, ""
    return alpha, (
        f"The rows vary too {'little' if falls is None else 'much'} for the likelihood to have a "
        f"maximum, so alpha's total stops at {np.exp(log_total):g}."
    )


def _warned(alpha: np.ndarray, doubt: str) -> np.ndarray:
    if doubt:
        warn(doubt)
    return alpha
