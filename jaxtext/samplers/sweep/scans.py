"""The token sweeps of the JAX engine: a scan over steps, each drawing one token a lane. Exact."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Integer, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice, jax_arrays, take
from jaxtext.ops.random import invert_cdf_twice, log_gamma, many_uniforms, peaked
from jaxtext.samplers.sweep.lanes import SweepOrder

Rows = Float[Array, "rows width"]


class Counts(NamedTuple):
    """Each slot's topic, and its tallies. Columns past the last topic are padding.

    ``word`` is the whole corpus's, also on a share. Sweeps that draw the topics ignore ``block``.
    """

    topics: Integer[Array, "*slots"]
    row: Int[Array, "rows width"]
    word: Int[Array, "words width"]
    block: Int[Array, "blocks width"]


class _Step(NamedTuple):
    """The token of each lane. ``own`` is its topic, or -1 in an idle lane."""

    own: Int[Array, " lanes"]
    rows: Int[Array, " lanes"]
    words: Int[Array, " lanes"]
    blocks: Int[Array, " lanes"]


_Weights = Callable[[Counts, _Step], Array]
"""Each lane's conditional: lanes x topics."""


def with_blocks(topics: Array, row: Array, word: Array, layout: SweepOrder) -> Counts:
    """The counts, with those of the words added up by block."""
    block = jax.ops.segment_sum(word, layout.word_blocks, layout.num_blocks)
    return Counts(topics, row, word, block)


def count(topics: Integer[Array, "*slots"], layout: SweepOrder) -> Counts:
    """Tally topics that are in slot order."""
    active = (layout.tokens >= 0).astype(jnp.int32)
    row, word = (
        jnp.zeros((size, layout.width), jnp.int32).at[index, topics].add(active)
        for size, index in ((layout.num_rows, layout.rows), (layout.num_words, layout.words))
    )
    return with_blocks(topics, row, word, layout)


def pad(values: HostOrDevice, layout: SweepOrder, fill: float = 0) -> Array:
    """Widen the topic axis to that of the count tables."""
    padding = [(0, 0)] * (values.ndim - 1) + [(0, layout.width - layout.num_topics)]
    return jnp.pad(values.astype(jnp.float32), padding, constant_values=fill)


def _cells(table: Array, index: HostOrDevice) -> Array:
    """Rows of a table. A prior with no axis of rows serves them all."""
    return table if table.ndim < 2 else take(table, index)


def _others(table: Array, index: Array, step: _Step) -> Array:
    """Counts without the lane's own token."""
    return take(table, index) - (jnp.arange(table.shape[1]) == step.own[:, None])


def sweep_blocked(
    key: PRNGKeyArray,
    counts: Counts,
    layout: SweepOrder,
    mixture: Rows | Float[Array, " width"],
    phi: Float[Array, "words width"],
    collapse: bool,
) -> Counts:
    """Draw the tokens given the topics, a step's worth at a time. ``mixture`` is as below."""
    theta_key, key = jax.random.split(key) if collapse else (key, key)
    row_factor = _row_factor(theta_key, counts, layout, mixture, collapse)

    def weights(counts: Counts, step: _Step) -> Array:
        return row_factor(counts, step) * take(phi, step.words)

    return _scan(key, counts, layout, weights)


def sweep_lanes(
    key: PRNGKeyArray,
    counts: Counts,
    layout: SweepOrder,
    masses: Float[Array, "blocks width"],
    mixture: Rows | Float[Array, " width"],
    beta: Float[Array, ""] | Float[Array, "words width"],
    block_prior: Float[Array, "blocks #width"],
    collapse: bool,
) -> Counts:
    """Draw each token given all the others and the block masses.

    ``mixture`` is the prior of the rows if ``collapse``, and their drawn mixtures otherwise.
    """
    theta_key, token_key = jax.random.split(key)
    row_factor = _row_factor(theta_key, counts, layout, mixture, collapse)

    def weights(counts: Counts, step: _Step) -> Array:
        words, blocks = step.words, step.blocks
        word = _others(counts.word, words, step) + _cells(beta, words)
        block = _others(counts.block, blocks, step) + _cells(block_prior, blocks)
        return row_factor(counts, step) * _cells(masses, blocks) * word / block

    return _scan(token_key, counts, layout, weights)


def _row_factor(
    key: PRNGKeyArray, counts: Counts, layout: SweepOrder, mixture: Array, collapse: bool
) -> _Weights:
    """The first factor of the conditional."""
    if not collapse:
        return lambda counts, step: _cells(mixture, step.rows)

    def collapsed(counts: Counts, step: _Step) -> Array:
        return _others(counts.row, step.rows, step) + _cells(mixture, step.rows)

    split = layout.split_rows
    if split is None or not len(split):
        return collapsed
    shapes = counts.row[split] + _cells(mixture, split)
    drawn = pad(peaked(log_gamma(key, shapes[:, : layout.num_topics])), layout)
    places = jnp.full(layout.num_rows, -1).at[split].set(jnp.arange(len(split)))

    def either(counts: Counts, step: _Step) -> Array:
        place = take(places, step.rows)
        given = _cells(drawn, jnp.maximum(place, 0))
        return jnp.where(place[:, None] >= 0, given, collapsed(counts, step))

    return either


def _scan(key: PRNGKeyArray, counts: Counts, layout: SweepOrder, weights: _Weights) -> Counts:
    """Go through the steps, drawing each lane's topic and moving its counts."""

    def advance(counts: Counts, slots: tuple[Array, ...]) -> tuple[Counts, Array]:
        old, places, rows, words, uniforms = slots
        old, active = old.astype(jnp.int32), (places >= 0).astype(jnp.int32)
        own, blocks = jnp.where(active, old, -1), take(layout.word_blocks, words)
        new = invert_cdf_twice(weights(counts, _Step(own, rows, words, blocks)), uniforms)
        topics, changes = jnp.stack([old, new]), jnp.stack([-active, active])

        def move(table: Array, index: Array) -> Array:
            cells = table.at[index[None], topics]
            return cells.add(changes, mode="promise_in_bounds", wrap_negative_indices=False)

        # Given the topics, no one reads the one block, in which all lanes' additions would meet.
        block = counts.block if layout.draws_topics else move(counts.block, blocks)
        tables = move(counts.row, rows), move(counts.word, words), block
        return Counts(counts.topics, *tables), new.astype(jnp.uint16)

    assert layout.words is not None
    num_steps, num_lanes = layout.places.shape
    uniforms = many_uniforms(key, (num_steps, 2, num_lanes))
    slots = jax_arrays(counts.topics, layout.places, layout.rows, layout.words, uniforms)
    counts, drawn = jax.lax.scan(advance, counts, slots)
    return counts._replace(topics=drawn)
