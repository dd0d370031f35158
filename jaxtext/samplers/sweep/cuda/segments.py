"""Cutting a corpus into the segments that the fused sweep takes at the same time."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxtext.ops.arrays import HostOrDevice, owners_and_ranks
from jaxtext.samplers.sweep.ordering import count, sort_by_cell

# Smaller blocks would mix more slowly, and a sweep lasts as long as its longest segment.
TOKENS_PER_SEGMENT = 1024


class Segments(NamedTuple):
    """Slots sorted by block and then by word. A run is one word's slots in one segment.

    Attributes:
        table: Each segment's first slot, its stop, its first run, and whether its block has only
            one word. The longest come first, so that those which share a warp end together.
        runs: Each run's word, and its stop.
    """

    table: Int[HostOrDevice, "segments 4"]
    runs: Int[HostOrDevice, "runs 2"]


def cut(words: np.ndarray, word_blocks: np.ndarray, size: int) -> tuple[np.ndarray, Segments]:
    """The token in each slot, and the segments: whole blocks, or up to ``size`` of a lone word."""
    by_block = np.argsort(word_blocks, kind="stable")
    ranks = np.argsort(by_block).astype(np.int32)
    places, offsets = sort_by_cell(ranks[words], len(ranks))
    lone = count(word_blocks, word_blocks.max() + 1)[word_blocks[by_block]] == 1
    sizes = np.diff(offsets)
    pieces = np.where(lone, -(-sizes // size), sizes > 0)
    rank, piece = owners_and_ranks(pieces)
    stops = offsets[rank] + sizes[rank] * (piece + 1) // pieces[rank]
    firsts = np.flatnonzero(lone[rank] | (np.diff(word_blocks[by_block[rank]], prepend=-1) > 0))
    edges = np.r_[0, stops][np.r_[firsts, len(rank)]]
    table = np.c_[edges[:-1], edges[1:], firsts, lone[rank[firsts]]]
    table = table[np.argsort(-np.diff(edges), kind="stable")]
    return places, Segments(table.astype(np.int32), np.c_[by_block[rank], stops].astype(np.int32))
