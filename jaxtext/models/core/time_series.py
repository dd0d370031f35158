"""Topic shares against the documents' times."""

import numpy as np
import pandas as pd

from jaxtext._checks import check_positive
from jaxtext.corpus.corpus import Corpus

_MAX_PERIODS = 60
_DAYS_PER_YEAR = 365.2425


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


def slopes(corpus: Corpus, doc_topic: np.ndarray) -> pd.DataFrame:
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
    stderr = np.sqrt(centred**2 @ residuals**2 * len(times) / (len(times) - 2)) / spread
    trend = np.select([slope > 2 * stderr, slope < -2 * stderr], ["rising", "falling"], "flat")
    return pd.DataFrame({"slope": slope, "stderr": stderr, "trend": trend}).rename_axis("topic")
