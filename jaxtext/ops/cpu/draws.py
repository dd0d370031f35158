"""Random numbers and categorical draws inside numba loops."""

import numba
import numpy as np
from numpy import float32, uint64

from jaxtext.ops.cpu.vectors import WIDTH, Vector, pick

_UNROLLED_VECTORS = 8


@numba.njit(inline="always")
def uniforms(seed: uint64, counter: uint64) -> tuple[float32, float32]:
    """Two uniforms in [0, 1) from SplitMix64. They depend on no thread's history."""
    bits = seed + counter * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    bits ^= bits >> uint64(31)
    high, low = np.int32(bits >> uint64(40)), np.int32(bits & uint64(0xFFFFFF))
    return float32(high) * float32(2**-24), float32(low) * float32(2**-24)


@numba.njit(inline="always")
def select(
    totals: Vector,
    running: np.ndarray,
    start: uint64,
    num_vectors: int,
    first: float32,
    second: float32,
) -> uint64:
    """Draw from weights folded into 16 columns: pick a column, then a place down it.

    Args:
        totals: The sum of each column.
        running: From ``start``, the columns' running sums after each vector of weights.
        start: Where the running sums begin.
        num_vectors: How many vectors the weights fill.
        first: The uniform that picks the column.
        second: The uniform that picks within it.
    """
    index = pick(totals, first)
    target = second * running[start + uint64((num_vectors - 1) * WIDTH) + index]
    if num_vectors <= _UNROLLED_VECTORS:
        passed = uint64(0)
        for vector in range(num_vectors - 1):
            passed += uint64(running[start + uint64(vector * WIDTH) + index] <= target)
        index += passed * uint64(WIDTH)
    else:
        span = num_vectors
        while span > 1:
            half = span >> 1
            below = running[start + index + uint64((half - 1) * WIDTH)] <= target
            index += uint64(below) * uint64(half * WIDTH)
            span -= half
    return index
