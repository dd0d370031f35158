"""The words of topics."""

import numpy as np
import pandas as pd

from jaxtext._checks import check_choice
from jaxtext.analysis.tables import ranks
from jaxtext.analysis.topics import Topics
from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.tables import largest

RANKS = "probability", "frex", "lift", "relevance"
_RELEVANCE = 0.6


def relevance(probabilities: np.ndarray, overall: np.ndarray, weight: float) -> np.ndarray:
    """In the order of Sievert and Shirley's (2014): probability at a weight of 1, and lift at 0."""
    return probabilities / np.where(overall > 0, overall, np.inf) ** (1 - weight)


def word_scores(topics: Topics, rank: str) -> np.ndarray:
    """Topics x words, in the order of one of ``RANKS``."""
    check_choice("rank", rank, RANKS)
    if rank == "probability":
        return topics.topic_word
    shares = topics.corpus._word_counts / topics.corpus.num_tokens
    if rank != "frex":
        return relevance(topics.topic_word, shares, _RELEVANCE * (rank == "relevance"))
    from scipy.stats import rankdata

    used, scores = topics.topic_word[:, shares > 0], np.zeros(topics.topic_word.shape)
    below = [rankdata(own, "max", axis=1) / used.shape[1] for own in (used, used / used.sum(0))]
    scores[:, shares > 0] = 2 / (1 / below[0] + 1 / below[1])
    return scores


def top_words(topics: Topics, n: int = 10, *, rank: str = "probability") -> pd.DataFrame:
    """The n top words of each topic: a row a topic, a column a rank.

    Args:
        n: How many.
        rank: "probability" takes the topic's commonest words. "lift" divides that by the word's
            share of the corpus, which favours rare words (Taddy, 2012). "relevance" weighs the logs
            of those two by 0.6 and 0.4 (Sievert and Shirley, 2014). "frex" is the harmonic mean of
            a word's quantiles by probability and by exclusivity (Bischof and Airoldi, 2012).
    """
    best = largest(word_scores(topics, rank), n)
    words = np.array(topics.corpus._included.vocabulary, dtype=object)[best]
    return pd.DataFrame(words, topics.names.index, ranks(best.shape[1]))


def word_lists(topics: Topics, n: int, rank: str = "probability") -> list[str]:
    """Each topic's n top words, as one text."""
    return [" ".join(words) for words in top_words(topics, n, rank=rank).to_numpy()]


def associations(topics: Topics, word: str, n: int = 10) -> pd.DataFrame:
    """The words w most likely to come from the same topic as a word, with p(w | word)."""
    vocabulary, number = topics.corpus.vocabulary, word_number(topics.corpus, word)
    weights = topics.topic_share * topics.topic_word[:, number]
    probabilities = weights @ topics.topic_word / weights.sum()
    others = np.delete(np.arange(len(vocabulary)), number)
    best = others[largest(probabilities[others], n)]
    columns = {"word": [vocabulary[w] for w in best], "probability": probabilities[best]}
    return pd.DataFrame(columns, ranks(len(best)))


def query_words(corpus: Corpus, query: object) -> Corpus:
    """A query as one document in the corpus's vocabulary."""
    if not isinstance(query, str):
        raise TypeError(f"The query must be a string, not {type(query).__name__}.")
    encoded, _ = corpus._encode(query)
    if not encoded.num_tokens:
        raise ValueError(f"No word of {query!r} is in the fit's vocabulary: try other words.")
    return encoded


def word_number(corpus: Corpus, word: str) -> int:
    """The id of one word, spelled as in the vocabulary or as in a text."""
    if word in corpus.vocabulary:
        return corpus.vocabulary.index(word)
    if len(found := query_words(corpus, word).words) != 1:
        raise ValueError(f"{word!r} is {len(found)} words: give one.")
    return int(found[0])
