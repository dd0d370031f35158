"""Reducing a corpus's embeddings to the features that LDA takes as evidence.

Documents that are linked through chains of near neighbours belong together, even where their
vectors lie far apart. So the features are the leading eigenvectors of a sample's graph of nearest
neighbours. A regression on the vectors then gives them for every document, new ones too, at a cost
that is linear in the documents. The settings were chosen on Stack Overflow's titles and bills.
"""

import zlib

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh

from jaxtext.corpus.meaning.encoders import unit
from jaxtext.corpus.meaning.features import Features, Projection
from jaxtext.ops.cpu.threads import for_each, serial_blas
from jaxtext.ops.vectors import k_means

_SAMPLE, _NEIGHBOURS = 20_000, 10
_FEATURES_PER_TOPIC, _MAX_FEATURES, _EIGENVALUE_POWER = 2, 256, 4
_DOCS_PER_ANCHOR, _MAX_ANCHORS = 10, 1000
# The direction of a smaller group would be nearly a document's own.
_MIN_ANCHOR_DOCS = 5
_UNUSED_DIRECTIONS, _UNUSED_VARIANCE = 4, 0.01
_ROWS_AT_ONCE, _DENSE_GRAPH = 512, 1000


def reduce(embeddings: np.ndarray, num_topics: int) -> Features:
    """Features that depend on the vectors alone. At least one vector must not be zeros."""
    rng, rows = np.random.default_rng(0), np.flatnonzero(embeddings.any(1))
    # Copies of a vector would be each other's only neighbours.
    sample = np.unique(unit(embeddings[rng.permutation(rows)[:_SAMPLE]]), axis=0)
    with serial_blas():
        mean = sample.mean(0)
        points = unit(sample - mean)
        seeds = points[
            rng.permutation(len(points))[: min(len(points) // _DOCS_PER_ANCHOR, _MAX_ANCHORS)]
        ]
        anchors = seeds
        if len(seeds):
            clusters, anchors = k_means(points, seeds, passes=4)
            anchors = anchors[np.bincount(clusters, minlength=len(seeds)) >= _MIN_ANCHOR_DOCS]
        projection = Projection(mean, anchors, np.empty(0), _unused(sample - mean))
        terms, size = (
            projection.expand(sample),
            min(_FEATURES_PER_TOPIC * num_topics, _MAX_FEATURES),
        )
        gram = (terms.T @ terms).astype(float) + np.eye(terms.shape[1])
        weights = linalg.solve(gram, terms.T @ _spectrum(points, size), assume_a="pos")
        projection = projection._replace(weights=weights.astype(np.float32))
        values = projection.features(embeddings)
    return Features(
        values, projection, num_topics, zlib.crc32(np.ascontiguousarray(embeddings).data)
    )


def _spectrum(points: np.ndarray, size: int) -> np.ndarray:
    """Points x at most ``size``: the graph's leading eigenvectors, in rows of length 1."""
    count, degree = len(points), min(_NEIGHBOURS, len(points) // 2)
    if count < 2:
        return np.ones((count, 1), np.float32)

    def nearest(block: int) -> np.ndarray:
        rows = np.arange(count)[block * _ROWS_AT_ONCE :][:_ROWS_AT_ONCE]
        distances = -points[rows] @ points.T
        distances[rows - rows[0], rows] = np.inf
        return np.argpartition(distances, degree - 1, axis=1)[:, :degree].copy()

    ends = np.concatenate(for_each(nearest, -(-count // _ROWS_AT_ONCE))).ravel()
    graph = sparse.csr_array(
        (np.ones(len(ends)), ends, degree * np.arange(count + 1)), (count, count)
    )
    graph += graph.T
    scales = graph.sum(1) ** -0.5
    graph = graph * scales[:, None] * scales
    if count <= _DENSE_GRAPH:
        values, vectors = linalg.eigh(
            graph.toarray(), subset_by_index=(max(count - size, 0), count - 1)
        )
    else:
        start = np.random.default_rng(0).standard_normal(count)
        values, vectors = eigsh(graph, size, which="LA", tol=1e-4, v0=start)
    return unit(vectors * values.clip(0) ** _EIGENVALUE_POWER).astype(np.float32)


def _unused(centred: np.ndarray) -> np.ndarray:
    """``Projection.unused``, as far as the sample is large enough to show them."""
    count, size = centred.shape
    if count < 2 * size:
        return np.empty((0, size), np.float32)
    variances, directions = linalg.eigh((centred.T @ centred).astype(float) / count)
    chosen = np.flatnonzero(variances < _UNUSED_VARIANCE * variances.mean())[:_UNUSED_DIRECTIONS]
    # The floor leaves room for rounding, and for texts on other subjects.
    spreads = np.sqrt(variances[chosen].clip(0) + 1e-3 * variances.mean())
    return (directions[:, chosen] / spreads).T.astype(np.float32)
