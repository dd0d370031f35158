"""Gibbs sampling for LDA in the numba engine: the twin of ``lda``. Exact."""

from typing import NamedTuple

from jaxtext.samplers.host_kernel import Arrays, Generators, HostKernel
from jaxtext.samplers.sweep.cpu import tokens
from jaxtext.samplers.sweep.cpu.counts import Counts
from jaxtext.samplers.sweep.cpu.layout import Layout
from jaxtext.samplers.sweep.cpu.topic_priors import (
    Hyperpriors,
    Priors,
    topic_means,
    trace_topics,
    update_priors,
)


class Data(NamedTuple):
    layout: Layout
    hyperpriors: Hyperpriors


class State(NamedTuple):
    counts: Counts
    priors: Priors


def step(generators: Generators, state: State, data: Data, sweep: int) -> None:
    """Redraw the priors if they are due, then every token's topic."""
    counts, priors = state
    if data.hyperpriors.due(sweep):
        update_priors(generators, priors, data.hyperpriors, counts.row, counts)
    tokens.sweep(generators, counts, priors.beta, priors.alpha[:, None], collapse=True)


def traces(state: State, data: Data) -> Arrays:
    return trace_topics(state.priors, data.hyperpriors, state.counts.row, state.counts)


def means(state: State, data: Data) -> Arrays:
    return topic_means(state.priors, state.counts)


def unpack(draws: Arrays, data: Data) -> State:
    return State(Counts(draws["assignments"], data.layout), Priors.of(draws))


def pack(state: State, data: Data) -> Arrays:
    return {"assignments": state.counts.assignments()} | state.priors.copies()


KERNEL = HostKernel(step, traces, means, unpack, pack)
