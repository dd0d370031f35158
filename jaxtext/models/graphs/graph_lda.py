"""GraphLDA: a rooted graph of concepts, in which each document follows one path."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from numbers import Real
from typing import ClassVar

import networkx as nx
import numpy as np
import pandas as pd
from scipy import special

from jaxtext._checks import check_choice, check_count, check_prior
from jaxtext.analysis.words import word_lists
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.growth import grown
from jaxtext.corpus.metadata import is_list
from jaxtext.inference.checkpoints import Checkpoint
from jaxtext.inference.plans import Options, Plan
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.generation import Program, draw_from_rows
from jaxtext.models.core.methods import method
from jaxtext.models.core.same_job import checkpointed
from jaxtext.models.core.sampler import Keys, Prepared, start_keys
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.models.graphs import base, known
from jaxtext.models.graphs.nodes import NewDocuments, Nodes, Outline, edge_counts
from jaxtext.models.graphs.path_mixture import PathMixture, enumerate_paths
from jaxtext.models.graphs.start.first_draw import Earlier, assign_slots, first_draws
from jaxtext.ops.tables import count_pairs, normalised
from jaxtext.samplers.graphs.cpu_graph_lda import kernel as cpu_kernel
from jaxtext.samplers.graphs.cpu_graph_lda import state as cpu_state
from jaxtext.samplers.graphs.cpu_graph_lda.priors import mean_steps
from jaxtext.samplers.host_kernel import HostMoves
from jaxtext.storage import PathLike, Record

_MAX_COST = 10
_LIKELY = 0.5
_HOST_EVERY = 10
_NO_COSTS: Record = {"node_cost": 0.0, "edge_cost": 0.0}


@dataclass(frozen=True, kw_only=True)
class GraphPlan(Plan):
    """What an update keeps: the first documents' paths, and the earlier graph, in slots."""

    num_fixed: int = 0
    earlier_slots: list[int] = field(default_factory=list)
    earlier_edges: list[list[int]] = field(default_factory=list)


@dataclass(frozen=True)
class GraphLDA(base.LayeredModel["GraphLDAFit", GraphPlan]):
    """GraphLDA (Chambers, 2013, chapter 4), with a prior that prefers a readable graph.

    A corpus's labels name the node at which each document's path ends. With several it ends at
    one of them, and with None anywhere. A label that is not in ``graph`` gets its depth from
    the text.

    A long document that repeats rare words can gain a node of its own. Such nodes are not
    supported, but they take up room as a chain runs, so raise ``width`` for long runs.

    Attributes:
        depth: The number of layers, the root included.
        width: The most nodes in a layer.
        graph: Known edges: a networkx DiGraph, (parent, child) pairs or a dict of children.
            Labelled documents keep to them; others may make new edges.
        separator: If given, labels are category paths, such as "Science/Physics" with "/".
        alpha: The first parameter of the sticks, Beta(alpha, gamma), that share out each node's
            documents among its children and its exit.
        gamma: The second; larger gives a node more children.
        beta: Prior count per word in a topic; smaller gives sharper topics.
        tau_prior: The Beta prior of tau. Each node on a path emits 1 - tau times as many words
            as the next.
        learn_priors: Whether to sample beta and gamma, under Exponential(1) hyperpriors. The
            given values are then only their starts.
        node_cost: What a node must gain, in nats for each token of its documents, for each factor
            of e by which it is rare. Larger gives fewer and more general nodes.
        edge_cost: The same for an edge, by its rarity among those into its child. Larger gives
            fewer second parents, and above ``node_cost`` it prefers two copies of a node to one
            with two parents. With both costs 0 this is the thesis's model.
    """

    _: KW_ONLY
    graph: known.GraphLike | None = None
    separator: str | None = None
    alpha: float = 1.0
    gamma: float = 1.0
    beta: float = 0.05
    tau_prior: tuple[float, float] = (1.0, 1.0)
    learn_priors: bool = True
    node_cost: float = 0.07
    edge_cost: float = 0.05

    _name: ClassVar[str] = "graph-lda"
    _plan_class: ClassVar = GraphPlan

    def __post_init__(self) -> None:
        super().__post_init__()
        check_prior(alpha=self.alpha, gamma=self.gamma, beta=self.beta)
        base.check_switch(learn_priors=self.learn_priors)
        for name, cost in ("node_cost", self.node_cost), ("edge_cost", self.edge_cost):
            if isinstance(cost, bool) or not (isinstance(cost, Real) and 0 <= cost <= _MAX_COST):
                raise ValueError(f"{name} must be a number from 0 to {_MAX_COST}, not {cost!r}.")
        shapes = tuple(self.tau_prior) if is_list(self.tau_prior) else ()
        if len(shapes) != 2:
            raise ValueError(
                f"tau_prior must be two numbers, such as (2, 5), not {self.tau_prior!r}."
            )
        for shape in shapes:
            check_prior(tau_prior=shape)
        if self.separator is not None and not (isinstance(self.separator, str) and self.separator):
            raise ValueError(f"separator must be a string such as '/', not {self.separator!r}.")
        if self.graph is not None and self.separator is not None:
            raise ValueError("Give the graph in one way: as graph=, or as labels with separator=.")
        edges = None if self.graph is None else known.as_edges(self.graph)
        known.layer_depths(nx.DiGraph(list(edges or ())), self.depth, self.width)
        self.__dict__.update(graph=edges, tau_prior=tuple(map(float, shapes)))

    @classmethod
    def _from_settings(cls, settings: Record) -> "GraphLDA":
        """A file without costs holds the thesis's model."""
        return cls(**_NO_COSTS | settings)

    def _known(self, corpus: Corpus) -> known.Known:
        labels, graph = corpus.labels or (None,) * len(corpus), nx.DiGraph(list(self.graph or ()))
        return known.resolve(labels, graph, self.separator, self.depth, self.width)

    def _plan(self, corpus: Corpus, options: Options) -> GraphPlan:
        return GraphPlan(engine=self._engine(options))

    def _prepare(self, corpus: Corpus, plan: GraphPlan) -> Prepared:
        facts, counts = self._known(corpus), corpus.counts()
        costs = float(self.node_cost), float(self.edge_cost)
        if plan.engine == "numba":
            return cpu_kernel.KERNEL, cpu_state.Data(
                corpus.words.astype(np.int32),
                corpus.offsets.astype(np.int64),
                counts.indices.astype(np.int32),
                counts.data.astype(np.float32),
                counts.indptr.astype(np.int64),
                facts.labels,
                facts.edges,
                plan.num_fixed,
                int(self.width),
                corpus.num_words,
                float(self.alpha),
                self.tau_prior,
                *costs,
                bool(self.learn_priors),
            )
        from jaxtext.samplers.graphs import bags, graph_lda, levels

        return graph_lda.KERNEL, graph_lda.Data(
            levels.Tokens(corpus.words, corpus.docs),
            bags.make_bags(counts),
            facts.labels,
            facts.edges,
            np.arange(len(corpus)) < plan.num_fixed,
            np.float32(self.alpha),
            np.array(self.tau_prior, np.float32),
            corpus.lengths.astype(np.int32),
            np.array(costs, np.float32),
            width=int(self.width),
            num_words=corpus.num_words,
            max_count=1 << int(np.bincount(corpus.words).max()).bit_length(),
            learn_priors=bool(self.learn_priors),
        )

    def _host_moves(self, corpus: Corpus, plan: GraphPlan) -> HostMoves:
        _, data = self._prepare(corpus, replace(plan, engine="numba"))
        step = partial(cpu_kernel.step, rounds=_HOST_EVERY)
        return HostMoves(cpu_kernel.KERNEL._replace(step=step), data, _HOST_EVERY)

    def _start(
        self, keys: Keys, corpus: Corpus, data: object, earlier: Earlier | None = None
    ) -> Arrays:
        beta, gamma = (np.full(len(keys), prior, np.float32) for prior in (self.beta, self.gamma))
        draws = first_draws(self, keys, corpus, self._known(corpus), earlier)
        return draws | {"beta": beta, "gamma": gamma}

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        chains, width, slots = run.num_chains, self.width, len(self._depths)
        plan = self._plan_of(run)
        check_choice("engine", plan.engine, ("numba", "jax"))
        check_count("num_fixed", plan.num_fixed, minimum=0, maximum=len(corpus))
        earlier = np.array([*plan.earlier_slots, *np.ravel(plan.earlier_edges), 0])
        check_stored(earlier, earlier.shape, below=slots, name="an earlier node")
        num_names = len(self._known(corpus).names)
        for draw in (run.state, *run.saved_draws):
            self._check_paths(corpus, draw, chains)
            check_stored(draw["logit_taus"], (chains, len(corpus)))
            check_stored(draw["named"], (chains, num_names), below=slots)
            check_stored(draw["orders"], (chains, slots - width, width + 1), below=width + 1)
            priors = np.stack([draw["beta"], draw["gamma"]])
            check_stored(priors, (2, chains))
            if priors.min() <= 0 or (np.sort(draw["orders"]) != np.arange(width + 1)).any():
                raise ValueError("a prior is not positive, or an order lacks an option")
        shapes = {"ends": (len(corpus), slots), "steps": (slots, width + 1), "used": (slots, width)}
        base.check_means(run, corpus, slots, **shapes)

    def _counts(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        nodes = draw["paths"][corpus.docs, draw["levels"]]
        return count_pairs(nodes, corpus.words, (len(self._depths), corpus.num_words))

    def _level_weights(self, draw: Arrays) -> np.ndarray:
        taus = special.expit(draw["logit_taus"].astype(float))
        return base.geometric(self.depth, taus[:, None], (draw["paths"] > 0).sum(1))

    def _program(self, corpus: Corpus) -> Program:
        """A label counts as the observation that its document's path is an allowed one."""
        import jax
        import jax.numpy as jnp
        import numpyro
        import numpyro.distributions as dist

        from jaxtext.models.graphs import programs

        depth, width, depths, facts = self.depth, self.width, self._depths, self._known(corpus)
        if width > programs.MAX_ORDERED_WIDTH or width ** (depth - 1) > programs.MAX_PATHS:
            raise ValueError(
                "GraphLDA's program sums over all orders and paths: use width=2 or 3, depth=3."
            )
        if (facts.depths == known.LOOSE).any():
            raise ValueError(
                "GraphLDA's program needs the depth of every label: put them in graph=, or leave "
                "them out with corpus.replace(labels=None)."
            )
        ones = np.ones((len(depths), width))
        paths, _ = enumerate_paths(base.by_child(ones, width), ones[:, 0], depth)
        programs.check_cells(corpus, len(paths))
        taken = np.stack([base.option_counts(path[None], width)[:-width] for path in paths])
        steps_back = (paths >= 0).sum(1, keepdims=True) - 1 - np.arange(depth)
        named = assign_slots(facts.depths, np.zeros(0, int), depths)
        allowed = programs.allowed(paths, facts, named)

        def program(observed: bool = True) -> None:
            beta, gamma = float(self.beta), float(self.gamma)
            if self.learn_priors:
                beta = numpyro.sample("beta", dist.Exponential(1.0))
                gamma = numpyro.sample("gamma", dist.Exponential(1.0))
            with numpyro.plate("parents", taken.shape[1]):
                sticks = programs.ShuffledSticks(float(self.alpha), gamma, width + 1)
                steps = numpyro.sample("steps", sticks)
            with numpyro.plate("documents", len(corpus)):
                tau = numpyro.sample("tau", dist.Beta(*self.tau_prior))[:, None, None]
            weights = tau * (1 - tau) ** steps_back.clip(0) * (steps_back >= 0)
            weights /= -jnp.expm1((steps_back[:, :1] + 1) * jnp.log1p(-tau))
            topics = programs.topics(corpus, len(depths), beta)
            mixtures = jnp.einsum("dpj,pjw->dpw", weights, topics[paths])
            log_prior = (taken * jnp.log(steps)).sum((1, 2))
            if self.node_cost or self.edge_cost:
                log_prior += corpus.lengths[:, None] * programs.log_costs(
                    paths, width, self.node_cost, self.edge_cost
                )
                totals = jax.nn.logsumexp(log_prior, 1, keepdims=True)
                numpyro.factor("costs", totals.sum())
                log_prior -= totals
            log_prior = jnp.where(allowed, log_prior, -jnp.inf)
            chances = programs.words_on_paths(corpus, paths, log_prior, mixtures, observed)
            numpyro.deterministic("path_length", chances @ (paths >= 0).sum(1))

        return program

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        shared = self._path_statistics(corpus, draw, draw["beta"], self._level_weights(draw))
        own = {"tau": special.expit(draw["logit_taus"]), "path_length": (draw["paths"] >= 0).sum(1)}
        return shared | own | {name: draw[name] for name in ("beta", "gamma") if self.learn_priors}

    def _outline(self, corpus: Corpus, run: Run, chains: Sequence[int]) -> Outline:
        first, width, facts = chains[0], self.width, self._known(corpus)
        paths = _usual_paths(run, first)
        chances, certainties = base.across_chains(run, chains, partial(_usual_paths, run), width)
        named, plan = run.state["named"][first], self._plan_of(run)
        used, steps = (base.by_child(run.means[name][first], width) for name in ("used", "steps"))
        given = set(map(tuple, named[facts.edges].tolist()))
        edges = given | set(edge_counts(paths)) | {(p, c) for p, c in plan.earlier_edges}
        slots = {0, *(child for _, child in edges)}
        # An edge that different documents take in turn may be on no path, yet be likely.
        likely = np.argwhere(used >= _LIKELY).tolist()
        edges |= {(parent, child) for parent, child in likely if {parent, child} <= slots}
        return Outline(
            base.in_order(slots, self._depths, paths, plan.earlier_slots),
            self._depths,
            {int(s): name for s, name in zip(named, facts.names, strict=True) if name is not None},
            paths,
            certainties,
            {
                edge: {
                    "probability": 1.0 if edge in given else float(chances[edge]),
                    "transition": float(steps[edge]),
                    "given": edge in given,
                }
                for edge in edges
            },
        )

    def _mixture(self, topics: np.ndarray, steps: np.ndarray, exits: np.ndarray) -> PathMixture:
        paths, log_prior = enumerate_paths(steps, exits, self.depth)
        weights = partial(base.geometric, self.depth)
        return PathMixture(topics, paths, log_prior, (self.tau_prior,), weights)

    def _place(self, nodes: Nodes, corpus: Corpus) -> NewDocuments:
        steps = nx.to_numpy_array(nodes.graph, weight="transition")
        exits = nodes.means["steps"][nodes.outline.slots, -1].astype(np.float64)
        mixture = self._mixture(nodes.topic_word, steps, exits.clip(1e-300))
        return replace(mixture, log_costs=self._log_costs(nodes, mixture.paths)).place(corpus)

    def _log_costs(self, graph: Nodes, paths: np.ndarray) -> np.ndarray:
        """What each of these paths of nodes pays for a token, at the shares' posterior means."""
        own, total = graph.numbers[graph.outline.paths], np.zeros(len(paths))
        for depth in range(1, self.depth):
            # Index -1, in the last row and column, stands for no node.
            tokens = np.zeros((len(graph) + 1,) * 2)
            np.add.at(tokens, (own[:, depth - 1], own[:, depth]), graph.corpus.lengths)
            parents, nodes = paths[:, depth - 1], paths[:, depth]
            node, edge = self.node_cost * tokens.sum(0), self.edge_cost * tokens
            total += self.node_cost * np.log((1 + node) / (self.width + 1 + node.sum()))[nodes]
            shares = (1 + edge[parents, nodes]) / (self.width + edge.sum(0)[nodes])
            total += self.edge_cost * np.log(shares) * (nodes >= 0) * (depth > 1)
        return total

    def _summary(self, corpus: Corpus, draw: Arrays) -> Arrays:
        """What the running means would be, given only this draw."""
        width, orders = self.width, draw["orders"]
        options = base.option_counts(draw["paths"], width)
        steps = np.eye(width + 1)[np.full(len(options), width)]
        steps[:-width] = mean_steps(orders, options[:-width], self.alpha, draw["gamma"])
        return draw | {"counts": self._counts(corpus, draw), "steps": steps}

    def _scorer(self, corpus: Corpus, draw: Arrays, means: Arrays | None) -> PathMixture:
        depths, means = self._depths, means or self._summary(corpus, draw)
        # A layer's empty slots have the same topic, and so can be summed over as one node.
        empty = ~means["counts"].any(1)
        groups = np.where(empty, len(depths) + depths, np.arange(len(depths)))
        _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        members = (groups[:, None] == order).astype(float)
        averaged = members.T / members.sum(0)[:, None]
        steps = averaged @ base.by_child(means["steps"], self.width) @ members
        topics = normalised(means["counts"][firsts[order]] + means["beta"])
        return self._mixture(topics, steps, averaged @ means["steps"][:, -1])


def _usual_paths(run: Run, chain: int) -> np.ndarray:
    """Each document's commonest path in a chain's draws; of equals, the latest."""
    paths = np.stack([draw["paths"][chain] for draw in run.draws[::-1]])
    votes = np.stack([(paths == draw).all(-1).sum(0) for draw in paths])
    return paths[votes.argmax(0), np.arange(paths.shape[1])]


@dataclass(frozen=True, eq=False, repr=False)
class GraphLDAFit(TopicFit[GraphLDA]):
    """A concept graph from ``GraphLDA.fit``. Its edges also say whether they were ``given``."""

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

    _perplexity_methods: ClassVar = ("completion", "exact", "left-to-right", "empirical")

    def _simulate(self, draw: Arrays, rng: np.random.Generator) -> Corpus:
        docs, counts = self.corpus.docs, self.model._counts(self.corpus, draw)
        levels = draw_from_rows(rng, self.model._level_weights(draw), docs)
        return base.new_words(self.corpus, counts + draw["beta"], draw["paths"][docs, levels], rng)

    def update(
        self,
        documents: Documents,
        *,
        width: int | None = None,
        num_chains: int | None = None,
        num_sweeps: int | None = None,
        burn_in: int | None = None,
        thin: int | None = None,
        seed: int = 0,
        checkpoint: PathLike | None = None,
        progress: bool | None = None,
    ) -> "GraphLDAFit":
        """A new fit that extends this graph to more documents, while the old paths stay fixed.

        Nodes keep their numbers, names and edges, and ``added()`` lists the new ones. Topics learn
        from old and new documents alike. New words join as in ``LDAFit.update``.

        Args:
            documents: A corpus, with or without labels, texts or token lists.
            width: A larger limit on the nodes in a layer, if one is full.
            num_chains: By default, as many as this fit has. Each starts from this graph.
            num_sweeps: As in ``fit``, like all the arguments that follow.
            burn_in: Sweeps before the first draw.
            thin: Sweeps between draws.
            seed: The same call with the same seed gives the same draws.
            checkpoint: A run file, written about once a minute and at the end.
            progress: Whether to show a bar.
        """
        old_width, outline, numbers = self.model.width, self._topics.outline, self._topics.numbers
        check_count("width", old_width if width is None else width, minimum=old_width)
        model = replace(self.model, width=width or old_width)
        num_chains = self.num_chains if num_chains is None else num_chains
        corpus = grown(self.corpus, documents, None)
        job = model._job(corpus, Options(num_chains, num_sweeps, burn_in, thin, seed), None, False)
        shifts = (outline.depths - 1).clip(0) * (model.width - old_width)
        moved = np.arange(len(shifts)) + shifts
        plan = replace(
            model._plan_of(job.run),
            num_fixed=len(self.corpus),
            earlier_slots=moved[outline.slots].tolist(),
            earlier_edges=[moved[list(edge)].tolist() for edge in sorted(outline.edges)],
        )
        fresh = replace(job.run, plan=plan.to_record())
        checkpoint = Checkpoint.at(checkpoint)
        if (run := checkpointed(model, checkpoint, corpus, fresh, num_chains)) is None:
            earlier = Earlier(
                moved[outline.slots],
                {name: numbers[slot] for slot, name in outline.names.items() if numbers[slot] >= 0},
                numbers[outline.paths],
            )
            keys = start_keys(fresh, num_chains)
            run = replace(fresh, state=model._start(keys, corpus, None, earlier))
        fit = model._sample(corpus, run, num_chains, checkpoint, progress)
        if self._curation is None:
            return fit
        return fit.rename({node: name for node, name in enumerate(self._curation.names) if name})

    def added(self) -> pd.DataFrame:
        """What the latest ``update`` added: a row for each new edge, with its child's words.

        ``new_node`` says whether the child is new too.
        """
        plan = self.model._plan_of(self._run)
        if not plan.num_fixed:
            raise ValueError("This fit is not an update: call added() on what update() returns.")
        table = self.edges(unsupported=True)
        earlier = {tuple(self._topics.numbers[edge]) for edge in plan.earlier_edges}
        edges = zip(table["parent"], table["child"], strict=True)
        table = table[np.array([edge not in earlier for edge in edges], bool)]
        children = table["child"].to_numpy(int)
        return table.assign(
            new_node=children >= len(plan.earlier_slots),
            words=np.array(word_lists(self._topics, 10), object)[children],
        ).reset_index(drop=True)
