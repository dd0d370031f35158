"""Tables for JAX kernels: laying out ragged data, reading it, and moving it to and from devices."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Float

from jaxtext import mapped
from jaxtext.ops import backend

HostOrDevice = np.ndarray | Array
"""A kernel's data is made with NumPy, and reaches its functions as JAX arrays."""

Scalar = Float[np.floating | Array, ""]
Carry = tuple[Array, ...]
"""What a loop carries, or takes at each step."""
ROWS_AT_ONCE = 4096

Tables = TypeVar("Tables")


def jax_arrays(*arrays: HostOrDevice) -> Carry:
    return tuple(map(jnp.asarray, arrays))


def take(table: HostOrDevice, *index: HostOrDevice) -> Array:
    """``table[index]``, for indices known to be in bounds and not negative."""
    return jnp.asarray(table).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def owners_and_ranks(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For items laid end to end, the item at each place and how far into it that place is."""
    items = np.repeat(np.arange(len(sizes)), sizes)
    return items, np.arange(len(items)) - (sizes.cumsum() - sizes)[items]


def in_rows(
    rows: np.ndarray, values: np.ndarray, num_rows: int, fill: int = -1, min_width: int = 1
) -> np.ndarray:
    """The values, each in its row of a padded table, in their given order."""
    loads = np.bincount(rows, minlength=num_rows)
    table = np.full((num_rows, int(loads.max(initial=min_width))), fill, np.int32)
    table[np.arange(table.shape[1]) < loads[:, None]] = values[np.argsort(rows, kind="stable")]
    return table


def in_pieces(function: Callable[[Array], Tables], table: Array) -> Tables:
    """``function(table)``, for a function whose results have a row for each row alone.

    It works through a tall table in pieces, so that no temporary is as large as the table.
    ``lax.map`` with a batch size gives the same results, but copies the whole table. An
    accelerator takes the table whole: it fuses the temporaries away, and pays for every step.
    """
    if len(table) <= ROWS_AT_ONCE or backend.on_accelerator():
        return function(table)

    def fill(number: Array, results: Tables) -> Tables:
        # JAX clamps the start, so the last piece overlaps the one before.
        start = number * ROWS_AT_ONCE
        piece = function(jax.lax.dynamic_slice_in_dim(table, start, ROWS_AT_ONCE))
        return jax.tree.map(
            lambda whole, part: jax.lax.dynamic_update_slice_in_dim(whole, part, start, 0),
            results,
            piece,
        )

    empty = jax.tree.map(jnp.zeros_like, jax.eval_shape(function, table))
    return jax.lax.fori_loop(0, -(-len(table) // ROWS_AT_ONCE), fill, empty)


def spread(array: HostOrDevice, mesh: Mesh, spec: PartitionSpec) -> Array:
    """Give each device its part of an array that every process holds."""
    array = np.asarray(array)
    return jax.make_array_from_callback(
        array.shape, NamedSharding(mesh, spec), lambda index: np.array(array[index])
    )


def collect(array: HostOrDevice) -> np.ndarray:
    """A read-only copy on the host, which lies in a file if it is large."""
    if isinstance(array, jax.Array) and not array.is_fully_addressable:
        array = multihost_utils.process_allgather(array, tiled=True)
    on_cpu = not isinstance(array, jax.Array) or next(iter(array.devices())).platform == "cpu"
    if not (on_cpu or mapped.is_large(array.nbytes)):
        return np.asarray(array)
    # A view would outlive a buffer that the next sweep takes over.
    copy = mapped.copy(np.asarray(array))
    copy.flags.writeable = False
    return copy
