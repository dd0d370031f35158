"""What the user knows of the graph: named nodes, their edges, and where documents belong."""

from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias

import networkx as nx
import numpy as np
import pandas as pd

from jaxtext.corpus.metadata import Label, Labels, as_label, is_list

GraphLike: TypeAlias = (
    nx.DiGraph | pd.DataFrame | Mapping[Label, object] | Iterable[Iterable[Label]]
)
LOOSE = -1


class Known(NamedTuple):
    """Names, those with a depth first and from the root down.

    Attributes:
        names: None stands for the unnamed root above several top categories.
        depths: The depth of each name; ``LOOSE`` for a label whose depth is to be learned.
        edges: The given edges, as pairs of places in ``names``.
        labels: Documents x labels, as places in ``names``, padded with -1.
    """

    names: list[Label | None]
    depths: np.ndarray
    edges: np.ndarray
    labels: np.ndarray


def _listed(names: Iterable[object]) -> str:
    shown = [repr(name) for name in names]
    return ", ".join(shown[:5]) + (f" and {len(shown) - 5} more" if len(shown) > 5 else "")


def as_edges(graph: object) -> tuple[tuple[Labels, ...], ...]:
    """A DiGraph, a dict of children, a two-column table or a list of pairs, as distinct pairs."""
    if isinstance(graph, nx.Graph):
        if not graph.is_directed():
            raise TypeError("graph must be directed, from parent to child: use networkx.DiGraph.")
        if alone := list(nx.isolates(graph)):
            raise ValueError(f"The root cannot reach {_listed(alone)}: give each node a parent.")
        graph = list(graph.edges())
    elif isinstance(graph, pd.DataFrame):
        graph = graph.to_numpy(object)
    elif isinstance(graph, Mapping):
        graph = [
            (p, c) for p, below in graph.items() for c in (below if is_list(below) else [below])
        ]
    if not is_list(graph):
        raise TypeError(
            f"graph must be a networkx DiGraph or (parent, child) pairs, not {graph!r:.60}."
        )
    pairs = []
    for edge in graph:
        pair = tuple(map(as_label, edge)) if is_list(edge) else ()
        if len(pair) != 2 or not all(isinstance(name, str | int) for name in pair):
            raise ValueError(
                f"Each edge must be a (parent, child) pair of names, not {edge!r:.60}."
            )
        pairs.append(pair)
    return tuple(dict.fromkeys(pairs))


def layer_depths(graph: nx.DiGraph, depth: int, width: int) -> dict[Label, int]:
    """Each node's depth, from the root down, if the graph is one that the model can hold."""
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [parent for parent, _ in nx.find_cycle(graph)]
        route = " -> ".join(map(repr, [*cycle, cycle[0]]))
        raise ValueError(f"The graph has the cycle {route}: remove one of those edges.")
    layers = list(nx.topological_generations(graph))
    if layers and len(layers[0]) > 1:
        root, *others = sorted(layers[0], key=lambda node: -len(nx.descendants(graph, node)))
        raise ValueError(
            f"The root {root!r} cannot reach {_listed(others)}: give each a parent, or put one "
            "root above them all."
        )
    depths = {node: number for number, layer in enumerate(layers) for node in layer}
    for parent, child in graph.edges:
        if depths[child] != depths[parent] + 1:
            raise ValueError(
                f"The edge {parent!r} -> {child!r} skips a layer, from depth {depths[parent]} to "
                f"{depths[child]}: remove it, or put a node between them."
            )
    if len(layers) > depth:
        raise ValueError(
            f"The graph has {len(layers)} layers, down to {layers[-1][0]!r}, but depth is {depth}: "
            f"set depth={len(layers)}."
        )
    if (widest := max(map(len, layers), default=0)) > width:
        raise ValueError(f"A layer of the graph has {widest} nodes: raise width from {width}.")
    return depths


_UNNAMED_ROOT = ("the root",)


def _add_categories(graph: nx.DiGraph, labels: list[Label], separator: str) -> dict[Label, Label]:
    """Add each label's chain of categories, named by their whole paths; return its last."""
    chains = {}
    for label in labels:
        parts = [part.strip() for part in str(label).split(separator) if part.strip()]
        chains[label] = list(accumulate(parts or [str(label)], lambda a, b: a + separator + b))
    tops = list(dict.fromkeys(chain[0] for chain in chains.values()))
    graph.add_edges_from((_UNNAMED_ROOT, top) for top in tops if len(tops) > 1)
    graph.add_nodes_from(tops)
    graph.add_edges_from(edge for chain in chains.values() for edge in pairwise(chain))
    return {label: chain[-1] for label, chain in chains.items()}


def _match(graph: nx.DiGraph, labels: list[Label]) -> dict[Label, Label]:
    """The node that each label names, even as 7 names "7", or in another letter case."""
    spellings: dict[str, list[Label]] = {}
    for node in graph:
        spellings.setdefault(str(node).casefold(), []).append(node)
    nodes = {}
    for label in labels:
        found = [label] if label in graph else spellings.get(str(label).casefold(), [label])
        if len(found) > 1:
            raise ValueError(
                f"The label {label!r} could be {_listed(found)}: spell it as one does."
            )
        nodes[label] = found[0]
    if graph and not any(node in graph for node in nodes.values()):
        raise ValueError(
            f"No document is labelled with a node of the graph ({_listed(graph)}), so its nodes "
            "have no words: give the corpus labels (--labels on the command line)."
        )
    return nodes


def resolve(
    labels: Iterable[Labels], graph: nx.DiGraph, separator: str | None, depth: int, width: int
) -> Known:
    """Add each document's labels to the given graph, or say why they do not fit."""
    rows = [() if row is None else row if isinstance(row, tuple) else (row,) for row in labels]
    distinct = list(dict.fromkeys(label for row in rows for label in row))
    nodes = _add_categories(graph, distinct, separator) if separator else _match(graph, distinct)
    depths = layer_depths(graph, depth, width)
    depths |= {node: LOOSE for node in nodes.values() if node not in depths}
    if len(depths) > 1 + (depth - 1) * width:
        raise ValueError(
            f"The labels name {len(depths):,} nodes, but depth {depth} and width {width} hold "
            f"{1 + (depth - 1) * width:,}: raise width, or use fewer labels."
        )
    places = {node: place for place, node in enumerate(depths)}
    table = np.full((len(rows), max(map(len, rows))), -1, np.int32)
    for doc, row in enumerate(rows):
        own = list(dict.fromkeys(places[nodes[label]] for label in row))
        table[doc, : len(own)] = own
    return Known(
        [None if node == _UNNAMED_ROOT else node for node in depths],
        np.array(list(depths.values()), int),
        np.array([(places[p], places[c]) for p, c in graph.edges], np.int32).reshape(-1, 2),
        table,
    )
