"""GraphLDA's stick-breaking prior over each node's next step. Every update here is exact.

A node's options, the slots of the next layer and the exit, stand in a uniformly random order.
The one in place j takes ``v_j ~ Beta(alpha, gamma)`` of what is left, and the last takes it all.
``counts`` is always nodes x places: how many paths take the option in each place.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import Scalar
from jaxtext.ops.random import log_gamma
from jaxtext.ops.special import log_rising

_SWAP_ROUNDS = 8

ByPlace = Int[Array, "nodes options"]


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

    return jax.lax.fori_loop(0, _SWAP_ROUNDS, swap_round, orders)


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
