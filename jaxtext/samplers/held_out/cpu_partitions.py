"""Short LDA documents under fixed topics, exactly, by a sum over the partitions of their tokens.

Under a Dirichlet prior, tokens fall into blocks as in a Chinese restaurant process, and each block
takes one topic. Block B weighs (|B| - 1)! sum_k alpha_k prod_{i in B} phi_ki, and a partition the
product of its blocks. A set of tokens is a bit mask. With n tokens the sums cost K 2^n + 3^n.
"""

import numpy as np
from numpy import uint64

from jaxtext.ops.cpu.compiler import compiled

MAX_TOKENS = 11
"""Past this, sampling is the quicker."""


@compiled(fastmath={"reassoc", "contract"})
def sum_partitions(
    word_topic: np.ndarray,
    priors: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each document's expected count of each topic, and its log probability.

    Args:
        word_topic: Words x topics, in float64.
        priors: Documents x topics.
        words: Tokens.
        starts: Where each document's tokens start.
        lengths: How many it has.
    """
    (num_docs, num_topics), longest = priors.shape, lengths.max()
    counts, logs = np.zeros(priors.shape), np.empty(num_docs)
    # A block's product is that of its tokens in each half, whose tables fit in the cache.
    halves = np.ones((2, 1 << (longest + 1) // 2, num_topics))
    blocks, sums, row = np.empty(1 << longest), np.ones(1 << longest), np.empty(num_topics)
    sizes, orders = np.zeros(1 << longest, np.int64), np.ones(1 << longest)
    for block in range(1, 1 << longest):
        smaller = block & (block - 1)
        sizes[block] = sizes[smaller] + 1
        orders[block] = orders[smaller] * max(sizes[smaller], 1)
    for doc in range(num_docs):
        length, prior_total = lengths[doc], 0.0
        middle, whole = length // 2, (1 << length) - 1
        for k in range(num_topics):
            halves[0, 0, k] = priors[doc, k]
            prior_total += priors[doc, k]
        for i in range(length):
            half, bit = (0, 1 << i) if i < middle else (1, 1 << (i - middle))
            word = words[starts[doc] + i]
            for smaller in range(bit):
                for k in range(num_topics):
                    halves[half, bit + smaller, k] = halves[half, smaller, k] * word_topic[word, k]
        for tokens in range(1, whole + 1):
            low, high, total = tokens & ((1 << middle) - 1), tokens >> middle, 0.0
            for k in range(num_topics):
                total += halves[0, low, k] * halves[1, high, k]
            blocks[tokens] = orders[tokens] * total
            # Sum over the tokens that are left outside the block of the first one.
            others = outside = uint64(tokens & (tokens - 1))
            total = blocks[tokens]
            while outside:
                total += blocks[uint64(tokens) ^ outside] * sums[outside]
                outside = (outside - uint64(1)) & others
            sums[tokens] = total
        for high in range(1 << (length - middle)):
            row[:] = 0
            for low in range(1 << middle):
                block = high << middle | low
                weight = sizes[block] * orders[block] * sums[whole ^ block]
                for k in range(num_topics):
                    row[k] += weight * halves[0, low, k]
            for k in range(num_topics):
                counts[doc, k] += row[k] * halves[1, high, k]
        probability = sums[whole]
        for k in range(num_topics):
            counts[doc, k] /= probability
        for i in range(length):
            probability /= prior_total + i
        logs[doc] = np.log(probability)
    return counts, logs
