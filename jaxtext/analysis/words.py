"""The words of topics."""

import numpy as np
import pandas as pd

from jaxtext.analysis.tables import ranks
from jaxtext.analysis.topics import Topics
from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.tables import largest


def top_words(topics: Topics, n: int = 10) -> pd.DataFrame:
    """The n most probable words of each topic: a row a topic, a column a rank."""
    best = largest(topics.topic_word, n)
    words = np.array(topics.corpus._included.vocabulary, dtype=object)[best]
    return pd.DataFrame(words, topics.names.index, ranks(best.shape[1]))


def word_lists(topics: Topics, n: int) -> list[str]:
    """Each topic's n top words, as one text."""
    return [" ".join(words) for words in top_words(topics, n).to_numpy()]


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
