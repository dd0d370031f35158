"""Documents that repeat an earlier one."""

from itertools import pairwise

import numpy as np
from xxhash import xxh3_64_intdigest

from jaxtext import mapped
from jaxtext.corpus.rows import row_blocks


def digest(content: bytes | memoryview) -> int:
    """A hash that is the same in every process. It is 0 for nothing."""
    return xxh3_64_intdigest(content) if content else 0


def first_alike(digests: np.ndarray) -> np.ndarray:
    """For each row, the first with the same digest. Empty ones all differ."""
    firsts, ordered = np.arange(len(digests)), np.sort(digests)
    repeated = np.unique(ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)])
    if not len(repeated):
        return firsts
    earliest = np.full(len(repeated), len(digests))
    for span in mapped.spans(len(digests), 32):
        groups = np.searchsorted(repeated, digests[span]).clip(max=len(repeated) - 1)
        found = np.flatnonzero(repeated[groups] == digests[span])
        np.minimum.at(earliest, groups[found], span.start + found)
        firsts[span.start + found] = earliest[groups[found]]
    return firsts


def first_copies(words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each document, the first with the same words in the same order. Empty ones all differ."""
    views = ((np.ascontiguousarray(own).data, edges) for own, edges in row_blocks(words, offsets))
    digests = (digest(data[a:b]) for data, edges in views for a, b in pairwise(edges.tolist()))
    return first_alike(np.fromiter(digests, np.uint64, len(offsets) - 1))


def hold_out(copies: np.ndarray, size: int, seed: int) -> np.ndarray:
    """A mask of about ``size`` random documents, which never parts a document from its copies."""
    ranks = np.random.default_rng(seed).permutation(len(copies))
    firsts, sizes = np.unique(copies, return_counts=True)
    if len(firsts) in (1, len(copies)):
        return ranks < size
    order = np.argsort(ranks[firsts])
    firsts, sizes = firsts[order], sizes[order]
    is_chosen = np.cumsum(sizes) <= size
    size -= sizes[is_chosen].sum()
    for group in np.flatnonzero(~is_chosen & (sizes <= size)):
        if not size:
            break
        is_chosen[group] = sizes[group] <= size
        size -= sizes[group] * is_chosen[group]
    return np.isin(copies, firsts[is_chosen if is_chosen.any() else sizes.argmin()])
