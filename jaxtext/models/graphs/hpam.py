"""Hierarchical Pachinko allocation: a root, supertopics and shared subtopics, all with words."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from scipy import special

from jaxtext._checks import check_choice, check_count, check_prior
from jaxtext.corpus.corpus import Corpus, document_words
from jaxtext.inference.memory import check_memory
from jaxtext.inference.plans import Options, SweepPlan
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.generation import Program, draw_from_rows, sample_words
from jaxtext.models.core.methods import method
from jaxtext.models.core.sampler import Keys, Prepared, seeds_of
from jaxtext.models.core.sweep_plans import check_sweep, choose_sweep, jax_layout, numba_layout
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.models.graphs import base
from jaxtext.models.graphs.nodes import Edge, NewDocuments, Nodes, Outline
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.tables import count_pairs, normalised
from jaxtext.samplers.graphs import cpu_hpam
from jaxtext.samplers.held_out import cpu_hpam as held_out
from jaxtext.samplers.held_out.fixed_topics import seed_from, sweeps_for
from jaxtext.samplers.sweep.cpu.topic_priors import Hyperpriors
from jaxtext.samplers.sweep.settings import HYPERPRIOR_SHAPE, assignment_dtype

# Every supertopic can reach every subtopic; the graph shows the edges that bring this share.
_EDGE_SHARE = 0.1
_PRIOR_DRAWS = 1000
_MIN_PARTICLES, _PARTICLE_TOKENS = 32, 8000


@dataclass(frozen=True)
class HPAM(base.GraphModel["HPAMFit", SweepPlan]):
    """Hierarchical Pachinko allocation (Mimno, Li and McCallum, 2007), by exact Gibbs sampling.

    Each token walks down from the root on its own, and is emitted by the node where it exits.
    The graph always has three layers. Labels are not used.

    Attributes:
        width: The number of supertopics, and by default of subtopics.
        num_subtopics: The number of subtopics, if another.
        alpha: Prior count per child, and for the exit, in a document's mixture at each node.
        beta: Prior count per word in a topic; smaller gives sharper topics.
        learn_priors: Whether to sample an alpha for every edge and exit, which is how the graph
            is learned. The given alpha is then the mean of their Gamma hyperprior, of shape 2.
    """

    width: int = 25
    _: KW_ONLY
    num_subtopics: int | None = None
    alpha: float = 0.1
    beta: float = 0.01
    learn_priors: bool = True

    _name: ClassVar[str] = "hpam"
    _default_sweeps: ClassVar[int] = 300
    _default_chains: ClassVar[int] = 2
    _plan_class: ClassVar = SweepPlan

    def __post_init__(self) -> None:
        check_count("width", self.width, maximum=base.MAX_WIDTH)
        check_count("num_subtopics", self._shape[1], maximum=base.MAX_WIDTH)
        check_prior(alpha=self.alpha, beta=self.beta)
        base.check_switch(learn_priors=self.learn_priors)

    @property
    def _shape(self) -> tuple[int, int]:
        return self.width, self.width if self.num_subtopics is None else self.num_subtopics

    @property
    def _size(self) -> int:
        return int(1 + sum(self._shape))

    def _plan(self, corpus: Corpus, options: Options) -> SweepPlan:
        check_choice("kernel", options.kernel, ("auto", "fused", "lanes", "blocked"))
        # The routes are drawn a chain at a time, so the sweep across chains is of no use.
        alone = options._replace(num_chains=1)
        return choose_sweep(alone, corpus.num_tokens, self._size, self.learn_priors)

    def _check_size(self, corpus: Corpus, plan: SweepPlan, num_chains: int) -> None:
        supers, subs = map(int, self._shape)
        cells = len(corpus) * supers * subs + corpus.num_words * (supers + subs)
        advice = "run fewer chains, or lower width"
        chains = {"per_chain": 16 * (cells + corpus.num_tokens), "num_chains": num_chains}
        check_memory(12 * corpus.num_tokens, advice, **chains, on_host=plan.engine == "numba")

    def _prepare(self, corpus: Corpus, plan: SweepPlan) -> Prepared:
        if plan.engine == "numba":
            every, layout = plan.update_priors_every, numba_layout(corpus, self._size, plan)
            hyperpriors = Hyperpriors(float(self.alpha) if every else None, None, every)
            return cpu_hpam.KERNEL, cpu_hpam.Data(layout, hyperpriors, float(self.beta))
        from jaxtext.samplers.graphs import hpam

        order = jax_layout(corpus, self._size, plan)
        priors = np.float32(self.alpha), np.float32(self.beta)
        return hpam.KERNEL, hpam.Data(order, *priors, plan.update_priors_every)

    def _start(self, keys: Keys, corpus: Corpus, data: object) -> Arrays:
        (supers, subs), size = self._shape, corpus.num_tokens
        rngs = [np.random.default_rng(seed) for seed in seeds_of(keys)]
        depths, branches, leaves = (
            np.array([rng.integers(n, size=size, dtype=np.int16) for rng in rngs])
            for n in (3, supers, subs)  # A token exits at each depth with equal probability.
        )
        branches = (1 + branches) * (depths > 0)
        dtype = assignment_dtype(1 + supers + subs)
        return {
            "assignments": np.where(depths == 2, 1 + supers + leaves, branches).astype(dtype),
            "branches": branches.astype(dtype),
            "root_alpha": np.full((len(keys), 1 + supers), self.alpha, np.float32),
            "super_alpha": np.full((len(keys), supers, 1 + subs), self.alpha, np.float32),
        }

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        check_sweep(self._plan_of(run), may_shard=False)
        (supers, subs), chains = self._shape, run.num_chains
        for draw in (run.state, *run.saved_draws):
            check_stored(draw["assignments"], (chains, corpus.num_tokens), below=1 + supers + subs)
            check_stored(draw["branches"], (chains, corpus.num_tokens), below=1 + supers)
        for arrays in (run.state, *run.saved_draws, run.means):
            check_stored(arrays["root_alpha"], (chains, 1 + supers))
            check_stored(arrays["super_alpha"], (chains, supers, 1 + subs))
            if not (arrays["root_alpha"].min() > 0 and arrays["super_alpha"].min() > 0):
                raise ValueError("a prior is not positive")
        shapes = dict.fromkeys(["route_tokens", "used"], (supers, 1 + subs))
        base.check_means(run, corpus, 1 + supers + subs, **shapes)

    def _counts(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        """Topics x words in one draw."""
        return count_pairs(draw["assignments"], corpus.words, (self._size, corpus.num_words))

    def _mixtures(
        self, corpus: Corpus, draw: Arrays, from_dirichlet: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Documents x topics, from the mean or a sample of each Dirichlet given one draw."""
        supers, subs = self._shape
        table = np.zeros((len(corpus), 1 + supers, 1 + subs))
        options = (draw["assignments"].astype(int) - supers).clip(0)
        np.add.at(table, (corpus.docs, draw["branches"], options), 1)
        root = from_dirichlet(table.sum(2) + draw["root_alpha"])
        routes = root[:, 1:, None] * from_dirichlet(table[:, 1:] + draw["super_alpha"])
        return cpu_hpam.topic_mixtures(root, routes)

    def _program(self, corpus: Corpus) -> Program:
        """hPAM, with each token's route summed out."""
        import jax
        import jax.numpy as jnp
        import numpyro
        import numpyro.distributions as dist

        from jaxtext.models.graphs import programs

        supers, subs = self._shape
        programs.check_cells(corpus, supers)

        def prior(name: str, *shape: int) -> jax.Array:
            alpha = jnp.full(shape, float(self.alpha))
            hyperprior = dist.Gamma(HYPERPRIOR_SHAPE, HYPERPRIOR_SHAPE / alpha).to_event()
            return numpyro.sample(name, hyperprior) if self.learn_priors else alpha

        def program(observed: bool = True) -> None:
            root_alpha = prior("root_alpha", 1 + supers)
            super_alpha = prior("super_alpha", supers, 1 + subs)
            numpyro.deterministic("alpha_sums", jnp.stack([root_alpha.sum(), super_alpha.sum()]))
            topics = programs.topics(corpus, self._size, float(self.beta))
            with numpyro.plate("documents", len(corpus)):
                root = numpyro.sample("root_steps", dist.Dirichlet(root_alpha))
                below = numpyro.sample("super_steps", dist.Dirichlet(super_alpha).to_event(1))
            exits = below[..., :1] * topics[1 : 1 + supers]
            branches = exits + below[..., 1:] @ topics[1 + supers :]
            doc_word = root[:, :1] * topics[0] + jnp.einsum("ds,dsw->dw", root[:, 1:], branches)
            sample_words(numpyro.deterministic("doc_word", doc_word)[corpus.docs], corpus, observed)

        return program

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        mixtures = self._mixtures(corpus, draw, normalised)
        topics = normalised(self._counts(corpus, draw) + self.beta)
        sums = np.array([draw["root_alpha"].sum(), draw["super_alpha"].sum()])
        learned = {"alpha_sums": sums} if self.learn_priors else {}
        return {"doc_word": mixtures @ topics, "root_topic": topics[0]} | learned

    def _edges(self, means: Arrays) -> dict[Edge, dict[str, float]]:
        supers, used = self.width, means["used"]
        flows = means["route_tokens"] + means["super_alpha"]
        shown = (flows >= _EDGE_SHARE * flows.sum(0)) | (flows == flows.max(0))
        shares = flows.sum(1) / (flows.sum() + means["counts"][0].sum())
        edges = {(0, 1 + s): (used[s].max(), shares[s]) for s in range(supers)}
        for s, k in np.argwhere(shown[:, 1:]).tolist():
            edges[1 + s, 1 + supers + k] = used[s, 1 + k], flows[s, 1 + k] / flows[s].sum()
        return {e: {"probability": float(p), "transition": float(t)} for e, (p, t) in edges.items()}

    def _summarise(
        self, mixtures: np.ndarray, edges: dict[Edge, dict[str, float]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each document's largest node, by way of the parent that it most uses."""
        supers, ends = self.width, 1 + mixtures[:, 1:].argmax(1)
        steps = np.zeros((mixtures.shape[1], supers))
        steps[1 : 1 + supers] = np.eye(supers)
        for (parent, child), facts in edges.items():
            if parent:
                steps[child, parent - 1] = facts["transition"]
        parents = 1 + (steps[ends] * (mixtures[:, 1 : 1 + supers] + 1e-30)).argmax(1)
        paths = np.stack([0 * ends, parents, np.where(ends > supers, ends, -1)], 1)
        return paths, mixtures[np.arange(len(ends)), ends]

    def _outline(self, corpus: Corpus, run: Run, chains: Sequence[int]) -> Outline:
        depths = np.repeat(np.arange(3), [1, *self._shape])
        edges = self._edges(means := base.precise(run.means_of(chains[0])))
        paths, shares = self._summarise(means["doc_topic"], edges)
        slots = base.in_order(set(range(len(depths))), depths, paths)
        return Outline(slots, depths, {}, paths, shares, edges)

    def _place(self, nodes: Nodes, corpus: Corpus) -> NewDocuments:
        fixed, slots = _FixedGraph(base.precise(nodes.means)), nodes.outline.slots
        rows = for_each(lambda doc: fixed.mixture(document_words(corpus, doc)), len(corpus))
        mixtures = np.reshape(rows, (len(corpus), len(slots)))
        paths, shares = self._summarise(mixtures, nodes.outline.edges)
        return NewDocuments(mixtures[:, slots], nodes.numbers[paths], shares)

    def _scorer(self, corpus: Corpus, draw: Arrays, means: Arrays | None) -> "_FixedGraph":
        means = means or draw | {"counts": self._counts(corpus, draw), "beta": np.array(self.beta)}
        return _FixedGraph(means)


class _FixedGraph:
    """New documents under fixed topics and priors."""

    def __init__(self, means: Arrays) -> None:
        topics = normalised(means["counts"] + means["beta"])
        root, supers = (np.array(means[name], float) for name in ("root_alpha", "super_alpha"))
        self.fixed = held_out.Fixed(topics.T.copy(), root, supers, supers.sum(1))

    def mixture(self, words: np.ndarray) -> np.ndarray:
        """The probability of each topic for one more token of a document."""
        words = np.sort(words).astype(np.int64)
        cells = held_out.fold_in(self.fixed, words, sweeps_for(words), seed_from(words))
        return np.r_[cells[:, 0], cells[1:, 1:].sum(0)]

    def score(self, words: np.ndarray, method: str, seen: int) -> float:
        fixed = self.fixed
        if method == "completion":
            return float(np.log(fixed.word_topic[words[seen:]] @ self.mixture(words[:seen])).sum())
        if method == "left-to-right":
            size = max(_MIN_PARTICLES, _PARTICLE_TOKENS // len(words))
            return held_out.left_to_right(fixed, words.astype(np.int64), size, seed_from(words))
        rng = np.random.default_rng(seed_from(words))
        supers = np.stack([rng.dirichlet(alpha, _PRIOR_DRAWS) for alpha in fixed.super_alpha], 1)
        root = rng.dirichlet(fixed.root_alpha, _PRIOR_DRAWS)
        mixtures = cpu_hpam.topic_mixtures(root, root[:, 1:, None] * supers)
        distinct, counts = np.unique(words, return_counts=True)
        scores = np.log(mixtures @ fixed.word_topic[distinct].T) @ counts
        return float(special.logsumexp(scores) - np.log(_PRIOR_DRAWS))


@dataclass(frozen=True, eq=False, repr=False)
class HPAMFit(TopicFit[HPAM]):
    """A graph from ``HPAM.fit``.

    It shows each subtopic's edges that bring a tenth of its tokens, and always the largest. Tokens
    take their own routes, so a document's path is a summary: it ends at the node below the root
    with the largest share of its words, and that share is its ``probability``.
    """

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

    _perplexity_methods: ClassVar = ("completion", "left-to-right", "empirical")

    def _simulate(self, draw: Arrays, rng: np.random.Generator) -> Corpus:
        model, corpus = self.model, self.corpus
        mixtures = model._mixtures(corpus, draw, partial(dirichlet_rows, rng))
        topics = draw_from_rows(rng, mixtures, corpus.docs)
        return base.new_words(self.corpus, model._counts(corpus, draw) + model.beta, topics, rng)
