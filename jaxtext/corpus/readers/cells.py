"""Metadata as it is typed into the cells of a file."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from jaxtext.corpus.columns import canonical
from jaxtext.corpus.metadata import GAP_MARKS, split_cell

_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0)?")


def from_spelling(role: str, cells: Sequence[object]) -> Sequence[object]:
    """What the cells of an untyped column spell: gaps, lists and whole numbers."""
    if role == "time":
        return cells

    def items(cell: object) -> list[object]:
        if not isinstance(cell, str):
            return [] if cell is None else [cell]
        if role == "ids":
            return [cell.strip()] if cell.strip() else []
        # NA is how R writes a gap, but as a label it may be North America or Namibia.
        if cell.strip().lower() in GAP_MARKS or (role, cell.strip()) == ("authors", "NA"):
            return []
        found = (item.strip() if isinstance(item, str) else item for item in split_cell(cell))
        return [item for item in found if item != ""]

    rows = list(map(items, cells))
    if all(_WHOLE_NUMBER.fullmatch(str(item)) for row in rows for item in row):
        rows = [[int(str(item).removesuffix(".0")) for item in row] for row in rows]
    return [next(iter(row), None) for row in rows] if role == "ids" else rows


def usual_spellings(labels: Iterable[object]) -> dict[str, str]:
    """For each label that is text, the commonest that differs only in case or a final stop."""
    counts = Counter(label for label in labels if isinstance(label, str))
    firsts: dict[str, str] = {}
    return {
        label: firsts.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        for label, _ in counts.most_common()
    }


def refuse_day_numbers(times: np.ndarray) -> None:
    """Refuse numbers that all lie where a spreadsheet's dates from 1950 to 2050 do."""
    known = times[~np.isnan(times)]
    if times.dtype.kind == "f" and len(known) and known.min() > 18_263 and known.max() < 55_154:
        raise ValueError(
            f"Times such as {known[0]:g} may be a spreadsheet's day numbers: pass "
            "time_format='excel' if they are dates, or time_format='number' if not."
        )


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
