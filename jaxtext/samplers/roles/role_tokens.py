"""Gibbs sampling of each token's choice in JAX, for Sent-LDA-W, Multicorpus LDA and DMR. Exact.

A sweep draws the mixtures, which give each sentence s weights ``r_sk``, so only the word
distributions tie tokens together. Those are cut into blocks b whose masses m are drawn, and

    p(z = k)  ∝  r_sk * m_bk * (n_wk + B_wk) / (n_bk + B_bk)        (counts without this token)

A frequent word is a block by itself. Rare words, which would stick if their probabilities were
drawn, share blocks: large ones in the fused sweep, or else the small ones of ``samplers.steps``.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import Carry, HostOrDevice, take
from jaxtext.ops.random import peaked
from jaxtext.samplers import steps
from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.roles import cue_data, dmr, multicorpus
from jaxtext.samplers.roles.cue_data import Counts, Data
from jaxtext.samplers.roles.draws import log_dirichlets
from jaxtext.samplers.sweep import lanes, scans
from jaxtext.samplers.sweep.cuda import fused

FREQUENT = 32
_TOKENS_PER_LANE = 1000


class Layout(NamedTuple):
    """``order`` is the fused sweep's where that can be used, and else steps x lanes of tokens."""

    word_blocks: Int[HostOrDevice, " words"]
    block_prior: Float[HostOrDevice, "blocks columns"]
    order: lanes.SweepOrder | Int[HostOrDevice, "steps slots"]


def default_lanes(word_counts: np.ndarray) -> int:
    """As many blocks as leave each large enough to mix like collapsed Gibbs."""
    return max(int(word_counts[word_counts < FREQUENT].sum()) // _TOKENS_PER_LANE, 1)


def lay_out(data: Data, num_lanes: int, frequent: int) -> Layout:
    """Words seen ``frequent`` times are not collapsed."""
    sentences, words = np.asarray(data.sentences), np.asarray(data.words)
    num_words, num_columns = data.word_prior.shape
    if fused.usable(num_columns, word_prior=True):
        counts = np.bincount(words, minlength=num_words)
        rare = counts[counts < frequent]
        num_lanes = min(num_lanes, max(int(np.count_nonzero(rare)), min(len(rare), 1)))
        blocks = lanes.block_rare_words(counts, frequent, num_lanes)
        order = lanes.in_segments(sentences, words, blocks, len(data.members), num_columns)
        return Layout(blocks, cue_data.block_prior(data, blocks), order)
    tokens = steps.deal(np.argsort(words, kind="stable"), min(frequent - 1, len(words)))
    uses = words[tokens[tokens >= 0]], np.nonzero(tokens >= 0)[0]
    blocks = steps.gather_cells(*uses, np.zeros(num_words))[0]
    return Layout(blocks, cue_data.block_prior(data, blocks), tokens)


def _tally(assignments: Array, data: Data) -> tuple[Counts, Array]:
    """Also each sentence's topical tokens, and its others."""
    z, sentences, size = assignments.astype(jnp.int32), data.sentences, data.num_labels
    own = jnp.zeros((len(data.members), size + data.num_topics), jnp.int32).at[sentences, z].add(1)
    word = jnp.zeros(data.word_prior.shape, jnp.int32)
    word, group = word.at[data.words, data.columns(z, sentences)].add(1), own[:, :size]
    kinds = jnp.stack([own[:, size:].sum(1), group.sum(1)], 1)
    if data.groups is not None:
        group = jax.ops.segment_sum(group, data.groups, len(data.group_prior))
    if not (topics := data.topics):
        return Counts(group, word), kinds
    exactly = jax.vmap(lambda n: jnp.bincount(n, length=len(topics.longer) + 1), 1)(kinds)
    doc = jax.ops.segment_sum(own[:, size:], topics.docs, len(topics.prior))
    return Counts(group, word, doc, len(kinds) - exactly.cumsum(1)[:, :-1]), kinds


def step(key: PRNGKeyArray, state: Draw, data: Data, sweep: Array) -> Draw:
    """Redraw lambda if it is due, or (a, b); then the masses and mixtures; then every token."""
    prior_key, mixture_key, token_key = jax.random.split(key, 3)
    state, layout, topics, given = dict(state), data.layout, data.topics, data.regression
    counts, kinds = _tally(state["assignments"], data)
    if given:
        state["coefficients"] = jax.lax.cond(
            sweep % dmr.UPDATE_EVERY == 0,
            lambda start: dmr.update(prior_key, start, jnp.float32(counts.group.T), given),
            lambda start: start,
            state["coefficients"],
        )
    by_block = jax.ops.segment_sum(counts.word, layout.word_blocks, len(layout.block_prior))
    shapes = [(by_block + layout.block_prior).T, counts.group + cue_data.group_prior(state, data)]
    if topics and counts.switches is not None and counts.doc is not None:
        move = prior_key, state["switch_prior"], counts.switches, topics
        state["switch_prior"] = multicorpus.redraw_switch_prior(*move)
        shapes += [kinds + state["switch_prior"], counts.doc + topics.prior]
    masses, theta, *others = log_dirichlets(mixture_key, *shapes)
    weights = theta if data.groups is None else theta[data.groups]
    if topics:
        # These are all logs, and pi is followed by 1 - pi.
        pi, omega = others
        weights = jnp.hstack([pi[:, 1:] + weights, pi[:, :1] + omega[topics.docs]])
    redraw = _fused if isinstance(layout.order, lanes.SweepOrder) else _in_steps
    z, tables = state["assignments"].astype(jnp.int32), (jnp.asarray(counts.word), by_block)
    z = redraw(token_key, z, tables, data, peaked(masses.T), jnp.exp(weights))
    return state | {"assignments": z.astype(jnp.uint8)}


def _in_steps(
    key: PRNGKeyArray, z: Array, tables: Carry, data: Data, masses: Array, weights: Array
) -> Array:
    (word_blocks, block_prior, order), width = data.layout, data.word_prior.shape[1]

    def options(tokens: Array) -> Carry:
        sentences = data.sentences[tokens]
        columns = data.columns(jnp.arange(weights.shape[1]), sentences[:, None])
        cells = data.words[tokens, None] * width + columns
        return jnp.where(tokens[:, None] >= 0, cells, -1), weights[sentences]

    of_cells = (word_blocks[:, None] * width + jnp.arange(width)).ravel()
    blocks = steps.Blocks(of_cells, data.word_prior.ravel(), block_prior.ravel())
    counts = tuple(table.ravel() for table in tables)
    drawn = steps.redraw(key, z[order], order, options, counts, blocks, masses.ravel())[1]
    return z.at[order].set(drawn, mode="drop", wrap_negative_indices=False)


def _fused(
    key: PRNGKeyArray, z: Array, tables: Carry, data: Data, masses: Array, weights: Array
) -> Array:
    """The fused sweep over all columns, with no weight on the topics of other domains."""
    (_, block_prior, slots), rows = data.layout, jnp.arange(len(weights))[:, None]
    own = rows, data.columns(jnp.arange(weights.shape[1]), rows)
    theta = jnp.zeros((len(weights), slots.width), jnp.float32).at[own].set(weights)
    word, block = (jnp.pad(x, ((0, 0), (0, slots.width - slots.num_topics))) for x in tables)
    priors = scans.pad(data.word_prior, slots, 1), scans.pad(block_prior, slots, 1)
    columns = take(data.columns(z, data.sentences), slots.tokens)
    counts = scans.Counts(columns, jnp.zeros(theta.shape, jnp.int32), word, block)
    drawn = fused.sweep(key, counts, slots, scans.pad(masses, slots), theta, *priors).topics
    columns = z.at[slots.tokens].set(drawn.astype(jnp.int32), unique_indices=True)
    # This takes away what the domain added.
    return 2 * columns - data.columns(columns, data.sentences)


def observation(counts: Counts, state: Draw, data: Data) -> Observation:
    traces = cue_data.traces(counts, state, data)
    return Observation(traces.pop("log_joint"), traces, cue_data.means(counts, state, data))


def observe(state: Draw, data: Data) -> Observation:
    return observation(_tally(state["assignments"], data)[0], state, data)


KERNEL = Kernel(step, observe)
