"""The topic mixtures of new documents, by blocked Gibbs sampling under fixed topics. Exact.

A token picks one of its document's owners uniformly, then a topic from that owner's mixture theta.
In LDA the one owner is the document itself. A sweep draws every token given theta, then every
theta. Tokens lie in tiles of one document each, so that documents of all lengths share a batch.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt32

from jaxtext.corpus.bylines import Bylines
from jaxtext.ops.arrays import owners_and_ranks
from jaxtext.ops.random import invert_cdf, invert_cdf_twice, log_dirichlet
from jaxtext.samplers.held_out.batches import keys_of, pack, padded, repeat, rows_of, uniforms

_TILE = 16
_BURN_IN, _SWEEPS = 60, 140
# Short documents get more chains, so that they are estimated about as well.
_MIN_TOKENS, _MAX_CHAINS = 256, 32


class Batch(NamedTuple):
    """``words`` is -1, and ``priors`` 0, in padding. Only a huge document needs several pieces."""

    seeds: UInt32[Array, "chains 2"]
    priors: Float[Array, "chains owners topics"]
    chains: Int[Array, "pieces tiles"]
    ranks: Int[Array, "pieces tiles"]
    words: Int[Array, "pieces tiles tokens"]


def sample(word_topic: Float[Array, "words topics"], batch: Batch) -> tuple[Array, Array]:
    """Summed over the kept sweeps: each tile's expected counts, and each owner's mean mixture."""
    num_topics = word_topic.shape[1]
    present = batch.priors.any(2, keepdims=True)
    priors = jnp.where(present, batch.priors, 1)

    def sweep(number: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        theta, tile_sums, mixture_sums = state
        pooled = theta.sum(1)

        def draw_tokens(counts: Array, piece: tuple[Array, ...]) -> tuple[Array, Array]:
            chains, ranks, words = piece
            u = uniforms(keys_of(batch.seeds[chains], ranks + 1, number), 3, _TILE).swapaxes(0, 1)
            weights = word_topic[words] * pooled[chains, None]
            topics = invert_cdf_twice(weights.reshape(-1, num_topics), u[:2].reshape(2, -1))
            topics, chains = topics.reshape(words.shape), chains[:, None]
            owners = invert_cdf(theta[chains, :, topics], u[2])
            # Padding is dropped, as adding zeros would queue all of it at one address.
            chains = jnp.where(words >= 0, chains, len(counts))
            shares = jnp.where(words[..., None] >= 0, weights / weights.sum(2, keepdims=True), 0)
            return counts.at[chains, owners, topics].add(1, mode="drop"), shares.sum(1)

        counts, expected = jax.lax.scan(draw_tokens, jnp.zeros(priors.shape, jnp.int32), batch[2:])
        posterior, kept = priors + counts, number >= _BURN_IN
        log_theta = jax.vmap(log_dirichlet)(keys_of(batch.seeds, 0, number), posterior)
        return (
            present * jnp.exp(log_theta),
            tile_sums + kept * expected,
            mixture_sums + kept * present * posterior / posterior.sum(2, keepdims=True),
        )

    # Under a small prior an empty topic is slow to fill, so all of them start in use.
    theta = present * (priors + 1) / (priors + 1).sum(2, keepdims=True)
    sums = jnp.zeros((*batch.chains.shape, num_topics), jnp.float32), jnp.zeros_like(priors)
    return jax.lax.fori_loop(0, _BURN_IN + _SWEEPS, sweep, (theta, *sums))[1:]


_sample = jax.jit(sample)


def fold_in(
    word_topic: Array,
    priors: np.ndarray,
    bylines: Bylines,
    words: np.ndarray,
    lengths: np.ndarray,
    seeds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Documents x topics: expected counts, and the probabilities for one more token.

    Args:
        word_topic: Each word's probabilities under the topics, up to a factor.
        priors: Owners x topics.
        bylines: Each document's owners. Documents do not inform each other.
        words: The documents' tokens, end to end.
        lengths: How many each has. An empty document gets zeros.
        seeds: A ``uint64`` for each document.
    """
    num_topics, starts, sizes = priors.shape[1], lengths.cumsum() - lengths, bylines.sizes
    counts, mixtures = np.zeros((2, len(lengths), num_topics))
    repeats = np.minimum(-(-_MIN_TOKENS // lengths.clip(1)), _MAX_CHAINS) * (lengths > 0)
    for group, table in bylines.by_width():
        num_tiles = rows_of(_TILE * max(num_topics, table.shape[1], _TILE))
        num_chains = max(num_tiles // (4 * table.shape[1]), 1)
        members, keys = repeat(seeds[group], repeats[group])
        tiles = -(-lengths[group[members]] // _TILE)
        for runs, pieces in pack(np.c_[tiles, np.ones_like(tiles)], (num_tiles, num_chains)):
            docs, owners = group[members[runs]], table[members[runs]]
            chains, ranks = owners_and_ranks(tiles[runs])
            places, of_tiles = _TILE * ranks[:, None] + np.arange(_TILE), docs[chains, None]
            tokens = words.take(starts[of_tiles] + places, mode="clip")
            tokens = np.where(places < lengths[of_tiles], tokens, -1)
            arrays = (
                padded(keys[runs], num_chains),
                padded(priors[owners] * (owners[..., None] >= 0), num_chains),
                padded(chains, pieces * num_tiles).reshape(pieces, -1),
                padded(ranks, pieces * num_tiles).reshape(pieces, -1),
                padded(tokens, pieces * num_tiles, -1).reshape(pieces, -1, _TILE),
            )
            by_tile, by_owner = jax.device_get(_sample(word_topic, Batch._make(arrays)))
            by_tile = by_tile.reshape(-1, num_topics)[: len(chains)]
            np.add.at(counts, docs, np.add.reduceat(by_tile, np.flatnonzero(ranks == 0), 0, float))
            np.add.at(mixtures, docs, by_owner[: len(docs)].sum(1, float))
    draws = _SWEEPS * repeats.clip(1)[:, None]
    counts, mixtures = counts / draws, mixtures / (draws * sizes[:, None])
    # A sole owner's mixture is linear in the counts, whose expected values are the less noisy.
    sole = np.flatnonzero((sizes == 1) & (lengths > 0))
    posterior = priors[bylines.authors[bylines.offsets[sole]]] + counts[sole]
    mixtures[sole] = posterior / posterior.sum(1, keepdims=True)
    return counts, mixtures
