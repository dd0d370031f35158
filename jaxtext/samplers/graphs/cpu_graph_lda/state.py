"""A chain's state, and the one way in which moves take documents out of it and put them back."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from jaxtext.ops.cpu.compiler import internal

# Products of probabilities are kept above this, so that few logs are taken.
_SMALL = 1e-150

plain = cast(Callable[[Any], int], np.int64)
"""numba would compile a function again for each constant and each width of integer passed to it."""


class Data(NamedTuple):
    """The corpus, as tokens and as counts of distinct words. The rest is as in ``graph_lda``."""

    words: np.ndarray
    offsets: np.ndarray
    distinct: np.ndarray
    copies: np.ndarray
    distinct_offsets: np.ndarray
    labels: np.ndarray
    given: np.ndarray
    num_fixed: int
    width: int
    num_words: int
    alpha: float
    tau_prior: tuple[float, float]
    node_cost: float
    edge_cost: float
    learn_priors: bool


class State(NamedTuple):
    """One chain's draw and its tallies, or all chains' on a first axis.

    Attributes:
        priors: beta and gamma.
        routes: Slots x the next layer's slots: the edges that labelled documents may take.
        word: Words x slots of tokens.
        totals: Each slot's tokens.
        sizes: Each slot's documents.
    """

    paths: np.ndarray
    levels: np.ndarray
    logit_taus: np.ndarray
    orders: np.ndarray
    named: np.ndarray
    priors: np.ndarray
    routes: np.ndarray
    word: np.ndarray
    totals: np.ndarray
    sizes: np.ndarray


@internal
def below(rng: np.random.Generator, size: int) -> int:
    """A uniform choice, which compiles far faster than ``rng.integers``."""
    return int(rng.random() * size)


@internal
def accepts(rng: np.random.Generator, log_ratio: float) -> bool:
    return math.log1p(-rng.random()) < log_ratio


@internal
def length_of(path: np.ndarray) -> int:
    size = 1
    while size < len(path) and path[size] >= 0:
        size += 1
    return size


@internal
def option_at(path: np.ndarray, depth: int, width: int) -> int:
    """The option that a path takes at one of its nodes; ``width`` is the exit."""
    return (path[depth + 1] - 1) % width if depth + 1 < length_of(path) else width


@internal
def level_weights(logit_tau: float, size: int) -> np.ndarray:
    """The truncated geometric weights of a path of this many nodes."""
    weights, ratio, total = np.empty(size), 1 / (1 + math.exp(logit_tau)), 0.0
    for level in range(size):
        weights[level] = ratio ** (size - 1 - level)
        total += weights[level]
    for level in range(size):
        weights[level] /= total
    return weights


@internal
def is_allowed(state: State, data: Data, doc: int, path: np.ndarray) -> bool:
    """Whether a document's labels let it take this path."""
    if not data.labels.shape[1] or data.labels[doc, 0] < 0:
        return True
    size, ends_well = length_of(path), False
    for label in data.labels[doc]:
        ends_well |= label >= 0 and state.named[label] == path[size - 1]
    for depth in range(1, size):
        ends_well &= state.routes[path[depth - 1], (path[depth] - 1) % data.width]
    return ends_well


@internal
def tally(state: State, data: Data, doc: int, change: int) -> None:
    """Count a document's tokens where they are, or with -1 take them away."""
    path, table, totals = state.paths[doc], state.word, state.totals
    for depth in range(length_of(path)):
        state.sizes[path[depth]] += change
    for token in range(data.offsets[doc], data.offsets[doc + 1]):
        node = path[state.levels[token]]
        table[data.words[token], node] += change
        totals[node] += change


@internal
def weigh(
    rng: np.random.Generator, state: State, data: Data, doc: int, change: int, summed: bool
) -> float:
    """As ``tally``, and return the log probability of each token given those before it.

    If ``summed``, each token's level is summed out, and tokens that are put in draw theirs. The
    ratio of two such weights is the Metropolis-Hastings ratio of drawing the levels that way.
    """
    path, table, totals, levels = state.paths[doc], state.word, state.totals, state.levels
    size, beta = length_of(path), float(state.priors[0])
    weights, running = level_weights(float(state.logit_taus[doc]), size), np.empty(size)
    for depth in range(size):
        state.sizes[path[depth]] += change
    first, stop, product, logs = data.offsets[doc], data.offsets[doc + 1], 1.0, 0.0
    for number in range(stop - first):
        token = first + number if change > 0 else stop - 1 - number
        word, own, total = data.words[token], plain(levels[token]), 0.0
        if change < 0:
            table[word, path[own]] -= 1
            totals[path[own]] -= 1
        for level in range(size):
            if summed or level == own:
                node = path[level]
                chance = (table[word, node] + beta) / (totals[node] + data.num_words * beta)
                total += weights[level] * chance
            running[level] = total
        if change > 0:
            if summed:
                target, own = rng.random() * total, 0
                while own < size - 1 and running[own] <= target:
                    own += 1
                levels[token] = own
            table[word, path[own]] += 1
            totals[path[own]] += 1
        product *= total
        if product < _SMALL:
            product, logs = 1.0, logs + math.log(product)
    return logs + math.log(product)


@internal
def try_paths(
    rng: np.random.Generator,
    state: State,
    data: Data,
    docs: np.ndarray,
    paths: np.ndarray,
    log_ratio: float,
    summed: bool,
    flipped: int,
) -> bool:
    """Move documents to these paths, or leave all as it was, by Metropolis-Hastings.

    Args:
        rng: For the levels and the decision.
        state: The chain.
        data: The corpus.
        docs: The documents, in an order that the reverse move would give too.
        paths: Their new paths.
        log_ratio: Of the paths' priors, and of the chances of proposing them.
        summed: Whether to draw the levels anew, or to keep them.
        flipped: Unless 0, tokens at this depth and the one above trade places.
    """
    old_paths, num_tokens, levels = np.empty_like(paths), 0, state.levels
    for number, doc in enumerate(docs):
        num_tokens += data.offsets[doc + 1] - data.offsets[doc]
        for depth in range(paths.shape[1]):
            old_paths[number, depth] = state.paths[doc, depth]
            if doc < data.num_fixed and paths[number, depth] != old_paths[number, depth]:
                return False
        if not is_allowed(state, data, doc, paths[number]):
            return False
    out, back = plain(-1), plain(1)
    for number in range(len(docs) - 1, -1, -1):
        log_ratio -= weigh(rng, state, data, docs[number], out, summed)
    old_levels, at = np.empty(num_tokens, np.uint8), 0
    for number, doc in enumerate(docs):
        for depth in range(paths.shape[1]):
            state.paths[doc, depth] = paths[number, depth]
        for token in range(data.offsets[doc], data.offsets[doc + 1]):
            old_levels[at], at = levels[token], at + 1
            if flipped and flipped - 1 <= levels[token] <= flipped:
                levels[token] = 2 * flipped - 1 - levels[token]
        log_ratio += weigh(rng, state, data, doc, back, summed)
    if accepts(rng, log_ratio):
        return True
    at = 0
    for number, doc in enumerate(docs):
        tally(state, data, doc, out)
        for depth in range(paths.shape[1]):
            state.paths[doc, depth] = old_paths[number, depth]
        for token in range(data.offsets[doc], data.offsets[doc + 1]):
            levels[token], at = old_levels[at], at + 1
        tally(state, data, doc, back)
    return False
