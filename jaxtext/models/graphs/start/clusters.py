"""Clusters of documents, which recur from one seed to the next and become the last nodes of paths.

Every document counts alike here, whatever its length, and a word's repeats count for little. Under
the model's own likelihood a few long documents, and the words that each repeats, would decide.
"""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage

from jaxtext.models.graphs.start.problem import Problem
from jaxtext.ops import vectors
from jaxtext.ops.vectors import idf, k_means, members, tf_idf, unit_rows

_DIMENSIONS = 50
_POOL, _POOL_DOCS, _MEANS_PASSES = 48, 5000, 12
# Ward's method keeps the distance of every pair.
_MAX_LINKED = 4000
# A cluster's words are smoothed by this share of the average cluster's; a uniform one's by less.
_SMOOTHING, _FINE_SMOOTHING = 0.3, 0.02
# What a uniform cluster may lose by the lesser smoothing, in nats for each word.
_LEEWAY = 0.05
# Were all documents to move at once, some would trade places for ever.
_MOVING_SHARE = 0.7
_DOCS_PER_CLUSTER, _FEWEST_DOCS = 6, 3
_PASSES = 8
# What a new cluster's documents must lose without it, in nats for each word.
_NEEDED_MARGIN = 0.15
# A cluster that labelled documents prefer this often, for their number, is a part of known nodes.
_STRAYS = 0.55
# If most clusters are uniform, each is cut in this many parts, this many times.
_PARTS, _RETRIES = 3, 3


def weighted(counts: sparse.csr_array, power: int) -> sparse.csr_array:
    # A word of one or two documents links nothing, unless there are hardly more.
    links = (counts > 0).sum(0) > min(2, counts.shape[0] // 20)
    return tf_idf(counts, (idf(counts) * links).astype(np.float32), power=power)


def embed(counts: sparse.csr_array) -> np.ndarray:
    """Each document's direction in the leading singular vectors."""
    rows = weighted(counts, 2)
    return unit_rows(rows @ vectors.truncated_svd(rows, _DIMENSIONS)[1].T)


def pooled_clusters(rng: np.random.Generator, points: np.ndarray, size: int) -> np.ndarray:
    """Spherical k-means, from the centres that many runs of it have in common."""
    pool = []
    for _ in range(min(_POOL, max(_MAX_LINKED // size, 2))):
        sample = points[rng.permutation(len(points))[: max(_POOL_DOCS, 20 * size)]]
        pool.append(k_means(sample, vectors.spread_seeds(rng, sample, size), _MEANS_PASSES)[1])
    centres = np.vstack(pool)
    groups = fcluster(linkage(centres, "ward"), size, "maxclust") - 1
    return k_means(points, unit_rows(members(groups, groups.max() + 1) @ centres), 3)[0]


def held_out_scores(
    rows: sparse.csr_array, clusters: np.ndarray, size: int, smoothing: float
) -> np.ndarray:
    """Documents x clusters: the mean log probability of its words, with itself left out.

    A cluster with no other document scores -inf.
    """
    table = (members(clusters, size) @ rows).toarray()
    totals, docs = table.sum(1), np.flatnonzero(clusters >= 0)
    typical = totals.sum() / max(np.count_nonzero(totals), 1)
    shares = table.sum(0) / max(totals.sum(), 1) + 1 / table.shape[1]
    prior = np.float32(smoothing * max(typical, 1) / 2) * shares
    scores = rows @ np.log((table + prior) / (totals + prior.sum())[:, None]).T
    owners = np.repeat(np.arange(len(clusters)), np.diff(rows.indptr))
    others = (table[clusters[owners], rows.indices] - rows.data).clip(0) + prior[rows.indices]
    own = rows.data * np.log(others / ((totals - 1).clip(0) + prior.sum())[clusters[owners]])
    scores[docs, clusters[docs]] = np.bincount(owners, own, len(clusters))[docs]
    sizes = np.bincount(clusters[docs], minlength=size)
    scores[sizes <= (clusters[:, None] == np.arange(size))] = -np.inf
    return scores


def are_uniform(rows: sparse.csr_array, clusters: np.ndarray, size: int) -> np.ndarray:
    """Whether each cluster's documents are like draws from one distribution of words.

    Those of a mixed cluster often use words that the others lack, and so need more smoothing.
    """
    if not len(docs := np.flatnonzero(clusters >= 0)):
        return np.zeros(size, bool)
    fine, usual = (
        held_out_scores(rows, clusters, size, smoothing)[docs, clusters[docs]].clip(-1e9)
        for smoothing in (_FINE_SMOOTHING, _SMOOTHING)
    )
    return np.bincount(clusters[docs], fine - usual + _LEEWAY, size) > 0


def settle(
    rng: np.random.Generator,
    rows: sparse.csr_array,
    clusters: np.ndarray,
    allowed: np.ndarray,
    passes: int,
    smoothing: float,
) -> np.ndarray:
    """Move documents, in place, to the best clusters that they may join; return the last scores."""
    for number in range(passes):
        scores = held_out_scores(rows, clusters, allowed.shape[1], smoothing)
        best = np.where(allowed, scores.clip(-1e9), -np.inf).argmax(1)
        moving = (rng.random(len(best)) < _MOVING_SHARE) | (clusters < 0) | (number == passes - 1)
        moving &= allowed.any(1)
        clusters[moving] = best[moving]
    return scores


def _new_room(problem: Problem) -> int:
    """The clusters that the last layer can take. A first fit leaves a fifth of it for updates."""
    width, named = problem.room[-1], (problem.known == len(problem.room) - 1).sum()
    return int(width - named - problem.num_loose) - (0 if len(problem.fixed) else width // 5)


def find_ends(rng: np.random.Generator, problem: Problem, points: np.ndarray) -> np.ndarray:
    """Each document's last node: a named one, a new one after those, or -1 if nothing tells."""
    num_named, num_fixed, rows = problem.num_named, len(problem.fixed), weighted(problem.counts, 1)
    labels = problem.labels.copy()
    labels[:num_fixed] = -1
    labels[:num_fixed, 0] = problem.fixed.max(1)
    ends, room = labels[:, 0].copy(), max(_new_room(problem), 0)
    pinned = np.flatnonzero(ends >= 0)
    free = np.flatnonzero((ends < 0) & (np.diff(rows.indptr) > 0))

    def keep_distinct(rows: sparse.csr_array, smoothing: float) -> None:
        """Let the documents settle, and drop the weak clusters."""
        allowed = np.zeros((len(ends), max(num_named, ends.max() + 1) + 1), bool)
        allowed[pinned[:, None], labels[pinned]] = allowed[free] = True
        allowed, passes = allowed[:, :-1], _PASSES
        while allowed.any():
            scores = settle(rng, rows, ends, allowed, passes, smoothing)
            weak = _weak_clusters(scores, ends, free, pinned, num_named, room)
            if not len(weak):
                break
            allowed[:, weak], passes = False, 2
            ends[np.isin(ends, weak)] = -1
        new = ends >= num_named
        ends[new] = num_named + np.unique(ends[new], return_inverse=True)[1]

    size = min(room + len(np.unique(ends[pinned])), -(-len(free) // _DOCS_PER_CLUSTER)) * (room > 0)
    if size:
        ends[free] = num_named + pooled_clusters(rng, points[free], size)
    keep_distinct(rows, _SMOOTHING)
    if num_fixed or not size or 2 * are_uniform(rows, ends, ends.max() + 1).sum() <= ends.max() + 1:
        return ends
    # Such text needs no weights. k-means cut up its large subjects, and left rare ones inside them.
    rows = tf_idf(problem.counts, np.ones(rows.shape[1], np.float32), np.asarray, 1)
    for _ in range(_RETRIES):
        for cluster in np.unique(ends[free]):
            docs = free[ends[free] == cluster]
            seeds = vectors.spread_seeds(rng, points[docs], _PARTS)
            parts = k_means(points[docs], seeds)[0]
            ends[docs] = np.where(
                parts == np.bincount(parts).argmax(), cluster, ends.max() + 1 + parts
            )
        keep_distinct(rows, _FINE_SMOOTHING)
    return ends


def _weak_clusters(
    scores: np.ndarray,
    ends: np.ndarray,
    free: np.ndarray,
    pinned: np.ndarray,
    num_named: int,
    room: int,
) -> np.ndarray:
    """New clusters that are tiny or that known nodes cover; else the least distinct, if need be."""
    free = free[ends[free] >= num_named]
    new, places, sizes = np.unique(ends[free], return_inverse=True, return_counts=True)
    if not len(new) or scores.shape[1] < 2:
        return new
    scores = scores.clip(-1e9)
    # A cluster that its last documents have just left is no rival.
    scores[:, np.setdiff1d(np.arange(num_named, scores.shape[1]), new)] = -1e9
    strays = np.bincount(scores[pinned].argmax(1), minlength=scores.shape[1])[new]
    expected = sizes * len(pinned) / (len(ends) - len(pinned))
    covered = (sizes < _FEWEST_DOCS) | (strays > _STRAYS * expected + 1)
    if covered.any():
        return new[covered]
    top = np.argpartition(scores[free], -2, axis=1)[:, -2:]
    margins = np.bincount(places, np.diff(scores[free[:, None], top])[:, 0]) / sizes
    # A cluster without a rival tells no documents apart.
    margins[margins > 1e8] = 0
    if margins.min() < _NEEDED_MARGIN:
        # A weak cluster's rival may be needed once it is alone.
        weak, needed = list[int](), set[int]()
        for place in np.argsort(margins, kind="stable")[: (margins < _NEEDED_MARGIN).sum()]:
            rival = np.bincount(top[places == place, 0]).argmax()
            if new[place] not in needed and rival not in weak:
                weak.append(new[place])
                needed.add(int(rival))
        return np.array(weak)
    return new[np.argsort(margins * sizes, kind="stable")[: max(len(new) - room + 1, 0) // 2]]
