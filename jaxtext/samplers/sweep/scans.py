"""The token sweeps of the JAX engine: a scan over steps, each drawing one token a lane. Exact."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Integer, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice, jax_arrays, take
from jaxtext.ops.random import invert_cdf, invert_cdf_twice, log_gamma, peaked
from jaxtext.samplers.sweep.lanes import Peers, SweepOrder

_SHORTLIST = 8
# The odds of proposing the topic of another token of the row, or of the word, against any topic.
_PEER_ODDS = 3.5

Rows = Float[Array, "rows width"]


class Counts(NamedTuple):
    """Each slot's topic, and its tallies. Columns past the last topic are padding."""

    topics: Integer[Array, "*slots"]
    row: Int[Array, "rows width"]
    word: Int[Array, "words width"]
    block: Int[Array, "blocks width"]


class _Step(NamedTuple):
    """The token of each lane. ``own`` is its topic, or -1 in an idle lane."""

    number: Int[Array, ""]
    own: Int[Array, " lanes"]
    rows: Int[Array, " lanes"]
    words: Int[Array, " lanes"]
    blocks: Int[Array, " lanes"]
    randomness: Array


_Weights = Callable[[Counts, _Step, Array | None], Array]
"""Each lane's conditional: over lanes x candidates topics, or over all topics given None."""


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


def _cells(table: Array, index: HostOrDevice, topics: Array | None) -> Array:
    """Whole rows of a table, or their entries at each row's own topics."""
    if table.ndim < 2:
        return table if topics is None or not table.ndim else take(table, topics)
    if topics is None or table.shape[1] == 1:
        return take(table, index)
    return take(table, index[:, None], topics)


def _others(table: Array, index: Array, step: _Step, topics: Array | None) -> Array:
    """Counts without the lane's own token."""
    columns = jnp.arange(table.shape[1]) if topics is None else topics
    return _cells(table, index, topics) - (columns == step.own[:, None])


def sweep_blocked(
    key: PRNGKeyArray,
    counts: Counts,
    layout: SweepOrder,
    theta: Rows,
    phi: Float[Array, "words width"],
) -> Counts:
    """Draw all tokens independently, a step's worth at a time to bound the memory."""

    def weights(counts: Counts, step: _Step, topics: Array | None) -> Array:
        return take(theta, step.rows) * take(phi, step.words)

    counts = _scan_all_topics(key, counts, layout, weights)
    return counts._replace(block=counts.word.sum(0, keepdims=True, dtype=jnp.int32))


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

    def weights(counts: Counts, step: _Step, topics: Array | None) -> Array:
        words, blocks = step.words, step.blocks
        word = _others(counts.word, words, step, topics) + _cells(beta, words, topics)
        block = _others(counts.block, blocks, step, topics) + _cells(block_prior, blocks, topics)
        return row_factor(counts, step, topics) * _cells(masses, blocks, topics) * word / block

    if layout.method != "shortlist":
        return _scan_all_topics(token_key, counts, layout, weights)
    keys = jax.random.split(token_key, len(layout.places))
    return _scan(counts, layout, keys, partial(_draw_from_shortlist, layout, weights))


def _row_factor(
    key: PRNGKeyArray, counts: Counts, layout: SweepOrder, mixture: Array, collapse: bool
) -> _Weights:
    """The first factor of the conditional."""
    if not collapse:
        return lambda counts, step, topics: _cells(mixture, step.rows, topics)

    def collapsed(counts: Counts, step: _Step, topics: Array | None) -> Array:
        return _others(counts.row, step.rows, step, topics) + _cells(mixture, step.rows, topics)

    split = layout.split_rows
    if split is None or not len(split):
        return collapsed
    shapes = counts.row[split] + _cells(mixture, split, None)
    drawn = pad(peaked(log_gamma(key, shapes[:, : layout.num_topics])), layout)
    places = jnp.full(layout.num_rows, -1).at[split].set(jnp.arange(len(split)))

    def either(counts: Counts, step: _Step, topics: Array | None) -> Array:
        place = take(places, step.rows)
        given = _cells(drawn, jnp.maximum(place, 0), topics)
        return jnp.where(place[:, None] >= 0, given, collapsed(counts, step, topics))

    return either


def _draw_from_shortlist(
    layout: SweepOrder, weights: _Weights, counts: Counts, step: _Step
) -> Array:
    """Resample among the token's topic and a few proposed ones, whatever the number of topics.

    A proposal copies another token of the row or of the word, or is any topic, so its probability
    q is known from the counts. Choosing in proportion to p / q, with the current topic on the list,
    leaves p unchanged (iterated sampling importance resampling).
    """
    assert layout.peers is not None
    num_lanes = len(step.own)
    bits = jax.random.bits(step.randomness, (num_lanes, 2 * _SHORTLIST - 1), jnp.uint32)
    choices, uniforms = bits[:, _SHORTLIST:], (bits[:, :_SHORTLIST] >> 8) * jnp.float32(2**-24)
    own_slots = step.number * num_lanes + jnp.arange(num_lanes)[:, None]

    def source(peers: Peers, owners: Array) -> tuple[Array, Array, Array]:
        """Its odds, the odds of each token, and the slots picked."""
        first, others = take(peers.starts, owners)[:, None], take(peers.others, owners)[:, None]
        odds, size = _PEER_ODDS * (others > 0), jnp.maximum(others, 1)
        picked = take(peers.slots, first + (choices % size.astype(jnp.uint32)).astype(jnp.int32))
        # The owner's last token stands in for the token itself.
        last = take(peers.slots, first + others)
        return odds, odds / size, jnp.where(picked == own_slots, last, picked)

    row_odds, per_row_token, row_slots = source(layout.peers[0], step.rows)
    word_odds, per_word_token, word_slots = source(layout.peers[1], step.words)
    target = uniforms[:, 1:] * (row_odds + word_odds + 1)
    copied = take(counts.topics.ravel(), jnp.where(target < row_odds, row_slots, word_slots))
    proposed = jnp.where(target < row_odds + word_odds, copied, choices % layout.num_topics)
    topics = jnp.concatenate([jnp.maximum(step.own, 0)[:, None], proposed.astype(jnp.int32)], 1)
    q = per_row_token * _others(counts.row, step.rows, step, topics) + 1 / layout.num_topics
    q += per_word_token * _others(counts.word, step.words, step, topics)
    chosen = invert_cdf(weights(counts, step, topics) / q, uniforms[:, 0])
    return take(topics, jnp.arange(num_lanes), chosen)


def _scan_all_topics(
    key: PRNGKeyArray, counts: Counts, layout: SweepOrder, weights: _Weights
) -> Counts:
    def draw(counts: Counts, step: _Step) -> Array:
        return invert_cdf_twice(weights(counts, step, None), step.randomness)

    num_steps, num_lanes = layout.places.shape
    uniforms = jax.random.uniform(key, (num_steps, 2, num_lanes), jnp.float32)
    return _scan(counts, layout, uniforms, draw)


def _scan(
    counts: Counts, layout: SweepOrder, randomness: Array, draw: Callable[[Counts, _Step], Array]
) -> Counts:
    """Go through the steps, drawing each lane's topic and moving its counts."""

    # The shortlist reads other tokens' topics, so it needs them written as it goes.
    live = layout.peers is not None

    def advance(counts: Counts, slots: tuple[Array, ...]) -> tuple[Counts, Array | None]:
        number, old, places, rows, words, randomness = slots
        old, active = old.astype(jnp.int32), (places >= 0).astype(jnp.int32)
        own, blocks = jnp.where(active, old, -1), take(layout.word_blocks, words)
        new = draw(counts, _Step(number, own, rows, words, blocks, randomness))
        topics, changes = jnp.stack([old, new]), jnp.stack([-active, active])

        def move(table: Array, index: Array) -> Array:
            cells = table.at[index[None], topics]
            return cells.add(changes, mode="promise_in_bounds", wrap_negative_indices=False)

        # The blocked sweep never reads its one block, in which all the lanes' additions would meet.
        block = counts.block if layout.method == "blocked" else move(counts.block, blocks)
        tables = move(counts.row, rows), move(counts.word, words), block
        drawn = new.astype(jnp.uint16)
        if not live:
            return Counts(counts.topics, *tables), drawn
        return Counts(counts.topics.at[number].set(drawn, mode="promise_in_bounds"), *tables), None

    assert layout.words is not None
    slots = jax_arrays(counts.topics, layout.places, layout.rows, layout.words, randomness)
    counts, drawn = jax.lax.scan(advance, counts, (jnp.arange(len(randomness)), *slots))
    return counts if drawn is None else counts._replace(topics=drawn)
