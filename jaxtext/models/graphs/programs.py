"""Parts of the NumPyro programs. GraphLDA's and hLDA's sum over every path of every document."""

import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.corpus.corpus import Corpus
from jaxtext.models.core.generation import sample_rows, sample_words
from jaxtext.models.graphs.known import Known

MAX_PATHS = 400
_MAX_CELLS = 10**8
MAX_ORDERED_WIDTH = 5
# The chance that two documents meet in one of the branches that hLDA's program leaves out.
TRUNCATION_ERROR = 1e-3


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
        shares = jnp.exp(log_shares(sticks)).clip(jnp.finfo(sticks.dtype).tiny)
        return jax.random.permutation(order_key, shares, axis=-1, independent=True)

    def log_prob(self, value: Float[Array, "*batch size"]) -> Float[Array, "*batch"]:
        logs = jnp.log(value)[..., np.array(list(itertools.permutations(range(self.size))))]
        left = jax.lax.cumlogsumexp(logs, axis=logs.ndim - 1, reverse=True)
        density = (self.alpha - 1) * (logs - left)[..., :-1] + (self.gamma - 1) * jnp.diff(left)
        density -= jax.scipy.special.betaln(self.alpha, self.gamma) + left[..., :-1]
        return jax.nn.logsumexp(density.sum(-1), -1) - math.lgamma(self.size + 1)


def log_shares(sticks: Array) -> Array:
    """Each stick takes its share of what is left, and one more option takes the rest."""
    zeros = jnp.zeros_like(sticks[..., :1])
    left = jnp.append(zeros, jnp.log1p(-sticks).cumsum(-1), -1)
    return jnp.append(jnp.log(sticks), zeros, -1) + left


def check_cells(corpus: Corpus, num_paths: int) -> None:
    rows, columns = corpus.num_tokens + len(corpus) * num_paths, corpus.num_words + len(corpus)
    if rows * columns > _MAX_CELLS:
        raise ValueError(
            f"The program is for toy data, and {corpus!r} is too large for it: use a few dozen "
            "short documents, or sample this corpus with fit."
        )


def topics(corpus: Corpus, num_nodes: int, beta: Array | float) -> Float[Array, "nodes words"]:
    topics = sample_rows("topic_word", "nodes", jnp.full((num_nodes, corpus.num_words), beta))
    numpyro.deterministic("root_topic", topics[0])
    return topics


def words_on_paths(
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
            chosen = numpyro.sample("path", dist.Categorical(logits=log_prior))
        chances = jnp.eye(len(paths))[chosen]
    same = (paths[:, None] == paths) & (paths >= 0)
    shared = jnp.einsum("dp,eq,pqj->dej", chances, chances, same[..., 1:].astype(float))
    numpyro.deterministic("shared_node", shared[np.triu_indices(len(corpus), 1)])
    doc_word = numpyro.deterministic("doc_word", jnp.einsum("dp,dpw->dw", chances, mixtures))
    if not observed:
        sample_words(doc_word[corpus.docs], corpus, observed)
    return chances


def allowed(paths: np.ndarray, known: Known, slots: np.ndarray) -> np.ndarray:
    """Documents x paths: whether the labels and the given edges permit each."""
    given = {tuple(edge) for edge in slots[known.edges]}
    children = {child for _, child in given}
    routed = [
        all(edge in given or edge[1] not in children for edge in itertools.pairwise(path))
        for path in paths
    ]
    ends = np.array([np.isin(paths.max(1), slots[row[row >= 0]]) for row in known.labels])
    return (ends & routed) | (known.labels < 0).all(1, keepdims=True)


def log_costs(
    paths: np.ndarray, width: int, node_cost: float, edge_cost: float
) -> Float[Array, " paths"]:
    """Draw the shares, and give what each path pays for a token."""
    depth, below = paths.shape[1], paths[:, 1:]
    shares = sample_rows("node_shares", "layers", jnp.ones((depth - 1, width + 1)))
    options = np.where(below < 0, width, (below - 1) % width)
    total = node_cost * jnp.log(shares)[np.arange(depth - 1), options].sum(1)
    if depth == 2 or width == 1:
        return total
    shares = sample_rows("parent_shares", "children", jnp.ones(((depth - 2) * width, width)))
    logs = jnp.log(shares)[(below[:, 1:] - 1 - width).clip(0), options[:, :-1] % width]
    return total + edge_cost * logs.sum(1, where=below[:, 1:] >= 0)
