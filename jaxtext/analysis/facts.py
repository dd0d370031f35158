"""What is known of some documents, as arrays, without a copy of their tokens or texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from jaxtext.corpus.covariates import Covariate, Covariates, categories
from jaxtext.corpus.fields import CorpusFields
from jaxtext.corpus.lazy import Coded


class Numbered(NamedTuple):
    """Each document's place among a column's distinct values, which are in order of appearance."""

    numbers: np.ndarray
    values: Sequence[Any]


_NUMBERED: WeakKeyDictionary[CorpusFields, dict[str, Numbered]] = WeakKeyDictionary()
_FIRST_AUTHORS: WeakKeyDictionary[CorpusFields, np.ndarray] = WeakKeyDictionary()


def numbered(corpus: CorpusFields, field: str) -> Numbered:
    """The corpus's "parents", "labels" or "authors". It reads each of them only once."""
    known = _NUMBERED.setdefault(corpus, {})
    if field not in known:
        coded = Coded.of(getattr(corpus, field))
        known[field] = Numbered(coded.codes, coded.values)
    return known[field]


def _categories(numbers: np.ndarray, values: Sequence[Any]) -> Covariate:
    # Of several spellings the first is kept, so the commonest must come first.
    counts = np.bincount(numbers, minlength=len(values))
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    places = np.zeros(len(values), np.int32)
    places[order] = np.arange(len(order))
    return categories([values[own] for own in order]).take(places[numbers])


@dataclass(frozen=True, eq=False)
class Facts:
    """The metadata of a corpus's documents, or of those in ``rows``, which ascend."""

    corpus: CorpusFields
    covariates: Covariates
    rows: np.ndarray | None = None

    @classmethod
    def of(cls, documents: "CorpusFields | Facts") -> "Facts":
        if isinstance(documents, Facts):
            return documents
        return cls(documents, documents._covariates or {})

    def of_rows(self, rows: np.ndarray) -> "Facts":
        """Of some of the whole corpus's documents."""
        if len(rows) == len(self.corpus):
            return self
        own = {name: column.take(rows) for name, column in self.covariates.items()}
        return replace(self, covariates=own, rows=rows)

    def __len__(self) -> int:
        return len(self.corpus if self.rows is None else self.rows)

    def _own(self, values: np.ndarray) -> np.ndarray:
        return values if self.rows is None else values[self.rows]

    def id_of(self, row: int) -> object:
        return self.corpus.ids[int(row if self.rows is None else self.rows[row])]

    @property
    def time_name(self) -> str | None:
        return self.corpus._time_name

    @property
    def time(self) -> np.ndarray | None:
        return None if self.corpus.time is None else self._own(self.corpus.time)

    @property
    def lengths(self) -> np.ndarray:
        return self._own(self.corpus.lengths)

    @property
    def copies(self) -> np.ndarray:
        """A number that documents with the same words share."""
        return self._own(self.corpus._first_copies)

    @property
    def parents(self) -> np.ndarray | None:
        """For passages, a number that those of one parent share."""
        if self.corpus.parents is None:
            return None
        return self._own(numbered(self.corpus, "parents").numbers)

    @property
    def first_authors(self) -> Covariate | None:
        """As numbers, with a gap where a document has no author."""
        if self.corpus.authors is None:
            return None
        if self.corpus not in _FIRST_AUTHORS:
            numbers, bylines = numbered(self.corpus, "authors")
            firsts = categories([own[0] if own else None for own in bylines])
            _FIRST_AUTHORS[self.corpus] = firsts.values[numbers]
        return Covariate(self._own(_FIRST_AUTHORS[self.corpus]), ())

    @property
    def with_several_labels(self) -> np.ndarray:
        """The places of the documents whose labels are a tuple."""
        numbers, labels = numbered(self.corpus, "labels")
        return np.flatnonzero(np.array([isinstance(x, tuple) for x in labels])[self._own(numbers)])

    @property
    def labels(self) -> Covariate | None:
        """If each document has one at most."""
        if self.corpus.labels is None or len(self.with_several_labels):
            return None
        numbers, labels = numbered(self.corpus, "labels")
        return _categories(self._own(numbers), labels)
