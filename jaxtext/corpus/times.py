"""The time of each document: plain numbers such as years, or dates."""

import re
import warnings
from collections.abc import Sequence
from numbers import Real

import numpy as np

from jaxtext.corpus.lazy import Coded, over_distinct
from jaxtext.corpus.metadata import GAP_MARKS, is_missing, one_each

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_COMPACT_DATE = re.compile(r"(1[5-9]|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:[ ,T]+(.*))?")
_HAS_YEAR = re.compile(r"(?<![\d+])\d{4}|\d[- ][^\W\d]{3,9}[- ]\d\d(?![\d:])")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:$|[ T]\d)")
_REMEDY = "pass time_format={!r} to read_corpus, or convert the column yourself"


def _refusal(value: object, items: list[object], problem: str, remedy: str) -> ValueError:
    row = items.index(value)
    return ValueError(f"The time {value!r:.60} of document {row} {problem}: {remedy}.")


def _numbers(items: list[object], is_declared: bool) -> np.ndarray:
    marked = [item for item in items if isinstance(item, str) and ("." in item or "," in item)]
    if marked and not is_declared and all(map(_GROUPED.fullmatch, marked)):
        remedy = "remove any thousands separator, or " + _REMEDY.format("number")
        raise _refusal(marked[0], items, "may hold decimals or thousands", remedy)
    return np.array([i.replace(",", ".") if isinstance(i, str) else i for i in items], float)


def unix_unit(numbers: np.ndarray) -> int | None:
    """How many make a second, if all the numbers are Unix times from 1979 to 2103."""
    known = numbers[~np.isnan(numbers)]
    fits = (u for u in (1, 10**3, 10**6, 10**9) if ((known > 3e8 * u) & (known < 4.2e9 * u)).all())
    return next(fits, None) if len(known) else None


def _from_unix(numbers: np.ndarray) -> np.ndarray:
    microseconds = numbers * (1e6 / (unix_unit(numbers) or 1))
    if (np.abs(microseconds) > 2.5e17).any():
        raise ValueError("Some Unix times lie past the year 9999: give them all in seconds.")
    return microseconds.round().astype("datetime64[us]")


def _year_first(spellings: list[str], items: list[object]) -> dict[str, str]:
    """Respell dates such as 31/01/2024, in the one order that fits the whole column."""
    found = [match for match in map(_YEAR_LAST.fullmatch, spellings) if match]
    day_first = [match for match in found if int(match[1]) > 12]
    month_first = [match for match in found if int(match[3]) > 12]
    if day_first and month_first:
        problem = f"has its month first, but {day_first[0][0]!r} has its day first"
        raise _refusal(month_first[0][0], items, problem, "write all dates as 2024-01-31")
    respelled = {}
    for match in found:
        first, mark, second, year, clock = match.groups()
        # Only day-first countries write dates with full stops.
        if not (day_first or month_first or mark == "." or int(first) == int(second)):
            pattern = f"%d{mark}%m{mark}%{'Y' if len(year) == 4 else 'y'}"
            remedy = f"if it is the day, {_REMEDY.format(pattern)}"
            raise _refusal(match[0], items, "may start with its day or its month", remedy)
        month, day = (first, second) if month_first else (second, first)
        year = year if len(year) == 4 else ("20" if int(year) < 69 else "19") + year
        respelled[match[0]] = f"{year}-{month:0>2}-{day:0>2} {clock or ''}".strip()
    return respelled


def _parse(values: Sequence[object], pattern: str) -> np.ndarray:
    import pandas as pd

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        dates = pd.to_datetime(pd.Index(values, object), format=pattern, utc=True, errors="coerce")
    return dates.tz_localize(None).to_numpy("datetime64[us]", copy=True)


def _dates(items: list[object], pattern: str | None) -> np.ndarray:
    items = [f"{item:.15g}" if isinstance(item, Real) else item for item in items]
    spellings = list(dict.fromkeys(item for item in items if isinstance(item, str)))
    if pattern is not None:
        parsed = _parse(spellings, pattern)
    else:
        respelled = _year_first(spellings, items)
        tidy = [respelled.get(spelling, spelling) for spelling in spellings]
        # Without a year, pandas would make one up.
        tidy = [spelling if _HAS_YEAR.search(spelling) else "" for spelling in tidy]
        parsed = _parse(tidy, "ISO8601")
        rest = np.flatnonzero(np.isnat(parsed))
        parsed[rest] = _parse([tidy[position] for position in rest], "mixed")
    by_spelling = dict(zip(spellings, parsed, strict=True))
    dates = _parse([None if isinstance(item, str) else item for item in items], "mixed")
    for row, item in enumerate(items):
        if isinstance(item, str):
            dates[row] = by_spelling[item]
        if item is not None and np.isnat(dates[row]):
            problem = f"does not fit {pattern!r}" if pattern else "is neither a number nor a date"
            remedy = "write it as 2024 or 2024-01-31, leave it empty, or give a fitting time_format"
            raise _refusal(item, items, problem, remedy)
    return dates


def looks_like_date(spelling: str) -> bool:
    """Whether ``as_time`` would take a text for a date, if perhaps an ambiguous one."""
    if _YEAR_LAST.fullmatch(spelling) or _COMPACT_DATE.fullmatch(spelling):
        return True
    is_candidate = _HAS_YEAR.search(spelling) and not _NUMBER.fullmatch(spelling)
    return bool(is_candidate) and (
        bool(_ISO.match(spelling)) or not np.isnat(_parse([spelling], "mixed")[0])
    )


def _tidy(value: object) -> object:
    if isinstance(value, str):
        value = " ".join(value.split()).removeprefix("'")
        return None if value.lower() in GAP_MARKS or value.lower() in ("na", "nat") else value
    if hasattr(value, "to_timestamp"):
        return value.to_timestamp()
    if is_missing(value):
        return None
    return (
        value if isinstance(value, Real | np.datetime64) or hasattr(value, "year") else str(value)
    )


def as_time(values: object, size: int, time_format: str | None = None) -> np.ndarray:
    """Float64 with NaN for numbers, or datetime64[us] in UTC with NaT for dates."""
    if isinstance(values, Coded) and len(values) == size:
        return over_distinct(lambda own: as_time(own, len(own), time_format), values)
    if isinstance(values, np.ndarray) and values.shape == (size,) and values.dtype.kind in "Mfiu":
        times = values.astype("datetime64[us]" if values.dtype.kind == "M" else float, copy=False)
    else:
        items = [_tidy(value) for value in one_each("time", values, size)]
        given = {item for item in items if item is not None}
        is_numeric = all(
            _NUMBER.fullmatch(item) if isinstance(item, str) else isinstance(item, Real)
            for item in given
        )
        is_compact = bool(given) and all(_COMPACT_DATE.fullmatch(str(item)) for item in given)
        if is_numeric and time_format == "excel":
            days = _numbers(items, is_declared=True)
            times = np.datetime64("1899-12-30", "us") + (days * 86_400).round().astype("m8[s]")
        elif is_numeric and time_format == "unix":
            times = _from_unix(_numbers(items, is_declared=True))
        elif is_numeric and (time_format == "number" or (time_format is None and not is_compact)):
            times = _numbers(items, is_declared=time_format is not None)
        else:
            times = _dates(items, time_format)
    if times.dtype.kind == "f" and np.isinf(times).any():
        raise ValueError(f"The time of document {np.isinf(times).argmax()} is infinite: use None.")
    return times
