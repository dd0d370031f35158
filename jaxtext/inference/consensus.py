"""The topics that many short chains have in common."""

import numpy as np

# Ward's method and k-means keep the similarity of every pair.
_MAX_LINKED = 4000
_MAX_ROUNDS = 30
# With more clusters, moving centres cost more and made no difference on real text.
_MAX_RELOCATED, _MAX_TRIALS = 32, 150


def consensus(members: np.ndarray, num_fixed: int = 0) -> np.ndarray:
    """Topics x words, from chains x topics x words. All hold p(topic, word), up to a factor.

    The topics are clustered under the Hellinger distance, and each cluster is
    added up. The first ``num_fixed`` keep their numbers.
    """
    fixed, free = np.split(members, [num_fixed], axis=1)
    size, topics = free.shape[1], free.reshape(-1, free.shape[2])
    labels = _clusters(topics, size) if size > 1 else np.zeros(len(topics), int)
    return np.concatenate([fixed.sum(0), _sums(topics, np.ones(len(topics)), labels, size)])


def _sums(rows: np.ndarray, weights: np.ndarray, labels: np.ndarray, size: int) -> np.ndarray:
    from scipy.sparse import csr_array

    cells = labels, np.arange(len(labels))
    return csr_array((weights.astype(rows.dtype), cells), (size, len(labels))) @ rows


def _clusters(topics: np.ndarray, size: int) -> np.ndarray:
    """Ward's method, then k-means weighted by share; later topics join the nearest centre."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    shares = topics.sum(1).clip(np.finfo(np.float32).tiny)
    roots = np.sqrt(topics / shares[:, None])
    linked, weights = (x[: _MAX_LINKED // size * size] for x in (roots, shares))
    products = linked @ linked.T
    distances = np.sqrt((2 - 2 * squareform(products, checks=False)).clip(0))
    labels = fcluster(linkage(distances, "ward"), size, "maxclust") - 1
    labels = _relocated(products, weights / weights.sum(), labels, size)
    totals = np.bincount(labels, weights, size)
    centres = _sums(linked, weights / totals[labels], labels, size)
    return (2 * roots @ centres.T - (centres**2).sum(1)).argmax(1)


def _relocated(
    products: np.ndarray, weights: np.ndarray, labels: np.ndarray, size: int
) -> np.ndarray:
    """Weighted k-means that keeps moving a centre to a badly served topic, if that does better.

    Which local optimum plain k-means finds is one more way in which two seeds would differ.
    """
    points, rng = np.arange(len(labels)), np.random.default_rng(0)

    def k_means(old: np.ndarray, sums: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, ...]:
        """Labels, each cluster's weighted sum of products, and squared distances to the centres."""
        for _ in range(_MAX_ROUNDS):
            moved = np.flatnonzero(old != new)
            rows, own = products[moved], weights[moved]
            sums = sums + _sums(rows, own, new[moved], size) - _sums(rows, own, old[moved], size)
            totals = np.bincount(new, weights, size).clip(1e-6).astype(np.float32)
            norms = np.bincount(new, weights * sums[new, points], size) / totals**2
            squares = (1 + norms[:, None]).astype(np.float32) - sums * (2 / totals[:, None])
            old, new = new, squares.argmin(0)
            if np.array_equal(old, new):
                break
        return old, sums, squares

    labels, sums, squares = k_means(labels, _sums(products, weights, labels, size), labels)
    for _ in range(min(8 * size, _MAX_TRIALS) if size <= _MAX_RELOCATED else 0):
        nearest, trial = squares[labels, points].clip(0), squares.copy()
        chosen = (weights * nearest / rng.exponential(size=len(points))).argmax()
        # A topic lies farther from its like than their centre does.
        trial[rng.integers(size)] = 2 - 2 * products[chosen] - np.median(nearest) / 2
        found = k_means(labels, sums, trial.argmin(0))
        if weights @ found[2][found[0], points] < weights @ nearest - 1e-6:
            labels, sums, squares = found
    return labels
