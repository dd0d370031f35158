"""What to read in a folder or a zip file: a document from each file, or batches of records."""

import re
import warnings
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from jaxtext.corpus.columns import listing
from jaxtext.corpus.readers.files import Source
from jaxtext.corpus.readers.formats import (
    BY_SUFFIX,
    REFERENCE_FORMATS,
    TABLE_READERS,
    named_format,
    reference_format,
)
from jaxtext.corpus.readers.tables import Row, Table

_TEXT_SUFFIXES = ("", "txt", "text", "md", "rst")
_HIDDEN = ".", "__MACOSX", "~$"
_JOB_MARKS = "_SUCCESS", "_started", "_committed", "_metadata", "_common_metadata"
_FILES_SAMPLED = 5


def _natural_order(file: Source) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name := file.path.as_posix())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def _is_note(file: Source) -> bool:
    return file.path.stem.lower() in ("readme", "license", "licence")


def _kinds(files: Sequence[Source]) -> list[str | None]:
    """Each file's format, by its name; Web of Science and PubMed call their exports .txt."""
    kinds = [
        "text" if f.suffix in _TEXT_SUFFIXES or f.suffix.isdecimal() else BY_SUFFIX.get(f.suffix)
        for f in files
    ]
    texts = [i for i, kind in enumerate(kinds) if kind == "text" and not _is_note(files[i])]
    if any(reference_format(files[i]) for i in texts[:: len(texts) // _FILES_SAMPLED or 1]):
        for position in texts:
            kinds[position] = reference_format(files[position]) or "text"
    return kinds


def choose_files(folder: Source, format: str | None) -> list[tuple[Source, str]]:
    """The files to read, in natural order, each with its format. Warns of the others."""
    files = [
        file
        for file in sorted(folder.contents(), key=_natural_order)
        if not any(part.startswith(_HIDDEN) for part in file.path.relative_to(folder.path).parts)
        and not file.path.name.startswith(_JOB_MARKS)
    ]
    found = list(zip(files, _kinds(files), strict=True))

    def of(*kinds: str | None) -> list[tuple[Source, str]]:
        return [(file, kind) for file, kind in found if kind is not None and kind in kinds]

    asked = None if format is None or format == "folder" else named_format(format)
    asked = asked if asked in (*TABLE_READERS, "text", "pdf") else None
    texts = [file for file, _ in of("text") if not _is_note(file)]
    if texts:
        usual = of(*TABLE_READERS) if len(of(*REFERENCE_FORMATS)) >= len(texts) else of("text")
    else:
        usual = max(of(*TABLE_READERS), of("pdf"), key=len) or of("text")
    if not (chosen := of(asked) or usual):
        raise ValueError(
            f"{folder.path} holds no .txt files, PDFs, tables or exports: name the file to read."
        )
    read = {file.path for file, _ in chosen}
    if others := [file.path.relative_to(folder.path) for file in files if file.path not in read]:
        warnings.warn(
            f"{len(others):,} files in {folder.path} were not read ({listing(others[:5])}): to "
            "read another kind of file, name it with format=.",
            stacklevel=2,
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

    def select(chosen: Sequence[int]) -> Iterator[Row]:
        for cells in map(iter, table.select([column for column in chosen if column < width])):
            yield [next(cells) if column < width else values[column - width] for column in chosen]

    return Table([*table.columns, *fixed], [[*row, *values] for row in table.sample], select)
