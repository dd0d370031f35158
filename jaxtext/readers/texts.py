"""Formats that hold texts without a header: lines, whole files, MALLET's lines and TREC."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxtext._warnings import warn
from jaxtext.corpus.columns import listing
from jaxtext.readers.documents import text_of
from jaxtext.readers.files import Source
from jaxtext.readers.tables import Row, Table, table_of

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


def read_documents(root: Source, files: Sequence[Source], kind: str) -> Table:
    """A document for each file of this kind, named by its path and labelled by its subfolder."""
    paths = [Path(*(f.path.relative_to(root.path).parts or [f.path.name])) for f in files]
    if root.suffix == "zip" and len({path.parts[0] for path in paths}) == 1:
        # Zipping a folder puts its name above every file.
        paths = [Path(*path.parts[1:] or path.parts) for path in paths]

    def rows() -> Iterator[Row]:
        scans = []
        for file, path in zip(files, paths, strict=True):
            text = text_of(file, kind)
            if kind == "pdf" and not text.strip():
                scans.append(path)
            yield [path.as_posix(), text, path.parent.as_posix() if len(path.parts) > 1 else None]
        if scans:
            warn(
                f"{len(scans):,} PDFs hold no text and may be scans ({listing(scans[:5])}): give "
                "them text with an OCR program such as OCRmyPDF."
            )

    # A row has its label, or None, even where the table lists no such column.
    has_labels = any(len(path.parts) > 1 for path in paths)
    return table_of(["id", "text", "label"][: 2 + has_labels], rows())._replace(num_rows=len(files))
