"""The fields of a corpus and the checks on them, for the modules that ``Corpus`` itself uses."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from jaxtext.corpus.covariates import Covariates, as_covariates
from jaxtext.corpus.limits import check_size
from jaxtext.corpus.metadata import Label, Labels, as_authors, as_ids, as_labels
from jaxtext.corpus.sentence_index import Sentences, checked_offsets, checked_texts, frozen_array
from jaxtext.corpus.text.counts import as_vocabulary
from jaxtext.corpus.text.dropped import Dropped, Pruning
from jaxtext.corpus.text.tokenizer import Tokenizer
from jaxtext.corpus.text.tokens import Tokens
from jaxtext.corpus.times import as_time


@dataclass(frozen=True, eq=False, repr=False)
class CorpusFields:
    """What a ``Corpus`` holds, as its docstring describes."""

    words: np.ndarray
    offsets: np.ndarray
    vocabulary: tuple[str, ...]
    _: KW_ONLY
    ids: tuple[Label | None, ...] = None  # type: ignore[assignment]
    authors: tuple[tuple[str, ...], ...] | None = None
    labels: tuple[Labels, ...] | None = None
    time: np.ndarray | None = None
    texts: tuple[str, ...] | None = None
    tokenizer: Tokenizer | None = None
    sentences: Sentences | None = None
    _covariates: Covariates | None = None
    _dropped: Dropped | None = None
    _pruning: Pruning | None = None
    _parent_words: frozenset[str] | None = None
    """For a subset, the words that the documents of the whole use."""

    def __post_init__(self) -> None:
        words, vocabulary = np.asarray(self.words), as_vocabulary(self.vocabulary)
        if words.ndim != 1 or (
            words.size
            and (words.dtype.kind not in "iu" or words.min() < 0 or words.max() >= len(vocabulary))
        ):
            raise ValueError(f"words must be a flat array of ids from 0 to {len(vocabulary) - 1}.")
        offsets = checked_offsets("offsets", self.offsets, len(words))
        size = len(offsets) - 1
        check_size(tokens=len(words), documents=size)
        if self.sentences is not None and not np.array_equal(
            self.sentences.offsets[self.sentences.doc_offsets], offsets
        ):
            raise ValueError("The sentences must fill the documents exactly.")
        time = None if self.time is None else as_time(self.time, size)
        self.__dict__.update(
            words=frozen_array(words, np.int32),
            offsets=offsets,
            vocabulary=vocabulary,
            ids=as_ids(self.ids, size),
            authors=None if self.authors is None else as_authors(self.authors, size),
            labels=None if self.labels is None else as_labels(self.labels, size),
            time=None if time is None else frozen_array(time, time.dtype),
            texts=None if self.texts is None else checked_texts(self.texts, size),
            _covariates=as_covariates(self._covariates, size),
        )

    @cached_property
    def _used_words(self) -> frozenset[str]:
        counts = Tokens(self.words, self.offsets, self.vocabulary).word_counts()
        return frozenset(compress(self.vocabulary, counts))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        self.__post_init__()  # Copied and unpickled arrays come back writable.
