"""The NumPyro programs. GraphLDA's and hLDA's sum over every path of every document."""

import itertools
import math
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.corpus.corpus import Corpus
from jaxtext.models.core.generation import Program, sample_words
from jaxtext.models.graphs.known import LOOSE, Known
from jaxtext.models.graphs.layers import by_child, option_counts
from jaxtext.models.graphs.path_mixture import enumerate_paths
from jaxtext.models.graphs.start.first_draw import assign_slots
from jaxtext.samplers.sweep.settings import HYPERPRIOR_SHAPE

if TYPE_CHECKING:
    from jaxtext.models.graphs.graph_lda import GraphLDA
    from jaxtext.models.graphs.hlda import HLDA
    from jaxtext.models.graphs.hpam import HPAM

_MAX_PATHS = 400
_MAX_CELLS = 10**8
_MAX_ORDERED_WIDTH = 5
# The chance that two documents meet in one of the branches that hLDA's program leaves out.
_TRUNCATION_ERROR = 1e-3


class ShuffledSticks(dist.Distribution):
    """The shares of ``size`` options that break Beta(alpha, gamma) sticks in a random order."""

    support = dist.constraints.simplex
    pytree_data_fields, pytree_aux_fields = ("alpha", "gamma"), ("size",)

    def __init__(self, alpha: float, gamma: Array | float, size: int) -> None:
        self.alpha, self.gamma, self.size = alpha, gamma, size
        super().__init__(event_shape=(size,))

    def sample(self, key: PRNGKeyArray, sample_shape: tuple[int, ...] = ()) -> Array:
        stick_key, order_key = jax.random.split(key)
        sticks = dist.Beta(self.alpha, self.gamma).sample(stick_key, (*sample_shape, self.size - 1))
        shares = jnp.exp(_log_shares(sticks)).clip(jnp.finfo(sticks.dtype).tiny)
        return jax.random.permutation(order_key, shares, axis=-1, independent=True)

    def log_prob(self, value: Float[Array, "*batch size"]) -> Float[Array, "*batch"]:
        logs = jnp.log(value)[..., np.array(list(itertools.permutations(range(self.size))))]
        left = jax.lax.cumlogsumexp(logs, axis=logs.ndim - 1, reverse=True)
        density = (self.alpha - 1) * (logs - left)[..., :-1] + (self.gamma - 1) * jnp.diff(left)
        density -= jax.scipy.special.betaln(self.alpha, self.gamma) + left[..., :-1]
        return jax.nn.logsumexp(density.sum(-1), -1) - math.lgamma(self.size + 1)


def _log_shares(sticks: Array) -> Array:
    """Each stick takes its share of what is left, and one more option takes the rest."""
    zeros = jnp.zeros_like(sticks[..., :1])
    left = jnp.append(zeros, jnp.log1p(-sticks).cumsum(-1), -1)
    return jnp.append(jnp.log(sticks), zeros, -1) + left


def _check_cells(corpus: Corpus, num_paths: int) -> None:
    if (corpus.num_tokens + len(corpus) * num_paths) * (
        corpus.num_words + len(corpus)
    ) > _MAX_CELLS:
        raise ValueError(
            f"The program is for toy data, and {corpus!r} is too large for it: use a few dozen "
            "short documents, or sample this corpus with fit."
        )


def _topics(corpus: Corpus, num_nodes: int, beta: Array | float) -> Float[Array, "nodes words"]:
    with numpyro.plate("nodes", num_nodes):
        topics = numpyro.sample("topic_word", dist.Dirichlet(jnp.full(corpus.num_words, beta)))
    numpyro.deterministic("root_topic", topics[0])
    return topics


def _words_on_paths(
    corpus: Corpus,
    paths: Int[np.ndarray, "paths depth"],
    log_prior: Float[Array, "#docs paths"],
    mixtures: Float[Array, "docs paths words"],
    observed: bool,
) -> Float[Array, "docs paths"]:
    """Sum the words' probability over paths, or draw both. Returns the chances of the paths."""
    if observed:
        joint = log_prior + (corpus.counts().toarray()[:, None] * jnp.log(mixtures)).sum(-1)
        numpyro.factor("words", jax.nn.logsumexp(joint, 1).sum())
        chances = jax.nn.softmax(joint, 1)
    else:
        with numpyro.plate("documents", len(corpus)):
            chances = jnp.eye(len(paths))[
                numpyro.sample("path", dist.Categorical(logits=log_prior))
            ]
    same = (paths[:, None] == paths) & (paths >= 0)
    shared = jnp.einsum("dp,eq,pqj->dej", chances, chances, same[..., 1:].astype(float))
    numpyro.deterministic("shared_node", shared[np.triu_indices(len(corpus), 1)])
    doc_word = numpyro.deterministic("doc_word", jnp.einsum("dp,dpw->dw", chances, mixtures))
    if not observed:
        sample_words(doc_word[corpus.docs], corpus, observed)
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


def _log_costs(model: "GraphLDA", paths: np.ndarray) -> Float[Array, " paths"]:
    """Draw the shares, and give what each path pays for a token."""
    width, below = model.width, paths[:, 1:]
    with numpyro.plate("layers", model.depth - 1):
        shares = numpyro.sample("node_shares", dist.Dirichlet(jnp.ones(width + 1)))
    options = np.where(below < 0, width, (below - 1) % width)
    total = model.node_cost * jnp.log(shares)[np.arange(model.depth - 1), options].sum(1)
    if model.depth == 2 or width == 1:
        return total
    with numpyro.plate("children", (model.depth - 2) * width):
        shares = numpyro.sample("parent_shares", dist.Dirichlet(jnp.ones(width)))
    logs = jnp.log(shares)[(below[:, 1:] - 1 - width).clip(0), options[:, :-1] % width]
    return total + model.edge_cost * logs.sum(1, where=below[:, 1:] >= 0)


def graph_lda(model: "GraphLDA", corpus: Corpus) -> Program:
    """GraphLDA. A label counts as the observation that its document's path is an allowed one."""
    depth, width, depths, known = model.depth, model.width, model._depths, model._known(corpus)
    if width > _MAX_ORDERED_WIDTH or width ** (depth - 1) > _MAX_PATHS:
        raise ValueError(
            "GraphLDA's program sums over all orders and paths: use width=2 or 3, depth=3."
        )
    if (known.depths == LOOSE).any():
        raise ValueError(
            "GraphLDA's program needs the depth of every label: put them in graph=, or leave them "
            "out with corpus.replace(labels=None)."
        )
    ones = np.ones((len(depths), width))
    paths, _ = enumerate_paths(by_child(ones, width), ones[:, 0], depth)
    _check_cells(corpus, len(paths))
    taken = np.stack([option_counts(path[None], width)[:-width] for path in paths])
    steps_back = (paths >= 0).sum(1, keepdims=True) - 1 - np.arange(depth)
    allowed = _allowed(paths, known, assign_slots(known.depths, np.zeros(0, int), depths))

    def program(observed: bool = True) -> None:
        beta, gamma = float(model.beta), float(model.gamma)
        if model.learn_priors:
            beta = numpyro.sample("beta", dist.Exponential(1.0))
            gamma = numpyro.sample("gamma", dist.Exponential(1.0))
        with numpyro.plate("parents", taken.shape[1]):
            steps = numpyro.sample("steps", ShuffledSticks(float(model.alpha), gamma, width + 1))
        with numpyro.plate("documents", len(corpus)):
            tau = numpyro.sample("tau", dist.Beta(*model.tau_prior))[:, None, None]
        weights = tau * (1 - tau) ** steps_back.clip(0) * (steps_back >= 0)
        weights /= -jnp.expm1((steps_back[:, :1] + 1) * jnp.log1p(-tau))
        mixtures = jnp.einsum("dpj,pjw->dpw", weights, _topics(corpus, len(depths), beta)[paths])
        log_prior = (taken * jnp.log(steps)).sum((1, 2))
        if model._has_costs:
            log_prior += corpus.lengths[:, None] * _log_costs(model, paths)
            totals = jax.nn.logsumexp(log_prior, 1, keepdims=True)
            numpyro.factor("costs", totals.sum())
            log_prior -= totals
        log_prior = jnp.where(allowed, log_prior, -jnp.inf)
        chances = _words_on_paths(corpus, paths, log_prior, mixtures, observed)
        numpyro.deterministic("path_length", chances @ (paths >= 0).sum(1))

    return program


def hlda(model: "HLDA", corpus: Corpus) -> Program:
    """hLDA, with each restaurant as sticks cut off where the rest is negligible."""
    depth, gamma = model.depth, float(model.gamma)
    size = max(math.ceil(math.log(_TRUNCATION_ERROR) / math.log(gamma / (gamma + 2))), 2)
    if size ** (depth - 1) > _MAX_PATHS or model.width < len(corpus):
        raise ValueError(
            "hLDA's program is a full tree without a limit on width: use gamma of 1 or less, "
            "depth 2 or 3, and a width of at least the number of documents."
        )
    walks = np.array(list(itertools.product(range(size), repeat=depth - 1)))
    _check_cells(corpus, len(walks))
    paths = np.zeros((len(walks), depth), int)
    for j in range(1, depth):
        paths[:, j] = paths[:, j - 1] * size + 1 + walks[:, j - 1]

    def program(observed: bool = True) -> None:
        with numpyro.plate("parents", int(paths[-1, -2]) + 1):
            sticks = numpyro.sample("sticks", dist.Beta(jnp.ones(size - 1), gamma).to_event(1))
        with numpyro.plate("documents", len(corpus)):
            weights = numpyro.sample("levels", dist.Dirichlet(jnp.full(depth, float(model.alpha))))
        topics = _topics(corpus, int(paths.max()) + 1, float(model.beta))
        mixtures = jnp.einsum("dj,pjw->dpw", weights, topics[paths])
        log_prior = _log_shares(sticks)[paths[:, :-1], walks].sum(1)
        _words_on_paths(corpus, paths, log_prior[None], mixtures, observed)

    return program


def hpam(model: "HPAM", corpus: Corpus) -> Program:
    """hPAM, with each token's route summed out."""
    supers, subs = model._shape
    _check_cells(corpus, supers)

    def prior(name: str, *shape: int) -> Array:
        alpha = jnp.full(shape, float(model.alpha))
        hyperprior = dist.Gamma(HYPERPRIOR_SHAPE, HYPERPRIOR_SHAPE / alpha).to_event()
        return numpyro.sample(name, hyperprior) if model.learn_priors else alpha

    def program(observed: bool = True) -> None:
        root_alpha = prior("root_alpha", 1 + supers)
        super_alpha = prior("super_alpha", supers, 1 + subs)
        numpyro.deterministic("alpha_sums", jnp.stack([root_alpha.sum(), super_alpha.sum()]))
        topics = _topics(corpus, model._size, float(model.beta))
        with numpyro.plate("documents", len(corpus)):
            root = numpyro.sample("root_steps", dist.Dirichlet(root_alpha))
            below = numpyro.sample("super_steps", dist.Dirichlet(super_alpha).to_event(1))
        branches = below[..., :1] * topics[1 : 1 + supers] + below[..., 1:] @ topics[1 + supers :]
        doc_word = root[:, :1] * topics[0] + jnp.einsum("ds,dsw->dw", root[:, 1:], branches)
        sample_words(numpyro.deterministic("doc_word", doc_word)[corpus.docs], corpus, observed)

    return program
