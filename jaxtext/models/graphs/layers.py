"""What GraphLDA and hLDA share: a path for each document, through the slots of a layered graph.

Slot 0 is the root, and then come ``width`` slots for each layer below it.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from jaxtext._checks import check_count
from jaxtext._warnings import warn
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.memory import check_memory
from jaxtext.inference.plans import Options, PlanT
from jaxtext.inference.run import Arrays
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.sampled import FitT
from jaxtext.models.graphs.base import GraphModel
from jaxtext.ops import backend
from jaxtext.ops.tables import normalised

MAX_DEPTH = 10
MAX_WIDTH = 1000


@dataclass(frozen=True)
class LayeredModel(GraphModel[FitT, PlanT]):
    """A model of ``depth`` layers, the root included, each with at most ``width`` nodes."""

    depth: int = 3
    width: int = 25
    _default_sweeps: ClassVar[int] = 100
    _default_chains: ClassVar[int] = 2

    def __post_init__(self) -> None:
        check_count("depth", self.depth, minimum=2, maximum=MAX_DEPTH)
        check_count("width", self.width, maximum=MAX_WIDTH)

    @property
    def _depths(self) -> np.ndarray:
        """The depth of each slot."""
        return np.r_[0, np.repeat(np.arange(1, self.depth), self.width)]

    def _engine(self, options: Options, prefer_numba: bool = True) -> str:
        if options.kernel != "auto" or options.num_lanes is not None:
            name = type(self).__name__
            raise ValueError(
                f"{name} has one kernel in each engine: leave out kernel and num_lanes."
            )
        if options.engine != "auto":
            return options.engine
        return "numba" if prefer_numba and backend.alone_on_cpu() else "jax"

    def _check_size(self, corpus: Corpus, plan: PlanT, num_chains: int) -> None:
        cells = (corpus.num_words + len(corpus)) * (len(self._depths) - 1)
        advice = "run fewer chains, lower width, or prune the vocabulary with min_count"
        chains = {"per_chain": 24 * cells + 16 * corpus.num_tokens, "num_chains": num_chains}
        check_memory(16 * corpus.num_tokens, advice, **chains, on_host=plan.engine == "numba")

    def _warn_about(self, fit: Any) -> None:
        """If the described chain ends with no free slot in some layer."""
        paths, named = fit._run.state["paths"][fit._chain], list(fit._topics.outline.names)
        taken = np.union1d(paths[paths >= 0], named).astype(int)
        if len(full := np.flatnonzero(np.bincount(self._depths[taken])[1:] == self.width) + 1):
            warn(
                f"The layer at depth {' and '.join(map(str, full))} is full: all {self.width} "
                "nodes are in use, so no further concept can appear there. Raise width."
            )

    def _check_paths(self, corpus: Corpus, draw: Arrays, num_chains: int) -> None:
        """Refuse loaded paths that are not paths, or tokens that are off them."""
        paths, levels, on_path = draw["paths"], draw["levels"], draw["paths"] >= 0
        shape = num_chains, len(corpus), self.depth
        check_stored(paths + 1, shape, below=len(self._depths) + 1, name="a path")
        check_stored(levels, (num_chains, corpus.num_tokens), below=self.depth, name="a level")
        if not (
            on_path[..., 0].all()
            and (on_path[..., 1:] <= on_path[..., :-1]).all()
            and (self._depths[paths] == np.arange(self.depth))[on_path].all()
            and (levels < on_path.sum(-1)[:, corpus.docs]).all()
        ):
            raise ValueError("a path is broken")

    @abstractmethod
    def _counts(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        """Slots x words in one draw."""

    def _path_statistics(
        self, corpus: Corpus, draw: Arrays, beta: np.ndarray | float, weights: np.ndarray
    ) -> Arrays:
        """The label-free sites that both programs have, from documents x depths level weights."""
        paths, topics = draw["paths"], normalised(self._counts(corpus, draw) + beta)
        same = (paths[:, None] == paths) & (paths >= 0)
        return {
            "root_topic": topics[0],
            "doc_word": np.einsum("dj,djw->dw", weights, topics[paths]),
            "shared_node": same[np.triu_indices(len(paths), 1)][:, 1:],
        }


def check_switch(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, bool | np.bool_):
            raise ValueError(f"{name} must be True or False, not {value!r}.")


def geometric(depth: int, taus: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """GraphLDA's level weights, from ... x 1 taus and each path's last depth: ... x depths."""
    steps_back = ends[..., None] - np.arange(depth)
    weights = (1 - taus) ** steps_back.clip(0) * (steps_back >= 0)
    return weights / weights.sum(-1, keepdims=True)


def option_counts(paths: np.ndarray, width: int) -> np.ndarray:
    """Slots x options: the paths that go on to each slot of the next layer, and then that end."""
    counts = np.zeros((1 + (paths.shape[1] - 1) * width, width + 1), np.int32)
    onward = np.pad(paths[:, 1:], ((0, 0), (0, 1)), constant_values=-1)
    np.add.at(counts, (paths, np.where(onward < 0, width, (onward - 1) % width)), paths >= 0)
    return counts
