"""Excel workbooks, and Parquet and Arrow files, through the ``files`` extra."""

import json
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial
from itertools import chain, islice
from operator import truediv
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

from jaxtext._extras import require
from jaxtext.corpus.columns import find_column, listing
from jaxtext.corpus.limits import check_size
from jaxtext.readers.files import Source
from jaxtext.readers.tables import SAMPLE_ROWS, Row, Table, TableOptions, from_grid, named_header

if TYPE_CHECKING:
    import pyarrow

T = TypeVar("T")
_BUFFER_BYTES = 2**20
# How a workbook spells a control character, such as the carriage return in a line break.
_ESCAPE = re.compile(r"_x000D_\n?|_x(00[01][0-9A-F])_", re.IGNORECASE)


@contextmanager
def reading(source: Source, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl warns of styles that it skips.
            yield
    # A damaged file can raise nearly anything from within these libraries.
    except Exception as error:
        reason = " ".join(str(error).split())[:200]
        raise ValueError(
            f"{source.path} cannot be read as {kind} ({reason}): save it again, or as CSV or text."
        ) from error


def _fetched(source: Source, kind: str, batches: Iterator[T]) -> Iterator[T]:
    """A library's batches, each fetched under ``reading``, which must not cover their use."""
    while True:
        with reading(source, kind):
            if (batch := next(batches, None)) is None:
                return
        yield batch


def check_office_size(source: Source, file: Path | IO[bytes], kind: str) -> None:
    """Refuse an Excel or Word file, which is a zip archive, that unpacks past the limit."""
    with reading(source, kind), zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
    source.check_unpacked(size, streamed=False)


def _unescaped(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else "\n", cell)


def _choose_sheet(source: Source, heads: dict[str, list[Row]], options: TableOptions) -> str:
    names = list(heads)
    if options.sheet is not None:
        try:
            return names[find_column(names, options.sheet, "sheet")]
        except ValueError:
            raise ValueError(
                f"{source.path} has no sheet {options.sheet!r}: choose among {listing(names)}."
            ) from None
    filled = [name for name in names if heads[name]] or names[:1]
    fitting = [name for name in filled if named_header(heads[name], options.names) is not None]
    if len(fitting or filled) != 1:
        raise ValueError(
            f"{source.path} has the sheets {listing(fitting or filled)}: choose one with sheet=."
        )
    return (fitting or filled)[0]


def read_excel(source: Source, options: TableOptions) -> Table:
    """The sheet asked for, or the only one with a fitting header."""
    openpyxl, file = require("openpyxl", "files"), source.unpacked()
    kind = "an .xlsx workbook"
    check_office_size(source, file, kind)

    @cache
    def book(data_only: bool) -> Any:
        with reading(source, kind):
            return openpyxl.load_workbook(file, read_only=True, data_only=data_only)

    def cells(name: str, data_only: bool) -> Iterator[tuple[int, list[object]]]:
        sheet = book(data_only)[name]
        sheet.reset_dimensions()  # Some programs write a wrong size, which would cut rows off.
        rows = sheet.iter_rows(values_only=True)
        batches = _fetched(source, kind, iter(lambda: list(islice(rows, SAMPLE_ROWS)), []))
        for number, row in enumerate(chain.from_iterable(batches), 1):
            check_size(documents=number)
            if any(cell is not None for cell in row):
                yield number, list(map(_unescaped, row))

    def grid(name: str) -> Iterator[tuple[int, Row]]:
        """A formula gives its saved result; text that merely starts with = stays as it is."""
        results, at = cells(name, True), 0
        saved: Row = []
        for number, row in cells(name, False):
            if any((isinstance(c, str) and c.startswith("=")) or hasattr(c, "ref") for c in row):
                while at < number:
                    at, saved = next(results, (number, []))
                for column, result in enumerate(saved if at == number else []):
                    row[column] = row[column] if result is None else result
            yield number, row

    heads: dict[str, list[Row]] = {
        sheet.title: [row for _, row in islice(grid(sheet.title), 50)]
        for sheet in book(False).worksheets
    }

    def rows(name: str) -> Iterator[tuple[int, Row]]:
        with closing(book(False)):
            yield from grid(name)

    return from_grid(source, rows(_choose_sheet(source, heads, options)), options)


def _cells(field: "pyarrow.Field", column: "pyarrow.Array") -> list[object]:
    """A column's values. pandas stores a period as a number, and its unit beside the column."""
    values, notes = column.to_pylist(), field.metadata or {}
    unit = getattr(field.type, "freq", None)  # Only once pandas has registered its type.
    if notes.get(b"ARROW:extension:name") == b"pandas.period":
        unit = json.loads(notes[b"ARROW:extension:metadata"])["freq"]
    if unit is None:
        return values
    from pandas import Period

    return [None if value is None else Period(ordinal=value, freq=unit) for value in values]


def _rows(
    source: Source, kind: str, batches: Iterator["pyarrow.RecordBatch"], keys: Sequence[int | str]
) -> Iterator[Row]:
    """Each row's cells in the columns that have these positions or names."""
    size = 0
    for batch in _fetched(source, kind, batches):
        # Repeated values are stored once, so the file's own figure may be far too low.
        source.check_unpacked(size := size + batch.nbytes)
        for part in (batch[n : n + SAMPLE_ROWS] for n in range(0, len(batch), SAMPLE_ROWS)):
            with reading(source, kind):
                columns = [_cells(part.schema.field(key), part.column(key)) for key in keys]
            yield from zip(*columns, strict=True)


def read_parquet(source: Source, options: TableOptions) -> Table:
    """A table of which only the chosen columns are read in full."""
    parquet, unpacked = require("pyarrow.parquet", "files"), source.unpacked()
    with reading(source, "Parquet"):
        file = parquet.ParquetFile(unpacked, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        size, columns = sum(group.total_byte_size for group in groups), file.schema_arrow.names
    source.check_unpacked(size)
    check_size(documents=file.metadata.num_rows, streamed=True)

    def select(chosen: Sequence[int]) -> Iterator[Row]:
        names = [columns[position] for position in chosen]
        batches = file.iter_batches(SAMPLE_ROWS, columns=list(dict.fromkeys(names)))
        return _rows(source, "Parquet", batches, names)

    sample = list(islice(select(range(len(columns))), SAMPLE_ROWS))
    return Table(columns, sample, select, num_rows=file.metadata.num_rows)


def read_arrow(source: Source, options: TableOptions) -> Table:
    """A Feather file, or the stream in which Hugging Face saves a data set."""
    pyarrow, file = require("pyarrow", "files"), source.unpacked()
    content = None if isinstance(file, Path) else pyarrow.py_buffer(file.read())

    def batches() -> Iterator[Any]:
        opened = pyarrow.OSFile(str(file)) if content is None else pyarrow.BufferReader(content)
        with opened as stream:
            is_feather = stream.read(6) == b"ARROW1"
            stream.seek(0)
            if is_feather:
                reader = pyarrow.ipc.open_file(stream)
                for number in range(reader.num_record_batches):
                    source.reach[0] = partial(truediv, number + 1, reader.num_record_batches)
                    yield reader.get_batch(number)
            else:
                source.follow(stream)
                yield from pyarrow.ipc.open_stream(stream)

    def select(chosen: Sequence[int]) -> Iterator[Row]:
        return _rows(source, "Arrow", batches(), chosen)

    with reading(source, "Arrow"):
        columns: list[str] = next((batch.schema.names for batch in batches()), [])
    return Table(columns, list(islice(select(range(len(columns))), SAMPLE_ROWS)), select)
