"""Handing fits to the driver: one at a time, or several settings vmapped together."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from jaxtext import mapped
from jaxtext._terminal import busy_bar
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference import corpus_files, driver, hosted
from jaxtext.inference.checkpoints import Checkpoint
from jaxtext.inference.memory import check_disk
from jaxtext.inference.plans import Options, Plan
from jaxtext.inference.run import Run
from jaxtext.models.core.base import Fit
from jaxtext.models.core.sampler import Sampler
from jaxtext.ops import backend
from jaxtext.samplers.host_kernel import HostKernel
from jaxtext.samplers.sweep.settings import assignment_dtype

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

    def disk_needs(self) -> list[tuple[Path, float]]:
        """The folders that a large job writes to, and about the most that it adds to each."""
        if not (corpus_files.is_large(self.corpus) and backend.keeps_results()):
            return []
        num_topics = getattr(self.model, "num_topics", 1)
        draw = self.num_chains * self.corpus.num_tokens * assignment_dtype(num_topics).itemsize
        means = self.num_chains * len(self.corpus) * num_topics * 4
        run = (1 + self.run.most_saved_draws()) * draw + means
        # A checkpoint keeps its draws and means while the chains go on. Later, analyses keep
        # each chain's shares in float64.
        working = run + draw + 2 * means * (1 + 2 / self.num_chains)
        needs: list[tuple[Path, float]] = [(mapped.folder(), working)]
        return needs + (self.checkpoint.disk_needs(self.corpus, run) if self.checkpoint else [])

    def run_here(self) -> Run:
        """The run, with another kernel in its plan if its own does not suit the devices here."""
        kernel = self.model._kernel_here(self.corpus, self.run, self.num_chains)
        if kernel is None:
            return self.run
        here = self.model._plan(self.corpus, Options(self.num_chains, kernel=kernel))
        if here.method == self.run.plan["method"] == "fused":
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
    check_disk(
        (need for job in jobs for need in job.disk_needs()),
        "run fewer chains, or put the checkpoint and the folder in TMPDIR on a larger disk",
    )
    with ExitStack() as stack:
        for job in jobs:
            if job.checkpoint is not None:
                stack.enter_context(job.checkpoint.held())
        plan = first.model._plan_of(here)
        with busy_bar("Start", progress):
            start, data = prepare(first.model, first.corpus, plan, len(jobs))
            # A list lets go of the first state, so that the driver can free it.
            runs = [replace(Run.join([job.started(data) for job in jobs]), plan=here.plan)]
        run = driver.advance(
            start,
            runs.pop(),
            save=save if saves else None,
            corpus_bytes=corpus_files.size(first.corpus)
            if saves and backend.keeps_results()
            else 0,
            progress=progress,
        )
    fits = results(run)
    for job, fit in zip(jobs, fits, strict=True):
        if job.checkpoint is not None:
            job.checkpoint.finish(fit)
    fits[0]._warn_after_sampling()
    return fits
