"""Why Table 3.21's settings score less here: the priors, the chain's start, and the scoring."""

import itertools
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.roles import cells, published
from experiments.roles.study import LABELS, Study, Tables

_SCORES = ["macro_f1", "micro_f1", "accuracy"]


def priors(study: Study) -> Tables:
    """Every pair of prior totals, at the grouping of Table 3.21."""
    rows = []
    for cell, alpha in itertools.product(cells.THESIS_SETTINGS, study.alphas):
        rows.append({"model": cell.model, "alpha": alpha or "symmetric"})
        for beta in study.betas:
            table = cells.run(study, cell._replace(alpha=alpha, beta=beta), study.short)["test"]
            rows[-1][f"beta {beta}"] = _spelled(study, [table])
    yield "The priors: macro-F1 / micro-F1 / accuracy", pd.DataFrame(rows)


def _spelled(study: Study, tables: list[pd.DataFrame]) -> str:
    scores = np.mean([study.scores(table, study.test).value[_SCORES] for table in tables], axis=0)
    return " / ".join(f"{score:.2f}" for score in scores)


def _started_from(model: Any, words: dict[str, str]) -> Any:
    """The same model, but first drawn as if each label's words were ten times likelier in it."""

    class Started(type(model)):
        def _start(self, keys: Any, corpus: jt.Corpus, data: Any) -> dict[str, Any]:
            weights = np.array(data.word_prior)
            counts = np.bincount(corpus.words, minlength=len(weights)) + 0.01
            for column, listed in enumerate(words.values()):
                lifts = np.ones(len(weights))
                lifts[: corpus.num_words][np.isin(corpus.vocabulary, listed.split())] = 10
                weights[:, column] = counts * lifts / (counts @ lifts)
            return super()._start(keys, corpus, data._replace(word_prior=weights))

    return Started(**model.get_params())


def _ways_to_score(study: Study, cell: cells.Cell, fit: Any) -> dict[str, list[pd.DataFrame]]:
    test = fit.predict(study.test)[LABELS]
    if cell.model != "Sent-LDA-S":
        return {"probabilities": [test], "one draw of tokens": cells.single_draws(fit, study.test)}
    rng, bounds = np.random.default_rng(0), test.cumsum(axis=1).to_numpy()[:, :-1]
    drawn = [np.eye(len(LABELS))[(bounds < rng.random((len(test), 1))).sum(1)] for _ in range(10)]
    by_word = replace(fit, model=jt.SentLDA(**fit.model.get_params() | {"unit": "word"}))
    return {
        "probabilities": [test],
        "one draw of tokens": cells.single_draws(by_word, study.test),
        "one draw of sentences": [pd.DataFrame(draw, columns=LABELS) for draw in drawn],
    }


def starts(study: Study) -> Tables:
    """Chains from the cue words, as ours are, and from the words that the thesis's chains found."""

    def compute(cell: cells.Cell, start: str, num_sweeps: int) -> dict[str, object]:
        model, words = cell.build(study), published.TOP_WORDS[cell.model]
        model = model if start == "cue words" else _started_from(model, words)
        fit = model.fit(study.training, num_chains=1, **cells.schedule(num_sweeps))
        found = fit.vocabulary[(-fit.label_word).argsort(1)[:, :10]]
        shared = sum(len({*a} & {*b.split()}) for a, b in zip(found, words.values(), strict=True))
        ways = _ways_to_score(study, cell, fit)
        row = {"model": cell.model, "start": start, "sweeps": num_sweeps, "words of 50": shared}
        return row | {name: _spelled(study, tables) for name, tables in ways.items()}

    jobs = itertools.product(cells.THESIS_SETTINGS, ["cue words", "thesis"], [study.short])
    rows = [study.cached(f"start {[*job[0], *job[1:]]}", partial(compute, *job)) for job in jobs]
    yield "Table 3.21's settings from two starts", pd.DataFrame(rows).fillna("")
