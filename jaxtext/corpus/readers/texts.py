"""Formats that hold texts without a header: lines, folders, MALLET's lines and TREC."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from jaxtext.corpus.columns import listing
from jaxtext.corpus.readers.files import Source
from jaxtext.corpus.readers.tables import Row, Table, table_of

_TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".rst")
_DOCUMENT_NUMBER = re.compile(r"<DOCNO>([^<]*)</DOCNO>")
_TAG = re.compile(r"</?[A-Z][A-Z0-9_]*>")


def read_lines(source: Source) -> Table:
    """A document on each line that is not blank, with its line number from 0 as its id."""
    return table_of(["id", "text"], ([number - 1, line] for number, line in source.filled_lines()))


def read_mallet(source: Source) -> Table:
    """An id, a label and a text on each line."""

    def rows() -> Iterator[Row]:
        for number, line in source.filled_lines():
            name, *rest = line.split("\t", 2) if line.count("\t") > 1 else line.split(None, 2)
            if not rest:
                raise source.refusal(number, "has one field: it needs an id, a label and a text")
            yield [name.rstrip(", "), rest[0].rstrip(", "), "".join(rest[1:])]

    return table_of(["id", "label", "text"], rows())


def read_trec(source: Source) -> Table:
    """``<DOC>`` elements, each with a ``<DOCNO>``."""

    def rows() -> Iterator[Row]:
        lines: list[str] = []
        for line in source.lines():
            *ends, rest = line.split("</DOC>")
            for end in ends:
                document, lines = "".join([*lines, end]), []
                number = _DOCUMENT_NUMBER.search(document)
                text = _TAG.sub("", _DOCUMENT_NUMBER.sub("", document)).strip()
                yield [number[1].strip() if number else None, text]
            lines.append(rest)
        if "".join(lines).strip():
            raise ValueError(f"{source.path} ends without </DOC>: fetch it again.")

    return table_of(["id", "text"], rows())


def _is_text_file(path: Path) -> bool:
    suffix = Source(path).unpacked_path.suffix.lower()
    return suffix in _TEXT_SUFFIXES or suffix[1:].isdecimal()


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", path.as_posix())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.as_posix()


def read_folder(source: Source) -> Table:
    """A document per text file, labelled by its subfolder. Warns of the other files."""
    paths = [path.relative_to(source.path) for path in source.path.rglob("*") if path.is_file()]
    paths = [
        path
        for path in sorted(paths, key=_natural_order)
        if not any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts)
    ]
    texts = [path for path in paths if _is_text_file(path)]
    if not texts:
        raise ValueError(f"{source.path} holds no .txt files: name the file to read instead.")
    if others := [path for path in paths if not _is_text_file(path)]:
        message = f"{len(others):,} files in {source.path} are not plain text and were not read"
        warnings.warn(f"{message}: {listing(others[:5])}.", stacklevel=4)
    has_labels = any(len(path.parts) > 1 for path in texts)

    def row(path: Path) -> Row:
        text = "".join(Source(source.path / path, source.encoding).lines())
        label = path.parent.as_posix() if len(path.parts) > 1 else None
        return [path.as_posix(), text, label]

    # A row has its label, or None, even where the table lists no such column.
    return table_of(["id", "text", "label"][: 2 + has_labels], map(row, texts))
