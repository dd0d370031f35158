"""Fitting the thesis's models: the grid on short chains, and chosen settings at full length."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.roles.study import LABELS, Study
from jaxtext.models.core.sampler import seeds_of
from jaxtext.models.roles.cue_model import learned
from jaxtext.models.roles.priors import GROUPINGS

MODELS = ["Sent-LDA-S", "Sent-LDA-W", "MC-LDA", "DMR"]


class Cell(NamedTuple):
    """One setting. An alpha of 0 is a symmetric group prior, of total 50."""

    model: str
    grouping: str
    alpha: int
    beta: int

    def build(self, study: Study) -> Any:
        shared = {"cue_words": study.cues, "alpha": self.alpha or 50, "beta": self.beta}
        if self.model == "DMR":
            return jt.DMR(update="optimize", **shared)
        shared |= {
            "grouping": self.grouping,
            "group_prior": "fitted" if self.alpha else "symmetric",
        }
        if self.model == "MC-LDA":
            return jt.MulticorpusLDA(**shared)
        return jt.SentLDA("word" if self.model == "Sent-LDA-W" else "sentence", **shared)


# The settings of Table 3.21.
THESIS_SETTINGS = [
    Cell("Sent-LDA-S", "sentence", 100, 100),
    Cell("Sent-LDA-W", "section-position", 50, 100),
    Cell("MC-LDA", "sentence", 50, 50),
]


def grid(study: Study, model: str) -> list[Cell]:
    """Every setting of a model; the thesis's choice is always among them."""
    if model == "DMR":
        axes = ["sentence"], list(filter(None, study.alphas)), study.betas
    else:
        axes = list(GROUPINGS), study.alphas, study.betas
    cells = [Cell(model, *setting) for setting in itertools.product(*axes)]
    return list(dict.fromkeys(cells + [cell for cell in THESIS_SETTINGS if cell.model == model]))


def schedule(num_sweeps: int) -> dict[str, int]:
    """The thesis's schedule in proportion: ten draws from the last sixth of the chain."""
    thin = max(num_sweeps // 60, 1)
    return {"num_sweeps": num_sweeps, "burn_in": max(num_sweeps - 10 * thin, 0), "thin": thin}


def single_draws(fit: Any, corpus: jt.Corpus, num_draws: int = 10) -> list[pd.DataFrame]:
    """The thesis's own predictions: the shares of one draw of the tokens' labels.

    Tokens are drawn independently from their posterior probabilities.
    """
    places, means, rng = fit._places(corpus), learned(fit, 0), np.random.default_rng(0)
    prior = fit.model._sentence_prior(places, means)
    bounds = fit.model._token_labels(places, means, prior).cumsum(1)
    tables = []
    for _ in range(num_draws):
        choices = (bounds < rng.random((len(bounds), 1))).sum(1)
        counts = places.sum_tokens(1.0 * (choices[:, None] == np.arange(len(LABELS))))
        counts = np.where(counts.any(1, keepdims=True), counts, prior)
        tables.append(pd.DataFrame(counts / counts.sum(1, keepdims=True), columns=LABELS))
    return tables


def summary(study: Study, cell: Cell, fit: Any) -> dict[str, Any]:
    test = fit.predict(study.test)
    return {
        "validity": fit.predict(study.validity),
        "test": test,
        "single draws": [test] if cell.model == "Sent-LDA-S" else single_draws(fit, study.test),
        "words": pd.DataFrame(fit.vocabulary[(-fit.label_word).argsort(1)[:, :10]], LABELS),
        "topics": fit.domain_topics(5) if cell.model == "MC-LDA" else None,
        "traces": fit.traces(),
    }


def _started_at_random(model: Any) -> Any:
    """The same model, but with every label and topic first drawn uniformly."""

    class Random(type(model)):
        def _start(self, keys: Any, corpus: jt.Corpus, data: Any) -> dict[str, Any]:
            first = super()._start(keys, corpus, data)
            rng = np.random.default_rng(seeds_of(keys)[0])
            choices = rng.integers(len(LABELS) + self._num_topics, size=first["assignments"].shape)
            return first | {"assignments": choices.astype(np.uint8)}

    return Random(**model.get_params())


def run(
    study: Study, cell: Cell, num_sweeps: int, random_start: int | None = None
) -> dict[str, Any]:
    """One chain's predictions and words; ``random_start`` is the seed of a uniform start."""

    def compute() -> dict[str, Any]:
        model = cell.build(study) if random_start is None else _started_at_random(cell.build(study))
        fit = model.fit(
            study.training, num_chains=1, seed=random_start or 0, **schedule(num_sweeps)
        )
        if not fit.finished:
            raise KeyboardInterrupt
        return summary(study, cell, fit)

    start = [] if random_start is None else ["random", random_start]
    return study.cached("_".join(map(str, [*cell, num_sweeps, *start])), compute)


def best(study: Study, cells: list[Cell], split: str, by: str = "macro_f1") -> Cell:
    """The cell whose short chain scores best on a split; micro-F1 breaks ties."""

    def merit(cell: Cell) -> tuple[float, float]:
        scores = study.scores(run(study, cell, study.short)[split], getattr(study, split))["value"]
        return scores[by], scores["micro_f1"]

    return max(cells, key=merit)
