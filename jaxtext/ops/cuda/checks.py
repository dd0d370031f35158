"""Whether a kernel may be used: it must first give right answers on the device itself."""

from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import jax

from jaxtext._warnings import warn
from jaxtext.ops import backend
from jaxtext.ops.cuda.compiler import MIN_CAPABILITY


def supported() -> bool:
    """Whether work goes to NVIDIA GPUs that are recent enough."""
    return backend.platform() == "cuda" and all(
        10 * float(getattr(device, "compute_capability", 0)) >= MIN_CAPABILITY
        for device in backend.local_devices()
    )


def passes(name: str, check: Callable[..., None], *arguments: Hashable) -> bool:
    """Whether ``check(*arguments)`` raises nothing on each kind of device here.

    It runs once in a process, and a failure warns with its cause.
    """
    kinds = {device.device_kind: device for device in reversed(backend.local_devices())}
    return supported() and all(_passes(name, check, arguments, each) for each in kinds.values())


@cache
def _passes(
    name: str, check: Callable[..., None], arguments: tuple[Hashable, ...], device: jax.Device
) -> bool:
    def run() -> None:
        with jax.default_device(device):
            check(*arguments)

    # The caller may be in the middle of tracing, and JAX keeps that state by thread.
    with ThreadPoolExecutor(1) as thread:
        error = thread.submit(run).exception()
    if error is not None:
        warn(
            f"jaxtext's CUDA kernel for {name} cannot be used on this {device.device_kind}, so a "
            "plain JAX kernel takes its place. That is as exact, and slower. The cause: "
            f"{type(error).__name__}: {str(error)[:1000]}",
            RuntimeWarning,
        )
    return error is None
