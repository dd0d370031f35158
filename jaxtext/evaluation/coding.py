"""Effects on people's codes, from a coded sample and the topics of all the documents.

Every document gets a prediction of its code. A coded one adds its error, over its chance of being
drawn, so the outcomes are unbiased whatever the predictions are (Angelopoulos et al., 2023; Egami
et al., 2023). Good predictions leave small errors, and so narrow intervals.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from jaxtext import mapped
from jaxtext.analysis.blocks import columns, taken, within
from jaxtext.analysis.effects import usual_formula
from jaxtext.analysis.regression.design import Design
from jaxtext.analysis.regression.least_squares import LeastSquares
from jaxtext.analysis.study import Column, Study, check_level
from jaxtext.corpus.corpus import Table
from jaxtext.evaluation.sheets import Codes, Sheet, read_codes
from jaxtext.models.core.capabilities import needs
from jaxtext.models.core.topic_fit import TopicFit

_PENALTIES = np.logspace(-1, 4, 11)
_CODED_PER_TERM, _MAX_CHAINS = 10, 4


def code_matches(fit: TopicFit, sheet: Sheet) -> pd.DataFrame:
    """Codes x topics: the correlation of each code with each topic's share, in the coded sample.

    A topic measures a code well only if theirs is high, and the others in its row and column low.
    """
    return _matches(fit, read_codes(needs(fit, TopicFit, "code_matches", "topics").corpus, sheet))


def _matches(fit: TopicFit, codes: Codes) -> pd.DataFrame:
    def standard(values: np.ndarray) -> np.ndarray:
        centred = values - np.average(values, 0, 1 / codes.probabilities)
        centred /= np.sqrt(codes.probabilities)[:, None]
        return centred / np.linalg.norm(centred, axis=0).clip(1e-9)

    correlations = standard(codes.values).T @ standard(_rows(fit.doc_topic, codes.rows))
    return pd.DataFrame(
        correlations, pd.Index(codes.names, name="code"), fit._topics.names.headings
    )


def coded_effects(
    fit: TopicFit,
    sheet: Sheet,
    formula: str | None = None,
    *,
    level: float = 0.9,
    cluster: Column | bool = None,
    weights: Column = None,
    covariates: Table = None,
    subset: ArrayLike | None = None,
) -> pd.DataFrame:
    """How people's codes differ with covariates, as ``effects`` would say if all were coded.

    A row gives a ``code``, a ``term`` and its ``estimate``, the difference in the share of
    documents with that code. The intervals hold even if the topics are poor, and are narrower the
    better they are. ``coded`` counts the documents with the code, ``topic`` is the one that matches
    it best, and ``match`` is their correlation. The rest is as in ``fit.effects``.

    Args:
        fit: The fit that the sample was drawn from.
        sheet: What ``coding_sample`` gave, with a column ``code``; or a file of that. Codes that
            differ only in case are one. A warning names blank rows and likely misspellings.
        formula: As in ``fit.effects``, like the other arguments.
    """
    topics = needs(fit, TopicFit, "coded_effects", "topics")._topics
    check_level(level)
    codes, study = (
        read_codes(fit.corpus, sheet),
        Study.of(topics, covariates, subset, cluster, weights),
    )
    design = Design(
        formula or topics.formula or usual_formula(study.facts, cluster, weights), study.facts
    )
    terms, (clusters, too_few) = design.names[1:], study.clusters(design)
    matrix, combinations = design.standardized(np.eye(len(design.names))[1:])
    inside = np.isin(codes.rows, study.rows)
    coded, values = np.searchsorted(study.rows, codes.rows[inside]), codes.values[inside]
    seen = matrix[coded].toarray()
    if len(coded) < _CODED_PER_TERM * len(terms) or np.linalg.matrix_rank(seen) < seen.shape[1]:
        raise ValueError(
            f"The {len(coded):,} coded documents are too few for {design.formula!r}, or "
            "miss one of its groups: code more, or give a shorter formula."
        )
    # Scaled to the documents in all, which allows for rows that were skipped or deleted.
    inflation = 1 / codes.probabilities[inside]
    inflation *= len(study.rows) / inflation.sum()
    # Other chains part the documents in other ways, so together they predict better.
    tables = [topics.chains[chain].doc_topic for chain in topics.pooled[:_MAX_CHAINS]]
    tables.append(fit._leading(fit.corpus, topics.sampled_mixtures))
    outcomes = _predictions(tables, study.rows, coded, values)
    outcomes[coded] += inflation[:, None] * (values - outcomes[coded])
    squares = LeastSquares(matrix, combinations, study.weights, clusters.numbers)
    estimate, (variance, freedom) = squares.estimates(outcomes), squares.variances(outcomes)
    stderr, freedom = np.sqrt(variance).clip(1e-12), np.minimum(freedom, len(coded) - seen.shape[1])
    reach = special.stdtrit(freedom, (1 + level) / 2) * stderr
    results = {
        "estimate": estimate,
        "low": estimate - reach,
        "high": estimate + reach,
        "stderr": stderr,
    }
    results["p_value"] = 2 * special.stdtr(freedom, -np.abs(estimate) / stderr)
    index = pd.MultiIndex.from_product([codes.names, terms], names=["code", "term"])
    table = pd.DataFrame(
        {name: own.T.ravel() for name, own in results.items()}, index
    ).reset_index()
    table["q_value"] = stats.false_discovery_control(table["p_value"])
    matches = _matches(fit, codes).to_numpy()
    facts = {
        "coded": values.sum(0).astype(int),
        "topic": matches.argmax(1),
        "match": matches.max(1),
    }
    table = table.assign(**{name: own.repeat(len(terms)) for name, own in facts.items()})
    return study.described(topics.names.beside(table), design, clusters, too_few)


def _rows(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    distinct, places = np.unique(rows, return_inverse=True)
    return columns(table, slice(None), distinct)[places]


def _predictions(
    tables: list[np.ndarray], rows: np.ndarray, coded: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Documents x codes, by ridge regression. No document's prediction uses its own code.

    Each code takes the penalty that best predicts the coded documents that are left out in turn.

    Args:
        tables: Of all the documents' shares, which with their roots are the features.
        rows: The documents to predict for.
        coded: The places in ``rows`` of the coded ones.
        values: Their codes.
    """

    def features(shares: list[np.ndarray]) -> np.ndarray:
        return np.hstack([own := np.hstack(shares, dtype=float), np.sqrt(own)])

    known, means = features([_rows(table, rows[coded]) for table in tables]), values.mean(0)
    known -= (centre := known.mean(0))
    left, sizes, right = np.linalg.svd(known, full_matrices=False)
    along, best = left.T @ (values - means), np.full(len(means), np.inf)
    slopes, left_out = np.empty((len(centre), len(means))), np.empty(values.shape)
    for penalty in _PENALTIES:
        found = right.T @ (along * (sizes / (sizes**2 + penalty))[:, None])
        leverage = left**2 @ (sizes**2 / (sizes**2 + penalty)) + 1 / len(coded)
        errors = (values - means - known @ found) / (1 - leverage)[:, None]
        better = (loss := np.square(errors).sum(0)) < best
        best[better], slopes[:, better] = loss[better], found[:, better]
        left_out[:, better] = (values - errors)[:, better]
    predictions = np.empty((len(rows), len(means)))
    for docs in mapped.spans(len(tables[0]), 8 * len(centre)):
        part, places = within(rows, docs)
        own = features([taken(table, docs)[places] for table in tables])
        predictions[part] = means + (own - centre) @ slopes
    predictions[coded] = left_out
    return predictions.clip(0, 1, out=predictions)
