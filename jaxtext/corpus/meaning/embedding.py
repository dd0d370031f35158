"""Making a corpus's embeddings, and checking those that a user brings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxtext._terminal import progress_bar
from jaxtext.corpus.meaning import encoders
from jaxtext.corpus.meaning.cache import Cache
from jaxtext.corpus.meaning.encoders import Encoder, PathLike

MAX_DIMENSIONS = 16_384
_CHARACTERS_AT_ONCE = 100_000


class Origin(NamedTuple):
    """The encoder that made a corpus's embeddings, and its ``probe``."""

    encoder: Encoder | str
    probe: np.ndarray

    @classmethod
    def of(cls, encoder: Encoder | PathLike) -> "Origin":
        """For a user's own call, which may download a model."""
        opened = encoders.open_encoder(encoder, download=True)
        return cls(encoders.as_encoder(encoder), encoders.probe(opened))

    def embed(
        self, texts: Sequence[str], *, cache: bool = False, progress: bool | None = None
    ) -> np.ndarray:
        """Texts x dimensions. A blank text has zeros, and copies of a text have one vector."""
        encoder = encoders.open_encoder(self.encoder)
        encoders.check_same(encoder, self.probe)
        stored = Cache(
            self.encoder if cache and isinstance(self.encoder, str) else None, self.probe
        )
        # Texts of like length share a batch, which then needs little padding.
        distinct = sorted({text for text in texts if text.strip()}, key=lambda x: (len(x), x))
        vectors = np.zeros((len(distinct) + 1, len(self.probe)), np.float32)
        batches = np.cumsum([len(text) for text in distinct]) // _CHARACTERS_AT_ONCE
        ends = [*np.flatnonzero(np.diff(batches)) + 1, len(distinct)]
        shown = progress if len(ends) > 1 else False
        with progress_bar(0, len(distinct), shown, "Embedding") as report:
            for start, end in zip([0, *ends], ends, strict=False):
                known = stored.get(distinct[start:end])
                for place, vector in known.items():
                    vectors[start + place] = vector
                if rows := [row for row in range(start, end) if row - start not in known]:
                    missing = [distinct[row] for row in rows]
                    vectors[rows] = encoders.embed(encoder, missing)
                    stored.put(missing, vectors[rows])
                report(end)
        places = {text: row for row, text in enumerate(distinct)}
        return vectors[[places.get(text, -1) for text in texts]]


def as_embeddings(values: object, size: int) -> np.ndarray:
    """A read-only table of float32, with a row for each document."""
    try:
        with np.errstate(over="ignore"):
            table = np.asarray(values, np.float32)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(
            f"embeddings must be a dense array of numbers, with rows of one length ({error})."
        ) from error
    if table.ndim != 2 or len(table) != size or not 2 <= table.shape[1] <= MAX_DIMENSIONS:
        raise ValueError(
            f"embeddings must have a row for each of the {size:,} documents, in their order, and "
            f"2 to {MAX_DIMENSIONS:,} columns, but have the shape {table.shape}."
        )
    if len(bad := np.flatnonzero(~np.isfinite(table.sum(1, dtype=float)))):
        raise ValueError(
            f"{len(bad):,} embeddings hold NaN or infinity, the first in row {bad[0]}: make them "
            "again, or give zeros for a document that has none."
        )
    if table.flags.writeable and (table is values or table.base is not None):
        table = table.copy()  # The caller's array may change.
    table.flags.writeable = False
    return table
