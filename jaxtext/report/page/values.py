"""What goes into a page: its assets, and users' text and the model's numbers, cut to size."""

import math
from typing import Any

import jinja2
import numpy as np
from numpy.typing import ArrayLike

from jaxtext._text import printable

Json = dict[str, Any]

_LOADER = jinja2.PackageLoader(__package__, "assets")
TEMPLATES = jinja2.Environment(
    loader=_LOADER, autoescape=True, trim_blocks=True, lstrip_blocks=True
)


def asset(name: str) -> str:
    return _LOADER.get_source(TEMPLATES, name)[0]


def clipped(value: object, limit: int = 80) -> str:
    """A value on one line of bounded length."""
    text = " ".join(printable(str(value)[: 4 * limit]).split())
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def rounded(values: ArrayLike, digits: int = 3) -> list[float | None]:
    """Numbers to a few significant digits, with None for those that JSON cannot hold."""
    numbers = np.asarray(values, np.float64).tolist()
    return [float(f"{x:.{digits}g}") if math.isfinite(x) else None for x in numbers]


def percent(share: float) -> str:
    """Never 0% or 100% for a share that is neither."""
    if 0 < share < 0.001 or 0.995 <= share < 1:
        return "<0.1%" if share < 0.5 else ">99%"
    return f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"


def points(change: float) -> str:
    """A change of share, in percentage points."""
    digits = np.format_float_positional(100 * change, 2, fractional=False, trim="-", sign=True)
    return f"{digits} pts".replace("-", "\N{MINUS SIGN}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
