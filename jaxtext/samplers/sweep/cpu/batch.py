"""The arrays that every numba sweep works on."""

from typing import NamedTuple

import numpy as np


class Batch(NamedTuple):
    """Several chains over one layout, with every table flattened.

    Each of the first nine arrays has a row a chain; the priors have one row if chains share them.
    Random numbers follow from the seed and the slot, so no draw depends on the threads.

    Attributes:
        topics: Each slot's topic.
        row_counts: Rows x width.
        word_counts: Words x width.
        block_counts: Blocks x width.
        seeds: One 64-bit number.
        masses: Blocks x width.
        mixtures: The rows' prior or drawn mixtures: width, or rows x width.
        betas: One number.
        block_priors: Each block's sum of the word prior.
        rows: Each slot's row.
        words: Each slot's word.
        offsets: Where each cell's slots start: lanes x blocks, and then the end.
        word_sizes: The tokens of each word.
    """

    topics: np.ndarray
    row_counts: np.ndarray
    word_counts: np.ndarray
    block_counts: np.ndarray
    seeds: np.ndarray
    masses: np.ndarray
    mixtures: np.ndarray
    betas: np.ndarray
    block_priors: np.ndarray
    rows: np.ndarray
    words: np.ndarray
    offsets: np.ndarray
    word_sizes: np.ndarray

    @property
    def num_lanes(self) -> int:
        """Also the number of blocks."""
        return self.block_priors.shape[1]

    @property
    def width(self) -> int:
        return self.masses.shape[1] // self.num_lanes
