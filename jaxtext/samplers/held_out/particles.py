"""The probability of whole LDA documents, by a particle filter that is unbiased before logs.

A step takes the next word of every document in a batch. It scores the word with the mixture
integrated out, resamples the particles by that score, and draws the word's topic. After a stage
of a few steps, one blocked Gibbs move redraws the topics of many earlier tokens at once.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Integer, PRNGKeyArray, UInt32

from jaxtext.ops.arrays import Carry
from jaxtext.ops.random import invert_cdf_twice, log_dirichlet
from jaxtext.samplers.held_out.batches import keys_of, pack, padded, repeat, rows_of

_PARTICLES = 128
_STAGE, _MOVES = 4, 32
# Short documents get more filters, so that they are estimated about as well.
_MIN_TOKENS = 64
_SHORTEST, _GROWTH = 512, 8


class Particles(NamedTuple):
    counts: Int[Array, "particles topics"]
    topics: Integer[Array, "particles tokens"]


def _filter(
    word_topic: Array, alpha: Array, key: PRNGKeyArray, words: Array, num_stages: Array
) -> Float[Array, " tokens"]:
    everyone, num_topics = jnp.arange(_PARTICLES), len(alpha)

    def stage(number: Array, state: tuple[Particles, Array]) -> tuple[Particles, Array]:
        (counts, topics), scores = state
        keys = jax.random.split(jax.random.fold_in(key, number), 4)
        step_key, theta_key, place_key, move_key = keys
        first = number * _STAGE

        def step(carry: Carry, slot: Carry) -> tuple[Carry, Array]:
            (counts, ancestors, recent), (i, u) = carry, slot
            phi = word_topic[words[first + i]]
            totals = ((alpha + counts) * phi).sum(1).cumsum()
            points = (u[2, 0] + everyone) / _PARTICLES * totals[-1]
            parents = (totals[:-1] <= points[:, None]).sum(1)
            counts = counts[parents]
            drawn = invert_cdf_twice((alpha + counts) * phi, u[:2])
            counts += drawn[:, None] == jnp.arange(num_topics)
            recent = recent[parents].at[:, i].set(drawn)
            score = totals[-1] / (_PARTICLES * (alpha.sum() + first + i))
            return (counts, ancestors[parents], recent), jnp.log(score)

        # The long histories follow their particles only once a stage.
        start: Carry = counts, everyone, jnp.zeros((_PARTICLES, _STAGE), jnp.int32)
        uniforms = jax.random.uniform(step_key, (_STAGE, 3, _PARTICLES), "float32")
        slots: Carry = jnp.arange(_STAGE), uniforms
        (counts, ancestors, recent), new = jax.lax.scan(step, start, slots, unroll=True)
        recent = recent.astype(topics.dtype)
        topics = jax.lax.dynamic_update_slice_in_dim(topics[ancestors], recent, first, 1)

        # One token from each of _MOVES interleaved sets, so that none is taken twice.
        sets = jnp.arange(_MOVES)
        sizes = (first + _STAGE - sets + _MOVES - 1) // _MOVES
        places = sets + _MOVES * jax.random.randint(place_key, (_MOVES,), 0, sizes)
        theta = jnp.exp(log_dirichlet(theta_key, alpha + counts))
        weights = (theta[:, None] * word_topic[words[places]]).reshape(-1, num_topics)
        uniforms = jax.random.uniform(move_key, (2, len(weights)), "float32")
        drawn = invert_cdf_twice(weights, uniforms).reshape(_PARTICLES, _MOVES)
        moved = (sizes > 0).astype(jnp.int32)
        counts = counts.at[everyone[:, None], topics[:, places]].add(-moved)
        counts = counts.at[everyone[:, None], drawn].add(moved)
        topics = topics.at[:, places].set(drawn.astype(topics.dtype), unique_indices=True)
        return Particles(counts, topics), jax.lax.dynamic_update_slice_in_dim(scores, new, first, 0)

    empty = Particles(
        jnp.zeros((_PARTICLES, num_topics), jnp.int32),
        jnp.zeros((_PARTICLES, len(words)), np.min_scalar_type(num_topics)),
    )
    return jax.lax.fori_loop(0, num_stages, stage, (empty, jnp.zeros(len(words), jnp.float32)))[1]


def sample(
    word_topic: Float[Array, "words topics"],
    alpha: Float[Array, " topics"],
    seeds: UInt32[Array, "filters 2"],
    words: Int[Array, "filters tokens"],
    longest: Array,
) -> Float[Array, "filters tokens"]:
    """The log score of each token up to ``longest``, given those before it."""
    filters = jax.vmap(_filter, (None, None, 0, 0, None))
    return filters(word_topic, alpha, keys_of(seeds), words, -(-longest // _STAGE))


_sample = jax.jit(sample)


def left_to_right(
    word_topic: Array, alpha: np.ndarray, words: np.ndarray, lengths: np.ndarray, seeds: np.ndarray
) -> np.ndarray:
    """Each document's log probability. The arguments are as in ``mixtures.fold_in``."""
    starts, totals = lengths.cumsum() - lengths, np.where(lengths > 0, -np.inf, 0)
    repeats = -(-_MIN_TOKENS // lengths.clip(1)) * (lengths > 0)
    docs, keys = repeat(seeds, repeats)
    left, width = np.argsort(lengths[docs], kind="stable"), _SHORTEST
    while len(left):
        group, left = np.split(left, [(lengths[docs[left]] <= width).sum()])
        size = rows_of(_PARTICLES * max(_MOVES * len(alpha), width))
        for members, _ in pack(np.ones((len(group), 1), int), [size]):
            runs = group[members]
            tokens = words.take(starts[docs[runs], None] + np.arange(width), mode="clip")
            longest = np.int32(lengths[docs[runs[-1]]])
            batch = padded(keys[runs], size), padded(tokens, size), longest
            scores = np.asarray(_sample(word_topic, alpha.astype(np.float32), *batch), float)
            # What follows a document's end cannot change the scores before it.
            within = np.arange(width) < lengths[docs[runs], None]
            np.logaddexp.at(totals, docs[runs], np.where(within, scores[: len(runs)], 0).sum(1))
        width *= _GROWTH
    return totals - np.log(repeats.clip(1))
