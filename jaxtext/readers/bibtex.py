"""BibTeX and BibLaTeX, through bibtexparser."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import bibtexparser
from bibtexparser import model
from bibtexparser.middlewares.names import split_multiple_persons_names
from pylatexenc.latex2text import LatexNodes2Text

from jaxtext.corpus.text.tokenizer import COLOURS
from jaxtext.readers.files import Source
from jaxtext.readers.references import Reference, year_in

# pylatexenc gets one command at a time. Given a whole abstract it ends it at the first bare %,
# which exports do not escape, and drops the words inside commands such as \texttt.
_LATEX = re.compile(
    r"""(?P<accent>\\(?:[`'^"~=.]|[bcdHkruv](?![a-zA-Z])) ?(?:\{\\?\w?\}|\\[ij]\b ?|\w))"""
    r"|\\(?:cite[a-z]{0,6}|(?:eq)?ref|label|begin|end)\{[^{}]{0,400}\}"
    r"|(?P<command>\\[a-zA-Z]+) ?|(?P<symbol>\\.)|[{}]|(?P<tie>~)"
)
_STRUCTURE = re.compile(r'\n@\w+ ?\{|\\.|[{}"%]')
_VALUE_MARKS = re.compile(r'\\.|[{}"#]')
_MAX_EXPANSION = 100
_LOOSE_FIELD = re.compile(r"^[ \t]*(?:title|abstract|author)\s*=", re.IGNORECASE | re.MULTILINE)
_CONVERTER = LatexNodes2Text()


@lru_cache(maxsize=4096)
def _spelled(latex: str) -> str:
    try:
        return str(_CONVERTER.latex_to_text(latex))
    except (LookupError, ValueError, AttributeError, TypeError):  # A command lacks its argument.
        return ""


def _replacement(match: re.Match[str]) -> str:
    if match["command"]:
        return _spelled(match["command"] + "{}{}")
    if latex := match["accent"] or match["symbol"]:
        return _spelled(latex)
    return " " if match["tie"] else ""


def _plain(latex: str) -> str:
    return " ".join(_LATEX.sub(_replacement, " ".join(latex.split())).split())


def _without_comments(text: str) -> str:
    """BibLaTeX allows % comments between fields. Within a value, % is text."""
    kept, start, depth, is_quoted = [], 0, 0, False
    for match in _STRUCTURE.finditer(text):
        if match.start() < start:
            continue
        if match[0] == "%" and depth == 1 and not is_quoted:
            kept.append(text[start : match.start()])
            start = end if (end := text.find("\n", match.start())) >= 0 else len(text)
        elif match[0].startswith("\n"):  # An entry whose braces do not pair ends here.
            depth, is_quoted = 1, False
        elif match[0] == '"':
            is_quoted ^= depth == 1
        else:
            depth = max(depth + {"{": 1, "}": -1}.get(match[0], 0), 0)
    return "".join([*kept, text[start:]])


def _value(raw: str, strings: dict[str, str]) -> str:
    """A field's pieces, which # joins: each is in braces or quotes, or a number, or a @string."""
    pieces, start, depth, is_quoted = [], 0, 0, False
    for match in _VALUE_MARKS.finditer(raw):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        is_quoted ^= match[0] == '"' and not depth
        if match[0] == "#" and not (depth or is_quoted):
            pieces.append(raw[start : match.start()].strip())
            start = match.end()
    pieces.append(raw[start:].strip())
    return "".join(
        piece[1:-1] if piece.startswith(("{", '"')) else strings.get(piece.lower(), piece)
        for piece in pieces
    )


def _reference(entry: model.Entry, expand: Callable[[str], str]) -> Reference:
    fields: dict[str, list[str]] = {}
    for field in entry.fields:
        fields.setdefault(field.key.lower(), []).append(expand(str(field.value)))

    def raw(*names: str, between: str = " ") -> str:
        found = (between.join(dict.fromkeys(fields.get(name, []))) for name in names)
        return next(filter(None, found), "")

    names = map(_plain, split_multiple_persons_names(raw("author", between=" and ")))
    keywords = _plain(raw("author_keywords", "keywords", "keyword", between=";"))
    return Reference(
        id=entry.key,
        title=_plain(raw("title")),
        abstract=_plain(raw("abstract")),
        authors=[name for name in names if name != "others"],
        year=year_in(raw("year", "date")),
        journal=_plain(raw("journal", "journaltitle", "booktitle")),
        keywords=[word.strip() for word in keywords.split(";" if ";" in keywords else ",")],
        type=entry.entry_type,
        language=_plain(raw("language", "langid")),
        doi=_plain(raw("doi")),
    )


def references(source: Source) -> Iterator[Reference]:
    """The entries, with LaTeX's accents and symbols as characters."""
    text = _without_comments(COLOURS.sub("", source.text()))
    strings: dict[str, str] = {}
    room = _MAX_EXPANSION * len(text)

    def expand(raw: str) -> str:
        nonlocal room
        # Counted before it is made, as each # can add a whole @string.
        longest = max(len(strings.get(name.strip().lower(), "")) for name in raw.split("#"))
        if (room := room - (raw.count("#") + 1) * longest) < 0:
            raise source.refusal(
                line, f"expands the file over {_MAX_EXPANSION} times: mend its @strings"
            )
        return _value(raw, strings)

    for found in bibtexparser.parse_string(text, parse_stack=[]).blocks:
        line = (found.start_line or 0) + 1
        # Exports repeat keys and fields, which the library sets aside.
        block = found.ignore_error_block if isinstance(found, model.ParsingFailedBlock) else found
        if isinstance(block, model.Entry):
            yield _reference(block, expand)
        elif isinstance(block, model.String):
            strings[block.key.lower()] = expand(block.value)
        elif isinstance(found, model.ParsingFailedBlock):
            problem = "starts an entry that is not valid BibTeX: check its braces and commas"
            raise source.refusal(line, problem)
        elif isinstance(block, model.ImplicitComment) and _LOOSE_FIELD.search(block.comment):
            problem = "starts fields outside any entry: check the @ and the braces above them"
            raise source.refusal(line, problem)
