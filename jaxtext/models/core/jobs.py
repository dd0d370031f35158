"""Handing fits to the driver: one at a time, or several settings vmapped together."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.inference import driver
from jaxtext.inference.run import Run
from jaxtext.ops import backend
from jaxtext.storage import PathLike

FitT = TypeVar("FitT")


class Options(NamedTuple):
    """The arguments of ``fit`` that affect the draws."""

    num_chains: int | None = None
    num_sweeps: int | None = None
    burn_in: int | None = None
    thin: int | None = None
    seed: int = 0
    engine: str = "auto"
    kernel: str = "auto"
    num_lanes: int | None = None

    def left_open(self) -> set[str]:
        """The parts of a plan that these leave to the machine, and so to a checkpoint's."""
        if self.kernel not in ("auto", "fused"):
            return set()
        given = {"engine": self.engine != "auto", "num_lanes": self.num_lanes is not None}
        return {"method", "num_shards", *(name for name in given if not given[name])}


@dataclass(frozen=True)
class Job(Generic[FitT]):
    """A checked fit, ready to run. ``run`` has no state until its chains have started."""

    model: Any
    corpus: Corpus
    run: Run
    num_chains: int
    checkpoint: PathLike | None
    result: Callable[[Run], FitT]

    def plan_here(self) -> dict[str, Any]:
        """The plan to run by. The run keeps its own, for when it is back on a device that suits."""
        plan = self.run.plan
        if plan.get("method") != "fused":
            return plan
        here = self.model._plan(self.corpus, Options(self.num_chains, kernel="fused"))
        return plan if here["method"] == "fused" else plan | here

    def started(self, data: Any) -> Run:
        if self.run.state:
            return self.run
        keys = driver.start_keys(self.run.seed, self.num_chains)
        first = self.model._start(keys, self.corpus, data)
        return replace(self.run, state={name: np.asarray(x) for name, x in first.items()})


def sample(jobs: Sequence[Job[Any]], progress: bool | None) -> list[Any]:
    """Run jobs that share their kernel, data, schedule and progress, as one batch of chains."""

    def results(run: Run) -> list[Any]:
        parts = replace(run, plan=first.run.plan).split(len(jobs))
        return [job.result(part) for job, part in zip(jobs, parts, strict=True)]

    def save(run: Run) -> None:
        for job, fit in zip(jobs, results(run), strict=True):
            fit.save(job.checkpoint, overwrite=True)

    first = jobs[0]
    plan = first.plan_here()
    with backend.on_host(required=True) if plan["engine"] == "numba" else nullcontext():
        kernel, data = first.model._prepare(first.corpus, plan)
        data = data if kernel.sharding else jax.device_put(data)
        run = driver.advance(
            kernel,
            data,
            replace(Run.join([job.started(data) for job in jobs]), plan=plan),
            save=None if first.checkpoint is None else save,
            progress=progress,
            num_settings=len(jobs),
        )
    fits = results(run)
    fits[0]._warn_after_sampling()
    return fits
