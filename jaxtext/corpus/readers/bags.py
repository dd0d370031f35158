"""Formats that hold word counts: UCI, Matrix Market, LDA-C and SVMlight."""

import re
from array import array
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from jaxtext.corpus.limits import MAX_WORDS, check_size
from jaxtext.corpus.readers.files import Source

_BATCH = 100_000


class Bags(NamedTuple):
    """Counts with ids from 0, and the words and labels if the file itself holds them."""

    counts: sparse.coo_array
    vocabulary: list[str] | None = None
    labels: list[str] | None = None


def _sizes(source: Source, number: int, line: str, count: int) -> list[int]:
    fields = line.split()
    if len(fields) != count or not all(f.isdecimal() and len(f) < 19 for f in fields):
        raise source.refusal(number, f"should give the size of the matrix, not {line[:40]!r}")
    return list(map(int, fields))


def _numbers(source: Source, batch: list[tuple[int, str]], width: int) -> np.ndarray:
    try:
        values = np.loadtxt([line for _, line in batch], ndmin=2, comments=None)
        if values.shape[1] == width:
            return values
    except ValueError:
        pass
    if len(batch) == 1:
        raise source.refusal(batch[0][0], f"should hold {width} numbers, not {batch[0][1][:40]!r}")
    # Halving finds the line at fault.
    halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
    return np.concatenate([_numbers(source, half, width) for half in halves])


def _entries(
    source: Source, lines: Iterator[tuple[int, str]], sizes: list[int], width: int = 3
) -> sparse.coo_array:
    """Lines of row, column and perhaps count, numbered from 1, checked against the header."""
    rows, columns, expected = sizes
    check_size(documents=rows, words=columns, tokens=expected)
    places, counts, seen = [np.zeros((0, 2), np.int32)], [np.zeros(0)], 0
    while seen <= expected and (batch := list(islice(lines, _BATCH))):
        values = _numbers(source, batch, width)
        place = values[:, :2]
        valid = ((place >= 1) & (place <= [rows, columns]) & (place == place.round())).all(axis=1)
        if not valid.all():
            raise source.refusal(
                batch[valid.argmin()][0],
                f"lies outside the {rows:,} x {columns:,} matrix of the header: ids start at 1",
            )
        places.append(place.astype(np.int32) - 1)
        counts.append(values[:, 2].copy() if width == 3 else np.ones(len(batch)))
        seen += len(batch)
    if seen != expected:
        raise ValueError(
            f"{source.path} has {'more' if seen > expected else 'fewer'} entries than the "
            f"{expected:,} of its header: it may be cut short or edited, so fetch it again."
        )
    coordinates = tuple(np.concatenate(places).T)
    return sparse.coo_array((np.concatenate(counts), coordinates), shape=(rows, columns))


def read_uci(source: Source) -> Bags:
    """Three lines of sizes, then ``document word count``."""
    lines = source.filled_lines()
    sizes = [_sizes(source, *next(lines, (line, "")), 1)[0] for line in (1, 2, 3)]
    return Bags(_entries(source, lines, sizes))


def read_matrix_market(source: Source) -> Bags:
    """A general matrix, in coordinates or dense, as the file has it."""
    lines = source.filled_lines()
    number, banner = next(lines, (1, ""))
    kind = re.fullmatch(
        r"%%matrixmarket matrix (coordinate|array) (real|integer|pattern) (general|symmetric)",
        " ".join(banner.lower().split()),
    )
    if kind is None or (kind[1], kind[3]) == ("array", "symmetric"):
        raise source.refusal(number, "should be '%%MatrixMarket matrix coordinate real general'")
    lines = (entry for entry in lines if not entry[1].startswith("%"))
    sizes = _sizes(source, *next(lines, (number + 1, "")), 2 if kind[1] == "array" else 3)
    if kind[1] == "array":
        height = max(sizes[0], 1)
        sizes.append(sizes[0] * sizes[1])
        lines = (
            (number, f"{i % height + 1} {i // height + 1} {line}")
            for i, (number, line) in enumerate(lines)
        )
    counts = _entries(source, lines, sizes, 2 if kind[2] == "pattern" else 3)
    if kind[3] == "symmetric" and sizes[0] == sizes[1]:
        counts = sparse.coo_array(counts + sparse.tril(counts, -1).T)
    return Bags(counts)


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

    def bags(self, first_id: int) -> Bags:
        """Features that are all numbers are ids; otherwise they are the words themselves."""
        vocabulary = None
        if all(feature.isdecimal() for feature in self.features):
            ids = [min(int(feature[:18]), 2 * MAX_WORDS) for feature in self.features]
            renumbered = np.array(ids, np.int32) - min([first_id, *ids])
        else:
            vocabulary = sorted(self.features)
            rank = {word: number for number, word in enumerate(vocabulary)}
            renumbered = np.array([rank[word] for word in self.features], np.int32)
        shape = len(self.lengths), int(renumbered.max(initial=-1)) + 1
        check_size(words=shape[1])
        rows = np.repeat(np.arange(shape[0], dtype=np.int32), self.lengths)
        entries = np.asarray(self.counts), (rows, renumbered[np.asarray(self.columns)])
        return Bags(sparse.coo_array(entries, shape=shape), vocabulary)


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
    return pairs.bags(first_id=0)


def read_svmlight(source: Source) -> Bags:
    """On each line a label, then ``feature:count``; ids start at 1 unless some is 0."""
    pairs, labels = _Pairs(source), []
    for number, line in source.filled_lines():
        # A feature named #tag has a count; a comment's first word has none.
        fields = re.split(r"(?:^|\s)#(?!\S*:[\d.]+(?:\s|$))", line, maxsplit=1)[0].split()
        if fields:
            label = "" if ":" in fields[0] else fields.pop(0)
            labels.append(label.removeprefix("+").replace(",", ";"))
            has_query = bool(fields) and fields[0].startswith("qid:")
            pairs.add(number, fields[has_query:])
    return pairs.bags(first_id=1)._replace(labels=labels)
