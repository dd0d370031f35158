"""The columns of numbers that one name or call in a formula stands for."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxtext._checks import check_count
from jaxtext.analysis.regression.formulas import Factor
from jaxtext.corpus.columns import listing
from jaxtext.corpus.covariates import Covariate, to_series
from jaxtext.corpus.metadata import Label, plain

_NUMBER_LIKE = re.compile(r"[-+$€£]?\d[\d.,:/ %-]*")
_MICROSECONDS_A_YEAR = 365.2425 * 86_400e6


class Coding(NamedTuple):
    """A factor with the levels, knots or scale that it took from the training documents.

    Attributes:
        column: The covariate that it reads.
        names: The name of each column that it makes.
        encode: From that covariate to a categorical of places in ``names``, or a dict of columns.
        levels: For categories, which get a column each, the levels with the reference first.
        centre: For a number that is counted from one of its values, that value.
    """

    column: str
    names: tuple[str, ...]
    encode: Callable[[Covariate], Any]
    levels: tuple[Label, ...] | None = None
    centre: str | None = None


def numbers(name: str, column: Covariate) -> np.ndarray:
    """The values as floats. Dates are years, such as 2019.5."""
    if column.levels is not None:
        odd = [level for level in column.levels if not _NUMBER_LIKE.fullmatch(str(level))]
        raise ValueError(
            f"The covariate {name!r} must hold numbers or dates, but holds text such as "
            f"{(odd or column.levels)[0]!r}: convert it, or leave such cells empty."
        )
    if column.kind == "dates":
        return 1970 + column.values.view(np.int64) / _MICROSECONDS_A_YEAR
    return column.values


def _as_categories(column: Covariate) -> Covariate:
    if column.levels is not None:
        return column
    values, places = np.unique(column.values, return_inverse=True)
    spelled = values.tolist() if column.kind == "numbers" else np.datetime_as_string(values, "auto")
    return Covariate(places, tuple(plain(value) or 0 for value in spelled))


def _indicators(name: str, training: Covariate, reference: object = None) -> Coding:
    found = _as_categories(training)
    levels = [(found.levels or ())[place] for place in np.unique(found.values)]
    if reference is not None:
        if str(plain(reference)) not in map(str, levels):
            raise ValueError(
                f"The covariate {name!r} has no level {reference!r}: choose the reference among "
                f"{listing(levels)}."
            )
        levels.sort(key=lambda level: str(level) != str(plain(reference)))

    def encode(column: Covariate) -> pd.Categorical:
        column = _as_categories(column)
        # A file may spell as a number the level that a table held as text.
        spelled = column._replace(levels=tuple(map(str, column.levels or ())))
        places = spelled.in_levels(list(map(str, levels))).values
        if (places < 0).any():
            row = int((places < 0).argmax())
            raise ValueError(
                f"The covariate {name!r} is {(column.levels or ())[column.values[row]]!r} in "
                f"document {row}, a level unseen in training: use one of {listing(levels)}."
            )
        return pd.Categorical.from_codes(places, range(len(levels)))

    return Coding(name, tuple(f"{name}[{level}]" for level in levels), encode, tuple(levels))


def _spline(name: str, x: np.ndarray, df: int, degree: int) -> Callable[[np.ndarray], np.ndarray]:
    """R's ``bs``: a B-spline basis without its first function, and knots at quantiles."""
    from scipy.interpolate import BSpline

    check_count(f"The degree of bs({name})", degree, maximum=5)
    check_count(f"The df of bs({name})", df, minimum=degree, maximum=100)
    shares = np.linspace(0, 1, df - degree + 2)
    knots = np.quantile(x, shares)
    if (np.diff(knots) <= 0).any():  # Many documents share one value.
        knots = np.quantile(np.unique(x), shares)
    spline = BSpline(np.pad(knots, degree, mode="edge"), np.eye(df + 1)[:, 1:], degree)
    return lambda new: spline(new.clip(knots[0], knots[-1]))


def _smooth(df: object, distinct: int) -> tuple[object, int]:
    """The ``df`` and ``degree`` of stm's ``s``, which has up to 10 columns."""
    df = min(10, distinct - 1) if df is None else df
    return df, min(3, df) if isinstance(df, int) and df > 0 else 3


def _log(name: str, x: np.ndarray) -> np.ndarray:
    if (x <= 0).any():
        raise ValueError(
            f"log({name}) needs values above 0, but document {(x <= 0).argmax()} has "
            f"{x[x <= 0][0]:g}: add 1 to the column first, or use bs({name})."
        )
    return np.log(x)[:, None]


def code(factor: Factor, training: Covariate, may_centre: bool) -> Coding:
    """Fix a factor's coding from the training documents' column, which has no gaps."""
    name, function = factor.column, factor.function
    distinct = len(np.unique(training.values))
    if distinct < 2:
        raise ValueError(f"The covariate {name!r} is the same in every document: leave it out.")
    if function == "C":
        return _indicators(name, training, *factor.arguments)
    if function is None and (levels := training.levels) is not None:
        # A stray word in a column of numbers would otherwise make a level of every number.
        alike = sum(isinstance(v, str) and bool(_NUMBER_LIKE.fullmatch(v)) for v in levels)
        if alike <= max(10, len(levels) / 2):
            return _indicators(name, training)
        odd = next((v for v in levels if not _NUMBER_LIKE.fullmatch(str(v))), levels[0])
        raise ValueError(
            f"The covariate {name!r} looks like numbers or dates, but holds text such as {odd!r}: "
            f"convert it, or write C({name}) for categories."
        )
    x = numbers(name, training)
    peak = np.abs(x).max()  # The squares of very large or small numbers are out of range.
    mean, deviation = x.mean(), (x / peak).std(ddof=1) * peak
    if function == "s":
        factor = factor._replace(arguments=_smooth(factor.arguments[0], distinct))
    size = factor.arguments[0] if factor.arguments else 1
    check_count(f"The size of {function}({name})", size, maximum=100)
    assert isinstance(size, int)
    if size >= distinct:
        raise ValueError(
            f"The covariate {name!r} has {distinct} distinct values, too few for {function} with "
            f"{size} columns: use fewer, or C({name})."
        )
    transforms: dict[str | None, Callable[[np.ndarray], np.ndarray]] = {
        None: lambda new: new[:, None],
        "log": lambda new: _log(name, new),
        "scale": lambda new: ((new - mean) / deviation)[:, None],
        "poly": lambda new: ((new - mean) / deviation)[:, None] ** np.arange(1, size + 1),
    }
    transform = transforms.get(function) or _spline(name, x, *factor.arguments)  # type: ignore[arg-type]
    label = f"{function}({name})" if function else name
    names = [f"{label}[{i + 1}]" for i in range(size)] if factor.arguments else [label]
    values, origin, centre = transform(x), np.zeros(1), None
    if may_centre and function in (None, "log") and not values.min() <= 0 <= values.max():
        row = np.argsort(x, kind="stable")[(len(x) - 1) // 2]
        origin, centre = values[row], to_series(training.take(row[None])).astype(str)[0]

    def encode(column: Covariate) -> dict[int, np.ndarray]:
        return dict(enumerate((transform(numbers(name, column)) - origin).T))

    return Coding(name, tuple(names), encode, centre=centre)
