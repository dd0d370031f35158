"""The start of a GraphLDA chain: clusters of documents, arranged as a graph.

A cluster goes under one whose words it contains. The rest are grouped from the last layer up: a
parent is made for clusters that are alike, so it begins with the words that they share.
"""

from itertools import compress

import networkx as nx
import numpy as np

from jaxtext.models.graphs.start.clusters import embed, find_ends
from jaxtext.models.graphs.start.nesting import Nesting, ancestry, as_nodes, routed
from jaxtext.models.graphs.start.problem import Problem
from jaxtext.ops.vectors import members, unit_rows

# Nodes share a parent if they are this many standard deviations more alike than the average pair.
_ALIKE = 0.75
_VOTE_SHARPNESS = 5
# A node that holds less of the root, or of a lower layer, has a parent at which no cluster ends.
_CHILD = 0.3, 0.37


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

    def __init__(
        self, problem: Problem, ends: np.ndarray, points: np.ndarray, nesting: Nesting
    ) -> None:
        self.problem, self.num_ends, num_known = problem, len(nesting.held), len(problem.known)
        ending = members(ends, self.num_ends)
        self.sizes = ending.sum(1)
        self.parents: dict[int, int] = {}
        self._nest(nesting.held, *ancestry(problem, nesting, self.sizes))
        # A known node's parent is the busiest that labelled documents may take.
        edges = np.zeros((num_known + 1, num_known + 1))
        edges[:-1, :-1] = 0.5 * (problem.routes & ~problem.routes.all(0))
        np.add.at(edges, (problem.fixed[:, :-1], problem.fixed[:, 1:]), 1)
        edges[:-1, :-1] *= problem.routes
        for node in np.flatnonzero(edges[:-1, :-1].any(0)).tolist():
            self.parents[node] = int(edges[:, node].argmax())
        centres = ending @ (points - points.mean(0))
        self.directions = unit_rows(centres)
        used = self.directions[self.sizes > 0]
        pairs = (used @ used.T)[np.triu_indices(len(used), 1)]
        self.alike = pairs.mean() + _ALIKE * pairs.std() + 1e-4 if len(pairs) else np.inf

    def _nest(self, held: np.ndarray, graph: nx.DiGraph, root: int) -> None:
        """Put each node under its deepest ancestor, and each other family as low as it fits."""
        known, room, last = self.problem.known, self.problem.room, len(self.problem.room) - 1
        if root < 0 and self.num_ends == room.sum():
            root = int(self.sizes.argmax())
        wanted = dict(enumerate(known.tolist())) | {root: 0}
        placed, families = set(wanted), dict[int, list[int]]()
        for node in (node for node in nx.topological_sort(graph) if node not in placed):
            above = [(wanted[n], held[node, n], n) for n in graph.pred[node] if wanted[n] < last]
            depth, _, parent = max(above, default=(-1, 0, -1))
            # The documents of a label may come by several parents.
            layer = [n for n, own in wanted.items() if own == depth and n >= 0]
            nested = held[node, layer].sum() > _CHILD[min(depth, 1)]
            wanted[node] = 1 + depth * nested
            if nested:
                self.parents[node] = parent
            families.setdefault(self.path(node)[0], []).append(node)
        self.root = root if root >= 0 else self.num_ends
        self.depths = [*known.tolist(), *[-1] * (self.num_ends + (root < 0) - len(known))]
        self.depths[self.root] = 0
        for top, family in families.items():
            lowest = last + 1 - max(wanted[node] for node in family)
            for node in family:
                depth = lowest if node == top else self.depths[self.parents[node]] + 1
                layers = [j for j in range(1, last + 1) if self.depths.count(j) < room[j]]
                self.depths[node] = depth if depth in layers else layers[-1]
                if depth not in layers:
                    self.parents.pop(node, None)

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


def first_paths(rng: np.random.Generator, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Each node's depth, negative if it is unused, and each document's path."""
    depth, points = len(problem.room), embed(problem.counts)
    ends, nesting = as_nodes(problem, find_ends(rng, problem, points))
    hierarchy = _Hierarchy(problem, ends, points, nesting)
    for layer in range(depth - 1, 0, -1):
        hierarchy.group(layer)
    hierarchy.skip_single_parents()
    routes = np.full((hierarchy.num_ends + 1, depth), -1)
    for row, node in zip(routes, [*range(hierarchy.num_ends), hierarchy.root], strict=True):
        row[: hierarchy.depths[node] + 1] = hierarchy.path(node)
    return np.array(hierarchy.depths), routed(problem, ends, routes, nesting)
