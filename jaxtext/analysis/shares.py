"""Each document's topic shares, as outcomes whose mean in any group of documents is right.

``doc_topic`` is not that. It adds the prior counts, and the topics of a short document's tokens
lean towards the prior too. Both would shrink every effect, and would make groups whose documents
are shorter seem to differ.
"""

from weakref import WeakKeyDictionary

import numpy as np

from jaxtext import mapped
from jaxtext.analysis.blocks import documents, put, taken, topic_counts
from jaxtext.analysis.topics import Topics
from jaxtext.ops.tables import frozen, normalised

# Where the words say less than this of a contrast between topics, its shrinkage is not all undone.
_LEAST_RELIABILITY = 1 / 3
_LENGTH_CLASSES, _DOCUMENTS_PER_TOPIC = 4, 20

# They take a pass over every saved draw, and a report asks for them many times.
_KNOWN: WeakKeyDictionary[Topics, dict[int, tuple[np.ndarray, np.ndarray]]] = WeakKeyDictionary()


def unbiased_shares(topics: Topics, chain: int) -> tuple[np.ndarray, np.ndarray]:
    """Documents x topics in one chain, with NaN for a topic that it lacks. Rows sum to 1.

    These are the shares of a document's own tokens, moved away from what its prior expects by as
    much as they were pulled towards it. So a single document's may lie below 0 or above 1. For the
    described chain, the second table holds those moves. Large tables lie in files.
    """
    known = _KNOWN.setdefault(topics, {})
    if chain not in known:
        known[chain] = _Shares(topics, chain).tables()
    return known[chain]


class _Shares:
    def __init__(self, topics: Topics, chain: int) -> None:
        self.topics, self.chain, self.own = topics, chain, topics.chains[chain]
        self.is_shrunk = topics.own_mixtures and bool(self.own.prior) and len(self.own.draws) > 1
        self.classes = _by_length(topics.kept_tokens, len(topics))
        # For each class, the products of the draws' rows, of their sums, and the shares' total.
        shape = (self.classes.max() + 1) * self.is_shrunk, len(topics)
        self.squares, self.sums = np.zeros((2, *shape, len(topics)))
        self.excess = np.zeros(shape)

    def tables(self) -> tuple[np.ndarray, np.ndarray]:
        topics, shape = self.topics, (len(self.topics.corpus), len(self.topics))
        title, row_bytes = f"Shares in chain {self.chain}", 32 * topics.curation.num_sampled
        shares, found = mapped.zeros(shape, np.float64), topics.found(self.chain)
        for docs in documents(topics.corpus, title, row_bytes):
            put(shares, docs, np.where(found | self.is_shrunk, self._of_tokens(docs), np.nan))
        has_moves = self.is_shrunk and self.chain == topics.described
        moves = mapped.zeros(shape, np.float64) if has_moves else np.broadcast_to(0.0, shape)
        if not self.is_shrunk:
            return frozen(shares), moves
        number = len(self.own.draws)
        stretches = [_stretch(*own, number) for own in zip(self.squares, self.sums, strict=True)]
        mean = sum(map(np.matmul, self.excess, stretches)) / np.count_nonzero(self.classes >= 0)
        for docs in documents(topics.corpus, title, row_bytes):
            rows = taken(shares, docs)
            gaps, moved = rows - self._expected(docs, self._smoothed(docs)), np.zeros(rows.shape)
            for own, stretch in enumerate(stretches):
                members = np.flatnonzero(self.classes[docs] == own)
                moved[members] = gaps[members] @ stretch
            moved -= mean
            put(shares, docs, np.where(found, rows + moved, np.nan))
            if has_moves:
                put(moves, docs, moved)
        return frozen(shares), frozen(moves)

    def _smoothed(self, docs: slice) -> np.ndarray:
        return normalised(taken(self.own.doc_topic, docs))

    def _shown(self, shares: np.ndarray, smoothed: np.ndarray) -> np.ndarray:
        if self.topics.curation.drops:  # A draw may leave a document no token in the other topics.
            shares = shares.clip(0) + 1e-6 * smoothed
        return self.topics.curation.mixtures(self.topics.aligned(shares, self.chain))

    def _expected(self, docs: slice, smoothed: np.ndarray) -> np.ndarray:
        assert self.own.prior is not None
        prior = self.own.prior(self.topics.corpus, docs).astype(np.float64)
        return self._shown(normalised(prior), smoothed)

    def _of_tokens(self, docs: slice) -> np.ndarray:
        """A block's shares before they are moved. It adds the block to the classes' totals."""
        topics, corpus, draws = self.topics, self.topics.corpus, self.own.draws
        smoothed = self._smoothed(docs)
        lengths = np.diff(taken(corpus.offsets, slice(docs.start, docs.stop + 1)))[:, None]
        classes = [np.flatnonzero(self.classes[docs] == own) for own in range(len(self.sums))]
        expected = self._expected(docs, smoothed) if self.is_shrunk else 0
        added, sums = np.zeros(smoothed.shape), np.zeros((len(smoothed), len(topics)))
        for draw in draws:
            counts = topic_counts(corpus, draw.assignments, docs, smoothed.shape[1])
            mixtures = normalised(counts + draw.prior(corpus, docs))
            counts /= lengths.clip(1)
            if topics.uses_vectors:  # Without tokens, a vector's mixture stands in.
                counts = np.where(lengths > 0, counts, mixtures)
            # The running mean is over every draw. The few that are kept say what the prior added.
            added += mixtures - counts
            if self.is_shrunk:
                sums += (gaps := self._shown(counts, smoothed) - expected)
                _add_products(self.squares, gaps, classes)
        shares = self._shown(smoothed - added / max(len(draws), 1), smoothed)
        _add_products(self.sums, sums, classes)
        gaps = shares - expected
        for total, members in zip(self.excess, classes, strict=True):
            total += gaps[members].sum(0)
        return shares


def _add_products(totals: np.ndarray, rows: np.ndarray, classes: list[np.ndarray]) -> None:
    for total, members in zip(totals, classes, strict=True):
        own = rows.take(members, 0)
        total += own.T @ own


def _by_length(tokens: np.ndarray, num_topics: int) -> np.ndarray:
    """Each document's class of like length, none of them small; -1 if it has no tokens."""
    classes, rows = np.full(len(tokens), -1, np.int8), np.flatnonzero(tokens)
    number = min(max(len(rows) // (_DOCUMENTS_PER_TOPIC * num_topics), 1), _LENGTH_CLASSES)
    ends = np.quantile(tokens[rows], np.arange(1, number) / number, method="lower")
    classes[rows] = np.searchsorted(np.unique(ends), tokens[rows])
    return classes


def _stretch(squares: np.ndarray, sums: np.ndarray, number: int) -> np.ndarray:
    """For one class, the topics x topics matrix whose product, added to a row, undoes shrinkage.

    A posterior mean passes on that part of a true difference which is its reliability: the share
    of the draws' variance that lies between documents, and not between one document's draws.
    """
    within = (squares - sums / number) * number / (number - 1)
    values, vectors = np.linalg.eigh(squares)
    kept = values > 1e-9 * max(values.max(), 1)
    whitener = vectors[:, kept] / np.sqrt(values[kept])
    noise, rotation = np.linalg.eigh(whitener.T @ within @ whitener)
    growth = 1 / (1 - noise).clip(_LEAST_RELIABILITY, 1) - 1
    directions = whitener @ rotation
    return (directions * growth) @ directions.T @ squares
