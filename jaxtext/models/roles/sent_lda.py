"""SentenceLDA, with a label for each word or for each sentence."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import softmax

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.sentences.places import Places
from jaxtext.models.core.generation import Program, sample_rows, sample_words
from jaxtext.models.roles import cue_model
from jaxtext.models.roles.base import RoleFit
from jaxtext.models.roles.cue_model import CueModel, Learned


@dataclass(frozen=True)
class SentLDA(CueModel["SentLDAFit"]):
    """SentenceLDA (Chambers, 2013), by exact sampling.

    Labelled sentences and cue words set the priors; all sentences are then sampled as unlabelled.

    Attributes:
        unit: What has a label: each "word" (Sent-LDA-W) or each "sentence" (Sent-LDA-S).
        cue_words: For each label, the words that point to it, or the path of a file of them;
            by default an English list.
        grouping: The sentences that share a mixture of labels: "global", "section", "position"
            (quarters of a section), "section-position" or "sentence".
        alpha: The total of a group's prior counts over the labels.
        beta: The total of a label's prior counts over the words.
        cue_scheme: What the words that are not cues share: their own "counts", or "one" count.
        group_prior: "fitted" to the labelled sentences, or "symmetric".
    """

    unit: str = "word"
    _: KW_ONLY
    grouping: str = "section-position"
    group_prior: str = "fitted"

    _name: ClassVar[str] = "sent-lda"

    def _program(self, corpus: Corpus) -> Program:
        import numpyro
        import numpyro.distributions as dist

        places, priors = Places(corpus), self._program_priors(corpus)
        sentences = places.of_tokens

        def program(observed: bool = True) -> None:
            phi = sample_rows("label_word", "labels", priors.label_word)
            theta = sample_rows("group_label", "groups", priors.group_label)[priors.members]
            if self.unit == "word":
                sample_words((theta @ phi)[sentences], corpus, observed)
            elif observed:
                # The label is summed out by the chain rule: each word follows those before it.
                logs = jnp.log(phi.T[corpus.words])
                earlier = logs.cumsum(0) - logs
                earlier -= earlier[places.sentences.offsets[sentences]]
                beliefs = jax.nn.softmax(jnp.log(theta[sentences]) + earlier)
                sample_words(beliefs @ phi, corpus, observed)
            else:
                with numpyro.plate("sentences", len(places)):
                    labels = numpyro.sample("sentence_labels", dist.Categorical(theta))
                sample_words(phi[labels[sentences]], corpus, observed)

        return program

    def _chain_probabilities(self, places: Places, fit: Learned) -> np.ndarray:
        if self.unit == "word":
            return super()._chain_probabilities(places, fit)
        words = places.sum_tokens(np.log(fit.means["label_word"]).T[places.corpus.words])
        return softmax(np.log(self._sentence_prior(places, fit)) + words, axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class SentLDAFit(RoleFit[SentLDA]):
    """Word distributions of the labels, and labels for new sentences, from ``SentLDA.fit``."""

    label_word = cached_property(cue_model.label_word)
    _probabilities = cue_model.probabilities
    _reasons = cue_model.reasons
    _simulate = cue_model.simulate
