"""What a sampler gives the driver."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from jaxtyping import Array, PRNGKeyArray, Shaped

Draw = dict[str, Array]
"""All that fixes one chain's position, by name and in corpus order. Run files store it."""

StateT = TypeVar("StateT")
DataT = TypeVar("DataT")


class Observation(NamedTuple):
    """What is recorded of one chain on a recorded sweep.

    Attributes:
        log_joint: Terms of the log joint, of any shape. The driver adds them in float64.
        traces: Label-free scalars, kept for every recorded sweep and diagnosed with R-hat.
        means: Arrays to average over the recorded sweeps after burn-in.
    """

    log_joint: Array
    traces: dict[str, Shaped[Array, ""]]
    means: dict[str, Array]


def _unchanged(value: Any, data: object) -> Any:
    return value


class Sharding(NamedTuple, Generic[DataT]):
    """How a kernel that spreads one chain over the devices moves its draws and means.

    Attributes:
        to_devices: ``(arrays, data) -> arrays``, from corpus order on the host.
        to_host: ``(arrays, data) -> arrays``, the reverse.
    """

    to_devices: Callable[[dict[str, np.ndarray], DataT], Draw]
    to_host: Callable[[Draw, DataT], dict[str, np.ndarray]]


class Kernel(NamedTuple, Generic[StateT, DataT]):
    """Pure functions of one chain; the driver adds ``jit`` and ``vmap``.

    Use module-level functions, so that equal kernels share compiled code. ``data`` is any pytree
    of arrays: priors go in it, and sizes or switches go in its static fields.

    Attributes:
        step: ``(key, state, data, sweep) -> state``. Sweeps count from 0, for annealing.
        observe: ``(state, data) -> Observation``.
        unpack: ``(draw, data) -> state``, for a working state with its own order or cached counts.
        pack: ``(state, data) -> draw``. Unpacking it must restore the state exactly.
        sharding: None unless the kernel spans the devices itself; the driver spreads the chains.
    """

    step: Callable[[PRNGKeyArray, StateT, DataT, Array], StateT]
    observe: Callable[[StateT, DataT], Observation]
    unpack: Callable[[Draw, DataT], StateT] = _unchanged
    pack: Callable[[StateT, DataT], Draw] = _unchanged
    sharding: Sharding[DataT] | None = None
