"""What every fit with a graph of topics can answer."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import itemgetter
from typing import NamedTuple, Protocol

import networkx as nx
import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.metadata import Label
from jaxtext.inference.alignment import GOOD_OVERLAP, match
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import ModelT, check_stored, document_index, normalised
from jaxtext.models.core.fixed_topics import document_words, map_documents
from jaxtext.models.core.generation import draw_from_rows, with_words
from jaxtext.models.core.sampled import SampledFit
from jaxtext.models.core.topic_names import TopicNames
from jaxtext.models.core.topic_queries import TopicQueries, topic_index
from jaxtext.models.graphs import export
from jaxtext.models.graphs.layers import LayeredModel, by_child
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.storage import PathLike

Edge = tuple[int, int]
LIKELY = 0.5
# The documents that support an edge, and their share of a node that has a busier one.
_SUPPORT, _SUPPORT_SHARE = 3, 0.1
# In a small corpus, a node is believed if it has one in this many documents.
_DOCS_PER_SUPPORT = 50


class Outline(NamedTuple):
    """The described chain's graph, in the sampler's slots.

    Attributes:
        slots: The slot of each node.
        depths: The depth of every slot.
        names: The names of the slots that have one.
        paths: Training documents x depths, padded with -1.
        certainties: The probability that each document ends where its path does.
        edges: The attributes of each edge, but for its documents.
    """

    slots: np.ndarray
    depths: np.ndarray
    names: dict[int, Label]
    paths: np.ndarray
    certainties: np.ndarray
    edges: dict[Edge, dict[str, float]]


def edge_counts(paths: np.ndarray) -> dict[Edge, int]:
    """How many paths take each edge."""
    pairs = np.stack([paths[:, :-1], paths[:, 1:]], -1)[paths[:, 1:] >= 0]
    edges, counts = np.unique(pairs, axis=0, return_counts=True)
    return dict(zip(map(tuple, edges.tolist()), counts.tolist(), strict=True))


def in_order(
    slots: set[int], depths: np.ndarray, paths: np.ndarray, first: Sequence[int] = ()
) -> np.ndarray:
    """These slots, from the root down and the largest first, after any already numbered."""
    sizes = np.bincount(paths[paths >= 0], minlength=len(depths))
    rest = sorted(slots - set(first), key=lambda slot: (depths[slot], -sizes[slot], slot))
    return np.array([*first, *rest])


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


def check_means(run: Run, corpus: Corpus, num_slots: int, **shapes: tuple[int, ...]) -> None:
    """Refuse loaded running means of the wrong shapes, or below zero."""
    common = {"counts": (num_slots, corpus.num_words), "doc_topic": (len(corpus), num_slots)}
    for name, shape in (common | {"beta": ()} | shapes).items():
        check_stored(run.means[name], (run.num_chains, *shape), name=name)
        if run.means[name].min(initial=0) < 0:
            raise ValueError(f"{name} is negative")


class NewDocuments(NamedTuple):
    """Documents x nodes, documents x depths, and the probability of each path's last node."""

    mixtures: np.ndarray
    paths: np.ndarray
    certainties: np.ndarray


class Scorer(Protocol):
    def score(self, words: np.ndarray, method: str, seen: int) -> float:
        """The log probability of a document's words past the first ``seen``."""


@dataclass(frozen=True, eq=False, repr=False)
class GraphFit(TopicQueries, SampledFit[ModelT]):
    """A fit whose topics are the nodes of a rooted graph. Node 0 is the root."""

    @property
    @abstractmethod
    def _outline(self) -> Outline: ...

    @abstractmethod
    def _place(self, corpus: Corpus) -> NewDocuments:
        """New documents on the graph, in its node numbers."""

    @abstractmethod
    def _scorers(self, by_draw: bool) -> Iterator[Scorer]:
        """The whole model for a new document, unused nodes included, by chain or by draw."""

    def _new_words(self, shapes: np.ndarray, slots: np.ndarray, rng: np.random.Generator) -> Corpus:
        """Draw topics from slots x words Dirichlets, and a word from each token's slot."""
        return with_words(self.corpus, draw_from_rows(rng, dirichlet_rows(rng, shapes), slots))

    def _mean(self, name: str) -> np.ndarray:
        return self._run.means[name][self._chain].astype(np.float64)

    def _means_of(self, chain: int) -> Arrays:
        return {name: mean[chain].astype(np.float64) for name, mean in self._run.means.items()}

    def _across_chains(
        self, paths_of: Callable[[int], np.ndarray], width: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The probability of each edge, as slots x slots, and of each document's last node.

        Both are means over the chains. One that lacks a node counts as 0.
        """
        paths, means, edges, ends = paths_of(self._chain), self._run.means, [], []
        for chain in self._pooled_chains:
            used, size = by_child(means["used"][chain], width), means["used"].shape[1]
            own = chain == self._chain
            slots = np.arange(size) if own else match_slots(paths, paths_of(chain), size)
            edges.append(np.pad(used, (0, 1))[np.ix_(slots, slots)])
            last = slots[paths.max(1)]
            ends.append(means["ends"][chain][np.arange(len(paths)), last] * (last >= 0))
        return np.mean(edges, 0), np.mean(ends, 0, float)

    @cached_property
    def _numbers(self) -> np.ndarray:
        """The node in each slot; -1 for an empty slot, and in a last place for slot -1."""
        slots, numbers = self._outline.slots, np.full(len(self._outline.depths) + 1, -1)
        numbers[slots] = np.arange(len(slots))
        return numbers

    @property
    def _naming(self) -> TopicNames:
        """The nodes' labels, which the tables of a graph have their own columns for."""
        names = (self._outline.names.get(slot) for slot in self._outline.slots)
        return TopicNames(tuple(None if n is None else str(n) for n in names), in_tables=False)

    @cached_property
    def topic_word(self) -> np.ndarray:
        """Nodes x words, from the counts averaged over the chain's draws."""
        return normalised(self._mean("counts")[self._outline.slots] + self.beta)

    @cached_property
    def doc_topic(self) -> np.ndarray:
        """Training documents x nodes: the posterior mean share of each in a document's words."""
        return normalised(self._mean("doc_topic")[:, self._outline.slots] + 1e-300)

    def _other_doc_topics(self) -> Iterator[np.ndarray]:
        for other in (self.chain(c) for c in self._pooled_chains if c != self._chain):
            nodes, theirs, overlap = match(self.topic_word, other.topic_word)
            shares = np.full(self.doc_topic.shape, np.nan)
            shares[:, nodes] = np.where(overlap >= GOOD_OVERLAP, other.doc_topic[:, theirs], np.nan)
            yield shares

    @property
    def beta(self) -> float:
        """The prior count of each word: its posterior mean, if learned."""
        return float(self._mean("beta"))

    @cached_property
    def graph(self) -> nx.DiGraph:
        """The concept graph; its nodes index ``topic_word``. It is frozen: edit a ``copy()``.

        A node has its ``depth``, top ``words``, the ids of the ``documents`` that end at it, its
        ``size`` (the documents that reach it) and, if it has one, its ``name``. An edge has the
        ``probability`` that it exists, over all chains, the number of ``documents`` that take it,
        and the probability of that ``transition`` from its parent. It is ``supported`` if it was
        given, or is the busiest into a node of three documents, or brings three and a tenth of its
        child's. With under 150 documents, the node needs fewer.
        """
        outline, numbers, graph = self._outline, self._numbers, nx.DiGraph()
        paths = numbers[outline.paths]
        sizes = np.bincount(paths[paths >= 0], minlength=len(outline.slots))
        for node, (slot, words) in enumerate(
            zip(outline.slots, self.top_words().to_numpy(), strict=True)
        ):
            named = {"name": outline.names[slot]} if slot in outline.names else {}
            facts = {"depth": int(outline.depths[slot]), "size": int(sizes[node])}
            graph.add_node(node, **named, **facts, words=list(words), documents=[])
        for doc, node in zip(self.corpus.ids, _last_nodes(paths), strict=True):
            graph.nodes[node]["documents"].append(doc)
        counts = edge_counts(outline.paths)
        for edge in sorted(outline.edges, key=lambda edge: numbers[list(edge)].tolist()):
            parent, child = numbers[list(edge)].tolist()
            graph.add_edge(parent, child, documents=counts.get(edge, 0), **outline.edges[edge])
        _mark_support(graph)
        return nx.freeze(graph)

    def topics(self, n: int = 10) -> pd.DataFrame:
        """Each node's depth, main parents, documents, share of tokens and n top words."""
        graph = self.graph
        names = {"name": _names(graph, graph)} if self._outline.names else {}
        columns = {
            "depth": [depth for _, depth in graph.nodes(data="depth")],
            "parents": [_parents(graph, node) for node in graph],
            "size": [size for _, size in graph.nodes(data="size")],
            "share": self.topic_share,
            "words": self._topic_labels(n),
        }
        return pd.DataFrame(names | columns, topic_index(len(graph)))

    def edges(self, *, unsupported: bool = False) -> pd.DataFrame:
        """A row for each supported edge of ``graph``, with its attributes.

        Args:
            unsupported: Whether to list the other edges too, which few documents take.
        """
        rows = [{"parent": p, "child": c, **facts} for p, c, facts in self.graph.edges(data=True)]
        columns = ["parent", "child", "documents", "probability", "transition", "supported"]
        table = pd.DataFrame(rows, columns=None if rows else columns)
        return table.loc[table["supported"] | unsupported].reset_index(drop=True)

    def paths(self, documents: Documents | None = None) -> pd.DataFrame:
        """The path of each training document, or the most probable one for each new document.

        A path starts at the root and uses edges of ``graph``. ``node`` is where it ends, and
        ``probability`` how sure that is. Where ``empty`` is true, no known word was left to go by.

        Args:
            documents: A corpus, texts, token lists or one text. Their labels are not used.
        """
        if documents is None:
            corpus, outline = self.corpus, self._outline
            paths, certainties = self._numbers[outline.paths], outline.certainties
        else:
            corpus = self.corpus._encode(documents)[0]
            _, paths, certainties = self._place(corpus)
        nodes = _last_nodes(paths)
        columns = {
            "tokens": corpus.lengths,
            "empty": corpus.lengths == 0,
            "path": [tuple(path[path >= 0].tolist()) for path in paths],
            "node": nodes,
            **({"name": _names(self.graph, nodes)} if self._outline.names else {}),
            "probability": certainties,
        }
        return pd.DataFrame(columns, document_index(corpus))

    def transform(self, documents: Documents) -> np.ndarray:
        """New documents x nodes: each node's expected share of the words, with the graph fixed.

        Args:
            documents: A corpus, texts, token lists or one text. Words are matched by spelling.
        """
        return self._place(self.corpus._encode(documents)[0]).mixtures

    def export_graph(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write ``graph`` as GraphML (.graphml) or for Graphviz (.dot or .gv), by the suffix."""
        export.write(self.graph, path, overwrite)

    def _log_likelihoods(
        self, corpus: Corpus, method: str, seen: np.ndarray, by_draw: bool
    ) -> Iterator[np.ndarray]:
        def score(scorer: Scorer, doc: int) -> float:
            words = document_words(corpus, doc)
            return scorer.score(words, method, seen[doc]) if len(words) > seen[doc] else 0.0

        for scorer in self._scorers(by_draw):
            yield np.array(map_documents(partial(score, scorer), len(corpus)))

    def _warn_after_sampling(self) -> None:
        """Say so too if the described chain ends with no free slot in some layer."""
        super()._warn_after_sampling()
        if not isinstance(self.model, LayeredModel):
            return
        paths, width = self._run.state["paths"][self._chain], self.model.width
        taken = np.union1d(paths[paths >= 0], list(self._outline.names)).astype(int)
        full = np.flatnonzero(np.bincount(self._outline.depths[taken])[1:] == width) + 1
        if len(full):
            warnings.warn(
                f"The layer at depth {' and '.join(map(str, full))} is full: all {width} nodes are "
                "in use, so no further concept can appear there. Raise width.",
                stacklevel=4,
            )

    def _overview(self) -> pd.DataFrame:
        table = self.topics(8)
        table["parents"] = [" ".join(map(str, parents)) for parents in table["parents"]]
        return table.fillna("")

    def _apply(self, documents: Documents) -> pd.DataFrame:
        table = self.paths(documents)
        return table.assign(path=[" > ".join(map(str, path)) for path in table["path"]])


def _mark_support(graph: nx.DiGraph) -> None:
    """From the leaves up, so that a supported edge can always be reached by others."""
    fewest = min(_SUPPORT, graph.nodes[0]["size"] // _DOCS_PER_SUPPORT)
    for child, facts in sorted(graph.nodes(data=True), key=lambda node: -node[1]["depth"]):
        edges = sorted(graph.pred[child].values(), key=itemgetter("documents", "transition"))
        needed = facts["size"] >= fewest or any(e["supported"] for e in graph.succ[child].values())
        for edge in edges:
            enough = edge["documents"] >= max(_SUPPORT, _SUPPORT_SHARE * facts["size"])
            edge["supported"] = enough or (needed and edge is edges[-1]) or edge.get("given", False)


def _parents(graph: nx.DiGraph, node: int) -> tuple[int, ...]:
    """The busiest, and then any others that are supported."""
    edges = graph.pred[node]
    order = sorted(edges, key=lambda p: (-edges[p]["documents"], -edges[p]["transition"]))
    return (*order[:1], *(parent for parent in order[1:] if edges[parent]["supported"]))


def _last_nodes(paths: np.ndarray) -> np.ndarray:
    return paths[np.arange(len(paths)), (paths >= 0).sum(1) - 1]


def _names(graph: nx.DiGraph, nodes: Iterable[int]) -> pd.Index:
    # Objects, so that whole numbers stay whole beside the None of an unnamed node.
    return pd.Index([graph.nodes[node].get("name") for node in nodes], dtype=object)
