"""A value for each document, held in arrays, and made a Python object only when it is asked for.

These stand in for the tuples of a large corpus. They have Arrow's layouts for strings and for
dictionaries, and their arrays may be mapped from a file.
"""

import operator
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from jaxtext import mapped
from jaxtext.corpus.rows import GrowingRows, everywhere, row_blocks, take_rows

# What a tuple takes for each entry, besides the characters of a string.
_ENTRY_BYTES = 64
_STRINGS_AT_ONCE = 4096
Rows = np.ndarray | slice


class Lazy(Sequence[Any]):
    """A sequence that a corpus takes as it is. It equals a tuple of the same values."""

    @abstractmethod
    def _at(self, row: int) -> Any: ...

    @abstractmethod
    def take(self, rows: Rows) -> "Lazy":
        """The chosen rows. A slice has both its ends and no step."""

    @property
    def is_large(self) -> bool:
        """Whether a tuple of it would be."""
        return mapped.is_large(_ENTRY_BYTES * len(self))

    def __getitem__(self, rows: Any) -> Any:
        if not isinstance(rows, slice):
            return self._at(range(len(self))[rows])
        return settled(self.take(rows_of(rows, len(self))))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Lazy | tuple):
            return NotImplemented
        return self is other or (len(self) == len(other) and all(map(operator.eq, self, other)))

    def __add__(self, other: "Lazy | tuple[Any, ...]") -> tuple[Any, ...]:
        return (*self, *other) if isinstance(other, Lazy | tuple) else NotImplemented

    def __radd__(self, other: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*other, *self) if isinstance(other, tuple) else NotImplemented

    def __repr__(self) -> str:
        return (
            f"({''.join(f'{value!r:.60}, ' for value in islice(self, 3))}... {len(self):,} in all)"
        )


class Strings(Lazy):
    """Strings, as their UTF-8 bytes end to end and where each starts."""

    def __init__(self, content: np.ndarray, offsets: np.ndarray) -> None:
        self.content, self.offsets = content, offsets

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Strings":
        """From strings that are read once."""
        if isinstance(strings, Strings):
            return strings
        rows, stream = GrowingRows(np.uint8), iter(strings)
        while True:
            encoded, room = [], mapped.BLOCK_BYTES
            for string in stream:
                encoded.append(string.encode(errors="surrogatepass"))
                if (room := room - len(encoded[-1]) - _ENTRY_BYTES) < 0:
                    break
            block = np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)])
            if room >= 0 and not len(rows):
                return cls(*block)
            rows.append(*block)
            if room >= 0:
                return cls(*rows.finish())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def _at(self, row: int) -> str:
        edges = self.offsets[row : row + 2]
        string = str((encoded := self.content[edges[0] : edges[1]]).data, "utf-8", "surrogatepass")
        mapped.release(encoded, edges)
        return string

    def __iter__(self) -> Iterator[str]:
        for content, offsets in row_blocks(self.content, self.offsets):
            data = content.data
            for start, end in pairwise(offsets.tolist()):
                yield str(data[start:end], "utf-8", "surrogatepass")

    def take(self, rows: Rows) -> "Strings":
        return Strings(*take_rows(self.content, self.offsets, rows))

    @property
    def is_large(self) -> bool:
        return mapped.is_large(_ENTRY_BYTES * len(self) + len(self.content))


class Numbers(Lazy):
    """Whole numbers."""

    def __init__(self, numbers: np.ndarray) -> None:
        self.numbers = numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def _at(self, row: int) -> int:
        return int(self.numbers[row])

    def __iter__(self) -> Iterator[int]:
        return _integers(self.numbers)

    def take(self, rows: Rows) -> "Numbers":
        return Numbers(self.numbers[rows])


class Coded(Lazy):
    """Values that repeat, as each row's place among ``values``.

    ``role`` is "authors" or "labels" once the values have been tidied as such.
    """

    def __init__(self, codes: np.ndarray, values: Sequence[Any], role: str | None = None) -> None:
        self.codes, self.values, self.role = codes, values, role

    @classmethod
    def of(cls, values: Iterable[Any]) -> "Coded":
        """With each value that occurs listed once, in the order of their first rows."""
        if isinstance(values, Coded):
            used = values._used()
            merged = cls.of(values.values[code] for code in used.tolist())
            places = np.zeros(len(values.values), np.int32)
            places[used] = merged.codes
            return cls(_looked_up(places, values.codes), merged.values, values.role)
        index: dict[object, int] = {}
        distinct: list[Any] = []
        codes = []
        for value in values:
            # 1, 1.0 and True differ, and a list has no hash.
            key = value if type(value) in (str, int) else (type(value), repr(value))
            if (code := index.setdefault(key, len(distinct))) == len(distinct):
                distinct.append(value)
            codes.append(code)
        return cls(np.array(codes, np.int32), distinct)

    def _used(self) -> np.ndarray:
        """The codes that occur, in the order of their first rows."""
        is_seen, used = np.zeros(len(self.values), bool), [np.zeros(0, np.int32)]
        for block in mapped.blocks(self.codes):
            new, firsts = np.unique(block[~is_seen[block]], return_index=True)
            is_seen[new] = True
            used.append(new[np.argsort(firsts)])
        return np.concatenate(used)

    def __len__(self) -> int:
        return len(self.codes)

    def _at(self, row: int) -> Any:
        return self.values[self.codes[row]]

    def __iter__(self) -> Iterator[Any]:
        return map(self.values.__getitem__, _integers(self.codes))

    def take(self, rows: Rows) -> "Coded":
        return Coded.of(Coded(self.codes[rows], self.values, self.role))


def _integers(array: np.ndarray) -> Iterator[int]:
    for span in mapped.spans(len(array), _ENTRY_BYTES):
        yield from array[span].tolist()
        mapped.release(array[span])


def _looked_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    result = mapped.zeros(len(codes), table.dtype)
    for span in mapped.spans(len(codes), 8):
        result[span] = table[codes[span]]
        mapped.release(result[span], codes[span])
    return result


def rows_of(rows: slice, size: int) -> Rows:
    """A slice as ``take`` needs it."""
    start, stop, step = rows.indices(size)
    return slice(start, max(start, stop)) if step == 1 else np.arange(start, stop, step)


def settled(values: Iterable[Any]) -> Sequence[Any]:
    """A tuple, unless the values are lazy and large."""
    return values if isinstance(values, Lazy) and values.is_large else tuple(values)


def pick(values: Sequence[Any], rows: Rows) -> Sequence[Any]:
    """The chosen entries."""
    if isinstance(values, Lazy):
        return values.take(rows)
    return values[rows] if isinstance(rows, slice) else tuple(values[row] for row in rows.tolist())


def each(function: Callable[[Any], Any], values: Iterable[Any]) -> Sequence[Any]:
    """A function of every entry. For coded ones, it is called once for each distinct value."""
    if isinstance(values, Coded):
        return Coded(values.codes, list(map(function, values.values)))
    return list(map(function, values))


def distinct(values: Sequence[Any]) -> Sequence[Any]:
    """The entries in order, perhaps without the repeats."""
    return values.values if isinstance(values, Coded) else values


def counted(values: Iterable[Any], keys: Callable[[Any], Iterable[Any]]) -> Counter[Any]:
    """How often each key of the entries occurs, in the order of their first rows."""
    if not isinstance(values, Coded):
        return Counter(key for value in values for key in keys(value))
    counts: Counter[Any] = Counter()
    sizes = np.bincount(values.codes, minlength=len(values.values)).tolist()
    for value, size in zip(values.values, sizes, strict=True):
        for key in keys(value):
            counts[key] += size
    return counts


def over_distinct(function: Callable[[Sequence[Any]], Any], values: Sequence[Any]) -> Any:
    """A function from a column to a list or an array, which repeats do not affect.

    A coded column gives it each value once.
    """
    if not isinstance(values, Coded):
        return function(values)
    try:
        result = function(values.values)
    except ValueError:
        return function(list(values))  # Its message may name a row.
    if isinstance(result, np.ndarray):
        return _looked_up(result, values.codes)
    return Coded(values.codes, result)


def packed(values: Iterable[Any]) -> Lazy:
    """Values that seldom repeat, such as ids, in the form that holds them best."""
    if isinstance(values, Strings | Numbers):
        return values
    stream = iter(values)
    parts: list[Lazy] = []
    while block := list(islice(stream, _STRINGS_AT_ONCE)):
        kinds = set(map(type, block))
        if kinds == {int} and min(block) >= -(2**63) and max(block) < 2**63:
            parts.append(Numbers(np.array(block, np.int64)))
        else:
            parts.append(Strings.of(block) if kinds == {str} else Coded.of(block))
    return joined(parts)


def joined(parts: Sequence[Lazy]) -> Lazy:
    """Columns end to end."""
    filled: list[Any] = [part for part in parts if len(part)]
    kinds = set(map(type, filled))
    if kinds == {Strings}:
        rows = GrowingRows(np.uint8)
        for block in chain(*(row_blocks(part.content, part.offsets) for part in filled)):
            rows.append(*block)
        return Strings(*rows.finish())
    numbers = mapped.Growing(np.int64 if kinds == {Numbers} else np.int32)
    values: list[Any] = []
    for part in filled:
        if kinds == {Numbers}:
            numbers.append(part.numbers)
        else:
            part = part if isinstance(part, Coded) else Coded.of(part)
            numbers.append(part.codes + len(values))
            values += part.values
    whole = numbers.finish()
    return Numbers(whole) if kinds == {Numbers} else Coded.of(Coded(whole, values))


def to_record(values: Lazy) -> dict[str, Any]:
    """Its arrays, and its distinct values as JSON."""
    return {name: part for name, part in vars(values).items() if name != "role"}


def from_record(saved: Any) -> Any:
    """What ``to_record`` made, checked. A list stays."""
    if not isinstance(saved, dict):
        return saved
    kinds = {"content": np.uint8, "offsets": np.int64, "numbers": np.int64, "codes": np.int32}
    if any(x.dtype != kinds[name] or x.ndim != 1 for name, x in saved.items() if name != "values"):
        raise ValueError("a column has the wrong type.")
    if "codes" in saved:
        if everywhere(lambda codes: (codes >= 0) & (codes < len(saved["values"])), saved["codes"]):
            return Coded(saved["codes"], list(saved["values"]))
    elif "numbers" in saved:
        return Numbers(**saved)
    elif climbs(saved["offsets"], len(saved["content"])):
        return Strings(**saved)
    raise ValueError("a column points past its values.")


def climbs(offsets: np.ndarray, end: int) -> bool:
    """Whether offsets go from 0 to ``end``, and never down."""
    return (
        len(offsets) > 0
        and (offsets[0], offsets[-1]) == (0, end)
        and everywhere(operator.le, offsets[:-1], offsets[1:])
    )
