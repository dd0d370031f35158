"""Which kernel a job gets on which machine, and what happens when the best one cannot run."""

import warnings
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import jaxtext as jt
from experiments.cuda.emulator import pretend
from jaxtext.inference.plans import Options
from jaxtext.ops import backend
from jaxtext.ops.cuda import checks, compiler
from tests.contract.cases.topics import corpus
from tests.contract.test_contract import assert_same
from tests.gpu import emulator

pytestmark = [
    pytest.mark.xdist_group("fused"),
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
]
FIT = {"num_chains": 2, "num_sweeps": 10, "burn_in": 2, "thin": 2}


def method(model, **options):
    return model._plan(corpus(), Options(2, **options)).method


@pytest.mark.parametrize("model", [jt.LDA(3), jt.AuthorTopic(3), jt.HPAM(1)], ids=type)
def test_each_kind_of_device_gets_its_own_default(model):
    with emulator(), warnings.catch_warnings(action="error"):
        assert method(model) == method(model, engine="jax") == "fused"
        assert method(model, kernel="lanes") == "lanes"
        assert method(model, engine="numba") == "tiles"
    for platform, expected in ("tpu", "blocked"), ("rocm", "blocked"), ("cpu", "tiles"):
        with pretend(platform):
            assert method(model) == expected
            with pytest.warns(RuntimeWarning, match="needs an NVIDIA GPU"):
                assert method(model, kernel="fused") == expected


def test_more_topics_than_the_fused_kernel_holds_go_to_a_plain_one():
    with emulator():
        assert method(jt.LDA(2049)) == "blocked"
        with pytest.warns(RuntimeWarning, match="at most 2,048 topics"):
            assert method(jt.LDA(2049), kernel="fused") == "blocked"
    with pytest.raises(ValueError, match="only in JAX"):
        method(jt.LDA(3), kernel="fused", engine="numba")


@pytest.mark.parametrize(
    ("version", "capability", "platform", "supported"),
    [
        ("PJRT C API\ncuda 13000", "7.5", "cuda", True),
        ("PJRT C API\ncuda 13000", "12.0", "cuda", True),
        ("PJRT C API\ncuda 12090", "7.0", "cuda", False),
        ("PJRT C API\nrocm 70000", "gfx942", "rocm", False),
    ],
)
def test_gpus_are_told_apart(version, capability, platform, supported, monkeypatch):
    client = SimpleNamespace(platform_version=version)
    device = SimpleNamespace(platform="gpu", client=client, compute_capability=capability)
    monkeypatch.setattr(backend, "local_devices", lambda: [device])
    assert (backend.platform(), checks.supported()) == (platform, supported)


@pytest.mark.slow
def test_a_kernel_that_does_not_load_warns_once_and_the_fit_goes_on(monkeypatch):
    def missing(source):
        raise OSError("libnvrtc.so: cannot open shared object file")

    with emulator(("a new", "machine")), monkeypatch.context() as patch:
        patch.setattr(compiler, "ptx", missing)
        with pytest.warns(RuntimeWarning, match="plain JAX kernel.*libnvrtc.so: cannot open"):
            fit = jt.LDA(3).fit(corpus(), **FIT)
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            assert_same(fit, jt.LDA(3).fit(corpus(), **FIT))
    assert fit._run.plan["method"] == "blocked"
    assert np.isfinite(fit.traces()["log_joint"]).all()


@pytest.mark.slow
def test_a_fused_run_resumes_unbroken_on_a_gpu_and_goes_on_without_one(tmp_path):
    model, path = jt.LDA(3), tmp_path / "run"
    with emulator():
        whole = model.fit(corpus(), **FIT)
        model.fit(corpus(), **FIT | {"num_sweeps": 5}, checkpoint=path)
        assert_same(jt.load(path).resume(5), whole)
    with pretend("cpu"), pytest.warns(RuntimeWarning, match="default kernel here"):
        longer = model.fit(corpus(), **FIT, checkpoint=path)
    np.testing.assert_array_equal(longer.traces().loc[0][:3], whole.traces().loc[0][:3])
    assert (longer.num_sweeps, jt.load(path)._run.plan["method"]) == (10, "fused")


@pytest.mark.slow
def test_a_checkpoint_keeps_its_kernel_when_the_default_has_changed(tmp_path):
    model, lanes = jt.LDA(3), {"engine": "jax", "kernel": "lanes", "num_lanes": 4}
    with emulator():
        model.fit(corpus(), **FIT | {"num_sweeps": 5}, **lanes, checkpoint=tmp_path / "run")
        with pytest.raises(FileExistsError, match="another run"):
            model.fit(corpus(), **FIT, kernel="blocked", checkpoint=tmp_path / "run")
        resumed = model.fit(corpus(), **FIT, checkpoint=tmp_path / "run")
        assert_same(resumed, model.fit(corpus(), **FIT, **lanes))


@pytest.mark.parametrize(
    "model", [jt.LDA(1000), jt.GraphLDA(3, 500), jt.HLDA(3, 500), jt.HPAM(500)], ids=type
)
def test_a_chain_must_fit_on_one_device_however_many_there_are(model, monkeypatch):
    words = jt.Corpus.from_tokens([[str(word) for word in range(5000)]])
    plan = model._plan(words, Options(1, engine="jax"))

    def fits(num_chains, num_devices, megabytes):
        stats = {"bytes_limit": megabytes * 1e6}
        device = SimpleNamespace(process_index=jax.process_index(), memory_stats=lambda: stats)
        monkeypatch.setattr(backend, "devices", lambda: [device] * num_devices)
        try:
            model._check_size(words, plan, num_chains)
        except MemoryError as error:
            return "on each device" not in str(error)
        return True

    assert not fits(1, 8, 40)
    assert fits(8, 8, 140)
    assert not fits(17, 8, 140)


def test_nvrtc_is_found_without_its_development_package(monkeypatch):
    def load(name):
        if name != "libnvrtc.so.13":
            raise OSError(name)
        return name

    monkeypatch.setattr("sys.path", [])
    monkeypatch.setattr(compiler.ctypes, "CDLL", load)
    assert compiler._nvrtc.__wrapped__() == "libnvrtc.so.13"
