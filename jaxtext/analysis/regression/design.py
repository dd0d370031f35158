"""From a formula and a corpus to a design matrix, for those documents and for new ones."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from itertools import pairwise
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from jaxtext._resources import available_memory
from jaxtext.analysis.facts import Facts
from jaxtext.analysis.regression.factors import Coding, code
from jaxtext.analysis.regression.formulas import MAX_COLUMNS, Factor, parse
from jaxtext.corpus.columns import canonical, listing
from jaxtext.corpus.covariates import Covariate, Covariates
from jaxtext.corpus.fields import CorpusFields

if TYPE_CHECKING:
    from formulaic import ModelSpec

_PART = re.compile(r"f(\d+)\[(?:T\.)?(\d+)\]")
_SYNONYMS = {"year": "time", "label": "labels"}
# A column counts as collinear if the earlier ones leave less than this share of its variance.
_TOLERANCE = 1e-11


class Design:
    """A formula with the levels, knots and scaling of its training documents.

    It follows from the formula and the corpus alone, so store and pickle only the formula, and
    build it again from the loaded corpus. ``formulas.parse`` checks a formula without a corpus.
    No part of a formula is ever run as code.

    A formula joins names by ``+``, ``:`` and ``*`` as in R, always has an intercept, and may use
    ``bs(x, df=4, degree=3)``, ``s(x)``,
    ``poly(x, 2)``, ``log(x)``, ``scale(x)`` and ``C(x, reference=)``.
    Names are the corpus's covariates in any case, and else ``time`` (or ``year``) and ``labels``.
    Categories are contrasts with their first level, dates count in years, and a spline keeps its
    end values beyond the training range.

    Every fault is a ``ValueError`` that names the column: one that is unknown, has gaps, is
    constant, collinear or named twice, or in new documents has an unseen level. Rows are never
    dropped.

    Attributes:
        formula: As given.
        names: The name of each column, the first being "intercept".
        reads: The covariates that each column depends on.
        covariates: The training values of the columns that the formula reads, by name.
        codings: How each factor is coded.
        centres: Where the numbers that are part of an interaction count as 0. With ``centred``
            that is their median if 0 is out of their range, and if it leaves the model the same.
    """

    def __init__(self, formula: str, corpus: CorpusFields | Facts, centred: bool = True) -> None:
        corpus = Facts.of(corpus)
        self.formula, self._time_name = formula, corpus.time_name
        is_name = isinstance(formula, str) and formula in corpus.covariates
        parsed = [[Factor(formula)]] if is_name else parse(formula)
        terms = [[f._replace(column=_resolve(corpus, f.column)) for f in term] for term in parsed]
        self.covariates: Covariates = {
            f.column: read_column(corpus, f.column) for t in terms for f in t
        }
        self.codings = {
            f: code(f, self.covariates[f.column], centred and _may_centre(f, terms))
            for term in terms
            for f in term
        }
        self.centres = {c.column: c.centre for c in self.codings.values() if c.centre is not None}
        widths = [prod(max(len(self.codings[f].names) - 1, 1) for f in term) for term in terms]
        widest = ":".join(factor.column for factor in terms[int(np.argmax(widths))])
        _check_size(len(corpus), 1 + sum(widths), widest)
        self._spec = _lookups([[list(self.codings).index(f) for f in term] for term in terms])
        self._matrix = self._materialized(self.covariates)
        self._spec, codings = self._matrix.model_spec, list(self.codings.values())
        self._matrix = sparse.csc_array(self._matrix.__wrapped__)
        # Each column is a product, of one column from each of its factors.
        self._products = [
            [(codings[int(f)], int(place)) for f, place in _PART.findall(name)[::-1]]
            for name in self._spec.column_names
        ]
        self.names = tuple(
            ":".join(c.names[n] for c, n in own) or "intercept" for own in self._products
        )
        self.reads = [{coding.column for coding, _ in own} for own in self._products]
        _check_size(len(corpus), len(self.names), widest)
        self._check_rank()

    def held_name(self, wanted: str) -> str | None:
        """The covariate of the formula that a user means, if any."""
        aliases = (
            [wanted, "time", self._time_name] if _means_time(wanted, self._time_name) else [wanted]
        )
        return next(filter(None, (held_name(self.covariates, str(name)) for name in aliases)), None)

    def matrix(self, corpus: CorpusFields | None = None) -> np.ndarray:
        """Documents x names in the columns' own units, for the training corpus or another."""
        if corpus is None:
            return self._matrix.toarray()
        wanted = {name: "time" if name == self._time_name else name for name in self.covariates}
        held = corpus._covariates or ()
        columns = {n: read_column(corpus, n if held_name(held, n) else wanted[n]) for n in wanted}
        for name, column in columns.items():
            if {column.kind, self.covariates[name].kind} == {"dates", "numbers"}:
                raise ValueError(
                    f"The covariate {name!r} holds {column.kind}, but held "
                    f"{self.covariates[name].kind} in training: convert it."
                )
        return self._materialized(columns).toarray()

    def standardized(self, combinations: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
        """The matrix with columns of like size, and these combinations of the old ones in those.

        Columns that are mostly 0 are not centred, so that they stay sparse.
        """
        size, ends = self._matrix.shape[0], self._matrix.indptr
        is_dense = (2 * np.diff(ends) > size) & (np.arange(len(self.names)) > 0)
        starts = np.r_[0, np.cumsum(np.where(is_dense, size, np.diff(ends)))]
        starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
        values, rows = np.zeros(starts[-1]), np.empty(starts[-1], starts.dtype)
        shifted = np.empty(combinations.shape)
        for place, (old, new) in enumerate(zip(pairwise(ends), pairwise(starts), strict=True)):
            given, docs = self._matrix.data[slice(*old)], self._matrix.indices[slice(*old)]
            own, scale = values[slice(*new)], 1 / np.abs(given).max(initial=1e-300)
            own[docs if is_dense[place] else ...] = given * scale
            rows[slice(*new)] = np.arange(size) if is_dense[place] else docs
            own -= (mean := own.mean() if is_dense[place] else 0)
            own /= (spread := max(np.sqrt(own @ own / size), 1e-12))
            shifted[:, place] = (
                combinations[:, place] * scale - combinations[:, 0] * mean
            ) / spread
        return sparse.csc_array((values, rows, starts), self._matrix.shape).tocsr(), shifted

    def average_rows(self, points: Mapping[str, Covariate], weights: np.ndarray) -> np.ndarray:
        """For each point, the mean row if every document had its values of these covariates."""
        values = {
            c: c.encode((self.covariates | dict(points))[c.column]) for c in self.codings.values()
        }

        def product(parts: Iterable[tuple[Coding, int]], size: int) -> np.ndarray:
            columns = (values[c].codes == n if c.levels else values[c][n] for c, n in parts)
            return reduce(np.multiply, columns, np.ones(size))

        size, columns = len(next(iter(points.values())).values), []
        for parts in self._products:
            others = product((part for part in parts if part[0].column not in points), len(weights))
            given = product((part for part in parts if part[0].column in points), size)
            columns.append(given * np.average(others, weights=weights))
        return np.transpose(columns)

    def _check_rank(self) -> None:
        high, low = (ends.toarray().ravel() for ends in (self._matrix.max(0), self._matrix.min(0)))
        for place in np.flatnonzero(high == low)[1:]:
            raise ValueError(
                f"The term {self.names[place]!r} is the same in every document, as when none has "
                "that mix of levels: merge levels, or leave out the interaction."
            )
        matrix = self.standardized(np.zeros((0, len(self.names))))[0]
        gram = (matrix.T @ matrix).toarray() / matrix.shape[0]
        # The ridge lets the factorisation pass a column that the earlier ones leave nothing of.
        triangle = linalg.cholesky(gram + 0.01 * _TOLERANCE * len(gram) ** 0.5 * np.eye(len(gram)))
        for place in np.flatnonzero(np.diag(triangle) ** 2 < _TOLERANCE * len(gram)):
            weights = np.linalg.solve(triangle[:place, :place], triangle[:place, place])
            others = [
                self.names[other] for other in np.flatnonzero(np.abs(weights) > 1e-4) if other
            ]
            raise ValueError(
                f"The term {self.names[place]!r} is collinear with {listing(others)}, so their "
                "effects cannot be told apart: leave one out, and write an interaction as a * b."
            )

    def _materialized(self, columns: Mapping[str, Covariate]) -> Any:
        size = len(next(iter(columns.values())).values)
        values = {f"f{n}": c.encode(columns[c.column]) for n, c in enumerate(self.codings.values())}
        return self._spec.get_model_matrix(pd.DataFrame(index=range(size)), context=values)


def _may_centre(factor: Factor, terms: list[list[Factor]]) -> bool:
    """Whether it is in an interaction, and every term that has it is also there without it."""
    present = {frozenset(), *map(frozenset, terms)}
    rests = [frozenset(term) - {factor} for term in terms if factor in term]
    return any(rests) and present.issuperset(rests)


def _lookups(terms: list[list[int]]) -> "ModelSpec":
    """formulaic's contrasts and products, of factors f0, f1... that it looks up and never evals."""
    from formulaic import ModelSpec, SimpleFormula
    from formulaic.parser.types import Factor, Term

    # Reversed, since its first factor varies fastest, and saved runs have the other order.
    parts = [Term([Factor(f"f{n}", eval_method="lookup") for n in term[::-1]]) for term in terms]
    formula = SimpleFormula([Term([Factor("1", eval_method="literal")]), *parts], _ordering="none")
    return ModelSpec(formula=formula, output="sparse", na_action="ignore")


def columns_of(formula: str, held: Iterable[str] = ()) -> list[str]:
    """The columns that a formula reads, but for those that a corpus with ``held`` would have."""
    known = set(map(canonical, held))
    wanted = {canonical(f.column): f.column for term in parse(formula) for f in term}
    return [name for key, name in wanted.items() if not known & {key, _SYNONYMS.get(key)}]


def held_name(names: Collection[str], wanted: str) -> str | None:
    """The one of these names that a user means, if any."""
    keys = canonical(wanted), _SYNONYMS.get(canonical(wanted))
    return next((name for key in keys for name in names if canonical(name) == key), None)


def _means_time(wanted: str, time_name: str | None) -> bool:
    return canonical(wanted) in ("time", "year", canonical(time_name or "time"))


def _resolve(facts: Facts, wanted: str) -> str:
    """The name under which the corpus holds a column. Its time answers to its column's name too."""
    names = [*facts.covariates]
    if facts.corpus.time is not None:
        names += [*filter(None, [facts.time_name]), "time"]
    names += ["labels"] * (facts.corpus.labels is not None)
    if (name := held_name(names, wanted)) is None:
        others = f", only {listing(names)}" if names else ""
        raise ValueError(
            f"The documents have no covariate {wanted!r}{others}: give it to the corpus, as in "
            f"read_corpus(path, covariates=[{wanted!r}])."
        )
    return name


def read_column(corpus: CorpusFields | Facts, wanted: str, gaps: bool = False) -> Covariate:
    """The covariate, time or labels that a name in a formula stands for, with ``gaps`` or not."""
    name = _resolve(facts := Facts.of(corpus), wanted)
    column = facts.covariates.get(name)
    if column is None:
        column = facts.labels if name == "labels" else Covariate(np.asarray(facts.time))
    if column is None:
        raise ValueError(
            f"Document {facts.with_several_labels[0]} has several labels, but a formula needs one "
            "each: make a covariate of true and false for each label."
        )
    if not gaps and (missing := column.gaps).any():
        raise ValueError(
            f"The covariate {name!r} has gaps in {missing.sum():,} of {len(missing):,} documents, "
            f"first at id {facts.id_of(int(missing.argmax()))!r}: fill them, or leave those "
            "documents out, with corpus[mask] before fitting or with subset=mask in effects."
        )
    return column


def _check_size(documents: int, columns: int, widest: str) -> None:
    remedy = f"merge the levels of {widest!r}, or leave it out"
    if columns > MAX_COLUMNS or columns >= documents:
        raise ValueError(
            f"The formula makes {columns:,} columns for {documents:,} documents, but needs fewer "
            f"columns than documents, and at most {MAX_COLUMNS:,}: {remedy}."
        )
    if 32 * documents * columns > available_memory():
        raise MemoryError(f"{documents:,} documents x {columns:,} terms exceed memory: {remedy}.")
