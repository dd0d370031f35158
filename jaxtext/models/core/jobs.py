"""Handing fits to the driver: one at a time, or several settings vmapped together."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from jaxtext._terminal import busy_bar
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference import driver, hosted
from jaxtext.inference.checkpoints import Checkpoint
from jaxtext.inference.plans import Options, Plan
from jaxtext.inference.run import Run
from jaxtext.models.core.base import Fit
from jaxtext.models.core.sampler import Sampler
from jaxtext.ops import backend
from jaxtext.samplers.host_kernel import HostKernel

FitT = TypeVar("FitT", bound=Fit[Any])


@dataclass(frozen=True)
class Job(Generic[FitT]):
    """A checked fit, ready to run. ``run`` has no state until its chains have started."""

    model: Sampler[Any]
    corpus: Corpus
    run: Run
    num_chains: int
    checkpoint: Checkpoint | None
    result: Callable[[Run], FitT]

    def batch_key(self) -> Hashable:
        """Equal for jobs that ``sample`` can take together."""
        if self.run.schedule.max_draws:
            return id(self)
        settings = self.model._batch_key(self.model._plan_of(self.run))
        return settings, self.run.sweeps_done, bool(self.run.state)

    def check_size(self, copies: int) -> None:
        """Raise MemoryError unless this many such jobs fit at once."""
        self.model._check_size(self.corpus, self.model._plan_of(self.run), copies * self.num_chains)

    def run_here(self) -> Run:
        """The run, with another kernel in its plan if it is fused and that cannot run here."""
        if self.run.plan.get("method") != "fused":
            return self.run
        here = self.model._plan(self.corpus, Options(self.num_chains, kernel="fused"))
        if here.method == "fused":
            return self.run
        self.model._check_size(self.corpus, here, self.num_chains)
        return replace(self.run, plan=here.to_record())

    def started(self, data: object) -> Run:
        # Format 2 saved runs whose pooled start was half made.
        if self.run.sweeps_done or (self.run.state and self.run.plan.get("start") != "pooled"):
            return self.run
        first = self.model._first_draws(self.corpus, self.run, self.num_chains, data)
        return replace(self.run, state={name: np.asarray(x) for name, x in first.items()})


def prepare(
    model: Sampler[Any], corpus: Corpus, plan: Plan, num_settings: int = 1
) -> tuple[Callable[[Run], driver.Engine], object]:
    """What gives a run's chains to the plan's engine, and the kernel's data."""
    if plan.engine == "jax":
        backend.before_jax()
    kernel, data = model._prepare(corpus, plan)
    if isinstance(kernel, HostKernel):
        return partial(hosted.HostedChains, kernel, data), data
    from jaxtext.inference import jitted

    data, moves = jitted.on_device(kernel, data), model._host_moves(corpus, plan)
    return partial(jitted.JittedChains, kernel, data, num_settings=num_settings, moves=moves), data


def sample(jobs: Sequence[Job[FitT]], progress: bool | None) -> list[FitT]:
    """Run jobs that share their kernel, data, schedule and progress, as one batch of chains."""
    first = jobs[0]
    saves = first.checkpoint is not None

    def results(run: Run) -> list[FitT]:
        # A run keeps its own plan, for when it is back on a device that suits it.
        parts = replace(run, plan=first.run.plan).split(len(jobs))
        return [job.result(part) for job, part in zip(jobs, parts, strict=True)]

    def save(run: Run) -> None:
        for job, fit in zip(jobs, results(run), strict=True):
            if job.checkpoint is not None:
                job.checkpoint.save(fit, finished=run.sweeps_done == run.schedule.num_sweeps)

    here = first.run_here()
    with ExitStack() as stack:
        for job in jobs:
            if job.checkpoint is not None:
                stack.enter_context(job.checkpoint.held())
        plan = first.model._plan_of(here)
        start, data = prepare(first.model, first.corpus, plan, len(jobs))
        with busy_bar("Start", progress):
            # A list lets go of the first state, so that the driver can free it.
            runs = [replace(Run.join([job.started(data) for job in jobs]), plan=here.plan)]
        run = driver.advance(start, runs.pop(), save=save if saves else None, progress=progress)
    fits = results(run)
    for job, fit in zip(jobs, fits, strict=True):
        if job.checkpoint is not None:
            job.checkpoint.finish(fit)
    fits[0]._warn_after_sampling()
    return fits
