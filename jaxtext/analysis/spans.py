"""What the chains say against an estimate, and bands that span them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

# A band leaves out one chain in this many at each end, or it would grow with their number.
_CHAINS_PER_OUTLIER = 20


def doubts(found: Iterable[int], total: int, disputed: Iterable[bool]) -> list[str]:
    """For each estimate, from the chains that have its topic and whether they disagree."""
    if total == 1:
        return ["not checked by a repeat run" for _ in found]
    lacking = (
        f"only {n} of {total} repeat runs found this topic" * (n < total) for n in map(int, found)
    )
    return [
        "; ".join(filter(None, ["repeat runs disagree on its size" * bool(differ), lack]))
        for differ, lack in zip(disputed, lacking, strict=True)
    ]


def span(values: np.ndarray, reach: np.ndarray) -> pd.DataFrame:
    """For each quantity, the interval that holds the chains' own, which are values +/- reach.

    Both are chains x quantities, with NaN where a chain lacks the topic. The first is described.
    """
    found = np.isfinite(values).sum(0)
    rank = ((found - 1) // _CHAINS_PER_OUTLIER)[None]

    def lowest(centres: np.ndarray) -> np.ndarray:
        ends = centres - reach
        return np.minimum(np.take_along_axis(np.sort(ends, axis=0), rank, axis=0)[0], ends[0])

    columns = {"low": lowest(values), "high": -lowest(-values), "chains": found}
    return pd.DataFrame(columns).assign(
        doubt=doubts(found, len(values), np.zeros(len(found), bool))
    )
