"""Gibbs sampling for a hidden Markov model of sentence labels, some of them observed. Exact.

A sentence of group g that follows label j has label l with probability ``theta_gjl``; the row
j = L starts a section. Its terms come from ``phi_l``. A sweep draws theta and phi, then all the
labels of each section at once, by forward filtering and backward sampling.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Integer, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice, in_rows, jax_arrays
from jaxtext.ops.random import invert_cdf, peaked
from jaxtext.ops.special import effective_number, log_dirichlet_multinomial
from jaxtext.ops.sums import Sums, add_up
from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.roles.groups import log_dirichlets
from jaxtext.samplers.sweep.ordering import balance_bins
from jaxtext.samplers.sweep.topic_priors import posterior_mean


class Data(NamedTuple):
    """``known`` is -1 for an unlabelled sentence; ``order`` is -1 where a lane has ended.

    ``term_sums`` adds up the terms of each sentence.
    """

    sentences: Int[HostOrDevice, " tokens"]
    terms: Int[HostOrDevice, " tokens"]
    groups: Int[HostOrDevice, " sentences"]
    starts: Bool[HostOrDevice, " sentences"]
    known: Int[HostOrDevice, " sentences"]
    order: Int[HostOrDevice, "steps lanes"]
    term_prior: Float[HostOrDevice, "labels terms"]
    transition_prior: Float[HostOrDevice, "groups labels+1 labels"]
    term_sums: Sums


def lay_out(run_offsets: np.ndarray) -> np.ndarray:
    """Lay sections end to end in lanes about as long as the longest of them."""
    sizes = np.diff(run_offsets)
    num_lanes = int(-(-run_offsets[-1] // sizes.max()))
    lanes = np.repeat(balance_bins(sizes, num_lanes), sizes)
    return in_rows(lanes, np.arange(len(lanes)), num_lanes).T.copy()


def _tally(assignments: Integer[Array, " sentences"], data: Data) -> tuple[Array, Array]:
    labels = assignments.astype(jnp.int32)
    before = jnp.where(data.starts, len(data.term_prior), jnp.roll(labels, 1))
    terms = jnp.zeros(data.term_prior.shape, jnp.int32)
    transitions = jnp.zeros(data.transition_prior.shape, jnp.int32)
    return (
        terms.at[labels[data.sentences], data.terms].add(1),
        transitions.at[data.groups, before, labels].add(1),
    )


def draw_labels(
    key: PRNGKeyArray, log_phi: Float[Array, "labels terms"], log_theta: Array, data: Data
) -> Integer[Array, " sentences"]:
    """Every sentence's label, given the parameters."""
    num_labels, order = len(log_phi), data.order
    allowed = (data.known[:, None] < 0) | (data.known[:, None] == jnp.arange(num_labels))
    scores = jnp.where(allowed, add_up(log_phi.T, data.term_sums), -jnp.inf)[order]
    groups, starts = jax_arrays(data.groups[order], data.starts[order] | (order < 0))

    def forward(belief: Array, slot: tuple[Array, ...]) -> tuple[Array, Array]:
        scores, groups, starts = slot
        table = log_theta[groups]
        following = jax.nn.logsumexp(belief[:, :, None] + table[:, :-1], axis=1)
        belief = jnp.where(starts[:, None], table[:, -1], following) + scores
        belief -= belief.max(1, keepdims=True)
        return belief, belief

    def backward(message: Array, slot: tuple[Array, ...]) -> tuple[Array, Array]:
        belief, groups, starts, uniforms = slot
        labels = invert_cdf(peaked(belief + message), uniforms)
        return jnp.where(starts[:, None], 0, log_theta[groups, :-1, labels]), labels

    nothing = jnp.zeros_like(scores[0])
    beliefs = jax.lax.scan(forward, nothing, (scores, groups, starts))[1]
    slots = beliefs, groups, starts, jax.random.uniform(key, order.shape, scores.dtype)
    drawn = jax.lax.scan(backward, nothing, slots, reverse=True)[1].astype(jnp.uint8)
    labels = jnp.zeros(len(data.known), jnp.uint8)
    return labels.at[order].set(drawn, mode="drop", wrap_negative_indices=False)


def step(key: PRNGKeyArray, state: Draw, data: Data, sweep: Array) -> Draw:
    parameter_key, label_key = jax.random.split(key)
    terms, transitions = _tally(state["assignments"], data)
    shapes = terms + data.term_prior, transitions + data.transition_prior
    log_phi, log_theta = log_dirichlets(parameter_key, *shapes)
    return {"assignments": draw_labels(label_key, log_phi, log_theta, data)}


def observe(state: Draw, data: Data) -> Observation:
    terms, transitions = _tally(state["assignments"], data)
    log_joint = [
        log_dirichlet_multinomial(terms, data.term_prior),
        log_dirichlet_multinomial(transitions, data.transition_prior).ravel(),
    ]
    shares = posterior_mean(transitions.sum((0, 1)), jnp.float32(1))
    traces = {
        "effective_labels": effective_number(shares),
        "repeated_labels": jnp.trace(transitions[:, :-1].sum(0)) / len(data.known),
    }
    means = {
        "label_term": terms + data.term_prior,
        "transitions": transitions + data.transition_prior,
    }
    return Observation(jnp.concatenate(log_joint), traces, means)


KERNEL = Kernel(step, observe)
