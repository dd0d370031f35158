"""An NVIDIA GPU for a test: the real one if there is one, and else the kernels' source on a CPU."""

import warnings
from contextlib import contextmanager, nullcontext

from experiments.cuda.emulator import COMPILER, emulated
from jaxtext.ops.cuda import checks


def emulator(*arguments, **options):
    if COMPILER is None:
        import pytest

        pytest.skip("needs g++ to run the CUDA kernels on a CPU")
    return emulated(*arguments, **options)


@contextmanager
def on_gpu(wanted=True):
    """A kernel that fails its check fails the test, which a plain one would otherwise pass."""
    device = emulator() if wanted and not checks.supported() else nullcontext()
    with device, warnings.catch_warnings():
        warnings.filterwarnings("error", "jaxtext's CUDA kernel")
        yield
