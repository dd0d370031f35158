"""How well topics recur: across the chains of a fit, and in another fit."""

import numpy as np
import pandas as pd

from jaxtext._warnings import warn
from jaxtext.analysis.alignment import GOOD_OVERLAP, match_by_overlap
from jaxtext.analysis.tables import listed, topic_index
from jaxtext.analysis.topics import Topics
from jaxtext.analysis.words import word_lists
from jaxtext.inference.diagnostics import ConvergenceWarning


def recurrence(topics: Topics) -> pd.DataFrame:
    """Each topic's ``stability``, and the ``chains`` that have it."""
    overlaps = {chain: topics.overlap(chain) for chain in topics.chains}
    others = [overlap for chain, overlap in overlaps.items() if chain != topics.curation.chain]
    columns = {
        "stability": np.mean(others, axis=0) if others else np.nan,
        "chains": sum(overlap >= GOOD_OVERLAP for overlap in overlaps.values()),
    }
    return pd.DataFrame(columns, topic_index(len(topics)))


def topic_table(topics: Topics, n: int = 10, *, rank: str = "probability") -> pd.DataFrame:
    """Each topic's share of the tokens, how well it recurs across chains, and its n top words.

    ``stability`` is the probability that the best chain's topic shares with its match in
    another chain, averaged over those chains: 1 if they are identical, and NaN with only one
    chain. ``chains`` counts those, the best included, where it shares half or more. For
    ``fit.chain(i)``, ``overlap`` is what its own topic shares with the best chain's. Once
    topics are merged or dropped, ``parts`` gives the numbers that each had before.

    After a pooled start, each other chain began from its own random half of the documents, so
    these show what the data leave open, and not only what the seed does. ``rank`` orders the words,
    as in ``top_words``.
    """
    table = recurrence(topics).assign(words=word_lists(topics, n, rank))
    table.insert(0, "share", topics.topic_share)
    if topics.chosen is not None:
        table["overlap"] = topics.overlap(topics.chosen)
    if len(topics) < topics.curation.num_sampled:
        table["parts"] = [" ".join(map(str, group)) for group in topics.curation.groups]
    return topics.names.beside(table)


def overview(topics: Topics) -> pd.DataFrame:
    table = topic_table(topics)
    return table if len(topics.chains) > 1 else table.drop(columns=["stability", "chains"])


def what_recurs(topics: Topics) -> str:
    """A sentence without its full stop."""
    chains, total = recurrence(topics)["chains"], len(topics.chains)
    every = "both chains" if total == 2 else f"all {total} chains"
    summary = f"Of {len(chains)} topics, {(chains == total).sum()} recur in {every}"
    alone = chains.index[chains == 1]
    return f"{summary} and {len(alone)} in no other ({listed(alone)})" if len(alone) else summary


def warn_of_poor_matches(overlap: np.ndarray, subject: str, advice: str) -> None:
    if len(poor := np.flatnonzero(overlap < GOOD_OVERLAP)):
        warn(
            f"{subject} no good counterpart of topic {listed(poor)}: another topic takes that "
            f"number. See {advice}.",
            ConvergenceWarning,
        )


def align(topics: Topics, other: Topics) -> pd.DataFrame:
    """The pairs of two fits' topics that have the largest total overlap."""
    places = pd.Index(other.corpus.vocabulary).get_indexer(pd.Index(topics.corpus.vocabulary))
    if not (shared := places >= 0).any():
        raise ValueError("The two fits share no word: tokenise their corpora alike.")
    pairs = match_by_overlap(topics.topic_word[:, shared], other.topic_word[:, places[shared]])
    return other.names.beside(topics.names.beside(pd.DataFrame(pairs._asdict())), "other")


def compared(topics: Topics) -> pd.DataFrame | None:
    """``recurrence``, and a chosen chain's ``overlap``, if there are several chains."""
    if len(topics.chains) == 1:
        return None
    return topic_table(topics, 1).filter(["stability", "chains", "overlap"])
