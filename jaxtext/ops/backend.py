"""Where work runs. Every choice of device goes through here, so that the caller's
``jax.default_device`` is honoured, and a test can plan for an accelerator that is not there.

JAX takes a second and 130 MB to start, so it is imported only when the answer could depend on it.
"""

import gc
import os
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from jaxtext._resources import cache_folder

if TYPE_CHECKING:
    from jax import Device

# JAX keeps every program that it compiles, and each new size of corpus has its own. On a CPU they
# take memory mappings too, and the process dies at the kernel's limit, by default 65,530.
MAX_PROGRAMS = 100
_MAX_CACHE_BYTES = 2**30


class _Jax:
    """What this process knows of JAX's state."""

    started_by: int | None = None
    """The process in which JAX was running before a fork."""
    held_programs = 0
    """Programs that outlived the last clearing, as their owners hold on to them."""
    only_helps = False
    """Whether this process leaves the results of a shared fit to the first."""


def note_fork() -> None:
    """Call just before a fork, which copies JAX without the threads that it waits for."""
    # JAX has no public way to ask this that does not start it.
    bridge = sys.modules.get("jax._src.xla_bridge")
    if _Jax.started_by is None and bridge and bridge.backends_are_initialized():
        _Jax.started_by = os.getpid()


def _forked_from_jax() -> bool:
    return _Jax.started_by not in (None, os.getpid())


def _refuse_fork() -> None:
    if _forked_from_jax():
        raise RuntimeError(
            "This needs JAX, which cannot run in a process forked from one that has used it. Start "
            'the workers with "spawn", as in multiprocessing.get_context("spawn").Pool().'
        )


def before_jax() -> None:
    """Call before giving JAX a job: refuse one that would hang, and let go of old programs."""
    _refuse_fork()
    import jax
    from jax.extend.backend import backends

    if on_accelerator():
        _keep_programs_on_disk()

    def num_programs() -> int:
        return sum(len(client.live_executables()) for client in backends().values())

    if num_programs() > _Jax.held_programs + MAX_PROGRAMS:
        jax.clear_caches()
        gc.collect()
        _Jax.held_programs = num_programs()


def _keep_programs_on_disk() -> None:
    """Give JAX a cache that only this user can write, unless the user has chosen one, or none."""
    import jax
    from jax.experimental.compilation_cache import compilation_cache

    has_folder = jax.config.values["jax_compilation_cache_dir"] is not None
    if has_folder or not jax.config.values["jax_enable_compilation_cache"]:
        return
    with suppress(OSError, RuntimeError):
        folder = cache_folder()
        # JAX runs what it finds there.
        if (status := folder.stat()).st_uid != os.getuid() or status.st_mode & 0o022:
            return
        jax.config.update("jax_compilation_cache_dir", str(folder / "programs"))
        jax.config.update("jax_compilation_cache_max_size", _MAX_CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        compilation_cache.reset_cache()


@cache
def _has_plugins() -> bool:
    """Whether anything is installed in one of the places where JAX looks for accelerators."""
    from importlib.metadata import entry_points

    return bool(
        any(map(find_spec, ("jax_plugins", "libtpu")))
        or entry_points(group="jax_plugins")
        or os.environ.keys() & {"PJRT_NAMES_AND_LIBRARY_PATHS", "TPU_LIBRARY_PATH"}
    )


def _surely_one_cpu() -> bool:
    if "jax" in sys.modules:
        return _forked_from_jax()
    return os.environ.get("JAX_PLATFORMS") == "cpu" or not _has_plugins()


def devices() -> list["Device"]:
    """The devices open to a job: the one or the kind that the caller chose, or else all."""
    _refuse_fork()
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


def alone() -> bool:
    """Whether no other process shares the work."""
    return _surely_one_cpu() or devices() == local_devices()


def in_cluster() -> bool:
    """Whether this process shares its work through ``jax.distributed``. It starts no JAX."""
    jax = sys.modules.get("jax")
    return jax is not None and jax.distributed.is_initialized() and not alone()


def join_processes(**cluster: Any) -> None:
    """``jax.distributed.initialize``, for a job in which only the first process wants results."""
    import jax

    # That service would swallow the signal by which Slurm, or anyone, ends a process.
    jax.config.update("jax_enable_preemption_service", False)
    jax.distributed.initialize(**cluster)
    _Jax.only_helps = jax.process_index() > 0


def keeps_results() -> bool:
    """Whether this process needs more of a sharded fit than its own share."""
    return not _Jax.only_helps


def alone_on_cpu() -> bool:
    """Whether there is no accelerator, and no other process that shares the work."""
    return not on_accelerator() and alone()


def on_host() -> AbstractContextManager[None]:
    """Run JAX on this host's cores, if ``JAX_PLATFORMS`` allows it."""
    _refuse_fork()
    import jax

    allowed = jax.config.values["jax_platforms"]
    if allowed and "cpu" not in allowed.split(","):
        return nullcontext()
    return jax.default_device(jax.local_devices(backend="cpu")[0])
