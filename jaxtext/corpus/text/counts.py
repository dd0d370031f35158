"""Count matrices, from and to tokens."""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from jaxtext.corpus.limits import check_expansion, check_size
from jaxtext.corpus.metadata import is_frame
from jaxtext.corpus.text.tokens import Tokens, Vocabulary

if TYPE_CHECKING:
    from scipy import sparse

# Documents x words, or for each document its (word id, count) pairs.
Counts: TypeAlias = "ArrayLike | sparse.sparray | sparse.spmatrix | Iterable[Iterable[object]]"


class Entries(NamedTuple):
    """A sparse matrix in coordinates, which a file of counts gives without importing SciPy."""

    rows: np.ndarray
    columns: np.ndarray
    counts: np.ndarray
    shape: tuple[int, int]

    def transpose(self) -> "Entries":
        return Entries(self.columns, self.rows, self.counts, self.shape[::-1])

    def in_order(self) -> "Entries":
        """Sorted by row, then by column."""
        rows, columns = self.rows, self.columns
        if np.all((rows[1:] > rows[:-1]) | (rows[1:] == rows[:-1]) & (columns[1:] >= columns[:-1])):
            return self
        order = np.argsort(rows.astype(np.int64) * self.shape[1] + columns, kind="stable")
        return Entries(rows[order], columns[order], self.counts[order], self.shape)


def count_matrix(tokens: Tokens) -> "sparse.csr_array":
    """Documents x words, as int32."""
    from scipy import sparse

    def counted(block: Tokens) -> "sparse.csr_array":
        entries = np.ones(len(block.words), np.int32), block.words.copy()
        shape = len(block.offsets) - 1, len(block.vocabulary)
        matrix = sparse.csr_array((*entries, block.offsets.astype(np.int32)), shape)
        matrix.sum_duplicates()
        return matrix

    # SciPy widens the positions if the blocks together have over 2^31 entries.
    parts = list(map(counted, tokens.blocks())) or [counted(tokens)]
    return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")


def as_vocabulary(vocabulary: object) -> tuple[str, ...]:
    """Distinct words in id order, from a sequence, a mapping either way or a vectorizer."""
    if isinstance(vocabulary, Vocabulary):
        return vocabulary
    if hasattr(vocabulary, "get_feature_names_out"):
        vocabulary = vocabulary.get_feature_names_out()
    if isinstance(vocabulary, Mapping):
        pairs = dict(vocabulary.items())
        if not all(isinstance(key, Integral) for key in pairs):
            pairs = {number: word for word, number in pairs.items()}
        if set(pairs) != set(range(len(vocabulary))):
            raise ValueError("A vocabulary given as a mapping must number its words 0, 1, 2, ...")
        vocabulary = [pairs[number] for number in range(len(pairs))]
    if isinstance(vocabulary, str | set | frozenset) or not isinstance(vocabulary, Iterable):
        raise ValueError("vocabulary must be a list of words, in the order of their ids.")
    words = Vocabulary(map(str, vocabulary))
    check_size(words=len(words), streamed=True)
    if len(set(words)) < len(words):
        word = Counter(words).most_common(1)[0][0]
        raise ValueError(f"The vocabulary lists {word!r} more than once: merge or rename those.")
    return words


def _from_bags(bags: Sequence[Sequence[object]], num_words: int | None) -> Entries:
    """A matrix from gensim's lists of (word id, count)."""
    pairs = np.array([pair for bag in bags for pair in bag], float)
    if pairs.size and pairs.shape[1:] != (2,):
        raise ValueError("A bag of words must be a list of (word id, count) pairs.")
    columns, counts = pairs.reshape(-1, 2).T
    rows = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
    limit = np.inf if num_words is None else num_words
    wrong = np.flatnonzero(~((columns >= 0) & (columns < limit) & (columns == columns.round())))
    if len(wrong):
        raise ValueError(
            f"Document {rows[wrong[0]]} has the word id {columns[wrong[0]]:g}, which is not in "
            "the vocabulary: pass the dictionary that made these bags of words."
        )
    width = int(columns.max(initial=-1)) + 1 if num_words is None else num_words
    check_size(words=width)
    return Entries(rows, columns.astype(np.int32), counts, (len(bags), width))


def _as_entries(matrix: Any, num_words: int | None) -> Entries:
    from scipy import sparse

    if is_frame(matrix):
        matrix = matrix.sparse.to_coo() if hasattr(matrix, "sparse") else matrix.to_numpy()
    if not sparse.issparse(matrix):
        if not hasattr(matrix, "shape") and isinstance(matrix, Iterable):
            matrix = list(matrix)
            if all(isinstance(row, list | tuple) for row in matrix) and all(
                isinstance(row[0], list | tuple) for row in matrix if row
            ):
                return _from_bags(matrix, num_words)
        try:
            matrix = np.asarray(matrix)
            if matrix.dtype.kind not in "biu" and matrix.dtype != np.float32:
                matrix = matrix.astype(np.float64, copy=False)
        except (TypeError, ValueError):
            raise ValueError(
                "Counts must be numbers in rows of equal length: for words use Corpus.from_tokens."
            ) from None
    if matrix.ndim != 2:
        raise ValueError(f"Counts must be documents x words, not of shape {matrix.shape}.")
    check_size(documents=matrix.shape[0], words=matrix.shape[1])
    matrix = sparse.coo_array(matrix)
    return Entries(matrix.row, matrix.col, matrix.data, matrix.shape)


def shuffle_documents(tokens: Tokens) -> None:
    """Shuffle each document in place, with a seed that depends on that document alone."""
    source = np.random.PCG64(0)
    generator, state = np.random.Generator(source), source.state
    for start, end in pairwise(tokens.offsets.tolist()):
        if end - start > 1:
            document = tokens.words[start:end]
            state["state"]["state"] = (zlib.crc32(document.data) + 1) * 0x9E3779B97F4A7C15
            source.state = state
            generator.shuffle(document)


def _check_counts(entries: Entries) -> None:
    counts = entries.counts
    valid = counts >= 0
    if counts.dtype.kind == "f":
        valid &= np.isfinite(counts) & (counts == counts.round())
    if not valid.all():
        first = valid.argmin()
        raise ValueError(
            f"The count at row {entries.rows[first]}, column {entries.columns[first]} is "
            f"{counts[first]:.10g}, but counts must be whole numbers of at least 0: pass raw "
            "counts, not weights such as tf-idf."
        )
    with np.errstate(over="ignore"):
        tokens = min(counts.sum(dtype=float), 2**63)
    documents, words = entries.shape
    check_expansion(len(counts), tokens=tokens, words=words, documents=documents)


def tokens_from_counts(matrix: "Counts | Entries", vocabulary: object = None) -> Tokens:
    """Expand a documents x words matrix, never making it dense."""
    if vocabulary is None and is_frame(matrix):
        vocabulary = matrix.columns
    words = None if vocabulary is None else as_vocabulary(vocabulary)
    if not isinstance(matrix, Entries):
        matrix = _as_entries(matrix, None if words is None else len(words))
    num_docs, num_words = matrix.shape
    if words is not None and len(words) != num_words:
        remedy = "transpose the matrix" if len(words) == num_docs else "give one word per column"
        raise ValueError(
            f"The counts have {num_words:,} columns but the vocabulary has {len(words):,} words: "
            f"{remedy}."
        )
    entries = matrix.in_order()
    _check_counts(entries)
    counts = entries.counts.astype(np.int32, copy=False)
    ends = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, dtype=np.int32, out=ends[1:])
    firsts = np.searchsorted(entries.rows, np.arange(num_docs + 1, dtype=entries.rows.dtype))
    tokens = Tokens(
        np.repeat(entries.columns.astype(np.int32, copy=False), counts),
        ends[firsts].astype(np.int64),
        tuple(map(str, range(num_words))) if words is None else words,
    )
    shuffle_documents(tokens)
    return tokens
