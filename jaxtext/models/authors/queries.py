"""What both models of authors share: their bylines, and the questions that their fits answer."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import special

from jaxtext._checks import check_choice, check_count
from jaxtext.analysis.curation import Curation
from jaxtext.analysis.tables import document_index, ranks
from jaxtext.corpus.bylines import Bylines, number_authors
from jaxtext.corpus.corpus import Corpus, Documents, document_words
from jaxtext.models.authors import reviewers
from jaxtext.models.authors.people import unknown_author, warn_of_misspellings
from jaxtext.models.authors.profiles import Profiles
from jaxtext.models.authors.ranking import Papers, Ranking
from jaxtext.models.authors.reviewers import Conflicts, Pool, Request, all_conflicts
from jaxtext.models.core.generation import sample_words
from jaxtext.ops.tables import frozen, largest
from jaxtext.storage import Record

if TYPE_CHECKING:
    from jaxtyping import Array

_CELLS_AT_ONCE = 2**22
_METHODS = "papers", "model"
# A fit asks for these a dozen times, and numbering them takes Python's time for each document.
_BYLINES: WeakKeyDictionary[Corpus, tuple[tuple[str, ...], Bylines]] = WeakKeyDictionary()


def observe_words(corpus: Corpus, bylines: Bylines, author_word: "Array", observed: bool) -> None:
    """Draw each word from the even mixture of its document's authors."""
    doc_author = np.zeros((len(corpus), bylines.num_authors))
    for doc in range(len(corpus)):
        doc_author[doc, bylines.of(doc)] = 1 / len(bylines.of(doc))
    sample_words((doc_author @ author_word)[corpus.docs], corpus, observed)


def draw_authors(corpus: Corpus, bylines: Bylines, rng: np.random.Generator) -> np.ndarray:
    """For each token, any one of its document's authors."""
    docs = corpus.docs
    return bylines.authors[bylines.offsets[docs] + rng.integers(bylines.sizes[docs])]


def bylines_of(corpus: Corpus, known: Sequence[str] = ()) -> tuple[tuple[str, ...], Bylines]:
    if len(known):
        return number_authors(corpus.authors or [()] * len(corpus), known)
    if corpus not in _BYLINES:
        _BYLINES[corpus] = number_authors(corpus.authors or [()] * len(corpus))
    return _BYLINES[corpus]


def check_authors(corpus: Corpus, purpose: str) -> None:
    if not any(corpus.authors or ()):
        raise ValueError(
            f"{purpose} needs authors, but the corpus has none: give authors= when you make or "
            "read it (--authors COLUMN on the command line)."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Authors:
    """The value that a fit with authors hands over. Its public methods become the fit's.

    Attributes:
        corpus: The training documents.
        added: The documents of authors who were folded in.
        chains: The pooled chains, starting with the described one.
        of_chain: The training authors, from a chain's means.
        of_draws: The same from each pooled draw.
        curation: If the profiles are mixtures of topics, how those are shown.
    """

    corpus: Corpus
    added: tuple[Corpus, ...]
    chains: Sequence[int]
    of_chain: Callable[[int], Profiles]
    of_draws: Callable[[], Iterable[Profiles]]
    curation: Curation | None = None

    @cached_property
    def training(self) -> tuple[tuple[str, ...], Bylines]:
        return bylines_of(self.corpus)

    @cached_property
    def profiles(self) -> Profiles:
        return self._with_added(self.of_chain(self.chains[0]))

    def _pooled_profiles(self, by_draw: bool = False) -> Iterator[Profiles]:
        trained = self.of_draws() if by_draw else map(self.of_chain, self.chains)
        return map(self._with_added, trained)

    def distributions(self, authors: np.ndarray) -> np.ndarray:
        """What the authors are compared on."""
        own = self.profiles.distributions(authors)
        return own if self.curation is None else self.curation.mixtures(own)

    @cached_property
    def names(self) -> tuple[str, ...]:
        names = self.training[0]
        for corpus in self.added:
            names = bylines_of(corpus, names)[0]
        return names

    def _with_added(self, profiles: Profiles) -> Profiles:
        names = self.training[0]
        for corpus in self.added:
            names, bylines = bylines_of(corpus, names)
            profiles = profiles.extended(corpus, bylines, len(names))
        return profiles

    def listed(self) -> np.ndarray:
        """The authors' names, as they first appear: the order of every author axis."""
        return frozen(np.array(self.names, dtype=object))

    def add_authors(self, documents: Corpus) -> tuple[Corpus, ...]:
        """A fit that also knows the new authors of these documents.

        They are folded in: the topics and the known authors' profiles stay as they are.
        """
        corpus, _ = self.corpus._encode(documents)
        check_authors(corpus, "add_authors")
        if len(bylines_of(corpus, self.names)[0]) == len(self.names):
            raise ValueError("The fit already knows every author of these documents.")
        if not corpus.num_tokens:
            raise ValueError("No word of these documents is in the fit's vocabulary.")
        return (*self.added, corpus)

    @cached_property
    def _papers(self) -> Papers:
        return Papers((self.corpus, *self.added), self.names)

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
        return np.fromiter(shares, (float, (len(self.names),)), len(corpus))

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
        shape = len(corpus), min(n, len(self.names))
        best, probabilities = np.empty(shape, int), np.empty(shape)
        by_model = method == "model"
        rows = self._author_scores(corpus) if by_model else self._ranking.log_odds(corpus)
        for doc, scores in enumerate(rows):
            best[doc] = largest(scores, n)
            probabilities[doc] = (special.softmax if by_model else special.expit)(scores)[best[doc]]
        index = pd.MultiIndex.from_product([document_index(corpus), ranks(best.shape[1])])
        columns = {"author": self.listed()[best].ravel(), "probability": probabilities.ravel()}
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
        barred = reviewers.conflicts_of(self._papers, corpus.authors or ((),), [()], coauthors=True)
        pool = Pool.of(None, self._papers.people)
        free, (numbers, starts) = np.flatnonzero(pool.free_of(barred.pairs)[0]), pool.flat()
        perplexities = np.exp(-self._author_scores(corpus)[0] / corpus.num_tokens)
        scores = -perplexities if method == "model" else next(self._ranking.log_odds(corpus))
        scores = np.maximum.reduceat(scores[numbers], starts)
        best = free[largest(scores[free], n)]
        columns = {
            "author": self.listed()[pool.authors[best]],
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

        Spellings that agree in surname and in given names or initials are one reviewer. One that
        could be either of two people, as "A. Lee" beside "Ann Lee" and "Adam Lee", gets no seat.
        Over 500 million pairs of a submission and a reviewer are refused.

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
        reviewers.check_submissions(corpus, members)
        barred = all_conflicts(self._papers, corpus, conflicts, coauthors=not allow_coauthors)
        request = Request(corpus, members, members.free_of(barred.pairs), barred.assumed)
        start = request.first_assignment(per_paper, max_load)
        return request.best_table(self._ranking, per_paper, max_load, start)

    def similar_authors(self, author: str, n: int = 10) -> pd.DataFrame:
        """The nearest authors by symmetric KL divergence, and how many papers each shares."""
        number = self.number(author)
        own = self.distributions(np.array([number]))
        rows = map(self.distributions, self.chunks(own.size))
        divergences = np.concatenate([((row - own) * np.log(row / own)).sum(1) for row in rows])
        others = np.delete(np.arange(len(self.names)), number)
        best = others[largest(-divergences[others], n)]
        papers = [byline for byline in self.bylines() if author in byline]
        names = self.listed()[best]
        joint = [sum(name in byline for byline in papers) for name in names]
        columns = {"author": names, "divergence": divergences[best], "joint_papers": joint}
        return pd.DataFrame(columns, ranks(len(best)))

    def surprising_papers(self, author: str, n: int = 10) -> pd.DataFrame:
        """An author's papers, from the highest perplexity under that author alone."""
        number, rows = np.array([self.number(author)]), []
        for corpus in self.corpus, *self.added:
            for doc, byline in enumerate(corpus.authors or ()):
                if author in byline and len(words := document_words(corpus, doc)):
                    surprise = -np.log(self.profiles.word_probabilities(number, words)).mean()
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
        warn_of_misspellings(chain(*corpus.authors or ()), self.names)
        check_authors(corpus, "who_wrote")
        names, bylines = bylines_of(corpus, self.names)
        byline = np.array(names, dtype=object)[bylines.authors]
        shares = []
        for profiles in self._pooled_profiles():
            probabilities = profiles.word_probabilities(bylines.authors, corpus.words).T
            shares.append(probabilities / probabilities.sum(1, keepdims=True))
        table = pd.DataFrame(np.mean(shares, axis=0), columns=byline)
        words = {
            "word": np.array(corpus.vocabulary, object)[corpus.words],
            "author": byline[table.to_numpy().argmax(1)],
        }
        return pd.concat([pd.DataFrame(words), table], axis=1).rename_axis("token")

    def number(self, author: str) -> int:
        if author not in self.names:
            raise unknown_author(author, self.names)
        return self.names.index(author)

    def bylines(self) -> Iterator[tuple[str, ...]]:
        return (byline for corpus in (self.corpus, *self.added) for byline in corpus.authors or ())

    def _one_document(self, document: Documents, authors: Sequence[str] | str) -> Corpus:
        corpus, _ = self.corpus._encode(document)
        if len(corpus) != 1:
            raise ValueError(f"Give one document, such as corpus[[0]], not {len(corpus)}.")
        if not corpus.num_tokens:
            raise ValueError("No word of the document is in the fit's vocabulary.")
        given = corpus.replace(authors=[authors]).authors or ((),)
        byline = [*(corpus.authors or ((),))[0], *given[0]]
        return corpus.replace(authors=[byline])

    def chunks(self, cells_per_author: int) -> list[np.ndarray]:
        """The authors, a few at a time, so that no authors x words table is ever whole."""
        size = len(self.names)
        num_chunks = min(size, size * cells_per_author // _CELLS_AT_ONCE + 1)
        return np.array_split(np.arange(size), num_chunks)

    def _author_scores(self, corpus: Corpus) -> np.ndarray:
        """Documents x authors: the log probability of each text under each author alone."""
        words = np.unique(corpus.words)
        counts = corpus.counts()[:, words]
        total = np.full((len(corpus), len(self.names)), -np.inf)
        for profiles in self._pooled_profiles():
            for authors in self.chunks(len(words)):
                scores = counts @ np.log(profiles.word_probabilities(authors, words)).T
                total[:, authors] = np.logaddexp(total[:, authors], scores)
        return total - np.log(len(self.chains))

    def log_likelihoods(
        self, corpus: Corpus, method: str, seen: np.ndarray, by_draw: bool
    ) -> Iterator[np.ndarray]:
        if method == "authors":
            check_authors(corpus, "Perplexity given the authors")
        _, bylines = bylines_of(corpus, self.names)
        for profiles in self._pooled_profiles(by_draw):
            yield profiles.completions(corpus, bylines, seen)

    def to_record(self) -> Record:
        own = self.corpus._to_record(False) if self.added else {}
        shared = {name: own.get(name) for name in ("vocabulary", "tokenizer")}
        return {"added": [corpus._to_record(False) | shared for corpus in self.added]}


def stored_additions(corpus: Corpus, result: Record) -> tuple[Corpus, ...]:
    """The documents that ``Authors.to_record`` stored."""
    added = tuple(map(Corpus._from_record, result["added"]))
    if any(part.vocabulary != corpus.vocabulary for part in added):
        raise ValueError("its added documents have another vocabulary")
    return added
