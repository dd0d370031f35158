import os
import subprocess
import sys
from unittest import mock

import jax
import numpy as np
import pytest
from scipy import special, stats

import jaxtext as jt
from experiments.benchmarks.sharded import free_address
from experiments.common import ROOT
from jaxtext.inference import jitted
from jaxtext.inference.jitted import Placement
from jaxtext.inference.plans import Options, SweepPlan
from jaxtext.models.flat import devices
from jaxtext.ops import shards
from jaxtext.samplers.sweep.priors import count_tables
from jaxtext.samplers.sweep.shares import column_totals
from jaxtext.samplers.sweep.splitting import Split
from tests.inference.on_devices import FIT, SPLIT

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")


def run_checks(folder, checks, num_processes, num_devices):
    command = [sys.executable, "-m", "tests.inference.on_devices", folder, checks, str(num_devices)]
    cluster = [free_address(), str(num_processes)]
    ranks = [[*cluster, str(rank)] for rank in range(num_processes)] if num_processes > 1 else [[]]
    processes = [subprocess.Popen(command + rank, cwd=ROOT) for rank in ranks]
    try:
        assert [process.wait(900) for process in processes] == [0] * num_processes
    finally:
        for process in processes:
            process.kill()


@pytest.mark.many_draws
@pytest.mark.slow
@pytest.mark.parametrize(
    ("num_processes", "checks"),
    [pytest.param(1, "fused,chosen_device,fused_chains", marks=pytest.mark.long), (2, "informed")],
)
def test_four_devices_sample_exactly(num_processes, checks, tmp_path):
    run_checks(tmp_path, f"{checks},results,unasked,chains", num_processes, 4 // num_processes)
    split = jt.load(tmp_path / "split.jaxtext")
    assert split._run.plan["num_shards"] == 4
    assert split.resume(2).num_sweeps == 8
    if jax.default_backend() == "cpu":
        alone = jt.LDA(3).fit(SPLIT, num_chains=7, **FIT)
        spread = jt.load(tmp_path / "chains.jaxtext")
        np.testing.assert_array_equal(spread.assignments, alone.assignments)
        np.testing.assert_allclose(spread.topic_word, alone.topic_word, rtol=1e-6)


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("num_processes", [2, 4])
def test_processes_sample_every_model_exactly(num_processes, tmp_path):
    checks = "plain,broken,learned,informed,authors,embeddings,fused,results"
    run_checks(tmp_path, checks, num_processes, 1)


def test_positions_and_totals_pass_32_bits():
    offsets = np.arange(9) * 10**9
    with mock.patch.object(shards, "mesh_of"):
        split = Split.of(offsets, 4)
    assert split.tokens.tolist() == [0, 2 * 10**9, 4 * 10**9, 6 * 10**9, 8 * 10**9]
    counts = np.full((3000, 1), 2**31 - 5, np.int32)
    totals = column_totals(jax.numpy.asarray(counts), wide=True)
    np.testing.assert_allclose(totals, counts.sum(0, np.int64), 1e-7)
    plan = SweepPlan(method="sharded", num_lanes=1, num_shards=2)
    with pytest.raises(MemoryError, match="at least 4 devices"):
        devices.check_device_memory(plan, devices.Load(8 * 10**9, 1, 1, 2, 1))


def test_a_word_that_no_count_could_hold_is_refused(monkeypatch):
    monkeypatch.setattr(devices, "MAX_COUNT", 3)
    jt.LDA(2)._job(SPLIT, Options(), None, False)
    with pytest.raises(ValueError, match="An author's documents can have at most 3 tokens, not 9"):
        jt.AuthorTopic(2).fit(SPLIT.replace(authors=["A"] * 5))
    monkeypatch.setattr(devices, "MAX_COUNT", 2)
    with pytest.raises(ValueError, match=r"at most 2 tokens, not 3: .* stop words"):
        jt.LDA(2).fit(SPLIT)


def test_tables_of_huge_counts_have_the_exact_mean():
    counts, priors = np.array([0, 1, 7, 2**31 - 1], np.int32), np.float32([1, 0.3, 2.5, 0.8])
    draw = jax.vmap(lambda key: count_tables(key, jax.numpy.asarray(counts[None]), priors, None))
    tables = np.asarray(jax.jit(draw)(jax.random.split(jax.random.key(0), 4000)))
    exact = priors * (special.digamma(priors + counts) - special.digamma(priors))
    assert (np.abs(tables.mean(0) - exact) < 4 * stats.sem(tables) + 1e-5).all()


@pytest.mark.parametrize("kernel", ["blocked", "sharded"])
def test_the_other_kernels_lower_for_cuda_and_tpu(kernel):
    job = jt.LDA(40)._job(SPLIT, Options(num_chains=2, engine="jax", kernel=kernel), None, False)
    sampler, data = job.model._prepare(SPLIT, job.model._plan_of(job.run))
    place = Placement(data, 2)
    draws = place.to_devices(job.started(data).state)
    keys = place.to_devices({"keys": np.asarray(jax.random.key_data(jitted.chain_keys(0, 2)))})

    def sweep(draws, keys, data):
        states, keys = (
            jitted.unpack(sampler, draws, data, place.mesh),
            jax.random.wrap_key_data(keys),
        )
        states = jitted.run_sweeps(sampler, states, keys, data, 0, 1, place.mesh)
        return jitted.pack(sampler, states, data, place.mesh)

    export = jax.export.export(jax.jit(sweep), platforms=["cuda", "tpu"])
    exported = export(draws, keys["keys"], place.data)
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
    subprocess.run([sys.executable, "-c", ONE_JOB], cwd=ROOT, env=environment, check=True)
    assert bool(list(ours.glob("programs/*lambda*"))) == (case == "none chosen")
    assert case != "none chosen" or ours.stat().st_mode & 0o777 == 0o700
