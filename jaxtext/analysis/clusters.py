"""Which documents are not independent of each other."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxtext.analysis.facts import Facts
from jaxtext.analysis.regression.design import Design, held_name
from jaxtext.corpus.columns import listing
from jaxtext.corpus.covariates import Covariate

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
    def of(cls, name: str, values: np.ndarray) -> "Clusters":
        """Numbered in the order of their first documents."""
        if values.dtype.kind != "i" or np.ptp(values) > 8 * len(values):
            return cls(name, pd.factorize(values, use_na_sentinel=False)[0])
        # A hash table of millions of values would take ten times as long.
        keys, docs = values - values.min(), np.arange(len(values))
        firsts = np.full(keys.max() + 1, len(values))
        np.minimum.at(firsts, keys, docs)
        firsts = firsts[keys]
        return cls(name, (np.cumsum(firsts == docs) - 1)[firsts])

    @property
    def size(self) -> int:
        return int(self.numbers.max()) + 1

    def hold(self, column: Covariate) -> bool:
        """Whether a column is the same throughout each cluster."""
        seen = np.empty(self.size, column.values.dtype)
        seen[self.numbers] = column.values
        return bool((seen[self.numbers] == column.values).all())


def independent(facts: Facts) -> Clusters:
    return Clusters("", np.arange(len(facts)))


def by_column(facts: Facts, name: str, column: Covariate) -> Clusters:
    """A document with a gap stands alone, or with the other passages of its parent."""
    known, gaps = Clusters.of(name, column.values), column.gaps
    if not gaps.any():
        return known
    own = independent(facts).numbers if facts.parents is None else facts.parents
    return Clusters.of(name, np.where(gaps, -1 - own, known.numbers))


def _of_documents(facts: Facts) -> dict[str, Covariate]:
    """The groupings that a corpus has without any column."""
    found = {}
    if (parents := facts.parents) is not None:
        found["parent"] = Covariate(parents, ())
    if (authors := facts.first_authors) is not None:
        found["first author"] = authors
    found["text"] = Covariate(facts.copies, ())
    return found


def _columns(facts: Facts) -> dict[str, Covariate]:
    columns = dict(facts.covariates)
    if (labels := facts.labels) is not None:
        columns.setdefault("labels", labels)
    return columns


def texts(facts: Facts) -> Clusters:
    """Passages by their parents, and other documents by their words."""
    if (parents := facts.parents) is None:
        return Clusters.of("text", facts.copies)
    return Clusters.of("parent", parents)


def named(facts: Facts, name: str) -> Clusters:
    """The clusters that the user asks for by name."""
    times = {} if facts.time is None else {facts.time_name or "time": Covariate(facts.time)}
    known = _of_documents(facts) | times | _columns(facts)
    found = held_name(known, name) or (name == "authors" and held_name(known, "first author"))
    if not found:
        raise ValueError(
            f"The documents have no {name!r} to cluster by, only {listing(list(known))}: give it "
            f"to the corpus, as in read_corpus(path, covariates=[{name!r}])."
        )
    return by_column(facts, found, known[found])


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


def owners(facts: Facts, term: Covariate) -> Iterator[Clusters]:
    """The kept columns within whose values a term does not vary, but for its own recodings."""
    num_values = len(np.unique(term.values))
    for name, column in _columns(facts).items():
        if len(np.unique(column.values[~column.gaps])) <= num_values:
            continue
        clusters = by_column(facts, name, column)
        if clusters.hold(term) and not is_measured(name, column, term):
            yield clusters


def _candidates(facts: Facts, design: Design) -> Iterator[Clusters]:
    terms = design.covariates
    for term in terms.values():
        yield from (clusters for clusters in owners(facts, term) if clusters.name not in terms)
    for name, column in _of_documents(facts).items():
        clusters = by_column(facts, name, column)
        if name == "text":
            is_copy = facts.lengths >= _TOKENS_OF_A_COPY
            is_copy |= np.any([_short_copies(clusters, term) for term in terms.values()], axis=0)
            clusters = by_column(
                facts, name, column._replace(values=np.where(is_copy, column.values, -1))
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


def choose(facts: Facts, design: Design) -> tuple[Clusters, list[Clusters]]:
    """The coarsest clusters of which there are enough, and the coarser ones that were too few.

    Passages and copies are never taken as independent, however few their texts are.
    """
    found = {c.name: c for c in _candidates(facts, design) if c.size < len(facts)}
    usable = sorted((c for c in found.values() if can_estimate(c, design)), key=lambda c: c.size)
    enough = (c for c in usable if c.size >= MIN_CLUSTERS or c.name in ("parent", "text"))
    chosen = next(enough, independent(facts))
    return chosen, [c for c in found.values() if c.size < min(chosen.size, MIN_CLUSTERS)]
