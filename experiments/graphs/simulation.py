"""Documents drawn from a known concept graph, and how much of that graph a fit recovers."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

import jaxtext as jt
from jaxtext.inference.hosted import start_seeds
from jaxtext.models.graphs.nodes import edge_counts
from jaxtext.ops.tables import normalised

THESIS = {"node_cost": 0.0, "edge_cost": 0.0}
MAX_DISTANCE = 0.2
MIN_DOCUMENTS = 5


class Design(NamedTuple):
    """The thesis's simulation, unless told otherwise."""

    layers: tuple[int, ...] = (1, 3, 4, 2)
    num_edges: int = 13
    num_docs: int = 4000
    length: int = 250
    num_words: int = 1000
    beta: float = 0.025


class Truth(NamedTuple):
    corpus: jt.Corpus
    topic_word: np.ndarray
    depths: np.ndarray
    edges: set[tuple[int, int]]
    paths: list[list[int]]

    def labelled(self, count: int) -> jt.Corpus:
        """The corpus, with the first documents' last nodes as their labels."""
        names = [f"n{path[-1]}" if doc < count else None for doc, path in enumerate(self.paths)]
        return self.corpus.replace(labels=names)


def random_edges(rng, sizes, num_edges):
    """A parent for every node, then further edges at random."""
    nodes = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    edges = {(int(rng.choice(up)), int(child)) for up, down in pairwise(nodes) for child in down}
    others = [(int(p), int(c)) for up, down in pairwise(nodes) for p in up for c in down]
    others = [edge for edge in others if edge not in edges]
    return edges | {others[i] for i in rng.permutation(len(others))[: num_edges - len(edges)]}


def simulate(design: Design, seed: int) -> Truth:
    """Figure 4.3's process, with sticks from Beta(10, 10) and tau from Beta(2, 5)."""
    rng = np.random.default_rng(seed)
    edges = random_edges(rng, design.layers, design.num_edges)
    depths = np.repeat(np.arange(len(design.layers)), design.layers)
    topic_word = rng.dirichlet(np.full(design.num_words, design.beta), len(depths))
    steps = []
    for node in range(len(depths)):
        options = rng.permutation([-1, *sorted(c for p, c in edges if p == node)])
        sticks = np.r_[rng.beta(10, 10, len(options) - 1), 1]
        steps.append((options, sticks * np.r_[1, np.cumprod(1 - sticks[:-1])]))
    paths, counts = [], []
    for _ in range(design.num_docs):
        path = [0]
        while (node := int(rng.choice(steps[path[-1]][0], p=steps[path[-1]][1]))) >= 0:
            path.append(node)
        weights = (1 - rng.beta(2, 5)) ** np.arange(len(path))[::-1]
        counts.append(rng.multinomial(design.length, weights @ topic_word[path] / weights.sum()))
        paths.append(path)
    return Truth(jt.Corpus.from_counts(np.array(counts)), topic_word, depths, edges, paths)


def recovery(truth: Truth, topic_word, depths, edge_documents) -> dict[str, float]:
    """Match nodes one to one, by depth and total variation, and score the edges.

    A learned edge counts once five documents take it. Every true edge counts, however rare.
    """
    distance = np.abs(topic_word[:, None] - truth.topic_word).sum(-1) / 2
    close = (distance <= MAX_DISTANCE) & (np.asarray(depths)[:, None] == truth.depths)
    pairs = zip(*linear_sum_assignment(np.where(close, distance, 1e3)), strict=True)
    match = {ours: true for ours, true in pairs if close[ours, true]}
    found = [edge for edge, count in edge_documents.items() if count >= MIN_DOCUMENTS]
    right = sum((match.get(parent), match.get(child)) in truth.edges for parent, child in found)
    return {
        "nodes": len(match),
        "edges": right,
        "false edges": len(found) - right,
        "F1": 2 * right / (len(found) + len(truth.edges)),
    }


def recovery_of_start(truth: Truth, model, corpus, seed=0) -> dict[str, float]:
    """What one chain has found before its first sweep."""
    draw = {name: x[0] for name, x in model._start(start_seeds(seed, 1), corpus, None).items()}
    topics = normalised(model._counts(corpus, draw) + model.beta)
    return recovery(truth, topics, model._depths, edge_counts(draw["paths"]))


def recovery_of_fit(truth: Truth, fit) -> dict[str, float]:
    graph = fit.graph
    depths = [graph.nodes[node]["depth"] for node in range(len(graph))]
    edges = {(parent, child): count for parent, child, count in graph.edges(data="documents")}
    return recovery(truth, fit.topic_word, depths, edges)
