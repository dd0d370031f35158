"""First assignments that agree with given topics."""

import numpy as np
from numpy import uint64

from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import draw_topic
from jaxtext.ops.cpu.threads import in_parallel
from jaxtext.ops.cpu.vectors import WIDTH
from jaxtext.samplers.start.samples import PASSES


def assign(
    words: np.ndarray,
    offsets: np.ndarray,
    word_rows: np.ndarray,
    weights: np.ndarray,
    alpha: np.ndarray,
    seed: uint64,
    topics: np.ndarray,
) -> None:
    """Fill ``topics`` by a few passes of Gibbs sampling in each document, with the topics fixed.

    Word w has the positive probabilities ``weights[word_rows[w]]``, up to a factor.
    """
    weights, alpha = (
        np.pad(x.astype(np.float32), ((0, 0), (0, -len(alpha) % WIDTH)))
        for x in (weights / weights.max(1, keepdims=True), alpha[None])
    )
    arrays = words, offsets, word_rows, np.ascontiguousarray(weights), alpha[0], seed, topics
    in_parallel(lambda *docs: _assign(*arrays, *docs), len(offsets) - 1, len(words))


@compiled()
def _assign(
    words: np.ndarray,
    offsets: np.ndarray,
    word_rows: np.ndarray,
    weights: np.ndarray,
    alpha: np.ndarray,
    seed: uint64,
    topics: np.ndarray,
    first: int,
    stop: int,
) -> None:
    counts, running = np.empty(len(alpha), np.int32), np.empty(len(alpha), np.float32)
    for doc in range(first, stop):
        counts[:] = 0
        for number in range(PASSES):
            for i in range(offsets[doc], offsets[doc + 1]):
                if number:
                    counts[topics[i]] -= 1
                row, counter = word_rows[words[i]], i * PASSES + number
                topics[i] = draw_topic(weights, alpha, counts, row, running, seed, counter)
                counts[topics[i]] += 1
