"""Matching the topics of one chain, or one fit, to those of another."""

from typing import NamedTuple

import numpy as np

# A match that shares less than this is another topic.
GOOD_OVERLAP = 0.5


class Alignment(NamedTuple):
    """For each chain and each of the reference chain's topics, its match and how close that is.

    Attributes:
        order: Chains x topics; ``order[c, k]`` is chain c's own number for topic k.
        similarity: Chains x topics; the probability that the two topics share, which is one
            minus their total variation distance.
    """

    order: np.ndarray
    similarity: np.ndarray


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


def align(topic_word: np.ndarray, reference: int, num_named: int = 0) -> Alignment:
    """Match every chain of chains x topics x words to the reference chain."""
    order = np.tile(np.arange(topic_word.shape[1]), (len(topic_word), 1))
    similarity = np.ones(order.shape)
    for chain, topics in enumerate(topic_word):
        if chain != reference:
            _, order[chain], similarity[chain] = match(topic_word[reference], topics, num_named)
    return Alignment(order, similarity)
