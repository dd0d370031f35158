"""Finding the word ids of most chunks of a text without making a Python object of each.

A dict of a large vocabulary waits on the memory at every look-up. Arrays of look-ups overlap.
"""

from collections.abc import Callable, Sequence

import numpy as np

from jaxtext.corpus.text.tokens import offsets_of

_SLOT_BITS = 20
_LONGEST = 16
_SPACE = 32
# For each length, the bytes of a chunk's two halves that belong to it.
_MASKS = (255 * np.tri(_LONGEST + 1, _LONGEST, -1, np.uint8)).view(np.uint64).T.copy()
_MULTIPLIERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)


class ChunkCache:
    """The ids of short chunks that are one word. Each has one slot, which another may take."""

    def __init__(self) -> None:
        self._halves = np.zeros((2**_SLOT_BITS, 2), np.uint64)
        self._ids = np.zeros(2**_SLOT_BITS, np.int32)

    def index(
        self, rows: Sequence[bytes], look_up: Callable[[bytes], bytes]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The word ids and offsets of rows, in which only spaces part the chunks.

        ``look_up`` gives the packed ids of the chunks that are not known here, in their order.
        """
        text = b" ".join([b"", *rows, b" " * _LONGEST])
        # Spaces become zeros, so that a chunk differs from a shorter one and from an empty slot.
        shifted = np.frombuffer(text, np.uint8) ^ _SPACE
        is_filled = shifted != 0
        edges = np.flatnonzero(is_filled[1:] != is_filled[:-1]) + 1
        starts, lengths = edges[::2], edges[1::2] - edges[::2]
        windows = np.ndarray(len(text) - _LONGEST + 1, f"V{_LONGEST}", shifted, strides=1)
        halves = windows[starts].view(np.uint64).reshape(-1, 2)
        low, high = (halves[:, n] & _MASKS[n].take(lengths, mode="clip") for n in range(2))
        slots = ((low * _MULTIPLIERS[0] + high) * _MULTIPLIERS[1] >> (64 - _SLOT_BITS)).view(
            np.int64
        )
        held, words = self._halves.take(slots, 0), self._ids.take(slots)
        is_missed = (held[:, 0] != low) | (held[:, 1] != high) | (lengths > _LONGEST)
        missed = np.flatnonzero(is_missed)
        spans = zip(
            starts[missed].tolist(), (starts[missed] + lengths[missed]).tolist(), strict=True
        )
        packed = [look_up(text[start:end]) for start, end in spans]
        found = np.frombuffer(b"".join(packed), np.int32)
        sizes = np.fromiter(map(len, packed), np.int64) // 4
        fitting = np.flatnonzero((sizes == 1) & (lengths[missed] <= _LONGEST))
        fitting = fitting[np.unique(slots[missed[fitting]], return_index=True)[1]]
        new = missed[fitting]
        self._halves[slots[new]] = np.stack([low[new], high[new]], 1)
        self._ids[slots[new]] = found[offsets_of(sizes)[fitting]]
        firsts = starts.searchsorted(offsets_of([len(row) + 1 for row in rows]))
        if (sizes != 1).any():
            repeats = np.ones(len(words), np.int64)
            repeats[missed] = sizes
            words, is_missed = words.repeat(repeats), is_missed.repeat(repeats)
            firsts += offsets_of(sizes - 1)[missed.searchsorted(firsts)]
        words[is_missed] = found
        return words, firsts
