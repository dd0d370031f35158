"""Which node of its document's path emits each token. GraphLDA and hLDA share this."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt8

from jaxtext.ops import backend
from jaxtext.ops.arrays import HostOrDevice, Scalar, take
from jaxtext.ops.random import categorical, log_dirichlet, peaked

_TOKENS_PER_STEP = 2**14
_LARGE_VOCABULARY = 4096

Paths = Int[Array, "docs depths"]
Weights = Float[Array, "docs depths"]
Topics = Float[Array, "padded_words slots"]


class Tokens(NamedTuple):
    """The word and the document of each token."""

    words: Int[HostOrDevice, " tokens"]
    docs: Int[HostOrDevice, " tokens"]


class Levels(NamedTuple):
    """The depth of the node that emits each token, and its tallies."""

    depths: UInt8[Array, " tokens"]
    word: Int[Array, "words slots"]
    doc: Int[Array, "docs depths"]


def tally(depths: Array, paths: Paths, tokens: Tokens, shape: tuple[int, int]) -> Levels:
    """Count tokens by word and node (a table of this shape), and by document and depth."""
    places = tokens.docs * paths.shape[1] + depths
    cells = tokens.words * shape[1] + take(paths.ravel(), places)

    def count(shape: tuple[int, ...], index: Array) -> Array:
        table = jnp.zeros(math.prod(shape), jnp.int32).at[index]
        return table.add(1, mode="promise_in_bounds", wrap_negative_indices=False).reshape(shape)

    return Levels(depths, count(shape, cells), count(paths.shape, places))


def draw_topics(key: PRNGKeyArray, counts: Int[Array, "words slots"], beta: Scalar) -> Topics:
    """Each node's word probabilities, with a last row of ones for padding. Exact.

    Each word's row is scaled to peak at 1. That cancels in every conditional, and keeps a rare
    word from underflowing at all nodes at once.
    """
    # A node at a time, so that the gamma sampler's many passes stay in the cache.
    nodes = jax.random.split(key, counts.shape[1]), counts.T + beta
    if not backend.on_accelerator() and len(counts) >= _LARGE_VOCABULARY:
        log_phi = jax.lax.map(lambda node: log_dirichlet(*node), nodes).T
    else:
        log_phi = log_dirichlet(key, counts + beta, axis=0)
    return jnp.pad(peaked(log_phi), ((0, 1), (0, 0)), constant_values=1)


def draw_levels(
    key: PRNGKeyArray, phi: Topics, paths: Paths, weights: Weights, tokens: Tokens
) -> Levels:
    """Draw every token's depth, in proportion to ``weights * phi``. Exact."""
    size, columns = len(tokens.docs), list(zip(weights.T, jnp.maximum(paths, 0).T, strict=True))
    num_steps = 1 if backend.on_accelerator() else -(-size // _TOKENS_PER_STEP)

    def draw(chunk: tuple[Array, ...]) -> Array:
        key, words, docs = chunk
        odds = [
            take(weight, docs) * take(phi.ravel(), words * phi.shape[1] + take(node, docs))
            for weight, node in columns
        ]
        return categorical(key, jnp.stack(odds, -1)).astype(jnp.uint8)

    chunks = (jnp.pad(index, (0, -size % num_steps)).reshape(num_steps, -1) for index in tokens)
    depths = jax.lax.map(draw, (jax.random.split(key, num_steps), *chunks)).ravel()[:size]
    # Without the barrier XLA would draw again for each table that tallies the result.
    depths = jax.lax.optimization_barrier(depths)
    return tally(depths, paths, tokens, (len(phi) - 1, phi.shape[1]))


def by_node(values: Array, paths: Int[Array, "docs n"], num_nodes: int) -> Array:
    """Documents x nodes, from a value for each depth of each path."""
    table = jnp.zeros((len(paths), num_nodes), values.dtype)
    cells = table.at[jnp.arange(len(paths))[:, None], paths]
    return cells.set(values, mode="drop", wrap_negative_indices=False)
