"""Where the estimators run, and in what shapes.

Ties are told apart at 1e-9 and errors reach far below float32, so all the work is in float64.
GPUs have that type. TPUs do not, and leave the work to their host.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from operator import itemgetter
from typing import Any

import jax
import numpy as np

from jaxtext.ops import backend

# The most numbers in an array of tokens x classes on a GPU: 256 MB, if XLA stores it at all.
GPU_CELLS = 2**25
_FEWEST_IN_BATCH, _MOST_IN_BATCH = 4, 1024


def on_gpu() -> bool:
    return backend.platform() in ("cuda", "rocm")


@contextmanager
def float64(host: bool = False) -> Iterator[None]:
    """64-bit JAX, on a device that has it. Also a decorator.

    ``host`` keeps work off a GPU too: small solvers, whose steps each wait for the last.
    """
    backend.before_jax()
    stays = not backend.on_accelerator() or (on_gpu() and not host)
    with jax.enable_x64(True), nullcontext() if stays else backend.on_host():
        yield


def bucket(size: int, smallest: int = 256) -> int:
    """The power of two to pad a size to, so that other settings do not recompile."""
    return max(smallest, 1 << (int(size) - 1).bit_length())


def batch_size(cells: int) -> int:
    """How many settings to take at once if each holds so many numbers. A CPU takes one."""
    return int(np.clip(GPU_CELLS // bucket(cells), 1, _MOST_IN_BATCH)) if on_gpu() else 1


@partial(jax.jit, static_argnames=("kernel", "static"))
def run_batch(kernel: Callable[..., Any], static: tuple[int, ...], arguments: Any) -> Any:
    return jax.vmap(lambda own: kernel(*own, *static))(arguments)


def batched(kernel: Callable[..., Any], calls: Iterable[Any], *static: int) -> list[Any]:
    """A jitted ``kernel(*arguments, *static)`` of each call's arguments, as NumPy arrays.

    A GPU runs the calls of one shape as one program, as many at a time as it has room for. A few
    calls stay on the host. The kernel's work must grow with its arguments and ``static`` numbers.
    """
    results: dict[int, Any] = {}
    waiting: dict[Hashable, dict[int, Any]] = {}

    def run(group: dict[int, Any]) -> None:
        if len(group) < _FEWEST_IN_BATCH:
            with float64(host=True):
                results.update({i: jax.device_get(kernel(*x, *static)) for i, x in group.items()})
            return
        rows = [*group.values()]
        rows += rows[:1] * (bucket(len(rows), 1) - len(rows))
        found = run_batch(kernel, static, jax.tree.map(lambda *x: np.stack(x), *rows))
        found = jax.device_get(found)
        results.update({i: jax.tree.map(itemgetter(row), found) for row, i in enumerate(group)})

    for number, arguments in enumerate(calls):
        shapes = tuple(map(np.shape, jax.tree.leaves(arguments)))
        waiting.setdefault(shapes, {})[number] = arguments
        if len(waiting[shapes]) >= batch_size(sum(map(math.prod, shapes)) + 2 * sum(static)):
            run(waiting.pop(shapes))
    for group in waiting.values():
        run(group)
    return [results[number] for number in range(len(results))]


def pad(values: np.ndarray, fill: float = 0, smallest: int = 256) -> np.ndarray:
    """Fill the last axis up to its bucket."""
    extra = bucket(values.shape[-1], smallest) - values.shape[-1]
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, extra)], constant_values=fill)
