"""Moves of many documents at once, with the topics, sticks and shares integrated out. Exact.

Each begins from a document and a depth chosen at random, which the reverse move can choose too.
"""

import math
from typing import NamedTuple

import numpy as np

from jaxtext.ops.cpu.compiler import compiled
from jaxtext.samplers.graphs.cpu_graph_lda.priors import count_path, log_prior, usage_of
from jaxtext.samplers.graphs.cpu_graph_lda.state import (
    Data,
    State,
    below,
    internal,
    option_at,
    plain,
    try_paths,
)

SPLIT_OR_MERGE, MOVE_SUBTREE, SWAP_WITH_PARENT = range(3)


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
        usage, paths = usage_of(state, data), np.empty((len(docs), state.paths.shape[1]), np.int32)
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
