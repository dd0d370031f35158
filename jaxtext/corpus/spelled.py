"""What a column of typed cells means: gaps, numbers, dates, truth values or names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from jaxtext._warnings import warn
from jaxtext.corpus.columns import listing
from jaxtext.corpus.lazy import counted, each, over_distinct
from jaxtext.corpus.metadata import GAP_MARKS, is_missing
from jaxtext.corpus.times import as_time, looks_like_date

# How exports keep a spreadsheet from converting a date or dropping a leading zero.
FORMULA = re.compile(r'\A\s*="([^"]*)"\s*\Z')
_NUMBER = re.compile(r"[-+]?(?!0\d)(\d{1,15}([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_UNITS = re.compile(r"^[$\u20ac\xa3\xa5] ?| ?[%$\u20ac\xa3]$|(?<=\d)[ '\u2019](?=\d{3}\b)")
_CODE = re.compile(r"[A-Z]{2,5}")
_TRUTH = {"true": True, "false": False}
_STRAY_SHARE, _NUMBERS_FOR_ONE_STRAY = 0.1, 4


def with_gaps(cells: Iterable[object]) -> list[object]:
    """The cells, trimmed, with None for each that marks a gap."""

    def tidy(cell: object) -> object:
        if not isinstance(cell, str):
            return None if not isinstance(cell, list) and is_missing(cell) else cell
        cell = " ".join(FORMULA.sub(r"\1", cell).split())
        return None if cell.lower() in GAP_MARKS else cell

    tidied = list(map(tidy, cells))
    others = {cell for cell in tidied if isinstance(cell, str)} - {"NA"}
    # NA is how R writes a gap, but beside other codes it is North America or Namibia.
    if any(_CODE.fullmatch(cell) and cell.lower() not in _TRUTH for cell in others):
        return tidied
    return [None if isinstance(cell, str) and cell == "NA" else cell for cell in tidied]


def folded(name: str) -> str:
    """A name without its case or a final stop. One letter keeps its case, as it may be a code."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".") if len(name) > 1 else name


def _texts_in(entry: object) -> list[str]:
    return [name for name in (entry if type(entry) is tuple else [entry]) if isinstance(name, str)]


def usual_spellings(names: Iterable[object]) -> dict[str, str]:
    """For each name that is text, the commonest that differs only in case or a final stop.

    An entry may be a tuple of names.
    """
    counts = counted(names, _texts_in)
    firsts: dict[str, str] = {}
    return {name: firsts.setdefault(folded(name), name) for name, _ in counts.most_common()}


def _numbers(name: str, counts: Counter[str], num_typed: int) -> dict[str, float] | None:
    """The number that each spelling gives, if no more than a few stray words give none."""
    bare = {
        s: _UNITS.sub("", unicodedata.normalize("NFKC", s).replace("\u2212", "-")) for s in counts
    }
    numeric = {s: n for s, n in bare.items() if _NUMBER.fullmatch(n) or _GROUPED.fullmatch(n)}
    strays = sorted(counts.keys() - numeric.keys())
    num_strays = sum(counts[stray] for stray in strays)
    total = counts.total() + num_typed
    allowed = max(_STRAY_SHARE * total, total > _NUMBERS_FOR_ONE_STRAY)
    # Digits that are no number, such as 007, show a column of codes.
    if num_strays > allowed or any(map(str.isdigit, strays)):
        return None
    if len({re.sub(r"[^%$\u20ac\xa3\xa5]", "", s) for s in numeric} - {""}) > 1:
        return None
    commas = [number for number in numeric.values() if "," in number]
    are_thousands = not all(map(_NUMBER.fullmatch, commas))
    if commas and are_thousands != all(map(_GROUPED.fullmatch, commas)):
        raise ValueError(
            f"The comma in {commas[0]!r} of the covariate {name!r} may mark decimals or "
            "thousands: save the column with decimal points and no thousands separator."
        )
    if strays:
        warn(
            f"The covariate {name!r} holds numbers, so its {num_strays:,} other cells "
            f"({listing(strays[:5])}) count as gaps."
        )
    return {s: float(n.replace(",", "" if are_thousands else ".")) for s, n in numeric.items()}


def read_covariate(name: str, cells: Sequence[object], time_format: str | None) -> Sequence[object]:
    """A column as the numbers, dates or truth values that its cells spell, or else as names."""
    cells = over_distinct(with_gaps, cells)
    counts = counted(cells, lambda cell: [cell] if isinstance(cell, str) else [])
    if not counts:
        return cells
    if all(spelling.lower() in _TRUTH for spelling in counts):
        return each(lambda cell: _TRUTH[cell.lower()] if isinstance(cell, str) else cell, cells)
    if all(map(looks_like_date, counts)):
        pattern = time_format if time_format and "%" in time_format else None
        try:
            return over_distinct(lambda own: list(as_time(own, len(own), pattern)), cells)
        except ValueError as error:
            raise ValueError(f"In the covariate {name!r}: {error}") from None
    num_typed = counted(cells, lambda cell: [isinstance(cell, int | float)])[True]
    if (numbers := _numbers(name, counts, num_typed)) is None:
        return cells
    return each(lambda cell: numbers.get(cell) if isinstance(cell, str) else cell, cells)
