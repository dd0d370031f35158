"""First assignments that agree with given topics."""

import numpy as np
from numpy import uint64

from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import select, uniforms
from jaxtext.ops.cpu.threads import in_parallel
from jaxtext.ops.cpu.vectors import WIDTH, load, repeat, store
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
    width = len(alpha)
    counts, running = np.empty(width, np.int32), np.empty(width, np.float32)
    for doc in range(first, stop):
        counts[:] = 0
        for number in range(PASSES):
            for i in range(offsets[doc], offsets[doc + 1]):
                if number:
                    counts[topics[i]] -= 1
                totals, row = repeat(0), word_rows[words[i]] * width
                for k in range(0, width, WIDTH):
                    totals = totals + (load(alpha, k) + load(counts, k)) * load(weights, row + k)
                    store(running, k, totals)
                column, depth = uniforms(seed, uint64(i * PASSES + number))
                topics[i] = select(totals, running, uint64(0), width // WIDTH, column, depth)
                counts[topics[i]] += 1
