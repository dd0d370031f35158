"""BibTeX and BibLaTeX, through bibtexparser."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from jaxtext.corpus.readers.files import Source
from jaxtext.corpus.readers.references import Reference, table_of_references, year_in
from jaxtext.corpus.readers.tables import Table, TableOptions
from jaxtext.corpus.tokenizer import COLOURS

if TYPE_CHECKING:
    from bibtexparser.model import Entry
    from pylatexenc.latex2text import LatexNodes2Text

# pylatexenc gets one command at a time. Given a whole abstract it ends it at the first bare %,
# which exports do not escape, and drops the words inside commands such as \texttt.
_LATEX = re.compile(
    r"""(?P<accent>\\(?:[`'^"~=.]|[bcdHkruv](?![a-zA-Z])) ?(?:\{\\?\w?\}|\\[ij]\b ?|\w))"""
    r"|\\(?:cite[a-z]{0,6}|(?:eq)?ref|label|begin|end)\{[^{}]{0,400}\}"
    r"|(?P<command>\\[a-zA-Z]+) ?|(?P<symbol>\\.)|[{}]|(?P<tie>~)"
)
_LOOSE_FIELD = re.compile(r"^[ \t]*(?:title|abstract|author)\s*=", re.IGNORECASE | re.MULTILINE)


@cache
def _converter() -> "LatexNodes2Text":
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text()


@lru_cache(maxsize=4096)
def _spelled(latex: str) -> str:
    try:
        return str(_converter().latex_to_text(latex))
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


def _reference(entry: "Entry") -> Reference:
    from bibtexparser.middlewares.names import split_multiple_persons_names

    fields: dict[str, list[str]] = {}
    for field in entry.fields:
        fields.setdefault(field.key.lower(), []).append(str(field.value))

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


def _entries(source: Source) -> Iterator["Entry"]:
    import bibtexparser
    from bibtexparser import middlewares, model

    library = bibtexparser.parse_string(COLOURS.sub("", source.text()))
    for block in library.blocks:
        line = (block.start_line or 0) + 1
        if isinstance(block, model.Entry):
            yield block
        elif isinstance(block, model.ParsingFailedBlock):
            # Exports repeat keys and fields, which the library sets aside with their quotes on.
            if isinstance(repeat := block.ignore_error_block, model.Entry):
                yield middlewares.RemoveEnclosingMiddleware().transform_entry(repeat, library)
            elif not isinstance(repeat, model.String):
                problem = "starts an entry that is not valid BibTeX: check its braces and commas"
                raise source.refusal(line, problem)
        elif isinstance(block, model.ImplicitComment) and _LOOSE_FIELD.search(block.comment):
            problem = "starts fields outside any entry: check the @ and the braces above them"
            raise source.refusal(line, problem)


def read_bibtex(source: Source, options: TableOptions) -> Table:
    """A row for each entry, with LaTeX's accents and symbols as characters."""
    return table_of_references(map(_reference, _entries(source)))
