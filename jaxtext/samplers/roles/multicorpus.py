"""Gibbs sampling for Multicorpus LDA. Exact.

A token of sentence s is topical with probability ``pi_s ~ Beta(a, b)``. It then takes one of its
domain's topics from its document's mixture omega, and otherwise a label from its group's theta.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice
from jaxtext.ops.random import slice_sample
from jaxtext.ops.special import log_dirichlet_multinomial
from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.roles import role_tokens
from jaxtext.samplers.roles.groups import Groups, log_dirichlets, observe_labels
from jaxtext.samplers.sweep.topic_priors import posterior_mean

# The thesis's Gamma hyperpriors on a and b.
SWITCH_SHAPES = (1.0, 5.0)
SWITCH_SCALES = (1.0, 15.0)


class Data(NamedTuple):
    """``longer`` counts the sentences of more than 0, 1, 2, ... tokens."""

    layout: role_tokens.RoleTokens
    word_prior: Float[HostOrDevice, "words columns"]
    groups: Groups
    docs: Int[HostOrDevice, " sentences"]
    doc_prior: Float[HostOrDevice, "docs topics"]
    longer: Int[HostOrDevice, " longest"]


def _split(counts: Array, data: Data) -> tuple[Array, Array, Array]:
    """Counts of labels by sentence, of topics by document, and of both kinds by sentence."""
    labels, topics = jnp.split(counts, [data.layout.num_labels], axis=1)
    switches = jnp.stack([topics.sum(1), labels.sum(1)], axis=1)
    return labels, jax.ops.segment_sum(topics, data.docs, len(data.doc_prior)), switches


def init(key: PRNGKeyArray, data: Data) -> Draw:
    """Start with even odds of a topic, so that the word priors alone sort the tokens."""
    omega = posterior_mean(data.doc_prior, jnp.float32(0))[data.docs]
    weights = jnp.hstack([data.groups.prior_means(), omega])
    assignments = role_tokens.from_prior(key, data.layout, data.word_prior, weights)
    return {"assignments": assignments, "switch_prior": jnp.full(2, 5.0, jnp.float32)}


def redraw_switch_prior(
    key: PRNGKeyArray, prior: Float[Array, "2"], switches: Int[Array, "sentences 2"], data: Data
) -> Array:
    """Slice-sample (a, b) on the log scale, with pi integrated out.

    The data fix a / b far better than a + b, so a third move scales both. Densities are taken
    relative to the current point, which keeps their digits in float32.
    """
    longer, ranks = data.longer, jnp.arange(len(data.longer))
    exactly = jax.vmap(lambda n: jnp.bincount(n, length=len(longer) + 1), 1)(switches)
    more_than = len(switches) - jnp.cumsum(exactly, axis=1)[:, :-1]
    shapes, scales = jnp.array(SWITCH_SHAPES), jnp.array(SWITCH_SCALES)

    def move(prior: Array, turn: tuple[Array, Array]) -> tuple[Array, None]:
        key, direction = turn

        def log_density(shift: Array) -> Array:
            change = prior * jnp.expm1(shift * direction)
            parts = more_than * jnp.log1p(change[:, None] / (prior[:, None] + ranks))
            whole = longer * jnp.log1p(change.sum() / (prior.sum() + ranks))
            return parts.sum() - whole.sum() + (shapes * shift * direction - change / scales).sum()

        shift = slice_sample(key, log_density, jnp.float32(0))
        return (prior * jnp.exp(shift * direction)).astype(prior.dtype), None

    directions = jnp.array([[1, 0], [0, 1], [1, 1]], jnp.float32)
    return jax.lax.scan(move, prior, (jax.random.split(key, 3), directions))[0]


def step(key: PRNGKeyArray, state: Draw, data: Data, sweep: Array) -> Draw:
    """Redraw (a, b); then pi, theta and omega; then every token's label or topic."""
    prior_key, mixture_key, token_key = jax.random.split(key, 3)
    z, layout, prior = state["assignments"], data.layout, data.word_prior
    counts = role_tokens.tally(z, layout, prior)
    labels, topics, switches = _split(counts.sentence, data)
    switch_prior = redraw_switch_prior(prior_key, state["switch_prior"], switches, data)
    masses, pi, theta, omega = log_dirichlets(
        mixture_key,
        role_tokens.block_shapes(counts.word, layout, prior),
        switches + switch_prior,
        data.groups.shapes(labels),
        topics + data.doc_prior,
    )
    # These are all logs, and pi is followed by 1 - pi.
    weights = jnp.hstack([pi[:, 1:] + data.groups.spread(theta), pi[:, :1] + omega[data.docs]])
    z = role_tokens.sweep(token_key, z, counts.word, layout, prior, masses, weights)
    return {"assignments": z, "switch_prior": switch_prior}


def observe(state: Draw, data: Data) -> Observation:
    counts = role_tokens.tally(state["assignments"], data.layout, data.word_prior)
    labels, topics, switches = _split(counts.sentence, data)
    label_words, topic_words = jnp.split(counts.word, [data.layout.num_labels], axis=1)
    label_prior, topic_prior = jnp.split(data.word_prior, [data.layout.num_labels], axis=1)
    seen = observe_labels(data.groups, labels, label_words, label_prior)
    switch_prior = state["switch_prior"]
    shapes, scales = jnp.array(SWITCH_SHAPES), jnp.array(SWITCH_SCALES)
    terms = [
        seen.log_joint,
        log_dirichlet_multinomial(topic_words.T, topic_prior.T),
        log_dirichlet_multinomial(topics, data.doc_prior),
        log_dirichlet_multinomial(switches, switch_prior),
        jax.scipy.stats.gamma.logpdf(switch_prior, shapes, scale=scales),
    ]
    traces = {
        "a": switch_prior[0],
        "b": switch_prior[1],
        "topical_share": topics.sum() / switches.sum(),
    }
    means = {
        "domain_topic_word": posterior_mean(topic_words.T, topic_prior.T),
        "switch_prior": switch_prior,
    }
    return Observation(jnp.concatenate(terms), seen.traces | traces, seen.means | means)


KERNEL = Kernel(step, observe)
