import os
import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxtext as jt
from jaxtext.inference import jitted
from jaxtext.inference.jitted import Placement
from jaxtext.inference.plans import Options
from tests.inference.on_devices import FIT, RING

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


@pytest.mark.many_draws
@pytest.mark.parametrize("num_processes", [1, 2])
@pytest.mark.slow
def test_four_devices_sample_exactly(num_processes, tmp_path):
    command = [sys.executable, "-m", "tests.inference.on_devices", tmp_path]
    address = free_address()
    ranks = [[address, "0"], [address, "1"]] if num_processes == 2 else [[]]
    root = Path(__file__).parents[2]
    processes = [subprocess.Popen(command + rank, cwd=root) for rank in ranks]
    try:
        assert [process.wait(600) for process in processes] == [0] * num_processes
    finally:
        for process in processes:
            process.kill()

    split = jt.load(tmp_path / "ring.jaxtext")
    assert split.doc_topic.shape == (len(RING), 2)
    if jax.device_count() < 4:
        with pytest.raises(ValueError, match="split across 4 devices"):
            split.resume(1)
    if jax.default_backend() == "cpu":
        alone = jt.LDA(3).fit(RING, num_chains=7, **FIT)
        spread = jt.load(tmp_path / "chains.jaxtext")
        np.testing.assert_array_equal(spread.assignments, alone.assignments)
        np.testing.assert_allclose(spread.topic_word, alone.topic_word, rtol=1e-6)


@pytest.mark.parametrize("kernel", ["blocked", "sharded"])
def test_the_other_kernels_lower_for_cuda_and_tpu(kernel):
    job = jt.LDA(40)._job(RING, Options(num_chains=2, engine="jax", kernel=kernel), None, False)
    sampler, data = job.model._prepare(RING, job.model._plan_of(job.run))
    draws = Placement(sampler, data, 2).to_devices(job.started(data).state)

    def sweep(draws):
        states = jitted.unpack(sampler, draws, data)
        return jitted.pack(sampler, jitted.run_sweeps(sampler, states, keys, data, 0, 1), data)

    keys = jitted.chain_keys(0, 2)
    exported = jax.export.export(jax.jit(sweep), platforms=["cuda", "tpu"])(draws)
    assert "callback" not in exported.mlir_module()


def test_a_job_too_large_for_memory_is_refused_with_advice():
    corpus = jt.Corpus.from_tokens([[str(word) for word in range(5000)]])
    for engine in "numba", "jax":
        with pytest.raises(MemoryError, match=r"needs about .* GB.*fewer chains"):
            jt.LDA(60_000).fit(corpus, num_chains=100_000, engine=engine)


ONE_JOB = """
import jax
from experiments.cuda.emulator import pretend
from jaxtext.ops import backend

jax.jit(lambda x: x - 1)(1)
with pretend("tpu"):
    backend.before_jax()
jax.jit(lambda x: x + 1)(1)
"""


@pytest.mark.slow
@pytest.mark.parametrize("case", ["none chosen", "chosen", "turned off", "others can write"])
def test_an_accelerators_programs_go_in_a_private_cache_unless_the_user_has_chosen(case, tmp_path):
    environment = {name: x for name, x in os.environ.items() if not name.startswith("JAX_")}
    environment["XDG_CACHE_HOME"], ours = str(tmp_path), tmp_path / "jaxtext"
    if case == "chosen":
        environment["JAX_COMPILATION_CACHE_DIR"] = str(tmp_path / "theirs")
    elif case == "turned off":
        environment["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    elif case == "others can write":
        ours.mkdir()
        ours.chmod(0o777)
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", ONE_JOB], cwd=root, env=environment, check=True)
    assert bool(list(ours.glob("programs/*lambda*"))) == (case == "none chosen")
    assert case != "none chosen" or ours.stat().st_mode & 0o777 == 0o700
