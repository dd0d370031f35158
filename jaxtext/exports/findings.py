"""The tables of effects that the folder of tables and the report share."""

import numpy as np
import pandas as pd

from jaxtext._warnings import warn
from jaxtext.analysis.effects import usual_formula
from jaxtext.analysis.facts import Facts
from jaxtext.analysis.regression.design import read_column
from jaxtext.analysis.regression.formulas import parse
from jaxtext.analysis.study import Study
from jaxtext.models.core.base import Fit
from jaxtext.models.core.capabilities import needs
from jaxtext.models.core.topic_fit import TopicFit

_MAX_GROUPS = 20


def findings(
    fit: Fit, formula: str | None, n: int, sample: np.ndarray | None = None
) -> dict[str, pd.DataFrame]:
    """``effects``, and ``group_words`` for the formula's categories, in any ``sample``.

    Without a formula, covariates that cannot be compared cost only these tables, and a warning.
    """
    if formula is not None:
        return _tables(needs(fit, TopicFit, "effects", "topics"), formula, n, sample)
    prevalence = fit.model.get_params().get("prevalence")
    if not isinstance(fit, TopicFit) or not (prevalence or fit.corpus._covariates):
        return {}
    try:
        return _tables(fit, prevalence or usual_formula(Facts.of(fit.corpus)), n, sample)
    except ValueError as error:
        warn(f"Effects were left out: give a formula with effects=. {error}")
        return {}


def _tables(
    fit: TopicFit, formula: str, n: int, sample: np.ndarray | None
) -> dict[str, pd.DataFrame]:
    tables, words = {"effects": fit.effects(formula)}, {}
    facts = Study.of(fit._topics, subset=sample).facts
    for name in dict.fromkeys(factor.column for term in parse(formula) for factor in term):
        column = read_column(facts, name)
        if 0 < len(column.levels or ()) <= _MAX_GROUPS and np.ptp(column.values):
            words[name] = fit.group_words(range(len(fit.topic_word)), name, n, subset=sample)
    if words:
        table = pd.concat(words, names=["covariate"]).reset_index("covariate")
        tables["group_words"] = table.reset_index(drop=True)
    return tables
