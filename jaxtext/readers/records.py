"""JSON Lines, and JSON files that hold a list of records, at their top or under a key."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from jaxtext.corpus.columns import TEXT_NAMES, canonical, listing
from jaxtext.readers.files import Source
from jaxtext.readers.known_records import unpack
from jaxtext.readers.tables import Table, TableOptions, table_of

_DECODER = json.JSONDecoder(strict=False)
# Commas, comments, Markdown's fences, and the variable to which Twitter's archive assigns its list.
_BETWEEN_VALUES = re.compile(r"(?:[\s,\x1a]+|(?:#|//|```).*|window\.YTD\.[\w.]+ =)*+")
_USUAL_KEYS = frozenset(["data", "results", "items", "records", "docs", "documents", "hits"])
_USUAL_KEYS |= {"statuses", "children", "rows"}
_RECORD_SIGNS = frozenset(["text", "sentence", "sentences", "authorships", "issued", "idstr"])


def _decode(source: Source, text: str, line: int) -> Iterator[Any]:
    """The values in a text that starts on this line."""
    end = 0
    while (start := _BETWEEN_VALUES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise source.refusal(
                line + getattr(error, "lineno", 1) - 1,
                f"is not valid JSON ({getattr(error, 'msg', error)}): the file needs one whole "
                "record on each line, or a list of records",
            ) from None
        yield value


def _values(source: Source) -> Iterator[object]:
    """The file's values, streamed if the first one fits on its line."""
    lines = (row for row in source.filled_lines() if not row[1].startswith(("#", "//", "```")))
    number, line = next(lines, (1, ""))
    try:
        first = list(_decode(source, line, number))
    except ValueError:
        return _decode(source, source.text(), 1)
    return chain(first, (value for n, line in lines for value in _decode(source, line, n)))


def _lists(value: dict[str, object], depth: int = 3) -> Iterator[tuple[str, list[object]]]:
    """Each list in an object or in those nested in it, with its dotted name."""
    for key, inner in value.items():
        if isinstance(inner, list):
            yield key, inner
        elif isinstance(inner, dict) and depth > 1:
            yield from ((f"{key}.{name}", found) for name, found in _lists(inner, depth - 1))


def _records_key(
    source: Source, value: dict[str, object], options: TableOptions, is_alone: bool
) -> str | None:
    """The key that holds the records, or None if the object is itself a record."""
    own = {canonical(name) for name, cell in _flat(value).items() if not isinstance(cell, dict)}
    if own & _RECORD_SIGNS or (options.names and own.issuperset(map(canonical, options.names))):
        return None
    lists = {key: items for key, items in _lists(value) if items and isinstance(items[0], dict)}
    texts = {canonical(name): cell for name, cell in value.items() if isinstance(cell, str)}
    keys = [key for key in lists if key.rpartition(".")[2].lower() in _USUAL_KEYS]
    if not is_alone:
        keys = [] if texts.keys() & {*TEXT_NAMES, "title"} else keys
    elif not keys:
        # A lone record's own lists, of tags or authors, are shorter than its text.
        longest = max(map(len, texts.values()), default=0)
        keys = [key for key, items in lists.items() if len(items) * len(str(items[0])) > longest]
    if len(keys) > 1:
        raise ValueError(
            f"{source.path} has lists of records under {listing(keys)}: choose one with records=."
        )
    return next(iter(keys), None)


def _records(source: Source, options: TableOptions) -> Iterator[object]:
    values = _values(source)
    head = list(islice(values, 2))
    key, first = options.records, next(iter(head), None)
    if key is None and isinstance(first, dict):
        key = _records_key(source, first, options, is_alone=len(head) == 1)
        is_keyed = len(head) == 1 < len(first) and all(isinstance(v, dict) for v in first.values())
        if key is None and is_keyed and not any("." in name for name in options.names):
            head = [[{"id": name} | record for name, record in first.items()]]
    for value in chain(head, values):
        if key is not None:
            lists = dict(_lists(value)) if isinstance(value, dict) else {}
            if key not in lists:
                raise ValueError(
                    f"An object in {source.path} has no list of records under {key!r}: its lists "
                    f"are {listing(list(lists)) or 'none'}."
                )
            yield from lists[key]
        # Several lists of words are documents; one list, or any of records, is the corpus.
        elif isinstance(value, list) and (
            len(head) == 1 or any(isinstance(v, dict) for v in value)
        ):
            yield from value
        else:
            yield value


def _flat(value: object) -> dict[str, object]:
    """A record's fields, with those of a nested record also named as ``outer.inner``."""
    if not isinstance(value, dict):
        return {"text": value}
    value = unpack(value)
    nested = {name: cell for name, cell in value.items() if isinstance(cell, dict)}
    # An inverted index, or the like, has a key for every word.
    names = (name for name in nested if "inverted" not in name.lower())
    return value | {f"{name}.{key}": cell for name in names for key, cell in nested[name].items()}


@dataclass(frozen=True)
class _Sparse(Sequence[object]):
    """A row that costs only its own fields, however many the other records have."""

    cells: dict[int, object]
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, column: int) -> object:  # type: ignore[override]
        if not 0 <= column < self.size:
            raise IndexError(column)
        return self.cells.get(column)


def read_records(source: Source, options: TableOptions) -> Table:
    """A table of the records' fields; a field that a record lacks is a gap."""
    return table_of_records(source, lambda: _records(source, options))


def table_of_records(source: Source, values: Callable[[], Iterable[object]]) -> Table:
    """A table of the records' fields. They are read twice, as only the last may have one."""
    layouts = dict.fromkeys(tuple(record) for record in map(_flat, values()))
    if not layouts:
        raise ValueError(f"{source.path} is empty: it needs a record for each document.")
    spellings = {name: canonical(name) for name in dict.fromkeys(chain(*layouts))}
    # Spellings of one name make one column, unless some record has both.
    clashes = any(len({spellings[name] for name in record}) < len(record) for record in layouts)
    firsts: dict[str, str] = {}
    for name, folded in spellings.items():
        firsts.setdefault(name if clashes else folded, name)
    positions = {key: position for position, key in enumerate(firsts)}
    places = {name: positions[name if clashes else folded] for name, folded in spellings.items()}
    cells = ({places[name]: cell for name, cell in _flat(value).items()} for value in values())
    return table_of(firsts.values(), (_Sparse(row, len(firsts)) for row in cells))
