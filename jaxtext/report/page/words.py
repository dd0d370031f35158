"""The words of an entry, in each order that the slider can ask for, and the search index."""

from collections.abc import Sequence

import numpy as np

from jaxtext.analysis.words import relevance
from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.tables import best
from jaxtext.report.page.values import Json, clipped, rounded

NUM_WORDS = 15
MAX_SEARCHABLE_WORDS = 20_000
_SLIDER = np.linspace(0, 1, 11)
_ENTRIES_PER_WORD = 5
_SMALLEST_SHARE = 0.03


def ranked_words(vocabulary: Sequence[str], probabilities: np.ndarray, overall: np.ndarray) -> Json:
    """An entry's words; ``orders`` lists places in ``words`` for each stop of the slider."""
    orders = [best(relevance(probabilities, overall, weight), NUM_WORDS) for weight in _SLIDER]
    words, places = np.unique(np.concatenate(orders), return_inverse=True)
    return {
        "words": [clipped(vocabulary[word], 40) for word in words],
        "weights": rounded(probabilities[words]),
        "overall": rounded(overall[words], 2),
        "orders": places.reshape(len(_SLIDER), -1).tolist(),
    }


def word_label(vocabulary: Sequence[str], words: np.ndarray, n: int = 6) -> str:
    return " ".join(clipped(vocabulary[word], 40) for word in words[:n])


def word_frequencies(corpus: Corpus) -> np.ndarray:
    """Each word's share of the tokens, with half a token added so that none is 0."""
    counts = corpus._word_counts + 0.5
    return counts / counts.sum()


def search_index(
    corpus: Corpus, matrix: np.ndarray, sizes: np.ndarray, ids: np.ndarray
) -> list[list[str | int]]:
    """For each common word: its spelling, then the entries that use it most and their percentages.

    Args:
        corpus: The training corpus.
        matrix: Entries x words, not negative.
        sizes: The weight of each row.
        ids: The rows that the page shows.
    """
    totals, index = sizes @ matrix, []
    counts = corpus._word_counts
    common = best(np.where(counts, counts, -np.inf), MAX_SEARCHABLE_WORDS)
    for words in np.array_split(common, len(common) // 1000 + 1):
        shares = matrix[np.ix_(ids, words)].T * sizes[ids] / totals[words, None].clip(1e-300)
        for word, row in zip(words, shares, strict=True):
            entry: list[str | int] = [clipped(corpus.vocabulary[word], 40)]
            for rank, place in enumerate(best(row, _ENTRIES_PER_WORD)):
                if rank == 0 or row[place] >= _SMALLEST_SHARE:
                    entry += [int(ids[place]), max(round(100 * row[place]), 1)]
            index.append(entry)
    return index
