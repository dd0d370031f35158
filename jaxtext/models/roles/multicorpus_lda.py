"""Multicorpus SentenceLDA: each domain's topics take the words that say nothing of a role."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
import pandas as pd

from jaxtext._checks import check_count, check_prior
from jaxtext.analysis.tables import ranks
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.sentences.places import Places, codes, sentences_of
from jaxtext.inference.plans import Options
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.generation import Program, draw_from_rows, sample_rows, sample_words
from jaxtext.models.roles import cue_model
from jaxtext.models.roles.base import RoleFit
from jaxtext.models.roles.cue_model import CueModel, CuePlan, Learned
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.tables import count_pairs, largest, normalised
from jaxtext.samplers.roles import multicorpus
from jaxtext.samplers.roles.cue_data import Data

MAX_TOPICS = 128


@dataclass(frozen=True)
class MulticorpusLDA(CueModel["MulticorpusLDAFit"]):
    """Multicorpus SentenceLDA (Chambers, 2013), by exact Gibbs sampling.

    Each word comes from a label, as in ``SentLDA``, or from a topic of its article's domain.
    Articles with no domain form one. The arguments not listed here are those of ``SentLDA``.

    Attributes:
        num_topics: Topics in each domain.
        topic_alpha: Prior count per topic in an article.
        topic_beta: Prior count per word in a topic.
    """

    num_topics: int = 5
    _: KW_ONLY
    grouping: str = "section-position"
    group_prior: str = "fitted"
    cue_scheme: str = "one"
    topic_alpha: float = 0.001
    topic_beta: float = 0.001

    _name: ClassVar[str] = "multicorpus-lda"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("num_topics", self.num_topics, maximum=MAX_TOPICS)
        check_prior(topic_alpha=self.topic_alpha, topic_beta=self.topic_beta)

    @property
    def _num_topics(self) -> int:
        return int(self.num_topics)

    def _plan(self, corpus: Corpus, options: Options) -> CuePlan:
        domains = list(dict.fromkeys(Places(corpus).domains))
        return replace(super()._plan(corpus, options), domains=domains)

    def _data(self, places: Places, plan: CuePlan) -> Data:
        data, corpus = super()._data(places, plan), places.corpus
        shape = corpus.num_words, len(plan.known_domains) * self._num_topics
        topics = multicorpus.Topics(
            places.docs,
            codes(places.domains, plan.known_domains, missing=0)[places.docs],
            (len(places) - np.cumsum(np.bincount(places.lengths))[:-1]).astype(np.int32),
            np.full((len(corpus), self._num_topics), self.topic_alpha, np.float32),
        )
        prior = np.hstack([data.word_prior, np.full(shape, self.topic_beta, np.float32)])
        return data._replace(word_prior=prior, topics=topics)

    def _check_run(self, corpus: Corpus, run: Run, **shapes: tuple[int, ...]) -> None:
        topics = len(self._plan_of(run).known_domains) * self._num_topics, corpus.num_words
        super()._check_run(corpus, run, domain_topic_word=topics, switch_prior=(2,))

    def _program(self, corpus: Corpus) -> Program:
        import numpyro
        import numpyro.distributions as dist

        places, priors = Places(corpus), self._program_priors(corpus)
        domains = codes(places.domains, priors.plan.known_domains)
        topic_shape = domains.max() + 1, self.num_topics, corpus.num_words
        topic_prior = np.full(topic_shape, self.topic_beta, float)
        doc_prior = np.full((len(corpus), self.num_topics), self.topic_alpha, float)
        shapes, scales = np.array([multicorpus.SWITCH_SHAPES, multicorpus.SWITCH_SCALES], float)

        def program(observed: bool = True) -> None:
            phi = sample_rows("label_word", "labels", priors.label_word)
            theta = sample_rows("group_label", "groups", priors.group_label)[priors.members]
            psi = sample_rows("topic_word", "domains", topic_prior)
            omega = sample_rows("doc_topic", "documents", doc_prior)
            switch = numpyro.sample("switch_prior", dist.Gamma(shapes, 1 / scales).to_event(1))
            with numpyro.plate("sentences", len(places)):
                pi = numpyro.sample("topical_share", dist.Beta(switch[0], switch[1]))[:, None]
            # Renumbering a domain's topics leaves this site unchanged.
            doc_word = jnp.einsum("dt,dtw->dw", omega, psi[domains])
            numpyro.deterministic("doc_word", doc_word)
            mixtures = (1 - pi) * (theta @ phi) + pi * doc_word[places.docs]
            sample_words(mixtures[places.of_tokens], corpus, observed)

        return program

    def _topic_posteriors(self, places: Places, plan: CuePlan, draw: Arrays) -> list[np.ndarray]:
        """Dirichlet parameters given a draw: of all topics, their mixtures and the switches."""
        corpus, size = places.corpus, self._num_topics
        topical = draw["assignments"] >= len(plan.labels)
        topics, docs = draw["assignments"][topical] - len(plan.labels), corpus.docs[topical]
        rows = codes(places.domains, plan.known_domains)[docs] * size + topics
        shape = len(plan.known_domains) * size, corpus.num_words
        return [
            count_pairs(rows, corpus.words[topical], shape) + self.topic_beta,
            count_pairs(docs, topics, (len(corpus), size)) + self.topic_alpha,
            count_pairs(places.of_tokens, ~topical, (len(places), 2)) + draw["switch_prior"],
        ]

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        places, plan = Places(corpus), self._program_priors(corpus).plan
        psi, omega, pi = map(normalised, self._topic_posteriors(places, plan, draw))
        psi = psi.reshape(-1, self.num_topics, corpus.num_words)
        doc_word = np.einsum("dt,dtw->dw", omega, psi[codes(places.domains, plan.known_domains)])
        switches = {"switch_prior": draw["switch_prior"], "topical_share": pi[:, 0]}
        return super()._program_statistics(corpus, draw) | {"doc_word": doc_word} | switches

    def _simulate(
        self, corpus: Corpus, plan: CuePlan, draw: Arrays, rng: np.random.Generator
    ) -> Corpus:
        """Every token draws a label's word, and the topical ones then replace it."""
        labelled, places = super()._simulate(corpus, plan, draw, rng), Places(corpus)
        posteriors = self._topic_posteriors(places, plan, draw)
        psi, omega, pi = (dirichlet_rows(rng, shapes) for shapes in posteriors)
        firsts = codes(places.domains, plan.known_domains) * self.num_topics
        topics = firsts[labelled.docs] + draw_from_rows(rng, omega, labelled.docs)
        topical = rng.random(len(topics)) < pi[places.of_tokens, 0]
        words = np.where(topical, draw_from_rows(rng, psi, topics), labelled.words)
        return replace(labelled, words=words)

    def _token_labels(self, places: Places, fit: Learned, prior: np.ndarray) -> np.ndarray:
        known, size = fit.plan.known_domains, self.num_topics
        domains = codes(places.domains, known)
        labels, topics = fit.means["label_word"].T, fit.means["domain_topic_word"].T

        def likelihoods(doc: int, words: np.ndarray) -> np.ndarray:
            first = domains[doc] * size
            own = slice(None) if first < 0 else slice(first, first + size)
            return np.ascontiguousarray(np.hstack([labels[words], topics[words, own]]))

        switch_prior = fit.means["switch_prior"]
        return self._sample_tokens(places, prior, likelihoods, switch_prior, self.topic_alpha)

    def _evidence(self, places: Places, fit: Learned) -> np.ndarray:
        """Topical tokens are no evidence."""
        tokens = self._token_labels(places, fit, self._sentence_prior(places, fit))
        return super()._evidence(places, fit) * tokens * (tokens.sum(1, keepdims=True) > 0.5)


@dataclass(frozen=True, eq=False, repr=False)
class MulticorpusLDAFit(RoleFit[MulticorpusLDA]):
    """Labels' words, domains' topics and labels for new sentences, from ``MulticorpusLDA.fit``.

    A new article whose domain is not known may use the topics of every domain.
    """

    label_word = cached_property(cue_model.label_word)
    _probabilities = cue_model.probabilities
    _reasons = cue_model.reasons
    _simulate = cue_model.simulate

    def domain_topics(self, n: int = 10) -> pd.DataFrame:
        """The n most probable words of each domain's topics: a row a topic, a column a rank."""
        given = sentences_of(self.corpus).domains or [None] * len(self.corpus)
        names = dict(zip(reversed(Places(self.corpus).domains), reversed(given), strict=True))
        levels = [names[name] for name in self._plan.known_domains], range(self.model.num_topics)
        index = pd.MultiIndex.from_product(levels, names=["domain", "topic"])
        best = largest(self._run.means["domain_topic_word"][self._chain], n)
        return pd.DataFrame(self.vocabulary[best], index, ranks(best.shape[1]))
