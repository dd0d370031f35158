"""Documents as vectors: tf-idf, the truncated SVD and k-means. Imports no JAX."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import svds

_SMALL_SIDE = 500
# Singular values come from their squares, so those under this share of the largest are rounding.
_RANK_TOLERANCE = 1e-6

Points: TypeAlias = np.ndarray | sparse.csr_array


def idf(counts: sparse.csr_array) -> np.ndarray:
    """Each word's inverse document frequency: 0 if every document has it."""
    spread = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log((1 + counts.shape[0]) / (1 + spread))


def tf_idf(
    counts: sparse.csr_array,
    weights: np.ndarray,
    frequency: Callable[[np.ndarray], np.ndarray] = lambda counts: 1 + np.log(counts),
    power: int = 2,
) -> sparse.csr_array:
    """A function of each count times its word's weight, in rows whose powers add up to 1 or 0."""
    rows = sparse.csr_array(counts, dtype=weights.dtype, copy=True)
    rows.data = frequency(rows.data) * weights[rows.indices]
    rows.eliminate_zeros()
    rows.data /= np.repeat(rows.power(power).sum(1) ** (1 / power), np.diff(rows.indptr))
    return rows


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Rows of length 1; those that are zero but for rounding become zero."""
    norms = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.divide(rows, norms, out=np.zeros_like(rows), where=norms > 1e-10)


def truncated_svd(matrix: sparse.csr_array, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to ``size`` non-zero singular values, largest first, and their right vectors as rows."""
    side = min(matrix.shape)
    if side > max(_SMALL_SIDE, 2 * size):
        start = np.random.default_rng(0).standard_normal(side)
        _, values, vectors = svds(matrix, size, v0=start, return_singular_vectors="vh")
    else:
        wide = matrix.shape[0] == side
        gram = matrix @ matrix.T if wide else matrix.T @ matrix
        squares, basis = linalg.eigh(gram.toarray())
        values, basis = np.sqrt(squares[-size:].clip(0)), basis[:, -size:]
        vectors = (matrix.T @ basis).T if wide else basis.T
    order = np.argsort(-values, kind="stable")
    order = order[values[order] > _RANK_TOLERANCE * values.max()]
    return values[order], unit_rows(vectors[order])


def members(clusters: np.ndarray, size: int) -> sparse.csr_array:
    """Clusters x documents, of ones. A document of cluster -1 is in none."""
    docs = np.flatnonzero(clusters >= 0)
    ones = np.ones(len(docs), np.float32)
    return sparse.csr_array((ones, (clusters[docs], docs)), shape=(size, len(clusters)))


def spread_seeds(rng: np.random.Generator, points: Points, size: int) -> np.ndarray:
    """Up to ``size`` of these unit vectors, far apart, as dense rows."""
    seeds, nearest = [], np.zeros(points.shape[0])
    for _ in range(min(size, len(nearest))):
        odds = (1 - nearest).clip(1e-9) ** 2
        seeds.append(_dense(points[[rng.choice(len(odds), p=odds / odds.sum())]])[0])
        nearest = np.maximum(nearest, points @ seeds[-1])
    return np.array(seeds)


def k_means(points: Points, centres: np.ndarray, passes: int = 10) -> tuple[np.ndarray, np.ndarray]:
    """Spherical k-means from these centres: each point's cluster, and the new centres."""
    for _ in range(passes):
        sums = members((points @ centres.T).argmax(1), len(centres)) @ points
        centres = unit_rows(_dense(sums))
    return (points @ centres.T).argmax(1), centres


def _dense(rows: Points) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()
