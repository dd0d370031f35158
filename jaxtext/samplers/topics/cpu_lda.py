"""Gibbs sampling for LDA in the numba engine: the twin of ``lda``. Exact."""

from typing import NamedTuple

import numpy as np

from jaxtext.samplers.host_kernel import Arrays, Generators, HostKernel
from jaxtext.samplers.sweep.cpu import prevalence, tokens, topic_priors
from jaxtext.samplers.sweep.cpu.counts import Counts
from jaxtext.samplers.sweep.cpu.layout import Layout
from jaxtext.samplers.sweep.cpu.topic_priors import Hyperpriors, Priors, trace_topics
from jaxtext.samplers.sweep.regression import log_coefficient_prior


class Data(NamedTuple):
    layout: Layout
    hyperpriors: Hyperpriors
    covariates: prevalence.Covariates | None = None


class State(NamedTuple):
    counts: Counts
    priors: Priors
    coefficients: np.ndarray | None


def _row_priors(state: State, data: Data) -> np.ndarray | None:
    if data.covariates is None or state.coefficients is None:
        return None
    return prevalence.row_priors(state.priors.alpha, state.coefficients, data.covariates.features)


def step(generators: Generators, state: State, data: Data, sweep: int) -> None:
    """Redraw the priors if they are due, then every token's topic."""
    (counts, priors, coefficients), covariates = state, data.covariates
    if data.hyperpriors.due(sweep):
        rows = None if covariates else counts.row
        topic_priors.update_priors(generators, priors, data.hyperpriors, rows, counts)
    if covariates and coefficients is not None and covariates.due(sweep):
        prevalence.update(generators, priors.alpha, coefficients, covariates, counts.row)
    own = _row_priors(state, data)
    alpha = priors.alpha[:, None] if own is None else own
    tokens.sweep(generators, counts, priors.beta, alpha, collapse=True)


def traces(state: State, data: Data) -> Arrays:
    counts, priors, coefficients = state
    seen = trace_topics(priors, data.hyperpriors, counts.row, counts, _row_priors(state, data))
    if coefficients is not None:
        seen["log_joint"] += log_coefficient_prior(coefficients).sum((1, 2), dtype=float)
        seen["coefficient_norm"] = np.linalg.norm(coefficients, axis=(1, 2))
    return seen


def means(state: State, data: Data) -> Arrays:
    seen = topic_priors.topic_means(state.priors, state.counts, _row_priors(state, data))
    if (coefficients := state.coefficients) is not None:
        seen |= {"coefficients": coefficients.copy(), "coefficient_squares": coefficients**2}
    return seen


def unpack(draws: Arrays, data: Data) -> State:
    coefficients = draws["coefficients"].astype(np.float32) if data.covariates else None
    return State(Counts(draws["assignments"], data.layout), Priors.of(draws), coefficients)


def pack(state: State, data: Data) -> Arrays:
    draws = {"assignments": state.counts.assignments()} | state.priors.copies()
    if state.coefficients is not None:
        draws["coefficients"] = state.coefficients.copy()
    return draws


KERNEL = HostKernel(step, traces, means, unpack, pack)
