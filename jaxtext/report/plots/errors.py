"""Plots of error rates: a label plan's curves, and the predictive check."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from jaxtext.error_rates.text.learning_curve import COVERAGE
from jaxtext.error_rates.text.planning import LabelPlan
from jaxtext.error_rates.text.predictive import PredictiveCheck

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def _finish(ax: "Axes", sizes: pd.Index, label: str) -> "Axes":
    from matplotlib.ticker import PercentFormatter

    ax.set(xscale="log", xlabel=label, ylabel="Error")
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
    ax.minorticks_off()
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend()
    return ax


def plot_learning_curve(plan: LabelPlan, ax: "Axes | None" = None) -> "Axes":
    """Error against labelled documents: measured on the pilot, then forecast with its interval."""
    ax, curve = _axes(ax), plan.curve
    ax.plot(curve["measured"], "o-", color="black", label="Measured")
    ax.plot(curve["forecast"], color="C0", label="Forecast")
    band: dict[str, Any] = {"color": "C0", "alpha": 0.2, "label": f"{COVERAGE:.0%} interval"}
    ax.fill_between(curve.index, curve["lower"], curve["upper"], linewidth=0, **band)
    ax.axhline(plan.target_error, color="C3", linestyle=":", label="Target")
    return _finish(ax, curve.index, "Labelled documents a class")


def plot_error_by_length(plan: LabelPlan, ax: "Axes | None" = None) -> "Axes":
    """Error against document length: measured, and as the multinomial model expects it."""
    ax, table = _axes(ax), plan.by_length
    ax.plot(table["measured"], "o-", color="black", label="Measured")
    ax.plot(table["multinomial"], "s--", color="C0", label="Multinomial model")
    return _finish(ax, table.index, "Tokens seen")


def plot_predictive_check(check: PredictiveCheck, ax: "Axes | None" = None) -> "Axes":
    """Error against length on real and on replicated documents, with 90% of the draws shaded."""
    ax = _axes(ax)
    for column, color, label in ("observed", "C3", "Real"), ("replicated", "C0", "Replicated"):
        draws = check.draws[column].groupby("length")
        means = draws.mean()
        ax.plot(means, "o-", color=color, label=f"{label} documents")
        ends = draws.quantile(0.05), draws.quantile(0.95)
        ax.fill_between(means.index, *ends, color=color, alpha=0.2, linewidth=0)
    return _finish(ax, means.index, "Tokens seen")
