"""The schedule of a run, and all that its chains have produced so far."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from operator import itemgetter
from typing import Self

import numpy as np

from jaxtext._checks import check_count
from jaxtext.samplers.host_kernel import Arrays
from jaxtext.storage import Record

MAX_SAVED_DRAWS = 8
# Half as many are kept of a chain whose draws are larger than this.
_LARGE_DRAW_BYTES = 2**20


@dataclass(frozen=True)
class Schedule:
    """Which sweeps, counted from 1, are recorded.

    Every ``thin``-th sweep is traced, in step with the first one after burn-in. Those after
    burn-in are the draws. With a ``max_burn_in`` or ``max_draws``, the driver lengthens that part
    as it sees the need.
    """

    num_sweeps: int
    burn_in: int
    thin: int
    max_burn_in: int | None = None
    max_draws: int | None = None

    def __post_init__(self) -> None:
        check_count("num_sweeps", self.num_sweeps)
        check_count("burn_in", self.burn_in, minimum=0)
        check_count("thin", self.thin)
        check_count("max_burn_in", self.max_burn_in or 0, minimum=0)
        check_count("max_draws", self.max_draws or 0, minimum=0)

    @classmethod
    def resolve(cls, num_sweeps: int, burn_in: int | None, thin: int | None) -> Self:
        """Fill in the defaults. Thinning follows burn-in, not length, so runs can be extended."""
        check_count("num_sweeps", num_sweeps)
        burn_in = num_sweeps // 2 if burn_in is None else burn_in
        check_count("burn_in", burn_in, minimum=0)
        return cls(num_sweeps, burn_in, min(max(burn_in // 10, 1), 10) if thin is None else thin)

    def traced(self, sweeps_done: int) -> range:
        """The sweeps traced so far."""
        return range(self.burn_in % self.thin + 1, sweeps_done + 1, self.thin)

    def next_traced(self, sweeps_done: int) -> int:
        return sweeps_done + 1 + (self.burn_in - sweeps_done) % self.thin

    def num_draws(self, sweeps_done: int) -> int:
        return len(range(self.burn_in + 1, sweeps_done + 1, self.thin))


@dataclass(frozen=True, eq=False)
class Run:
    """The chains between sweeps, on the host. Every array has the chain as its first axis.

    Attributes:
        seed: The root of every key.
        schedule: What was asked for.
        plan: The engine, kernel and partition, as JSON.
        state: Each chain's latest draw.
        sweeps_done: Less than the schedule's length if the run was stopped.
        means: Running means over the draws; of the latest state, while there are none.
        traces: Label-free quantities, chains x traced sweeps. ``log_joint`` is always one.
        saved_draws: Whole draws, as ``saved_draw_numbers`` lists them.
        scores: Each chain's mean log joint, over the same sweeps as ``means``.
        pending: What only an unfinished run needs, with axes of its own: the ``topic_word`` with
            which the means will next be compared.
    """

    seed: int
    schedule: Schedule
    plan: Record
    state: Arrays
    sweeps_done: int = 0
    means: Arrays = field(default_factory=dict)
    traces: Arrays = field(default_factory=dict)
    saved_draws: tuple[Arrays, ...] = ()
    scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    pending: Arrays | None = None

    def __post_init__(self) -> None:
        for array in self._arrays():
            array.flags.writeable = False

    def _arrays(self) -> list[np.ndarray]:
        groups = self.state, self.means, self.traces, *self.saved_draws
        return [array for group in groups for array in group.values()]

    @property
    def num_chains(self) -> int:
        return len(next(iter(self.state.values())))

    @property
    def on_host(self) -> bool:
        """Whether the chains run on this host's cores, whatever devices there are."""
        return self.plan["engine"] == "numba"

    @property
    def num_draws(self) -> int:
        return self.schedule.num_draws(self.sweeps_done)

    @property
    def draws(self) -> tuple[Arrays, ...]:
        """The saved draws, or the latest state if the run has not left burn-in."""
        return self.saved_draws or (self.state,)

    @property
    def best_chain(self) -> int:
        """The chain with the highest mean log joint; after a pooled start, 0, which saw most."""
        return 0 if self.plan.get("start") in ("pooled", "shared") else int(self.scores.argmax())

    def means_of(self, chain: int) -> Arrays:
        return {name: mean[chain] for name, mean in self.means.items()}

    def draws_of(self, chain: int) -> list[Arrays]:
        return [{name: array[chain] for name, array in draw.items()} for draw in self.draws]

    def saved_draw_numbers(self, num_draws: int) -> range:
        """Which draws, counted from 0, are kept whole: a few, evenly spaced."""
        large = sum(array[0].nbytes for array in self.state.values()) > _LARGE_DRAW_BYTES
        stride = 1
        while num_draws > stride * (MAX_SAVED_DRAWS // (1 + large)):
            stride *= 2
        return range(0, num_draws, stride)

    def most_saved_draws(self) -> int:
        """Of large draws, at any time until the run ends."""
        schedule = self.schedule
        return min(
            schedule.max_draws or schedule.num_draws(schedule.num_sweeps), MAX_SAVED_DRAWS // 2
        )

    def kept_traces(self) -> Arrays:
        """The traces after burn-in."""
        first = len(self.schedule.traced(self.sweeps_done)) - self.num_draws
        return {name: trace[:, first:] for name, trace in self.traces.items()}

    @classmethod
    def join(cls, runs: Sequence[Self]) -> Self:
        """The chains of runs that have come equally far, side by side."""
        if len(runs) == 1:
            return runs[0]
        return runs[0]._by_chain(lambda *arrays: np.concatenate(arrays), runs)

    def split(self, num_runs: int) -> list[Self]:
        """The reverse of ``join``."""
        size = self.num_chains // num_runs
        parts = (slice(first, first + size) for first in range(0, self.num_chains, size))
        return [self._by_chain(itemgetter(part), [self]) for part in parts]

    def _by_chain(self, function: Callable[..., np.ndarray], runs: Sequence[Self]) -> Self:
        """With each array replaced by a function of the runs' own."""

        def each(*groups: Arrays) -> Arrays:
            return {name: function(*(group[name] for group in groups)) for name in groups[0]}

        return replace(
            self,
            state=each(*(run.state for run in runs)),
            means=each(*(run.means for run in runs)),
            traces=each(*(run.traces for run in runs)),
            saved_draws=tuple(map(each, *(run.saved_draws for run in runs))),
            scores=function(*(run.scores for run in runs)),
        )

    def to_record(self) -> Record:
        record = {item.name: getattr(self, item.name) for item in fields(self)}
        if not self.pending:
            del record["pending"]
        schedule = {name: x for name, x in asdict(self.schedule).items() if x is not None}
        return record | {"schedule": schedule}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """Rebuild a run, checking that its parts agree."""
        schedule, saved_draws = Schedule(**record["schedule"]), tuple(record["saved_draws"])
        run = replace(cls(**record), schedule=schedule, saved_draws=saved_draws)
        check_count("seed", run.seed, minimum=0, maximum=2**32 - 1)
        check_count("sweeps_done", run.sweeps_done, minimum=0, maximum=schedule.num_sweeps)
        trace_shape = run.num_chains, len(schedule.traced(run.sweeps_done))
        shapes = {name: array.shape for name, array in run.state.items()}
        if (
            any(len(array) != run.num_chains for array in (*run._arrays(), run.scores))
            or any(trace.shape != trace_shape for trace in run.traces.values())
            or len(saved_draws) != len(run.saved_draw_numbers(run.num_draws))
            or any({name: a.shape for name, a in draw.items()} != shapes for draw in saved_draws)
        ):
            raise ValueError("its chains disagree with its schedule")
        return run
