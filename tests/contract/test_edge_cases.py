"""Inputs on which other libraries have failed, for every model that they apply to."""

import dataclasses
import os
import subprocess
import sys
import threading
import time
from itertools import pairwise
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxtext as jt
from jaxtext import storage
from jaxtext._catalogue import MODELS
from jaxtext.cli.app import main
from jaxtext.inference import driver, jitted
from jaxtext.ops.cpu import threads
from tests.contract.inputs import fingerprints
from tests.contract.test_contract import (
    CASES,
    assert_same,
    cases,
    every_model,
    every_sampler,
    fitted,
    run,
)

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")

TESTS = Path(__file__).parents[1]
KINDS = {name: case.model()._name for name, case in CASES.items()}
WITH_TOPICS = "lda", "author-topic", "graph-lda", "hlda", "hpam"
ON_THREADS = "lda-numba", "author-topic-numba", "hlda-numba", "graph-lda-numba"


def test_every_model_has_a_case():
    assert set(KINDS.values()) == set(MODELS)


@every_model
def test_rows_keep_their_order_and_ids_and_an_empty_one_is_flagged(name):
    corpus = fitted(name).corpus
    table = fitted(name)._apply(corpus)
    if corpus.sentences is None:
        assert tuple(table.index) == corpus.ids
        assert table["empty"].tolist() == (corpus.lengths == 0).tolist()
    else:
        ids = np.repeat(corpus.ids, np.diff(corpus.sentences.doc_offsets))
        assert table.index.get_level_values("id").tolist() == ids.tolist()


@pytest.mark.slow
def test_the_hash_seed_changes_no_models_inputs():
    other = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    printed = subprocess.check_output(
        [sys.executable, "-m", "tests.contract.inputs"],
        cwd=TESTS.parent,
        env=os.environ | {"PYTHONHASHSEED": other},
        text=True,
    )
    assert printed.splitlines() == fingerprints()


@cases(ON_THREADS)
@pytest.mark.slow
def test_one_or_two_threads_give_identical_draws(name, monkeypatch):
    used, for_each, fits = set(), threads.for_each, []

    def watched(work, *sizes):
        for_each(lambda job: (used.add(threading.get_ident()), time.sleep(1e-3), work(job)), *sizes)

    monkeypatch.setattr(threads, "for_each", watched)
    monkeypatch.setattr(threads, "_TOKENS_FOR_THREADS", 0)
    # With one chain and many lanes, two threads share each sweep.
    options = {"num_chains": 1, "num_lanes": 16} if name == ON_THREADS[0] else {}
    for count in 1, 2:
        monkeypatch.setattr(threads, "num_threads", lambda count=count: count)
        fits.append(run(name, **options))
    assert len(used) > 1
    assert_same(*fits)


@every_sampler
def test_tiny_priors_give_finite_rows_and_compile_nothing(name):
    model = fitted(name).model
    priors = {"alpha", "beta", "unlabelled_weight"} & model.get_params().keys()
    compiled = jitted.run_sweeps._cache_size()
    fit = run(name, model=dataclasses.replace(model, **dict.fromkeys(priors, 1e-6)))
    assert jitted.run_sweeps._cache_size() == compiled
    assert np.isfinite(fit.traces()["log_joint"]).all()
    assert np.isfinite(fit._apply(fit.corpus).select_dtypes("number").to_numpy(float)).all()
    tables = [name for name in ("topic_word", "label_word", "author_word") if name in dir(fit)]
    np.testing.assert_allclose(getattr(fit, tables[0]).sum(1), 1)


@every_sampler
def test_more_draws_take_no_more_memory(name, monkeypatch):
    held, record = [], driver._Chains.record

    def measure(chains):
        record(chains)
        means = chains.engine.result(last=False)[1].values() if chains.origin.on_host else ()
        held.append(sum(array.nbytes for array in (*jax.live_arrays(), *means)))

    monkeypatch.setattr(driver._Chains, "record", measure)
    run(name, num_sweeps=30, burn_in=0, thin=1)
    assert 0 < held[29] <= held[9]


@cases(name for name, kind in KINDS.items() if kind in WITH_TOPICS)
def test_topics_keep_their_numbers_and_finite_scores_in_every_exit(name):
    fit = fitted(name)
    best = fit.vocabulary[fit.topic_word.argmax(1)]
    labels = fit.topic_names if "informed" in name else range(len(best))
    assert fit.top_words(1)[1].to_dict() == dict(zip(labels, best, strict=True))
    shares = fit.document_topics().iloc[:, -len(best) :]
    np.testing.assert_array_equal(shares, fit.doc_topic)
    np.testing.assert_allclose(jt.to_pyldavis(fit)["topic_term_dists"], fit.topic_word)
    with pytest.warns(UserWarning, match="reference lacks"):
        scores = jt.coherence(fit, ["apple pear", "pear plum"])
    assert scores.index.tolist() == list(labels)
    assert np.isfinite(scores).all()


@cases(["graph-lda", "graph-lda-numba", "hlda", "hlda-numba", "hpam"])
def test_a_new_documents_path_starts_at_the_root_and_uses_real_edges(name):
    fit = fitted(name)
    for path in fit.paths(fit.corpus)["path"]:
        assert fit.graph.in_degree(path[0]) == 0
        assert set(pairwise(path)) <= set(fit.graph.edges)


@cases(name for name, case in CASES.items() if case.corpus().sentences is not None)
def test_sentences_of_one_label_are_refused(name):
    with pytest.raises(ValueError, match="from 2 to"):
        run(name, jt.Corpus.from_sentences([["One word.", "Two words."]], labels=[["x", "x"]]))


@every_sampler
def test_a_forged_index_never_reaches_a_kernel(name, tmp_path):
    fitted(name).save(path := tmp_path / "run")
    record = storage.read(path)
    state = record["result"]["run"]["state"]
    accepted = []
    for key, array in list(state.items()):
        forgeries = [array[..., None], array[:1]]
        if array.dtype.kind in "iu":
            forgeries += [array.astype(np.int64) + change for change in (10**6, -(10**6))]
        for number, state[key] in enumerate(forgeries):
            storage.write(path, record, overwrite=True)
            try:
                jt.load(path)
            except ValueError as error:
                assert "damaged" in str(error)
            else:
                accepted.append((key, number))
        state[key] = array
    assert accepted == []


@every_model
def test_the_command_line_shows_and_reports_a_saved_run(name, tmp_path, capsys):
    fitted(name).save(tmp_path / "run.jaxtext")
    for command in "topics", "report":
        with pytest.raises(SystemExit) as stop:
            main([command, str(tmp_path / "run.jaxtext")])
        assert stop.value.code == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + len(fitted(name)._overview())
    assert MODELS[KINDS[name]] in (tmp_path / "run.html").read_text("utf-8")
