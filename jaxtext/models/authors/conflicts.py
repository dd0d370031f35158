"""Who must not review which submission."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from jaxtext._warnings import warn
from jaxtext.corpus.columns import find_column, listing
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import is_list, plain
from jaxtext.corpus.names import split_bylines
from jaxtext.models.authors.papers import Papers, byline_matrix

Names: TypeAlias = Iterable[str] | str
Conflicts: TypeAlias = (
    "Mapping[Hashable, Names] | Iterable[tuple[Hashable, Names]] | pd.DataFrame | None"
)


class Barred(NamedTuple):
    """Who must not review what.

    Attributes:
        pairs: Submissions x known authors.
        assumed: For each submission, the names that were taken for others.
        suspects: For each name that was given, the known authors whom it might stand for.
    """

    pairs: sparse.csr_array
    assumed: list[list[str]]
    suspects: dict[str, list[str]]


def _linked(papers: Papers, bylines: Sequence[Sequence[str]], coauthors: bool) -> sparse.csr_array:
    """Bylines x known authors: its own, and any who share a paper or a byline with one of them."""
    everyone, num_known = byline_matrix(bylines, papers.names), len(papers.names)
    own = everyone[:, :num_known]
    if not coauthors:
        return own
    return own @ papers.by_paper.T @ papers.by_paper + everyone @ everyone.T @ own


def conflicts_of(
    papers: Papers,
    bylines: Sequence[Sequence[str]],
    declared: Sequence[Sequence[str]],
    *,
    coauthors: bool,
) -> Barred:
    """A name stands for everyone who might have signed with it, as a missed conflict costs more."""
    suspects = papers.people.suspects(list(dict.fromkeys(chain(*bylines, *declared))))

    def widened(rows: Sequence[Sequence[str]]) -> list[list[str]]:
        return [list(dict.fromkeys(chain(row, *map(suspects.__getitem__, row)))) for row in rows]

    pairs = _linked(papers, widened(bylines), coauthors) + _linked(papers, widened(declared), False)
    # A co-author is barred under every spelling too.
    barred = [papers.names[author] for author in np.unique(pairs.indices)]
    spellings = dict(zip(barred, (papers.people.like(n, sure=True) for n in barred), strict=True))
    same = byline_matrix([spellings.get(name, ()) for name in papers.names], papers.names)
    assumed = [
        [
            f"{name} may be {other}"
            for name in dict.fromkeys(chain(*own))
            for other in suspects[name]
            if other != name
        ]
        for own in zip(bylines, declared, strict=True)
    ]
    return Barred(pairs + pairs @ same, assumed, suspects)


def _pairs(conflicts: Conflicts) -> list[Sequence[object]]:
    if isinstance(conflicts, pd.DataFrame):
        columns = list(conflicts.columns)
        places = [find_column(columns, name, "conflicts") for name in ("document", "reviewer")]
        return conflicts.iloc[:, places].dropna(how="all").to_numpy(object).tolist()
    rows = conflicts.items() if isinstance(conflicts, Mapping | pd.Series) else conflicts
    pairs = [list(row) if is_list(row) else [] for row in rows] if is_list(rows) else [[]]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError(
            "conflicts must map submission ids to names, as in {'paper-7': ['Ann', 'Bo']}, or "
            "hold pairs of an id and a name."
        )
    return list(pairs)


def _declared(corpus: Corpus, conflicts: Conflicts, known: set[str]) -> list[list[str]]:
    """For each submission, the names given for it."""
    declared: list[list[str]] = [[] for _ in corpus.ids]
    pairs = [] if conflicts is None else _pairs(conflicts)
    # Ids are compared as text, since one file may give 7 where another gives "7".
    ids = list(map(str, corpus.ids))
    rows, repeats = {name: row for row, name in enumerate(ids)}, Counter(ids)
    cells = [[cell] if isinstance(cell, str) and cell in known else cell for _, cell in pairs]
    for (document, _), names in zip(pairs, split_bylines(cells, len(cells)), strict=True):
        if (count := repeats[name := str(plain(document))]) != 1:
            raise ValueError(
                f"The conflicts name the submission {document!r}, but {count or 'no'} submissions "
                f"have that id. Their ids, which you can give with ids=, are {listing(ids)}."
            )
        declared[rows[name]] += names
    return declared


def all_conflicts(
    papers: Papers, corpus: Corpus, conflicts: Conflicts, *, coauthors: bool
) -> Barred:
    """The conflicts of submissions, with a warning if some can have no effect."""
    bylines = corpus.authors or [()] * len(corpus)
    declared = _declared(corpus, conflicts, set(papers.names))
    barred = conflicts_of(papers, bylines, declared, coauthors=coauthors)
    suspects = barred.suspects
    if strangers := sorted({name for name in chain(*declared) if not suspects[name]}):
        warn(
            f"The conflicts of {listing(strangers)} have no effect, as the fit has no such "
            f"authors: check that they are spelt as its own are, such as {papers.names[0]!r}."
        )
    if not any(map(suspects.get, chain(*bylines))) and (any(bylines) or conflicts is None):
        cause = "The fit knows none of the submissions' authors"
        advice = f"check that they are spelt as its own are, such as {papers.names[0]!r}"
        if not any(bylines):
            cause, advice = "The submissions name no authors", "give authors= to read them"
        warn(f"{cause}, so people may get their own papers: {advice}.")
    return barred
