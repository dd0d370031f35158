"""What a sampler gives the driver."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from jax.sharding import Mesh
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


class Sharded(NamedTuple, Generic[DataT]):
    """A kernel's data for a corpus that is split, so that every chain runs on every device.

    Attributes:
        data: On the devices, with a first axis of shards.
        mesh: Those devices.
        axes: For each draw or mean that is split: where the shards' items start and the last end,
            and the length to which each shard is padded. All devices hold the others alike.
        own_docs: The documents of this process's devices.
    """

    data: DataT
    mesh: Mesh
    axes: dict[str, tuple[np.ndarray, int]]
    own_docs: slice


class Kernel(NamedTuple, Generic[StateT, DataT]):
    """Pure functions of one chain; the driver adds ``jit`` and ``vmap``.

    Use module-level functions, so that equal kernels share compiled code. ``data`` is any pytree
    of arrays: priors go in it, and sizes or switches go in its static fields.

    Attributes:
        step: ``(key, state, data, sweep) -> state``. Sweeps count from 0, for annealing.
        observe: ``(state, data) -> Observation``.
        unpack: ``(draw, data) -> state``, for a working state with its own order or cached counts.
        pack: ``(state, data) -> draw``. Unpacking it must restore the state exactly.
    """

    step: Callable[[PRNGKeyArray, StateT, DataT, Array], StateT]
    observe: Callable[[StateT, DataT], Observation]
    unpack: Callable[[Draw, DataT], StateT] = _unchanged
    pack: Callable[[StateT, DataT], Draw] = _unchanged
