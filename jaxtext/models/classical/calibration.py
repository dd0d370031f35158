"""Turning Naive Bayes's overconfident scores into probabilities that hold.

Words are not independent, so a class's gap to the best grows far too fast with a document's length.
Gaps are divided by 1 + scale * length^0.6, and large ones count for less again. Classes keep their
order. The constants were chosen on the design classes of ``experiments.classical.few_labels``.
"""

import numpy as np
from jaxtyping import Float, Int
from scipy import optimize, special

_LENGTH_POWER = 0.6
_TAIL = 6.0
# The mean and standard deviation of the log scale, which carry a fit with very few labels.
_PRIOR = -0.4, 0.7


def calibrated(
    scores: Float[np.ndarray, "docs classes"], lengths: Int[np.ndarray, " docs"], scale: float
) -> Float[np.ndarray, "docs classes"]:
    """Log probabilities, from log joints. An empty document keeps the class prior."""
    gaps, lengths = scores.max(1, keepdims=True) - scores, lengths[:, None]
    shrunk = _TAIL * np.log1p(gaps / (1 + scale * lengths**_LENGTH_POWER) / _TAIL)
    return special.log_softmax(-np.where(lengths > 0, shrunk, gaps), axis=1)


def fit_scale(
    scores: Float[np.ndarray, "docs classes"],
    lengths: Int[np.ndarray, " docs"],
    labels: Int[np.ndarray, " docs"],
) -> float:
    """The most probable scale, given the scores of labelled documents that were not trained on."""
    mean, deviation = _PRIOR

    def loss(log_scale: float) -> float:
        logs = calibrated(scores, lengths, np.exp(log_scale))[np.arange(len(labels)), labels]
        return ((log_scale - mean) / deviation) ** 2 / 2 - logs.sum()

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-10, 10)).x))
