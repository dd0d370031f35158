"""Gibbs sampling for a hidden Markov model of sentence labels, some of them observed. Exact.

A sentence of group g that follows label j has label l with probability ``theta_gjl``; the row
j = L starts a section. Its terms come from ``phi_l``. A sweep draws theta and phi, and then the
labels. JAX draws every other sentence at once, given its neighbours, and then the rest. The numba
engine draws whole sections, by forward filtering and backward sampling.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from numpy import uint64

from jaxtext.ops.arrays import HostOrDevice
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import uniforms
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.random import invert_cdf, peaked
from jaxtext.ops.sums import Sums, add_up
from jaxtext.samplers.host_kernel import Arrays, Generators, HostKernel, chain_of
from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.roles import draws
from jaxtext.samplers.sweep.regression import ArrayT

# Added to every transition, so that rounding can never rule out all of a sentence's labels.
_TINY = 1e-100


class Data(NamedTuple):
    """``known`` is -1 for an unlabelled sentence. ``term_sums`` adds up each sentence's terms."""

    sentences: Int[HostOrDevice, " tokens"]
    terms: Int[HostOrDevice, " tokens"]
    groups: Int[HostOrDevice, " sentences"]
    starts: Bool[HostOrDevice, " sentences"]
    known: Int[HostOrDevice, " sentences"]
    term_prior: Float[HostOrDevice, "labels terms"]
    transition_prior: Float[HostOrDevice, "groups labels+1 labels"]
    term_sums: Sums


def _traces(terms: ArrayT, transitions: ArrayT, data: Data) -> dict[str, Any]:
    xp, by_row = draws.namespace(terms), draws.log_dirichlet_multinomial
    parts = by_row(terms, data.term_prior), by_row(transitions, data.transition_prior).sum(-1)
    return {
        "log_joint": xp.concatenate(parts, -1),
        "effective_labels": draws.effective_labels(transitions.sum((-3, -2))),
        "repeated_labels": xp.linalg.trace(transitions[..., :-1, :]).sum(-1) / len(data.known),
    }


def _shapes(terms: ArrayT, transitions: ArrayT, data: Data) -> dict[str, ArrayT]:
    return {
        "label_term": terms.astype(np.float32) + data.term_prior,
        "transitions": transitions.astype(np.float32) + data.transition_prior,
    }


def _before(labels: Array, data: Data) -> Array:
    return jnp.where(data.starts, len(data.term_prior), jnp.roll(labels, 1))


def _tally(labels: Array, data: Data) -> tuple[Array, Array]:
    terms = jnp.zeros(data.term_prior.shape, jnp.int32)
    transitions = jnp.zeros(data.transition_prior.shape, jnp.int32)
    return (
        terms.at[labels[data.sentences], data.terms].add(1),
        transitions.at[data.groups, _before(labels, data), labels].add(1),
    )


def step(key: PRNGKeyArray, state: Draw, data: Data, sweep: Array) -> Draw:
    (parameter_key, label_key), z = jax.random.split(key), state["assignments"].astype(jnp.int32)
    shapes = _shapes(*_tally(z, data), data).values()
    log_phi, log_theta = draws.log_dirichlets(parameter_key, *shapes)
    scores, uniform = add_up(log_phi.T, data.term_sums), jax.random.uniform(label_key, z.shape)
    for parity in 0, 1:
        onward = jnp.roll(jnp.where(data.starts[:, None], 0, log_theta[data.groups, :-1, z]), -1, 0)
        new = invert_cdf(
            peaked(log_theta[data.groups, _before(z, data)] + scores + onward), uniform
        )
        z = jnp.where((jnp.arange(len(z)) % 2 == parity) & (data.known < 0), new, z)
    return {"assignments": z.astype(jnp.uint8)}


def observe(state: Draw, data: Data) -> Observation:
    counts = _tally(state["assignments"].astype(jnp.int32), data)
    traces = _traces(*counts, data)
    return Observation(traces.pop("log_joint"), traces, _shapes(*counts, data))


KERNEL = Kernel(step, observe)


class State(NamedTuple):
    """Of the numba engine."""

    labels: np.ndarray
    terms: np.ndarray
    transitions: np.ndarray


@compiled()
def _recount(state: State, corpus: tuple[HostOrDevice, ...]) -> None:
    (labels, by_term, transitions), (sentences, terms, groups, starts, _) = state, corpus
    for token, term in enumerate(terms):
        by_term[labels[sentences[token]], term] += 1
    for s, label in enumerate(labels):
        transitions[groups[s], len(by_term) if starts[s] else labels[s - 1], label] += 1


@compiled()
def draw_labels(
    seed: uint64, log_phi: np.ndarray, theta: np.ndarray, corpus: tuple[HostOrDevice, ...]
) -> np.ndarray:
    """Every sentence's label. ``log_phi`` is terms x labels, and ``corpus`` is ``data[:5]``."""
    (sentences, terms, groups, starts, known), size = corpus, log_phi.shape[1]
    beliefs, labels = np.zeros((len(known), size)), np.zeros(len(known), np.uint8)
    for token, term in enumerate(terms):
        for k in range(size):
            beliefs[uint64(sentences[token]), k] += log_phi[uint64(term), k]
    for s, group in enumerate(groups):
        peak, total = -np.inf, 0.0
        for k in range(size):
            if known[s] >= 0 and known[s] != k:
                beliefs[s, k] = -np.inf
            peak = max(peak, beliefs[s, k])
        for k in range(size):
            prior = theta[group, size, k] * starts[s]
            for j in range(0 if starts[s] else size):
                prior += beliefs[s - 1, j] * theta[group, j, k]
            beliefs[s, k] = np.exp(beliefs[s, k] - peak) * (prior + _TINY)
            total += beliefs[s, k]
        for k in range(size):
            beliefs[s, k] /= total
    for s in range(len(known) - 1, -1, -1):
        last, total = s + 1 == len(known) or starts[s + 1], 0.0
        for k in range(size):
            total += beliefs[s, k] * (
                1.0 if last else theta[groups[s + 1], k, labels[s + 1]] + _TINY
            )
            beliefs[s, k] = total
        for k in range(size):
            labels[s] += beliefs[s, k] <= total * uniforms(seed, uint64(s))[0]
    return labels


def _host_step(generators: Generators, state: State, data: Data, sweep: int) -> None:
    log_phi, log_theta = draws.log_dirichlets(generators, *_shapes(*state[1:], data).values())
    seeds, log_phi, theta = draws.seeds_from(generators), log_phi.mT.copy(), np.exp(log_theta)
    state.terms[:] = state.transitions[:] = 0

    def run(chain: int) -> None:
        state.labels[chain] = draw_labels(seeds[chain], log_phi[chain], theta[chain], data[:5])
        _recount(chain_of(state, chain), data[:5])

    for_each(run, len(seeds), len(seeds) * len(data.terms))


def _unpack(given: Arrays, data: Data) -> State:
    labels, priors = given["assignments"].astype(np.uint8), (data.term_prior, data.transition_prior)
    state = State(labels, *(np.zeros((len(labels), *prior.shape), np.int32) for prior in priors))
    for chain in range(len(labels)):
        _recount(chain_of(state, chain), data[:5])
    return state


HOST_KERNEL: HostKernel[State, Data] = HostKernel(
    _host_step,
    lambda state, data: draws.summed(_traces(state.terms, state.transitions, data)),
    lambda state, data: _shapes(state.terms, state.transitions, data),
    _unpack,
    lambda state, data: {"assignments": state.labels.copy()},
)
