"""The start of a chain of the thesis's GraphLDA, which decides the mode that it explores.

Each round fits flat topics, gives them depths, and refines the graph that results. Later rounds
begin from the best graph so far, with new topics seeded by documents that it explains badly.
"""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from jaxtext.corpus.text.tokens import gather_rows
from jaxtext.models.graphs.start.depths import UNUSED, assign_depths, level_weights
from jaxtext.models.graphs.start.flat import FlatSampler, Topics, first_topics
from jaxtext.models.graphs.start.refine import TAUS, Documents, Graph, improve

_FIRST_TOPICS = 32
_LATER_TOPICS = 8
_MAX_ROUNDS, _PATIENCE = 8, 2
_FLAT_TOKENS, _FLAT_DOCS = 150_000, 600
_PASSES = 6
_FIRST_BETA = 0.03
# Margins, in nats for each token of a node's documents. Below the first a node is removed. Below
# the second it may not take the last fifth of its layer, which is kept for later documents.
_NEEDED_MARGIN, _DISTINCT_MARGIN = 0.02, 0.4


class Problem(NamedTuple):
    """What is known before the search. Nodes are numbered: known ones, then loose labels.

    Attributes:
        words: The tokens.
        offsets: Where each document starts.
        counts: Documents x words.
        room: How many nodes each depth can hold.
        known: The depth of each node that has one, the root first; empty if there is none.
        routes: Known x known: the edges that a labelled document may take.
        num_loose: How many labels name a node whose depth is to be found.
        labels: Documents x labels, padded with -1.
        fixed: The paths of the first documents, which stay.
        table: Words x known: the counts of those documents.
    """

    words: np.ndarray
    offsets: np.ndarray
    counts: sparse.csr_array
    room: np.ndarray
    known: np.ndarray
    routes: np.ndarray
    num_loose: int
    labels: np.ndarray
    fixed: np.ndarray
    table: np.ndarray


class Start(NamedTuple):
    """Each node's depth (negative if unused), each document's path and tau, each token's depth."""

    depths: np.ndarray
    paths: np.ndarray
    taus: np.ndarray
    levels: np.ndarray


class Search:
    """``run`` finds a graph that explains the documents well, and respects all that is known."""

    def __init__(self, rng: np.random.Generator, problem: Problem) -> None:
        self.rng, self.problem, counts = rng, problem, problem.counts
        self.beta = _FIRST_BETA
        self.lengths = np.diff(problem.offsets)
        self.num_named = len(problem.known) + problem.num_loose
        self.data = Documents(
            counts.indices.astype(np.int32),
            counts.data.astype(np.float32),
            counts.indptr.astype(np.int64),
            problem.labels.astype(np.int64),
            len(problem.fixed),
        )
        first = problem.labels[:, 0]
        self.all_docs = np.arange(len(first))
        placed = (self.all_docs < len(problem.fixed)) | (first >= 0) & (first < len(problem.known))
        self.placed = np.flatnonzero(placed)
        self.free = np.flatnonzero(~placed & (self.lengths > 0))

    def run(self) -> Start:
        problem, best = self.problem, None
        anchors = problem.table
        if len(self.placed):
            graph = self._refined(problem.known, anchors, self.placed, 4 * _PASSES)
            if len(self.placed) == len(self.lengths):
                return self._as_start(graph)
            anchors = graph.table
        idle = 0
        for _ in range(_MAX_ROUNDS):
            graph = self._round(best, anchors)
            idle = 0 if best is None or self._is_advance(graph, best) else idle + 1
            if best is None or graph.scores.sum() > best.scores.sum():
                best = graph
                anchors = self._counts_of(best, self.placed)[:, : len(problem.known)]
            if idle == _PATIENCE:
                break
        assert best is not None
        return self._as_start(best)

    def _is_advance(self, graph: Graph, best: Graph) -> bool:
        """Whether a round did more than polish, which on real text could go on for ever."""
        gains = graph.scores - best.scores
        return gains.sum() > 0 and (gains > _DISTINCT_MARGIN * self.lengths + 10).sum() >= 3

    def _round(self, best: Graph | None, anchors: np.ndarray) -> Graph:
        problem, known, docs = self.problem, self.problem.known, self._sample(best)
        topics = Topics(anchors, np.zeros((0, len(known))))
        if len(docs):
            positions, offsets = gather_rows(problem.offsets, docs)
            seeds = self._seeds(best, anchors, docs)
            words = problem.words[positions]
            sampler = FlatSampler(self.rng, words, offsets, seeds, anchors, self.beta)
            # A small corpus needs more sweeps, and can afford them.
            scale = np.clip(_FLAT_TOKENS / len(positions), 1, 4)
            if best is not None:
                sampler.split(_LATER_TOPICS)
            sampler.run(int(scale * (80 if best is None else 20)))
            sampler.untangle()
            topics = sampler.counts
            if best is None:  # Scores are comparable only under one prior.
                self.beta = sampler.beta
        topics = self._name_topics(topics, docs)
        ends = problem.labels[docs, 0]
        depths = assign_depths(self.rng, topics.doc, ends, known, self.num_named, problem.room)
        table = topics.word.astype(np.float32)
        table[:, depths == 0] += table[:, depths == UNUSED].sum(1, keepdims=True)
        return self._pruned(self._refined(depths, table, self.all_docs, _PASSES))

    def _misfits(self, best: Graph, docs: np.ndarray) -> np.ndarray:
        """The places of the documents that fall furthest below others on their paths."""
        rates = pd.Series(best.scores[docs] / self.lengths[docs])
        shortfalls = rates - rates.groupby(best.paths[docs].max(1)).transform("median")
        return np.argsort((shortfalls * np.sqrt(self.lengths[docs])).to_numpy(), kind="stable")

    def _sample(self, best: Graph | None) -> np.ndarray:
        """Documents for the flat topics, taken evenly from each label or path: rare ones count."""
        docs = self.rng.permutation(self.free)
        if best is None:
            groups = self.problem.labels[docs, 0]
        else:
            groups = np.unique(best.paths[docs], axis=0, return_inverse=True)[1].ravel()
            groups[self._misfits(best, docs)[: len(docs) // 200]] = -1
        docs = docs[np.argsort(pd.Series(groups).groupby(groups).cumcount(), kind="stable")]
        enough = np.searchsorted(self.lengths[docs].cumsum(), _FLAT_TOKENS)
        return docs[: max(enough, _FLAT_DOCS, 10 * self.problem.num_loose)]

    def _seeds(self, best: Graph | None, anchors: np.ndarray, docs: np.ndarray) -> Topics:
        """The weights from which the flat sampler's first assignments are drawn."""
        problem, num_known, size = self.problem, len(self.problem.known), len(docs)
        if best is None:
            table, mixtures = anchors, np.tile(anchors.any(0), (size, 1))
            wanted = 2 * problem.room.sum() - len(problem.known)
            num_new = problem.num_loose + min(_FIRST_TOPICS, wanted, size + 1)
            fresh = np.ones((size, num_new))
            loose = problem.labels[docs, 0] - num_known
            fresh[loose >= 0, loose[loose >= 0]] = num_new
        else:
            nodes = np.flatnonzero(best.depths >= 0)
            table, mixtures = best.table[:, nodes], (best.paths[docs, :, None] == nodes).any(1)
            seeds = self.rng.permutation(self._misfits(best, docs)[: 2 * _LATER_TOPICS])[::4]
            fresh = np.zeros((size, len(seeds)))
            fresh[seeds, np.arange(len(seeds))] = 1e6
        word = np.pad(table, ((0, 0), (0, fresh.shape[1]))).astype(float) + self.beta
        return Topics(word / word.sum(0), np.hstack([mixtures, fresh]))

    def _name_topics(self, topics: Topics, docs: np.ndarray) -> Topics:
        """Put the topic most peculiar to each loose label in that label's place."""
        num_known, num_loose = len(self.problem.known), self.problem.num_loose
        if not num_loose:
            return topics
        word, doc = (np.pad(counts, ((0, 0), (0, num_loose))) for counts in topics)
        shares = doc / doc.sum(1, keepdims=True)
        members = (self.problem.labels[docs, :, None] == num_known + np.arange(num_loose)).any(1)
        excess = members.T @ (shares - shares.sum(0) / max(len(shares), 1))
        excess /= members.sum(0).clip(1)[:, None]
        chosen = num_known + linear_sum_assignment(excess[:, num_known:], maximize=True)[1]
        rest = np.setdiff1d(np.arange(num_known, topics.doc.shape[1]), chosen)
        order = np.r_[np.arange(num_known), chosen, rest]
        return Topics(word[:, order], doc[:, order])

    def _counts_of(self, graph: Graph, docs: np.ndarray) -> np.ndarray:
        """Words x nodes: what these documents add to the table."""
        entries, offsets = gather_rows(self.data.offsets, docs)
        nodes = np.repeat(graph.paths[docs].clip(0), np.diff(offsets), axis=0)
        cells = self.data.words[entries, None] * np.int64(len(graph.depths)) + nodes
        counts = np.bincount(cells.ravel(), graph.shares[entries].ravel(), graph.table.size)
        return counts.reshape(graph.table.shape).astype(np.float32)

    def _refined(
        self, depths: np.ndarray, table: np.ndarray, docs: np.ndarray, passes: int
    ) -> Graph:
        """The graph on these nodes, once its paths have settled and weak nodes are gone."""
        problem, size, depth = self.problem, len(self.lengths), len(self.problem.room)
        # A label deeper than any topic leaves a gap, which an empty node must bridge.
        gaps = np.setdiff1d(np.arange(depths.max()), depths)
        depths, table = np.r_[depths, gaps], np.pad(table, ((0, 0), (0, len(gaps))))
        routes = np.ones((len(depths), len(depths)), bool)
        routes[:, : len(problem.known)] = problem.routes.all(0)
        routes[: len(problem.known), : len(problem.known)] = problem.routes
        graph = Graph(
            depths,
            routes,
            np.full((size, depth), -1),
            np.full(size, len(TAUS) // 4),
            np.zeros((len(self.data.words), depth), np.float32),
            np.array(table, np.float32, order="C"),
            np.zeros(size),
            np.zeros(len(depths)),
            self.beta,
        )
        graph.paths[: len(problem.fixed)] = problem.fixed
        self._restart(graph, docs[docs >= len(problem.fixed)])
        improve(graph, self.data, docs)
        np.maximum(graph.table - table, 0, out=graph.table, casting="unsafe")
        for number in range(passes + len(depths)):
            improve(graph, self.data, self.rng.permutation(docs))
            removed = number >= 2 and self._remove_weak(graph)
            if number + 1 >= passes and not removed:
                break
        return graph

    def _restart(self, graph: Graph, docs: np.ndarray) -> None:
        """Give documents a first path: the root, or a random route to their first label."""
        nodes = self.problem.labels[docs, 0]
        nodes = np.where(nodes < 0, np.flatnonzero(graph.depths == 0)[0], nodes)
        graph.paths[docs] = -1
        while len(docs):
            depths = graph.depths[nodes]
            graph.paths[docs, depths] = nodes
            docs, nodes, depths = (array[depths > 0] for array in (docs, nodes, depths))
            parents = graph.routes.T[nodes] & (graph.depths == depths[:, None] - 1)
            nodes = (parents * (1 + self.rng.random(parents.shape))).argmax(1)

    def _margins(self, graph: Graph) -> np.ndarray:
        lengths = np.repeat(self.lengths, graph.paths.shape[1])
        tokens = np.bincount(graph.paths.ravel() + 1, lengths, len(graph.depths) + 1)[1:]
        return graph.margins / tokens.clip(1)

    def _remove_weak(self, graph: Graph) -> bool:
        """Remove unused nodes and each layer's weakest, as a copy's margin rises once alone."""
        margins, weak = self._margins(graph), list[int]()
        deepest_named = graph.depths[: self.num_named].max(initial=0)
        for depth, room in enumerate(self.problem.room[1:], 1):
            layer = np.flatnonzero(graph.depths == depth)
            nodes = layer[layer >= self.num_named]
            nodes = nodes[np.argsort(margins[nodes], kind="stable")]
            excess = 0 if len(self.problem.fixed) else len(layer) - (room - room // 5)
            count = max(
                (margins[nodes] == 0).sum(),
                int((margins[nodes] < _NEEDED_MARGIN).any()),
                min(-(-excess // 2), (margins[nodes] < _DISTINCT_MARGIN).sum()),
            )
            weak += nodes[: min(count, len(layer) - (depth < deepest_named))].tolist()
        return self._remove(graph, weak)

    def _pruned(self, graph: Graph) -> Graph:
        """Try without each weak node: duplicates that have shared out their words look useful."""
        needed: list[int] = []
        while len(needed) < _PATIENCE:
            margins, sizes = self._margins(graph), np.bincount(graph.depths + 1)[graph.depths + 1]
            margins[[*range(self.num_named), *needed]] = np.inf
            margins[(graph.depths <= 0) | (sizes == 1)] = np.inf
            if margins[node := int(margins.argmin())] > 2 * _DISTINCT_MARGIN:
                break
            trial, tokens = deepcopy(graph), self.lengths[(graph.paths == node).any(1)].sum()
            self._remove(trial, [node])
            for _ in range(2):
                improve(trial, self.data, self.all_docs)
            if trial.scores.sum() > graph.scores.sum() - _NEEDED_MARGIN * tokens:
                graph = trial
            else:
                needed.append(node)
        return graph

    def _remove(self, graph: Graph, nodes: list[int]) -> bool:
        """Take nodes out, and say whether any document had to find another path."""
        graph.depths[nodes] = UNUSED
        moved = np.flatnonzero(np.isin(graph.paths, nodes).any(1))
        if len(moved):
            np.maximum(graph.table - self._counts_of(graph, moved), 0, out=graph.table)
            graph.shares[gather_rows(self.data.offsets, moved)[0]] = 0
            self._restart(graph, moved)
            improve(graph, self.data, moved)
        return bool(len(moved))

    def _as_start(self, graph: Graph) -> Start:
        problem, taus = self.problem, TAUS[graph.taus]
        ends = (graph.paths >= 0).sum(1) - 1
        weights = level_weights(TAUS, len(problem.room))[ends, graph.taus]
        mixtures = np.zeros((len(ends), len(graph.depths) + 1))
        mixtures[self.all_docs[:, None], graph.paths] = weights
        word = graph.table.astype(float) + self.beta
        topics = Topics(word / word.sum(0), np.ascontiguousarray(mixtures[:, :-1]))
        points = self.rng.random(len(problem.words))
        nodes = first_topics(problem.words, problem.offsets, topics, points)
        return Start(graph.depths, graph.paths, taus, graph.depths[nodes])
