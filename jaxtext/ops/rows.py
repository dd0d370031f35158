"""Working through a tall table in pieces, so that no temporary is as large as the table."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jaxtext.ops import backend

ROWS_AT_ONCE = 4096

Tables = TypeVar("Tables")


def in_pieces(function: Callable[[Array], Tables], table: Array) -> Tables:
    """``function(table)``, for a function whose results have a row for each row alone.

    ``lax.map`` with a batch size gives the same results, but copies the whole table. An
    accelerator takes the table whole: it fuses the temporaries away, and pays for every step.
    """
    if len(table) <= ROWS_AT_ONCE or backend.on_accelerator():
        return function(table)

    def fill(number: Array, results: Tables) -> Tables:
        # JAX clamps the start, so the last piece overlaps the one before.
        start = number * ROWS_AT_ONCE
        piece = function(jax.lax.dynamic_slice_in_dim(table, start, ROWS_AT_ONCE))
        return jax.tree.map(
            lambda whole, part: jax.lax.dynamic_update_slice_in_dim(whole, part, start, 0),
            results,
            piece,
        )

    empty = jax.tree.map(jnp.zeros_like, jax.eval_shape(function, table))
    return jax.lax.fori_loop(0, -(-len(table) // ROWS_AT_ONCE), fill, empty)
