"""The topics that many short chains have in common."""

import numpy as np

# Ward's method keeps the distance of every pair.
_MAX_LINKED = 4000
_MAX_ROUNDS = 30


def consensus(members: np.ndarray, num_fixed: int = 0) -> np.ndarray:
    """Topics x words, from chains x topics x words. All hold p(topic, word), up to a factor.

    The topics are cut into clusters by Ward's method under the Hellinger distance, which k-means
    then refines, and each cluster is added up. The first ``num_fixed`` keep their numbers.
    """
    fixed, free = np.split(members, [num_fixed], axis=1)
    size, topics = free.shape[1], free.reshape(-1, free.shape[2])
    labels = _clusters(topics, size) if size > 1 else np.zeros(len(topics), int)
    return np.concatenate([fixed.sum(0), _sums(topics, labels, size)])


def _sums(rows: np.ndarray, labels: np.ndarray, size: int) -> np.ndarray:
    sums = np.zeros((size, rows.shape[1]), rows.dtype)
    for label in np.unique(labels):
        sums[label] = rows[labels == label].sum(0)
    return sums


def _clusters(topics: np.ndarray, size: int) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    roots = np.sqrt(topics / topics.sum(1, keepdims=True).clip(np.finfo(np.float32).tiny))
    linked = roots[: _MAX_LINKED // size * size]
    distances = np.sqrt((2 - 2 * squareform(linked @ linked.T, checks=False)).clip(0))
    labels = fcluster(linkage(distances, "ward"), size, "maxclust") - 1
    for _ in range(_MAX_ROUNDS):
        counts = np.bincount(labels, minlength=size).clip(1).astype(np.float32)
        centres = _sums(roots[: len(labels)], labels, size) / counts[:, None]
        before, labels = labels, (2 * roots @ centres.T - (centres**2).sum(1)).argmax(1)
        if np.array_equal(before, labels):
            break
    return labels
