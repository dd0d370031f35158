"""Cutting a byline, as people and databases write it, into names."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from jaxtext._warnings import warn
from jaxtext.corpus.lazy import over_distinct
from jaxtext.corpus.metadata import distinct_names, list_in, one_each
from jaxtext.corpus.text.boilerplate import is_placeholder

# Semicolons and bars, and the Chinese semicolon, comma and list comma: no name holds one.
_CERTAIN = re.compile("[;|\uff1b\uff0c\u3001\uff5c]")
_AND = re.compile(r",? (?:and|AND|&) ")
_MARGINS = re.compile(r"^(?:and|&) |,? (?:et al\.?|and others)$|^et al\.?$")
_SUFFIX = re.compile(r"(?:[JS]r|II|III|IV|[2-4][nrt][dh]|Ph\.?D|Inc|Ltd|LLC|Eds?)\.?")
_ORGANISATION = re.compile(
    r"\b(?:of|for|on|[Tt]he|Administration|Agency|Association|Board|Bureau|Cent(?:er|re)s?"
    r"|Collaborat\w+|Commi\w+|Company|Consortium|Council|Department|Foundation|Group|Inc"
    r"|Institutes?|Ltd|Ministry|Office|Organi[sz]ation|Services?|Society|Team|University)\b"
)


class _Style(Enum):
    """What a byline shows of how its column uses commas."""

    WITHIN_NAMES = auto()
    BETWEEN_NAMES = auto()
    # As "Ada Quill, Ben Brook" and "Garcia Marquez, Gabriel Jose": the others must tell.
    EITHER = auto()
    # A guess that no other byline can settle.
    DOUBTFUL = auto()


class _Reading(NamedTuple):
    names: list[str]
    style: _Style | None = None


def _is_initials(text: str) -> bool:
    """Whether a text is such as "A.", "A.-B.", "A. B." or "AB"."""
    runs = re.split(r"[-. ]+", text)
    return text.isupper() and max(map(len, runs)) <= (1 if "." in text else 3)


def _comma_pieces(text: str) -> list[str]:
    """The stretches between commas, with initials and "Jr." left on their names."""
    pieces: list[str] = []
    for piece in filter(None, map(str.strip, text.split(","))):
        if pieces and (_SUFFIX.fullmatch(piece) or _is_initials(piece)):
            pieces[-1] += f", {piece}"
        else:
            pieces.append(piece)
    return pieces


def _at_commas(text: str) -> _Reading:
    pieces = _comma_pieces(text)
    if len(pieces) < 2 or _ORGANISATION.search(text):
        return _Reading([text], _Style.DOUBTFUL if len(pieces) > 2 else None)
    words = [
        piece.split(",")[0].split() if _SUFFIX.search(piece) else piece.split() for piece in pieces
    ]
    if all(len(name) > 1 for name in words):
        has_initials = _is_initials(words[0][0]) or _is_initials(words[0][-1])
        return _Reading(
            pieces, _Style.BETWEEN_NAMES if has_initials or pieces[2:] else _Style.EITHER
        )
    if len(pieces) == 2:
        return _Reading([text], _Style.WITHIN_NAMES)
    if len(pieces) % 2 == 0 and 2 * sum(len(name) == 1 for name in words) >= len(pieces):
        pieces = [f"{last}, {first}" for last, first in zip(pieces[::2], pieces[1::2], strict=True)]
    return _Reading(pieces, _Style.DOUBTFUL)


def _read(byline: str, commas_part: bool) -> _Reading:
    """A byline's names; ``commas_part`` settles the commas that could go either way."""
    if _CERTAIN.search(byline):
        return _Reading(_CERTAIN.split(byline), _Style.WITHIN_NAMES)
    parts = _AND.split(byline)
    is_serial = len(parts) == 2 and "," not in parts[1]
    if len(parts) == 2 and "," not in byline and _ORGANISATION.search(byline):
        return _Reading([byline], _Style.DOUBTFUL)
    names: list[str] = []
    styles = set()
    for part in parts:
        found, style = _at_commas(part)
        if style is _Style.EITHER and is_serial:
            style = _Style.BETWEEN_NAMES
        names += [part] if style is _Style.EITHER and not commas_part else found
        styles.add(style)
    if len(parts) > 1 and any(" " not in part for part in parts):
        styles.add(_Style.DOUBTFUL)
    return _Reading(names, next((style for style in reversed(_Style) if style in styles), None))


def _guess(bylines: Iterable[str]) -> dict[str, list[str]]:
    """Each byline's names, with one warning for all that could be read otherwise."""
    readings = {byline: _read(byline, commas_part=True) for byline in bylines}
    styles = {reading.style for reading in readings.values()}
    within, between = _Style.WITHIN_NAMES in styles, _Style.BETWEEN_NAMES in styles
    names, doubts = {}, []
    for byline, (found, style) in readings.items():
        names[byline] = _read(byline, commas_part=False).names if within else found
        if style is _Style.DOUBTFUL or (style is _Style.EITHER and within == between):
            doubts.append(byline)
    if doubts:
        warn(
            f"The names in {len(doubts):,} bylines are unclear; {doubts[0]!r:.100} was read as "
            f"{names[doubts[0]]!r:.120}. Give the mark between names, as in author_separator=',', "
            "or author_separator=';' to split nothing else."
        )
    return names


def _at_separator(byline: str, separator: str) -> list[str]:
    if separator == ",":
        return _comma_pieces(_AND.sub(",", byline))
    word = separator.strip()
    return byline.split(f" {word} " if word.isalpha() else word or separator)


def split_bylines(values: object, size: int, separator: object = None) -> Sequence[list[str]]:
    """Each document's names, without placeholders. A list of names is never cut further."""
    if separator is not None and not (separator and isinstance(separator, str)):
        raise ValueError(f"author_separator must be a mark such as ',', not {separator!r}.")
    return over_distinct(partial(_split, separator=separator), one_each("authors", values, size))


def _split(values: Iterable[object], separator: object) -> list[list[str]]:
    cells = [
        cell if not isinstance(cell, str) or (items := list_in(cell)) is None else items
        for cell in values
    ]
    bylines = dict.fromkeys(cell for cell in cells if isinstance(cell, str))
    if isinstance(separator, str):
        cut = {
            b: _at_separator(" ".join(b.split()) if separator.strip() else b, separator)
            for b in bylines
        }
    else:
        tidy = {b: _MARGINS.sub("", " ".join(b.split())) for b in bylines}
        guessed = _guess(tidy.values())
        cut = {byline: guessed[text] for byline, text in tidy.items()}

    def names(cell: object) -> list[str]:
        if isinstance(cell, str):
            cell = [_MARGINS.sub("", name.strip()) for name in cut[cell]]
        return [name for name in map(str, distinct_names(cell)) if not is_placeholder(name)]

    return list(map(names, cells))
