"""The text of one file: plain text, a PDF, a Word document or a web page."""

from collections.abc import Iterator
from typing import Any

from jaxtext._extras import require
from jaxtext.readers.binary import check_office_size, reading
from jaxtext.readers.files import Source

_HTML_BLOCKS = "p", "div", "br", "tr", "li", "h1", "h2", "h3", "h4", "h5", "h6", "title"


def _pdf_text(source: Source) -> str:
    pypdf, file = require("pypdf", "files"), source.unpacked()
    with reading(source, "a PDF"):
        return "\n".join(page.extract_text() for page in pypdf.PdfReader(file).pages)


def _paragraphs(container: Any) -> Iterator[str]:
    for block in container.iter_inner_content():
        if hasattr(block, "rows"):
            # A merged cell stands in every place that it covers.
            cells = {cell._tc: cell for row in block.rows for cell in row.cells}
            yield from (text for cell in cells.values() for text in _paragraphs(cell))
        else:
            # Unlike the paragraph's own text, this has tracked insertions and fields too.
            parts = block._p.xpath(".//w:r/w:t | .//w:r/w:tab | .//w:r/w:br")
            yield "".join(map(str, parts))


def _word_text(source: Source) -> str:
    docx, file = require("docx", "files"), source.unpacked()
    check_office_size(source, file, "a Word document")
    with reading(source, "a Word document"):
        return "\n".join(_paragraphs(docx.Document(file if hasattr(file, "read") else str(file))))


def _html_text(source: Source) -> str:
    html, markup = require("lxml.html", "files"), source.text()
    if not markup.strip():
        return ""
    with reading(source, "HTML"):
        page = html.document_fromstring(markup.encode(), html.HTMLParser(encoding="utf-8"))
    for element in page.xpath("//head | //script | //style"):
        element.drop_tree()
    # Only blocks end lines. The markup's own line breaks are spaces.
    for element in page.iter(*_HTML_BLOCKS):
        element.text, element.tail = f"\u2029{element.text or ''}", f"\u2029{element.tail or ''}"
    for element in page.iter("td", "th"):
        element.tail = f" {element.tail or ''}"
    lines = (" ".join(line.split()) for line in page.text_content().split("\u2029"))
    return "\n".join(filter(None, lines))


TEXT_OF = {"pdf": _pdf_text, "docx": _word_text, "html": _html_text, "text": Source.text}


def text_of(source: Source, kind: str) -> str:
    """The text of a file of one of those kinds, which is parsed only once."""
    return source.parsed.pop(kind, None) or TEXT_OF[kind](source)
