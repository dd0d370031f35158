"""The pooled start: many short chains, whose common topics give the sampler its first state.

Chain i, from 1, starts from pool i. Chain 0 starts from the first three pools together, so it is
the most reproducible, and the tables describe it. If starts were plain averages, a third of a pool
would lie as far from the whole as two independent wholes do from each other. So the overlap of
chain 0 with the others is near that with another seed's fit, though they share members.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.inference import driver
from jaxtext.inference.consensus import consensus
from jaxtext.inference.run import Arrays, Run, Schedule
from jaxtext.inference.terminal import deferred_interrupt, progress_bar
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.jobs import Job, prepare
from jaxtext.models.core.plans import Options, SweepPlan
from jaxtext.samplers.sweep.cpu.start import assign
from jaxtext.samplers.sweep.ordering import count

if TYPE_CHECKING:
    from jaxtext.models.core.flat_topics import FlatTopicModel

MAX_TOPICS = 2000
_POOLS_OF_FIRST_CHAIN = 3
_BATCH = 8
_SWEEPS, _AVERAGED = 70, range(55, 71, 5)
# Under a smoother prior, topics take shape in fewer sweeps.
_MIN_BETA = 0.05
# Rarer words hardly tell topics apart, and more tokens hardly change them.
_MAX_WORDS = 4096
_MAX_TOKENS = 10_000_000
_POOL = 2**32 - 2


def pool_size(num_topics: int) -> int:
    """The short chains of one pool. With few topics they are cheap; with many, large to hold."""
    return _BATCH * (4 if num_topics <= 32 else 2 if num_topics <= 400 else 1)


def empty_pool(num_topics: int, num_words: int) -> Arrays:
    """What a run has pending before its first short chain.

    ``members`` and ``later``, the outcomes of the pools after the third, hold square roots of
    p(topic, word) over the most frequent words.
    """
    nothing = np.zeros((0, num_topics, min(num_words, _MAX_WORDS)), np.float16)
    return {"members": nothing, "later": nothing}


def check_pool(pending: Arrays, num_topics: int, num_words: int) -> None:
    """Refuse a loaded pool of the wrong shape."""
    for name, nothing in empty_pool(num_topics, num_words).items():
        check_stored(pending[name], (len(pending[name]), *nothing.shape[1:]))


def _joint(roots: np.ndarray) -> np.ndarray:
    return np.square(roots, dtype=np.float32)


class Pools:
    """The pools of a job whose run has them pending."""

    def __init__(self, model: "FlatTopicModel[Any]", job: Job[Any], plan: SweepPlan) -> None:
        self._model, self._job, self._plan = model, job, plan
        self._size = model._plan_of(job.run).pool_size or _BATCH
        self._shared = _POOLS_OF_FIRST_CHAIN * self._size
        assert job.run.pending
        self._members, self._later = (list(job.run.pending[name]) for name in ("members", "later"))
        corpus = job.corpus
        sizes = count(corpus.words, corpus.num_words)
        self._words = np.argsort(-sizes, kind="stable")[:_MAX_WORDS]

    @property
    def _done(self) -> int:
        return len(self._members) + len(self._later) * self._size

    @property
    def _wanted(self) -> int:
        return max(self._shared, (self._job.num_chains - 1) * self._size)

    def _seeds(self, *purpose: int) -> np.ndarray:
        return np.random.SeedSequence([self._job.run.seed, _POOL, *purpose]).generate_state(2)

    def _sample_of_corpus(self) -> Corpus:
        corpus = self._job.corpus
        if corpus.num_tokens <= _MAX_TOKENS:
            return corpus
        order = np.random.default_rng(self._seeds(0)).permutation(np.flatnonzero(corpus.lengths))
        size = np.searchsorted(corpus.lengths[order].cumsum(), _MAX_TOKENS) + 1
        return corpus[np.sort(order[:size])]

    def run(self, data: object, save: Callable[[Run], object] | None, progress: bool | None) -> Run:
        """The started run. After Ctrl-C it has the pool so far pending, and starts from that."""
        model = replace(self._model, beta=max(self._model.beta, _MIN_BETA))
        corpus, plan = self._sample_of_corpus(), self._plan
        kernel = plan.method if plan.engine == "jax" else "auto"
        plan = model._plan(corpus, Options(_BATCH, engine=plan.engine, kernel=kernel))
        model._check_size(corpus, plan, _BATCH)
        start, own_data = prepare(model, corpus, plan)
        save_at = time.monotonic() + driver.CHECKPOINT_SECONDS
        sweeps = _SWEEPS * self._done, _SWEEPS * self._wanted
        with deferred_interrupt() as interrupt, progress_bar(*sweeps, progress, "Pool") as report:
            while self._done < self._wanted:
                seed = int(self._seeds(1, self._done)[0])
                run = Run(seed, Schedule(_SWEEPS, 0, 1), plan.to_record(), state={})
                engine = start(
                    Job(model, corpus, run, _BATCH, None, self._job.result).started(own_data)
                )
                for sweep in range(1, _SWEEPS + 1):
                    due, stopped = engine.agree(time.monotonic() >= save_at, interrupt.is_set())
                    if stopped:
                        return self._started(data)
                    engine.sweep(sweep - 1, sweep)
                    if sweep in _AVERAGED:
                        engine.average(_AVERAGED.index(sweep) + 1)
                    report(_SWEEPS * self._done + _BATCH * sweep)
                self._add(engine.result(last=True)[1])
                del engine
                if save and due and self._done < self._wanted:
                    save(self._started(data))
                    save_at = time.monotonic() + driver.CHECKPOINT_SECONDS
            del start, own_data
            return self._started(data)

    def _add(self, means: Arrays) -> None:
        joint = means["topic_word"][..., self._words] * means["topic_share"][..., None]
        self._members += list(np.sqrt(joint).astype(np.float16))
        if len(self._members) == self._shared + self._size:
            topics = self._consensus(self._members[self._shared :]) / self._size
            self._later.append(np.sqrt(topics).astype(np.float16))
            del self._members[self._shared :]

    def _consensus(self, members: list[np.ndarray]) -> np.ndarray:
        return consensus(_joint(np.stack(members)), len(self._model._topic_names()))

    def _topics(self, chain: int) -> np.ndarray | None:
        """The chain's first topics, if it has any members yet."""
        if 0 <= (later := chain - 1 - _POOLS_OF_FIRST_CHAIN) < len(self._later):
            return _joint(self._later[later])
        members = self._members[: self._shared]
        if chain:
            members = members[(chain - 1) * self._size : chain * self._size]
        return self._consensus(members) if members else None

    def _started(self, data: object) -> Run:
        job, corpus = self._job, self._job.corpus
        run = replace(job, run=replace(job.run, state={})).started(data)
        assignments = np.array(run.state["assignments"])
        word_rows = np.full(corpus.num_words, len(self._words))
        word_rows[self._words] = np.arange(len(self._words))
        for chain, own in enumerate(assignments):
            if (topics := self._topics(chain)) is not None:
                topics += 1e-6 * topics.mean() + np.finfo(np.float32).tiny
                # A rarer word takes its topic from the rest of its document.
                weights = np.vstack([topics.T / topics.sum(1), np.ones(len(topics))])
                seed, alpha = self._seeds(2, chain).view(np.uint64)[0], run.state["alpha"][chain]
                assign(corpus.words, corpus.offsets, word_rows, weights, alpha, seed, own)
        state = self._model._start_from(assignments, run, corpus)
        if self._done == self._wanted:
            return replace(run, state=state, pending=None)
        shape = -1, int(self._model.num_topics), len(self._words)
        kept = {"members": self._members, "later": self._later}
        pending = {name: np.array(x, np.float16).reshape(shape) for name, x in kept.items()}
        return replace(run, state=state, pending=pending)
