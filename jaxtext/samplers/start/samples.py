"""The sizes of a pooled start, and each chain's random choices."""

from typing import NamedTuple

import numpy as np

from jaxtext.samplers.sweep.settings import PseudoCounts

MAX_TOPICS = 2000
PASSES = 5
"""Of Gibbs sampling in each document, which give the tokens their first topics."""
# Rarer words hardly tell topics apart, and more documents hardly change them.
_WORDS, _DOCS, _MEMBER_DOCS = 2000, 20_000, 2000
# Chain 0, which the tables describe, has this many members, and the others a part of that.
_MEMBERS, _LATER_PART = 64, 4
# Ward's method keeps the similarity of every pair of the members' topics.
_POOLED_TOPICS = 2048
_MAX_SPARE_RANK = 150
# A learned alpha lets one topic take the words that all documents use. Left to itself, that topic
# grows for hundreds of sweeps, whereas one that starts too large shrinks in a few.
_BACKGROUND = 0.4


class Sizes(NamedTuple):
    """Those of chain 0. No other chain's are larger.

    ``background`` is the share of every document that first goes to the broadest free topic.
    """

    docs: int
    words: int
    rank: int
    members: int
    member_docs: int
    topics: int
    free_topics: int
    background: float

    @classmethod
    def of(
        cls, num_docs: int, num_words: int, num_topics: int, num_named: int, learns_alpha: bool
    ) -> "Sizes":
        docs, words = min(num_docs, _DOCS), min(num_words, max(_WORDS, 2 * num_topics))
        rank = min(num_topics + min(3 * num_topics // 2 + 1, _MAX_SPARE_RANK), words)
        members = min(1 << (_POOLED_TOPICS // num_topics).bit_length() - 1, _MEMBERS)
        member_docs = min(docs, max(_MEMBER_DOCS, 2 * num_topics))
        free, background = num_topics - num_named, _BACKGROUND * learns_alpha
        return cls(docs, words, rank, members, member_docs, num_topics, free, background)


class Sample(NamedTuple):
    """One chain's random choices.

    Attributes:
        docs: Its documents, in ascending order.
        directions: Words x rank, from which the sketch begins.
        member_docs: For each member, the places in ``docs`` of those that it factorises.
        seeds: For each member, the places of those from which its free topics begin.
    """

    docs: np.ndarray
    directions: np.ndarray
    member_docs: np.ndarray
    seeds: np.ndarray


def draw_sample(rng: np.random.Generator, lengths: np.ndarray, sizes: Sizes, chain: int) -> Sample:
    """Chain 0 takes all the documents, and each other chain a random half, up to the limit.

    An estimate from a random half varies as much as one from a bootstrap sample, at half the cost.
    """
    usable, members = np.flatnonzero(lengths), sizes.members
    size = min(-(-len(usable) // 2) if chain else len(usable), sizes.docs)
    docs = np.sort(rng.choice(usable, size, replace=False))
    members = -(-members // _LATER_PART) if chain else members
    orders = np.stack([rng.permutation(size) for _ in range(members)]).astype(np.int32)
    directions = rng.standard_normal((sizes.words, sizes.rank), np.float32)
    seeds = orders[:, np.arange(sizes.free_topics) % size]
    return Sample(docs, directions, orders[:, : sizes.member_docs], seeds)


def choose_words(
    word_sizes: np.ndarray, sizes: Sizes, pseudo: PseudoCounts | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each word's column, and the ``keywords`` of ``pooled_topics``.

    The keywords and the commonest words have columns. All others have one past the last.
    """
    size, priorities = sizes.words, word_sizes.astype(np.int64)
    if pseudo is not None:
        priorities[pseudo.words] += 2**32
    columns = np.full(len(word_sizes), size, np.int32)
    columns[np.argsort(-priorities, kind="stable")[:size]] = np.arange(size)
    keywords = np.zeros((size + 1, sizes.topics - sizes.free_topics), np.float32)
    if pseudo is not None:
        keywords[columns[pseudo.words], pseudo.topics] = pseudo.counts / word_sizes.sum()
    return columns, keywords[:size]
