"""Where each sentence stands: in which document and section, and how far along."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from jaxtext.corpus.columns import canonical
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import is_list
from jaxtext.corpus.sentence_index import Sentences
from jaxtext.corpus.sentences.prose import Article, add_prose
from jaxtext.corpus.text.tokens import owners

# A corpus, one text, or for each article its prose or its sentences, as texts or lists of words.
Articles = Corpus | str | Iterable[str | Iterable[str | Iterable[str] | float | None]]


def sentences_of(corpus: Corpus) -> Sentences:
    """A corpus's sentences, which it must have."""
    if corpus.sentences is None:
        raise ValueError(
            "Roles belong to sentences, but this corpus has whole documents: make it with "
            "read_sentences or Corpus.from_sentences."
        )
    return corpus.sentences


def as_sentences(articles: Articles) -> Corpus:
    """A corpus of sentences, one text of prose, or a list of texts or lists of sentences."""
    if isinstance(articles, Corpus):
        sentences_of(articles)
        return articles
    articles = [articles] if isinstance(articles, str) else articles
    if not is_list(articles) or hasattr(articles, "columns"):
        raise TypeError(
            f"Articles must be a Corpus, a text or a list, not {type(articles).__name__}: see "
            "read_sentences and Corpus.from_sentences."
        )
    lists: list[Any] = []
    sections = []
    for row, given in enumerate(articles):
        split = add_prose(Article(row), given, "en") if isinstance(given, str) else None
        lists.append(given if split is None else split.texts)
        sections.append(None if split is None else split.sections)
    return Corpus.from_sentences(lists, sections)


def folded(names: Iterable[Hashable]) -> list[str | None]:
    """Names of sections or domains, in which case, spacing and a final stop do not count."""
    names = list(names)
    spellings = {
        name: None if name is None else canonical(name).rstrip(".:") for name in set(names)
    }
    return [spellings[name] for name in names]


def codes(values: Iterable[Hashable], known: Sequence[Hashable], missing: int = -1) -> np.ndarray:
    """The place of each value among the known ones."""
    places = {value: place for place, value in enumerate(known)}
    return np.array([places.get(value, missing) for value in values], np.int32)


@dataclass(frozen=True, eq=False)
class Places:
    """Arrays with an entry for each sentence of a corpus, unless they say otherwise."""

    corpus: Corpus

    def __len__(self) -> int:
        return len(self.sentences)

    @property
    def sentences(self) -> Sentences:
        return sentences_of(self.corpus)

    @cached_property
    def docs(self) -> np.ndarray:
        return owners(self.sentences.doc_offsets)

    @cached_property
    def of_tokens(self) -> np.ndarray:
        """The sentence of each token."""
        return owners(self.sentences.offsets)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.sentences.offsets)

    @cached_property
    def sections(self) -> list[str | None]:
        return folded(self.sentences.sections)

    @property
    def domains(self) -> list[str | None]:
        """The domain of each document."""
        return folded(self.sentences.domains or [None] * len(self.corpus))

    @cached_property
    def run_offsets(self) -> np.ndarray:
        """Where each unbroken run of one section of one document starts, then the total."""
        sections = codes(self.sections, list(dict.fromkeys(self.sections)))
        changes = (np.diff(sections, prepend=-1) != 0) | (np.diff(self.docs, prepend=-1) != 0)
        return np.append(np.flatnonzero(changes), len(self))

    @cached_property
    def runs(self) -> np.ndarray:
        return owners(self.run_offsets)

    @property
    def ranks(self) -> np.ndarray:
        """How many sentences of its section come before it."""
        return np.arange(len(self)) - self.run_offsets[self.runs]

    @property
    def run_sizes(self) -> np.ndarray:
        return np.diff(self.run_offsets)[self.runs]

    @property
    def positions(self) -> np.ndarray:
        """How far through its section its middle lies, between 0 and 1."""
        return (self.ranks + 0.5) / self.run_sizes

    def has(self, words: Iterable[str]) -> np.ndarray:
        """Whether it holds any of these words."""
        wanted = set(words)
        listed = np.array([word in wanted for word in self.corpus.vocabulary], bool)
        return np.bincount(self.of_tokens[listed[self.corpus.words]], minlength=len(self)) > 0

    def previous(self, values: np.ndarray) -> np.ndarray:
        """The value of the sentence before it in its section, or zero."""
        return np.roll(values, 1) * (self.ranks > 0)

    def earlier(self, values: np.ndarray) -> np.ndarray:
        """The sum of the values of the sentences before it in its section."""
        before = np.cumsum(values) - values
        return before - before[self.run_offsets[self.runs]]

    def sum_tokens(self, values: np.ndarray) -> np.ndarray:
        """The sum of its tokens' rows."""
        sums = np.zeros((len(self), *values.shape[1:]))
        filled = self.lengths > 0
        sums[filled] = np.add.reduceat(values, self.sentences.offsets[:-1][filled])
        return sums
