"""Where work runs. Every choice of device goes through here, so that the caller's
``jax.default_device`` is honoured, and a test can plan for an accelerator that is not there."""

from contextlib import AbstractContextManager, nullcontext

import jax


def devices() -> list[jax.Device]:
    """The devices open to a job: the one or the kind that the caller chose, or else all."""
    chosen = jax.default_device.value
    return jax.devices(chosen) if chosen is None or isinstance(chosen, str) else [chosen]


def local_devices() -> list[jax.Device]:
    """Those that belong to this process."""
    return [device for device in devices() if device.process_index == jax.process_index()]


def platform() -> str:
    """The kind of those devices: "cpu", "cuda", "rocm" or "tpu"."""
    device = local_devices()[0]
    if device.platform != "gpu":
        return device.platform
    return "cuda" if "cuda" in device.client.platform_version.lower() else "rocm"


def on_accelerator() -> bool:
    return platform() != "cpu"


def on_host(*, required: bool = False) -> AbstractContextManager[None]:
    """Run JAX on this host's cores. Unless ``required``, only if ``JAX_PLATFORMS`` allows it."""
    allowed = jax.config.values["jax_platforms"]
    if allowed and "cpu" not in allowed.split(",") and not required:
        return nullcontext()
    return jax.default_device(jax.local_devices(backend="cpu")[0])
