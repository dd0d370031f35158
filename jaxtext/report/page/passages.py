"""The passage of a document that best shows an entry, with its words coloured."""

import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.sentences.places import sentences_of
from jaxtext.report.page.values import Json, clipped

# From word ids to their colours: 0 for none, 1 for the entry on show, 2 or 3 for others.
Colours = Callable[[np.ndarray], np.ndarray]

_PASSAGE_CHARACTERS = 480
_MAX_PASSAGES = 2500
_MAX_PER_ENTRY = 5
_CHARACTERS_SEARCHED = 8_000_000
_MAX_SEARCHED_EACH = 20_000
_LONGEST_PHRASE = 4
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_PIECES = regex.compile(rf"(?V1){_UNSPACED}\p{{M}}*+|[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]++")


class _Located(NamedTuple):
    """Some text, and where each of its known words starts and stops."""

    text: str
    starts: np.ndarray
    stops: np.ndarray
    words: np.ndarray
    is_whole: bool


def _plain(piece: str) -> str:
    return (piece if piece.isascii() else unicodedata.normalize("NFKC", piece)).casefold()


def sentence_text(corpus: Corpus, row: int, max_words: int | None = None) -> str:
    """A sentence as it was written, or failing that its tokens."""
    sentences = sentences_of(corpus)
    if sentences.texts is not None:
        return sentences.texts[row]
    words = corpus.words[sentences.offsets[row] : sentences.offsets[row + 1]]
    return " ".join(corpus.vocabulary[word] for word in words[:max_words])


class Passages:
    """Passages for the entries of one section, within a budget that they share."""

    def __init__(self, corpus: Corpus, num_entries: int) -> None:
        self.corpus = corpus
        self.per_entry = int(np.clip(_MAX_PASSAGES // max(num_entries, 1), 1, _MAX_PER_ENTRY))
        total = self.per_entry * max(num_entries, 1)
        self._reach = min(_CHARACTERS_SEARCHED // total, _MAX_SEARCHED_EACH)
        self._spellings: dict[int, tuple[str, ...]] = {}

    def of(self, doc: int, colours: Colours) -> Json:
        """A document's heading and passage. ``pieces`` alternates text and its colour."""
        text, starts, stops, words, is_whole = self._in_text(doc) or self._in_tokens(doc)
        slots = colours(words)
        hits = starts[slots == 1]
        begin = 0
        if len(hits) and len(text) > _PASSAGE_CHARACTERS:
            held = np.searchsorted(hits, hits + _PASSAGE_CHARACTERS - 40) - np.arange(len(hits))
            begin = max(min(hits[held.argmax()] - 20, len(text) - _PASSAGE_CHARACTERS), 0)
            begin = max(text.find(" ", begin, begin + 19) + 1, begin) if begin else 0
        end = begin + _PASSAGE_CHARACTERS
        end = len(text) if end >= len(text) else max(text.rfind(" ", end - 20, end), end - 20)
        heading = self.heading(doc, with_start=bool(begin))
        pieces: list[str | int] = []
        lead = "… " if begin else ""
        for token in np.flatnonzero((starts >= begin) & (stops <= end) & (slots > 0)):
            before, word = text[begin : starts[token]], text[starts[token] : stops[token]]
            pieces += [before, 0, word, int(slots[token])]
            begin = stops[token]
        pieces += [text[begin:end] + ("" if is_whole and end == len(text) else " …"), 0]
        pieces[0] = f"{lead}{pieces[0]}"
        return heading | {"pieces": pieces}

    def heading(self, doc: int, with_start: bool = True) -> Json:
        """What identifies a document: its id, what is known of it, and how its text starts."""
        corpus, known = self.corpus, []
        if corpus.time is not None and not pd.isna(time := corpus.time[doc]):
            known.append(str(time)[:10] if corpus.time.dtype.kind == "M" else f"{time:.10g}")
        if corpus.authors is not None and corpus.authors[doc]:
            known.append("; ".join(corpus.authors[doc][:20]))
        if corpus.labels is not None and (labels := corpus.labels[doc]) is not None:
            known.append("; ".join(map(str, labels)) if isinstance(labels, tuple) else str(labels))
        start = corpus.texts[doc] if with_start and corpus.texts is not None else ""
        about = " · ".join(clipped(fact, 60) for fact in known)
        return {"id": clipped(corpus.ids[doc]), "about": about, "start": clipped(start, 90)}

    def _words(self, doc: int, limit: int) -> np.ndarray:
        start, stop = self.corpus.offsets[doc : doc + 2]
        return self.corpus.words[start : min(stop, start + limit)]

    def _in_tokens(self, doc: int) -> _Located:
        words = self._words(doc, self._reach // 8)
        spellings = [self.corpus.vocabulary[word][:80] for word in words]
        sizes = np.array([len(spelling) for spelling in spellings], int)
        stops = np.cumsum(sizes + 1) - 1
        is_whole = len(words) == self.corpus.offsets[doc + 1] - self.corpus.offsets[doc]
        return _Located(" ".join(spellings), stops - sizes, stops, words, is_whole)

    def _in_text(self, doc: int) -> _Located | None:
        """Find the document's own words in its text by spelling, which needs no tokeniser."""
        if self.corpus.texts is None:
            return None
        whole = self.corpus.texts[doc]
        text = " ".join(whole[: self._reach].split())
        known = {self._spelling(w): w for w in np.unique(self._words(doc, self._reach)).tolist()}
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
        expected = len(self._words(doc, len(whole))) * min(self._reach / max(len(whole), 1), 1)
        if not spans or len(spans) < expected / 3:
            return None
        starts, stops, words = np.array(spans).T
        return _Located(text, starts, stops, words, len(whole) <= self._reach)

    def _spelling(self, word: int) -> tuple[str, ...]:
        if word not in self._spellings:
            pieces = _PIECES.findall(self.corpus.vocabulary[word])
            self._spellings[word] = tuple(map(_plain, pieces[: 2 * _LONGEST_PHRASE]))
        return self._spellings[word]
