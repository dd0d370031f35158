"""Gibbs sampling in JAX for Sent-LDA-S, where each sentence has one label. Exact.

The sentences are dealt to a fixed number of steps, and the words gathered in blocks, as in
``samplers.steps``. With a step's sentences taken out of the counts, each draws its label from

    theta_l * prod_tokens m_bl * (n_wl + B_wl + r) / (n_bl + B_bl + r)

where r counts the earlier tokens of the same word in the sentence.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray
from scipy import sparse

from jaxtext.ops.arrays import Carry, HostOrDevice, in_rows, jax_arrays, owners_and_ranks
from jaxtext.ops.random import invert_cdf, peaked
from jaxtext.ops.sums import Sums, add_up, plan_batches, plan_sums
from jaxtext.samplers import steps
from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.roles import cue_data, role_tokens
from jaxtext.samplers.roles.cue_data import Counts, Data
from jaxtext.samplers.roles.draws import log_dirichlets

NUM_STEPS = 32


class Layout(NamedTuple):
    """The steps. Their slots hold only the tokens of words that share a block.

    Attributes:
        members: The sentences, steps x lanes; -1 in an idle lane.
        lanes: The lane of each slot's token; -1 in an idle slot.
        words: Its word.
        repeats: How often that word has already occurred in the sentence.
        lane_sums: For each step, adds up the slots of each lane.
        sentence_sums: Adds up the blocks of all the tokens of each sentence.
    """

    word_blocks: Int[HostOrDevice, " words"]
    block_prior: Float[HostOrDevice, "blocks labels"]
    members: Int[HostOrDevice, "steps lanes"]
    lanes: Int[HostOrDevice, "steps slots"]
    words: Int[HostOrDevice, "steps slots"]
    repeats: Int[HostOrDevice, "steps slots"]
    lane_sums: Sums
    sentence_sums: Sums


def lay_out(data: Data, num_lanes: int) -> Layout:
    """Deal the sentences to the steps, so that at most ``num_lanes`` are in each."""
    sentences, words = np.asarray(data.sentences), np.asarray(data.words)
    shape = len(data.members), len(data.word_prior)
    num_steps = -(-shape[0] // num_lanes)
    cells = sparse.csr_array((np.ones(len(words), int), (sentences, words)), shape).tocoo()
    blocks, num_shared = steps.gather_cells(cells.col, cells.row % num_steps, np.zeros(shape[1]))
    cell, repeats = owners_and_ranks(cells.data * (blocks[cells.col] < num_shared))
    lanes, turns = np.divmod(cells.row[cell], num_steps)
    members = steps.deal(np.arange(shape[0]), num_steps)
    sizes = np.bincount(turns * members.shape[1] + lanes, minlength=members.size)
    return Layout(
        blocks,
        cue_data.block_prior(data, blocks),
        members,
        in_rows(turns, lanes, num_steps),
        in_rows(turns, cells.col[cell], num_steps, 0),
        in_rows(turns, repeats, num_steps, 0),
        tuple(plan_batches(sizes.reshape(members.shape))),
        plan_sums(sentences, shape[0], blocks[words]),
    )


def _tally(labels: Array, data: Data) -> Counts:
    group, word = (jnp.zeros(x.shape, jnp.int32) for x in (data.group_prior, data.word_prior))
    word = word.at[data.words, labels[data.sentences]].add(1)
    return Counts(group.at[data.members, labels].add(1), word)


def step(key: PRNGKeyArray, state: Draw, data: Data, sweep: Array) -> Draw:
    """Draw theta and the blocks' masses, then the labels, step by step."""
    mass_key, label_key = jax.random.split(key)
    labels, layout = state["assignments"], data.layout
    by_group, by_word = jax_arrays(*_tally(labels, data)[:2])
    by_block = jax.ops.segment_sum(by_word, layout.word_blocks, len(layout.block_prior))
    shapes = (by_block + layout.block_prior).T
    if data.groups is None:
        # A mixture that one sentence alone draws from integrates out to its prior mean.
        log_masses, log_theta = log_dirichlets(mass_key, shapes)[0], jnp.log(data.group_prior)
    else:
        log_masses, log_theta = log_dirichlets(mass_key, shapes, by_group + data.group_prior)
    scores = log_theta[data.members] + add_up(log_masses.T, layout.sentence_sums)

    def redraw(tables: Carry, slots: Carry) -> tuple[Carry, Array]:
        old, scores, lanes, words, repeats, uniforms, *sums = slots
        active, rows = (lanes >= 0).astype(jnp.int32), (words, layout.word_blocks[words])
        tables = tuple(
            n.at[row, old[lanes]].add(-active) for n, row in zip(tables, rows, strict=True)
        )
        parts = zip(tables, (data.word_prior, layout.block_prior), rows, strict=True)
        word, block = (n[row] + repeats[:, None] + prior[row] for n, prior, row in parts)
        new = invert_cdf(peaked(scores + add_up(jnp.log(word / block), tuple(sums))), uniforms)
        return tuple(
            n.at[row, new[lanes]].add(active) for n, row in zip(tables, rows, strict=True)
        ), new

    members = layout.members
    slots = jax_arrays(
        *(labels[members], scores[members], layout.lanes, layout.words, layout.repeats),
        jax.random.uniform(label_key, members.shape, scores.dtype),
        *layout.lane_sums,
    )
    drawn = jax.lax.scan(redraw, jax_arrays(by_word, by_block), slots)[1].astype(jnp.uint8)
    return {"assignments": labels.at[members].set(drawn, mode="drop", wrap_negative_indices=False)}


def observe(state: Draw, data: Data) -> Observation:
    return role_tokens.observation(_tally(state["assignments"], data), state, data)


KERNEL = Kernel(step, observe)
