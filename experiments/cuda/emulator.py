"""Running the CUDA kernels' own source on a CPU, through the custom call that a GPU would get."""

import ctypes
import hashlib
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import jax

from jaxtext.ops import backend
from jaxtext.ops.cuda import checks, compiler, launch

HERE = Path(__file__).parent
COMPILER = shutil.which("g++")
# Part of JAX's cache keys, so that a program traced for one pretended device serves no other.
_PRETENCE = jax.make_user_context()


@contextmanager
def pretend(platform: str, variant: object = None) -> Iterator[None]:
    """Plan and trace as on a machine with this accelerator: "cuda", "rocm" or "tpu"."""
    with (
        _PRETENCE((platform, variant)),
        mock.patch.object(backend, "platform", lambda: platform),
        mock.patch.object(checks, "supported", lambda: platform == "cuda"),
    ):
        yield


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="jaxtext-")


@cache
def _library(source: str, *flags: str) -> str:
    path = Path(_folder().name) / f"{hashlib.sha256(source.encode()).hexdigest()}.so"
    # The fortified longjmp refuses to change stacks.
    options = "-std=c++17", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", "-w", "-o", str(path), *flags
    subprocess.run([str(COMPILER), *options, "-xc++", "-"], input=source, text=True, check=True)
    return str(path)


@cache
def _register() -> None:
    path = _library((HERE / "handler.cpp").read_text(), f"-I{jax.ffi.include_dir()}")
    handler = jax.ffi.pycapsule(ctypes.CDLL(path).handler)
    jax.ffi.register_ffi_target(launch.TARGET, handler, platform="cpu")


@cache
def _verdicts(bug: tuple[str, str] | None) -> Callable[..., bool]:
    return cache(checks._passes.__wrapped__)


@contextmanager
def emulated(bug: tuple[str, str] | None = None, *, checked: bool = True) -> Iterator[None]:
    """Inside, the CPU counts as an NVIDIA GPU.

    Args:
        bug: A piece of the kernels' source, and what to put in its place.
        checked: Whether kernels must pass their first-use checks, which would catch that.
    """

    def build(source: str) -> str:
        names = re.findall(r"__global__ void (?:__launch_bounds__\S* )?(\w+)", source)
        source = source.replace(*bug) if bug else source
        parts = '#include "warp.h"', source, *(f"LAUNCHER({name})" for name in names)
        return _library("\n".join(parts), "-O2", "-fno-strict-aliasing", f"-I{HERE}")

    _register()
    with (
        jax.default_device("cpu"),
        pretend("cuda", ("emulated", bug, checked)),
        mock.patch.object(compiler, "ptx", build),
        mock.patch.object(checks, "_passes", _verdicts(bug) if checked else lambda *_: True),
    ):
        yield
