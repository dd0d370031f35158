"""Scores against one setting, for choosing it."""

import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxtext.evaluation.paired import STANDARD_ERRORS
from jaxtext.report.plots.axes import axes_or_new
from jaxtext.selection import TopicChoice

_PANELS = {
    "perplexity": "perplexity (lower is better)",
    "accuracy": "accuracy (higher is better)",
    "macro_f1": "macro-F1 (higher is better)",
    "coherence": "mean NPMI (higher is better)",
    "stability": "mean stability (higher is better)",
}


def plot_grid(table: pd.DataFrame, setting: str = "num_topics") -> Figure:
    """A panel for each score of ``grid``'s table, with a line for each choice of other settings.

    Perplexity's bars are one standard error of its difference from the lowest.
    """
    settings = list(table.columns[: list(table.columns).index("perplexity")])
    if setting not in settings:
        raise ValueError(f"setting must be one of {', '.join(settings)}, not {setting!r}.")
    others = [name for name in settings if name != setting and table[name].nunique(False) > 1]
    lines = table.groupby(others, dropna=False) if others else [((), table)]
    scores = [name for name in _PANELS if name in table and table[name].notna().any()]
    scores = scores or ["perplexity"]
    figure, panels = pyplot.subplots(
        1, len(scores), figsize=(4 * len(scores), 3.2), squeeze=False, layout="constrained"
    )
    for values, rows in lines:
        rows = rows.sort_values(setting)
        label = ", ".join(f"{name}={value}" for name, value in zip(others, values, strict=True))
        for ax, score in zip(panels[0], scores, strict=True):
            errors = rows.get("paired_stderr", rows["stderr"]) if score == "perplexity" else None
            ax.errorbar(rows[setting], rows[score], errors, marker="o", capsize=3, label=label)
            ax.set(xlabel=setting, ylabel=_PANELS[score])
    if others:
        panels[0, 0].legend(fontsize="small")
    return figure


def plot_num_topics(choice: TopicChoice, ax: Axes | None = None) -> Axes:
    """What ``choose_num_topics`` tried, its recommendation, and the range that is as good.

    Bars are two standard errors of the difference from the recommended number.
    """
    table, ax = choice.table, axes_or_new(ax)
    errors = STANDARD_ERRORS * table["paired_stderr"]
    ax.errorbar(table["num_topics"], table["perplexity"], errors, marker=".", capsize=3)
    ax.axvline(choice.best, color="C1", label=f"Recommended: {choice.best}")
    label = f"Not told from it: {choice.low} to {choice.high}"
    ax.axvspan(choice.low, choice.high, color="C1", alpha=0.15, lw=0, label=label)
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlabel="Number of topics", ylabel="Held-out perplexity (lower is better)")
    ax.legend()
    return ax
