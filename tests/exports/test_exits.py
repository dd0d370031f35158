import csv

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import jaxtext as jt
from jaxtext.exports import datatree
from jaxtext.exports.topic_map import topic_map
from tests.report import planted
from tests.report.saved import every_model, fitted
from tests.report.staged import with_topics

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")
on_planted = pytest.mark.xdist_group("planted")


@every_model
def test_every_model_writes_its_tables_with_no_formula(name, tmp_path):
    fit = fitted(name)
    paths = jt.write_tables(fit, tmp_path / "new" / "tables")
    assert sorted(paths) == sorted((tmp_path / "new" / "tables").iterdir())
    names = {path.stem for path in paths}
    assert {"overview", "words"} < names
    assert names & {"documents", "sentences"}
    for table, needs in {"authors": "author_topic", "edges": "graph", "traces": "traces"}.items():
        assert (table in names) == hasattr(fit, needs)
    for path in paths:
        header, *rows = csv.reader(path.read_text("utf-8").splitlines())
        assert all(header)
        if path.stem == "edges":
            assert header == list(fit.edges())
        assert {len(row) for row in rows} == {len(header)}
        assert not any(cell.startswith("=") for row in rows for cell in row)


@on_planted
def test_tables_keep_topic_numbers_and_replace_nothing_unasked(tmp_path):
    fit = planted.fit()
    (tmp_path / "trends.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"trends\.csv"):
        jt.write_tables(fit, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    tables = {p.stem: pd.read_csv(p) for p in jt.write_tables(fit, tmp_path, n=4, overwrite=True)}
    rarest = tables["words"].query("topic == 0")
    assert rarest["word"].tolist() == fit.top_words(4).loc[0].tolist()
    np.testing.assert_allclose(rarest["probability"], np.sort(fit.topic_word[0])[:-5:-1])
    assert tables["overview"].set_index("topic")["share"].idxmin() == 0
    np.testing.assert_allclose(tables["documents"]["topic_0"], fit.doc_topic[:, 0])
    np.testing.assert_allclose(tables["topics_over_time"]["topic_0"], fit.topics_over_time()[0])
    assert tables["trends"]["topic"][0] == planted.topic_of("fruit")


@every_model
def test_every_model_becomes_a_datatree(name):
    fit = fitted(name)
    tree = jt.to_datatree(fit)
    for variable, values in tree["estimates"].data_vars.items():
        np.testing.assert_array_equal(values, getattr(fit, variable))
    assert ("posterior" in tree) == hasattr(fit, "traces")
    if "posterior" in tree:
        assert dict(tree["posterior"].sizes) == {"chain": fit.num_chains, "draw": fit.num_draws}
        kept = fit.traces().query("not burn_in")["log_joint"].unstack()
        np.testing.assert_array_equal(tree["sample_stats"]["lp"], kept)
        np.testing.assert_array_equal(tree["posterior"]["sweep"], kept.columns)
    else:
        assert tree["estimates"]["word"].values.tolist() == list(fit.vocabulary)


def test_an_arviz_that_reads_no_datatree_gets_advice(monkeypatch, recwarn):
    fit = fitted("lda-numba")
    jt.to_datatree(fit)  # Libraries ask for versions as they are imported.
    monkeypatch.setattr(datatree.metadata, "version", lambda _: "1.0.0")
    recwarn.clear()
    jt.to_datatree(fit)
    assert not recwarn
    monkeypatch.setattr(datatree.metadata, "version", lambda _: "0.23.4")
    with pytest.warns(UserWarning, match=r"ArviZ 0\.23\.4 .* az\.from_datatree"):
        jt.to_datatree(fit)


def test_arviz_summarises_the_traces():
    az = pytest.importorskip("arviz", reason="make test-floors installs ArviZ")
    fit = fitted("lda-numba")
    tree = jt.to_datatree(fit)
    summary = az.summary(az.from_datatree(tree) if az.__version__.startswith("0.") else tree)
    mean = fit.traces().query("not burn_in")["log_joint"].mean()
    assert float(summary.loc["log_joint", "mean"]) == pytest.approx(mean, rel=0.01)


@on_planted
def test_a_datatree_names_its_axes():
    estimates = jt.to_datatree(planted.fit())["estimates"]
    assert estimates["topic_word"].sel(word="robin").idxmax() == planted.topic_of("birds") == 0
    assert estimates["doc_topic"].sel(topic=0).idxmax().item().startswith("birds")


@on_planted
def test_a_run_still_in_burn_in_has_no_posterior():
    tree = jt.to_datatree(
        jt.LDA(3).fit(planted.corpus(), num_chains=2, num_sweeps=4, burn_in=9, num_lanes=4)
    )
    assert set(tree) == {"warmup_posterior", "estimates"}


@pytest.mark.parametrize(("num_topics", "num_words"), [(2, 5), (3, 50_000), (12, 30)])
def test_pyldavis_gets_real_coordinates_and_rows_that_sum_to_one(num_topics, num_words):
    rng = np.random.default_rng(0)
    topic_word = rng.dirichlet(np.ones(num_words), num_topics).astype(np.float32)
    topic_word[1] = topic_word[0]
    doc_topic = rng.dirichlet(np.ones(num_topics), 3).astype(np.float32)
    corpus = jt.Corpus.from_counts(np.ones((3, num_words), int) * [[1], [0], [2]])
    fit = with_topics(fitted("lda-numba"), topic_word, doc_topic, corpus)
    inputs = jt.to_pyldavis(fit)
    for name, rows in ("topic_term_dists", topic_word), ("doc_topic_dists", doc_topic[[0, 2]]):
        assert inputs[name].dtype == np.float64
        np.testing.assert_allclose(inputs[name].sum(1), 1, rtol=1e-13)
        np.testing.assert_allclose(inputs[name], rows, rtol=1e-5)
    assert inputs["doc_lengths"].tolist() == [num_words, 2 * num_words]
    assert (inputs["term_frequency"] == 3).all()
    assert (inputs["sort_topics"], inputs["start_index"]) == (False, 0)
    places = inputs["mds"](pd.DataFrame(inputs["topic_term_dists"]))
    assert (places.dtype, places.shape) == (np.float64, (num_topics, 2))
    assert np.isfinite(places).all()
    assert cdist(places, places)[0, 1] <= cdist(places, places)[0, 1:].min()


def test_the_map_puts_related_topics_side_by_side():
    rng = np.random.default_rng(0)
    families = np.repeat(np.arange(15), 3)
    own = rng.dirichlet(np.full(2000, 0.01), 45)
    places = topic_map(0.6 * own + 0.4 * rng.dirichlet(np.full(2000, 0.01), 15)[families])
    nearest = cdist(places, places).argsort(1)[:, 1]
    np.testing.assert_array_equal(families[nearest], families)


@pytest.mark.parametrize("num_topics", [1, 9])
def test_identical_topics_share_one_place(num_topics):
    np.testing.assert_array_equal(
        topic_map(np.full((num_topics, 7), 1 / 7)), np.zeros((num_topics, 2))
    )


def test_exits_name_what_they_need(tmp_path):
    with pytest.raises(TypeError, match="topics, which LSA lacks"):
        jt.to_pyldavis(fitted("lsa"))
    with pytest.raises(TypeError, match="needs a fit, not LDA"):
        jt.write_tables(jt.LDA(2), tmp_path)
