"""The factors by which GraphLDA prefers a readable graph. Their update is exact.

Each node below the first layer has shares r of its possible parents, and each layer has shares s
of its slots and of none, all uniform a priori. The path of a document of N tokens gains the factors
``r ** (edge_cost * N)`` and ``s ** (node_cost * N)`` at each depth. ``tokens`` is always slots x
options: the tokens of the documents that take each.
"""

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice
from jaxtext.ops.random import log_dirichlet

Costs = Float[HostOrDevice, "2"]
"""The node cost and the edge cost."""
Tokens = Int[Array, "slots width+1"]


def _powers(tokens: Tokens, costs: Costs) -> tuple[Array, Array]:
    """Of s, as layers x options, and of r, as later layers x parents x children."""
    width = tokens.shape[1] - 1
    edges = tokens[1:-width, :width].reshape(-1, width, width)
    nodes = jnp.concatenate([tokens[:1, :width], edges.sum(1)])
    nodes = jnp.concatenate([nodes, tokens[0].sum() - nodes.sum(1, keepdims=True)], 1)
    return costs[0] * nodes, costs[1] * edges


def log_factors(tokens: Tokens, costs: Costs) -> Float[Array, " terms"]:
    """The terms of the factors' log, with the shares integrated out."""

    def integral(powers: Array) -> Array:
        size = powers.shape[1]
        return gammaln(1 + powers).sum(1) - gammaln(size + powers.sum(1)) + gammaln(1.0 * size)

    return jnp.concatenate([integral(powers).ravel() for powers in _powers(tokens, costs)])


def per_token(log_s: Array, log_r: Array, costs: Costs) -> Float[Array, "slots width+1"]:
    """The log factor of taking each option, for one token, from shares laid out as the powers."""
    width = log_s.shape[1] - 1
    # A path that exits is at no slot in any later layer.
    layers = log_s.at[:, -1].set(log_s[::-1, -1].cumsum()[::-1])
    nodes = jnp.concatenate([layers[:1], jnp.repeat(layers[1:], width, 0)])
    edges = jnp.pad(log_r.reshape(-1, width), ((1, 0), (0, 1)))
    return jnp.pad(costs[0] * nodes + costs[1] * edges, ((0, width), (0, 0)))


def draw(key: PRNGKeyArray, tokens: Tokens, costs: Costs) -> Float[Array, "slots width+1"]:
    """``per_token`` of drawn shares."""
    node_key, edge_key = jax.random.split(key)
    nodes, edges = _powers(tokens, costs)
    log_r = log_dirichlet(edge_key, 1 + edges, axis=1) if len(edges) else edges
    return per_token(log_dirichlet(node_key, 1 + nodes), log_r, costs)
