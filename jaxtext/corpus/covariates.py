"""Any other columns that describe the documents: numbers, dates or categories."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxtext.corpus.columns import canonical
from jaxtext.corpus.lazy import distinct, each, over_distinct
from jaxtext.corpus.metadata import Label, as_pandas, is_frame, is_list, is_missing, one_each, plain
from jaxtext.corpus.rows import everywhere
from jaxtext.corpus.sentence_index import frozen_array
from jaxtext.corpus.spelled import folded, read_covariate, usual_spellings
from jaxtext.corpus.times import as_time

if TYPE_CHECKING:
    import pandas as pd

_EXACT_IN_FLOAT = 2**53


class Covariate(NamedTuple):
    """One column.

    Attributes:
        values: Numbers with NaN in gaps, dates with NaT, or places in ``levels`` with -1.
        levels: The categories in order, or None for numbers and dates.
    """

    values: np.ndarray
    levels: tuple[Label, ...] | None = None

    @property
    def kind(self) -> str:
        """What it holds, as messages say it."""
        if self.levels is not None:
            return "categories"
        return "dates" if self.values.dtype.kind == "M" else "numbers"

    @property
    def gaps(self) -> np.ndarray:
        """Whether each document lacks a value."""
        return np.isnan(self.values) if self.levels is None else self.values < 0

    def take(self, rows: np.ndarray | slice) -> "Covariate":
        """The chosen rows, with all the levels."""
        return self._replace(values=self.values[rows])

    def in_used_levels(self) -> "Covariate":
        """The same column without the levels that no row has."""
        if self.levels is None:
            return self
        return self.in_levels([self.levels[place] for place in np.unique(self.values[~self.gaps])])

    def in_levels(self, levels: Sequence[Label]) -> "Covariate":
        """The same categories among other levels; those that are lacking become gaps."""
        index = {_key(level): place for place, level in enumerate(levels)}
        index |= {level: place for place, level in enumerate(levels)}
        found = (index.get(level, index.get(_key(level), -1)) for level in self.levels or ())
        places = np.array([*found, -1], np.int32)
        return Covariate(places[self.values], tuple(levels))


Covariates = dict[str, Covariate]


def _key(level: Label) -> Label:
    return folded(level) if isinstance(level, str) else level


def _distinct(levels: Iterable[Label]) -> tuple[Label, ...]:
    """The first spelling of each level."""
    firsts: dict[Label, Label] = {}
    return tuple(dict.fromkeys(firsts.setdefault(_key(level), level) for level in levels))


def _tidy(item: object) -> Label | None:
    return (" ".join(item.split()) or None) if isinstance(item, str) else plain(item)


def categories(items: Sequence[object]) -> Covariate:
    """Values as categories, with numbers first and then names in alphabetical order.

    Names that differ only in case or a final stop are one, in their commonest spelling.
    """
    usual = usual_spellings(tidy := each(_tidy, items))
    tidy = each(lambda item: usual[item] if isinstance(item, str) else item, tidy)
    levels = sorted(
        {item for item in distinct(tidy) if item is not None},
        key=lambda item: (1, item.casefold(), item) if isinstance(item, str) else (0, item),
    )
    index: dict[object, int] = {level: place for place, level in enumerate(levels)}
    codes = over_distinct(lambda own: np.array([index.get(x, -1) for x in own], np.int32), tidy)
    return Covariate(codes, tuple(levels))


def _is_number(item: object) -> bool:
    if isinstance(item, Integral):
        return not isinstance(item, bool) and abs(int(item)) <= _EXACT_IN_FLOAT
    return isinstance(item, Real) or type(item).__name__ == "Decimal"


def _spelled(name: str, items: Sequence[object]) -> Sequence[object]:
    """Strings as a file's cells are read, except that a column of digits alone stays categories."""
    digits = (isinstance(x, str) and x.isdigit() for x in distinct(items) if not is_missing(x))
    return items if all(digits) else read_covariate(name, items, None)


def _from_values(name: str, values: object, size: int) -> Covariate:
    items = one_each(f"The covariate {name!r}", values, size)
    if (order := getattr(getattr(values, "dtype", None), "categories", None)) is not None:
        levels = (level for level in map(_tidy, order) if level is not None)
        return categories(items).in_levels(_distinct(levels))
    if any(isinstance(item, str) for item in distinct(items)):
        items = _spelled(name, items)
    known = [item for item in distinct(items) if not is_missing(item)]
    if all(map(_is_number, known)):
        numbers = each(lambda item: None if is_missing(item) else item, items)
        return Covariate(over_distinct(lambda own: np.array(own, float), numbers))
    if all(isinstance(item, np.datetime64) or hasattr(item, "year") for item in known):
        return Covariate(as_time(items, size))
    for item in known:
        if is_list(item) or isinstance(item, Mapping):
            raise ValueError(
                f"The covariate {name!r} holds {item!r:.60}: give each document one value."
            )
    return categories(items)


def as_covariate(name: str, values: object, size: int) -> Covariate:
    """A checked, read-only column. A pandas categorical keeps the order of its levels."""
    column = values if isinstance(values, Covariate) else _from_values(name, values, size)
    array, levels = np.asarray(column.values), column.levels
    if levels is None:
        is_sound = array.dtype.name in ("float64", "datetime64[us]")
    else:
        is_sound = (
            array.dtype.kind == "i"
            and all(isinstance(level, str | int) for level in levels)
            and len(set(levels)) == len(levels)
            and array.ndim == 1
            and everywhere(lambda codes: (codes >= -1) & (codes < len(levels)), array)
        )
    if not is_sound or array.shape != (size,):
        raise ValueError(f"The covariate {name!r} needs a number, date or level per document.")
    if array.dtype.kind == "f" and np.isinf(array).any():
        raise ValueError(
            f"The covariate {name!r} is infinite in document {np.isinf(array).argmax()}: use None."
        )
    return Covariate(frozen_array(array, array.dtype), None if levels is None else tuple(levels))


def check_distinct(names: Sequence[object]) -> None:
    """Refuse names that a formula could not tell apart."""
    seen: set[str] = set()
    for name in names:
        if canonical(name) in seen:
            raise ValueError(f"The covariate {name!r} is given twice: give it once, or rename one.")
        seen.add(canonical(name))


def as_covariates(table: object, size: int) -> Covariates | None:
    """The columns of a DataFrame or a dict, or a named Series, in the order of the documents."""
    if table is None:
        return None
    if hasattr(table := as_pandas(table), "to_frame") and getattr(table, "name", None) is not None:
        table = table.to_frame()
    if not (is_frame(table) or isinstance(table, Mapping)):
        raise ValueError(
            f"covariates must be a DataFrame or a dict of columns, not {table!r:.60}. Only "
            "read_corpus and from_dataframe take the names of columns."
        )
    check_distinct(list(table))
    return {str(n): as_covariate(str(n), values, size) for n, values in table.items()} or None


def to_series(column: Covariate) -> "pd.Series":
    """A copy that is categorical, whole numbers, floats or dates."""
    import pandas as pd

    values = column.values
    if column.levels is not None:
        return pd.Series(pd.Categorical.from_codes(values.copy(), list(column.levels)))
    is_whole = column.kind == "numbers" and (np.abs(values) <= _EXACT_IN_FLOAT).all()
    return pd.Series(values.astype(int) if is_whole and not (values % 1).any() else values.copy())


def join_columns(name: str, parts: Sequence[Covariate | None], sizes: Sequence[int]) -> Covariate:
    """Columns end to end, with gaps in place of one that is absent."""
    given = [part for part in parts if part is not None]
    filled = [part for part in given if not part.gaps.all()] or given[:1]
    if len(kinds := list(dict.fromkeys(part.kind for part in filled))) > 1:
        raise ValueError(
            f"One corpus has {kinds[0]} and another {kinds[1]} as its {name}: use one kind."
        )
    first = filled[0]
    if first.levels is not None:
        levels = _distinct(level for part in filled for level in part.levels or ())
        parts = [part.in_levels(levels) if part and part.levels else None for part in parts]
        first = first._replace(levels=levels)
    gap = np.array([None if first.levels is None else -1], first.values.dtype)
    arrays = [
        gap.repeat(size) if part is None or part.gaps.all() else part.values
        for part, size in zip(parts, sizes, strict=True)
    ]
    return first._replace(values=np.concatenate(arrays))


def join_covariates(tables: Sequence[Covariates | None], sizes: Sequence[int]) -> Covariates | None:
    """Tables end to end, with every column that any has, under its first spelling."""
    names: dict[str, str] = {}
    for name in (name for table in tables for name in table or ()):
        names.setdefault(canonical(name), name)
    keyed = [{canonical(n): column for n, column in (table or {}).items()} for table in tables]
    return {
        name: join_columns(f"covariate {name!r}", [table.get(key) for table in keyed], sizes)
        for key, name in names.items()
    } or None
