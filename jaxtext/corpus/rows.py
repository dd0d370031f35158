"""Rows of unequal lengths that lie end to end in a flat array, with their offsets beside it."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import DTypeLike

from jaxtext import mapped

# Reading a row maps its neighbours too, so scattered rows are released after this many.
_RUNS_AT_ONCE = 256


class GrowingRows:
    """Rows that are written block by block, and move to files once they are large."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._values, self._offsets = mapped.Growing(dtype), mapped.Growing(np.int64)
        self._offsets.append(np.zeros(1, np.int64))

    def __len__(self) -> int:
        return self._offsets.size - 1

    @property
    def size(self) -> int:
        """The number of values in all rows."""
        return self._values.size

    def append(self, values: np.ndarray, offsets: np.ndarray) -> None:
        """Add rows, whose offsets start at 0."""
        self._offsets.append(offsets[1:].astype(np.int64) + self.size)
        self._values.append(values)

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """The values and the offsets."""
        return self._values.finish(), self._offsets.finish()


def slice_rows(
    values: np.ndarray, offsets: np.ndarray, start: int, stop: int
) -> tuple[np.ndarray, np.ndarray]:
    """A view of the values of consecutive rows, and their offsets from 0."""
    edges = offsets[start : max(start, stop) + 1]
    return values[edges[0] : edges[-1]], edges - edges[0]


def row_blocks(values: np.ndarray, offsets: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows in blocks, as ``slice_rows`` gives them. Each is released when the next is taken."""
    for rows, items in mapped.document_spans(offsets, 128):
        yield slice_rows(values, offsets, rows.start, rows.stop)
        mapped.release(values[items])


def take_rows(
    values: np.ndarray, offsets: np.ndarray, rows: np.ndarray | slice
) -> tuple[np.ndarray, np.ndarray]:
    """The values and offsets of the chosen rows. A slice must have no step, and copies nothing."""
    if isinstance(rows, slice):
        return slice_rows(values, offsets, rows.start, rows.stop)
    starts, ends = offsets[rows], offsets[rows + 1]
    taken = np.concatenate([[0], np.cumsum(ends - starts)])
    result, filled = mapped.zeros(int(taken[-1]), values.dtype), 0
    is_first = starts != np.r_[-1, ends[:-1]]
    starts, ends = starts[is_first], ends[np.roll(is_first, -1)]
    step, released = max(mapped.BLOCK_BYTES // values.itemsize, 1), 0
    for number, (start, end) in enumerate(zip(map(int, starts), map(int, ends), strict=True)):
        for low in range(start, end, step):
            run = values[low : min(low + step, end)]
            result[filled : filled + len(run)] = run
            filled += len(run)
            if filled - released >= step or number % _RUNS_AT_ONCE == 0:
                mapped.release(values, result[released:filled])
                released = filled
    mapped.release(values, offsets, result)
    return result, taken


def everywhere(condition: Callable[..., np.ndarray], *arrays: np.ndarray) -> bool:
    """Whether a condition holds at every place of flat arrays of one length, block by block."""
    return all(condition(*parts).all() for parts in zip(*map(_blocks, arrays), strict=True))


def _blocks(array: np.ndarray) -> Iterator[np.ndarray]:
    for span in mapped.spans(len(array), 4):
        yield array[span]
        mapped.release(array[span])
