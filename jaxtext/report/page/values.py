"""What goes into a page: its assets, and users' text and the model's numbers, cut to size."""

import math
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jaxtext.models.core.topic_queries import largest

Json = dict[str, Any]


def asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text("utf-8")


def clipped(value: object, limit: int = 80) -> str:
    """A value on one line of bounded length."""
    text = " ".join(str(value)[: 4 * limit].split())
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def rounded(values: ArrayLike, digits: int = 3) -> list[float | None]:
    """Numbers to a few significant digits, with None for those that JSON cannot hold."""
    numbers = np.asarray(values, np.float64).tolist()
    return [float(f"{x:.{digits}g}") if math.isfinite(x) else None for x in numbers]


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 else f"{share:.1%}"


def best(values: np.ndarray, n: int) -> np.ndarray:
    """The places of the n largest values above minus infinity, without sorting the rest."""
    floor = np.partition(values, -n)[-n] if len(values) > n else -np.inf
    candidates = np.flatnonzero((values >= floor) & (values > -np.inf))
    return candidates[largest(values[candidates], n)]
