"""Blocked Gibbs sampling for GraphLDA. Exact.

A sweep redraws the priors and the sticks' orders with topics phi and sticks v integrated out;
draws phi, v and the shares; redraws paths with the levels summed out; then levels, then each tau.
So every variable that a move integrates out is redrawn before anything conditions on it. The
moves of many documents at once are ``cpu_graph_lda``'s, which the driver runs in between.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice, Scalar
from jaxtext.ops.random import slice_sample
from jaxtext.ops.special import log_dirichlet_multinomial
from jaxtext.samplers.graphs import levels, priors
from jaxtext.samplers.graphs import paths as moves
from jaxtext.samplers.graphs.bags import Bags
from jaxtext.samplers.graphs.priors import Costs
from jaxtext.samplers.kernel import Draw, Kernel, Observation


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Data:
    """The corpus, what is known of its graph, and the fixed priors.

    Attributes:
        labels: Documents x labels: the names at which a path may end, padded with -1.
        given: Pairs of names: the edges into a name that labelled documents must use.
        fixed: Whether each document keeps its path.
        alpha: The first parameter of the sticks.
        tau_prior: Both parameters of each tau.
        lengths: Each document's tokens.
        costs: The node cost and the edge cost.
        max_count: No word has more tokens than this.
    """

    tokens: levels.Tokens
    bags: Bags
    labels: Int[HostOrDevice, "docs labels"]
    given: Int[HostOrDevice, "edges 2"]
    fixed: Bool[HostOrDevice, " docs"]
    alpha: Scalar
    tau_prior: Float[HostOrDevice, "2"]
    lengths: Int[HostOrDevice, " docs"]
    costs: Costs
    width: int = field(metadata={"static": True})
    num_words: int = field(metadata={"static": True})
    max_count: int = field(metadata={"static": True})
    learn_priors: bool = field(metadata={"static": True})


class State(NamedTuple):
    """One chain. ``named``, the slot of each name, is set by the start and never changes."""

    paths: Int[Array, "docs depths"]
    levels: levels.Levels
    logit_taus: Float[Array, " docs"]
    orders: Int[Array, "parents width+1"]
    beta: Float[Array, ""]
    gamma: Float[Array, ""]
    named: Int[Array, " names"]


def _option_counts(
    paths: Array, num_slots: int, width: int, each: HostOrDevice | int = 1
) -> Int[Array, "slots width+1"]:
    table = jnp.zeros((num_slots, width + 1), jnp.int32)
    cells = table.at[paths, moves.options_taken(paths, width)]
    return cells.add(each, mode="drop", wrap_negative_indices=False)


def _redraw_beta(key: PRNGKeyArray, counts: Array, beta: Array, max_count: int) -> Array:
    """The word prior, under Exponential(1). Only changes are summed, to keep float32's digits."""
    above = counts.size - jnp.bincount(counts.ravel(), length=max_count).cumsum()
    size, totals = len(counts), counts.sum(0)

    def log_density(shift: Array) -> Array:
        new = beta * jnp.exp(shift)
        cells = above * jnp.log1p((new - beta) / (beta + jnp.arange(max_count)))
        before, after = (
            priors.log_gamma_ratio(base, size * new, size * beta) for base in (0 * totals, totals)
        )
        return cells.sum() + (before - after).sum() - new + shift

    return beta * jnp.exp(slice_sample(key, log_density, jnp.zeros_like(beta)))


def _redraw_gamma(key: PRNGKeyArray, counts: Array, alpha: Scalar, gamma: Array) -> Array:
    def log_density(log_gamma: Array) -> Array:
        new = jnp.exp(log_gamma)
        return priors.log_stick(counts, alpha, new).sum() - new + log_gamma

    return jnp.exp(slice_sample(key, log_density, jnp.log(gamma)))


def _log_levels(logit_tau: Array, counts: Int[Array, " depths"], end: Array) -> Array:
    """The log probability of one document's levels."""
    steps_back, log_q = end - jnp.arange(len(counts)), -jax.nn.softplus(logit_tau)
    total = jnp.exp(steps_back * log_q).sum(where=steps_back >= 0)
    return (counts * steps_back).sum() * log_q - counts.sum() * jnp.log(total)


def _log_tau_prior(logit_tau: Array, prior: HostOrDevice) -> Array:
    """The Beta density on the logit scale, up to a constant."""
    return -prior[0] * jax.nn.softplus(-logit_tau) - prior[1] * jax.nn.softplus(logit_tau)


def _redraw_tau(key: Array, logit_tau: Array, counts: Array, end: Array, data: Data) -> Array:
    def log_density(point: Array) -> Array:
        return _log_levels(point, counts, end) + _log_tau_prior(point, data.tau_prior)

    return slice_sample(key, log_density, logit_tau, width=3.0)


def _limits(named: Array, data: Data, num_slots: int) -> moves.Limits:
    (num_docs, num_labels), width = data.labels.shape, data.width
    ends, routes = jnp.ones((num_docs, num_slots), bool), jnp.ones((num_slots, width), bool)
    if not num_labels:
        return moves.Limits(ends, jnp.zeros(num_docs, bool), routes)
    labelled = jnp.asarray(data.labels[:, 0] >= 0)
    slots = jnp.where(data.labels >= 0, named[data.labels], -1)
    ends = levels.by_node(slots >= 0, slots, num_slots) | ~labelled[:, None]
    parents, children = named[data.given].T
    has_parents = jnp.zeros(num_slots + width, bool).at[children].set(True)
    next_layer = 1 + (jnp.arange(num_slots)[:, None] + width - 1) // width * width
    routes = ~has_parents[next_layer + jnp.arange(width)]
    return moves.Limits(ends, labelled, routes.at[parents, (children - 1) % width].set(True))


def _with_last_layer(table: Array, width: int, never: float, always: float) -> Array:
    return jnp.concatenate([table, jnp.full((width, width + 1), never).at[:, -1].set(always)])


def step(key: PRNGKeyArray, state: State, data: Data, sweep: Array) -> State:
    """One sweep."""
    paths, tallies, logit_taus, orders, beta, gamma, named = state
    (num_docs, depth), num_slots = paths.shape, tallies.word.shape[1]
    keys = iter(jax.random.split(key, 8 + depth))
    options = _option_counts(paths, num_slots, data.width)[: len(orders)]
    orders = priors.swap_neighbours(next(keys), orders, options, data.alpha, gamma)
    counts = jnp.take_along_axis(options, orders, 1)
    if data.learn_priors:
        gamma = _redraw_gamma(next(keys), counts, data.alpha, gamma)
        beta = _redraw_beta(next(keys), tallies.word, beta, data.max_count)
    log_steps = priors.draw_log_steps(next(keys), orders, counts, data.alpha, gamma)
    tokens = _option_counts(paths, num_slots, data.width, data.lengths[:, None])
    conditions = moves.Conditions(
        levels.draw_topics(next(keys), tallies.word, beta),
        _with_last_layer(log_steps, data.width, -jnp.inf, 0.0),
        logit_taus,
        _limits(named, data, num_slots),
        data.bags,
        jnp.asarray(data.lengths),
        priors.draw_costs(next(keys), tokens, data.costs),
    )
    for j in range(1, depth):
        paths = moves.redraw_depth(next(keys), paths, j, conditions)
    if data.labels.shape[1]:
        paths = moves.reroute(next(keys), paths, conditions)
    paths = jnp.where(data.fixed[:, None], state.paths, paths)
    ends = moves.last_depths(paths)
    weights = moves.level_weights(logit_taus, ends, depth)
    tallies = levels.draw_levels(next(keys), conditions.phi, paths, weights, data.tokens)
    redraw, tau_keys = partial(_redraw_tau, data=data), jax.random.split(next(keys), num_docs)
    logit_taus = jax.vmap(redraw)(tau_keys, logit_taus, tallies.doc, ends)
    return State(paths, tallies, logit_taus, orders, beta, gamma, named)


def observe(state: State, data: Data) -> Observation:
    paths, tallies, logit_taus, orders, beta, gamma, _ = state
    num_slots, ends = tallies.word.shape[1], moves.last_depths(paths)
    options = _option_counts(paths, num_slots, data.width)
    counts = jnp.take_along_axis(options[: len(orders)], orders, 1)
    tokens = _option_counts(paths, num_slots, data.width, data.lengths[:, None])
    terms = [
        log_dirichlet_multinomial(tallies.word, beta, axis=0),
        priors.log_stick(counts, data.alpha, gamma),
        jax.vmap(_log_levels)(logit_taus, tallies.doc, ends),
        _log_tau_prior(logit_taus, data.tau_prior),
        priors.log_factors(tokens, data.costs),
    ]
    traces = {
        "nodes": options.any(1).sum(),
        "edges": (options[:, :-1] > 0).sum(),
        "path_length": ends.mean() + 1,
        "tau": jax.nn.sigmoid(logit_taus).mean(),
    }
    if data.learn_priors:
        terms.append(-jnp.stack([beta, gamma]))
        traces |= {"beta": beta, "gamma": gamma}
    weights = moves.level_weights(logit_taus, ends, paths.shape[1])
    steps = priors.mean_steps(orders, counts, data.alpha, gamma)
    means = {
        "counts": tallies.word.T,
        "beta": beta,
        "doc_topic": levels.by_node(weights, paths, num_slots),
        "ends": jnp.arange(num_slots) == paths.max(1, keepdims=True),
        "steps": _with_last_layer(steps, data.width, 0.0, 1.0),
        "used": options[:, :-1] > 0,
    }
    return Observation(jnp.concatenate(terms), traces, means)


def unpack(draw: Draw, data: Data) -> State:
    shape = data.num_words, len(draw["orders"]) + data.width
    tallies = levels.tally(draw["levels"], draw["paths"], data.tokens, shape)
    return State(draw["paths"], tallies, *(draw[name] for name in State._fields[2:]))


def pack(state: State, data: Data) -> Draw:
    return state._asdict() | {"levels": state.levels.depths}


KERNEL = Kernel(step, observe, unpack, pack)
