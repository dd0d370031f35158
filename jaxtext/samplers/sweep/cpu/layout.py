"""The order in which the numba sweeps visit the tokens.

Words are dealt to blocks, and blocks to groups. Rows are cut into as many runs. A run and a group
meet in a tile, and tiles that share neither can go to different threads. Within a tile, tokens come
in steps of up to eight that share no row and no block, so that they can be drawn together.

A group's blocks lie together in the tables, and so do a block's words: two threads that write to
the same cache lines are slower than one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.cpu.vectors import WIDTH
from jaxtext.samplers.sweep.ordering import balance_bins, count
from jaxtext.samplers.sweep.settings import PseudoCounts, assignment_dtype

# With this many blocks and rows to choose from, nearly every step is full.
_BLOCKS_PER_GROUP = 32
_OPEN_ROWS = 16
_TOKENS_PER_BLOCK = 1000
_TOKENS_PER_TILE = 2**14
_FLOAT32_WHOLE_NUMBERS = 2**24
_BYTE_TOPICS = 256


class Slots(NamedTuple):
    """The tokens in the order of a sweep: by run, then group, then step.

    Attributes:
        tokens: Each slot's row, shifted left by ``word_bits``, and its word's place. Then zeros.
        word_bits: The bits that a word takes.
        word_blocks: The block of the word at each place.
        steps: The slots in each step.
        tile_slots: The first slot of each run and group, then the end.
        tile_steps: The same for the steps.
        num_groups: Also the number of runs.
    """

    tokens: np.ndarray
    word_bits: np.uint64
    word_blocks: np.ndarray
    steps: np.ndarray
    tile_slots: np.ndarray
    tile_steps: np.ndarray
    num_groups: int


@dataclass(frozen=True)
class Layout:
    """The slots, and what it takes to find their tokens in the corpus again.

    Attributes:
        method: One of ``NUMBA_METHODS``.
        words: The corpus's tokens.
        offsets: Where each row's tokens start, then the end.
        word_places: Where each word of the vocabulary is in the tables.
        word_sizes: The tokens of the word at each place, with its pseudo-counts.
        block_words: How many words each block has.
        runs: The first row of each run, then the end.
        pseudo: The word prior beyond beta. It sits in the word and block tables, as tokens that
            never move, so the sweeps need not know of it.
    """

    method: str
    num_topics: int
    words: np.ndarray
    offsets: np.ndarray
    word_places: np.ndarray
    word_sizes: np.ndarray
    block_words: np.ndarray
    runs: np.ndarray
    slots: Slots
    pseudo: PseudoCounts | None

    @property
    def width(self) -> int:
        """Columns of the count tables: the topics, padded where they fill vectors."""
        return self.num_topics + (self.method != "across") * (-self.num_topics % WIDTH)

    @property
    def chains_per_pack(self) -> int:
        return WIDTH if self.method == "across" else 1

    def over_runs(self, work: Callable[[int, slice, np.ndarray, np.ndarray], object]) -> None:
        """Call ``work(run, tokens, order, steps)``. A run has the same range of slots and tokens.

        ``order`` gives each slot's place in that range. It is worked out anew, which takes about
        as long as a sweep, because keeping it would take half as much memory again.
        """
        slots, blocks = self.slots, np.arange(len(self.block_words))
        groups = (blocks * slots.num_groups // len(blocks)).astype(np.uint32)
        word_blocks = slots.word_blocks[self.word_places]
        word_groups = groups[word_blocks]
        # A lone word's factor is 1 whatever its counts, so any number of its tokens may meet.
        ranks = (blocks % 64).astype(np.uint64)
        word_masks = ((self.block_words > 1).astype(np.uint64) << ranks)[word_blocks]
        open_rows = 1 if self.method == "sparse" else _OPEN_ROWS

        def order_run(run: int) -> None:
            offsets = self.offsets[self.runs[run] : self.runs[run + 1] + 1]
            tokens = slice(offsets[0], offsets[-1])
            words, offsets = self.words[tokens], offsets - offsets[0]
            by_group = np.empty(len(words), np.int32)
            starts = np.zeros((len(offsets) - 1) * slots.num_groups + 1, np.int32)
            scratch = np.zeros((2, len(word_groups)), np.int32)
            _sort_by_group(words, offsets, word_groups, slots.num_groups, scratch, by_group, starts)
            order = np.empty(len(words), np.intp)
            steps = np.zeros(len(words) + slots.num_groups, np.uint8)
            cursors = np.zeros((2, open_rows), np.int64)
            _fill_steps(
                words, by_group, starts, word_masks, slots.num_groups, cursors, order, steps
            )
            del by_group
            work(run, tokens, order, steps)

        for_each(order_run, slots.num_groups, len(self.words))

    def in_slot_order(self, values: np.ndarray) -> np.ndarray:
        """Chains x tokens, from the order of the corpus."""
        result = np.empty(values.shape, values.dtype)
        self.over_runs(
            lambda _, own, order, __: np.copyto(result[:, own], values[:, own].take(order, 1))
        )
        return result

    def in_corpus_order(self, values: np.ndarray) -> np.ndarray:
        """The reverse of ``in_slot_order``."""
        result = np.empty(values.shape, assignment_dtype(self.num_topics))

        def scatter(run: int, tokens: slice, order: np.ndarray, steps: np.ndarray) -> None:
            for chain, own in zip(result[:, tokens], values[:, tokens], strict=True):
                chain[order] = own

        self.over_runs(scatter)
        return result


def default_blocks(method: str, num_tokens: int) -> int:
    """Enough for full steps and several threads, and large enough to mix like collapsed Gibbs."""
    num_groups = min(2 ** int(np.log2(max(num_tokens / _TOKENS_PER_TILE, 4)) / 2), 32)
    wanted = min(2 * num_groups, 16) if method == "sparse" else num_groups * _BLOCKS_PER_GROUP
    return max(min(wanted, num_tokens // _TOKENS_PER_BLOCK), 1)


def lay_out(
    corpus: Corpus, num_topics: int, method: str, num_blocks: int, pseudo: PseudoCounts | None
) -> Layout:
    """Plan a sweep over a corpus's tokens."""
    words, offsets, num_words = corpus.words, corpus.offsets.astype(np.int64), corpus.num_words
    word_sizes = count(words, num_words)
    loads, size = word_sizes.clip(1), len(words) / num_blocks
    if pseudo is not None:
        np.add.at(word_sizes, pseudo.words, pseudo.counts)
        size += pseudo.counts.sum()
    # The other sweeps count in float32, and keep a topic in a byte.
    largest = max(np.diff(offsets).max(), word_sizes.max() + size)
    if method != "sparse" and (largest > _FLOAT32_WHOLE_NUMBERS or num_topics > _BYTE_TOPICS):
        method, num_blocks = "sparse", min(num_blocks, default_blocks("sparse", len(words)))
    num_blocks = min(num_blocks, num_words)
    num_groups = max(num_blocks // _BLOCKS_PER_GROUP, min(num_blocks, 2))
    num_groups = num_blocks if method == "sparse" else num_groups
    # Bins go to the groups in turn, as the first hold the most frequent words.
    blocks = np.argsort(np.argsort(np.arange(num_blocks) % num_groups, kind="stable"))
    word_blocks = blocks.astype(np.uint32)[balance_bins(loads, num_blocks)]
    by_place = np.lexsort((-loads, word_blocks))
    word_blocks, places = word_blocks[by_place], np.argsort(by_place).astype(np.uint32)
    runs = np.searchsorted(offsets, np.linspace(0, len(words), num_groups + 1))
    runs[-1] = len(offsets) - 1
    word_bits = (num_words - 1).bit_length()
    dtype = np.uint32 if len(offsets) << word_bits < 2**32 else np.uint64
    # The sweeps look ahead, to fetch rows of the tables early.
    tokens, unknown = np.zeros(len(words) + 2 * WIDTH, dtype), np.empty(0)
    slots = Slots(tokens, np.uint64(word_bits), word_blocks, unknown, unknown, unknown, num_groups)
    sizes = word_sizes[by_place], np.bincount(word_blocks)
    layout = Layout(method, num_topics, words, offsets, places, *sizes, runs, slots, pseudo)
    tiles: list[list[np.ndarray]] = [[]] * num_groups

    def fill(run: int, span: slice, order: np.ndarray, steps: np.ndarray) -> None:
        rows = np.arange(runs[run], runs[run + 1], dtype=dtype) << word_bits
        own = np.repeat(rows, np.diff(offsets[runs[run] : runs[run + 1] + 1]))
        own |= places[words[span]]
        tokens[span] = own[order]
        ends = np.flatnonzero(steps[: np.count_nonzero(steps) + num_groups] == 0)
        tiles[run] = [tile[tile > 0] for tile in np.split(steps[: ends[-1]], ends[:-1])]

    layout.over_runs(fill)
    steps = [tile for run in tiles for tile in run]
    slots = slots._replace(
        steps=np.concatenate(steps[:1] if method == "sparse" else steps),
        tile_slots=np.cumsum([0, *(tile.sum() for tile in steps)], dtype=np.uint64),
        tile_steps=np.cumsum([0, *map(len, steps)], dtype=np.uint64),
    )
    return replace(layout, slots=slots)


@compiled()
def _sort_by_group(
    words: np.ndarray,
    offsets: np.ndarray,
    word_groups: np.ndarray,
    num_groups: int,
    scratch: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Order the tokens by row, then group, with a word's repeats together."""
    for row in range(len(offsets) - 1):
        # Each entry counts its group's tokens, then is its next free place, and so ends at its end.
        first, place = row * num_groups + 1, offsets[row]
        for token in range(offsets[row], offsets[row + 1]):
            starts[first + word_groups[words[token]]] += 1
            scratch[0, words[token]] += 1
        for cell in range(first, first + num_groups):
            starts[cell], place = place, place + starts[cell]
        for token in range(offsets[row], offsets[row + 1]):
            word = words[token]
            cell, repeats = first + word_groups[word], scratch[0, word]
            free = starts[cell] if repeats else scratch[1, word]
            order[free], scratch[0, word], scratch[1, word] = token, 0, free + 1
            starts[cell] += repeats


@compiled()
def _fill_steps(
    words: np.ndarray,
    by_group: np.ndarray,
    starts: np.ndarray,
    word_masks: np.ndarray,
    num_groups: int,
    cursors: np.ndarray,
    order: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Go round a few open rows, taking each one's next token if its block is free in this step.

    An empty step ends each tile.
    """
    num_open, slot, step = cursors.shape[1], 0, 0
    for group in range(num_groups):
        cell, turn, size = group, 0, 1
        while size:
            used, size = np.uint64(0), 0
            for _ in range(num_open):
                turn = turn + 1 if turn + 1 < num_open else 0
                while cursors[0, turn] == cursors[1, turn] and cell + 1 < len(starts):
                    cursors[0, turn], cursors[1, turn] = starts[cell], starts[cell + 1]
                    cell += num_groups
                if cursors[0, turn] < cursors[1, turn]:
                    token = order[slot] = by_group[cursors[0, turn]]
                    free = not used & word_masks[words[token]]
                    used |= word_masks[words[token]]
                    cursors[0, turn] += free
                    slot, size = slot + free, size + free
                    if size == WIDTH:
                        break
            steps[step], step = size, step + 1
