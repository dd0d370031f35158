"""NumPyro programs of GraphLDA and hLDA, which sum over every path of every document."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.run import Arrays
from jaxtext.models.core.base import normalised
from jaxtext.models.graphs.known import LOOSE, Known

_MAX_PATHS = 400
_MAX_ORDERED_WIDTH = 5
# The chance that two documents meet in one of the branches that hLDA's program leaves out.
_TRUNCATION_ERROR = 1e-3


def statistics(paths: np.ndarray, counts: np.ndarray, beta: Any, weights: np.ndarray) -> Arrays:
    """The sites of ``_observe``, from a draw's paths, nodes x words counts and level weights."""
    topics = normalised(counts + beta)
    same = (paths[:, None] == paths) & (paths >= 0)
    return {
        "root_topic": topics[0],
        "doc_word": np.einsum("dj,djw->dw", weights, topics[paths]),
        "shared_node": same[np.triu_indices(len(paths), 1)][:, 1:],
    }


def _observe(
    corpus: Corpus, paths: np.ndarray, log_prior: Array, weights: Array, beta: Any
) -> Array:
    """Sample the topics and add the likelihood. Returns each document's posterior over paths."""
    import numpyro
    import numpyro.distributions as dist

    with numpyro.plate("nodes", paths.max() + 1):
        topics = numpyro.sample("topic_word", dist.Dirichlet(jnp.full(corpus.num_words, beta)))
    mixtures = jnp.einsum("dpj,pjw->dpw", weights, topics[paths])
    joint = log_prior + (corpus.counts().toarray()[:, None] * jnp.log(mixtures)).sum(-1)
    numpyro.factor("words", jax.nn.logsumexp(joint, 1).sum())
    chances, same = jax.nn.softmax(joint, 1), (paths[:, None] == paths) & (paths >= 0)
    shared = jnp.einsum("dp,eq,pqj->dej", chances, chances, same[..., 1:].astype(float))
    numpyro.deterministic("root_topic", topics[0])
    numpyro.deterministic("doc_word", jnp.einsum("dp,dpw->dw", chances, mixtures))
    numpyro.deterministic("shared_node", shared[np.triu_indices(len(corpus), 1)])
    return chances


def _allowed(paths: np.ndarray, known: Known, slots: np.ndarray) -> np.ndarray:
    """Documents x paths: whether the labels and the given edges permit each."""
    given = {tuple(edge) for edge in slots[known.edges]}
    children = {child for _, child in given}
    routed = [
        all(edge in given or edge[1] not in children for edge in itertools.pairwise(path))
        for path in paths
    ]
    return np.array(
        [
            np.isin(paths.max(1), slots[row[row >= 0]]) & routed | (row < 0).all()
            for row in known.labels
        ]
    )


def graph_lda(model: Any, corpus: Corpus, known: Known, slots: np.ndarray) -> Callable[[], None]:
    """GraphLDA. A node's step probabilities have the density of sticks, averaged over orders."""
    import numpyro
    import numpyro.distributions as dist

    depth, width = model.depth, model.width
    if width > _MAX_ORDERED_WIDTH or width ** (depth - 1) > _MAX_PATHS:
        raise ValueError(
            "GraphLDA's program sums over all orders and paths: use width=2 or 3, depth=3."
        )
    if (known.depths == LOOSE).any():
        raise ValueError("GraphLDA's program needs the depth of every label: put them in graph=.")
    walks = [w for m in range(depth) for w in itertools.product(range(width), repeat=m)]
    paths = np.full((len(walks), depth), -1)
    taken = np.zeros((len(walks), 1 + (depth - 2) * width, width + 1))
    for number, walk in enumerate(walks):
        nodes = [0, *(1 + j * width + option for j, option in enumerate(walk))]
        paths[number, : len(nodes)] = nodes
        taken[number, nodes[: depth - 1], [*walk, width][: depth - 1]] = 1
    steps_back = (paths >= 0).sum(1, keepdims=True) - 1 - np.arange(depth)
    orders = np.array(list(itertools.permutations(range(width + 1))))
    allowed = _allowed(paths, known, slots)

    def program() -> None:
        beta, gamma = float(model.beta), float(model.gamma)
        if model.learn_priors:
            beta, gamma = (
                numpyro.sample(name, dist.Exponential(1.0)) for name in ("beta", "gamma")
            )
        with numpyro.plate("parents", taken.shape[1]):
            steps = numpyro.sample("steps", dist.Dirichlet(jnp.ones(width + 1)))
        log_left = jax.lax.cumlogsumexp(jnp.log(steps)[:, orders], axis=2, reverse=True)
        log_sticks = jnp.log(steps)[:, orders[:, :-1]] - log_left[..., :-1]
        density = (model.alpha - 1) * log_sticks + (gamma - 1) * jnp.diff(log_left)
        density -= jax.scipy.special.betaln(float(model.alpha), gamma) + log_left[..., :-1]
        numpyro.factor("sticks", jax.nn.logsumexp(density.sum(2), 1).sum())
        with numpyro.plate("docs", len(corpus)):
            tau = numpyro.sample("tau", dist.Beta(*model.tau_prior))[:, None, None]
        weights = (
            tau
            * (1 - tau) ** steps_back.clip(0)
            / -jnp.expm1((steps_back[:, :1] + 1) * jnp.log1p(-tau))
        )
        log_prior = jnp.where(allowed, (taken * jnp.log(steps)).sum((1, 2)), -jnp.inf)
        chances = _observe(corpus, paths, log_prior, weights * (steps_back >= 0), beta)
        numpyro.deterministic("path_length", chances @ (paths >= 0).sum(1))

    return program


def hlda(model: Any, corpus: Corpus) -> Callable[[], None]:
    """hLDA, with each restaurant as sticks cut off where the rest is negligible."""
    import numpyro
    import numpyro.distributions as dist

    depth, gamma = model.depth, float(model.gamma)
    size = max(math.ceil(math.log(_TRUNCATION_ERROR) / math.log(gamma / (gamma + 2))), 2)
    if size ** (depth - 1) > _MAX_PATHS or model.width < len(corpus):
        raise ValueError(
            "hLDA's program is a full tree without a limit on width: use gamma of 1 or less, "
            "depth 2 or 3, and a width of at least the number of documents."
        )
    walks = np.array(list(itertools.product(range(size), repeat=depth - 1)))
    paths = np.zeros((len(walks), depth), int)
    for j in range(1, depth):
        paths[:, j] = paths[:, j - 1] * size + 1 + walks[:, j - 1]

    def program() -> None:
        prior = dist.Beta(1.0, gamma).expand([paths[:, -2].max() + 1, size - 1]).to_event(2)
        sticks = numpyro.sample("sticks", prior)
        log_steps = jnp.pad(jnp.log(sticks), ((0, 0), (0, 1)))
        log_steps += jnp.pad(jnp.log1p(-sticks).cumsum(1), ((0, 0), (1, 0)))
        with numpyro.plate("docs", len(corpus)):
            theta = numpyro.sample("levels", dist.Dirichlet(jnp.full(depth, float(model.alpha))))
        weights = jnp.broadcast_to(theta[:, None], (len(corpus), *paths.shape))
        _observe(corpus, paths, log_steps[paths[:, :-1], walks].sum(1), weights, float(model.beta))

    return program
