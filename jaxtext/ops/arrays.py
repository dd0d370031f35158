"""Laying out ragged data in tables, and reading them."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

HostOrDevice = np.ndarray | Array
"""A kernel's data is made with NumPy, and reaches its functions as JAX arrays."""

Scalar = Float[np.floating | Array, ""]
Carry = tuple[Array, ...]
"""What a loop carries, or takes at each step."""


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
