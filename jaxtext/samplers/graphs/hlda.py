"""Blocked Gibbs sampling for hLDA on a tree that keeps its nodes. Exact.

A sweep draws the topics phi, the level mixtures theta and each node's shares of its children; then
every document's leaf at once, with the levels summed out; then all tokens' levels.

The documents are put in a random order. The first at each leaf stays, and the others choose among
the leaves whose first comes before them. That conditions on which documents are first, so no leaf
is left empty. Branches open and close in ``cpu_hlda``'s sweep, which the driver runs in between.
Slots are numbered as in ``paths``.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import Scalar, take
from jaxtext.ops.random import categorical_from_logs, log_dirichlet, log_gamma
from jaxtext.ops.special import log_dirichlet_multinomial, log_rising
from jaxtext.samplers.graphs import levels
from jaxtext.samplers.graphs.bags import Bags, sum_by_document
from jaxtext.samplers.kernel import Draw, Kernel, Observation


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Data:
    """The tokens, sorted by document and then word, and the priors."""

    tokens: levels.Tokens
    bags: Bags
    alpha: Scalar
    beta: Scalar
    gamma: Scalar
    width: int = field(metadata={"static": True})
    num_words: int = field(metadata={"static": True})


class State(NamedTuple):
    paths: Int[Array, "docs depths"]
    levels: levels.Levels


def _draw_log_shares(key: PRNGKeyArray, paths: levels.Paths, data: Data) -> Float[Array, " slots"]:
    """Each used slot's share of its parent's documents, beside its siblings and a new branch."""
    num_slots = 1 + (paths.shape[1] - 1) * data.width
    sizes = jnp.bincount(paths.ravel(), length=num_slots)
    parents = jnp.full(num_slots, -1).at[paths[:, 1:]].max(paths[:, :-1])
    own, new = log_gamma(key, jnp.stack([jnp.maximum(sizes, 1.0), jnp.full(num_slots, data.gamma)]))
    children = jnp.where(parents == jnp.arange(num_slots)[:, None], own, -jnp.inf)
    return own - jnp.logaddexp(new, jax.nn.logsumexp(children, 1))[parents]


def _redraw_paths(
    key: PRNGKeyArray, paths: levels.Paths, phi: levels.Topics, theta: levels.Weights, data: Data
) -> levels.Paths:
    share_key, order_key, leaf_key = jax.random.split(key, 3)
    (num_docs, depth), leaves = paths.shape, (paths[:, -1] - 1) % data.width
    routes = jnp.zeros((data.width, depth), paths.dtype).at[leaves].max(paths)
    log_prior = _draw_log_shares(share_key, paths, data)[routes[:, 1:]].sum(1)

    def score_rows(words: Array, counts: Array, docs: Array) -> Array:
        weights = take(theta, docs)[:, None, None]
        mixtures = sum(weights[..., j] * take(phi[:, routes[:, j]], words) for j in range(depth))
        return (counts[..., None] * jnp.log(mixtures)).sum(1)

    # Random high bits above the document's number give an order without ties, and need no sort.
    low_bits = (num_docs - 1).bit_length()
    ranks = jax.random.bits(order_key, (num_docs,), jnp.uint32) << low_bits
    ranks |= jnp.arange(num_docs, dtype=jnp.uint32)
    firsts = jnp.full(data.width, ~jnp.uint32(0)).at[leaves].min(ranks)
    logits = sum_by_document(score_rows, data.bags) + log_prior
    chosen = categorical_from_logs(leaf_key, jnp.where(firsts < ranks[:, None], logits, -jnp.inf))
    return routes[jnp.where(ranks == firsts[leaves], leaves, chosen)]


def step(key: PRNGKeyArray, state: State, data: Data, sweep: Array) -> State:
    """One sweep."""
    path_key, phi_key, theta_key, level_key = jax.random.split(key, 4)
    phi = levels.draw_topics(phi_key, state.levels.word, data.beta)
    theta = jnp.exp(log_dirichlet(theta_key, state.levels.doc + data.alpha))
    paths = _redraw_paths(path_key, state.paths, phi, theta, data)
    return State(paths, levels.draw_levels(level_key, phi, paths, theta, data.tokens))


def observe(state: State, data: Data) -> Observation:
    paths, tallies = state
    num_slots, width = tallies.word.shape[1], data.width
    sizes = jnp.bincount(paths.ravel(), length=num_slots)
    tables = jnp.log(data.gamma) + jax.lax.lgamma(jnp.maximum(sizes[1:], 1.0))
    terms = [
        log_dirichlet_multinomial(tallies.word, data.beta, axis=0),
        log_dirichlet_multinomial(tallies.doc, data.alpha),
        jnp.where(sizes[1:] > 0, tables, 0),
        -log_rising(data.gamma, sizes[:-width]),
    ]
    theta = tallies.doc + data.alpha
    used = jnp.zeros((num_slots, width), bool).at[paths[:, :-1], (paths[:, 1:] - 1) % width]
    means = {
        "counts": tallies.word.T,
        "beta": jnp.asarray(data.beta),
        "doc_topic": levels.by_node(theta / theta.sum(1, keepdims=True), paths, num_slots),
        "ends": jnp.arange(num_slots) == paths[:, -1:],
        "used": used.set(True),
    }
    traces = {"nodes": (sizes > 0).sum(), "root_share": tallies.doc[:, 0].sum() / tallies.doc.sum()}
    return Observation(jnp.concatenate(terms), traces, means)


def unpack(draw: Draw, data: Data) -> State:
    paths = draw["paths"]
    shape = data.num_words, 1 + (paths.shape[1] - 1) * data.width
    return State(paths, levels.tally(draw["levels"], paths, data.tokens, shape))


def pack(state: State, data: Data) -> Draw:
    return {"paths": state.paths, "levels": state.levels.depths}


KERNEL = Kernel(step, observe, unpack, pack)
