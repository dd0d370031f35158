"""The questions that any fit of sentence roles answers."""

from abc import ABC, abstractmethod
from typing import cast

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentences.places import Articles, Places, as_sentences, codes, sentences_of
from jaxtext.models.core.topic_queries import largest, ranks
from jaxtext.models.roles.plans import CuePlan, TaggerPlan

NUM_REASONS = 4


def strongest(names: list[str], weights: np.ndarray) -> list[str]:
    """The few distinct names with the largest positive weights."""
    order = np.argsort(-weights, kind="stable")
    return list(dict.fromkeys(names[i] for i in order if weights[i] > 0))[:NUM_REASONS]


class RoleQueries(ABC):
    """Tables built on ``labels``, ``label_word`` and the probabilities of new sentences."""

    corpus: Corpus

    @property
    @abstractmethod
    def _plan(self) -> CuePlan | TaggerPlan: ...

    @property
    def labels(self) -> tuple[Label, ...]:
        """The labels, in the order of every label axis."""
        return tuple(self._plan.labels)

    @property
    @abstractmethod
    def label_word(self) -> np.ndarray:
        """Labels x words; each row sums to 1."""

    @abstractmethod
    def _probabilities(self, places: Places) -> np.ndarray:
        """Sentences x labels, for a corpus in this fit's vocabulary."""

    @abstractmethod
    def _reasons(self, places: Places, labels: np.ndarray) -> list[list[str]]:
        """For each sentence, its words and phrases that speak most for the label of this number."""

    def _places(self, articles: Articles) -> Places:
        return Places(self.corpus._encode(as_sentences(articles))[0])

    def _label_counts(self) -> np.ndarray:
        known = codes(sentences_of(self.corpus).labels, self.labels)
        return np.bincount(known[known >= 0], minlength=len(self.labels))

    def _label_shares(self) -> np.ndarray | None:
        """Each label's share of the labelled training sentences, if there were any."""
        counts = self._label_counts()
        return counts / counts.sum() if counts.any() else None

    def top_words(self, n: int = 10) -> pd.DataFrame:
        """The n words that most set each label apart: a row a label, a column a rank.

        Words are ranked by ``p log(p / q)``, where q is the mean over labels of p.
        """
        best = largest(rel_entr(self.label_word, self.label_word.mean(0)), n)
        words = np.array(self.corpus.vocabulary, dtype=object)[best]
        return pd.DataFrame(words, pd.Index(self.labels, name="label"), ranks(best.shape[1]))

    def predict(self, articles: Articles) -> pd.DataFrame:
        """The most probable ``label`` of each sentence, then the probability of each label.

        Rows are indexed by the article's id and the sentence's number in it, from 0. They are
        the same in any batch. Labels that the articles already have are not looked at.

        Args:
            articles: A corpus of sentences, a text of prose, or a list with a text or a list of
                sentences for each article.
        """
        places = self._places(articles)
        probabilities = self._probabilities(places)
        ids = pd.Index(places.corpus.ids)[places.docs]
        numbers = np.arange(len(places)) - places.sentences.doc_offsets[places.docs]
        index = pd.MultiIndex.from_arrays([ids, numbers], names=["id", "sentence"])
        table = pd.DataFrame(probabilities, index, list(self.labels))
        table.insert(0, "label", pd.Index(self.labels)[probabilities.argmax(1)])
        return table

    def _apply(self, documents: Documents) -> pd.DataFrame:
        corpus = as_sentences(cast(Articles, documents))
        table, sentences = self.predict(corpus), sentences_of(corpus)
        sections = ["" if section is None else str(section) for section in sentences.sections]
        for name, values in ("section", sections), ("text", sentences.texts):
            if values is not None:
                table.insert(table.shape[1], name, list(values), allow_duplicates=True)
        return table

    def _overview(self) -> pd.DataFrame:
        words = self.top_words(10).apply(" ".join, axis=1)
        return pd.DataFrame({"labelled": self._label_counts(), "words": words})
