"""Passes over tables of documents by topics, which may lie in files, with a part in memory."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jaxtext import mapped
from jaxtext._terminal import task
from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.cpu.compiler import compiled

# Fewer columns at once would take less memory, and more passes over the table.
COLUMNS_AT_ONCE = 8


def taken(array: np.ndarray, part: slice) -> np.ndarray:
    """Some rows, for reading only. They keep no page of a mapped array in memory."""
    if not mapped.is_mapped(array):
        return array[part]
    rows = array[part].copy()
    mapped.release(array[part])
    return rows


def put(array: np.ndarray, part: slice, rows: np.ndarray) -> None:
    array[part] = rows
    mapped.release(array[part])


def within(rows: np.ndarray, docs: slice) -> tuple[slice, np.ndarray]:
    """Which of these ascending documents lie in a block, and their places in it."""
    part = slice(*np.searchsorted(rows, [docs.start, docs.stop]))
    return part, rows[part] - docs.start


def documents(corpus: Corpus, title: str, document_bytes: float) -> Iterator[slice]:
    """The documents in blocks of bounded size, as a task that shows its time left."""
    with task(title, len(corpus)) as tick:
        for docs, _ in mapped.document_spans(corpus.offsets, document_bytes):
            yield docs
            tick(docs.stop - docs.start)


def tokens_of(corpus: Corpus, values: np.ndarray, docs: slice) -> tuple[np.ndarray, np.ndarray]:
    """A block's part of an array with a value for each token, and its documents' offsets in it."""
    offsets = taken(corpus.offsets, slice(docs.start, docs.stop + 1))
    return taken(values, slice(offsets[0], offsets[-1])), offsets - offsets[0]


def filled(shape: tuple[int, int], rows_of: Callable[[slice], np.ndarray]) -> np.ndarray:
    """A table that is made block by block, and lies in a file if it is large."""
    table = mapped.zeros(shape, np.float64)
    with task("Mixtures", shape[0]) as tick:
        for docs in mapped.spans(shape[0], 32 * shape[1]):
            put(table, docs, rows_of(docs))
            tick(docs.stop - docs.start)
    return table


def _groups(num_rows: int, num_columns: int) -> Iterator[slice]:
    return mapped.spans(num_columns, min(8 * num_rows, mapped.BLOCK_BYTES / COLUMNS_AT_ONCE))


def column_groups(title: str, num_rows: int, num_columns: int) -> Iterator[slice]:
    """As many columns at a time as memory should hold, as a task that shows its time left."""
    with task(title, num_columns) as tick:
        for group in _groups(num_rows, num_columns):
            yield group
            tick(group.stop - group.start)


def columns(
    table: np.ndarray, which: slice | np.ndarray, rows: np.ndarray | None = None
) -> np.ndarray:
    """A copy of some columns: of all the rows, or of these ascending ones."""
    size = len(table) if rows is None else len(rows)
    found = np.empty((size, table[:0, which].shape[1]))
    for docs in mapped.spans(len(table), table[:1].nbytes):
        part, places = (docs, slice(None)) if size == len(table) else within(rows, docs)  # type: ignore[arg-type]
        found[part] = table[docs, which][places]
        mapped.release(table[docs])
    return found


def each_column(title: str, table: np.ndarray, which: np.ndarray) -> Iterator[np.ndarray]:
    """These columns one by one, as a task that shows its time left."""
    with task(title, len(which)) as tick:
        for group in _groups(len(table), len(which)):
            some = columns(table, which[group])
            for place in range(some.shape[1]):
                yield some[:, place].copy()
                tick(1)
            del some


def topic_counts(corpus: Corpus, assignments: np.ndarray, docs: slice, size: int) -> np.ndarray:
    """A block of documents x topics: how many tokens each has in a draw."""
    topics, offsets = tokens_of(corpus, assignments, docs)
    counts = np.zeros((len(offsets) - 1, size))
    _count(topics.astype(np.int32), offsets.astype(np.int64), counts)
    return counts


@compiled()
def _count(topics: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
    for doc in range(len(counts)):
        for token in range(offsets[doc], offsets[doc + 1]):
            counts[doc, topics[token]] += 1


def word_counts(corpus: Corpus, draws: Sequence[np.ndarray], size: int) -> np.ndarray:
    """Topics x words: the tokens, averaged over these draws' assignments."""
    counts = np.zeros((corpus.num_words, size))
    with task("Words of the topics", corpus.num_tokens) as tick:
        for span in mapped.spans(corpus.num_tokens, 8):
            starts = size * taken(corpus.words, span).astype(np.int64)
            for assignments in draws:
                np.add.at(counts.reshape(-1), starts + taken(assignments, span), 1.0)
            tick(span.stop - span.start)
    return counts.T / len(draws)


def words_of(corpus: Corpus, doc: int) -> np.ndarray:
    return tokens_of(corpus, corpus.words, slice(doc, doc + 1))[0]
