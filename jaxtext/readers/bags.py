"""Formats that hold word counts: UCI, Matrix Market, LDA-C and SVMlight."""

import re
from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxtext.corpus.limits import MAX_HELD_WORDS, check_size
from jaxtext.corpus.text.counts import Entries
from jaxtext.readers.files import Source

_SHORT_INTEGERS = re.compile(r"(?:[0-9]{0,18}+[ \t\n])*+")
_BANNER = re.compile(
    r"%%matrixmarket matrix (coordinate|array) (real|double|(?:unsigned-)?integer|pattern) "
    r"(general|symmetric|hermitian)"
)


class Bags(NamedTuple):
    """What a file of counts holds.

    Attributes:
        counts: The counts, with ids from 0 or, in SVMlight, as written.
        vocabulary: The words, if the file itself holds them.
        labels: The labels, likewise.
        zero_based: For SVMlight, whether a comment says that ids start at 0.
    """

    counts: Entries
    vocabulary: list[str] | None = None
    labels: list[str] | None = None
    zero_based: bool | None = None


def _sizes(source: Source, number: int, line: str, count: int) -> list[int]:
    fields = line.split()
    if len(fields) != count or not all(f.isdecimal() and len(f) < 19 for f in fields):
        raise source.refusal(number, f"should give the size of the matrix, not {line[:40]!r}")
    return list(map(int, fields))


def _parse(lines: list[str], width: int, dtype: type = float) -> np.ndarray | None:
    """The numbers on these lines, or None if a line is amiss."""
    try:
        # The last row fixes the width, and keeps NumPy from warning of a blank stretch.
        return np.loadtxt([*lines, "0 " * width], dtype, comments="%", ndmin=2)[:-1]
    except ValueError:
        return None


def _numbers(
    source: Source, after: int, expected: int, width: int, shape: tuple[int, int] | None = None
) -> Iterator[np.ndarray]:
    """Blocks of the lines below the header. With a shape, each starts with a place in it."""

    def fault(values: np.ndarray | None) -> str | None:
        if values is None:
            return f"should hold {width} numbers"
        place = values[:, :2]
        if shape and not ((place >= 1) & (place <= shape) & (place == place.round())).all():
            return f"lies outside the header's {shape[0]:,} x {shape[1]:,} matrix, counted from 1"
        return None

    seen = 0
    for first, block in source.blocks():
        skipped = max(after + 1 - first, 0)
        lines = block.replace("\x1a", "").split("\n")[skipped:]
        # Whole numbers parse far faster as such.
        values = _parse(lines, width, np.int64 if _SHORT_INTEGERS.fullmatch(block) else float)
        if values is None or fault(values):
            faults = ((n, line, fault(_parse([line], width))) for n, line in enumerate(lines))
            number, line, problem = next(found for found in faults if found[2])
            raise source.refusal(first + skipped + number, f"({line.strip()[:40]!r}) {problem}")
        if (seen := seen + len(values)) > expected:
            break
        yield values
    if seen != expected:
        raise ValueError(
            f"{source.path} has {'more' if seen > expected else 'fewer'} entries than the "
            f"{expected:,} of its header: it may be cut short or edited, so fetch it again."
        )


def _coordinates(source: Source, after: int, sizes: list[int], width: int = 3) -> Entries:
    """Lines of row, column and perhaps count, numbered from 1, checked against the header."""
    shape, expected = (sizes[0], sizes[1]), sizes[2]
    check_size(documents=shape[0], words=shape[1], tokens=expected)
    rows, columns, counts = array("i"), array("i"), []
    for values in _numbers(source, after, expected, width, shape):
        for axis, ids in enumerate([rows, columns]):
            ids.frombytes((values[:, axis] - 1).astype(np.int32).tobytes())
        block = values[:, 2] if width == 3 else np.ones(len(values), np.int32)
        is_small = (block == block.round()).all() and np.abs(block).max(initial=0) < 2**31
        counts.append(block.astype(np.int32 if is_small else np.float64))
    return Entries(np.asarray(rows), np.asarray(columns), np.concatenate(counts), shape)


def _dense(source: Source, after: int, sizes: list[int], is_triangle: bool) -> Entries:
    """A value on each line, column by column, of the matrix or of its lower triangle."""
    height, width = sizes
    check_size(documents=height, words=width)
    expected = height * (height + 1) // 2 if is_triangle else height * width
    check_size(tokens=expected)
    values = np.concatenate(list(_numbers(source, after, expected, 1)))[:, 0]
    places = np.flatnonzero(values)
    if is_triangle:
        columns, rows = (axis[places] for axis in np.triu_indices(height))
    else:
        columns, rows = np.divmod(places, max(height, 1))
    return Entries(rows, columns, values[places], (height, width))


def read_uci(source: Source) -> Bags:
    """Three lines of sizes, then ``document word count``."""
    lines = source.filled_lines()
    header = [next(lines, (number, "")) for number in (1, 2, 3)]
    sizes = [_sizes(source, *line, 1)[0] for line in header]
    return Bags(_coordinates(source, header[-1][0], sizes))


def read_matrix_market(source: Source) -> Bags:
    """A general or symmetric matrix, in coordinates or dense, as the file has it."""
    lines = source.filled_lines()
    number, banner = next(lines, (1, ""))
    if (kind := _BANNER.fullmatch(" ".join(banner.lower().split()))) is None:
        raise source.refusal(number, "should be '%%MatrixMarket matrix coordinate real general'")
    number, line = next((x for x in lines if not x[1].startswith("%")), (number + 1, ""))
    sizes = _sizes(source, number, line, 2 if kind[1] == "array" else 3)
    is_symmetric = kind[3] != "general"
    if is_symmetric and sizes[0] != sizes[1]:
        raise source.refusal(number, "should give a square size, as the matrix is symmetric")
    if kind[1] == "array":
        entries = _dense(source, number, sizes, is_symmetric)
    else:
        entries = _coordinates(source, number, sizes, 2 if kind[2] == "pattern" else 3)
    if is_symmetric:
        mirrored = entries.rows != entries.columns
        halves = zip(entries[:3], entries.transpose()[:3], strict=True)
        rows, columns, counts = (np.concatenate([a, b[mirrored]]) for a, b in halves)
        entries = Entries(rows, columns, counts, entries.shape)
    return Bags(entries)


class _Pairs:
    """Collects the ``feature:count`` pairs of one document after another."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.features: dict[str, int] = {}
        self.columns, self.counts, self.lengths = array("i"), array("d"), array("i")

    def add(self, number: int, pairs: list[str]) -> None:
        for pair in pairs:
            feature, _, count = pair.rpartition(":")
            try:
                self.counts.append(float(count if feature else ""))
            except ValueError:
                raise self.source.refusal(number, f"has {pair[:40]!r}, not word:count") from None
            self.columns.append(self.features.setdefault(feature, len(self.features)))
        self.lengths.append(len(pairs))
        check_size(tokens=len(self.counts), words=len(self.features), documents=len(self.lengths))

    def bags(self) -> Bags:
        """Features that are all numbers are ids; otherwise they are the words themselves."""
        vocabulary = None
        if all(feature.isdecimal() for feature in self.features):
            ids = [min(int(feature[:18]), 2 * MAX_HELD_WORDS) for feature in self.features]
            renumbered = np.array(ids, np.int32)
        else:
            vocabulary = sorted(self.features)
            rank = {word: number for number, word in enumerate(vocabulary)}
            renumbered = np.array([rank[word] for word in self.features], np.int32)
        shape = len(self.lengths), int(renumbered.max(initial=-1)) + 1
        check_size(words=shape[1])
        rows = np.repeat(np.arange(shape[0], dtype=np.int32), self.lengths)
        columns = renumbered[np.asarray(self.columns)]
        return Bags(Entries(rows, columns, np.asarray(self.counts), shape), vocabulary)


def read_ldac(source: Source) -> Bags:
    """On each line the number of pairs, then ``id:count`` with ids from 0."""
    pairs = _Pairs(source)
    for number, line in source.filled_lines():
        size, *fields = line.split()
        for field in fields:
            if not (word := field.rpartition(":")[0]).isdecimal():
                raise source.refusal(number, f"has the word id {word[:20]!r}: ids start at 0")
        if size != str(len(fields)):
            raise source.refusal(number, f"starts with {size[:20]!r} but has {len(fields)} pairs")
        pairs.add(number, fields)
    return pairs.bags()


def read_svmlight(source: Source) -> Bags:
    """On each line a label, then ``feature:count``."""
    pairs, labels, zero_based = _Pairs(source), [], None
    for number, line in enumerate(source.lines(), 1):
        # scikit-learn writes a row without labels or words as one space, and may state its base.
        if line == " \n":
            labels.append("")
            pairs.add(number, [])
        elif base := re.match(r"# Column indices are (zero|one)-based", line):
            zero_based = base[1] == "zero"
        # A feature named #tag has a count; a comment's first word has none.
        fields = re.split(r"(?:^|\s)#(?!\S*:[\d.]+(?:\s|$))|\x1a", line, maxsplit=1)[0].split()
        if fields:
            label = "" if ":" in fields[0] else fields.pop(0)
            labels.append(label.removeprefix("+").replace(",", ";"))
            has_query = bool(fields) and fields[0].startswith("qid:")
            pairs.add(number, fields[has_query:])
    return pairs.bags()._replace(labels=labels, zero_based=zero_based)
