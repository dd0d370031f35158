"""Latent semantic analysis."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse, special

from jaxtext._checks import check_choice, check_count
from jaxtext._warnings import warn
from jaxtext.analysis.documents import ranked_documents
from jaxtext.analysis.tables import document_index, ranks
from jaxtext.analysis.words import query_words, word_number
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.models.core.base import Fit, Model, check_stored
from jaxtext.ops.tables import frozen, largest
from jaxtext.ops.vectors import idf, tf_idf, truncated_svd, unit_rows
from jaxtext.storage import Record

WEIGHTINGS = ("tfidf", "log-entropy", "counts")
MAX_COMPONENTS = 5000


def word_weights(counts: sparse.csr_array, weighting: str) -> np.ndarray:
    """The factor of each word: its inverse document frequency, 1 less its entropy, or 1."""
    num_docs, num_words = counts.shape
    if weighting == "tfidf":
        return 1 + idf(counts)
    if weighting == "log-entropy":
        shares = counts.data / counts.sum(0)[counts.indices]
        entropy = np.bincount(counts.indices, special.entr(shares), num_words)
        return 1 - entropy / np.log(num_docs + 1)
    return np.ones(num_words)


def weighted(counts: sparse.csr_array, weights: np.ndarray, weighting: str) -> sparse.csr_array:
    """The matrix to decompose. Unless it holds plain counts, its rows have length 1."""
    if weighting == "counts":
        return counts.astype(np.float64)
    return tf_idf(counts, weights, np.log1p if weighting == "log-entropy" else np.asarray)


def document_places(counts: sparse.csr_array, size: int) -> np.ndarray:
    """Documents x at most ``size`` components: unit vectors, or zero for an empty document."""
    matrix = weighted(counts, word_weights(counts, "log-entropy"), "log-entropy")
    return unit_rows(matrix @ truncated_svd(matrix, size)[1].T)


@dataclass(frozen=True)
class LSA(Model):
    """Latent semantic analysis: a truncated SVD of the weighted documents x words matrix.

    Attributes:
        num_components: Number of dimensions, at most 5,000.
        weighting: ``"tfidf"`` (scikit-learn's), ``"log-entropy"`` or ``"counts"``. With D
            documents, the second is log(1 + count) x (1 - the word's entropy / log(D + 1)).
    """

    num_components: int = 200
    _: KW_ONLY
    weighting: str = "tfidf"
    _name: ClassVar = "lsa"

    def __post_init__(self) -> None:
        check_count("num_components", self.num_components, maximum=MAX_COMPONENTS)
        check_choice("weighting", self.weighting, WEIGHTINGS)

    def fit(self, corpus: Corpus) -> "LSAFit":
        """Decompose the corpus. Components past the matrix's rank are zero, with a warning."""
        self._check_corpus(corpus)
        counts = corpus.counts()
        matrix = weighted(counts, word_weights(counts, self.weighting), self.weighting)
        values, components = truncated_svd(matrix, self.num_components)
        # Rounding must not choose between loadings of equal size.
        leading = np.abs(components).round(9).argmax(1)
        components *= np.sign(components[np.arange(len(values)), leading])[:, None]
        if missing := self.num_components - len(values):
            warn(
                f"The matrix has rank {len(values)}, so the last {missing} of "
                f"{self.num_components} components are zero: ask for fewer."
            )
        values = np.pad(values, (0, missing))
        components = np.pad(components, ((0, missing), (0, 0)))
        return LSAFit(self, corpus, frozen(values), frozen(components))

    def _restore(self, corpus: Corpus, result: Record) -> "LSAFit":
        values, components = result["singular_values"], result["components"]
        check_stored(values, (self.num_components,), name="singular_values")
        check_stored(components, (self.num_components, corpus.num_words), name="components")
        return LSAFit(self, corpus, frozen(values), frozen(components))


@dataclass(frozen=True, eq=False, repr=False)
class LSAFit(Fit[LSA]):
    """Documents and words as points in one space, from ``LSA.fit``.

    Attributes:
        singular_values: One for each component, largest first.
        components: Components x words: orthonormal rows, each with its largest loading positive.
    """

    singular_values: np.ndarray
    components: np.ndarray

    @cached_property
    def _word_weights(self) -> np.ndarray:
        return word_weights(self.corpus.counts(), self.model.weighting)

    def _weighted(self, documents: Documents) -> sparse.csr_array:
        counts = self.corpus._encode(documents)[0].counts()
        return weighted(counts, self._word_weights, self.model.weighting)

    def transform(self, documents: Documents) -> np.ndarray:
        """New documents x components. One with no known word lies at the origin.

        Args:
            documents: A corpus, texts, token lists or one text. Words are matched by spelling.
        """
        return self._weighted(documents) @ self.components.T

    @cached_property
    def doc_vectors(self) -> np.ndarray:
        """Training documents x components, scaled by the singular values."""
        return frozen(self.transform(self.corpus))

    @cached_property
    def word_vectors(self) -> np.ndarray:
        """Words x components, scaled by the singular values."""
        return frozen(self.components.T * self.singular_values)

    def search(self, query: str, n: int = 10) -> pd.DataFrame:
        """The training documents nearest to a query; ``score`` is the cosine between them."""
        point = self.transform(query_words(self.corpus, query))[0]
        return ranked_documents(self.corpus, unit_rows(self.doc_vectors) @ unit_rows(point), n)

    def neighbours(self, word: str, n: int = 10) -> pd.DataFrame:
        """The words nearest to a word; ``similarity`` is the cosine between their vectors."""
        vocabulary, number = self.corpus.vocabulary, word_number(self.corpus, word)
        directions = unit_rows(self.word_vectors)
        similarity = directions @ directions[number]
        others = np.delete(np.arange(len(vocabulary)), number)
        best = others[largest(similarity[others], n)]
        columns = {"word": self.vocabulary[best], "similarity": similarity[best]}
        return pd.DataFrame(columns, ranks(len(best)))

    def top_words(self, n: int = 10) -> pd.DataFrame:
        """The n words that load highest on each component: a row a component, a column a rank."""
        best = largest(self.components, n)
        index = pd.RangeIndex(len(best), name="component")
        return pd.DataFrame(self.vocabulary[best], index, ranks(best.shape[1]))

    def _result_record(self) -> Record:
        return {"singular_values": self.singular_values, "components": self.components}

    def _overview(self) -> pd.DataFrame:
        words = self.top_words(8)
        labels = [" ".join(row) for row in words.to_numpy()]
        table = pd.DataFrame({"singular_value": self.singular_values, "words": labels}, words.index)
        return table[self.singular_values > 0]

    def _apply(self, documents: Documents) -> pd.DataFrame:
        corpus = self.corpus._encode(documents)[0]
        vectors, index = self.transform(corpus), document_index(corpus)
        facts = pd.DataFrame({"tokens": corpus.lengths, "empty": corpus.lengths == 0}, index)
        names = [f"component_{component}" for component in range(vectors.shape[1])]
        return pd.concat([facts, pd.DataFrame(vectors, index, names)], axis=1)
