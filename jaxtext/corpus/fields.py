"""The fields of a corpus, checked, and what follows from them alone."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxtext import mapped
from jaxtext.corpus.covariates import Covariates, as_covariates, to_series
from jaxtext.corpus.duplicates import first_copies
from jaxtext.corpus.limits import check_size
from jaxtext.corpus.meaning.embedding import Origin, as_embeddings
from jaxtext.corpus.meaning.features import Features
from jaxtext.corpus.metadata import Label, Labels, as_authors, as_ids, as_labels
from jaxtext.corpus.rows import everywhere
from jaxtext.corpus.sentence_index import Sentences, checked_offsets, checked_texts, frozen_array
from jaxtext.corpus.text.counts import as_vocabulary, count_matrix
from jaxtext.corpus.text.dropped import DroppedWords, PackedDropped, Pruning, word_table
from jaxtext.corpus.text.tokenizer import Tokenizer
from jaxtext.corpus.text.tokens import Tokens, known_counts, owners
from jaxtext.corpus.times import as_time

if TYPE_CHECKING:
    import pandas as pd
    from scipy import sparse

_DROPPED_WORD_BYTES = 200


@dataclass(frozen=True, eq=False, repr=False)
class CorpusFields:
    """What a ``Corpus`` holds, as its docstring describes, for the modules that it uses."""

    words: np.ndarray
    offsets: np.ndarray
    vocabulary: tuple[str, ...]
    _: KW_ONLY
    ids: Sequence[Label | None] = None  # type: ignore[assignment]
    authors: Sequence[tuple[str, ...]] | None = None
    labels: Sequence[Labels] | None = None
    time: np.ndarray | None = None
    texts: Sequence[str] | None = None
    tokenizer: Tokenizer | None = None
    sentences: Sentences | None = None
    parents: Sequence[Label | None] | None = None
    places: Sequence[int] | None = None
    embeddings: np.ndarray | None = None
    _origin: Origin | None = None
    _features: Features | None = None
    _time_name: str | None = None
    _covariates: Covariates | None = None
    _dropped: DroppedWords | None = None
    _pruning: Pruning | None = None
    _steps: tuple[dict[str, Any], ...] = ()
    _parent_words: frozenset[str] | None = None
    """For a subset, the words that the documents of the whole use."""

    def __post_init__(self) -> None:
        words, vocabulary = np.asarray(self.words), as_vocabulary(self.vocabulary)
        known = known_counts(words)
        if known is None or len(known) > len(vocabulary):
            check_words(words, len(vocabulary))
        offsets = checked_offsets("offsets", self.offsets, len(words))
        size = len(offsets) - 1
        check_size(tokens=len(words), documents=size, streamed=True)
        if self.sentences is not None and not np.array_equal(
            self.sentences.offsets[self.sentences.doc_offsets], offsets
        ):
            raise ValueError("The sentences must fill the documents exactly.")
        time = None if self.time is None else as_time(self.time, size)
        if self._dropped and mapped.is_large(_DROPPED_WORD_BYTES * len(self._dropped)):
            self.__dict__["_dropped"] = PackedDropped.of(self._dropped)
        self.__dict__.update(
            words=frozen_array(words, np.int32),
            offsets=offsets,
            vocabulary=vocabulary,
            ids=as_ids(self.ids, size),
            authors=None if self.authors is None else as_authors(self.authors, size),
            labels=None if self.labels is None else as_labels(self.labels, size),
            time=None if time is None else frozen_array(time, time.dtype),
            texts=None if self.texts is None else checked_texts(self.texts, size),
            parents=None if self.parents is None else as_ids(self.parents, size),
            places=None if self.parents is None else as_ids(self.places, size),
            embeddings=None if self.embeddings is None else as_embeddings(self.embeddings, size),
            _covariates=as_covariates(self._covariates, size),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        self.__post_init__()  # Copied and unpickled arrays come back writable.

    def __repr__(self) -> str:
        names = "authors", "labels", "time", "sentences", "parents", "embeddings"
        known = [name for name in names if getattr(self, name) is not None]
        known += self._covariates or ()
        return (
            f"Corpus({len(self):,} documents, {self.num_tokens:,} tokens, "
            f"{self.num_words:,} words{'; with ' if known else ''}{', '.join(known)})"
        )

    @property
    def covariates(self) -> "pd.DataFrame | None":
        """A copy of the other columns, if any were given, with row numbers as its index."""
        import pandas as pd

        if self._covariates is None:
            return None
        return pd.DataFrame({name: to_series(column) for name, column in self._covariates.items()})

    @property
    def num_tokens(self) -> int:
        """The number of tokens in all documents."""
        return len(self.words)

    @property
    def num_words(self) -> int:
        """The size of the vocabulary."""
        return len(self.vocabulary)

    @property
    def lengths(self) -> np.ndarray:
        """The number of tokens in each document."""
        return np.diff(self.offsets)

    @property
    def docs(self) -> np.ndarray:
        """The document of each token."""
        return owners(self.offsets)

    def counts(self) -> "sparse.csr_array":
        """The documents x words counts, as a SciPy CSR array."""
        return count_matrix(self._tokens)

    def word_table(self) -> "pd.DataFrame":
        """Every word, the ``kept`` ones first and each group from the most frequent down.

        ``count`` gives its tokens, ``documents`` how many hold a kept word, and ``reason`` why it
        was dropped. Dropped words were counted when they went, so a slice lists those of the whole.
        """
        return word_table(self._tokens, self._dropped or {})

    @property
    def _has_vectors(self) -> bool:
        """Whether it has embeddings, or the features that a saved run kept of them."""
        return self.embeddings is not None or self._features is not None

    @cached_property
    def _with_vector(self) -> np.ndarray:
        """Whether each document has one."""
        vectors = self.embeddings if self._features is None else self._features.values
        return np.zeros(len(self), bool) if vectors is None else np.asarray(vectors.any(1))

    @property
    def _tokens(self) -> Tokens:
        return Tokens(self.words, self.offsets, self.vocabulary)

    @property
    def _rows(self) -> "CorpusFields | Sentences":
        """What was tokenised one by one: the sentences, or else the documents."""
        return self if self.sentences is None else self.sentences

    @property
    def _row_tokens(self) -> Tokens:
        return Tokens(self.words, self._rows.offsets, self.vocabulary)

    @cached_property
    def _word_counts(self) -> np.ndarray:
        """How often each word occurs. A corpus that was read or loaded knows it already."""
        return frozen_array(self._tokens.word_counts(), np.int64)

    @cached_property
    def _first_copies(self) -> np.ndarray:
        """For each document, the first with the same words in the same order."""
        return frozen_array(first_copies(self.words, self.offsets), np.int64)

    @cached_property
    def _used_words(self) -> frozenset[str]:
        return frozenset(compress(self.vocabulary, self._word_counts))

    @cached_property
    def _words_of_the_whole(self) -> frozenset[str]:
        return self._used_words.union(self._parent_words or ())


def check_words(words: np.ndarray, num_words: int) -> None:
    """Refuse ids that are not in the vocabulary."""
    is_flat = words.ndim == 1 and (words.dtype.kind in "iu" or not words.size)
    if not (is_flat and everywhere(lambda ids: (ids.min() >= 0) & (ids.max() < num_words), words)):
        raise ValueError(f"words must be a flat array of ids from 0 to {num_words - 1}.")
