"""Launching a kernel once for all the chains under ``vmap``."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap
from jax.typing import ArrayLike
from jaxtyping import Array, PRNGKeyArray

from jaxtext.ops.cuda import compiler

# XLA does not document this custom call, so each kernel is checked on the device before its use.
TARGET = "__gpu$xla.gpu.ptx"


class Entry(NamedTuple):
    """A ``__global__`` function, its threads in a block, and the macros that it is built with."""

    file: Path
    name: str
    block_size: int
    macros: tuple[tuple[str, int], ...] = ()

    def source(self) -> str:
        files = Path(__file__).with_name("philox.cuh"), self.file
        macros = [f"#define {name} {value:d}" for name, value in self.macros]
        return "\n".join([*macros, *(file.read_text("utf-8") for file in files)])


def seed_of(key: PRNGKeyArray) -> Array:
    """The 64 bits that key a kernel's own generator."""
    return jax.random.bits(key, (2,), jnp.uint32)


def launch(
    entry: Entry,
    threads_per_chain: int,
    sizes: Sequence[int],
    shared: Sequence[ArrayLike],
    inputs: Sequence[Array],
    updated: Sequence[Array],
) -> tuple[Array, ...]:
    """Run a kernel, and return the arrays that it has updated in place.

    The kernel takes pointers: to ``(chains, *sizes)`` as 64-bit integers, to each of ``shared``
    and ``inputs``, and then twice to each of ``updated``, as XLA's operands and as its results.
    ``inputs`` and ``updated`` arrive with a leading axis of chains.
    """

    @custom_vmap
    def run(shared: Sequence[Array], own: Sequence[Array]) -> tuple[Array, ...]:
        num_chains, results = len(own[0]), own[len(inputs) :]
        first = 1 + len(shared) + len(inputs)
        call = jax.ffi.ffi_call(
            TARGET,
            [jax.ShapeDtypeStruct(array.shape, array.dtype) for array in results],
            input_output_aliases={first + number: number for number in range(len(results))},
        )
        shape = {
            "grid_x": math.ceil(num_chains * threads_per_chain / entry.block_size),
            "block_x": entry.block_size,
            "shared_mem_bytes": 0,
        } | dict.fromkeys(("grid_y", "grid_z", "block_y", "block_z"), 1)
        return tuple(
            call(
                np.array([num_chains, *sizes], np.int64).view(np.uint32),
                *shared,
                *own,
                name=entry.name,
                kernel_type="ptx",
                kernel_data=compiler.ptx(entry.source()),
                **{name: np.int32(value) for name, value in shape.items()},
            )
        )

    @run.def_vmap
    def more_chains(
        size: int, batched: list[list[bool]], shared: Sequence[Array], own: Sequence[Array]
    ) -> tuple[tuple[Array, ...], tuple[bool, ...]]:
        assert not any(batched[0]), "the chains of a launch share one corpus"
        whole = [
            array if mapped else jnp.broadcast_to(array, (size, *array.shape))
            for array, mapped in zip(own, batched[1], strict=True)
        ]
        results = run(shared, [jax.lax.collapse(array, 0, 2) for array in whole])
        return tuple(x.reshape(size, -1, *x.shape[1:]) for x in results), (True,) * len(results)

    own = [jnp.asarray(array)[None] for array in (*inputs, *updated)]
    return tuple(array[0] for array in run([jnp.asarray(array) for array in shared], own))
