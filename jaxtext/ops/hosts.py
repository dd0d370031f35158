"""Moving arrays between the host and devices that may belong to other processes."""

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array

from jaxtext.ops.arrays import HostOrDevice


def spread(array: HostOrDevice, mesh: Mesh, spec: PartitionSpec) -> Array:
    """Give each device its part of an array that every process holds."""
    array = np.asarray(array)
    return jax.make_array_from_callback(
        array.shape, NamedSharding(mesh, spec), lambda index: np.array(array[index])
    )


def collect(array: HostOrDevice) -> np.ndarray:
    """A read-only copy on the host."""
    if isinstance(array, jax.Array) and not array.is_fully_addressable:
        array = multihost_utils.process_allgather(array, tiled=True)
    if isinstance(array, jax.Array) and next(iter(array.devices())).platform != "cpu":
        return np.asarray(array)
    # A view would outlive a buffer that the next sweep takes over.
    copy = np.array(array)
    copy.flags.writeable = False
    return copy
