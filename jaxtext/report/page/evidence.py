"""Why a sentence got its label, as the report and the page of articles both show it."""

import itertools
import warnings
from collections.abc import Iterable, Mapping

import numpy as np
import regex

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.sentences.places import sentences_of
from jaxtext.corpus.text.placeholders import PLACEHOLDERS, spans
from jaxtext.models.core.capabilities import LabelsSentences
from jaxtext.report.page.values import Json, clipped, percent

_LEAST_RIVAL = 0.05
# A model may weigh these, but alone they tell a reader nothing. "We" and "however" do.
EMPTY_WORDS = frozenset(
    regex.findall(
        r"\S+",
        "a an the this that these those it its of in on at to by for from with as into and or "
        "is are was were be been has have had which also such than each all both s number symbol",
    )
)
_THESIS_ROLES = {
    "AIM": ("Aim", "States the article's goal."),
    "OWN": ("Own work", "Describes the authors' own methods, results or conclusions."),
    "CONT": ("Contrast", "Criticises earlier work, or sets this work against it."),
    "BASE": ("Basis", "Names earlier work that this one builds on."),
    "MISC": ("Background", "Anything else, mostly neutral background."),
}


def spelled_out(fit: LabelsSentences) -> list[tuple[str, str]]:
    """Each label's name for a reader, and its meaning if the user or the thesis gives one."""
    given = fit.model.get_params().get("roles")
    described = given if isinstance(given, Mapping) else {}
    # Among other labels, BASE or CONT may well stand for something else.
    codes = [str(label).upper() for label in fit.labels]
    known = _THESIS_ROLES if 2 * sum(code in _THESIS_ROLES for code in codes) > len(codes) else {}
    roles = []
    for label, code in zip(fit.labels, codes, strict=True):
        name, meaning = known.get(code, ("", ""))
        own = clipped(described[label], 300) if isinstance(described.get(label), str) else meaning
        roles.append((f"{name} ({label})" if name else clipped(label), own))
    return roles


def sentence_text(corpus: Corpus, row: int) -> str:
    """A sentence as it was written, or failing that its tokens."""
    sentences = sentences_of(corpus)
    if sentences.texts is not None:
        return sentences.texts[row]
    words = corpus.words[sentences.offsets[row] : sentences.offsets[row + 1]]
    return " ".join(corpus.vocabulary[word] for word in words)


def _pieces(text: str, reasons: list[str]) -> list[str | int]:
    """Stretches of a sentence, each followed by 1 if it is part of a reason, or else 0."""
    marked = np.zeros(len(text), bool)
    phrases = [[word for word in reason.split() if word not in PLACEHOLDERS] for reason in reasons]
    for words in filter(None, phrases):
        pattern = r"\b" + r"\W{1,5}".join(map(regex.escape, words)) + r"\b"
        for match in regex.finditer(pattern, text, regex.IGNORECASE):
            marked[slice(*match.span())] = True
    named = {word for reason in reasons for word in reason.split()}
    for name, span in spans(text):
        marked[span] |= name in named
    bounds = [0, *(np.flatnonzero(np.diff(marked)) + 1).tolist(), len(text)] if text else []
    pieces: list[str | int] = []
    for start, stop in itertools.pairwise(bounds):
        pieces += [text[start:stop], int(marked[start])]
    return pieces


class Evidence:
    """A fit's labels for the sentences of a corpus, and what lies behind them."""

    def __init__(self, fit: LabelsSentences, corpus: Corpus) -> None:
        self.corpus = corpus
        self.chances = fit.predict(corpus)[list(fit.labels)].to_numpy(float)
        self.labels = self.chances.argmax(1)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # predict gave them.
            self._reasons = fit._reasons(fit._places(corpus), self.labels)

    def of(self, rows: Iterable[int], max_characters: int | None = None) -> list[Json]:
        """For each sentence: its role, the probability of that, its reasons and its rivals."""
        return [self._sentence(row, max_characters) for row in rows]

    def _sentence(self, row: int, max_characters: int | None) -> Json:
        text, chances = sentence_text(self.corpus, row), self.chances[row]
        role, *rivals = np.argsort(-chances, kind="stable")[:3].tolist()
        sentences = sentences_of(self.corpus)
        reasons = [own for own in self._reasons[row] if set(own.lower().split()) - EMPTY_WORDS]
        given, section = sentences.labels[row], sentences.sections[row]
        return {
            "pieces": _pieces(clipped(text, max_characters) if max_characters else text, reasons),
            "role": role,
            "chance": percent(chances[role]),
            "probability": round(float(chances[role]), 4),
            "reasons": [clipped(reason) for reason in reasons],
            "rivals": [[k, percent(chances[k])] for k in rivals if chances[k] >= _LEAST_RIVAL],
            "given": "" if given is None else clipped(given),
            "section": "" if section is None else clipped(section),
        }
