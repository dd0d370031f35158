"""Covariates in the prior of each document's mixture: their scaling, and their coefficients."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from jaxtext.analysis.regression.design import Design
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.run import Arrays

# The range of any prior count. A new document far outside the training range would leave it.
_SMALLEST, _LARGEST = 1e-9, 1e6


class Prevalence:
    """A formula's terms in a training corpus, each less its mean and over its range.

    So alpha is the prior of an average document, and a sampled coefficient is the whole effect of
    its term, on one scale for a rare category, a spline or a year.
    """

    def __init__(self, formula: str, corpus: Corpus, centred: bool) -> None:
        self._design = Design(formula, corpus, centred)
        self.terms, matrix = self._design.names[1:], self._design.matrix()[:, 1:]
        self._centres, self._ranges = matrix.mean(0), np.ptp(matrix, axis=0)
        self.features = self._scaled(matrix).astype(np.float32)

    def _scaled(self, matrix: np.ndarray) -> np.ndarray:
        return (matrix - self._centres) / self._ranges

    def priors(
        self, given: Arrays, documents: Corpus | None = None, docs: slice = slice(None)
    ) -> np.ndarray:
        """Documents x topics prior counts, given ``alpha`` and ``coefficients``.

        The documents are a block of the training ones, or of others that are coded as those are.
        """
        if documents is None:
            features = self.features[docs].astype(np.float64)
        else:
            features = self._scaled(self._design.matrix(documents)[docs, 1:])
        logs = np.log(given["alpha"], dtype=np.float64) + features @ given["coefficients"].T
        return np.exp(logs.clip(np.log(_SMALLEST), np.log(_LARGEST)))

    def table(
        self, means: np.ndarray, squares: np.ndarray, others: list[np.ndarray], level: float
    ) -> pd.DataFrame:
        """The coefficients in their terms' own units, with normal intervals.

        Args:
            means: Topics x terms, over one chain's draws.
            squares: The same for their squares.
            others: The other chains' means, with NaN for a topic that a chain lacks.
            level: The intervals' probability.
        """
        means = means.astype(np.float64)
        gaps = np.square(np.reshape(others, (-1, *means.shape)) - means)
        # As if all the chains' draws were pooled, round this chain's mean.
        between = np.nansum(gaps, 0) / (1 + np.isfinite(gaps).sum(0))
        estimates, variances = means / self._ranges, (squares - means**2).clip(0) + between
        reach = NormalDist().inv_cdf((1 + level) / 2) * np.sqrt(variances) / self._ranges
        columns = {"estimate": estimates, "low": estimates - reach, "high": estimates + reach}
        index = pd.MultiIndex.from_product([range(len(means)), self.terms], names=["topic", "term"])
        return pd.DataFrame({name: x.ravel() for name, x in columns.items()}, index).reset_index()
