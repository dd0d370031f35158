"""Dirichlet multinomial regression: a sentence's features set the prior on its labels."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import numpy as np
import pandas as pd
from jaxtyping import Array
from scipy.special import softmax

from jaxtext._checks import check_choice, check_prior
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.sentences.placeholders import CITATION
from jaxtext.corpus.sentences.places import Places
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import normalised
from jaxtext.models.core.flat_topics import count_pairs
from jaxtext.models.core.plans import Options
from jaxtext.models.core.sampled import Plan
from jaxtext.models.roles.cue_model import CueFit, CueModel, start_chains
from jaxtext.samplers.kernel import Kernel
from jaxtext.samplers.roles import dmr

MAX_SECTIONS = 32


def _commonest_sections(places: Places) -> list[str | None]:
    return [name for name, _ in Counter(places.sections).most_common()]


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
        update: Every tenth sweep, "sample" the coefficients, which is exact, or "optimize" them
            with optax, which is the thesis's approximation. Both start from optax's optimum.
    """

    coefficient_scale: float = 0.1
    update: str = "sample"

    _name: ClassVar[str] = "dmr"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_prior(coefficient_scale=self.coefficient_scale)
        check_choice("update", self.update, ("sample", "optimize"))

    def _plan(self, corpus: Corpus, options: Options) -> Plan:
        sections = _commonest_sections(Places(corpus))
        return super()._plan(corpus, options) | {"sections": sections}

    def _prepare(self, corpus: Corpus, plan: Plan) -> tuple[Kernel, Any]:
        places = Places(corpus)
        matrix = features(places, plan["sections"]).to_numpy()
        return dmr.KERNEL, dmr.Data(
            self._token_layout(places, plan),
            self._word_prior(places, plan).T.astype(np.float32),
            matrix.astype(np.float32),
            np.float32(self.alpha),
            np.float32(self.coefficient_scale),
            dmr.whitener(matrix, places.lengths, self.coefficient_scale),
            exact=self.update == "sample",
        )

    def _start(self, keys: Array, corpus: Corpus, data: Any) -> dict[str, Any]:
        return start_chains(dmr.init, keys, data)

    def _result(self, corpus: Corpus, run: Run) -> "DMRFit":
        return DMRFit(self, corpus, run)

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        shape = features(Places(corpus), run.plan["sections"]).shape[1], len(run.plan["labels"])
        self._check_draws(corpus, run, corpus.num_tokens, shape[1], coefficients=shape)

    def _program(self, corpus: Corpus) -> Callable[[], None]:
        import numpyro
        import numpyro.distributions as dist

        places, word_prior, *_ = self._program_parts(corpus)
        matrix = features(places, _commonest_sections(places)).to_numpy()
        zero = np.zeros((matrix.shape[1], len(word_prior)))

        def program() -> None:
            prior = dist.Normal(zero, self.coefficient_scale).to_event(2)
            means = jax.nn.softmax(matrix @ numpyro.sample("coefficients", prior))
            phi = numpyro.sample("label_word", dist.Dirichlet(word_prior).to_event(1))
            theta = numpyro.sample("mixtures", dist.Dirichlet(self.alpha * means).to_event(1))
            tokens = dist.Categorical((theta @ phi)[places.of_tokens]).to_event(1)
            numpyro.deterministic("squares", means**2)
            numpyro.sample("words", tokens, obs=corpus.words)

        return program

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        (places, word_prior, *_), z = self._program_parts(corpus), draw["assignments"]
        matrix = features(places, _commonest_sections(places)).to_numpy()
        means = softmax(matrix @ draw["coefficients"], axis=1)
        counts = count_pairs(places.of_tokens, z, means.shape)
        return {
            "coefficients": draw["coefficients"],
            "label_word": normalised(count_pairs(z, corpus.words, word_prior.shape) + word_prior),
            "mixtures": normalised(counts + self.alpha * means),
            "squares": means**2,
        }


@dataclass(frozen=True, eq=False, repr=False)
class DMRFit(CueFit[DMR]):
    """Labels' words, coefficients and labels for new sentences, from ``DMR.fit``."""

    @property
    def coefficients(self) -> pd.DataFrame:
        """The mean regression coefficients: a row a feature, a column a label."""
        names = features(Places(self.corpus[:1]), self._run.plan["sections"]).columns
        means = self._means(self._chain)["coefficients"]
        return pd.DataFrame(means, names.rename("feature"), list(self.labels))

    def _sentence_prior(self, places: Places, means: Arrays) -> np.ndarray:
        matrix = features(places, self._run.plan["sections"]).to_numpy()
        return self.model.alpha * softmax(matrix @ means["coefficients"], axis=1)
