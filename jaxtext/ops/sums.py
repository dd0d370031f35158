"""Sums of floats by segment, in a fixed order.

A GPU takes the terms of a scatter-add in any order, so its float sums vary from run to run. Here
each row of a table lists terms to gather and add, and the next table does so with those sums.
"""

from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxtext.ops.arrays import HostOrDevice, owners_and_ranks, take

Sums = tuple[Int[HostOrDevice, "... _sums _terms"], ...]
"""Tables of terms, counted from 1; 0 is padding. The last has a row for each segment."""

_MIN_WIDTH, _MAX_WIDTH = 8, 32


def plan_batches(sizes: np.ndarray) -> list[np.ndarray]:
    """Tables for each batch, whose segments lie end to end and have batches x segments sizes."""
    # Rows of the mean length keep each table within a few times the terms, however uneven.
    width, tables = int(np.clip(sizes.mean(), _MIN_WIDTH, _MAX_WIDTH)), []
    while True:
        last = sizes.max() <= width
        rows = np.ones_like(sizes) if last else -(-sizes // width)
        segments, ranks = owners_and_ranks(sizes.ravel())
        first_row, first_term = ((n.cumsum(1) - n).ravel()[segments] for n in (rows, sizes))
        table = np.zeros((len(sizes), rows.sum(1).max(), np.clip(sizes.max(), 1, width)), np.int32)
        places = segments // sizes.shape[1], first_row + ranks // width, ranks % width
        table[places] = 1 + first_term + ranks
        tables.append(table)
        if last:
            return tables
        sizes = rows


def plan_sums(segments: np.ndarray, num_segments: int, terms: np.ndarray | None = None) -> Sums:
    """Tables that add row ``terms[i]``, or else row i, into the sum ``segments[i]``."""
    order = np.argsort(segments, kind="stable")
    first, *later = (t[0] for t in plan_batches(np.bincount(segments, None, num_segments)[None]))
    return np.append(0, 1 + (order if terms is None else terms[order])).astype("i4")[first], *later


def add_up(values: Float[HostOrDevice, "_terms n"], sums: Sums) -> Float[Array, "_segments n"]:
    """The sum of each segment's rows of ``values``."""
    totals = jnp.asarray(values)
    for table in sums:
        # A column at a time, from a table that is made only once, is ten times as fast on a CPU.
        terms = jax.lax.optimization_barrier(jnp.pad(totals, ((1, 0), (0, 0))))
        totals = reduce(jnp.add, (take(terms, table[:, j]) for j in range(table.shape[1])))
    return totals
