"""Every choice that affects a run's draws, settled before it starts and stored with it."""

from dataclasses import dataclass, fields
from typing import NamedTuple, TypeVar

from jaxtext.storage import Record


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
    start: str | None = None

    def left_open(self) -> set[str]:
        """The parts of a plan that these leave to the machine, and so to a checkpoint's."""
        start = {"earlier_defaults", *["start"] * (self.start is None)}
        given = {"engine": self.engine != "auto", "num_lanes": self.num_lanes is not None}
        if self.kernel == "sharded":
            return {"num_shards", *start, *["num_lanes"] * (not given["num_lanes"])}
        if self.kernel not in ("auto", "fused"):
            return start
        return {"method", "num_shards", *start, *(name for name in given if not given[name])}


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The fields are a run file's keys, and hold JSON. A field added later needs a default."""

    engine: str = "jax"

    def to_record(self) -> Record:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class LanePlan(Plan):
    """``num_lanes`` tokens or sentences are updated at once."""

    num_lanes: int


@dataclass(frozen=True, kw_only=True)
class SweepPlan(LanePlan):
    """The plan of a model that runs on the shared token sweep.

    Attributes:
        method: The kernel of that sweep.
        num_shards: The devices over which the corpus was split when the run began.
        update_priors_every: Sweeps between updates of the priors; 0 keeps them fixed.
        start: "pooled", "random" or "update"; or "shared", for format 2's pooled start, in which
            chain 0 shared members with the others.
        first_burn_in: If the run chooses its own length, the burn-in that it began with.
        earlier_defaults: True if the run began in format 1 or 2.
    """

    method: str
    num_shards: int = 1
    update_priors_every: int = 0
    start: str | None = None
    first_burn_in: int | None = None
    earlier_defaults: bool | None = None


PlanT = TypeVar("PlanT", bound=Plan)
