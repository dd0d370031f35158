"""Ids, authors and labels, from whatever users hold to plain Python values."""

import ast
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from jaxtext.corpus.lazy import Coded, Lazy, Numbers, each, settled

if TYPE_CHECKING:
    import pandas as pd

Label = str | int
# What one document has: a label, several or none.
Labels = Label | tuple[Label, ...] | None
GAP_MARKS = frozenset(
    ["", "-", "n/a", "nan", "null", "\\n", "<na>", "n.a.", "--", "\u2013", "\u2014"]
)
# Stata's and SPSS's gaps, and a spreadsheet's errors.
GAP_MARKS |= {f".{letter}" for letter in ("", *ascii_lowercase)}
GAP_MARKS |= {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}


def is_missing(value: object) -> bool:
    """Whether a value is None, NaN, NaT or pandas' NA."""
    if isinstance(value, float | np.floating | np.datetime64):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_frame(value: object) -> TypeGuard["pd.DataFrame"]:
    """Whether a value is a pandas DataFrame, without importing pandas."""
    return hasattr(value, "iloc") and hasattr(value, "columns")


def as_pandas(value: Any) -> Any:
    """Another library's table as pandas', and its column as a list. Anything else stays."""
    library = type(value).__module__.partition(".")[0]
    if library == "datasets" and hasattr(value, "with_format"):  # Hugging Face's.
        if isinstance(value, Mapping):
            raise ValueError(f"Choose one split of the data set, among {', '.join(value)}.")
        value = value.with_format("arrow")[:]
    elif library in ("builtins", "numpy", "pandas", "jaxtext"):
        return value
    import narwhals
    import pandas as pd

    found = narwhals.from_native(value, pass_through=True, allow_series=True)
    found = found.collect() if isinstance(found, narwhals.LazyFrame) else found
    if isinstance(found, narwhals.DataFrame):
        return pd.DataFrame(found.to_dict(as_series=False))
    return found.to_list() if isinstance(found, narwhals.Series) else value


def is_list(value: object) -> TypeGuard[Iterable[object]]:
    """Whether a value holds several values."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def one_each(name: str, values: object, size: int, unit: str = "document") -> Sequence[object]:
    """The values, which must have one entry per document or sentence."""
    if not is_list(values) or isinstance(values, set | frozenset):
        raise ValueError(f"{name} must be a list with an entry per {unit}, not {values!r:.60}.")
    # A pandas Series or Index would lose its time zone or its whole numbers as an array.
    if hasattr(values, "__array__") and not hasattr(type(values), "is_unique"):
        values = np.asarray(values)
    entries = values if isinstance(values, Lazy) else list(values)
    if len(entries) != size:
        raise ValueError(
            f"{name} has {len(entries):,} entries for {size:,} {unit}s: give one per {unit}, "
            "with None for a gap."
        )
    return entries


def plain(value: object) -> Label | None:
    """A value as None, a whole number or a string; 3.0 is 3, as in a column with gaps."""
    if type(value) is str or type(value) is int or type(value) is bool:
        return value
    if is_missing(value):
        return None
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer()):
        return int(value)  # type: ignore[call-overload]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def list_in(cell: str) -> list[object] | None:
    """The items of a cell that is written as ``['a', 'b']``, or else None."""
    cell = cell.strip()
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    try:
        items = ast.literal_eval(cell)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None
    return items if isinstance(items, list) else None


def split_cell(cell: str) -> Sequence[object]:
    """The items of a list written as ``a; b`` or as ``['a', 'b']``."""
    return cell.strip().split(";") if (items := list_in(cell)) is None else items


def _name_in(person: Mapping[str, object]) -> object:
    """The name in a record of CSL, OpenAlex or the like; the record itself if it has none."""
    if isinstance(inner := person.get("author"), Mapping):
        return inner.get("display_name") or person.get("raw_author_name") or inner.get("name")
    if person.get("family") or person.get("given"):
        parts = ["non-dropping-particle", "family"], ["given", "dropping-particle"], ["suffix"]
        spelled = (" ".join(str(person.get(key) or "") for key in keys).strip() for keys in parts)
        return ", ".join(filter(None, spelled))
    keys = [key for key in ("name", "display_name", "literal", "family") if key in person]
    return next(
        (person[key] for key in keys if person[key] not in (None, "")), None if keys else person
    )


def _tidy(value: object) -> Label | None:
    if type(value) is not str and isinstance(value, Mapping):
        value = _name_in(value)
    if type(value) is not str and (isinstance(value, Mapping) or is_list(value)):
        raise ValueError(f"An author or a label must be a name or a number, not {value!r:.60}.")
    name = plain(value)
    if isinstance(name, str):
        return " ".join(unicodedata.normalize("NFC", name).split()) or None
    return name


def distinct_names(value: object) -> tuple[Label, ...]:
    """The names or numbers in a value or a list of them, tidied, without gaps or repeats."""
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    items = map(_tidy, value if is_list(value) else [value])
    return tuple(dict.fromkeys(item for item in items if item is not None))


def as_label(value: object) -> Labels:
    """One label, a tuple of several, or None."""
    labels = distinct_names(value)
    return labels if len(labels) > 1 else next(iter(labels), None)


def _tidied(role: str, tidy: Callable[[object], Any], values: object, size: int) -> Sequence[Any]:
    column = one_each(role, values, size)
    if not isinstance(column, Coded):
        return tuple(map(tidy, column))
    if column.role != role:
        column = Coded(column.codes, list(map(tidy, column.values)), role)
    return settled(column)


def as_labels(values: object, size: int) -> Sequence[Labels]:
    """For each document one label, a tuple of several, or None."""
    return _tidied("labels", as_label, values, size)


def as_ids(values: object, size: int) -> Sequence[Label | None]:
    """The ids, or the row numbers if there are none."""
    ids = Numbers(np.arange(size)) if values is None else one_each("ids", values, size)
    is_plain = isinstance(ids, Lazy) and not isinstance(ids, Coded)
    return settled(ids if is_plain else each(plain, ids))


def as_authors(values: object, size: int) -> Sequence[tuple[str, ...]]:
    """Each document's distinct authors; only a semicolon parts the names in a string."""

    def names(value: object) -> tuple[str, ...]:
        listed = split_cell(value) if isinstance(value, str) else value
        return tuple(dict.fromkeys(map(str, distinct_names(listed))))

    return _tidied("authors", names, values, size)
