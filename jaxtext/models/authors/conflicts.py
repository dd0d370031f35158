"""Who must not review which submission."""

import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain
from typing import TypeAlias

import pandas as pd
from scipy import sparse

from jaxtext.corpus.columns import find_column, listing
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import is_list, plain
from jaxtext.corpus.names import split_bylines
from jaxtext.models.authors.papers import Papers, byline_matrix
from jaxtext.models.authors.spellings import by_plain_name, plain_name, warn_of_misspellings

Names: TypeAlias = Iterable[str] | str
Conflicts: TypeAlias = (
    "Mapping[Hashable, Names] | Iterable[tuple[Hashable, Names]] | pd.DataFrame | None"
)


def conflicts_of(
    papers: Papers, bylines: Sequence[Sequence[str]], *, coauthors: bool
) -> sparse.csr_array:
    """Bylines x known authors: its own, and any who share a paper or a byline with one of them."""
    everyone, num_known = byline_matrix(bylines, papers.names), len(papers.names)
    own = everyone[:, :num_known]
    if not coauthors:
        return own
    return own @ papers.by_paper.T @ papers.by_paper + everyone @ everyone.T @ own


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
) -> sparse.csr_array:
    """Submissions x known authors. A name stands for all who differ from it only in form."""
    spellings = by_plain_name(papers.names)

    def respelt(names: Sequence[str]) -> list[str]:
        found = (same for name in names for same in spellings.get(plain_name(name), [name]))
        return list(dict.fromkeys(found))

    known = set(papers.names)
    bylines = list(map(respelt, corpus.authors or [()] * len(corpus)))
    declared = list(map(respelt, _declared(corpus, conflicts, known)))
    warn_of_misspellings(chain.from_iterable(bylines), papers.names)
    if strangers := sorted(set(chain.from_iterable(declared)) - known):
        warnings.warn(
            f"The conflicts of {listing(strangers)} have no effect, as the fit has no such "
            f"authors: check that they are spelt as its own are, such as {papers.names[0]!r}.",
            stacklevel=3,
        )
    barred = conflicts_of(papers, bylines, coauthors=coauthors)
    if not barred.nnz and (any(bylines) or conflicts is None):
        cause = "The fit knows none of the submissions' authors"
        advice = f"check that they are spelt as its own are, such as {papers.names[0]!r}"
        if not any(bylines):
            cause, advice = "The submissions name no authors", "give authors= to read them"
        warnings.warn(f"{cause}, so people may get their own papers: {advice}.", stacklevel=3)
    return barred + conflicts_of(papers, declared, coauthors=False)
