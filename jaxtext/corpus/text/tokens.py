"""Rows of word ids with their vocabulary, which are counted and renumbered in blocks."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jaxtext import mapped
from jaxtext._terminal import task
from jaxtext.corpus.limits import check_size
from jaxtext.corpus.rows import GrowingRows, row_blocks

# How often each word occurs in a mapped array, by its id, for as long as the array lives.
_COUNTS: dict[int, np.ndarray] = {}


class Vocabulary(tuple[str, ...]):
    """A corpus's words, checked and indexed once, so that new documents do not pay for them."""

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self)}

    def __reduce__(self) -> tuple[type, tuple[tuple[str, ...]]]:
        return tuple, (tuple(self),)


def numbers_of(words: Sequence[str]) -> dict[str, int]:
    """The id of each word."""
    return (words if isinstance(words, Vocabulary) else Vocabulary(words)).numbers


class Tokens(NamedTuple):
    """Word ids of all rows end to end, where each row starts, and the words' spellings."""

    words: np.ndarray
    offsets: np.ndarray
    vocabulary: tuple[str, ...]

    def translate(self, vocabulary: Sequence[str]) -> "Tokens":
        """The same rows in another vocabulary, without the words that it lacks."""
        vocabulary = vocabulary if isinstance(vocabulary, tuple) else tuple(vocabulary)
        if vocabulary == self.vocabulary:
            return self
        index = numbers_of(vocabulary)
        mapping = np.array([index.get(word, -1) for word in self.vocabulary], np.int32)
        return self.renumbered(mapping, vocabulary)

    def renumbered(
        self, mapping: np.ndarray, vocabulary: tuple[str, ...], *, overwrite: bool = False
    ) -> "Tokens":
        """The same rows with a new id for each word, and without those whose id is -1.

        With ``overwrite``, the caller gives up these tokens, so that their file can be used again.
        """

        def renumber(block: Tokens) -> Tokens:
            words = mapping.take(block.words)
            return block._replace(words=words).where(words >= 0)

        before = None if known_counts(self.words) is None else self.word_counts()
        blocks = map(renumber, self.blocks("Numbering the words"))
        if overwrite and mapped.is_mapped(self.words):
            result = Tokens(*_written_over(self.words, blocks), vocabulary)
        else:
            result = Tokens.joined(blocks, vocabulary)
        if before is not None:
            counts, kept = np.zeros(len(vocabulary), np.int64), mapping >= 0
            np.add.at(counts, mapping[kept], before[kept])
            remember_counts(result.words, counts)
        return result

    def blocks(self, title: str = "Going through the tokens") -> Iterator["Tokens"]:
        """The rows, a few megabytes at a time. Each block is released when the next is taken."""
        if not mapped.is_mapped(self.words) and not mapped.is_large(self.words.nbytes):
            yield self
            return
        with task(title, len(self.words)) as tick:
            for words, offsets in row_blocks(self.words, self.offsets):
                yield Tokens(words, offsets, self.vocabulary)
                tick(len(words))

    @staticmethod
    def joined(blocks: Iterable["Tokens"], vocabulary: tuple[str, ...]) -> "Tokens":
        """Blocks of rows end to end."""
        rows = GrowingRows(np.int32)
        for block in blocks:
            rows.append(block.words, block.offsets)
        return Tokens(*rows.finish(), vocabulary)

    def in_order(self) -> "Tokens":
        """The same rows in a sorted vocabulary."""
        return self.translate(sorted(self.vocabulary))

    def where(self, keep: np.ndarray) -> "Tokens":
        """The same rows with only the marked tokens."""
        if keep.all():
            return self
        offsets = self.offsets - np.searchsorted(np.flatnonzero(~keep), self.offsets)
        return Tokens(self.words[keep], offsets, self.vocabulary)

    def word_counts(self) -> np.ndarray:
        """How often each word occurs."""
        counts = np.zeros(len(self.vocabulary), np.int64)
        if (known := known_counts(self.words)) is not None:
            counts[: len(known)] = known
            return counts
        for span in mapped.spans(len(self.words), 8):
            np.add.at(counts, self.words[span], 1)
            mapped.release(self.words[span])
        remember_counts(self.words, counts)
        return counts


def _written_over(words: np.ndarray, blocks: Iterable[Tokens]) -> tuple[np.ndarray, np.ndarray]:
    words.flags.writeable = True
    offsets, filled = mapped.Growing(np.int64), 0
    offsets.append(np.zeros(1))
    for block in blocks:
        offsets.append(block.offsets[1:] + filled)
        target = words[filled : (filled := filled + len(block.words))]
        target[:] = block.words
        mapped.release(target)
    return words[:filled], offsets.finish()


def known_counts(words: np.ndarray) -> np.ndarray | None:
    """The counts up to the last word that occurs, if they need no pass over the tokens."""
    return _COUNTS.get(id(words))


def remember_counts(words: np.ndarray, counts: np.ndarray) -> None:
    """Spare a mapped array, which is read-only from now on, the passes that count its words."""
    if mapped.is_mapped(words):
        words.flags.writeable = False
        _COUNTS[id(words)] = counts[: np.flatnonzero(counts).max(initial=-1) + 1].copy()
        weakref.finalize(words, _COUNTS.pop, id(words), None)


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each row starts, then where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def owners(offsets: np.ndarray) -> np.ndarray:
    """The row of each item, from where the rows start."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def gather_rows(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the items in the chosen rows, and those rows' new offsets."""
    lengths = offsets[rows + 1] - offsets[rows]
    check_size(tokens=lengths.sum())
    chosen = offsets_of(lengths)
    positions = np.repeat(offsets[rows] - chosen[:-1], lengths)
    positions += np.arange(len(positions))
    return positions, chosen
