"""Topic shares against the documents' times, with intervals that span the chains.

A chain is a documents x topics table, with NaN in the columns of topics that it lacks. The first
is the one that the estimates describe.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from jaxtext._checks import check_positive
from jaxtext.corpus.corpus import Corpus
from jaxtext.models.core.chain_spans import span

_MAX_PERIODS = 60
_DAYS_PER_YEAR = 365.2425
_STANDARD_ERRORS = 2


def _dated(corpus: Corpus, doc_topic: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if corpus.time is None or not (usable := ~pd.isna(corpus.time) & (corpus.lengths > 0)).any():
        raise ValueError("The corpus has no times: give time= when you make or read it.")
    return corpus.time[usable], doc_topic[usable]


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


def shares_by_period(
    corpus: Corpus, doc_topic: np.ndarray, period: str | float | None
) -> pd.DataFrame:
    times, shares = _dated(corpus, doc_topic)
    table = pd.DataFrame(shares).groupby(_periods(times, period)).mean()
    return table.rename_axis(index="time", columns="topic")


def intervals_by_period(
    corpus: Corpus, chains: Iterable[np.ndarray], period: str | float | None
) -> pd.DataFrame:
    means, errors = [], []
    for doc_topic in chains:
        times, shares = _dated(corpus, doc_topic)
        groups = pd.DataFrame(shares).groupby(_periods(times, period))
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


def slopes(corpus: Corpus, chains: Iterable[np.ndarray]) -> pd.DataFrame:
    slope, stderr = np.stack([_slope(corpus, doc_topic) for doc_topic in chains], axis=1)
    ends = span(slope, _STANDARD_ERRORS * stderr, signed=True)
    trend = np.select([ends["low"] > 0, ends["high"] < 0], ["rising", "falling"], "flat")
    table = pd.DataFrame({"slope": slope[0], "stderr": stderr[0], "trend": trend})
    return table.join(ends).rename_axis("topic")


def _slope(corpus: Corpus, doc_topic: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    times, shares = _dated(corpus, doc_topic)
    if times.dtype.kind == "M":
        times = (times - times.min()) / np.timedelta64(1, "D") / _DAYS_PER_YEAR
    if len(times) < 3 or np.ptp(times) == 0:
        raise ValueError("A trend needs three or more dated documents, at two or more times.")
    centred, changes = times - times.mean(), shares - shares.mean(0)
    spread = centred @ centred
    slope = centred @ changes / spread
    residuals = changes - np.outer(centred, slope)
    # Shares vary most where they are largest, so the errors allow for unequal variances.
    return slope, np.sqrt(centred**2 @ residuals**2 * len(times) / (len(times) - 2)) / spread
