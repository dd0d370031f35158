"""A grid's scores against one setting, for choosing it."""

from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANELS = {
    "perplexity": "perplexity (lower is better)",
    "accuracy": "accuracy (higher is better)",
    "macro_f1": "macro-F1 (higher is better)",
    "coherence": "mean NPMI (higher is better)",
    "stability": "mean stability (higher is better)",
}


def plot_grid(table: pd.DataFrame, setting: str = "num_topics") -> "Figure":
    """A panel for each score of ``grid``'s table, with a line for each choice of other settings."""
    from matplotlib import pyplot

    settings = list(table.columns[: list(table.columns).index("perplexity")])
    if setting not in settings:
        raise ValueError(f"setting must be one of {', '.join(settings)}, not {setting!r}.")
    others = [name for name in settings if name != setting and table[name].nunique(False) > 1]
    lines = table.groupby(others, dropna=False) if others else [((), table)]
    scores = [name for name in _PANELS if name in table and table[name].notna().any()] or [
        "perplexity"
    ]
    figure, panels = pyplot.subplots(
        1, len(scores), figsize=(4 * len(scores), 3.2), squeeze=False, layout="constrained"
    )
    for values, rows in lines:
        rows = rows.sort_values(setting)
        label = ", ".join(f"{name}={value}" for name, value in zip(others, values, strict=True))
        for ax, score in zip(panels[0], scores, strict=True):
            errors = rows["stderr"] if score == "perplexity" else None
            ax.errorbar(rows[setting], rows[score], errors, marker="o", capsize=3, label=label)
            ax.set(xlabel=setting, ylabel=_PANELS[score])
    if others:
        panels[0, 0].legend(fontsize="small")
    return figure
