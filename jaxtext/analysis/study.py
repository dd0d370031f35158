"""The documents of a comparison, and the estimates, intervals and tests that come from them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxtext._warnings import warn
from jaxtext.analysis import clusters as grouping
from jaxtext.analysis.blocks import column_groups, columns
from jaxtext.analysis.clusters import MIN_CLUSTERS, Clusters
from jaxtext.analysis.facts import Facts
from jaxtext.analysis.regression.design import Design, read_column
from jaxtext.analysis.regression.least_squares import LeastSquares
from jaxtext.analysis.shares import unbiased_shares
from jaxtext.analysis.spans import doubts
from jaxtext.analysis.topics import Topics
from jaxtext.corpus.columns import canonical, listing
from jaxtext.corpus.corpus import Corpus, Table
from jaxtext.corpus.covariates import Covariate, as_covariate, as_covariates
from jaxtext.corpus.joins import in_order_of

# On simulated corpora, undoing the shrinkage errs by about this share of what it adds.
_ERROR_OF_UNDOING = 1 / 3

Column: TypeAlias = str | ArrayLike | None
"""The name of a covariate, or a value for each training document."""


def check_level(level: object) -> None:
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")


@dataclass(frozen=True)
class Study:
    """Some of a fit's documents.

    Attributes:
        facts: What is known of them, with any further covariates.
        rows: Their places in the training corpus.
        weights: What each counts for.
        cluster: The clusters that the user gave, or None to choose them.
    """

    topics: Topics
    facts: Facts
    rows: np.ndarray
    weights: np.ndarray
    cluster: Clusters | None

    @classmethod
    def of(
        cls,
        topics: Topics,
        covariates: Table = None,
        subset: ArrayLike | None = None,
        cluster: Column | bool = None,
        weights: Column = None,
    ) -> "Study":
        corpus, tokens = topics.corpus, topics.kept_tokens
        whole = _with_covariates(corpus, covariates)
        chosen = np.ones(len(corpus), bool)
        if subset is not None:
            chosen = np.asarray(_each(corpus, "subset's flags", subset))
        if chosen.dtype != bool or chosen.shape != (len(corpus),):
            raise ValueError(
                f"subset must be True or False for each of the {len(corpus):,} documents."
            )
        scale = _weights(corpus, whole, weights, chosen)
        rows = np.flatnonzero(chosen & (tokens > 0) & (scale > 0))
        if len(rows) == 0:
            raise ValueError("No document with words is left to compare: widen subset.")
        if len(empty := np.flatnonzero(chosen & (tokens == 0))):
            warn(
                f"{len(empty):,} of the {chosen.sum():,} documents have no words in these topics, "
                f"and are left out of the comparison: {listing([corpus.ids[d] for d in empty[:5]])}"
                f"{', ...' if len(empty) > 5 else '.'}"
            )
        part, scale = whole.of_rows(rows), scale[rows]
        # So that results do not depend on how the texts were cut.
        if (parents := part.parents) is not None:
            scale *= tokens[rows] / np.bincount(parents, tokens[rows])[parents]
        return cls(topics, part, rows, scale / scale.max(), _given(corpus, part, rows, cluster))

    def groups(self, title: str, chains: Iterable[int]) -> Iterator[slice]:
        """The topics, as many at a time as memory should hold the ``shares`` of."""
        for chain in chains:  # Made here, so that the groups take equally long.
            unbiased_shares(self.topics, chain)
        return column_groups(title, len(self.rows), len(self.topics))

    def shares(self, chain: int, group: slice) -> np.ndarray:
        """Documents x some topics, in one chain."""
        return columns(unbiased_shares(self.topics, chain)[0], group, self.rows)

    def clusters(self, design: Design) -> tuple[Clusters, list[Clusters]]:
        """The clusters to use, and all those that are too few."""
        if self.cluster is None:
            clusters, too_few = grouping.choose(self.facts, design)
        elif grouping.can_estimate(clusters := self.cluster, design):
            too_few = []
        else:
            raise ValueError(
                f"There are {clusters.size:,} clusters by {clusters.name!r}, too few to tell "
                f"{design.formula!r} from chance: give finer ones, or a shorter formula."
            )
        return clusters, too_few + [clusters] * (
            bool(clusters.name) and clusters.size < MIN_CLUSTERS
        )

    def table(
        self, design: Design, combinations: np.ndarray, level: float, *, signed: bool
    ) -> pd.DataFrame:
        """A row for each topic and then each combination of the design's columns.

        If these are ``signed``, they are differences, and are tested against 0.
        """
        from scipy import special, stats

        check_level(level)
        clusters, too_few = self.clusters(design)
        matrix, combinations = design.standardized(combinations)
        # Variances in a covariate's own units could overflow.
        units = np.abs(combinations).max(1, keepdims=True).clip(1e-300)
        fit = LeastSquares(matrix, combinations / units, self.weights, clusters.numbers)
        groups = self.groups(f"Effects of {design.formula}", self.topics.pooled)
        parts = zip(*(self._estimates(fit, group, signed) for group in groups), strict=True)
        estimate, variance, freedom, excess, found, undone = map(np.hstack, parts)
        stderr = np.sqrt(variance + excess + _ERROR_OF_UNDOING**2 * undone)
        reach = special.stdtrit(freedom, (1 + level) / 2) * stderr
        results = {"estimate": estimate, "low": estimate - reach, "high": estimate + reach}
        results = {name: units * own for name, own in (results | {"stderr": stderr}).items()}
        if signed:
            # Shares are float32, so a smaller spread is rounding.
            ratio = np.abs(estimate) / np.maximum(stderr, 1e-6 * fit.scale)
            results["p_value"] = 2 * special.stdtr(freedom, -ratio)
        table = pd.DataFrame({name: values.T.ravel() for name, values in results.items()})
        if signed:
            table["q_value"] = stats.false_discovery_control(table["p_value"])
        table["chains"] = np.repeat(found, len(combinations))
        disputed = (excess > variance).T.ravel()
        table["doubt"] = doubts(table["chains"], len(self.topics.pooled), disputed)
        return self.described(table, design, clusters, too_few)

    def _estimates(self, fit: LeastSquares, group: slice, signed: bool) -> tuple[np.ndarray, ...]:
        """For some topics: the estimates, and what makes up their errors."""
        first, *others = self.topics.pooled
        moves = columns(unbiased_shares(self.topics, first)[1], group, self.rows)
        undone = (np.square(fit.estimates(moves)) - fit.robust_variances(moves)).clip(0)
        del moves
        estimate = fit.estimates(shares := self.shares(first, group))
        repeats = (self.shares(chain, group) for chain in others)
        between = _between_chains(fit, shares, repeats, np.sign(estimate) * signed)
        return estimate, *fit.variances(shares), *between, undone

    def described(
        self, table: pd.DataFrame, design: Design, clusters: Clusters, too_few: list[Clusters]
    ) -> pd.DataFrame:
        """The table, saying in a column and in ``attrs`` what its errors rest on."""
        unit = "document" if self.topics.corpus.parents is None else "parent"
        column = f"{clusters.size:,} by {clusters.name}" if clusters.name else "none"
        notes = [
            f"Errors allow for {clusters.size:,} clusters, by {clusters.name}."
            if clusters.name
            else "Documents are taken as independent."
        ]
        for few in too_few:
            column += "; too few" if few is clusters else f"; too few by {few.name}"
            outcome = "are rough" if few is clusters else "leave those out, and may be too narrow"
            notes.append(
                f"There are only {few.size} clusters by {few.name}, so intervals {outcome}."
            )
            warn(f"{notes[-1]} Name the clusters to use with cluster=.")
        if unit == "parent":
            column += "; parents weigh equally"
            notes.append("Parents weigh equally, however many passages each has.")
        notes += [f"Main effects are at {name} = {at}." for name, at in design.centres.items()]
        table = table.assign(clusters=column)
        table.attrs = {
            "formula": design.formula,
            "cluster": clusters.name or None,
            "num_clusters": clusters.size,
            "too_few": bool(too_few),
            "unit": unit,
            "note": " ".join(notes),
        }
        return table


def _between_chains(
    fit: LeastSquares, shares: np.ndarray, others: Iterable[np.ndarray], signs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The variance that comes from which chain is described, and the chains that have each topic.

    The documents' own variance already holds the part by which chains differ at random, so only
    the rest counts. A chain in which a difference has the same sign, and is larger, casts no doubt.
    """
    total, found = np.zeros(signs.shape), np.ones(shares.shape[1], int)
    for other in others:
        found += (is_found := np.isfinite(other[0]))
        gaps = np.subtract(other, shares, out=other)
        gaps[:, ~is_found] = 0
        change = fit.estimates(gaps)
        total += np.square(change * (change * signs <= 0)) - fit.robust_variances(gaps)
        del other, gaps
    return total.clip(0) / (2 * (found - 1).clip(1)), found


def _each(corpus: Corpus, name: str, values: Any) -> Any:
    """Values for each document, from a table or column with a row for each, or for each parent."""
    if isinstance(values, np.ndarray) and values.shape == (len(corpus),):
        return values
    parents = pd.Index(list(corpus.parents or ()))
    size = (
        len(next(iter(values.values()), ()))
        if isinstance(values, Mapping)
        else np.shape(values)[:1]
    )
    if size not in (parents.nunique(), (parents.nunique(),)) or parents.is_unique:
        return in_order_of(corpus.ids, {name: values})[name]
    numbers, ids = parents.factorize()
    values = in_order_of(tuple(ids), {name: values})[name]
    if name != "covariates":
        return np.asarray(values)[numbers]
    return {key: own.take(numbers) for key, own in (as_covariates(values, len(ids)) or {}).items()}


def _with_covariates(corpus: Corpus, covariates: Table) -> Facts:
    if covariates is None:
        return Facts.of(corpus)
    added = as_covariates(_each(corpus, "covariates", covariates), len(corpus)) or {}
    own, replaced = corpus._covariates or {}, set(map(canonical, added))
    kept = {name: column for name, column in own.items() if canonical(name) not in replaced}
    return Facts(corpus, kept | added)


def _column(corpus: Corpus, name: str, values: Any) -> Covariate:
    return as_covariate(name, _each(corpus, name, values), len(corpus))


def _weights(corpus: Corpus, facts: Facts, weights: Column, chosen: np.ndarray) -> np.ndarray:
    if weights is None:
        return np.ones(len(corpus))
    is_name = isinstance(weights, str)
    column = (
        read_column(facts, str(weights), gaps=True)
        if is_name
        else _column(corpus, "weights", weights)
    )
    if column.kind != "numbers" or not (column.values[chosen] >= 0).all():
        raise ValueError(
            "weights must be numbers of 0 or more, without gaps: mend them, or leave those "
            "documents out with subset."
        )
    return np.where(chosen, column.values, 0)


def _given(whole: Corpus, part: Facts, rows: np.ndarray, cluster: Column | bool) -> Clusters | None:
    if cluster is None or cluster is True:
        return None
    if cluster is False:
        return grouping.independent(part)
    if isinstance(cluster, str):
        return grouping.named(part, cluster)
    name = str(getattr(cluster, "name", None) or "cluster")
    return grouping.by_column(part, name, _column(whole, "cluster", cluster).take(rows))
