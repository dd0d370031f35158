"""Names, merges and drops reach every result."""

import functools
import json

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import jaxtext as jt
from jaxtext import storage
from tests.analysis.test_doubt import changed, page_data, twins
from tests.report import planted

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("planted"),
]
close = functools.partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-9)


@functools.cache
def fit(model=jt.LDA):
    corpus = planted.corpus()
    corpus = corpus.replace(authors=[[label, "all"] for label in corpus.labels])
    return model(4).fit(corpus, num_chains=2, num_sweeps=60, num_lanes=4)


both = pytest.mark.parametrize("model", [jt.LDA, jt.AuthorTopic])


def test_a_name_serves_as_a_number_and_the_old_fit_is_unchanged():
    named = fit(jt.AuthorTopic).rename({1: "Space"}).rename({"space": "Sky", 0: " Outer\nspace"})
    assert named.topic_names == ("Outer space", "Sky", "topic_2", "topic_3")
    assert fit(jt.AuthorTopic).topic_names[1] == "topic_1"
    assert named.top_documents("Sky").equals(named.top_documents(1))
    assert named.topic_authors("Sky").equals(named.topic_authors("topic_1"))
    assert named.rename({0: "Sky", 1: "Sea"}).topic_names[:2] == ("Sky", "Sea")
    assert named.merge(["Sky", 3, 0]).topic_names == ("Outer space + Sky", "topic_1")
    assert named.drop("Outer space").topic_names == ("Sky", "topic_1", "topic_2")
    assert named.rename({0: None, 1: "topic_1"}).topics().equals(fit(jt.AuthorTopic).topics())


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda f: f.rename({0: "space"}), "'Space' is given twice, to topics 0 and 1"),
        (lambda f: f.merge([2, 3], name="Space"), "'Space' is given twice, to topics 1 and 2"),
        (lambda f: f.rename({1: "A", "Space": "B"}), "Topic 1 is given twice"),
        (lambda f: f.rename({0: "topic_2"}), "would pass for a number"),
        (lambda f: f.rename({0: " "}), "must be some text"),
        (lambda f: f.rename({4: "A"}), "at most 3"),
        (lambda f: f.drop(["Spice"]), "did you mean 'Space'"),
        (lambda f: f.drop(range(4)), "every topic"),
        (lambda f: f.merge([1]), "two or more"),
    ],
)
def test_bad_edits_are_named(edit, message):
    with pytest.raises(ValueError, match=message):
        edit(fit().rename({1: "Space"}))


def test_names_reach_every_table(tmp_path):
    named = fit(jt.AuthorTopic).rename({0: "=Space", 2: "time"})
    assert named.topics()["name"].tolist() == ["=Space", "topic_1", "time", "topic_3"]
    for table in named.trends(), named.author_topics("all"), named.topics_over_time(intervals=True):
        assert set(table.query("topic == 0")["name"]) == {"=Space"}
    assert named.align(named.drop(1)).iloc[1].tolist()[:4] == [2, "time", 1, "time"]
    for index in named.top_words().index, jt.coherence(named).index, jt.exclusivity(named).index:
        assert tuple(index) == named.topic_names
    documents = named.document_topics()
    assert documents["top_name"].tolist() == [named.topic_names[k] for k in documents["top_topic"]]
    close(documents["=Space"], named.doc_topic[:, 0])
    for path in jt.write_tables(named, tmp_path):
        if path.stem not in ("traces", "diagnostics"):
            assert path.read_text().count("=Space") == path.read_text().count("'=Space") > 0
    assert "time,'=Space,topic_1,time (topic)," in (tmp_path / "topics_over_time.csv").read_text()


def test_names_stay_text_in_plots_exports_and_the_report(tmp_path):
    name = "_$\\x$</script>"
    named = fit().rename({0: name})
    plots = jt.plot_topics, jt.plot_stability, jt.plot_trends
    axes = [plot(named, topics=[name]) for plot in plots]
    for ax in *axes, jt.plot_words(named, name), jt.plot_topic_map(named):
        texts = [text for text in ax.findobj(pyplot.Text) if "script" in text.get_text()]
        assert min(text.get_window_extent().width for text in texts) > 0
    pyplot.close("all")
    assert page_data(named, tmp_path)["sections"][0]["entries"][0]["name"] == name
    options = json.dumps(jt.to_pyldavis(named)["plot_opts"])
    assert "script" in options
    assert "<" not in options
    pytest.importorskip("xarray")
    close(jt.to_datatree(named)["estimates"]["topic_word"].sel(topic=name), named.topic_word[0])


@both
def test_a_merge_sums_shares_and_weights_words(model):
    old, new = fit(model), fit(model).merge([3, 1])
    sums = np.eye(3)[[0, 1, 2, 1]]
    close(new.doc_topic, old.doc_topic @ sums)
    close(new.alpha, old.alpha @ sums)
    close(new.transform(old.corpus[:3]), old.transform(old.corpus[:3]) @ sums)
    close(
        new.topic_share[:, None] * new.topic_word,
        sums.T @ (old.topic_share * old.topic_word.T).T,
    )
    assert (new.assignments == sums.argmax(1)[old.assignments]).all()
    assert new.topics()["parts"].tolist() == ["0", "1 3", "2"]
    # Shrinkage is undone for the merged topic as a whole, which is nearly the sum of its parts.
    slopes = [fit.trends()["slope"].sort_index() for fit in (new, old)]
    np.testing.assert_allclose(slopes[0], slopes[1] @ sums, rtol=0.01)
    close(new.chain(1).doc_topic, old.chain(1).doc_topic @ sums)
    before, after = (each.posterior(4, thin=1, all_chains=True) for each in (old, new))
    close(after.doc_topic, before.doc_topic @ sums)
    close(after.topic_word[:, [0, 2]], before.topic_word[:, [0, 2]])
    assert jt.perplexity(new.drop(0), old.corpus[:3]) == jt.perplexity(old, old.corpus[:3])


def test_topics_that_chains_divide_differently_are_stable_once_merged():
    pair = twins()
    topic_word, share = (pair._run.means[name].copy() for name in ("topic_word", "topic_share"))
    topic_word[1], share[1] = topic_word[0], share[0]
    moved = 0.3 * share[0, 2]
    topic_word[1, 1] = share[0, 1] * topic_word[0, 1] + moved * topic_word[0, 2]
    share[1, 1:] += moved, -moved
    pair = changed(pair, means=pair._run.means | {"topic_word": topic_word, "topic_share": share})
    topic_word = topic_word / topic_word.sum(2, keepdims=True)
    pair = changed(pair, means=pair._run.means | {"topic_word": topic_word})
    assert pair.topics().loc[1, "stability"] < 0.9
    close(pair.merge([1, 2]).topics()["stability"], 1)


def test_a_drop_leaves_shares_of_the_rest_and_flags_documents_with_nothing_left():
    old = planted.fit()
    alone = np.array([0.1, 0.1, 30.1], np.float32) / 30.3
    doc_topic = old._run.means["doc_topic"].copy()
    doc_topic[:, 0] = alone
    old = changed(old, means=old._run.means | {"doc_topic": doc_topic})
    new = old.drop([2])
    close(new.topic_word, old.topic_word[:2])
    close(new.doc_topic, old.doc_topic[:, :2] / old.doc_topic[:, :2].sum(1, keepdims=True))
    close(new.topic_share, old.topic_share[:2] / old.topic_share[:2].sum())
    table = new.document_topics()
    assert table.iloc[0][["tokens", "empty", "dropped"]].tolist() == [30, True, 1]
    assert abs(table["dropped"].mean() - old.topic_share[2]) < 0.03
    assert table.index[0] not in set(new.top_documents(0, 60)["id"])
    counted = new.topics_over_time(intervals=True).query("topic == 0")["documents"].sum()
    assert counted == len(jt.to_pyldavis(new)["doc_lengths"]) == (~table["empty"]).sum()
    words = old.top_words(2).to_numpy()
    fresh = new.document_topics([list(words[2, 1:]) * 5, list(words[0]) * 5])
    assert fresh["empty"].tolist() == [True, False]


def test_authors_follow_a_merge_with_intervals_of_their_own():
    old = fit(jt.AuthorTopic)
    new = old.merge([0, 1, 2])
    close(new.author_topic[:, 1], old.author_topic[:, 3])
    ours, theirs = new.author_topics("all").loc[1], old.author_topics("all").loc[3]
    assert 0.5 < (ours["high"] - ours["low"]) / (theirs["high"] - theirs["low"]) < 2
    close(old.merge(range(4)).similar_authors("all")["divergence"], 0)


@both
def test_curation_is_saved_and_survives_a_change_of_best_chain(model, tmp_path):
    path, named = tmp_path / "run.jaxtext", fit(model).merge([0, 2], name="A").drop([1])
    overtaken = changed(named, scores=-named._run.scores)
    overtaken.save(path)
    pd.testing.assert_frame_equal(jt.load(path).topics(), named.topics())
    jt.load(path).resume(4, checkpoint=path)
    assert jt.load(path).topic_names == ("A", "topic_1")
    with pytest.raises(FileExistsError, match="another run"):
        fit(model).resume(8, checkpoint=path)


def test_resuming_warns_if_a_named_topic_becomes_another():
    means = fit()._run.means
    topic_word = np.roll(means["topic_word"], 7, axis=2)
    stale = changed(fit(), means=means | {"topic_word": topic_word}).rename({0: "Space"})
    with pytest.warns(jt.ConvergenceWarning, match="Topic Space.* now shares under half"):
        stale.resume(300)


@pytest.mark.parametrize(
    "forged", [{"chain": 2}, {"groups": [[0], [0], [1], [2]]}, {"groups": 3}, {"names": [1]}]
)
def test_a_forged_curation_is_refused(forged, tmp_path):
    fit().rename({0: "A"}).save(path := tmp_path / "run.jaxtext")
    record = storage.read(path)
    record["result"]["curation"] |= forged
    storage.write(path, record, overwrite=True)
    with pytest.raises(ValueError, match="damaged"):
        jt.load(path)
