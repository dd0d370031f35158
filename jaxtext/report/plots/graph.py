"""A picture of a concept graph: a column for each depth, from the root on the left."""

from functools import partial

import networkx as nx
import numpy as np
from matplotlib import patches, path, pyplot
from matplotlib.axes import Axes
from scipy.optimize import isotonic_regression

from jaxtext._checks import check_count
from jaxtext._text import printable
from jaxtext.models.core.base import Fit
from jaxtext.models.core.capabilities import HasGraph, offers

_COLUMN_INCHES, _ROW_INCHES = 4.4, 0.27
_BOX_WIDTH = 0.7
_CHARACTERS = 50
_COLOURS = ["#4477aa", "#ee6677", "#228833", "#b8a520", "#3399bb", "#aa3377", "#ee7733"]
_GREY = "#666666"


def _main_parent(graph: nx.DiGraph, node: int) -> int | None:
    edges = graph.pred[node]
    return max(edges, key=lambda p: (edges[p]["documents"], edges[p]["transition"]), default=None)


def _largest(graph: nx.DiGraph, limit: int) -> list[int]:
    """The supported nodes with the most documents, each with a route from the root."""
    shown = {0: None}
    for node in sorted(graph, key=lambda node: -graph.nodes[node]["size"]):
        if not any(edge["supported"] for edge in graph.pred[node].values()):
            continue
        route = [node]
        while route[-1] not in shown:
            route.append(_main_parent(graph, route[-1]))
        if len(shown) + len(route) - 1 <= limit:
            shown |= dict.fromkeys(route)
    return list(shown)


def _rows(tree: nx.DiGraph, depths: dict[int, int]) -> dict[int, float]:
    """Children stand together, parents level with them, and no two nodes within a row."""
    order, height = list(nx.dfs_preorder_nodes(tree, 0)), max(np.bincount(list(depths.values())))
    rows: dict[int, float] = {}
    for depth in range(max(depths.values()), -1, -1):
        layer = [node for node in order if depths[node] == depth]
        preferred_rows = np.full(len(layer), np.nan)
        for place, node in enumerate(layer):
            if tree.succ[node]:
                preferred_rows[place] = np.mean([rows[child] for child in tree.succ[node]])
        places, known = np.arange(len(layer)), ~np.isnan(preferred_rows)
        if known.any():
            slack = np.interp(places, places[known], (preferred_rows - places)[known])
        else:
            slack = (places + 0.5) * (height / len(layer) - 1) - 0.5 * (height > len(layer))
        slack = isotonic_regression(slack).x.clip(0, height - len(layer))
        rows |= zip(layer, (places + slack).tolist(), strict=True)
    return rows


def _caption(graph: nx.DiGraph, node: int) -> str:
    facts = graph.nodes[node]
    name = " ".join(str(facts.get("name", "")).split())
    text, room = f"{node}  ", _CHARACTERS - len(f"{facts['size']:,}")
    if name:
        text += f"{name if len(name) <= 26 else '…' + name[-25:]}: "
    for number, word in enumerate(facts["words"]):
        if len(text) + len(word) > room:
            return text if number else text + word[: room - len(text)]
        text += word + " "
    return text


def plot_graph(fit: Fit, ax: Axes | None = None, *, max_nodes: int = 60) -> Axes:
    """Draw a fit's graph, each node with its number, name, top words and documents.

    Edges are wider for more documents, and a branch keeps its colour. Only supported edges and
    their nodes are drawn, and a note says what was left out.

    Args:
        fit: A fit of GraphLDA, HLDA or HPAM.
        ax: Where to draw; by default a new figure, sized to the graph.
        max_nodes: Draw only this many nodes, those with the most documents.
    """
    if not offers(fit, HasGraph):
        raise TypeError(f"plot_graph needs a fit of GraphLDA, HLDA or HPAM, not {fit!r:.60}.")
    check_count("max_nodes", max_nodes)
    graph = fit.graph
    depths = {node: graph.nodes[node]["depth"] for node in _largest(graph, max_nodes)}
    tree = nx.DiGraph([(_main_parent(graph, node), node) for node in depths if node])
    tree.add_node(0)
    rows, num_columns = _rows(tree, depths), max(depths.values()) + 1
    height = max(rows.values()) + 1
    if ax is None:
        size = _COLUMN_INCHES * (num_columns - 1 + _BOX_WIDTH) + 0.2, _ROW_INCHES * (height + 1.5)
        ax = pyplot.figure(figsize=size).add_axes((0, 0, 1, 1))
    # The text shrinks with the boxes if the axes are smaller than the graph would like.
    inches = np.array(ax.get_window_extent().size) / ax.figure.dpi
    wanted = _COLUMN_INCHES * (num_columns - 1 + _BOX_WIDTH), _ROW_INCHES * (height + 1.5)
    write = partial(ax.text, fontsize=7.5 * min(*inches / wanted, 1.4), va="center")

    colours = {0: _GREY}
    for number, branch in enumerate(tree.succ[0]):
        colour = _COLOURS[number % len(_COLOURS)]
        colours |= dict.fromkeys([branch, *nx.descendants(tree, branch)], colour)
    most, num_edges = max([1, *(n for *_, n in graph.edges(data="documents"))]), 0
    for parent, child, edge in graph.subgraph(depths).edges(data=True):
        if edge["supported"] or tree.has_edge(parent, child):
            left, right = depths[parent] + _BOX_WIDTH, depths[child]
            xs = left, (left + right) / 2, (left + right) / 2, right
            ys = rows[parent], rows[parent], rows[child], rows[child]
            curve = path.Path(np.c_[xs, ys], [path.Path.MOVETO, *[path.Path.CURVE4] * 3])
            width, colour = 0.4 + 4 * np.sqrt(edge["documents"] / most), colours[parent or child]
            ax.add_patch(patches.PathPatch(curve, fill=False, lw=width, color=colour, alpha=0.55))
            num_edges += 1
    for node, depth in depths.items():
        facts, row, colour = graph.nodes[node], rows[node], colours[node]
        box = patches.Rectangle((depth, row - 0.4), _BOX_WIDTH, 0.8)
        box.set(facecolor=(colour, 0.12), edgecolor=colour, linewidth=0.7)
        ax.add_patch(box)
        write(depth + 0.01, row, printable(_caption(graph, node)), parse_math=False)
        write(depth + _BOX_WIDTH - 0.01, row, f"{facts['size']:,}", ha="right", color=_GREY)
    note = f"{len(depths)} of {len(graph)} nodes, {num_edges} of {len(graph.edges)} edges."
    write(0, height, f"{note} Grey: documents.", color=_GREY)
    ax.set(xlim=(-0.02, num_columns - 1 + _BOX_WIDTH + 0.02), ylim=(height + 0.7, -0.8))
    ax.set_axis_off()
    return ax
