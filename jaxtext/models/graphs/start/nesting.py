"""Clusters of documents that contain each other's words, as the paths of a graph do.

The documents that end at a node use all the words of its ancestors, but not the reverse. Two
clusters that hold all of each other's words end at one node, which they reach by different parents.
"""

from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy import sparse

from jaxtext.models.graphs.start.clusters import are_uniform, weighted
from jaxtext.models.graphs.start.problem import Problem
from jaxtext.ops.vectors import members

# The rates of a cluster's own words elsewhere, for their rate in it: anywhere, if it is the root,
# and in a descendant. Of two clusters of one node, both hold the first share, and one the second.
_EVERYWHERE, _INHERITED = 0.05, 0.15
_MUTUAL, _SAME = 0.3, 0.7
# A descendant holds the own words that it uses least nearly as well as the others.
_EVEN = 0.8
# The share of the documents that must hold the root.
_NEARLY_ALL = 0.95


class Nesting(NamedTuple):
    """How clusters contain each other.

    Attributes:
        held: Clusters x clusters: the rate of the second's own words in the first, for their
            rate in the second.
        below: Clusters x clusters: whether the first descends from the second.
        own: Words x clusters: weights under which its own words add up to 1 in each cluster.
    """

    held: np.ndarray
    below: np.ndarray
    own: sparse.csr_array


def _own_words(rates: np.ndarray) -> np.ndarray:
    """Clusters x words: a word is the own of the cluster that uses it most."""
    return (rates > 0) & (rates == rates.max(0, initial=0))


def _measure(counts: sparse.csr_array, clusters: np.ndarray, size: int) -> Nesting:
    """Of each cluster's own words, only the half that another uses least count as held.

    Siblings share much, but not those. Half of the documents choose the words, and the rest give
    their rates, so that the rarity of a word is not taken for its absence.
    """
    odd = np.argsort(np.argsort(clusters, kind="stable")) % 2 == 1
    a, b = ((members(np.where(x, clusters, -1), size) @ counts).toarray() for x in (odd, ~odd))
    first, second, whole = (x / x.sum(1, keepdims=True).clip(1) for x in (a, b, a + b))
    found, expected = np.zeros((2, 2, size, size))
    for choosing, testing in (first, second), (second, first):
        for cluster, words in enumerate(map(np.flatnonzero, _own_words(choosing))):
            rates = choosing[:, words]
            order = words[np.argsort(rates / rates[cluster], kind="stable")]
            mass = choosing[cluster, order]
            least = mass.cumsum(1) - mass < rates[cluster].sum() / 2
            parts = np.stack([least, np.ones_like(least)])
            found[..., cluster] += (parts * np.take_along_axis(testing, order, 1)).sum(2)
            usual = (parts * testing[cluster, order]).sum(2)
            expected[..., cluster] += np.maximum(usual, (parts * mass).sum(2) / 2)
    # A mixed cluster, as most of real text's are, seems to hold or be held by chance.
    uniform = are_uniform(weighted(counts, 1), clusters, size)
    held, overall = found / expected.clip(1e-9) * np.outer(uniform, uniform)
    below = (held > _INHERITED) & (held > _EVEN * overall) & (held > 3 * held.T)
    own = _own_words(whole)
    weights = own / (own * whole).sum(1, keepdims=True).clip(1e-9)
    return Nesting(held, below, sparse.csr_array(weights.T))


def as_nodes(problem: Problem, clusters: np.ndarray) -> tuple[np.ndarray, Nesting]:
    """Each document's last node, once the clusters of one node are joined; and how those nest."""
    size = max(problem.num_named, clusters.max() + 1)
    nesting, nodes = _measure(problem.counts, clusters, size), np.arange(size)
    lesser = np.minimum(nesting.held, nesting.held.T)
    same = (lesser > _MUTUAL) & (nesting.held > _SAME)
    for pair in np.argwhere(same)[np.argsort(-lesser[same], kind="stable")]:
        earlier, later = np.sort(nodes[pair])
        if later >= problem.num_named:
            nodes[nodes == later] = earlier
    # A known node without documents takes the new cluster that its given children hold best.
    given, new = problem.routes & ~problem.routes.all(0), slice(problem.num_named, None)
    for node in np.setdiff1d(np.flatnonzero(given.any(1)), clusters):
        held = (nesting.held * nesting.below)[np.flatnonzero(given[node]), new].sum(0)
        if held.any() and (nodes == np.arange(size)).all():
            nodes[problem.num_named + held.argmax()] = node
    kept, nodes = np.unique(nodes, return_inverse=True)
    if len(kept) == size:
        return clusters, nesting
    return as_nodes(problem, np.append(nodes, -1)[clusters])


def ancestry(problem: Problem, nesting: Nesting, sizes: np.ndarray) -> tuple[nx.DiGraph, int]:
    """Edges from each ancestor to the nodes that hold it; and the node that all hold, or -1."""
    graph, held = nx.DiGraph(), nesting.held
    graph.add_nodes_from(range(len(held)))
    pairs = np.argwhere(nesting.below)[np.argsort(-held[nesting.below], kind="stable")]
    for node, above in pairs.tolist():
        if node >= len(problem.known) and not nx.has_path(graph, node, above):
            graph.add_edge(above, node)
    root = 0 if len(problem.known) else -1
    for node in graph if root < 0 else ():
        most = 2 * len(nx.descendants(graph, node)) >= np.count_nonzero(sizes)
        holders = sizes[held[:, node] > _EVERYWHERE].sum()
        if most and not graph.pred[node] and holders > _NEARLY_ALL * sizes.sum():
            root = node
    return graph, root


def routed(problem: Problem, ends: np.ndarray, usual: np.ndarray, nesting: Nesting) -> np.ndarray:
    """Each document's path: its last node's ``usual`` one, unless it uses other nodes' words.

    Only a document of a nested node may differ: by going on to a child, or by another parent.
    """
    paths, size = usual[ends], len(nesting.held)
    docs = np.flatnonzero(np.isin(ends, np.flatnonzero(nesting.below.any(1))))
    counts, depths = problem.counts[docs], (usual[:size] >= 0).sum(1) - 1
    uses = (counts @ nesting.own).toarray() / counts.sum(1)[:, None].clip(1)
    free, known = problem.labels[docs, :1] < 0, slice(len(problem.known))
    # A last place stands for the parents that have no cluster.
    ways, own = np.ones((size + 1, size), bool), np.pad(uses, ((0, 0), (0, 1)))
    ways[known] = np.expand_dims(problem.routes.all(0), 1)
    ways[known, known] = problem.routes.T

    def move(allowed: np.ndarray, needed: np.ndarray | float, depth: int) -> None:
        scores = uses * allowed * (depths == depth)
        if (moving := scores.max(1, initial=0) > needed).any():
            paths[docs[moving], : depth + 1] = usual[scores[moving].argmax(1), : depth + 1]

    for depth in range(2, paths.shape[1]):
        move(free & (paths[docs, depth, None] < 0), _SAME, depth)
    for depth in range(paths.shape[1] - 2, 0, -1):
        here, onward = paths[docs, depth : depth + 2].clip(max=size).T
        needed = np.maximum(2 * own[np.arange(len(docs)), here], _INHERITED)
        move((ways[onward] | free) & (onward >= 0)[:, None], needed, depth)
    paths[: len(problem.fixed)] = problem.fixed
    return paths
