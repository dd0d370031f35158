"""Sampling for Sent-LDA-S, where each sentence has one label. Exact.

Were all word probabilities drawn, a sentence with a rare word could never change its label. So
only those of frequent words are drawn, with one mass ``m_l`` for all the rare words, which stay
collapsed. Sentences that share no rare word form a batch. With the batch taken out of the counts,
each of its sentences, with ``c_w`` tokens of word w and R rare ones, proposes a label from

    theta_l * prod_frequent phi_lw^c_w * m_l^R * prod_rare (B_lw + n_lw)^(c_w) / T_l^(R)

where ``x^(n)`` is a rising factorial and ``T_l`` is the rare words' total of B + n. This misses
only that the sentences of a batch raise T for one another, which a Metropolis test puts right.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Integer, PRNGKeyArray
from scipy import sparse

from jaxtext.ops.arrays import Carry, HostOrDevice, in_rows, jax_arrays, owners_and_ranks
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.random import categorical_from_logs, invert_cdf, peaked
from jaxtext.ops.special import log_rising
from jaxtext.ops.sums import Sums, add_up, plan_batches, plan_sums
from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.roles.groups import Groups, log_dirichlets, observe_labels

_MIN_BATCHES = 128


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class SentenceBatches:
    """The tokens, and the batches of sentences.

    Attributes:
        sentences: The sentence of each token.
        words: The word of each token.
        word_blocks: 0 for a rare word; a number of its own for a frequent one.
        members: The sentences, batches x lanes; -1 in an idle lane.
        sizes: How many rare tokens each of those has.
        rare_lanes: The lane of each rare token, batches x slots; -1 in an idle slot.
        rare_words: The word of each rare token.
        rare_repeats: How often that word has already occurred in the sentence.
        block_sums: Adds up the words of each block.
        sentence_sums: Adds up the words of each sentence.
        lane_sums: For each batch, adds up the slots of each lane.
    """

    sentences: Int[HostOrDevice, " tokens"]
    words: Int[HostOrDevice, " tokens"]
    word_blocks: Int[HostOrDevice, " words"]
    members: Int[HostOrDevice, "batches lanes"]
    sizes: Int[HostOrDevice, "batches lanes"]
    rare_lanes: Int[HostOrDevice, "batches slots"]
    rare_words: Int[HostOrDevice, "batches slots"]
    rare_repeats: Int[HostOrDevice, "batches slots"]
    block_sums: Sums
    sentence_sums: Sums
    lane_sums: Sums
    num_blocks: int = field(metadata={"static": True})


class Data(NamedTuple):
    layout: SentenceBatches
    word_prior: Float[HostOrDevice, "words labels"]
    groups: Groups


def default_lanes(num_sentences: int) -> int:
    """Batches small enough, against the corpus, for nearly every proposal to be accepted."""
    return min(-(-num_sentences // _MIN_BATCHES), 4096)


@compiled()
def _batches(offsets: np.ndarray, words: np.ndarray, num_words: int, size: int) -> np.ndarray:
    """Give sentences to the batches in turn, passing over any that is full or holds their words."""
    num_sentences = len(offsets) - 1
    batch_of = np.empty(num_sentences, np.int32)
    loads, barred = np.zeros(num_sentences, np.int32), np.full(num_sentences, -1)
    # Each word's entries so far form a linked list.
    latest, earlier = np.full(num_words, -1), np.full(len(words), -1)
    entry_batch = np.empty(len(words), np.int32)
    num_batches, turn = -(-num_sentences // size), 0
    for sentence in np.argsort(offsets[:-1] - offsets[1:], kind="mergesort"):
        for word in words[offsets[sentence] : offsets[sentence + 1]]:
            entry = latest[word]
            while entry >= 0:
                barred[entry_batch[entry]], entry = sentence, earlier[entry]
        for _ in range(num_batches):
            turn = (turn + 1) % num_batches
            if loads[turn] < size and barred[turn] != sentence:
                break
        else:
            turn, num_batches = num_batches, num_batches + 1
        batch_of[sentence] = turn
        loads[turn] += 1
        for entry in range(offsets[sentence], offsets[sentence + 1]):
            entry_batch[entry], earlier[entry] = turn, latest[words[entry]]
            latest[words[entry]] = entry
    return batch_of


def lay_out(
    sentences: np.ndarray,
    words: np.ndarray,
    *,
    shape: tuple[int, int],
    num_lanes: int,
    frequent: int,
) -> SentenceBatches:
    """Plan a sweep over a corpus of ``shape`` sentences x words."""
    num_sentences, num_words = shape
    is_frequent = np.bincount(words, minlength=num_words) >= frequent
    # The block of rare words must hold a word.
    is_frequent[0] &= not is_frequent.all()
    rare = ~is_frequent[words]
    counts = sparse.csr_array((np.ones(rare.sum(), int), (sentences[rare], words[rare])), shape)
    batches = _batches(counts.indptr, counts.indices, num_words, num_lanes)
    num_batches = batches.max() + 1
    members = in_rows(batches, np.arange(num_sentences), num_batches)
    lanes = np.empty(num_sentences, np.int32)
    lanes[members[members >= 0]] = np.nonzero(members >= 0)[1]
    sizes = counts.sum(1)
    owners, repeats = owners_and_ranks(sizes)[0], owners_and_ranks(counts.data)[1]
    sizes, num_blocks = in_rows(batches, sizes, num_batches, 0), int(is_frequent.sum()) + 1
    word_blocks = (np.cumsum(is_frequent) * is_frequent).astype(np.int32)
    return SentenceBatches(
        sentences.astype(np.int32),
        words,
        word_blocks,
        members,
        sizes,
        in_rows(batches[owners], lanes[owners], num_batches),
        in_rows(batches[owners], np.repeat(counts.indices, counts.data), num_batches, 0),
        in_rows(batches[owners], repeats, num_batches, 0),
        plan_sums(word_blocks, num_blocks),
        plan_sums(sentences, num_sentences, words),
        tuple(plan_batches(sizes)),
        num_blocks,
    )


def _tally(labels: Integer[Array, " sentences"], data: Data) -> tuple[Array, Array]:
    layout, shape = data.layout, data.word_prior.shape
    words = jnp.zeros(shape, jnp.int32).at[layout.words, labels[layout.sentences]].add(1)
    return jax.nn.one_hot(labels, shape[1], dtype=jnp.int32), words


def init(key: PRNGKeyArray, data: Data) -> Draw:
    """Labels under the prior means."""
    log_phi = jnp.log(data.word_prior / data.word_prior.sum(0))
    scores = jnp.log(data.groups.prior_means()) + add_up(log_phi, data.layout.sentence_sums)
    return {"assignments": categorical_from_logs(key, scores).astype(jnp.uint8)}


def step(key: PRNGKeyArray, state: Draw, data: Data, sweep: Array) -> Draw:
    """Draw theta and the frequent words' probabilities, then the labels, batch by batch."""
    mass_key, label_key, accept_key = jax.random.split(key, 3)
    labels, (layout, prior, groups) = state["assignments"], data
    sentence_counts, word_counts = _tally(labels, data)
    block_counts = jax.ops.segment_sum(word_counts, layout.word_blocks, layout.num_blocks)
    block_prior = add_up(prior, layout.block_sums)
    blocks = (block_counts + block_prior).T
    if groups.members is None:
        # A mixture that one sentence alone draws from integrates out to its prior mean.
        (log_masses,), log_theta = log_dirichlets(mass_key, blocks), jnp.log(groups.prior)
    else:
        log_masses, log_theta = log_dirichlets(mass_key, blocks, groups.shapes(sentence_counts))
    log_phi = log_masses.T[layout.word_blocks]
    scores = groups.spread(log_theta) + add_up(log_phi, layout.sentence_sums)

    def batch(tables: Carry, slots: Carry) -> tuple[Carry, Array]:
        word_counts, totals = tables
        old, scores, sizes, lanes, words, repeats, uniforms, threshold, *sums = slots
        active = (lanes >= 0).astype(jnp.int32)

        def load(labels: Array) -> Array:
            return jnp.zeros_like(totals).at[labels].add(sizes)

        word_counts = word_counts.at[words, old[lanes]].add(-active)
        totals -= load(old)
        rest = totals + block_prior[0]
        factors = jnp.log(word_counts[words] + repeats[:, None] + prior[words])
        divisors = log_rising(rest, sizes[:, None])
        new = invert_cdf(peaked(scores + add_up(factors, tuple(sums)) - divisors), uniforms)

        def missed(labels: Array) -> Array:
            assumed = jnp.take_along_axis(divisors, labels[:, None], 1).sum()
            return assumed - log_rising(rest, load(labels)).sum()

        new = jnp.where(threshold < missed(new) - missed(old), new, old)
        return (word_counts.at[words, new[lanes]].add(active), totals + load(new)), new

    members = layout.members
    slots = jax_arrays(
        *(labels[members].astype(jnp.int32), scores[members], layout.sizes),
        *(layout.rare_lanes, layout.rare_words, layout.rare_repeats),
        jax.random.uniform(label_key, members.shape, scores.dtype),
        -jax.random.exponential(accept_key, members.shape[:1]),
        *layout.lane_sums,
    )
    tables: Carry = word_counts, block_counts[0]
    drawn = jax.lax.scan(batch, tables, slots)[1].astype(jnp.uint8)
    return {"assignments": labels.at[members].set(drawn, mode="drop", wrap_negative_indices=False)}


def observe(state: Draw, data: Data) -> Observation:
    return observe_labels(data.groups, *_tally(state["assignments"], data), data.word_prior)


KERNEL = Kernel(step, observe)
