"""The loops that put tokens in the order of a sweep. None needs memory beyond its result."""

import numba
import numpy as np


@numba.njit(cache=True)
def count(ids: np.ndarray, size: int) -> np.ndarray:
    """As ``np.bincount``, which would first copy the ids to 64 bits."""
    counts = np.zeros(size, np.int32)
    for id_ in ids:
        counts[id_] += 1
    return counts


@numba.njit(cache=True)
def sort_into_tiles(
    words: np.ndarray,
    row_starts: np.ndarray,
    row_lanes: np.ndarray,
    word_blocks: np.ndarray,
    num_lanes: int,
    slot_places: np.ndarray,
    slot_rows: np.ndarray,
    slot_words: np.ndarray,
) -> np.ndarray:
    """Fill the slots by cell, then row, with a word's repeats together. Returns cell offsets."""
    offsets = np.zeros(num_lanes * num_lanes + 1, np.int32)
    for row, lane in enumerate(row_lanes):
        for word in words[row_starts[row] : row_starts[row + 1]]:
            offsets[lane * num_lanes + word_blocks[word] + 1] += 1
    for cell in range(num_lanes * num_lanes):
        offsets[cell + 1] += offsets[cell]
    cursors = offsets.copy()
    repeats, next_slot = np.zeros_like(word_blocks), np.zeros_like(word_blocks)
    for row, lane in enumerate(row_lanes):
        own = words[row_starts[row] : row_starts[row + 1]]
        for word in own:
            repeats[word] += 1
        for place, word in enumerate(own):
            if repeats[word]:
                cell = lane * num_lanes + word_blocks[word]
                next_slot[word] = cursors[cell]
                cursors[cell] += repeats[word]
                repeats[word] = 0
            slot = next_slot[word]
            slot_places[slot], slot_rows[slot], slot_words[slot] = place, row, word
            next_slot[word] += 1
    return offsets


@numba.njit(cache=True)
def sort_by_cell(cells: np.ndarray, num_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts the tokens by cell, and where each cell starts."""
    offsets = np.zeros(num_cells + 1, np.int32)
    for cell in cells:
        offsets[cell + 1] += 1
    for cell in range(num_cells):
        offsets[cell + 1] += offsets[cell]
    cursors = offsets.copy()
    order = np.empty(len(cells), np.int32)
    for token, cell in enumerate(cells):
        order[cursors[cell]] = token
        cursors[cell] += 1
    return order, offsets


@numba.njit(cache=True)
def fill_steps(tokens: np.ndarray, offsets: np.ndarray, lone_word: np.ndarray) -> np.ndarray:
    """Give each lane, step by step, a token from a block that no other lane is using.

    A block of one word has a word factor of 1 whatever its counts, so lanes may share it.
    """
    num_blocks = len(lone_word)
    num_lanes = (len(offsets) - 1) // num_blocks
    cursors = offsets.copy()
    left = offsets[num_blocks::num_blocks] - offsets[:-1:num_blocks]
    latest_block = np.arange(num_lanes) * num_blocks // num_lanes
    used_in_step = np.full(num_blocks, -1)
    steps: list[np.ndarray] = []
    unplaced = len(tokens)
    while unplaced:
        step = np.full(num_lanes, -1, np.int32)
        for turn in range(num_lanes):
            lane = (turn + len(steps)) % num_lanes
            block = latest_block[lane]
            for _ in range(num_blocks if left[lane] else 0):
                block = block + 1 if block + 1 < num_blocks else 0
                cell = lane * num_blocks + block
                free = lone_word[block] or used_in_step[block] != len(steps)
                if free and cursors[cell] < offsets[cell + 1]:
                    step[lane] = tokens[cursors[cell]]
                    cursors[cell] += 1
                    left[lane] -= 1
                    unplaced -= 1
                    used_in_step[block], latest_block[lane] = len(steps), block
                    break
        steps.append(step)
    slots = np.empty((len(steps), num_lanes), np.int32)
    for number, step in enumerate(steps):
        for lane in range(num_lanes):
            slots[number, lane] = step[lane]
    return slots
