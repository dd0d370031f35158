"""What one chain or one draw says of each author, as Dirichlet parameters.

Authors are rows. The last row is the prior, and stands for anyone that the fit does not know:
numbers past the known authors select it.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy import sparse

from jaxtext.corpus.bylines import Bylines
from jaxtext.corpus.corpus import Corpus, document_words
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.tables import normalised
from jaxtext.samplers.held_out import cpu_topics
from jaxtext.samplers.held_out.fixed_topics import FixedTopics, seed_from, sweeps_for


class Profiles(Protocol):
    def distributions(self, authors: np.ndarray) -> np.ndarray:
        """What the authors are compared on: a row of probabilities for each."""

    def word_probabilities(self, authors: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Authors x words."""

    def completions(self, corpus: Corpus, bylines: Bylines, seen: np.ndarray) -> np.ndarray:
        """The summed log probabilities of each paper's later words, given its first ``seen``."""

    def extended(self, corpus: Corpus, bylines: Bylines, num_named: int) -> Self:
        """With rows, up to ``num_named``, for the new authors of these documents."""


@dataclass(frozen=True)
class TopicProfiles:
    """Authors as mixtures of fixed topics."""

    topics: FixedTopics
    parameters: np.ndarray

    def priors(self, authors: np.ndarray) -> np.ndarray:
        return self.parameters.take(authors, axis=0, mode="clip")

    def distributions(self, authors: np.ndarray) -> np.ndarray:
        return normalised(self.priors(authors))

    def word_probabilities(self, authors: np.ndarray, words: np.ndarray) -> np.ndarray:
        return self.distributions(authors) @ self.topics.probabilities(words).T

    def completions(self, corpus: Corpus, bylines: Bylines, seen: np.ndarray) -> np.ndarray:
        return self.topics.completions(self.parameters, bylines, corpus, seen)

    def extended(self, corpus: Corpus, bylines: Bylines, num_named: int) -> "TopicProfiles":
        priors, known = self.priors(np.arange(bylines.num_authors)), len(self.parameters) - 1
        posterior = self.topics.joint_posterior(priors, corpus, *bylines[:2])
        rows = self.parameters[:known], posterior[known:num_named], self.parameters[known:]
        return TopicProfiles(self.topics, np.concatenate(rows))


@dataclass(frozen=True)
class WordProfiles:
    """Authors as distributions over words: sparse counts, plus ``beta`` everywhere."""

    counts: sparse.csr_array
    beta: float

    def _rows(self, authors: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
        rows = self.counts[np.minimum(authors, self.counts.shape[0] - 1)]
        return rows, rows.sum(1) + rows.shape[1] * self.beta

    def distributions(self, authors: np.ndarray) -> np.ndarray:
        return self.word_probabilities(authors, np.arange(self.counts.shape[1]))

    def word_probabilities(self, authors: np.ndarray, words: np.ndarray) -> np.ndarray:
        rows, totals = self._rows(authors)
        return (rows[:, words].toarray() + self.beta) / totals[:, None]

    def completions(self, corpus: Corpus, bylines: Bylines, seen: np.ndarray) -> np.ndarray:
        joint = np.flatnonzero(bylines.sizes > 1)

        def score(number: int) -> float:
            doc = joint[number]
            return self.completion(bylines.of(doc), document_words(corpus, doc), seen[doc])

        scores = self._first_author_completions(corpus, bylines, seen)
        scores[joint] = for_each(score, len(joint))
        return scores

    def _first_author_completions(
        self, corpus: Corpus, bylines: Bylines, seen: np.ndarray
    ) -> np.ndarray:
        """With nobody to share them, the seen words just add to the author's counts."""
        docs, words = corpus.docs.astype(np.int64), corpus.words
        later = np.arange(len(docs)) >= (corpus.offsets[:-1] + seen)[docs]
        if not later.any():
            return np.zeros(len(corpus))
        _, cells = np.unique(docs * corpus.num_words + words, return_inverse=True)
        added, docs = np.bincount(cells, ~later)[cells[later]], docs[later]
        authors, own = np.unique(bylines.authors[bylines.offsets[:-1]], return_inverse=True)
        rows, totals = self._rows(authors)
        shares = (rows[own[docs], words[later]] + self.beta + added) / (totals[own] + seen)[docs]
        return np.bincount(docs, np.log(shares), len(corpus))

    def completion(self, authors: np.ndarray, words: np.ndarray, seen: int) -> float:
        if seen >= len(words):
            return 0.0
        rows, totals = self._rows(authors)
        if seen:
            local, sizes = np.tile(np.arange(len(authors)), seen), np.full(seen, len(authors))
            added = self._attribute(authors, np.sort(words[:seen]), local, sizes)
            rows, totals = rows + added, totals + added.sum(1)
        distinct, repeats = np.unique(words[seen:], return_counts=True)
        probabilities = (rows[:, distinct].toarray() + self.beta) / totals[:, None]
        return float((repeats * np.log(probabilities.mean(0))).sum())

    def extended(self, corpus: Corpus, bylines: Bylines, num_named: int) -> "WordProfiles":
        candidates = [np.tile(bylines.of(doc), size) for doc, size in enumerate(corpus.lengths)]
        everyone, known = np.arange(bylines.num_authors), self.counts.shape[0] - 1
        sizes = bylines.sizes[corpus.docs]
        added = self._attribute(everyone, corpus.words, np.concatenate(candidates), sizes)
        rows = self.counts[:known], added[known:num_named], self.counts[known:]
        return WordProfiles(sparse.vstack(rows, format="csr"), self.beta)

    def _attribute(
        self, authors: np.ndarray, words: np.ndarray, candidates: np.ndarray, sizes: np.ndarray
    ) -> sparse.csr_array:
        """Counts to add, authors x words, when token i has the next ``sizes[i]`` candidates.

        With them, each author's Dirichlet has the posterior's mean.
        """
        rows, totals = self._rows(authors)
        keys = candidates.astype(np.int64) * rows.shape[1] + np.repeat(words, sizes)
        pairs, options = np.unique(keys, return_inverse=True)
        cells = np.divmod(pairs, rows.shape[1])
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        priors = rows[cells] + self.beta
        shares, inverse_totals = cpu_topics.attribute(
            priors, cells[0], totals, options, offsets, sweeps_for(words), seed_from(words)
        )
        return sparse.csr_array((shares / inverse_totals[cells[0]], cells), rows.shape)
