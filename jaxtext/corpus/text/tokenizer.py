"""The rules that cut a text into words."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

import regex

from jaxtext.corpus.text.placeholders import SPELLINGS

Splitter = Callable[[str], Iterable[str]]
GAP = ""  # Stands for punctuation and the ends of documents, which no phrase crosses.
_LONGEST_WORD = 64
STOP_WORD, TOO_SHORT = "stop word", "too short"
# The name of the tokeniser that takes words as they stand, which no function can have.
WHITESPACE = "<whitespace>"

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_KATAKANA = r"[\p{Katakana}\u30fc]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}--{_KATAKANA}]"
_RUN = rf"{_LETTER}[{_LETTER}\p{{M}}\u200c]*+"
_UNSPACED_LETTER = rf"[{UNSPACED}&&\p{{L}}]\p{{M}}*+"
_SPACED_WORD = rf"{_RUN}(?:['_]{_RUN})*+"
_MARK = r"[^\s\-\u2010]"
# A word, or a run of characters to cut into pairs, or a mark. Text may be segmented or not.
_PIECES = {
    False: rf"(?V1)({_SPACED_WORD}|{_KATAKANA}++)|((?:{_UNSPACED_LETTER})++)|{_MARK}",
    True: rf"(?V1)({_SPACED_WORD}|(?:{_UNSPACED_LETTER}|{_KATAKANA})++)()|{_MARK}",
}
# Stop words of one character that are seldom part of a longer word. Cutting at the others too would
# destroy words as common as "data", "nature" and "user".
_PARTICLES = "的了和是在与及或把被也都又而着吗呢吧啦嘛我你您他她它们这那哪么很之這們與嗎"
_HIRAGANA = regex.compile(r"\p{Hiragana}")
_CHARACTERS = regex.compile(r"\P{M}\p{M}*")
_DENSE_SCRIPT = regex.compile(rf"{UNSPACED}|{_KATAKANA}|\p{{Hangul}}")
_CLITICS = re.compile(r"^(?:[cdjlmnst]|qu|un|(?:a|da|de|ne|su)ll)'(?=\w\w)|'s$", re.IGNORECASE)
_LINKS = re.compile(r"(?:https?://|ftp://|www\.)[!#-;=?-~]+")
_TAGS = re.compile(
    r"<(?:jats:)?title>\s*(?:abstract|summary)\s*</(?:jats:)?title>"
    r"|</?(?:[abipu]|br|hr|h[1-6]|div|span|em|strong|font|[uod]l|li|img|code|pre|blockquote|sub|sup"
    # Publishers' abstracts have the tags of JATS and MathML.
    r"|table|t[drh]|(?:jats|mml|ns\d):[\w-]{1,30}|italic|bold|underline|sec|title|sc|scp|inf"
    r"|list|list-item|ext-link|xref|abstract|abstracttext|inline-formula|tex-math)"
    r"(?:\s[\w:-]{1,20}=[^<>]{1,500})? ?/?>",
    re.IGNORECASE,
)
# As OCR leaves it. Text that is parted into words has few characters in a row that stand alone.
_SPACED_OUT = regex.compile(r"(?<![\p{Han}\p{Hiragana}])(?:[\p{Han}\p{Hiragana}][ \u3000]){3}")
_TWO_DENSE = regex.compile(r"[\p{Han}\p{Hiragana}]{2}")
_INNER_SPACE = regex.compile(r"(?<=[\p{Han}\p{Hiragana}])[ \u3000](?=[\p{Han}\p{Hiragana}])")
COLOURS = re.compile(r"\x1b\[[\d;]{0,20}m")
_ENTITIES = re.compile(r"&#?\w{1,8};")
_BROKEN_WORDS = re.compile(r"-(?<=[^\W\d_]-)[ \t]{0,4}\r?\n[ \t]{0,40}(?=[^\W\d_A-Z])")
# Curly apostrophes become straight; soft hyphens, joiners and emoji selectors vanish.
_SPELLING = {0x2019: "'", 0x2BC: "'", 0xB4: "'", 0x2122: " "} | dict.fromkeys(
    [0xAD, 0x200D, 0x2060, 0xFE0F, 0xFEFF], ""
)


@dataclass(frozen=True)
class Tokenizer:
    """How a corpus's texts became tokens, kept so that new texts are treated alike.

    Attributes:
        lowercase: Whether words are put in lower case.
        min_length: The fewest characters in a word.
        keep_numbers: Whether words without a letter are kept.
        placeholders: Whether citations, equations and numbers each become one marker word.
        stop_words: The words that are removed.
        phrases: The word sequences that are joined into one token.
        function_name: The name of the user's own tokeniser, which replaces the built-in
            rules for splitting, case, length and numbers.
        function: That tokeniser, unless the corpus was loaded without it.
        segmented: Whether spaces part the words of Chinese, Japanese and Thai too.
        drop_copyright: Whether copyright notices are left out.
        lemmas: The code of the language in whose dictionary forms words are put, if any.
    """

    lowercase: bool = True
    min_length: int = 2
    keep_numbers: bool = False
    placeholders: bool = False
    stop_words: frozenset[str] = field(default=frozenset(), repr=False)
    phrases: tuple[tuple[str, ...], ...] = field(default=(), repr=False)
    function_name: str | None = None
    function: Splitter | None = field(default=None, compare=False, repr=False)
    segmented: bool = False
    drop_copyright: bool = False
    lemmas: str | None = None

    def _normalize(self, text: str) -> str:
        if not text.isascii():
            text = unicodedata.normalize("NFKC", text.translate(_SPELLING))
        # The Turkish dotted capital I, composed or not, is lowered to an i with a second dot.
        return text.lower().replace("i\u0307", "i") if self.lowercase else text

    def _split(self, text: str) -> list[str]:
        """Every word of a cleaned text, with a gap for each punctuation mark."""
        text = self._normalize(text)
        if text.isascii() and text.isalnum():
            return [SPELLINGS.get(text, text)]
        words: list[str] = []
        for word, unspaced in _pieces(self.segmented).findall(text):
            if unspaced:
                words += self._pairs(unspaced)
            else:
                words.append(_CLITICS.sub("", word) if "'" in word else word)
        return words

    def _pairs(self, run: str) -> list[str]:
        """Overlapping pairs of characters, with a gap for each stop word."""
        stops = _inner_stop_words(self.stop_words)
        pairs: list[str] = []
        for stretch in stops.split(run) if stops else [run]:
            characters = _CHARACTERS.findall(stretch)
            # A lone hiragana beside a stop word is what is left of an ending.
            is_ending = stretch != run and _HIRAGANA.match(stretch)
            pairs += [
                GAP if a in self.stop_words and b in self.stop_words else a + b
                for a, b in pairwise(characters)
            ] or ([] if is_ending else characters)
            pairs.append(GAP)
        return pairs[:-1]

    def _objection(self, word: str) -> str:
        """Why a word is removed, or nothing if it is kept."""
        # In lower-cased text only placeholders have capitals, and NUMBER is not "number".
        is_folded = self.lowercase and self.function_name is None
        if word in self.stop_words or (not is_folded and word.lower() in self.stop_words):
            return STOP_WORD
        if word == GAP or word.isspace():
            return TOO_SHORT
        if self.function_name is not None:
            return ""
        if len(word) > _LONGEST_WORD:
            return "too long"
        if not (self.keep_numbers or word.isalpha() or any(map(str.isalpha, word))):
            return "number"
        return TOO_SHORT if len(word) < self.min_length and not _DENSE_SCRIPT.match(word) else ""

    def _keeps(self, word: str) -> bool:
        return not self._objection(word)

    def _call_function(self, text: str) -> Iterable[str]:
        if self.function is None:
            raise ValueError(
                f"The corpus was made with your own tokeniser, {self.function_name}, which files "
                "do not hold: pass it again, as in load(path, tokenizer=...), to use new texts."
            )
        words = self.function(text)
        if isinstance(words, str) or not isinstance(words, Iterable):
            raise ValueError(
                f"The tokeniser {self.function_name} must return a list of strings, "
                f"not a {type(words).__name__}."
            )
        return words


@lru_cache
def _pieces(segmented: bool) -> regex.Pattern[str]:
    return regex.compile(_PIECES[segmented])


@lru_cache(maxsize=8)
def _inner_stop_words(stop_words: frozenset[str]) -> re.Pattern[str] | None:
    """The stop words at which a run of characters is cut, the longest first."""
    inner = [
        word
        for word in stop_words
        if _DENSE_SCRIPT.match(word) and (word[1:] or word in _PARTICLES or _HIRAGANA.match(word))
    ]
    inner.sort(key=lambda word: (-len(word), word))
    return re.compile("|".join(map(re.escape, inner))) if inner else None


def has_unspaced_script(text: str) -> bool:
    return not text.isascii() and _DENSE_SCRIPT.search(text) is not None


def _closed_up(text: str) -> str:
    """The text without its spaces, if it has one after each Chinese or Japanese character."""
    is_spaced_out = not text.isascii() and _SPACED_OUT.search(text) and not _TWO_DENSE.search(text)
    return _INNER_SPACE.sub("", text) if is_spaced_out else text


def is_segmented(texts: Iterable[str]) -> bool:
    """Whether spaces fall between Chinese or Japanese characters as often as between words."""
    sample = "\n".join(_closed_up(text[:1000]) for text in texts)
    if not sample:
        return False
    dense = rf"[[{UNSPACED}{_KATAKANA}]&&\p{{L}}]"
    spaces = regex.findall(rf"{dense}\p{{M}}*[ \t\u3000]+(?={dense})", sample, regex.V1)
    return 5 * len(spaces) > len(regex.findall(dense, sample, regex.V1))


def clean(text: str) -> str:
    """Drop markup and links, decode HTML entities and mend words broken at a line end."""
    text = _closed_up(text)
    # The search for one character is far quicker than that for several.
    if "&" in text and "&lt;" in text:  # Crossref escapes some publishers' tags.
        text = text.replace("&lt;", "<").replace("&gt;", ">")
    if "<" in text:
        text = _TAGS.sub(" ", text)
    if "_" in text and "_x000D_" in text:  # A line break that passed through Excel.
        text = text.replace("_x000D_", " ")
    if "\x1b" in text:
        text = COLOURS.sub("", text)
    if ("/" in text and "://" in text) or "www." in text:
        text = _LINKS.sub(" . ", text)
    if "&" in text:
        text = _ENTITIES.sub(lambda match: html.unescape(match[0]), text)
    return _BROKEN_WORDS.sub("", text) if "-" in text else text
