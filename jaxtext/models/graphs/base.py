"""What the three models of a graph share, and what their fits make of a run."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from jaxtext.analysis.curation import Curation
from jaxtext.analysis.topics import Chain
from jaxtext.corpus.corpus import Corpus, document_words
from jaxtext.inference.plans import PlanT
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.generation import draw_from_rows, with_words
from jaxtext.models.core.sampled import FitT, SampledModel
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.models.graphs.nodes import Nodes
from jaxtext.models.graphs.outline import NewDocuments, Outline
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.tables import normalised


class Scorer(Protocol):
    def score(self, words: np.ndarray, method: str, seen: int) -> float:
        """The log probability of a document's words past the first ``seen``."""


@dataclass(frozen=True)
class GraphModel(SampledModel[FitT, PlanT]):
    """A model whose topics are the nodes of a rooted graph."""

    @abstractmethod
    def _outline(self, corpus: Corpus, run: Run, chains: Sequence[int]) -> Outline:
        """The first chain's graph, with probabilities over all these chains."""

    @abstractmethod
    def _place(self, nodes: Nodes, corpus: Corpus) -> NewDocuments:
        """New documents on the graph, in its node numbers."""

    @abstractmethod
    def _scorer(self, corpus: Corpus, draw: Arrays, means: Arrays | None) -> Scorer:
        """The whole model for a new document, unused nodes included.

        It is that of a chain's means, with its last draw, or else of the draw alone.
        """


def nodes_of(fit: TopicFit[Any]) -> Nodes:
    model: GraphModel[Any, Any] = fit.model
    corpus, run, chosen = fit.corpus, fit._run, fit._chosen_chain
    first = run.best_chain if chosen is None else chosen
    pooled = sorted(fit._pooled_chains, key=lambda chain: chain != first)
    outlines = {c: model._outline(corpus, run, pooled if c == first else [c]) for c in pooled}

    def chain(number: int) -> Chain:
        slots, means = outlines[number].slots, run.means_of(number)
        topic_word = normalised(means["counts"][slots].astype(np.float64) + means["beta"])
        doc_topic = normalised(means["doc_topic"][:, slots].astype(np.float64) + 1e-300)
        return Chain(topic_word, doc_topic, corpus.lengths @ doc_topic / corpus.num_tokens)

    plain = Curation.plain(first, len(outlines[first].slots))
    return Nodes(
        corpus=corpus,
        chains={number: chain(number) for number in pooled},
        curation=replace(plain, names=(fit._curation or plain).names),
        outline=outlines[first],
        means=run.means_of(first),
        place=model._place,
    )


def log_likelihoods(
    fit: TopicFit[Any], corpus: Corpus, method: str, seen: np.ndarray, by_draw: bool
) -> Iterator[np.ndarray]:
    def score(scorer: Scorer, doc: int) -> float:
        words = document_words(corpus, doc)
        return scorer.score(words, method, seen[doc]) if len(words) > seen[doc] else 0.0

    for chain in fit._pooled_chains:
        draws = fit._run.draws_of(chain)
        means = None if by_draw else precise(fit._run.means_of(chain))
        for draw in draws if by_draw else draws[-1:]:
            scorer = fit.model._scorer(fit.corpus, draw, means)
            yield np.array(for_each(partial(score, scorer), len(corpus)))


def precise(means: Arrays) -> Arrays:
    return {name: mean.astype(np.float64) for name, mean in means.items()}


def new_words(
    corpus: Corpus, shapes: np.ndarray, slots: np.ndarray, rng: np.random.Generator
) -> Corpus:
    """Draw topics from slots x words Dirichlets, and a word from each token's slot."""
    return with_words(corpus, draw_from_rows(rng, dirichlet_rows(rng, shapes), slots))


def check_means(run: Run, corpus: Corpus, num_slots: int, **shapes: tuple[int, ...]) -> None:
    """Refuse loaded running means of the wrong shapes, or below zero."""
    common = {"counts": (num_slots, corpus.num_words), "doc_topic": (len(corpus), num_slots)}
    for name, shape in (common | {"beta": ()} | shapes).items():
        check_stored(run.means[name], (run.num_chains, *shape), name=name)
        if run.means[name].min(initial=0) < 0:
            raise ValueError(f"{name} is negative")
