"""The start of a GraphLDA chain with costs: clusters of documents, grouped from the last layer up.

The clusters recur from one seed to the next, and become the last nodes of paths. A parent is made
for clusters that are alike, so it begins with the words that they share.

Every document counts alike here, whatever its length, and a word's repeats count for little. Under
the model's own likelihood a few long documents, and the words that each repeats, would decide.
"""

from itertools import compress

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage

from jaxtext.models.graphs.start.search import Problem, Start
from jaxtext.models.graphs.start.tree import first_levels
from jaxtext.ops import vectors
from jaxtext.ops.vectors import idf, k_means, members, tf_idf, unit_rows

_DIMENSIONS = 50
_POOL, _POOL_DOCS, _MEANS_PASSES = 48, 5000, 12
# Ward's method keeps the distance of every pair.
_MAX_LINKED = 4000
# A cluster's words are smoothed by this share of the average cluster's.
_SMOOTHING = 0.3
# Were all documents to move at once, some would trade places for ever.
_MOVING_SHARE = 0.7
_DOCS_PER_CLUSTER, _FEWEST_DOCS = 6, 3
_PASSES = 8
# What a new cluster's documents must lose without it, in nats for each word.
_NEEDED_MARGIN = 0.15
# A cluster that labelled documents prefer this often, for their number, is a part of known nodes.
_STRAYS = 0.55
# Nodes share a parent if they are this many standard deviations more alike than the average pair.
_ALIKE = 0.75
_VOTE_SHARPNESS = 5
_FIRST_TAU = 0.3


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


def _new_room(problem: Problem) -> int:
    """The clusters that the last layer can take. A first fit leaves a fifth of it for updates."""
    width, named = problem.room[-1], (problem.known == len(problem.room) - 1).sum()
    return int(width - named - problem.num_loose) - (0 if len(problem.fixed) else width // 5)


def can_group(problem: Problem) -> bool:
    """Whether the labels whose depth is to be learned all fit in the last layer."""
    return problem.num_loose + (problem.known == len(problem.room) - 1).sum() <= problem.room[-1]


def _find_ends(
    rng: np.random.Generator, problem: Problem, points: np.ndarray, rows: sparse.csr_array
) -> np.ndarray:
    """Each document's last node: a named one, a new one after those, or -1 if nothing tells."""
    num_named, num_fixed = len(problem.known) + problem.num_loose, len(problem.fixed)
    labels = problem.labels.copy()
    labels[:num_fixed] = -1
    labels[:num_fixed, 0] = problem.fixed.max(1)
    ends, room = labels[:, 0].copy(), max(_new_room(problem), 0)
    pinned = np.flatnonzero(ends >= 0)
    free = np.flatnonzero((ends < 0) & (np.diff(rows.indptr) > 0))
    size = min(room + len(np.unique(ends[pinned])), -(-len(free) // _DOCS_PER_CLUSTER)) * (room > 0)
    if size:
        ends[free] = num_named + pooled_clusters(rng, points[free], size)
    allowed = np.zeros((len(ends), num_named + size + 1), bool)
    allowed[pinned[:, None], labels[pinned]] = allowed[free] = True
    allowed, passes = allowed[:, :-1], _PASSES
    while allowed.any():
        scores = settle(rng, rows, ends, allowed, passes)
        weak = _weak_clusters(scores, ends, free, pinned, num_named, room)
        if not len(weak):
            break
        allowed[:, weak], passes = False, 2
        ends[np.isin(ends, weak)] = -1
    new = ends >= num_named
    ends[new] = num_named + np.unique(ends[new], return_inverse=True)[1]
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
    strays = np.bincount(scores[pinned].argmax(1), minlength=scores.shape[1])[new]
    expected = sizes * len(pinned) / (len(ends) - len(pinned))
    covered = (sizes < _FEWEST_DOCS) | (strays > _STRAYS * expected + 1)
    if covered.any():
        return new[covered]
    top = np.partition(scores[free], -2, axis=1)
    margins = np.bincount(places, top[:, -1] - top[:, -2]) / sizes
    # A cluster without a rival tells no documents apart.
    margins[margins > 1e8] = 0
    if margins.min() < _NEEDED_MARGIN:
        return new[[margins.argmin()]]
    return new[np.argsort(margins * sizes, kind="stable")[: max(len(new) - room + 1, 0) // 2]]


def _linked(sums: np.ndarray, counts: np.ndarray, needed: float, room: int) -> list[list[int]]:
    """At most this many groups, by average linkage of rows that each sum some directions."""
    groups = [[row] for row in range(len(sums))]
    while len(groups) > 1:
        means = sums / counts[:, None]
        likeness = np.where(np.tri(len(groups), dtype=bool), -np.inf, means @ means.T)
        first, second = np.unravel_index(likeness.argmax(), likeness.shape)
        if likeness[first, second] < needed and len(groups) <= room:
            break
        groups[first] += groups.pop(second)
        sums[first] += sums[second]
        counts[first] += counts[second]
        sums, counts = np.delete(sums, second, 0), np.delete(counts, second)
    return groups


class _Hierarchy:
    """Nodes, in the problem's numbers, each with a depth and one parent."""

    def __init__(self, problem: Problem, ends: np.ndarray, points: np.ndarray) -> None:
        self.problem, last, num_known = problem, len(problem.room) - 1, len(problem.known)
        self.num_ends = max(num_known + problem.num_loose, ends.max() + 1)
        self.depths = [*problem.known, *[last] * (self.num_ends - num_known)]
        self.root = 0 if num_known else self.num_ends
        self.depths += [] if num_known else [0]
        self.parents: dict[int, int] = {}
        # A known node's parent is the busiest that labelled documents may take.
        edges = np.zeros((num_known + 1, num_known + 1))
        edges[:-1, :-1] = 0.5 * (problem.routes & ~problem.routes.all(0))
        np.add.at(edges, (problem.fixed[:, :-1], problem.fixed[:, 1:]), 1)
        edges[:-1, :-1] *= problem.routes
        for node in np.flatnonzero(edges[:-1, :-1].any(0)).tolist():
            self.parents[node] = int(edges[:, node].argmax())
        ending = members(ends, self.num_ends)
        self.sizes = ending.sum(1)
        centres = ending @ (points - points.mean(0))
        self.directions = unit_rows(centres)
        used = self.directions[self.sizes > 0]
        pairs = (used @ used.T)[np.triu_indices(len(used), 1)]
        self.alike = pairs.mean() + _ALIKE * pairs.std() + 1e-4 if len(pairs) else np.inf

    def path(self, node: int) -> list[int]:
        return [*self.path(self.parents[node]), node] if node in self.parents else [node]

    def _layer(self, depth: int) -> list[int]:
        return [node for node, own in enumerate(self.depths) if own == depth]

    def _ends_below(self, nodes: list[int]) -> np.ndarray:
        """These nodes x all last nodes: whether the one is on the way to the other."""
        below = np.zeros((len(self.depths), self.num_ends))
        for node in np.flatnonzero(self.sizes).tolist():
            below[self.path(node), node] = 1
        return below[nodes]

    def group(self, depth: int) -> None:
        """Give this layer's nodes parents: old ones that have such children, or else new ones."""
        above, room = self._layer(depth - 1), self.problem.room[depth - 1]
        orphans = [node for node in self._layer(depth) if node not in self.parents]
        below = self._ends_below(orphans)
        sums, counts = below @ self.directions, below.sum(1).clip(1)
        # Nearer the leaves of a deep graph, siblings must be more alike.
        needed = self.alike + (depth - 2) / (len(self.problem.room) - 1) * 0.5
        if above:
            # A broad subject is unlike the average of its fields, so the nearest few of them vote.
            likeness = sums / counts[:, None] @ self.directions.T
            theirs = self._ends_below(above)
            votes = np.exp(_VOTE_SHARPNESS * likeness) @ theirs.T
            alike = (likeness[:, theirs.any(0)] >= needed).any(1) | (len(above) == room)
            for place in np.flatnonzero(alike):
                self.parents[orphans[place]] = above[votes[place].argmax()]
            orphans, sums, counts = list(compress(orphans, ~alike)), sums[~alike], counts[~alike]
        for children in _linked(sums, counts, needed, room - len(above)):
            self.parents |= {orphans[child]: len(self.depths) for child in children}
            self.depths.append(depth - 1)

    def skip_single_parents(self) -> None:
        """Let an only child take the place of a parent that was made for it, if there is room."""
        for parent in range(max(self.num_ends, self.root + 1), len(self.depths)):
            family = [node for node in self.parents if parent in self.path(node)[:-1]]
            children = [node for node in family if self.parents[node] == parent]
            if len(children) == 1 and min(family) >= len(self.problem.known):
                depths = np.array(self.depths)
                depths[family] -= 1
                depths[parent] = -1
                layers = np.bincount(depths[depths >= 0], minlength=len(self.problem.room))
                if (layers <= self.problem.room).all():
                    self.depths, self.parents[children[0]] = list(depths), self.parents.pop(parent)


def grouped_start(rng: np.random.Generator, problem: Problem) -> Start:
    """A tree, but for what is known, in which each parent has documents or several children."""
    counts, depth = problem.counts, len(problem.room)
    points = embed(counts)
    ends = _find_ends(rng, problem, points, weighted(counts, 1))
    hierarchy = _Hierarchy(problem, ends, points)
    for layer in range(depth - 1, 0, -1):
        hierarchy.group(layer)
    hierarchy.skip_single_parents()
    routes = np.full((hierarchy.num_ends + 1, depth), -1)
    for row, node in zip(routes, [*range(hierarchy.num_ends), hierarchy.root], strict=True):
        row[: hierarchy.depths[node] + 1] = hierarchy.path(node)
    paths = routes[ends]
    paths[: len(problem.fixed)] = problem.fixed
    # The levels come in the order of each document's sorted words.
    docs = np.repeat(np.arange(len(paths)), np.diff(problem.offsets))
    levels = np.empty(len(docs), np.uint8)
    order = np.argsort(docs * counts.shape[1] + problem.words, kind="stable")
    levels[order] = first_levels(rng, paths, counts)
    return Start(np.array(hierarchy.depths), paths, np.full(len(paths), _FIRST_TAU), levels)
