"""The one loop that runs every model's chains."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Protocol

import numpy as np

from jaxtext._terminal import busy_bar, deferred_interrupt, progress_bar
from jaxtext.inference import stopping
from jaxtext.inference.run import Arrays, Run

CHECKPOINT_SECONDS = 60.0
_BLOCK_SECONDS = 0.5
# The sweeps between checkpoints take this many times as long as one, which keeps those under 5%.
_SWEEPING_PER_SAVING = 25
# For the first checkpoint, whose time is not yet known.
_BYTES_PER_SECOND = 2e8


class Engine(Protocol):
    """A run's chains, with their running means, wherever they are kept."""

    leading: bool
    """Whether this is the process that shows progress and saves."""

    def agree(self, *numbers: int) -> list[int]:
        """The largest of each number over the processes that share the run."""

    def sweep(self, first: int, stop: int) -> None:
        """Take every chain through sweeps ``first`` to ``stop - 1``."""

    def traces(self) -> Arrays:
        """Each chain's log joint and other label-free numbers."""

    def average(self, num_draws: int) -> None:
        """Take the current states into the means, which are then of this many draws."""

    def mean(self, name: str) -> np.ndarray:
        """A copy of one running mean."""

    def draws(self) -> Arrays:
        """Each chain's draw."""

    def result(self, last: bool) -> tuple[Arrays, Arrays]:
        """The draws and the means. The ``last`` call may let go of the states to save memory."""


class _Chains:
    """A run in progress."""

    def __init__(self, engine: Engine, run: Run) -> None:
        # The engine has the state now. Only its size is still needed.
        sizes = {name: np.broadcast_to(x.flat[:1], x.shape) for name, x in run.state.items()}
        self.engine, self.origin = engine, replace(run, state=sizes, means={}, saved_draws=())
        self.traces = {name: list(trace.T) for name, trace in run.traces.items()}
        self.saved = dict(zip(run.saved_draw_numbers(run.num_draws), run.saved_draws, strict=True))
        self.sweeps_done = run.sweeps_done

    def sweep_to(self, stop: int) -> None:
        self.engine.sweep(self.sweeps_done, stop)
        self.sweeps_done = stop

    def record(self) -> None:
        for name, value in self.engine.traces().items():
            self.traces.setdefault(name, []).append(value)
        schedule = self.origin.schedule
        if schedule.max_burn_in and schedule.num_draws(self.sweeps_done):
            schedule = stopping.after_burn_in(schedule, *self._log_joint())
            self.origin = replace(self.origin, schedule=schedule)
        if (num_draws := schedule.num_draws(self.sweeps_done)) == 0:
            return
        self.engine.average(num_draws)
        numbers = self.origin.saved_draw_numbers(num_draws)
        self.saved = {number: draw for number, draw in self.saved.items() if number in numbers}
        if num_draws - 1 in numbers:
            self.saved[num_draws - 1] = self.engine.draws()
        if schedule.max_draws and num_draws == schedule.num_draws(schedule.num_sweeps):
            mean = {"topic_word": self.engine.mean("topic_word")}
            moved = stopping.movement(mean, self.origin.pending)
            schedule = stopping.after_last_draw(schedule, *self._log_joint(), moved)
            pending = mean if schedule.max_draws else None
            self.origin = replace(self.origin, schedule=schedule, pending=pending)

    def _log_joint(self) -> tuple[np.ndarray, int]:
        """Its trace, and the number of tokens. Only topic models choose their own length."""
        return np.transpose(self.traces["log_joint"]), self.origin.state["assignments"].shape[1]

    def snapshot(self, *, last: bool = False) -> Run:
        """The run so far."""
        num_draws = self.origin.schedule.num_draws(self.sweeps_done)
        traces = {
            name: np.array(values, np.float64).reshape(-1, self.origin.num_chains).T
            for name, values in self.traces.items()
        }
        if num_draws:
            scores = traces["log_joint"][:, -num_draws:].mean(1)
        else:
            scores = self.engine.traces()["log_joint"]
        state, means = self.engine.result(last)
        return replace(
            self.origin,
            state=state,
            sweeps_done=self.sweeps_done,
            means=means,
            traces=traces,
            saved_draws=tuple(self.saved.values()),
            scores=scores,
        )


class _Writer(ThreadPoolExecutor):
    """Saves one snapshot at a time, while the chains go on."""

    def __init__(self, save: Callable[[Run], object] | None, first_bytes: float) -> None:
        super().__init__(1)
        self._save = save
        self._latest: Future[None] | None = None
        self._pause(first_bytes // _BYTES_PER_SECOND)

    def _pause(self, saving_seconds: float) -> None:
        seconds = max(CHECKPOINT_SECONDS, _SWEEPING_PER_SAVING * saving_seconds)
        self._due_at = time.monotonic() + seconds

    def due(self) -> bool:
        if time.monotonic() >= self._due_at:
            self.wait()  # A save that ends puts off the next.
        return self._save is not None and time.monotonic() >= self._due_at

    def wait(self) -> None:
        if self._latest:
            self._latest.result()

    def write(self, snapshot: Callable[[], Run]) -> None:
        began = time.monotonic()
        run = snapshot()  # Every process takes part in this, though only one saves.
        self._pause(time.monotonic() - began)

        def timed(save: Callable[[Run], object]) -> None:
            save(run)
            self._pause(time.monotonic() - began)

        if self._save:
            self._latest = self.submit(timed, self._save)


def advance(
    start: Callable[[Run], Engine],
    run: Run,
    *,
    save: Callable[[Run], object] | None = None,
    corpus_bytes: int = 0,
    progress: bool | None = None,
) -> Run:
    """Run to the end of the schedule, or until Ctrl-C.

    Random numbers follow the chain and the sweep alone, so where the work is cut into blocks,
    saved or stopped has no effect on the draws.

    Args:
        start: Gives the run's chains to an engine.
        run: Where the chains stand.
        save: Called with the run about once a minute, or less often if that is slow, beside the
            sweeps, and at the end.
        corpus_bytes: What the first save writes beside the run.
        progress: Whether to show a bar; by default, only on a terminal.
    """
    with deferred_interrupt() as interrupt:
        with busy_bar("Start", progress):
            chains = _Chains(start(run), run)
        run, leading = chains.origin, chains.engine.leading
        first_bytes = corpus_bytes + sum(array.nbytes for array in run.state.values())
        bar = progress_bar(run.sweeps_done, run.schedule.num_sweeps, leading and progress)
        with bar as report, _Writer(save if leading else None, first_bytes) as writer:
            _sweep(chains, writer, interrupt.is_set, report)
            writer.wait()
        with busy_bar("Saving" if save else "Finish", leading and progress):
            run = chains.snapshot(last=True)
            if save and leading:
                save(run)
    return run


def _sweep(
    chains: _Chains, writer: _Writer, interrupted: Callable[[], bool], report: Callable[..., None]
) -> None:
    """Go on in blocks that are short enough for Ctrl-C, checkpoints and progress."""
    block, first = 1, chains.sweeps_done
    while (done := chains.sweeps_done) < (schedule := chains.origin.schedule).num_sweeps:
        block, due, stopped = chains.engine.agree(block, writer.due(), interrupted())
        if stopped:
            break
        if due and done > first:
            writer.write(chains.snapshot)
        traced = schedule.next_traced(done)
        stop, began = min(done + block, traced, schedule.num_sweeps), time.monotonic()
        chains.sweep_to(stop)
        seconds = max(time.monotonic() - began, 1e-6)
        block = max(1, int((stop - done) * _BLOCK_SECONDS / seconds))
        if stop == traced:
            chains.record()
        report(stop, chains.origin.schedule.num_sweeps)
