"""Abstracts that OpenAlex and Microsoft Academic give as a list of each word's positions."""

import ast
import json
import re
from contextlib import suppress

_OPENING = re.compile(r"""\s*\{\s*(["']).{1,200}?\1\s*:\s*(?:\[\s*\d|\d+,\s*.InvertedIndex)""")


def uninverted(cell: object) -> object:
    """The text of an inverted index, be it a dict or one written out. Anything else stays."""
    if isinstance(cell, str) and _OPENING.match(cell):
        for parse in json.loads, ast.literal_eval:  # pandas writes a dict as Python does.
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return uninverted(parse(cell))
    if not isinstance(cell, dict):
        return cell
    index = cell.get("InvertedIndex", cell)
    try:
        # In Parquet, every row has every word of the file.
        placed = [(int(place), word) for word, places in index.items() for place in places or ()]
    except (TypeError, ValueError, OverflowError, AttributeError):
        raise ValueError(
            f"The text {cell!r:.60} is a record, but no inverted index of each word's positions: "
            "name the field that holds the text."
        ) from None
    return " ".join(word for _, word in sorted(placed))
