"""What a page may show of the documents' own text."""

import re
from collections.abc import Sequence
from dataclasses import replace

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.lazy import Lazy, Rows, pick
from jaxtext.report.page.sections import Section

_EMAIL = re.compile(r"(?<![\w.+%'-])[\w.+%'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_DIGITS = re.compile(r"[+(\d](?<![\w+(][+(\d])(?:[-./() \u00a0\u2011\u2013]{0,3}\d){6,}(?!\w)")
_NOT_A_PHONE = re.compile(
    r"\(?(?:(?:1[5-9]|20)\d\d\b\W*)+(?:\d\d?\b\W*){0,3}"  # Years, and dates that start with one.
    r"|\(?\d\d?([-./])\d\d?\1\d{4}(?: \d\d?)?|\(?\d+\.\d+|\(?[1-9]\d{0,2}(?:([ .])\d{3}\2)000"
)


def masked(text: str) -> str:
    """The text with a marker for each e-mail address, and each run of seven or more digits.

    Years, dates, decimals and rows of single digits stay.
    """
    text = _EMAIL.sub("[e-mail]", text) if "@" in text else text
    return _DIGITS.sub(lambda run: "[phone]" if _may_be_a_phone(run[0]) else run[0], text)


def _may_be_a_phone(run: str) -> bool:
    is_a_table = len(re.findall(r"\b\d\b", run)) > 1 and not run.startswith("+")
    return not (is_a_table or _NOT_A_PHONE.fullmatch(run))


class _Masked(Lazy):
    """Texts that are masked when they are read, as a page reads few of a large corpus's."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts

    def __len__(self) -> int:
        return len(self.texts)

    def _at(self, row: int) -> str:
        return masked(self.texts[row])

    def take(self, rows: Rows) -> "_Masked":
        return _Masked(pick(self.texts, rows))

    @property
    def is_large(self) -> bool:
        return isinstance(self.texts, Lazy) or super().is_large


def with_masks(corpus: Corpus) -> Corpus:
    """The corpus with its texts masked, and its words too, as a page quotes those without texts."""
    words = [
        word if (shown := masked(word)) == word else f"{shown} {number}"
        for number, word in enumerate(corpus.vocabulary)
    ]
    sentences = corpus.sentences
    if sentences is not None and sentences.texts:
        sentences = replace(sentences, texts=tuple(map(masked, sentences.texts)))
    texts = corpus.texts and _Masked(corpus.texts)
    return replace(corpus, vocabulary=tuple(words), texts=texts, sentences=sentences)


def unquoted(sections: list[Section]) -> list[Section]:
    """The sections without their passages, titles and sentences. Ids and top words stay."""
    for explorer in filter(None, (section.explorer for section in sections)):
        explorer.get("catalogue", {}).pop("title", None)
        for entry in explorer["entries"]:
            entry.pop("sentences", None)
            for document in (*entry.get("documents", ()), *entry.get("typical", ())):
                document.update(title="", before=[], pieces=[], after=[], cut=[False, False])
    return [section for section in sections if section.key != "articles"]
