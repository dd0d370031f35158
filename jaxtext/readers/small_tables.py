"""The tables that steer a command: edges of a graph, reviewers, and edits of topics."""

from pathlib import Path

from jaxtext._text import as_typed
from jaxtext._warnings import warn
from jaxtext.corpus.columns import canonical, listing
from jaxtext.corpus.metadata import is_missing, plain
from jaxtext.readers.files import Source
from jaxtext.readers.formats import TABLE_READERS, resolve_format
from jaxtext.readers.tables import Row, Table, TableOptions

_HEADERS = ("parent", "child"), ("source", "target"), ("from", "to")


def _open(path: Path, options: TableOptions) -> Table:
    if not (source := Source(path.expanduser())).path.is_file():
        raise FileNotFoundError(f"There is no file {path}: check the path.")
    kind = resolve_format(source, None, has_columns=True)
    return TABLE_READERS.get(kind, TABLE_READERS["csv"])(source, options)


def read_grid(path: Path) -> list[Row]:
    """Every row, for a caller that finds its own header among them."""
    table = _open(path, TableOptions([], header=False))
    return [table.columns, *table.select(range(len(table.columns)))]


def cell_text(cell: object) -> str:
    """A cell as the user typed it, and empty for a gap."""
    return "" if is_missing(cell) else as_typed(str(plain(cell)).strip())


def read_columns(path: Path, needed: list[str], optional: str | None = None) -> list[list[str]]:
    """The named columns of a table, as text, without its empty rows."""
    table = _open(path, TableOptions(needed))
    header = list(map(canonical, table.columns))
    names = [*needed, *([optional] if optional and canonical(optional) in header else [])]
    if any(header.count(canonical(name)) != 1 for name in names):
        raise ValueError(
            f"{path} needs one column each named {listing(names)}, not {listing(table.columns)}."
        )
    if unread := [name for name in table.columns if canonical(name) not in map(canonical, names)]:
        warn(f"{path} is read by {listing(names)}: {listing(unread)} had no effect.")
    rows = table.select([header.index(canonical(name)) for name in names])
    return [cells for row in rows if any(cells := list(map(cell_text, row)))]


def read_pool(path: Path) -> dict[str, int | None]:
    """The reviewers, each with any limit of their own."""
    if path.suffix.lower() == ".txt":
        return {line.strip(): None for _, line in Source.at(path).filled_lines()}
    limits: dict[str, int | None] = {}
    for name, *rest in read_columns(path, ["reviewer"], "max_load"):
        text = "".join(rest).removesuffix(".0")
        if text and not text.isdecimal():
            raise ValueError(f"In {path}, the limit of {name!r} must be whole, not {text!r}.")
        if limits.setdefault(name, limit := int(text) if text else None) != limit:
            raise ValueError(f"{path} gives {name!r} two limits: keep one.")
    return limits


def _name(cell: object) -> object:
    return cell.strip() or None if isinstance(cell, str) else None if is_missing(cell) else cell


def read_edges(path: Path) -> list[tuple[object, object]]:
    """The (parent, child) pairs in columns of those names, or in a bare table of two columns."""
    rows = read_grid(path)
    headers = (
        (position, [names.index(name) for name in header])
        for position, names in enumerate([list(map(canonical, row)) for row in rows[:50]])
        for header in _HEADERS
        if set(header).issubset(names)
    )
    start, columns = next(headers, (0, [0, 1] if len(rows[0]) == 2 else []))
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
