"""The one loop that runs every model's chains."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Generic

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array

from jaxtext.inference.devices import Placement, ResultT, agree, on_each_device
from jaxtext.inference.run import Arrays, Run
from jaxtext.inference.terminal import deferred_interrupt, progress_bar
from jaxtext.samplers.kernel import DataT, Draw, Kernel, StateT

CHECKPOINT_SECONDS = 60.0
_BLOCK_SECONDS = 0.5
# No sweep has this number, so the key that starts a chain is its own.
_START = 2**32 - 1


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

    def sweeps(chains: tuple[StateT, Array], shared: tuple[DataT, int, int]) -> StateT:
        (states, keys), (data, first, stop) = chains, shared

        def sweep(number: Array, states: StateT) -> StateT:
            def step(key: Array, state: StateT) -> StateT:
                return kernel.step(jax.random.fold_in(key, number), state, data, number)

            return jax.vmap(step)(keys, states)

        return jax.lax.fori_loop(first, stop, sweep, states)

    return on_each_device(sweeps, mesh)((states, keys), (data, first, stop))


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


class _Chains(Generic[StateT, DataT]):
    """A run in progress: states and running means on the devices, the rest on the host."""

    def __init__(
        self, kernel: Kernel[StateT, DataT], data: DataT, run: Run, num_settings: int
    ) -> None:
        self.kernel, self.origin = kernel, run
        self.place = place = Placement(kernel, data, run.num_chains, run.on_host)
        keys = jax.random.key_data(chain_keys(run.seed, run.num_chains // num_settings))
        placed = place.to_devices({"keys": np.tile(np.asarray(keys), (num_settings, 1))})
        self.keys = jax.random.wrap_key_data(placed["keys"])
        self.states = unpack(kernel, place.to_devices(run.state), place.data, place.mesh)
        self.means = place.to_devices(run.means) if run.num_draws else None
        self.traces = {name: list(trace.T) for name, trace in run.traces.items()}
        self.saved = dict(zip(run.saved_draw_numbers(run.num_draws), run.saved_draws, strict=True))
        self.sweeps_done = run.sweeps_done

    def _call(self, function: Callable[..., Draw]) -> Draw:
        return function(self.kernel, self.states, self.place.data, self.place.mesh)

    def _traced_values(self) -> Arrays:
        values = self.place.to_host(self._call(_observe))
        terms = values.pop("log_joint")
        return {"log_joint": terms.reshape(len(terms), -1).sum(1, dtype=np.float64)} | values

    def sweep_to(self, stop: int) -> None:
        arguments = self.keys, self.place.data, self.sweeps_done, stop, self.place.mesh
        self.states = jax.block_until_ready(run_sweeps(self.kernel, self.states, *arguments))
        self.sweeps_done = stop

    def record(self) -> None:
        for name, value in self._traced_values().items():
            self.traces.setdefault(name, []).append(value)
        num_draws = self.origin.schedule.num_draws(self.sweeps_done)
        if num_draws == 0:
            return
        values = self._call(_to_average)
        self.means = values if self.means is None else _average(self.means, values, num_draws)
        numbers = self.origin.saved_draw_numbers(num_draws)
        self.saved = {number: draw for number, draw in self.saved.items() if number in numbers}
        if num_draws - 1 in numbers:
            self.saved[num_draws - 1] = self.place.to_host(self._call(pack))

    def snapshot(self, *, last: bool = False) -> Run:
        """The run so far. The ``last`` call lets go of the states before it copies the means."""
        num_draws = self.origin.schedule.num_draws(self.sweeps_done)
        traces = {
            name: np.array(values, np.float64).reshape(-1, self.origin.num_chains).T
            for name, values in self.traces.items()
        }
        if self.means is None:
            means, scores = self._call(_to_average), self._traced_values()["log_joint"]
        else:
            means, scores = self.means, traces["log_joint"][:, -num_draws:].mean(1)
        state = jax.block_until_ready(self._call(pack))
        if last:
            del self.states
        return replace(
            self.origin,
            state=self.place.to_host(state),
            sweeps_done=self.sweeps_done,
            means=self.place.to_host(means),
            traces=traces,
            saved_draws=tuple(self.saved.values()),
            scores=scores,
        )


def advance(
    kernel: Kernel[StateT, DataT],
    data: DataT,
    run: Run,
    *,
    save: Callable[[Run], None] | None = None,
    progress: bool | None = None,
    num_settings: int = 1,
) -> Run:
    """Run to the end of the schedule, or until Ctrl-C.

    Keys follow the chain and the sweep alone, so where the work is cut into blocks, saved or
    stopped has no effect on the draws.

    Args:
        kernel: The sampler.
        data: What the kernel's functions take as data.
        run: Where the chains stand.
        save: Called with the run about once a minute, and at the end.
        progress: Whether to show a bar; by default, only on a terminal.
        num_settings: How many runs were joined into this one. Each uses the keys it would alone.
    """
    schedule, leading = run.schedule, jax.process_index() == 0
    with (
        deferred_interrupt() as interrupt,
        progress_bar(run.sweeps_done, schedule.num_sweeps, leading and progress) as report,
    ):
        chains = _Chains(kernel, data, run, num_settings)
        block, save_at = 1, time.monotonic() + CHECKPOINT_SECONDS
        while (done := chains.sweeps_done) < schedule.num_sweeps:
            block, due, stopped = agree(block, time.monotonic() >= save_at, interrupt.is_set())
            if stopped:
                break
            if save and due and done > run.sweeps_done:
                began, saved = time.monotonic(), chains.snapshot()
                if leading:
                    save(saved)
                del saved
                # However large the run, saving takes at most a tenth of its time.
                saving = time.monotonic() - began
                save_at = began + saving + max(CHECKPOINT_SECONDS, 9 * saving)
            traced = schedule.next_traced(done)
            stop, began = min(done + block, traced, schedule.num_sweeps), time.monotonic()
            chains.sweep_to(stop)
            seconds = max(time.monotonic() - began, 1e-6)
            block = max(1, int((stop - done) * _BLOCK_SECONDS / seconds))
            if stop == traced:
                chains.record()
            report(stop)
        run = chains.snapshot(last=True)
        if save and leading:
            save(run)
    return run
