"""A section of the page, and the tables in it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from jaxtext.report.page.values import Json, clipped

MAX_ROWS = 3000
_TOPIC_COLUMNS = "topic", "main_topic", "parent", "child"


class Cell(NamedTuple):
    """What a reader sees, and for a number or a topic, what a download holds."""

    text: str
    value: str | None = None


class Column(NamedTuple):
    """``kind`` is "topic", "number" or "text"."""

    name: str
    kind: str
    cells: list[Cell]


class Table(NamedTuple):
    """Rows that name a topic are repeated in its details, under ``per_topic`` if that is given.

    A row's bar places its interval's low end, estimate and high end, from 0 to 100 with 0 at 50.
    """

    name: str
    columns: list[Column]
    bars: list[Any]
    total: int
    per_topic: str


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it. The script draws ``explorer``, or any other ``data``."""

    key: str
    about: str
    notices: Sequence[str] = ()
    table: Table | None = None
    terms: Sequence[str] = ()
    explorer: Json | None = None
    data: object = None


def table_of(
    name: str,
    frame: pd.DataFrame,
    styles: Mapping[str, Callable[[Any], str]] | None = None,
    *,
    per_topic: str = "",
    estimate: str | None = None,
) -> Table:
    """A frame's first rows, without its index.

    Args:
        name: Of the file that a reader downloads.
        frame: The table.
        styles: How to write the numbers of some columns.
        per_topic: The title of a topic's own rows, in its details.
        estimate: The column to draw with ``low`` and ``high``, to one scale for each term.
    """
    shown, styles = frame.head(MAX_ROWS), styles or {}
    columns = [_column(values, styles.get(str(heading))) for heading, values in shown.items()]
    bars = [None] * len(shown) if estimate is None else _bars(shown, estimate)
    return Table(name, columns, bars, len(frame), per_topic)


def _column(values: pd.Series, style: Callable[[Any], str] | None) -> Column:
    kind = "topic" if values.name in _TOPIC_COLUMNS else "number"
    kind = kind if pd.api.types.is_numeric_dtype(values) else "text"
    return Column(str(values.name), kind, [_cell(value, kind, style) for value in values])


def _cell(value: Any, kind: str, style: Callable[[Any], str] | None) -> Cell:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return Cell("")
    if kind == "text":
        return Cell(clipped(value, 400))
    is_whole = abs(value) >= 1000 or not isinstance(value, float)
    text = style(value) if style else format(value, ",.0f" if is_whole else ".3g")
    return Cell(text, f"{value:.9g}" if math.isfinite(value) else None)


def _bars(frame: pd.DataFrame, estimate: str) -> list[Any]:
    ends = frame[["low", estimate, "high"]].fillna(0)
    reach = ends.abs().max(axis=1)
    terms = frame["term"].str.replace(r"\[.*?\]", "", regex=True) if "term" in frame else None
    reach = reach.max() if terms is None else reach.groupby(terms).transform("max")
    places = (50 + 50 * ends.div(reach, axis=0).fillna(0)).round(1)
    return places.assign(clear=frame.get("q_value", 1) < 0.1).to_numpy().tolist()


def link_list(title: str, to: str, value: str, rows: Sequence[Sequence[object]]) -> Json:
    """Links into the explorer ``to``. A row has an id, a ``value`` and perhaps a name."""
    return {"title": title, "to": to, "value": value, "rows": rows}
