"""Hierarchical LDA: a tree of topics under the nested Chinese restaurant process."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from jaxtext._checks import check_choice, check_prior
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import check_stored, normalised
from jaxtext.models.core.flat_topics import count_pairs
from jaxtext.models.core.generation import Program, draw_from_rows
from jaxtext.models.core.jobs import Keys, seeds_of
from jaxtext.models.core.plans import Options, Plan
from jaxtext.models.graphs import layers, queries
from jaxtext.models.graphs.path_mixture import MAX_EXACT_STICKS, PathMixture, enumerate_paths
from jaxtext.models.graphs.start.tree import first_tree
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.cpu.threads import for_each
from jaxtext.samplers.graphs import cpu_hlda
from jaxtext.samplers.host_kernel import HostKernel

if TYPE_CHECKING:
    from jaxtext.samplers.kernel import Kernel


def _sorted_words(corpus: Corpus) -> np.ndarray:
    """The tokens' words in the order that draws use: sorted within each document."""
    counts = corpus.counts()
    return np.repeat(counts.indices.astype(np.int32), counts.data)


def _broken_sticks(sticks: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Rows x depths: each depth takes its stick's share of what is left. All paths are whole."""
    ones = np.ones((len(sticks), 1))
    return np.hstack([sticks, ones]) * np.hstack([ones, 1 - sticks]).cumprod(1)


@dataclass(frozen=True)
class HLDA(layers.LayeredModel["HLDAFit", Plan]):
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

    def _prepare(self, corpus: Corpus, plan: Plan) -> tuple["Kernel | HostKernel", object]:
        priors = float(self.alpha), float(self.beta), float(self.gamma)
        if plan.engine == "numba":
            tokens = _sorted_words(corpus), corpus.offsets.astype(np.int64)
            sizes = corpus.num_words, int(self.width)
            return cpu_hlda.KERNEL, cpu_hlda.Data(*tokens, *sizes, *priors)
        from jaxtext.samplers.graphs import hlda

        return hlda.KERNEL, hlda.make_data(corpus.counts(), int(self.width), *priors)

    def _start(self, keys: Keys, corpus: Corpus, data: object) -> Arrays:
        counts, seeds = corpus.counts(), seeds_of(keys)
        paths = np.empty((len(seeds), len(corpus), self.depth), np.int32)
        levels = np.empty((len(seeds), corpus.num_tokens), np.uint8)

        def start(chain: int) -> None:
            rng = np.random.default_rng(seeds[chain])
            paths[chain], levels[chain] = first_tree(rng, counts, self.depth, self.width)

        for_each(start, len(seeds), corpus.num_tokens)
        return {"paths": paths, "levels": levels}

    def _result(self, corpus: Corpus, run: Run) -> "HLDAFit":
        return HLDAFit(self, corpus, run)

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        check_choice("engine", self._plan_of(run).engine, ("numba", "jax"))
        slots = len(self._depths)
        for draw in (run.state, *run.saved_draws):
            check_stored(draw["paths"], (run.num_chains, len(corpus), self.depth), below=slots)
            self._check_paths(corpus, draw, run.num_chains)
        queries.check_means(run, corpus, slots, ends=(len(corpus), slots), used=(slots, self.width))

    def _counts(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        nodes = draw["paths"][corpus.docs, draw["levels"]]
        return count_pairs(nodes, _sorted_words(corpus), (len(self._depths), corpus.num_words))

    def _level_shapes(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        """Documents x depths: the Dirichlet of the level weights, given one draw."""
        return count_pairs(corpus.docs, draw["levels"], (len(corpus), self.depth)) + self.alpha

    def _steps(self, paths: np.ndarray) -> np.ndarray:
        """Parents x children: where one more document goes, if it opens no branch."""
        counts = layers.by_child(layers.option_counts(paths, self.width), self.width)
        return counts / (counts.sum(1, keepdims=True) + self.gamma)

    def _mixture(self, topics: np.ndarray, steps: np.ndarray, depths: np.ndarray) -> PathMixture:
        depth, alpha = self.depth, float(self.alpha)
        paths, log_prior = enumerate_paths(steps, 1.0 * (depths == depth - 1), depth)
        shapes = tuple((alpha, alpha * later) for later in range(depth - 1, 0, -1))
        return PathMixture(topics, paths, log_prior, shapes, _broken_sticks)

    def _scorer(self, paths: np.ndarray, counts: np.ndarray) -> PathMixture:
        """The model of a new document, given a tree's paths and its slots x words."""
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
        from jaxtext.models.graphs import programs

        return programs.hlda(self, corpus)

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        weights = normalised(self._level_shapes(corpus, draw))
        return self._path_statistics(corpus, draw, self.beta, weights) | {"levels": weights}


@dataclass(frozen=True, eq=False, repr=False)
class HLDAFit(queries.GraphFit[HLDA]):
    """A tree from ``HLDA.fit``: that of the chain's last draw, as an average is not a tree."""

    @property
    def _perplexity_methods(self) -> tuple[str, ...]:
        exact = ["exact"] if self.model.depth - 1 <= MAX_EXACT_STICKS else []
        return ("completion", *exact, "left-to-right", "empirical")

    @cached_property
    def _outline(self) -> queries.Outline:
        model, last = self.model, self._run.draws[-1]["paths"]
        paths = last[self._chain]
        depths, steps = model._depths, model._steps(paths)
        used, certainties = self._across_chains(last.__getitem__, model.width)
        edges = {
            edge: {"probability": float(used[edge]), "transition": float(steps[edge])}
            for edge in queries.edge_counts(paths)
        }
        slots = queries.in_order(set(paths.ravel().tolist()), depths, paths)
        return queries.Outline(slots, depths, {}, paths, certainties, edges)

    def _place(self, corpus: Corpus) -> queries.NewDocuments:
        slots, depths, _, paths, *_ = self._outline
        steps = self.model._steps(paths)[np.ix_(slots, slots)]
        return self.model._mixture(self.topic_word, steps, depths[slots]).place(corpus)

    def _simulate(self, draw: Arrays, rng: np.random.Generator) -> Corpus:
        model, corpus = self.model, self.corpus
        weights = dirichlet_rows(rng, model._level_shapes(corpus, draw))
        slots = draw["paths"][corpus.docs, draw_from_rows(rng, weights, corpus.docs)]
        return self._new_words(model._counts(corpus, draw) + model.beta, slots, rng)

    def _scorers(self, by_draw: bool) -> Iterator[PathMixture]:
        model, last = self.model, self._run.draws[-1]["paths"]
        if by_draw:
            trees = ((d["paths"], model._counts(self.corpus, d)) for d in self._pooled_draws())
        else:
            trees = ((last[c], self._run.means["counts"][c]) for c in self._pooled_chains)
        return (model._scorer(paths, counts) for paths, counts in trees)
