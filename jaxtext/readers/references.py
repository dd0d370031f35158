"""The one kind of row that every bibliographic format becomes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_YEAR = re.compile(r"(?<!\d)(?:1\d|20)\d\d(?!\d)|^(?:1\d|20)\d\d(?=\d{4}$)")


class Reference(NamedTuple):
    """Text that a record lacks is empty."""

    id: str
    title: str
    abstract: str
    authors: Sequence[str]
    year: int | None
    journal: str
    keywords: Sequence[str]
    type: str
    language: str
    doi: str


def year_in(date: object) -> int | None:
    """The year of a date such as ``2019 Dec``, ``2019/05//`` or ``[[2019, 5]]``, if it has one."""
    return int(match[0]) if (match := _YEAR.search(str(date))) else None
