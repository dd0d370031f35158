"""Topic shares against the documents' times."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from jaxtext._checks import check_positive
from jaxtext.analysis import clusters as grouping
from jaxtext.analysis.regression.design import Design
from jaxtext.analysis.spans import span
from jaxtext.analysis.study import Column, Study
from jaxtext.analysis.topics import Topics
from jaxtext.analysis.words import word_lists
from jaxtext.ops.tables import normalised
from jaxtext.ops.vectors import members

_MAX_PERIODS = 60
_STANDARD_ERRORS = 2


def trends(
    topics: Topics, *, level: float = 0.9, cluster: Column | bool = None, weights: Column = None
) -> pd.DataFrame:
    """Topics from the fastest rising to the fastest falling.

    ``slope`` is the change of a topic's share in a document for each unit of time (a year, for
    dates). ``trend`` is "rising" or "falling" if ``q_value`` is under ``1 - level``, and else
    "flat". The other columns, and the arguments, are as in ``effects``. Documents that are empty
    or undated are left out.
    """
    study = _dated(topics, cluster, weights)
    if not has_trends(topics):
        raise ValueError("A trend needs three or more dated documents, at two or more times.")
    times = replace(study.corpus, _covariates=None)
    table = study.table(Design("time", times), np.array([[0.0, 1.0]]), level, signed=True)
    slope, is_clear = table.pop("estimate"), table["q_value"] < 1 - level
    first = {
        "slope": slope,
        "stderr": table.pop("stderr"),
        "trend": np.where(is_clear, np.where(slope > 0, "rising", "falling"), "flat"),
        "words": word_lists(topics, 6),
    }
    for place, (name, values) in enumerate(first.items()):
        table.insert(place, name, values)
    table = topics.names.beside(table.rename_axis("topic"))
    return table.sort_values("slope", ascending=False, kind="stable")


def topics_over_time(
    topics: Topics,
    period: str | float | None = None,
    *,
    intervals: bool = False,
    cluster: Column | bool = None,
    weights: Column = None,
) -> pd.DataFrame:
    """The mean share of each topic in each period's documents: periods x topics.

    Shares are those of ``trends``, so they do not follow the documents' lengths.

    Args:
        period: For dates, a pandas period such as "Y", "Q", "M" or "D"; for plain numbers,
            the width of a period. By default it suits the span of the times.
        intervals: Give a row for each period and topic instead, with its ``share`` and
            ``documents``. ``low`` and ``high`` span two standard errors in each of the ``chains``
            that have the topic.
        cluster: As in ``effects``, like ``weights``.
    """
    study = _dated(topics, cluster, weights)
    numbers, periods = _periods(np.asarray(study.corpus.time), period).factorize(sort=True)
    parts = members(numbers, len(periods)) * study.weights
    parts = sparse.csr_array(parts / parts.sum(1)[:, None])
    if not intervals:
        shares = normalised((parts @ next(study.shares(topics.pooled))).clip(0)).copy()
        return pd.DataFrame(shares, periods.rename("time"), topics.names.index)
    clusters = study.cluster or grouping.independent(study.corpus)
    if study.cluster is None and has_trends(topics):
        clusters = grouping.choose(
            study.corpus, Design("time", replace(study.corpus, _covariates=None))
        )[0]
    cells = pd.factorize(clusters.numbers * len(periods) + numbers)[0]
    means, errors = zip(
        *(_band(own, parts, numbers, cells) for own in study.shares(topics.pooled)), strict=True
    )
    table = span(
        *(np.reshape(x, (len(x), -1)) for x in (means, np.multiply(errors, _STANDARD_ERRORS)))
    )
    share = normalised(means[0].clip(0)).ravel()
    table = table.assign(low=table["low"].clip(0, share), high=table["high"].clip(share, 1))
    table.insert(0, "share", share)
    table.insert(3, "documents", np.repeat(np.bincount(numbers), len(topics)))
    index = pd.MultiIndex.from_product([periods, range(len(topics))], names=["time", "topic"])
    return topics.names.beside(table.set_axis(index))


def _band(
    shares: np.ndarray, parts: sparse.csr_array, periods: np.ndarray, cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Periods x topics of means and their errors. A cell is one cluster's part of one period."""
    means, weights = parts @ shares, parts.sum(0)[:, None]
    in_cells = members(cells, cells.max() + 1)
    sizes, gaps = in_cells @ weights, in_cells @ (weights * (shares - means[periods]))
    owners = np.empty(len(sizes), int)
    owners[cells] = periods
    in_periods = members(owners, len(means))
    # The whole corpus lends one degree of freedom, so that a lone document has an error too.
    lent = (means[owners] + gaps / sizes).var(0) * np.square(in_periods @ sizes**2)
    return means, np.sqrt(in_periods @ gaps**2 + lent)


def has_trends(topics: Topics) -> bool:
    """Whether enough documents are dated to give the topics slopes."""
    if (time := topics.corpus.time) is None:
        return False
    dated = time[~pd.isna(time) & (topics.kept_tokens > 0)]
    return len(dated) >= 3 and len(np.unique(dated)) > 1


def _dated(topics: Topics, cluster: Column | bool, weights: Column) -> Study:
    time = topics.corpus.time
    if time is None or not (rows := ~pd.isna(time) & (topics.kept_tokens > 0)).any():
        raise ValueError("The corpus has no times: give time= when you make or read it.")
    return Study.of(topics, None, rows, cluster, weights)


def _periods(times: np.ndarray, period: str | float | None) -> pd.Index:
    if times.dtype.kind == "M":
        if period is None:
            days = np.ptp(times) / np.timedelta64(1, "D")
            period = "Y" if days > 5 * 365 else "M" if days > 90 else "D"
        if not isinstance(period, str):
            raise ValueError(f"The times are dates, so period must be like 'Y', not {period!r}.")
        return pd.DatetimeIndex(times).to_period(period)
    if period is None and len(np.unique(times)) > _MAX_PERIODS:
        period = 10.0 ** np.ceil(np.log10(np.ptp(times) / _MAX_PERIODS))
    if period is not None:
        check_positive(period=period)
        times = np.floor(times / float(period)) * float(period)
    return pd.Index(times.astype(np.int64) if (times % 1 == 0).all() else times)
