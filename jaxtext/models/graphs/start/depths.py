"""Giving each flat topic a depth, so that documents' topics line up as paths."""

import numpy as np

from jaxtext.models.graphs.base import geometric
from jaxtext.ops.cpu.compiler import compiled

UNUSED = -1
# What a token loses, in nats, when its topic is not on its document's path.
_OFF_PATH = 5.0
_TAUS = np.array([0.05, 0.2, 0.35, 0.5, 0.7, 0.9])
_KICKS = 6
_MAX_DOCS_PER_TOPIC = 60


def level_weights(taus: np.ndarray, depth: int) -> np.ndarray:
    """Last depth x tau x depth: each node's share of the words, and 0 past the path's end."""
    return geometric(depth, taus[:, None], np.arange(depth)[:, None])


@compiled(fastmath=True)
def _fit(
    depths: np.ndarray, counts: np.ndarray, ends: np.ndarray, weights: np.ndarray, gain: np.ndarray
) -> float:
    """The log likelihood if each document took its largest topic at each depth.

    ``counts`` is topics x documents, so that every inner loop runs over documents.
    """
    depth, size = len(gain), counts.shape[1]
    largest = np.zeros((depth, size), np.float32)
    for topic in range(len(depths)):
        if depths[topic] != UNUSED:
            row = largest[depths[topic]]
            for doc in range(size):
                row[doc] = max(row[doc], counts[topic, doc])
    last = np.full(size, -1, np.int32)
    for doc in range(size):
        if ends[doc] >= 0:
            last[doc] = depths[ends[doc]]
            largest[last[doc], doc] = counts[ends[doc], doc]
    best, score = np.zeros(size, np.float32), np.empty(size, np.float32)
    for end in range(depth):
        for tau in range(gain.shape[1]):
            score[:] = 0
            for j in range(end + 1):
                for doc in range(size):
                    score[doc] += largest[j, doc] * gain[end, tau, j]
            for doc in range(size):
                allowed = (last[doc] < 0) | (last[doc] == end)
                best[doc] = max(best[doc], score[doc] * allowed)
    total = 0.0
    for doc in range(size):
        total += best[doc] * weights[doc]
    return total


@compiled()
def _climb(
    depths: np.ndarray,
    first_free: int,
    num_required: int,
    room: np.ndarray,
    counts: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    gain: np.ndarray,
) -> float:
    """Move one topic, or swap two, while that helps."""
    best, improved = _fit(depths, counts, ends, weights, gain), True
    while improved:
        improved = False
        for topic in range(first_free, len(depths)):
            for new in range(1, len(room)):
                old = depths[topic]
                if old != 0 and old != new and (depths == new).sum() < room[new]:
                    depths[topic] = new
                    score = _fit(depths, counts, ends, weights, gain)
                    if score > best:
                        best, improved = score, True
                    else:
                        depths[topic] = old
        for topic in range(first_free, 0 if improved else len(depths)):
            for other in range(topic + 1, len(depths)):
                old, new = depths[topic], depths[other]
                if old != new and (new != UNUSED or topic >= num_required):
                    depths[topic], depths[other] = new, old
                    score = _fit(depths, counts, ends, weights, gain)
                    if score > best:
                        best, improved = score, True
                    else:
                        depths[topic], depths[other] = old, new
    return best


def _nearest_free(
    targets: np.ndarray, sizes: np.ndarray, known: np.ndarray, num_required: int, room: np.ndarray
) -> np.ndarray:
    """Each topic's depth: as near to its target as there is room, with the largest served first."""
    depths = np.full(len(targets), UNUSED)
    depths[: len(known)] = known
    order = np.lexsort((-sizes, np.arange(len(targets)) >= num_required))
    order = order[order >= len(known)]
    if not len(known):
        # The root must be a required topic if those would not fit below it.
        choices = order[: num_required if num_required > room[1:].sum() else None]
        depths[choices[targets[choices].argmin()]] = 0
    left = room - np.bincount(depths[depths >= 0], minlength=len(room))
    for topic in order[depths[order] == UNUSED]:
        if len(layers := np.flatnonzero(left > 0)):
            depths[topic] = layers[np.abs(layers - targets[topic]).argmin()]
            left[depths[topic]] -= 1
    return depths


def _sample(rng: np.random.Generator, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some documents from each main topic, and how many documents each stands for."""
    main = counts.argmax(1)
    sizes = np.bincount(main)[main]
    chance = np.minimum(1, _MAX_DOCS_PER_TOPIC / sizes)
    docs = np.flatnonzero(rng.random(len(counts)) < chance)
    return docs, 1 / chance[docs]


def assign_depths(
    rng: np.random.Generator,
    counts: np.ndarray,
    ends: np.ndarray,
    known: np.ndarray,
    num_required: int,
    room: np.ndarray,
) -> np.ndarray:
    """The depth of each topic, or ``UNUSED``, by local search from several starts.

    Args:
        rng: For the starts.
        counts: Documents x topics.
        ends: The topic at which each document must end, or -1.
        known: The depths of the first topics, which stay; if there are any, the root is one.
        num_required: How many topics, from the first, must be used.
        room: How many topics each depth can hold.
    """
    depth = len(room)
    present = counts > 0.03 * counts.sum(1, keepdims=True)
    spread = present.sum(0).clip(1)
    # A node's ancestors tend to be in more documents, and to have fewer of each one's words.
    wider = ((present.T.astype(float) @ present) * (spread > spread[:, None])).sum(1) / spread
    ranks = np.argsort(np.argsort(np.where(present, counts, np.inf), axis=1), axis=1)
    smaller = (ranks * present).sum(0) / spread
    targets = [np.where(present.any(0), target, depth) for target in (wider, smaller)]

    docs, weights = _sample(rng, counts)
    gain = np.log(level_weights(_TAUS, depth).clip(1e-9)) + _OFF_PATH
    data = (
        np.ascontiguousarray(counts[docs].T, np.float32),
        ends[docs].astype(np.int64),
        weights,
        gain.clip(0).astype(np.float32),
    )
    best, best_score = np.empty(0), -np.inf
    for attempt in range(len(targets) + _KICKS):
        if attempt < len(targets):
            target = targets[attempt]
        else:
            # Shift the topics that keep company with one, since no single move can shift them all.
            company = present[present[:, rng.integers(len(best))]].sum(0) / spread
            target = np.where(best < 0, depth, best) + rng.choice([-1, 1]) * (company > 0.3)
            target = np.where(best == 0, -2, target)
        depths = _nearest_free(target, counts.sum(0), known, num_required, room)
        score = _climb(depths, len(known), num_required, room, *data)
        if score > best_score:
            best, best_score = depths, score
    return best
