"""Packing documents into batches of one shape.

A document's shape of batch and its random numbers follow from that document alone. So a new batch
compiles nothing, and rounding cannot make a result depend on the other documents.
"""

from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray, UInt32

from jaxtext.ops.arrays import owners_and_ranks

# The entries in a batch's largest table: enough to hide the cost of launching its kernels.
CELLS = 2**25
_NARROWEST = 16


def rows_of(width: int) -> int:
    """How many rows of this width a batch has room for."""
    return max(CELLS // max(width, _NARROWEST), 1)


def pack(sizes: np.ndarray, room: Sequence[int]) -> Iterator[tuple[np.ndarray, int]]:
    """The items of each batch, and the power of two by which it must enlarge ``room``.

    Args:
        sizes: Items x axes: how much each item takes of each axis.
        room: The length of each axis. Only items too large for it get a larger batch.
    """
    scales = 2 ** np.ceil(np.log2((sizes / room).max(1, initial=1))).astype(int)
    for scale in np.unique(scales).tolist():
        items, first = np.flatnonzero(scales == scale), 0
        ends = np.ascontiguousarray(sizes[items].cumsum(0).T)
        while first < len(items):
            limits = ends[:, first] - sizes[items[first]] + scale * np.array(room)
            stop = int(min(map(np.searchsorted, ends, limits + 1)))
            yield items[first:stop], scale
            first = stop


def padded(values: np.ndarray, size: int, fill: int = 0) -> np.ndarray:
    """With further rows up to ``size``, in 32 bits."""
    kind = {"f": np.float32, "i": np.int32, "u": np.uint32}[values.dtype.kind]
    rows = np.full((size, *values.shape[1:]), fill, kind)
    rows[: len(values)] = values
    return rows


def repeat(seeds: np.ndarray, repeats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For independent runs of each document, every run's document and the two words of its key."""
    docs, runs = owners_and_ranks(repeats)
    return docs, (seeds[docs] + runs.astype(np.uint64)).view(np.uint32).reshape(-1, 2)


def keys_of(seeds: UInt32[Array, "rows 2"], *numbers: Array | int) -> PRNGKeyArray:
    """A key for each row, from its seed and these numbers, each for all rows or one for each."""
    keys = jax.random.wrap_key_data(seeds, impl="threefry2x32")
    for number in numbers:
        keys = jax.vmap(jax.random.fold_in)(keys, jnp.broadcast_to(number, len(seeds)))
    return keys


def uniforms(keys: PRNGKeyArray, *shape: int) -> Array:
    return jax.vmap(lambda key: jax.random.uniform(key, shape, jnp.float32))(keys)
