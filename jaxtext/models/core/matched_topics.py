"""The tables of a fit whose chains' topics are matched one to one."""

import warnings
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, cast
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from jaxtext._checks import check_count
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.inference.alignment import GOOD_OVERLAP, Alignment, align, match
from jaxtext.inference.diagnostics import ConvergenceWarning
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core import updates
from jaxtext.models.core.base import ModelT, frozen, normalised
from jaxtext.models.core.checkpoints import Checkpoint
from jaxtext.models.core.curated_topics import CuratedTopics
from jaxtext.models.core.curation import Curation
from jaxtext.models.core.effects import ChainShares
from jaxtext.models.core.flat_topics import FlatTopicModel, count_pairs
from jaxtext.models.core.generation import generator
from jaxtext.models.core.growth import grown
from jaxtext.models.core.plans import Options
from jaxtext.models.core.posterior import Posterior, check_size, further_draws
from jaxtext.models.core.sampled import SampledFit
from jaxtext.models.core.topic_queries import topic_index
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.storage import PathLike, Record

_MAX_LISTED = 12
# By run and reference chain, as the fits of single chains need the same one.
_ALIGNMENTS: WeakKeyDictionary[Run, dict[int, Alignment]] = WeakKeyDictionary()


def listed(topics: Iterable[object]) -> str:
    names = [str(topic) for topic in topics]
    return ", ".join(names[:_MAX_LISTED]) + (", ..." if len(names) > _MAX_LISTED else "")


def _warn_of_poor_matches(overlap: np.ndarray, subject: str, advice: str, stacklevel: int) -> None:
    if len(poor := np.flatnonzero(overlap < GOOD_OVERLAP)):
        message = (
            f"{subject} no good counterpart of topic {listed(poor)}: another topic takes that "
            f"number. See {advice}."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)


@dataclass(frozen=True, eq=False, repr=False)
class MatchedTopics(CuratedTopics, SampledFit[ModelT]):
    """Every chain's topics are matched to the best chain's, and numbered as those are.

    Public results are in the topics that are shown, which may be merged or fewer. ``_mean``,
    ``_alignment`` and all of ``_whole`` are in the topics that are sampled.
    """

    _curation: Curation | None = field(default=None, kw_only=True)
    _earlier: updates.Earlier | None = field(default=None, kw_only=True)

    @cached_property
    def _shown(self) -> Curation:
        return self._curation or self._as_sampled()

    def _as_sampled(self) -> Curation:
        model = cast("FlatTopicModel[Self]", self.model)
        return Curation.plain(self.best_chain, int(model.num_topics), model._topic_names())

    @property
    def _whole(self) -> Self:
        return replace(self, _curation=self._as_sampled()) if self._shown.regroups else self

    def _curated(self, curation: Curation) -> Self:
        return replace(self, _curation=curation)

    @property
    def best_chain(self) -> int:
        """The chain with the highest mean log joint; after a pooled start, 0, which saw most.

        Curating or updating a fit settles it, so that topics keep their numbers.
        """
        return super().best_chain if self._curation is None else self._curation.chain

    @property
    def _alignment(self) -> Alignment:
        known = _ALIGNMENTS.setdefault(self._run, {})
        if self.best_chain not in known:
            topics = self._run.means["topic_word"]
            known[self.best_chain] = align(topics, self.best_chain, self._named_topics)
        return known[self.best_chain]

    @cached_property
    def _similarity(self) -> np.ndarray:
        """Chains x shown topics: what each shares with the best chain's."""
        if not self._shown.regroups:
            return self._alignment.similarity
        best = self._view(self.best_chain).topic_word
        views = map(self._view, range(self.num_chains))
        return np.array([np.minimum(best, view.topic_word).sum(1) for view in views]).clip(max=1)

    @property
    def _named_topics(self) -> int:
        """How many leading topics the model names. They keep their numbers in every chain."""
        return len(cast("FlatTopicModel[Self]", self.model)._topic_names())

    def _mean(self, name: str, topic_axis: int | None = -1) -> np.ndarray:
        """A running mean of the described chain, with its topics in the common order."""
        mean = self._run.means[name][self._chain]
        if self._chain == self.best_chain or topic_axis is None:
            return mean
        return mean.take(self._alignment.order[self._chain], axis=topic_axis)

    def chain(self, number: int) -> Self:
        """The same run, described and scored by one chain alone, in the best chain's numbers.

        Warns of topics that have no good counterpart in that chain.
        """
        view = super().chain(number)
        overlap, advice = self._similarity[number], "the overlap column of its topics()"
        _warn_of_poor_matches(overlap, f"Chain {number} has", advice, stacklevel=2)
        return view

    def _view(self, chain: int) -> Self:
        return self if chain == self._chain else replace(self, _chosen_chain=chain)

    def _other_doc_topics(self) -> Iterator[np.ndarray]:
        for chain in self._pooled_chains:
            if chain != self._chain:
                found = self._similarity[chain] >= GOOD_OVERLAP
                yield np.where(found, self._view(chain).doc_topic, np.nan)

    def _chain_shares(self) -> Iterator[ChainShares]:
        others = (chain for chain in self._pooled_chains if chain != self._chain)
        return map(self._token_shares, [self._chain, *others])

    def _token_shares(self, chain: int) -> ChainShares:
        """Shares of each document's own tokens.

        ``doc_topic`` adds the prior counts, which would shrink every effect, and would make groups
        whose documents are shorter seem to differ.
        """
        corpus, order = self.corpus, self._alignment.order[chain]
        docs, shape, lengths = corpus.docs, (len(corpus), len(order)), corpus.lengths[:, None]
        draws = [{name: array[chain] for name, array in draw.items()} for draw in self._run.draws]
        found = (self._similarity[chain] >= GOOD_OVERLAP) | (chain == self._chain)
        smoothed = normalised(self._run.means["doc_topic"][chain])

        def own(draw: Arrays) -> np.ndarray:
            return count_pairs(docs, draw["assignments"], shape) / lengths.clip(1)

        def shown(shares: np.ndarray) -> np.ndarray:
            if self._shown.drops:  # A draw may leave a document no token in the other topics.
                shares = shares.clip(0) + 1e-6 * smoothed
            return np.where(found, self._shown.mixtures(shares[:, order]), np.nan)

        # The running mean is over every draw. The few that are kept say what the prior added.
        added = sum(normalised(self._document_counts(draw)) - own(draw) for draw in draws)
        return ChainShares(shown(smoothed - added / len(draws)), map(shown, map(own, draws)))

    @cached_property
    def topic_word(self) -> np.ndarray:
        """Topics x words: the posterior mean, over the chain's draws."""
        sampled = normalised(self._mean("topic_word", topic_axis=0))
        if not self._shown.regroups:
            return sampled
        return self._shown.topics(sampled, self._mean("topic_share"))

    @cached_property
    def doc_topic(self) -> np.ndarray:
        """Training documents x topics: the posterior mean, over the chain's draws."""
        return normalised(self._shown.mixtures(self._mean("doc_topic")))

    @property
    def topic_share(self) -> np.ndarray:
        """Each topic's share of the training tokens."""
        return normalised(self._shown.mixtures(self._mean("topic_share")))

    @property
    def alpha(self) -> np.ndarray:
        """The prior count of each topic: its posterior mean, if learned."""
        return frozen(self._shown.sums(self._mean("alpha").astype(np.float64)))

    @property
    def beta(self) -> float:
        """The prior count of each word: its posterior mean, if learned."""
        return float(self._mean("beta", topic_axis=None))

    @cached_property
    def assignments(self) -> np.ndarray:
        """Chains x tokens: each token's topic after the last sweep, in corpus order.

        A dropped topic is -1. Warns of topics that have no good counterpart in some chain.
        """
        overlap = self._similarity.min(0)
        _warn_of_poor_matches(overlap, "Some chain has", "fit.topics()", stacklevel=3)
        numbers = self._shown.numbers[np.argsort(self._alignment.order)]
        return frozen(np.take_along_axis(numbers, self._run.state["assignments"], axis=1))

    def topics(self, n: int = 10) -> pd.DataFrame:
        """Each topic's share of the tokens, how well it recurs across chains, and its n top words.

        ``stability`` is the probability that the best chain's topic shares with its match in
        another chain, averaged over those chains: 1 if they are identical, and NaN with only one
        chain. ``chains`` counts those, the best included, where it shares half or more. For
        ``fit.chain(i)``, ``overlap`` is what its own topic shares with the best chain's. Once
        topics are merged or dropped, ``parts`` gives the numbers that each had before.

        After a pooled start, each other chain began from its own random half of the documents, so
        these show what the data leave open, and not only what the seed does.
        """
        similarity = self._similarity
        others = np.delete(similarity, self.best_chain, axis=0)
        columns = {
            "share": self.topic_share,
            "stability": others.mean(0) if len(others) else np.nan,
            "chains": (similarity >= GOOD_OVERLAP).sum(0),
            "words": self._topic_labels(n),
        }
        if self._chosen_chain is not None:
            columns["overlap"] = similarity[self._chosen_chain]
        if len(self._shown.groups) < self._shown.num_sampled:
            columns["parts"] = [" ".join(map(str, group)) for group in self._shown.groups]
        return self._naming.beside(pd.DataFrame(columns, topic_index(len(self.topic_word))))

    def posterior(
        self,
        num_draws: int,
        *,
        all_chains: bool = False,
        thin: int = 10,
        seed: int = 0,
        progress: bool | None = None,
    ) -> Posterior:
        """Draws of the topics and mixtures, for intervals round any function of them.

        The exact sampler goes on from where it stopped. Each draw takes new assignments from it,
        and then topics and mixtures given those, renumbered to match the fit's. It warns of topics
        that some draw lacks. The draws may take up to half of the machine's memory.

        Args:
            num_draws: How many, in all.
            all_chains: Take the chains in turn, so that intervals include their differences. By
                default all draws come from the chain that the tables describe.
            thin: The fewest sweeps between a chain's draws.
            seed: The same seed gives the same draws.
            progress: Whether to show a bar; by default, only on a terminal.
        """
        check_count("num_draws", num_draws)
        check_count("thin", thin, maximum=10**6)
        rng, corpus, shape = generator(seed), self.corpus, self.topic_word.shape
        model = cast("FlatTopicModel[Self]", self.model)
        shapes = {name: (rows, shape[0]) for name, rows in self._mixture_rows().items()}
        shapes["topic_word"] = shape
        check_size(int(num_draws), sum(rows * columns for rows, columns in shapes.values()))
        arrays = {name: np.empty((num_draws, *size)) for name, size in shapes.items()}
        numbers, overlap = np.empty(num_draws, int), np.empty((num_draws, shape[0]))
        if verdict := self._drift_verdict():
            warnings.warn(verdict, ConvergenceWarning, stacklevel=2)
        chains = self._pooled_chains if all_chains else [self._chain]
        draws = further_draws(model, corpus, self._run, chains, num_draws, thin, rng, progress)
        shown, sampled = self._shown, self._whole.topic_word
        for row, (chain, draw) in enumerate(draws):
            counts = model._word_counts(corpus, draw)
            sizes = np.bincount(draw["assignments"], minlength=len(counts))
            order = match(sampled, normalised(counts), self._named_topics).other
            means = shown.topics(normalised(counts[order]), sizes[order])
            numbers[row], overlap[row] = chain, np.minimum(self.topic_word, means).sum(1).clip(0, 1)
            topic_word = dirichlet_rows(rng, counts[order])
            arrays["topic_word"][row] = shown.topics(topic_word, sizes[order])
            for name, mixtures in self._draw_mixtures(draw, rng).items():
                arrays[name][row] = shown.mixtures(mixtures[:, order])
        _warn_of_poor_matches(overlap.min(0), "Some draws have", "their overlap", stacklevel=2)
        return Posterior(chain=numbers, overlap=overlap, **arrays)

    def _mixture_rows(self) -> dict[str, int]:
        """The rows of each table that ``_draw_mixtures`` gives."""
        return {"doc_topic": len(self.corpus)}

    @abstractmethod
    def _draw_mixtures(self, draw: Arrays, rng: np.random.Generator) -> Arrays:
        """The model's mixtures given one chain's draw, in that draw's topic numbers."""

    def _document_counts(self, draw: Arrays) -> np.ndarray:
        """Documents x topics: a draw's counts, with its prior's."""
        return cast("FlatTopicModel[Self]", self.model)._document_counts(self.corpus, draw)

    def _overview(self) -> pd.DataFrame:
        table = self.topics()
        return table if self._run.num_chains > 1 else table.drop(columns=["stability", "chains"])

    def _what_recurs(self) -> str:
        chains = self.topics()["chains"]
        summary = f"Of {len(chains)} topics, {(chains == self._run.num_chains).sum()} recur in " + (
            "both chains" if self._run.num_chains == 2 else f"all {self._run.num_chains} chains"
        )
        if alone := list(chains.index[chains == 1]):
            summary += f" and {len(alone)} in no other ({listed(alone)})"
        summary = ". ".join(filter(None, (summary, self._start_caveat())))
        return f"{summary}; fit.topics() gives each one's stability."

    def resume(
        self,
        extra_sweeps: int | None = None,
        *,
        checkpoint: PathLike | None = None,
        progress: bool | None = None,
    ) -> Self:
        """Go on sampling, to the same result as an unbroken run with the same burn-in.

        A curated fit goes on describing the same chain, so its numbers and names hold. It warns
        if a topic has turned into another.

        Args:
            extra_sweeps: How many more sweeps; by default, those that a stopped run still lacks.
            checkpoint: A run file to keep up to date: a new one, or one of this same run.
            progress: Whether to show a bar; by default, only on a terminal.
        """
        longer = super().resume(extra_sweeps, checkpoint=checkpoint, progress=progress)
        if self._curation is not None:
            longer._warn_of_changes(np.minimum(self.topic_word, longer.topic_word).sum(1))
        return longer

    def update(
        self,
        documents: Documents,
        *,
        add_topics: int = 0,
        min_count: int | None = None,
        num_chains: int | None = None,
        num_sweeps: int | None = None,
        burn_in: int | None = None,
        thin: int | None = None,
        seed: int = 0,
        checkpoint: PathLike | None = None,
        overwrite: bool = False,
        progress: bool | None = None,
    ) -> Self:
        """A new fit of the old documents and these, whose topics keep their numbers and names.

        The exact sampler runs on all the documents, from where each chain stopped. ``changes()``
        says what moved, and a warning names any topic that has turned into another.

        Args:
            documents: Only the new ones: a corpus, texts or token lists.
            add_topics: How many topics to add, after the old ones.
            min_count: A word of the new documents joins the vocabulary once it occurs this often,
                counting the old texts if they were kept; by default, as the old words had to.
            num_chains: By default all. With fewer, the described chain is kept, as chain 0.
            num_sweeps: Sweeps of each chain, burn-in included; 200 by default.
            burn_in: Sweeps before the first draw; by default half of them.
            thin: Sweeps between draws.
            seed: The same call with the same seed gives the same draws.
            checkpoint: A run file, written about once a minute and at the end. If it already
                holds this same update, that goes on from there.
            overwrite: Start afresh instead, replacing whatever the checkpoint holds.
            progress: Whether to show a bar; by default, only on a terminal.
        """
        check_count("add_topics", add_topics, minimum=0)
        check_count("min_count", 1 if min_count is None else min_count)
        num_chains = self.num_chains if num_chains is None else num_chains
        check_count("num_chains", num_chains, maximum=self.num_chains)
        num_sweeps = updates.DEFAULT_SWEEPS if num_sweeps is None else num_sweeps
        options = Options(num_chains, num_sweeps, burn_in, thin, seed)
        checkpoint, corpus = Checkpoint.at(checkpoint), grown(self.corpus, documents, min_count)
        fit = updates.updated(self, corpus, add_topics, options, checkpoint, overwrite, progress)
        fit._warn_of_changes(fit.changes(1)["overlap"].to_numpy())
        return fit

    def changes(self, n: int = 6) -> pd.DataFrame:
        """What the latest ``update`` moved: a row a topic.

        ``overlap`` is the probability that a topic shares with its old self, and NaN if it was
        added. ``change`` is how much its ``share`` of all the tokens rose. ``gained`` lists the n
        words whose probability rose most, and ``words`` its top ones now.
        """
        if self._earlier is None:
            raise ValueError("This fit is not an update: call changes() on what update() returns.")
        return updates.changes(self, self._earlier, n)

    def _moved_to(self, corpus: Corpus) -> Self:
        """This fit with a grown corpus, for an update to fill in."""
        return replace(self, corpus=corpus)

    def _warn_of_changes(self, overlap: np.ndarray) -> None:
        if len(changed := np.flatnonzero(overlap < GOOD_OVERLAP)):
            warnings.warn(
                f"Topic {listed(self._naming.given[k] or k for k in changed)} now shares under "
                "half of its words' probability with what it was: check what you call it.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _result_record(self) -> Record:
        curation = {} if self._curation is None else {"curation": self._curation.to_record()}
        earlier = {} if self._earlier is None else {"earlier": self._earlier._asdict()}
        return super()._result_record() | curation | earlier

    def _restored(self, result: Record) -> Self:
        fit = self
        if "curation" in result:
            sizes = self.num_chains, self._shown.num_sampled
            fit = replace(self, _curation=Curation.from_record(result["curation"], *sizes))
        if "earlier" in result:
            shape = self._shown.num_sampled, self.corpus.num_words
            fit = replace(fit, _earlier=updates.Earlier.from_record(result["earlier"], shape))
        return super(MatchedTopics, fit)._restored(result)
