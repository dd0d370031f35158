"""Run files of every format version keep opening."""

import json
import shutil

import numpy as np
import pytest

import jaxtext as jt
from jaxtext import storage
from jaxtext._catalogue import MODELS
from jaxtext.models.core.same_job import fingerprint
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


def names_in_format_1(fit):
    """It had no names, but for the labels of a graph's nodes."""
    if not hasattr(fit, "topic_word"):
        return None
    labels = dict(fit.graph.nodes(data="name")) if hasattr(fit, "graph") else {}
    return [labels.get(topic) or f"topic_{topic}" for topic in range(len(fit.topic_word))]


def lost(stored, now, place=""):
    """The entries of a stored record that the loaded fit would not save again."""
    if isinstance(stored, dict) and isinstance(now, dict):
        for key in stored.keys() - {"pool_size"}:
            yield from lost(stored[key], now.get(key), f"{place}/{key}")
    elif fingerprint(stored) != fingerprint(now):
        yield place


def test_a_dropped_or_changed_entry_counts_as_lost():
    stored = {"a": {"b": np.ones(2), "c": [1]}, "d": "x"}
    assert sorted(lost(stored, {"a": {"b": np.zeros(2), "c": (1,)}, "e": 0})) == ["/a/b", "/d"]


@pytest.mark.parametrize("path", FILES)
def test_a_stored_run_opens_whole_applies_and_resumes(path):
    fit, expected = jt.load(path), json.loads(path.with_suffix(".json").read_text())
    found = json.loads(json.dumps(facts(fit)))
    assert (found["model"], found["corpus"]) == (expected["model"], expected["corpus"])
    assert found["names"] == expected.get("names", names_in_format_1(fit))
    assert list(lost(storage.read(path), fit._to_record())) == []
    for name, values in expected["numbers"].items():
        np.testing.assert_allclose(found["numbers"][name], values, 1e-4, 1e-9, err_msg=name)
    assert np.isfinite(fit._apply(fit.corpus).select_dtypes("number").to_numpy(float)).all()
    if hasattr(fit, "traces"):
        longer = fit.resume(4)
        assert (longer.num_sweeps, longer.num_draws) == (fit.num_sweeps + 4, fit.num_draws + 2)
        assert longer.traces().loc[fit.traces().index].equals(fit.traces())
        assert np.isfinite(longer.traces()["log_joint"]).all()


@pytest.mark.xdist_group("pooling")
def test_a_run_stored_while_pooling_starts_again_with_the_settings_that_it_holds():
    stopped = jt.load(SAVED / "pooling-in-format-2.jaxtext")
    assert (stopped.finished, stopped.num_sweeps) == (False, 0)
    fit = stopped.resume()
    assert (fit.finished, fit.best_chain, fit.num_chains) == (True, 0, 2)
    assert fit.num_sweeps >= 400
    again = stopped.model.fit(stopped.corpus, num_chains=2, num_sweeps=1)
    first = again.traces()["log_joint"]
    assert fit.traces()["log_joint"][first.index].equals(first)
    assert "alpha_sum" not in fit.traces()


@pytest.mark.xdist_group("pooling")
def test_the_call_that_made_an_earlier_releases_checkpoint_finishes_it(tmp_path):
    stopped = jt.load(path := shutil.copy(SAVED / "pooling-in-format-2.jaxtext", tmp_path))
    call = {"num_chains": 2, "burn_in": 200, "checkpoint": path}
    with pytest.raises(FileExistsError, match="another run"):
        jt.LDA(stopped.model.num_topics, learn_priors=True).fit(stopped.corpus, **call)
    for _ in "first", "again":
        fit = jt.LDA(stopped.model.num_topics).fit(stopped.corpus, **call)
        np.testing.assert_equal(fit._run.to_record(), stopped.resume()._run.to_record())


def test_a_run_of_the_shortlist_kernel_goes_on_with_lanes():
    fit = jt.load(SAVED / "shortlist-in-format-2.jaxtext")
    longer = fit.resume(4)
    assert (longer.num_sweeps, longer._run.plan["method"]) == (12, "lanes")
    assert longer.traces().loc[fit.traces().index].equals(fit.traces())
