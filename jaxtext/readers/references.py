"""The one table that every bibliographic format becomes."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jaxtext.readers.tables import Table, table_of

_YEAR = re.compile(r"(?<!\d)(?:1\d|20)\d\d(?!\d)|^(?:1\d|20)\d\d(?=\d{4}$)")


class Reference(NamedTuple):
    """A row of that table. Text that a record lacks is empty."""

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


def table_of_references(references: Iterable[Reference]) -> Table:
    """The references as rows."""
    return table_of(list(Reference._fields), iter(references))
