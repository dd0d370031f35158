"""Candidate nodes: flat topics, merged until no two describe the same concept.

This LDA differs from the library's in that topics can hold fixed counts from other documents,
and that their number changes as it runs. It only chooses a start, so it need not be exact.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64
from scipy import sparse, special

from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import select, uniforms
from jaxtext.ops.cpu.vectors import WIDTH, load, repeat, store
from jaxtext.ops.tables import count_pairs

_SWEEPS_PER_UPDATE = 10
_SAME_OVERLAP = 0.9
_LEAST_BLEND = 0.08
_DISTINCT_GAIN = 0.1
_LEAST_TO_SPLIT = 50
_MAX_ROUNDS = 12


class Topics(NamedTuple):
    """Counts of flat topics: words x topics, and documents x topics."""

    word: np.ndarray
    doc: np.ndarray


@compiled()
def _sweeps(
    words: np.ndarray,
    offsets: np.ndarray,
    topics: np.ndarray,
    word_counts: np.ndarray,
    doc_counts: np.ndarray,
    alpha: np.ndarray,
    beta: float,
    seed: uint64,
) -> None:
    width, prior = len(alpha), repeat(float32(beta))
    totals = (word_counts.sum(0) + len(word_counts) * beta).astype(np.float64)
    running, factors = np.empty(width, float32), np.empty(width, float32)
    for sweep in range(_SWEEPS_PER_UPDATE):
        for doc in range(len(doc_counts)):
            own = doc_counts[doc]
            for k in range(width):
                factors[k] = (own[k] + alpha[k]) / totals[k]
            for i in range(offsets[doc], offsets[doc + 1]):
                word, k = words[i], topics[i]
                word_counts[word, k] -= 1
                own[k] -= 1
                totals[k] -= 1
                factors[k] = (own[k] + alpha[k]) / totals[k]
                sums = repeat(0)
                for at in range(0, width, WIDTH):
                    sums = sums + load(factors, at) * (load(word_counts, word * width + at) + prior)
                    store(running, at, sums)
                first, second = uniforms(seed, uint64(sweep * len(words) + i))
                topics[i] = select(sums, running, uint64(0), width // WIDTH, first, second)
                k = topics[i]
                word_counts[word, k] += 1
                own[k] += 1
                totals[k] += 1
                factors[k] = (own[k] + alpha[k]) / totals[k]


@compiled()
def first_topics(
    words: np.ndarray, offsets: np.ndarray, topics: Topics, points: np.ndarray
) -> np.ndarray:
    """A topic for each token, in proportion to its word's weight times its document's."""
    drawn = np.empty(len(words), np.int32)
    running = np.empty(topics.word.shape[1])
    for doc in range(len(offsets) - 1):
        for i in range(offsets[doc], offsets[doc + 1]):
            total = 0.0
            for k in range(len(running)):
                total += topics.word[words[i], k] * topics.doc[doc, k]
                running[k] = total
            drawn[i] = np.searchsorted(running[:-1], points[i] * total, side="right")
    return drawn


class FlatSampler:
    """Collapsed Gibbs sampling with fitted priors.

    The first topics also hold the ``anchors``, words x topics, and never merge with each other.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        words: np.ndarray,
        offsets: np.ndarray,
        weights: Topics,
        anchors: np.ndarray,
        beta: float,
    ) -> None:
        self.rng, self.words, self.offsets = rng, words, offsets
        self.anchors = np.rint(anchors).astype(np.int32)
        self.docs = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        self.topics = first_topics(words, offsets, weights, rng.random(len(words)))
        self.alpha, self.beta = np.full(weights.doc.shape[1], 0.1), beta
        self._count()

    def _count(self) -> None:
        width = len(self.alpha) + -len(self.alpha) % WIDTH
        words, docs = len(self.anchors), len(self.offsets) - 1
        self._word = count_pairs(self.words, self.topics, (words, width)).astype(np.int32)
        self._doc = count_pairs(self.docs, self.topics, (docs, width)).astype(np.int32)
        self._word[:, : self.anchors.shape[1]] += self.anchors

    @property
    def counts(self) -> Topics:
        return Topics(self._word[:, : len(self.alpha)], self._doc[:, : len(self.alpha)])

    def run(self, num_sweeps: int) -> None:
        for _ in range(max(num_sweeps // _SWEEPS_PER_UPDATE, 1)):
            alpha = np.pad(self.alpha, (0, self._doc.shape[1] - len(self.alpha))).astype(float32)
            # A known node without words stays so, or its name would go to some chance topic.
            alpha[: self.anchors.shape[1]] *= self.anchors.any(0)
            seed = uint64(self.rng.integers(2**63))
            _sweeps(
                self.words, self.offsets, self.topics, self._word, self._doc, alpha, self.beta, seed
            )
            self._fit_priors()

    def _fit_priors(self) -> None:
        """Minka's fixed points, with alpha kept from 0 so that a small topic can still grow."""
        (word, doc), lengths = self.counts, np.diff(self.offsets)
        docs, topics = np.nonzero(doc)
        cells, totals = word[word > 0], word.sum(0)

        def rise(base: np.ndarray | float, count: np.ndarray) -> np.ndarray:
            return special.digamma(base + count) - special.digamma(base)

        for _ in range(3):
            gains = np.bincount(topics, rise(self.alpha[topics], doc[docs, topics]), len(totals))
            self.alpha = (self.alpha * gains / rise(self.alpha.sum(), lengths).sum()).clip(2e-3, 2)
            exposure = len(word) * rise(len(word) * self.beta, totals).sum()
            self.beta = float(np.clip(self.beta * rise(self.beta, cells).sum() / exposure, 0.02, 1))

    def untangle(self) -> None:
        """Merge copies of a concept and separate blends of two, sweeping after each change."""
        for number in range(_MAX_ROUNDS):
            # The log joint would merge a blend with its part, so separation goes first.
            early = number < _MAX_ROUNDS // 2 and number % 3 < 2
            changed = self._merge(by_joint=False) or (early and self._separate())
            if not (changed or self._merge(by_joint=True) or self._separate()):
                return
            self._count()
            self.run(_SWEEPS_PER_UPDATE)

    def split(self, limit: int) -> None:
        """Cut in two the topics whose words most clearly fall in different documents."""
        halves = {}
        for topic in range(self.anchors.shape[1], len(self.alpha)):
            tokens = np.flatnonzero(self.topics == topic)
            if len(tokens) >= _LEAST_TO_SPLIT:
                strength, side = _bisect(self.rng, self.docs[tokens], self.words[tokens])
                if strength > 0:
                    halves[topic] = strength, tokens[side]
        for topic in sorted(halves, key=lambda topic: -halves[topic][0])[:limit]:
            self.topics[halves[topic][1]] = len(self.alpha)
            self.alpha = np.r_[self.alpha, self.alpha[topic]]
        self._count()

    def _merge(self, by_joint: bool) -> bool:
        """Join topics that are nearly equal or, by choice, whose union raises the log joint."""
        word, doc = self.counts
        roots = np.sqrt(word / word.sum(0).clip(1))
        overlap = roots.T @ roots
        if by_joint:
            same = _merge_gains(word, doc, self.alpha, self.beta) > 0
        else:
            same = overlap > _SAME_OVERLAP
        same[:, : self.anchors.shape[1]] = False
        same[np.flatnonzero(~self.anchors.any(0))] = False
        firsts, seconds = np.nonzero(np.triu(same, 1))
        target, grown = np.arange(len(same)), np.zeros(len(same), bool)
        for pair in np.argsort(-overlap[firsts, seconds], kind="stable"):
            first, second = firsts[pair], seconds[pair]
            whole = target[first] == first and target[second] == second and not grown[second]
            if whole and not (by_joint and (grown[first] or self._tell_apart(first, second))):
                target[second], grown[first] = first, True
        kept, target = np.unique(target, return_inverse=True)
        self.topics = target.astype(np.int32)[self.topics]
        self.alpha = np.bincount(target, self.alpha)
        return len(kept) < len(same)

    def _tell_apart(self, first: int, second: int) -> bool:
        """Whether two topics predict their tokens, each left out, clearly better than one would.

        The log joint ignores how many assignments fit, and so wrongs topics that share words.
        """
        pair, (word, doc) = [first, second], self.counts
        tokens = np.flatnonzero((self.topics == first) | (self.topics == second))
        own, sizes = self.topics[tokens, None] == pair, word[:, pair].sum(0)
        words = word[:, pair][self.words[tokens]] - own + self.beta
        docs = doc[:, pair][self.docs[tokens]] - own + self.alpha[pair]
        totals = sizes - own + len(word) * self.beta
        apart = (docs * words / totals).sum(1) / docs.sum(1)
        gain = np.log(apart * totals.sum(1) / words.sum(1)).sum()
        return bool(gain > _DISTINCT_GAIN * (sizes.min() + _LEAST_TO_SPLIT))

    def _separate(self) -> bool:
        """Where a topic holds a copy of another, as a child may of its parent, hand that back."""
        word = self.counts.word
        phi = word / word.sum(0).clip(1)
        held = _held_shares(phi)
        held[: self.anchors.shape[1]] = 0
        # Of two topics that hold each other, only the less pure one gives.
        held[held <= held.T] = 0
        shares, receivers = held.max(1), held.argmax(1)
        shares[shares < _LEAST_BLEND] = 0
        copies = (shares * phi[:, receivers])[self.words, self.topics]
        moved = self.rng.random(len(copies)) * phi[self.words, self.topics] < copies
        self.topics[moved] = receivers[self.topics[moved]]
        return bool(shares.any())


def _bisect(
    rng: np.random.Generator, docs: np.ndarray, words: np.ndarray
) -> tuple[float, np.ndarray]:
    """The tokens on one side of the first correspondence axis, and what that gains per token."""
    docs, words = (np.unique(index, return_inverse=True)[1] for index in (docs, words))
    counts = sparse.csr_array((np.ones(len(docs)), (docs, words)))
    doc_sizes, word_sizes = np.bincount(docs), np.bincount(words)
    axis = rng.normal(size=len(word_sizes))
    for _ in range(20):
        # The added counts stop a few stray tokens from forming an axis of their own.
        axis = counts.T @ (counts @ axis / (doc_sizes + 5)) / (word_sizes + 2)
        axis -= axis @ word_sizes / len(words)
        axis /= np.abs(axis).max().clip(1e-300)
    side = axis[words] > 0

    def entropy(part: np.ndarray, whole: np.ndarray | int) -> np.ndarray:
        return whole * (special.entr(part / whole) + special.entr(1 - part / whole))

    gain = entropy(side.sum(), len(side)) - entropy(np.bincount(docs, side), doc_sizes).sum()
    return (gain - 2 * len(doc_sizes) - len(word_sizes) / 2) / len(side), side


def _held_shares(phi: np.ndarray) -> np.ndarray:
    """How much of topic k is a copy of topic j: the lower quartile, under j, of their ratio."""
    held = np.zeros((phi.shape[1], phi.shape[1]))
    for j in np.flatnonzero(phi.any(0)):
        rows = phi[phi[:, j] > 0]
        ratios = rows / rows[:, [j]]
        order = np.argsort(ratios, axis=0, kind="stable")
        quartile = (rows[order, j].cumsum(0) >= 0.25).argmax(0)
        held[:, j] = np.take_along_axis(ratios, order, 0)[quartile, np.arange(len(held))]
    return held


def _merge_gains(word: np.ndarray, doc: np.ndarray, alpha: np.ndarray, beta: float) -> np.ndarray:
    """The change in the collapsed log joint if two topics became one, above the diagonal."""

    def rising(base: np.ndarray | float, count: np.ndarray) -> np.ndarray:
        return special.gammaln(base + count) - special.gammaln(base)

    def joined(prior: float, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return rising(prior, first + second) - rising(prior, first) - rising(prior, second)

    totals, apart = word.sum(0), rising(alpha, doc).sum(0)
    gains = -joined(len(word) * beta, totals[:, None], totals) - apart[:, None] - apart
    for k in range(len(alpha) - 1):
        rest, used = slice(k + 1, None), word[word[:, k] > 0]
        gains[k, rest] += joined(beta, used[:, [k]], used[:, rest]).sum(0)
        gains[k, rest] += rising(alpha[k] + alpha[rest], doc[:, [k]] + doc[:, rest]).sum(0)
    return gains
