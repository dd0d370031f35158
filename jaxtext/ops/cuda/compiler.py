"""From CUDA C++ to PTX by NVRTC, which JAX's CUDA extras install."""

import ctypes
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

MIN_CAPABILITY = 75


@cache
def _nvrtc() -> ctypes.CDLL:
    wheels = [path for top in sys.path for path in Path(top).glob("nvidia/*/lib/libnvrtc.so.*")]
    if not wheels:
        # Only development packages have the name without a version.
        for name in "libnvrtc.so.12", "libnvrtc.so.13":
            with suppress(OSError):
                return ctypes.CDLL(name)
        return ctypes.CDLL("libnvrtc.so")
    # Every driver that loads a later version's PTX loads the oldest's.
    library = min(wheels, key=lambda path: path.name)
    # NVRTC opens these by name alone, which finds them only if they are already loaded.
    for builtins in library.parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    return ctypes.CDLL(str(library))


@cache
def ptx(source: str) -> str:
    """PTX for every supported GPU. The driver finishes compiling it, and caches the result."""
    nvrtc, program = _nvrtc(), ctypes.c_void_p()

    def text(name: str) -> str:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{name}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{name}")(program, buffer)
        return buffer.value.decode()

    options = f"--gpu-architecture=compute_{MIN_CAPABILITY}".encode(), b"--std=c++17"
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"jaxtext.cu", 0, None, None)
    try:
        if nvrtc.nvrtcCompileProgram(program, 2, (ctypes.c_char_p * 2)(*options)):
            raise RuntimeError(f"NVRTC failed: {text('ProgramLog')}")
        # pip installs the newest NVRTC, and a driver refuses PTX of a later version than its own.
        return re.sub(r"(?m)^\.version (\d+)\.\d+", r".version \1.0", text("PTX"))
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
