"""Dirichlet multinomial regression: a sentence's features set the prior on its labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import jax
import numpy as np
import pandas as pd
from scipy.special import softmax

from jaxtext._checks import check_choice, check_prior
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.sentences.places import Places
from jaxtext.corpus.text.placeholders import CITATION
from jaxtext.inference.plans import Options
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.generation import Program, sample_rows, sample_words
from jaxtext.models.roles import cue_model
from jaxtext.models.roles.base import RoleFit, commonest_sections
from jaxtext.models.roles.cue_model import CueModel, CuePlan, Learned, Priors
from jaxtext.samplers.roles import dmr
from jaxtext.samplers.roles.cue_data import Data

MAX_SECTIONS = 32


def features(places: Places, sections: list[str | None]) -> pd.DataFrame:
    """An intercept, and the six features of the thesis's Table D.3."""
    cites, speaks = places.has([CITATION]), places.has(["we", "We", "i", "I", "authors"])
    columns = {
        "intercept": np.ones(len(places)),
        "position": places.positions,
        "citation": cites,
        "citation before": places.previous(cites),
        "first person": speaks,
        "first first person": speaks & (places.earlier(speaks) == 0),
    }
    # The commonest section is the one that the intercept describes.
    names = np.array(places.sections, object)
    columns |= {f"section {name}": names == name for name in sections[1:MAX_SECTIONS]}
    return pd.DataFrame(columns).astype(float)


@dataclass(frozen=True, kw_only=True)
class DMR(CueModel["DMRFit"]):
    """Dirichlet multinomial regression (Mimno and McCallum, 2008) on sentences.

    It is Sent-LDA-W with a group for each sentence, whose prior is regressed on its position,
    section, citations and first person. The arguments not listed here are those of ``SentLDA``.

    Attributes:
        coefficient_scale: The standard deviation of the coefficients' normal prior.
        update: Every tenth sweep, "sample" the coefficients, which is exact, or "optimize"
            them, which is the thesis's approximation. Both start from the optimum.
    """

    coefficient_scale: float = 0.1
    update: str = "sample"

    _name: ClassVar[str] = "dmr"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_prior(coefficient_scale=self.coefficient_scale)
        check_choice("update", self.update, ("sample", "optimize"))

    def _plan(self, corpus: Corpus, options: Options) -> CuePlan:
        return replace(super()._plan(corpus, options), sections=commonest_sections(Places(corpus)))

    def _data(self, places: Places, plan: CuePlan) -> Data:
        matrix, exact = features(places, plan.sections).to_numpy(), self.update == "sample"
        given = dmr.regression(matrix, places.lengths, self.alpha, self.coefficient_scale, exact)
        return super()._data(places, plan)._replace(regression=given)

    def _check_run(self, corpus: Corpus, run: Run, **shapes: tuple[int, ...]) -> None:
        plan = self._plan_of(run)
        size = features(Places(corpus), plan.sections).shape[1]
        super()._check_run(corpus, run, coefficients=(size, len(plan.labels)))

    def _sentence_prior(self, places: Places, fit: Learned) -> np.ndarray:
        matrix = features(places, fit.plan.sections).to_numpy()
        return self.alpha * softmax(matrix @ fit.means["coefficients"], axis=1)

    def _posteriors(self, places: Places, priors: Priors, draw: Arrays) -> list[np.ndarray]:
        given = Learned(places.corpus, priors.plan, draw)
        regressed = priors._replace(group_label=self._sentence_prior(places, given))
        return super()._posteriors(places, regressed, draw)

    def _program(self, corpus: Corpus) -> Program:
        import numpyro
        import numpyro.distributions as dist

        places, priors = Places(corpus), self._program_priors(corpus)
        matrix = features(places, priors.plan.sections).to_numpy()
        zero = np.zeros((matrix.shape[1], len(priors.label_word)))

        def program(observed: bool = True) -> None:
            prior = dist.Normal(zero, self.coefficient_scale).to_event(2)
            coefficients = numpyro.sample("coefficients", prior)
            numpyro.deterministic("sum_of_squares", (coefficients**2).sum())
            phi = sample_rows("label_word", "labels", priors.label_word)
            means = jax.nn.softmax(matrix @ coefficients)
            theta = sample_rows("group_label", "sentences", self.alpha * means)
            sample_words((theta @ phi)[places.of_tokens], corpus, observed)

        return program

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        coefficients = draw["coefficients"]
        own = {"coefficients": coefficients, "sum_of_squares": (coefficients**2).sum()}
        return super()._program_statistics(corpus, draw) | own


@dataclass(frozen=True, eq=False, repr=False)
class DMRFit(RoleFit[DMR]):
    """Labels' words, coefficients and labels for new sentences, from ``DMR.fit``."""

    label_word = cached_property(cue_model.label_word)
    _probabilities = cue_model.probabilities
    _reasons = cue_model.reasons
    _simulate = cue_model.simulate

    @property
    def coefficients(self) -> pd.DataFrame:
        """The mean regression coefficients: a row a feature, a column a label."""
        names = features(Places(self.corpus[:1]), self._plan.sections).columns
        means = self._run.means["coefficients"][self._chain].astype(float)
        return pd.DataFrame(means, names.rename("feature"), list(self.labels))
