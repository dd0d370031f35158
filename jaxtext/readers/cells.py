"""Metadata as it is typed into the cells of a file."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from jaxtext.corpus.lazy import Numbers, each, over_distinct, packed
from jaxtext.corpus.metadata import GAP_MARKS, split_cell
from jaxtext.corpus.spelled import FORMULA, usual_spellings, with_gaps
from jaxtext.corpus.times import as_time, unix_unit

_DATE_AND_HOUR = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d")
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0)?")


def from_spelling(role: str, cells: Sequence[object]) -> Sequence[object]:
    """What the cells of an untyped column spell: gaps, lists and whole numbers."""
    return _ids(cells) if role == "ids" else over_distinct(partial(_spelled, role), cells)


def _ids(cells: Sequence[object]) -> Sequence[object]:
    def items(cell: object) -> list[object]:
        if isinstance(cell, str):
            cell = (FORMULA.sub(r"\1", cell) if "=" in cell else cell).strip() or None
        return cell if isinstance(cell, list) else [] if cell is None else [cell]

    if isinstance(cells, Numbers):
        return cells
    firsts = (own[0] if own else None for own in map(items, cells))
    if all(_WHOLE_NUMBER.fullmatch(str(item)) for cell in cells for item in items(cell)):
        firsts = (None if x is None else int(str(x).removesuffix(".0")) for x in firsts)
    return packed(firsts)


def _spelled(role: str, cells: Sequence[object]) -> Sequence[object]:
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
        found = (item.strip() if isinstance(item, str) else item for item in split_cell(cell))
        return [item for item in found if item != ""]

    rows = list(map(items, with_gaps(cells)))
    if all(_WHOLE_NUMBER.fullmatch(str(item)) for row in rows for item in row):
        rows = [[int(str(item).removesuffix(".0")) for item in row] for row in rows]
    return rows


def read_times(cells: Sequence[object], time_format: str | None) -> np.ndarray:
    """A column's times, where large numbers may be Unix times or a spreadsheet's days."""
    return over_distinct(partial(_times, time_format=time_format), cells)


def _times(cells: Sequence[object], time_format: str | None) -> np.ndarray:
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


def in_usual_spellings(rows: Sequence[Any] | None) -> Sequence[Any] | None:
    """Labels or bylines, with names that differ only in case or a final stop made one.

    None if nothing changes.
    """
    usual = usual_spellings(rows or ())
    if rows is None or all(name == spelling for name, spelling in usual.items()):
        return None
    return each(lambda row: [usual.get(x, x) for x in (row if type(row) is tuple else [row])], rows)
