"""Matching the topics of one chain, or one fit, to those of another."""

from typing import NamedTuple

import numpy as np

# A match that shares less than this is another topic.
GOOD_OVERLAP = 0.5


class Pairs(NamedTuple):
    """Matched topics, as many as the smaller set has, and the probability that each pair shares."""

    topic: np.ndarray
    other: np.ndarray
    overlap: np.ndarray


def match(topics: np.ndarray, others: np.ndarray, num_named: int = 0) -> Pairs:
    """Pair two sets of topics for the largest total Bhattacharyya coefficient, which is quick.

    The first ``num_named`` topics of each are paired as they stand.
    """
    gains = np.sqrt(topics, dtype=np.float64) @ np.sqrt(others).T
    gains[:num_named] = gains[:, :num_named] = -np.inf
    gains[range(num_named), range(num_named)] = 0
    return _pairs(topics, others, gains)


def match_by_overlap(topics: np.ndarray, others: np.ndarray) -> Pairs:
    """Pair two sets of topics for the largest total overlap."""
    from scipy.spatial.distance import cdist

    totals = topics.sum(1)[:, None] + others.sum(1)
    return _pairs(topics, others, totals - cdist(topics, others, "cityblock"))


def _pairs(topics: np.ndarray, others: np.ndarray, gains: np.ndarray) -> Pairs:
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(gains, maximize=True)
    overlap = np.minimum(topics[rows], others[columns]).sum(1, dtype=np.float64)
    return Pairs(rows, columns, overlap.clip(max=1))
