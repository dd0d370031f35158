"""LDA on a corpus split across devices. Exact.

Each device keeps a share of the documents. The vocabulary is split too, and each share's counts
pass round the ring of devices, so no two devices ever hold the same document or block. A device
sweeps the tokens that it has of the share in hand, by the ordinary lane sweep.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Int, PRNGKeyArray

from jaxtext.ops import backend
from jaxtext.ops.arrays import Carry, collect, jax_arrays, spread
from jaxtext.samplers.kernel import Draw, Kernel, Observation, Sharding
from jaxtext.samplers.sweep import lanes, scans, tokens
from jaxtext.samplers.sweep.lanes import SweepOrder
from jaxtext.samplers.sweep.ordering import balance_bins, count, sort_by_cell
from jaxtext.samplers.sweep.scans import Counts
from jaxtext.samplers.sweep.settings import assignment_dtype
from jaxtext.samplers.sweep.topic_priors import Hyperpriors, Priors, observe_topics, posterior_mean
from jaxtext.samplers.topics.lda import State

_AXIS = "shards"
_SPLIT, _WHOLE = PartitionSpec(_AXIS), PartitionSpec()


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Data:
    """The layout of every device, end to end.

    Attributes:
        layout: Slots are (devices x rounds) x steps x lanes, with rows and words numbered within
            their share. ``num_rows`` is a share's, and ``word_blocks`` is shares x words.
        row_places: Where each document lies among all the devices' rows.
        word_places: Where each word lies among all the shares' words.
    """

    layout: SweepOrder
    row_places: Int[Array, " all_rows"]
    word_places: Int[Array, " all_words"]
    mesh: Mesh = field(metadata={"static": True})


def _share_out(sizes: np.ndarray, num_shares: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Each item's share and its number in it, and the room that a share needs."""
    shares = balance_bins(np.maximum(sizes, 1), num_shares)
    order, starts = sort_by_cell(shares, num_shares)
    numbers = np.empty_like(shares)
    numbers[order] = np.arange(len(sizes)) - starts[shares[order]]
    return shares, numbers, int(numbers.max()) + 1


def prepare(
    rows: np.ndarray,
    words: np.ndarray,
    *,
    num_rows: int,
    num_words: int,
    num_topics: int,
    num_lanes: int,
    num_shards: int,
) -> Data:
    """Plan the sweep on the host, and give each device its part."""
    if num_shards > len(devices := backend.devices()):
        raise ValueError(
            f"This run is split across {num_shards} devices, but JAX sees {len(devices)}: "
            "continue it where there are as many."
        )
    word_sizes, num_blocks = count(words, num_words), 2 * num_lanes
    row_shares, row_numbers, rows_each = _share_out(count(rows, num_rows), num_shards)
    word_shares, word_numbers, words_each = _share_out(word_sizes, num_shards)
    # A spare word belongs to no block.
    word_blocks = np.full((num_shards, words_each), num_blocks, np.int32)
    for share, blocks in enumerate(word_blocks):
        sizes = word_sizes[word_shares == share]
        blocks[: len(sizes)] = balance_bins(sizes, num_blocks)

    rounds = (word_shares[words] - row_shares[rows]) % num_shards
    order, starts = sort_by_cell(row_shares[rows] * num_shards + rounds, num_shards**2)
    schedules = []
    for cell, own in enumerate(np.split(order, starts[1:-1])):
        blocks = word_blocks[sum(divmod(cell, num_shards)) % num_shards]
        local = row_numbers[rows[own]], word_numbers[words[own]]
        schedules.append(np.append(own, -1)[lanes.schedule(*local, blocks, num_lanes, num_blocks)])
    places = np.full((num_shards**2, max(map(len, schedules)), num_lanes), -1, np.int32)
    for padded, steps in zip(places, schedules, strict=True):
        padded[: len(steps)] = steps

    mesh = Mesh(np.array(devices[:num_shards]), (_AXIS,))
    layout = SweepOrder(
        places=spread(places, mesh, _SPLIT),
        rows=spread(row_numbers[rows[places]], mesh, _SPLIT),
        words=spread(np.where(places >= 0, word_numbers[words[places]], 0), mesh, _SPLIT),
        word_blocks=spread(word_blocks, mesh, _WHOLE),
        method="lanes",
        num_tokens=len(words),
        num_rows=rows_each,
        num_blocks=num_blocks,
        num_topics=num_topics,
    )
    row_places = spread(row_shares * rows_each + row_numbers, mesh, _WHOLE)
    word_places = spread(word_shares * words_each + word_numbers, mesh, _WHOLE)
    return Data(layout, row_places, word_places, mesh)


def _on_each_device(
    body: Callable[..., Counts], data: Data, split: Counts | Array, whole: object
) -> Counts:
    """Call ``body(split, whole, layout)`` with each device's parts."""
    specs = _SPLIT, _WHOLE, jax.tree.map(lambda x: _SPLIT if x.ndim == 3 else _WHOLE, data.layout)
    run = jax.shard_map(body, mesh=data.mesh, in_specs=specs, out_specs=_SPLIT, check_vma=False)
    return run(split, whole, data.layout)


def _share_in_hand(layout: SweepOrder, number: Array | int) -> Array:
    return (jax.lax.axis_index(_AXIS) + number) % len(layout.word_blocks)


def _round_the_ring(
    visit: Callable[..., Counts], counts: Counts, payload: Carry, layout: SweepOrder
) -> Counts:
    """Call ``visit(number, counts, payload, layout)`` for each share of the words in turn.

    The word and block counts travel with the payload, and end where they began.
    """
    size = len(layout.word_blocks)
    neighbours = [(device, (device - 1) % size) for device in range(size)]

    def take_turn(carry: Carry, slots: Carry) -> tuple[Carry, Array]:
        (row, word, block, *payload), (number, topics, places, rows, words) = carry, slots
        blocks = layout.word_blocks[_share_in_hand(layout, number)]
        cell = replace(layout, places=places, rows=rows, words=words, word_blocks=blocks)
        new = visit(number, Counts(topics, row, word, block), payload, cell)
        passed = jax.lax.ppermute((new.word, new.block, *payload), _AXIS, neighbours)
        return (new.row, *passed), new.topics

    assert layout.words is not None
    slots = jax_arrays(jnp.arange(size), counts.topics, layout.places, layout.rows, layout.words)
    (row, word, block, *_), topics = jax.lax.scan(take_turn, (*counts[1:], *payload), slots)
    return Counts(topics, row, word, block)


def step(key: PRNGKeyArray, state: State, data: Data, sweep: Array) -> State:
    """Redraw the block masses, then every token's topic."""

    def on_device(counts: Counts, given: tuple[Array, Priors], layout: SweepOrder) -> Counts:
        key, (alpha, beta) = given
        mass_key, token_key = jax.random.split(jax.random.fold_in(key, jax.lax.axis_index(_AXIS)))
        own_blocks = layout.word_blocks[_share_in_hand(layout, 0)]
        prior = beta * jnp.bincount(own_blocks, length=layout.num_blocks)[:, None]
        masses = tokens.draw_masses(mass_key, counts.block[:, : layout.num_topics], prior, _AXIS)

        def visit(number: Array, counts: Counts, payload: Carry, cell: SweepOrder) -> Counts:
            (masses, prior), key = payload, jax.random.fold_in(token_key, number)
            mixture = scans.pad(alpha, cell)
            return scans.sweep_lanes(key, counts, cell, masses, mixture, beta, prior, True)

        payload = scans.pad(masses, layout), jnp.where(prior > 0, prior, 1)
        return _round_the_ring(visit, counts, payload, layout)

    return State(_on_each_device(on_device, data, state.counts, (key, state.priors)), state.priors)


def observe(state: State, data: Data) -> Observation:
    (counts, priors, _), sizes = state, (len(data.row_places), len(data.word_places))
    fixed = Hyperpriors(None, None, update_every=0)
    seen = observe_topics(priors, fixed, counts.row, counts.word, sizes)
    doc_topic = posterior_mean(counts.row[:, : data.layout.num_topics], priors.alpha)
    return seen._replace(means=seen.means | {"doc_topic": doc_topic})


def unpack(draw: Draw, data: Data) -> State:
    def on_device(topics: Array, _: object, layout: SweepOrder) -> Counts:
        def visit(number: Array, counts: Counts, _: Carry, cell: SweepOrder) -> Counts:
            total = jax.tree.map(jnp.add, counts, scans.count(counts.topics, cell))
            return total._replace(topics=counts.topics)

        sizes = layout.num_rows, layout.num_words, layout.num_blocks
        zeros = (jnp.zeros((size, layout.width), jnp.int32) for size in sizes)
        return _round_the_ring(visit, Counts(topics, *zeros), (), layout)

    counts = _on_each_device(on_device, data, draw["assignments"].astype(jnp.uint16), ())
    return State(counts, Priors(draw["alpha"], draw["beta"]))


def pack(state: State, data: Data) -> Draw:
    dtype = assignment_dtype(data.layout.num_topics)
    return {"assignments": state.counts.topics.astype(dtype), **state.priors._asdict()}


def _split_means(data: Data) -> dict[str, tuple[int, Array, int]]:
    """For each mean that is split: its axis, each item's place on it, and its length."""
    layout, size = data.layout, data.mesh.size
    return {
        "doc_topic": (1, data.row_places, size * layout.num_rows),
        "topic_word": (2, data.word_places, size * layout.num_words),
    }


def _to_devices(arrays: dict[str, np.ndarray], data: Data) -> Draw:
    def place(name: str, array: np.ndarray) -> Array:
        if name == "assignments":
            array, axis = array[:, collect(data.layout.places)], 1
        elif name in _split_means(data):
            axis, places, length = _split_means(data)[name]
            items = np.zeros(length, np.int32)
            items[collect(places)] = np.arange(len(places))
            array = array.take(items, axis)
        else:
            return spread(array, data.mesh, _WHOLE)
        return spread(array, data.mesh, PartitionSpec(*[None] * axis, _AXIS))

    return {name: place(name, array) for name, array in arrays.items()}


def _to_host(arrays: Draw, data: Data) -> dict[str, np.ndarray]:
    def fetch(name: str, array: np.ndarray) -> np.ndarray:
        if name in _split_means(data):
            axis, places, _ = _split_means(data)[name]
            return array.take(collect(places), axis)
        if name != "assignments":
            return array
        # Idle slots, at -1, all land in one spare column.
        ordered = np.empty((len(array), data.layout.num_tokens + 1), array.dtype)
        ordered[:, collect(data.layout.places)] = array
        return np.ascontiguousarray(ordered[:, :-1])

    return {name: fetch(name, collect(array)) for name, array in arrays.items()}


KERNEL = Kernel(step, observe, unpack, pack, Sharding(_to_devices, _to_host))
