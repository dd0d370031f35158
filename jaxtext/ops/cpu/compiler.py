"""Compiling loops with numba, into a cache that never holds stale code and is never required."""

import inspect
import os
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock

FunctionT = TypeVar("FunctionT", bound=Callable[..., object])

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would wait for that thread for ever.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@cache
def _checksum(folder: Path) -> int:
    """Of every source that can be compiled into a loop of this folder."""
    files = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


def compiled(*, fastmath: bool | set[str] = False) -> Callable[[FunctionT], FunctionT]:
    """Compile a function that runs without the GIL. It may call its folder's and this one's."""

    def decorate(function: FunctionT) -> FunctionT:
        # numba watches the function's own file only, but names the cached code after the function.
        function.__qualname__ += f"_{_checksum(Path(inspect.getfile(function)).parent):08x}"
        options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
        try:
            return cast(FunctionT, numba.njit(function, cache=True, **options))
        except RuntimeError:
            # No folder can be written, so each process compiles for itself.
            return cast(FunctionT, numba.njit(function, **options))

    return decorate


def inlined(function: FunctionT) -> FunctionT:
    """A part of compiled functions, which costs them no call."""
    return cast(FunctionT, numba.njit(function, inline="always"))


def internal(function: FunctionT) -> FunctionT:
    """A part of compiled functions. Wrappers that let Python call it would be slow to compile."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(FunctionT, numba.njit(function, **options))
