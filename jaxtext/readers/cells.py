"""Metadata as it is typed into the cells of a file."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxtext.corpus.metadata import GAP_MARKS, split_cell
from jaxtext.corpus.spelled import FORMULA, usual_spellings, with_gaps
from jaxtext.corpus.times import as_time, unix_unit

_DATE_AND_HOUR = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d")
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0)?")


def from_spelling(role: str, cells: Sequence[object]) -> Sequence[object]:
    """What the cells of an untyped column spell: gaps, lists and whole numbers."""
    cells = [FORMULA.sub(r"\1", cell) if isinstance(cell, str) else cell for cell in cells]
    if role == "time":
        return cells
    if role == "authors" and not all(
        not cell or _WHOLE_NUMBER.fullmatch(str(cell)) for cell in cells
    ):
        return [None if str(cell).strip().lower() in GAP_MARKS else cell for cell in cells]

    def items(cell: object) -> list[object]:
        if isinstance(cell, list):
            return cell
        if not isinstance(cell, str):
            return [] if cell is None else [cell]
        if role == "ids":
            return [cell.strip()] if cell.strip() else []
        found = (item.strip() if isinstance(item, str) else item for item in split_cell(cell))
        return [item for item in found if item != ""]

    rows = list(map(items, cells if role == "ids" else with_gaps(cells)))
    if all(_WHOLE_NUMBER.fullmatch(str(item)) for row in rows for item in row):
        rows = [[int(str(item).removesuffix(".0")) for item in row] for row in rows]
    return [next(iter(row), None) for row in rows] if role == "ids" else rows


def read_times(cells: Sequence[object], time_format: str | None) -> np.ndarray:
    """A column's times, where large numbers may be Unix times or a spreadsheet's days."""
    times = as_time(cells, len(cells), time_format)
    if time_format is not None or times.dtype.kind != "f":
        return times
    known = times[~np.isnan(times)]
    if unix_unit(times) and not all(_DATE_AND_HOUR.fullmatch(f"{t:.0f}") for t in known):
        return as_time(times.tolist(), len(cells), "unix")
    # Where a spreadsheet's dates from 1950 to 2050 lie.
    if len(known) and known.min() > 18_263 and known.max() < 55_154:
        raise ValueError(
            f"Times such as {known[0]:g} may be a spreadsheet's day numbers: pass "
            "time_format='excel' if they are dates, or time_format='number' if not."
        )
    return times


def in_usual_spellings(rows: Sequence[Any] | None) -> list[Any] | None:
    """Labels or bylines, with names that differ only in case or a final stop made one."""
    if rows is None:
        return None
    listed = [row if isinstance(row, tuple) else (row,) for row in rows]
    usual = usual_spellings(name for row in listed for name in row)
    return [[usual.get(name, name) for name in row] for row in listed]
