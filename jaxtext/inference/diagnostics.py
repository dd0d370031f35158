"""Drift, rank-normalised R-hat and effective sample size (Vehtari and others, 2021)."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

MIN_DRAWS = 4
# In nats a token, so 1% of a token's probability. On real text some creep never ends.
DRIFT_TOLERANCE = 0.01


class ConvergenceWarning(UserWarning):
    """The chains are too short to judge, still drift, disagree, or were stopped early."""


def drift(log_joint: np.ndarray, num_tokens: int, tolerance: float = DRIFT_TOLERANCE) -> float:
    """How far the log joint moved between the halves of a trace, per token; 0 if it is level.

    It is level if the mean over the chains moved by less than ``tolerance``, or by no more than
    noise: three standard errors, or twice the root of the number of tokens. Fewer than
    ``MIN_DRAWS`` records give NaN.

    Args:
        log_joint: Chains x records.
        num_tokens: The size of the corpus.
        tolerance: The smallest change that matters, in nats a token.
    """
    if log_joint.shape[1] < MIN_DRAWS:
        return np.nan
    trace, half = log_joint.mean(0, dtype=np.float64) / num_tokens, log_joint.shape[1] // 2
    change = trace[-half:].mean() - trace[:half].mean()
    # Noise is what a smooth curve leaves of the later records; a steep start must not pass for it.
    later = trace[-max(half, min(len(trace) - 1, 10), MIN_DRAWS) :]
    times, degree = np.linspace(-1, 1, len(later)), 1 if len(later) < 8 else 2
    noise = later - np.polyval(np.polyfit(times, later, degree), times)
    correlation = max(noise[1:] @ noise[:-1] / (noise @ noise + 1e-300), 0)
    variance = noise @ noise / (len(later) - degree - 1)
    stderr = np.sqrt(2 * variance / max(half * (1 - correlation) / (1 + correlation), 1))
    # A sum over the tokens wanders by about the root of their number, often too slowly to show.
    wander = 2 / np.sqrt(num_tokens)
    return float(change) if abs(change) > max(tolerance, 3 * stderr, wander) else 0.0


def _halves(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    import pandas as pd
    from scipy import special

    ranks = pd.Series(draws.ravel()).rank().to_numpy().reshape(draws.shape)
    return special.ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))


def _variances(draws: np.ndarray) -> tuple[float, float]:
    """The variance within chains, and the estimate that adds the variance between them."""
    length = draws.shape[1]
    within = draws.var(1, ddof=1).mean()
    return within, within * (length - 1) / length + draws.mean(1).var(ddof=1)


def _can_judge(draws: np.ndarray) -> bool:
    return draws.shape[1] >= MIN_DRAWS and bool(np.ptp(_halves(draws)) > 0)


def r_hat(draws: np.ndarray) -> float:
    """The larger of the bulk and folded split R-hat of chains x draws; NaN if it has no value."""
    if not _can_judge(draws):
        return np.nan
    halves = _halves(draws)
    views = halves, np.abs(halves - np.median(halves))
    pairs = [_variances(_normal_scores(view)) for view in views if np.ptp(view) > 0]
    return max(np.sqrt(pooled / within) if within > 0 else np.inf for within, pooled in pairs)


def effective_size(draws: np.ndarray) -> float:
    """The effective sample size for the mean of chains x draws, by Geyer's monotone sequence."""
    if not _can_judge(draws):
        return np.nan
    halves = _halves(draws)
    length = halves.shape[1]
    power = np.abs(np.fft.rfft(halves - halves.mean(1, keepdims=True), 2 * length)) ** 2
    covariance = np.fft.irfft(power.mean(0))[:length] / length
    within, pooled = _variances(halves)
    correlation = 1 - (within - covariance) / pooled
    correlation[0] = 1
    pairs = correlation[: length - length % 2].reshape(-1, 2).sum(1)
    time = 2 * np.maximum(np.minimum.accumulate(pairs), 0).sum() - 1
    return halves.size / max(time, 1 / np.log10(halves.size))


def summarise(traces: dict[str, np.ndarray]) -> "pd.DataFrame":
    """A row for each quantity, from its chains x draws."""
    import pandas as pd

    rows = {}
    for name, draws in traces.items():
        if draws.size:
            tails = [(draws <= q).astype(float) for q in np.quantile(draws, [0.05, 0.95])]
            rows[name] = (
                draws.mean(),
                draws.std(),
                r_hat(draws),
                effective_size(_normal_scores(draws)),
                np.fmin.reduce([effective_size(tail) for tail in tails]),
            )
        else:
            rows[name] = (np.nan,) * 5
    columns = ["mean", "sd", "r_hat", "ess_bulk", "ess_tail"]
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="quantity"), columns)
