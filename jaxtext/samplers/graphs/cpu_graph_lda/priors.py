"""The prior over paths, which ``graphs.priors`` defines, and the updates of its parts."""

import math
from typing import NamedTuple

import numpy as np

from jaxtext.ops.cpu.compiler import internal
from jaxtext.samplers.graphs.cpu_graph_lda.state import Data, State, accepts, length_of, option_at

_SWAP_ROUNDS = 8
_PRIOR_TRIES = 8


class Usage(NamedTuple):
    """How the paths use the graph.

    Attributes:
        options: Slots x options: the documents that take each.
        edges: Slots x the slots of the layer above: the tokens of the documents on each edge.
        nodes: Depths x options: the tokens of the documents at each slot, and of those at none.
    """

    options: np.ndarray
    edges: np.ndarray
    nodes: np.ndarray


@internal
def count_path(usage: Usage, data: Data, doc: int, path: np.ndarray, change: float) -> None:
    width, size = data.width, length_of(path)
    tokens = change * (data.offsets[doc + 1] - data.offsets[doc])
    for depth in range(len(path)):
        if depth < size:
            usage.options[path[depth], option_at(path, depth, width)] += change
        if depth:
            usage.nodes[depth, option_at(path, depth - 1, width)] += tokens
        if 1 < depth < size:
            usage.edges[path[depth], (path[depth - 1] - 1) % width] += tokens


@internal
def usage_of(state: State, data: Data) -> Usage:
    slots, depth, width = len(state.sizes), state.paths.shape[1], data.width
    usage = Usage(
        np.zeros((slots, width + 1)), np.zeros((slots, width)), np.zeros((depth, width + 1))
    )
    for doc in range(len(state.paths)):
        count_path(usage, data, doc, state.paths[doc], 1.0)
    return usage


@internal
def _rising(base: float, count: float) -> float:
    return math.lgamma(base + count) - math.lgamma(base) if count else 0.0


@internal
def _log_stick(here: float, later: float, alpha: float, gamma: float) -> float:
    return _rising(alpha, here) + _rising(gamma, later) - _rising(alpha + gamma, here + later)


@internal
def _log_sticks(orders: np.ndarray, options: np.ndarray, alpha: float, gamma: float) -> float:
    total = 0.0
    for node in range(len(orders)):
        later = options[node, orders[node, -1]]
        for place in range(orders.shape[1] - 2, -1, -1):
            total += _log_stick(options[node, orders[node, place]], later, alpha, gamma)
            later += options[node, orders[node, place]]
    return total


@internal
def _log_cost(tokens: np.ndarray, cost: float) -> float:
    total = 0.0
    for row in range(len(tokens)):
        whole = 0.0
        for column in range(tokens.shape[1]):
            total += _rising(1.0, cost * tokens[row, column])
            whole += cost * tokens[row, column]
        total -= _rising(float(tokens.shape[1]), whole)
    return total


@internal
def log_prior(state: State, data: Data, usage: Usage) -> float:
    """Of all the paths, with the sticks and the shares integrated out."""
    return (
        _log_sticks(state.orders, usage.options, data.alpha, float(state.priors[1]))
        + _log_cost(usage.edges, data.edge_cost)
        + _log_cost(usage.nodes, data.node_cost)
    )


@internal
def swap_neighbours(rng: np.random.Generator, state: State, data: Data, usage: Usage) -> None:
    """Gibbs updates of the order of each pair of neighbouring options, from the last forward."""
    alpha, gamma = data.alpha, float(state.priors[1])
    for number in range(_SWAP_ROUNDS * len(state.orders)):
        order = state.orders[number // _SWAP_ROUNDS]
        counts, later = usage.options[number // _SWAP_ROUNDS], 0.0
        for place in range(data.width - 1, -1, -1):
            first, second, gain = counts[order[place]], counts[order[place + 1]], 0.0
            if first != second:
                gain += _log_stick(second, first + later, alpha, gamma)
                gain -= _log_stick(first, second + later, alpha, gamma)
                if place < data.width - 1:
                    gain += _log_stick(first, later, alpha, gamma)
                    gain -= _log_stick(second, later, alpha, gamma)
            if rng.random() * (1 + math.exp(-gain)) < 1:
                order[place], order[place + 1] = order[place + 1], order[place]
            later += counts[order[place + 1]]


@internal
def cells_by_count(state: State) -> np.ndarray:
    """How many pairs of a word and a slot have 0, 1, 2... tokens."""
    table, largest = state.word.reshape(-1), 0
    for count in table:
        largest = max(largest, count)
    cells = np.zeros(largest + 1)
    for count in table:
        if count:
            cells[count] += 1
    return cells


@internal
def log_words(state: State, cells: np.ndarray, beta: float) -> float:
    total = 0.0
    for count in range(len(cells)):
        if cells[count]:
            total += cells[count] * _rising(beta, float(count))
    for tokens in state.totals:
        total -= _rising(len(state.word) * beta, float(tokens))
    return total


@internal
def redraw_priors(rng: np.random.Generator, state: State, data: Data, usage: Usage) -> None:
    """Metropolis steps of many sizes on log beta and log gamma, under Exponential(1)."""
    cells = cells_by_count(state)
    for which in range(2):
        current = -np.inf
        for number in range(1 + _PRIOR_TRIES):
            shift = (2 * rng.random() - 1) * 3 * 0.01 ** rng.random() if number else 0.0
            value = float(np.float32(state.priors[which] * math.exp(shift)))
            density = math.log(value) - value
            if which:
                density += _log_sticks(state.orders, usage.options, data.alpha, value)
            else:
                density += log_words(state, cells, value)
            if accepts(rng, density - current):
                state.priors[which], current = value, density


@internal
def _log_gamma(rng: np.random.Generator, shape: float) -> float:
    return math.log(rng.standard_gamma(shape + 1)) + math.log1p(-rng.random()) / shape


@internal
def _draw_costs(rng: np.random.Generator, tokens: np.ndarray, cost: float) -> None:
    for row in range(len(tokens)):
        total = 0.0
        for column in range(tokens.shape[1]):
            tokens[row, column] = rng.standard_gamma(1 + cost * tokens[row, column])
            total += tokens[row, column]
        for column in range(tokens.shape[1]):
            tokens[row, column] = cost * math.log(tokens[row, column] / total)


@internal
def draw_terms(rng: np.random.Generator, state: State, data: Data, usage: Usage) -> None:
    """Draw the sticks and shares. Each count becomes the log factor of one document or token."""
    _draw_costs(rng, usage.edges, data.edge_cost)
    _draw_costs(rng, usage.nodes, data.node_cost)
    for node in range(len(state.orders)):
        counts, later, log_left = usage.options[node], 0.0, 0.0
        for count in counts:
            later += count
        for place in range(data.width):
            option = state.orders[node, place]
            later -= counts[option]
            taken = _log_gamma(rng, data.alpha + counts[option])
            left = _log_gamma(rng, float(state.priors[1]) + later)
            whole = max(taken, left) + math.log1p(math.exp(-abs(taken - left)))
            counts[option], log_left = log_left + taken - whole, log_left + left - whole
        counts[state.orders[node, data.width]] = log_left


@internal
def log_path(terms: Usage, path: np.ndarray, num_tokens: int) -> float:
    """The log prior of one document's path, given the result of ``draw_terms``."""
    options, edges, nodes = terms
    width, steps, costs, before = edges.shape[1], 0.0, 0.0, 0
    for depth in range(1, len(path)):
        option = path[depth] - 1 - (depth - 1) * width if path[depth] >= 0 else width
        costs += nodes[depth, option]
        if path[depth - 1] >= 0:
            steps += options[path[depth - 1], option]
        if depth > 1 and option < width:
            costs += edges[path[depth], before]
        before = option
    return steps + costs * num_tokens


def mean_steps(
    orders: np.ndarray, options: np.ndarray, alpha: float, gamma: np.ndarray
) -> np.ndarray:
    """The probability that one more path takes each option, for any axes before the options'."""
    counts = np.take_along_axis(options, orders, -1)
    later = counts.sum(-1, keepdims=True) - counts.cumsum(-1)
    taken = (alpha + counts) / (alpha + gamma + counts + later)
    taken[..., -1] = 1
    taken[..., 1:] *= ((gamma + later) / (alpha + gamma + counts + later)).cumprod(-1)[..., :-1]
    return np.take_along_axis(taken, np.argsort(orders, -1), -1)
