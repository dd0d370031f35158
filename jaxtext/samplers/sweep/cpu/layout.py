"""The order in which the numba sweeps visit the tokens.

Words are dealt to blocks, and blocks to groups. Rows are cut into as many bands. A band and a group
meet in a tile, and tiles that share neither can go to different threads. Within a tile, tokens come
in steps of up to eight that share no row and no block, so that they can be drawn together.

A large corpus's bands are cut further into runs, and so its tiles into parts. Rows are counted from
the start of their run, so a slot takes four bytes, and one run at a time is put in order.

A group's blocks lie together in the tables, and so do a block's words: two threads that write to
the same cache lines are slower than one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jaxtext import mapped
from jaxtext._terminal import task
from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.cpu.vectors import WIDTH
from jaxtext.samplers.sweep.ordering import balance_bins
from jaxtext.samplers.sweep.settings import PseudoCounts, assignment_dtype

# With this many blocks and rows to choose from, nearly every step is full.
_BLOCKS_PER_GROUP = 32
_OPEN_ROWS = 16
_TOKENS_PER_BLOCK = 1000
_TOKENS_PER_TILE = 2**14
_TOKENS_PER_RUN = 2**19
_FLOAT32_WHOLE_NUMBERS = 2**24
_BYTE_TOPICS = 256


class Slots(NamedTuple):
    """The tokens in the order of a sweep: by run, then group, then step.

    Attributes:
        tokens: Each slot's row in its run, shifted left by ``word_bits``, and its word's place.
            Then zeros.
        word_bits: The bits that a word takes.
        word_blocks: The block of the word at each place.
        steps: The slots in each step.
        tile_slots: The first slot of each run and group, then the end.
        tile_steps: The same for the steps.
        num_groups: Also the number of bands.
        runs: The first row of each run, then the end.
        band_runs: How many runs each band has.
    """

    tokens: np.ndarray
    word_bits: np.uint64
    word_blocks: np.ndarray
    steps: np.ndarray
    tile_slots: np.ndarray
    tile_steps: np.ndarray
    num_groups: int
    runs: np.ndarray
    band_runs: int


@compiled()
def locate(slots: Slots, part: int) -> tuple[np.uint64, np.uint64]:
    """A part's place in ``tile_slots``, and its first row. Parts follow ``over_tiles``' order."""
    number, size = part // slots.band_runs, slots.num_groups
    group = number % size
    run = (group + number // size) % size * slots.band_runs + part % slots.band_runs
    return np.uint64(run * size + group), np.uint64(slots.runs[run])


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
    slots: Slots
    pseudo: PseudoCounts | None

    @property
    def width(self) -> int:
        """Columns of the count tables: the topics, padded where they fill vectors."""
        return self.num_topics + (self.method != "across") * (-self.num_topics % WIDTH)

    @property
    def chains_per_pack(self) -> int:
        return WIDTH if self.method == "across" else 1

    @property
    def count_dtypes(self) -> tuple[np.dtype, np.dtype]:
        """Those of the rows' table, and of the words' and blocks'. They do not change the draws.

        Counting in float32 is quickest, but takes more memory and is exact only up to 2^24.
        """
        longest = np.diff(self.offsets).max()
        blocks = np.bincount(self.slots.word_blocks, self.word_sizes)
        if mapped.is_large(self.words.nbytes):
            return np.min_scalar_type(longest if longest < 2**16 else -(2**31)), np.dtype(np.int32)
        whole = self.method == "sparse" or max(longest, blocks.max()) > _FLOAT32_WHOLE_NUMBERS
        return (np.dtype(np.int32 if whole else np.float32),) * 2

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
            offsets = self.offsets[slots.runs[run] : slots.runs[run + 1] + 1]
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
            mapped.release(words)
            tick(len(words))

        with task("Ordering the tokens", len(self.words)) as tick:
            for_each(order_run, len(slots.runs) - 1, len(self.words))

    def to_slots(self, values: Sequence[np.ndarray], targets: Sequence[np.ndarray]) -> None:
        """Copy each chain's values from the order of the corpus into its target."""

        def gather(run: int, tokens: slice, order: np.ndarray, steps: np.ndarray) -> None:
            for own, target in zip(values, targets, strict=True):
                target[tokens] = own[tokens].take(order)
                mapped.release(own[tokens])

        self.over_runs(gather)

    def in_corpus_order(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """Chains x tokens, from each chain's values in the order of the slots."""
        result = mapped.zeros((len(values), len(self.words)), assignment_dtype(self.num_topics))

        def scatter(run: int, tokens: slice, order: np.ndarray, steps: np.ndarray) -> None:
            for chain, own in zip(result[:, tokens], values, strict=True):
                chain[order] = own[tokens]
                mapped.release(chain)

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
    word_sizes = corpus._word_counts.astype(np.int64)
    loads = word_sizes.clip(1)
    if pseudo is not None:
        np.add.at(word_sizes, pseudo.words, pseudo.counts)
    # The other sweeps keep a topic in a byte.
    if method != "sparse" and num_topics > _BYTE_TOPICS:
        method, num_blocks = "sparse", min(num_blocks, default_blocks("sparse", len(words)))
    num_blocks = min(num_blocks, num_words)
    num_groups = max(num_blocks // _BLOCKS_PER_GROUP, min(num_blocks, 2))
    num_groups = num_blocks if method == "sparse" else num_groups
    # Bins go to the groups in turn, as the first hold the most frequent words.
    blocks = np.argsort(np.argsort(np.arange(num_blocks) % num_groups, kind="stable"))
    word_blocks = blocks.astype(np.uint32)[balance_bins(loads, num_blocks)]
    by_place = np.lexsort((-loads, word_blocks))
    word_blocks, places = word_blocks[by_place], np.argsort(by_place).astype(np.uint32)
    word_bits = (num_words - 1).bit_length()
    runs = _cut_runs(offsets, num_groups, 2 ** (32 - word_bits))
    # The sweeps look ahead, to fetch rows of the tables early.
    tokens, unknown = np.zeros(len(words) + 2 * WIDTH, np.uint32), np.empty(0)
    tiling = num_groups, runs, (len(runs) - 1) // num_groups
    slots = Slots(tokens, np.uint64(word_bits), word_blocks, unknown, unknown, unknown, *tiling)
    sizes = word_sizes[by_place], np.bincount(word_blocks)
    if np.bincount(word_blocks, sizes[0]).max() >= 2**31:
        raise ValueError(
            "A word occurs over two billion times, which is more than a count can hold: "
            "drop the commonest words with stop_words or max_df."
        )
    layout = Layout(method, num_topics, words, offsets, places, *sizes, slots, pseudo)
    run_steps = [np.empty(0, np.uint8)] * (len(runs) - 1)
    part_sizes = np.zeros((2, len(runs) - 1, num_groups), np.uint64)

    def fill(run: int, span: slice, order: np.ndarray, steps: np.ndarray) -> None:
        lengths = np.diff(offsets[runs[run] : runs[run + 1] + 1])
        own = np.repeat(np.arange(len(lengths), dtype=np.uint32) << word_bits, lengths)
        own |= places[words[span]]
        tokens[span] = own[order]
        steps = steps[: np.count_nonzero(steps) + num_groups]
        starts = np.append(0, np.flatnonzero(steps == 0) + 1)
        part_sizes[0, run] = np.add.reduceat(steps, starts[:-1], dtype=np.uint64)
        part_sizes[1, run] = np.diff(starts) - 1
        if method != "sparse":
            run_steps[run] = steps[steps > 0]

    layout.over_runs(fill)
    tile_slots, tile_steps = (np.append(np.uint64(0), x.cumsum()) for x in part_sizes)
    steps = np.concatenate(run_steps)
    return replace(
        layout, slots=slots._replace(steps=steps, tile_slots=tile_slots, tile_steps=tile_steps)
    )


def _cut_runs(offsets: np.ndarray, num_bands: int, most_rows: int) -> np.ndarray:
    """Bands of equally many tokens, each cut into the same number of runs of equally many rows."""
    bands = np.searchsorted(offsets, np.linspace(0, offsets[-1], num_bands + 1))
    bands[-1] = len(offsets) - 1
    rows = np.diff(bands)
    size = int(max(-(-rows.max() // most_rows), -(-offsets[-1] // (num_bands * _TOKENS_PER_RUN))))
    return np.append(bands[:-1, None] + rows[:, None] * np.arange(size) // size, bands[-1])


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
