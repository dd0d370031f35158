"""GraphLDA's moves on paths, with the tokens' levels summed out. Exact.

Slot 0 is the root, and layer j holds the ``width`` slots from ``1 + (j - 1) * width``. A path
lists one slot a depth, with -1 past its end. Option ``width`` of every node is the exit.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import take
from jaxtext.ops.random import categorical, categorical_from_logs
from jaxtext.samplers.graphs.bags import Bags, sum_by_document
from jaxtext.samplers.graphs.levels import Paths, Topics


class Limits(NamedTuple):
    """Where each document's path may go.

    Attributes:
        ends: The slots at which it may end.
        labelled: Whether it must keep to ``routes``.
        routes: For each slot, the next layer's slots that it may lead to.
    """

    ends: Bool[Array, "docs slots"]
    labelled: Bool[Array, " docs"]
    routes: Bool[Array, "slots width"]


class Conditions(NamedTuple):
    """All that the moves hold fixed. Slots of the last layer have rows that only exit.

    ``log_costs`` is added to ``log_steps`` once for each token.
    """

    phi: Topics
    log_steps: Float[Array, "slots width+1"]
    logit_taus: Float[Array, " docs"]
    limits: Limits
    bags: Bags
    lengths: Int[Array, " docs"]
    log_costs: Float[Array, "slots width+1"]

    def log_prior(self, gather: Callable[[Array], Array]) -> Array:
        """Documents x choices, by a function that sums each choice's entries of a table."""
        return gather(self.log_steps) + self.lengths[:, None] * gather(self.log_costs)

    @property
    def width(self) -> int:
        return self.log_steps.shape[1] - 1

    def layer(self, depth: int) -> slice:
        return slice(1 + (depth - 1) * self.width, 1 + depth * self.width)


def last_depths(paths: Paths) -> Int[Array, " docs"]:
    return (paths >= 0).sum(1) - 1


def options_taken(paths: Paths, width: int) -> Int[Array, "docs depths"]:
    """The option that each path takes at each of its nodes."""
    onward = jnp.pad(paths[:, 1:], ((0, 0), (0, 1)), constant_values=-1)
    return jnp.where(onward >= 0, (onward - 1) % width, width)


def level_weights(logit_taus: Array, ends: Array, depth: int) -> Float[Array, "docs depths"]:
    """The truncated geometric weights, which are largest at the path's last node."""
    steps_back = ends[:, None] - jnp.arange(depth)
    weights = jnp.where(steps_back >= 0, jax.nn.sigmoid(-logit_taus)[:, None] ** steps_back, 0)
    return weights / weights.sum(1, keepdims=True)


def _mixture(
    phi: Array, words: Array, paths: Array, weights: Array
) -> Float[Array, "_rows places"]:
    nodes = jnp.maximum(paths, 0)
    terms = (weights[:, j, None] * take(phi, words, nodes[:, j, None]) for j in range(len(nodes.T)))
    return sum(terms, jnp.zeros(words.shape))


def redraw_depth(key: PRNGKeyArray, paths: Paths, depth: int, conditions: Conditions) -> Paths:
    """Gibbs sampling of one depth, in ``width + 1`` likelihoods.

    A path that goes on past this depth redraws its node here. One that ends here, or just above,
    chooses among ending at each node here and ending just above.
    """
    phi, _, logit_taus, limits, bags, *_ = conditions
    size, layer, ends = paths.shape[1], conditions.layer(depth), last_depths(paths)
    going = level_weights(logit_taus, jnp.maximum(ends, depth), size)
    stopping = level_weights(logit_taus, jnp.full_like(ends, depth - 1), depth)
    others, layer_phi = going.at[:, depth].set(0), phi[:, layer]

    def score_rows(words: Array, counts: Array, docs: Array) -> Array:
        own = take(paths, docs)
        base = _mixture(phi, words, own, take(others, docs))
        stop = _mixture(phi, words, own[:, :depth], take(stopping, docs))
        weight = take(going[:, depth], docs)[:, None, None]
        logs = jnp.log(base[..., None] + weight * take(layer_phi, words))
        stops = (counts * jnp.log(stop)).sum(1, keepdims=True)
        return jnp.concatenate([(counts[..., None] * logs).sum(1), stops], 1)

    parents, onward = jnp.maximum(paths[:, depth - 1], 0), options_taken(paths, conditions.width)
    ending, labelled = (ends <= depth)[:, None], limits.labelled[:, None]
    log_prior = conditions.log_prior(
        lambda table: table[parents] + jnp.pad(table[layer].T[onward[:, depth]], ((0, 0), (0, 1)))
    )
    may_leave = limits.ends[:, layer]
    if depth + 1 < size:
        leads_on = limits.routes[layer].T[onward[:, depth] % conditions.width] | ~labelled
        may_leave = jnp.where(ending, may_leave, leads_on)
    may_stop = ending & jnp.take_along_axis(limits.ends, parents[:, None], 1)
    allowed = jnp.concatenate([may_leave & (limits.routes[parents] | ~labelled), may_stop], 1)
    logits = jnp.where(allowed, sum_by_document(score_rows, bags) + log_prior, -jnp.inf)
    option = categorical_from_logs(key, logits)
    nodes = jnp.where(option == conditions.width, -1, layer.start + option)
    return paths.at[:, depth].set(jnp.where(ends >= depth - 1, nodes, -1))


def reroute(key: PRNGKeyArray, paths: Paths, conditions: Conditions) -> Paths:
    """Metropolis-Hastings on each labelled document's whole path, proposed uniformly.

    One depth at a time cannot reach another label, or another route through given edges.
    """
    phi, _, logit_taus, limits, bags, *_ = conditions
    size = paths.shape[1]
    accept_key, *keys = jax.random.split(key, size)
    # The number of allowed ways on from each slot, counted from the last layer up.
    ways = {size - 1: limits.ends[:, conditions.layer(size - 1)].astype(phi.dtype)}
    for depth in range(size - 2, 0, -1):
        routes = limits.routes[conditions.layer(depth)].T.astype(phi.dtype)
        onward = jnp.matmul(ways[depth + 1], routes, precision="highest")
        ways[depth] = limits.ends[:, conditions.layer(depth)] + onward
    nodes = [paths[:, 0]]
    for depth in range(1, size):
        parents = jnp.maximum(nodes[-1], 0)
        stop = jnp.take_along_axis(limits.ends, parents[:, None], 1)
        odds = jnp.concatenate([ways[depth] * limits.routes[parents], stop], 1)
        option = categorical(keys[depth - 1], odds)
        ended = (nodes[-1] < 0) | (option == conditions.width)
        nodes.append(jnp.where(ended, -1, conditions.layer(depth).start + option))
    both = paths, jnp.stack(nodes, 1)
    weights = [level_weights(logit_taus, last_depths(each), size) for each in both]

    def score_rows(words: Array, counts: Array, docs: Array) -> Array:
        old, new = (
            jnp.log(_mixture(phi, words, take(each, docs), take(weight, docs)))
            for each, weight in zip(both, weights, strict=True)
        )
        return (counts * (new - old)).sum(1)

    def along_both(table: Array) -> Array:
        sums = [table[p, options_taken(p, conditions.width)].sum(1, where=p >= 0) for p in both]
        return jnp.stack(sums, 1)

    old, new = conditions.log_prior(along_both).T
    log_ratio = sum_by_document(score_rows, bags)[:, 0] + new - old
    accepted = -jax.random.exponential(accept_key, log_ratio.shape) < log_ratio
    return jnp.where((accepted & limits.labelled)[:, None], both[1], paths)
