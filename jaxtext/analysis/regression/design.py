"""From a formula and a corpus to a design matrix, for those documents and for new ones."""

import re
from collections.abc import Collection, Iterable, Mapping
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jaxtext._resources import available_memory
from jaxtext.analysis.regression.factors import code
from jaxtext.analysis.regression.formulas import MAX_COLUMNS, parse
from jaxtext.corpus.columns import canonical, listing
from jaxtext.corpus.covariates import Covariate, Covariates, categories
from jaxtext.corpus.fields import CorpusFields

if TYPE_CHECKING:
    from formulaic import ModelSpec

_SYNONYMS = {"year": "time", "label": "labels"}
# A column counts as collinear if the earlier ones leave less than this share of its spread.
_TOLERANCE = 1e-7


class Design:
    """A formula with the levels, knots and scaling of its training documents.

    ::

        design = Design("party + bs(year, df=4)", corpus)
        design.names                # "intercept", "party[R]", "bs(year)[1]", ...
        design.standardized()       # documents x names, float64, for a sampler
        design.standardized(new)    # other documents, coded as the training ones were

    It follows from the formula and the corpus alone, so store and pickle only the formula, and
    build it again from the loaded corpus. ``formulas.parse`` checks a formula without a corpus.
    No part of a formula is ever run as code.

    A formula joins names by ``+``, ``:`` and ``*`` as in R, always has an intercept, and may use
    ``bs(x, df=4, degree=3)``, ``poly(x, 2)``, ``log(x)``, ``scale(x)`` and ``C(x, reference=)``.
    Names are the corpus's covariates in any case, and else ``time`` (or ``year``) and ``labels``.
    Categories are contrasts with their first level, dates count in years, and a spline keeps its
    end values beyond the training range.

    Every fault is a ``ValueError`` that names the column: one that is unknown, has gaps, is
    constant, collinear or named twice, or in new documents has an unseen level. Rows are never
    dropped.

    Attributes:
        formula: As given.
        names: The name of each column, the first being "intercept".
        covariates: The training values of the columns that the formula reads, by name.
        codings: How each factor is coded.
        center: The training mean of each column, but 0 for the intercept.
        scale: Its standard deviation, but 1 for the intercept. Coefficients ``b`` of standardized
            columns are ``b / scale`` in the columns' own units, and ``center @ (b / scale)``
            comes off the intercept.
    """

    def __init__(self, formula: str, corpus: CorpusFields) -> None:
        self.formula = formula
        terms = [
            [f._replace(column=_resolve(corpus, f.column)) for f in term] for term in parse(formula)
        ]
        self.covariates: Covariates = {
            f.column: read_column(corpus, f.column) for t in terms for f in t
        }
        self.codings = {f: code(f, self.covariates[f.column]) for term in terms for f in term}
        widths = [prod(max(len(self.codings[f].names) - 1, 1) for f in term) for term in terms]
        widest = ":".join(factor.column for factor in terms[int(np.argmax(widths))])
        _check_size(len(corpus), 1 + sum(widths), widest)
        self._spec = _lookups([[list(self.codings).index(f) for f in term] for term in terms])
        self._spec = self._materialized(self.covariates).model_spec
        self.names = ("intercept", *map(self._name, self._spec.column_names[1:]))
        _check_size(len(corpus), len(self.names), widest)
        matrix = self.matrix()
        self.center, self.scale = matrix.mean(0), matrix.std(0)
        self.center[0], self.scale[0] = 0, 1
        self._check_rank(matrix)

    def matrix(self, corpus: CorpusFields | None = None) -> np.ndarray:
        """Documents x names in the columns' own units, for the training corpus or another."""
        if corpus is None:
            return self.rows(self.covariates)
        columns = {name: read_column(corpus, name) for name in self.covariates}
        for name, column in columns.items():
            if {column.kind, self.covariates[name].kind} == {"dates", "numbers"}:
                raise ValueError(
                    f"The covariate {name!r} holds {column.kind}, but held "
                    f"{self.covariates[name].kind} in training: convert it."
                )
        return self.rows(columns)

    def standardized(self, corpus: CorpusFields | None = None) -> np.ndarray:
        """The matrix less ``center`` and over ``scale``, so that one prior suits every column."""
        return (self.matrix(corpus) - self.center) / self.scale

    def rows(self, columns: Mapping[str, Covariate]) -> np.ndarray:
        """The matrix for any values of ``covariates``, all of one length."""
        return self._materialized(columns).toarray()

    def _materialized(self, columns: Mapping[str, Covariate]) -> Any:
        size = len(next(iter(columns.values())).values)
        values = {f"f{n}": c.encode(columns[c.column]) for n, c in enumerate(self.codings.values())}
        return self._spec.get_model_matrix(pd.DataFrame(index=range(size)), context=values)

    def _name(self, column: str) -> str:
        codings = list(self.codings.values())
        parts = re.findall(r"f(\d+)\[(?:T\.)?(\d+)\]", column)[::-1]
        return ":".join(codings[int(factor)].names[int(place)] for factor, place in parts)

    def _check_rank(self, matrix: np.ndarray) -> None:
        for place in np.flatnonzero((matrix == matrix[0]).all(0))[1:]:
            raise ValueError(
                f"The term {self.names[place]!r} is the same in every document, as when none has "
                "that mix of levels: merge levels, or leave out the interaction."
            )
        triangle = np.linalg.qr((matrix - self.center) / self.scale, "r") / len(matrix) ** 0.5
        for place in np.flatnonzero(np.abs(np.diag(triangle)) < _TOLERANCE):
            weights = np.linalg.solve(triangle[:place, :place], triangle[:place, place])
            others = [self.names[other] for other in np.flatnonzero(np.abs(weights) > 1e-6)]
            raise ValueError(
                f"The term {self.names[place]!r} is collinear with {listing(others)}, so their "
                "effects cannot be told apart: leave one out, and write an interaction as a * b."
            )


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


def _resolve(corpus: CorpusFields, wanted: str) -> str:
    """The name under which the corpus holds a column."""
    names = [*(corpus._covariates or ())]
    names += [name for name in ("time", "labels") if getattr(corpus, name) is not None]
    if (name := held_name(names, wanted)) is None:
        others = f", only {listing(names)}" if names else ""
        raise ValueError(
            f"The documents have no covariate {wanted!r}{others}: give it to the corpus, as in "
            f"read_corpus(path, covariates=[{wanted!r}])."
        )
    return name


def read_column(corpus: CorpusFields, wanted: str) -> Covariate:
    """The covariate, time or labels that a name in a formula stands for. It must have no gaps."""
    name = _resolve(corpus, wanted)
    column = (corpus._covariates or {}).get(name)
    if column is None:
        values = getattr(corpus, name)
        for row in (row for row, value in enumerate(values) if isinstance(value, tuple)):
            raise ValueError(
                f"Document {row} has several labels, but a formula needs one each: make a "
                "covariate of true and false for each label."
            )
        column = Covariate(values) if name == "time" else categories(values)
    if (gaps := column.gaps).any():
        raise ValueError(
            f"The covariate {name!r} has gaps in {gaps.sum():,} of {len(gaps):,} documents, first "
            f"at id {corpus.ids[gaps.argmax()]!r}: fill them, or leave those documents out, with "
            "corpus[mask] before fitting or with subset=mask in effects."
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
