"""What every table has in common: a header somewhere near the top, and columns with roles."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise
from typing import NamedTuple

from jaxtext._warnings import warn
from jaxtext.corpus import workers
from jaxtext.corpus.columns import METADATA_NAMES, TEXT_NAMES, canonical, listing
from jaxtext.readers.files import Source

SAMPLE_ROWS = 200
_MAX_SAMPLED_COLUMNS = 1000
_OTHER_NAMES = METADATA_NAMES | {"title", "name"}
_NUMERIC = re.compile(r"[-+]?\d[\d.,:/ -]*")
_FENCE = re.compile(r"```\w*")
_UNIT = re.compile(r"-+|%|\(.*\)|\[.*\]")
_IMPORT_ID = re.compile(r"\s*\{\W+ImportId")
_TOTALS = {"total", "totals", "grandtotal", "sum"}
Row = Sequence[object]


class Part(NamedTuple):
    """Some rows of a table, which any process can read.

    Attributes:
        rows: Gives them.
        size: About how many bytes they take.
        reach: The share of the table that lies before their end, as far as it is known.
    """

    rows: Callable[[], Iterable[Row]]
    size: int
    reach: float


class Table(NamedTuple):
    """Column names, the first rows, and a function that streams the chosen columns.

    Attributes:
        split: Gives the same rows in parts, if these can be parsed apart.
        num_rows: How many there are, if that is known before they are read.
    """

    columns: list[str]
    sample: Sequence[Row]
    select: Callable[[Sequence[int]], Iterable[Row]]
    split: Callable[[Sequence[int]], Iterable[Part]] | None = None
    num_rows: int | None = None

    def parts(self, chosen: Sequence[int], source: Source) -> Iterator[Part]:
        """The chosen columns, a part at a time."""
        if self.split is not None:
            yield from self.split(chosen)
            return
        done = 0
        for rows in workers.parts_of(self.select(chosen), _size):
            done += len(rows)
            reach = done / self.num_rows if self.num_rows else source.share_read
            yield Part(partial(iter, rows), sum(map(_size, rows)), reach)


def _size(row: Row) -> int:
    return sum([len(cell) for cell in row if isinstance(cell, str | list)])


class TableOptions(NamedTuple):
    """What the user said of a table: columns asked for by name, and the options."""

    names: list[str]
    header: bool | None = None
    separator: str | None = None
    sheet: str | int | None = None
    records: str | None = None


def table_of(columns: Iterable[str], rows: Iterator[Row]) -> Table:
    """A table over a stream of rows as wide as its columns."""
    names, head = list(columns), list(islice(rows, SAMPLE_ROWS))
    return Table(names, head, lambda chosen: ([r[c] for c in chosen] for r in chain(head, rows)))


def spread_sample(table: Table) -> Table:
    """The table, used up, with a sample from all through it and the first cell of every column."""
    spread: list[Row] = []
    firsts, stride = [], 1
    unseen = set(range(min(len(table.columns), _MAX_SAMPLED_COLUMNS)))
    width, spare = len(unseen), [None] * (len(table.columns) - len(unseen))
    for number, row in enumerate(table.select(range(width))):
        if seen := {column for column in unseen if _is_filled(row[column])}:
            unseen -= seen
            firsts.append(row)
        elif number % stride == 0:
            spread.append(row)
            if len(spread) == 10 * SAMPLE_ROWS:
                spread, stride = spread[::2], 2 * stride
    return table._replace(sample=[[*row, *spare] for row in firsts + spread])


def _is_filled(cell: object) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _filled(row: Row) -> int:
    return sum(map(_is_filled, row))


def _span(row: Row) -> int:
    return max((column + 1 for column, cell in enumerate(row) if _is_filled(cell)), default=0)


def _is_fence(row: Row) -> bool:
    """Whether a row is the line that Markdown puts round a pasted table."""
    return len(row) == 1 and _FENCE.fullmatch(str(row[0])) is not None


def _is_comment(row: Row) -> bool:
    return len(row) == 1 and str(row[0]).startswith("#")


def _names(row: Row) -> list[str]:
    return [canonical(cell) for cell in row if _is_filled(cell)]


def named_header(rows: list[Row], names: list[str]) -> int | None:
    """The widest early row with the names asked for or, with none, a usual name for text."""
    wanted = set(map(canonical, names))
    matches = [
        position
        for position, cells in enumerate(map(_names, rows[:50]))
        if (wanted.issubset(cells) if wanted else TEXT_NAMES.intersection(cells))
        # Titles and notes are narrower than the table; a full row above means that this is data.
        and (wanted or len(cells) == 1 == position + 1 or _is_under_titles(rows, position))
    ]
    return max(matches, key=lambda position: _span(rows[position]), default=None)


def _is_under_titles(rows: list[Row], position: int) -> bool:
    width = _filled(rows[position])
    if max(map(_filled, rows)) == 1:
        return position < 5 and canonical(rows[position][0]) == "text"
    is_data = _looks_like_header(rows[position], rows[position + 1 :]) is False
    return not is_data and all(_filled(row) < width for row in rows[:position])


def _is_numeric(cell: object) -> bool:
    return _NUMERIC.fullmatch(cell.strip()) is not None if isinstance(cell, str) else True


def _looks_like_header(row: Row, below: list[Row]) -> bool | None:
    """Whether a row names the columns below it, or None if nothing tells."""
    votes = {True} if _OTHER_NAMES.intersection(_names(row)) else set()
    below = [other for other in below if other != row]
    for column, cell in enumerate(row):
        cells = [r[column] for r in below if column < len(r) and _is_filled(r[column])]
        if not cells or not _is_filled(cell):
            continue
        if all(map(_is_numeric, cells)):
            votes.add(not _is_numeric(cell))
        elif cell in cells:
            votes.add(False)
        elif len(str(cell).split()) == 1 and all(len(str(c).split()) > 2 for c in cells):
            votes.add(True)
    return votes.pop() if len(votes) == 1 else None


def _locate(source: Source, rows: list[Row], options: TableOptions) -> tuple[int, bool]:
    """The position of the table's first row, and whether that is a header."""
    if options.header is False:
        return 0, False
    for names in options.names, ["PT", "TI"]:  # Web of Science names its columns by tags.
        if (position := named_header(rows, names)) is not None:
            return position, True
    width = max(map(_filled, rows))
    position = next(i for i, row in enumerate(rows) if 2 * _filled(row) > width)
    if options.header or options.names:
        return position, True
    is_header = _looks_like_header(rows[position], rows[position + 1 :])
    if is_header is None:
        raise ValueError(
            f"The row {listing(rows[position])} of {source.path} may be a header or a document: "
            "pass header=True or header=False, or name the text column with text=."
        )
    if position and not is_header:
        raise ValueError(
            f"{source.path} has no header, and its row {listing(rows[0])} may be a title: delete "
            "it, or pass header=False to keep it as a document."
        )
    return position, is_header


def _survey_header(rows: list[Row]) -> range | None:
    """The rows of a Qualtrics header: names, then questions, then in a CSV file import ids."""
    for position, row in enumerate(rows[1:10], 1):
        num_ids = sum(_IMPORT_ID.match(str(cell)) is not None for cell in row)
        if 2 * num_ids > _filled(row):
            has_questions = position > 1 and _filled(rows[position - 2]) >= num_ids
            return range(position - 1 - has_questions, position + 1)
    for position, (names, questions) in enumerate(pairwise(map(_names, rows[:10]))):
        if names != questions and {"responseid", "startdate"} & set(names) & set(questions):
            return range(position, position + 2)
    return None


def _is_units(row: Row, below: Row) -> bool:
    """Whether a row holds only units, such as (kg) or a dash, each above a number."""
    pairs = [pair for pair in zip(row, below, strict=True) if _is_filled(pair[0])]
    return all(
        _UNIT.fullmatch(str(cell).strip()) and _is_filled(number) and _is_numeric(number)
        for cell, number in pairs
    )


def _is_totals(row: Row, above: Row) -> bool:
    """Whether a row holds the word Total and numbers, with gaps where the row above has none."""
    word, *rest = filter(_is_filled, row)
    is_sparse = bool(rest) and _filled(row) < _filled(above)
    return is_sparse and canonical(word).rstrip(":") in _TOTALS and all(map(_is_numeric, rest))


def _without_margins(source: Source, rows: Iterator[Row]) -> Iterator[Row]:
    """The rows, but for a first one of units and a last one of totals."""

    def skip(row: Row, kind: str) -> None:
        cells = listing(list(filter(_is_filled, row)))
        warn(f"The row of {kind} ({cells}) in {source.path} was skipped.")

    held = list(islice(rows, 2))
    if len(held) == 2 and _filled(held[0]) and _is_units(*held):
        skip(held.pop(0), "units")
    for row in rows:
        held.append(row)
        if len(held) > 2:
            yield held.pop(0)
    if len(held) == 2 and _filled(held[1]) and _is_totals(held[1], held[0]):
        skip(held.pop(), "totals")
    yield from held


def from_grid(source: Source, grid: Iterable[tuple[int, Row]], options: TableOptions) -> Table:
    """The table in numbered rows of cells, without titles, empty rows and repeated headers."""
    # A lone "" is how a table of one column writes an empty text.
    numbered = ((n, row) for n, row in grid if (_filled(row) or row == [""]) and not _is_fence(row))
    head = list(islice(numbered, SAMPLE_ROWS))
    if any(_filled(row) > 1 for _, row in head):
        head = head[next(i for i, (_, row) in enumerate(head) if not _is_comment(row)) :]
    if not any(_filled(row) for _, row in head):
        raise ValueError(f"{source.path} is empty: it needs a row for each document.")
    top = [row for _, row in head]
    survey = None if options.header is False else _survey_header(top)
    start, has_header = (survey.start, True) if survey else _locate(source, top, options)
    repeats = [*top[start : survey.stop if survey else start + has_header], [""]]
    header = head[start][1] if has_header else []
    width = len(header) if has_header else max(len(row) for _, row in head)
    names = {i: str(cell).strip() for i, cell in enumerate(header) if _is_filled(cell)}
    columns = [names.get(i) or str(i) for i in range(width)]

    def rows() -> Iterator[Row]:
        for number, row in chain(head[start + len(repeats) - 1 :], numbered):
            if len(row) > width and _filled(row[width:]):
                raise source.refusal(
                    number,
                    f"has {len(row)} cells where the table has {width} columns: put quotes round "
                    "any text that holds the separator, or name the extra column",
                )
            if width == 1 or row not in repeats:
                yield [*row[:width], *[None] * (width - len(row))]

    return table_of(columns, _without_margins(source, rows()))
