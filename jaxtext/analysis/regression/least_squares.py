"""Weighted least squares, with errors that hold for a few clusters and for skewed shares."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import linalg, sparse

from jaxtext import mapped
from jaxtext.ops.vectors import members

Shares = Float[np.ndarray, "documents topics"]
Estimates = Float[np.ndarray, "combinations topics"]

_CLUSTERS_PER_KURTOSIS = 2
_TINY = 1e-300


class _Piece(NamedTuple):
    """The same number of documents from each cluster of a batch, and their rows of the matrix."""

    docs: Int[np.ndarray, "clusters documents"]
    matrix: sparse.csr_array

    def times(self, right: np.ndarray) -> Float[np.ndarray, "clusters documents columns"]:
        return (self.matrix @ right).reshape(*self.docs.shape, -1)


class _Batch(NamedTuple):
    """Clusters of one size. Only a cluster too large for a block needs several pieces.

    Attributes:
        size: The documents in each.
        pieces: Those documents.
        roots: Each one's (I - H) ** -0.5: among its documents, or if the columns are fewer,
            among the whitened columns.
    """

    size: int
    pieces: list[_Piece]
    roots: Float[np.ndarray, "clusters side side"]


class LeastSquares:
    """Linear combinations of the coefficients, for any columns of outcomes.

    Given a sparse matrix, no step but one small inverse is more than linear in its columns. It
    works through the clusters in batches, and holds nothing of documents by combinations.

    Attributes:
        freedom: The clusters, less what the coefficients use up of them.
        scale: Each combination's error if every outcome had an error of 1.
    """

    def __init__(
        self,
        matrix: sparse.csr_array,
        combinations: Float[np.ndarray, "combinations columns"],
        weights: Float[np.ndarray, " documents"],
        clusters: Int[np.ndarray, " documents"],
    ) -> None:
        self._roots, self._matrix = np.sqrt(weights), sparse.csr_array(matrix)
        self._whitener = linalg.inv(linalg.cholesky(_gram(self._matrix, weights)))
        self._inverse = self._whitener @ self._whitener.T
        # A document's row times this, and its weight, is what its outcome adds to each estimate.
        self._parts = self._inverse @ combinations.T
        self._whitened, self._weighted = (
            combinations @ self._whitener,
            _scaled(self._matrix, weights),
        )
        self._sizes = np.bincount(clusters)
        sums = members(clusters, len(self._sizes)) @ self._weighted
        used = (self._inverse * _gram(sums, 1 / np.bincount(clusters, weights))).sum()
        self.freedom = len(self._sizes) - used
        self._cluster_influence = self._squared_parts(sums)
        del sums
        self._influence = self._squared_parts(self._weighted)
        self.scale = np.sqrt(self._influence)[:, None]
        self._batches = list(self._in_batches(clusters))

    def _squared_parts(self, rows: sparse.csr_array) -> np.ndarray:
        return (self._parts * ((rows.T @ rows) @ self._parts)).sum(0).clip(0)

    def _in_batches(self, clusters: np.ndarray) -> Iterator[_Batch]:
        sizes, width = self._sizes, len(self._whitener)
        order = np.lexsort([clusters, sizes[clusters]])
        roots = mapped.zeros(int(np.square(sizes.clip(max=width)).sum()), np.float64)
        row_bytes = 16 * max(*self._parts.shape, 16)
        for size, number in zip(*np.unique(sizes, return_counts=True), strict=True):
            alike, order = order[: size * number].reshape(number, size), order[size * number :]
            side = min(size, width)
            for batch in mapped.spans(number, size * row_bytes):
                spans = [slice(None)] if size <= width else mapped.spans(size, row_bytes)
                pieces = [self._piece(alike[batch, span]) for span in spans]
                own, roots = np.split(roots, [(batch.stop - batch.start) * side**2])
                own[:] = self._inverse_roots(pieces, size <= width).ravel()
                mapped.release(own)
                yield _Batch(size, pieces, own.reshape(-1, side, side))

    def _piece(self, docs: np.ndarray) -> _Piece:
        return _Piece(docs, _scaled(self._matrix[docs.ravel()], self._roots[docs.ravel()]))

    def _inverse_roots(self, pieces: list[_Piece], is_small: bool) -> np.ndarray:
        bases = (piece.times(self._whitener) for piece in pieces)
        hat = np.asarray(sum(own @ own.mT if is_small else own.mT @ own for own in bases))
        if hat.shape[1] == 1:
            return (1 - hat).clip(1e-6) ** -0.5
        values, vectors = np.linalg.eigh(hat)
        return vectors * (1 - values[:, None]).clip(1e-6) ** -0.5 @ vectors.mT

    def estimates(self, shares: Shares) -> Estimates:
        return self._parts.T @ (self._weighted.T @ shares)

    def _residuals(self, shares: Shares) -> Iterator[tuple[_Batch, list[np.ndarray]]]:
        """For each piece of each batch, clusters x documents x topics, times the weights' roots."""
        coefficients = self._inverse @ (self._weighted.T @ shares)
        for batch in self._batches:
            residuals = [
                shares.take(own.docs, 0) * self._roots[own.docs, None] - own.times(coefficients)
                for own in batch.pieces
            ]
            yield batch, residuals
            mapped.release(batch.roots)

    def _robust(self, batch: _Batch, residuals: list[np.ndarray]) -> Estimates:
        if batch.size == 1:
            parts = batch.pieces[0].matrix @ self._parts
            return np.square(parts, out=parts).T @ np.square(batch.roots * residuals[0])[:, 0]
        if batch.size <= len(self._whitener):
            left, right = batch.pieces[0].times(self._parts).mT, batch.roots @ residuals[0]
        else:
            pairs = zip(batch.pieces, residuals, strict=True)
            right = np.asarray(sum(piece.times(self._whitener).mT @ own for piece, own in pairs))
            left, right = self._whitened, batch.roots @ right
        total = np.zeros((self._parts.shape[1], right.shape[2]))
        for some in mapped.spans(len(right), 4 * total.nbytes):
            scores = (left if left.ndim == 2 else left[some]) @ right[some]
            total += np.einsum("gct,gct->ct", scores, scores)
        return total

    def robust_variances(self, shares: Shares) -> Estimates:
        """CR2 (Bell and McCaffrey, 2002), which is HC2 where each document is its own cluster."""
        return np.asarray(sum(self._robust(*own) for own in self._residuals(shares)))

    def variances(self, shares: Shares) -> tuple[Estimates, Estimates]:
        """The robust variances, shrunk towards pooled ones, and their degrees of freedom.

        Shares vary most where they are largest, which robust variances allow for. But a small group
        that happens to lack a rare topic shows no variance at all, and would look certain. A
        variance takes more clusters to estimate the higher the kurtosis, so that sets the
        shrinkage. There is none if all clusters count alike.
        """
        sizes, robust = self._sizes, np.zeros((self._parts.shape[1], shares.shape[1]))
        within, squares, fourths = np.zeros((3, shares.shape[1]))
        for batch, residuals in self._residuals(shares):
            robust += self._robust(batch, residuals)
            for piece, own in zip(batch.pieces, residuals, strict=True):
                own /= self._roots[piece.docs, None]
            means = np.asarray(sum(own.sum(1) for own in residuals)) / batch.size
            if batch.size > 1:
                within += sum(np.square(own - means[:, None]).sum((0, 1)) for own in residuals)
            means *= means
            squares += means.sum(0)
            fourths += np.square(means).sum(0)
        within /= max(len(shares) - len(sizes), 1)
        between = squares / self.freedom - within * np.mean(1 / sizes)
        pooled = np.outer(self._cluster_influence, between.clip(0))
        pooled += np.outer(self._influence, within)

        effective = self._effective_clusters
        kurtosis = len(sizes) * fourths / np.square(squares).clip(_TINY)
        doubt = _CLUSTERS_PER_KURTOSIS * kurtosis / (effective + _CLUSTERS_PER_KURTOSIS * kurtosis)
        trust = 1 - doubt * (1 - effective / len(sizes))
        freedom = self.freedom / (1 + trust**2 * (len(sizes) / effective - 1))
        return trust * robust + (1 - trust) * pooled, freedom

    @cached_property
    def _effective_clusters(self) -> np.ndarray:
        """How many clusters of equal influence each estimate rests on (Carter et al., 2017)."""
        squares = np.zeros(len(self._influence))
        for batch in self._batches:
            influence = 0
            for piece in batch.pieces:
                parts = piece.times(self._parts)
                influence += np.einsum("gdc,gdc,gd->gc", parts, parts, self._roots[piece.docs] ** 2)
            squares += np.einsum("gc,gc->c", influence, influence)
        return (np.square(self._influence) / squares.clip(_TINY)).clip(1)[:, None]


def _scaled(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    """Each row times its factor."""
    if (factors == 1).all():
        return matrix
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def _gram(matrix: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    return (matrix.T @ _scaled(matrix, weights)).toarray()
