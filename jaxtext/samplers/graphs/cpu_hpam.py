"""Gibbs sampling for hierarchical Pachinko allocation in the numba engine: the twin of ``hpam``.

It is exact. Branches stay in the order of the slots, as the topics do.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import uniforms
from jaxtext.ops.cpu.random import draw_mixtures
from jaxtext.ops.cpu.threads import for_each
from jaxtext.samplers.host_kernel import Arrays, Generators, HostKernel
from jaxtext.samplers.sweep.cpu import priors, tokens, topic_priors
from jaxtext.samplers.sweep.cpu.counts import Counts
from jaxtext.samplers.sweep.cpu.layout import Layout
from jaxtext.samplers.sweep.cpu.topic_priors import Hyperpriors, posterior_mean, topic_totals


class Data(NamedTuple):
    layout: Layout
    hyperpriors: Hyperpriors
    beta: float


class State(NamedTuple):
    """``steps`` is chains x documents x branches x options: how often each route is taken."""

    counts: Counts
    branches: np.ndarray
    steps: np.ndarray
    root_alpha: np.ndarray
    super_alpha: np.ndarray


@compiled()
def _route(
    seed: uint64,
    tokens: np.ndarray,
    word_bits: uint64,
    topics: np.ndarray,
    running: np.ndarray,
    branches: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Count the routes. With documents x subs x supers running sums, first draw the branches."""
    num_supers = steps.shape[1] - 1
    for slot in range(len(topics)):
        doc, option = uint64(tokens[slot]) >> word_bits, max(topics[slot] - num_supers, 0)
        if len(running):
            sums, passed = running[doc, max(option - 1, 0)], 0
            target = uniforms(seed, uint64(slot))[0] * sums[num_supers - 1]
            for branch in range(num_supers - 1):
                passed += sums[branch] <= target
            branches[slot] = 1 + passed if option else topics[slot]
        steps[doc, branches[slot], option] += 1


def _count_routes(state: State, seeds: np.ndarray, running: np.ndarray) -> None:
    layout, slots = state.counts.layout, state.counts.layout.slots
    state.steps.fill(0)

    def count(job: int) -> None:
        chain, run = divmod(job, seeds.shape[1])
        own, first = slice(*layout.offsets[slots.runs[run : run + 2]]), slots.runs[run]
        topics, branches = state.counts.tables.topics[chain, own, 0], state.branches[chain, own]
        tables = running[chain, first:], branches, state.steps[chain, first:]
        _route(seeds[chain, run], slots.tokens[own], slots.word_bits, topics, *tables)

    for_each(count, seeds.size, state.branches.size)


def _dirichlets(state: State, chain: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The counts, their sums and the prior of the root, and of each supertopic."""
    steps = state.steps[chain]
    tables = [steps.sum(2), *steps[:, 1:].swapaxes(0, 1)]
    alphas = [state.root_alpha[chain], *state.super_alpha[chain]]
    return [(table, table.sum(1), alpha) for table, alpha in zip(tables, alphas, strict=True)]


def topic_mixtures(root: np.ndarray, routes: np.ndarray) -> np.ndarray:
    """Each topic's probability, from the root's mixture and the probability of each route."""
    return np.concatenate([root[..., :1], routes[..., 0], routes[..., 1:].sum(-2)], -1)


def step(generators: Generators, state: State, data: Data, sweep: int) -> None:
    """Redraw the priors if they are due, then mixtures, topics and branches."""
    if (centre := data.hyperpriors.alpha) is not None and data.hyperpriors.due(sweep):
        for chain, generator in enumerate(generators):
            for table, sizes, alpha in _dirichlets(state, chain):
                alpha[:] = priors.redraw(generator, table, sizes, alpha, centre)
    root = draw_mixtures(generators, state.steps.sum(3), state.root_alpha)
    supers = draw_mixtures(generators, state.steps[:, :, 1:], state.super_alpha)
    routes = root[:, :, 1:, None] * supers
    beta = np.full(len(generators), data.beta, np.float32)
    tokens.sweep(generators, state.counts, beta, topic_mixtures(root, routes), collapse=False)
    num_runs = len(data.layout.slots.runs) - 1
    seeds = np.array([generator.bit_generator.random_raw(num_runs) for generator in generators])
    _count_routes(state, seeds, np.ascontiguousarray(routes[..., 1:].swapaxes(2, 3)).cumsum(3))


def traces(state: State, data: Data) -> Arrays:
    totals, hyperpriors = topic_totals(state.counts), data.hyperpriors
    beta, log_joint = np.array(data.beta), np.zeros(len(totals))
    for chain, words in enumerate(state.counts.word):
        log_joint[chain] = priors.log_dirichlet_multinomial(words, totals[chain], beta)
        for table, sizes, alpha in _dirichlets(state, chain):
            log_joint[chain] += priors.log_dirichlet_multinomial(table, sizes, alpha)
            if hyperpriors.alpha is not None:
                log_joint[chain] += priors.log_hyperprior(alpha, hyperpriors.alpha)
    seen = {
        "log_joint": log_joint,
        "root_share": totals[:, 0] / totals.sum(1),
        "effective_topics": topic_priors.effective_number(totals),
    }
    return seen | ({"root_alpha_sum": state.root_alpha.sum(1)} if hyperpriors.update_every else {})


def means(state: State, data: Data) -> Arrays:
    supers, root = state.steps[:, :, 1:], posterior_mean(state.steps.sum(3), state.root_alpha)
    routes = root[:, :, 1:, None] * posterior_mean(supers, state.super_alpha)
    values = {
        "counts": state.counts.topic_word(),
        "beta": np.full(len(root), data.beta),
        "doc_topic": topic_mixtures(root, routes),
        "route_tokens": supers.sum(1),
        "used": supers.any(1),
        "root_alpha": state.root_alpha,
        "super_alpha": state.super_alpha,
    }
    return {name: value.astype(np.float32, order="C") for name, value in values.items()}


def unpack(draws: Arrays, data: Data) -> State:
    layout, (num_chains, num_supers, num_options) = data.layout, draws["super_alpha"].shape
    state = State(
        Counts(draws["assignments"], layout),
        np.empty_like(draws["branches"]),
        np.empty((num_chains, len(layout.offsets) - 1, 1 + num_supers, num_options), np.int32),
        draws["root_alpha"].astype(np.float32),
        draws["super_alpha"].astype(np.float32),
    )
    layout.to_slots(list(draws["branches"]), list(state.branches))
    seeds = np.zeros((num_chains, len(layout.slots.runs) - 1), np.uint64)
    _count_routes(state, seeds, np.empty((num_chains, 0, 0, 0), np.float32))
    return state


def pack(state: State, data: Data) -> Arrays:
    return {
        "assignments": state.counts.assignments(),
        "branches": data.layout.in_corpus_order(list(state.branches)),
        "root_alpha": state.root_alpha.copy(),
        "super_alpha": state.super_alpha.copy(),
    }


KERNEL = HostKernel(step, traces, means, unpack, pack)
