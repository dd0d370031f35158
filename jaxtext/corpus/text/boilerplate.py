"""Text that a database or a publisher wrote, not the author."""

import re
from collections.abc import Iterable

_LONGEST_PLACEHOLDER = 40
_PLACEHOLDER = re.compile(
    r"\[ ?(?:deleted|removed)(?: by \w+)? ?\]|\[(?:anonymous|unavailable|not available)\]\.?"
    r"|[\[(]?(?:no (?:abstract|title|authors?(?: name)?)(?: is)?(?: available| listed| provided)?"
    r"|abstract (?:is )?(?:not |un)available)\.?[\])]?\.?|(?-i:#?N/A|NA|NaN)",
    re.IGNORECASE,
)
_YEAR = r"(?:19|20)\d\d\b"
_SIGN = r"(?:\xa9|&copy;)"
# A sign needs a year or must open a sentence: "(c) the third point" and "copyright law" are safe.
_NOTICE = re.compile(
    r"(?=[(\xa9&ACPT])(?:"  # The first character rules out most places at once.
    r"(?:\(Psyc(?:INFO|Info) Database Record ?)?"
    rf"(?:{_SIGN}|\([cC]\)),? ?(?={_YEAR}|The Author|Copyright)"
    rf"|(?<![\w,] )(?<![\w(,]){_SIGN}(?= ?[A-Z]\w)"
    rf"|(?:Crown )?(?:Copyright|COPYRIGHT)(?::? ?(?:{_SIGN}|\([cC]\))|,? {_YEAR})"
    r"|Copyright of .{1,300}? is the property of.{0,800}\(Copyright applies to all Abstracts\.\)"
    r"|This article is protected by copyright|All [Rr]ights [Rr]eserved|Published by Elsevier)"
)
# A full stop, but not that of an initial as in "Elsevier B.V.", or the end of the line.
_NOTICE_END = re.compile(r"(?<!\b[A-Z])\.|(?<=\.[A-Z])\.|$")
_LONGEST_NOTICE = 400
# Every notice has one of these, each beside a character that is far quicker to search for.
_HINTS = [("\xa9", "\xa9"), ("&", "&copy;"), ("(", "(c)"), ("(", "(C)"), ("y", "opyright")]
_HINTS += [("Y", "OPYRIGHT"), ("A", "eserved"), ("E", "Elsevier")]
_OPENS_NOTICE = re.compile(r"Copyright of .{1,300}? is the property of")
_CREDIT = re.compile(r"\[(?:ABSTRACT FROM (?:AUTHOR|PUBLISHER)|PUBLICATION ABSTRACT)\]")


def is_placeholder(text: str) -> bool:
    """Whether a text only marks a gap, as ``[No abstract available]`` and ``[deleted]`` do."""
    return len(text) <= _LONGEST_PLACEHOLDER and _PLACEHOLDER.fullmatch(text.strip()) is not None


def without_database_notes(paragraphs: Iterable[str]) -> list[str]:
    """The paragraphs of an export's abstract, less those that only hold a notice."""
    own = (_CREDIT.sub("", paragraph).strip() for paragraph in paragraphs)
    return [p for p in own if not (_OPENS_NOTICE.match(p) or (_NOTICE.match(p) and _is_bare(p)))]


def _is_bare(paragraph: str) -> bool:
    return not any(map(str.isalpha, _line_without(paragraph)))


def has_copyright(text: str) -> bool:
    """Whether ``without_copyright`` would change a text."""
    for rare, hint in _HINTS:
        if rare in text and hint in text:
            return _NOTICE.search(text) is not None
    return False


def without_copyright(text: str) -> str:
    """The text without its copyright notices."""
    return "\n".join(map(_line_without, text.split("\n"))) if has_copyright(text) else text


def _line_without(line: str) -> str:
    """A notice near the end runs to the end; one that opens an abstract, to its full stop."""
    kept, start, has_begun = [], 0, False
    while match := _NOTICE.search(line, start):
        kept.append(line[start : match.start()])
        has_begun = has_begun or any(map(str.isalpha, kept[-1]))
        if has_begun and len(line) - match.start() <= _LONGEST_NOTICE:
            return " ".join(kept)
        stop = _NOTICE_END.search(line, match.end(), match.end() + _LONGEST_NOTICE)
        start = stop.end() if stop else match.end()
    return " ".join([*kept, line[start:]])
