"""Chains of the JAX engine: a kernel under ``jit``, ``vmap`` and ``shard_map``.

They live on one device, are spread over several, or each lie across them all, with the corpus
split between the devices.
"""

from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array

from jaxtext import mapped
from jaxtext.inference import hosted
from jaxtext.inference.run import Arrays, Run
from jaxtext.ops import backend, shards
from jaxtext.ops.arrays import collect, spread
from jaxtext.samplers.host_kernel import HostMoves
from jaxtext.samplers.kernel import DataT, Draw, Kernel, Sharded, StateT

_AXIS = "chains"
_SPLIT, _WHOLE = PartitionSpec(_AXIS), PartitionSpec()

ResultT = TypeVar("ResultT")
# No sweep has this number, so the key that starts a chain is its own.
_START = 2**32 - 1


def devices_for(num_chains: int) -> int:
    """The fewest devices that run these chains as fast as all would; with several hosts, all."""
    num_devices = len(backend.devices())
    if not backend.alone():
        return num_devices
    chains_each = -(-num_chains // num_devices)
    return -(-num_chains // chains_each)


def on_each_device(function: Callable[..., ResultT], mesh: Mesh | None) -> Callable[..., ResultT]:
    """Run ``function(chains, data, *numbers)`` on each device's own chains, or own shard."""
    if mesh is None:
        return function
    split, sharded = PartitionSpec(*mesh.axis_names), shards.AXIS in mesh.axis_names

    def on_device(chains: object, data: object, numbers: tuple[int, ...]) -> ResultT:
        return function(chains, jax.tree.map(lambda x: x[0], data) if sharded else data, *numbers)

    specs = split, split if sharded else _WHOLE, _WHOLE
    run = jax.shard_map(on_device, mesh=mesh, in_specs=specs, out_specs=split, check_vma=False)
    return lambda chains, data, *numbers: run(chains, data, numbers)


class Placement(Generic[DataT]):
    """Moves a run's arrays to and from the devices.

    Attributes:
        mesh: The devices that share out the chains, or the corpus; None for one device.
        data: The kernel's data, wherever it is needed.
    """

    def __init__(self, data: DataT | Sharded[DataT], num_chains: int) -> None:
        self._num_chains, self._axes = num_chains, None
        self.mesh: Mesh | None = None
        self.data: DataT
        if isinstance(data, Sharded):
            self.data, self.mesh, self._axes, _ = data
        elif (size := devices_for(num_chains)) > 1:
            self.mesh = mesh = Mesh(np.array(backend.devices()[:size]), (_AXIS,))
            self.data = jax.tree.map(lambda array: spread(array, mesh, _WHOLE), data)
        else:
            self.data = jax.device_put(data)

    def to_devices(self, arrays: Arrays) -> Draw:
        """Arrays with a row a chain, as the kernel takes them."""
        placed = {name: self._to_devices(name, array) for name, array in arrays.items()}
        mapped.release(*arrays.values())
        return placed

    def _to_devices(self, name: str, array: np.ndarray) -> Array:
        if (mesh := self.mesh) is None:
            return jax.block_until_ready(jnp.array(array))
        if self._axes is None:
            # Spare places run copies of the first chains, which are dropped on the way back.
            chains = np.arange(len(array) + -len(array) % mesh.size) % len(array)
            return spread(array[chains], mesh, _SPLIT)
        own = shards.own_shards(mesh)
        if name not in self._axes:
            return shards.joined([np.array(array) for _ in own], mesh)
        edges, length = self._axes[name]
        parts = [shards.padded(array[:, edges[n] : edges[n + 1]], length, axis=1) for n in own]
        return shards.joined(parts, mesh)

    def to_host(self, arrays: Draw) -> Arrays:
        """The reverse of ``to_devices``. Large arrays go into files."""
        return {name: self._to_host(name, array) for name, array in arrays.items()}

    def _to_host(self, name: str, array: Array) -> np.ndarray:
        if self._axes is None:
            return collect(array)[: self._num_chains]
        if name in self._axes:
            return shards.gathered(array, self._axes[name][0], keep=backend.keeps_results())
        return collect(array.addressable_data(0))


def chain_keys(seed: int, num_chains: int) -> Array:
    """One key a chain. A chain's key does not depend on how many others there are."""
    root = jax.random.key(np.uint32(seed))
    return jax.vmap(jax.random.fold_in, (None, 0))(root, np.arange(num_chains, dtype=np.uint32))


def start_keys(seed: int, num_chains: int) -> Array:
    """The keys for the chains' first states."""
    return jax.vmap(jax.random.fold_in, (0, None))(chain_keys(seed, num_chains), np.uint32(_START))


@partial(jax.jit, static_argnames=("kernel", "mesh"), donate_argnames="states")
def run_sweeps(
    kernel: Kernel[StateT, DataT],
    states: StateT,
    keys: Array,
    data: DataT,
    first: int,
    stop: int,
    mesh: Mesh | None = None,
) -> StateT:
    """Take every chain through sweeps ``first`` to ``stop - 1``, without leaving the device."""

    def sweeps(chains: tuple[StateT, Array], data: DataT, first: int, stop: int) -> StateT:
        states, keys = chains

        def sweep(number: Array, states: StateT) -> StateT:
            def step(key: Array, state: StateT) -> StateT:
                return kernel.step(jax.random.fold_in(key, number), state, data, number)

            return jax.vmap(step)(keys, states)

        return jax.lax.fori_loop(first, stop, sweep, states)

    return on_each_device(sweeps, mesh)((states, keys), data, first, stop)


def _each_chain(function: Callable[..., ResultT], mesh: Mesh | None) -> Callable[..., ResultT]:
    return on_each_device(jax.vmap(function, (0, None)), mesh)


@partial(jax.jit, static_argnames=("kernel", "mesh"))
def unpack(
    kernel: Kernel[StateT, DataT], draws: Draw, data: DataT, mesh: Mesh | None = None
) -> StateT:
    """Every chain's working state."""
    return _each_chain(kernel.unpack, mesh)(draws, data)


@partial(jax.jit, static_argnames=("kernel", "mesh"))
def pack(
    kernel: Kernel[StateT, DataT], states: StateT, data: DataT, mesh: Mesh | None = None
) -> Draw:
    """Every chain's draw."""
    return _each_chain(kernel.pack, mesh)(states, data)


@partial(jax.jit, static_argnames=("kernel", "mesh"))
def _observe(kernel: Kernel[StateT, DataT], states: StateT, data: DataT, mesh: Mesh | None) -> Draw:
    seen = _each_chain(kernel.observe, mesh)(states, data)
    return {"log_joint": seen.log_joint} | seen.traces


@partial(jax.jit, static_argnames=("kernel", "mesh"))
def _to_average(
    kernel: Kernel[StateT, DataT], states: StateT, data: DataT, mesh: Mesh | None
) -> Draw:
    values = _each_chain(kernel.observe, mesh)(states, data).means
    return {name: value * 1.0 for name, value in values.items()}


@partial(jax.jit, donate_argnames="means")
def _average(means: Draw, values: Draw, num_draws: int) -> Draw:
    return jax.tree.map(lambda mean, value: mean + (value - mean) / num_draws, means, values)


def on_device(kernel: Kernel[StateT, DataT], data: DataT) -> DataT:
    """The data on the default device, unless they are split between all."""
    return data if isinstance(data, Sharded) else jax.device_put(data)


class JittedChains(Generic[StateT, DataT]):
    """The ``driver.Engine`` of a ``Kernel``: states and running means stay on the devices.

    If ``num_settings`` runs were joined into this one, each uses the keys that it would alone.
    Any ``moves`` come before fixed sweeps, and every process makes the same ones.
    """

    agree = staticmethod(shards.agree)

    def __init__(
        self,
        kernel: Kernel[StateT, DataT],
        data: DataT,
        run: Run,
        num_settings: int,
        moves: HostMoves | None = None,
    ) -> None:
        self._moves, self._seed = moves, run.seed
        self.leading, self._kernel = jax.process_index() == 0, kernel
        self._place = place = Placement(data, run.num_chains)
        keys = jax.random.key_data(chain_keys(run.seed, run.num_chains // num_settings))
        placed = place.to_devices({"keys": np.tile(np.asarray(keys), (num_settings, 1))})
        self._keys = jax.random.wrap_key_data(placed["keys"])
        self._states = unpack(kernel, place.to_devices(run.state), place.data, place.mesh)
        self._means = place.to_devices(run.means) if run.num_draws else None

    def _call(self, function: Callable[..., Draw]) -> Draw:
        return function(self._kernel, self._states, self._place.data, self._place.mesh)

    def sweep(self, first: int, stop: int) -> None:
        place, moves = self._place, self._moves
        while first < stop:
            if moves and first % moves.every == 0:
                draws = place.to_devices(hosted.moved(moves, self.draws(), self._seed, first))
                self._states = unpack(self._kernel, draws, place.data, place.mesh)
            end = min(stop, (first // moves.every + 1) * moves.every) if moves else stop
            arguments = self._keys, place.data, first, end, place.mesh
            self._states = jax.block_until_ready(run_sweeps(self._kernel, self._states, *arguments))
            first = end

    def traces(self) -> Arrays:
        values = self._place.to_host(self._call(_observe))
        terms = values.pop("log_joint")
        return {"log_joint": terms.reshape(len(terms), -1).sum(1, dtype=np.float64)} | values

    def average(self, num_draws: int) -> None:
        values = self._call(_to_average)
        self._means = values if self._means is None else _average(self._means, values, num_draws)

    def mean(self, name: str) -> np.ndarray:
        assert self._means is not None
        return self._place.to_host({name: self._means[name]})[name]

    def draws(self) -> Arrays:
        return self._place.to_host(self._call(pack))

    def result(self, last: bool) -> tuple[Arrays, Arrays]:
        means = self._call(_to_average) if self._means is None else self._means
        draws = jax.block_until_ready(self._call(pack))
        if last:
            del self._states
        return self._place.to_host(draws), self._place.to_host(means)
