"""JSON Lines, and JSON files that hold a list of records, at their top or under a key."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from jaxtext._terminal import task
from jaxtext.corpus import workers
from jaxtext.corpus.columns import TEXT_NAMES, canonical, listing
from jaxtext.readers.files import Source
from jaxtext.readers.known_records import unpack
from jaxtext.readers.stretches import Stretch, stretches
from jaxtext.readers.tables import Part, Row, Table, TableOptions, table_of

_DECODER = json.JSONDecoder(strict=False)
# Commas, comments, Markdown's fences, and the variable to which Twitter's archive assigns its list.
_BETWEEN_VALUES = re.compile(r"(?:[\s,\x1a]+|(?:#|//|```).*|window\.YTD\.[\w.]+ =)*+")
_USUAL_KEYS = frozenset(["data", "results", "items", "records", "docs", "documents", "hits"])
_USUAL_KEYS |= {"statuses", "children", "rows"}
_RECORD_SIGNS = frozenset(["text", "sentence", "sentences", "authorships", "issued", "idstr"])
# Each distinct list of a record's fields, in the order of their first records.
_Layouts = dict[tuple[str, ...], None]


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


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    return (row for row in source.filled_lines() if not row[1].startswith(("#", "//", "```")))


def _on_lines(source: Source, lines: Iterable[tuple[int, str]]) -> Iterator[object]:
    for number, line in lines:
        try:
            value, end = _DECODER.raw_decode(line)
        except (ValueError, RecursionError):
            end = 0
        if end == len(line):
            yield value
        else:
            yield from _decode(source, line, number)


def _values(source: Source) -> tuple[Iterator[object], bool]:
    """The file's values, and whether they are streamed: they are if the first fits on its line."""
    lines = _lines(source)
    number, line = next(lines, (1, ""))
    try:
        first = list(_decode(source, line, number))
    except ValueError:
        return _decode(source, source.text(), 1), False
    return chain(first, _on_lines(source, lines)), True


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


def _records(
    source: Source, values: Iterable[object], key: str | None, is_alone: bool = False
) -> Iterator[object]:
    for value in values:
        if key is not None:
            lists = dict(_lists(value)) if isinstance(value, dict) else {}
            if key not in lists:
                raise ValueError(
                    f"An object in {source.path} has no list of records under {key!r}: its lists "
                    f"are {listing(list(lists)) or 'none'}."
                )
            yield from lists[key]
        # Several lists of words are documents; one list, or any of records, is the corpus.
        elif isinstance(value, list) and (is_alone or any(isinstance(v, dict) for v in value)):
            yield from value
        else:
            yield value


def _flat(value: object) -> dict[str, object]:
    """A record's fields, with those of a nested record also named as ``outer.inner``."""
    if not isinstance(value, dict):
        return {"text": value}
    value = unpack(value)
    nested = {name: cell for name, cell in value.items() if isinstance(cell, dict)}
    if not nested:
        return value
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
    values, is_streamed = _values(source)
    head = list(islice(values, 2))
    key, first = options.records, next(iter(head), None)
    if key is None and isinstance(first, dict):
        key = _records_key(source, first, options, is_alone=len(head) == 1)
        is_keyed = len(head) == 1 < len(first) and all(isinstance(v, dict) for v in first.values())
        if key is None and is_keyed and not any("." in name for name in options.names):
            head = [[{"id": name} | record for name, record in first.items()]]
    if len(head) < 2:
        return table_of_records(source, partial(_records, source, head, key, is_alone=True))
    if not is_streamed:
        return table_of_records(source, lambda: _records(source, _values(source)[0], key))
    fields = _Fields.of(source, _streamed_layouts(source, key))

    def split(chosen: Sequence[int]) -> Iterator[Part]:
        names = fields.names_of(chosen)
        for stretch in stretches(source):
            yield Part(partial(_chosen_cells, stretch, key, names), stretch.size, stretch.share)

    return fields.table(_records(source, chain(head, values), key))._replace(split=split)


def table_of_records(source: Source, values: Callable[[], Iterable[object]]) -> Table:
    """A table of the records' fields. They are read twice, as only the last may have one."""
    return _Fields.of(source, _layouts(values())).table(values())


def _layouts(records: Iterable[object]) -> _Layouts:
    return dict.fromkeys(map(tuple, map(_flat, records)))


def _records_in(stretch: Stretch, key: str | None) -> Iterator[object]:
    return _records(stretch, _on_lines(stretch, _lines(stretch)), key)


def _layouts_in(key: str | None, stretch: Stretch) -> _Layouts:
    return _layouts(_records_in(stretch, key))


def _streamed_layouts(source: Source, key: str | None) -> _Layouts:
    layouts: _Layouts = {}
    job, done = partial(_layouts_in, key), 0.0
    with workers.sharing(), task("Checking the records", 1) as tick:
        results = workers.in_order(job, stretches(source), lambda s: s.size, expected=source.size)
        for stretch, found in results:
            layouts |= found
            tick(stretch.share - done)
            done = stretch.share
    return layouts


def _chosen_cells(stretch: Stretch, key: str | None, names: list[list[str]]) -> Iterator[Row]:
    """For each record, its cell under one of the spellings of each column."""
    records = map(_flat, _records_in(stretch, key))
    if all(len(spellings) == 1 for spellings in names):
        only = list(chain(*names))
        return (list(map(record.get, only)) for record in records)
    return ([next((r[n] for n in own if n in r), None) for own in names] for r in records)


class _Fields(NamedTuple):
    """The columns of some records, and the column of each field's name."""

    columns: list[str]
    places: dict[str, int]

    @classmethod
    def of(cls, source: Source, layouts: _Layouts) -> "_Fields":
        if not layouts:
            raise ValueError(f"{source.path} is empty: it needs a record for each document.")
        spellings = {name: canonical(name) for name in dict.fromkeys(chain(*layouts))}
        # Spellings of one name make one column, unless some record has both.
        clashes = any(len({spellings[name] for name in names}) < len(names) for names in layouts)
        keys = {name: name if clashes else folded for name, folded in spellings.items()}
        firsts: dict[str, str] = {}
        for name, key in keys.items():
            firsts.setdefault(key, name)
        positions = {key: position for position, key in enumerate(firsts)}
        return cls(list(firsts.values()), {name: positions[key] for name, key in keys.items()})

    def names_of(self, chosen: Sequence[int]) -> list[list[str]]:
        return [[name for name, place in self.places.items() if place == own] for own in chosen]

    def table(self, records: Iterable[object]) -> Table:
        cells = ({self.places[name]: cell for name, cell in _flat(r).items()} for r in records)
        return table_of(self.columns, (_Sparse(row, len(self.columns)) for row in cells))
