"""Calling the numba sweeps from inside a compiled JAX program, on its own buffers."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numba
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jaxtyping import Array, Float, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice
from jaxtext.samplers.sweep.cpu import across, dense, sparse
from jaxtext.samplers.sweep.cpu.batch import Batch
from jaxtext.samplers.sweep.lanes import SweepOrder

_SWEEPS = {"tiles": dense.sweep, "sparse": sparse.sweep, "across": across.sweep}


def _call(
    function: Callable[..., None],
    results: Sequence[jax.ShapeDtypeStruct],
    per_chain: Sequence[Array],
    shared: Sequence[HostOrDevice | None],
    *,
    in_place: bool = False,
) -> tuple[Array, ...]:
    """Call ``function(*results, *per_chain, *shared)`` once for all the chains under ``vmap``.

    Results and ``per_chain`` arrive as chains x cells, with one row if the chains share the
    array, and ``shared`` flat. ``in_place`` starts the results as the first of ``per_chain``.
    """
    reused = len(results) * in_place

    def on_buffers(context: object, outputs: Sequence[object], *inputs: object) -> None:
        arrays = [np.asarray(buffer) for buffer in (*outputs, *inputs[reused:])]
        chain_axes = arrays[0].ndim - results[0].ndim
        tables, flat = arrays[: -len(shared)], arrays[-len(shared) :]
        function(
            *(table.reshape(math.prod(table.shape[:chain_axes]), -1) for table in tables),
            *(array.ravel() for array in flat),
        )

    aliases = {number: number for number in range(reused)}
    call = buffer_callback(
        on_buffers, tuple(results), vmap_method="expand_dims", input_output_aliases=aliases
    )
    return tuple(call(*per_chain, *shared))


def sweep(
    key: PRNGKeyArray,
    counts: tuple[Array, ...],
    layout: SweepOrder,
    masses: Float[Array, "blocks width"],
    mixture: Float[Array, "*rows_or_none width"],
    beta: Float[Array, ""],
    block_prior: Float[Array, " blocks"],
    collapse: bool,
) -> tuple[Array, ...]:
    """Redraw one chain's topics and update its counts, in place.

    ``mixture`` is the prior of the rows if ``collapse``, and their drawn mixtures otherwise.
    """
    seed = jax.random.bits(key, (2,), jnp.uint32)
    priors = beta.astype(jnp.float32), block_prior.astype(jnp.float32)
    return _call(
        partial(_sweep, _SWEEPS[layout.method], layout.num_topics, collapse),
        [jax.ShapeDtypeStruct(array.shape, array.dtype) for array in counts],
        [*counts, seed, masses, mixture, *priors],
        [layout.rows, layout.words, layout.cell_offsets, layout.word_sizes],
        in_place=True,
    )


def _sweep(run: Callable[..., None], num_topics: int, collapse: bool, *arrays: np.ndarray) -> None:
    batch = Batch(*arrays)
    run(batch._replace(seeds=batch.seeds.view(np.uint64)), num_topics, collapse)


def tally(assignments: Array, layout: SweepOrder) -> tuple[Array, ...]:
    """The topics in slot order, and their counts by row and by word."""
    results = [
        jax.ShapeDtypeStruct((layout.num_tokens,), jnp.uint16),
        jax.ShapeDtypeStruct((layout.num_rows, layout.width), jnp.int32),
        jax.ShapeDtypeStruct((layout.num_words, layout.width), jnp.int32),
    ]
    slots = layout.row_starts, layout.places, layout.rows, layout.words
    return _call(partial(_tally, layout.width), results, [assignments], slots)


def in_corpus_order(topics: Array, layout: SweepOrder, dtype: np.dtype) -> Array:
    """The slots' topics, put back where their tokens came from."""
    results = [jax.ShapeDtypeStruct(topics.shape, dtype)]
    return _call(_scatter, results, [topics], [layout.row_starts, layout.places, layout.rows])[0]


@numba.njit(nogil=True, cache=True)
def _tally(
    width: int,
    topics: np.ndarray,
    row_counts: np.ndarray,
    word_counts: np.ndarray,
    assignments: np.ndarray,
    row_starts: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
    words: np.ndarray,
) -> None:
    row_counts.fill(0)
    word_counts.fill(0)
    for chain in range(len(topics)):
        for slot, row in enumerate(rows):
            topic = topics[chain, slot] = assignments[chain, row_starts[row] + places[slot]]
            row_counts[chain, row * width + topic] += 1
            word_counts[chain, words[slot] * width + topic] += 1


@numba.njit(nogil=True, cache=True)
def _scatter(
    assignments: np.ndarray,
    topics: np.ndarray,
    row_starts: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
) -> None:
    for chain in range(len(topics)):
        for slot, row in enumerate(rows):
            assignments[chain, row_starts[row] + places[slot]] = topics[chain, slot]
