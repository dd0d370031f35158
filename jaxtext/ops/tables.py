"""Tables of counts and probabilities on the host. Imports no JAX."""

import numpy as np

from jaxtext._checks import check_count


def frozen(array: np.ndarray) -> np.ndarray:
    """The same array, read-only, so that a cached result cannot be changed in place."""
    array.flags.writeable = False
    return array


def normalised(rows: np.ndarray) -> np.ndarray:
    """Read-only float64 rows that sum to 1."""
    return frozen(rows / rows.sum(-1, keepdims=True, dtype=np.float64))


def count_pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """How often each row meets each column."""
    cells = rows.astype(np.int64) * shape[1] + columns
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def largest(values: np.ndarray, n: int) -> np.ndarray:
    """The places of the n largest values along the last axis; ties go to the earlier place."""
    check_count("n", n)
    return np.argsort(-values, axis=-1, kind="stable")[..., :n]


def best(values: np.ndarray, n: int) -> np.ndarray:
    """The places of the n largest values above minus infinity, without sorting the rest."""
    floor = np.partition(values, -n)[-n] if len(values) > n else -np.inf
    candidates = np.flatnonzero((values >= floor) & (values > -np.inf))
    return candidates[largest(values[candidates], n)]
