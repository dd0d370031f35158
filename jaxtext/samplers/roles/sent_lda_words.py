"""Gibbs sampling for Sent-LDA-W, where each token has a label. Exact."""

from typing import NamedTuple

import jax
from jaxtyping import Array, Float, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice
from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.roles import role_tokens
from jaxtext.samplers.roles.groups import Groups, log_dirichlets, observe_labels


class Data(NamedTuple):
    layout: role_tokens.RoleTokens
    word_prior: Float[HostOrDevice, "words labels"]
    groups: Groups


def init(key: PRNGKeyArray, data: Data) -> Draw:
    weights = data.groups.prior_means()
    return {"assignments": role_tokens.from_prior(key, data.layout, data.word_prior, weights)}


def step(key: PRNGKeyArray, state: Draw, data: Data, sweep: Array) -> Draw:
    """Draw the groups' mixtures theta, then every token's label."""
    theta_key, token_key = jax.random.split(key)
    z, (layout, prior, groups) = state["assignments"], data
    counts = role_tokens.tally(z, layout, prior)
    blocks = role_tokens.block_shapes(counts.word, layout, prior)
    masses, theta = log_dirichlets(theta_key, blocks, groups.shapes(counts.sentence))
    z = role_tokens.sweep(token_key, z, counts.word, layout, prior, masses, groups.spread(theta))
    return {"assignments": z}


def observe(state: Draw, data: Data) -> Observation:
    counts = role_tokens.tally(state["assignments"], data.layout, data.word_prior)
    return observe_labels(data.groups, counts.sentence, counts.word, data.word_prior)


KERNEL = Kernel(step, observe)
