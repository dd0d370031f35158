"""Which documents are not independent of each other."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxtext.analysis.regression.design import Design, held_name
from jaxtext.corpus.columns import listing
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.covariates import Covariate, categories
from jaxtext.corpus.duplicates import first_copies

MIN_CLUSTERS = 8
# Two people may well give the same short answer.
_TOKENS_OF_A_COPY, _NEARLY_ALL = 8, 0.9
_IDS = {
    *("id", "ids", "no", "nr", "number", "code", "key", "cluster", "group", "unit", "psu"),
    *("speaker", "author", "writer", "user", "person", "member", "respondent", "participant"),
    *("subject", "patient", "household", "school", "class", "firm", "site", "district", "thread"),
}
_MEASURES = {
    *("age", "year", "years", "date", "time", "month", "day", "count", "length", "size", "score"),
    *("income", "salary", "price", "rating", "weight", "words", "votes", "share", "percent", "of"),
}


class Clusters(NamedTuple):
    """A number from 0 for each document, and what its clusters have in common, if anything."""

    name: str
    numbers: np.ndarray

    @classmethod
    def of(cls, name: str, values: object) -> "Clusters":
        return cls(name, pd.factorize(pd.Series(values), use_na_sentinel=False)[0])

    @property
    def size(self) -> int:
        return int(self.numbers.max()) + 1

    def hold(self, column: Covariate) -> bool:
        """Whether a column is the same throughout each cluster."""
        seen = np.empty(self.size, column.values.dtype)
        seen[self.numbers] = column.values
        return bool((seen[self.numbers] == column.values).all())


def independent(corpus: Corpus) -> Clusters:
    return Clusters("", np.arange(len(corpus)))


def by_column(corpus: Corpus, name: str, column: Covariate) -> Clusters:
    """A document with a gap stands alone, or with the other passages of its parent."""
    known = Clusters.of(name, column.values).numbers
    own = independent(corpus) if corpus.parents is None else Clusters.of("", corpus.parents)
    return Clusters.of(name, np.where(column.gaps, -1 - own.numbers, known))


def _of_documents(corpus: Corpus) -> dict[str, Covariate]:
    """The groupings that a corpus has without any column."""
    found = {}
    if corpus.parents is not None:
        found["parent"] = Covariate(Clusters.of("", corpus.parents).numbers, ())
    if corpus.authors is not None:
        found["first author"] = categories([own[0] if own else None for own in corpus.authors])
    found["text"] = Covariate(first_copies(corpus.words, corpus.offsets), ())
    return found


def _columns(corpus: Corpus) -> dict[str, Covariate]:
    columns = dict(corpus._covariates or {})
    if corpus.labels is not None and not any(isinstance(own, tuple) for own in corpus.labels):
        columns.setdefault("labels", categories(corpus.labels))
    return columns


def named(corpus: Corpus, name: str) -> Clusters:
    """The clusters that the user asks for by name."""
    times = {} if corpus.time is None else {corpus._time_name or "time": Covariate(corpus.time)}
    known = _of_documents(corpus) | times | _columns(corpus)
    found = held_name(known, name) or (name == "authors" and held_name(known, "first author"))
    if not found:
        raise ValueError(
            f"The documents have no {name!r} to cluster by, only {listing(list(known))}: give it "
            f"to the corpus, as in read_corpus(path, covariates=[{name!r}])."
        )
    return by_column(corpus, found, known[found])


def is_measured(name: str, column: Covariate, term: Covariate) -> bool:
    """Whether numbers are a quantity, such as an age, and not the ids of the term's owners.

    Whole numbers are judged by their name. Failing that, they are a quantity if the term could have
    been made by cutting them into ranges.
    """
    if column.levels is not None:
        return False
    if column.kind == "dates" or (column.values[~column.gaps] % 1).any():
        return True
    words = set(re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name))
    words = {word.lower() for word in words}
    if words & _MEASURES and "id" not in words:
        return True
    if words & _IDS or name.lower().endswith("id"):
        return False
    in_order = term.values[np.argsort(column.values, kind="stable")]
    return bool(np.count_nonzero(in_order[1:] != in_order[:-1]) < len(np.unique(in_order)))


def owners(corpus: Corpus, term: Covariate) -> Iterator[Clusters]:
    """The kept columns within whose values a term does not vary, but for its own recodings."""
    num_values = len(np.unique(term.values))
    for name, column in _columns(corpus).items():
        clusters = by_column(corpus, name, column)
        is_finer = len(np.unique(column.values[~column.gaps])) > num_values
        if is_finer and clusters.hold(term) and not is_measured(name, column, term):
            yield clusters


def _candidates(corpus: Corpus, design: Design) -> Iterator[Clusters]:
    terms = design.covariates
    for term in terms.values():
        yield from (clusters for clusters in owners(corpus, term) if clusters.name not in terms)
    for name, column in _of_documents(corpus).items():
        clusters = by_column(corpus, name, column)
        if name == "text":
            is_copy = corpus.lengths >= _TOKENS_OF_A_COPY
            is_copy |= np.any([_short_copies(clusters, term) for term in terms.values()], axis=0)
            clusters = by_column(
                corpus, name, column._replace(values=np.where(is_copy, column.values, -1))
            )
        yield clusters


def _short_copies(texts: Clusters, term: Covariate) -> np.ndarray:
    """The documents that agree on the term with all of their copies, if nearly all copies do.

    Among many short texts, a few are the same by chance.
    """
    seen = np.empty(texts.size, term.values.dtype)
    seen[texts.numbers] = term.values
    agree = np.bincount(texts.numbers, seen[texts.numbers] != term.values) == 0
    repeated = np.bincount(texts.numbers) > 1
    return agree[texts.numbers] & (agree[repeated].sum() >= _NEARLY_ALL * repeated.sum())


def can_estimate(clusters: Clusters, design: Design) -> bool:
    """Whether there are more clusters than columns of the design that are fixed within them."""
    fixed = {name for name, column in design.covariates.items() if clusters.hold(column)}
    return clusters.size > 1 + sum(reads <= fixed for reads in design.reads[1:])


def choose(corpus: Corpus, design: Design) -> tuple[Clusters, list[Clusters]]:
    """The coarsest clusters of which there are enough, and the coarser ones that were too few.

    Passages and copies are never taken as independent, however few their texts are.
    """
    found = {c.name: c for c in _candidates(corpus, design) if c.size < len(corpus)}
    usable = sorted((c for c in found.values() if can_estimate(c, design)), key=lambda c: c.size)
    enough = (c for c in usable if c.size >= MIN_CLUSTERS or c.name in ("parent", "text"))
    chosen = next(enough, independent(corpus))
    return chosen, [c for c in found.values() if c.size < min(chosen.size, MIN_CLUSTERS)]
