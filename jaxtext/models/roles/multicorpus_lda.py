"""Multicorpus SentenceLDA: each domain's topics take the words that say nothing of a role."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array

from jaxtext._checks import check_choice, check_count, check_prior
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.sentences.places import Places, codes, sentences_of
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import normalised
from jaxtext.models.core.flat_topics import count_pairs
from jaxtext.models.core.plans import Options
from jaxtext.models.core.sampled import Plan
from jaxtext.models.core.topic_queries import largest, ranks
from jaxtext.models.roles.cue_model import CueFit, CueModel, start_chains
from jaxtext.models.roles.priors import GROUP_PRIORS, GROUPINGS
from jaxtext.samplers.kernel import Kernel
from jaxtext.samplers.roles import multicorpus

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
        check_choice("grouping", self.grouping, GROUPINGS)
        check_choice("group_prior", self.group_prior, GROUP_PRIORS)
        check_prior(topic_alpha=self.topic_alpha, topic_beta=self.topic_beta)

    def _grouping(self) -> tuple[str, str]:
        return self.grouping, self.group_prior

    def _plan(self, corpus: Corpus, options: Options) -> Plan:
        domains = list(dict.fromkeys(Places(corpus).domains))
        return super()._plan(corpus, options) | {"domains": domains}

    def _num_columns(self, plan: Plan) -> int:
        return len(plan["labels"]) + len(plan["domains"]) * int(self.num_topics)

    def _prepare(self, corpus: Corpus, plan: Plan) -> tuple[Kernel, Any]:
        places, num_topics = Places(corpus), int(self.num_topics)
        prior = np.full((corpus.num_words, self._num_columns(plan)), self.topic_beta, np.float32)
        prior[:, : len(plan["labels"])] = self._word_prior(places, plan).T
        arrays: tuple[Any, ...] = (
            prior,
            self._groups(places, plan),
            places.docs,
            np.full((len(corpus), num_topics), self.topic_alpha, np.float32),
            (len(places) - np.cumsum(np.bincount(places.lengths))[:-1]).astype(np.int32),
        )
        layout = self._token_layout(places, plan, num_topics)
        return multicorpus.KERNEL, multicorpus.Data(layout, *arrays)

    def _start(self, keys: Array, corpus: Corpus, data: Any) -> dict[str, Any]:
        return start_chains(multicorpus.init, keys, data)

    def _result(self, corpus: Corpus, run: Run) -> "MulticorpusLDAFit":
        return MulticorpusLDAFit(self, corpus, run)

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        topics = len(run.plan["domains"]) * self.num_topics, corpus.num_words
        choices = len(run.plan["labels"]) + self.num_topics
        self._check_draws(
            corpus, run, corpus.num_tokens, choices, domain_topic_word=topics, switch_prior=(2,)
        )

    def _program(self, corpus: Corpus) -> Callable[[], None]:
        import numpyro
        import numpyro.distributions as dist

        places, word_prior, group_prior, groups = self._program_parts(corpus)
        domains = codes(places.domains, list(dict.fromkeys(places.domains)))
        topic_shape = domains.max() + 1, self.num_topics, corpus.num_words
        topic_prior = np.full(topic_shape, self.topic_beta)
        doc_prior = np.full((len(corpus), self.num_topics), self.topic_alpha)
        rates = 1 / np.array(multicorpus.SWITCH_SCALES)
        hyperprior = dist.Gamma(jnp.array(multicorpus.SWITCH_SHAPES), rates).to_event(1)

        def program() -> None:
            phi = numpyro.sample("label_word", dist.Dirichlet(word_prior).to_event(1))
            theta = numpyro.sample("group_label", dist.Dirichlet(group_prior).to_event(1))
            psi = numpyro.sample("topic_word", dist.Dirichlet(topic_prior).to_event(2))
            omega = numpyro.sample("doc_topic", dist.Dirichlet(doc_prior).to_event(1))
            a, b = jnp.asarray(numpyro.sample("switch_prior", hyperprior))
            with numpyro.plate("sentences", len(places)):
                pi = jnp.asarray(numpyro.sample("topical", dist.Beta(a, b)))[:, None]
            # Renumbering a domain's topics leaves this site unchanged.
            doc_word = jnp.einsum("dt,dtw->dw", omega, psi[domains])
            numpyro.deterministic("doc_word", doc_word)
            mixtures = (1 - pi) * (theta @ phi)[groups] + pi * doc_word[places.docs]
            tokens = dist.Categorical(mixtures[places.of_tokens]).to_event(1)
            numpyro.sample("words", tokens, obs=corpus.words)

        return program

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        places, word_prior, group_prior, groups = self._program_parts(corpus)
        z, size, (a, b) = draw["assignments"].astype(int), self.num_topics, draw["switch_prior"]
        domains = codes(places.domains, list(dict.fromkeys(places.domains)))
        topical = z >= len(word_prior)
        labels, topics, docs = z[~topical], z[topical] - len(word_prior), corpus.docs[topical]
        shape = (domains.max() + 1) * size, corpus.num_words
        psi = count_pairs(domains[docs] * size + topics, corpus.words[topical], shape)
        psi = normalised(psi + self.topic_beta).reshape(-1, size, corpus.num_words)
        omega = normalised(count_pairs(docs, topics, (len(corpus), size)) + self.topic_alpha)
        phi = count_pairs(labels, corpus.words[~topical], word_prior.shape)
        theta = count_pairs(groups[places.of_tokens[~topical]], labels, group_prior.shape)
        return {
            "label_word": normalised(phi + word_prior),
            "group_label": normalised(theta + group_prior),
            "doc_word": np.einsum("dt,dtw->dw", omega, psi[domains]),
            "switch_prior": draw["switch_prior"],
            "topical": (a + places.sum_tokens(topical * 1.0)) / (a + b + places.lengths),
        }


@dataclass(frozen=True, eq=False, repr=False)
class MulticorpusLDAFit(CueFit[MulticorpusLDA]):
    """Labels' words, domains' topics and labels for new sentences, from ``MulticorpusLDA.fit``.

    A new article whose domain is not known may use the topics of every domain.
    """

    def domain_topics(self, n: int = 10) -> pd.DataFrame:
        """The n most probable words of each domain's topics: a row a topic, a column a rank."""
        given = sentences_of(self.corpus).domains or [None] * len(self.corpus)
        names = dict(zip(reversed(Places(self.corpus).domains), reversed(given), strict=True))
        levels = (
            [names[domain] for domain in self._run.plan["domains"]],
            range(self.model.num_topics),
        )
        index = pd.MultiIndex.from_product(levels, names=["domain", "topic"])
        best = largest(self._run.means["domain_topic_word"][self._chain], n)
        return pd.DataFrame(self.vocabulary[best], index, ranks(best.shape[1]))

    def _token_labels(self, places: Places, means: Arrays, prior: np.ndarray) -> np.ndarray:
        known, size = self._run.plan["domains"], self.model.num_topics
        domains = codes(places.domains, known)
        labels, topics = means["label_word"].T, means["domain_topic_word"].T

        def likelihoods(doc: int, words: np.ndarray) -> np.ndarray:
            first = domains[doc] * size
            own = slice(None) if first < 0 else slice(first, first + size)
            return np.ascontiguousarray(np.hstack([labels[words], topics[words, own]]))

        switch_prior = means["switch_prior"]
        return self._sample_tokens(places, prior, likelihoods, switch_prior, self.model.topic_alpha)

    def _evidence(self, places: Places) -> np.ndarray:
        """Topical tokens are no evidence."""
        means = self._means(self._chain)
        tokens = self._token_labels(places, means, self._sentence_prior(places, means))
        return super()._evidence(places) * tokens * (tokens.sum(1, keepdims=True) > 0.5)
