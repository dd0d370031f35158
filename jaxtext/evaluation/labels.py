"""Scores for predicted sentence labels, as in section 3.7 of Chambers (2013).

Intervals come from resampling whole articles, whose sentences are not independent.
"""

import warnings
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from jaxtext._checks import check_count
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentences.places import Places, codes
from jaxtext.models.core.base import Fit
from jaxtext.models.core.capabilities import LabelsSentences, offers

RECALLS = np.arange(11) / 10


def over_articles(
    statistic: Callable[[np.ndarray], np.ndarray],
    articles: np.ndarray,
    index: pd.Index,
    num_resamples: int,
    seed: int,
) -> pd.DataFrame:
    """A statistic's ``value``, and the ``low`` and ``high`` ends of its 95% percentile interval.

    Args:
        statistic: From how often each sentence counts to the values; NaN where one is undefined.
        articles: The article of each sentence. With only one there is no interval.
        index: The names of the values.
        num_resamples: How many resamples; 0 for no interval.
        seed: Fixes the resamples.
    """
    check_count("num_resamples", num_resamples, minimum=0, maximum=10**6)
    check_count("seed", seed, minimum=0, maximum=2**64)
    distinct, owners = np.unique(articles, return_inverse=True)
    size, rng = len(distinct), np.random.default_rng(seed)
    table = pd.DataFrame({"value": statistic(np.ones(len(owners)))}, index)
    if size == 1 or not num_resamples:
        return table.assign(low=np.nan, high=np.nan)
    draws = [
        statistic(np.bincount(rng.integers(size, size=size), minlength=size)[owners] * 1.0)
        for _ in range(num_resamples)
    ]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        low, high = np.nanquantile(draws, [0.025, 0.975], axis=0)
    return table.assign(low=low, high=high)


class Rankings:
    """For each label, sentences ranked by its score; ties count as if broken at random.

    Methods take how often each sentence counts, which is how a bootstrap resamples them.
    """

    def __init__(
        self, scores: np.ndarray, truth: np.ndarray, chosen: np.ndarray | None = None
    ) -> None:
        self.truth, self.chosen = truth, scores.argmax(1) if chosen is None else chosen
        self.correct = self.chosen == truth
        self.orders = np.argsort(-scores.T, axis=1, kind="stable")
        ranked = np.take_along_axis(scores.T, self.orders, 1)
        self.tie_ends = [np.append(row[1:] != row[:-1], True) for row in ranked]

    def _curve(self, label: int, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """After each run of tied sentences: how many were marked, and how many rightly."""
        order, ends = self.orders[label], self.tie_ends[label]
        marked, right = weights[order], (weights * (self.truth == label))[order]
        return np.append(0, marked.cumsum()[ends]), np.append(0, right.cumsum()[ends])

    def scores(self, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Accuracy, macro-F1, micro-F1, then each label's F1 with its share of sentences marked."""
        marked = np.floor(shares * weights.sum() + 0.5)
        right = np.array([np.interp(n, *self._curve(k, weights)) for k, n in enumerate(marked)])
        sizes = marked + np.bincount(self.truth, weights, len(shares))
        f1 = 2 * right / np.where(sizes > 0, sizes, np.nan)
        accuracy = weights @ self.correct / weights.sum()
        return np.array([accuracy, np.nanmean(f1), 2 * right.sum() / sizes.sum(), *f1])

    def predicted_scores(self, weights: np.ndarray) -> np.ndarray:
        """Macro-F1, then each label's F1, of the one label chosen for each sentence."""
        size = len(self.orders)
        sizes = np.bincount(self.truth, weights, size) + np.bincount(self.chosen, weights, size)
        right = np.bincount(self.truth, weights * self.correct, size)
        f1 = 2 * right / np.where(sizes > 0, sizes, np.nan)
        return np.array([np.nanmean(f1), *f1])

    def precisions(self, weights: np.ndarray) -> np.ndarray:
        """Labels x recalls: the best precision at that recall or a higher one."""
        table = np.full((len(self.orders), len(RECALLS)), np.nan)
        for label, row in enumerate(table):
            marked, right = self._curve(label, weights)
            if right[-1]:
                best = np.maximum.accumulate((right / np.maximum(marked, 1))[::-1])[::-1]
                row[:] = best[np.searchsorted(right, RECALLS * right[-1] - 1e-9)]
        return table


def _rank(
    predictions: Fit | pd.DataFrame, corpus: Corpus
) -> tuple[Rankings, list[Label | None], np.ndarray]:
    """The rankings of the labelled sentences, the labels, and each sentence's article."""
    if not isinstance(corpus, Corpus):
        raise TypeError(f"The true labels must come as a Corpus, not {type(corpus).__name__}.")
    places = Places(corpus)
    truth = places.sentences.labels
    known = np.array([label is not None for label in truth], bool)
    if not known.any():
        raise ValueError("No sentence of the corpus has a label to score against: give some.")
    if not isinstance(predictions, pd.DataFrame):
        if not offers(predictions, LabelsSentences):
            raise TypeError("Give a fit that labels sentences, or a table like its predict's.")
        wanted = np.isin(np.arange(len(corpus)), places.docs[known])
        if not wanted.all():
            return _rank(predictions, corpus[wanted])
        predictions = predictions.predict(corpus)
    table = predictions.drop(columns="label", errors="ignore").select_dtypes("number")
    scores = table.to_numpy(float)
    if len(table) != len(places) or not np.isfinite(scores).all():
        raise ValueError(
            f"The predictions need a row of finite scores for each of the {len(places):,} "
            f"sentences, in order, but have {np.isfinite(scores).all(1).sum():,}."
        )
    unknown = [label for label in dict.fromkeys(truth) if label not in (None, *table.columns)]
    if len(unknown) == len(set(truth) - {None}):
        raise ValueError(
            f"The predictions are of {list(table.columns)}, but the corpus's labels are "
            f"{unknown}: spell them alike."
        )
    # A label that is never predicted still counts, against the predictions.
    scores = np.pad(scores, ((0, 0), (0, len(unknown))), constant_values=-np.inf)
    labels = [*table.columns, *unknown]
    chosen = scores.argmax(1)
    if "label" in predictions and (named := codes(predictions["label"], labels)).min() >= 0:
        chosen = named
    rankings = Rankings(scores[known], codes(truth, labels)[known], chosen[known])
    return rankings, labels, places.docs[known]


def label_scores(
    predictions: Fit | pd.DataFrame,
    corpus: Corpus,
    *,
    shares: Mapping[str, float] | Mapping[int, float] | pd.Series | None = None,
    num_resamples: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """Accuracy and two kinds of F1, on a corpus's labelled sentences.

    ``accuracy`` and the rows named ``predicted_`` score the labels that ``predict`` gives.
    ``macro_f1``, ``micro_f1`` and ``f1 LABEL`` score only the ranking, by the thesis's proportional
    thresholding: for each label, the sentences that score highest for it are marked, as many as
    its share. They can be far higher than the labels deserve.

    Args:
        predictions: A fit that labels sentences, or a table with a row for each sentence and a
            column of probabilities or other scores for each label. Its column ``label`` has the
            predicted labels; without one, they are those that score highest.
        corpus: The sentences, with their true labels. Those with none are left out.
        shares: Each label's share or count. By default it is taken from the fit's labelled
            training sentences, or failing that from the corpus.
        num_resamples: Resamples of the articles, for the intervals.
        seed: Fixes the resamples.

    Returns:
        The rows ``accuracy``, ``macro_f1``, ``micro_f1``, ``f1 LABEL``, ``predicted_macro_f1`` and
        ``predicted_f1 LABEL``. Each has its ``value``, a 95% interval from ``low`` to ``high``,
        and the ``baseline`` of giving every sentence the same scores, the shares.
    """
    rankings, labels, articles = _rank(predictions, corpus)
    if shares is None and offers(predictions, LabelsSentences):
        learned = predictions._label_shares()
        shares = None if learned is None else dict(zip(predictions.labels, learned, strict=True))
    if shares is None:
        counts = np.bincount(rankings.truth, minlength=len(labels)) * 1.0
    else:
        given: dict[object, float] = dict(dict(shares).items())
        counts = np.array([given.get(label, 0) for label in labels], float)
        if not (np.isfinite(counts).all() and counts.min() >= 0 and counts.any()):
            raise ValueError(f"shares must map the labels {labels} to their shares or counts.")
    marked = counts / counts.sum()
    names = ["accuracy", "macro_f1", "micro_f1", *(f"f1 {label}" for label in labels)]
    names += ["predicted_macro_f1", *(f"predicted_f1 {label}" for label in labels)]

    def both(rankings: Rankings, weights: np.ndarray) -> np.ndarray:
        return np.r_[rankings.scores(weights, marked), rankings.predicted_scores(weights)]

    index = pd.Index(names, name="score")
    table = over_articles(partial(both, rankings), articles, index, num_resamples, seed)
    constant = Rankings(np.tile(marked, (len(articles), 1)), rankings.truth)
    return table.assign(baseline=both(constant, np.ones(len(articles))))


def interpolated_precision(
    predictions: Fit | pd.DataFrame, corpus: Corpus, *, num_resamples: int = 1000, seed: int = 0
) -> pd.DataFrame:
    """Each label's interpolated precision at the recalls 0, 0.1, ..., 1.

    The arguments and columns are those of ``label_scores``; the baseline is the label's share.
    """
    rankings, labels, articles = _rank(predictions, corpus)
    index = pd.MultiIndex.from_product([labels, RECALLS], names=["label", "recall"])
    table = over_articles(
        lambda weights: rankings.precisions(weights).ravel(), articles, index, num_resamples, seed
    )
    shares = np.bincount(rankings.truth, minlength=len(labels)) / len(articles)
    return table.assign(baseline=shares.repeat(len(RECALLS)))
