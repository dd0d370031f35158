"""SentenceLDA, with a label for each word or for each sentence."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.special import softmax

from jaxtext._checks import check_choice
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.sentences.places import Places, sentences_of
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import normalised
from jaxtext.models.core.flat_topics import count_pairs
from jaxtext.models.core.sampled import Plan
from jaxtext.models.roles.cue_model import CueFit, CueModel, start_chains
from jaxtext.models.roles.priors import GROUP_PRIORS, GROUPINGS
from jaxtext.samplers.kernel import Kernel
from jaxtext.samplers.roles import sent_lda_sentences, sent_lda_words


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

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("unit", self.unit, ("word", "sentence"))
        check_choice("grouping", self.grouping, GROUPINGS)
        check_choice("group_prior", self.group_prior, GROUP_PRIORS)

    def _grouping(self) -> tuple[str, str]:
        return self.grouping, self.group_prior

    def _default_lanes(self, corpus: Corpus) -> int:
        if self.unit == "word":
            return super()._default_lanes(corpus)
        return sent_lda_sentences.default_lanes(len(sentences_of(corpus)))

    def _prepare(self, corpus: Corpus, plan: Plan) -> tuple[Kernel, Any]:
        places = Places(corpus)
        word_prior: Any = self._word_prior(places, plan).T.astype(np.float32)
        priors = word_prior, self._groups(places, plan)
        if self.unit == "word":
            tokens = self._token_layout(places, plan)
            return sent_lda_words.KERNEL, sent_lda_words.Data(tokens, *priors)
        layout = sent_lda_sentences.lay_out(
            places.of_tokens,
            corpus.words,
            shape=(len(places), corpus.num_words),
            num_lanes=plan["num_lanes"],
            frequent=plan["frequent"],
        )
        return sent_lda_sentences.KERNEL, sent_lda_sentences.Data(layout, *priors)

    def _start(self, keys: Array, corpus: Corpus, data: Any) -> dict[str, Any]:
        init = sent_lda_words.init if self.unit == "word" else sent_lda_sentences.init
        return start_chains(init, keys, data)

    def _result(self, corpus: Corpus, run: Run) -> "SentLDAFit":
        return SentLDAFit(self, corpus, run)

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        size = corpus.num_tokens if self.unit == "word" else len(sentences_of(corpus))
        self._check_draws(corpus, run, size, len(run.plan["labels"]))

    def _program(self, corpus: Corpus) -> Callable[[], None]:
        import numpyro
        import numpyro.distributions as dist

        places, word_prior, group_prior, groups = self._program_parts(corpus)
        counts = count_pairs(places.of_tokens, corpus.words, (len(places), corpus.num_words))

        def program() -> None:
            phi = numpyro.sample("label_word", dist.Dirichlet(word_prior).to_event(1))
            theta = numpyro.sample("group_label", dist.Dirichlet(group_prior).to_event(1))
            if self.unit == "word":
                mixtures = (theta @ phi)[groups[places.of_tokens]]
                numpyro.sample("words", dist.Categorical(mixtures).to_event(1), obs=corpus.words)
            else:
                by_label = jnp.prod(phi[None] ** counts[:, None], axis=2)
                numpyro.factor("sentences", jnp.log((theta[groups] * by_label).sum(1)).sum())

        return program

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        (places, word_prior, group_prior, groups), z = (
            self._program_parts(corpus),
            draw["assignments"],
        )
        by_word = self.unit == "word"
        tokens, owners = (z, groups[places.of_tokens]) if by_word else (z[places.of_tokens], groups)
        words = count_pairs(tokens, corpus.words, word_prior.shape)
        return {
            "label_word": normalised(words + word_prior),
            "group_label": normalised(count_pairs(owners, z, group_prior.shape) + group_prior),
        }


@dataclass(frozen=True, eq=False, repr=False)
class SentLDAFit(CueFit[SentLDA]):
    """Word distributions of the labels, and labels for new sentences, from ``SentLDA.fit``."""

    def _chain_probabilities(self, places: Places, means: Arrays) -> np.ndarray:
        if self.model.unit == "word":
            return super()._chain_probabilities(places, means)
        words = places.sum_tokens(np.log(means["label_word"]).T[places.corpus.words])
        return softmax(np.log(self._sentence_prior(places, means)) + words, axis=1)
