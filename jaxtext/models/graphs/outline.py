"""The graph that a chain's paths make, in the sampler's slots."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from jaxtext.analysis.alignment import GOOD_OVERLAP
from jaxtext.corpus.metadata import Label
from jaxtext.inference.run import Run

Edge = tuple[int, int]
LIKELY = 0.5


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


def in_order(
    slots: set[int], depths: np.ndarray, paths: np.ndarray, first: Sequence[int] = ()
) -> np.ndarray:
    """These slots, from the root down and the largest first, after any already numbered."""
    sizes = np.bincount(paths[paths >= 0], minlength=len(depths))
    rest = sorted(slots - set(first), key=lambda slot: (depths[slot], -sizes[slot], slot))
    return np.array([*first, *rest])


def by_child(options: np.ndarray, width: int) -> np.ndarray:
    """Parents x children, from slots x options."""
    table = np.zeros((len(options), len(options)))
    parents = np.arange(len(options) - width)[:, None]
    first_children = 1 + (parents + width - 1) // width * width
    table[parents, first_children + np.arange(width)] = options[:-width, :width]
    return table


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


def across_chains(
    run: Run, chains: Sequence[int], paths_of: Callable[[int], np.ndarray], width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each edge, as slots x slots, and of each document's last node.

    Both are means over the chains, for the first one's graph. One that lacks a node counts as 0.
    """
    paths, means, edges, ends = paths_of(chains[0]), run.means, [], []
    for chain in chains:
        used, size = by_child(means["used"][chain], width), means["used"].shape[1]
        own = chain == chains[0]
        slots = np.arange(size) if own else match_slots(paths, paths_of(chain), size)
        edges.append(np.pad(used, (0, 1))[np.ix_(slots, slots)])
        last = slots[paths.max(1)]
        ends.append(means["ends"][chain][np.arange(len(paths)), last] * (last >= 0))
    return np.mean(edges, 0), np.mean(ends, 0, float)
