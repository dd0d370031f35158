"""Matching a table or a column that names its documents to them, instead of going by position."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from jaxtext.corpus.columns import canonical, listing
from jaxtext.corpus.metadata import as_pandas, is_frame, is_list, plain


def _file_name(name: str) -> str:
    return PurePosixPath(name.replace("\\", "/")).name.casefold()


# From the strictest. A table may give a file without its folder or its extension.
_SPELLINGS: list[Callable[[str], str]] = [
    str.strip,
    lambda name: name.strip().replace("\\", "/").casefold(),
    _file_name,
    lambda name: _file_name(name).removesuffix(_suffix(name)),
]


def _suffix(name: str) -> str:
    suffix = PurePosixPath(_file_name(name)).suffix
    return suffix if suffix[1:].isalpha() else ""


def _rows(role: str, ids: Sequence[str], cells: Iterable[object]) -> list[int] | None:
    """The row of each id, or None if these cells are not the ids."""
    keys = [str(plain(cell)) for cell in cells]
    if keys == list(ids):
        return list(range(len(ids)))
    best: list[str] = []
    for spell in _SPELLINGS:
        wanted, given = list(map(spell, ids)), list(map(spell, keys))
        counts = Counter(given)
        if len(set(wanted)) < len(set(ids)) or 2 * len(counts.keys() & wanted) <= len(set(ids)):
            continue
        if best := [name for name, key in zip(ids, wanted, strict=True) if counts[key] != 1]:
            continue
        rows = {key: row for row, key in enumerate(given)}
        return [rows[key] for key in wanted]
    # Row numbers are no ids, so another table's numbers may differ from them.
    if best and list(ids) != list(map(str, range(len(ids)))):
        raise ValueError(
            f"The {role} name their documents, but have no row, or several, for {listing(best)}: "
            "give each document one row."
        )
    return None


def _matched(role: str, ids: Sequence[object], values: Any) -> object:
    if isinstance(values, Mapping):
        return {name: _matched(role, ids, column) for name, column in values.items()}
    if not hasattr(values := as_pandas(values), "iloc"):
        return values
    names, is_text = [str(plain(x)) for x in ids], any(isinstance(x, str) for x in ids)

    def may_hold_ids(name: object, kind: str) -> bool:
        # Numbers may be the ids by chance, so they count only under a name that says so.
        return (is_text and kind in "OUT") or canonical(name).endswith("id")

    index = values.index
    if may_hold_ids(index.name, index.dtype.kind) and (rows := _rows(role, names, index)):
        return values.iloc[rows]
    for name, column in values.items() if is_frame(values) else ():
        if may_hold_ids(name, column.dtype.kind) and (rows := _rows(role, names, column)):
            return values.iloc[rows].drop(columns=name)
    return values


def in_order_of(ids: Any, metadata: Mapping[str, object]) -> dict[str, object]:
    """The metadata, with each table or Series that holds the ids put in their order."""
    given = {role: as_pandas(values) for role, values in metadata.items()}
    has_tables = any(hasattr(x, "iloc") or isinstance(x, Mapping) for x in given.values())
    if not has_tables or not is_list(ids) or not hasattr(ids, "__len__"):
        return given
    own, names = getattr(ids, "index", None), list(ids)

    def matched(role: str, values: Any) -> object:
        # Columns of the table that the ids came from are in their order already.
        is_beside = hasattr(own, "equals") and hasattr(values, "iloc") and own.equals(values.index)  # type: ignore[union-attr]
        return values if is_beside or role == "ids" else _matched(role.strip("_"), names, values)

    return {role: matched(role, values) for role, values in given.items()}
