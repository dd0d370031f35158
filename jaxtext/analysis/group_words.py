"""The words that groups of documents prefer within one topic."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxtext._checks import check_count
from jaxtext.analysis.names import Topic
from jaxtext.analysis.regression.design import read_column
from jaxtext.analysis.study import Study
from jaxtext.analysis.topics import Topics
from jaxtext.corpus.corpus import Table
from jaxtext.corpus.covariates import to_series

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MAX_GROUPS = 100
_CELLS_AT_ONCE = 1 << 21
_COLUMNS = dict.fromkeys(["topic", "group", "rank", "word"], "int64")
_COLUMNS |= dict.fromkeys(["probability", "elsewhere", "score"], "float64")


def group_words(
    topics: Topics,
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
    check_count("n", n)
    numbers = dict.fromkeys(topics.names.numbers(topic))
    study = Study.of(topics, covariates, subset)
    corpus, chosen = study.corpus, study.rows
    doc_topic, topic_word = topics.sampled_mixtures[chosen], topics.sampled_words
    column = read_column(corpus, by)
    values, groups = np.unique(column.values, return_inverse=True)
    if not 2 <= len(values) <= _MAX_GROUPS:
        raise ValueError(
            f"The covariate {by!r} has {len(values):,} values, but groups need 2 to {_MAX_GROUPS}: "
            "give another, or pass one that bins it as covariates=."
        )
    counts = corpus.counts().astype(float)
    docs, words = counts.tocoo().row, counts.indices

    def chances(parts: list[int] | slice) -> np.ndarray:
        """For each entry of the counts, the probability that these topics give it."""
        mixtures, columns = doc_topic[:, parts], np.ascontiguousarray(topic_word[parts].T)
        step = max(_CELLS_AT_ONCE // mixtures.shape[1], 1)
        blocks = (slice(start, start + step) for start in range(0, len(docs), step))
        return np.concatenate([(mixtures[docs[b]] * columns[words[b]]).sum(1) for b in blocks])

    scaled, rows = counts.data / chances(slice(None)), []
    for number in numbers:
        counts.data = scaled * chances(list(topics.curation.groups[number]))
        rows += [(number, *row) for row in _preferred(counts, groups, n)]
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    table = table.assign(
        group=to_series(column._replace(values=values[table["group"]])),
        word=[corpus.vocabulary[word] for word in table["word"]],
    )
    return topics.names.beside(table)


def _preferred(counts: "csr_array", groups: np.ndarray, n: int) -> Iterator[tuple[float, ...]]:
    """Each group's best words, from documents x words counts of one topic's expected tokens."""
    sizes, totals = counts.sum(1), counts.sum(0)
    overall = totals / max(sizes.sum(), np.finfo(float).tiny)

    def scatter(some: "csr_array", own: np.ndarray) -> np.ndarray:
        """Each word's squared residuals, summed over documents, if all use it at one rate."""
        return some.power(2).sum(0) - 2 * overall * (own @ some) + overall**2 * (own @ own)

    whole = scatter(counts, sizes)
    for group in range(groups.max() + 1):
        some, own = counts[np.flatnonzero(groups == group)], sizes[groups == group]
        if min(size := own.sum(), rest := sizes.sum() - size) < 1:
            continue
        used, inner = some.sum(0), scatter(some, own)
        here, elsewhere = used / size, (totals - used).clip(0) / rest
        variance = inner.clip(0) / size**2 + (whole - inner).clip(0) / rest**2
        # Slivers of many documents' tokens must not pass for a steady habit.
        score = (here - elsewhere) / np.sqrt(variance + 1 / size**2)
        best = np.argsort(-score, kind="stable")[: min(n, (score > 0).sum())]
        for rank, word in enumerate(best, 1):
            yield group, rank, word, here[word], elsewhere[word], score[word]
