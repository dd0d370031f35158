"""Cutting long documents into passages."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, count, pairwise, repeat
from typing import Any

import numpy as np
import regex

from jaxtext._terminal import task
from jaxtext.corpus import lazy, workers
from jaxtext.corpus.encode import unpruned
from jaxtext.corpus.fields import CorpusFields
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.text.indexing import size_of, text_parts
from jaxtext.corpus.text.preprocess import tokenize

_FEW_DOCUMENTS, _LONG_DOCUMENT = 200, 500
# Where words have no spaces between them, two characters stand for one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD = regex.compile(rf"(?:[{_UNSPACED}]{{1,2}}\p{{P}}*+|[^\s{_UNSPACED}]++)(\s*+)")
_SENTENCE_END = regex.compile(
    r"(?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|Prof|St|No|vs))\p{Sentence_Terminal}[\p{Pe}\p{Pf}\"']*\s*$"
)
# What it costs to cut at a paragraph's end, a sentence's, a line's or a word's, in passage lengths.
_PARAGRAPH, _SENTENCE, _LINE, _ANYWHERE = 0.0, 0.25, 0.6, 0.9


def _cost(word: regex.Match[str], following: str) -> float:
    breaks = word[1].count("\n")
    ends = not following.islower() and _SENTENCE_END.search(word[0][-40:])
    if breaks > 1 or (breaks and ends):
        return _PARAGRAPH
    return _SENTENCE if ends else _LINE if breaks else _ANYWHERE


def cut_text(text: str, size: int) -> list[str]:
    """Pieces of about ``size`` words that make up the whole text."""
    words = list(_WORD.finditer(text))
    costs = np.array([_cost(word, text[word.end() : word.end() + 1]) for word in words])
    bounds, done = [0], 0
    while (left := len(words) - done) >= 1.5 * size:
        even = left / round(left / size)
        counts = np.arange(max(round(even / 2), 1), min(round(1.5 * even), left - 1) + 1)
        done += counts[(costs[done + counts - 1] + np.abs(counts / even - 1)).argmin()]
        bounds.append(words[done - 1].end())
    return [text[start:end].strip() for start, end in pairwise([*bounds, len(text)])]


def _cut_part(size: int, texts: Sequence[str]) -> list[list[str]]:
    return [cut_text(text, size) for text in texts]


def _cut_all(texts: Sequence[str], size: int) -> tuple[np.ndarray, Sequence[str]]:
    """How many passages each text has, and all the passages."""
    counts = array("q")

    def passages() -> Iterator[str]:
        for _, cuts in workers.in_order(partial(_cut_part, size), text_parts(texts), size_of):
            counts.extend(map(len, cuts))
            tick(len(cuts))
            yield from chain(*cuts)

    with task("Cutting passages", len(texts)) as tick:
        pieces = lazy.Strings.of(passages())
    return np.array(counts, int), pieces


@workers.sharing()
def cut(corpus: CorpusFields, size: int) -> tuple[np.ndarray, dict[str, Any]]:
    """Each passage's document, and the fields in which passages differ from their documents."""
    if corpus.sentences is not None:
        raise ValueError("This corpus has sentences, for their roles: cut one of whole texts.")
    if corpus.texts is not None and corpus.tokenizer and unpruned(corpus) is not None:
        counts, texts = _cut_all(corpus.texts, size)
        words, offsets, _ = tokenize(texts, corpus.tokenizer).translate(corpus.vocabulary)
    elif corpus.texts is None:
        counts, words, texts = (
            (corpus.lengths / size).round().astype(int).clip(1),
            corpus.words,
            None,
        )
        spans = zip(corpus.offsets, corpus.lengths, counts, strict=False)
        starts = (start + np.arange(n) * int(length) // n for start, length, n in spans)
        offsets = np.concatenate([*starts, [len(words)]])
    else:
        raise ValueError(
            "The texts no longer give these tokens, as when a tokeniser of your own was not "
            "loaded: read the documents again, with passages=."
        )
    rows = np.repeat(np.arange(len(corpus)), counts)
    names = corpus.parents or [row if own is None else own for row, own in enumerate(corpus.ids)]
    counters: dict[object, Iterator[int]] = defaultdict(count)
    parents = lazy.packed(chain.from_iterable(map(repeat, names, counts.tolist())))
    places = lazy.packed(next(counters[parent]) for parent in parents)
    ids = lazy.packed(f"{parent}#{place}" for parent, place in zip(parents, places, strict=True))
    tokens = {"words": words, "offsets": offsets, "texts": texts}
    return rows, tokens | {"ids": ids, "parents": parents, "places": places}


def joined(parts: Sequence[CorpusFields], ids: Sequence[Label | None]) -> dict[str, Any]:
    """The ``parents`` and ``places`` of corpora end to end. A whole document is its own parent."""
    if all(part.parents is None for part in parts):
        return {}
    pairs: list[tuple[Any, int]] = []
    for part in parts:
        own_ids = ids[len(pairs) : len(pairs) + len(part)]
        own: list[tuple[Any, int]] = list(
            zip(part.parents or own_ids, part.places or [0] * len(part), strict=True)
        )
        # Row numbers that would repeat earlier parents go on from the largest of those.
        if all(isinstance(parent, int) for parent, _ in own) and not set(own).isdisjoint(pairs):
            shift = 1 + max(parent for parent, _ in pairs if isinstance(parent, int))
            own = [(parent + shift, place) for parent, place in own]
        pairs += own
    return dict(zip(("parents", "places"), zip(*pairs, strict=True), strict=True))


def advice(corpus: CorpusFields) -> str:
    """What to say of a corpus that is a few long documents."""
    if corpus.parents or len(corpus) > _FEW_DOCUMENTS or corpus.lengths.mean() < _LONG_DOCUMENT:
        return ""
    return (
        f"The documents are few ({len(corpus)}) and long. Topics come from what differs between "
        "documents, so they will blend themes: cut them up with corpus.passages(150)."
    )
