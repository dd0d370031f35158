"""The fit of any model with topics. It hands its ``Topics`` to the functions of ``analysis``."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from jaxtext import mapped
from jaxtext._terminal import busy_bar
from jaxtext.analysis import blocks, changes, edits, effects, group_words, stability, trends, words
from jaxtext.analysis.cooccurrence import cooccurrence
from jaxtext.analysis.curation import Curation
from jaxtext.analysis.documents import mixture_tables, search, top_documents, typical_documents
from jaxtext.analysis.topics import Earlier, Topics
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.meaning import matching
from jaxtext.corpus.meaning.encoders import Encoder, PathLike
from jaxtext.models.core.base import ModelT, check_stored
from jaxtext.models.core.methods import edit, method
from jaxtext.models.core.sampled import SampledFit
from jaxtext.storage import Record


@dataclass(frozen=True, eq=False, repr=False)
class TopicFit(SampledFit[ModelT]):
    """A subclass gives ``_topics``, as a cached property, and ``_mixtures``."""

    _curation: Curation | None = field(default=None, kw_only=True)
    _earlier: Earlier | None = field(default=None, kw_only=True)

    top_words = method(words.top_words)
    associations = method(words.associations)
    top_documents = method(top_documents)
    typical_documents = method(typical_documents)
    search = method(search)
    cooccurrence = method(cooccurrence)
    topics_over_time = method(trends.topics_over_time)
    trends = method(trends.trends)
    effects = method(effects.effects)
    group_words = method(group_words.group_words)
    rename = edit(edits.rename)

    @property
    @abstractmethod
    def _topics(self) -> Topics: ...

    @abstractmethod
    def _mixtures(self, corpus: Corpus) -> np.ndarray:
        """New documents x sampled topics, for a corpus in this fit's vocabulary."""

    @property
    def topic_word(self) -> np.ndarray:
        """Topics x words: the posterior mean, over the chain's draws. Each row sums to 1."""
        return self._topics.topic_word

    @property
    def doc_topic(self) -> np.ndarray:
        """Training documents x topics: the posterior mean, over the chain's draws."""
        return self._topics.doc_topic

    @property
    def topic_share(self) -> np.ndarray:
        """Each topic's share of the training tokens."""
        return self._topics.topic_share

    @property
    def topic_names(self) -> tuple[str, ...]:
        """Each topic's name, which serves wherever its number does; ``topic_3`` if it has none."""
        return self._topics.names.labels

    @property
    def beta(self) -> float:
        """The prior count of each word: its posterior mean, if learned."""
        return float(self._run.means["beta"][self._chain])

    @property
    def best_chain(self) -> int:
        """The chain with the highest mean log joint; after a pooled start, 0, which saw most.

        Curating or updating a fit of LDA or Author-Topic settles it, so topics keep their numbers.
        """
        is_settled = self._curation is not None and self._topics.keeps_numbers
        return self._topics.curation.chain if is_settled else self._run.best_chain

    def transform(self, documents: Documents) -> np.ndarray:
        """New documents x topics: the posterior mean mixtures, with the topics held fixed.

        A document's row is the same in any batch. Unknown words are skipped, and a document with
        no known word and no vector gets the prior mean. In Author-Topic, known authors inform the
        result, and an unknown one starts from the prior and learns from that document alone.

        Args:
            documents: A corpus, texts, token lists or one text. Words are matched by spelling.
                With ``prevalence``, a corpus that has the formula's covariates. With embeddings,
                texts for the fit's encoder, or a corpus that has its own vectors.
        """
        return self._topics.shown(self._all_mixtures(self._new(documents)))

    def _all_mixtures(self, corpus: Corpus) -> np.ndarray:
        """``_mixtures``, block by block, in a table that lies in a file if it is large."""
        size = self._topics.curation.num_sampled
        table = mapped.zeros((len(corpus), size), np.float64)
        # A part of the training corpus would get features by the rule for new documents.
        if not len(corpus) or (corpus is self.corpus and self._topics.uses_vectors):
            table[:] = self._mixtures(corpus)
            return table
        is_large = mapped.is_large(corpus.words.nbytes)
        with busy_bar("New documents", None if is_large else False):
            for docs in blocks.documents(corpus, "Mixtures", 8 * size):
                part = corpus if docs == slice(0, len(corpus)) else corpus[docs]
                blocks.put(table, docs, self._mixtures(part))
        return table

    def document_topics(
        self, documents: Documents | None = None, *, by: str | None = None
    ) -> pd.DataFrame:
        """The topics of the training documents, or of new ones, with a row for each.

        ``tokens`` counts the words used. Where ``empty`` is true there were none, and the row
        holds what the prior expects. If topics were dropped, ``dropped`` is their share of the
        tokens, and a document that had no others is ``empty`` too. ``top_topic`` has the largest
        share or, where the words follow embeddings, is the likeliest main topic.

        Args:
            documents: New ones, as for ``transform``.
            by: For passages, "parent" gives a row for each document that they were cut from.
        """
        return pd.concat(self._document_tables(documents, by))

    def _document_tables(
        self, documents: Documents | None = None, by: str | None = None
    ) -> Iterator[pd.DataFrame]:
        """``document_topics`` in blocks of rows."""
        corpus = self.corpus if documents is None else self._new(documents)
        sampled = self._topics.sampled_mixtures if documents is None else self._all_mixtures(corpus)
        return mixture_tables(self._topics, corpus, sampled, self._leading(corpus, sampled), by)

    def _leading(self, corpus: Corpus, sampled: np.ndarray) -> np.ndarray:
        """Documents x sampled topics, largest at each one's top topic."""
        return sampled

    def _new(self, documents: Documents) -> Corpus:
        """New documents in this fit's words, with vectors if it uses them."""
        if not self._topics.uses_vectors:
            return self.corpus._encode(documents)[0]
        return matching.embedded_like(self.corpus, self.corpus._encode(documents, quiet=True)[0])

    def with_encoder(self, encoder: Encoder | PathLike) -> Self:
        """The same fit, with the encoder of its embeddings fetched by name, found or given.

        A loaded run downloads nothing and holds no code, so it needs this if its encoder is not on
        this machine, or was an object. An encoder that gives other embeddings is refused.
        """
        return replace(self, corpus=matching.with_encoder(self.corpus, encoder))

    def align(self, other: "TopicFit[Any]") -> pd.DataFrame:
        """Match this fit's topics one to one with another's, for the largest total overlap.

        A row gives a ``topic``, the ``other`` fit's number for it, and their ``overlap``: the sum
        over words of the smaller probability. Below 0.5 they are different topics. Words are
        matched by spelling, so one that either fit lacks adds nothing. If one fit has more topics,
        its spare ones have no row.
        """
        if not isinstance(other, TopicFit):
            raise TypeError(f"align needs another fit with topics, not {type(other).__name__}.")
        return stability.align(self._topics, other._topics)

    def chain(self, number: int) -> Self:
        """The same run, described and scored by one chain alone.

        For LDA and Author-Topic, it is in the best chain's numbers, and warns of topics that have
        no good counterpart in that chain. A graph's nodes have each chain's own numbers.
        """
        view, advice = super().chain(number), "the overlap column of its topics()"
        stability.warn_of_poor_matches(view._topics.overlap(number), f"Chain {number} has", advice)
        return view

    def _varied(self, **fields: Any) -> Self:
        """Where topics are numbered anew, their names follow them."""
        if self._curation is None or self._topics.keeps_numbers:
            return replace(self, **fields)
        other = replace(self, _curation=None, **fields)
        return replace(other, _curation=changes.carried_names(self._topics, other._topics))

    def _warn_after_resuming(self, before: Self) -> None:
        if self._curation is not None and self._topics.keeps_numbers:
            overlap = np.minimum(self.topic_word, before.topic_word).sum(1)
            changes.warn_of_changes(self._topics, overlap)

    def _moved_to(self, corpus: Corpus) -> Self:
        """This fit with a grown corpus, for an update to fill in."""
        return replace(self, corpus=corpus)

    def _prior_tables(self) -> dict[str, pd.DataFrame]:
        """By name, the tables of any keywords and covariates in the model's priors."""
        return {}

    def _keyword_verdicts(self) -> list[str]:
        return []

    def _overview(self) -> pd.DataFrame:
        return stability.overview(self._topics)

    def _apply(self, documents: Documents) -> pd.DataFrame:
        return self.document_topics(documents)

    def _what_recurs(self) -> str:
        if len(self._topics.chains) < self.num_chains:
            return super()._what_recurs()
        summary = ". ".join(
            filter(None, (stability.what_recurs(self._topics), self._start_caveat()))
        )
        return f"{summary}; fit.topics() gives each one's stability."

    def _result_record(self) -> Record:
        curation = {} if self._curation is None else {"curation": self._curation.to_record()}
        earlier = {} if self._earlier is None else {"earlier": self._earlier._asdict()}
        return super()._result_record() | curation | earlier

    def _restored(self, result: Record) -> Self:
        fit = super()._restored(result)
        if "curation" in result:
            sizes = self.num_chains, len(fit._topics)
            fit = replace(fit, _curation=Curation.from_record(result["curation"], *sizes))
        if "earlier" in result:
            size, saved = fit._topics.curation.num_sampled, result["earlier"]
            check_stored(
                saved["topic_word"], (size, self.corpus.num_words), name="an earlier topic"
            )
            check_stored(saved["topic_share"], (size,), name="the earlier topic_share")
            fit = replace(fit, _earlier=Earlier(saved["topic_word"], saved["topic_share"]))
        return fit
