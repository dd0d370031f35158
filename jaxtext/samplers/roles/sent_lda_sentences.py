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
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numba
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray
from scipy import sparse

from jaxtext.ops.random import categorical_from_logs, invert_cdf
from jaxtext.ops.special import log_rising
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
    """

    sentences: Any
    words: Any
    word_blocks: Any
    members: Any
    sizes: Any
    rare_lanes: Any
    rare_words: Any
    rare_repeats: Any
    num_blocks: int = field(metadata={"static": True})


class Data(NamedTuple):
    layout: SentenceBatches
    word_prior: Float[Array, "words labels"]
    groups: Groups


def default_lanes(num_sentences: int) -> int:
    """Batches small enough, against the corpus, for nearly every proposal to be accepted."""
    return min(-(-num_sentences // _MIN_BATCHES), 4096)


@numba.njit(cache=True)
def _batches(offsets: np.ndarray, words: np.ndarray, num_words: int, size: int) -> np.ndarray:
    """Deal sentences to batches in turn, passing over those that are full or hold their words."""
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


def _in_rows(rows: np.ndarray, values: np.ndarray, num_rows: int, fill: int) -> np.ndarray:
    """The values, each in its row of a padded table."""
    loads = np.bincount(rows, minlength=num_rows)
    table = np.full((num_rows, int(loads.max(initial=1))), fill, np.int32)
    table[np.arange(table.shape[1]) < loads[:, None]] = values[np.argsort(rows, kind="stable")]
    return table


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
    members = _in_rows(batches, np.arange(num_sentences), num_batches, -1)
    lanes = np.empty(num_sentences, np.int32)
    lanes[members[members >= 0]] = np.nonzero(members >= 0)[1]
    sizes = counts.sum(1)
    owners = np.repeat(np.arange(num_sentences), sizes)
    repeats = np.arange(len(owners)) - np.repeat(counts.data.cumsum() - counts.data, counts.data)
    return SentenceBatches(
        sentences.astype(np.int32),
        words,
        (np.cumsum(is_frequent) * is_frequent).astype(np.int32),
        members,
        _in_rows(batches, sizes, num_batches, 0),
        _in_rows(batches[owners], lanes[owners], num_batches, -1),
        _in_rows(batches[owners], np.repeat(counts.indices, counts.data), num_batches, 0),
        _in_rows(batches[owners], repeats, num_batches, 0),
        num_blocks=int(is_frequent.sum()) + 1,
    )


def _tally(labels: Int[Array, " sentences"], data: Data) -> tuple[Array, Array]:
    layout, shape = data.layout, data.word_prior.shape
    words = jnp.zeros(shape, jnp.int32).at[layout.words, labels[layout.sentences]].add(1)
    return jax.nn.one_hot(labels, shape[1], dtype=jnp.int32), words


def _plus_words(scores: Array, word_scores: Array, layout: SentenceBatches) -> Array:
    return scores.at[layout.sentences].add(word_scores[layout.words], indices_are_sorted=True)


def init(key: PRNGKeyArray, data: Data) -> Draw:
    """Labels under the prior means."""
    log_phi = jnp.log(data.word_prior / data.word_prior.sum(0))
    scores = _plus_words(jnp.log(data.groups.prior_means()), log_phi, data.layout)
    return {"assignments": categorical_from_logs(key, scores).astype(jnp.uint8)}


def step(key: PRNGKeyArray, state: Draw, data: Data, sweep: Array) -> Draw:
    """Draw theta and the frequent words' probabilities, then the labels, batch by batch."""
    mass_key, label_key, accept_key = jax.random.split(key, 3)
    labels, (layout, prior, groups) = state["assignments"], data
    sentence_counts, word_counts = _tally(labels, data)
    block_counts = jax.ops.segment_sum(word_counts, layout.word_blocks, layout.num_blocks)
    block_prior = jax.ops.segment_sum(prior, layout.word_blocks, layout.num_blocks)
    blocks = (block_counts + block_prior).T
    if groups.members is None:
        # A mixture that one sentence alone draws from integrates out to its prior mean.
        (log_masses,), log_theta = log_dirichlets(mass_key, blocks), jnp.log(groups.prior)
    else:
        log_masses, log_theta = log_dirichlets(mass_key, blocks, groups.shapes(sentence_counts))
    word_scores = jax.lax.optimization_barrier(log_masses.T[layout.word_blocks])
    scores = _plus_words(groups.spread(log_theta), word_scores, layout)

    def batch(tables: tuple[Array, Array], slots: tuple[Array, ...]) -> tuple[Any, Array]:
        word_counts, totals = tables
        old, scores, sizes, lanes, words, repeats, uniforms, threshold = slots
        active = (lanes >= 0).astype(jnp.int32)

        def load(labels: Array) -> Array:
            return jnp.zeros_like(totals).at[labels].add(sizes)

        word_counts = word_counts.at[words, old[lanes]].add(-active)
        totals -= load(old)
        rest = totals + block_prior[0]
        factors = jnp.log(word_counts[words] + repeats[:, None] + prior[words])
        divisors = log_rising(rest, sizes[:, None])
        logits = scores.at[lanes].add(factors * active[:, None]) - divisors
        new = invert_cdf(jnp.exp(logits - logits.max(1, keepdims=True)), uniforms)

        def missed(labels: Array) -> Array:
            assumed = jnp.take_along_axis(divisors, labels[:, None], 1).sum()
            return assumed - log_rising(rest, load(labels)).sum()

        new = jnp.where(threshold < missed(new) - missed(old), new, old)
        return (word_counts.at[words, new[lanes]].add(active), totals + load(new)), new

    members = layout.members
    slots = (
        *(labels[members].astype(jnp.int32), scores[members], layout.sizes),
        *(layout.rare_lanes, layout.rare_words, layout.rare_repeats),
        jax.random.uniform(label_key, members.shape, scores.dtype),
        -jax.random.exponential(accept_key, members.shape[:1]),
    )
    drawn = jax.lax.scan(batch, (word_counts, block_counts[0]), slots)[1].astype(jnp.uint8)
    return {"assignments": labels.at[members].set(drawn, mode="drop", wrap_negative_indices=False)}


def observe(state: Draw, data: Data) -> Observation:
    return observe_labels(data.groups, *_tally(state["assignments"], data), data.word_prior)


KERNEL = Kernel(step, observe)
