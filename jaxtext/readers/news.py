"""Exports of the news databases Nexis and Factiva, in which articles follow each other.

No maintained Python library reads them, so their layouts are described here.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from dateutil.parser import parse

from jaxtext.readers.tables import Table, table_of

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_DATE = re.compile(rf"{_MONTH} \d\d?, \d{{4}}|\d\d? {_MONTH} \d{{4}}")
_NEXIS_START = re.compile(
    r"^[ \t]*(?:Do[ck]ument )?\d+ (?:of|von) \d+(?: DOCUMENTS?)?[ \t]*$", re.M
)
_NEXIS_SIGN = re.compile(r"^[ \t]*\d+ of \d+ DOCUMENTS?[ \t]*$", re.MULTILINE)
_NEXIS_END = re.compile(r"^[ \t]*End of Document[ \t]*$", re.MULTILINE)
_NEXIS_FIELD = re.compile(r"(BYLINE|SECTION|LENGTH|DATELINE|HIGHLIGHT):\s*(.*)", re.IGNORECASE)
_NEXIS_TRAILER = re.compile(
    r"(?i:LOAD-DATE|LANGUAGE|PUBLICATION-TYPE|DOCUMENT-TYPE|JOURNAL-CODE):|Classification$"
)
_FACTIVA_END = re.compile(r"^[ \t]*(?:AN\s+)?Document ([A-Z0-9]{4,}\w{12,})[ \t]*$", re.MULTILINE)
_FACTIVA_LENGTH = re.compile(r"(?:WC\s+)?[\d,.]+ words")
_FACTIVA_TAG = re.compile(
    r"(SE|HD|BY|CR|WC|PD|ET|SN|SC|NGC|GC|ED|PG|VOL|LA|CY|LP|TD|CT|RF|ART|CO|IN|NS|RE|IPC|IPD|PUB)"
    r"(?:\s+(.*))?"
)
_COPYRIGHT = re.compile(r"copyright|\(c\)|\xa9", re.IGNORECASE)
_FACTIVA_HEAD_LINES = 10


class _Article(NamedTuple):
    id: str | None
    title: str
    body: str
    authors: str
    date: str | None
    source: str


def _lines(text: str) -> list[str]:
    return [line for line in (" ".join(line.split()) for line in text.split("\n")) if line]


def _first(lines: list[str], test: Callable[[str], object], default: int) -> int:
    return next((place for place, line in enumerate(lines) if test(line)), default)


def _day(line: str) -> str | None:
    if match := _DATE.search(line):
        with suppress(ValueError):
            return parse(match[0]).date().isoformat()
    return None


def _nexis(text: str, is_classic: bool) -> _Article:
    lines = _lines(text)
    lines = lines[: _first(lines, _NEXIS_TRAILER.match, len(lines))]
    fields = _first(lines, _NEXIS_FIELD.match, 0)
    start = _first(lines[fields:], lambda x: not _NEXIS_FIELD.match(x), len(lines)) + fields
    start = lines.index("Body") + 1 if not is_classic and "Body" in lines else start
    head, dated = lines[:start], _first(lines[:start], _DATE.match, -1)
    if is_classic:
        title = " ".join(lines[dated + 1 : fields])
    else:
        # The first article follows the cover page.
        title = lines[max(dated - 2, 0)] if head else ""
    byline = (m[2] for m in map(_NEXIS_FIELD.match, head) if m and m[1].upper() == "BYLINE")
    day, source = (_day(lines[dated]), lines[dated - 1]) if dated > 0 else (None, "")
    return _Article(None, title, "\n".join(lines[start:]), next(byline, ""), day, source)


def _factiva(text: str, name: str) -> _Article:
    lines = _lines(text)
    if any(line == "HD" or line.startswith("HD ") for line in lines[:_FACTIVA_HEAD_LINES]):
        fields: dict[str, list[str]] = {}
        current: list[str] = []
        for line in lines:
            # In the body, a paragraph may well open with the word IN or BY.
            if (match := _FACTIVA_TAG.fullmatch(line)) and match[1] not in fields:
                current, line = fields.setdefault(match[1], []), match[2]
            current += [line] if line else []
        title, byline, date, source, lead, rest = (
            "\n".join(fields.get(tag, ())) for tag in ("HD", "BY", "PD", "SN", "LP", "TD")
        )
        return _Article(name, title, f"{lead}\n{rest}".strip(), byline, _day(date), source)
    if (length := _first(lines, _FACTIVA_LENGTH.fullmatch, -1)) < 0:
        return _Article(name, "", "\n".join(lines), "", None, "")
    head, facts = lines[:length], lines[length + 1 : length + 1 + _FACTIVA_HEAD_LINES]
    byline = head.pop() if len(head) > 1 and head[-1].startswith("By ") else ""
    start = length + 2 + _first(facts, _COPYRIGHT.search, 1)
    source = next((line for line in facts[1:] if not line[0].isdigit()), "")
    body, day = "\n".join(lines[start:]), _day("".join(facts[:1]))
    return _Article(name, " ".join(head), body, byline, day, source)


def is_news(text: str) -> bool:
    """Whether a text is such an export."""
    has_ends = _NEXIS_END.search(text) and re.search(r"(?im)^\s*(?:Load-Date|Length):", text)
    return bool(has_ends or _NEXIS_SIGN.search(text) or _FACTIVA_END.search(text))


def _articles(text: str) -> Iterator[_Article]:
    if _FACTIVA_END.search(text):
        parts = _FACTIVA_END.split(text)
        yield from map(_factiva, parts[:-1:2], parts[1::2])
    elif _NEXIS_SIGN.search(text):
        yield from (_nexis(part, True) for part in _NEXIS_START.split(text)[1:])
    else:
        yield from (_nexis(part, False) for part in _NEXIS_END.split(text) if part.strip())


def read_news(text: str) -> Table:
    """A row for each article."""
    rows = (row._replace(authors=re.sub(r"(?i)^by ", "", row.authors)) for row in _articles(text))
    return table_of(_Article._fields, rows)
