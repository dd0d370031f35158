"""Documents as counts of their distinct words, cut into rows of one length."""

from collections.abc import Callable
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy import sparse

from jaxtext.ops import backend
from jaxtext.ops.arrays import HostOrDevice

ROW_LENGTH = 32
_ROWS_PER_STEP, _ROWS_PER_STEP_ON_CPU = 2**15, 64


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Bags:
    """Each document fills one or more rows; only its last is padded.

    Attributes:
        words: Steps x rows x places. Padding has the word one past the vocabulary.
        counts: The count in each place; 0 in padding.
        docs: Steps x rows: the document of each row.
        first_rows: Where each document starts, in the flattened rows.
        num_doublings: Enough that 2 to this power rows span any document.
    """

    words: Int[HostOrDevice, "steps rows places"]
    counts: Float[HostOrDevice, "steps rows places"]
    docs: Int[HostOrDevice, "steps rows"]
    first_rows: Int[HostOrDevice, " docs"]
    num_doublings: int = field(metadata={"static": True})


def fill_rows(offsets: np.ndarray, row_length: int) -> tuple[np.ndarray, np.ndarray]:
    """Each item's flat place when documents start new rows, and those rows' offsets."""
    sizes = np.diff(offsets)
    row_offsets = np.r_[0, np.cumsum(np.maximum(-(-sizes // row_length), 1))]
    shifts = np.repeat(row_offsets[:-1] * row_length - offsets[:-1], sizes)
    return np.arange(offsets[-1]) + shifts, row_offsets


def make_bags(counts: sparse.csr_array) -> Bags:
    """Lay out documents x words counts."""
    num_docs, num_words = counts.shape
    places, offsets = fill_rows(counts.indptr, ROW_LENGTH)
    per_step = _ROWS_PER_STEP if backend.on_accelerator() else _ROWS_PER_STEP_ON_CPU
    num_steps = -(-offsets[-1] // per_step)
    shape = num_steps, -(-offsets[-1] // num_steps), ROW_LENGTH
    words, values = np.full(shape, num_words, np.int32), np.zeros(shape, np.float32)
    words.ravel()[places], values.ravel()[places] = counts.indices, counts.data
    docs = np.full(shape[:2], num_docs - 1, np.int32)
    docs.ravel()[: offsets[-1]] = np.repeat(np.arange(num_docs), np.diff(offsets))
    longest = np.bincount(docs.ravel()).max()
    return Bags(words, values, docs, offsets[:-1].astype(np.int32), int(longest - 1).bit_length())


def sum_by_document(
    score_rows: Callable[[Array, Array, Array], Array], bags: Bags
) -> Float[Array, "docs n"]:
    """Add up ``score_rows(words, counts, docs)``, which is rows x n, over each document.

    A float scatter-add would not be reproducible on a GPU, so rows are added by doubling.
    """
    scores = jax.lax.map(lambda step: score_rows(*step), (bags.words, bags.counts, bags.docs))
    docs = jnp.ravel(bags.docs)

    def add_later_rows(doubling: Array, sums: Array) -> Array:
        later = jnp.arange(len(docs)) + (1 << doubling)
        same = docs.at[later].get(mode="fill", fill_value=-1) == docs
        return sums + jnp.where(same[:, None], sums.at[later].get(mode="clip"), 0)

    sums = jax.lax.fori_loop(0, bags.num_doublings, add_later_rows, scores.reshape(len(docs), -1))
    return sums[bags.first_rows]
