"""What identifies a document to a reader: its id, title, date, authors and labels."""

from collections.abc import Sequence
from itertools import dropwhile, takewhile

import numpy as np
import pandas as pd
import regex

from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.tables import best
from jaxtext.report.page.values import Json, clipped

_TITLE_CHARACTERS = 150
_TITLE_LINES = 6
_WORDS_OF_A_TITLE = 2
_MAX_LISTED = 25_000
_LEAST_LISTED_EACH = 10
_PAGE_NUMBER = regex.compile(r"\s*\d+\s")
_WORD = regex.compile(r"\p{L}{3,}")


def document_id(corpus: Corpus, doc: int, noun: str = "Document") -> str:
    """A bare number, as in a corpus without ids, would not read as a name."""
    given = corpus.ids[doc]
    return clipped(given if isinstance(given, str) else f"{noun} {doc if given is None else given}")


def title(corpus: Corpus, doc: int) -> str:
    """The lines of the text above its authors' names, or else its first line of words."""
    if corpus.texts is None:
        return ""
    names = set(_WORD.findall(" ".join(corpus.authors[doc] if corpus.authors else ()).casefold()))

    def is_signed(line: str) -> bool:
        return not names.isdisjoint(_WORD.findall(line.casefold()))

    def is_page_heading(line: str) -> bool:
        return not _WORD.search(line) or (is_signed(line) and bool(_PAGE_NUMBER.match(line)))

    lines = corpus.texts[doc][: 8 * _TITLE_CHARACTERS].splitlines()
    opening = list(takewhile(str.strip, dropwhile(is_page_heading, lines)))[:_TITLE_LINES]
    size = next((size for size, line in enumerate(opening) if size and is_signed(line)), 1)
    return clipped(" ".join(opening[:size]), _TITLE_CHARACTERS)


def _when(corpus: Corpus, doc: int) -> str:
    if corpus.time is None or pd.isna(time := corpus.time[doc]):
        return ""
    return str(time)[:10] if corpus.time.dtype.kind == "M" else f"{time:.10g}"


def _byline(corpus: Corpus, doc: int) -> str:
    return clipped("; ".join(corpus.authors[doc][:20])) if corpus.authors else ""


def _labels(corpus: Corpus, doc: int) -> str:
    if corpus.labels is None or (labels := corpus.labels[doc]) is None:
        return ""
    return clipped("; ".join(map(str, labels)) if isinstance(labels, tuple) else labels, 60)


def are_alike(first: str, second: str) -> bool:
    """Whether two titles are one, but for case, punctuation and being cut short."""
    shorter, longer = sorted((_WORD.findall(own.casefold()) for own in (first, second)), key=len)
    if len(shorter) > _WORDS_OF_A_TITLE:
        return shorter[:-1] == longer[: len(shorter) - 1]
    return bool(shorter) and shorter == longer


def heading(corpus: Corpus, doc: int, begin: int) -> Json:
    """For a passage that begins at this character. It has no title that it would repeat."""
    about = " · ".join(filter(None, (fact(corpus, doc) for fact in (_when, _byline, _labels))))
    name, opening = document_id(corpus, doc), title(corpus, doc)
    is_repeat = begin < len(opening) or are_alike(name, opening)
    return {"id": name, "about": about, "title": "" if is_repeat else opening}


def catalogue(
    corpus: Corpus, entries: Sequence[Json], docs: Sequence[Sequence[int] | np.ndarray]
) -> Json:
    """Give each entry its documents, newest first, as places in the table that is returned.

    If there are too many for a page, the longest lists are cut, all to one length.
    """
    sizes, cap = np.array([len(own) for own in docs], int), _MAX_LISTED
    while cap > _LEAST_LISTED_EACH and sizes.clip(max=cap).sum() > _MAX_LISTED:
        cap = max(cap * 9 // 10, _LEAST_LISTED_EACH)
    ages = pd.Series(np.zeros(len(corpus)) if corpus.time is None else corpus.time)
    ranks = ages.rank(method="first", ascending=False, na_option="bottom").to_numpy()
    places: dict[int, int] = {}
    for entry, own in zip(entries, docs, strict=True):
        rows = np.asarray(own, int)
        newest = rows[best(-ranks[rows], cap)].tolist()
        entry["listed"] = [places.setdefault(doc, len(places)) for doc in newest]
        entry["numListed"] = len(own)
    facts = {
        "title": title,
        "date": _when,
        "authors": _byline,
        "id": document_id,
        "labels": _labels,
    }
    columns = {name: [fact(corpus, doc) for doc in places] for name, fact in facts.items()}
    if all(map(are_alike, columns["title"], columns["id"])):
        del columns["title"]
    return {name: values for name, values in columns.items() if any(values)}
