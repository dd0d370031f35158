"""Draws of topics and mixtures, from chains that go on where a fit's stopped."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxtext._checks import check_count
from jaxtext._resources import available_memory
from jaxtext._terminal import progress_bar
from jaxtext._warnings import warn
from jaxtext.analysis.alignment import match
from jaxtext.analysis.stability import warn_of_poor_matches
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.diagnostics import ConvergenceWarning
from jaxtext.inference.run import MAX_SAVED_DRAWS, Arrays, Run, Schedule
from jaxtext.models.core.generation import generator
from jaxtext.models.flat.model import FlatTopicModel
from jaxtext.models.flat.results import FlatFit
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.tables import normalised

# A run keeps this many draws whole, whatever their size.
_DRAWS_AT_ONCE = MAX_SAVED_DRAWS // 2


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """Draws from ``fit.posterior``, in the fit's topic numbers.

    Attributes:
        topic_word: Draws x topics x words.
        doc_topic: Draws x training documents x topics. In Author-Topic, where documents have no
            mixtures, it is each topic's smoothed share of their tokens.
        chain: The chain of each draw. A chain's draws are in order, and correlated.
        overlap: Draws x topics: what each topic shares with the fit's topic of that number. Below
            0.5 it is another topic.
        author_topic: For Author-Topic, draws x training authors x topics.
    """

    topic_word: np.ndarray
    doc_topic: np.ndarray
    chain: np.ndarray
    overlap: np.ndarray
    author_topic: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"<Posterior: {len(self.chain):,} draws of {self.overlap.shape[1]:,} topics>"


def _check_size(num_draws: int, cells_per_draw: int) -> None:
    """Refuse draws that would take more than half of the machine's memory."""
    if 8 * num_draws * cells_per_draw > (limit := available_memory() / 2):
        raise MemoryError(
            f"{num_draws:,} draws need {8 * num_draws * cells_per_draw / 1e9:,.1f} GB, over half "
            f"of this machine's memory: ask for at most {int(limit / 8 / cells_per_draw):,}."
        )


def _further_draws(
    model: FlatTopicModel[Any],
    corpus: Corpus,
    run: Run,
    chains: Sequence[int],
    num_draws: int,
    thin: int,
    rng: np.random.Generator,
    progress: bool | None,
) -> Iterator[tuple[int, Arrays]]:
    """Sample on from these chains' last states, and yield each one's number and draw in turn."""
    chains = list(chains[:num_draws])
    state = {name: array[chains] for name, array in run.state.items()}
    rounds = range(0, num_draws, _DRAWS_AT_ONCE * len(chains))
    schedule = Schedule(_DRAWS_AT_ONCE * thin + 1, burn_in=thin, thin=thin)
    with progress_bar(0, len(rounds) * schedule.num_sweeps, progress) as report:
        for done, first in enumerate(rounds, 1):
            part = Run(int(rng.integers(2**32)), schedule, run.plan, state)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                sampled = model._sample(corpus, part, len(chains), None, False)
            if not sampled.finished:
                raise KeyboardInterrupt
            state = sampled._run.state
            report(done * schedule.num_sweeps)
            yield from [
                (chain, {name: array[row] for name, array in draw.items()})
                for draw in sampled._run.saved_draws
                for row, chain in enumerate(chains)
            ][: num_draws - first]


def posterior(
    self: FlatFit,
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
    model: FlatTopicModel[Any] = self.model
    shapes = {name: (rows, shape[0]) for name, rows in model._mixture_rows(corpus).items()}
    shapes["topic_word"] = shape
    _check_size(int(num_draws), sum(rows * columns for rows, columns in shapes.values()))
    arrays = {name: np.empty((num_draws, *size)) for name, size in shapes.items()}
    numbers, overlap = np.empty(num_draws, int), np.empty((num_draws, shape[0]))
    if verdict := self._drift_verdict():
        warn(verdict, ConvergenceWarning)
    chains = self._pooled_chains if all_chains else [self._chain]
    draws = _further_draws(model, corpus, self._run, chains, num_draws, thin, rng, progress)
    shown, sampled = self._topics.curation, self._topics.sampled_words
    for row, (chain, draw) in enumerate(draws):
        counts = model._word_counts(corpus, draw)
        if (hidden := model._hidden_counts(corpus)) is not None:
            counts[hidden.topics, hidden.words] -= hidden.counts
        sizes = np.bincount(draw["assignments"], minlength=len(counts))
        order = match(sampled, normalised(counts), self._topics.num_named).other
        means = shown.topics(normalised(counts[order]), sizes[order])
        numbers[row], overlap[row] = chain, np.minimum(self.topic_word, means).sum(1).clip(0, 1)
        topic_word = dirichlet_rows(rng, counts[order])
        arrays["topic_word"][row] = shown.topics(topic_word, sizes[order])
        for name, mixtures in model._draw_mixtures(corpus, draw, rng).items():
            arrays[name][row] = shown.mixtures(mixtures[:, order])
    warn_of_poor_matches(overlap.min(0), "Some draws have", "their overlap")
    return Posterior(chain=numbers, overlap=overlap, **arrays)
