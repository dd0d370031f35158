"""Documents that repeat an earlier one."""

from itertools import pairwise

import numpy as np


def first_copies(words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each document, the first with the same words in the same order. Empty ones all differ."""
    contents = (words[start:end].tobytes() for start, end in pairwise(offsets.tolist()))
    firsts: dict[int, int] = {}
    rows = (firsts.setdefault(hash(c), row) if c else row for row, c in enumerate(contents))
    return np.fromiter(rows, np.int64)


def hold_out(copies: np.ndarray, size: int, seed: int) -> np.ndarray:
    """A mask of about ``size`` random documents, which never parts a document from its copies."""
    ranks = np.random.default_rng(seed).permutation(len(copies))
    firsts, sizes = np.unique(copies, return_counts=True)
    if len(firsts) in (1, len(copies)):
        return ranks < size
    chosen, order = [], np.argsort(ranks[firsts])
    for first, count in zip(firsts[order].tolist(), sizes[order].tolist(), strict=True):
        if count <= size:
            chosen.append(first)
            size -= count
    return np.isin(copies, chosen or firsts[order[sizes[order].argmin()]])
