"""The words that a corpus left out, and the table that lists them beside those it kept."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxtext.corpus.text.counts import count_matrix
from jaxtext.corpus.text.tokenizer import GAP, STOP_WORD, TOO_SHORT
from jaxtext.corpus.text.tokens import Tokens

if TYPE_CHECKING:
    import pandas as pd

# For each word, how many of its tokens went, and why.
Dropped = dict[str, tuple[int, str]]
TOO_RARE, TOO_COMMON = "too rare", "too common"
FEW_DOCUMENTS, OVER_LIMIT = "in too few documents", "beyond max_words"
FORM_OF = "form of "
# Reasons that keep a word out however often new documents use it.
DELIBERATE = STOP_WORD, TOO_SHORT, TOO_COMMON
# Reasons that more documents may remove.
PRUNED = TOO_RARE, FEW_DOCUMENTS, OVER_LIMIT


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


def without(tokens: Tokens, reasons: Sequence[str], dropped: Dropped) -> Tokens:
    """The tokens less the words that have a reason to go, which are noted."""
    if not any(reasons):
        return tokens
    rows = list(zip(tokens.vocabulary, tokens.word_counts().tolist(), reasons, strict=True))
    for word, count, reason in rows:
        if reason:
            note(dropped, word, count, reason)
    return tokens.translate([word for word, _, reason in rows if not reason])


def respelled(tokens: Tokens, spell: Callable[[str], str], dropped: Dropped) -> Tokens:
    """The tokens with each word in another spelling, which may merge several."""
    index: dict[str, int] = {}
    numbers = []
    for word, count in zip(tokens.vocabulary, tokens.word_counts().tolist(), strict=True):
        numbers.append(index.setdefault(spelling := spell(word), len(index)))
        if spelling != word:
            note(dropped, word, count, FORM_OF + spelling)
    return Tokens(np.array(numbers, np.int32)[tokens.words], tokens.offsets, tuple(index))


def join_dropped(parts: Iterable[Dropped | None]) -> Dropped:
    """The sum of the parts. Slices of one corpus share its list, which counts once."""
    total: Dropped = {}
    seen: list[Dropped] = []
    for part in parts:
        if part and not any(part is other or part == other for other in seen):
            seen.append(part)
            for word, (count, reason) in part.items():
                note(total, word, count, reason)
    return total


def document_counts(tokens: Tokens) -> np.ndarray:
    """How many rows each word is in."""
    return np.bincount(count_matrix(tokens).indices, minlength=len(tokens.vocabulary))


def word_table(tokens: Tokens, dropped: Dropped) -> "pd.DataFrame":
    """The table of ``Corpus.word_table``."""
    import pandas as pd

    kept = set(tokens.vocabulary)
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
