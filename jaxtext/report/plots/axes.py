"""The axes that plots are drawn on."""

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import PercentFormatter


def axes_or_new(ax: Axes | None, figsize: tuple[float, float] | None = None) -> Axes:
    """The given axes, or those of a new figure."""
    return pyplot.subplots(figsize=figsize, layout="constrained")[1] if ax is None else ax


def as_percent(axis: Axis) -> None:
    axis.set_major_formatter(PercentFormatter(1))
