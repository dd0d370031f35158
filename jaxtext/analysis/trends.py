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
    times = replace(study.facts, covariates={})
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
    numbers, periods = _periods(np.asarray(study.facts.time), period).factorize(sort=True)
    parts = members(numbers, len(periods)) * study.weights
    parts = sparse.csr_array(parts / parts.sum(1)[:, None])
    chains = topics.pooled if intervals else [topics.described]
    groups = study.groups("Topics over time", chains)
    if not intervals:
        shares = np.hstack([parts @ study.shares(topics.described, group) for group in groups])
        shares = normalised(shares.clip(0)).copy()
        return pd.DataFrame(shares, periods.rename("time"), topics.names.index)
    clusters = study.cluster or grouping.independent(study.facts)
    if study.cluster is None and has_trends(topics):
        design = Design("time", replace(study.facts, covariates={}))
        clusters = grouping.choose(study.facts, design)[0]
    band = _Band(parts, numbers, clusters.numbers)
    means, errors = np.empty((2, len(chains), len(periods), len(topics)))
    for group in groups:
        for row, chain in enumerate(chains):
            means[row, :, group], errors[row, :, group] = band(study.shares(chain, group))
    table = span(*(x.reshape(len(chains), -1) for x in (means, errors * _STANDARD_ERRORS)))
    share = normalised(means[0].clip(0)).ravel()
    table = table.assign(low=table["low"].clip(0, share), high=table["high"].clip(share, 1))
    table.insert(0, "share", share)
    table.insert(3, "documents", np.repeat(np.bincount(numbers), len(topics)))
    index = pd.MultiIndex.from_product([periods, range(len(topics))], names=["time", "topic"])
    return topics.names.beside(table.set_axis(index))


class _Band:
    """Periods x topics of means and their errors. A cell is one cluster's part of one period."""

    def __init__(self, parts: sparse.csr_array, periods: np.ndarray, clusters: np.ndarray) -> None:
        cells = grouping.Clusters.of("", periods * (clusters.max() + 1) + clusters)
        self._parts, self._owners = parts, np.empty(cells.size, int)
        self._owners[cells.numbers] = periods
        self._cells, self._weights = cells.numbers, parts.sum(0)
        self._sizes = np.bincount(self._cells, self._weights)
        self._lent = np.square(np.bincount(self._owners, self._sizes**2))

    def __call__(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = self._parts @ shares
        variances = np.empty(means.shape)
        for topic, own in enumerate(shares.T):
            sums = np.bincount(self._cells, self._weights * own)
            gaps = sums - self._sizes * means[:, topic][self._owners]
            # The whole corpus lends one degree of freedom, so that a lone document has an error.
            lent = (sums / self._sizes).var() * self._lent
            variances[:, topic] = np.bincount(self._owners, gaps**2) + lent
        return means, np.sqrt(variances)


def has_trends(topics: Topics) -> bool:
    """Whether enough documents are dated to give the topics slopes."""
    if (time := topics.corpus.time) is None:
        return False
    dated = time[~pd.isna(time) & (topics.kept_tokens > 0)]
    return len(dated) >= 3 and bool(dated.min() < dated.max())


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
