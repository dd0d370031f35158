"""From what is known of a graph, through the warm start, to a chain's first draw."""

from typing import NamedTuple

import numpy as np
from scipy import special

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import Label
from jaxtext.inference.plans import PlanT
from jaxtext.inference.run import Arrays
from jaxtext.models.core.sampled import FitT
from jaxtext.models.core.sampler import Keys, seeds_of
from jaxtext.models.graphs.base import LayeredModel, option_counts
from jaxtext.models.graphs.known import LOOSE, Known
from jaxtext.models.graphs.start.grouping import first_paths
from jaxtext.models.graphs.start.problem import Problem
from jaxtext.models.graphs.start.tree import first_levels
from jaxtext.ops.cpu.threads import for_each

_FIRST_TAU = 0.3


class Earlier(NamedTuple):
    """The graph that an update extends, in its node numbers.

    Attributes:
        slots: The slot of each node.
        nodes: The node of each name.
        paths: The paths that stay fixed.
    """

    slots: np.ndarray
    nodes: dict[Label | None, int]
    paths: np.ndarray


def assign_slots(depths: np.ndarray, kept: np.ndarray, layers: np.ndarray) -> np.ndarray:
    """Each node's slot: kept, or a free one of its depth in ``layers``, or -1 if it is unused."""
    slots = np.r_[kept, np.full(len(depths) - len(kept), -1)].astype(np.int32)
    for depth in range(layers[-1] + 1):
        nodes = np.flatnonzero((depths == depth) & (slots < 0))
        free = np.setdiff1d(np.flatnonzero(layers == depth), slots)
        if len(nodes) > len(free):
            raise ValueError(f"The layer at depth {depth} has no room for new labels: raise width.")
        slots[nodes] = free[: len(nodes)]
    return slots


def _problem(
    model: LayeredModel[FitT, PlanT], corpus: Corpus, known: Known, earlier: Earlier
) -> tuple[Problem, np.ndarray]:
    """The start's input, and its number for each name: earlier nodes come first, loose last."""
    depths = list(model._depths[earlier.slots])
    nodes = np.zeros(len(known.names), int)
    for place, (name, depth) in enumerate(zip(known.names, known.depths, strict=True)):
        nodes[place] = 0 if depth == 0 else earlier.nodes.get(name, len(depths))
        if nodes[place] == len(depths):
            depths.append(depth)
        elif depth not in (LOOSE, depths[nodes[place]]):
            raise ValueError(
                f"The new labels would move {name!r} to depth {depth}: start every category path "
                "with one common root, and fit again."
            )
    placed = np.array([depth for depth in depths if depth != LOOSE], int)
    assign_slots(placed, earlier.slots, model._depths)
    if len(depths) > len(model._depths):
        raise ValueError("The graph has no room for the new labels: raise width.")
    routes = np.ones((len(placed), len(placed)), bool)
    parents, children = nodes[known.edges].T
    routes[:, children] = False
    routes[parents, children] = True
    labels = np.full((len(corpus), max(known.labels.shape[1], 1)), -1)
    labels[:, : known.labels.shape[1]] = np.r_[nodes, -1][known.labels]
    room, num_loose = np.bincount(model._depths), len(depths) - len(placed)
    problem = Problem(corpus.counts(), room, placed, routes, num_loose, labels, earlier.paths)
    return problem, nodes


def first_draws(
    model: LayeredModel[FitT, PlanT],
    keys: Keys,
    corpus: Corpus,
    known: Known,
    earlier: Earlier | None,
) -> Arrays:
    """Each chain's start, found on the host's cores."""
    if earlier is None:
        earlier = Earlier(np.zeros(0, int), {}, np.zeros((0, model.depth), int))
    problem, nodes = _problem(model, corpus, known, earlier)
    seeds, kept = seeds_of(keys), earlier.slots
    order = np.argsort(corpus.docs * np.int64(corpus.num_words) + corpus.words, kind="stable")

    def first_draw(chain: int) -> Arrays:
        rng = np.random.default_rng(seeds[chain])
        depths, paths = first_paths(rng, problem)
        # The levels come in the order of each document's sorted words.
        levels = np.empty(corpus.num_tokens, np.uint8)
        levels[order] = first_levels(rng, paths, problem.counts)
        slots = np.append(assign_slots(depths, kept, model._depths), np.int32(-1))
        paths = slots[paths]
        taken = option_counts(paths, model.width)[: -model.width]
        return {
            "paths": paths,
            "levels": levels,
            "logit_taus": np.full(len(corpus), special.logit(_FIRST_TAU), np.float32),
            "orders": np.argsort(-taken, kind="stable").astype(np.int32),
            "named": slots[nodes],
        }

    draws = for_each(first_draw, len(seeds))
    return {name: np.stack([draw[name] for draw in draws]) for name in draws[0]}
