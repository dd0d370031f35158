"""The questions that any fit with topics can answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxtext._checks import check_count
from jaxtext.corpus.corpus import Corpus, Documents, Table
from jaxtext.inference.alignment import match_by_overlap
from jaxtext.models.core import time_series
from jaxtext.models.core.base import Fit, Model, document_index
from jaxtext.models.core.effects import ChainShares, effects, study_rows, usual_formula
from jaxtext.models.core.group_words import group_words
from jaxtext.models.core.topic_names import Topic, TopicNames

_SNIPPET_CHARACTERS = 120


def largest(values: np.ndarray, n: int) -> np.ndarray:
    """The places of the n largest values along the last axis; ties go to the earlier place."""
    check_count("n", n)
    return np.argsort(-values, axis=-1, kind="stable")[..., :n]


def topic_index(num_topics: int) -> pd.Index:
    return pd.RangeIndex(num_topics, name="topic")


def ranks(size: int) -> pd.Index:
    return pd.RangeIndex(1, size + 1, name="rank")


def query_words(corpus: Corpus, query: str) -> Corpus:
    """A query as one document in the corpus's vocabulary."""
    if not isinstance(query, str):
        raise TypeError(f"The query must be a string, not {type(query).__name__}.")
    encoded, _ = corpus._encode(query)
    if not encoded.num_tokens:
        raise ValueError(f"No word of {query!r} is in the fit's vocabulary: try other words.")
    return encoded


def word_number(corpus: Corpus, word: str) -> int:
    """The id of one word, spelled as in the vocabulary or as in a text."""
    if word in corpus.vocabulary:
        return corpus.vocabulary.index(word)
    if len(found := query_words(corpus, word).words) != 1:
        raise ValueError(f"{word!r} is {len(found)} words: give one.")
    return int(found[0])


def ranked_documents(corpus: Corpus, scores: np.ndarray, n: int) -> pd.DataFrame:
    """The n documents that score highest, with the start of their text. Empty ones never do."""
    candidates = np.flatnonzero((corpus.lengths > 0) & ~np.isnan(scores))
    best = candidates[largest(scores[candidates], n)]
    table = pd.DataFrame({"id": [corpus.ids[doc] for doc in best], "score": scores[best]})
    if corpus.texts is not None:
        starts = (corpus.texts[doc][: 4 * _SNIPPET_CHARACTERS] for doc in best)
        table["text"] = [" ".join(start.split())[:_SNIPPET_CHARACTERS] for start in starts]
    return table.set_axis(ranks(len(best)))


class TopicQueries(ABC):
    """Tables built on ``topic_word``, ``doc_topic`` and ``transform``."""

    corpus: Corpus

    @property
    @abstractmethod
    def topic_word(self) -> np.ndarray:
        """Topics x words; each row sums to 1."""

    @property
    @abstractmethod
    def doc_topic(self) -> np.ndarray:
        """Training documents x topics; each row sums to 1."""

    @abstractmethod
    def transform(self, documents: Documents) -> np.ndarray:
        """New documents x topics."""

    @property
    def topic_share(self) -> np.ndarray:
        """Each topic's share of the training tokens."""
        return self.corpus.lengths @ self.doc_topic / self.corpus.num_tokens

    @property
    def topic_names(self) -> tuple[str, ...]:
        """Each topic's name, which serves wherever its number does; ``topic_3`` if it has none."""
        return self._naming.labels

    @property
    def _naming(self) -> TopicNames:
        return TopicNames((None,) * len(self.topic_word))

    @property
    def _kept_tokens(self) -> np.ndarray:
        """Each training document's tokens, less those of dropped topics. With 0 it is empty."""
        return self.corpus.lengths

    @property
    def _dated(self) -> Corpus:
        """The corpus, with no time for a document that has nothing left."""
        corpus, emptied = self.corpus, (self._kept_tokens == 0) & (self.corpus.lengths > 0)
        if corpus.time is None or not emptied.any():
            return corpus
        gap = np.array(None, corpus.time.dtype)
        return replace(corpus, time=np.where(emptied, gap, corpus.time))

    def _ranked(self, scores: np.ndarray, n: int) -> pd.DataFrame:
        return ranked_documents(self.corpus, np.where(self._kept_tokens, scores, np.nan), n)

    def top_words(self, n: int = 10) -> pd.DataFrame:
        """The n most probable words of each topic: a row a topic, a column a rank."""
        best = largest(self.topic_word, n)
        words = np.array(self.corpus._included.vocabulary, dtype=object)[best]
        return pd.DataFrame(words, self._naming.index, ranks(best.shape[1]))

    def top_documents(self, topic: Topic, n: int = 10) -> pd.DataFrame:
        """The training documents in which a topic has the largest share, given as ``score``."""
        return self._ranked(self.doc_topic[:, self._naming.number(topic)], n)

    def document_topics(self, documents: Documents | None = None) -> pd.DataFrame:
        """The topics of the training documents, or of new ones, with a row for each.

        ``tokens`` counts the words used. Where ``empty`` is true there were none, and the row
        holds what the prior expects. If topics were dropped, ``dropped`` is their share of the
        tokens, and a document that had no others is ``empty`` too.
        """
        return self._document_table(documents)

    def _document_table(self, documents: Documents | None) -> pd.DataFrame:
        return self._mixture_table(*self._mixtures_of(documents))

    def _mixtures_of(self, documents: Documents | None) -> tuple[Corpus, np.ndarray]:
        if documents is None:
            return self.corpus, self.doc_topic
        corpus = self.corpus._encode(documents)[0]
        return corpus, self.transform(corpus)

    def _mixture_table(self, corpus: Corpus, shares: np.ndarray) -> pd.DataFrame:
        index = document_index(corpus)
        facts = {
            "tokens": corpus.lengths,
            "empty": corpus.lengths == 0,
            "top_topic": shares.argmax(1),
        }
        table = self._naming.beside(pd.DataFrame(facts, index), "top_topic")
        return pd.concat([table, pd.DataFrame(shares, index, self._naming.headings)], axis=1)

    def search(self, query: str, n: int = 10) -> pd.DataFrame:
        """The training documents whose topics make the query most probable.

        A document can match without holding a word of the query. ``score`` is the mean log
        probability of the query's words.
        """
        words = query_words(self.corpus, query).words
        scores = np.zeros(len(self.corpus))
        for word, repeats in zip(*np.unique(words, return_counts=True), strict=True):
            scores += repeats * np.log(self.doc_topic @ self.topic_word[:, word])
        return self._ranked(scores / len(words), n)

    def associations(self, word: str, n: int = 10) -> pd.DataFrame:
        """The words w most likely to come from the same topic as a word, with p(w | word)."""
        vocabulary, number = self.corpus.vocabulary, word_number(self.corpus, word)
        topics = self.topic_share * self.topic_word[:, number]
        probabilities = topics @ self.topic_word / topics.sum()
        others = np.delete(np.arange(len(vocabulary)), number)
        best = others[largest(probabilities[others], n)]
        columns = {"word": [vocabulary[w] for w in best], "probability": probabilities[best]}
        return pd.DataFrame(columns, ranks(len(best)))

    def align(self, other: "TopicQueries") -> pd.DataFrame:
        """Match this fit's topics one to one with another's, for the largest total overlap.

        A row gives a ``topic``, the ``other`` fit's number for it, and their ``overlap``: the sum
        over words of the smaller probability. Below 0.5 they are different topics. Words are
        matched by spelling, so one that either fit lacks adds nothing. If one fit has more topics,
        its spare ones have no row.
        """
        if not isinstance(other, TopicQueries):
            raise TypeError(f"align needs another fit with topics, not {type(other).__name__}.")
        places = pd.Index(other.corpus.vocabulary).get_indexer(pd.Index(self.corpus.vocabulary))
        if not (shared := places >= 0).any():
            raise ValueError("The two fits share no word: tokenise their corpora alike.")
        pairs = match_by_overlap(self.topic_word[:, shared], other.topic_word[:, places[shared]])
        return other._naming.beside(self._naming.beside(pd.DataFrame(pairs._asdict())), "other")

    def topics_over_time(
        self, period: str | float | None = None, *, intervals: bool = False
    ) -> pd.DataFrame:
        """The mean share of each topic in each period's documents: periods x topics.

        Documents that are empty or undated are left out.

        Args:
            period: For dates, a pandas period such as "Y", "Q", "M" or "D"; for plain numbers,
                the width of a period. By default it suits the span of the times.
            intervals: Give a row for each period and topic instead, with its ``share`` and
                ``documents``, and ``low``, ``high``, ``chains`` and ``doubt`` as in ``trends``.
        """
        if intervals:
            table = time_series.intervals_by_period(self._dated, self._all_doc_topics(), period)
            return self._naming.beside(table)
        table = time_series.shares_by_period(self._dated, self.doc_topic, period)
        return table.set_axis(self._naming.index, axis=1)

    def trends(self) -> pd.DataFrame:
        """Topics from the fastest rising to the fastest falling.

        ``slope`` is the least-squares change of a topic's share in a document for each unit of
        time (a year, for dates), and ``stderr`` its error within the described chain. ``low`` and
        ``high`` span two standard errors round the slope in each of the ``chains`` that have the
        topic, and ``trend`` is "flat" if they hold 0. ``doubt`` is empty if every chain has the
        topic and they agree, and otherwise says what is wrong.
        """
        table = time_series.slopes(self._dated, self._all_doc_topics())
        table.insert(3, "words", self._topic_labels(6))
        return self._naming.beside(table).sort_values("slope", ascending=False, kind="stable")

    def effects(
        self,
        formula: str | None = None,
        *,
        level: float = 0.9,
        over: str | None = None,
        covariates: Table = None,
        subset: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """How each topic's share of a document differs with covariates, the others held equal.

        A row gives a ``topic``, a ``term`` and its ``estimate``: the difference in share from the
        reference level, or for one unit more of a number. ``low`` and ``high`` allow for the
        sampling of documents and for the draws, and span the chains. ``chains`` and ``doubt`` are
        as in ``trends``. Documents with no words are left out, with a warning.

        Args:
            formula: Such as "party + bs(year, df=4)". By default the model's ``prevalence``, or
                else the sum of the corpus's covariates.
            level: The probability of the intervals.
            over: A covariate in the formula. Rows then give the mean share that all documents
                would have at each of its values: a curve, or a share for each group.
            covariates: Further columns, with a row for each training document.
            subset: True for each training document to use.
        """
        corpus, rows = study_rows(self.corpus, self._kept_tokens, covariates, subset)
        if formula is None:
            formula = usual_formula(cast("Fit[Model]", self).model, corpus)
        return self._naming.beside(
            effects(corpus, rows, self._chain_shares(), formula, over, level)
        )

    def group_words(
        self,
        topic: Topic | Iterable[Topic],
        by: str,
        n: int = 10,
        *,
        covariates: Table = None,
        subset: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """The n words that each group of documents prefers when it writes about a topic.

        A row gives a ``topic``, a ``group``, a ``rank``, a ``word``, and its ``probability`` within
        the topic there and ``elsewhere``. ``score`` is their difference in standard errors across
        documents, so one document cannot make it large. Scores up to 3 arise by chance. A group
        that has no token in the topic has no rows.

        Args:
            topic: Its number or name, or a list of them.
            by: The covariate whose values are the groups, or "labels" or "time".
            n: The most words for each group.
            covariates: As in ``effects``, like ``subset``.
        """
        whole, parts = self._as_parts()
        topics = {number: list(parts[number]) for number in self._naming.numbers(topic)}
        corpus, rows = study_rows(self.corpus, self._kept_tokens, covariates, subset)
        table = group_words(corpus, whole.doc_topic[rows], whole.topic_word, topics, by, n)
        return self._naming.beside(table)

    def _as_parts(self) -> tuple["TopicQueries", Sequence[Sequence[int]]]:
        """The fit with nothing merged or dropped, and its topics that make up each of ours."""
        return self, [[topic] for topic in range(len(self.topic_word))]

    def _chain_shares(self) -> Iterator[ChainShares]:
        """The shares of each pooled chain, starting with the described one."""
        return map(ChainShares, self._all_doc_topics())

    @abstractmethod
    def _other_doc_topics(self) -> Iterator[np.ndarray]:
        """``doc_topic`` in each other pooled chain, with NaN for a topic that it lacks."""

    def _all_doc_topics(self) -> Iterator[np.ndarray]:
        return chain([self.doc_topic], self._other_doc_topics())

    def _topic_labels(self, n: int) -> list[str]:
        return [" ".join(words) for words in self.top_words(n).to_numpy()]

    def _apply(self, documents: Documents) -> pd.DataFrame:
        return self.document_topics(documents)
