"""Improving paths and topics by hard EM, each document scored without its own words.

A long document holds on to any node that has counted its words, so Gibbs sampling seldom moves
it. Leaving those words out frees it, and makes the total a fair score for comparing graphs.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from jaxtext.models.graphs.start.depths import level_weights
from jaxtext.ops.cpu.compiler import compiled

TAUS = (np.arange(24) + 0.5) / 24
_EDGE_PRIOR = 0.05


class Documents(NamedTuple):
    """Counts of distinct words in compressed rows, and what limits each document's path.

    Attributes:
        labels: Documents x labels: the nodes where a path may end, padded with -1.
        num_fixed: How many documents, from the first, keep their paths.
    """

    words: np.ndarray
    counts: np.ndarray
    offsets: np.ndarray
    labels: np.ndarray
    num_fixed: int


class Graph(NamedTuple):
    """A candidate start. The search changes its arrays in place.

    Attributes:
        depths: The depth of each node; negative once it is removed.
        routes: Parents x children: the edges that a labelled document may take.
        paths: Documents x depths, with -1 past the end.
        taus: Each document's place in ``TAUS``.
        shares: Entries x depths: the expected count of a document's word at each of its nodes.
        table: Words x nodes: those counts, summed.
        scores: Each document's log probability, given the others.
        margins: What each node's documents would lose without it.
        beta: The word prior.
    """

    depths: np.ndarray
    routes: np.ndarray
    paths: np.ndarray
    taus: np.ndarray
    shares: np.ndarray
    table: np.ndarray
    scores: np.ndarray
    margins: np.ndarray
    beta: float


@compiled(fastmath=True)
def _score(counts: np.ndarray, base: np.ndarray, weight: float32, topic: np.ndarray) -> float:
    """The sum of counts * log(base + weight * topic), by a logarithm that LLVM can vectorise."""
    total = float32(0)
    for i in range(len(counts)):
        bits = float32(base[i] + weight * topic[i]).view(np.int32)
        exponent = np.int32(bits - np.int32(0x3F3504F3)) >> np.int32(23)
        mantissa = np.int32(bits - np.int32(exponent << np.int32(23))).view(float32)
        t = (mantissa - float32(1)) / (mantissa + float32(1))
        series = t * (float32(2) + t * t * (float32(2 / 3) + t * t * float32(2 / 5)))
        total += counts[i] * (series + float32(np.int32(exponent)) * float32(0.69314718))
    return float(total)


@compiled(fastmath=True)
def _mix(out: np.ndarray, phi: np.ndarray, path: np.ndarray, w: np.ndarray, skip: int) -> None:
    out[:] = 0
    for j in range(len(path)):
        if j != skip and path[j] >= 0:
            topic, weight = phi[path[j]], w[j]
            for i in range(len(out)):
                out[i] += weight * topic[i]


@compiled()
def _choose_path(
    graph: Graph,
    path: np.ndarray,
    labels: np.ndarray,
    phi: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    log_steps: np.ndarray,
) -> None:
    """Take the best node at each depth in turn, as the sampler's path step draws one."""
    base, labelled = np.empty(len(counts), float32), labels[0] >= 0
    for j in range(1, len(path)):
        parent = path[j - 1]
        if parent < 0:
            break
        child = path[j + 1] if j + 1 < len(path) else -1
        best, runner_up, choice = -np.inf, -np.inf, path[j]
        if child < 0 and (not labelled or (labels == parent).any()):
            _mix(base, phi, path, weights[j - 1], j)
            best, choice = _score(counts, base, float32(0), base) + log_steps[parent, -1], -1
        w = weights[max(int((path >= 0).sum()) - 1, j)]
        _mix(base, phi, path, w, j)
        for node in range(len(graph.depths)):
            if graph.depths[node] != j:
                continue
            if labelled:
                onward = graph.routes[node, child] if child >= 0 else (labels == node).any()
                if not (onward and graph.routes[parent, node]):
                    continue
            score = _score(counts, base, w[j], phi[node])
            score += log_steps[parent, node] + log_steps[node, child]
            runner_up = max(runner_up, min(best, score))
            if score > best:
                best, choice = score, node
        path[j] = choice
        if choice >= 0:
            graph.margins[choice] += best - runner_up


@compiled()
def _visit(
    graph: Graph, data: Documents, docs: np.ndarray, weights: np.ndarray, log_steps: np.ndarray
) -> None:
    table, (num_words, num_nodes) = graph.table, graph.table.shape
    totals = table.astype(np.float64).sum(0) + num_words * graph.beta
    log_weights = np.log(weights + 1e-30)
    for doc in docs:
        entries = slice(data.offsets[doc], data.offsets[doc + 1])
        words, counts, shares = data.words[entries], data.counts[entries], graph.shares[entries]
        path = graph.paths[doc]
        for j in range((path >= 0).sum()):
            for i in range(len(words)):
                table[words[i], path[j]] = max(table[words[i], path[j]] - shares[i, j], 0)
                totals[path[j]] -= shares[i, j]
        phi, scales = np.empty((num_nodes, len(words)), float32), (1 / totals).astype(float32)
        for i in range(len(words)):
            for node in range(num_nodes):
                phi[node, i] = (table[words[i], node] + float32(graph.beta)) * scales[node]
        if doc >= data.num_fixed:
            own = weights[graph.taus[doc]]
            _choose_path(graph, path, data.labels[doc], phi, counts, own, log_steps)
        end, mixture = (path >= 0).sum() - 1, np.empty(len(words), float32)
        w, fits = weights[graph.taus[doc], end], np.zeros(len(weights))
        _mix(mixture, phi, path, w, -1)
        graph.scores[doc] = _score(counts, mixture, float32(0), mixture)
        shares[:] = 0
        for j in range(end + 1):
            node, total = path[j], 0.0
            for i in range(len(words)):
                shares[i, j] = counts[i] * w[j] * phi[node, i] / mixture[i]
                table[words[i], node] += shares[i, j]
                total += shares[i, j]
            totals[node] += total
            for tau in range(len(fits)):
                fits[tau] += total * log_weights[tau, end, j]
            graph.scores[doc] += log_steps[node, path[j + 1] if j < end else -1]
        # At the root alone tau has no effect; a low one lets the path grow later.
        graph.taus[doc] = fits.argmax() if end else len(fits) // 4


def improve(graph: Graph, data: Documents, docs: np.ndarray) -> None:
    """Visit these documents once, in order."""
    size, depth = len(graph.depths), graph.paths.shape[1]
    # Index -1, in the last column, stands for the exit.
    onward = np.pad(graph.paths[:, 1:], ((0, 0), (0, 1)), constant_values=-1)
    steps = np.full((size + 1, size + 1), _EDGE_PRIOR)
    np.add.at(steps, (graph.paths, onward), 1)
    log_steps = np.log(steps / steps.sum(1, keepdims=True))
    weights = np.ascontiguousarray(level_weights(TAUS, depth).swapaxes(0, 1), float32)
    graph.margins[:] = 0
    _visit(graph, data, docs, weights, log_steps)
