"""The sweep over tokens that Sent-LDA-W, Multicorpus LDA and DMR share. Exact.

A token chooses among L labels and the T topics of its domain; T may be 0. Word tables have a
column k for each label, then for each topic of each domain. Each sentence s brings drawn weights
``r_sk``, so only the word distributions tie tokens together. As in the lane sweep, they are cut
into blocks b whose masses ``m_k ~ Dirichlet(n_bk + B_bk)`` are drawn, and

    p(z = k)  ∝  r_sk * m_bk * (n_wk + B_wk) / (n_bk + B_bk)        (counts without this token)

A frequent word is a block by itself: its last factor is 1, and all such tokens are drawn at once.
Rare words, which would stick if their probabilities were drawn, stay collapsed. Each lane owns
one block of them, so lanes never meet. On an NVIDIA GPU the fused sweep takes all the blocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Integer, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice, in_rows, take
from jaxtext.ops.random import categorical, invert_cdf, peaked
from jaxtext.ops.sums import Sums, add_up, plan_sums
from jaxtext.samplers.roles.groups import even_size
from jaxtext.samplers.sweep import lanes, scans
from jaxtext.samplers.sweep.cuda import fused

FREQUENT = 32
_TOKENS_PER_LANE = 1000

Choices = Integer[Array, " tokens"]
WordPrior = Float[HostOrDevice, "words columns"]
_Tables = Sequence[tuple[Array, ...]]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class RoleTokens:
    """The tokens, and the order in which a sweep takes them.

    Attributes:
        sentences: The sentence of each token.
        words: The word of each token.
        domains: The domain of each token.
        rare: The places of the tokens of rare words, steps x lanes; -1 in an idle slot.
        word_blocks: The block of each word: its lane, or a later number of its own.
        block_sums: Adds up the words of each block.
        segments: The same blocks laid out for the fused sweep, where that can be used.
    """

    sentences: Int[HostOrDevice, " tokens"]
    words: Int[HostOrDevice, " tokens"]
    domains: Int[HostOrDevice, " tokens"]
    rare: Int[HostOrDevice, "longest_lane lanes"]
    word_blocks: Int[HostOrDevice, " words"]
    block_sums: Sums
    segments: lanes.SweepOrder | None
    num_sentences: int = field(metadata={"static": True})
    num_blocks: int = field(metadata={"static": True})
    num_domains: int = field(metadata={"static": True})
    num_labels: int = field(metadata={"static": True})
    num_topics: int = field(metadata={"static": True})


class Counts(NamedTuple):
    """The tallies of the tokens' choices."""

    sentence: Int[Array, "sentences choices"]
    word: Int[Array, "words columns"]


def default_lanes(word_counts: np.ndarray) -> int:
    """As many lanes as leave each block large enough to mix like collapsed Gibbs."""
    return int(np.clip(word_counts[word_counts < FREQUENT].sum() // _TOKENS_PER_LANE, 1, 1024))


def lay_out(
    sentences: np.ndarray,
    words: np.ndarray,
    domains: np.ndarray,
    *,
    shape: tuple[int, int],
    num_domains: int,
    num_labels: int,
    num_topics: int,
    num_lanes: int,
    frequent: int,
) -> RoleTokens:
    """Plan a sweep over a corpus of ``shape`` sentences x words."""
    num_sentences, num_words = shape
    counts = np.bincount(words, minlength=num_words)
    is_rare = counts < frequent
    num_lanes = min(num_lanes, max(int(np.count_nonzero(counts[is_rare])), int(is_rare.any())))
    word_blocks = lanes.block_rare_words(counts, frequent, num_lanes)
    sentences, num_columns = sentences.astype(np.int32), num_labels + num_domains * num_topics
    segments = None
    if fused.usable(num_columns, word_prior=True):
        segments = lanes.in_segments(sentences, words, word_blocks, num_sentences, num_columns)
    places = np.flatnonzero(is_rare[words])
    rare = in_rows(word_blocks[words[places]], places, num_lanes, min_width=0)
    num_blocks = num_lanes + int((~is_rare).sum())
    return RoleTokens(
        sentences,
        words,
        domains.astype(np.int32),
        rare.T.copy(),
        word_blocks,
        plan_sums(word_blocks, num_blocks),
        segments,
        num_sentences=num_sentences,
        num_blocks=num_blocks,
        num_domains=num_domains,
        num_labels=num_labels,
        num_topics=num_topics,
    )


def _add(table: Array, rows: HostOrDevice, columns: Array, amounts: Array | int) -> Array:
    cells = table.ravel().at[rows * table.shape[1] + columns]
    added = cells.add(amounts, mode="promise_in_bounds", wrap_negative_indices=False)
    return added.reshape(table.shape)


def _parts(table: HostOrDevice, layout: RoleTokens) -> tuple[Array, Array]:
    """A word table's columns of labels; then those of topics, with a row for each domain.

    XLA gathers whole rows many times faster than it gathers their cells.
    """
    labels, topics = jnp.split(table, [layout.num_labels], axis=1)
    return labels, topics.reshape(len(table) * layout.num_domains, layout.num_topics)


def _by_domain(table: HostOrDevice, layout: RoleTokens) -> Array:
    """A word table with a row for each of its rows in each domain, and a column for each choice."""
    labels, topics = _parts(table, layout)
    return jnp.hstack([jnp.repeat(labels, layout.num_domains, axis=0), topics])


def _domain_offsets(choices: Array, layout: RoleTokens) -> Array:
    """What each token's domain adds to its choice, or takes from its column."""
    return (choices >= layout.num_labels) * layout.domains * layout.num_topics


def tally(assignments: Choices, layout: RoleTokens, prior: WordPrior) -> Counts:
    """Count the choices by sentence and by word."""
    choices = assignments.astype(jnp.int32)
    sentence = jnp.zeros((layout.num_sentences, layout.num_labels + layout.num_topics), jnp.int32)
    columns = choices + _domain_offsets(choices, layout)
    return Counts(
        _add(sentence, layout.sentences, choices, 1),
        _add(jnp.zeros(prior.shape, jnp.int32), layout.words, columns, 1),
    )


def from_prior(
    key: PRNGKeyArray,
    layout: RoleTokens,
    prior: WordPrior,
    weights: Float[HostOrDevice, "sentences choices"],
) -> Choices:
    """First choices, under the prior means: a cue word starts with a label that lists it."""
    means = _by_domain(prior / prior.sum(0), layout)
    means, weights = jax.lax.optimization_barrier((means, weights))
    words = take(means, layout.words * layout.num_domains + layout.domains)
    return categorical(key, take(weights, layout.sentences) * words).astype(jnp.uint8)


def block_shapes(word_counts: Array, layout: RoleTokens, prior: WordPrior) -> Array:
    """Columns x blocks: the Dirichlet parameters of the masses."""
    counts = jax.ops.segment_sum(word_counts, layout.word_blocks, layout.num_blocks)
    return (counts + add_up(prior, layout.block_sums)).T


def sweep(
    key: PRNGKeyArray,
    assignments: Choices,
    word_counts: Int[Array, "words columns"],
    layout: RoleTokens,
    prior: WordPrior,
    log_masses: Float[Array, "columns blocks"],
    log_weights: Float[Array, "sentences choices"],
) -> Choices:
    """Redraw every token's choice once, given the block masses and each sentence's weights."""
    if layout.segments is not None:
        return _sweep_fused(key, assignments, word_counts, layout, prior, log_masses, log_weights)
    # Without the barrier XLA recomputes these small tables for every token that reads them.
    masses = _by_domain(jnp.exp(log_masses.T), layout)
    masses, weights = jax.lax.optimization_barrier((masses, jnp.exp(log_weights)))

    def drawn_factors(sentences: HostOrDevice, words: HostOrDevice, domains: HostOrDevice) -> Array:
        rows = take(layout.word_blocks, words) * layout.num_domains + domains
        return take(weights, sentences) * take(masses, rows)

    tokens = layout.sentences, layout.words, layout.domains
    uniforms = jax.random.uniform(key, (even_size(len(assignments)),), weights.dtype)
    # Drawing the rare words' tokens too, only to overwrite them, beats picking out the others.
    drawn = invert_cdf(drawn_factors(*tokens), uniforms[: len(assignments)]).astype(jnp.uint8)
    if not layout.rare.size:
        return drawn
    places = jnp.maximum(layout.rare, 0)
    sentences, words, domains = (take(array, places) for array in tokens)
    old = jnp.where(layout.rare >= 0, take(assignments, places).astype(jnp.int32), -1)
    slots = words, domains, old, drawn_factors(sentences, words, domains), take(uniforms, places)
    rare = _scan_rare(slots, word_counts, layout, prior)
    return drawn.at[layout.rare].set(rare, mode="drop", wrap_negative_indices=False)


def _sweep_fused(
    key: PRNGKeyArray,
    assignments: Array,
    word_counts: Array,
    layout: RoleTokens,
    prior: WordPrior,
    log_masses: Array,
    log_weights: Array,
) -> Array:
    """The fused sweep over all columns, with no weight on the topics of other domains."""
    slots, choices = layout.segments, assignments.astype(jnp.int32)
    assert slots is not None
    labels, topics = jnp.split(jnp.exp(log_weights), [layout.num_labels], axis=1)
    domains = jnp.zeros(layout.num_sentences, jnp.int32).at[layout.sentences].max(layout.domains)
    own = jax.nn.one_hot(domains, layout.num_domains)[..., None] * topics[:, None]
    theta = scans.pad(jnp.hstack([labels, own.reshape(len(own), -1)]), slots)
    word = jnp.pad(word_counts, ((0, 0), (0, slots.width - slots.num_topics)))
    block = jax.ops.segment_sum(word, slots.word_blocks, slots.num_blocks)
    block_prior = add_up(prior, layout.block_sums)[: slots.num_blocks]
    priors = scans.pad(prior, slots, 1), scans.pad(block_prior, slots, 1)
    masses = scans.pad(peaked(log_masses.T[: slots.num_blocks]), slots)
    columns = take(choices + _domain_offsets(choices, layout), slots.tokens)
    counts = scans.Counts(columns, jnp.zeros(theta.shape, jnp.int32), word, block)
    drawn = fused.sweep(key, counts, slots, masses, theta, *priors).topics
    columns = choices.at[slots.tokens].set(drawn.astype(jnp.int32), unique_indices=True)
    return (columns - _domain_offsets(columns, layout)).astype(jnp.uint8)


def _scan_rare(
    slots: tuple[Array, ...], word_counts: Array, layout: RoleTokens, prior: WordPrior
) -> Array:
    """Take each lane through its tokens. An idle slot's old choice is -1."""
    blocks, num_parts = jnp.arange(layout.rare.shape[1]), 2 if layout.num_topics else 1

    def tables_of(table: HostOrDevice, by_lane: Array) -> _Tables:
        """For the labels, then the topics: the table by word, and by lane."""
        return list(zip(_parts(table, layout), _parts(by_lane, layout), strict=True))[:num_parts]

    priors = tables_of(prior, add_up(prior, layout.block_sums)[: len(blocks)])
    firsts = 0, layout.num_labels

    def step(tables: _Tables, slot: tuple[Array, ...]) -> tuple[_Tables, Array]:
        words, domains, old, factors, uniforms = slot
        rows = (words, blocks), [row * layout.num_domains + domains for row in (words, blocks)]
        odds = []
        for part in range(num_parts):
            own = firsts[part] + jnp.arange(tables[part][0].shape[1]) == old[:, None]
            triples = zip(tables[part], priors[part], rows[part], strict=True)
            word, block = (take(n, row) - own + take(added, row) for n, added, row in triples)
            odds.append(jnp.split(factors, firsts[1:], axis=1)[part] * word / block)
        new = invert_cdf(jnp.hstack(odds), uniforms)

        def move(table: Array, row: Array, first: int) -> Array:
            columns = jnp.stack([old, new]) - first
            inside = (old >= 0) & (columns >= 0) & (columns < table.shape[1])
            return _add(table, row, columns * inside, inside * jnp.array([[-1], [1]], jnp.int32))

        moved = [
            tuple(move(*pair, firsts[part]) for pair in zip(tables[part], rows[part], strict=True))
            for part in range(num_parts)
        ]
        return moved, new.astype(jnp.uint8)

    lane_counts = jax.ops.segment_sum(word_counts, layout.word_blocks, len(blocks))
    return jax.lax.scan(step, tables_of(word_counts, lane_counts), slots)[1]
