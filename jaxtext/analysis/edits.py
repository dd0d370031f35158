"""Naming, merging and dropping topics. Each edit gives a new fit, which shares the run."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from jaxtext.analysis.curation import Curation
from jaxtext.analysis.names import Topic
from jaxtext.analysis.topics import Topics


def rename(
    found: Topics, /, names: Mapping[int, str | None] | Mapping[Topic, str | None]
) -> Curation:
    """A fit whose topics have these names, in every table, plot, export and saved run.

    Args:
        names: New names by topic number or present name, as in ``{3: "Space"}``. None takes a
            name away. No two topics may have the same one, in any letter case.
    """
    if not isinstance(names, Mapping | pd.Series):
        raise TypeError(f"rename needs a dict like {{3: 'Space'}}, not {type(names).__name__}.")
    pairs = list(names.items())
    numbers = _distinct(found, [topic for topic, _ in pairs])
    edits = {number: name for number, (_, name) in zip(numbers, pairs, strict=True)}
    return found.curation.edited(edits)


def merge(found: Topics, /, topics: Iterable[Topic], *, name: str | None = None) -> Curation:
    """A fit that shows these topics as one. Later topics move down to close the gaps.

    Its share of anything is the sum of theirs, and its words are the mean of theirs, weighted
    by share. The model keeps its parts, so perplexity is unchanged.

    Args:
        topics: Two or more numbers or names. The merged topic takes the lowest number.
        name: Its name; by default, any names of its parts, joined by " + ".
    """
    if len(numbers := _distinct(found, topics)) < 2:
        raise ValueError(f"merge needs two or more topics, such as [3, 7], not {topics!r}.")
    names = {} if name is None else {min(numbers): name}
    return found.curation.edited(names, [numbers])


def drop(found: Topics, /, topics: Topic | Iterable[Topic]) -> Curation:
    """A fit that leaves out these topics. Later ones move down to close the gaps.

    Shares and mixtures are then of the tokens that remain, and still sum to 1. The model keeps
    the dropped topics, so they still take their words in new documents, and perplexity is
    unchanged. ``document_topics`` says how much of each document was ``dropped``.
    """
    return found.curation.edited({}, drops=_distinct(found, topics))


def _distinct(found: Topics, topics: Topic | Iterable[Topic]) -> list[int]:
    numbers = found.names.numbers(topics)
    if len(repeats := np.flatnonzero(np.bincount(np.array(numbers, int)) > 1)):
        raise ValueError(f"Topic {repeats[0]} is given twice: list each once.")
    return numbers
