"""What the token sweeps of both engines agree on."""

from typing import Any, NamedTuple

import numpy as np

from jaxtext import mapped

JAX_METHODS = "lanes", "blocked", "fused"
NUMBA_METHODS = "tiles", "sparse", "across"
MAX_TOPICS = 2**16
HYPERPRIOR_SHAPE = 2.0
COEFFICIENT_SCALE = 2.0
"""The prior standard deviation of a covariate's coefficient."""
FEATURE_PRECISION = 30.0
"""Of a document's features round its main topic's centre. Neighbours' features are smoothed
together, so their own spread would overstate them. Chosen on Stack Overflow's titles and bills."""
MAIN_COUNT_MEAN = 5.0
"""The mean of the exponential prior on the count that a document's main topic adds to alpha."""
# This is part of what a seed means, so it does not follow the size of other blocks.
_TOKENS_AT_ONCE = 2**24


class PseudoCounts(NamedTuple):
    """Whole numbers that are added to beta, in a few distinct cells of words x topics."""

    words: np.ndarray
    topics: np.ndarray
    counts: np.ndarray

    def totals(self, num_topics: int) -> np.ndarray:
        return np.bincount(self.topics, self.counts, num_topics)


class Evidence(NamedTuple):
    """What is known of each row beside its words: rows x terms, and rows x features, or None."""

    covariates: Any = None
    features: Any = None


def assignment_dtype(num_topics: int) -> np.dtype:
    """The smallest type that holds a topic, since draws are kept for every token."""
    return np.min_scalar_type(num_topics - 1)


def random_assignments(
    seeds: np.ndarray, num_tokens: int, num_topics: int, only: slice = slice(None)
) -> np.ndarray:
    """Chains x tokens of uniformly random topics. Those outside ``only`` are left at 0."""
    dtype = assignment_dtype(num_topics)
    assignments = mapped.zeros((len(seeds), num_tokens), dtype, only)
    for chain, seed in zip(assignments[:, only], seeds, strict=True):
        rng = np.random.Generator(np.random.PCG64(seed).advance(int(only.start or 0)))
        for first in range(0, len(chain), _TOKENS_AT_ONCE):
            block = chain[first : first + _TOKENS_AT_ONCE]
            block[:] = rng.integers(num_topics, size=len(block), dtype=dtype)
            mapped.release(block)
    return assignments
