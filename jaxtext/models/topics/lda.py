"""Latent Dirichlet allocation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import normalised
from jaxtext.models.core.fixed_topics import FixedTopics
from jaxtext.models.core.flat_topics import FlatTopicModel, count_pairs
from jaxtext.models.core.generation import Program, draw_from_rows, sample_words
from jaxtext.models.core.matched_topics import MatchedTopics
from jaxtext.models.core.plans import SweepPlan
from jaxtext.models.core.sweep_plans import jax_layout, numba_layout
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.samplers.host_kernel import HostKernel
from jaxtext.samplers.topics import cpu_lda

if TYPE_CHECKING:
    from jaxtext.samplers.kernel import Kernel


@dataclass(frozen=True)
class LDA(FlatTopicModel["LDAFit"]):
    """Latent Dirichlet allocation (Blei, Ng and Jordan, 2003), by exact Gibbs sampling.

    Attributes:
        num_topics: Number of topics.
        alpha: Prior count per topic in a document; smaller gives fewer topics in each.
        beta: Prior count per word in a topic; smaller gives sharper topics.
        learn_priors: Whether to sample an alpha for each topic, and beta. The given values are
            then the means of their Gamma hyperpriors, of shape 2.
    """

    _name: ClassVar[str] = "lda"
    _kernels: ClassVar[tuple[str, ...]] = (*FlatTopicModel._kernels, "sharded")

    def _prepare(self, corpus: Corpus, plan: SweepPlan) -> tuple["Kernel | HostKernel", object]:
        hyperpriors = self._hyperpriors(plan)
        if plan.engine == "numba":
            layout = numba_layout(corpus, self.num_topics, plan)
            return cpu_lda.KERNEL, cpu_lda.Data(layout, hyperpriors)
        from jaxtext.samplers.sweep.topic_priors import Hyperpriors
        from jaxtext.samplers.topics import lda, ring

        if plan.method == "sharded":
            return ring.KERNEL, ring.prepare(
                corpus.docs,
                corpus.words,
                num_rows=len(corpus),
                num_words=corpus.num_words,
                num_topics=int(self.num_topics),
                num_lanes=plan.num_lanes,
                num_shards=plan.num_shards,
            )
        order = jax_layout(corpus, self.num_topics, plan)
        return lda.KERNEL, lda.Data(order, Hyperpriors.of(*hyperpriors))

    def _result(self, corpus: Corpus, run: Run) -> "LDAFit":
        return LDAFit(self, corpus, run)

    def _program(self, corpus: Corpus) -> Program:
        import numpyro

        def program(observed: bool = True) -> None:
            doc_topic, topic_word = self._program_parameters(
                "doc_topic", "documents", len(corpus), corpus.num_words
            )
            # Relabelling the topics leaves this site unchanged, so samplers can be compared on it.
            doc_word = numpyro.deterministic("doc_word", doc_topic @ topic_word)
            sample_words(doc_word[corpus.docs], corpus, observed)

        return program

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        counts = count_pairs(corpus.docs, draw["assignments"], (len(corpus), self.num_topics))
        doc_word = normalised(counts + draw["alpha"]) @ self._topic_word_given(corpus, draw)
        return {"doc_word": doc_word} | self._prior_statistics(draw)


@dataclass(frozen=True, eq=False, repr=False)
class LDAFit(MatchedTopics[LDA]):
    """Topics and document mixtures from ``LDA.fit``."""

    _perplexity_methods: ClassVar = ("completion", "left-to-right")

    def transform(self, documents: Documents) -> np.ndarray:
        """The posterior mean topic mixture of new documents, with the topics held fixed.

        A document's row is the same in any batch. Unknown words are skipped, and a document
        with no known word gets the prior mean.

        Args:
            documents: A corpus, texts, token lists or one text. Words are matched by spelling.
        """
        if self._shown.regroups:
            return self._shown.mixtures(self._whole.transform(documents)).copy()
        corpus, _ = self.corpus._encode(documents)
        return FixedTopics(self.topic_word).mixtures(self.alpha, corpus)

    def _draw_mixtures(self, draw: Arrays, rng: np.random.Generator) -> Arrays:
        return {"doc_topic": dirichlet_rows(rng, self._document_counts(draw))}

    def _simulate(self, draw: Arrays, rng: np.random.Generator) -> Corpus:
        topics = draw_from_rows(rng, self._draw_mixtures(draw, rng)["doc_topic"], self.corpus.docs)
        return self.model._simulate_words(self.corpus, draw, topics, rng)

    def _log_likelihoods(
        self, corpus: Corpus, method: str, seen: np.ndarray, by_draw: bool
    ) -> Iterator[np.ndarray]:
        if by_draw:
            for draw in self._pooled_draws():
                topics = FixedTopics(normalised(self.model._topic_word_given(self.corpus, draw)))
                yield topics.log_likelihoods(draw["alpha"], corpus, method, seen)
            return
        means = self._run.means
        for chain in self._pooled_chains:
            topics = FixedTopics(means["topic_word"][chain], self._topic_totals[chain])
            yield topics.log_likelihoods(means["alpha"][chain], corpus, method, seen)

    @cached_property
    def _topic_totals(self) -> np.ndarray:
        return self._run.means["topic_word"].sum(-1, dtype=np.float64)
