"""What every model promises. A model joins by adding a case to a file in cases/."""

import copy
import dataclasses
import functools
import pickle
import zipfile

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import jaxtext as jt
from experiments.cuda.emulator import pretend
from jaxtext import storage
from jaxtext.inference import jitted
from jaxtext.inference.plans import Options
from jaxtext.models.core.sampled import SampledModel
from jaxtext.ops.cuda import checks, compiler, launch
from tests.contract.case import all_cases

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")

CASES = all_cases()


def cases(names):
    # A case stays on one worker, which then compiles its kernel once.
    grouped = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names]
    return pytest.mark.parametrize("name", grouped)


every_model = cases(CASES)
every_sampler = cases(name for name in CASES if isinstance(CASES[name].model(), SampledModel))


def run(name, corpus=None, model=None, **changes):
    case = CASES[name]
    model = model or case.model()
    schedule = {"num_chains": 2, "num_sweeps": 10, "burn_in": 2, "thin": 2}
    options = (schedule if isinstance(model, SampledModel) else {}) | case.options | changes
    return model.fit(case.corpus() if corpus is None else corpus, **options)


fitted = functools.cache(run)


def assert_same(first, second):
    np.testing.assert_equal(first._result_record(), second._result_record())
    pd.testing.assert_frame_equal(first._overview(), second._overview())


@every_model
def test_a_saved_fit_opens_whole(name, tmp_path):
    fit = fitted(name)
    fit.save(tmp_path / "run.jaxtext")
    loaded = jt.load(tmp_path / "run.jaxtext")
    assert_same(fit, loaded)
    np.testing.assert_equal(loaded.corpus._to_record(), fit.corpus._to_record())
    pd.testing.assert_frame_equal(loaded._apply(fit.corpus), fit._apply(fit.corpus))
    with pytest.raises(FileExistsError, match="overwrite"):
        fit.save(tmp_path / "run.jaxtext")


@every_model
def test_truncated_and_later_files_get_clear_errors(name, tmp_path, monkeypatch):
    path = tmp_path / "run.jaxtext"
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        fitted(name).save(path)
    with pytest.raises(ValueError, match="upgrade jaxtext"):
        jt.load(path)
    assert all(member.endswith((".npy", ".json")) for member in zipfile.ZipFile(path).namelist())
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ValueError, match="damaged"):
        jt.load(path)


@every_model
def test_models_and_fits_copy_and_cannot_be_changed(name):
    fit = fitted(name)
    for copied in pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit):
        assert_same(fit, copied)
    np.testing.assert_equal(clone(fit.model)._settings(), CASES[name].model()._settings())
    for frozen in fit, fit.model:
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(frozen, dataclasses.fields(frozen)[0].name, None)


@every_model
def test_new_documents_keep_their_rows_in_any_batch(name):
    fit = fitted(name)
    corpus = fit.corpus
    whole = fit._apply(corpus)
    assert len(whole) == (
        len(corpus) if corpus.sentences is None else corpus.sentences.doc_offsets[-1]
    )
    parts = pd.concat([fit._apply(corpus[:2]), fit._apply(corpus[2:])])
    pd.testing.assert_frame_equal(
        parts.reset_index(drop=True), whole.reset_index(drop=True), atol=1e-6
    )
    assert np.isfinite(whole.select_dtypes("number").to_numpy(float)).all()


@every_model
def test_a_corpus_without_tokens_is_refused(name):
    corpus = CASES[name].corpus()
    with pytest.raises(ValueError, match="at least one token"):
        run(name, corpus[corpus.lengths == 0])
    with pytest.raises(TypeError, match="Corpus"):
        run(name, ["not a corpus"])


@every_model
def test_fits_print_in_a_notebook(name):
    assert type(fitted(name).model).__name__ in repr(fitted(name))
    assert "<table" in fitted(name)._repr_html_()
    assert "<script" not in fitted(name)._repr_html_()


@every_sampler
def test_a_seed_fixes_the_draws_and_another_compiles_nothing(name):
    fit = fitted(name)
    compiled = jitted.run_sweeps._cache_size()
    assert_same(fit, run(name, seed=0))
    other = run(name, seed=1)
    assert not np.array_equal(other.traces()["log_joint"], fit.traces()["log_joint"])
    assert jitted.run_sweeps._cache_size() == compiled


@every_sampler
def test_five_sweeps_saved_and_five_more_equal_ten(name, tmp_path):
    run(name, num_sweeps=5).save(tmp_path / "half.jaxtext")
    assert_same(jt.load(tmp_path / "half.jaxtext").resume(extra_sweeps=5), fitted(name))


@every_sampler
def test_short_chains_warn(name):
    with pytest.warns(jt.ConvergenceWarning, match="too few"):
        fit = run(name, num_sweeps=3)
    with pytest.warns(jt.ConvergenceWarning, match="too few"):
        assert "log_joint" in fit.diagnostics().index


@pytest.mark.slow  # tests/samplers/test_traces.py traces the same sweeps
@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@cases(n for n, c in CASES.items() if isinstance(c.model(), SampledModel) and "numba" not in n)
def test_the_sweep_that_an_accelerator_gets_lowers_for_it(name, platform, monkeypatch):
    fit, kernel_name = fitted(name), CASES[name].options.get("kernel", "auto")
    # make test-cuda compiles the kernels themselves.
    monkeypatch.setattr(compiler, "ptx", lambda source: "")
    monkeypatch.setattr(checks, "_passes", lambda *_: True)
    with pretend(platform, "lowering"):
        plan = fit.model._plan(fit.corpus, Options(2, engine="jax", kernel=kernel_name))
        kernel, data = fit.model._prepare(fit.corpus, plan)

        def sweep(draws, keys):
            states = jitted.unpack(kernel, draws, data)
            return jitted.pack(kernel, jitted.run_sweeps(kernel, states, keys, data, 0, 1), data)

        traced = jax.jit(sweep).trace(fit._run.state, jitted.chain_keys(0, 2))
        program = traced.lower(lowering_platforms=(platform,)).as_text()
    assert "callback" not in program
    assert (launch.TARGET in program) == (platform == "cuda")
