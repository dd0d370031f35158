"""Users' text, made safe to show in a terminal, a page or a spreadsheet."""

import re

# These steer a terminal, or are not allowed in XML.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# The last four signs are the full-width forms, which East Asian spreadsheets also evaluate.
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def printable(text: str) -> str:
    """The text with a space for each control character."""
    return _CONTROL.sub(" ", text)


def as_text(cell: object) -> object:
    """A cell, with an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def as_typed(cell: str) -> str:
    """A cell of a table that jaxtext wrote, without the apostrophe that kept it text."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
