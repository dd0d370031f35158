"""Handing fits to the driver: one at a time, or several settings vmapped together."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import jax
import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.inference import driver
from jaxtext.inference.run import Run
from jaxtext.models.core.checkpoints import Checkpoint
from jaxtext.models.core.plans import Options
from jaxtext.ops import backend

if TYPE_CHECKING:
    from jaxtext.models.core.sampled import SampledFit, SampledModel

FitT = TypeVar("FitT", bound="SampledFit[Any]")


@dataclass(frozen=True)
class Job(Generic[FitT]):
    """A checked fit, ready to run. ``run`` has no state until its chains have started."""

    model: "SampledModel[FitT, Any]"
    corpus: Corpus
    run: Run
    num_chains: int
    checkpoint: Checkpoint | None
    result: Callable[[Run], FitT]

    def batch_key(self) -> Hashable:
        """Equal for jobs that ``sample`` can take together."""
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
        return replace(self.run, plan=here.to_record())

    def started(self, data: object) -> Run:
        if self.run.state:
            return self.run
        keys = driver.start_keys(self.run.seed, self.num_chains)
        first = self.model._start(keys, self.corpus, data)
        return replace(self.run, state={name: np.asarray(x) for name, x in first.items()})


def sample(jobs: Sequence[Job[FitT]], progress: bool | None) -> list[FitT]:
    """Run jobs that share their kernel, data, schedule and progress, as one batch of chains."""
    first = jobs[0]

    def results(run: Run) -> list[FitT]:
        # A run keeps its own plan, for when it is back on a device that suits it.
        parts = replace(run, plan=first.run.plan).split(len(jobs))
        return [job.result(part) for job, part in zip(jobs, parts, strict=True)]

    def save(run: Run) -> None:
        for job, fit in zip(jobs, results(run), strict=True):
            if job.checkpoint is not None:
                job.checkpoint.save(fit, finished=fit.finished)

    here = first.run_here()
    with ExitStack() as stack:
        for job in jobs:
            if job.checkpoint is not None:
                stack.enter_context(job.checkpoint.held())
        if here.on_host:
            stack.enter_context(backend.on_host(required=True))
        kernel, data = first.model._prepare(first.corpus, first.model._plan_of(here))
        data = data if kernel.sharding else jax.device_put(data)
        run = driver.advance(
            kernel,
            data,
            replace(Run.join([job.started(data) for job in jobs]), plan=here.plan),
            save=None if first.checkpoint is None else save,
            progress=progress,
            num_settings=len(jobs),
        )
    fits = results(run)
    for job, fit in zip(jobs, fits, strict=True):
        if job.checkpoint is not None:
            job.checkpoint.finish(fit)
    fits[0]._warn_after_sampling()
    return fits
