"""JSON Lines, and JSON files that hold one list of records."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

from jaxtext.corpus.columns import canonical
from jaxtext.corpus.readers.files import Source
from jaxtext.corpus.readers.tables import SAMPLE_ROWS, Row, Table, TableOptions, table_of

_DECODER = json.JSONDecoder(strict=False)


def _decode(source: Source, text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise source.refusal(
            line + getattr(error, "lineno", 1) - 1,
            f"is not valid JSON ({getattr(error, 'msg', error)}): the file needs one whole "
            "record on each line, or one list of records",
        ) from None


def _is_one_list(source: Source) -> bool:
    lines = (line for _, line in source.filled_lines())
    return next(lines, "").startswith("[") and not next(lines, "").startswith("[")


def _values(source: Source) -> Iterator[object]:
    if _is_one_list(source):
        yield from _decode(source, "".join(source.lines()), 1)
    else:
        for number, line in source.filled_lines():
            if not line.startswith(("#", "//", "```")):
                yield _decode(source, line.removesuffix(","), number)


def _flat(value: object) -> dict[str, object]:
    """A record's fields, with those of a nested record also named as ``outer.inner``."""
    if not isinstance(value, dict):
        return {"text": value}
    nested = [(name, cell) for name, cell in value.items() if isinstance(cell, dict)]
    return value | {f"{name}.{key}": v for name, cell in nested for key, v in cell.items()}


def read_records(source: Source, options: TableOptions) -> Table:
    """A table of the records' fields; a field that a record lacks is a gap."""
    records = map(_flat, _values(source))
    head: list[dict[str, object]] = []
    spellings: dict[str, str] = {}
    unseen = set(map(canonical, options.names))
    for record in records:
        head.append(record)
        for name in record:
            if name not in spellings:
                spellings[name] = canonical(name)
                unseen.discard(spellings[name])
        if len(head) >= SAMPLE_ROWS and not unseen:
            break
    if not head:
        raise ValueError(f"{source.path} is empty: it needs a record for each document.")
    # Spellings of one name make one column, unless some record has both.
    clashes = any(len({spellings[name] for name in record}) < len(record) for record in head)
    firsts: dict[str, str] = {}
    for name, folded in spellings.items():
        firsts.setdefault(name if clashes else folded, name)
    positions = {key: position for position, key in enumerate(firsts)}

    def row(record: dict[str, object]) -> Row:
        cells: list[object] = [None] * len(positions)
        for name, cell in record.items():
            key = name if clashes else spellings.get(name) or canonical(name)
            if key in positions:
                cells[positions[key]] = cell
        return cells

    return table_of(list(firsts.values()), map(row, chain(head, records)))
