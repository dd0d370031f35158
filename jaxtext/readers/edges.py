"""Reading a known concept graph from a table."""

from pathlib import Path

from jaxtext.corpus.columns import canonical, listing
from jaxtext.corpus.metadata import is_missing
from jaxtext.readers.files import Source
from jaxtext.readers.formats import TABLE_READERS, resolve_format
from jaxtext.readers.tables import TableOptions

_HEADERS = ("parent", "child"), ("source", "target"), ("from", "to")


def _name(cell: object) -> object:
    return cell.strip() or None if isinstance(cell, str) else None if is_missing(cell) else cell


def read_edges(path: Path) -> list[tuple[object, object]]:
    """The (parent, child) pairs in columns of those names, or in a bare table of two columns."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}: check the path.")
    source = Source(path)
    kind = resolve_format(source, None, has_columns=True)
    table = TABLE_READERS.get(kind, TABLE_READERS["csv"])(source, TableOptions([], header=False))
    rows = [table.columns, *table.select(range(len(table.columns)))]
    headers = (
        (position, [names.index(name) for name in header])
        for position, names in enumerate([list(map(canonical, row)) for row in rows[:50]])
        for header in _HEADERS
        if set(header).issubset(names)
    )
    start, columns = next(headers, (0, [0, 1] if len(table.columns) == 2 else []))
    if not columns:
        raise ValueError(f"{path} needs columns named parent and child, with an edge in each row.")
    edges = []
    for row in rows[start + 1 :]:
        parent, child = (_name(row[column]) for column in columns)
        if child is None:
            raise ValueError(f"The row {listing(row)} of {path} has no child: name one.")
        # A list of categories often gives the root a row of its own, with no parent.
        if parent is not None and row != rows[start]:
            edges.append((parent, child))
    if not edges:
        raise ValueError(f"{path} holds no edge: give a parent and a child in each row.")
    return edges
