"""Naming, merging and dropping topics."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.models.core.curation import Curation
from jaxtext.models.core.topic_names import Topic, TopicNames
from jaxtext.models.core.topic_queries import TopicQueries

# A document that is expected to keep fewer tokens than this has lost them all.
_FEWEST_TOKENS = 0.5


class CuratedTopics(TopicQueries):
    """Topics that the user can edit. Each edit gives a new fit, which shares the run."""

    @property
    @abstractmethod
    def alpha(self) -> np.ndarray:
        """The prior count of each topic."""

    @property
    @abstractmethod
    def _shown(self) -> Curation:
        """The edits so far."""

    @property
    @abstractmethod
    def _whole(self) -> Self:
        """This fit with nothing merged or dropped."""

    @abstractmethod
    def _curated(self, curation: Curation) -> Self:
        """This fit with other edits."""

    @property
    def _naming(self) -> TopicNames:
        return TopicNames(self._shown.names)

    def rename(self, names: Mapping[int, str | None] | Mapping[Topic, str | None]) -> Self:
        """A fit whose topics have these names, in every table, plot, export and saved run.

        Args:
            names: New names by topic number or present name, as in ``{3: "Space"}``. None takes a
                name away. No two topics may have the same one, in any letter case.
        """
        if not isinstance(names, Mapping | pd.Series):
            raise TypeError(f"rename needs a dict like {{3: 'Space'}}, not {type(names).__name__}.")
        pairs = list(names.items())
        numbers = self._distinct([topic for topic, _ in pairs])
        edits = {number: name for number, (_, name) in zip(numbers, pairs, strict=True)}
        return self._curated(self._shown.edited(edits))

    def merge(self, topics: Iterable[Topic], *, name: str | None = None) -> Self:
        """A fit that shows these topics as one. Later topics move down to close the gaps.

        Its share of anything is the sum of theirs, and its words are the mean of theirs, weighted
        by share. The model keeps its parts, so perplexity is unchanged.

        Args:
            topics: Two or more numbers or names. The merged topic takes the lowest number.
            name: Its name; by default, any names of its parts, joined by " + ".
        """
        if len(numbers := self._distinct(topics)) < 2:
            raise ValueError(f"merge needs two or more topics, such as [3, 7], not {topics!r}.")
        names = {} if name is None else {min(numbers): name}
        return self._curated(self._shown.edited(names, [numbers]))

    def drop(self, topics: Topic | Iterable[Topic]) -> Self:
        """A fit that leaves out these topics. Later ones move down to close the gaps.

        Shares and mixtures are then of the tokens that remain, and still sum to 1. The model keeps
        the dropped topics, so they still take their words in new documents, and perplexity is
        unchanged. ``document_topics`` says how much of each document was ``dropped``.
        """
        return self._curated(self._shown.edited({}, drops=self._distinct(topics)))

    def _as_parts(self) -> tuple[TopicQueries, Sequence[Sequence[int]]]:
        return self._whole, self._shown.groups

    def _distinct(self, topics: Topic | Iterable[Topic]) -> list[int]:
        numbers = self._naming.numbers(topics)
        if len(repeats := np.flatnonzero(np.bincount(np.array(numbers, int)) > 1)):
            raise ValueError(f"Topic {repeats[0]} is given twice: list each once.")
        return numbers

    @cached_property
    def _kept_tokens(self) -> np.ndarray:
        if not self._shown.drops:
            return self.corpus.lengths
        return self._tokens_left(self.corpus, self._whole.doc_topic)

    def _priors_of(self, corpus: Corpus) -> np.ndarray:
        """The prior count of each topic: for all these documents, or with a row for each."""
        return self.alpha

    def _tokens_left(self, corpus: Corpus, sampled: np.ndarray) -> np.ndarray:
        """Each document's expected tokens in the shown topics, from its mixture of them all."""
        alpha = self._whole._priors_of(corpus)
        counts = sampled * (corpus.lengths + alpha.sum(-1))[:, None] - alpha
        left = counts[:, self._shown.parts].sum(1).clip(0, corpus.lengths)
        return np.where(left < _FEWEST_TOKENS, 0, left)

    def _document_table(self, documents: Documents | None) -> pd.DataFrame:
        if not self._shown.drops:
            return super()._document_table(documents)
        corpus, sampled = self._whole._mixtures_of(documents)
        left = self._tokens_left(corpus, sampled)
        table = self._mixture_table(corpus, self._shown.mixtures(sampled)).assign(empty=left == 0)
        table.insert(2, "dropped", ((corpus.lengths - left) / corpus.lengths.clip(1)).round(6))
        return table
