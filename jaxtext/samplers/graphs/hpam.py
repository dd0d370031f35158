"""Gibbs sampling for hierarchical Pachinko allocation with exits. Exact.

Each token leaves the root for the exit or a supertopic, and a supertopic for the exit or a
subtopic. Given a document's drawn mixtures that is one mixture over all topics, so the shared
token sweep draws topics with the supertopics summed out. That costs their sum, not their product.

Topic 0 is the root, then come the supertopics, then the subtopics. A token's branch is 0 at the
root, and otherwise its supertopic. In every mixture, option 0 is the exit.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice, Scalar, take
from jaxtext.ops.random import log_dirichlet
from jaxtext.ops.special import effective_number, log_dirichlet_multinomial
from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.sweep import priors, tokens
from jaxtext.samplers.sweep.lanes import SweepOrder


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Data:
    """The layout and priors. Alpha is redrawn every ``update_every`` sweeps, or never if 0."""

    layout: SweepOrder
    alpha: Scalar
    beta: Scalar
    update_every: int = field(metadata={"static": True})


class State(NamedTuple):
    counts: tokens.Counts
    branches: Int[Array, "*slots"]
    super_alpha: Float[Array, "supers topics-supers"]
    root_alpha: Float[Array, " 1+supers"]


def _step_counts(state: State, layout: SweepOrder) -> tuple[Array, Array]:
    """How often each document takes each option of the root, and of each supertopic."""
    num_supers, num_options = state.super_alpha.shape
    options = jnp.maximum(state.counts.topics.astype(jnp.int32) - num_supers, 0)
    table = jnp.zeros((layout.num_rows, 1 + num_supers, num_options), jnp.int32)
    table = table.at[layout.rows, state.branches, options].add(
        (layout.tokens >= 0).astype(jnp.int32),
        mode="promise_in_bounds",
        wrap_negative_indices=False,
    )
    return table.sum(2), table[:, 1:]


def topic_mixtures(root: Array, supers: Array) -> Float[Array, "rows topics"]:
    """Each topic's probability, from the root's and the supertopics' mixtures."""
    routes = root[:, 1:, None] * supers
    return jnp.concatenate([root[:, :1], routes[..., 0], routes[..., 1:].sum(1)], 1)


def _draw_branches(key: PRNGKeyArray, routes: Array, topics: Array, docs: HostOrDevice) -> Array:
    """Each subtopic token's supertopic, by bisection on docs x supers x subs probabilities."""
    _, num_supers, num_subs = routes.shape
    running = routes.cumsum(1).swapaxes(1, 2).ravel()
    first = (docs * num_subs + jnp.maximum(topics - 1 - num_supers, 0)) * num_supers
    target = jax.random.uniform(key, topics.shape) * take(running, first + num_supers - 1)
    passed = jnp.zeros_like(topics)
    for bit in reversed(range((num_supers - 1).bit_length())):
        trial = jnp.minimum(passed + (1 << bit), num_supers - 1)
        passed = jnp.where(take(running, first + trial - 1) <= target, trial, passed)
    return jnp.where(topics > num_supers, 1 + passed, topics)


def _redraw_alphas(key: Array, state: State, root: Array, supers: Array, data: Data) -> State:
    root_key, table_key, exposure_key, draw_key = jax.random.split(key, 4)
    alpha, size = state.super_alpha, data.layout.num_tokens
    # With the root's exits as a spare column, the cells hold every token exactly once.
    cells = jnp.concatenate([root[:, :1], supers.reshape(len(root), -1)], 1)
    tables = priors.count_tables(table_key, cells, jnp.append(1.0, alpha), size)[1:]
    exposure_keys = jax.random.split(exposure_key, len(alpha))
    exposures = jax.vmap(priors.draw_exposure)(exposure_keys, alpha.sum(1), root[:, 1:].T)
    tables = tables.reshape(alpha.shape)
    return state._replace(
        root_alpha=priors.redraw_alpha(root_key, root, state.root_alpha, data.alpha, size),
        super_alpha=priors.conjugate_draw(draw_key, tables, exposures[:, None], data.alpha),
    )


def step(key: PRNGKeyArray, state: State, data: Data, sweep: Array) -> State:
    """Redraw the priors if they are due, then mixtures, topics and branches."""
    alpha_key, root_key, super_key, topic_key, branch_key = jax.random.split(key, 5)
    root, supers = _step_counts(state, data.layout)
    if data.update_every:
        state = jax.lax.cond(
            (sweep + 1) % data.update_every == 0,
            lambda: _redraw_alphas(alpha_key, state, root, supers, data),
            lambda: state,
        )
    root_theta = jnp.exp(log_dirichlet(root_key, root + state.root_alpha))
    super_theta = jnp.exp(log_dirichlet(super_key, supers + state.super_alpha))
    theta = topic_mixtures(root_theta, super_theta)
    counts = tokens.sweep(topic_key, state.counts, data.layout, jnp.asarray(data.beta), theta=theta)
    routes = root_theta[:, 1:, None] * super_theta[..., 1:]
    branches = _draw_branches(branch_key, routes, counts.topics.astype(jnp.int32), data.layout.rows)
    return state._replace(counts=counts, branches=branches)


def observe(state: State, data: Data) -> Observation:
    root, supers = _step_counts(state, data.layout)
    words = state.counts.word[:, : data.layout.num_topics].T
    terms = [
        log_dirichlet_multinomial(words, data.beta),
        log_dirichlet_multinomial(root, state.root_alpha),
        log_dirichlet_multinomial(supers, state.super_alpha).sum(1),
    ]
    shares = words.sum(1) / data.layout.num_tokens
    traces = {"root_share": shares[0], "effective_topics": effective_number(shares)}
    alphas = {"root_alpha": state.root_alpha, "super_alpha": state.super_alpha}
    if data.update_every:
        terms += [priors.log_hyperprior(alpha, data.alpha)[None] for alpha in alphas.values()]
        traces["root_alpha_sum"] = state.root_alpha.sum()
    posteriors = root + state.root_alpha, supers + state.super_alpha
    means = {
        "counts": words,
        "beta": jnp.asarray(data.beta),
        "doc_topic": topic_mixtures(*(x / x.sum(-1, keepdims=True) for x in posteriors)),
        "route_tokens": supers.sum(0),
        "used": supers.any(0),
    }
    return Observation(jnp.concatenate(terms), traces, means | alphas)


def unpack(draw: Draw, data: Data) -> State:
    counts = tokens.tally(draw["assignments"], data.layout)
    branches = draw["branches"][data.layout.tokens].astype(jnp.int32)
    return State(counts, branches, draw["super_alpha"], draw["root_alpha"])


def pack(state: State, data: Data) -> Draw:
    branches = state.counts._replace(topics=state.branches)
    return {
        "assignments": tokens.assignments_of(state.counts, data.layout),
        "branches": tokens.assignments_of(branches, data.layout),
        "root_alpha": state.root_alpha,
        "super_alpha": state.super_alpha,
    }


KERNEL = Kernel(step, observe, unpack, pack)
