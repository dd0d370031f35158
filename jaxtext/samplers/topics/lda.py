"""Gibbs sampling for LDA, by any of the token sweeps. Exact."""

from typing import NamedTuple

import jax
from jaxtyping import Array, PRNGKeyArray

from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.sweep import tokens
from jaxtext.samplers.sweep.lanes import SweepOrder
from jaxtext.samplers.sweep.topic_priors import (
    Hyperpriors,
    Priors,
    mean_mixtures,
    observe_topics,
    update_priors,
)


class Data(NamedTuple):
    layout: SweepOrder
    hyperpriors: Hyperpriors


class State(NamedTuple):
    counts: tokens.Counts
    priors: Priors


def step(key: PRNGKeyArray, state: State, data: Data, sweep: Array) -> State:
    """Redraw the priors if they are learned, then every token's topic."""
    prior_key, token_key = jax.random.split(key)
    counts, layout = state.counts, data.layout
    priors = update_priors(
        prior_key, state.priors, data.hyperpriors, counts.row, counts.word, layout.num_tokens, sweep
    )
    return State(tokens.sweep(token_key, counts, layout, priors.beta, alpha=priors.alpha), priors)


def observe(state: State, data: Data) -> Observation:
    counts, priors = state
    seen = observe_topics(priors, data.hyperpriors, counts.row, counts.word)
    doc_topic = mean_mixtures(counts.row, priors.alpha)
    return seen._replace(means=seen.means | {"doc_topic": doc_topic})


def unpack(draw: Draw, data: Data) -> State:
    counts = tokens.tally(draw["assignments"], data.layout)
    return State(counts, Priors(draw["alpha"], draw["beta"]))


def pack(state: State, data: Data) -> Draw:
    assignments = tokens.assignments_of(state.counts, data.layout)
    return {"assignments": assignments, **state.priors._asdict()}


KERNEL = Kernel(step, observe, unpack, pack)
