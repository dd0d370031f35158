"""Sections that are plain tables, which need no script."""

from collections.abc import Sequence

import pandas as pd

from jaxtext.report.page.values import Json, clipped


def table_section(
    key: str, about: str, table: pd.DataFrame, limit: int, notices: Sequence[str] = ()
) -> Json:
    """A table's first rows, with its index."""
    return {
        "key": key,
        "about": about,
        "notices": notices,
        "columns": list(table.reset_index()),
        "rows": [map(_cell, row) for row in table.head(limit).itertuples()],
        "left_out": max(len(table) - limit, 0),
    }


def _cell(value: object) -> tuple[str, bool]:
    """Its text, and whether it is a word."""
    if isinstance(value, str):
        return clipped(value), True
    style = ".3g" if isinstance(value, float) else ","
    return "" if pd.isna(value) else format(value, style), False
