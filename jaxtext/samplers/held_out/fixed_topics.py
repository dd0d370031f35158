"""Inference and scores for new documents under fixed topics.

Random numbers are seeded by each document's own words, so a result depends neither on the call
nor on the batch. An accelerator samples documents in batches. A CPU sums over short ones exactly,
samples the rest, and reads the topics only at the words that occur.
"""

import hashlib
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxtext.corpus.bylines import Bylines
from jaxtext.corpus.corpus import Corpus, document_words
from jaxtext.ops import backend
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.cpu.vectors import padded
from jaxtext.samplers.held_out import cpu_main_topics, cpu_topics

if TYPE_CHECKING:
    from jax import Array

_MIN_SWEEPS = 80
_MIN_PARTICLES = 32
# Short documents get more sweeps or particles, so that they are estimated about as well.
_MIN_DRAWS = 8000
_MAIN_TOPIC_SWEEPS = 1000
_SAMPLED_TOGETHER = 4
_SUMMED_TOGETHER = 256


class MainTopics(NamedTuple):
    """The log odds of each document's main topic, or of any's, and the count that this one adds."""

    log_odds: np.ndarray
    added: float


def _in_groups(work: Callable[[np.ndarray], None], docs: np.ndarray, size: int) -> None:
    for_each(lambda job: work(docs[job * size : (job + 1) * size]), -(-len(docs) // size))


def sweeps_for(words: np.ndarray) -> int:
    return max(_MIN_SWEEPS, _MIN_DRAWS // max(len(words), 1))


def seed_from(words: np.ndarray) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.blake2b(words.tobytes(), digest_size=8).digest()))


def seeds_from(documents: Iterable[np.ndarray]) -> np.ndarray:
    return np.array([seed_from(words) for words in documents], np.uint64)


def owners_of(alpha: np.ndarray, num_docs: int) -> tuple[np.ndarray, Bylines]:
    """LDA's priors and bylines, from one alpha for all documents or a row for each."""
    docs, offsets = np.arange(num_docs, dtype=np.int32), np.arange(num_docs + 1)
    if alpha.ndim == 1 or not num_docs:
        return np.resize(alpha, (1, alpha.shape[-1])), Bylines(0 * docs, offsets, 1)
    return alpha, Bylines(docs, offsets, num_docs)


def _shares(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(1, keepdims=True)


def _scaled(word_topic: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word's row over its peak, so that products do not underflow, and the peak's log."""
    peaks = word_topic.max(1).clip(min=np.finfo(float).tiny)
    return word_topic / peaks[:, None], np.log(peaks)


class _Batch:
    """Documents, with a table of the words in them. ``rows`` has each token's row of it."""

    def __init__(self, topics: "FixedTopics", corpus: Corpus, seen: np.ndarray) -> None:
        """Each document's first ``seen`` tokens are sorted, so that their order has no effect."""
        self.starts, docs = corpus.offsets[:-1].astype(np.int64), corpus.docs.astype(np.int64)
        self.seen, self.words = seen.astype(np.int64), corpus.words.astype(np.int64)
        early = np.arange(len(docs)) < (self.starts + seen)[docs]
        self.words[early] = np.sort(docs[early] << 32 | self.words[early]) & (2**32 - 1)
        distinct, self.rows = np.unique(self.words, return_inverse=True)
        self.scaled, log_peaks = _scaled(topics.probabilities(distinct))
        self.padded, self.log_peaks = padded(self.scaled), log_peaks[self.rows]

    def early(self, doc: int) -> slice:
        return slice(self.starts[doc], self.starts[doc] + self.seen[doc])

    def fold_in(self, priors: np.ndarray, bylines: Bylines) -> tuple[np.ndarray, np.ndarray]:
        """Documents x topics, from the seen tokens: counts, and the odds for one more token."""
        own = priors[bylines.authors[bylines.offsets[:-1]]].astype(np.float64)
        counts = np.zeros(own.shape)

        def add_up(docs: np.ndarray) -> None:
            tokens = self.rows, self.starts[docs], self.seen[docs]
            counts[docs] = cpu_topics.sum_partitions(self.scaled, own[docs], *tokens)[0]

        def sample(docs: np.ndarray) -> None:
            bags = [self.words[self.early(doc)] for doc in docs]
            tokens = self.rows, self.starts[docs], self.seen[docs]
            sweeps, seeds = np.array([sweeps_for(bag) for bag in bags], np.int64), seeds_from(bags)
            wide = cpu_topics.expected_counts(
                self.padded, padded(own[docs]), *tokens, sweeps, seeds
            )
            counts[docs] = wide[:, : own.shape[1]]

        def share(docs: np.ndarray) -> None:
            (doc,) = docs
            authors = bylines.of(doc)
            links = [0, int(self.seen[doc])], np.arange(len(authors)), [0, len(authors)]
            by_author, means = self.fold_in_owners(priors[authors], self.early(doc), *links)
            counts[doc], mixtures[doc] = by_author.sum(0), _shares(means).mean(0)

        sole = np.flatnonzero((bylines.sizes == 1) & (self.seen > 0))
        sole = sole[np.argsort(-self.seen[sole], kind="stable")]
        short = self.seen[sole] <= cpu_topics.MAX_SUMMED
        _in_groups(sample, sole[~short], _SAMPLED_TOGETHER)
        _in_groups(add_up, sole[short], _SUMMED_TOGETHER)
        mixtures = _shares(own + counts)
        _in_groups(share, np.flatnonzero((bylines.sizes > 1) & (self.seen > 0)), 1)
        return counts, mixtures

    def under_main_topics(self, alpha: np.ndarray, main: MainTopics) -> np.ndarray:
        """Documents x topics: the mixtures, from the seen tokens. ``alpha`` may have a row each."""
        mixtures = np.empty((len(self.seen), alpha.shape[-1]))
        priors, logs = (np.broadcast_to(x, mixtures.shape) for x in (alpha, main.log_odds))

        def sample(docs: np.ndarray) -> None:
            bags = [self.words[self.early(doc)] for doc in docs]
            sweeps = [min(sweeps_for(bag), _MAIN_TOPIC_SWEEPS) if len(bag) else 1 for bag in bags]
            own = padded(priors[docs]), logs[docs].astype(np.float64), main.added
            tokens = self.rows, self.starts[docs], self.seen[docs]
            mixtures[docs] = cpu_main_topics.mean_mixtures(
                self.padded, *own, *tokens, np.array(sweeps, np.int64), seeds_from(bags)
            )

        _in_groups(sample, np.arange(len(mixtures)), _SUMMED_TOGETHER)
        return mixtures

    def fold_in_owners(
        self, priors: np.ndarray, tokens: slice, *links: ArrayLike
    ) -> list[np.ndarray]:
        """``cpu_topics.fold_in`` on some of the tokens."""
        offsets, owners, owner_offsets = (np.array(array, np.int64) for array in links)
        given = self.padded, padded(priors), self.rows[tokens], offsets, owners, owner_offsets
        words = self.words[tokens]
        means = cpu_topics.fold_in(*given, sweeps_for(words), seed_from(words))
        return [mean[:, : priors.shape[1]] for mean in means]

    def later_words(self, mixtures: np.ndarray, corpus: Corpus, later: np.ndarray) -> np.ndarray:
        """The summed log probabilities of each document's last ``later`` tokens."""
        starts, docs = corpus.offsets[1:] - later, corpus.docs
        logs = cpu_topics.log_probabilities(self.scaled, mixtures, self.rows, starts, later)
        scored = np.arange(len(docs)) >= starts[docs]
        return logs + np.bincount(docs[scored], self.log_peaks[scored], len(corpus))

    def whole_documents(self, alpha: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The log probability of each LDA document, but for its words' peaks."""
        logs, short = np.zeros(len(lengths)), lengths <= cpu_topics.MAX_SUMMED

        def add_up(docs: np.ndarray) -> None:
            priors = np.tile(alpha.astype(np.float64), (len(docs), 1))
            tokens = self.rows, self.starts[docs], lengths[docs]
            logs[docs] = cpu_topics.sum_partitions(self.scaled, priors, *tokens)[1]

        def filter_particles(docs: np.ndarray) -> None:
            (doc,) = docs
            tokens = slice(self.starts[doc], self.starts[doc] + lengths[doc])
            size = max(_MIN_PARTICLES, _MIN_DRAWS // int(lengths[doc]))
            logs[doc] = cpu_topics.left_to_right(
                self.padded, padded(alpha), self.rows[tokens], size, seed_from(self.words[tokens])
            )

        _in_groups(filter_particles, np.flatnonzero(~short), 1)
        _in_groups(add_up, np.flatnonzero(short), _SUMMED_TOGETHER)
        return logs


class FixedTopics:
    """Topics x words probabilities, or weights with each topic's ``totals``. Nothing is copied.

    With ``bylines``, ``priors`` has a row for each owner; its last also serves all later owners.
    """

    def __init__(self, topic_word: np.ndarray, totals: np.ndarray | float = 1.0) -> None:
        self._totals, self.word_topic = totals, topic_word.T

    def probabilities(self, words: np.ndarray | slice) -> np.ndarray:
        """Words x topics."""
        return np.divide(self.word_topic[words], self._totals, dtype=np.float64, order="C")

    def joint_posterior(
        self, priors: np.ndarray, corpus: Corpus, owners: np.ndarray, owner_offsets: np.ndarray
    ) -> np.ndarray:
        """Dirichlets with the posterior's means, owners x topics; documents may share owners."""
        batch, links = _Batch(self, corpus, 0 * corpus.lengths), (owners, owner_offsets)
        counts, mixtures = batch.fold_in_owners(priors, slice(None), corpus.offsets, *links)
        return mixtures * (priors + counts).sum(1, keepdims=True)

    def counts(self, priors: np.ndarray, bylines: Bylines, corpus: Corpus) -> np.ndarray:
        """Documents x topics: expected counts, from each document alone."""
        return self._fold_in(priors, bylines, _Batch(self, corpus, corpus.lengths))[0]

    def mixtures(
        self, alpha: np.ndarray, corpus: Corpus, main: MainTopics | None = None
    ) -> np.ndarray:
        """Documents x topics: LDA's posterior means. ``alpha`` may have a row for each."""
        if main is not None:
            return _Batch(self, corpus, corpus.lengths).under_main_topics(alpha, main)
        return _shares(alpha + self.counts(*owners_of(alpha, len(corpus)), corpus))

    def completions(
        self, priors: np.ndarray, bylines: Bylines, corpus: Corpus, seen: np.ndarray
    ) -> np.ndarray:
        """The summed log probabilities of each document's later words, given its first ``seen``."""
        later = (corpus.lengths.astype(np.int64) - seen).clip(0)
        seen = seen * (later > 0)
        batch = _Batch(self, corpus, seen)
        owners = priors.take(bylines.authors, 0, mode="clip").astype(np.float64)
        mixtures = np.add.reduceat(_shares(owners), bylines.offsets[:-1]) / bylines.sizes[:, None]
        if seen.any():
            mixtures[seen > 0] = self._fold_in(priors, bylines, batch)[1][seen > 0]
        return batch.later_words(mixtures, corpus, later)

    def log_likelihoods(
        self,
        alpha: np.ndarray,
        corpus: Corpus,
        method: str,
        seen: np.ndarray,
        main: MainTopics | None = None,
    ) -> np.ndarray:
        """The LDA score of each document, by "completion" or, without ``main``, "left-to-right"."""
        if main is not None:
            batch, later = _Batch(self, corpus, seen), corpus.lengths.astype(np.int64) - seen
            return batch.later_words(batch.under_main_topics(alpha, main), corpus, later)
        if method == "completion":
            return self.completions(*owners_of(alpha, len(corpus)), corpus, seen)
        batch = _Batch(self, corpus, 0 * seen)
        peaks = np.bincount(corpus.docs, batch.log_peaks, len(corpus))
        if not backend.on_accelerator():
            return batch.whole_documents(alpha, corpus.lengths.astype(np.int64)) + peaks
        from jaxtext.samplers.held_out.particles import left_to_right

        seeds = seeds_from(document_words(corpus, doc) for doc in range(len(corpus)))
        return left_to_right(self._on_device, alpha, corpus.words, corpus.lengths, seeds) + peaks

    @cached_property
    def _on_device(self) -> "Array":
        """Every word's row, as a table of another shape would compile again."""
        import jax

        return jax.device_put(_scaled(self.probabilities(slice(None)))[0].astype(np.float32))

    def _fold_in(
        self, priors: np.ndarray, bylines: Bylines, batch: _Batch
    ) -> tuple[np.ndarray, np.ndarray]:
        bylines = bylines._replace(authors=bylines.authors.clip(max=len(priors) - 1))
        if not backend.on_accelerator():
            return batch.fold_in(priors, bylines)
        from jaxtext.samplers.held_out.mixtures import fold_in

        bags = [batch.words[batch.early(doc)].astype(np.int32) for doc in range(len(batch.seen))]
        words = np.concatenate([np.empty(0, np.int32), *bags])
        return fold_in(self._on_device, priors, bylines, words, batch.seen, seeds_from(bags))
