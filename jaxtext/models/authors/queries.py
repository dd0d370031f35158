"""The questions that any fit with authors can answer."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy import special

from jaxtext._checks import check_choice, check_count
from jaxtext.corpus.bylines import Bylines, number_authors
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.inference.run import Arrays
from jaxtext.models.authors.conflicts import Conflicts, all_conflicts, conflicts_of
from jaxtext.models.authors.papers import Papers
from jaxtext.models.authors.profiles import Profiles
from jaxtext.models.authors.ranking import Ranking
from jaxtext.models.authors.reviewers import Pool, Request, check_submissions
from jaxtext.models.authors.spellings import unknown_author, warn_of_misspellings
from jaxtext.models.core.base import ModelT, document_index, frozen
from jaxtext.models.core.fixed_topics import document_words
from jaxtext.models.core.sampled import SampledFit
from jaxtext.models.core.topic_queries import largest, ranks
from jaxtext.storage import Record

_CELLS_AT_ONCE = 2**22
_METHODS = "papers", "model"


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

        They are folded in: the topics and the known authors' profiles stay as they are.
        """
        corpus, _ = self.corpus._encode(documents)
        check_authors(corpus, "add_authors")
        if len(bylines_of(corpus, self._names)[0]) == len(self._names):
            raise ValueError("The fit already knows every author of these documents.")
        if not corpus.num_tokens:
            raise ValueError("No word of these documents is in the fit's vocabulary.")
        return replace(self, _added=(*self._added, corpus))

    @cached_property
    def _papers(self) -> Papers:
        return Papers((self.corpus, *self._added), self._names)

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking.learn(self._papers)

    def predict_authors(self, documents: Documents, *, method: str = "papers") -> np.ndarray:
        """Documents x authors: the probability that each wrote a text, if one of them alone did.

        Rows sum to 1, and the documents' own bylines are ignored. ``method`` is as in
        ``likely_authors``.
        """
        check_choice("method", method, _METHODS)
        corpus, _ = self.corpus._encode(documents)
        if method == "model":
            return special.softmax(self._author_scores(corpus), axis=1)
        shares = map(np.exp, self._ranking.log_shares(corpus))
        return np.fromiter(shares, (float, (len(self._names),)), len(corpus))

    def likely_authors(
        self, documents: Documents, n: int = 5, *, method: str = "papers"
    ) -> pd.DataFrame:
        """The n most probable authors of each unsigned text.

        Args:
            documents: The texts. Their own bylines are ignored.
            n: How many to list.
            method: With "papers", texts are compared with each author's papers, and
                ``probability`` is that of being among the text's authors, calibrated on the
                fit's own corpus. With "model", it is the model's posterior that the author wrote
                the text alone, which is far too sure on a long text.
        """
        check_choice("method", method, _METHODS)
        check_count("n", n)
        corpus, _ = self.corpus._encode(documents)
        shape = len(corpus), min(n, len(self._names))
        best, probabilities = np.empty(shape, int), np.empty(shape)
        by_model = method == "model"
        rows = self._author_scores(corpus) if by_model else self._ranking.log_odds(corpus)
        for doc, scores in enumerate(rows):
            best[doc] = largest(scores, n)
            probabilities[doc] = (special.softmax if by_model else special.expit)(scores)[best[doc]]
        index = pd.MultiIndex.from_product([document_index(corpus), ranks(best.shape[1])])
        columns = {"author": self.authors[best].ravel(), "probability": probabilities.ravel()}
        return pd.DataFrame(columns, index)

    def suggest_reviewers(
        self,
        document: str | Corpus,
        authors: Sequence[str] | str = (),
        n: int = 10,
        *,
        method: str = "papers",
    ) -> pd.DataFrame:
        """The authors who match a text best, but for conflicts of interest.

        Args:
            document: A text, or a corpus of one document.
            authors: Who wrote it, beyond any that the corpus names. They are left out, with
                everyone who has shared a paper with one of them.
            n: How many to list.
            method: "papers" ranks by the ``score`` of ``assign_reviewers``, and gives its
                reasons. "model" ranks by the text's ``perplexity`` under each author.
        """
        check_choice("method", method, _METHODS)
        corpus = self._one_document(document, authors)
        barred = conflicts_of(self._papers, corpus.authors or ((),), [()], coauthors=True)
        pool = Pool.of(None, self._papers.people)
        free, (numbers, starts) = np.flatnonzero(pool.free_of(barred.pairs)[0]), pool.flat()
        perplexities = np.exp(-self._author_scores(corpus)[0] / corpus.num_tokens)
        scores = -perplexities if method == "model" else next(self._ranking.log_odds(corpus))
        scores = np.maximum.reduceat(scores[numbers], starts)
        best = free[largest(scores[free], n)]
        columns = {
            "author": self.authors[pool.authors[best]],
            "perplexity": np.minimum.reduceat(perplexities[numbers], starts)[best],
        }
        table = pd.DataFrame(columns, ranks(len(best)))
        more = pool.table(self._ranking, corpus, best[None], barred.assumed)
        if method == "model":
            return table.assign(assumed=more["assumed"])
        return table.assign(score=scores[best], **more)

    def assign_reviewers(
        self,
        submissions: Documents,
        per_paper: int = 3,
        max_load: int = 6,
        *,
        pool: Iterable[str] | Mapping[str, int | None] | None = None,
        conflicts: Conflicts = None,
        allow_coauthors: bool = False,
    ) -> pd.DataFrame:
        """The assignment of reviewers to submissions that has the highest total score.

        Nobody reviews their own submission. If no assignment meets the limits, a ValueError says
        which to relax.

        Args:
            submissions: The texts, best as a corpus with their ids and authors.
            per_paper: Reviewers for each submission.
            max_load: The most submissions for one reviewer.
            pool: Who may review; by default all the fit's authors. A dict gives each their own
                limit, or None for ``max_load``.
            conflicts: Who else must not review what: a dict from submission ids to names, pairs
                of an id and a name, or a table with the columns ``document`` and ``reviewer``.
            allow_coauthors: Allow those who share a paper or a submission with an author.

        Returns:
            A row for each match, by submission and then from the best: ``document``,
            ``reviewer``, ``score`` (the log odds that they could have been among its authors),
            the reviewer's nearest ``paper``, the ``reason``, and the names ``assumed`` to be one
            person's.
        """
        check_count("per_paper", per_paper)
        check_count("max_load", max_load)
        corpus, _ = self.corpus._encode(submissions)
        members = Pool.of(pool, self._papers.people)
        check_submissions(corpus, members)
        barred = all_conflicts(self._papers, corpus, conflicts, coauthors=not allow_coauthors)
        request = Request(corpus, members, members.free_of(barred.pairs), barred.assumed)
        start = request.first_assignment(per_paper, max_load)
        return request.best_table(self._ranking, per_paper, max_load, start)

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
        warn_of_misspellings(chain(*corpus.authors or ()), self._names)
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
            raise unknown_author(author, self._names)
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
        return corpus.replace(authors=[byline])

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
        own = self.corpus._to_record(False) if self._added else {}
        shared = {name: own.get(name) for name in ("vocabulary", "tokenizer")}
        added = [corpus._to_record(False) | shared for corpus in self._added]
        return super()._result_record() | {"added": added}

    def _restored(self, result: Record) -> Self:
        added = tuple(map(Corpus._from_record, result["added"]))
        if any(corpus.vocabulary != self.corpus.vocabulary for corpus in added):
            raise ValueError("its added documents have another vocabulary")
        return replace(super()._restored(result), _added=added)

    def _headline(self) -> str:
        return f"{super()._headline()}; {len(self._names):,} authors"
