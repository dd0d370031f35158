"""What the papers that a fit has seen say of who could have written a new text."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from jaxtext.corpus.bylines import number_authors
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.duplicates import first_copies
from jaxtext.models.authors.people import People
from jaxtext.ops.vectors import idf, tf_idf

_CELLS_AT_ONCE = 2**22
_NEIGHBOURS = 100
_REASON_WORDS = 4


def byline_matrix(bylines: Sequence[Sequence[str]], known: Sequence[str]) -> sparse.csr_array:
    """Documents x names, true where one is in the byline. Other names follow the known ones."""
    names, links = number_authors(bylines, known)
    cells = np.ones(len(links.authors), bool), links.authors, links.offsets
    return sparse.csr_array(cells, (len(bylines), links.num_authors))[:, : len(names)]


def _time_ranks(corpora: Sequence[Corpus]) -> np.ndarray:
    """Ranks serve for years and dates alike. A time of another kind than the first is a gap."""
    kinds = [None if corpus.time is None else corpus.time.dtype.kind for corpus in corpora]
    usable = [kind is not None and kind == kinds[0] for kind in kinds]
    ranks = np.full(sum(map(len, corpora)), np.nan)
    if times := [c.time for c, use in zip(corpora, usable, strict=True) if use]:
        dated = np.repeat(usable, [len(corpus) for corpus in corpora])
        ranks[dated] = pd.concat(map(pd.Series, times)).rank(method="max")
    return ranks


def _unit(values: np.ndarray) -> np.ndarray:
    """Values over their root mean square, unless they are all but zero."""
    return values / max(np.sqrt(np.mean(values**2)), 1e-6)


class Papers:
    """The signed documents of a fit, as unit vectors of log counts times idf.

    Attributes:
        names: The authors.
        ids: Each paper's id.
        by_paper: Papers x authors, true where one wrote the other.
        times: The rank of each paper's time, or NaN.
        copies: A number that papers with the same words in the same order share.
    """

    def __init__(self, corpora: Sequence[Corpus], names: Sequence[str]) -> None:
        corpora = [corpus[[bool(byline) for byline in corpus.authors or ()]] for corpus in corpora]
        counts = sparse.vstack([corpus.counts() for corpus in corpora], format="csr")
        self._idf = (1 + idf(counts)) * (counts.sum(0) > 0)
        self._vocabulary = corpora[0].vocabulary
        self.vectors = self.weigh(counts)
        self.names = names
        self.ids = [name for corpus in corpora for name in corpus.ids]
        self.by_paper = byline_matrix(
            [b for corpus in corpora for b in corpus.authors or ()], names
        )
        self._by_author = self.by_paper.T.tocsr().astype(np.float64)
        self.times = _time_ranks(corpora)
        ends = np.cumsum(np.concatenate([[0], *(corpus.lengths for corpus in corpora)]))
        self.copies = first_copies(np.concatenate([corpus.words for corpus in corpora]), ends)

    @cached_property
    def people(self) -> People:
        return People(self.names)

    def __len__(self) -> int:
        return len(self.ids)

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Counts as unit vectors. A row without a word of the papers stays zero."""
        return tf_idf(counts, self._idf)

    @cached_property
    def _by_word(self) -> sparse.csr_array:
        return self.vectors.T.tocsr()

    def similarities(self, vectors: sparse.csr_array) -> Iterator[np.ndarray]:
        """For each vector, its cosine with every paper."""
        step = _CELLS_AT_ONCE // len(self) + 1
        for first in range(0, vectors.shape[0], step):
            yield from (vectors[first : first + step] @ self._by_word).toarray()

    def _highest(self, values: np.ndarray) -> np.ndarray:
        """Each author's highest value over their papers."""
        return np.maximum.reduceat(values[self._by_author.indices], self._by_author.indptr[:-1])

    def records(self, visible: np.ndarray) -> np.ndarray:
        """3 x authors: how much, how lately and how much alone each wrote the visible papers."""
        number = np.maximum(self._by_author @ visible, 1)
        own = self._by_author @ (visible / np.diff(self.by_paper.indptr))
        dated = np.sort(self.times[visible & ~np.isnan(self.times)])
        later = 1 - np.searchsorted(dated, self.times, "right") / max(len(dated), 1)
        # An undated paper stands in the middle.
        later = np.where(np.isnan(self.times), 0.5, later)
        recency = self._highest(-np.log1p(10 * np.where(visible, later, 1)))
        return np.stack([np.log(number), recency, np.log(np.where(own, own, 1) / number)])

    def matches(self, similarities: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """3 x authors: a text's likeness to their nearest paper, to all, and to theirs alone.

        The last is from a ridge regression of the text on its nearest papers, in which words
        that many of those use count for little.
        """
        rows = np.flatnonzero(visible)
        standard, coefficients = np.zeros((2, len(self)))
        standard[rows] = _unit(similarities[rows] - similarities[rows].mean())
        near = rows[np.argpartition(-similarities[rows], min(_NEIGHBOURS, len(rows)) - 1)]
        near = near[:_NEIGHBOURS]
        vectors = self.vectors[near]
        gram = (vectors @ vectors.T).toarray() + np.eye(len(near))
        coefficients[near] = _unit(np.linalg.solve(gram, similarities[near]))
        root = np.sqrt(np.maximum(self._by_author @ visible, 1))
        nearest = self._highest(np.where(visible, standard, standard.min()))
        sums = (self._by_author @ values / root for values in (standard, coefficients))
        return np.arcsinh([nearest, *sums])

    def reasons(self, corpus: Corpus, authors: np.ndarray) -> dict[str, list[object]]:
        """For each text and each author in its row, their nearest paper and why it is near."""
        papers: list[object] = []
        reasons: list[object] = []
        vectors, ends = self.weigh(corpus.counts()), self._by_author.indptr
        for doc, similarities in enumerate(self.similarities(vectors)):
            text = vectors[[doc]].toarray()[0]
            for author in authors[doc]:
                own = self._by_author.indices[ends[author] : ends[author + 1]]
                paper = own[similarities[own].argmax()]
                if not similarities[paper]:
                    papers.append(None)
                    reasons.append("No paper of theirs shares a word with it")
                    continue
                cells = slice(*self.vectors.indptr[paper : paper + 2])
                words = self.vectors.indices[cells]
                shared = self.vectors.data[cells] * text[words]
                best = np.argsort(-shared, kind="stable")[:_REASON_WORDS]
                listed = ", ".join(self._vocabulary[words[i]] for i in best if shared[i])
                which = "Their one paper" if len(own) == 1 else f"The nearest of {len(own)} papers"
                papers.append(self.ids[paper])
                reasons.append(f"{which} has similarity {similarities[paper]:.2f}: {listed}")
        return {"paper": papers, "reason": reasons}
