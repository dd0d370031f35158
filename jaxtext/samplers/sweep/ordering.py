"""The loops that put tokens in the order of a sweep. None needs memory beyond its result."""

import heapq

import numpy as np

from jaxtext import mapped
from jaxtext.ops.cpu.compiler import compiled

_CELLS_PER_PIECE = 2**17


def count(ids: np.ndarray, size: int) -> np.ndarray:
    """As ``np.bincount``, which would first copy all the ids to 64 bits. They may be a table."""
    counts: np.ndarray = np.zeros(size, np.int32 if ids.size < 2**31 else np.int64)
    step = -(-max(_CELLS_PER_PIECE, size) // max(ids[:1].size, 1))
    for first in range(0, len(ids), step):
        counts += np.bincount(ids[first : first + step].astype(np.intp).ravel(), minlength=size)
        mapped.release(ids[first : first + step])
    return counts


def balance_bins(sizes: np.ndarray, num_bins: int) -> np.ndarray:
    """The bin of each item, largest first into the emptiest bin."""
    loads = [(0, number) for number in range(num_bins)]
    bins = np.empty(len(sizes), np.int32)
    order = np.argsort(-sizes, kind="stable")
    for item, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        load, bins[item] = emptiest = loads[0]
        heapq.heapreplace(loads, (load + size, emptiest[1]))
    return bins


@compiled()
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


@compiled()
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
