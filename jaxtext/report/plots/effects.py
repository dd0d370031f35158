"""Plots of how topic shares differ with covariates."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxtext.analysis.names import Topic
from jaxtext.corpus.corpus import Table
from jaxtext.models.core.capabilities import needs
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.report.page.values import clipped
from jaxtext.report.plots.axes import as_percent, axes_or_new
from jaxtext.report.plots.topics import _labels, _literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_INTERVALS = 40
_NUM_CURVES = 6
_MARKERS = "osD^v"


def plot_effects(
    fit: TopicFit,
    formula: str | None = None,
    ax: "Axes | None" = None,
    *,
    over: str | None = None,
    topics: Iterable[Topic] | None = None,
    level: float = 0.9,
    covariates: Table = None,
    subset: ArrayLike | None = None,
) -> "Axes":
    """A forest plot of ``fit.effects``, or with ``over`` a number or date, banded curves.

    A topic that some chain lacks says so beside its name.

    Args:
        fit: A fit with topics.
        formula: As in ``fit.effects``, like the arguments from ``level`` on.
        ax: Where to draw; by default a new figure.
        over: Draw the shares at each value of this covariate, instead of the terms' effects.
        topics: Which to draw; by default those that differ most, as many as can be read.
    """
    needs(fit, TopicFit, "plot_effects", "topics")
    table = fit.effects(formula, level=level, over=over, covariates=covariates, subset=subset)
    key = table.columns[table.columns.get_loc("estimate") - 1]
    is_curve = over is not None and table[key].dtype.kind in "iufM"
    estimates = table.groupby("topic")["estimate"]
    if topics is not None:
        ids = np.array(fit._topics.names.numbers(topics), int)
    else:
        change = (
            estimates.max() - estimates.min() if over else estimates.agg(lambda x: abs(x).max())
        )
        count = _NUM_CURVES if is_curve else max(_MAX_INTERVALS // table[key].nunique(), 1)
        ids = change.nlargest(count).index.to_numpy()
        if not over:
            ids = estimates.first()[ids].sort_values(ascending=False).index.to_numpy()
    doubts = table.groupby("topic")["doubt"].first().str.extract(r"(in \d.*)")[0].fillna("")
    labels = [
        f"{label} ({doubts[topic]})" if doubts[topic] else label
        for topic, label in zip(ids, _labels(fit, ids, 3), strict=True)
    ]
    parts = [table[table["topic"] == topic] for topic in ids]
    if not parts:
        raise ValueError("topics is empty: name at least one, or leave it out.")
    if is_curve:
        return _curves(ax, parts, labels, key, level)
    ax = _forest(ax, parts, labels, key)
    if over is None:
        ax.axvline(0, color="0.4", linewidth=0.8, zorder=0)
    what = "Mean share of a document" if over else "Change in the share of a document"
    ax.set_xlabel(f"{what}, with {100 * level:g}% intervals")
    return ax


def _forest(ax: "Axes | None", parts: list[pd.DataFrame], labels: list[str], key: str) -> "Axes":
    terms, size = parts[0][key].tolist(), len(parts)
    ax = axes_or_new(ax, figsize=(9, min(1.5 + size * (0.15 + 0.13 * len(terms)), 40)))
    estimate, low, high = (
        np.array([p[name] for p in parts]) for name in ("estimate", "low", "high")
    )
    marks = []
    for place in range(len(terms)):
        heights = np.arange(size) + 0.7 * ((place + 0.5) / len(terms) - 0.5)
        colour, marker = f"C{place % 10}", _MARKERS[place // 10 % len(_MARKERS)]
        ax.hlines(heights, low[:, place], high[:, place], colour)
        marks += ax.plot(estimate[:, place], heights, marker, color=colour, markersize=4)
    ax.set_yticks(range(size), labels)
    ax.set_ylim(size - 0.4, -0.6)
    ax.spines[["top", "right"]].set_visible(False)
    names = [_literal(clipped(term, 40)) for term in terms]
    ax.legend(marks, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.locator_params("x", nbins=6)
    as_percent(ax.xaxis)
    return ax


def _curves(
    ax: "Axes | None", parts: list[pd.DataFrame], labels: list[str], key: str, level: float
) -> "Axes":
    ax = axes_or_new(ax, figsize=(9, 4.5))
    for part, label in zip(parts, labels, strict=True):
        (line,) = ax.plot(part[key], part["estimate"], label=label)
        ax.fill_between(
            part[key], part["low"], part["high"], color=line.get_color(), alpha=0.15, lw=0
        )
    ax.set(xlabel=_literal(clipped(key, 60)), ylim=(0, None))
    ax.set_ylabel(f"Mean share of a document, with {100 * level:g}% bands")
    if parts[0][key].dtype.kind == "i":
        ax.locator_params("x", integer=True)
    as_percent(ax.yaxis)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax
