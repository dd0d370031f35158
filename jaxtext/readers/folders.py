"""What to read in a folder or a zip file: a document from each file, or batches of records."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from urllib.parse import unquote

from jaxtext._warnings import warn
from jaxtext.corpus.columns import listing
from jaxtext.readers import formats
from jaxtext.readers.documents import TEXT_OF
from jaxtext.readers.files import Source
from jaxtext.readers.formats import BY_SUFFIX, TABLE_READERS, UNREADABLE
from jaxtext.readers.tables import Part, Row, Table

_TEXT_SUFFIXES = ("", "txt", "text", "md", "rst")
_HIDDEN = ".", "__MACOSX", "~$"
_JOB_MARKS = "_SUCCESS", "_started", "_committed", "_metadata", "_common_metadata"
_HUGGING_FACE_NOTE = re.compile(r"(?:dataset_info|dataset_dict|state)\.json|cache-\w+\.arrow")
_MOST_NOTES, _NOTE_RATIO = 3, 20


def _natural_order(file: Source) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name := file.path.as_posix())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def _is_note(file: Source) -> bool:
    return file.path.stem.lower() in ("readme", "license", "licence")


def _kind(file: Source) -> str | None:
    """By its name, and its content: Web of Science, PubMed and Nexis call their exports .txt."""
    is_text = file.suffix in _TEXT_SUFFIXES or file.suffix.isdecimal()
    kind = "text" if is_text else BY_SUFFIX.get(file.suffix)
    return kind and (kind if _is_note(file) else formats.refined(file, kind))


def _usual(groups: list[list[tuple[Source, str]]]) -> list[tuple[Source, str]]:
    """The group with the most files, unless those are a few small notes beside another."""

    def size(group: list[tuple[Source, str]]) -> int:
        return sum(file.size for file, _ in group)

    largest = max(map(size, groups))
    real = [g for g in groups if len(g) > _MOST_NOTES or _NOTE_RATIO * size(g) >= largest]
    return max(real, key=lambda group: (len(group), size(group)))


def choose_files(folder: Source, format: str | None) -> list[tuple[Source, str]]:
    """The files to read, in natural order, each with its format. Warns of the others."""
    files = [
        file
        for file in sorted(folder.contents(), key=_natural_order)
        if not any(part.startswith(_HIDDEN) for part in file.path.relative_to(folder.path).parts)
        and not file.path.name.startswith(_JOB_MARKS)
    ]
    if any(file.suffix == "arrow" for file in files):
        files = [file for file in files if not _HUGGING_FACE_NOTE.fullmatch(file.path.name)]
    found = [(file, _kind(file)) for file in files]

    def of(*kinds: str | None) -> list[tuple[Source, str]]:
        return [(file, kind) for file, kind in found if kind is not None and kind in kinds]

    asked = None if format is None or format == "folder" else formats.named_format(format)
    asked = asked if asked in (*TABLE_READERS, *TEXT_OF) else None
    groups = [of(kind) for kind in TEXT_OF if any(not _is_note(file) for file, _ in of(kind))]
    if not (chosen := of(asked) or _usual([*groups, of(*TABLE_READERS)]) or of("text")):
        for file in (file for file in files if file.suffix in UNREADABLE):
            raise formats.refusal(file)
        raise ValueError(
            f"{folder.path} holds no text, PDF, Word or HTML files, tables or exports: name the "
            "file to read."
        )
    read = {file.path for file, _ in chosen}
    if others := [file.path.relative_to(folder.path) for file in files if file.path not in read]:
        warn(
            f"{len(others):,} files in {folder.path} were not read ({listing(others[:5])}): to "
            "read another kind of file, name it with format=."
        )
    return chosen


def with_partitions(table: Table, file: Source, folder: Source) -> Table:
    """The table with the columns that Spark moves into folder names such as ``year=2019``."""
    parts = (part.partition("=") for part in file.path.relative_to(folder.path).parts[:-1])
    fixed = {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, is_pair, value in parts
        if is_pair and name not in table.columns
    }
    if not fixed:
        return table
    width = len(table.columns)
    values = [int(v) if v and re.fullmatch(r"0|[1-9][0-9]{0,17}", v) else v for v in fixed.values()]

    def with_values(chosen: Sequence[int], rows: Callable[[], Iterable[Row]]) -> partial:
        return partial(
            _with_cells, [() if c < width else (values[c - width],) for c in chosen], rows
        )

    def own(chosen: Sequence[int]) -> list[int]:
        return [column for column in chosen if column < width]

    def select(chosen: Sequence[int]) -> Iterator[Row]:
        return with_values(chosen, partial(table.select, own(chosen)))()

    def split(chosen: Sequence[int]) -> Iterator[Part]:
        for part in table.parts(own(chosen), file):
            yield part._replace(rows=with_values(chosen, part.rows))

    return Table([*table.columns, *fixed], [[*row, *values] for row in table.sample], select, split)


def _with_cells(fixed: Sequence[Row], rows: Callable[[], Iterable[Row]]) -> Iterator[Row]:
    for cells in map(iter, rows()):
        yield [cell[0] if cell else next(cells) for cell in fixed]
