"""Every chain's topics and count tables, laid out for the numba sweeps.

Chains come in packs: of one, or of a vector's worth for the sweep across chains, where spare places
repeat the first chains. A table is packs x rows x width x chains in a pack.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.threads import in_parallel
from jaxtext.ops.cpu.vectors import aligned
from jaxtext.samplers.sweep.cpu.layout import Layout, Slots


class Tables(NamedTuple):
    """Each slot's topic, as packs x slots x chains in a pack, and its tallies."""

    topics: np.ndarray
    row: np.ndarray
    word: np.ndarray
    block: np.ndarray


class Factors(NamedTuple):
    """What one sweep is given, in the layout of the tables.

    Attributes:
        seeds: Packs x chains.
        mixtures: The rows' prior, or their drawn mixtures. One row may serve them all.
        collapsed: Whether the rows' counts are to be added to ``mixtures``.
        masses: Each topic's mass on each block.
        betas: Packs x chains.
        block_priors: Packs x blocks x chains: each block's sum of the word prior.
    """

    seeds: np.ndarray
    mixtures: np.ndarray
    collapsed: bool
    masses: np.ndarray
    betas: np.ndarray
    block_priors: np.ndarray


class Counts:
    """The tables of some chains. ``row``, ``word`` and ``block`` are chains x rows x topics.

    The last two include the layout's pseudo-counts, and ``word`` is in the order of its places.
    """

    def __init__(self, assignments: np.ndarray, layout: Layout) -> None:
        self.layout, self.num_chains = layout, len(assignments)
        size, is_sparse = layout.chains_per_pack, layout.method == "sparse"
        num_packs = -(-self.num_chains // size)
        self._chains = np.arange(num_packs * size).reshape(-1, size) % self.num_chains
        kind = np.uint16 if is_sparse else np.uint8
        topics = np.empty((num_packs, assignments.shape[1], size), kind)
        layout.to_slots([assignments[chain] for chain in self._chains.flat], _places(topics))
        sizes = len(layout.offsets) - 1, len(layout.word_sizes), len(layout.block_words)
        row_dtype, word_dtype = layout.count_dtypes
        kinds = zip(sizes, (row_dtype, word_dtype, word_dtype), strict=True)
        tallies = (aligned((num_packs, n, layout.width, size), dtype) for n, dtype in kinds)
        tables = Tables(topics, *tallies)
        in_parallel(lambda *packs: _tally(tables, layout.slots, *packs), num_packs, topics.size)
        if (pseudo := layout.pseudo) is not None:
            places = layout.word_places[pseudo.words]
            for word, topic, count in zip(places, pseudo.topics, pseudo.counts, strict=True):
                tables.word[:, word, topic] += count
                tables.block[:, layout.slots.word_blocks[word], topic] += count
        self.tables = tables

    def _by_chain(self, array: np.ndarray) -> np.ndarray:
        return np.moveaxis(array, -1, 1).reshape(-1, *array.shape[1:-1])[: self.num_chains]

    @property
    def row(self) -> np.ndarray:
        return self._by_chain(self.tables.row[:, :, : self.layout.num_topics])

    @property
    def word(self) -> np.ndarray:
        return self._by_chain(self.tables.word[:, :, : self.layout.num_topics])

    @property
    def block(self) -> np.ndarray:
        return self._by_chain(self.tables.block[:, :, : self.layout.num_topics])

    def topic_word(self) -> np.ndarray:
        """Chains x topics x words, in the order of the vocabulary."""
        return self.word[:, self.layout.word_places].swapaxes(1, 2)

    def in_packs(self, by_chain: np.ndarray) -> np.ndarray:
        """Values of the chains, with the chains of each pack on the last axis."""
        if self.layout.chains_per_pack == 1:
            return by_chain[..., None]
        return np.ascontiguousarray(np.moveaxis(by_chain[self._chains], 1, -1))

    def as_table(self, values: np.ndarray) -> np.ndarray:
        """Chains x rows x topics, in the layout of the tables."""
        (num_packs, size), (_, num_rows, num_topics) = self._chains.shape, values.shape
        table = aligned((num_packs, num_rows, self.layout.width, size))
        table[:, :, :num_topics] = self.in_packs(values)
        return table

    def assignments(self) -> np.ndarray:
        """Chains x tokens: the topics in corpus order."""
        return self.layout.in_corpus_order(_places(self.tables.topics)[: self.num_chains])


def _places(topics: np.ndarray) -> list[np.ndarray]:
    """The topics at each place of each pack, as views."""
    return [place for pack in topics for place in pack.T]


@compiled()
def _tally(tables: Tables, slots: Slots, first: int, stop: int) -> None:
    topics, n_d, n_w, n_b = tables
    mask = (uint64(1) << slots.word_bits) - uint64(1)
    for pack in range(first, stop):
        for run, first_row in enumerate(slots.runs[:-1]):
            edges = slots.tile_slots[run * slots.num_groups :]
            for slot in range(edges[0], edges[slots.num_groups]):
                token = uint64(slots.tokens[slot])
                row, word = uint64(first_row) + (token >> slots.word_bits), token & mask
                for chain in range(topics.shape[2]):
                    topic = topics[pack, slot, chain]
                    n_d[pack, row, topic, chain] += 1
                    n_w[pack, word, topic, chain] += 1
                    n_b[pack, slots.word_blocks[word], topic, chain] += 1
