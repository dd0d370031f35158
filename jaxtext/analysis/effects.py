"""How topic shares differ with covariates."""

from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxtext.analysis import clusters
from jaxtext.analysis.facts import Facts
from jaxtext.analysis.regression.design import Design, held_name
from jaxtext.analysis.study import Column, Study
from jaxtext.analysis.topics import Topics
from jaxtext.corpus.columns import listing
from jaxtext.corpus.corpus import Table
from jaxtext.corpus.covariates import Covariate, to_series
from jaxtext.corpus.metadata import is_list

_CURVE_POINTS = 50
_MAX_POINTS = 5000
OUTSIDE = "beyond this group's documents"
_TAKEN = {"topic", "name", "term", "estimate", "low", "high", "stderr", "p_value", "q_value"}
_TAKEN |= {"chains", "doubt", "clusters"}


def effects(
    topics: Topics,
    formula: str | None = None,
    *,
    level: float = 0.9,
    over: str | None = None,
    by: str | None = None,
    compare: str | tuple[str, object, object] | None = None,
    cluster: Column | bool = None,
    weights: Column = None,
    covariates: Table = None,
    subset: ArrayLike | None = None,
) -> pd.DataFrame:
    """How each topic's share of a document differs with covariates, the others held equal.

    A row gives a ``topic``, a ``term`` and its ``estimate``: the difference in share from the
    reference level, or for one unit more of a number. ``low``, ``high``, ``stderr`` and
    ``p_value`` allow for the sampling of documents or their clusters, and for other chains that
    find less. ``q_value`` is the false discovery rate over the whole table (Benjamini and
    Hochberg): call a row clear only if it is under 0.1. ``chains`` counts those that have the
    topic, and ``doubt`` is empty if all do and they agree. ``clusters`` says what the errors rest
    on, as ``table.attrs`` does in more detail. Documents with no words are left out, with a
    warning.

    Args:
        formula: Such as "party + bs(year, df=4)". By default the model's ``prevalence``, or
            else the sum of the corpus's covariates, less any that serve as clusters or weights.
            In ``party * year``, the effect of party is at the median year, unless 0 is in range.
        level: The probability of the intervals.
        over: A covariate in the formula. Rows then give the mean share that all documents
            would have at each of its values: a curve, or a share for each group.
        by: Another, for each of whose values to give that curve, or the comparison.
        compare: A covariate, for the difference between every two of its levels; or
            ``("party", "Left", "Green")`` for Left less Green alone.
        cluster: What marks documents that are not independent: a covariate, "parent", "authors",
            "text" or a value for each document. False takes all as independent. By default, the
            coarsest of these that has 8 or more values: the parent of passages, copies of a text,
            the first author, and any covariate within which a term does not vary, unless it is a
            recoding of the term or a measured quantity.
        weights: Survey weights: a covariate, or a number for each document.
        covariates: Further columns, with a row for each training document, or for each parent.
        subset: True for each training document to use.
    """
    study = Study.of(topics, covariates, subset, cluster, weights)
    if formula is None:
        formula = topics.formula or usual_formula(study.facts, cluster, weights)
    design = Design(formula, study.facts)
    if by is not None and over is None and compare is None:
        raise ValueError(
            "by gives a curve or a comparison for each group: give over or compare too."
        )
    if over is None and compare is None:
        labels, rows = pd.DataFrame({"term": design.names[1:]}), np.eye(len(design.names))[1:]
        outside = np.zeros(len(rows), bool)
    else:
        labels, rows, outside = _points(design, study.weights, over, by, compare)
    is_signed = over is None or compare is not None
    table = study.table(design, rows, level, signed=is_signed)
    numbers, places = np.divmod(np.arange(len(table)), len(labels))
    if not is_signed:
        table[["estimate", "low", "high"]] = table[["estimate", "low", "high"]].clip(0, 1)
    table.loc[outside[places], "doubt"] = OUTSIDE
    for place, (name, values) in enumerate(labels.iloc[places].items()):
        table.insert(place, name, values.reset_index(drop=True))
    table.insert(0, "topic", numbers)
    return topics.names.beside(table)


def usual_formula(facts: Facts, *others: object) -> str:
    """The sum of the covariates, but for these others and any that say who wrote a document."""
    columns = facts.covariates
    unused = {held_name(columns, name) for name in others if isinstance(name, str)}
    for column in columns.values():
        found = clusters.owners(facts, column) if len(np.unique(column.values)) > 1 else ()
        unused |= {own.name for own in found if own.size >= clusters.MIN_CLUSTERS}
    if not (names := [name for name in columns if name not in unused]):
        raise ValueError(
            "The corpus has no covariates: give a formula such as 'time' or 'labels', or read it "
            "with covariates=[...]."
        )
    return " + ".join(f"`{name}`" for name in names)


def _values(design: Design, role: str, wanted: str) -> tuple[str, Covariate]:
    """A covariate's name, and each of its values, or if there are many, evenly spaced ones."""
    if not isinstance(wanted, str) or (name := design.held_name(wanted)) is None:
        raise ValueError(
            f"The formula has no covariate {wanted!r}: add it, or give {role} as one of "
            f"{listing(list(design.covariates))}."
        )
    column = design.covariates[name]
    values = np.unique(column.values)
    is_discrete = any(c.levels and c.column == name for c in design.codings.values())
    if len(values) > _CURVE_POINTS and not is_discrete:
        if role == "by":
            raise ValueError(
                f"{wanted!r} has {len(values):,} values, too many for by: bin it first."
            )
        values = values[0] + (values[-1] - values[0]) * np.linspace(0, 1, _CURVE_POINTS)
    return name, column._replace(values=values)


def _pairs(
    design: Design, compare: str | tuple[str, object, object]
) -> tuple[str, Covariate, np.ndarray]:
    """A covariate, its values, and pairs x 2 places in them."""
    if not isinstance(compare, str) and not (is_list(compare) and len(compare) == 3):
        raise ValueError(
            f"compare is a covariate, or one and two of its levels, not {compare!r:.60}."
        )
    name, column = _values(design, "compare", compare if isinstance(compare, str) else compare[0])
    if isinstance(compare, str):
        return name, column, np.transpose(np.tril_indices(len(column.values), -1))
    column = column._replace(values=np.unique(design.covariates[name].values))
    levels = [str(level).casefold() for level in to_series(column)]
    for level in (level for level in compare[1:] if str(level).casefold() not in levels):
        raise ValueError(
            f"{name!r} has no level {level!r}: choose among {listing(list(to_series(column)))}."
        )
    return name, column, np.array([[levels.index(str(level).casefold()) for level in compare[1:]]])


def _points(
    design: Design,
    weights: np.ndarray,
    over: str | None,
    by: str | None,
    compare: str | tuple[str, object, object] | None,
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Labels and mean rows of the design, or their differences; and which no document is near."""
    roles = {role: wanted for role, wanted in (("by", by), ("over", over)) if wanted is not None}
    axes = [_values(design, role, wanted) for role, wanted in roles.items()]
    name, levels, pairs = (
        ("", None, np.zeros((1, 1), int)) if compare is None else _pairs(design, compare)
    )
    if len({name, *dict(axes)}) <= len(axes):
        raise ValueError("over, by and compare must name different covariates.")
    shape = len(pairs), *(len(column.values) for _, column in axes)
    if np.prod(shape) > _MAX_POINTS:
        raise ValueError(
            f"That asks for over {_MAX_POINTS:,} estimates of each topic: merge levels, or name "
            "the two to compare, as in compare=('party', 'Left', 'Green')."
        )
    pair, *places = np.indices(shape).reshape(len(shape), -1)
    grid = {own: column.take(place) for (own, column), place in zip(axes, places, strict=True)}
    sides = (
        [grid] if levels is None else [grid | {name: levels.take(side[pair])} for side in pairs.T]
    )
    labels = pd.DataFrame(
        {
            f"{wanted} (covariate)" if wanted in _TAKEN else wanted: to_series(column)
            for wanted, column in zip(roles.values(), grid.values(), strict=True)
        }
    )
    rows = design.average_rows(sides[0], weights)
    if levels is not None:
        first, second = (f"{name}[" + to_series(side[name]).astype(str) + "]" for side in sides)
        labels = labels.reindex(first.index)
        labels.insert(0, "term", first + " - " + second)
        rows -= design.average_rows(sides[1], weights)
    return labels, rows, np.any([_outside(design, side) for side in sides], axis=0)


def _outside(design: Design, points: dict[str, Covariate]) -> np.ndarray:
    """Whether a point's number or date lies beyond those of the documents in its group."""
    outside = np.zeros(len(next(iter(points.values())).values), bool)
    for group, along in permutations(points, 2):
        if points[group].levels is not None and points[along].levels is None:
            seen = pd.Series(design.covariates[along].values).groupby(
                design.covariates[group].values
            )
            low, high = (ends[points[group].values].to_numpy() for ends in (seen.min(), seen.max()))
            outside |= (points[along].values < low) | (points[along].values > high)
    return outside
