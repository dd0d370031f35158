"""Gibbs sampling for hLDA in the numba engine: the twin of ``hlda``. Exact.

Topics and level mixtures are both integrated out. Each document in turn redraws its path, and then
its tokens' levels one by one. So a chain runs on one thread, and chains share the cores.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from jaxtext.ops.cpu import threads
from jaxtext.ops.cpu.compiler import compiled, inlined
from jaxtext.ops.cpu.draws import uniforms
from jaxtext.ops.cpu.vectors import prefetch
from jaxtext.samplers.host_kernel import Arrays, Generators, HostKernel, chain_of
from jaxtext.samplers.sweep.cpu.priors import log_dirichlet_multinomial

# The log of a number that float64 holds, as it does its inverse.
_LOG_RANGE = 700.0
# How many tokens ahead counts are fetched, and the counts in a cache line.
_AHEAD, _LINE = 8, 16


class Data(NamedTuple):
    """The tokens' words, sorted within each document, and where each document's begin."""

    words: np.ndarray
    offsets: np.ndarray
    num_words: int
    width: int
    alpha: float
    beta: float
    gamma: float


class State(NamedTuple):
    """One chain's draw and its tallies, or all chains' on a first axis.

    Attributes:
        paths: Documents x depths.
        levels: The depth of each token.
        word: Words x slots of tokens.
        doc: Documents x depths of tokens.
        totals: Each slot's tokens.
        sizes: Each slot's documents.
        parents: The slot above each slot that has documents.
    """

    paths: np.ndarray
    levels: np.ndarray
    word: np.ndarray
    doc: np.ndarray
    totals: np.ndarray
    sizes: np.ndarray
    parents: np.ndarray


@inlined
def _seat(state: State, doc: int, change: int) -> None:
    """Add a document to the sizes and totals along its path, or with -1 take it away."""
    path = state.paths[doc]
    for level in range(len(path)):
        state.sizes[path[level]] += change
        state.totals[path[level]] += change * state.doc[doc, level]
        state.parents[path[level]] = path[max(level - 1, 0)]


@compiled()
def _tally(state: State, data: Data) -> None:
    for doc in range(len(state.paths)):
        for token in range(data.offsets[doc], data.offsets[doc + 1]):
            state.doc[doc, state.levels[token]] += 1
            state.word[data.words[token], state.paths[doc, state.levels[token]]] += 1
        _seat(state, doc, 1)


@inlined
def _words_at(level: int, state: State, data: Data, doc: int, room: np.ndarray) -> np.ndarray:
    """A document's words at one level, still sorted."""
    words, levels, size = data.words, state.levels, uint64(0)
    for token in range(uint64(data.offsets[doc]), uint64(data.offsets[doc + 1])):
        room[size] = words[token]
        size += uint64(levels[token] == level)
    return room[:size]


@compiled()
def _score(
    words: np.ndarray, state: State, data: Data, first: int, own: int, scores: np.ndarray
) -> None:
    """The log probability of sorted words at each slot from ``first``, given all other tokens.

    The table still counts them at ``own``, as most documents stay where they are.
    """
    table, beta, size = state.word, data.beta, uint64(len(scores))
    for place in range(len(scores)):
        total = state.totals[first + place] + data.num_words * beta
        scores[place] = math.lgamma(total) - math.lgamma(total + len(words))
    # Factors are multiplied for as long as they cannot overflow, so few logs are taken.
    span = int(_LOG_RANGE / max(-math.log(beta), math.log(beta + 2 * len(data.words))))
    products, previous, copies = np.empty(len(scores)), -1, 0
    for start in range(0, len(words), span):
        products[:], at_own = 1.0, 1.0
        for token in range(start, min(start + span, len(words))):
            ahead = words[uint64(min(token + _AHEAD, len(words) - 1))] * table.shape[1] + first
            for line in range(0, len(scores) + _LINE - 1, _LINE):
                prefetch(table, uint64(ahead + line))
            word = words[uint64(token)]
            previous, copies = word, (copies + 1) * (word == previous)
            base = beta + copies
            at_own *= (table[uint64(word), uint64(own)] - 1 - copies) + beta
            for place in range(size):
                products[place] *= table[uint64(word), uint64(first) + place] + base
        if own - first < len(scores):
            products[own - first] = at_own
        for place in range(size):
            scores[place] += math.log(products[place])


@inlined
def _pick(logits: np.ndarray, point: np.float32) -> int:
    """The place that a uniform selects. The logits become running sums."""
    peak, total, place = logits.max(), 0.0, 0
    for n in range(len(logits)):
        total += math.exp(logits[n] - peak)
        logits[n] = total
    while place < len(logits) - 1 and logits[place] <= point * total:
        place += 1
    return place


@compiled()
def _redraw_path(state: State, data: Data, doc: int, point: np.float32, room: np.ndarray) -> None:
    """Draw a path to a leaf, or to a node and on by a new branch, and move the document there."""
    _seat(state, doc, -1)
    path, sizes, width, gamma = state.paths[doc], state.sizes, data.width, data.gamma
    depth, scores, logits = len(path), np.empty(len(sizes)), np.empty(len(sizes))
    # The score of new nodes in all the layers below each.
    fresh, new = np.zeros(depth), np.empty_like(path)
    for level in range(depth - 1, 0, -1):
        first = 1 + (level - 1) * width
        free, stop = first, first + width
        while free < stop and sizes[free]:
            free += 1
        # Empty slots are alike, so the first stands for all.
        while stop > free + 1 and not sizes[stop - 1]:
            stop -= 1
        words = _words_at(level, state, data, doc, room)
        _score(words, state, data, first, path[level], scores[first:stop])
        fresh[level - 1] = fresh[level] + (scores[free] if free < stop else -np.inf)
        new[level] = min(free, stop - 1)
    # From here on, a slot's score is that of the whole way to it.
    for slot in range(len(sizes)):
        level, parent = (slot + width - 1) // width, state.parents[slot]
        if slot and not sizes[slot]:
            scores[slot] = logits[slot] = -np.inf
            continue
        step = sizes[slot] / (sizes[parent] + gamma)
        scores[slot] = scores[slot] + scores[parent] + math.log(step) if slot else 0.0
        branch = math.log(gamma / (sizes[slot] + gamma)) if level < depth - 1 else 0.0
        logits[slot] = scores[slot] + branch + fresh[level]
    slot = _pick(logits, point)
    for level in range((slot + width - 1) // width, 0, -1):
        new[level], slot = slot, state.parents[slot]
    for level in range(1, depth):
        if new[level] != path[level]:
            for word in _words_at(level, state, data, doc, room):
                state.word[word, path[level]] -= 1
                state.word[word, new[level]] += 1
            path[level] = new[level]
    _seat(state, doc, 1)


@compiled()
def _redraw_levels(state: State, data: Data, doc: int, seed: uint64) -> None:
    path, words, levels, table = state.paths[doc], data.words, state.levels, state.word
    lengths, depth, running = state.doc[doc], uint64(len(path)), np.empty(len(path))
    # A node's tokens from other documents do not change meanwhile.
    others = np.empty(len(path))
    for level in range(depth):
        state.totals[path[level]] -= lengths[level]
        others[level] = state.totals[path[level]] + data.num_words * data.beta
    for token in range(uint64(data.offsets[doc]), uint64(data.offsets[doc + 1])):
        word, old, total, new = uint64(words[token]), levels[token], 0.0, uint64(0)
        for level in range(depth):
            length = lengths[level] - (level == old)
            count = table[word, uint64(path[level])] - (level == old)
            total += (length + data.alpha) * (count + data.beta) / (length + others[level])
            running[level] = total
        target = uniforms(seed, token)[0] * total
        for level in range(depth - uint64(1)):
            new += uint64(running[level] <= target)
        # Every level is written, as a store to a place that depends on the draw stalls the loads.
        for level in range(depth):
            change = np.int32(level == new) - np.int32(level == old)
            table[word, uint64(path[level])] += change
            lengths[level] += change
        levels[token] = new
    for level in range(depth):
        state.totals[path[level]] += lengths[level]


@compiled()
def _sweep(state: State, data: Data, seed: uint64, room: np.ndarray) -> None:
    for doc in range(len(state.paths)):
        _redraw_path(state, data, doc, uniforms(seed, uint64(len(data.words) + doc))[0], room)
        _redraw_levels(state, data, doc, seed)


def step(generators: Generators, state: State, data: Data, sweep: int) -> None:
    """One sweep."""
    longest = np.diff(data.offsets).max()

    def run(chain: int) -> None:
        seed = uint64(generators[chain].bit_generator.random_raw())
        _sweep(chain_of(state, chain), data, seed, np.empty(longest, np.int32))

    threads.for_each(run, len(generators), len(data.words))


def _log_joint(state: State, data: Data) -> float:
    gamma, sizes = data.gamma, state.sizes.tolist()
    return (
        log_dirichlet_multinomial(state.word, state.totals, np.array(data.beta))
        + log_dirichlet_multinomial(state.doc, np.diff(data.offsets), np.array(data.alpha))
        + sum(math.log(gamma) + math.lgamma(size) for size in sizes[1:] if size)
        - sum(math.lgamma(gamma + size) - math.lgamma(gamma) for size in sizes[: -data.width])
    )


def traces(state: State, data: Data) -> Arrays:
    chains = range(len(state.paths))
    return {
        "log_joint": np.array([_log_joint(chain_of(state, chain), data) for chain in chains]),
        "nodes": np.count_nonzero(state.sizes, axis=1),
        "root_share": state.totals[:, 0] / len(data.words),
    }


def means(state: State, data: Data) -> Arrays:
    paths, theta, (num_chains, num_slots) = state.paths, state.doc + data.alpha, state.sizes.shape
    doc_topic = np.zeros((*paths.shape[:2], num_slots), np.float32)
    np.put_along_axis(doc_topic, paths, theta / theta.sum(2, keepdims=True), 2)
    used = np.zeros((num_chains, num_slots, data.width), np.float32)
    chains = np.arange(num_chains)[:, None, None]
    used[chains, paths[..., :-1], (paths[..., 1:] - 1) % data.width] = 1
    return {
        "counts": state.word.swapaxes(1, 2).astype(np.float32, order="C"),
        "beta": np.full(num_chains, data.beta, np.float32),
        "doc_topic": doc_topic,
        "ends": (np.arange(num_slots) == paths[..., -1:]).astype(np.float32),
        "used": used,
    }


def unpack(draws: Arrays, data: Data) -> State:
    paths = draws["paths"].astype(np.int32, order="C")
    num_chains, num_slots = len(paths), 1 + (paths.shape[2] - 1) * data.width
    state = State(
        paths,
        draws["levels"].astype(np.uint8, order="C"),
        np.zeros((num_chains, data.num_words, num_slots), np.int32),
        np.zeros_like(paths),
        *np.zeros((3, num_chains, num_slots), np.int32),
    )
    threads.for_each(
        lambda chain: _tally(chain_of(state, chain), data), num_chains, len(data.words)
    )
    return state


def pack(state: State, data: Data) -> Arrays:
    return {"paths": state.paths.copy(), "levels": state.levels.copy()}


KERNEL = HostKernel(step, traces, means, unpack, pack)
