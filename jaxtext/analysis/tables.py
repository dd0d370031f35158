"""The indexes and lists that tables and messages share."""

from collections.abc import Iterable

import pandas as pd

from jaxtext.corpus.corpus import Corpus

_MAX_LISTED = 12


def topic_index(num_topics: int) -> pd.Index:
    return pd.RangeIndex(num_topics, name="topic")


def ranks(size: int) -> pd.Index:
    return pd.RangeIndex(1, size + 1, name="rank")


def document_index(corpus: Corpus) -> pd.Index:
    """The index of every table that has a row a document."""
    return pd.Index(corpus.ids, name="id")


def listed(topics: Iterable[object]) -> str:
    names = [str(topic) for topic in topics]
    return ", ".join(names[:_MAX_LISTED]) + (", ..." if len(names) > _MAX_LISTED else "")
