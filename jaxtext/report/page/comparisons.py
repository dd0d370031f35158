"""The report's section in which a reader compares any two groups."""

from contextlib import suppress

import numpy as np
import pandas as pd

from jaxtext.analysis.effects import OUTSIDE
from jaxtext.analysis.regression.design import Design
from jaxtext.analysis.study import Study
from jaxtext.corpus.covariates import to_series
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.report.page.sections import Section
from jaxtext.report.page.values import Json, clipped, rounded

_MAX_ROWS, _MAX_CURVES, _MAX_COVARIATES = 20_000, 1000, 5
_COLUMNS = ["estimate", "low", "high", "q_value"]


def comparison_sections(fit: TopicFit, formula: str) -> list[Section]:
    """Every pair of levels of the formula's categories, as far as a page can hold them."""
    facts, found, notices = Study.of(fit._topics).facts, list[Json](), []
    columns = Design(formula, facts).covariates
    numbers = [name for name, column in columns.items() if column.levels is None]
    for name in (name for name in columns if name not in numbers):
        levels = to_series(columns[name]._replace(values=np.unique(columns[name].values))).tolist()
        size = len(levels) * (len(levels) - 1) // 2
        if (
            size * len(fit.topic_word) > _MAX_ROWS
            or len(levels) > 100
            or len(found) == _MAX_COVARIATES
        ):
            notices.append(
                f"The page has no room for {clipped(name)}: use jaxtext effects --compare."
            )
            continue
        table = fit.effects(formula, compare=name)
        shape, curves = (len(fit.topic_word), size), None
        if len(levels) * shape[0] <= _MAX_CURVES and (numbers or fit.corpus.time is not None):
            # Groups may be too small, or too close in time, for a line of their own.
            with suppress(ValueError):
                own = formula if numbers else f"{formula} + time + `{name}`:time"
                curves = _curves(fit, own, numbers[0] if numbers else "time", name, len(levels))
        found.append(
            {
                "name": clipped(name),
                "levels": list(map(clipped, levels)),
                "note": table.attrs["note"],
                # Topics x pairs, in the order of the lower triangle.
                **{
                    key: [rounded(row, 4) for row in table[key].to_numpy().reshape(shape)]
                    for key in _COLUMNS
                },
                "doubt": table["doubt"].to_numpy().reshape(shape).tolist(),
                "curves": curves,
            }
        )
    about = (
        "Choose two groups, to see how much more of a document each topic takes in the first than "
        "in the second, in percentage points (pts). The other covariates are held equal."
    )
    terms = ["interval", "q value", "doubt"]
    return [Section("compare", about, notices, terms=terms, data=found)] if found or notices else []


def _curves(fit: TopicFit, formula: str, over: str, by: str, num_levels: int) -> Json:
    """Topics x levels x points, with None where a group has no documents."""
    table = fit.effects(formula, over=over, by=by)
    shape = len(fit.topic_word), num_levels, -1
    points = table.iloc[:, table.columns.get_loc("estimate") - 1].iloc[
        : len(table) // (shape[0] * num_levels)
    ]
    is_dates = pd.api.types.is_datetime64_any_dtype(points)
    values = table[_COLUMNS[:3]].mask(table["doubt"] == OUTSIDE)
    return {
        "over": clipped(fit.corpus._time_name or over if over == "time" else over),
        "formula": clipped(formula.replace("`", ""), 300),
        "places": rounded(
            points.dt.year + (points.dt.dayofyear - 1) / 366 if is_dates else points, 7
        ),
        **{
            key: [list(map(rounded, own)) for own in values[key].to_numpy().reshape(shape)]
            for key in values
        },
    }
