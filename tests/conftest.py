import gc
import os
import signal
from pathlib import Path

import jax
import matplotlib
import pytest
from hypothesis import settings

from jaxtext import mapped
from jaxtext.ops import backend

matplotlib.use("agg")
# Tests share what JAX has compiled, and some count it.
backend.MAX_PROGRAMS = 10**6
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# A background job inherits a Ctrl-C that is ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--compile",
        choices=["fully", "lightly", "barely"],
        default="fully",
        help="how hard XLA optimises; on toy data that takes far longer than the running",
    )


def pytest_configure(config):
    flags = {"fully": "", "lightly": " --xla_backend_optimization_level=1"}
    flags["barely"] = " --xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
    if jax.__version_info__ < (0, 11):
        flags["barely"] += " --xla_cpu_use_fusion_emitters=false"
    if chosen := flags[config.getoption("--compile")]:
        os.environ["XLA_FLAGS"] = os.environ.get("XLA_FLAGS", "").removesuffix(chosen) + chosen
    folder = os.environ.get("JAXTEXT_TEST_CACHE", str(config.rootpath / ".jax_cache"))
    if config.getoption("--compile") != "fully":
        # numba's cache ignores the level, so real fits must not find this code there.
        os.environ.update(NUMBA_OPT="1", NUMBA_CACHE_DIR=str(Path(folder, "numba")))
    # Workers and the processes that tests start share what any of them has compiled.
    cache = {
        "jax_compilation_cache_dir": folder,
        "jax_persistent_cache_min_compile_time_secs": 0.05,
    }
    for name, value in cache.items():
        os.environ[name.upper()] = str(value)
        jax.config.update(name, value)


def pytest_collection_finish():
    # Tracing makes many objects, and each collection would walk through every imported library.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the research corpora in ../shared/data, which are not ours to ship")
    return folder


@pytest.fixture
def on_disk(monkeypatch):
    """Call it to treat toy arrays as large ones: in files, and in many blocks."""

    def shrink():
        monkeypatch.setattr(mapped, "LARGE_BYTES", 256)
        monkeypatch.setattr(mapped, "BLOCK_BYTES", 512)

    return shrink
