"""Where a run's chains live: on one device, spread over several, or each across them all."""

from collections.abc import Callable
from typing import Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, PartitionSpec

from jaxtext.inference.run import Arrays
from jaxtext.ops import backend
from jaxtext.ops.hosts import collect, spread
from jaxtext.samplers.kernel import DataT, Draw, Kernel, StateT

_AXIS = "chains"
_SPLIT, _WHOLE = PartitionSpec(_AXIS), PartitionSpec()

ResultT = TypeVar("ResultT")


def devices_for(num_chains: int) -> int:
    """The fewest devices that run these chains as fast as all would; with several hosts, all."""
    num_devices = len(backend.devices())
    if jax.process_count() > 1:
        return num_devices
    chains_each = -(-num_chains // num_devices)
    return -(-num_chains // chains_each)


def on_each_device(function: Callable[..., ResultT], mesh: Mesh | None) -> Callable[..., ResultT]:
    """Run ``function(chains, shared)`` on each device's own chains, with no communication."""
    if mesh is None:
        return function
    specs = _SPLIT, _WHOLE
    return jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=_SPLIT, check_vma=False)


def agree(*numbers: int) -> list[int]:
    """The largest of each number over the processes, which must all take the same steps."""
    if jax.process_count() == 1:
        return list(numbers)
    return multihost_utils.process_allgather(np.array(numbers, np.int32)).max(0).tolist()


class Placement(Generic[DataT]):
    """Moves a run's arrays to and from the devices.

    Attributes:
        mesh: The devices that share out the chains; None for one device or a sharded kernel.
        data: The kernel's data, wherever it is needed.
    """

    def __init__(self, kernel: Kernel[StateT, DataT], data: DataT, num_chains: int) -> None:
        self._sharding, self._num_chains = kernel.sharding, num_chains
        size = 1 if kernel.sharding else devices_for(num_chains)
        mesh = Mesh(np.array(backend.devices()[:size]), (_AXIS,)) if size > 1 else None
        self.mesh = mesh
        # Spare places run copies of the first chains, which are dropped on the way back.
        self._chains = np.arange(-(-num_chains // size) * size) % num_chains
        if mesh is not None:
            data = jax.tree.map(lambda array: spread(array, mesh, _WHOLE), data)
        self.data = data if mesh is not None or kernel.sharding else jax.device_put(data)

    def to_devices(self, arrays: Arrays) -> Draw:
        """Arrays with a row a chain, as the kernel takes them."""
        if self._sharding:
            return self._sharding.to_devices(arrays, self.data)
        if self.mesh is None:
            return {name: jnp.array(array) for name, array in arrays.items()}
        return {name: spread(x[self._chains], self.mesh, _SPLIT) for name, x in arrays.items()}

    def to_host(self, arrays: Draw) -> Arrays:
        """The reverse of ``to_devices``."""
        if self._sharding:
            return self._sharding.to_host(arrays, self.data)
        return {name: collect(array)[: self._num_chains] for name, array in arrays.items()}
