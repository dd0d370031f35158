"""Large arrays that lie in files and are mapped into memory, so that only the part in use is there.

They are ordinary NumPy arrays. Code that passes over one works in blocks and releases each block
after use. Small arrays stay in memory, and releasing them does nothing.
"""

import errno
import math
import mmap
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import DTypeLike

LARGE_BYTES = 2**24
BLOCK_BYTES = 2**23

# The system maps the neighbours of a page that is read, up to a huge page of them.
_NEIGHBOURS = 2**21
_folders: list[Path] = []


class _Map(mmap.mmap):
    """A shared mapping. Pages that are dropped from it stay in its file."""


def is_large(n_bytes: float) -> bool:
    """Whether an array of this size belongs in a file."""
    return n_bytes > LARGE_BYTES


def folder() -> Path:
    """Where the unnamed files of large arrays are made."""
    return _folders[-1] if _folders else Path(tempfile.gettempdir())


@contextmanager
def working_beside(output: Path | None) -> Iterator[None]:
    """Make the files of large arrays where the output has room, unless TMPDIR names a folder."""
    parent = output and output.expanduser().absolute().parent
    is_chosen = parent and "TMPDIR" not in os.environ and os.access(parent, os.W_OK)
    _folders.append(parent if parent and is_chosen else folder())
    try:
        yield
    finally:
        _folders.pop()


def zeros(shape: int | Sequence[int], dtype: DTypeLike, only: slice = slice(None)) -> np.ndarray:
    """A new array. A large one lies in an unnamed file, which vanishes with it.

    If ``only`` a range of the last axis will be written, the rest takes no room on disk.
    """
    size = (math.prod(shape) if isinstance(shape, Sequence) else shape) * np.dtype(dtype).itemsize
    if not is_large(size):
        return np.zeros(shape, dtype)
    with _room(), tempfile.TemporaryFile(dir=folder()) as file:
        file.truncate(size)
        array = np.ndarray(shape, dtype, _Map(file.fileno(), 0))
        rows = [array] if only == slice(None) else array.reshape(-1, array.shape[-1])[:, only]
        # Writing to a mapped page that a full disk cannot hold would kill the process.
        for row in rows if hasattr(os, "posix_fallocate") else ():
            if row.size:
                os.posix_fallocate(file.fileno(), row.ctypes.data - array.ctypes.data, row.nbytes)
        return array


def whole(file: IO[bytes]) -> np.ndarray:
    """The bytes of an open file, read-only. They outlive the file's closing and its name."""
    content = _Map(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.ndarray(len(content), np.uint8, content)


def _map_of(array: object) -> _Map | None:
    while isinstance(array, np.ndarray):
        array = array.base
    return array if isinstance(array, _Map) else None


def is_mapped(array: object) -> bool:
    """Whether an array, or the array that it is a view of, lies in a file."""
    return _map_of(array) is not None


def release(*arrays: np.ndarray) -> None:
    """Give back the memory that mapped arrays, or views of them, hold. Their values stay."""
    for array in arrays:
        if (content := _map_of(array)) is None or not array.size or not hasattr(content, "madvise"):
            continue
        origin = np.frombuffer(content, np.uint8).ctypes.data
        low, high = (address - origin for address in byte_bounds(array))
        low = max(low - _NEIGHBOURS, 0) // mmap.PAGESIZE * mmap.PAGESIZE
        content.madvise(mmap.MADV_DONTNEED, low, min(high + _NEIGHBOURS, len(content)) - low)


def spans(length: int, item_bytes: float) -> Iterator[slice]:
    """Cut ``length`` items, each of which takes so many bytes, into blocks."""
    step = max(int(BLOCK_BYTES / max(item_bytes, 1)), 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def document_spans(
    offsets: np.ndarray, document_bytes: float = 8, token_bytes: float = 8
) -> Iterator[tuple[slice, slice]]:
    """Blocks of whole documents, as a slice of the documents and a slice of their tokens."""
    most_tokens = max(int(BLOCK_BYTES / token_bytes), 1)
    most_documents = max(int(BLOCK_BYTES / max(document_bytes, 1)), 1)
    first, n_documents = 0, len(offsets) - 1
    while first < n_documents:
        edges = offsets[first : first + most_documents + 1]
        start = int(edges[0])
        end = min(start + most_tokens, int(edges[-1]))
        count = max(int(np.searchsorted(edges, edges.dtype.type(end), "right")) - 1, 1)
        yield slice(first, first + count), slice(start, int(edges[count]))
        release(edges[: count + 1])
        first += count


def blocks(array: np.ndarray) -> Iterator[np.ndarray]:
    """An array's values in C order, as flat blocks. Each is released when the next is taken."""
    if array.ndim > 1 and not array.flags.c_contiguous and array.nbytes > BLOCK_BYTES:
        for row in array:
            yield from blocks(row)
        return
    flat = array.reshape(-1)
    for span in spans(flat.size, flat.itemsize):
        yield flat[span]
        release(flat[span])
    release(array)


def assign(target: np.ndarray, values: np.ndarray) -> None:
    """``target[...] = values``, block by block, for a contiguous target of the same size."""
    if not target.flags.c_contiguous or target.size != values.size:
        raise ValueError("The target must be contiguous, and as large as the values.")
    flat, start = target.reshape(-1), 0
    for block in blocks(values):
        flat[start : start + block.size] = block
        release(flat[start : start + block.size])
        start += block.size


def copy(array: np.ndarray, dtype: DTypeLike | None = None) -> np.ndarray:
    """A copy, which lies in a file if it is large."""
    result = zeros(array.shape, array.dtype if dtype is None else dtype)
    assign(result, array)
    return result


class Growing:
    """A flat array that is written block by block, and moves to a file once it is large."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._held: list[np.ndarray] = []
        self._file: IO[bytes] | None = None
        self.size = 0

    def append(self, values: np.ndarray) -> None:
        """Add values at the end."""
        self._held.append(np.array(values, self._dtype, order="C").reshape(-1))
        self.size += values.size
        if is_large(self.size * self._dtype.itemsize):
            with _room():
                self._file = self._file or tempfile.TemporaryFile(dir=folder())  # noqa: SIM115
                self._file.writelines(block.data for block in self._held)
                self._file.flush()
            self._held.clear()

    def finish(self) -> np.ndarray:
        """The whole array, which can be changed in place. Nothing can be appended after this."""
        if self._file is None:
            return np.concatenate([np.zeros(0, self._dtype), *self._held])
        with self._file as file:
            return np.ndarray(self.size, self._dtype, _Map(file.fileno(), 0))

    def __del__(self) -> None:
        if self._file is not None:
            self._file.close()


@contextmanager
def _room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(
            error.errno,
            f"The disk of {folder()} has no room for the working files of a large corpus: "
            "free some space, or set TMPDIR to a folder on a larger disk.",
        ) from error
