"""Comparing perplexities on the same documents, whose own difficulty then cancels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

STANDARD_ERRORS = 2


class DocumentScores(NamedTuple):
    """What a perplexity is made of.

    Attributes:
        log_likelihoods: Of each document that has a token to score.
        sizes: The tokens scored in each.
        chain_variance: The variance that the choice of chains adds to the log perplexity.
    """

    log_likelihoods: np.ndarray
    sizes: np.ndarray
    chain_variance: float

    @property
    def log_perplexity(self) -> float:
        return -float(self.log_likelihoods.sum() / self.sizes.sum())


def stderr_per_token(totals: np.ndarray, sizes: np.ndarray) -> float:
    """The standard error of ``totals.sum() / sizes.sum()`` over documents; NaN with only one."""
    if len(sizes) < 2:
        return np.nan
    residuals = totals - totals.sum() / sizes.sum() * sizes
    return float(np.std(residuals, ddof=1) * np.sqrt(len(sizes)) / sizes.sum())


def paired_stderr(one: DocumentScores, other: DocumentScores) -> float:
    """The standard error of the difference between two log perplexities."""
    if one is other:
        return 0.0
    documents = stderr_per_token(one.log_likelihoods - other.log_likelihoods, one.sizes)
    return float(np.sqrt(documents**2 + one.chain_variance + other.chain_variance))


def differences(scores: Sequence[DocumentScores], reference: DocumentScores) -> pd.DataFrame:
    """Each perplexity's ``difference`` from the reference's, and its ``paired_stderr``."""
    values, base = np.exp([s.log_perplexity for s in scores]), np.exp(reference.log_perplexity)
    errors = np.sqrt(values * base) * [paired_stderr(score, reference) for score in scores]
    return pd.DataFrame({"difference": values - base, "paired_stderr": errors})


def told_apart(table: pd.DataFrame) -> pd.Series:
    """Which of ``differences`` are more than noise."""
    return table["difference"].abs() > STANDARD_ERRORS * table["paired_stderr"]
