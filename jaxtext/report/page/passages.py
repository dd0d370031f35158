"""The passage of a document that best shows an entry, with its words coloured."""

import unicodedata
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from jaxtext.analysis.blocks import words_of
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.text.tokenizer import UNSPACED
from jaxtext.ops.tables import best
from jaxtext.report.page.copies import Copies
from jaxtext.report.page.headings import document_id, heading
from jaxtext.report.page.values import Json

# From word ids to their colours: 0 for none, 1 for the entry on show, 2 or 3 for others.
Colours = Callable[[np.ndarray], np.ndarray]

_PASSAGE_CHARACTERS = 480
_OPENING_CHARACTERS = 80
_MAX_PASSAGES = 2500
_MAX_PER_ENTRY = 5
_MAX_CANDIDATES = 2000
_MAX_COPIES = 10
_CHARACTERS_HELD = 1_200_000
_CHARACTERS_HELD_EACH = 1200, 8000
_CHARACTERS_SEARCHED = 8_000_000
_MAX_SEARCHED_EACH = 20_000
_LONGEST_PHRASE = 4
_BLANK_LINE = regex.compile(r"\n[^\S\n]*+\n")
_PIECES = regex.compile(rf"(?V1){UNSPACED}\p{{M}}*+|[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]++")


class _Located(NamedTuple):
    """Some text, and where each of its known words starts and stops."""

    text: str
    starts: np.ndarray
    stops: np.ndarray
    words: np.ndarray
    is_whole: bool


def _plain(piece: str) -> str:
    return (piece if piece.isascii() else unicodedata.normalize("NFKC", piece)).casefold()


def _window(text: str, start: int, size: int) -> tuple[int, int]:
    """About ``size`` characters from about ``start``, cut between words where there are spaces."""
    if begin := int(max(min(start, len(text) - size), 0)):
        begin = max(text.find(" ", begin, begin + 19) + 1, begin)
    end = begin + size
    return begin, len(text) if end >= len(text) else max(text.rfind(" ", end - 20, end), end - 20)


def _coloured(located: _Located, slots: np.ndarray, begin: int, end: int) -> list[str | int]:
    text, starts, stops, *_ = located
    pieces: list[str | int] = []
    for token in np.flatnonzero((starts >= begin) & (stops <= end) & (slots > 0)):
        before, word = text[begin : starts[token]], text[starts[token] : stops[token]]
        pieces += [before, 0, word, int(slots[token])]
        begin = stops[token]
    return [*pieces, text[begin:end], 0] if begin < end else pieces


class Passages:
    """Passages for the entries of one section, within a budget that they share."""

    def __init__(self, corpus: Corpus, num_entries: int) -> None:
        self.corpus = corpus
        self.copies = Copies(corpus)
        self.per_entry = int(np.clip(_MAX_PASSAGES // max(num_entries, 1), 1, _MAX_PER_ENTRY))
        total = self.per_entry * max(num_entries, 1)
        self._reach = min(_CHARACTERS_SEARCHED // total, _MAX_SEARCHED_EACH)
        self._context = int(np.clip(_CHARACTERS_HELD // total, *_CHARACTERS_HELD_EACH))
        self._spellings: dict[int, tuple[str, ...]] = {}

    def strongest(
        self, docs: np.ndarray, scores: np.ndarray, n: int | None = None
    ) -> list[tuple[int, Json]]:
        """The documents that score highest, each with the copies of it that it stands for."""
        groups = self.copies.groups(docs[best(scores, _MAX_CANDIDATES)], n or self.per_entry)
        return [(doc, self._copies(rest) if rest else {}) for doc, *rest in groups]

    def _copies(self, docs: list[int]) -> Json:
        names = [document_id(self.corpus, doc) for doc in docs[:_MAX_COPIES]]
        return {"numCopies": len(docs), "copies": names}

    def of(self, doc: int, colours: Colours) -> Json:
        """A document's heading and passage, and the text ``before`` and ``after`` that.

        Each of the three alternates text and its colour. ``cut`` says whether there is yet more,
        at the start and at the end.
        """
        located = self._in_text(doc) or self._in_tokens(doc)
        text, slots = located.text, colours(located.words)
        hits, start = located.starts[slots == 1], 0
        if len(hits):
            held = np.searchsorted(hits, hits + _PASSAGE_CHARACTERS - 40) - np.arange(len(hits))
            start = hits[held.argmax()] - 20
        # So near the start, a passage would repeat the end of its title.
        begin, end = _window(text, start * (start > _OPENING_CHARACTERS), _PASSAGE_CHARACTERS)
        first, last = _window(text, begin - self._context // 3, self._context)
        bounds = min(first, begin), begin, end, max(last, end)
        before, pieces, after = (_coloured(located, slots, *span) for span in pairwise(bounds))
        cut = [bounds[0] > 0, bounds[-1] < len(text) or not located.is_whole]
        parts = {"before": before, "pieces": pieces, "after": after, "cut": cut}
        return heading(self.corpus, doc, begin) | parts

    def _in_tokens(self, doc: int) -> _Located:
        whole = words_of(self.corpus, doc)
        words = whole[: self._reach // 8]
        spellings = [self.corpus.vocabulary[word][:80] for word in words]
        sizes = np.array([len(spelling) for spelling in spellings], int)
        stops = np.cumsum(sizes + 1) - 1
        return _Located(" ".join(spellings), stops - sizes, stops, words, len(words) == len(whole))

    def _in_text(self, doc: int) -> _Located | None:
        """Find the document's own words in its text by spelling, which needs no tokeniser."""
        if self.corpus.texts is None:
            return None
        whole, own = self.corpus.texts[doc], words_of(self.corpus, doc)
        paragraphs = (" ".join(part.split()) for part in _BLANK_LINE.split(whole[: self._reach]))
        text, name = (
            " \n".join(filter(None, paragraphs)),
            " ".join(str(self.corpus.ids[doc]).split()),
        )
        is_title = " " in name or whole.partition("\n")[0].strip() == name
        if is_title and len(text) > len(name) + 20 and text.startswith(name):
            # The id is the title, and stands above the passage.
            text = text[len(name) :].lstrip(" \n.:")
        known = {self._spelling(w): w for w in np.unique(own[: self._reach]).tolist()}
        longest = {key[0]: len(key) for key in sorted(known, key=len) if key}
        matches = list(_PIECES.finditer(text))
        pieces = tuple(_plain(match[0]) for match in matches)
        spans, free = [], 0
        for place, piece in enumerate(pieces):
            if place >= free and piece in longest:
                for size in range(min(longest[piece], len(pieces) - place), 0, -1):
                    if (word := known.get(pieces[place : place + size])) is not None:
                        free = place + size
                        spans.append((matches[place].start(), matches[free - 1].end(), word))
                        break
        # A tokeniser that rewrites words, as a stemmer does, leaves little to find.
        expected = len(own[: len(whole)]) * min(self._reach / max(len(whole), 1), 1)
        if not spans or len(spans) < expected / 3:
            return None
        starts, stops, words = np.array(spans).T
        return _Located(text, starts, stops, words, len(whole) <= self._reach)

    def _spelling(self, word: int) -> tuple[str, ...]:
        if word not in self._spellings:
            pieces = _PIECES.findall(self.corpus.vocabulary[word])
            self._spellings[word] = tuple(map(_plain, pieces[: 2 * _LONGEST_PHRASE]))
        return self._spellings[word]
