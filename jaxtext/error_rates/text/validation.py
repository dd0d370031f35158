"""The measured error of Naive Bayes on a labelled corpus, by cross-validation.

Each fold knows only the words of its own training documents, as a real fit would.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from jaxtext._checks import check_count
from jaxtext.corpus.corpus import Corpus
from jaxtext.error_rates.inputs import MAX_CLASSES
from jaxtext.models.classical.training import class_members
from jaxtext.ops.arrays import owners_and_ranks
from jaxtext.ops.classifier import train, winning_shares
from jaxtext.ops.vectors import members


class Labelled(NamedTuple):
    """Documents with one class each, numbered from 0. ``words`` has each column's word id."""

    counts: sparse.csr_array
    labels: np.ndarray
    words: np.ndarray

    @classmethod
    def of(cls, counts: sparse.csr_array, labels: np.ndarray) -> "Labelled":
        """Keep only the words that occur."""
        words = np.unique(counts.indices)
        return cls(counts[:, words].astype(np.float64), labels, words)

    @property
    def sizes(self) -> np.ndarray:
        """The documents of each class."""
        return np.bincount(self.labels)

    @property
    def lengths(self) -> np.ndarray:
        return self.counts.sum(1).astype(np.int64)

    def class_counts(self, chosen: np.ndarray | None = None) -> np.ndarray:
        """Classes x words, over all documents or those of a mask."""
        labels = self.labels if chosen is None else np.where(chosen, self.labels, -1)
        return (members(labels, len(self.sizes)) @ self.counts).toarray()

    def draw(self, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A mask of random documents, so many from each class."""
        order = np.lexsort([rng.random(len(self.labels)), self.labels])
        places = np.argsort(order) - (np.cumsum(self.sizes) - self.sizes)[self.labels]
        return places < sizes[self.labels]

    def cut(self, length: int, rng: np.random.Generator) -> sparse.csr_array:
        """Each document's counts among ``length`` random tokens, in the layout of ``counts``."""
        entries = np.repeat(np.arange(self.counts.nnz), self.counts.data.astype(np.int64))
        documents, places = owners_and_ranks(self.lengths)
        order = np.argsort(documents + rng.random(len(documents)) / 2)
        kept = self.counts.copy()
        kept.data = np.bincount(entries[order[places < length]], minlength=kept.nnz).astype(float)
        return kept


def singly_labelled(corpus: Corpus) -> tuple[np.ndarray, Labelled, int]:
    """The classes, the documents with exactly one label, and how many others were left out."""
    if not isinstance(corpus, Corpus):
        raise TypeError(
            f"This needs a Corpus with labels, not {type(corpus).__name__}: make one with "
            "Corpus.from_texts or read_corpus."
        )
    classes, by_class = class_members(corpus)
    single = np.flatnonzero(by_class.sum(0) == 1)
    used, labels = np.unique(by_class[:, single].tocsc().indices, return_inverse=True)
    if len(used) < 2:
        raise ValueError(
            f"An error rate needs documents of two or more classes, each with one label, but there "
            f"are only {classes[used].tolist()!r}: label documents of another class."
        )
    check_count("The number of classes", len(used), maximum=MAX_CLASSES)
    data = Labelled.of(corpus.counts()[single], labels)
    if (wordless := np.bincount(labels, data.lengths) == 0).any():
        raise ValueError(
            f"The class {classes[used][wordless].tolist()[0]!r} has no documents with words in "
            "them: add some, or lower min_count."
        )
    return classes[used], data, len(corpus) - len(single)


def losses(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """1 for each misclassified document, and less for a tie."""
    return 1 - winning_shares(scores)[np.arange(len(labels)), labels]


def subset_scores(data: Labelled, chosen: np.ndarray, beta: float) -> np.ndarray:
    """Documents x classes: log joints of the classifier trained on the documents of a mask."""
    counts = data.class_counts(chosen)
    known = counts.any(0)
    log_prior = np.log(data.sizes / len(data.labels))
    if not known.any():
        return np.tile(log_prior, (len(data.labels), 1))
    urns = train(counts[:, known], beta, "posterior_mean")
    return urns.log_likelihood(data.counts[:, known]) + log_prior


def leave_one_out_scores(
    data: Labelled, beta: float, shown: sparse.csr_array | None = None
) -> np.ndarray:
    """Documents x classes: each document's log joints when all the others are trained on.

    If ``shown`` comes from ``cut``, the classifier sees only those tokens of the document.
    """
    full, labels, counts = data.counts, data.labels, data.class_counts()
    rows = np.repeat(np.arange(len(labels)), np.diff(full.indptr))
    known = counts.sum(0)[full.indices] > full.data
    seen = full.copy()
    seen.data = (full if shown is None else shown).data * known
    scores = seen @ np.log(counts + beta).T
    own = counts[labels[rows], full.indices] + beta
    own_index = np.arange(len(labels)), labels
    scores[own_index] += np.bincount(rows, seen.data * np.log1p(-full.data / own), len(labels))
    num_words = full.shape[1] - np.bincount(rows, ~known, len(labels))
    totals = counts.sum(1) + beta * np.maximum(num_words, 1)[:, None]
    totals[own_index] -= data.lengths
    return scores - seen.sum(1)[:, None] * np.log(totals) + np.log(data.sizes / len(labels))


def subset_losses(
    data: Labelled, sizes: np.ndarray, beta: float, repeats: int, rng: np.random.Generator
) -> np.ndarray:
    """Each document's mean loss over the random training sets of these sizes that leave it out."""
    totals, trials = np.zeros((2, len(data.labels)))
    for _ in range(repeats):
        chosen = data.draw(sizes, rng)
        totals += losses(subset_scores(data, chosen, beta), data.labels) * ~chosen
        trials += ~chosen
    mean = totals.sum() / trials.sum()
    return np.divide(totals, trials, out=np.full(len(totals), mean), where=trials > 0)
