"""Where a corpus's sentences lie, and what is known of each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from jaxtext import mapped
from jaxtext.corpus.lazy import Lazy, climbs, pick, settled
from jaxtext.corpus.metadata import Label, as_label, is_list, one_each
from jaxtext.corpus.text.tokens import gather_rows, offsets_of


def frozen_array(values: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """A read-only array that no caller can still write to."""
    array = np.asarray(values)
    if array.dtype == dtype and mapped.is_mapped(array):  # Only jaxtext itself maps arrays.
        array = array.view() if array.flags.writeable else array
    elif array.dtype != dtype or array.flags.writeable or array.base is not None:
        array = mapped.copy(array, dtype)
    array.flags.writeable = False
    return array


def checked_offsets(name: str, values: ArrayLike, end: int) -> np.ndarray:
    """Read-only offsets, which must climb from 0 to ``end``."""
    offsets = np.asarray(values)
    if offsets.ndim != 1 or offsets.dtype.kind not in "iu" or not climbs(offsets, end):
        raise ValueError(f"{name} must be whole numbers that climb from 0 to {end:,}.")
    return frozen_array(offsets, np.int64)


@dataclass(frozen=True, eq=False)
class Sentences:
    """The sentences of a corpus, in order.

    Attributes:
        offsets: Where each sentence starts in ``corpus.words``, then where the last ends.
        doc_offsets: The number of each document's first sentence, then the total.
        sections: Each sentence's section, or None if unknown.
        labels: Each sentence's label, or None if unknown.
        texts: Each sentence's text, if the texts were kept.
        domains: Each document's domain, if any was given.
    """

    offsets: np.ndarray
    doc_offsets: np.ndarray
    sections: Sequence[Label | None]
    labels: Sequence[Label | None]
    texts: Sequence[str] | None = None
    domains: Sequence[Label | None] | None = None

    def __post_init__(self) -> None:
        end = int(np.max(self.offsets, initial=0))
        offsets = checked_offsets("Sentence offsets", self.offsets, end)
        size = len(offsets) - 1
        doc_offsets = checked_offsets("Sentence doc_offsets", self.doc_offsets, size)
        checked: dict[str, object] = {"offsets": offsets, "doc_offsets": doc_offsets}
        for name in ("sections", "labels"):
            checked[name] = _single(name, one_each(name, getattr(self, name), size, "sentence"))
        if self.texts is not None:
            checked["texts"] = checked_texts(self.texts, size, "sentence")
        if self.domains is not None:
            domains = one_each("domains", self.domains, len(doc_offsets) - 1)
            checked["domains"] = _single("domains", domains)
        self.__dict__.update(checked)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return f"Sentences({len(self):,} in {len(self.doc_offsets) - 1:,} documents)"

    def __reduce__(self) -> tuple[type["Sentences"], tuple[object, ...]]:
        return Sentences, tuple(getattr(self, field.name) for field in fields(self))

    def _take(self, documents: np.ndarray | slice) -> "Sentences":
        if isinstance(documents, slice):
            documents = np.arange(documents.start, documents.stop)
        rows, doc_offsets = gather_rows(self.doc_offsets, documents)
        return Sentences(
            offsets_of(np.diff(self.offsets)[rows]),
            doc_offsets,
            pick(self.sections, rows),
            pick(self.labels, rows),
            self.texts and pick(self.texts, rows),
            self.domains and pick(self.domains, documents),
        )


def checked_texts(values: object, size: int, unit: str = "document") -> Sequence[object]:
    """A string for each document or sentence."""
    texts = settled(one_each("texts", values, size, unit))
    if not isinstance(texts, Lazy) and not all(isinstance(text, str) for text in texts):
        raise ValueError("texts must all be strings.")
    return texts


def _single(name: str, values: Iterable[object]) -> tuple[object, ...]:
    result = tuple(map(as_label, values))
    for value in result:
        if isinstance(value, tuple):
            raise ValueError(f"Each entry of {name} must be one name or None, not {value!r:.60}.")
    return result


def per_sentence(name: str, values: object, sizes: list[int]) -> tuple[object, ...]:
    """Flatten a list per document; None stands for all of a document's, or the corpus's."""
    documents = [None] * len(sizes) if values is None else one_each(name, values, len(sizes))
    flat: list[object] = []
    for row, (entries, size) in enumerate(zip(documents, sizes, strict=True)):
        if not is_list(entries) and as_label(entries) is None:
            entries = [None] * size
        flat += one_each(f"{name}[{row}]", entries, size, "sentence")
    return tuple(flat)
