"""The report's section on topics over time, and each topic's own series."""

import numpy as np
import pandas as pd

from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.report.page.sections import Section, table_of
from jaxtext.report.page.values import Json, points, rounded

_MAX_PERIODS = 60
_NUM_DRAWN = 4


def trend_section(fit: TopicFit, topics: Json) -> Section:
    """Also gives the topics' explorer a time axis, and each entry its series and slope."""
    entries = {entry["id"]: entry for entry in topics["entries"]}
    trends, unit = fit.trends().loc[lambda table: table.index.isin(list(entries))], _unit(fit)
    for topic, row in trends.iterrows():
        interval = f"{points(row['low'])} to {points(row['high'])}"
        way = "No clear trend" if row["trend"] == "flat" else row["trend"].capitalize()
        entries[topic]["slope"] = f"{way}: {points(row['slope'])} {unit} (interval {interval})."
        entries[topic]["doubt"] = row["doubt"]
    rising, falling = (trends.index[trends["trend"] == way] for way in ("rising", "falling"))
    topics |= _series(fit, entries)
    topics["rising"] = rising[:_NUM_DRAWN].tolist()
    topics["falling"] = falling[::-1][:_NUM_DRAWN].tolist()
    about = (
        "The mean share of a topic in each period's documents, with a band for its interval. The "
        "charts show those that change fastest, among those that clearly change. Slopes are in "
        f"percentage points (pts) {unit}. {trends.attrs['note']}"
    )
    shown = trends[["trend", "slope", "low", "high", "q_value", "doubt"]].reset_index()
    table = table_of(
        "trends", shown, dict.fromkeys(["slope", "low", "high"], points), estimate="slope"
    )
    return Section("trends", about, table=table, terms=["slope", "interval", "q value", "doubt"])


def _unit(fit: TopicFit) -> str:
    times = np.asarray(fit.corpus.time)
    are_years = times.dtype.kind == "M" or 1000 <= np.nanmin(times) <= np.nanmax(times) <= 2200
    return "a year" if are_years else "per unit of time"


def _series(fit: TopicFit, entries: dict[int, Json]) -> Json:
    """If there are too many periods, neighbours are joined."""
    table = fit.topics_over_time(intervals=True)
    periods, sizes = table.index.unique("time"), table["documents"].unstack().iloc[:, 0]
    step = -(-len(periods) // _MAX_PERIODS)
    groups = np.arange(len(periods)) // step
    totals = sizes.groupby(groups).sum()
    for key, column in ("series", "share"), ("low", "low"), ("high", "high"):
        sums = table[column].unstack().mul(sizes, axis=0).groupby(groups).sum()
        for topic, entry in entries.items():
            entry[key] = rounded(sums[topic] / totals)
    times = periods.asi8 if isinstance(periods, pd.PeriodIndex) else periods.to_numpy()
    names = [f"{p:.10g}" if isinstance(p, float) else str(p) for p in periods]
    spans = (names[start : start + step] for start in range(0, len(names), step))
    return {
        "times": rounded(times[::step], 15),
        "periods": [" to ".join(dict.fromkeys([span[0], span[-1]])) for span in spans],
        "periodSizes": totals.tolist(),
    }
