"""Gibbs sampling for LDA, by any of the token sweeps. Exact."""

from typing import NamedTuple

import jax
from jaxtyping import Array, PRNGKeyArray

from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.sweep import row_priors, tokens, topic_priors
from jaxtext.samplers.sweep.lanes import SweepOrder
from jaxtext.samplers.sweep.row_priors import RowPriors
from jaxtext.samplers.sweep.settings import Evidence, PseudoCounts
from jaxtext.samplers.sweep.topic_priors import Hyperpriors, Priors, observe_topics, update_priors


class Data(NamedTuple):
    layout: SweepOrder
    hyperpriors: Hyperpriors
    pseudo: PseudoCounts | None = None
    evidence: Evidence | None = None


class State(NamedTuple):
    counts: tokens.Counts
    priors: Priors
    rows: RowPriors = RowPriors(None, None, None)


def _row_priors(state: State, data: Data) -> Array | None:
    return state.rows.table(state.priors.alpha, data.evidence) if data.evidence else None


def step(key: PRNGKeyArray, state: State, data: Data, sweep: Array) -> State:
    """Redraw the priors if they are learned, then every token's topic."""
    prior_key, token_key = jax.random.split(key)
    (counts, priors, rows), (layout, hyperpriors, pseudo, evidence) = state, data
    mixtures = None if evidence else counts.row
    priors = update_priors(
        prior_key, priors, hyperpriors, mixtures, counts.word, layout, sweep, pseudo
    )
    alpha = priors.alpha
    if evidence:
        move_key, token_key = jax.random.split(token_key)
        given = evidence, hyperpriors.alpha, counts.row, layout
        alpha, rows = jax.lax.cond(
            (sweep + 1) % hyperpriors.update_every == 0,
            lambda alpha, rows: row_priors.update(move_key, alpha, rows, *given),
            lambda alpha, rows: (alpha, rows),
            alpha,
            rows,
        )
        priors, alpha = priors._replace(alpha=alpha), rows.table(alpha, evidence)
    beta, block_prior = tokens.word_priors(priors.beta, pseudo, layout)
    counts = tokens.sweep(token_key, counts, layout, beta, alpha=alpha, block_prior=block_prior)
    return State(counts, priors, rows)


def observe(state: State, data: Data) -> Observation:
    (counts, priors, rows), own = state, _row_priors(state, data)
    seen = observe_topics(
        priors, data.hyperpriors, counts.row, counts.word, data.layout, data.pseudo, own
    )
    if data.evidence:
        seen = row_priors.observed(seen, rows, data.evidence, data.layout)
    doc_topic = topic_priors.mean_mixtures(counts.row, priors.alpha if own is None else own)
    return seen._replace(means=seen.means | {"doc_topic": doc_topic})


def unpack(draw: Draw, data: Data) -> State:
    counts = tokens.tally(draw["assignments"], data.layout)
    rows = RowPriors(*map(draw.get, RowPriors._fields))
    return State(counts, Priors(draw["alpha"], draw["beta"]), rows)


def pack(state: State, data: Data) -> Draw:
    assignments = tokens.assignments_of(state.counts, data.layout)
    draw = {"assignments": assignments, **state.priors._asdict()}
    return draw | {name: x for name, x in state.rows._asdict().items() if x is not None}


KERNEL = Kernel(step, observe, unpack, pack)
