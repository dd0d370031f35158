"""Finding a table's columns by the names that users give."""

import logging
import re
import unicodedata
from collections.abc import Mapping, Sequence


def canonical(name: object) -> str:
    """A column's name without its case, spaces, hyphens and underscores."""
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    return "".join(folded.replace("_", " ").replace("-", " ").split())


def listing(columns: Sequence[object]) -> str:
    """The columns, shortened for a message."""
    shown = ", ".join(repr(str(column)[:40]) for column in columns[:30])
    return shown + (", ..." if len(columns) > 30 else "")


def find_column(columns: Sequence[object], wanted: object, role: str) -> int:
    """The position of the column with this name or, failing that, this number from 0."""
    matches = [i for i, name in enumerate(columns) if name == wanted]
    matches = matches or [i for i, n in enumerate(columns) if canonical(n) == canonical(wanted)]
    if len(matches) > 1:
        raise ValueError(
            f"{len(matches)} columns are named {wanted!r}: rename one, or give {role} as a "
            f"column number, {' or '.join(map(str, matches))}."
        )
    if matches:
        return matches[0]
    if str(wanted).isdecimal() and (number := int(str(wanted))) < len(columns):
        return number
    raise ValueError(f"There is no column {wanted!r} for {role}: choose among {listing(columns)}.")


TEXT_NAMES = frozenset(
    ["text", "texts", "fulltext", "body", "content", "contents", "abstract", "document", "article"]
) | {"message", "review", "comment", "tweet", "description", "summary", "response", "tokens"}
TEXT_NAMES |= {"abstractnote"}
METADATA_NAMES = frozenset(["id", "author", "authors", "label", "labels", "year", "date"])
_BIBLIOGRAPHIC = re.compile(r"references|affiliations|addresses|funding|^authorfullnames")


def choose_text_column(
    columns: Sequence[object], sample: Sequence[Sequence[object]], taken: Sequence[int] = ()
) -> int:
    """The column named text, else the wordiest with a like name, else the wordiest by far."""
    names = [canonical(column) for column in columns]
    if "text" in names:
        return find_column(columns, "text", "text")
    cells = ([row[column] for row in sample] for column in range(len(names)))
    words = [sum(len(c.split()) for c in column if isinstance(c, str)) for column in cells]
    # In a table of papers, references and the like outrun the abstract.
    candidates = [c for c, name in enumerate(names) if not _BIBLIOGRAPHIC.search(name)]
    ranked = sorted(candidates or range(len(names)), key=lambda column: -words[column])
    named = [column for column in ranked if names[column] in TEXT_NAMES]
    if {"abstract", "abstractnote"} & set(names) and {"authors", "author"} & set(names):
        ranked = [c for c in ranked if not re.search("author|keywords|title", names[c])]
    if named and (2 * words[named[0]] >= words[ranked[0]] or names[named[0]] == "tokens"):
        return named[0]
    is_clear = len(ranked) == 1 or (ranked and words[ranked[0]] > 2 * words[ranked[1]])
    if is_clear and names[ranked[0]] not in METADATA_NAMES and ranked[0] not in taken:
        return ranked[0]
    raise ValueError(f"Say which column holds the text, with text=: one of {listing(columns)}.")


def announce(origin: object, chosen: Mapping[str, Sequence[object]]) -> None:
    """Say which columns were chosen for the user. It is no fault, so it is logged, not warned."""
    if choices := [f"{role} from {listing(names)}" for role, names in chosen.items() if names]:
        logging.getLogger("jaxtext").warning("Reading %s: %s.", origin, "; ".join(choices))
