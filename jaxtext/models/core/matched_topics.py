"""The tables of a fit whose chains' topics are matched one to one."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from jaxtext.inference.alignment import Alignment, align
from jaxtext.inference.run import Run
from jaxtext.models.core.base import frozen, normalised
from jaxtext.models.core.topic_queries import TopicQueries, topic_index

RECURRENCE_SIMILARITY = 0.5
# By run, as the fits of its single chains need the same one.
_ALIGNMENTS: WeakKeyDictionary[Run, Alignment] = WeakKeyDictionary()


class MatchedTopics(TopicQueries):
    """Every chain's topics are matched to the best chain's, and numbered as those are."""

    _run: Run
    _chosen_chain: int | None

    @property
    def _reference(self) -> int:
        return int(self._run.scores.argmax())

    @property
    def _alignment(self) -> Alignment:
        if self._run not in _ALIGNMENTS:
            _ALIGNMENTS[self._run] = align(self._run.means["topic_word"], self._reference)
        return _ALIGNMENTS[self._run]

    def _mean(self, name: str, topic_axis: int | None = -1) -> np.ndarray:
        """A running mean of the described chain, with its topics in the common order."""
        chain = self._reference if self._chosen_chain is None else self._chosen_chain
        mean = self._run.means[name][chain]
        if chain == self._reference or topic_axis is None:
            return mean
        return mean.take(self._alignment.order[chain], axis=topic_axis)

    @cached_property
    def topic_word(self) -> np.ndarray:
        """Topics x words: the posterior mean, over the chain's draws."""
        return normalised(self._mean("topic_word", topic_axis=0))

    @cached_property
    def doc_topic(self) -> np.ndarray:
        """Training documents x topics: the posterior mean, over the chain's draws."""
        return normalised(self._mean("doc_topic"))

    @property
    def topic_share(self) -> np.ndarray:
        """Each topic's share of the training tokens."""
        return normalised(self._mean("topic_share"))

    @property
    def alpha(self) -> np.ndarray:
        """The prior count of each topic: its posterior mean, if learned."""
        return frozen(self._mean("alpha").astype(np.float64))

    @property
    def beta(self) -> float:
        """The prior count of each word: its posterior mean, if learned."""
        return float(self._mean("beta", topic_axis=None))

    @cached_property
    def assignments(self) -> np.ndarray:
        """Chains x tokens: each token's topic after the last sweep, in corpus order."""
        numbers = np.argsort(self._alignment.order).astype(np.int32)
        return frozen(np.take_along_axis(numbers, self._run.state["assignments"], axis=1))

    def topics(self, n: int = 10) -> pd.DataFrame:
        """Each topic's share of the tokens, how well it recurs across chains, and its n top words.

        ``stability`` is the probability that the best chain's topic shares with its match in
        another chain, averaged over those chains: 1 if they are identical, and NaN with only one
        chain. ``chains`` counts those, the best included, where it shares half or more.
        """
        similarity = self._alignment.similarity
        others = np.delete(similarity, self._reference, axis=0)
        columns = {
            "share": self.topic_share,
            "stability": others.mean(0) if len(others) else np.nan,
            "chains": (similarity >= RECURRENCE_SIMILARITY).sum(0),
            "words": self._topic_labels(n),
        }
        return pd.DataFrame(columns, topic_index(len(self.topic_word)))

    def _overview(self) -> pd.DataFrame:
        table = self.topics()
        return table if self._run.num_chains > 1 else table.drop(columns=["stability", "chains"])

    def _what_recurs(self) -> str:
        chains = self.topics()["chains"]
        summary = f"Of {len(chains)} topics, {(chains == self._run.num_chains).sum()} recur in " + (
            "both chains" if self._run.num_chains == 2 else f"all {self._run.num_chains} chains"
        )
        if alone := [str(topic) for topic in chains.index[chains == 1]]:
            listed = ", ".join(alone[:12]) + (", ..." if len(alone) > 12 else "")
            summary += f" and {len(alone)} in no other ({listed})"
        return f"{summary}; fit.topics() gives each one's stability."
