"""The thesis's baselines, two regressions and fixed cuts. Each returns a column a label."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.svm import LinearSVC

import jaxtext as jt
from experiments.roles.study import LABELS, Study
from jaxtext.corpus.sentences.places import Places, codes

SECTIONS = ["abstract", "introduction"]


def _labels(corpus: jt.Corpus) -> np.ndarray:
    return codes(corpus.sentences.labels, LABELS)


def _counts(study: Study, corpus: jt.Corpus) -> sparse.csr_array:
    """Sentences x the training vocabulary."""
    encoded = study.training._encode(corpus)[0]
    cells = Places(encoded).of_tokens, encoded.words
    shape = len(encoded.sentences), encoded.num_words
    return sparse.csr_array((np.ones(encoded.num_tokens), cells), shape)


def always_misc(corpus: jt.Corpus) -> pd.DataFrame:
    return pd.DataFrame(0.0, range(len(corpus.sentences)), LABELS).assign(MISC=1.0)


def naive_bayes(
    study: Study, corpus: jt.Corpus, prior: tuple[int, int] | None = None
) -> pd.DataFrame:
    """NB-unif or, given the totals (alpha, beta) of the informative priors, NB-inform."""
    label_prior, word_prior = 0.001, 0.001
    if prior:
        model = jt.SentLDA(cue_words=study.cues, grouping="global", alpha=prior[0], beta=prior[1])
        _, word_prior, label_prior, _ = model._program_priors(study.training)
    known = np.eye(len(LABELS))[_labels(study.validity)]
    words = known.T @ _counts(study, study.validity) + word_prior
    scores = _counts(study, corpus) @ np.log(words / words.sum(1, keepdims=True)).T
    scores += np.log(known.sum(0) + label_prior)
    return pd.DataFrame(special.log_softmax(scores, axis=1), columns=LABELS)


def svm(study: Study, transductive: bool) -> pd.DataFrame:
    """One linear SVM for each label, its positive weight cross-validated; scores on the test set.

    The transductive one then labels the unlabelled sentences in the known proportion and refits,
    with their total weight rising to that of the labelled ones (after Joachims, 1999).
    """
    known, labels = _counts(study, study.validity), _labels(study.validity)
    others = _counts(study, study.training)[_labels(study.training) < 0]
    weights = {"class_weight": [{True: weight} for weight in (1, 2, 5, 10, 25, 50)]}
    scores = {}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for number, name in enumerate(LABELS):
            truth = labels == number
            search = GridSearchCV(
                LinearSVC(random_state=0), weights, scoring="f1", cv=GroupKFold(3)
            )
            model = search.fit(known, truth, groups=Places(study.validity).docs).best_estimator_
            for share in (0.01, 0.1, 0.3, 1) if transductive else ():
                margins = model.decision_function(others)
                guesses = margins > np.quantile(margins, 1 - truth.mean())
                each = np.repeat([1, share * len(truth) / len(guesses)], [len(truth), len(guesses)])
                model.fit(sparse.vstack([known, others]), np.r_[truth, guesses], each)
            scores[name] = model.decision_function(_counts(study, study.test))
    return pd.DataFrame(scores)


def _best_cuts(positions: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
    """The largest sum of F1 if each label takes one stretch of positions, and those labels."""
    bins = np.unique(positions.round(9), return_inverse=True)[1]
    counts = np.zeros((bins.max() + 2, truth.max() + 1))
    np.add.at(counts, (bins + 1, truth), 1)
    before = counts.cumsum(0)
    inside = before[None] - before[:, None]
    f1 = 2 * inside / (inside.sum(2, keepdims=True) + before[-1]).clip(1)

    backwards = np.tri(len(before), k=-1, dtype=bool)

    def best(left: frozenset[int]) -> np.ndarray:
        """Labels x starts x stops: the best sum from a start on, by the first label's stretch."""
        sums = np.full(f1.T.shape, -np.inf)
        for label in left:
            last = np.where(np.arange(len(before)) == len(before) - 1, 0, -np.inf)
            onward = totals(left - {label}) if len(left) > 1 else last
            sums[label] = np.where(backwards, -np.inf, f1[..., label] + onward)
        return sums

    totals = cache(lambda left: best(left).max((0, 2)))
    left, labels = frozenset(range(counts.shape[1])), []
    total = totals(left)[0]
    while left:
        label, stop = divmod(int(best(left)[:, len(labels)].argmax()), len(before))
        left, labels = left - {label}, labels + [label] * (stop - len(labels))
    return total, np.array(labels)[bins]


def fixed_cuts(corpus: jt.Corpus) -> pd.DataFrame:
    """Cuts by position in the article, in the order and places that score best on this very corpus.

    A position is a sentence's middle, its start or end, or its rank from first to last.
    """
    docs, offsets = Places(corpus).docs, corpus.sentences.doc_offsets
    ranks, sizes = np.arange(len(docs)) - offsets[docs], np.diff(offsets)[docs]
    names, truth = np.unique(corpus.sentences.labels, return_inverse=True)
    scales = *((ranks + shift) / sizes for shift in (0, 0.5, 1)), ranks / (sizes - 1).clip(1)
    labels = max((_best_cuts(x, truth) for x in scales), key=lambda found: found[0])[1]
    return pd.DataFrame(np.eye(len(names))[labels], columns=names.tolist())


def regression(
    training: jt.Corpus, corpus: jt.Corpus, words: bool, c: float, balanced: bool = False
) -> pd.DataFrame:
    """Logistic regression on section and position, with or without tf-idf words and bigrams."""
    vectoriser = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    vectoriser.fit(training.sentences.texts)

    def features(articles: jt.Corpus) -> sparse.csr_array:
        places = Places(articles)
        groups = 4 * codes(places.sections, SECTIONS, 0) + (4 * places.positions).astype(int)
        blocks = [sparse.csr_array(np.c_[np.eye(8)[groups], places.positions])]
        return sparse.hstack(blocks + [vectoriser.transform(places.sentences.texts)] * words, "csr")

    model = LogisticRegression(C=c, max_iter=1000, class_weight="balanced" if balanced else None)
    model.fit(features(training), training.sentences.labels)
    return pd.DataFrame(model.predict_proba(features(corpus)), columns=model.classes_)
