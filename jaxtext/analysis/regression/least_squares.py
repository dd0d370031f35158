"""Weighted least squares, with errors that hold for a few clusters and for skewed shares."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float, Int
from scipy import linalg, sparse

from jaxtext.ops.vectors import members

Shares = Float[np.ndarray, "documents topics"]
Estimates = Float[np.ndarray, "combinations topics"]

_CLUSTERS_PER_KURTOSIS = 2
_TINY = 1e-300


class LeastSquares:
    """Linear combinations of the coefficients, for any columns of outcomes.

    Given a sparse matrix, no step but one small inverse is more than linear in its columns.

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
        self._roots, self._clusters = np.sqrt(weights)[:, None], clusters
        self._matrix = sparse.csr_array(matrix * self._roots)
        whitener = linalg.inv(linalg.cholesky((self._matrix.T @ self._matrix).toarray()))
        self._inverse, basis = whitener @ whitener.T, self._matrix @ whitener
        self._sizes = np.bincount(clusters)
        self._members = members(clusters, len(self._sizes)).astype(np.float64)
        # What each document's outcome adds to each estimate.
        self._parts = self._roots * (self._matrix @ (self._inverse @ combinations.T))
        self.scale = np.linalg.norm(self._parts, axis=0)[:, None]
        self._adjustments = list(_adjustments(basis, clusters))
        used = np.square(self._members @ (basis * self._roots)).sum(1) / (self._members @ weights)
        self.freedom = len(self._sizes) - used.sum()

    def estimates(self, shares: Shares) -> Estimates:
        return self._parts.T @ shares

    def _residuals(self, shares: Shares) -> Shares:
        weighted = shares * self._roots
        return weighted - self._matrix @ (self._inverse @ (self._matrix.T @ weighted))

    def robust_variances(self, shares: Shares) -> Estimates:
        """CR2 (Bell and McCaffrey, 2002), which is HC2 where each document is its own cluster."""
        residuals = self._residuals(shares)
        for rows, vectors, growth in self._adjustments:
            residuals[rows] += vectors @ (growth[..., None] * (vectors.mT @ residuals[rows]))
        residuals /= self._roots
        alone = self._sizes[self._clusters] == 1
        variances = np.square(self._parts[alone]).T @ np.square(residuals[alone])
        groups, parts = self._members[self._sizes > 1][:, ~alone], self._parts[~alone]
        for topic, own in enumerate(residuals[~alone].T):
            variances[:, topic] += np.square(groups * own @ parts).sum(0)
        return variances

    def variances(self, shares: Shares) -> tuple[Estimates, Estimates]:
        """The robust variances, shrunk towards pooled ones, and their degrees of freedom.

        Shares vary most where they are largest, which robust variances allow for. But a small group
        that happens to lack a rare topic shows no variance at all, and would look certain. A
        variance takes more clusters to estimate the higher the kurtosis, so that sets the
        shrinkage. There is none if all clusters count alike.
        """
        residuals, sizes = self._residuals(shares) / self._roots, self._sizes
        means = self._members @ residuals / sizes[:, None]
        within = np.square(residuals - means[self._clusters]).sum(0)
        within /= max(len(residuals) - len(sizes), 1)
        between = np.square(means).sum(0) / self.freedom - within * np.mean(1 / sizes)
        influence = self._members @ np.square(self._parts)
        pooled = np.outer(np.square(self._members @ self._parts).sum(0), between.clip(0))
        pooled += np.outer(influence.sum(0), within)

        # How many clusters of equal influence an estimate rests on (Carter et al., 2017).
        effective = np.square(influence.sum(0)) / np.square(influence).sum(0).clip(_TINY)
        effective = effective.clip(1)[:, None]
        kurtosis = np.mean(means**4, 0) / np.square(np.mean(means**2, 0)).clip(_TINY)
        doubt = _CLUSTERS_PER_KURTOSIS * kurtosis / (effective + _CLUSTERS_PER_KURTOSIS * kurtosis)
        trust = 1 - doubt * (1 - effective / len(sizes))
        freedom = self.freedom / (1 + trust**2 * (len(sizes) / effective - 1))
        return trust * self.robust_variances(shares) + (1 - trust) * pooled, freedom


def _adjustments(basis: np.ndarray, clusters: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """For the clusters of each size: their rows, and (I - H) ** -0.5 - I as vectors and values."""
    sizes, order = np.bincount(clusters), np.argsort(clusters, kind="stable")
    for size in np.unique(sizes):
        rows = order[sizes[clusters[order]] == size].reshape(-1, size)
        if size == 1:
            vectors, values = np.ones((len(rows), 1, 1)), np.linalg.norm(basis[rows], axis=2)
        else:
            vectors, values, _ = np.linalg.svd(basis[rows], full_matrices=False)
        yield rows, vectors, (1 - values**2).clip(1e-6) ** -0.5 - 1
