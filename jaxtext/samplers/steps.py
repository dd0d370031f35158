"""Collapsed Gibbs sampling in a fixed number of steps, however large the corpus. Exact.

A *cell* is one word of one distribution over words. Drawing every cell's probability would free all
the tokens at once, but under a small prior a rare word could then hardly move. So the tokens are
dealt to a few steps, and the cells are gathered in blocks that no two tokens of a step share. Given
each block's mass ``m_b ~ Dirichlet(n_b + B_b)``, a cell c has the probability

    m_b * (n_c + B_c) / (n_b + B_b)        (counts without this token)

A cell that two tokens of a step do share is a block by itself, so its last factor is 1.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import Carry, HostOrDevice
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.random import invert_cdf

_OPEN_BLOCKS = 32


class Blocks(NamedTuple):
    """Each cell's block, and the prior counts of both."""

    of_cells: Int[HostOrDevice, " _cells"]
    cell_prior: Float[HostOrDevice, " _cells"]
    prior: Float[HostOrDevice, " _blocks"]


def deal(items: np.ndarray, num_steps: int) -> np.ndarray:
    """Steps x lanes, with neighbours in different steps; -1 is idle."""
    padded = np.pad(items.astype(np.int32), (0, -len(items) % num_steps), constant_values=-1)
    return padded.reshape(-1, num_steps).T.copy()


@compiled()
def _first_fit(
    cells: np.ndarray, bits: np.ndarray, owners: np.ndarray, order: np.ndarray, used: np.ndarray
) -> tuple[np.ndarray, int]:
    """Put each cell in a recent block of its owner that has none of its steps; -1 if it is lone."""
    steps, blocks, first, stop = used.copy(), np.zeros(len(order), np.int32), 0, 0
    for use, cell in enumerate(cells):
        if steps[cell] & bits[use]:
            blocks[cell] = -1
        steps[cell] |= bits[use]
    for place, cell in enumerate(order):
        if owners[cell] != owners[order[place - 1]]:
            first = stop
        if blocks[cell] == 0:
            block = max(first, stop - _OPEN_BLOCKS)
            while used[block] & steps[cell]:
                block += 1
            used[block] |= steps[cell]
            blocks[cell], stop = block, max(stop, block + 1)
    return blocks, stop


def gather_cells(
    cells: np.ndarray, steps: np.ndarray, owners: np.ndarray
) -> tuple[np.ndarray, int]:
    """Each cell's block, and how many blocks come before those of the lone cells.

    Args:
        cells: The cell of each use that a token may make of one.
        steps: The step of each use.
        owners: The distribution of each cell.
    """
    # Steps that share a bit are only kept apart without need.
    bits, order = np.int64(1) << steps % 63, np.argsort(owners, kind="stable")
    given = cells.astype(np.int32), bits, owners.astype(np.int32), order
    blocks, num_shared = _first_fit(*given, np.zeros(len(owners), np.int64))
    blocks[blocks < 0] = num_shared + np.arange(np.count_nonzero(blocks < 0))
    return blocks, num_shared


def redraw(
    key: PRNGKeyArray,
    choices: Int[Array, "_steps _lanes"],
    slots: HostOrDevice,
    options: Callable[[Array], Carry],
    counts: Carry,
    blocks: Blocks,
    masses: Float[Array, " _blocks"],
) -> tuple[Carry, Array]:
    """The counts of the cells and of the blocks, and each token's choice, after one sweep.

    ``options`` takes one step's ``slots``, and gives each token's cells, with -1 for none, and the
    weights that it brings to them.
    """

    def step(counts: Carry, given: Carry) -> tuple[Carry, Array]:
        (old, slots, uniforms), (by_cell, by_block) = given, counts
        cells, weights = options(slots)
        own, owners = jnp.arange(cells.shape[1]) == old[:, None], blocks.of_cells[cells]
        odds = by_cell[cells] - own + blocks.cell_prior[cells]
        odds /= by_block[owners] - own + blocks.prior[owners]
        new = invert_cdf(jnp.where(cells >= 0, weights * masses[owners] * odds, 0), uniforms)
        moved = jnp.take_along_axis(cells, jnp.stack([old, new], 1), 1, mode="clip")
        change = (moved >= 0) * jnp.array([-1, 1], jnp.int32)
        return (by_cell.at[moved].add(change), by_block.at[blocks.of_cells[moved]].add(change)), new

    uniforms = jax.random.uniform(key, choices.shape, jnp.float32)
    given: Carry = choices, jnp.asarray(slots), uniforms
    return jax.lax.scan(step, counts, given)
