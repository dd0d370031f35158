"""Embeddings, reduced to the few features that a topic model takes as evidence."""

from typing import Any, NamedTuple

import numpy as np

from jaxtext.corpus.meaning.encoders import unit

_ROWS_AT_ONCE = 4096
# In experiments/topics/embeddings.py, this parts other subjects from other encoders.
_FOREIGN_ENERGY = 30


class Projection(NamedTuple):
    """From embeddings to features. It holds no document's own vector.

    Attributes:
        mean: Of the training vectors.
        anchors: The directions of groups of training vectors.
        weights: Terms of ``expand`` x features.
        unused: Directions in which the encoder's vectors hardly vary, each over its spread.
    """

    mean: np.ndarray
    anchors: np.ndarray
    weights: np.ndarray
    unused: np.ndarray

    def expand(self, embeddings: np.ndarray) -> np.ndarray:
        """Each vector's direction from the mean, and then its nearness to each anchor."""
        points = unit(unit(embeddings) - self.mean) * embeddings.any(1, keepdims=True)
        return np.hstack([points, 2 * np.square((points @ self.anchors.T).clip(0))])

    def features(self, embeddings: np.ndarray) -> np.ndarray:
        """Rows of length 1, or zeros for a document without a vector."""
        blocks = np.split(embeddings, range(_ROWS_AT_ONCE, len(embeddings), _ROWS_AT_ONCE))
        return np.concatenate([unit(self.expand(block) @ self.weights) for block in blocks])

    def is_foreign(self, embeddings: np.ndarray) -> bool:
        """Whether these vectors reach far into directions that the training ones leave unused."""
        given = embeddings[np.flatnonzero(embeddings.any(1))[:_ROWS_AT_ONCE]]
        energy = np.square((unit(given) - self.mean) @ self.unused.T)
        return bool(energy.size and np.median(energy.mean(1)) > _FOREIGN_ENERGY)


class Features(NamedTuple):
    """The documents' features, made for ``num_topics`` from embeddings with this ``checksum``."""

    values: np.ndarray
    projection: Projection
    num_topics: int
    checksum: int

    def to_record(self) -> dict[str, Any]:
        return self._asdict() | {"projection": self.projection._asdict()}

    @classmethod
    def from_record(cls, saved: dict[str, Any], num_docs: int) -> "Features":
        projection = Projection(**saved["projection"])
        found = cls(saved["values"], projection, int(saved["num_topics"]), int(saved["checksum"]))
        mean, anchors, weights, unused = found.projection
        if (
            found.values.shape != (num_docs, weights.shape[1])
            or len(weights) != len(mean) + len(anchors)
            or {anchors.shape[1:], unused.shape[1:]} != {mean.shape}
            or not all(np.isfinite(x).all() for x in (found.values, *found.projection))
        ):
            raise ValueError("its features do not suit its documents.")
        return found
