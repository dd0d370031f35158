"""What a model fills in for its chains to be run."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeAlias

import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.inference import hosted
from jaxtext.inference.plans import Options, Plan, PlanT
from jaxtext.inference.run import Run
from jaxtext.models.core.base import Model
from jaxtext.samplers.host_kernel import HostKernel, HostMoves

if TYPE_CHECKING:
    from jax.typing import ArrayLike
    from jaxtyping import Array

    from jaxtext.samplers.kernel import Kernel

Keys: TypeAlias = "Array | np.ndarray"
"""For each chain, a key of JAX's, or in the numba engine a row of seeds."""
Prepared: TypeAlias = "tuple[Kernel | HostKernel, Any]"


def seeds_of(keys: Keys) -> np.ndarray:
    """A row of seeds for NumPy from each key."""
    if isinstance(keys, np.ndarray):
        return keys
    import jax

    return np.asarray(jax.random.key_data(keys))


def start_keys(run: Run, num_chains: int) -> Keys:
    """What starts each chain, in the run's engine."""
    if run.on_host:
        return hosted.start_seeds(run.seed, num_chains)
    from jaxtext.inference import jitted

    return jitted.start_keys(run.seed, num_chains)


@dataclass(frozen=True)
class Sampler(Model, Generic[PlanT]):
    """The part of a ``SampledModel`` that a job needs."""

    _plan_class: ClassVar[type] = Plan

    def _first_draws(
        self, corpus: Corpus, run: Run, num_chains: int, data: object
    ) -> Mapping[str, "ArrayLike"]:
        """Where the run's chains begin."""
        return self._start(start_keys(run, num_chains), corpus, data)

    def _batch_key(self, plan: PlanT) -> Hashable:
        """Equal for settings whose kernel and data agree, so that they can be vmapped together."""
        return id(self)

    @abstractmethod
    def _plan(self, corpus: Corpus, options: Options) -> PlanT:
        """Settle every choice that affects the draws. A resumed run reuses it."""

    def _plan_of(self, run: Run) -> PlanT:
        return self._plan_class(**run.plan)

    def _kernel_here(self, corpus: Corpus, run: Run, num_chains: int) -> str | None:
        """The kernel to plan for anew, if the run's plan may not suit the devices here."""
        return "fused" if run.plan.get("method") == "fused" else None

    def _check_size(self, corpus: Corpus, plan: PlanT, num_chains: int) -> None:
        """Refuse a job that cannot fit in memory."""

    @abstractmethod
    def _prepare(self, corpus: Corpus, plan: PlanT) -> Prepared:
        """The kernel, and the data that its functions take."""

    def _host_moves(self, corpus: Corpus, plan: PlanT) -> HostMoves | None:
        """What the host does between the sweeps of the JAX engine."""
        return None

    @abstractmethod
    def _start(self, keys: Any, corpus: Corpus, data: Any) -> Mapping[str, "ArrayLike"]:
        """The first draw of each chain, from one key a chain. It may do any work on the host."""

    @abstractmethod
    def _check_run(self, corpus: Corpus, run: Run) -> None:
        """Raise ValueError unless a loaded run's arrays suit these settings and this corpus."""
