"""Topics that come from how texts were stored or sent, and not from what they say."""

from collections import Counter

import numpy as np
import regex

from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.tables import best

_TOP_WORDS, _CODE_SHARE, _FRAME_SHARE = 10, 0.7, 0.5
_TEXTS, _CHARACTERS, _LINE = 1000, 5000, 160
# Only in Latin letters: elsewhere, words of one or two characters are usual.
_CODE = regex.compile(r"[a-z]{1,2}|[b-df-hj-np-tv-xz]+|[a-z\d]{0,2}\d[a-z\d]{0,2}", regex.I)
_FIELD = regex.compile(r"[\s>]*([\w-]{2,30}): ")
_ADDRESS = regex.compile(r"@\w|://|\bwww\.")
_WORD = regex.compile(r"\w+")


class Debris:
    def __init__(self, corpus: Corpus) -> None:
        self._vocabulary, self._frame = corpus.vocabulary, _frame_words(corpus)
        # Without texts, words may be numbers that stand for a vocabulary that was not given.
        self._has_words = corpus.texts is not None or corpus.tokenizer is not None

    def of(self, probabilities: np.ndarray) -> str:
        """Why a topic is debris, if it is."""
        words = [self._vocabulary[word] for word in best(probabilities, _TOP_WORDS)]
        codes = sum(bool(_CODE.fullmatch(word)) for word in words) * self._has_words
        framing = sum(word.casefold() in self._frame for word in words)
        if codes >= _CODE_SHARE * len(words):
            count, kind = (
                codes,
                "look like codes or fragments, as from encoded files, formulas or tables",
            )
        elif framing >= _FRAME_SHARE * len(words):
            count, kind = (
                framing,
                "come mostly from headers, addresses or lines that many texts repeat",
            )
        else:
            return ""
        return f"{count} of its {len(words)} top words {kind}"


def _frame_words(corpus: Corpus) -> set[str]:
    """In a sample of distinct texts, the words that stand mostly outside their bodies."""
    given, step = corpus.texts or (), len(corpus) // _TEXTS + 1
    sample = {given[doc][:_CHARACTERS] for doc in range(0, len(given), step)}
    texts = [{line.strip() for line in text.casefold().splitlines()} for text in sample]

    def kind(line: str) -> str:
        return field[1] + ":" if (field := _FIELD.match(line)) else line

    repeats = Counter(own for lines in texts for own in set(map(kind, lines)))
    framed, everywhere = Counter[str](), Counter[str]()
    for lines in texts:
        for line in lines:
            everywhere.update(words := _WORD.findall(line))
            is_usual = repeats[kind(line)] >= max(len(texts) / 50, 3) or _ADDRESS.search(line)
            if is_usual and len(line) <= _LINE and len(lines) > 2:
                framed.update(words)
    # In a transcript, every line has a speaker's name and a colon.
    if 2 * framed.total() > everywhere.total():
        return set()
    return {word for word, count in framed.items() if 2 * count > everywhere[word]}
