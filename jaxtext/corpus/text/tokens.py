"""Turning texts and token lists into arrays of word ids, in one pass."""

import struct
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from numbers import Integral
from typing import NamedTuple, TypeVar

import numpy as np

from jaxtext import mapped
from jaxtext.corpus.limits import check_size
from jaxtext.corpus.rows import GrowingRows, row_blocks
from jaxtext.corpus.text.boilerplate import without_copyright
from jaxtext.corpus.text.placeholders import mark
from jaxtext.corpus.text.tokenizer import GAP, Tokenizer, clean

_CACHE_SIZE = 1_000_000
_BLOCK = 1 << 18
_pack = struct.Struct("=i").pack
# Blanking ASCII punctuation first leaves far fewer distinct chunks to tokenise.
_BLANKS = bytes(b if b > 127 or chr(b).isalnum() or chr(b) in "'_" else 32 for b in range(256))
Chunk = TypeVar("Chunk")
# How often each word occurs in a mapped array, by its id, for as long as the array lives.
_COUNTS: dict[int, np.ndarray] = {}


class Vocabulary(tuple[str, ...]):
    """A corpus's words, checked and indexed once, so that new documents do not pay for them."""

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self)}

    def __reduce__(self) -> tuple[type, tuple[tuple[str, ...]]]:
        return tuple, (tuple(self),)


def _numbers(words: Sequence[str]) -> dict[str, int]:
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
        index = _numbers(vocabulary)
        mapping = np.array([index.get(word, -1) for word in self.vocabulary], np.int32)
        return self.renumbered(mapping, vocabulary)

    def renumbered(self, mapping: np.ndarray, vocabulary: tuple[str, ...]) -> "Tokens":
        """The same rows with a new id for each word, and without those whose id is -1."""

        def renumber(block: Tokens) -> Tokens:
            words = mapping.take(block.words)
            return block._replace(words=words).where(words >= 0)

        result = Tokens.joined(map(renumber, self.blocks()), vocabulary)
        if known_counts(self.words) is not None:
            counts, kept = np.zeros(len(vocabulary), np.int64), np.flatnonzero(mapping >= 0)
            np.add.at(counts, mapping[kept], self.word_counts()[kept])
            remember_counts(result.words, counts)
        return result

    def blocks(self) -> Iterator["Tokens"]:
        """The rows, a few megabytes at a time. Each block is released when the next is taken."""
        return (Tokens(*block, self.vocabulary) for block in row_blocks(self.words, self.offsets))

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


class _Indexer(dict[Chunk, bytes]):
    """Maps a chunk of text to the packed ids of its words, splitting each chunk only once."""

    def __init__(
        self, split: Callable[[Chunk], Iterable[str]], keeps: Callable[[str], bool] | None = None
    ) -> None:
        self.split, self.keeps = split, keeps
        self.ids: dict[str, bytes] = {}
        # Words that are not kept have ids from -1 down, until their tokens have been counted.
        self.removed: dict[str, bytes] = {}
        self.removed_counts = array("q")

    def __missing__(self, chunk: Chunk) -> bytes:
        ids, packed = self.ids, []
        for word in self.split(chunk):
            if word not in ids and word not in self.removed:
                if self.keeps is None or self.keeps(word):
                    ids[word] = _pack(len(ids))
                else:
                    self.removed[word] = _pack(~len(self.removed))
                    self.removed_counts.append(0)
            packed.append(ids.get(word) or self.removed[word])
        result = self[chunk] = b"".join(packed)
        return result

    def _remove(self, packed: bytearray, ends: list[int], first: int) -> None:
        """Count and delete the tokens that are not kept, from the row ``first`` on."""
        if self.removed:
            start = ends[first]
            words = np.frombuffer(packed[4 * start :], np.int32)
            np.add.at(np.frombuffer(self.removed_counts, np.int64), ~words[words < 0], 1)
            kept = Tokens(words, np.array(ends[first:]) - start, ()).where(words >= 0)
            packed[4 * start :] = kept.words.tobytes()
            ends[first:] = (kept.offsets + start).tolist()

    def index(self, rows: Iterable[Iterable[Chunk]]) -> Tokens:
        packed, ends, first = bytearray(), [0], 0
        for chunks in rows:
            packed += b"".join(map(self.__getitem__, chunks))
            ends.append(len(packed) // 4)
            if ends[-1] - ends[first] > _BLOCK:
                self._remove(packed, ends, first)
                first = len(ends) - 1
            num_words = len(self.ids) + len(self.removed)
            check_size(tokens=ends[-1], words=num_words, documents=len(ends) - 1)
            if len(self) > _CACHE_SIZE:
                self.clear()
        self._remove(packed, ends, first)
        return Tokens(np.frombuffer(packed, np.int32), np.array(ends, np.int64), tuple(self.ids))

    def tally(self) -> dict[str, int]:
        """How often each word that is not kept occurred."""
        return dict(zip(self.removed, self.removed_counts, strict=True))


def _spelling(token: object) -> str:
    if not isinstance(token, str | Integral):
        raise ValueError(f"Tokens must be strings, but one is {token!r}.")
    return str(token)


def index_token_lists(token_lists: Iterable[object]) -> Tokens:
    """Number the tokens as given."""

    def checked(row: int, tokens: object) -> Iterable[object]:
        if isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
            raise ValueError(
                f"Document {row} is a {type(tokens).__name__}, not a list of tokens: "
                "pass token lists only, or use Corpus.from_texts for texts."
            )
        return sorted(tokens) if isinstance(tokens, set | frozenset) else tokens

    indexer = _Indexer[object](lambda token: [_spelling(token)])
    try:
        return indexer.index(checked(row, tokens) for row, tokens in enumerate(token_lists))
    except TypeError as error:
        raise ValueError(f"Tokens must be strings, in one list per document ({error}).") from error


def index_texts(
    texts: Iterable[str], tokenizer: Tokenizer, *, filtered: bool
) -> tuple[Tokens, dict[str, int]]:
    """Number the words that the tokeniser keeps, or all and the gaps; and count the others."""
    texts = map(without_copyright, texts) if tokenizer.drop_copyright else texts
    keeps = tokenizer._keeps if filtered else None
    if tokenizer.function_name is not None:
        by_token = _Indexer[str](lambda token: [_spelling(token)], keeps)
        return by_token.index(map(tokenizer._call_function, texts)), by_token.tally()
    indexer = _Indexer[bytes](lambda chunk: tokenizer._split(chunk.decode()), keeps)
    table = _BLANKS if filtered else None
    if table and tokenizer.lowercase:
        table = table.lower()
    texts = map(mark, map(clean, texts)) if tokenizer.placeholders else map(clean, texts)
    rows = (text.encode(errors="replace").translate(table).split() for text in texts)
    return indexer.index(rows), indexer.tally()


def index_by_spelling(texts: Iterable[str], vocabulary: Sequence[str]) -> Tokens:
    """Number the words of texts for a vocabulary whose tokeniser is not known."""
    known, splitter = _numbers(vocabulary), Tokenizer(lowercase=False)

    def split(chunk: str) -> list[str]:
        words = [chunk] if chunk in known or chunk.lower() in known else splitter._split(chunk)
        return [word if word in known else word.lower() for word in words if word != GAP]

    return _Indexer(split).index(text.split() for text in texts)
