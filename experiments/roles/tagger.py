"""RoleTagger in cross-validation over the validity articles, then once on the test set."""

import codecs
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.roles import baselines
from experiments.roles.study import LABELS, Study
from jaxtext.corpus.sentences.places import Places, codes
from jaxtext.evaluation.bootstrap import over_articles
from jaxtext.evaluation.labels import Rankings

NUM_FOLDS = 5
STRENGTHS = 1, 10, 100
# The variants differ by far more than a longer run would change.
QUICK = {"num_chains": 1, "num_sweeps": 60}


def cross_validate(study: Study, predict: Callable[[np.ndarray], pd.DataFrame]) -> pd.DataFrame:
    """Predictions for all validity sentences, from a function of the articles held out.

    Each fold holds out one article of each domain.
    """
    docs = Places(study.validity).docs
    scores = np.empty((len(docs), len(LABELS)))
    for fold in range(NUM_FOLDS):
        held_out = np.arange(len(study.validity)) % NUM_FOLDS == fold
        scores[held_out[docs]] = predict(held_out).reindex(columns=LABELS, fill_value=0)
    return pd.DataFrame(scores, columns=LABELS)


def regression_folds(study: Study, words: bool) -> tuple[float, pd.DataFrame]:
    """The regression's best strength by macro-F1, and its predictions in cross-validation."""

    def predict(c: float, held_out: np.ndarray) -> pd.DataFrame:
        return baselines.regression(study.validity[~held_out], study.validity[held_out], words, c)

    def choose() -> tuple[float, pd.DataFrame]:
        tables = {c: cross_validate(study, partial(predict, c)) for c in STRENGTHS}
        merits = {c: study.scores(tables[c], study.validity).value["macro_f1"] for c in tables}
        return max(tables.items(), key=lambda item: merits[item[0]])

    return study.cached(f"regression folds {'with' if words else 'without'} words", choose)


def _changed(corpus: jt.Corpus, **fields: object) -> jt.Corpus:
    return replace(corpus, sentences=replace(corpus.sentences, **fields))


def _foreign(corpus: jt.Corpus) -> jt.Corpus:
    """The same articles in a cipher, so that no cue word matches."""
    vocabulary = tuple(f"x{codecs.encode(word, 'rot13')}" for word in corpus.vocabulary)
    return replace(_changed(corpus, texts=None), vocabulary=vocabulary, tokenizer=None)


def _folds(study: Study, corpus: jt.Corpus, few: bool = False, **options: int) -> pd.DataFrame:
    """Cross-validate on a corpus that ends in the validity articles; held-out text is unseen."""
    first = len(corpus) - len(study.validity)

    def predict(held_out: np.ndarray) -> pd.DataFrame:
        used = np.roll(held_out, 1) if few else ~held_out
        fit = jt.RoleTagger().fit(corpus[np.r_[np.ones(first, bool), used]], **options)
        return fit.predict(corpus[first:][held_out])

    return cross_validate(study, predict)


def tagger_folds(study: Study) -> pd.DataFrame:
    return study.cached("tagger folds", lambda: _folds(study, study.read("training")))


def ablations(study: Study) -> dict[str, pd.DataFrame]:
    """Predictions for the validity articles from short chains, with less to learn from."""
    whole = study.read("training")
    unlabelled = whole[: -len(study.validity)]
    variants = {
        "no labelled article": lambda: (
            jt.RoleTagger().fit(unlabelled, **QUICK).predict(study.validity)
        ),
        "three labelled articles": lambda: _folds(study, whole, few=True, **QUICK),
        "no cue matches": lambda: _folds(study, _foreign(whole), **QUICK),
        "no unlabelled text": lambda: _folds(study, study.validity, **QUICK),
    }
    return {name: study.cached(f"folds {name}", run) for name, run in variants.items()}


def tagger_test(study: Study) -> pd.DataFrame:
    return study.cached(
        "tagger test", lambda: jt.RoleTagger().fit(study.read("training")).predict(study.test)
    )


def gain(study: Study, ours: pd.DataFrame, theirs: pd.DataFrame, corpus: jt.Corpus) -> pd.DataFrame:
    """The differences in accuracy and F1, with intervals from a paired bootstrap."""
    counts, truth = Counter(study.validity.sentences.labels), codes(corpus.sentences.labels, LABELS)
    shares = np.array([counts[label] for label in LABELS]) / counts.total()
    first, second = (Rankings(table[LABELS].to_numpy(), truth) for table in (ours, theirs))
    return over_articles(
        lambda weights: (first.scores(weights, shares) - second.scores(weights, shares))[:3],
        Places(corpus).docs,
        pd.Index(["accuracy", "macro_f1", "micro_f1"], name="gain"),
        2000,
        0,
    )
