"""An article as the readers return it, and cutting plain prose into its sections and sentences."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial

from jaxtext._extras import require

MAX_SENTENCE_CHARACTERS = 100_000
_WINDOW = 20_000
_NUMBERING = r"(?:\d{1,2}(?:\.\d{1,2}){0,3}\.?|[IVX]{1,4}\.)\s+"
_USUAL = (
    "abstract|summary|introduction|background|related work|objectives?|methods?|methodology|"
    "materials and methods|experiments|results|results and discussion|discussion|conclusions?|"
    "acknowledge?ments|references"
)
_MARKED = re.compile(rf"#{{1,6}}\s+(?:{_NUMBERING})?(.{{1,200}}?)[\s#]*")
_NAMED = re.compile(rf"[*_]{{0,2}}(?:{_NUMBERING})?({_USUAL})[*_.:]{{0,3}}", re.IGNORECASE)
_NUMBERED = re.compile(rf"{_NUMBERING}([^\W\d_a-z][^.!?:;,]{{1,60}})")
_RUN_IN = re.compile(rf"[*_]{{0,2}}({_USUAL})[*_]{{0,2}}\s?[:.\u2014][*_]{{0,2}}\s*", re.IGNORECASE)
_UNDERLINE = re.compile(r"[-=]{3,}")
_BROKEN_WORD = re.compile(r"(?<=[^\W\d_])-\n(?=[a-z])")
# How the thesis's data set marks sections and labels.
HEADER = re.compile(r"### ?(abstract|introduction) ?###", re.IGNORECASE)
_LABELS = {"AIMX": "AIM", "OWNX": "OWN", "CONT": "CONT", "BASE": "BASE", "MISC": "MISC"}
_LABEL = re.compile(rf"({'|'.join(_LABELS)})(?:\s+|--)")


@dataclass
class Article:
    """Sentences in order, each with a section and a label that may be None."""

    id: object
    domain: object = None
    texts: list[str] = field(default_factory=list)
    sections: list[object] = field(default_factory=list)
    labels: list[object] = field(default_factory=list)

    def add(self, text: str, section: object = None, label: object = None) -> None:
        if len(text) > MAX_SENTENCE_CHARACTERS:
            raise ValueError(
                f"Article {self.id!r} has a sentence of {len(text):,} characters, over the limit "
                f"of {MAX_SENTENCE_CHARACTERS:,}: check that it is prose, or split it."
            )
        self.texts.append(" ".join(text.split()))
        self.sections.append(section)
        self.labels.append(label)


def split_label(line: str) -> tuple[str | None, str]:
    """A line's label, if it starts with one, and its sentence."""
    match = _LABEL.match(line)
    return (_LABELS[match[1]], line[match.end() :]) if match else (None, line)


@cache
def _segmenter(language: str) -> Callable[[str], Iterable[str]]:
    yasbd = require("yasbd", "sentences")
    if language not in (known := yasbd.get_supported_langs()) or language == "auto":
        choices = ", ".join(code for code in known if code != "auto")
        raise ValueError(f"language must be one of {choices}, not {language!r}.")
    return partial(yasbd.BoundaryDetector(lang=language).segment, preserve_whitespace=True)


def split_sentences(paragraph: str, language: str) -> Iterator[str]:
    """The sentences of a paragraph, found a window at a time so that the work stays linear."""
    text, unfinished = " ".join(paragraph.split()), ""
    for start in range(0, len(text), _WINDOW):
        window = unfinished + text[start : start + _WINDOW]
        *whole, unfinished = _segmenter(language)(window)
        yield from whole
        if len(unfinished) > 5 * _WINDOW:
            break
    if unfinished.strip():
        yield unfinished


def _heading(line: str, stands_alone: bool) -> str | None:
    if len(line) > 250:
        return None
    match = _MARKED.fullmatch(line) or (stands_alone and _NUMBERED.fullmatch(line))
    # In wrapped text, a line that is only "results." ends a sentence.
    if not match and (stands_alone or not line.islower()):
        match = _NAMED.fullmatch(line)
    return match[1].lower() if match else None


def _paragraphs(lines: list[str]) -> Iterator[tuple[str | None, str]]:
    """Each paragraph with its section. A heading over no text of its own is kept as text."""
    section, unused = None, None
    pending: list[str] = []
    for before, line, after in zip(["", *lines], [*lines, ""], [*lines[1:], "", ""], strict=False):
        heading = _heading(line, not before and not after)
        if line and not pending and _UNDERLINE.fullmatch(after) and len(line) <= 200:
            heading = heading or re.sub(f"^{_NUMBERING}", "", line).lower()
        if (heading or not line) and pending:
            yield section, _BROKEN_WORD.sub("", "\n".join(pending))
            unused, pending = None, []
        if heading:
            if unused:
                yield section, unused
            section, unused = heading, line.strip("# ")
        elif line and not _UNDERLINE.fullmatch(line):
            if not pending and (run_in := _RUN_IN.match(line)) and line[run_in.end() :]:
                if unused:
                    yield section, unused
                section, line = run_in[1].lower(), line[run_in.end() :]
            pending.append(line)
    if unused:
        yield section, unused


def add_prose(article: Article, text: str, language: str, section: object = None) -> Article:
    """Add a text's sentences to an article, under its headings or else the given section."""
    lines = [line.strip() for line in text.splitlines()]
    if any(map(HEADER.fullmatch, lines)):
        # The data set's own layout, in which a line break ends a sentence.
        for line in filter(None, lines):
            if header := HEADER.fullmatch(line):
                section = header[1].lower()
                continue
            label, rest = split_label(line)
            for sentence in [rest] if label else split_sentences(rest, language):
                article.add(sentence, section, label)
        return article
    for heading, paragraph in _paragraphs(lines):
        for sentence in split_sentences(paragraph, language):
            article.add(sentence, heading or section)
    return article
