"""The documents of topics, and the topics of documents."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxtext._checks import check_choice
from jaxtext.analysis.names import Topic
from jaxtext.analysis.tables import document_index, ranks
from jaxtext.analysis.topics import Topics
from jaxtext.analysis.words import query_words
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.meaning.matching import cosines
from jaxtext.ops.tables import largest, normalised
from jaxtext.ops.vectors import members

_SNIPPET_CHARACTERS = 120


def ranked_documents(
    corpus: Corpus,
    scores: np.ndarray,
    n: int,
    sizes: np.ndarray | None = None,
    shown: np.ndarray | None = None,
) -> pd.DataFrame:
    """The n documents that score highest, with the start of their text. Empty ones never do."""
    candidates = np.flatnonzero(
        ((corpus.lengths if sizes is None else sizes) > 0) & ~np.isnan(scores)
    )
    best = candidates[largest(scores[candidates], n)]
    values = (scores if shown is None else shown)[best]
    table = pd.DataFrame({"id": [corpus.ids[doc] for doc in best], "score": values})
    if corpus.texts is not None:
        starts = (corpus.texts[doc][: 4 * _SNIPPET_CHARACTERS] for doc in best)
        table["text"] = [" ".join(start.split())[:_SNIPPET_CHARACTERS] for start in starts]
    return table.set_axis(ranks(len(best)))


def _ranked(topics: Topics, scores: np.ndarray, n: int) -> pd.DataFrame:
    return ranked_documents(topics.corpus, scores, n, topics.kept_tokens)


def top_documents(topics: Topics, topic: Topic, n: int = 10) -> pd.DataFrame:
    """The training documents in which a topic has the largest share, given as ``score``."""
    return _ranked(topics, topics.doc_topic[:, topics.names.number(topic)], n)


def typicality(shares: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """Minus each share's distance from the one that halves the topic's tokens."""
    order = np.argsort(shares, kind="stable")
    held = np.cumsum((shares * tokens)[order])
    return -np.abs(shares - shares[order[np.searchsorted(held, held[-1] / 2)]])


def typical_documents(topics: Topics, topic: Topic, n: int = 10) -> pd.DataFrame:
    """Training documents that use a topic as it is mostly used, with its share as ``score``.

    Half of the topic's tokens are in documents with a larger share of it, and half in those with a
    smaller one. The strongest documents flatter a topic, so check its name against these too.
    """
    shares = topics.doc_topic[:, topics.names.number(topic)]
    return ranked_documents(
        topics.corpus, typicality(shares, topics.kept_tokens), n, topics.kept_tokens, shares
    )


def search(topics: Topics, query: str | ArrayLike, n: int = 10) -> pd.DataFrame:
    """The training documents that best match a query, whether or not they hold its words.

    If the corpus has an encoder, or the query is a vector, they are the nearest in meaning, and
    ``score`` is the cosine. Otherwise their topics make the query most probable, and ``score`` is
    the mean log probability of its words.
    """
    corpus = topics.corpus
    if corpus._has_vectors and (corpus._origin or not isinstance(query, str)):
        return ranked_documents(corpus, cosines(corpus, query), n, corpus._with_vector)
    words = query_words(corpus, query).words
    scores = np.zeros(len(topics.corpus))
    for word, repeats in zip(*np.unique(words, return_counts=True), strict=True):
        scores += repeats * np.log(topics.doc_topic @ topics.topic_word[:, word])
    return _ranked(topics, scores / len(words), n)


def mixture_table(
    topics: Topics, corpus: Corpus, sampled: np.ndarray, leading: np.ndarray, by: str | None
) -> pd.DataFrame:
    """A row for each document or parent, from the documents' mixtures of the sampled topics.

    ``leading`` has the same shape, and is largest at each document's top topic.
    """
    shares, index, lengths = (
        topics.curation.mixtures(sampled),
        document_index(corpus),
        corpus.lengths,
    )
    sizes = topics.sizes(corpus)
    left = topics.tokens_left(corpus, sampled) if topics.curation.drops else sizes
    if by is not None:
        check_choice("by", by, ["parent"])
        if corpus.parents is None:
            raise ValueError("These documents are not passages, so have no parents: leave out by.")
        numbers, parents = pd.Index(corpus.parents).factorize()
        sums, index = members(numbers, len(parents)).astype(int), parents.rename("id")
        shares = normalised(sums @ (shares * (left[:, None] + 1e-9)))
        lengths, sizes, left = sums @ lengths, sums @ sizes, sums @ left
    top = topics.curation.mixtures(leading) if by is None else shares
    facts = {"tokens": lengths, "empty": left == 0}
    if topics.curation.drops:
        facts["dropped"] = ((sizes - left) / sizes.clip(1)).round(6)
    table = pd.DataFrame(facts | {"top_topic": top.argmax(1)}, index)
    columns = pd.DataFrame(shares, index, topics.names.headings)
    return pd.concat([topics.names.beside(table, "top_topic"), columns], axis=1)
