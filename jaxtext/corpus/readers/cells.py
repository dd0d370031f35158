"""Metadata as it is typed into the cells of a file."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from jaxtext.corpus.columns import canonical
from jaxtext.corpus.metadata import GAP_MARKS, is_missing, split_cell
from jaxtext.corpus.times import as_time, unix_unit

# How exports keep a spreadsheet from converting a date or dropping a leading zero.
_FORMULA = re.compile(r'\A\s*="([^"]*)"\s*\Z')
_DATE_AND_HOUR = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d")
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0)?")
_NUMBER = re.compile(r"[-+]?(?!0\d)(\d{1,15}([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_DATE = re.compile(
    r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?([-/.])\d\d?\2\d{4}|\d\d? [A-Za-z]{3,9} \d{4})([ T]\d.*)?"
)
_TRUTH = {"true": True, "false": False}


def from_spelling(role: str, cells: Sequence[object]) -> Sequence[object]:
    """What the cells of an untyped column spell: gaps, lists and whole numbers."""
    cells = [_FORMULA.sub(r"\1", cell) if isinstance(cell, str) else cell for cell in cells]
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
        # NA is how R writes a gap, but as a label it may be North America or Namibia.
        if cell.strip().lower() in GAP_MARKS:
            return []
        found = (item.strip() if isinstance(item, str) else item for item in split_cell(cell))
        return [item for item in found if item != ""]

    rows = list(map(items, cells))
    if all(_WHOLE_NUMBER.fullmatch(str(item)) for row in rows for item in row):
        rows = [[int(str(item).removesuffix(".0")) for item in row] for row in rows]
    return [next(iter(row), None) for row in rows] if role == "ids" else rows


def read_covariate(name: str, cells: Sequence[object], time_format: str | None) -> Sequence[object]:
    """A column as the numbers, dates or truth values that all its cells spell, or else as names."""

    def tidy(cell: object) -> object:
        if not isinstance(cell, str):
            return None if is_missing(cell) else cell
        cell = _FORMULA.sub(r"\1", cell).strip()
        return None if cell.lower() in GAP_MARKS else cell

    cells = list(map(tidy, cells))
    # NA is a gap among numbers, but among names it may be North America.
    spellings = sorted({cell for cell in cells if isinstance(cell, str) and cell != "NA"})
    meanings: Sequence[object]
    if all(spelling.lower() in _TRUTH for spelling in spellings):
        meanings = [_TRUTH[spelling.lower()] for spelling in spellings]
    elif all(_NUMBER.fullmatch(s) or _GROUPED.fullmatch(s) for s in spellings):
        commas = [spelling for spelling in spellings if "," in spelling]
        are_thousands = not all(map(_NUMBER.fullmatch, commas))
        is_grouped = all(map(_GROUPED.fullmatch, commas))
        if commas and are_thousands != is_grouped:
            raise ValueError(
                f"The comma in {commas[0]!r} of the covariate {name!r} may mark decimals or "
                "thousands: save the column with decimal points and no thousands separator."
            )
        meanings = [float(s.replace(",", "" if are_thousands else ".")) for s in spellings]
    elif all(map(_DATE.fullmatch, spellings)):
        pattern = time_format if time_format and "%" in time_format else None
        try:
            return list(as_time(cells, len(cells), pattern))
        except ValueError as error:
            raise ValueError(f"In the covariate {name!r}: {error}") from None
    else:
        warn_of_look_alikes(f"values of {name}", spellings)
        return cells
    meaning = dict(zip(spellings, meanings, strict=True))
    return [meaning.get(cell) if isinstance(cell, str) else cell for cell in cells]


def usual_spellings(labels: Iterable[object]) -> dict[str, str]:
    """For each label that is text, the commonest that differs only in case or a final stop."""
    counts = Counter(label for label in labels if isinstance(label, str))
    firsts: dict[str, str] = {}
    return {
        label: firsts.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        for label, _ in counts.most_common()
    }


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


def warn_of_look_alikes(role: str, values: Iterable[object] | None) -> None:
    """Point out names that are probably one name typed in two ways."""
    names = (
        name for value in values or () for name in (value if isinstance(value, tuple) else [value])
    )
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(name for name in names if isinstance(name, str)):
        first = spellings.setdefault(canonical(name).rstrip("."), name)
        if first != name and any(map(str.isalpha, name)):
            warnings.warn(
                f"The {role} {first!r} and {name!r} differ only in case, spacing or a full stop, "
                "and count as two: if they are one, spell them alike.",
                stacklevel=4,
            )
            return
