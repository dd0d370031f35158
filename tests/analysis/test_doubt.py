"""Results say how far chains, and fits, differ."""

import dataclasses
import json
import re
import warnings

import numpy as np
import pandas as pd
import pytest

import jaxtext as jt
from jaxtext.analysis.trends import topics_over_time, trends
from jaxtext.cli.app import main
from tests.report import planted, saved
from tests.report.staged import with_topics

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("planted"),
]


def changed(fit, **parts):
    return dataclasses.replace(fit, _run=dataclasses.replace(fit._run, **parts))


def twins(*, reverse=None, lose=None):
    """The planted chain beside a renumbered copy, in which a topic may run backwards or be lost."""
    fit = planted.fit()
    means = {name: mean[[fit.best_chain] * 2] for name, mean in fit._run.means.items()}
    if reverse is not None:
        means["doc_topic"][1, :, reverse] = means["doc_topic"][0, ::-1, reverse]
    if lose is not None:
        means["topic_word"][1, lose] = np.eye(fit.corpus.num_words)[fit.topic_word[lose].argmin()]
        means["doc_topic"][1, :, lose] *= 1.5
    means["topic_word"][1] = means["topic_word"][1, [2, 0, 1]]
    means["doc_topic"][1] = means["doc_topic"][1][:, [2, 0, 1]]
    return changed(fit, means=means, scores=np.array([1.0, 0.0]))


def page_data(fit, folder):
    jt.write_report(fit, folder / "r.html")
    return json.loads(re.search('id="data">(.*?)</script>', (folder / "r.html").read_text())[1])


def test_chains_that_agree_leave_no_doubt():
    table, alone = twins().trends(), twins().chain(0).trends()
    assert table["trend"].tolist() == ["rising", "flat", "falling"]
    assert set(table["doubt"]) == {""}
    assert set(alone["doubt"]) == {"not checked by a repeat run"}
    np.testing.assert_allclose(table["stderr"], alone["stderr"], rtol=0.05)


def test_intervals_span_chains_that_disagree(tmp_path):
    fit = twins(reverse=(fruit := planted.topic_of("fruit")))
    row, each = fit.trends().loc[fruit], [fit.chain(c).trends().loc[fruit] for c in (0, 1)]
    assert [one["trend"] for one in each] == ["rising", "falling"]
    assert row[["trend", "doubt", "chains"]].tolist() == [
        "flat",
        "repeat runs disagree on its size",
        2,
    ]
    assert row["low"] < each[1]["slope"] < each[0]["slope"] < row["high"]
    table = fit.topics_over_time(intervals=True)
    np.testing.assert_allclose(table["share"].unstack(), fit.topics_over_time())
    for chain in 0, 1:
        assert fit.chain(chain).topics_over_time().stack().between(table.low, table.high).all()
    assert fit.chain(0).topics_over_time(intervals=True).loc[(2000, fruit), "high"] < 0.2
    band = jt.plot_trends(fit, topics=[fruit]).collections[0].get_paths()[0].vertices
    assert band[band[:, 0] == 2000, 1].max() == table.loc[(2000, fruit), "high"] > 0.45
    entry = page_data(fit, tmp_path)["sections"][0]["entries"][fruit]
    np.testing.assert_allclose(entry["high"], table["high"].unstack()[fruit], rtol=0.01)
    jt.write_tables(fit, tmp_path)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "topic_intervals.csv")["low"], table["low"])


def test_a_topic_that_a_chain_lacks_is_flagged_everywhere(tmp_path):
    fit = twins(lose=(fruit := planted.topic_of("fruit")))
    row = fit.trends().loc[fruit]
    assert row[["trend", "doubt", "chains"]].tolist() == [
        "rising",
        "only 1 of 2 repeat runs found this topic",
        1,
    ]
    assert row["high"] == fit.chain(0).trends().loc[fruit, "high"]
    flagged = fit.topics_over_time(intervals=True).query("doubt != ''")
    assert set(flagged.index.get_level_values("topic")) == {fruit}
    assert (
        "only 1 of 2 repeat runs found this topic"
        in jt.plot_trends(fit, topics=[fruit]).lines[0].get_label()
    )
    assert page_data(fit, tmp_path)["sections"][0]["entries"][fruit]["doubt"] == row["doubt"]
    with pytest.warns(jt.ConvergenceWarning, match=f"Chain 1 has no .* of topic {fruit}:"):
        assert fit.chain(1).topics().query("overlap < 0.5").index.tolist() == [fruit]
    with pytest.warns(jt.ConvergenceWarning, match=f"of topic {fruit}:"):
        assert len(fit.assignments) == 2
    with pytest.warns(jt.ConvergenceWarning, match=f"Some draws have no .* of topic {fruit}:"):
        assert fit.chain(1).posterior(2).overlap[:, fruit].max() < 0.5
    with warnings.catch_warnings(action="error"):
        fit.chain(0), twins().chain(1), fit.trends()


def test_one_chain_in_forty_does_not_set_an_interval_and_a_lone_document_has_one():
    topics = planted.fit()._topics
    own = topics.chains[topics.described]
    chains = dict(enumerate([own] * 39 + [own._replace(doc_topic=own.doc_topic[::-1])]))
    assert trends(dataclasses.replace(topics, chains=chains))["trend"].equals(
        trends(topics)["trend"]
    )
    dated = dataclasses.replace(topics, corpus=topics.corpus.replace(time=range(60)))
    table = topics_over_time(dated, intervals=True)
    assert (table["high"] - table["low"] > 0.3).all()


def test_the_nodes_of_graphs_are_matched_across_chains():
    fit = saved.fitted("hpam")
    fit = dataclasses.replace(fit, corpus=fit.corpus.replace(time=range(len(fit.corpus))))
    means = {name: mean[[0] * fit.num_chains] for name, mean in fit._run.means.items()}
    state = {name: array[[0] * fit.num_chains] for name, array in fit._run.state.items()}
    assert fit.num_chains > 1
    assert set(changed(fit, means=means, state=state).trends()["chains"]) == {fit.num_chains}
    assert len(fit.align(saved.fitted("hlda"))) > 1


def test_align_matches_words_by_spelling_across_vocabularies_and_sizes():
    fit = planted.fit()
    words = [*fit.vocabulary[:0:-1], "zebra"]
    corpus = dataclasses.replace(fit.corpus, vocabulary=words)
    topics = fit.topic_word[[2, 0], ::-1]
    other = with_topics(fit, topics, corpus=corpus)
    table = fit.align(other)
    assert table.columns.tolist() == ["topic", "other", "overlap"]
    assert table[["topic", "other"]].to_numpy().tolist() == [[0, 1], [2, 0]]
    np.testing.assert_allclose(table["overlap"], 1 - fit.topic_word[[0, 2], 0])
    assert other.align(fit)["other"].tolist() == [2, 0]
    with pytest.raises(TypeError, match="another fit with topics"):
        fit.align(fit.model)
    foreign = dataclasses.replace(corpus, vocabulary=[f"{word}!" for word in words])
    with pytest.raises(ValueError, match="share no word"):
        fit.align(with_topics(fit, topics, corpus=foreign))


@pytest.mark.parametrize("num_chains", [1, 2])
def test_a_climbing_log_joint_is_not_converged_anywhere(num_chains, tmp_path, capsys):
    level = planted.fit()
    level = dataclasses.replace(level, _run=level._run.split(2 // num_chains)[0])
    assert "Not converged" not in level._verdict(level.diagnostics()) + level._repr_html_()
    trace = level._run.traces["log_joint"]
    fit = changed(level, traces={"log_joint": trace + 50 * np.arange(trace.shape[1])})
    for ask in fit.diagnostics, lambda: fit.resume(0), lambda: fit.posterior(1):
        with pytest.warns(jt.ConvergenceWarning, match="Not converged: run longer"):
            ask()
    assert "Not converged: run longer" in fit._repr_html_()
    jt.write_report(fit, tmp_path / "report.html")
    assert "Not settled: the results were still" in (tmp_path / "report.html").read_text("utf-8")
    fit.save(tmp_path / "run.jaxtext")
    with pytest.raises(SystemExit):
        main(["topics", str(tmp_path / "run.jaxtext")])
    assert "Not converged: run longer" in capsys.readouterr().err
