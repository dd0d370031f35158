"""Hierarchical LDA: a tree of topics under the nested Chinese restaurant process."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from jaxtext._checks import check_choice, check_prior
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.plans import Options, Plan
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.generation import Program, draw_from_rows, sample_rows
from jaxtext.models.core.methods import method
from jaxtext.models.core.sampler import Keys, Prepared, seeds_of
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.models.graphs import base
from jaxtext.models.graphs.nodes import NewDocuments, Nodes, Outline, edge_counts
from jaxtext.models.graphs.path_mixture import MAX_EXACT_STICKS, PathMixture, enumerate_paths
from jaxtext.models.graphs.start.tree import first_tree
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.tables import count_pairs, normalised
from jaxtext.samplers.graphs import cpu_hlda
from jaxtext.samplers.host_kernel import HostMoves

_HOST_EVERY = 10


def _sorted_words(corpus: Corpus) -> np.ndarray:
    """The tokens' words in the order that draws use: sorted within each document."""
    counts = corpus.counts()
    return np.repeat(counts.indices.astype(np.int32), counts.data)


def _broken_sticks(sticks: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Rows x depths: each depth takes its stick's share of what is left. All paths are whole."""
    ones = np.ones((len(sticks), 1))
    return np.hstack([sticks, ones]) * np.hstack([ones, 1 - sticks]).cumprod(1)


@dataclass(frozen=True)
class HLDA(base.LayeredModel["HLDAFit", Plan]):
    """Hierarchical LDA (Blei, Griffiths, Jordan and Tenenbaum, 2003), by exact Gibbs sampling.

    Every document follows a path from the root to a leaf. Labels are not used.

    Attributes:
        depth: The number of layers, the root included.
        width: The most nodes in a layer. While no layer is full it has no effect.
        alpha: Prior count per level in a document.
        beta: Prior count per word in a topic; smaller gives sharper topics, and more of them.
        gamma: The restaurants' concentration; larger gives more branches.
    """

    width: int = 64
    _: KW_ONLY
    alpha: float = 1.0
    beta: float = 0.1
    gamma: float = 1.0

    _name: ClassVar[str] = "hlda"
    _plan_class: ClassVar = Plan

    def __post_init__(self) -> None:
        super().__post_init__()
        check_prior(alpha=self.alpha, beta=self.beta, gamma=self.gamma)

    def _plan(self, corpus: Corpus, options: Options) -> Plan:
        return Plan(engine=self._engine(options))

    def _prepare(self, corpus: Corpus, plan: Plan) -> Prepared:
        priors = float(self.alpha), float(self.beta), float(self.gamma)
        if plan.engine == "numba":
            tokens = _sorted_words(corpus), corpus.offsets.astype(np.int64)
            sizes = corpus.num_words, int(self.width)
            return cpu_hlda.KERNEL, cpu_hlda.Data(*tokens, *sizes, *priors)
        from jaxtext.samplers.graphs import bags, hlda, levels

        layout = levels.Tokens(_sorted_words(corpus), corpus.docs), bags.make_bags(corpus.counts())
        alpha, beta, gamma = map(np.float32, priors)
        return hlda.KERNEL, hlda.Data(
            *layout, alpha, beta, gamma, int(self.width), corpus.num_words
        )

    def _host_moves(self, corpus: Corpus, plan: Plan) -> HostMoves:
        _, data = self._prepare(corpus, Plan(engine="numba"))
        return HostMoves(cpu_hlda.KERNEL, data, _HOST_EVERY)

    def _start(self, keys: Keys, corpus: Corpus, data: object) -> Arrays:
        counts, seeds = corpus.counts(), seeds_of(keys)

        def start(chain: int) -> tuple[np.ndarray, np.ndarray]:
            return first_tree(np.random.default_rng(seeds[chain]), counts, self.depth, self.width)

        paths, levels = zip(*for_each(start, len(seeds), corpus.num_tokens), strict=True)
        return {"paths": np.stack(paths), "levels": np.stack(levels)}

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        check_choice("engine", self._plan_of(run).engine, ("numba", "jax"))
        slots = len(self._depths)
        for draw in (run.state, *run.saved_draws):
            check_stored(draw["paths"], (run.num_chains, len(corpus), self.depth), below=slots)
            self._check_paths(corpus, draw, run.num_chains)
        base.check_means(run, corpus, slots, ends=(len(corpus), slots), used=(slots, self.width))

    def _counts(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        nodes = draw["paths"][corpus.docs, draw["levels"]]
        return count_pairs(nodes, _sorted_words(corpus), (len(self._depths), corpus.num_words))

    def _level_shapes(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        """Documents x depths: the Dirichlet of the level weights, given one draw."""
        return count_pairs(corpus.docs, draw["levels"], (len(corpus), self.depth)) + self.alpha

    def _steps(self, paths: np.ndarray) -> np.ndarray:
        """Parents x children: where one more document goes, if it opens no branch."""
        counts = base.by_child(base.option_counts(paths, self.width), self.width)
        return counts / (counts.sum(1, keepdims=True) + self.gamma)

    def _mixture(self, topics: np.ndarray, steps: np.ndarray, depths: np.ndarray) -> PathMixture:
        depth, alpha = self.depth, float(self.alpha)
        paths, log_prior = enumerate_paths(steps, 1.0 * (depths == depth - 1), depth)
        shapes = tuple((alpha, alpha * later) for later in range(depth - 1, 0, -1))
        return PathMixture(topics, paths, log_prior, shapes, _broken_sticks)

    def _scorer(self, corpus: Corpus, draw: Arrays, means: Arrays | None) -> PathMixture:
        paths, counts = draw["paths"], means["counts"] if means else self._counts(corpus, draw)
        # One wordless node a layer, after the tree's own, stands for every new branch.
        slots, extra = np.unique(paths), self.depth - 1
        depths = np.r_[self._depths[slots], 1 : self.depth]
        steps = np.pad(self._steps(paths)[np.ix_(slots, slots)], (0, extra))
        inner = np.flatnonzero(depths < extra)
        if len(np.unique(paths[:, -1])) < self.width:
            steps[inner, len(slots) + depths[inner]] = 1 - steps[inner].sum(1)
        topics = np.pad(counts[slots].astype(float), ((0, extra), (0, 0))) + self.beta
        return self._mixture(normalised(topics), steps, depths)

    def _program(self, corpus: Corpus) -> Program:
        """hLDA, with each restaurant as sticks cut off where the rest is negligible."""
        import jax.numpy as jnp
        import numpyro
        import numpyro.distributions as dist

        from jaxtext.models.graphs import programs

        depth, gamma = self.depth, float(self.gamma)
        needed = math.log(programs.TRUNCATION_ERROR) / math.log(gamma / (gamma + 2))
        size = max(math.ceil(needed), 2)
        if size ** (depth - 1) > programs.MAX_PATHS or self.width < len(corpus):
            raise ValueError(
                "hLDA's program is a full tree without a limit on width: use gamma of 1 or less, "
                "depth 2 or 3, and a width of at least the number of documents."
            )
        walks = np.array(list(itertools.product(range(size), repeat=depth - 1)))
        programs.check_cells(corpus, len(walks))
        paths = np.zeros((len(walks), depth), int)
        for j in range(1, depth):
            paths[:, j] = paths[:, j - 1] * size + 1 + walks[:, j - 1]

        def program(observed: bool = True) -> None:
            with numpyro.plate("parents", int(paths[-1, -2]) + 1):
                sticks = numpyro.sample("sticks", dist.Beta(jnp.ones(size - 1), gamma).to_event(1))
            alpha = jnp.full((len(corpus), depth), float(self.alpha))
            weights = sample_rows("levels", "documents", alpha)
            topics = programs.topics(corpus, int(paths.max()) + 1, float(self.beta))
            mixtures = jnp.einsum("dj,pjw->dpw", weights, topics[paths])
            log_prior = programs.log_shares(sticks)[paths[:, :-1], walks].sum(1)
            programs.words_on_paths(corpus, paths, log_prior[None], mixtures, observed)

        return program

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        weights = normalised(self._level_shapes(corpus, draw))
        return self._path_statistics(corpus, draw, self.beta, weights) | {"levels": weights}

    def _outline(self, corpus: Corpus, run: Run, chains: Sequence[int]) -> Outline:
        last = run.draws[-1]["paths"]
        paths = last[chains[0]]
        depths, steps = self._depths, self._steps(paths)
        used, certainties = base.across_chains(run, chains, last.__getitem__, self.width)
        edges = {
            edge: {"probability": float(used[edge]), "transition": float(steps[edge])}
            for edge in edge_counts(paths)
        }
        slots = base.in_order(set(paths.ravel().tolist()), depths, paths)
        return Outline(slots, depths, {}, paths, certainties, edges)

    def _place(self, nodes: Nodes, corpus: Corpus) -> NewDocuments:
        slots, depths, _, paths, *_ = nodes.outline
        steps = self._steps(paths)[np.ix_(slots, slots)]
        return self._mixture(nodes.topic_word, steps, depths[slots]).place(corpus)


@dataclass(frozen=True, eq=False, repr=False)
class HLDAFit(TopicFit[HLDA]):
    """A tree from ``HLDA.fit``: that of the chain's last draw, as an average is not a tree."""

    _topics = cached_property(base.nodes_of)
    graph = cached_property(method(Nodes.frozen_graph))
    topics = method(Nodes.table)
    edges = method(Nodes.edges)
    paths = method(Nodes.paths)
    export_graph = method(Nodes.export_graph)
    _mixtures = method(Nodes.mixtures)
    _overview = method(Nodes.overview)
    _apply = method(Nodes.apply)
    _log_likelihoods = base.log_likelihoods

    @property
    def _perplexity_methods(self) -> tuple[str, ...]:
        exact = ["exact"] if self.model.depth - 1 <= MAX_EXACT_STICKS else []
        return ("completion", *exact, "left-to-right", "empirical")

    def _simulate(self, draw: Arrays, rng: np.random.Generator) -> Corpus:
        model, corpus = self.model, self.corpus
        weights = dirichlet_rows(rng, model._level_shapes(corpus, draw))
        slots = draw["paths"][corpus.docs, draw_from_rows(rng, weights, corpus.docs)]
        return base.new_words(self.corpus, model._counts(corpus, draw) + model.beta, slots, rng)
