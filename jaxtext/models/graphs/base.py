"""What the three models of a graph share, and what their fits make of a run."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Protocol

import numpy as np
from scipy.optimize import linear_sum_assignment

from jaxtext._checks import check_count
from jaxtext._warnings import warn
from jaxtext.analysis.alignment import GOOD_OVERLAP
from jaxtext.analysis.curation import Curation
from jaxtext.analysis.topics import Chain
from jaxtext.corpus.corpus import Corpus, document_words
from jaxtext.inference.memory import check_memory
from jaxtext.inference.plans import Options, PlanT
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.generation import draw_from_rows, with_words
from jaxtext.models.core.sampled import FitT, SampledModel
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.models.graphs.nodes import NewDocuments, Nodes, Outline
from jaxtext.ops import backend
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.tables import normalised

MAX_DEPTH = 10
MAX_WIDTH = 1000


class Scorer(Protocol):
    def score(self, words: np.ndarray, method: str, seen: int) -> float:
        """The log probability of a document's words past the first ``seen``."""


@dataclass(frozen=True)
class GraphModel(SampledModel[FitT, PlanT]):
    """A model whose topics are the nodes of a rooted graph."""

    @abstractmethod
    def _outline(self, corpus: Corpus, run: Run, chains: Sequence[int]) -> Outline:
        """The first chain's graph, with probabilities over all these chains."""

    @abstractmethod
    def _place(self, nodes: Nodes, corpus: Corpus) -> NewDocuments:
        """New documents on the graph, in its node numbers."""

    @abstractmethod
    def _scorer(self, corpus: Corpus, draw: Arrays, means: Arrays | None) -> Scorer:
        """The whole model for a new document, unused nodes included.

        It is that of a chain's means, with its last draw, or else of the draw alone.
        """


def nodes_of(fit: TopicFit[Any]) -> Nodes:
    model: GraphModel[Any, Any] = fit.model
    corpus, run, chosen = fit.corpus, fit._run, fit._chosen_chain
    first = run.best_chain if chosen is None else chosen
    pooled = sorted(fit._pooled_chains, key=lambda chain: chain != first)
    outlines = {c: model._outline(corpus, run, pooled if c == first else [c]) for c in pooled}

    def chain(number: int) -> Chain:
        slots, means = outlines[number].slots, run.means_of(number)
        topic_word = normalised(means["counts"][slots].astype(np.float64) + means["beta"])
        doc_topic = normalised(means["doc_topic"][:, slots].astype(np.float64) + 1e-300)
        return Chain(topic_word, doc_topic, corpus.lengths @ doc_topic / corpus.num_tokens)

    plain = Curation.plain(first, len(outlines[first].slots))
    return Nodes(
        corpus=corpus,
        chains={number: chain(number) for number in pooled},
        curation=replace(plain, names=(fit._curation or plain).names),
        outline=outlines[first],
        means=run.means_of(first),
        place=model._place,
    )


def log_likelihoods(
    fit: TopicFit[Any], corpus: Corpus, method: str, seen: np.ndarray, by_draw: bool
) -> Iterator[np.ndarray]:
    def score(scorer: Scorer, doc: int) -> float:
        words = document_words(corpus, doc)
        return scorer.score(words, method, seen[doc]) if len(words) > seen[doc] else 0.0

    for chain in fit._pooled_chains:
        draws = fit._run.draws_of(chain)
        means = None if by_draw else precise(fit._run.means_of(chain))
        for draw in draws if by_draw else draws[-1:]:
            scorer = fit.model._scorer(fit.corpus, draw, means)
            yield np.array(for_each(partial(score, scorer), len(corpus)))


def precise(means: Arrays) -> Arrays:
    return {name: mean.astype(np.float64) for name, mean in means.items()}


def new_words(
    corpus: Corpus, shapes: np.ndarray, slots: np.ndarray, rng: np.random.Generator
) -> Corpus:
    """Draw topics from slots x words Dirichlets, and a word from each token's slot."""
    return with_words(corpus, draw_from_rows(rng, dirichlet_rows(rng, shapes), slots))


def check_means(run: Run, corpus: Corpus, num_slots: int, **shapes: tuple[int, ...]) -> None:
    """Refuse loaded running means of the wrong shapes, or below zero."""
    common = {"counts": (num_slots, corpus.num_words), "doc_topic": (len(corpus), num_slots)}
    for name, shape in (common | {"beta": ()} | shapes).items():
        check_stored(run.means[name], (run.num_chains, *shape), name=name)
        if run.means[name].min(initial=0) < 0:
            raise ValueError(f"{name} is negative")


@dataclass(frozen=True)
class LayeredModel(GraphModel[FitT, PlanT]):
    """A model of ``depth`` layers, the root included, each with at most ``width`` nodes.

    Each document has a path through the slots: slot 0 is the root, and then come ``width`` slots
    for each layer below it. GraphLDA and hLDA share this.
    """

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

    def _engine(self, options: Options) -> str:
        """numba even beside a GPU, where the JAX engine is not known to be faster."""
        if options.kernel != "auto" or options.num_lanes is not None:
            name = type(self).__name__
            raise ValueError(
                f"{name} has one kernel in each engine: leave out kernel and num_lanes."
            )
        if options.engine != "auto":
            return options.engine
        return "numba" if backend.alone() else "jax"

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


def in_order(
    slots: set[int], depths: np.ndarray, paths: np.ndarray, first: Sequence[int] = ()
) -> np.ndarray:
    """These slots, from the root down and the largest first, after any already numbered."""
    sizes = np.bincount(paths[paths >= 0], minlength=len(depths))
    rest = sorted(slots - set(first), key=lambda slot: (depths[slot], -sizes[slot], slot))
    return np.array([*first, *rest])


def by_child(options: np.ndarray, width: int) -> np.ndarray:
    """Parents x children, from slots x options."""
    table = np.zeros((len(options), len(options)))
    parents = np.arange(len(options) - width)[:, None]
    first_children = 1 + (parents + width - 1) // width * width
    table[parents, first_children + np.arange(width)] = options[:-width, :width]
    return table


def match_slots(paths: np.ndarray, others: np.ndarray, size: int) -> np.ndarray:
    """For each slot, the one that another set of paths has in its place, or -1.

    Slots are paired one to one if they share half of their documents, at one depth if possible.
    """
    cells = (paths[:, 1:, None] + 1) * np.int64(size + 1) + others[:, None, 1:] + 1
    shared = np.bincount(cells.ravel(), minlength=(size + 1) ** 2).reshape(size + 1, -1)[1:, 1:]
    ours, theirs = (np.bincount(own[own >= 0], minlength=size) for own in (paths, others))
    overlap = 2 * shared / (ours[:, None] + theirs).clip(1)
    overlap[0, 0] = 1
    depths = np.zeros((2, size + 1))
    depths[0, paths] = depths[1, others] = np.arange(paths.shape[1])
    gains = (overlap + (depths[0, :-1, None] == depths[1, :-1])) * (overlap >= GOOD_OVERLAP)
    rows, columns = linear_sum_assignment(gains, maximize=True)
    return np.where(overlap[rows, columns] >= GOOD_OVERLAP, columns, -1)


def across_chains(
    run: Run, chains: Sequence[int], paths_of: Callable[[int], np.ndarray], width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each edge, as slots x slots, and of each document's last node.

    Both are means over the chains, for the first one's graph. One that lacks a node counts as 0.
    """
    paths, means, edges, ends = paths_of(chains[0]), run.means, [], []
    for chain in chains:
        used, size = by_child(means["used"][chain], width), means["used"].shape[1]
        own = chain == chains[0]
        slots = np.arange(size) if own else match_slots(paths, paths_of(chain), size)
        edges.append(np.pad(used, (0, 1))[np.ix_(slots, slots)])
        last = slots[paths.max(1)]
        ends.append(means["ends"][chain][np.arange(len(paths)), last] * (last >= 0))
    return np.mean(edges, 0), np.mean(ends, 0, float)
