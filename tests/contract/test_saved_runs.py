"""Run files of every format version keep opening."""

import json

import numpy as np
import pytest

import jaxtext as jt
from jaxtext import storage
from jaxtext._catalogue import MODELS
from tests.contract.write_saved_runs import SAVED, facts

FILES = [
    pytest.param(
        path, id=f"{path.parent.name}-{path.stem}", marks=pytest.mark.xdist_group(path.stem)
    )
    for path in sorted(SAVED.glob("*/*.jaxtext"))
]


def test_every_model_has_a_file_in_the_current_format():
    files = SAVED.glob(f"format-{storage.FORMAT_VERSION}/*.jaxtext")
    assert {storage.read(path)["model"] for path in files} == set(MODELS)


@pytest.mark.parametrize("path", FILES)
def test_a_stored_run_opens_whole_applies_and_resumes(path):
    fit, expected = jt.load(path), json.loads(path.with_suffix(".json").read_text())
    found = json.loads(json.dumps(facts(fit)))
    assert (found["model"], found["corpus"]) == (expected["model"], expected["corpus"])
    assert found["names"] == expected.get("names", found["names"])
    for name, values in expected["numbers"].items():
        np.testing.assert_allclose(found["numbers"][name], values, 1e-4, 1e-9, err_msg=name)
    assert np.isfinite(fit._apply(fit.corpus).select_dtypes("number").to_numpy(float)).all()
    if hasattr(fit, "resume"):
        longer = fit.resume(4)
        assert (longer.num_sweeps, longer.num_draws) == (fit.num_sweeps + 4, fit.num_draws + 2)
        assert longer.traces().loc[fit.traces().index].equals(fit.traces())
        assert np.isfinite(longer.traces()["log_joint"]).all()


@pytest.mark.xdist_group("pooling")
def test_a_run_stored_while_pooling_resumes():
    stopped = jt.load(SAVED / "pooling-in-format-2.jaxtext")
    assert (stopped.finished, len(stopped._run.pending["members"])) == (False, 16)
    fit = stopped.resume()
    assert (fit.finished, fit.best_chain, fit.num_chains) == (True, 0, 2)
    assert fit.num_sweeps >= 400
