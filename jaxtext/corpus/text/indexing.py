"""Turning texts and token lists into arrays of word ids, a part at a time.

Each process numbers the words that it meets, and ``Numbering`` puts their parts into one
vocabulary. The words come in the order of their first tokens, however the parts were shared out.
"""

import os
import struct
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from jaxtext._terminal import task
from jaxtext.corpus import workers
from jaxtext.corpus.lazy import Strings
from jaxtext.corpus.limits import check_size
from jaxtext.corpus.rows import GrowingRows, row_blocks
from jaxtext.corpus.text.boilerplate import without_copyright
from jaxtext.corpus.text.chunks import ChunkCache
from jaxtext.corpus.text.placeholders import mark
from jaxtext.corpus.text.tokenizer import GAP, WHITESPACE, Tokenizer, clean, has_unspaced_script
from jaxtext.corpus.text.tokens import Tokens, numbers_of, offsets_of, remember_counts

_CACHE_SIZE = 1_000_000
_ROWS_AT_ONCE = 4096
# In UTF-8, every character of the scripts without spaces starts with this byte or a later one.
_FIRST_OF_THREE_BYTES = 0xE0
_pack = struct.Struct("=i").pack
# Blanking ASCII punctuation first leaves far fewer distinct chunks to tokenise.
_BLANKS = bytes(b if b > 127 or chr(b).isalnum() or chr(b) in "'_" else 32 for b in range(256))
_SPACES = bytes.maketrans(b"\t\n\v\f\r", b" " * 5)


class Indexed(NamedTuple):
    """Rows in the word ids of one indexer.

    Attributes:
        origin: Names the indexer.
        first_new: The id of the first word that it met in these rows; 0 if it started afresh.
        new_words: Those words.
        are_kept: For each of those, whether its tokens stay in the rows.
        words: The ids of the tokens that stay.
        offsets: Where each row starts.
        used: The ids of all tokens, each once.
        counts: How often each of those occurs.
    """

    origin: bytes
    first_new: int
    new_words: list[str]
    are_kept: bytes
    words: np.ndarray
    offsets: np.ndarray
    used: np.ndarray
    counts: np.ndarray


class _Indexer(dict[Any, bytes]):
    """Maps a chunk of text to the packed ids of its words, splitting each chunk only once."""

    def __init__(
        self, split: Callable[[Any], Iterable[str]], keeps: Callable[[str], bool] | None = None
    ) -> None:
        self.split, self.keeps, self.origin = split, keeps, os.urandom(16)
        self.ids: dict[str, bytes] = {}
        self.new_words: list[str] = []
        self.are_kept = bytearray()
        self.cache: ChunkCache | None = None

    def __missing__(self, chunk: object) -> bytes:
        ids, packed = self.ids, []
        for word in self.split(chunk):
            if word not in ids:
                ids[word] = _pack(len(ids))
                self.new_words.append(word)
            packed.append(ids[word])
        result = self[chunk] = b"".join(packed)
        return result

    def index(self, rows: Iterable[Iterable[object]]) -> Indexed:
        """From the chunks of each row."""
        self._make_room()
        look_up = self.__getitem__
        packed = [b"".join(map(look_up, chunks)) for chunks in rows]
        words = np.frombuffer(b"".join(packed), np.int32)
        return self._indexed(words, offsets_of(list(map(len, packed))) // 4)

    def index_spaced(self, rows: list[bytes]) -> Indexed:
        """From rows whose chunks lie between spaces."""
        self._make_room()
        if not self:  # Until there is a second part, a cache would cost more than it saves.
            return self.index(map(bytes.split, rows))
        self.cache = self.cache or ChunkCache()
        return self._indexed(*self.cache.index(rows, self.__getitem__))

    def _make_room(self) -> None:
        if len(self) > _CACHE_SIZE:
            self.clear()
            self.ids, self.are_kept, self.cache = {}, bytearray(), None

    def _indexed(self, words: np.ndarray, offsets: np.ndarray) -> Indexed:
        first, new, self.new_words = len(self.are_kept), self.new_words, []
        self.are_kept.extend(map(self.keeps, new) if self.keeps else [True] * len(new))
        kept = Tokens(words, offsets, ()).where(np.frombuffer(self.are_kept, bool).take(words))
        used, counts = np.unique(words, return_counts=True)
        return Indexed(
            self.origin, first, new, bytes(self.are_kept[first:]), *kept[:2], used, counts
        )


class Numbering:
    """The parts of any indexers, in one vocabulary."""

    def __init__(self) -> None:
        self._rows = GrowingRows(np.int32)
        self._kept: dict[str, int] = {}
        self._removed: dict[str, int] = {}
        self._counts, self._removed_counts = array("q"), array("q")
        # Each indexer's ids in ours, where those of the removed words go from -1 down.
        self._ids: dict[bytes, array[int]] = {}

    def add(self, part: Indexed) -> None:
        """Append rows. Each indexer's parts must come in the order in which it made them."""
        kept, removed = self._kept, self._removed
        known = self._ids.setdefault(part.origin, array("i"))
        del known[part.first_new :]
        known.extend(
            kept.setdefault(word, len(kept)) if stays else ~removed.setdefault(word, len(removed))
            for word, stays in zip(part.new_words, part.are_kept, strict=True)
        )
        ids = np.frombuffer(known, np.int32)
        used = ids[part.used]
        for counts, size, places in (
            (self._counts, len(kept), used),
            (self._removed_counts, len(removed), ~used),
        ):
            counts.extend([0] * (size - len(counts)))
            np.frombuffer(counts, np.int64)[places[places >= 0]] += part.counts[places >= 0]
        self._rows.append(ids.take(part.words), part.offsets)
        rows, num_words = self._rows, len(kept) + len(removed)
        check_size(tokens=rows.size, words=num_words, documents=len(rows), streamed=True)

    def finish(self) -> tuple[Tokens, dict[str, int]]:
        """All the rows, and how often each word that is not kept occurred."""
        tokens = Tokens(*self._rows.finish(), tuple(self._kept))
        remember_counts(tokens.words, np.array(self._counts, np.int64))
        return tokens, dict(zip(self._removed, self._removed_counts, strict=True))


def _spelled(token: object) -> list[str]:
    if not isinstance(token, str | Integral):
        raise ValueError(f"Tokens must be strings, but one is {token!r}.")
    return [str(token)]


def _index_all(indexer: _Indexer, rows: Iterator[Iterable[object]]) -> Tokens:
    numbering = Numbering()
    while len((part := indexer.index(islice(rows, _ROWS_AT_ONCE))).offsets) > 1:
        numbering.add(part)
    return numbering.finish()[0]


def index_token_lists(token_lists: Iterable[object]) -> Tokens:
    """Number the tokens as given."""

    def checked(row: int, tokens: object) -> Iterable[object]:
        if isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
            raise ValueError(
                f"Document {row} is a {type(tokens).__name__}, not a list of tokens: "
                "pass token lists only, or use Corpus.from_texts for texts."
            )
        return sorted(tokens) if isinstance(tokens, set | frozenset) else tokens

    try:
        return _index_all(_Indexer(_spelled), (checked(*row) for row in enumerate(token_lists)))
    except TypeError as error:
        raise ValueError(f"Tokens must be strings, in one list per document ({error}).") from error


def as_part(tokens: Tokens) -> Indexed:
    """Rows that were numbered on their own, as ``Numbering`` takes them."""
    words, size = list(tokens.vocabulary), len(tokens.vocabulary)
    return Indexed(b"", 0, words, b"\1" * size, *tokens[:2], np.arange(size), tokens.word_counts())


class _TextIndexer:
    """Indexes parts of the texts. A copy in another process starts with no words."""

    def __init__(self, tokenizer: Tokenizer, filtered: bool) -> None:
        self.tokenizer, self.filtered = tokenizer, filtered
        is_built_in = tokenizer.function_name is None
        split = (lambda chunk: tokenizer._split(chunk.decode())) if is_built_in else _spelled
        self.indexer = _Indexer(split, tokenizer._keeps if filtered else None)

    def __reduce__(self) -> tuple[type, tuple[Tokenizer, bool]]:
        return _TextIndexer, (replace(self.tokenizer, phrases=()), self.filtered)

    def __call__(self, texts: Iterable[str]) -> Indexed:
        tokenizer = self.tokenizer
        texts = map(without_copyright, texts) if tokenizer.drop_copyright else texts
        if tokenizer.function_name is not None:
            return self.indexer.index(map(tokenizer._call_function, texts))
        table = _BLANKS if self.filtered else _SPACES
        if self.filtered and tokenizer.lowercase:
            table = table.lower()
        texts = map(mark, map(clean, texts)) if tokenizer.placeholders else map(clean, texts)
        rows = [text.encode(errors="replace").translate(table) for text in texts]
        return self.indexer.index_spaced(rows)


def text_parts(texts: Iterable[str]) -> Iterator[Sequence[str]]:
    """The texts, a megabyte or so at a time."""
    if isinstance(texts, Strings):
        return (Strings(*block) for block in row_blocks(texts.content, texts.offsets))
    return workers.parts_of(texts, len)


def size_of(part: Sequence[str]) -> int:
    """About how many bytes the texts take."""
    return len(part.content) if isinstance(part, Strings) else sum(map(len, part))


def index_texts(
    texts: Iterable[str], tokenizer: Tokenizer, *, filtered: bool
) -> tuple[Tokens, dict[str, int]]:
    """Number the words that the tokeniser keeps, or all and the gaps; and count the others."""
    # The user's own function may hold a model, a GPU or a state that must not be copied.
    is_own = tokenizer.function_name not in (None, WHITESPACE)
    numbering, index = Numbering(), _TextIndexer(tokenizer, filtered)
    total = len(texts) if isinstance(texts, Sequence) else None
    with workers.sharing(), task("Finding the words", total) as tick:
        expected = size_of(texts) if isinstance(texts, Sequence) else 0
        for part, indexed in workers.in_order(
            index, text_parts(texts), size_of, expected=expected, only_if_asked=is_own
        ):
            numbering.add(indexed)
            tick(len(part))
    return numbering.finish()


def _in_unspaced_scripts(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(has_unspaced_script, texts), bool)


def unspaced_rows(texts: Sequence[str]) -> np.ndarray:
    """The numbers of the texts that have Chinese, Japanese, Thai or the like."""
    if not isinstance(texts, Strings):
        return np.flatnonzero(_in_unspaced_scripts(texts))

    def candidates() -> Iterator[Sequence[str]]:
        first = 0
        for content, offsets in row_blocks(texts.content, texts.offsets):
            if content.max(initial=0) >= _FIRST_OF_THREE_BYTES:
                firsts.append(first)
                yield Strings(content, offsets)
            first += len(offsets) - 1

    firsts: list[int] = []
    with workers.sharing():
        found = workers.in_order(_in_unspaced_scripts, candidates(), size_of)
        rows = [np.flatnonzero(marks) for _, marks in found]
    return np.concatenate([np.zeros(0, int), *map(np.add, rows, firsts)])


def index_by_spelling(texts: Iterable[str], vocabulary: Sequence[str]) -> Tokens:
    """Number the words of texts for a vocabulary whose tokeniser is not known."""
    known, splitter = numbers_of(vocabulary), Tokenizer(lowercase=False)

    def split(chunk: str) -> list[str]:
        words = [chunk] if chunk in known or chunk.lower() in known else splitter._split(chunk)
        return [word if word in known else word.lower() for word in words if word != GAP]

    return _index_all(_Indexer(split), (text.split() for text in texts))
