"""Gibbs sampling for LDA, by any of the token sweeps. Exact."""

from typing import NamedTuple

import jax
from jaxtyping import Array, PRNGKeyArray

from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.sweep import prevalence, tokens, topic_priors
from jaxtext.samplers.sweep.lanes import SweepOrder
from jaxtext.samplers.sweep.settings import PseudoCounts
from jaxtext.samplers.sweep.topic_priors import Hyperpriors, Priors, observe_topics, update_priors


class Data(NamedTuple):
    layout: SweepOrder
    hyperpriors: Hyperpriors
    pseudo: PseudoCounts | None = None
    covariates: prevalence.Covariates | None = None


class State(NamedTuple):
    counts: tokens.Counts
    priors: Priors
    coefficients: prevalence.Coefficients | None = None


def _row_priors(state: State, data: Data) -> Array | None:
    if data.covariates is None or state.coefficients is None:
        return None
    return prevalence.row_priors(state.priors.alpha, state.coefficients, data.covariates)


def step(key: PRNGKeyArray, state: State, data: Data, sweep: Array) -> State:
    """Redraw the priors if they are learned, then every token's topic."""
    prior_key, token_key = jax.random.split(key)
    (counts, priors, coefficients), (layout, hyperpriors, pseudo, covariates) = state, data
    rows, size = counts.row if covariates is None else None, layout.num_tokens
    priors = update_priors(prior_key, priors, hyperpriors, rows, counts.word, size, sweep, pseudo)
    alpha = priors.alpha
    if covariates is not None and coefficients is not None:
        move_key, token_key = jax.random.split(token_key)
        alpha, coefficients = prevalence.update(
            move_key, alpha, coefficients, covariates, counts.row, size, sweep
        )
        priors = priors._replace(alpha=alpha)
        alpha = prevalence.row_priors(alpha, coefficients, covariates)
    beta, block_prior = tokens.word_priors(priors.beta, pseudo, layout)
    counts = tokens.sweep(token_key, counts, layout, beta, alpha=alpha, block_prior=block_prior)
    return State(counts, priors, coefficients)


def observe(state: State, data: Data) -> Observation:
    (counts, priors, coefficients), own = state, _row_priors(state, data)
    seen = observe_topics(
        priors, data.hyperpriors, counts.row, counts.word, pseudo=data.pseudo, row_priors=own
    )
    if coefficients is not None:
        seen = prevalence.with_coefficients(seen, coefficients)
    doc_topic = topic_priors.mean_mixtures(counts.row, priors.alpha if own is None else own)
    return seen._replace(means=seen.means | {"doc_topic": doc_topic})


def unpack(draw: Draw, data: Data) -> State:
    counts = tokens.tally(draw["assignments"], data.layout)
    return State(counts, Priors(draw["alpha"], draw["beta"]), draw.get("coefficients"))


def pack(state: State, data: Data) -> Draw:
    assignments = tokens.assignments_of(state.counts, data.layout)
    draw = {"assignments": assignments, **state.priors._asdict()}
    return draw if state.coefficients is None else draw | {"coefficients": state.coefficients}


KERNEL = Kernel(step, observe, unpack, pack)
