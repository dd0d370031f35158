"""The report's picture of a graph of topics."""

from collections import defaultdict

import networkx as nx

from jaxtext.models.core.capabilities import HasGraph
from jaxtext.report.page.topics import shown_topics
from jaxtext.report.page.values import Json, rounded

_MAX_EDGES = 5000


def graph_section(fit: HasGraph) -> Json:
    """Nodes as id, column and row, each near its main parent.

    An edge is its ends, its probability and the share of the child's documents that it brings.
    """
    graph = fit.graph.subgraph(shown_topics(fit).tolist())
    children: dict[int | None, list[int]] = defaultdict(list)
    for node in sorted(graph, reverse=True):
        taken = {parent: edge.get("documents", 0) for parent, edge in graph.pred[node].items()}
        children[max(taken, key=taken.__getitem__, default=None)].append(int(node))
    columns = {n: c for c, layer in enumerate(nx.topological_generations(graph)) for n in layer}
    nodes, row, waiting = [], 0, children[None]
    while waiting:
        node = waiting.pop()
        nodes.append([node, columns[node], row])
        waiting += children[node]
        row += not children[node]
    edges = []
    for parent, child, edge in graph.edges(data=True):
        share = edge.get("documents", 1) / max(graph.in_degree(child, "documents"), 1)
        edges.append([int(parent), int(child), *rounded([edge.get("probability", 1), share], 2)])
    return {"nodes": nodes, "edges": sorted(edges, key=lambda edge: edge[3] or 0)[-_MAX_EDGES:]}
