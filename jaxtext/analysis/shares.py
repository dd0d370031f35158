"""Each document's topic shares, as outcomes whose mean in any group of documents is right.

``doc_topic`` is not that. It adds the prior counts, and the topics of a short document's tokens
lean towards the prior too. Both would shrink every effect, and would make groups whose documents
are shorter seem to differ.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from jaxtext.analysis.topics import Draw, Topics
from jaxtext.ops.tables import count_pairs, normalised

# Where the words say less than this of a contrast between topics, its shrinkage is not all undone.
_LEAST_RELIABILITY = 1 / 3
_LENGTH_CLASSES, _DOCUMENTS_PER_TOPIC = 4, 20


def unbiased_shares(topics: Topics, chain: int) -> tuple[np.ndarray, np.ndarray]:
    """Documents x topics in one chain, with NaN for a topic that it lacks. Rows sum to 1.

    These are the shares of a document's own tokens, moved away from what its prior expects by as
    much as they were pulled towards it. So a single document's may lie below 0 or above 1. The
    second table holds those moves.
    """
    corpus, own = topics.corpus, topics.chains[chain]
    smoothed = normalised(own.doc_topic)
    docs, lengths = corpus.docs, corpus.lengths[:, None]

    def pair(draw: Draw) -> tuple[np.ndarray, np.ndarray]:
        """The mixtures, and the tokens' shares. Without tokens, a vector's mixture stands in."""
        counts = count_pairs(docs, draw.assignments, smoothed.shape)
        mixtures = normalised(counts + draw.prior(corpus))
        return mixtures, np.where(
            lengths > 0, counts / lengths.clip(1), mixtures * topics.uses_vectors
        )

    def shown(shares: np.ndarray) -> np.ndarray:
        if topics.curation.drops:  # A draw may leave a document no token in the other topics.
            shares = shares.clip(0) + 1e-6 * smoothed
        return topics.curation.mixtures(topics.aligned(shares, chain))

    # The running mean is over every draw. The few that are kept say what the prior added.
    added = sum(np.subtract(*pair(draw)) / len(own.draws) for draw in own.draws)
    shares = shown(smoothed - added)
    moves = np.zeros(shares.shape)
    if topics.own_mixtures and own.prior is not None and len(own.draws) > 1:
        expected = shown(normalised(own.prior(corpus) + np.zeros(smoothed.shape)))
        draws = (shown(pair(draw)[1]) - expected for draw in own.draws)
        classes = _by_length(topics.kept_tokens, len(topics))
        for rows, stretch in zip(classes, _stretches(draws, classes), strict=True):
            moves[rows] = (shares[rows] - expected[rows]) @ stretch
        moves -= moves[np.concatenate(classes)].mean(0)
    return np.where(topics.found(chain), shares + moves, np.nan), moves


def _by_length(tokens: np.ndarray, num_topics: int) -> list[np.ndarray]:
    """The documents that have tokens, in classes of like length, none of them small."""
    rows = np.flatnonzero(tokens)
    number = min(max(len(rows) // (_DOCUMENTS_PER_TOPIC * num_topics), 1), _LENGTH_CLASSES)
    ends = np.quantile(tokens[rows], np.arange(1, number) / number, method="lower")
    classes = np.searchsorted(ends, tokens[rows])
    return [rows[classes == own] for own in np.unique(classes)]


def _stretches(draws: Iterable[np.ndarray], classes: list[np.ndarray]) -> Iterator[np.ndarray]:
    """For each class, the topics x topics matrix whose product, added to a row, undoes shrinkage.

    A posterior mean passes on that part of a true difference which is its reliability: the share
    of the draws' variance that lies between documents, and not between one document's draws.
    """
    sums: Any = 0
    squares: Any = 0
    number = 0
    for draw in draws:
        sums, number = sums + draw, number + 1
        squares = squares + np.array([draw[rows].T @ draw[rows] for rows in classes])
    for rows, total in zip(classes, squares, strict=True):
        within = (total - sums[rows].T @ sums[rows] / number) * number / (number - 1)
        values, vectors = np.linalg.eigh(total)
        kept = values > 1e-9 * max(values.max(), 1)
        whitener = vectors[:, kept] / np.sqrt(values[kept])
        noise, rotation = np.linalg.eigh(whitener.T @ within @ whitener)
        growth = 1 / (1 - noise).clip(_LEAST_RELIABILITY, 1) - 1
        directions = whitener @ rotation
        yield (directions * growth) @ directions.T @ total
