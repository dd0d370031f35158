"""The words that groups of documents prefer within one topic."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxtext import mapped
from jaxtext._checks import check_count
from jaxtext._terminal import task
from jaxtext.analysis.blocks import within
from jaxtext.analysis.names import Topic
from jaxtext.analysis.regression.design import read_column
from jaxtext.analysis.study import Study
from jaxtext.analysis.topics import Topics
from jaxtext.corpus.corpus import Table
from jaxtext.corpus.covariates import to_series
from jaxtext.ops.cpu.compiler import compiled, inlined
from jaxtext.ops.tables import best

_MAX_GROUPS = 100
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
    numbers = list(dict.fromkeys(topics.names.numbers(topic)))
    study = Study.of(topics, covariates, subset)
    column = read_column(study.facts, by)
    values, groups = np.unique(column.values, return_inverse=True)
    if not 2 <= len(values) <= _MAX_GROUPS:
        raise ValueError(
            f"The covariate {by!r} has {len(values):,} values, but groups need 2 to {_MAX_GROUPS}: "
            "give another, or pass one that bins it as covariates=."
        )
    with task(f"Words by {by}", 2 * len(groups)) as tick:
        sums_of = _Sums(topics, numbers, tick)
        whole, rows = sums_of(study.rows), []
        for group in range(len(values)):
            own = sums_of(study.rows[groups == group])
            for place in range(len(numbers)):
                rows += [(place, group, *row) for row in _preferred(own[place], whole[place], n)]
            del own
    table = pd.DataFrame(sorted(rows), columns=list(_COLUMNS)).astype(_COLUMNS)
    table = table.assign(
        topic=np.array(numbers, int)[table["topic"]],
        group=to_series(column._replace(values=values[table["group"]])),
        word=[topics.corpus.vocabulary[word] for word in table["word"]],
    )
    return topics.names.beside(table)


class _Sums:
    """Topics x 3 x words, summed over some documents.

    The three are the word's expected tokens in the topic, their square, and their product with the
    document's expected tokens in the topic.
    """

    def __init__(self, topics: Topics, numbers: list[int], tick: Callable[[float], None]) -> None:
        self._topics, self._tick = topics, tick
        groups = [topics.curation.groups[number] for number in numbers]
        parts = [part for group in groups for part in group]
        # The wanted topics' parts come first.
        self._order = np.r_[parts, np.setdiff1d(range(topics.curation.num_sampled), parts)]
        self._order = self._order.astype(int)
        self._ends = np.cumsum([len(group) for group in groups], dtype=np.int64)
        self._word_topic = np.ascontiguousarray(topics.sampled_words[self._order].T)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        corpus, mixtures = self._topics.corpus, self._topics.sampled_mixtures
        sums = np.zeros((corpus.num_words, 3, len(self._ends)))
        for docs, tokens in mapped.document_spans(corpus.offsets, 8 * len(self._order)):
            if not len(places := within(rows, docs)[1]):
                continue
            offsets = corpus.offsets[docs.start : docs.stop + 1].astype(np.int64) - tokens.start
            own = np.ascontiguousarray(mixtures[docs][places][:, self._order])
            bounds, given = (offsets[places], offsets[places + 1]), (self._word_topic, self._ends)
            _add_up(corpus.words[tokens], *bounds, own, *given, sums)
            mapped.release(corpus.words[tokens], mixtures[docs])
            self._tick(len(places))
        return sums.transpose(2, 1, 0)


@compiled(fastmath={"reassoc", "contract"})
def _add_up(
    words: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    mixtures: np.ndarray,
    word_topic: np.ndarray,
    ends: np.ndarray,
    sums: np.ndarray,
) -> None:
    counts, size = np.zeros(len(word_topic)), word_topic.shape[1]
    seen = np.empty(len(word_topic), np.int64)
    totals, own = np.empty(size), np.empty(size)
    for doc in range(len(starts)):
        theta, num_seen = mixtures[doc], 0
        for token in range(starts[doc], stops[doc]):
            if counts[words[token]] == 0:
                seen[num_seen] = words[token]
                num_seen += 1
            counts[words[token]] += 1
        totals[:] = 0
        for word in seen[:num_seen]:
            chance = 0.0
            for k in range(size):
                own[k] = theta[k] * word_topic[word, k]
                chance += own[k]
            scale = counts[word] = counts[word] / chance
            for k in range(size):
                totals[k] += scale * own[k]
        _merge(totals, ends)
        for word in seen[:num_seen]:
            scale, counts[word] = counts[word], 0
            for k in range(size):
                own[k] = scale * theta[k] * word_topic[word, k]
            _merge(own, ends)
            for k in range(len(ends)):
                sums[word, 0, k] += own[k]
                sums[word, 1, k] += own[k] * own[k]
                sums[word, 2, k] += own[k] * totals[k]


@inlined
def _merge(parts: np.ndarray, ends: np.ndarray) -> None:
    """Put the sum of each topic's parts at the front."""
    if len(ends) and ends[-1] > len(ends):
        for k in range(len(ends)):
            total = 0.0
            for part in range(ends[k - 1] if k else 0, ends[k]):
                total += parts[part]
            parts[k] = total


def _preferred(own: np.ndarray, whole: np.ndarray, n: int) -> Iterator[tuple[float, ...]]:
    """A group's best words in one topic, from its ``_Sums`` and those of all the documents."""
    own, whole = np.ascontiguousarray(own), np.ascontiguousarray(whole)
    used, totals = own[0], whole[0]
    if min(size := used.sum(), rest := totals.sum() - size) < 1:
        return
    overall = totals / totals.sum()

    def scatter(sums: np.ndarray) -> np.ndarray:
        """Each word's squared residuals, summed over documents, if all use it at one rate."""
        return sums[1] - 2 * overall * sums[2] + overall**2 * sums[2].sum()

    here, elsewhere, inner = used / size, (totals - used).clip(0) / rest, scatter(own)
    variance = inner.clip(0) / size**2 + (scatter(whole) - inner).clip(0) / rest**2
    # Slivers of many documents' tokens must not pass for a steady habit.
    score = (here - elsewhere) / np.sqrt(variance + 1 / size**2)
    for rank, word in enumerate(best(np.where(score > 0, score, -np.inf), n), 1):
        yield rank, word, here[word], elsewhere[word], score[word]
