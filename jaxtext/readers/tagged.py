"""Exports with a tag on each line: RIS, PubMed's MEDLINE format and Web of Science's plain text.

The parsers on PyPI were tried and lose text in silence: a last record without its end tag, every
abstract paragraph but the first, or the rows after a quotation mark.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, product
from typing import NamedTuple

from jaxtext._warnings import warn
from jaxtext.corpus.text.boilerplate import without_database_notes
from jaxtext.corpus.text.tokenizer import COLOURS
from jaxtext.readers.delimited import read_delimited
from jaxtext.readers.files import Source
from jaxtext.readers.references import Reference, year_in
from jaxtext.readers.tables import Table, TableOptions, table_of

HEAD_LINES = 50
# These open a record even where the one before has not ended.
_SURE_OPENING = re.compile(r"PMID- \d+$|TY  - ")
# For each tag, the lines of each of its occurrences.
_Record = dict[str, list[list[str]]]


class _Dialect(NamedTuple):
    """How one format writes its records.

    Attributes:
        opening: The line that opens a record, by which the format is known.
        field: A line with a tag and its value. Any other line continues the one above.
        end: The tag that closes a record, if there is one.
        listed: The fields in which each line is an item, where others merely wrap.
        column: Its place in each row of ``_TAGS``.
    """

    opening: re.Pattern[str]
    field: re.Pattern[str]
    end: str | None
    listed: tuple[str, ...]
    column: int

    def tags(self, field: str) -> list[str]:
        return _TAGS[field][self.column].split()


# For each field of a ``Reference``, the tags that give it in each format, the best first.
_TAGS = {
    "id": ("ID AN DO", "PMID OID PMC", "UT DI"),
    "title": ("TI T1 CT BT", "TI BTI TT", "TI"),
    "abstract": ("AB N2", "AB OAB", "AB"),
    "authors": ("AU A1", "FAU AU CN", "AF AU CA BF BA"),
    "year": ("PY Y1 DA", "DP", "PY EA"),
    "journal": ("JF JO T2 JA J2", "JT TA", "SO"),
    "keywords": ("KW", "OT MH", "DE ID"),
    "type": ("TY", "PT", "DT"),
    "language": ("LA", "LA", "LA"),
    "doi": ("DO", "", "DI"),
}
# A word processor turns the hyphen after a tag into a dash.
_RIS = _Dialect(
    re.compile(r"\s*(TY)\s\s[-\u2013](\s|$)"),
    re.compile(r"\s*([A-Z][A-Z0-9])\s\s[-\u2013](?:\s(.*))?"),
    "ER",
    ("authors", "keywords"),
    column=0,
)
_DIALECTS = {
    "ris": _RIS,
    # Some programs leave out a space. Elsewhere "UK - based" is the rest of a sentence.
    "narrow ris": _RIS._replace(
        opening=re.compile(r"\s*(TY)\s-\s"),
        field=re.compile(r"\s*([A-Z][A-Z0-9])\s\s?[-\u2013](?:\s(.*))?"),
    ),
    "nbib": _Dialect(
        re.compile(r"(PMID|OWN|PMC)\s?[-\u2013]\s"),
        re.compile(r"([A-Z][A-Z0-9]{1,3})\s{0,2}[-\u2013](?:\s(.*))?"),
        None,
        (),
        column=1,
    ),
    "wos": _Dialect(
        re.compile(r"(PT)\s[A-Z]\s*$"),
        re.compile(r"([A-Z][A-Z0-9])(?:\s(.*))?"),
        "ER",
        ("authors",),
        column=2,
    ),
}


def find_dialect(lines: Iterable[str]) -> tuple[str, str] | None:
    """The format of these first lines, and the tag that opens each of its records."""
    for line in lines:
        for name, dialect in _DIALECTS.items():
            if match := dialect.opening.match(line):
                return name, match[1]
    return None


def table_separator(lines: Iterable[str]) -> str | None:
    """The mark between cells, if one of these lines heads a table from Web of Science."""
    for line, mark in product(lines, "\t,;|"):
        if {"PT", "TI"} <= {cell.strip(' "').upper() for cell in line[:1000].split(mark)}:
            return mark
    return None


def _records(source: Source, dialect: _Dialect, opening: str) -> Iterator[tuple[_Record, _Dialect]]:
    record: _Record = {}
    lines: list[str] = []
    is_between = True
    for line in (COLOURS.sub("", line).rstrip() for line in source.lines()):
        # Exports of several databases are often joined in one file.
        found = (is_between or _SURE_OPENING.match(line)) and find_dialect([line])
        if found and _DIALECTS[found[0]].column != dialect.column:
            yield record, dialect
            record, dialect, opening = {}, _DIALECTS[found[0]], found[1]
        is_between = opening not in record or (not line and dialect.end is None)
        if not (match := dialect.field.fullmatch(line)):
            if line and line not in ("```", "\x1a"):
                lines.append(line.strip())
            continue
        if match[1] == dialect.end or (match[1] == opening and opening in record):
            yield record, dialect
            record, is_between = {}, True
        # What stands between records, such as Ovid's numbers, goes to a list that nothing keeps.
        lines = [match[2].strip()] if match[2] else []
        if match[1] != dialect.end:
            record.setdefault(match[1], []).append(lines)
    if dialect.end and opening in record:
        warn(
            f"The last record of {source.path} has no {dialect.end} line: it was read, but the "
            "file may be cut short."
        )
    yield record, dialect


def _reference(record: _Record, dialect: _Dialect) -> Reference:
    def values(field: str) -> list[str]:
        found = (list(filter(None, record.get(tag, []))) for tag in dialect.tags(field))
        best: list[list[str]] = next(filter(None, found), [])
        return list(chain(*best) if field in dialect.listed else map(" ".join, best))

    def first(field: str) -> str:
        return next(iter(values(field)), "")

    dates = (lines for tag in dialect.tags("year") for lines in record.get(tag, []))
    marked = chain(*record.get("AID", []), *record.get("LID", []))
    dois = (line.removesuffix(" [doi]") for line in marked if line.endswith(" [doi]"))
    return Reference(
        id=first("id"),
        title=" ".join(values("title")),
        abstract="\n".join(without_database_notes(values("abstract"))),
        authors=_items(values("authors")),
        year=next(filter(None, (year_in(" ".join(lines)) for lines in dates)), None),
        journal=first("journal"),
        keywords=_items(values("keywords")),
        type=first("type"),
        language=first("language"),
        doi=first("doi") or next(dois, ""),
    )


def _items(values: Iterable[str]) -> list[str]:
    return [item.strip() for value in values for item in value.split(";") if item.strip()]


def read_tagged(source: Source, options: TableOptions) -> Table:
    """Any of the three formats, as files often bear another's extension."""
    head = [line for _, line in islice(source.filled_lines(), HEAD_LINES)]
    if (found := find_dialect(head)) is None:
        if separator := table_separator(head):
            return read_delimited(source, options._replace(separator=separator))
        raise ValueError(
            f"{source.path} has no line such as 'TY  - JOUR', 'PMID- 1' or 'PT J' near its top: "
            "export it again as RIS, or name its real format with format=."
        )
    records = _records(source, _DIALECTS[found[0]], found[1])
    return table_of(Reference._fields, (_reference(*pair) for pair in records if _is_record(*pair)))


def _is_record(record: _Record, dialect: _Dialect) -> bool:
    signs = "TY", "PT", "PMID", "OWN", "PMC", *dialect.tags("title"), *dialect.tags("abstract")
    return not record.keys().isdisjoint(signs)
