"""Plots of error rates: a label plan's curves, and the predictive check."""

import pandas as pd
from matplotlib.axes import Axes

from jaxtext.error_rates.text.learning_curve import COVERAGE
from jaxtext.error_rates.text.planning import LabelPlan
from jaxtext.error_rates.text.predictive import PredictiveCheck
from jaxtext.report.plots.axes import as_percent, axes_or_new


def _finish(ax: Axes, sizes: pd.Index, label: str) -> Axes:
    ax.set(xscale="log", xlabel=label, ylabel="Error")
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
    ax.minorticks_off()
    ax.set_ylim(bottom=0)
    as_percent(ax.yaxis)
    ax.legend()
    return ax


def plot_learning_curve(plan: LabelPlan, ax: Axes | None = None) -> Axes:
    """Error against labelled documents: measured on the pilot, then forecast with its interval."""
    ax, curve = axes_or_new(ax), plan.curve
    ax.plot(curve["measured"], "o-", color="black", label="Measured")
    ax.plot(curve["forecast"], color="C0", label="Forecast")
    ends, label = (curve["lower"], curve["upper"]), f"{COVERAGE:.0%} interval"
    ax.fill_between(curve.index, *ends, color="C0", alpha=0.2, linewidth=0, label=label)
    ax.axhline(plan.target_error, color="C3", linestyle=":", label="Target")
    return _finish(ax, curve.index, "Labelled documents a class")


def plot_error_by_length(plan: LabelPlan, ax: Axes | None = None) -> Axes:
    """Error against document length: measured, and as the multinomial model expects it."""
    ax, table = axes_or_new(ax), plan.by_length
    ax.plot(table["measured"], "o-", color="black", label="Measured")
    ax.plot(table["multinomial"], "s--", color="C0", label="Multinomial model")
    return _finish(ax, table.index, "Tokens seen")


def plot_predictive_check(check: PredictiveCheck, ax: Axes | None = None) -> Axes:
    """Error against length on real and on replicated documents, with 90% of the draws shaded."""
    ax = axes_or_new(ax)
    for column, color, label in ("observed", "C3", "Real"), ("replicated", "C0", "Replicated"):
        draws = check.draws[column].groupby("length")
        means = draws.mean()
        ax.plot(means, "o-", color=color, label=f"{label} documents")
        ends = draws.quantile(0.05), draws.quantile(0.95)
        ax.fill_between(means.index, *ends, color=color, alpha=0.2, linewidth=0)
    return _finish(ax, means.index, "Tokens seen")
