"""The words that a corpus left out, and the table that lists them beside those it kept."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxtext.corpus.duplicates import digest
from jaxtext.corpus.lazy import Coded, Numbers, Strings
from jaxtext.corpus.text.counts import count_matrix
from jaxtext.corpus.text.tokenizer import GAP, STOP_WORD, TOO_SHORT
from jaxtext.corpus.text.tokens import Tokens

if TYPE_CHECKING:
    import pandas as pd

# For each word, how many of its tokens went, and why.
Dropped = dict[str, tuple[int, str]]
DroppedWords = Mapping[str, tuple[int, str]]
TOO_RARE, TOO_COMMON = "too rare", "too common"
FEW_DOCUMENTS, OVER_LIMIT = "in too few documents", "beyond max_words"
FORM_OF = "form of "
# Reasons that keep a word out however often new documents use it.
DELIBERATE = STOP_WORD, TOO_SHORT, TOO_COMMON
# Reasons that more documents may remove.
PRUNED = TOO_RARE, FEW_DOCUMENTS, OVER_LIMIT


class PackedDropped(DroppedWords):
    """The dropped words of a large corpus, which may be millions, in arrays."""

    def __init__(self, words: Strings, counts: Numbers, reasons: Coded) -> None:
        if not len(words) == len(counts) == len(reasons):
            raise ValueError("the dropped words and their counts differ in number.")
        self.words, self.counts, self.reasons = words, counts, reasons

    @classmethod
    def of(cls, dropped: DroppedWords) -> "PackedDropped":
        """The same words, with those of one reason together."""
        if isinstance(dropped, PackedDropped):
            return dropped
        counts = np.fromiter((count for count, _ in dropped.values()), np.int64)
        reasons, words = Coded.of(reason for _, reason in dropped.values()), list(dropped)
        order = np.argsort(reasons.codes, kind="stable")
        spellings = Strings.of(map(words.__getitem__, order))
        return cls(spellings, Numbers(counts[order]), reasons.take(order))

    def with_reasons(self, reasons: Sequence[str]) -> "PackedDropped":
        """Only the words that went for one of these."""
        is_wanted = np.array([reason in reasons for reason in self.reasons.values], bool)
        rows = np.flatnonzero(is_wanted[self.reasons.codes])
        return PackedDropped(self.words.take(rows), self.counts.take(rows), self.reasons.take(rows))

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        digests = np.fromiter(map(_digest, self.words), np.uint64, len(self))
        return np.sort(digests), np.argsort(digests)

    def __getitem__(self, word: str) -> tuple[int, str]:
        (digests, rows), wanted = self._index, np.uint64(_digest(word))
        for row in rows[digests.searchsorted(wanted) : digests.searchsorted(wanted, "right")]:
            if self.words[row] == word:
                return self.counts[row], self.reasons[row]
        raise KeyError(word)

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def values(self) -> Iterator[tuple[int, str]]:  # type: ignore[override]
        return zip(self.counts, self.reasons, strict=True)

    def items(self) -> Iterator[tuple[str, tuple[int, str]]]:  # type: ignore[override]
        return zip(self.words, self.values(), strict=True)


def _digest(word: str) -> int:
    return digest(word.encode(errors="surrogatepass"))


class Pruning(NamedTuple):
    """The limits that a corpus's words had to meet, and that later words must meet too."""

    min_count: int = 0
    min_docs: int = 1
    max_doc_fraction: float = 1.0
    max_words: int | None = None

    @classmethod
    def of(
        cls, min_count: int, min_docs: int, max_doc_fraction: float, max_words: int | None
    ) -> "Pruning":
        """The limits as plain numbers, which a file can hold."""
        most = None if max_words is None else int(max_words)
        return cls(int(min_count), int(min_docs), float(max_doc_fraction), most)

    def with_those_of(self, other: "Pruning") -> "Pruning":
        """The stricter of each pair of limits."""
        least = max(self.min_count, other.min_count), max(self.min_docs, other.min_docs)
        most = min(filter(None, [self.max_words, other.max_words]), default=None)
        return Pruning(*least, min(self.max_doc_fraction, other.max_doc_fraction), most)

    def reasons(self, tokens: Tokens, documents: np.ndarray | None = None) -> list[str]:
        """Why each word goes, if it does. ``documents`` gives offsets if rows are sentences."""
        counts, spell = tokens.word_counts(), tokens.vocabulary
        reasons = np.full(len(counts), "", object)
        if self.min_docs > 1 or self.max_doc_fraction < 1:
            offsets = tokens.offsets if documents is None else tokens.offsets[documents]
            spread = document_counts(tokens._replace(offsets=offsets))
            reasons[spread < self.min_docs] = FEW_DOCUMENTS
            reasons[spread / max(len(offsets) - 1, 1) > self.max_doc_fraction] = TOO_COMMON
        reasons[counts < self.min_count] = TOO_RARE
        if self.max_words is not None:
            kept = np.flatnonzero(reasons == "").tolist()
            kept.sort(key=lambda word: (-counts[word], spell[word]))
            reasons[kept[self.max_words :]] = OVER_LIMIT
        return reasons.tolist()


def note(dropped: Dropped, word: str, count: int, reason: str) -> None:
    """Add to a word's dropped tokens. Its first reason stands."""
    if count and word != GAP:
        before, reason = dropped.get(word, (0, reason))
        dropped[word] = before + count, reason


def without(
    tokens: Tokens, reasons: Sequence[str], dropped: Dropped, *, is_last: bool = False
) -> Tokens:
    """The tokens less the words that have a reason to go, which are noted.

    The last step in making a corpus also sorts the words, and may overwrite the tokens.
    """
    if not is_last and not any(reasons):
        return tokens
    words, counts = tokens.vocabulary, tokens.word_counts().tolist()
    for word, count, reason in compress(zip(words, counts, reasons, strict=True), reasons):
        note(dropped, word, count, reason)
    kept = [number for number, reason in enumerate(reasons) if not reason]
    if is_last:
        kept.sort(key=words.__getitem__)
    mapping = np.full(len(words), -1, np.int32)
    mapping[kept] = np.arange(len(kept))
    return tokens.renumbered(mapping, tuple(map(words.__getitem__, kept)), overwrite=is_last)


def respelled(tokens: Tokens, spell: Callable[[str], str], dropped: Dropped) -> Tokens:
    """The tokens with each word in another spelling, which may merge several."""
    index: dict[str, int] = {}
    numbers = []
    for word, count in zip(tokens.vocabulary, tokens.word_counts().tolist(), strict=True):
        numbers.append(index.setdefault(spelling := spell(word), len(index)))
        if spelling != word:
            note(dropped, word, count, FORM_OF + spelling)
    return tokens.renumbered(np.array(numbers, np.int32), tuple(index))


def join_dropped(parts: Iterable[DroppedWords | None]) -> Dropped:
    """The sum of the parts. Slices of one corpus share its list, which counts once."""
    total: Dropped = {}
    seen: list[DroppedWords] = []
    for part in parts:
        if part and not any(part is other or part == other for other in seen):
            seen.append(part)
            for word, (count, reason) in part.items():
                note(total, word, count, reason)
    return total


def document_counts(tokens: Tokens) -> np.ndarray:
    """How many rows each word is in."""
    counts = np.zeros(len(tokens.vocabulary), np.int64)
    for block in tokens.blocks():
        np.add.at(counts, count_matrix(block).indices, 1)
    return counts


def word_table(tokens: Tokens, dropped: DroppedWords) -> "pd.DataFrame":
    """The table of ``Corpus.word_table``."""
    import pandas as pd

    kept, dropped = set(tokens.vocabulary), dict(dropped.items())
    gone = [word for word in dropped if word not in kept]
    partly = (dropped.get(word, (0, FORM_OF))[1] for word in tokens.vocabulary)
    columns = {
        "count": np.array([*tokens.word_counts(), *(dropped[word][0] for word in gone)], np.int64),
        "documents": pd.array([*document_counts(tokens), *[None] * len(gone)], "Int64"),
        "kept": np.arange(len(kept) + len(gone)) < len(kept),
        "reason": ["" if why.startswith(FORM_OF) else f"in some documents, {why}" for why in partly]
        + [dropped[word][1] for word in gone],
    }
    table = pd.DataFrame(columns, pd.Index([*tokens.vocabulary, *gone], name="word"))
    return table.sort_values(["kept", "count", "word"], ascending=[False, False, True])
