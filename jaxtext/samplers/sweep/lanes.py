"""Ordering tokens, once and on the host, so that many can be updated at the same time.

Rows (documents) are assigned to lanes and words to blocks. Given the block masses, tokens that
share neither a lane nor a block are independent.

The fused sweep cuts the blocks into segments, which it takes at the same time.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Int, Integer

from jaxtext.ops import backend
from jaxtext.ops.arrays import HostOrDevice, owners_and_ranks
from jaxtext.samplers.sweep.ordering import balance_bins, count, fill_steps, sort_by_cell
from jaxtext.samplers.sweep.shares import Share

# Smaller blocks would mix more slowly, and a sweep lasts as long as its longest segment.
TOKENS_PER_SEGMENT = 1024
_TOKENS_PER_LANE = 2000
_WEIGHTS_PER_STEP = 2**26
_VECTOR_WIDTH = 16
# A GPU reads memory 32 bytes at a time.
_FUSED_WIDTH_STEP = 8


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


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class SweepOrder:
    """Tokens in the order of a sweep.

    Slots are steps x lanes for the plain methods. For the fused sweep they are flat, sorted by
    block and then by word.

    Attributes:
        places: Each slot's token: its corpus position, or -1 in an idle slot. In flat slots, to
            save memory, its position in its row.
        rows: The row of each slot: the document, or whatever else owns the mixture.
        words: The word of each slot. The fused sweep has it from its segments instead.
        word_blocks: The block of each word.
        split_rows: Rows too long for one lane. Their mixtures must be drawn, not collapsed.
        row_starts: With flat slots, the corpus position of each row's first token.
        segments: For the fused sweep, what each group of threads takes.
        share: If these tokens are one device's part of the corpus, which part.
        method: One of ``JAX_METHODS``.
    """

    places: Integer[HostOrDevice, "*slots"]
    rows: Int[HostOrDevice, "*slots"]
    words: Integer[HostOrDevice, "*slots"] | None
    word_blocks: Int[HostOrDevice, " words"]
    split_rows: Int[HostOrDevice, " split"] | None = None
    row_starts: Int[HostOrDevice, " rows+1"] | None = None
    segments: Segments | None = None
    share: Share | None = None
    method: str = field(metadata={"static": True})
    num_tokens: int = field(metadata={"static": True})
    num_rows: int = field(metadata={"static": True})
    num_blocks: int = field(metadata={"static": True})
    num_topics: int = field(metadata={"static": True})

    @property
    def tokens(self) -> HostOrDevice:
        """The corpus position of each slot's token; -1 in an idle slot."""
        return self.places if self.row_starts is None else self.row_starts[self.rows] + self.places

    @property
    def num_words(self) -> int:
        return len(self.word_blocks)

    @property
    def draws_topics(self) -> bool:
        """Whether a sweep draws the topics' words, instead of summing them out within blocks."""
        return self.method == "blocked" or self.share is not None

    @property
    def width(self) -> int:
        """Columns of the count tables: the topics, padded to whole vectors."""
        if self.method == "fused":
            return self.num_topics + -self.num_topics % _FUSED_WIDTH_STEP
        if self.num_topics <= _VECTOR_WIDTH:
            return self.num_topics
        return -(-self.num_topics // _VECTOR_WIDTH) * _VECTOR_WIDTH


def default_lanes(method: str, num_tokens: int, num_topics: int) -> int:
    """As many lanes as pay, while blocks stay large enough to mix like collapsed Gibbs."""
    if method == "fused":
        return max(num_tokens // TOKENS_PER_SEGMENT, 1)
    on_cpu = not backend.on_accelerator()
    if method == "blocked":
        return min(num_tokens, 1024 if on_cpu else min(2**16, _WEIGHTS_PER_STEP // num_topics))
    return min(max(num_tokens // _TOKENS_PER_LANE, 1), 128 if on_cpu else 1024)


def lay_out(
    rows: np.ndarray,
    words: np.ndarray,
    *,
    num_rows: int,
    num_words: int,
    num_topics: int,
    method: str,
    num_lanes: int,
) -> SweepOrder:
    """Plan a sweep over tokens with these words and these rows, which must ascend."""
    row_sizes, word_sizes = count(rows, num_rows), count(words, num_words)
    if method == "fused":
        size = -(-len(words) // num_lanes)
        rare = word_sizes[word_sizes <= size]
        num_blocks = max(-(-int(rare.sum()) // size), min(len(rare), 1))
        word_blocks = block_rare_words(word_sizes, size + 1, num_blocks)
        return in_segments(rows, words, word_blocks, num_rows, num_topics, size)
    places: np.ndarray
    if method == "blocked":
        num_blocks, word_blocks, split_rows = 1, np.zeros(num_words, np.int32), None
        order = np.arange(len(words), dtype=np.int32)
        places = np.pad(order, (0, -len(words) % num_lanes), constant_values=-1)
    else:
        num_blocks = 1 if num_lanes == 1 else 2 * num_lanes
        word_blocks = balance_bins(word_sizes, num_blocks)
        pieces, split_rows = _split_long_rows(rows, row_sizes, num_lanes)
        places = schedule(pieces, words, word_blocks, num_lanes, num_blocks)
    places = places.reshape(-1, num_lanes)
    return SweepOrder(
        places=places,
        rows=rows[places],
        words=words[places],
        word_blocks=word_blocks,
        split_rows=split_rows,
        method=method,
        num_tokens=len(words),
        num_rows=num_rows,
        num_blocks=num_blocks,
        num_topics=num_topics,
    )


def block_rare_words(word_sizes: np.ndarray, frequent: int, num_blocks: int) -> np.ndarray:
    """Each word's block: rare words share the first ``num_blocks``, and others get one each."""
    rare = word_sizes < frequent
    word_blocks = (num_blocks + np.cumsum(~rare) - 1).astype(np.int32)
    word_blocks[rare] = balance_bins(word_sizes[rare], num_blocks)
    return word_blocks


def in_segments(
    rows: np.ndarray,
    words: np.ndarray,
    word_blocks: np.ndarray,
    num_rows: int,
    num_topics: int,
    size: int = TOKENS_PER_SEGMENT,
) -> SweepOrder:
    """Plan the fused sweep over these blocks. A lone word is cut into pieces of ``size``."""
    (order, segments), row_sizes = cut(words, word_blocks, size), count(rows, num_rows)
    rows, row_starts = rows[order], np.append(0, row_sizes).cumsum(dtype=np.int32)
    order -= row_starts[rows]
    return SweepOrder(
        places=order.astype(np.uint16 if row_sizes.max() <= 2**16 else np.int32),
        rows=rows,
        row_starts=row_starts,
        words=None,
        word_blocks=word_blocks,
        segments=segments,
        method="fused",
        num_tokens=len(words),
        num_rows=num_rows,
        num_blocks=int(word_blocks.max()) + 1,
        num_topics=num_topics,
    )


def schedule(
    rows: np.ndarray, words: np.ndarray, word_blocks: np.ndarray, num_lanes: int, num_blocks: int
) -> np.ndarray:
    """Steps x lanes of token numbers, with no row or block twice in a step; -1 is idle."""
    cells = balance_bins(np.bincount(rows), num_lanes)[rows] * num_blocks + word_blocks[words]
    lone_word = np.bincount(word_blocks, minlength=num_blocks)[:num_blocks] == 1
    return fill_steps(*sort_by_cell(cells, num_lanes * num_blocks), lone_word)


def _split_long_rows(
    rows: np.ndarray, sizes: np.ndarray, num_lanes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Cut up each row that would keep its lane busy long after the others have finished."""
    share = -(-len(rows) // num_lanes)
    long = sizes > 1.5 * share
    in_long = long[rows]
    pieces = rows.copy()
    pieces[in_long] = len(sizes) + np.arange(in_long.sum()) // max(share // 4, 1)
    return pieces, np.flatnonzero(long).astype(np.int32)
