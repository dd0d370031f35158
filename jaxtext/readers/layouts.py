"""Tables whose columns are known by their names, so that nobody has to ask for them."""

from collections.abc import Iterable
from typing import NamedTuple

from jaxtext.corpus.columns import canonical
from jaxtext.corpus.metadata import is_missing
from jaxtext.readers.references import Reference
from jaxtext.readers.tables import Table


class _Layout(NamedTuple):
    """Column names in canonical form, with a bar between alternatives, the best first.

    Attributes:
        signs: The columns by which the layout is known.
        text: The columns to join, or none to choose the text as in any table.
        roles: The columns of ids, authors and time.
    """

    signs: Iterable[str]
    text: list[str]
    roles: dict[str, str]


_PAPER = ["title", "abstract"]
_AUTHORSHIPS = "authorships|authorships.author.displayname|authorships.rawauthorname"
_LAYOUTS = {
    "news": _Layout(
        ["id", "title", "body", "authors", "date", "source"],
        ["title", "body"],
        {"ids": "id", "authors": "authors", "time": "date"},
    ),
    "reference": _Layout(
        Reference._fields, _PAPER, {"ids": "id", "authors": "authors", "time": "year"}
    ),
    "web of science": _Layout(
        ["pt", "ti", "au|ut"], ["ti", "ab"], {"ids": "ut", "authors": "af|au", "time": "py"}
    ),
    "openalex": _Layout(
        [f"abstractinvertedindex|{_AUTHORSHIPS}", "title|displayname"],
        ["title|displayname", "abstract|abstractinvertedindex"],
        {"ids": "id", "authors": _AUTHORSHIPS, "time": "publicationyear"},
    ),
    "csl": _Layout(
        ["issued.dateparts|issued.raw|issued.literal|containertitle|citationkey", "title"],
        _PAPER,
        {"ids": "id|doi", "authors": "author", "time": "year"},
    ),
    "qualtrics": _Layout(
        ["responseid", "startdate|recordeddate"],
        [],
        {"ids": "responseid", "time": "recordeddate|startdate"},
    ),
    "scopus and the like": _Layout(
        ["title|articletitle|documenttitle", "abstract|abstractnote", "authors|author"],
        [],
        {"authors": "authorfullnames|authors|author", "time": "year|publicationyear"},
    ),
    "reddit": _Layout(["createdutc", "author"], [], {"authors": "author", "time": "createdutc"}),
}


def known_columns(table: Table) -> tuple[list[int], dict[str, int]]:
    """The positions of the text and of each role, as far as the table's layout is known."""
    places = {canonical(name): place for place, name in reversed(list(enumerate(table.columns)))}

    def is_used(place: int) -> bool:
        cells = (row[place] for row in table.sample)
        return any(c != "" if isinstance(c, str) else not is_missing(c) for c in cells)

    def find(choices: str) -> list[int]:
        found = [places[name] for name in choices.split("|") if name in places]
        return (list(filter(is_used, found)) or found)[:1]

    for layout in _LAYOUTS.values():
        if all(map(find, layout.signs)):
            text = [] if "text" in places else layout.text
            roles = {role: place for role, names in layout.roles.items() for place in find(names)}
            return [place for names in text for place in find(names)], roles
    return [], {}
