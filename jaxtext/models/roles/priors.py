"""The thesis's informative priors: on words from cue lists, and on groups by Dirichlet fitting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.encode import as_corpus
from jaxtext.corpus.sentences.places import Places, codes
from jaxtext.ops.dirichlet import dcm_maximum
from jaxtext.ops.tables import count_pairs

GROUPINGS = ("global", "section", "position", "section-position", "sentence")
CUE_SCHEMES = ("counts", "one")
_QUARTERS = 4


def cue_tokens(corpus: Corpus, cues: Iterable[str]) -> list[tuple[int, ...]]:
    """The word ids of each cue, less its stop words; empty if the corpus lacks any other word."""
    cues = list(cues)
    ids = {word: number for number, word in enumerate(corpus.vocabulary)}
    split = as_corpus(corpus, cues)
    words = [ids.get(split.vocabulary[word], -1) for word in split.words]
    spelled = (tuple(words[start:stop]) for start, stop in pairwise(split.offsets))
    return [
        (ids[cue],) if cue in ids else () if -1 in found else found
        for cue, found in zip(cues, spelled, strict=True)
    ]


def word_prior(
    counts: np.ndarray, cues: Sequence[Iterable[int]], scheme: str, total: float
) -> np.ndarray:
    """The matrix B, labels x words, with each row summing to ``total``.

    A cue word keeps its count in the label's sentences. The other words share their own count
    (the scheme "counts") or a count of 1 ("one").

    Args:
        counts: How often each word occurs in the sentences that have each label.
        cues: Each label's cue words. Where none occurs with the label, each counts once. If no
            label has any, every word seen with a label is its cue.
        scheme: One of ``CUE_SCHEMES``.
        total: The strength of the prior.
    """
    is_cue = np.zeros(counts.shape, bool)
    for label, words in enumerate(cues):
        is_cue[label, list(words)] = True
    if not is_cue.any():
        is_cue = counts > 0
    kept = counts * is_cue
    kept = np.where(kept.any(1, keepdims=True), kept, is_cue)
    others = (counts * (kept == 0)).sum(1)
    shared = np.maximum(np.where(others > 0, others, kept.sum(1)), 1)
    each = (shared if scheme == "counts" else 1) / np.maximum((kept == 0).sum(1), 1)
    prior = np.where(kept > 0, kept, each[:, None])
    return total * prior / prior.sum(1, keepdims=True)


@dataclass(frozen=True)
class Grouping:
    """A rule that puts sentences in groups, with the sections that it knows."""

    name: str
    sections: Sequence[str | None]

    @property
    def shape(self) -> tuple[int, int]:
        """Groups by section and by position. With a group for each sentence, all share a prior."""
        by_section, by_position = "section" in self.name, "position" in self.name
        return len(self.sections) if by_section else 1, _QUARTERS if by_position else 1

    def __len__(self) -> int:
        return self.shape[0] * self.shape[1]

    def members(self, places: Places) -> np.ndarray:
        """Each sentence's group. In a section that is not known, it lies past the last one."""
        num_sections, num_parts = self.shape
        groups = (places.positions * num_parts).astype(np.int32)
        if "section" in self.name:
            groups += num_parts * codes(places.sections, self.sections, missing=num_sections)
        return groups

    def with_unknown_section(self, rows: np.ndarray, training: Places) -> np.ndarray:
        """The groups' rows, then their averages over sections, for a section that is not known."""
        sizes = np.bincount(self.members(training), minlength=len(rows)) + 1e-9
        weights = sizes.reshape(*self.shape, 1)
        return np.vstack([rows, (rows.reshape(*self.shape, -1) * weights).sum(0) / weights.sum(0)])


def group_means(
    places: Places, labels: np.ndarray, num_labels: int, grouping: Grouping
) -> np.ndarray:
    """For each group, the mean of a Dirichlet fitted to its label counts in each article.

    A made-up article with one sentence of each label keeps every mean above zero. A group with
    no labelled sentence takes the fit to all groups.
    """

    def fitted(chosen: np.ndarray) -> np.ndarray:
        articles, rows = np.unique(places.docs[chosen], return_inverse=True)
        counts = count_pairs(rows, labels[chosen], (len(articles), num_labels))
        prior = dcm_maximum(np.vstack([counts, np.ones(num_labels)]))[0]
        return prior / prior.sum()

    known = np.flatnonzero(labels >= 0)
    groups = grouping.members(places)[known]
    means = np.tile(fitted(known), (len(grouping), 1))
    for group in np.unique(groups):
        means[group] = fitted(known[groups == group])
    return means
