"""The fits of models that give each document one path: GraphLDA and hLDA."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.models.core.base import ModelT
from jaxtext.models.core.fixed_topics import document_words, map_documents, seed_from
from jaxtext.models.graphs.path_mixture import PathMixture
from jaxtext.models.graphs.queries import GraphFit, NewDocuments


def _score(mixture: PathMixture, words: np.ndarray, method: str, seen: int) -> float:
    if method == "exact":
        return mixture.posterior(words).log_likelihood
    if method == "completion":
        weights = mixture.posterior(words[:seen]).mixture
        return float(np.log(weights @ mixture.topic_word[:, words[seen:]]).sum())
    estimate = mixture.empirical if method == "empirical" else mixture.left_to_right
    return estimate(np.random.default_rng(seed_from(words)), words)


@dataclass(frozen=True, eq=False, repr=False)
class SinglePathFit(GraphFit[ModelT]):
    """New documents are placed and scored by summing over paths."""

    @abstractmethod
    def _on_graph(self) -> PathMixture:
        """The model for a new document, in node numbers and kept to the edges of ``graph``."""

    @abstractmethod
    def _predictives(self, by_draw: bool) -> Iterator[PathMixture]:
        """The whole model for a new document, unused nodes included, by chain or by draw."""

    def _scorers(self, by_draw: bool) -> Iterator[Any]:
        return (partial(_score, mixture) for mixture in self._predictives(by_draw))

    def _place(self, corpus: Corpus) -> NewDocuments:
        mixture = self._on_graph()
        ends = mixture.paths[np.arange(len(mixture.paths)), mixture._ends]

        def place(doc: int) -> tuple[np.ndarray, int, float]:
            _, chances, weights = mixture.posterior(document_words(corpus, doc))
            best = int(chances.argmax())
            return weights / weights.sum(), best, min(chances[ends == ends[best]].sum(), 1)

        rows = map_documents(place, len(corpus))
        return NewDocuments(
            np.reshape([row[0] for row in rows], (len(corpus), len(self.topic_word))),
            mixture.paths[[row[1] for row in rows]],
            np.array([row[2] for row in rows], float),
        )

    def _warn_after_sampling(self) -> None:
        super()._warn_after_sampling()
        self._warn_if_full(self.model.width)  # type: ignore[attr-defined]
