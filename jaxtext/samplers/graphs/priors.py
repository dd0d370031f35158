"""GraphLDA's prior over paths: sticks for each node's next step, and costs. Every update is exact.

A node's options, the slots of the next layer and the exit, stand in a uniformly random order.
The one in place j takes ``v_j ~ Beta(alpha, gamma)`` of what is left, and the last takes it all.
``counts`` is always nodes x places: how many paths take the option in each place.

The costs are factors that prefer a readable graph. Each node below the first layer has shares r of
its possible parents, and each layer has shares s of its slots and of none, all uniform a priori.
The path of a document of N tokens gains the factors ``r ** (edge_cost * N)`` and
``s ** (node_cost * N)`` at each depth. ``tokens`` is always slots x options: the tokens of the
documents that take each.
"""

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops import backend
from jaxtext.ops.arrays import HostOrDevice, Scalar
from jaxtext.ops.random import log_dirichlet, log_gamma
from jaxtext.ops.special import log_rising

_SWAP_ROUNDS = 8

ByPlace = Int[Array, "nodes options"]
Costs = Float[HostOrDevice, "2"]
"""The node cost and the edge cost."""
OptionTokens = Int[Array, "slots options"]


def log_gamma_ratio(base: Array, first: Array, second: Array) -> Array:
    """log Gamma(base + first) - log Gamma(base + second), without cancellation."""
    gap = first - second
    return jnp.sign(gap) * log_rising(base + jnp.minimum(first, second), jnp.abs(gap))


def _later(counts: ByPlace) -> Array:
    return counts.sum(1, keepdims=True) - counts.cumsum(1)


def log_stick(counts: ByPlace, alpha: Scalar, gamma: Array) -> Float[Array, " nodes"]:
    """The log probability of each node's steps, with its sticks integrated out."""
    here, later = counts[:, :-1], _later(counts)[:, :-1]
    terms = log_rising(alpha, here) + log_rising(gamma, later)
    return (terms - log_rising(alpha + gamma, here + later)).sum(1)


def swap_neighbours(
    key: PRNGKeyArray, orders: ByPlace, option_counts: ByPlace, alpha: Scalar, gamma: Array
) -> ByPlace:
    """Gibbs updates of the order of disjoint pairs of neighbours, odd and even in turn.

    A swap changes ``log_stick`` only through the number of paths that pass the pair's first place.
    """
    places = jnp.arange(orders.shape[1])

    def swap_round(number: Array, orders: ByPlace) -> Array:
        counts = jnp.take_along_axis(option_counts, orders, 1)
        passing = jnp.stack([counts[:, 1:], counts[:, :-1]]) + _later(counts)[:, 1:]
        # Past an inner stick, paths meet another; past the last, they have arrived.
        last = places[:-1] == len(places) - 2
        kept, swapped = log_gamma_ratio(passing, gamma, jnp.where(last, alpha, alpha + gamma))
        swaps = jax.random.logistic(jax.random.fold_in(key, number), kept.shape) < swapped - kept
        swaps = (swaps & (places[:-1] % 2 == number % 2)).astype(jnp.int32)
        shifts = jnp.pad(swaps, ((0, 0), (0, 1))) - jnp.pad(swaps, ((0, 0), (1, 0)))
        return jnp.take_along_axis(orders, places + shifts, 1)

    return jax.lax.fori_loop(0, _SWAP_ROUNDS, swap_round, orders, unroll=backend.on_accelerator())


def _log_steps(log_taken: Array, log_left: Array, orders: ByPlace) -> Array:
    by_place = jnp.pad(log_taken, ((0, 0), (0, 1))) + jnp.pad(log_left.cumsum(1), ((0, 0), (1, 0)))
    return jnp.take_along_axis(by_place, jnp.argsort(orders, 1), 1)


def _posterior(counts: ByPlace, alpha: Scalar, gamma: Array) -> Array:
    return jnp.stack([alpha + counts, gamma + _later(counts)])[..., :-1]


def draw_log_steps(
    key: PRNGKeyArray, orders: ByPlace, counts: ByPlace, alpha: Scalar, gamma: Array
) -> Float[Array, "nodes options"]:
    """The log probability of each option, from drawn sticks."""
    taken, left = jax.nn.log_softmax(log_gamma(key, _posterior(counts, alpha, gamma)), axis=0)
    return _log_steps(taken, left, orders)


def mean_steps(
    orders: ByPlace, counts: ByPlace, alpha: Scalar, gamma: Array
) -> Float[Array, "nodes options"]:
    """The probability that one more path takes each option (the thesis's equation 4.4)."""
    shapes = _posterior(counts, alpha, gamma)
    taken, left = jnp.log(shapes / shapes.sum(0))
    return jnp.exp(_log_steps(taken, left, orders))


def _powers(tokens: OptionTokens, costs: Costs) -> tuple[Array, Array]:
    """Of s, as layers x options, and of r, as later layers x parents x children."""
    width = tokens.shape[1] - 1
    edges = tokens[1:-width, :width].reshape(-1, width, width)
    nodes = jnp.concatenate([tokens[:1, :width], edges.sum(1)])
    nodes = jnp.concatenate([nodes, tokens[0].sum() - nodes.sum(1, keepdims=True)], 1)
    return costs[0] * nodes, costs[1] * edges


def log_factors(tokens: OptionTokens, costs: Costs) -> Float[Array, " terms"]:
    """The terms of the factors' log, with the shares integrated out."""

    def integral(powers: Array) -> Array:
        size = powers.shape[1]
        return gammaln(1 + powers).sum(1) - gammaln(size + powers.sum(1)) + gammaln(1.0 * size)

    return jnp.concatenate([integral(powers).ravel() for powers in _powers(tokens, costs)])


def per_token(log_s: Array, log_r: Array, costs: Costs) -> Float[Array, "slots options"]:
    """The log factor of taking each option, for one token, from shares laid out as the powers."""
    width = log_s.shape[1] - 1
    # A path that exits is at no slot in any later layer.
    layers = log_s.at[:, -1].set(log_s[::-1, -1].cumsum()[::-1])
    nodes = jnp.concatenate([layers[:1], jnp.repeat(layers[1:], width, 0)])
    edges = jnp.pad(log_r.reshape(-1, width), ((1, 0), (0, 1)))
    return jnp.pad(costs[0] * nodes + costs[1] * edges, ((0, width), (0, 0)))


def draw_costs(
    key: PRNGKeyArray, tokens: OptionTokens, costs: Costs
) -> Float[Array, "slots options"]:
    """``per_token`` of drawn shares."""
    node_key, edge_key = jax.random.split(key)
    nodes, edges = _powers(tokens, costs)
    log_r = log_dirichlet(edge_key, 1 + edges, axis=1) if len(edges) else edges
    return per_token(log_dirichlet(node_key, 1 + nodes), log_r, costs)
