"""From the graph that a chain's paths make, in the sampler's slots, to a fit's value and tables."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import ClassVar, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from jaxtext.analysis.names import TopicNames
from jaxtext.analysis.stability import recurrence
from jaxtext.analysis.tables import document_index, topic_index
from jaxtext.analysis.topics import Topics
from jaxtext.analysis.words import top_words, word_lists
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.metadata import Label
from jaxtext.inference.run import Arrays
from jaxtext.models.graphs import export
from jaxtext.storage import PathLike

Edge = tuple[int, int]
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


class NewDocuments(NamedTuple):
    """Documents x nodes, documents x depths, and the probability of each path's last node."""

    mixtures: np.ndarray
    paths: np.ndarray
    certainties: np.ndarray


def edge_counts(paths: np.ndarray) -> dict[Edge, int]:
    """How many paths take each edge."""
    pairs = np.stack([paths[:, :-1], paths[:, 1:]], -1)[paths[:, 1:] >= 0]
    edges, counts = np.unique(pairs, axis=0, return_counts=True)
    return dict(zip(map(tuple, edges.tolist()), counts.tolist(), strict=True))


@dataclass(frozen=True, eq=False, kw_only=True)
class Nodes(Topics):
    """Topics that are the nodes of a rooted graph. Node 0 is the root.

    Attributes:
        outline: The described chain's graph.
        means: Its running means.
        place: New documents on the graph, in its node numbers.
    """

    outline: Outline
    means: Arrays
    place: Callable[["Nodes", Corpus], NewDocuments]
    keeps_numbers: ClassVar[bool] = False

    @cached_property
    def _labels(self) -> list[Label | None]:
        """The name that the user gave each node, or else the label that it was fitted to."""
        pairs = zip(self.curation.names, self.outline.slots.tolist(), strict=True)
        return [name or self.outline.names.get(slot) for name, slot in pairs]

    @property
    def names(self) -> TopicNames:
        """Until the user names a node, labels appear only in the graph's own tables."""
        given = tuple(None if label is None else str(label) for label in self._labels)
        return TopicNames(given, in_tables=any(self.curation.names))

    def _name_column(self, nodes: Iterable[int]) -> dict[str, pd.Index]:
        # Objects, so that whole numbers stay whole beside the None of an unnamed node.
        column = pd.Index([self._labels[node] for node in nodes], dtype=object)
        return {"name": column} if any(self.names.given) else {}

    @cached_property
    def numbers(self) -> np.ndarray:
        """The node in each slot; -1 for an empty slot, and in a last place for slot -1."""
        slots, numbers = self.outline.slots, np.full(len(self.outline.depths) + 1, -1)
        numbers[slots] = np.arange(len(slots))
        return numbers

    @cached_property
    def graph(self) -> nx.DiGraph:
        outline, numbers, graph = self.outline, self.numbers, nx.DiGraph()
        paths = numbers[outline.paths]
        sizes = np.bincount(paths[paths >= 0], minlength=len(outline.slots))
        top = top_words(self).to_numpy()
        for node, slot in enumerate(outline.slots):
            named = {} if self._labels[node] is None else {"name": self._labels[node]}
            facts = {"depth": int(outline.depths[slot]), "size": int(sizes[node])}
            graph.add_node(node, **named, **facts, words=list(top[node]), documents=[])
        for doc, node in zip(self.corpus.ids, _last_nodes(paths), strict=True):
            graph.nodes[node]["documents"].append(doc)
        counts = edge_counts(outline.paths)
        for edge in sorted(outline.edges, key=lambda edge: numbers[list(edge)].tolist()):
            parent, child = numbers[list(edge)].tolist()
            graph.add_edge(parent, child, documents=counts.get(edge, 0), **outline.edges[edge])
        _mark_support(graph)
        return nx.freeze(graph)

    def frozen_graph(self) -> nx.DiGraph:
        """The concept graph; its nodes index ``topic_word``. It is frozen: edit a ``copy()``.

        A node has its ``depth``, top ``words``, the ids of the ``documents`` that end at it, its
        ``size`` (the documents that reach it) and, if it has one, its ``name``. An edge has the
        ``probability`` that it exists, over all chains, the number of ``documents`` that take it,
        and the probability of that ``transition`` from its parent. It is ``supported`` if it was
        given, or is the busiest into a node of three documents, or brings three and a tenth of its
        child's. With under 150 documents, the node needs fewer.

        GraphLDA's has each document's commonest path, the given edges, and any other edge between
        its nodes whose probability is a half or more.
        """
        return self.graph

    def table(self, n: int = 10) -> pd.DataFrame:
        """Each node's depth, main parents, documents, share of tokens and n top words.

        With several chains, ``stability`` and ``chains`` say how well its words recur, as for LDA.
        """
        graph = self.graph
        recurs = recurrence(self) if len(self.chains) > 1 else pd.DataFrame()
        columns = {
            "depth": [depth for _, depth in graph.nodes(data="depth")],
            "parents": [_parents(graph, node) for node in graph],
            "size": [size for _, size in graph.nodes(data="size")],
            "share": self.topic_share,
            **recurs,
            "words": word_lists(self, n),
        }
        return pd.DataFrame(self._name_column(graph) | columns, topic_index(len(graph)))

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
            corpus, outline = self.corpus, self.outline
            paths, certainties = self.numbers[outline.paths], outline.certainties
        else:
            corpus = self.corpus._encode(documents)[0]
            _, paths, certainties = self.place(self, corpus)
        nodes = _last_nodes(paths)
        columns = {
            "tokens": corpus.lengths,
            "empty": corpus.lengths == 0,
            "path": [tuple(path[path >= 0].tolist()) for path in paths],
            "node": nodes,
            **self._name_column(nodes),
            "probability": certainties,
        }
        return pd.DataFrame(columns, document_index(corpus))

    def mixtures(self, corpus: Corpus) -> np.ndarray:
        return self.place(self, corpus).mixtures

    def export_graph(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write ``graph`` as GraphML (.graphml) or for Graphviz (.dot or .gv), by the suffix."""
        export.write(self.graph, path, overwrite)

    def overview(self) -> pd.DataFrame:
        table = self.table(8)
        table["parents"] = [" ".join(map(str, parents)) for parents in table["parents"]]
        return table.fillna("")

    def apply(self, documents: Documents) -> pd.DataFrame:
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
