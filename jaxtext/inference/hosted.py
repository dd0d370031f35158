"""Chains of the numba engine, which stay in this process's memory."""

from typing import Generic

import numpy as np

from jaxtext import mapped
from jaxtext.inference.run import Arrays, Run
from jaxtext.samplers.host_kernel import DataT, Generators, HostKernel, HostMoves, StateT

# No sweep has this number, so the seed that starts a chain is its own.
_START = 2**32 - 1


def start_seeds(seed: int, num_chains: int) -> np.ndarray:
    """A row of seeds for each chain's first state."""
    return np.array([(seed, chain, _START) for chain in range(num_chains)], np.uint32)


def _generators(seed: int, num_chains: int, sweep: int) -> Generators:
    seeds = np.array([(seed, chain, sweep) for chain in range(num_chains)], np.uint32)
    return [np.random.default_rng(row) for row in seeds]


def moved(moves: HostMoves, draws: Arrays, seed: int, sweep: int) -> Arrays:
    """The draws of the JAX engine's chains after these moves."""
    kernel, data, _ = moves
    state, num_chains = kernel.unpack(draws, data), len(next(iter(draws.values())))
    kernel.step(_generators(seed, num_chains, sweep), state, data, sweep)
    return {name: x.astype(draws[name].dtype) for name, x in kernel.pack(state, data).items()}


def _average(mean: np.ndarray, value: np.ndarray, num_draws: int) -> None:
    for own, new in zip(mean, value, strict=True) if mapped.is_mapped(mean) else [(mean, value)]:
        for span in mapped.spans(len(own), own[:1].nbytes):
            own[span] += (new[span] - own[span]) / num_draws
            mapped.release(own[span], new[span])


class HostedChains(Generic[StateT, DataT]):
    """The ``driver.Engine`` of a ``HostKernel``."""

    leading = True

    def __init__(self, kernel: HostKernel[StateT, DataT], data: DataT, run: Run) -> None:
        self._kernel, self._data, self._seed = kernel, data, run.seed
        self._num_chains, self._state = run.num_chains, kernel.unpack(run.state, data)
        self._means = {name: mapped.copy(x) for name, x in run.means.items() if run.num_draws}

    def agree(self, *numbers: int) -> list[int]:
        return list(numbers)

    def sweep(self, first: int, stop: int) -> None:
        for sweep in range(first, stop):
            generators = _generators(self._seed, self._num_chains, sweep)
            self._kernel.step(generators, self._state, self._data, sweep)

    def traces(self) -> Arrays:
        values = self._kernel.traces(self._state, self._data)
        return {"log_joint": values.pop("log_joint")} | dict(sorted(values.items()))

    def average(self, num_draws: int) -> None:
        for name, value in self._kernel.means(self._state, self._data).items():
            if (mean := self._means.setdefault(name, value)) is not value:
                _average(mean, value, num_draws)

    def mean(self, name: str) -> np.ndarray:
        return self._means[name].copy()

    def draws(self) -> Arrays:
        return self._kernel.pack(self._state, self._data)

    def result(self, last: bool) -> tuple[Arrays, Arrays]:
        means = {name: mean if last else mapped.copy(mean) for name, mean in self._means.items()}
        return self.draws(), means or self._kernel.means(self._state, self._data)
