"""RoleTagger on three corpora: with few labels or none, without parts, and choosing labels."""

import codecs
import itertools
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.roles import baselines, other_labels
from experiments.roles.study import LABELS, Study, Tables
from jaxtext.corpus.meaning.encoders import open_encoder
from jaxtext.corpus.sentences.places import Places
from jaxtext.evaluation.labels import _rank, over_articles
from jaxtext.models.roles.tagger import scorer

NUM_FOLDS = 5
NUM_LABELLED = 15
# The variants differ by far more than a longer run would change.
QUICK = {"num_chains": 1, "num_sweeps": 40}
CUTS, REGRESSION = "Best fixed cuts", "Tf-idf and position regression"
# Strengths, and whether labels weigh alike.
SETTINGS = list(itertools.product([1, 10, 100], [False, True]))
# What a user might write, under names that the tagger does not know.
DESCRIPTIONS = {
    "AIM": "what the paper sets out to do, its main aim",
    "OWN": "the authors' own methods, results and conclusions",
    "CONT": "a weakness of earlier work, or a comparison with it",
    "BASE": "earlier work that this paper builds on or uses",
    "MISC": "general background and anything else",
}
CUES = {
    "AIM": ["aim", "goal", "this paper", "we propose", "we investigate", "this study"],
    "OWN": ["we", "our", "section", "results"],
    "CONT": ["however", "limited", "fail", "unlike", "lack"],
    "BASE": ["extend", "based on", "following", "build on"],
    "MISC": [],
}


def _changed(corpus: jt.Corpus, **fields: object) -> jt.Corpus:
    return replace(corpus, sentences=replace(corpus.sentences, **fields))


def labelled_only(corpus: jt.Corpus, articles: Iterable[int]) -> jt.Corpus:
    """The corpus with the labels of all other articles hidden."""
    kept = np.isin(Places(corpus).docs, list(articles))
    return _changed(corpus, labels=np.where(kept, np.array(corpus.sentences.labels), None).tolist())


def _foreign(corpus: jt.Corpus) -> jt.Corpus:
    """The same articles in a cipher, so that no cue or example matches."""
    vocabulary = tuple(f"x{codecs.encode(word, 'rot13')}" for word in corpus.vocabulary)
    return replace(_changed(corpus, texts=None), vocabulary=vocabulary, tokenizer=None)


@cache
class Remembering:
    """An encoder that embeds each sentence once."""

    def __init__(self, name: str) -> None:
        self.encoder, self.known = open_encoder(name, download=True), {}

    def encode(self, sentences: list[str]) -> np.ndarray:
        if new := [text for text in dict.fromkeys(sentences) if text not in self.known]:
            self.known |= dict(zip(new, self.encoder.encode(new), strict=True))
        return np.array([self.known[text] for text in sentences])


def _macro_f1(table: pd.DataFrame, corpus: jt.Corpus) -> float:
    return jt.label_scores(table, corpus, num_resamples=0).value["predicted_macro_f1"]


def calibration_error(table: pd.DataFrame, corpus: jt.Corpus) -> float:
    """The mean gap between the top probability and its accuracy, over five bins of equal size."""
    chances = table.select_dtypes("number")
    right = chances.idxmax(axis=1).to_numpy() == np.array(corpus.sentences.labels)
    top = chances.max(axis=1).to_numpy()
    return np.mean([abs((top - right)[rows].mean()) for rows in np.array_split(top.argsort(), 5)])


def _rows(tables: dict[str, pd.DataFrame], corpus: jt.Corpus, shares: Any) -> pd.DataFrame:
    def row(table: pd.DataFrame) -> dict[str, str]:
        scores = jt.label_scores(table, corpus, shares=shares)
        return {x: f"{scores.value[f'predicted_f1 {x}']:.2f}" for x in sorted(shares.index)} | {
            "macro-F1": "{value:.3f} ({low:.2f}-{high:.2f})".format(
                **scores.loc["predicted_macro_f1"]
            ),
            "thresholded": f"{scores.value['macro_f1']:.2f}",
            "accuracy": f"{scores.value['accuracy']:.2f}",
            "calibration error": f"{calibration_error(table, corpus):.3f}",
        }

    return pd.DataFrame([{"classifier": name, **row(table)} for name, table in tables.items()])


def _shares(corpus: jt.Corpus) -> pd.Series:
    return pd.Series(corpus.sentences.labels).value_counts()


def _gain(ours: pd.DataFrame, theirs: pd.DataFrame, corpus: jt.Corpus) -> pd.DataFrame:
    """The difference in the labels' macro-F1, with an interval from a paired bootstrap."""
    first, second = (_rank(table, corpus)[0].predicted_scores for table in (ours, theirs))
    index, docs = pd.Index(["macro-F1"], name="gain"), Places(corpus).docs
    return over_articles(lambda w: (first(w) - second(w))[:1], docs, index, 2000, 0).reset_index()


def _taggers(
    study: Study, name: str, model: jt.RoleTagger, training: jt.Corpus, test: jt.Corpus
) -> dict[str, pd.DataFrame]:
    """Predictions of one fit with the defaults, and of other fields on the same chains."""
    fit = study.cached(f"tagger {name}", lambda: model.fit(training))
    found = {name: fit.predict(test), f"{name}, favour_rare": fit.predict(test, favour_rare=True)}
    with mock.patch.object(scorer, "_MOST_GUESSED", 0):
        found[f"{name}, not learning from guesses"] = replace(fit).predict(test)
    if study.encoder:
        encoded = replace(fit, model=replace(model, encoder=Remembering(study.encoder)))
        found[f"{name}, encoder"] = encoded.predict(test)
    return found


def _folds(study: Study, predict: Callable[[np.ndarray], pd.DataFrame]) -> pd.DataFrame:
    """Predictions for all validity sentences, from a function of the articles held out.

    Each fold holds out one article of each domain.
    """
    docs = Places(study.validity).docs
    scores = np.empty((len(docs), len(LABELS)))
    for fold in range(NUM_FOLDS):
        held_out = np.arange(len(study.validity)) % NUM_FOLDS == fold
        scores[held_out[docs]] = predict(held_out).reindex(columns=LABELS, fill_value=0)
    return pd.DataFrame(scores, columns=LABELS)


def _regression_folds(study: Study, setting: tuple[float, bool]) -> pd.DataFrame:
    known = study.validity
    return _folds(study, lambda out: baselines.regression(known[~out], known[out], True, *setting))


def thesis_test(study: Study) -> Tables:
    tables = {"Always MISC": baselines.always_misc(study.test)}
    tables[CUTS] = baselines.fixed_cuts(study.test)
    merits = {x: _macro_f1(_regression_folds(study, x), study.validity) for x in SETTINGS}
    best = max(merits, key=merits.get)
    tables[REGRESSION] = baselines.regression(study.validity, study.test, True, *best)
    for name, subset in ("no labels", "unlabelled"), ("15 articles", "training"):
        tables |= _taggers(study, name, jt.RoleTagger(), study.read(subset), study.test)
    yield "The thesis's test set", _rows(tables, study.test, _shares(study.validity))
    for ours, theirs in ("no labels", CUTS), ("15 articles", REGRESSION):
        yield f"{ours} over {theirs}", _gain(tables[ours], tables[theirs], study.test)


def new_fields(study: Study) -> Tables:
    """A fit to each field's abstracts, scored on the model-labelled ones."""
    for field in "plos-tuning", "arxiv-tuning", "arxiv", "jdm":
        texts, test = other_labels.abstracts(study.folder, field)
        tables = {CUTS: baselines.fixed_cuts(test)}
        tables |= _taggers(study, field, jt.RoleTagger(roles="abstract"), texts, test)
        yield f"{len(test.sentences)} sentences of {field}", _rows(tables, test, _shares(test))
        yield f"{field} over the cuts", _gain(tables[field], tables[CUTS], test)


def nicta_test(study: Study) -> Tables:
    training, validation, test = map(study.nicta, ["train", "dev", "test"])

    def regression(corpus: jt.Corpus, setting: tuple[float, bool]) -> pd.DataFrame:
        return baselines.regression(training[:NUM_LABELLED], corpus, True, *setting)

    best = max(SETTINGS, key=lambda x: _macro_f1(regression(validation, x), validation))
    tables = {CUTS: baselines.fixed_cuts(test), REGRESSION: regression(test, best)}
    for count in 0, NUM_LABELLED:
        corpus = labelled_only(training, range(count))
        tables |= _taggers(study, f"{count} abstracts", jt.RoleTagger(roles="piboso"), corpus, test)
    yield "NICTA-PIBOSO's test set", _rows(tables, test, _shares(training))
    yield "No labels over the cuts", _gain(tables["0 abstracts"], tables[CUTS], test)


def ablations(study: Study) -> Tables:
    """On the validity articles, with short chains. A held-out article's text is unlabelled data."""
    unlabelled = study.read("unlabelled")[::3]
    whole = jt.Corpus.concat([unlabelled, study.validity])

    def fit(name: str, corpus: jt.Corpus, used: np.ndarray, **settings: Any) -> Any:
        corpus = labelled_only(corpus, len(corpus) - len(used) + np.flatnonzero(used))
        model = jt.RoleTagger(**{"roles": "thesis"} | settings)
        key = f"ablation {name} {np.flatnonzero(used)}"
        return replace(study.cached(key, lambda: model.fit(corpus, **QUICK)))

    def folds(name: str, corpus: jt.Corpus, few: bool = False, **patches: Any) -> pd.DataFrame:
        def predict(held_out: np.ndarray) -> pd.DataFrame:
            fitted = fit(name, corpus, np.roll(held_out, 1) if few else ~held_out)
            return fitted.predict(corpus[-len(held_out) :][held_out])

        with mock.patch.multiple(scorer, **patches) if patches else nullcontext():
            return _folds(study, predict)

    def without(source: int) -> dict[str, np.ndarray]:
        kept = np.arange(2) != source
        return {name: getattr(scorer, name) * kept for name in ("_TRUSTS", "_TRUST_SCALES")}

    def own(name: str, roles: dict[str, Any]) -> pd.DataFrame:
        fitted = fit(name, whole, np.zeros(15, bool), roles=dict(enumerate(roles.values())))
        return fitted.predict(study.validity).drop(columns="label").set_axis(LABELS, axis=1)

    tables = {
        "everything": folds("all", whole),
        "no examples": folds("all", whole, _LIST_SCALE_AFTER_EXAMPLES=0.3, **without(1)),
        "no scores from the Markov model": folds("all", whole, **without(0)),
        "no usual layout": folds("all", whole, _LAYOUT_TRUST=0),
        "no calibration": folds("all", whole, fit_sharpness=lambda *_: 1.0),
        "no unlabelled articles": folds("alone", study.validity),
        "no cue or example matches": folds("foreign", _foreign(whole)),
        "3 labelled articles": folds("few", whole, few=True),
        "no labels": fit("none", whole, np.zeros(15, bool)).predict(study.validity),
        "no labels, own descriptions": own("descriptions", DESCRIPTIONS),
        "no labels, own cues": own("cues", CUES),
    }
    yield "Ablations", _rows(tables, study.validity, _shares(study.validity))


def label_next(study: Study) -> Tables:
    """From 5 random abstracts of 300, label 15 more at a time."""
    pool, test = study.nicta("train")[:300], study.nicta("test")
    sizes = np.diff(pool.sentences.doc_offsets)

    def rounds(seed: int, at_random: bool) -> list[dict[str, object]]:
        order, rows = np.random.default_rng(seed).permutation(len(pool)).tolist(), []
        chosen = order[:5]
        for _ in range(4):
            fit = jt.RoleTagger(roles="piboso").fit(labelled_only(pool, chosen), **QUICK)
            scores = jt.label_scores(fit, test, num_resamples=0).value
            rows.append(
                {"at random": at_random, "abstracts": len(chosen), "sentences": sizes[chosen].sum()}
                | scores[["predicted_macro_f1", "accuracy"]].to_dict()
            )
            asked = list(map(pool.ids.index, fit.label_next(15)["document"]))
            chosen = order[: len(chosen) + 15] if at_random else chosen + asked
        return rows

    runs = itertools.product(range(5), [True, False])
    rows = [row for x in runs for row in study.cached(f"label next {x}", partial(rounds, *x))]
    table = pd.DataFrame(rows).groupby(["abstracts", "at random"]).agg(["mean", "sem"])
    table.columns = map(" ".join, table.columns)
    yield "Choosing abstracts to label, over 5 draws", table.round(3).astype(str).reset_index()
