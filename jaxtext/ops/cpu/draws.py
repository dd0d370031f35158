"""Random numbers and categorical draws inside numba loops."""

import numpy as np
from numpy import float32, uint64

from jaxtext.ops.cpu import vectors
from jaxtext.ops.cpu.compiler import inlined
from jaxtext.ops.cpu.vectors import WIDTH, Index, Vector, count_passed, load, local, repeat

STATE_WORDS = 4 * WIDTH
"""The size of the state that ``next_uniforms`` takes."""


@inlined
def _bits(seed: uint64, counter: Index) -> uint64:
    """SplitMix64, which depends on no thread's history."""
    bits = seed + counter * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@inlined
def uniforms(seed: uint64, counter: Index) -> tuple[float32, float32]:
    """Two uniforms in [0, 1)."""
    bits = _bits(seed, counter)
    high, low = np.int32(bits >> uint64(40)), np.int32(bits & uint64(0xFFFFFF))
    return float32(high) * float32(2**-24), float32(low) * float32(2**-24)


@inlined
def seed_stream(state: np.ndarray, first: int, step: int, seed: uint64, stream: int) -> None:
    """Start every ``step``-th generator of ``next_uniforms``, from the ``first``, on a stream."""
    for word in range(first, STATE_WORDS, step):
        state[word] = _bits(seed, uint64(stream * STATE_WORDS + word - first))


@inlined
def select(
    totals: Vector,
    running: np.ndarray,
    start: uint64,
    num_vectors: int,
    first: float32,
    second: float32,
) -> uint64:
    """Draw from weights folded into a vector's columns: pick a column, then a place down it.

    Args:
        totals: The sum of each column.
        running: From ``start``, the columns' running sums after each vector of weights.
        start: Where the running sums begin.
        num_vectors: How many vectors the weights fill.
        first: The uniform that picks the column.
        second: The uniform that picks within it.
    """
    # Counting down every column at once has no branch to mispredict, as a search would.
    target, passed, depths = totals * repeat(second), repeat(0), local(WIDTH, np.uint32)
    for vector in range(num_vectors - 1):
        passed = count_passed(passed, load(running, start + uint64(vector * WIDTH)), target)
    vectors.store_counters(depths, uint64(0), passed)
    column = vectors.pick(totals, first)
    return column + uint64(depths[column]) * uint64(WIDTH)


@inlined
def draw_topic(
    word_topic: np.ndarray,
    alpha: np.ndarray,
    counts: np.ndarray,
    word: int,
    running: np.ndarray,
    seed: uint64,
    counter: int,
) -> uint64:
    """A token's topic under fixed topics, given its document's other ``counts``."""
    width, totals = len(alpha), repeat(0)
    for k in range(0, width, WIDTH):
        totals = totals + (load(alpha, k) + load(counts, k)) * load(word_topic, word * width + k)
        vectors.store(running, k, totals)
    first, second = uniforms(seed, uint64(counter))
    return select(totals, running, uint64(0), width // WIDTH, first, second)
