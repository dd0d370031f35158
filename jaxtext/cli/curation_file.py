"""Names, merges and drops, from a table with a row for each topic to change."""

import re
from dataclasses import replace
from pathlib import Path

from jaxtext._warnings import warn
from jaxtext.analysis.names import TopicNames
from jaxtext.corpus.columns import canonical, listing
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.readers.small_tables import cell_text, read_grid

_HEADINGS = {
    "topic": ("topic", "topicnumber", "topicid", "number"),
    "name": ("newname", "name", "topicname", "label"),
    "merge": ("merge", "mergewith", "mergeinto"),
    "drop": ("drop", "dropped"),
    "words": ("words",),
}
# The other columns of a fit's overview.
_FIGURES = {"", "name", "share", "stability", "chains", "overlap", "parts", "authors"}
_FIGURES |= {"depth", "parents", "size"}
_ANSWERS = dict.fromkeys(["yes", "y", "x", "true", "1", "drop"], True)
_ANSWERS |= dict.fromkeys(["", "no", "n", "false", "0", "keep"], False)
_NUMBER = re.compile(r"(?:topic[ _]?)?(\d{1,9})(?:[.,]0+)?", re.IGNORECASE)


def curated(fit: TopicFit, path: Path) -> TopicFit:
    """The fit with a file's edits, all of which are in the fit's present numbers and names."""
    rows, known = _rows(path), fit._topics.names
    names: dict[int, str] = {}
    links: dict[int, str] = {}
    drops, seen = [], set()
    try:
        for row in rows:
            if not row["topic"]:
                raise ValueError(f"The row {listing([*filter(None, row.values())])} has no topic.")
            if (topic := _number(row["topic"], known)) in seen:
                raise ValueError(f"Topic {topic} is given twice: keep one row for it.")
            seen.add(topic)
            if canonical(row["drop"]) not in _ANSWERS:
                raise ValueError(f"drop must be yes, no or empty, not {row['drop']!r}.")
            drops += [topic] * _ANSWERS[canonical(row["drop"])]
            names |= {topic: row["name"]} if row["name"] not in ("", f"topic_{topic}") else {}
            links |= {topic: row["merge"]} if row["merge"] else {}
        _check_words(fit, rows)
        # A merge may point to a name that this same file gives.
        renamed = TopicNames(tuple(names.get(k, name) for k, name in enumerate(known.given)))
        merges = _groups({k: _number(other, renamed) for k, other in links.items()})
        for group in merges:
            if lost := set(group).intersection(drops):
                raise ValueError(f"Topic {min(lost)} is both merged and dropped: choose one.")
            given = {k: names.pop(k) for k in group if k in names}
            if len(new := {name for k, name in given.items() if name != known.given[k]}) > 1:
                raise ValueError(f"A merged topic is named {listing(sorted(new))}: keep one name.")
            if chosen := new or set(given.values()):
                names |= {group[0]: chosen.pop()} if len(chosen) == 1 else {}
        if (merges or drops) and not hasattr(fit, "merge"):
            raise ValueError("A graph's nodes can be named, but not merged or dropped.")
        return replace(fit, _curation=fit._topics.curation.edited(names, merges, drops))
    except ValueError as error:
        raise ValueError(f"In {path}: {error}") from None


def _columns(row: list[str]) -> dict[str, int]:
    """The place of each heading, if this row is the header."""
    cells = list(map(canonical, row))
    found = {role: [s for s in spellings if s in cells] for role, spellings in _HEADINGS.items()}
    columns = {role: cells.index(spellings[0]) for role, spellings in found.items() if spellings}
    return columns if "topic" in columns and columns.keys() & {"name", "merge", "drop"} else {}


def _rows(path: Path) -> list[dict[str, str]]:
    grid = (list(map(cell_text, row)) for row in read_grid(path))
    header = next(filter(_columns, grid), [])
    body = [row for row in grid if row != header]
    columns, cells = _columns(header), list(map(canonical, header))
    if twice := [header[c] for c in columns.values() if cells.count(cells[c]) > 1]:
        raise ValueError(f"{path} has two columns named {twice[0]!r}: keep one.")
    unnamed = [column for column, cell in enumerate(cells) if not cell and column]
    for row in (row for row in body if any(row[c] for c in unnamed)):
        raise ValueError(
            f"The row {listing([*filter(None, row)])} of {path} has a cell under no "
            "heading: put quotes round a name that holds a comma."
        )
    rows = [{role: row[column] for role, column in columns.items()} for row in body]
    if not (rows := [dict.fromkeys(_HEADINGS, "") | row for row in rows if any(row.values())]):
        raise ValueError(
            f"{path} needs a column named topic and one named name, merge or drop, above a row for "
            "each topic to change."
        )
    unread = (c for c in range(len(header)) if c not in columns.values())
    if others := [header[c] for c in unread if cells[c] not in _FIGURES]:
        warn(f"{path} is read by topic, name, merge and drop: {listing(others)} had no effect.")
    return rows


def _number(cell: str, names: TopicNames) -> int:
    number = _NUMBER.fullmatch(cell)
    return names.number(int(number[1]) if number else cell)


def _groups(links: dict[int, int]) -> list[list[int]]:
    """The sets of two or more topics that these links join."""
    groups: dict[int, set[int]] = {}
    for topic, other in links.items():
        joined = groups.get(topic, {topic}) | groups.get(other, {other})
        groups |= dict.fromkeys(joined, joined)
    return [sorted(group) for topic, group in groups.items() if topic == min(group) < max(group)]


def _check_words(fit: TopicFit, rows: list[dict[str, str]]) -> None:
    """Where the file lists top words, refuse it if they show that it is for other topics."""
    tops = [set(" ".join(words).split()) for words in fit.top_words(20).to_numpy()]
    for row in rows:
        topic = _number(row["topic"], fit._topics.names)
        words = row["words"].replace(",", " ").split()
        if words and 2 * len(tops[topic].intersection(words[:10])) < len(words[:10]):
            raise ValueError(
                f"Topic {topic} does not have the words {' '.join(words[:4])!r}, so the file may "
                "be for another run, or already applied: if not, delete its words column."
            )
