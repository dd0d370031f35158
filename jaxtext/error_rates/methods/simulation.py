"""Documents drawn and scored by the token: O(length) each, in chunks of fixed memory.

A CPU takes one token of each document in a step, and a GPU hundreds or all of them.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray
from scipy import special

from jaxtext.error_rates import devices
from jaxtext.error_rates.inputs import Problem
from jaxtext.error_rates.result import ErrorRate, count_errors
from jaxtext.ops.classifier import Urns, log_sum, log_sum_of_losers, winning_shares

_LANES = 2048
_CELLS = 2**22
_LONG_DOCUMENT = 2000
_GPU_LANES = 2**14
_GPU_STRIDE = 256


class AliasTable(NamedTuple):
    """Cell w of a source yields word w with probability ``keep``, and otherwise ``other``."""

    keep: Float[Array, "sources words"]
    other: Int[Array, "sources words"]
    totals: Float[Array, " sources"]


def alias_row(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Walker's table for one distribution, built from two running sums instead of a loop."""
    keep = weights * (len(weights) / weights.sum())
    other = np.arange(len(weights), dtype=np.int32)
    light, heavy = np.flatnonzero(keep < 1), np.flatnonzero(keep >= 1)
    if len(light) and len(heavy):
        deficits = np.append(0, np.cumsum(1 - keep[light]))
        surpluses = np.cumsum(keep[heavy] - 1)
        # A light word is filled by the heavy word in whose surplus its deficit starts. A heavy
        # word that gave too much is filled by the next one.
        other[light] = heavy.take(np.searchsorted(surpluses, deficits[:-1], "right"), mode="clip")
        overdrawn = deficits.take(np.searchsorted(deficits, surpluses), mode="clip") - surpluses
        keep[heavy] = 1 - overdrawn
        other[heavy[:-1]] = heavy[1:]
    return keep, other


def _bucketed(weights: np.ndarray) -> np.ndarray:
    """On a GPU, where compiling outlasts the run, add impossible words up to a bucket."""
    return devices.pad(weights) if devices.on_gpu() else weights


def alias_table(weights: np.ndarray) -> AliasTable:
    """The tables of sources x words weights, on the device."""
    keep, other = zip(*map(alias_row, _bucketed(weights)), strict=True)
    return jax.device_put(AliasTable(np.stack(keep), np.stack(other), weights.sum(1)))  # type: ignore[arg-type]


def uniforms_at(seeds: Array, position: Array) -> Array:
    """SplitMix64 at one position of each lane's stream.

    It fuses with the table look-ups. Threefry, which seeds it, would take most of the time.
    """
    z = seeds + position.astype(jnp.uint64) * jnp.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> 30)) * jnp.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * jnp.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> 31)) >> 12).astype(jnp.int64) * 2.0**-52


def _draw_words(uniforms: Array, table: AliasTable, sources: Array) -> Array:
    scaled = uniforms * table.keep.shape[1]
    cells = scaled.astype(jnp.int32)
    keep = table.keep.at[sources, cells].get(mode="promise_in_bounds")
    other = table.other.at[sources, cells].get(mode="promise_in_bounds")
    return jnp.where(scaled - cells < keep, cells, other)


def gpu_lanes(width: int) -> int:
    """How many multinomial documents a GPU draws at once, if each yields so many numbers."""
    return int(np.clip(_CELLS // devices.bucket(width, 1), 1, _GPU_LANES))


def gpu_batch(problem: Problem) -> tuple[int, int]:
    """The documents x tokens that a GPU holds when it takes whole documents at once."""
    capacity = devices.bucket(problem.length)
    # Drawing takes about as much room as scoring eight classes.
    cells = capacity * devices.bucket(problem.num_classes, 8)
    return max(devices.GPU_CELLS // cells, 1), capacity


def token_stride(num_scores: int) -> int:
    """How many tokens of each document to take in a step, given documents x classes."""
    return int(np.clip(devices.GPU_CELLS // num_scores, 1, _GPU_STRIDE)) if devices.on_gpu() else 1


def add_word_scores(
    scores: Float[Array, "lanes classes"],
    words_at: Callable[[Array], Array],
    word_scores: Float[Array, "words classes"],
    first: int,
    stop: int,
    stride: int,
) -> Float[Array, "lanes classes"]:
    """Add the scores of each lane's words at the positions from ``first`` up to ``stop``."""

    def scores_at(positions: Array) -> Array:
        words = jax.lax.optimization_barrier(words_at(positions))
        return word_scores.at[words].get(mode="promise_in_bounds")

    def add_stretch(step: Array, scores: Array) -> Array:
        positions = first + step * stride + jnp.arange(stride)[:, None]
        return scores + scores_at(positions).sum(0, where=positions[..., None] < stop)

    if stride == 1:
        return jax.lax.fori_loop(first, stop, lambda i, scores: scores + scores_at(i), scores)
    return jax.lax.fori_loop(0, (stop - first + stride - 1) // stride, add_stretch, scores)


@partial(jax.jit, static_argnames="stride")
def _linear_scores(
    key: PRNGKeyArray,
    table: AliasTable,
    sources: Array,
    word_scores: Array,
    length: int,
    stride: int,
) -> Array:
    seeds = jax.random.bits(key, sources.shape, jnp.uint64)

    def words_at(positions: Array) -> Array:
        return _draw_words(uniforms_at(seeds, positions), table, sources)

    scores = jnp.zeros((len(sources), word_scores.shape[1]))
    return add_word_scores(scores, words_at, word_scores, 0, length, stride)


def linear_scores(
    key: PRNGKeyArray,
    table: AliasTable,
    sources: Int[Array | np.ndarray, " lanes"],
    word_scores: Float[Array, "words classes"],
    length: int,
) -> Float[Array, "lanes classes"]:
    """Draw a multinomial document from each lane's source, and sum its words' scores."""
    stride = token_stride(len(sources) * word_scores.shape[1])
    return _linear_scores(key, table, sources, word_scores, length, stride)


@partial(jax.jit, static_argnames=("capacity", "polya"), donate_argnames="seen")
def _growing_scores(
    key: PRNGKeyArray,
    table: AliasTable,
    sources: Int[Array, " lanes"],
    weights: Float[Array, "words classes"],
    seen: Int[Array, "lanes words"],
    length: int,
    capacity: int,
    polya: bool,
) -> tuple[Array, Array]:
    """Score documents by growing urns, and draw them from such urns too if ``polya``.

    ``seen`` comes and goes all zero, so that no document pays for the size of the vocabulary.
    """
    seeds = jax.random.bits(key, (2, len(sources)), jnp.uint64)
    lanes = jnp.arange(len(sources))

    def draw_token(position: Array, tokens: Array) -> Array:
        words = _draw_words(uniforms_at(seeds[0], position), table, sources)
        if polya:
            ball = uniforms_at(seeds[1], position) * (table.totals[sources] + position)
            earlier = tokens[jnp.minimum(ball, position).astype(jnp.int32), lanes]
            words = jnp.where(ball < position, earlier, words)
        return tokens.at[position].set(jax.lax.optimization_barrier(words))

    def add_token(position: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        scores, seen = carry
        words = tokens[position]
        seen = seen.at[lanes, words].add(1, mode="promise_in_bounds")
        repeats = seen.at[lanes, words].get(mode="promise_in_bounds") - 1
        rows = weights.at[words].get(mode="promise_in_bounds")
        rows, repeats = jax.lax.optimization_barrier((rows, repeats))
        return scores + jnp.log(rows + repeats[:, None]), seen

    tokens = jax.lax.fori_loop(0, length, draw_token, jnp.zeros((capacity, len(lanes)), jnp.int32))
    start = jnp.zeros((len(lanes), weights.shape[1])), seen
    scores, seen = jax.lax.fori_loop(0, length, add_token, start)
    return scores, jax.lax.fori_loop(
        0, length, lambda i, seen: seen.at[lanes, tokens[i]].set(0, mode="promise_in_bounds"), seen
    )


@partial(jax.jit, static_argnames=("capacity", "polya"))
def _sorted_tokens(
    key: PRNGKeyArray,
    table: AliasTable,
    sources: Int[Array, " lanes"],
    length: int,
    capacity: int,
    polya: bool,
) -> tuple[Int[Array, "lanes capacity"], Int[Array, "lanes capacity"]]:
    """The documents of ``_growing_scores``, all at once: words, and their earlier occurrences."""
    seeds = jax.random.bits(key, (2, len(sources)), jnp.uint64)[..., None]
    sources, positions = sources[:, None], jnp.arange(capacity, dtype=jnp.int32)
    words = _draw_words(uniforms_at(seeds[0], positions), table, sources)
    if polya:
        ball = uniforms_at(seeds[1], positions) * (table.totals[sources] + positions)
        # A token is fresh or copies an earlier one. Each round follows twice as many copies back.
        origins = jnp.minimum(ball, positions).astype(jnp.int32)
        for _ in range((capacity - 1).bit_length()):
            origins = jax.lax.optimization_barrier(origins)
            origins = jnp.take_along_axis(origins, origins, 1, mode="promise_in_bounds")
        words = jnp.take_along_axis(words, origins, 1, mode="promise_in_bounds")
    words = jnp.sort(jnp.where(positions < length, words, table.keep.shape[1]), stable=False)
    starts = jnp.where(words != jnp.roll(words, 1, 1), positions, 0)
    return words, positions - jax.lax.cummax(starts, 1)


@jax.jit
def urn_scores(
    words: Int[Array, "lanes capacity"],
    repeats: Int[Array, "lanes capacity"],
    weights: Float[Array, "words classes"],
    length: int,
    grows: bool,
) -> Float[Array, "lanes classes"]:
    """The log numerators that urns give to the first ``length`` tokens of each lane."""
    terms = jnp.log(weights.at[words].get(mode="clip") + grows * repeats[..., None])
    return terms.sum(1, where=jnp.arange(words.shape[1])[:, None] < length)


def affordable(num_documents: int, length: int) -> int:
    """How many documents ``auto`` draws: fewer of very long ones, down to a hundredth."""
    return max(round(num_documents * np.clip(_LONG_DOCUMENT / length, 0.01, 1)), 2)


def new_key(rng: np.random.Generator) -> PRNGKeyArray:
    """A JAX key from the host's stream."""
    return jax.random.key(int(rng.integers(2**63)))


def word_scores(urns: Urns) -> Array:
    """Words x classes, on the device: the log probabilities of multinomials."""
    chances = urns.weights / urns.weights.sum(1, keepdims=True)
    return jnp.asarray(special.xlogy(1, _bucketed(chances)).T)


def word_weights(urns: Urns) -> Array:
    """Words x classes, on the device."""
    return jnp.asarray(_bucketed(urns.weights).T)


def scored_documents(
    problem: Problem, num_documents: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Chunks of true classes, and of the classifier's documents x classes log joints."""
    truth, rule, log_prior, length = problem
    table, gpu = alias_table(truth.weights), devices.on_gpu()
    if rule.grows:
        weights, offsets = word_weights(rule), log_prior - rule.length_terms(length)
        lanes, capacity = gpu_batch(problem)
        if not gpu:
            lanes = int(np.clip(_CELLS // max(problem.num_words, capacity), 4, 256))
            seen = jnp.zeros((lanes, problem.num_words), jnp.int32)
    else:
        weights, offsets = word_scores(rule), log_prior
        lanes = gpu_lanes(problem.num_classes) if gpu else _LANES
    for start in range(0, num_documents, lanes):
        classes = rng.choice(len(log_prior), lanes, p=np.exp(log_prior)).astype(np.int32)
        arguments = new_key(rng), table, classes
        if not rule.grows:
            scores = linear_scores(*arguments, weights, length)
        elif gpu:
            tokens = _sorted_tokens(*arguments, length, capacity, truth.grows)
            scores = urn_scores(*tokens, weights, length, True)
        else:
            scores, seen = _growing_scores(*arguments, weights, seen, length, capacity, truth.grows)
        wanted = num_documents - start
        yield classes[:wanted], np.asarray(scores)[:wanted] + offsets


def losses(problem: Problem, num_documents: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Chunks of documents' chances of being misclassified."""
    for classes, scores in scored_documents(problem, num_documents, rng):
        if problem.truth.grows:
            # The classifier's own doubt has the same mean as its mistakes, and less variance.
            yield np.exp(log_sum_of_losers(scores) - log_sum(scores))
        else:
            yield 1 - winning_shares(scores)[np.arange(len(classes)), classes]


def monte_carlo_error(problem: Problem, num_documents: int, rng: np.random.Generator) -> ErrorRate:
    """Draw documents, classify them and count the mistakes. Needs 64-bit JAX."""
    return count_errors(losses(problem, num_documents, rng))
