"""Topic shares against the documents' times, with intervals that span the chains."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from jaxtext._checks import check_positive
from jaxtext.analysis.spans import span
from jaxtext.analysis.topics import Topics
from jaxtext.analysis.words import word_lists

_MAX_PERIODS = 60
_DAYS_PER_YEAR = 365.2425
_STANDARD_ERRORS = 2


def topics_over_time(
    topics: Topics, period: str | float | None = None, *, intervals: bool = False
) -> pd.DataFrame:
    """The mean share of each topic in each period's documents: periods x topics.

    Documents that are empty or undated are left out.

    Args:
        period: For dates, a pandas period such as "Y", "Q", "M" or "D"; for plain numbers,
            the width of a period. By default it suits the span of the times.
        intervals: Give a row for each period and topic instead, with its ``share`` and
            ``documents``, and ``low``, ``high``, ``chains`` and ``doubt`` as in ``trends``.
    """
    rows, times = _dated(topics)
    periods = _periods(times, period)
    if intervals:
        return topics.names.beside(_intervals(periods, (own[rows] for own in topics.doc_topics())))
    table = pd.DataFrame(topics.doc_topic[rows]).groupby(periods).mean()
    return table.rename_axis("time").set_axis(topics.names.index, axis=1)


def trends(topics: Topics) -> pd.DataFrame:
    """Topics from the fastest rising to the fastest falling.

    ``slope`` is the least-squares change of a topic's share in a document for each unit of
    time (a year, for dates), and ``stderr`` its error within the described chain. ``low`` and
    ``high`` span two standard errors round the slope in each of the ``chains`` that have the
    topic, and ``trend`` is "flat" if they hold 0. ``doubt`` is empty if every chain has the
    topic and they agree, and otherwise says what is wrong.
    """
    rows, times = _dated(topics)
    if not has_trends(topics):
        raise ValueError("A trend needs three or more dated documents, at two or more times.")
    if times.dtype.kind == "M":
        times = (times - times.min()) / np.timedelta64(1, "D") / _DAYS_PER_YEAR
    slope, stderr = np.stack([_slope(times, own[rows]) for own in topics.doc_topics()], axis=1)
    ends = span(slope, _STANDARD_ERRORS * stderr, signed=True)
    trend = np.select([ends["low"] > 0, ends["high"] < 0], ["rising", "falling"], "flat")
    columns = {
        "slope": slope[0],
        "stderr": stderr[0],
        "trend": trend,
        "words": word_lists(topics, 6),
    }
    table = topics.names.beside(pd.DataFrame(columns).join(ends).rename_axis("topic"))
    return table.sort_values("slope", ascending=False, kind="stable")


def has_trends(topics: Topics) -> bool:
    """Whether enough documents are dated to give the topics slopes."""
    if (time := topics.corpus.time) is None:
        return False
    dated = time[~pd.isna(time) & (topics.kept_tokens > 0)]
    return len(dated) >= 3 and len(np.unique(dated)) > 1


def _dated(topics: Topics) -> tuple[np.ndarray, np.ndarray]:
    """Which documents have words and a time, and their times."""
    time = topics.corpus.time
    if time is None or not (rows := ~pd.isna(time) & (topics.kept_tokens > 0)).any():
        raise ValueError("The corpus has no times: give time= when you make or read it.")
    return rows, time[rows]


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


def _intervals(periods: pd.Index, chains: Iterable[np.ndarray]) -> pd.DataFrame:
    means, errors = [], []
    for shares in chains:
        groups = pd.DataFrame(shares).groupby(periods)
        sizes = groups.size()
        counts = sizes.to_numpy()[:, None]
        # The whole corpus lends one degree of freedom, so that a lone document has an error too.
        variance = groups.var(ddof=0).to_numpy() + shares.var(0) / counts
        means.append(groups.mean().to_numpy().ravel())
        errors.append(np.sqrt(variance / counts).ravel())
    table = span(np.array(means), _STANDARD_ERRORS * np.array(errors))
    table[["low", "high"]] = table[["low", "high"]].clip(0, 1)
    table.insert(0, "share", means[0])
    table.insert(3, "documents", np.repeat(counts, shares.shape[1]))
    index = pd.MultiIndex.from_product([sizes.index, range(shares.shape[1])])
    return table.set_axis(index.set_names(["time", "topic"]))


def _slope(times: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centred, changes = times - times.mean(), shares - shares.mean(0)
    spread = centred @ centred
    slope = centred @ changes / spread
    residuals = changes - np.outer(centred, slope)
    # Shares vary most where they are largest, so the errors allow for unequal variances.
    return slope, np.sqrt(centred**2 @ residuals**2 * len(times) / (len(times) - 2)) / spread
