"""Clusters of documents that recur from one seed to the next, to be the last nodes of paths.

Every document counts alike here, whatever its length, and a word's repeats count for little. Under
the model's own likelihood a few long documents, and the words that each repeats, would decide.
"""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage

from jaxtext.ops.vectors import (
    idf,
    k_means,
    members,
    spread_seeds,
    tf_idf,
    truncated_svd,
    unit_rows,
)

_DIMENSIONS = 50
_POOL, _POOL_DOCS, _MEANS_PASSES = 48, 5000, 12
# Ward's method keeps the distance of every pair.
_MAX_LINKED = 4000
# A cluster's words are smoothed by this share of the average cluster's.
_SMOOTHING = 0.3
# Were all documents to move at once, some would trade places for ever.
_MOVING_SHARE = 0.7


def weighted(counts: sparse.csr_array, power: int) -> sparse.csr_array:
    # A word of one or two documents links nothing, unless there are hardly more.
    links = (counts > 0).sum(0) > min(2, counts.shape[0] // 20)
    return tf_idf(counts, (idf(counts) * links).astype(np.float32), power=power)


def embed(counts: sparse.csr_array) -> np.ndarray:
    """Each document's direction in the leading singular vectors."""
    rows = weighted(counts, 2)
    return unit_rows(rows @ truncated_svd(rows, _DIMENSIONS)[1].T)


def pooled_clusters(rng: np.random.Generator, points: np.ndarray, size: int) -> np.ndarray:
    """Spherical k-means, from the centres that many runs of it have in common."""
    pool = []
    for _ in range(min(_POOL, max(_MAX_LINKED // size, 2))):
        sample = points[rng.permutation(len(points))[: max(_POOL_DOCS, 20 * size)]]
        pool.append(k_means(sample, spread_seeds(rng, sample, size), _MEANS_PASSES)[1])
    centres = np.vstack(pool)
    groups = fcluster(linkage(centres, "ward"), size, "maxclust") - 1
    return k_means(points, unit_rows(members(groups, groups.max() + 1) @ centres), 3)[0]


def held_out_scores(rows: sparse.csr_array, clusters: np.ndarray, size: int) -> np.ndarray:
    """Documents x clusters: the mean log probability of its words, with itself left out.

    A cluster with no other document scores -inf.
    """
    table = (members(clusters, size) @ rows).toarray()
    totals, docs = table.sum(1), np.flatnonzero(clusters >= 0)
    typical = totals.sum() / max(np.count_nonzero(totals), 1)
    shares = table.sum(0) / max(totals.sum(), 1) + 1 / table.shape[1]
    prior = np.float32(_SMOOTHING * max(typical, 1) / 2) * shares
    scores = rows @ np.log((table + prior) / (totals + prior.sum())[:, None]).T
    owners = np.repeat(np.arange(len(clusters)), np.diff(rows.indptr))
    others = (table[clusters[owners], rows.indices] - rows.data).clip(0) + prior[rows.indices]
    own = rows.data * np.log(others / ((totals - 1).clip(0) + prior.sum())[clusters[owners]])
    scores[docs, clusters[docs]] = np.bincount(owners, own, len(clusters))[docs]
    sizes = np.bincount(clusters[docs], minlength=size)
    scores[sizes <= (clusters[:, None] == np.arange(size))] = -np.inf
    return scores


def settle(
    rng: np.random.Generator,
    rows: sparse.csr_array,
    clusters: np.ndarray,
    allowed: np.ndarray,
    passes: int,
) -> np.ndarray:
    """Move documents, in place, to the best clusters that they may join; return the last scores."""
    for number in range(passes):
        scores = held_out_scores(rows, clusters, allowed.shape[1])
        best = np.where(allowed, scores.clip(-1e9), -np.inf).argmax(1)
        moving = (rng.random(len(best)) < _MOVING_SHARE) | (clusters < 0) | (number == passes - 1)
        moving &= allowed.any(1)
        clusters[moving] = best[moving]
    return scores
