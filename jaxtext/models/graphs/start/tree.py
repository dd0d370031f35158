"""The start of an hLDA chain: documents clustered from the root down."""

import numpy as np
from scipy import sparse

from jaxtext.ops.vectors import idf, k_means, spread_seeds, tf_idf

_DOCS_PER_LEAF = 4
_LEVEL_PASSES = 5


def first_levels(
    rng: np.random.Generator, paths: np.ndarray, counts: sparse.csr_array
) -> np.ndarray:
    """Each token's depth, by a few EM passes: a word goes as high as it is widespread."""
    # A column for each distinct word of each document, as its copies have the same shares.
    nodes = np.repeat(paths.T.astype(np.intp), np.diff(counts.indptr), axis=1)
    on_path = nodes >= 0
    shares = on_path / on_path.sum(0)
    nodes += 1
    for _ in range(_LEVEL_PASSES):
        for layer, share in zip(nodes, shares, strict=True):
            cells = (layer - layer.min()) * counts.shape[1] + counts.indices
            tokens = share * counts.data
            others = (np.bincount(cells, tokens)[cells] - share).clip(0)
            share[:] = (others + 0.01) / (np.bincount(layer, tokens)[layer] + 1)
        shares *= on_path
        shares /= shares.sum(0)
    points = rng.random(counts.sum())
    levels = np.zeros(len(points), np.uint8)
    for edge in np.where(on_path[1:], shares[:-1].cumsum(0), 1):
        levels += np.repeat(edge, counts.data) < points
    return levels


def first_tree(
    rng: np.random.Generator, counts: sparse.csr_array, depth: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Paths that fill at most half of each layer, and the tokens' depths."""
    num_docs = counts.shape[0]
    rows = tf_idf(counts, idf(counts))
    num_leaves = max(min(width // 2, num_docs // _DOCS_PER_LEAF), 1)
    paths = np.zeros((num_docs, depth), np.int32)
    for j in range(1, depth):
        parents, sizes = np.unique(paths[:, j - 1], return_counts=True)
        spare = max(round(num_leaves ** (j / (depth - 1))) - len(parents), 0)
        first = 1 + (j - 1) * width
        for parent, branches in zip(parents, 1 + spare * sizes // num_docs, strict=True):
            docs = np.flatnonzero(paths[:, j - 1] == parent)
            own = rows[docs]
            paths[docs, j] = first + k_means(own, spread_seeds(rng, own, branches))[0]
            first += branches
    return paths, first_levels(rng, paths, counts)
