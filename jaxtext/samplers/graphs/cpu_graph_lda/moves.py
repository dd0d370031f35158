"""The moves of one document, and of many at once. Exact.

One document moves its path, with the levels summed out, its levels and its tau. A path is proposed
by how well the other documents' words predict this one's. So a document is not held where it is by
its own rare words, as it is once topics have been drawn.

Many move with the topics, sticks and shares integrated out. Each such move begins from a document
and a depth chosen at random, which the reverse move can choose too.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from jaxtext.ops.cpu.compiler import compiled, internal
from jaxtext.samplers.graphs.cpu_graph_lda import priors
from jaxtext.samplers.graphs.cpu_graph_lda.priors import Usage, count_path, log_path, log_prior
from jaxtext.samplers.graphs.cpu_graph_lda.state import (
    Data,
    State,
    below,
    is_allowed,
    length_of,
    level_weights,
    option_at,
    plain,
    tally,
    try_paths,
)

# The shares of the proposals that are blind, and that compare the main paths of all nodes.
_BLIND, _MAIN = 0.1, 0.6
SPLIT_OR_MERGE, MOVE_SUBTREE, SWAP_WITH_PARENT = range(3)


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


class Proposal(NamedTuple):
    """At one depth, these documents go to the other of two slots that add up to ``both``."""

    docs: np.ndarray
    depth: int
    both: int
    log_ratio: float


@internal
def _through(state: State, depth: int, first: int, second: int, child: int) -> np.ndarray:
    """The documents at either of two slots, and unless it is -1 going on to this child."""
    docs, size = np.empty(len(state.paths), np.int64), 0
    for doc, path in enumerate(state.paths):
        if path[depth] in (first, second) and (child < 0 or path[depth + 1] == child):
            docs[size], size = doc, size + 1
    return docs[:size]


@internal
def _stay() -> Proposal:
    return Proposal(np.empty(0, np.int64), 0, 0, 0.0)


@internal
def _move_subtree(rng: np.random.Generator, state: State, data: Data) -> Proposal:
    """Give a node another parent: the documents on those two edges trade, and redraw levels."""
    path = state.paths[below(rng, len(state.paths))]
    depth = 1 + below(rng, len(path) - 2)
    if len(path) < 3 or path[depth + 1] < 0:
        return _stay()
    old, new = plain(path[depth]), 1 + (depth - 1) * data.width + below(rng, data.width)
    if old == new:
        return _stay()
    docs = _through(state, depth, old, new, plain(path[depth + 1]))
    return Proposal(docs, depth, old + new, 0.0)


@internal
def _swap_with_parent(rng: np.random.Generator, state: State) -> Proposal:
    """Let the documents on an edge give the parent their child's words, and the reverse."""
    path = state.paths[below(rng, len(state.paths))]
    depth = 1 + below(rng, len(path) - 1)
    if path[depth] < 0:
        return _stay()
    parent, child = plain(path[depth - 1]), plain(path[depth])
    return Proposal(_through(state, depth - 1, parent, parent, child), depth, 2 * child, 0.0)


@internal
def _allocate(
    rng: np.random.Generator, state: State, data: Data, docs: np.ndarray, depth: int, other: int
) -> tuple[np.ndarray, float]:
    """Those of the documents that go with the second, not the first, and the log chance of that.

    One by one, each joins the side that better predicts its words at this depth and its next node.
    If the second is at ``other``, nothing is drawn: this is the chance of the sides as they are.
    """
    counts, totals = np.zeros((data.num_words, 2), np.int32), np.zeros(2)
    onward, beta = np.zeros((data.width + 1, 2)), float(state.priors[0])
    moved, size, log_chance = np.empty(len(docs), np.int64), 0, 0.0
    for number, doc in enumerate(docs):
        tokens, mass = range(data.offsets[doc], data.offsets[doc + 1]), data.num_words * beta
        option, side = option_at(state.paths[doc], depth, data.width), number
        if number > 1:
            odds = math.log((onward[option, 1] + 0.5) / (onward[option, 0] + 0.5))
            odds *= 1 + data.edge_cost * len(tokens) * (option < data.width)
            scale = (totals[0] + mass) / (totals[1] + mass)
            for token in tokens:
                if state.levels[token] == depth:
                    own = counts[data.words[token]]
                    odds += math.log(scale * (own[1] + beta) / (own[0] + beta))
            if state.paths[docs[1], depth] == other:
                side = int(state.paths[doc, depth] == other)
            else:
                side = int(rng.random() * (1 + math.exp(-odds)) < 1)
            against = -odds if side else odds
            log_chance -= max(against, 0) + math.log1p(math.exp(-abs(against)))
        moved[size], size = doc, size + side
        onward[option, side] += 1
        for token in tokens:
            if state.levels[token] == depth:
                counts[data.words[token], side] += 1
                totals[side] += 1
    return moved[:size], log_chance


@internal
def _split_or_merge(rng: np.random.Generator, state: State, data: Data) -> Proposal:
    """Split two documents' node, into an empty slot, or merge the second's into the first's."""
    first, second = below(rng, len(state.paths)), below(rng, len(state.paths))
    depth = 1 + below(rng, state.paths.shape[1] - 1)
    kept, other = plain(state.paths[first, depth]), plain(state.paths[second, depth])
    if first == second or kept < 0 or other < 0:
        return _stay()
    splitting, num_empty = kept == other, 0
    for slot in range(1 + (depth - 1) * data.width, 1 + depth * data.width):
        if not state.sizes[slot]:
            num_empty += 1
            other = slot if splitting and not below(rng, num_empty) else other
    if splitting and not num_empty:
        return _stay()
    docs = _through(state, depth, kept, other, plain(-1))
    for place in range(len(docs)):
        pick = place + below(rng, len(docs) - place)
        while place < 2 and docs[pick] != (second if place else first):
            pick = (pick + 1) % len(docs)
        docs[place], docs[pick] = docs[pick], docs[place]
    moved, log_chance = _allocate(rng, state, data, docs, depth, other)
    log_split = log_chance - math.log(num_empty + (not splitting))
    return Proposal(moved, depth, kept + other, -log_split if splitting else log_split)


@compiled()
def restructure(rng: np.random.Generator, state: State, data: Data, moves: np.ndarray) -> int:
    """Try each of these kinds of move in turn, and count those that are made."""
    made = 0
    for move in moves:
        if move == SPLIT_OR_MERGE:
            docs, depth, both, log_ratio = _split_or_merge(rng, state, data)
        elif move == MOVE_SUBTREE:
            docs, depth, both, log_ratio = _move_subtree(rng, state, data)
        else:
            docs, depth, both, log_ratio = _swap_with_parent(rng, state)
        if not len(docs):
            continue
        usage = priors.usage_of(state, data)
        paths = np.empty((len(docs), state.paths.shape[1]), np.int32)
        log_ratio -= log_prior(state, data, usage)
        for number, doc in enumerate(docs):
            for j, node in enumerate(state.paths[doc]):
                paths[number, j] = both - node if j == depth else node
            count_path(usage, data, doc, state.paths[doc], -1.0)
            count_path(usage, data, doc, paths[number], 1.0)
        log_ratio += log_prior(state, data, usage)
        flipped = depth if move == SWAP_WITH_PARENT else 0
        made += try_paths(rng, state, data, docs, paths, log_ratio, move == MOVE_SUBTREE, flipped)
    return made
