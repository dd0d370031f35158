"""Intervals that span the chains, and the doubts that go with them.

Estimates and errors are chains x quantities, with NaN where a chain lacks the topic. The first
chain is the one that the tables describe.
"""

import numpy as np
import pandas as pd

# An interval leaves out one chain in this many at each end, or it would grow with their number.
_CHAINS_PER_OUTLIER = 20


def span(values: np.ndarray, reach: np.ndarray, *, signed: bool = False) -> pd.DataFrame:
    """For each quantity, the interval that holds the chains' own, which are values +/- reach.

    If they are ``signed``, it is a doubt that the interval holds 0 though some chain's does not.
    """
    found, total = np.isfinite(values).sum(0), len(values)
    rank = ((found - 1) // _CHAINS_PER_OUTLIER)[None]

    def lowest(centres: np.ndarray) -> np.ndarray:
        ends = centres - reach
        return np.minimum(np.take_along_axis(np.sort(ends, axis=0), rank, axis=0)[0], ends[0])

    low, high = lowest(values), -lowest(-values)
    disputed = signed & (low <= 0) & (high >= 0) & (np.abs(values) > reach).any(0)
    lacking = [f"in {count} of {total} chains" if count < total else "" for count in found]
    doubts = [
        "; ".join(filter(None, ["chains disagree" if differ else "", lack]))
        for differ, lack in zip(disputed, lacking, strict=True)
    ]
    columns = {"low": low, "high": high, "chains": found}
    return pd.DataFrame(columns).assign(doubt=doubts if total > 1 else "one chain")
