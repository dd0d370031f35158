"""What a sampler of the numba engine gives the driver. Nothing in that engine needs JAX."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

Arrays = dict[str, np.ndarray]
Generators = Sequence[np.random.Generator]
"""One for each chain, made anew for each sweep."""

StateT = TypeVar("StateT")
DataT = TypeVar("DataT")


def chain_of(state: Any, chain: int) -> Any:
    """One chain's part of a named tuple of arrays, as views."""
    return state._make(array[chain] for array in state)


class HostKernel(NamedTuple, Generic[StateT, DataT]):
    """The twin of a ``Kernel``, with the same draws, traces and means by name.

    Each function takes all the chains at once, on a first axis, and spreads its work over the
    cores. None is compiled for a shape.

    Attributes:
        step: ``(generators, state, data, sweep)``, which changes the state in place.
        traces: ``(state, data) -> traces``, with ``log_joint`` among them.
        means: ``(state, data) -> arrays`` to average: new ones, in float32.
        unpack: ``(draws, data) -> state``.
        pack: ``(state, data) -> draws``, which share no memory with the state.
    """

    step: Callable[[Generators, StateT, DataT, int], None]
    traces: Callable[[StateT, DataT], Arrays]
    means: Callable[[StateT, DataT], Arrays]
    unpack: Callable[[Arrays, DataT], StateT]
    pack: Callable[[StateT, DataT], Arrays]


class HostMoves(NamedTuple):
    """Moves that a kernel of the JAX engine lacks, made on the host before every few sweeps."""

    kernel: HostKernel
    data: object
    every: int
