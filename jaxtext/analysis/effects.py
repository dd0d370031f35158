"""How topic shares differ with covariates: least squares in each chain, with robust errors."""

from collections.abc import Iterable
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxtext._warnings import warn
from jaxtext.analysis.regression.design import Design, held_name
from jaxtext.analysis.spans import span
from jaxtext.analysis.topics import Draw, Topics
from jaxtext.corpus.columns import canonical, listing
from jaxtext.corpus.corpus import Corpus, Table
from jaxtext.corpus.covariates import Covariate, as_covariates, to_series
from jaxtext.corpus.joins import in_order_of
from jaxtext.ops.tables import count_pairs, normalised

_CURVE_POINTS = 50
# A curve averages over the other covariates of at most this many documents.
_MAX_AVERAGED = 20_000
_DOCUMENTS_PER_KURTOSIS = 2
_TAKEN = "topic", "name", "estimate", "low", "high", "chains", "doubt"


def _token_shares(topics: Topics, chain: int) -> tuple[np.ndarray, Iterable[np.ndarray]]:
    """A chain's mean shares of each document's own tokens, and the same in each of its draws.

    ``doc_topic`` adds the prior counts, which would shrink every effect, and would make groups
    whose documents are shorter seem to differ.
    """
    corpus, draws = topics.corpus, topics.chains[chain].draws
    smoothed = normalised(topics.chains[chain].doc_topic)
    docs, lengths = corpus.docs, corpus.lengths[:, None].clip(1)

    def counts(draw: Draw) -> np.ndarray:
        return count_pairs(docs, draw.assignments, smoothed.shape)

    def shown(shares: np.ndarray) -> np.ndarray:
        if topics.curation.drops:  # A draw may leave a document no token in the other topics.
            shares = shares.clip(0) + 1e-6 * smoothed
        return topics.shown(shares, chain)

    # The running mean is over every draw. The few that are kept say what the prior added.
    pairs = ((counts(draw), draw.prior(corpus)) for draw in draws)
    added = sum((normalised(own + prior) - own / lengths) / len(draws) for own, prior in pairs)
    return shown(smoothed - added), (shown(counts(draw) / lengths) for draw in draws)


def study_rows(
    topics: Topics, covariates: Table, subset: ArrayLike | None
) -> tuple[Corpus, np.ndarray]:
    """The documents to compare, with any further covariates, and their rows in the corpus."""
    corpus, tokens = topics.corpus, topics.kept_tokens
    given = in_order_of(corpus.ids, {"covariates": covariates, "subset's flags": subset})
    covariates, subset = given.values()  # type: ignore[assignment]
    if added := as_covariates(covariates, len(corpus)):
        own = corpus._covariates or {}
        replaced = set(map(canonical, added))
        kept = {name: column for name, column in own.items() if canonical(name) not in replaced}
        corpus = corpus.replace(covariates=kept | added)  # type: ignore[arg-type]
    chosen = np.ones(len(corpus), bool) if subset is None else np.asarray(subset)
    if chosen.dtype != bool or chosen.shape != (len(corpus),):
        raise ValueError(f"subset must be True or False for each of the {len(corpus):,} documents.")
    rows = np.flatnonzero(chosen & (tokens > 0))
    if len(rows) == 0:
        raise ValueError("No document with words is left to compare: widen subset.")
    if len(empty := np.flatnonzero(chosen & (tokens == 0))):
        warn(
            f"{len(empty):,} of the {chosen.sum():,} documents have no words in these topics, and "
            f"are left out of the comparison: {listing([corpus.ids[d] for d in empty[:5]])}"
            f"{', ...' if len(empty) > 5 else '.'}"
        )
    return (corpus if len(rows) == len(corpus) else corpus[rows]), rows


def usual_formula(prevalence: str | None, corpus: Corpus) -> str:
    """The model's own formula, or else the sum of the covariates."""
    if not (prevalence or corpus._covariates):
        raise ValueError(
            "The corpus has no covariates: give a formula such as 'time' or 'labels', or read it "
            "with covariates=[...]."
        )
    return prevalence or " + ".join(f"`{name}`" for name in corpus._covariates or ())


def _grid(design: Design, name: str) -> Covariate:
    """Every level or value of a covariate, or if there are many, evenly spaced ones."""
    column = design.covariates[name]
    values = np.unique(column.values)
    is_discrete = any(c.levels and c.column == name for c in design.codings.values())
    if len(values) > _CURVE_POINTS and not is_discrete:
        values = values[0] + (values[-1] - values[0]) * np.linspace(0, 1, _CURVE_POINTS)
    return column._replace(values=values)


def _average_rows(design: Design, name: str, grid: Covariate, size: int) -> np.ndarray:
    """For each value in the grid, the mean row of the design if every document had that value."""
    rows = np.random.default_rng(0).permutation(size)[:_MAX_AVERAGED]
    others = {other: column.take(rows) for other, column in design.covariates.items()}
    points = (grid.take(np.full(len(rows), point)) for point in range(len(grid.values)))
    return np.array([design.rows(others | {name: point}).mean(0) for point in points])


class _Regression:
    """Linear combinations of least-squares coefficients, as weights on the documents."""

    def __init__(self, design: Design, combinations: np.ndarray) -> None:
        self.basis, triangle = np.linalg.qr(design.standardized())
        scaled = (combinations - np.outer(combinations[:, 0], design.center)) / design.scale
        self.weights = np.linalg.solve(triangle.T, scaled.T).T @ self.basis.T
        self.freedom = len(self.basis) - len(triangle)
        self.leverage = np.square(self.basis).sum(1)

    def variances(self, shares: np.ndarray) -> np.ndarray:
        """From the sampling of documents: the HC2 estimate, shrunk towards the classical one.

        Shares vary most where they are largest, which HC2 allows for. But a small group that
        happens to lack a rare topic shows no variance at all, and would look certain. A variance
        takes more documents to estimate the higher the kurtosis, so that sets the shrinkage.
        """
        squares = np.square(shares - self.basis @ (self.basis.T @ shares))
        weights = np.square(self.weights)
        robust = weights @ (squares / (1 - self.leverage).clip(1e-6)[:, None])
        classical = np.outer(weights.sum(1), squares.sum(0) / self.freedom)
        kurtosis = np.square(squares).mean(0) / np.square(squares.mean(0)).clip(1e-300)
        documents = (np.square(weights.sum(1)) / np.square(weights).sum(1))[:, None]
        trust = documents / (documents + _DOCUMENTS_PER_KURTOSIS * kurtosis)
        return trust * robust + (1 - trust) * classical


def effects(
    topics: Topics,
    formula: str | None = None,
    *,
    level: float = 0.9,
    over: str | None = None,
    covariates: Table = None,
    subset: ArrayLike | None = None,
) -> pd.DataFrame:
    """How each topic's share of a document differs with covariates, the others held equal.

    A row gives a ``topic``, a ``term`` and its ``estimate``: the difference in share from the
    reference level, or for one unit more of a number. ``low`` and ``high`` allow for the
    sampling of documents and for the draws, and span the chains. ``chains`` and ``doubt`` are
    as in ``trends``. Documents with no words are left out, with a warning.

    Args:
        formula: Such as "party + bs(year, df=4)". By default the model's ``prevalence``, or
            else the sum of the corpus's covariates.
        level: The probability of the intervals.
        over: A covariate in the formula. Rows then give the mean share that all documents
            would have at each of its values: a curve, or a share for each group.
        covariates: Further columns, with a row for each training document.
        subset: True for each training document to use.
    """
    from scipy.special import stdtrit

    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")
    corpus, rows = study_rows(topics, covariates, subset)
    design = Design(usual_formula(topics.formula, corpus) if formula is None else formula, corpus)
    if over is None:
        heading, labels = "term", pd.Series(design.names[1:])
        combinations = np.eye(len(design.names))[1:]
    elif name := held_name(design.covariates, over):
        heading, grid = f"{over} (covariate)" if over in _TAKEN else over, _grid(design, name)
        labels, combinations = to_series(grid), _average_rows(design, name, grid, len(rows))
    else:
        raise ValueError(
            f"The formula has no covariate {over!r}: add it, or give over as one of "
            f"{listing(list(design.covariates))}."
        )
    regression = _Regression(design, combinations)
    estimates, variances, spreads = [], [], []
    for chain in topics.pooled:
        mean, draws = _token_shares(topics, chain)
        estimates.append(regression.weights @ mean[rows])
        variances.append(regression.variances(mean[rows]))
        spreads += [np.square(regression.weights @ draw[rows] - estimates[-1]) for draw in draws]
    # A chain keeps only a few draws, so all chains together say how far one strays from its mean.
    between_draws = np.nansum(spreads, 0) / np.isfinite(spreads).sum(0).clip(1)
    reach = stdtrit(regression.freedom, (1 + level) / 2) * np.sqrt(variances + between_draws)
    values, reach = (np.swapaxes(x, 1, 2).reshape(len(x), -1) for x in (estimates, reach))
    table = span(values, reach, signed=over is None)
    numbers, places = np.divmod(np.arange(len(table)), len(labels))
    table.insert(0, "estimate", values[0])
    if over is not None:
        table[["estimate", "low", "high"]] = table[["estimate", "low", "high"]].clip(0, 1)
    table.insert(0, heading, labels.iloc[places].reset_index(drop=True))
    table.insert(0, "topic", numbers)
    return topics.names.beside(table)
