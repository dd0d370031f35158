"""Arrays that are cut into a shard for each device, of which a process holds only its own."""

from collections.abc import Sequence
from typing import TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array

from jaxtext import mapped
from jaxtext.ops import backend

AXIS = "shards"

TreeT = TypeVar("TreeT")


def from_each_process(array: np.ndarray) -> np.ndarray:
    """Every process's array, end to end. They must be alike, and of 32 bits or fewer."""
    return array if backend.alone() else multihost_utils.process_allgather(array, tiled=True)


def agree(*numbers: int) -> list[int]:
    """The largest of each number over the processes, which must all take the same steps."""
    if backend.alone():
        return list(numbers)
    return from_each_process(np.array([numbers], np.int32)).max(0).tolist()


def add_up(counts: np.ndarray) -> None:
    """Replace a contiguous array by its sum over the processes."""
    flat = counts.reshape(-1)
    for span in mapped.spans(flat.size, jax.process_count() * flat.itemsize):
        flat[span] = from_each_process(flat[None, span]).sum(0)


def mesh_of(num_shards: int) -> Mesh:
    """The devices by process, so that each process's shards are neighbours."""
    devices = sorted(backend.devices(), key=lambda device: device.process_index)
    return Mesh(np.array(devices[:num_shards]), (AXIS,))


def own_shards(mesh: Mesh) -> list[int]:
    """The numbers of this process's."""
    here = jax.process_index()
    return [n for n, device in enumerate(mesh.devices) if device.process_index == here]


def padded(array: np.ndarray, length: int, fill: int = 0, axis: int = 0) -> np.ndarray:
    """A copy in memory, lengthened along an axis."""
    widths = [(0, length - size if n == axis else 0) for n, size in enumerate(array.shape)]
    copy = np.pad(array, widths, constant_values=fill)
    mapped.release(array)
    return copy


def evened(arrays: Sequence[np.ndarray], fill: int = 0, spare: int = 0) -> list[np.ndarray]:
    """This process's shards of an array, padded to the longest on any, and ``spare`` beyond."""
    (length,) = agree(max(map(len, arrays)))
    return [padded(array, length + spare, fill) for array in arrays]


def joined(parts: Sequence[np.ndarray], mesh: Mesh) -> Array:
    """One array of all the shards end to end, from this process's own, which must not change."""
    shape = mesh.size * len(parts[0]), *parts[0].shape[1:]
    devices = mesh.devices[own_shards(mesh)]
    placed = [jax.device_put(part, device) for part, device in zip(parts, devices, strict=True)]
    sharding = NamedSharding(mesh, PartitionSpec(AXIS))
    return jax.make_array_from_single_device_arrays(shape, sharding, placed)


def stacked(trees: Sequence[TreeT], mesh: Mesh) -> TreeT:
    """The same for pytrees, along a new first axis."""
    return jax.tree.map(lambda *parts: joined([np.asarray(x)[None] for x in parts], mesh), *trees)


def gathered(array: Array, edges: np.ndarray, *, keep: bool = True) -> np.ndarray:
    """Shards that hold chains x items ``edges[n]`` to ``edges[n + 1]``, side by side on the host.

    Every process must take part. One that does not ``keep`` the result gets zeros of no size.
    """
    own = sorted(array.addressable_shards, key=lambda shard: shard.index[0].start or 0)
    parts = [np.asarray(shard.data) for shard in own]
    num_chains, length, *rest = parts[0].shape
    shape, sizes = (num_chains, int(edges[-1]), *rest), np.diff(edges)
    whole = mapped.zeros(shape if keep else 0, array.dtype)
    for span in mapped.spans(length, array.nbytes / length):
        blocks = from_each_process(np.stack([part[:, span] for part in parts]))
        for shard in np.flatnonzero(sizes > span.start) if keep else ():
            target = whole[:, edges[shard] : edges[shard + 1]][:, span]
            target[...] = blocks[shard, :, : target.shape[1]]
            mapped.release(target)
    return whole if keep else np.broadcast_to(np.zeros((), array.dtype), shape)
