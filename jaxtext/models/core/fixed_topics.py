"""Inference and scores for new documents under fixed topics.

Random numbers are seeded by each document's own words, so a result depends neither on the call
nor on the batch. An accelerator takes documents in batches, and a CPU one at a time.
"""

import hashlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from jaxtext.corpus.bylines import Bylines
from jaxtext.corpus.corpus import Corpus
from jaxtext.ops import backend
from jaxtext.ops.cpu.threads import in_parallel
from jaxtext.ops.cpu.vectors import WIDTH
from jaxtext.samplers.held_out import cpu_topics

if TYPE_CHECKING:
    from jax import Array

T = TypeVar("T")

_MIN_SWEEPS = 80
_MIN_PARTICLES = 32
# Short documents get more sweeps or particles, so that they are estimated about as well.
_MIN_DRAWS = 8000


def document_words(corpus: Corpus, doc: int) -> np.ndarray:
    return corpus.words[corpus.offsets[doc] : corpus.offsets[doc + 1]]


def map_documents(function: Callable[[int], T], num_docs: int) -> list[T]:
    """``function(doc)`` for each document, in order, on all cores."""
    results: dict[int, list[T]] = {}

    def work(first: int, stop: int) -> None:
        results[first] = [function(doc) for doc in range(first, stop)]

    in_parallel(work, num_docs)
    return [result for first in sorted(results) for result in results[first]]


def sweeps_for(words: np.ndarray) -> int:
    return max(_MIN_SWEEPS, _MIN_DRAWS // max(len(words), 1))


def seed_from(words: np.ndarray) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.blake2b(words.tobytes(), digest_size=8).digest()))


def seeds_from(documents: Iterable[np.ndarray]) -> np.ndarray:
    return np.array([seed_from(words) for words in documents], np.uint64)


def one_owner(num_docs: int) -> Bylines:
    """LDA's bylines: every document's mixture has the first row as its prior."""
    return Bylines(np.zeros(num_docs, np.int32), np.arange(num_docs + 1), 1)


def _padded(values: np.ndarray) -> np.ndarray:
    size = values.shape[-1]
    padded = np.zeros((*values.shape[:-1], size + -size % WIDTH), np.float32)
    padded[..., :size] = values
    return padded


class FixedTopics:
    """Topics x words probabilities, ready for the compiled samplers.

    With ``bylines``, ``priors`` has a row for each owner; its last also serves all later owners.
    """

    def __init__(self, topic_word: np.ndarray) -> None:
        self.word_topic = np.ascontiguousarray(topic_word.T, np.float64)
        # Scaling each word by its largest probability keeps float32 products from underflowing.
        self._peaks = self.word_topic.max(1).clip(min=np.finfo(float).tiny)
        self._scaled = _padded(self.word_topic / self._peaks[:, None])

    def joint_posterior(
        self, priors: np.ndarray, corpus: Corpus, owners: np.ndarray, owner_offsets: np.ndarray
    ) -> np.ndarray:
        """Dirichlets with the posterior's means, owners x topics; documents may share owners."""
        links = corpus.offsets, owners, owner_offsets
        counts, mixtures = self._fold_in(priors, corpus.words, *links)
        return mixtures * (priors + counts).sum(1, keepdims=True)

    def counts(self, priors: np.ndarray, bylines: Bylines, corpus: Corpus) -> np.ndarray:
        """Documents x topics: expected counts, from each document alone."""
        if backend.on_accelerator():
            return self._fold_in_batches(priors, bylines, corpus, corpus.lengths)[0]

        def count(doc: int) -> np.ndarray:
            own, words = priors.take(bylines.of(doc), 0, mode="clip"), document_words(corpus, doc)
            return self._fold_in_one(own, words)[0].sum(0) if len(words) else 0 * own[0]

        return np.reshape(map_documents(count, len(corpus)), (len(corpus), priors.shape[1]))

    def mixtures(self, alpha: np.ndarray, corpus: Corpus) -> np.ndarray:
        """Documents x topics: LDA's posterior means."""
        priors, size = alpha[None], len(corpus)
        if backend.on_accelerator():
            posterior = alpha + self.counts(priors, one_owner(size), corpus)
            return posterior / posterior.sum(1, keepdims=True)
        rows = map_documents(lambda doc: self.mixture(priors, document_words(corpus, doc)), size)
        return np.reshape(rows, (size, len(alpha)))

    def _on_device(self) -> "Array":
        import jax

        return jax.device_put(self._scaled[:, : self.word_topic.shape[1]])

    def _fold_in_batches(
        self, priors: np.ndarray, bylines: Bylines, corpus: Corpus, seen: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        from jaxtext.samplers.held_out.mixtures import fold_in

        bags = [np.sort(document_words(corpus, doc)[:size]) for doc, size in enumerate(seen)]
        bylines = bylines._replace(authors=bylines.authors.clip(max=len(priors) - 1))
        words = np.concatenate([corpus.words[:0], *bags])
        return fold_in(self._on_device(), priors, bylines, words, seen, seeds_from(bags))

    def _fold_in_one(self, priors: np.ndarray, words: np.ndarray) -> list[np.ndarray]:
        offsets, owner_offsets = np.array([[0, len(words)], [0, len(priors)]])
        return self._fold_in(priors, np.sort(words), offsets, np.arange(len(priors)), owner_offsets)

    def _fold_in(
        self, priors: np.ndarray, words: np.ndarray, *links: np.ndarray
    ) -> list[np.ndarray]:
        words, *indices = (np.array(array, np.int64) for array in (words, *links))
        sweeps = sweeps_for(words)
        means = cpu_topics.fold_in(
            self._scaled, _padded(priors), words, *indices, sweeps, seed_from(words)
        )
        return [mean[:, : priors.shape[1]] for mean in means]

    def mixture(self, priors: np.ndarray, words: np.ndarray) -> np.ndarray:
        """The probability of each topic for one more token of the document."""
        posterior = self._fold_in_one(priors, words)[1] if len(words) else priors
        return (posterior / posterior.sum(1, keepdims=True)).mean(0)

    def completion(self, priors: np.ndarray, words: np.ndarray, seen: int) -> float:
        """The summed log probabilities of the later words, each given the first ``seen``."""
        if seen >= len(words):
            return 0.0
        return self._score(self.mixture(priors, words[:seen]), words[seen:])

    def completions(
        self, priors: np.ndarray, bylines: Bylines, corpus: Corpus, seen: np.ndarray
    ) -> np.ndarray:
        """``completion`` for each document."""
        batched = (seen > 0) & (seen < corpus.lengths) & backend.on_accelerator()
        if batched.any():
            mixtures = self._fold_in_batches(priors, bylines, corpus, seen * batched)[1]

        def score(doc: int) -> float:
            words = document_words(corpus, doc)
            if batched[doc]:
                return self._score(mixtures[doc], words[seen[doc] :])
            return self.completion(priors.take(bylines.of(doc), 0, mode="clip"), words, seen[doc])

        return np.array(map_documents(score, len(corpus)))

    def _score(self, mixture: np.ndarray, words: np.ndarray) -> float:
        distinct, repeats = np.unique(words, return_counts=True)
        return float((repeats * np.log((self.word_topic[distinct] * mixture).sum(1))).sum())

    def left_to_right(self, alpha: np.ndarray, words: np.ndarray) -> float:
        """The log probability of a whole LDA document."""
        if not len(words):
            return 0.0
        words = np.array(words, np.int64)
        particles = max(_MIN_PARTICLES, _MIN_DRAWS // len(words))
        scaled = cpu_topics.left_to_right(
            self._scaled, _padded(alpha), words, particles, seed_from(words)
        )
        return scaled + float(np.log(self._peaks[words]).sum())

    def log_likelihoods(
        self, alpha: np.ndarray, corpus: Corpus, method: str, seen: np.ndarray
    ) -> np.ndarray:
        """The LDA score of each document, by "completion" or "left-to-right"."""
        if method == "completion":
            return self.completions(alpha[None], one_owner(len(corpus)), corpus, seen)
        texts = [document_words(corpus, doc) for doc in range(len(corpus))]
        if not backend.on_accelerator():
            scores = map_documents(lambda doc: self.left_to_right(alpha, texts[doc]), len(texts))
            return np.array(scores)
        from jaxtext.samplers.held_out.particles import left_to_right

        tokens = corpus.words, corpus.lengths, seeds_from(texts)
        peaks = np.bincount(corpus.docs, np.log(self._peaks)[corpus.words], len(corpus))
        return left_to_right(self._on_device(), alpha, *tokens) + peaks
