"""The moves of one document: its path, with the levels summed out; its levels; its tau. Exact.

A path is proposed by how well the other documents' words predict this one's. So a document is not
held where it is by its own rare words, as it is once topics have been drawn.
"""

import math

import numpy as np
from numpy import float32, uint64

from jaxtext.ops.cpu.compiler import compiled
from jaxtext.samplers.graphs.cpu_graph_lda.priors import Usage, log_path
from jaxtext.samplers.graphs.cpu_graph_lda.state import (
    Data,
    State,
    below,
    internal,
    is_allowed,
    length_of,
    level_weights,
    plain,
    tally,
    try_paths,
)

# The shares of the proposals that are blind, and that compare the main paths of all nodes.
_BLIND, _MAIN = 0.1, 0.6


@internal
def main_paths(terms: Usage, depth: int, width: int) -> np.ndarray:
    """For each slot, the path to it by the cheapest parents."""
    paths = np.empty((len(terms.edges), depth), np.int32)
    for slot in range(len(paths)):
        level, best = (slot + width - 1) // width, 0
        for parent in range(width):
            if terms.edges[slot, parent] > terms.edges[slot, best]:
                best = parent
        above = 1 + (level - 2) * width + best if level > 1 else 0
        for j in range(depth):
            paths[slot, j] = paths[above, j] if j < level else slot if j == level else -1
    return paths


@internal
def _neighbours(path: np.ndarray, depth: int, width: int) -> np.ndarray:
    """The paths that ``paths.redraw_depth`` compares; none if this one ends too early."""
    size = length_of(path)
    paths = np.empty((0 if size < depth else width + (size <= depth + 1), len(path)), np.int32)
    for option in range(len(paths)):
        for j in range(len(path)):
            paths[option, j] = path[j]
        paths[option, depth] = 1 + (depth - 1) * width + option if option < width else -1
    return paths


@compiled(fastmath=True)
def _rough_score(
    phi: np.ndarray,
    copies: np.ndarray,
    path: np.ndarray,
    weights: np.ndarray,
    size: int,
    room: np.ndarray,
) -> float:
    """The log likelihood, by a logarithm that is within 0.006: enough for a proposal."""
    for i in range(len(room)):
        room[i] = 0
    for level in range(size):
        node, weight = uint64(path[level]), weights[level]
        for i in range(uint64(len(room))):
            room[i] += weight * phi[node, i]
    total = float32(0)
    for i in range(len(room)):
        bits = float32(room[i]).view(np.int32)
        part = float32(np.int32(bits & np.int32(0x7FFFFF))) * float32(2**-23)
        power = float32(np.int32(bits >> np.int32(23))) - float32(127)
        total += copies[i] * (power + part * (float32(1.3466) - float32(0.3466) * part))
    return float(total) * math.log(2)


@internal
def _scores(state: State, data: Data, doc: int, paths: np.ndarray, terms: Usage) -> np.ndarray:
    """Each path's rough log posterior, without this document; -inf through an empty slot."""
    first, stop = data.distinct_offsets[doc], data.distinct_offsets[doc + 1]
    words, copies, beta = data.distinct[first:stop], data.copies[first:stop], state.priors[0]
    phi, room = np.empty((len(state.sizes), len(words)), float32), np.empty(len(words), float32)
    scores, ready, table = np.empty(len(paths)), np.zeros(len(phi), np.bool_), state.word
    sizes, labelled = state.sizes, data.labels.shape[1] > 0 and data.labels[doc, 0] >= 0
    weights, length = np.empty(paths.shape[1], float32), data.offsets[doc + 1] - data.offsets[doc]
    ratio = 1 / (1 + math.exp(state.logit_taus[doc]))
    for number in range(len(paths)):
        path, scores[number] = paths[number], -np.inf
        size, possible = 1, True
        for depth in range(1, len(path)):
            if path[depth] >= 0:
                size, possible = size + 1, possible and sizes[path[depth]] > 0
        if not possible or (labelled and not is_allowed(state, data, doc, path)):
            continue
        for depth in range(size):
            node = uint64(path[depth])
            if not ready[node]:
                ready[node], scale = True, float32(1 / (state.totals[node] + len(table) * beta))
                for i in range(uint64(len(words))):
                    phi[node, i] = (float32(table[uint64(words[i]), node]) + beta) * scale
        weight, total = 1.0, 0.0
        for depth in range(size - 1, -1, -1):
            weights[depth], weight, total = weight, weight * ratio, total + weight
        scores[number] = _rough_score(phi, copies, path, weights, size, room)
        scores[number] += log_path(terms, path, length) - length * math.log(total)
    return scores


@internal
def _blind_path(
    rng: np.random.Generator, state: State, data: Data, doc: int, path: np.ndarray
) -> float:
    """Write any path, drawn from its end up. Returns the log ratio of the proposals' chances."""
    width, num_labels, log_ratio = data.width, 0, 0.0
    for label in data.labels[doc]:
        num_labels += label >= 0
    end = below(rng, num_labels if num_labels else len(state.sizes))
    end = state.named[data.labels[doc, end]] if num_labels else end
    last = (end + width - 1) // width
    for depth in range(len(path)):
        path[depth] = end if depth == last else 0 if depth < last else -1
    for new in range(2):
        walk = path if new else state.paths[doc]
        for depth in range(length_of(walk) - 1, 1, -1):
            first, ways = 1 + (depth - 2) * width, 0
            for parent in range(first, first + width):
                if not num_labels or state.routes[parent, (walk[depth] - 1) % width]:
                    ways += 1
                    if new and not below(rng, ways):
                        path[depth - 1] = parent
            log_ratio += math.log(ways) if new else -math.log(ways)
    return log_ratio


@internal
def redraw_path(
    rng: np.random.Generator, state: State, data: Data, doc: int, terms: Usage, main: np.ndarray
) -> None:
    """Propose one of the main paths, one that differs at one depth, or any; and accept or not."""
    old, kind, docs = state.paths[doc], rng.random(), np.empty(1, np.int64)
    if kind < _BLIND:
        paths, new = np.empty((1, len(old)), np.int32), 0
        log_ratio = _blind_path(rng, state, data, doc, paths[0])
    else:
        depth = 1 + below(rng, len(old) - 1)
        paths, own = main if kind < _BLIND + _MAIN else _neighbours(old, depth, data.width), -1
        for number in range(len(paths)):
            same = True
            for j in range(len(old)):
                same &= paths[number, j] == old[j]
            own = number if same else own
        if own < 0:
            return
        tally(state, data, doc, plain(-1))
        scores = _scores(state, data, doc, paths, terms)
        tally(state, data, doc, plain(1))
        new, best = own, -np.inf
        for number in range(len(paths)):
            noisy = scores[number] - math.log(-math.log1p(-rng.random()))
            if noisy > best:
                new, best = number, noisy
        if new == own or scores[own] == -np.inf:
            return
        log_ratio = scores[own] - scores[new]
    summed = bool(plain(1))
    docs[0], length = doc, data.offsets[doc + 1] - data.offsets[doc]
    log_ratio += log_path(terms, paths[new], length) - log_path(terms, old, length)
    try_paths(rng, state, data, docs, paths[new : new + 1], log_ratio, summed, plain(0))


@internal
def log_tau(data: Data, logit_tau: float, doc: int, size: int, steps_back: int) -> float:
    """The log density of a tau's logit and its document's levels, which lie this far up in all."""
    log_q, total = -math.log1p(math.exp(logit_tau)), 0.0
    for back in range(size):
        total += math.exp(back * log_q)
    (a, b), length = data.tau_prior, data.offsets[doc + 1] - data.offsets[doc]
    return (a + b + steps_back) * log_q + a * logit_tau - length * math.log(total)


@internal
def redraw_levels(rng: np.random.Generator, state: State, data: Data, doc: int) -> None:
    """Gibbs sampling of each token's level, and then slice sampling of tau."""
    path, table, totals, levels = state.paths[doc], state.word, state.totals, state.levels
    size, beta, start = length_of(path), float(state.priors[0]), float(state.logit_taus[doc])
    weights, running, steps_back = level_weights(start, size), np.empty(size), 0
    words, mass = data.words, data.num_words * beta
    for token in range(uint64(data.offsets[doc]), uint64(data.offsets[doc + 1])):
        word, old, total, new = uint64(words[token]), levels[token], 0.0, 0
        for level in range(size):
            node, own = uint64(path[level]), level == old
            total += weights[level] * (table[word, node] - own + beta) / (totals[node] - own + mass)
            running[level] = total
        target = rng.random() * total
        for level in range(size - 1):
            new += running[level] <= target
        for level in range(size):
            change = np.int32(level == new) - np.int32(level == old)
            table[word, uint64(path[level])] += change
            totals[uint64(path[level])] += change
        levels[token], steps_back = new, steps_back + size - 1 - new
    height = log_tau(data, start, doc, size, steps_back) + math.log1p(-rng.random())
    low = start - 3 * rng.random()
    high = low + 3
    for _ in range(100):
        point = low + (high - low) * rng.random()
        if log_tau(data, point, doc, size, steps_back) >= height:
            state.logit_taus[doc] = point
            return
        low, high = (point, high) if point < start else (low, point)
