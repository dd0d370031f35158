import dataclasses

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.spatial.distance import pdist

import jaxtext as jt
from jaxtext.report.plots.bubbles import bubbles
from tests.report import planted
from tests.report.saved import every_model, fitted

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")
on_planted = pytest.mark.xdist_group("planted")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def bars(ax):
    names = [label.get_text() for label in ax.get_yticklabels()]
    return dict(zip(names, ax.containers[0].datavalues, strict=True))


@every_model
def test_each_plot_draws_or_names_what_the_model_lacks(name):
    fit, ax = fitted(name), pyplot.subplots()[1]
    for plot, needs in (jt.plot_topics, "doc_topic"), (jt.plot_traces, "traces"):
        if hasattr(fit, needs):
            assert plot(fit, ax) is ax
            assert ax.has_data()
        else:
            with pytest.raises(TypeError, match=f"{type(fit.model).__name__} lacks"):
                plot(fit, ax)


@on_planted
def test_topics_keep_their_numbers_in_every_plot():
    fit = planted.fit()
    table = fit.topics(5)
    names = [f"{topic}: {words}" for topic, words in table["words"].items()]
    assert (
        list(bars(jt.plot_topics(fit)).items())
        == list(zip(names, table["share"], strict=True))[::-1]
    )
    assert bars(jt.plot_stability(fit)) == dict(zip(names, table["stability"], strict=True))
    assert list(bars(jt.plot_topics(fit, topics=[0]))) == names[:1]
    ax = jt.plot_topic_map(fit)
    assert [text.get_text() for text in ax.texts] == ["0", "1", "2"]
    areas = np.array([circle.radius**2 for circle in ax.patches])
    np.testing.assert_allclose(areas / areas.sum(), fit.topic_share)
    assert list(bars(jt.plot_words(fit, 0, n=7))) == fit.top_words(7).loc[0].tolist()
    assert set(bars(jt.plot_words(fit, 0, n=6, relevance=0))) == set(planted.THEMES["birds"])


@on_planted
@pytest.mark.parametrize("time", [None, pd.date_range("2020", periods=60, freq="W")])
def test_trends_show_rising_and_falling_topics(time):
    fit = planted.fit()
    if time is not None:
        fit = dataclasses.replace(fit, corpus=fit.corpus.replace(time=time))
    lines = {int(line.get_label()[0]): line for line in jt.plot_trends(fit).lines}
    styles = {theme: lines[planted.topic_of(theme)].get_linestyle() for theme in planted.THEMES}
    assert styles == {"fruit": "-", "tools": "--", "birds": ":"}
    np.testing.assert_array_equal(lines[0].get_ydata(), fit.topics_over_time()[0])


@on_planted
def test_traces_have_a_line_for_each_chain():
    lines, traces = jt.plot_traces(planted.fit()).lines, planted.fit().traces()["log_joint"]
    assert len(lines) == 2
    np.testing.assert_array_equal(lines[1].get_xydata(), traces[1].reset_index())


@on_planted
def test_dollar_signs_are_not_read_as_mathematics():
    fit = planted.fit()
    vocabulary = [rf"$\{word}{{$" for word in fit.vocabulary]
    fit = dataclasses.replace(fit, corpus=dataclasses.replace(fit.corpus, vocabulary=vocabulary))
    for ax in jt.plot_topics(fit), jt.plot_words(fit, 0, n=2):
        ax.figure.draw_without_rendering()
        assert "thing" in next(iter(bars(ax)))


@on_planted
def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="topic must be at most 2"):
        jt.plot_topics(planted.fit(), topics=[3])
    with pytest.raises(ValueError, match="relevance"):
        jt.plot_words(planted.fit(), 0, relevance=2)
    with pytest.raises(ValueError, match="log_joint"):
        jt.plot_traces(planted.fit(), quantity="loss")


@pytest.mark.parametrize("distinct", [1, 2, 20])
def test_circles_on_the_map_do_not_overlap_even_for_identical_topics(distinct):
    topics = np.resize(np.random.default_rng(0).dirichlet(np.ones(50), distinct), (40, 50))
    circles = bubbles(topics, np.full(40, 1 / 40))
    assert pdist(circles[:, :2]).min() > 2 * circles[0, 2]
    assert (np.abs(circles[:, :2]) + circles[:, 2:]).max() <= 1
