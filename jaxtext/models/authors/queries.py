"""The questions that any fit with authors can answer."""

import difflib
import warnings
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy import special

from jaxtext.corpus.bylines import Bylines, number_authors
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.inference.run import Arrays
from jaxtext.models.authors.profiles import Profiles
from jaxtext.models.core.base import ModelT, document_index, frozen
from jaxtext.models.core.fixed_topics import document_words
from jaxtext.models.core.sampled import SampledFit
from jaxtext.models.core.topic_queries import largest, ranks
from jaxtext.storage import Record

_CELLS_AT_ONCE = 2**22
_MISSPELLING_SIMILARITY = 0.85


def bylines_of(corpus: Corpus, known: Sequence[str] = ()) -> tuple[tuple[str, ...], Bylines]:
    return number_authors(corpus.authors or [()] * len(corpus), known)


def check_authors(corpus: Corpus, purpose: str) -> None:
    if not any(corpus.authors or ()):
        raise ValueError(
            f"{purpose} needs authors, but the corpus has none: give authors= when you make or "
            "read it (--authors COLUMN on the command line)."
        )


@dataclass(frozen=True, eq=False, repr=False)
class AuthorFit(SampledFit[ModelT]):
    """Tables built on the authors' profiles."""

    _added: tuple[Corpus, ...] = ()
    _perplexity_methods: ClassVar = ("completion", "authors")

    @abstractmethod
    def _chain_profiles(self, chain: int) -> Profiles:
        """The training authors, from a chain's means."""

    @abstractmethod
    def _draw_profiles(self, draw: Arrays) -> Profiles:
        """The training authors, from one draw."""

    @cached_property
    def _training(self) -> tuple[tuple[str, ...], Bylines]:
        return bylines_of(self.corpus)

    @cached_property
    def _names(self) -> tuple[str, ...]:
        names = self._training[0]
        for corpus in self._added:
            names = bylines_of(corpus, names)[0]
        return names

    def _with_added(self, profiles: Profiles) -> Profiles:
        names = self._training[0]
        for corpus in self._added:
            names, bylines = bylines_of(corpus, names)
            profiles = profiles.extended(corpus, bylines, len(names))
        return profiles

    @cached_property
    def _profiles(self) -> Profiles:
        return self._with_added(self._chain_profiles(self._chain))

    def _pooled_profiles(self, by_draw: bool = False) -> Iterator[Profiles]:
        if by_draw:
            return map(self._with_added, map(self._draw_profiles, self._pooled_draws()))
        return map(self._with_added, map(self._chain_profiles, self._pooled_chains))

    @property
    def authors(self) -> np.ndarray:
        """The authors' names, as they first appear: the order of every author axis."""
        return frozen(np.array(self._names, dtype=object))

    def add_authors(self, documents: Corpus) -> Self:
        """A fit that also knows the new authors of these documents.

        They are folded in: the topics and the known authors stay as they are.
        """
        corpus, _ = self.corpus._encode(documents)
        check_authors(corpus, "add_authors")
        if len(bylines_of(corpus, self._names)[0]) == len(self._names):
            raise ValueError("The fit already knows every author of these documents.")
        if not corpus.num_tokens:
            raise ValueError("No word of these documents is in the fit's vocabulary.")
        return replace(self, _added=(*self._added, corpus))

    def predict_authors(self, documents: Documents) -> np.ndarray:
        """Documents x authors: the probability that each alone wrote each text, pooling chains.

        All authors are equally likely beforehand, and the documents' own bylines are ignored.
        """
        return special.softmax(self._author_scores(self.corpus._encode(documents)[0]), axis=1)

    def likely_authors(self, documents: Documents, n: int = 5) -> pd.DataFrame:
        """The n most probable authors of each unsigned text."""
        corpus, _ = self.corpus._encode(documents)
        scores = self._author_scores(corpus)
        best = largest(scores, n)
        probabilities = np.take_along_axis(special.softmax(scores, axis=1), best, axis=1)
        index = pd.MultiIndex.from_product([document_index(corpus), ranks(best.shape[1])])
        columns = {"author": self.authors[best].ravel(), "probability": probabilities.ravel()}
        return pd.DataFrame(columns, index)

    def suggest_reviewers(
        self, document: str | Corpus, authors: Sequence[str] | str = (), n: int = 10
    ) -> pd.DataFrame:
        """The authors under whom a text is least surprising, but for conflicts of interest.

        Args:
            document: A text, or a corpus of one document.
            authors: Who wrote it, beyond any that the corpus names. They are left out, with
                everyone who has shared a paper with one of them.
            n: How many to list.
        """
        corpus = self._one_document(document, authors)
        writers = set(corpus.authors[0] if corpus.authors else ())
        conflicts = writers.union(
            *(byline for byline in self._bylines() if writers.intersection(byline))
        )
        free = np.flatnonzero([name not in conflicts for name in self._names])
        perplexities = np.exp(-self._author_scores(corpus)[0] / corpus.num_tokens)
        best = free[largest(-perplexities[free], n)]
        columns = {"author": self.authors[best], "perplexity": perplexities[best]}
        return pd.DataFrame(columns, ranks(len(best)))

    def similar_authors(self, author: str, n: int = 10) -> pd.DataFrame:
        """The nearest authors by symmetric KL divergence, and how many papers each shares."""
        number = self._number(author)
        own = self._distributions(np.array([number]))
        rows = map(self._distributions, self._chunks(own.size))
        divergences = np.concatenate([((row - own) * np.log(row / own)).sum(1) for row in rows])
        others = np.delete(np.arange(len(self._names)), number)
        best = others[largest(-divergences[others], n)]
        papers = [byline for byline in self._bylines() if author in byline]
        names = self.authors[best]
        joint = [sum(name in byline for byline in papers) for name in names]
        columns = {"author": names, "divergence": divergences[best], "joint_papers": joint}
        return pd.DataFrame(columns, ranks(len(best)))

    def surprising_papers(self, author: str, n: int = 10) -> pd.DataFrame:
        """An author's papers, from the highest perplexity under that author alone."""
        number, rows = np.array([self._number(author)]), []
        for corpus in self.corpus, *self._added:
            for doc, byline in enumerate(corpus.authors or ()):
                if author in byline and len(words := document_words(corpus, doc)):
                    surprise = -np.log(self._profiles.word_probabilities(number, words)).mean()
                    rows.append((corpus.ids[doc], np.exp(surprise), len(words), len(byline) - 1))
        table = pd.DataFrame(rows, columns=["id", "perplexity", "tokens", "coauthors"])
        table = table.iloc[largest(table["perplexity"].to_numpy(float), n)]
        return table.set_axis(ranks(len(table)))

    def who_wrote(self, document: str | Corpus, authors: Sequence[str] | str = ()) -> pd.DataFrame:
        """A row for each token of a joint paper: its likeliest author, and each one's probability.

        Args:
            document: A text, or a corpus of one document such as ``corpus[[7]]``.
            authors: Who wrote it, beyond any that the corpus names.
        """
        corpus = self._one_document(document, authors)
        check_authors(corpus, "who_wrote")
        names, bylines = bylines_of(corpus, self._names)
        byline = np.array(names, dtype=object)[bylines.authors]
        shares = []
        for profiles in self._pooled_profiles():
            probabilities = profiles.word_probabilities(bylines.authors, corpus.words).T
            shares.append(probabilities / probabilities.sum(1, keepdims=True))
        table = pd.DataFrame(np.mean(shares, axis=0), columns=byline)
        words = {
            "word": self.vocabulary[corpus.words],
            "author": byline[table.to_numpy().argmax(1)],
        }
        return pd.concat([pd.DataFrame(words), table], axis=1).rename_axis("token")

    def _distributions(self, authors: np.ndarray) -> np.ndarray:
        """What the authors are compared on."""
        return self._profiles.distributions(authors)

    def _number(self, author: str) -> int:
        if author not in self._names:
            close = difflib.get_close_matches(str(author), self._names, 3)
            advice = (
                f"did you mean {' or '.join(map(repr, close))}?" if close else "see fit.authors."
            )
            raise ValueError(f"The fit has no author {author!r}: {advice}")
        return self._names.index(author)

    def _bylines(self) -> Iterator[tuple[str, ...]]:
        return (byline for corpus in (self.corpus, *self._added) for byline in corpus.authors or ())

    def _one_document(self, document: Documents, authors: Sequence[str] | str) -> Corpus:
        corpus, _ = self.corpus._encode(document)
        if len(corpus) != 1:
            raise ValueError(f"Give one document, such as corpus[[0]], not {len(corpus)}.")
        if not corpus.num_tokens:
            raise ValueError("No word of the document is in the fit's vocabulary.")
        given = corpus.replace(authors=[authors]).authors or ((),)
        byline = [*(corpus.authors or ((),))[0], *given[0]]
        self._warn_of_misspellings(byline)
        return corpus.replace(authors=[byline])

    def _warn_of_misspellings(self, byline: Sequence[str]) -> None:
        """A newcomer is allowed, but a misspelt name would hide a known author's conflicts."""
        known = {name.casefold(): name for name in self._names}
        for name in sorted(set(byline).difference(self._names)):
            for close in difflib.get_close_matches(
                name.casefold(), known, 1, _MISSPELLING_SIMILARITY
            ):
                message = f"{name!r} counts as an unknown author: did you mean {known[close]!r}?"
                warnings.warn(message, stacklevel=4)

    def _chunks(self, cells_per_author: int) -> list[np.ndarray]:
        """The authors, a few at a time, so that no authors x words table is ever whole."""
        size = len(self._names)
        return np.array_split(
            np.arange(size), min(size, size * cells_per_author // _CELLS_AT_ONCE + 1)
        )

    def _author_scores(self, corpus: Corpus) -> np.ndarray:
        """Documents x authors: the log probability of each text under each author alone."""
        words = np.unique(corpus.words)
        counts = corpus.counts()[:, words]
        total = np.full((len(corpus), len(self._names)), -np.inf)
        for profiles in self._pooled_profiles():
            for authors in self._chunks(len(words)):
                scores = counts @ np.log(profiles.word_probabilities(authors, words)).T
                total[:, authors] = np.logaddexp(total[:, authors], scores)
        return total - np.log(len(self._pooled_chains))

    def _log_likelihoods(
        self, corpus: Corpus, method: str, seen: np.ndarray, by_draw: bool
    ) -> Iterator[np.ndarray]:
        if method == "authors":
            check_authors(corpus, "Perplexity given the authors")
        _, bylines = bylines_of(corpus, self._names)
        for profiles in self._pooled_profiles(by_draw):
            yield profiles.completions(corpus, bylines, seen)

    def _result_record(self) -> Record:
        return super()._result_record() | {
            "added": [corpus._to_record(False) for corpus in self._added]
        }

    def _restored(self, result: Record) -> Self:
        added = tuple(map(Corpus._from_record, result["added"]))
        if any(corpus.vocabulary != self.corpus.vocabulary for corpus in added):
            raise ValueError("its added documents have another vocabulary")
        return replace(super()._restored(result), _added=added)

    def _headline(self) -> str:
        return f"{super()._headline()}; {len(self._names):,} authors"
