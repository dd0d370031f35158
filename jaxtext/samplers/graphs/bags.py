"""Documents as counts of their distinct words, cut into rows of one length."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int
from scipy import sparse

from jaxtext.ops import backend
from jaxtext.ops.arrays import HostOrDevice

ROW_LENGTH = 32
_ROWS_PER_STEP_ON_CPU = 64


class Bags(NamedTuple):
    """Each document fills one or more rows; only its last is padded.

    Attributes:
        words: Steps x rows x places. Padding has the word one past the vocabulary.
        counts: The count in each place; 0 in padding.
        docs: Steps x rows: the document of each row.
        groups: Each document's flattened rows in groups, padded with -1.
        doc_groups: Each document's groups, likewise.
    """

    words: Int[HostOrDevice, "steps rows places"]
    counts: Float[HostOrDevice, "steps rows places"]
    docs: Int[HostOrDevice, "steps rows"]
    groups: Int[HostOrDevice, "groups size"]
    doc_groups: Int[HostOrDevice, "docs size"]


def _fill_rows(offsets: np.ndarray, row_length: int) -> tuple[np.ndarray, np.ndarray]:
    """The item in each place, or -1, when documents start new rows; and those rows' offsets."""
    sizes = np.diff(offsets)
    row_offsets = np.r_[0, np.cumsum(np.maximum(-(-sizes // row_length), 1))]
    shifts = np.repeat(row_offsets[:-1] * row_length - offsets[:-1], sizes)
    rows = np.full((row_offsets[-1], row_length), -1, np.int32)
    rows.ravel()[np.arange(offsets[-1]) + shifts] = np.arange(offsets[-1])
    return rows, row_offsets


def make_bags(counts: sparse.csr_array) -> Bags:
    """Lay out documents x words counts."""
    num_docs, num_words = counts.shape
    rows, offsets = _fill_rows(counts.indptr, ROW_LENGTH)
    num_steps = 1 if backend.on_accelerator() else -(-len(rows) // _ROWS_PER_STEP_ON_CPU)
    spare, size = -len(rows) % num_steps, math.ceil(math.sqrt(np.diff(offsets).max()))
    rows = np.pad(rows, ((0, spare), (0, 0)), constant_values=-1).reshape(num_steps, -1, ROW_LENGTH)
    docs = np.pad(np.repeat(np.arange(num_docs, dtype=np.int32), np.diff(offsets)), (0, spare))
    groups, group_offsets = _fill_rows(offsets, size)
    return Bags(
        np.append(counts.indices, num_words).astype(np.int32)[rows],
        np.append(counts.data, 0).astype(np.float32)[rows],
        docs.reshape(num_steps, -1),
        groups,
        _fill_rows(group_offsets, size)[0],
    )


def sum_by_document(
    score_rows: Callable[[Array, Array, Array], Array], bags: Bags
) -> Float[Array, "docs n"]:
    """Add up ``score_rows(words, counts, docs)``, which is rows x n, over each document.

    A float scatter-add would not be reproducible on a GPU, so rows are added in two rounds.
    """
    scores = jax.lax.map(lambda step: score_rows(*step), (bags.words, bags.counts, bags.docs))
    sums = scores.reshape(bags.docs.size, -1)
    for index in bags.groups, bags.doc_groups:
        sums = sums.at[index].get(mode="fill", fill_value=0, wrap_negative_indices=False).sum(1)
    return sums
