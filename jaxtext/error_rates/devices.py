"""Where the estimators run, and in what shapes.

Ties are told apart at 1e-9 and errors reach far below float32, so all the work is in float64.
GPUs have that type. TPUs do not, and leave the work to their host.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import jax
import numpy as np

from jaxtext.ops import backend

# The most numbers in an array of tokens x classes on a GPU: 256 MB, if XLA stores it at all.
GPU_CELLS = 2**25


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


def pad(values: np.ndarray, fill: float = 0, smallest: int = 256) -> np.ndarray:
    """Fill the last axis up to its bucket."""
    extra = bucket(values.shape[-1], smallest) - values.shape[-1]
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, extra)], constant_values=fill)
