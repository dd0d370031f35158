"""The documents of topics, and the topics of documents."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxtext import mapped
from jaxtext._checks import check_choice, check_count
from jaxtext.analysis.blocks import columns, taken
from jaxtext.analysis.facts import numbered
from jaxtext.analysis.names import Topic
from jaxtext.analysis.tables import ranks
from jaxtext.analysis.topics import Topics
from jaxtext.analysis.words import query_words
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.meaning.matching import cosines
from jaxtext.ops.tables import best, normalised
from jaxtext.ops.vectors import members

_SNIPPET_CHARACTERS = 120
_SORTED_AT_ONCE = 1000


def ranked_documents(
    corpus: Corpus,
    scores: np.ndarray,
    n: int,
    sizes: np.ndarray | None = None,
    shown: np.ndarray | None = None,
) -> pd.DataFrame:
    """The n documents that score highest, with the start of their text. Empty ones never do."""
    check_count("n", n)
    candidates = np.flatnonzero(
        ((corpus.lengths if sizes is None else sizes) > 0) & ~np.isnan(scores)
    )
    docs = candidates[best(np.nan_to_num(scores[candidates]), n)].tolist()
    values = (scores if shown is None else shown)[docs]
    table = pd.DataFrame({"id": [corpus.ids[doc] for doc in docs], "score": values})
    if corpus.texts is not None:
        starts = (corpus.texts[doc][: 4 * _SNIPPET_CHARACTERS] for doc in docs)
        table["text"] = [" ".join(start.split())[:_SNIPPET_CHARACTERS] for start in starts]
    return table.set_axis(ranks(len(docs)))


def _ranked(topics: Topics, scores: np.ndarray, n: int) -> pd.DataFrame:
    return ranked_documents(topics.corpus, scores, n, topics.kept_tokens)


def _shares(topics: Topics, topic: Topic) -> np.ndarray:
    return columns(topics.doc_topic, np.array([topics.names.number(topic)]))[:, 0]


def top_documents(topics: Topics, topic: Topic, n: int = 10) -> pd.DataFrame:
    """The training documents in which a topic has the largest share, given as ``score``."""
    return _ranked(topics, _shares(topics, topic), n)


def typicality(shares: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """Minus each share's distance from the one that halves the topic's tokens."""
    weights, rest = shares * tokens, shares
    wanted = weights.sum() / 2
    # Halving the documents finds that share far sooner than sorting them would.
    while len(rest) > _SORTED_AT_ONCE:
        is_low = rest < np.median(rest[:: len(rest) // _SORTED_AT_ONCE])
        if not is_low.any():
            break
        if (below := weights @ is_low) < wanted:
            wanted, is_low = wanted - below, ~is_low
        kept = np.flatnonzero(is_low)
        weights, rest = weights[kept], rest[kept]
    order = np.argsort(rest, kind="stable")
    place = min(np.searchsorted(np.cumsum(weights[order]), wanted), len(order) - 1)
    return -np.abs(shares - rest[order[place]])


def typical_documents(topics: Topics, topic: Topic, n: int = 10) -> pd.DataFrame:
    """Training documents that use a topic as it is mostly used, with its share as ``score``.

    Half of the topic's tokens are in documents with a larger share of it, and half in those with a
    smaller one. The strongest documents flatter a topic, so check its name against these too.
    """
    shares = _shares(topics, topic)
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
    scores, distinct = np.zeros(len(corpus)), np.unique(words, return_counts=True)
    for docs in mapped.spans(len(corpus), 8 * len(topics)):
        mixtures = taken(topics.doc_topic, docs)
        for word, repeats in zip(*distinct, strict=True):
            scores[docs] += repeats * np.log(mixtures @ topics.topic_word[:, word])
    return _ranked(topics, scores / len(words), n)


def mixture_tables(
    topics: Topics, corpus: Corpus, sampled: np.ndarray, leading: np.ndarray, by: str | None
) -> Iterator[pd.DataFrame]:
    """In blocks, a row for each document or parent, from the mixtures of the sampled topics.

    ``leading`` has the same shape as those, and is largest at each document's top topic.
    """
    ids, lengths, sizes = corpus.ids, corpus.lengths, topics.sizes(corpus)
    left = topics.tokens_left(corpus, sampled) if topics.curation.drops else sizes
    if by is not None:
        check_choice("by", by, ["parent"])
        if corpus.parents is None:
            raise ValueError("These documents are not passages, so have no parents: leave out by.")
        numbers, parents = numbered(corpus, "parents")
        totals = _summed(topics, sampled, left + 1e-9, numbers, len(parents))
        sums, ids = members(numbers, len(parents)).astype(int), tuple(parents)
        lengths, sizes, left = sums @ lengths, sums @ sizes, sums @ left
    for rows in [*mapped.spans(len(ids), 32 * sampled.shape[1] + 256)] or [slice(0, 0)]:
        if by is None:
            shares, top = (topics.curation.mixtures(taken(x, rows)) for x in (sampled, leading))
        else:
            shares = top = normalised(taken(totals, rows))
        facts = {"tokens": lengths[rows], "empty": left[rows] == 0}
        if topics.curation.drops:
            facts["dropped"] = ((sizes[rows] - left[rows]) / sizes[rows].clip(1)).round(6)
        index = pd.Index(list(ids[rows]), name="id")
        table = pd.DataFrame(facts | {"top_topic": top.argmax(1)}, index)
        own = pd.DataFrame(shares, index, topics.names.headings)
        yield pd.concat([topics.names.beside(table, "top_topic"), own], axis=1)


def _summed(
    topics: Topics, sampled: np.ndarray, weights: np.ndarray, parents: np.ndarray, size: int
) -> np.ndarray:
    """Parents x topics: the weighted sum of their passages' mixtures."""
    totals = mapped.zeros((size, len(topics)), np.float64)
    for docs in mapped.spans(len(sampled), 32 * sampled.shape[1]):
        own, places = np.unique(parents[docs], return_inverse=True)
        shares = topics.curation.mixtures(taken(sampled, docs)) * weights[docs, None]
        totals[own] += members(places, len(own)) @ shares
        mapped.release(totals[own[0] : own[-1] + 1])
    return totals
