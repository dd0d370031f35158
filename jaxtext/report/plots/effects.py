"""Plots of how topic shares differ with covariates."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxtext.analysis.effects import OUTSIDE
from jaxtext.analysis.names import Topic
from jaxtext.analysis.regression.formulas import parse
from jaxtext.analysis.study import Column
from jaxtext.corpus.corpus import Table
from jaxtext.models.core.capabilities import needs
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.report.page.values import clipped
from jaxtext.report.plots.axes import as_percent, axes_or_new
from jaxtext.report.plots.topics import _literal, titled, topic_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_INTERVALS = 40
_NUM_CURVES = 6
_MARKERS, _LINES = "osD^v", ("-", "--", "-.", ":")


def plot_effects(
    fit: TopicFit,
    formula: str | None = None,
    ax: "Axes | None" = None,
    *,
    over: str | None = None,
    by: str | None = None,
    compare: str | tuple[str, object, object] | None = None,
    topics: Iterable[Topic] | None = None,
    level: float = 0.9,
    cluster: Column | bool = None,
    weights: Column = None,
    covariates: Table = None,
    subset: ArrayLike | None = None,
) -> "Axes":
    """A forest plot of ``fit.effects``, or with ``over`` a number or date, banded curves.

    A filled mark is clear: its ``q_value`` is under ``1 - level``. A formula with a spline or a
    polynomial is drawn as curves. The title says if topics were left out, and a topic that some
    chain lacks says so beside its name.

    Args:
        fit: A fit with topics.
        formula: As in ``fit.effects``, like all but ``ax`` and ``topics``.
        ax: Where to draw; by default a new figure.
        topics: Which to draw; by default those that differ most, as many as can be read.
    """
    needs(fit, TopicFit, "plot_effects", "topics")
    if over is None and compare is None and (curve := _curve_in(formula or fit._topics.formula)):
        over, by = curve[0], by or curve[1]
    study: dict[str, Any] = {"cluster": cluster, "weights": weights, "covariates": covariates}
    table = fit.effects(
        formula, level=level, over=over, by=by, compare=compare, subset=subset, **study
    )
    keys = [
        key
        for key in table.columns[: table.columns.get_loc("estimate")]
        if key not in ("topic", "name")
    ]
    is_curve = over is not None and table[keys[-1]].dtype.kind in "iufM"
    groups = table[keys[: len(keys) - is_curve]].astype(str)
    table["series"] = [", ".join(row) for row in groups.to_numpy()]
    if topics is None:
        room = (_NUM_CURVES if is_curve else _MAX_INTERVALS) // table["series"].nunique()
        ids = _most_different(table, max(room, 1))
    elif not len(ids := np.array(fit._topics.names.numbers(topics), int)):
        raise ValueError("topics is empty: name at least one, or leave it out.")
    doubts = (
        table.groupby("topic")["doubt"]
        .agg(" ".join)
        .str.extract(r"(in \d+ of \d+ chains)")[0]
        .fillna("")
    )
    labels = [
        f"{label} ({doubts[topic]})" if doubts[topic] else label
        for topic, label in zip(ids, topic_labels(fit, ids, 3), strict=True)
    ]
    parts = [table[table["topic"] == topic] for topic in ids]
    what = "Change in the share of a document" if "q_value" in table else "Mean share of a document"
    if is_curve:
        ax = _curves(ax, parts, labels, keys[-1])
        ax.set_ylabel(f"{what}, with {100 * level:g}% bands")
    else:
        ax = _forest(ax, parts, labels, 1 - level)
        filled = f"; filled if q < {1 - level:.2g}" * ("q_value" in table)
        ax.set_xlabel(f"{what}, with {100 * level:g}% intervals{filled}")
    if "q_value" in table:
        (ax.axhline if is_curve else ax.axvline)(0, color="0.4", linewidth=0.8, zorder=0)
    elif is_curve:
        ax.set_ylim(0, None)
    return titled(ax, fit, ids, topics, "that differ most")


def _curve_in(formula: str | None) -> tuple[str, str | None] | None:
    """The covariate of a formula's first spline or polynomial, and any that multiplies it."""
    terms = parse(formula) if formula else ()
    for curve in (f for term in terms for f in term if f.function in ("bs", "s", "poly")):
        partners = (f for term in terms if curve in term for f in term if f.function in (None, "C"))
        return curve.column, next((f.column for f in partners), None)
    return None


def _most_different(table: pd.DataFrame, count: int) -> np.ndarray:
    estimates = table.groupby("topic")["estimate"]
    if "q_value" not in table:
        return (estimates.max() - estimates.min()).nlargest(count).index.to_numpy()
    clearest = table.groupby("topic")["p_value"].min().nsmallest(count).index
    return estimates.first()[clearest].sort_values(ascending=False).index.to_numpy()


def _forest(ax: "Axes | None", parts: list[pd.DataFrame], labels: list[str], rate: float) -> "Axes":
    terms, size = parts[0]["series"].tolist(), len(parts)
    ax = axes_or_new(ax, figsize=(9, min(1.5 + size * (0.15 + 0.13 * len(terms)), 40)))
    estimate, low, high = (
        np.array([p[name] for p in parts]) for name in ("estimate", "low", "high")
    )
    unclear = np.array(
        [p["q_value"] >= rate if "q_value" in p else [False] * len(p) for p in parts]
    )
    marks = []
    for place in range(len(terms)):
        heights = np.arange(size) + 0.7 * ((place + 0.5) / len(terms) - 0.5)
        colour, marker = f"C{place % 10}", _MARKERS[place // 10 % len(_MARKERS)]
        ax.hlines(heights, low[:, place], high[:, place], colour)
        marks += ax.plot(estimate[:, place], heights, marker, color=colour, markersize=5)
        hollow = unclear[:, place]
        ax.plot(estimate[hollow, place], heights[hollow], marker, color="white", markersize=2.5)
    ax.set_yticks(range(size), labels)
    ax.set_ylim(size - 0.4, -0.6)
    ax.spines[["top", "right"]].set_visible(False)
    names = [_literal(clipped(term, 40)) for term in terms]
    ax.legend(marks, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.locator_params("x", nbins=6)
    as_percent(ax.xaxis)
    return ax


def _curves(ax: "Axes | None", parts: list[pd.DataFrame], labels: list[str], key: str) -> "Axes":
    ax = axes_or_new(ax, figsize=(9, 4.5))
    for number, (part, label) in enumerate(zip(parts, labels, strict=True)):
        curves = part[part["doubt"] != OUTSIDE].groupby("series", sort=False)
        for place, (name, curve) in enumerate(curves):
            # Colours tell topics apart, or the groups of a lone topic.
            colour, style = (
                f"C{(number if len(parts) > 1 else place) % 10}",
                _LINES[place % len(_LINES)],
            )
            text = f"{label} \N{EM DASH} {_literal(clipped(name, 40))}" if name else label
            ax.plot(curve[key], curve["estimate"], style, color=colour, label=text)
            ax.fill_between(curve[key], curve["low"], curve["high"], color=colour, alpha=0.15, lw=0)
    ax.set_xlabel(_literal(clipped(key, 60)))
    if parts[0][key].dtype.kind == "i":
        ax.locator_params("x", integer=True)
    as_percent(ax.yaxis)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax
