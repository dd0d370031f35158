"""CSV and TSV files."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from jaxtext.corpus import limits
from jaxtext.corpus.columns import TEXT_NAMES, canonical
from jaxtext.readers.files import Source
from jaxtext.readers.tables import SAMPLE_ROWS, Row, Table, TableOptions, from_grid


def _regularity(lines: list[str], separator: str) -> tuple[float, int]:
    """The share of rows that have the commonest width above one, and that width."""
    rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if row]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if 3 * widths.total() < len(rows) or not widths:
        return 0.0, 1
    width, count = widths.most_common(1)[0]
    return count / len(rows), width


def _separator(source: Source, lines: list[str], options: TableOptions) -> str | None:
    """The separator that gives the most regular table, or None for a single column."""
    lines = [line for line in lines if line.strip() and not line.startswith(("# ", "```"))]
    usual = "," if source.unpacked_path.suffix.lower() == ".csv" else "\t"
    scores = {separator: _regularity(lines, separator) for separator in "\t,;|"}
    best = max(scores, key=lambda s: (scores[s][0], s == "\t", s == usual, scores[s][1]))
    names = set(map(canonical, options.names)) or TEXT_NAMES
    named = [
        row
        for row in csv.reader(lines[:10], delimiter=best)
        if names.intersection(map(canonical, row))
    ]
    is_single = bool(named) and canonical(lines[0].strip().strip('"')) in names and len(named) == 1
    return None if is_single or scores[best][1] == 1 else best


def _has_csv_quoting(source: Source) -> bool:
    """Whether a tab-separated file uses quotes as CSV does; many leave them as text."""
    try:
        for row in csv.reader(source.lines(), delimiter="\t", strict=True):
            for cell in (cell for cell in row if "\n" in cell):
                # A stray quote swallows the rows up to the next one, tabs and all.
                rest = cell.split("\n")[1:-1] or cell.split("\n")[1:]
                are_rows = len(row) > 1 and all(s.count("\t") == len(row) - 1 for s in rest)
                # Lines that all start with a tab are indented text, unless rows start so too.
                if are_rows and not (row[0] and all(s.startswith("\t") for s in rest)):
                    return False
    except csv.Error:
        return False
    return True


def _unquoted_rows(source: Source) -> Iterator[tuple[int, Row]]:
    width = 1
    for number, line in enumerate(source.lines(), 1):
        row = line.rstrip("\n").split("\t")
        if line.strip() and not line.startswith("```"):
            if len(row) == 1 < width:
                raise source.refusal(
                    number, "has no tab, and the file's quotes do not pair up: mend them"
                )
            width = max(width, len(row))
            yield number, row


def _without_bare_na(lines: Iterator[str], separator: str) -> Iterator[str]:
    """R quotes its header and all its strings, so an NA outside quotes is a gap."""
    header, is_inside = next(lines, ""), False
    yield header
    if not all(cell.startswith('"') for cell in header.split(separator)):
        yield from lines
    bare = re.compile(rf"(?<![^{re.escape(separator)}])NA(?![^{re.escape(separator)}\n])")
    for line in lines:
        parts = line.split('"')
        parts[is_inside::2] = [bare.sub("", part) for part in parts[is_inside::2]]
        is_inside ^= len(parts) % 2 == 0
        yield '"'.join(parts)


def _rows(source: Source, separator: str | None, skip: int) -> Iterator[tuple[int, Row]]:
    lines = islice(source.lines(), skip, None)
    # A character that no text holds keeps each row of a single column whole.
    reader = csv.reader(
        _without_bare_na(lines, separator) if separator else lines,
        delimiter=separator or "\uffff",
        skipinitialspace=separator is not None,
        strict=True,
    )
    number = skip + 1
    try:
        for row in reader:
            if separator is None or row != [""]:
                yield number, row
            number = skip + reader.line_num + 1
    except csv.Error as error:
        raise source.refusal(
            number, f'has a stray or unclosed quote ({error}): write a quote inside quotes as ""'
        ) from None


def read_delimited(source: Source, options: TableOptions) -> Table:
    """A table with commas, tabs, semicolons or bars between its cells."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_LENGTH))
    lines, size = [], 0
    for line in source.lines():
        lines.append(line)
        size += len(line)
        if (len(lines) >= SAMPLE_ROWS and size > 200_000) or size > limits.MAX_LINE_LENGTH / 2:
            break
    first = lines[0].strip('"\n') if lines else ""
    declared = first[4] if first.lower().startswith("sep=") and len(first) == 5 else None
    given = "\t" if options.separator in ("\\t", "tab") else options.separator
    if given is not None and (len(given) != 1 or given in '"\r\n'):
        raise ValueError(f"separator must be one character, such as ';', not {given!r}.")
    try:
        separator = given or declared or _separator(source, lines, options)
    except csv.Error as error:
        raise ValueError(f"{source.path} is not a table ({error}): check its quotes.") from None
    if separator == "\t" and not _has_csv_quoting(source):
        return from_grid(source, _unquoted_rows(source), options)
    return from_grid(source, _rows(source, separator, skip=int(declared is not None)), options)
