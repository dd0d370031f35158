"""The topic map as circles that do not hide each other."""

import numpy as np
from scipy.spatial.distance import cdist

from jaxtext.exports.topic_map import topic_map

_COVERED_AREA = 1.1
_MAX_MEAN_AREA = 0.07
_SMALLEST_RADIUS = 0.012
_GAP = 0.012
_ROUNDS = 100


def bubbles(topic_word: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Topics x 3: the x, y and radius of circles inside the square from -1 to 1."""
    area = min(_COVERED_AREA, _MAX_MEAN_AREA * len(shares))
    radii = np.sqrt(shares * area / np.pi).clip(_SMALLEST_RADIUS)[:, None]
    turns = np.arange(len(radii))
    # The nudge gives identical topics a direction in which to part.
    places = 0.85 * topic_map(topic_word) + 1e-3 * np.c_[np.cos(turns), np.sin(turns)]
    for _ in range(_ROUNDS):
        distances = cdist(places, places) + np.eye(len(places)) * 9
        push = ((radii + radii.T + _GAP) / distances.clip(1e-9) - 1).clip(0) / 2
        steps = push.sum(1, keepdims=True) * places - push @ places
        # Unbounded steps would throw a crowd into the corners.
        steps /= np.maximum(2 * np.linalg.norm(steps, axis=1, keepdims=True) / radii, 1)
        places = (places + steps).clip(radii - 1, 1 - radii)
    return np.c_[places, radii]
