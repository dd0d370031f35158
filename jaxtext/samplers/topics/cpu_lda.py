"""Gibbs sampling for LDA in the numba engine: the twin of ``lda``. Exact."""

import math
from typing import NamedTuple

import numpy as np

from jaxtext.samplers.host_kernel import Arrays, Generators, HostKernel
from jaxtext.samplers.sweep.cpu import row_priors, tokens, topic_priors
from jaxtext.samplers.sweep.cpu.counts import Counts
from jaxtext.samplers.sweep.cpu.layout import Layout
from jaxtext.samplers.sweep.cpu.row_priors import RowPriors
from jaxtext.samplers.sweep.cpu.topic_priors import Hyperpriors, Priors, trace_topics
from jaxtext.samplers.sweep.regression import log_coefficient_prior
from jaxtext.samplers.sweep.settings import Evidence


class Data(NamedTuple):
    layout: Layout
    hyperpriors: Hyperpriors
    evidence: Evidence | None = None


class State(NamedTuple):
    counts: Counts
    priors: Priors
    rows: RowPriors


def _row_priors(state: State, data: Data) -> np.ndarray | None:
    return state.rows.table(state.priors.alpha, data.evidence) if data.evidence else None


def step(generators: Generators, state: State, data: Data, sweep: int) -> None:
    """Redraw the priors if they are due, then every token's topic."""
    (counts, priors, rows), (_, hyperpriors, evidence) = state, data
    if hyperpriors.due(sweep):
        mixtures = None if evidence else counts.row
        topic_priors.update_priors(generators, priors, hyperpriors, mixtures, counts)
        if evidence:
            row_priors.update(
                generators, priors.alpha, rows, evidence, hyperpriors.alpha, counts.row
            )
    own = _row_priors(state, data)
    alpha = priors.alpha[:, None] if own is None else own
    tokens.sweep(generators, counts, priors.beta, alpha, collapse=True)


def traces(state: State, data: Data) -> Arrays:
    counts, priors, (coefficients, main_topics, main_count) = state
    seen = trace_topics(priors, data.hyperpriors, counts.row, counts, _row_priors(state, data))
    if coefficients is not None:
        seen["log_joint"] += log_coefficient_prior(coefficients).sum((1, 2), dtype=float)
        seen["coefficient_norm"] = np.linalg.norm(coefficients, axis=(1, 2))
    if data.evidence and main_topics is not None and main_count is not None:
        seen["main_count"], log_gamma = main_count.copy(), np.vectorize(math.lgamma)
        for chain, own in enumerate(main_topics):
            groups = row_priors.groups(own, data.evidence.features, priors.alpha.shape[1])
            seen["log_joint"][chain] += groups.log_terms(np, log_gamma, main_count[chain]).sum()
    return seen


def means(state: State, data: Data) -> Arrays:
    seen = topic_priors.topic_means(state.priors, state.counts, _row_priors(state, data))
    if (coefficients := state.rows.coefficients) is not None:
        seen |= {"coefficients": coefficients.copy(), "coefficient_squares": coefficients**2}
    if (main_count := state.rows.main_count) is not None:
        seen["main_count"] = main_count.copy()
    return seen


def unpack(draws: Arrays, data: Data) -> State:
    return State(Counts(draws["assignments"], data.layout), Priors.of(draws), RowPriors.of(draws))


def pack(state: State, data: Data) -> Arrays:
    return {"assignments": state.counts.assignments()} | state.priors.copies() | state.rows.copies()


KERNEL = HostKernel(step, traces, means, unpack, pack)
