"""Where work runs. Every choice of device goes through here, so that the caller's
``jax.default_device`` is honoured, and a test can plan for an accelerator that is not there."""

from contextlib import AbstractContextManager

import jax


def devices() -> list[jax.Device]:
    """The devices open to a job: the one or the kind that the caller chose, or else all."""
    chosen = jax.config.jax_default_device
    return jax.devices(chosen) if chosen is None or isinstance(chosen, str) else [chosen]


def local_device() -> jax.Device:
    """This process's first of those devices."""
    return next(device for device in devices() if device.process_index == jax.process_index())


def platform() -> str:
    """The kind of those devices: "cpu", "cuda", "rocm" or "tpu"."""
    device = local_device()
    if device.platform != "gpu":
        return device.platform
    return "cuda" if "cuda" in device.client.platform_version.lower() else "rocm"


def on_accelerator() -> bool:
    return platform() != "cpu"


def on_host() -> AbstractContextManager[None]:
    """Run JAX on this host's cores, whatever devices there are."""
    return jax.default_device(jax.local_devices(backend="cpu")[0])
