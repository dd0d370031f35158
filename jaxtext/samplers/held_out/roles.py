"""The labels of new articles' tokens, by blocked Gibbs sampling with the words' odds fixed. Exact.

A token of sentence s is topical with probability pi_s, and then takes a topic from its article's
mixture omega. Otherwise it takes a label from theta_s. A sweep draws all tokens, then those three.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt32

from jaxtext.ops.arrays import owners_and_ranks
from jaxtext.ops.random import invert_cdf, log_dirichlet
from jaxtext.samplers.held_out.batches import keys_of, pack, padded, repeat, rows_of, uniforms

_BURN_IN, _SWEEPS = 100, 400
_TOKENS_PER_SENTENCE, _TOKENS_PER_ARTICLE = 16, 128


class Batch(NamedTuple):
    """``sentences`` is past the last in padding. Ranks count from the start of the article."""

    seeds: UInt32[Array, "articles 2"]
    articles: Int[Array, " sentences"]
    sentence_ranks: Int[Array, " sentences"]
    prior: Float[Array, "sentences labels"]
    sentences: Int[Array, " tokens"]
    token_ranks: Int[Array, " tokens"]
    likelihoods: Float[Array, "tokens labels+topics"]


def sample(
    batch: Batch, switch_prior: Array, topic_alpha: Array, learn_mixtures: bool
) -> Float[Array, "tokens labels"]:
    """Each token's probability of each label, averaged over the kept sweeps."""
    (num_sentences, num_labels), width = batch.prior.shape, batch.likelihoods.shape[1]
    num_topics, draw = width - num_labels, jax.vmap(log_dirichlet)
    sentence_seeds = batch.seeds[batch.articles]
    prior_mean = batch.prior / batch.prior.sum(1, keepdims=True)

    def sweep(number: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        mixtures, sums = state
        weights = mixtures[batch.sentences] * batch.likelihoods
        keys = keys_of(sentence_seeds[batch.sentences], 0, batch.token_ranks, number)
        counts = jnp.zeros((num_sentences, width), jnp.int32)
        counts = counts.at[batch.sentences, invert_cdf(weights, uniforms(keys))].add(1, mode="drop")
        labels, topics = counts[:, :num_labels], counts[:, num_labels:]
        mixtures = prior_mean
        if learn_mixtures:
            keys = keys_of(sentence_seeds, 1, batch.sentence_ranks, number)
            mixtures = jnp.exp(draw(keys, batch.prior + labels))
        if num_topics:
            keys = keys_of(sentence_seeds, 2, batch.sentence_ranks, number)
            pi = jnp.exp(draw(keys, switch_prior + jnp.c_[topics.sum(1), labels.sum(1)]))
            topics = jax.ops.segment_sum(topics, batch.articles, len(batch.seeds))
            omega = jnp.exp(draw(keys_of(batch.seeds, 3, number), topic_alpha + topics))
            mixtures = jnp.c_[pi[:, 1:] * mixtures, pi[:, :1] * omega[batch.articles]]
        shares = weights[:, :num_labels] / weights.sum(1, keepdims=True)
        return mixtures, sums + (number >= _BURN_IN) * shares

    # Under a small prior an empty topic is slow to fill, so all of them start in use.
    topical = jnp.ones((num_sentences, num_topics), jnp.float32) / max(num_topics, 1)
    start = jnp.c_[prior_mean, topical], jnp.zeros((len(batch.sentences), num_labels), jnp.float32)
    return jax.lax.fori_loop(0, _BURN_IN + _SWEEPS, sweep, start)[1] / _SWEEPS


_sample = jax.jit(sample, static_argnames="learn_mixtures")


def token_labels(
    seeds: np.ndarray,
    likelihoods: Callable[[int], np.ndarray],
    doc_offsets: np.ndarray,
    sentence_offsets: np.ndarray,
    prior: np.ndarray,
    learn_mixtures: bool,
    switch_prior: np.ndarray,
    topic_alpha: float,
) -> np.ndarray:
    """Tokens x labels for many articles, as ``cpu_roles.token_labels`` gives for one.

    Args:
        seeds: A ``uint64`` for each article.
        likelihoods: For an article, its tokens x its labels and then topics.
        doc_offsets: Where each article's sentences start, then their number.
        sentence_offsets: Where each sentence's tokens start, then their number.
        prior: Each sentence's weights on the labels.
        learn_mixtures: Whether those are a Dirichlet prior, not a fixed mixture.
        switch_prior: The Beta prior (a, b) on a sentence's share of topical tokens.
        topic_alpha: The prior count of each topic in an article.
    """
    offsets, lengths = sentence_offsets[doc_offsets], np.diff(sentence_offsets)
    sizes = np.c_[np.ones(len(seeds), int), np.diff(doc_offsets), np.diff(offsets)]
    keys = repeat(seeds, sizes[:, 0])[1]
    widths = np.array([likelihoods(doc).shape[1] for doc in range(len(seeds))], int)
    settings = switch_prior.astype(np.float32), np.float32(topic_alpha), learn_mixtures
    results = np.empty((offsets[-1], prior.shape[1]))
    for width in np.unique(widths).tolist():
        group, rows = np.flatnonzero((widths == width) & (sizes[:, 2] > 0)), rows_of(4 * width)
        room = [-(-rows // per) for per in (_TOKENS_PER_ARTICLE, _TOKENS_PER_SENTENCE, 1)]
        for members, scale in pack(sizes[group], room):
            docs, (num_articles, num_sentences, num_tokens) = group[members], scale * np.array(room)
            articles, sentence_ranks = owners_and_ranks(sizes[docs, 1])
            sentences = doc_offsets[docs[articles]] + sentence_ranks
            of_tokens, token_ranks = owners_and_ranks(sizes[docs, 2])
            odds = np.vstack([likelihoods(doc) for doc in docs])
            arrays = (
                padded(keys[docs], num_articles),
                padded(articles, num_sentences),
                padded(sentence_ranks, num_sentences),
                padded(prior[sentences], num_sentences, 1),
                padded(owners_and_ranks(lengths[sentences])[0], num_tokens, num_sentences),
                padded(token_ranks, num_tokens),
                padded(odds / odds.max(1, keepdims=True), num_tokens, 1),
            )
            means = np.asarray(_sample(Batch._make(arrays), *settings))
            results[offsets[docs[of_tokens]] + token_ranks] = means[: len(token_ranks)]
    return results
