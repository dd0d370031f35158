"""What an update or a longer run has done to the topics."""

import numpy as np
import pandas as pd

from jaxtext._warnings import warn
from jaxtext.analysis.alignment import GOOD_OVERLAP, match
from jaxtext.analysis.curation import Curation
from jaxtext.analysis.tables import listed, topic_index
from jaxtext.analysis.topics import Topics
from jaxtext.analysis.words import word_lists
from jaxtext.inference.diagnostics import ConvergenceWarning
from jaxtext.ops.tables import largest


def changes(topics: Topics, n: int = 6) -> pd.DataFrame:
    """What the latest ``update`` moved: a row a topic.

    ``overlap`` is the probability that a topic shares with its old topics, and NaN if it was
    added. ``change`` is how much its ``share`` of all the tokens rose. ``gained`` lists the n
    words whose probability rose most, and ``words`` its top ones now.
    """
    if (earlier := topics.earlier) is None:
        raise ValueError("This fit is not an update: call changes() on what update() returns.")
    shown = topics.curation
    is_old = shown.sums(earlier.topic_word.sum(1)) > 0
    with np.errstate(invalid="ignore"):  # An added topic had no words.
        before = np.nan_to_num(shown.topics(*earlier))
    share, gains = shown.mixtures(earlier.topic_share) * is_old, topics.topic_word - before
    columns = {
        "overlap": np.where(is_old, np.minimum(before, topics.topic_word).sum(1), np.nan),
        "share": topics.topic_share,
        "change": topics.topic_share - share,
        # A gain of under one token is only the prior's.
        "gained": [
            " ".join(topics.corpus.vocabulary[word] for word in largest(row, n) if row[word] >= 1)
            for row in gains * topics.topic_share[:, None] * topics.corpus.num_tokens
        ],
        "words": word_lists(topics, n),
    }
    return topics.names.beside(pd.DataFrame(columns, topic_index(len(gains))))


def warn_of_changes(topics: Topics, overlap: np.ndarray) -> None:
    if len(changed := np.flatnonzero(overlap < GOOD_OVERLAP)):
        warn(
            f"Topic {listed(topics.names.given[k] or k for k in changed)} now shares under "
            "half of its words' probability with what it was: check what you call it.",
            ConvergenceWarning,
        )


def carried_names(old: Topics, new: Topics) -> Curation:
    """The user's names for topics that are numbered anew, each on its counterpart."""
    pairs = zip(*match(old.topic_word, new.topic_word[:, : old.corpus.num_words]), strict=True)
    moved = {topic: int(other) for topic, other, overlap in pairs if overlap >= GOOD_OVERLAP}
    named = {topic: name for topic, name in enumerate(old.curation.names) if name}
    if lost := [name for topic, name in named.items() if topic not in moved]:
        warn(f"No topic is now like {listed(lost)}, so that name is left out.", ConvergenceWarning)
    return new.curation.edited({moved[k]: name for k, name in named.items() if k in moved})
