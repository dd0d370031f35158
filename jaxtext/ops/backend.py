"""Where work runs. Every choice of device goes through here, so that the caller's
``jax.default_device`` is honoured, and a test can plan for an accelerator that is not there.

JAX takes a second and 130 MB to start, so it is imported only when the answer could depend on it.
"""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jax import Device


@cache
def _has_plugins() -> bool:
    """Whether anything is installed in one of the places where JAX looks for accelerators."""
    return bool(
        any(map(find_spec, ("jax_plugins", "libtpu")))
        or entry_points(group="jax_plugins")
        or os.environ.keys() & {"PJRT_NAMES_AND_LIBRARY_PATHS", "TPU_LIBRARY_PATH"}
    )


def _surely_one_cpu() -> bool:
    return "jax" not in sys.modules and (
        os.environ.get("JAX_PLATFORMS") == "cpu" or not _has_plugins()
    )


def devices() -> list["Device"]:
    """The devices open to a job: the one or the kind that the caller chose, or else all."""
    import jax

    chosen = jax.default_device.value
    return jax.devices(chosen) if chosen is None or isinstance(chosen, str) else [chosen]


def local_devices() -> list["Device"]:
    """Those that belong to this process."""
    import jax

    return [device for device in devices() if device.process_index == jax.process_index()]


def platform() -> str:
    """The kind of those devices: "cpu", "cuda", "rocm" or "tpu"."""
    if _surely_one_cpu():
        return "cpu"
    device = local_devices()[0]
    if device.platform != "gpu":
        return device.platform
    return "cuda" if "cuda" in device.client.platform_version.lower() else "rocm"


def on_accelerator() -> bool:
    return platform() != "cpu"


def alone_on_cpu() -> bool:
    """Whether there is no accelerator, and no other process that shares the work."""
    return _surely_one_cpu() or (not on_accelerator() and devices() == local_devices())


def on_host() -> AbstractContextManager[None]:
    """Run JAX on this host's cores, if ``JAX_PLATFORMS`` allows it."""
    import jax

    allowed = jax.config.values["jax_platforms"]
    if allowed and "cpu" not in allowed.split(","):
        return nullcontext()
    return jax.default_device(jax.local_devices(backend="cpu")[0])
