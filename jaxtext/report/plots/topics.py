"""Plots of a fit's topics and chains."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jaxtext._checks import check_choice, check_count
from jaxtext._warnings import each_warning_once
from jaxtext.analysis.names import Topic, TopicNames
from jaxtext.analysis.stability import compared
from jaxtext.analysis.words import relevance as relevance_of
from jaxtext.models.core.capabilities import needs
from jaxtext.models.core.sampled import SampledFit
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.ops.tables import best
from jaxtext.report.page.values import clipped
from jaxtext.report.page.words import word_label
from jaxtext.report.plots.axes import as_percent, axes_or_new
from jaxtext.report.plots.bubbles import bubbles

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_BARS = 30
_NUM_TRENDS = 3


def plot_topics(
    fit: TopicFit, ax: "Axes | None" = None, *, topics: Iterable[Topic] | None = None
) -> "Axes":
    """A bar for each topic's share of the tokens, beside its top words.

    Args:
        fit: A fit with topics.
        ax: Where to draw; by default a new figure.
        topics: Which to draw, from the top down; by default the 30 largest.
    """
    needs(fit, TopicFit, "plot_topics", "topics")
    ids = best(fit.topic_share, _MAX_BARS) if topics is None else _checked(fit, topics)
    ax = _bars(ax, topic_labels(fit, ids), fit.topic_share[ids])
    ax.set_xlabel("Share of tokens")
    as_percent(ax.xaxis)
    return titled(ax, fit, ids, topics, "with the most tokens")


def plot_words(
    fit: TopicFit, topic: Topic, ax: "Axes | None" = None, *, n: int = 15, relevance: float = 1.0
) -> "Axes":
    """One topic's top words, with their probability in it and in the whole corpus.

    Args:
        fit: A fit with topics.
        topic: Its number or name.
        ax: Where to draw; by default a new figure.
        n: How many words.
        relevance: The report's slider: 1 ranks words by probability, and 0 by how far that
            exceeds their probability in the corpus.
    """
    needs(fit, TopicFit, "plot_words", "topics")
    check_count("n", n)
    if not 0 <= relevance <= 1:
        raise ValueError(f"relevance must lie between 0 and 1, not {relevance!r}.")
    names = fit._topics.names
    topic = names.number(topic)
    own, overall = fit.topic_word[topic], fit.topic_share @ fit.topic_word
    words = best(relevance_of(own, overall, relevance), n)
    labels = [_literal(clipped(fit.corpus._included.vocabulary[word], 40)) for word in words]
    ax = _bars(ax, labels, own[words], label=f"Topic {_title(names, topic)}")
    ax.barh(range(len(words)), overall[words], 0.25, color="0.75", label="Whole corpus")
    ax.set_xlabel("Probability")
    as_percent(ax.xaxis)
    ax.legend()
    return ax


def plot_topic_map(fit: TopicFit, ax: "Axes | None" = None) -> "Axes":
    """Topics as circles, sized by share. Neighbours share words; long distances mean little."""
    needs(fit, TopicFit, "plot_topic_map", "topics")
    from matplotlib.patches import Circle

    ax, names = axes_or_new(ax, figsize=(6, 6)), fit._topics.names
    for topic, (x, y, radius) in enumerate(bubbles(fit.topic_word, fit.topic_share)):
        ax.add_patch(Circle((x, y), radius, color="C0", alpha=0.25))
        ax.text(x, y, _title(names, topic, "\n", 20), ha="center", va="center", fontsize="x-small")
    ax.set(xlim=(-1.02, 1.02), ylim=(-1.02, 1.02), xticks=[], yticks=[], aspect="equal")
    return ax


def plot_stability(
    fit: TopicFit, ax: "Axes | None" = None, *, topics: Iterable[Topic] | None = None
) -> "Axes":
    """How well each topic recurs across chains; orange ones are missing from some chain.

    Args:
        fit: A fit with topics, from two or more chains.
        ax: Where to draw; by default a new figure.
        topics: Which to draw; by default the 15 most stable and the 15 least.
    """
    needs(fit, TopicFit, "plot_stability", "topics matched across chains")
    if (table := compared(fit._topics)) is None:
        raise ValueError("Stability compares the topics of several chains: use num_chains=4.")
    ids = table["stability"].sort_values(ascending=False, kind="stable").index.to_numpy()
    if topics is not None:
        ids = _checked(fit, topics)
    elif len(ids) > _MAX_BARS:
        ids = np.delete(ids, slice(_MAX_BARS // 2, -_MAX_BARS // 2))
    colours = np.where(table.loc[ids, "chains"] == fit.num_chains, "C0", "C1").tolist()
    ax = _bars(ax, topic_labels(fit, ids), table.loc[ids, "stability"], color=colours)
    ax.set(xlim=(0, 1), xlabel="Stability across chains")
    return titled(ax, fit, ids, topics, "most and least stable")


@each_warning_once()
def plot_trends(
    fit: TopicFit,
    ax: "Axes | None" = None,
    *,
    topics: Iterable[Topic] | None = None,
    period: str | float | None = None,
) -> "Axes":
    """Topics' shares over time: rising ones solid, falling ones dashed and flat ones dotted.

    Bands are the intervals of ``fit.topics_over_time``, which span the chains. The legend gives
    the ``doubt`` of ``fit.trends``.

    Args:
        fit: A fit with topics, of a corpus with times.
        ax: Where to draw; by default a new figure.
        topics: Which to draw; by default the three with the highest slopes and the three with
            the lowest.
        period: As in ``fit.topics_over_time``.
    """
    needs(fit, TopicFit, "plot_trends", "topics")
    trends, table = fit.trends(), fit.topics_over_time(period, intervals=True)
    shares, low, high = (table[name].unstack() for name in ("share", "low", "high"))
    movers = pd.unique(np.r_[trends.index[:_NUM_TRENDS], trends.index[-_NUM_TRENDS:]])
    ids = movers if topics is None else _checked(fit, topics)
    is_dated = isinstance(shares.index, pd.PeriodIndex)
    times = shares.index.to_timestamp() if is_dated else shares.index
    ax, styles = axes_or_new(ax, figsize=(9, 4.5)), {"rising": "-", "falling": "--", "flat": ":"}
    for topic, label in zip(ids, topic_labels(fit, ids, 3), strict=True):
        style, doubt = styles[trends.loc[topic, "trend"]], trends.loc[topic, "doubt"]
        text = f"{label}\n({doubt})" if doubt else label
        (line,) = ax.plot(times, shares[topic].to_numpy(), style, marker=".", label=text)
        ax.fill_between(times, low[topic], high[topic], color=line.get_color(), alpha=0.12, lw=0)
    ax.set(ylim=(0, None), ylabel="Mean share of a document")
    if times.dtype.kind == "i":
        ax.locator_params("x", integer=True)
    as_percent(ax.yaxis)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return titled(ax, fit, ids, topics, "with the highest and lowest slopes")


def plot_traces(
    fit: SampledFit, ax: "Axes | None" = None, *, quantity: str = "log_joint"
) -> "Axes":
    """One column of ``fit.traces()`` against the sweep: a line a chain, with burn-in shaded."""
    needs(fit, SampledFit, "plot_traces", "chains")
    traces = fit.traces()
    burn_in = traces.index.get_level_values("sweep")[traces.pop("burn_in")]
    check_choice("quantity", quantity, list(traces))
    ax = axes_or_new(ax)
    for chain, trace in traces[quantity].unstack("chain").items():
        ax.plot(trace.index, trace.to_numpy(), linewidth=1, label=f"Chain {chain}")
    ax.axvspan(0, burn_in.to_numpy().max(initial=0), color="0.93", zorder=0)
    ax.set(xlabel="Sweep", ylabel=quantity)
    if fit.num_chains <= 10:
        ax.legend()
    return ax


def titled(ax: "Axes", fit: TopicFit, ids: np.ndarray, asked: object, which: str) -> "Axes":
    """The axes, with a title that says so if topics were left out unasked."""
    if asked is None and len(ids) < (total := len(fit._topics)):
        ax.set_title(f"{len(ids)} of {total} topics: those {which}", loc="left", fontsize="medium")
    return ax


def _checked(fit: TopicFit, topics: Iterable[Topic]) -> np.ndarray:
    return np.array(fit._topics.names.numbers(topics), int)


def _literal(text: str) -> str:
    """Text that matplotlib will not read as mathematics."""
    return text.replace("$", r"\$")


def _title(names: TopicNames, topic: int, gap: str = " ", limit: int = 40) -> str:
    """A topic's number, then any name. Coming first, the number keeps a "_name" in legends."""
    name = names.given[topic]
    return f"{topic}{gap}{_literal(clipped(name, limit))}" if name else str(topic)


def topic_labels(fit: TopicFit, ids: np.ndarray, n: int = 5) -> list[str]:
    vocabulary = fit.corpus._included.vocabulary
    words = (word_label(vocabulary, best(fit.topic_word[topic], n)) for topic in ids)
    names, texts = fit._topics.names, (_literal(clipped(text, 50)) for text in words)
    return [f"{_title(names, k)}: {text}" for k, text in zip(ids, texts, strict=True)]


def _bars(
    ax: "Axes | None",
    labels: list[str],
    values: np.ndarray,
    color: list[str] | None = None,
    label: str = "",
) -> "Axes":
    ax = axes_or_new(ax, figsize=(8, 1 + 0.26 * len(labels)))
    ax.barh(range(len(labels)), values, 0.7, color=color, label=label)
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
