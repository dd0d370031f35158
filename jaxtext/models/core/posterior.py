"""Draws of topics and mixtures, from chains that go on where a fit's stopped."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxtext._resources import available_memory
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.diagnostics import ConvergenceWarning
from jaxtext.inference.run import MAX_SAVED_DRAWS, Arrays, Run, Schedule
from jaxtext.inference.terminal import progress_bar

if TYPE_CHECKING:
    from jaxtext.models.core.flat_topics import FlatTopicModel
    from jaxtext.models.core.jobs import FitT

# A run keeps this many draws whole, whatever their size.
_DRAWS_AT_ONCE = MAX_SAVED_DRAWS // 2


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """Draws from ``fit.posterior``, in the fit's topic numbers.

    Attributes:
        topic_word: Draws x topics x words.
        doc_topic: Draws x training documents x topics.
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


def check_size(num_draws: int, cells_per_draw: int) -> None:
    """Refuse draws that would take more than half of the machine's memory."""
    if 8 * num_draws * cells_per_draw > (limit := available_memory() / 2):
        raise MemoryError(
            f"{num_draws:,} draws need {8 * num_draws * cells_per_draw / 1e9:,.1f} GB, over half "
            f"of this machine's memory: ask for at most {int(limit / 8 / cells_per_draw):,}."
        )


def further_draws(
    model: "FlatTopicModel[FitT]",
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
