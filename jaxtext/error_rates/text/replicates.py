"""The errors of posterior draws on real documents, and on replicates drawn from them.

A CPU takes one draw at a time, from NumPy. A GPU takes a batch, and returns only the errors.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.error_rates import devices
from jaxtext.error_rates.methods import simulation
from jaxtext.error_rates.text.validation import Labelled, losses
from jaxtext.ops.classifier import TIE_TOLERANCE, Urns
from jaxtext.ops.random import log_gamma

# The stretches between cuts are short, and a longer stride would mostly take padding.
_GPU_STRIDE = 64
_MOST_DRAWS = 64


class Shuffled(NamedTuple):
    """Shuffled documents, padded with empty ones to a bucket.

    One shuffle, read cyclically from a new shift in each draw, gives each a random subset.
    """

    tokens: Int[Array, " tokens"]
    starts: Int[Array, " docs"]
    lengths: Int[Array, " docs"]
    labels: Int[Array, " docs"]

    def words_at(self, shifts: Array, positions: Array) -> Array:
        return self.tokens[self.starts + (shifts + positions) % self.lengths.clip(1)]


class Draw(NamedTuple):
    """A posterior draw, with the scores that it has given so far to real and replicated text."""

    word_scores: Float[Array, "words classes"]
    cumulative: Float[Array, "classes words"]
    shifts: Int[Array, " docs"]
    seeds: Int[Array, " docs"]
    scores: Float[Array, "2 docs classes"]


def _padded(values: np.ndarray) -> Array:
    return jnp.asarray(devices.pad(values), jnp.int32)


@jax.jit
def _real_scores(docs: Shuffled, shifts: Array, word_scores: Array, first: int, stop: int) -> Array:
    scores = jnp.zeros((len(shifts), word_scores.shape[1]))
    words_at = partial(docs.words_at, shifts)
    return simulation.add_word_scores(scores, words_at, word_scores, first, stop, 1)


@partial(jax.jit, static_argnames="size")
def _posterior_draws(
    key: PRNGKeyArray, posterior: Array, log_prior: Array, docs: Shuffled, size: int
) -> Draw:
    """A batch of draws. Words of concentration zero are impossible."""
    phi_key, shift_key, seed_key = jax.random.split(key, 3)
    logs = log_gamma(phi_key, jnp.broadcast_to(posterior, (size, *posterior.shape)))
    log_phi = jax.nn.log_softmax(jnp.where(posterior > 0, logs, -jnp.inf))
    shape = size, len(docs.lengths)
    return Draw(
        log_phi.mT,
        jnp.cumsum(jnp.exp(log_phi), -1),
        jax.random.randint(shift_key, shape, 0, docs.lengths.clip(1), jnp.int32),
        jax.random.bits(seed_key, shape, jnp.uint64),
        jnp.broadcast_to(log_prior, (size, 2, len(docs.lengths), len(log_prior))),
    )


@partial(jax.jit, static_argnames="stride")
def _read_on(
    draws: Draw, docs: Shuffled, first: int, stop: int, stride: int
) -> tuple[Float[Array, "draws 2 docs classes"], Float[Array, "draws 2"]]:
    """The scores after a further stretch of tokens, and the errors on documents so long."""

    def replicated_at(draw: Draw, positions: Array) -> Array:
        # Bisection, since alias tables would have to be built for each draw.
        targets = simulation.uniforms_at(draw.seeds, positions) * draw.cumulative[docs.labels, -1]
        words, step = jnp.zeros(targets.shape, jnp.int32), len(draw.word_scores)
        while step := step // 2:
            below = draw.cumulative.at[docs.labels, words + step - 1].get(mode="promise_in_bounds")
            words += step * (below <= targets)
        return words

    def read(draw: Draw) -> Array:
        add = partial(simulation.add_word_scores, first=first, stop=stop, stride=stride)
        real = add(draw.scores[0], partial(docs.words_at, draw.shifts), draw.word_scores)
        return jnp.stack(
            [real, add(draw.scores[1], partial(replicated_at, draw), draw.word_scores)]
        )

    scores = jax.vmap(read)(draws)
    best = scores.max(-1, keepdims=True)
    tied = scores >= best - TIE_TOLERANCE - 1e-14 * jnp.abs(best)
    wins = tied[..., jnp.arange(len(docs.labels)), docs.labels] / tied.sum(-1)
    return scores, jnp.mean(1 - wins, -1, where=docs.lengths >= stop)


@devices.float64()
def discrepancies(
    data: Labelled, beta: np.ndarray, cuts: np.ndarray, num_draws: int, rng: np.random.Generator
) -> np.ndarray:
    """(Observed, replicated) x cuts x draws: errors on documents cut to rising lengths."""
    lengths, size = data.lengths, len(data.labels)
    tokens = np.repeat(data.counts.indices, data.counts.data.astype(np.int64))
    tokens = tokens[np.argsort(np.repeat(np.arange(size), lengths) + rng.random(len(tokens)) / 2)]
    docs = Shuffled(*map(_padded, (tokens, np.cumsum(lengths) - lengths, lengths, data.labels)))
    posterior, log_prior = data.class_counts() + beta, np.log(data.sizes / size)
    stretches = list(zip([0, *map(int, cuts[:-1])], map(int, cuts), strict=True))
    if devices.on_gpu():
        return _in_batches(docs, posterior, log_prior, stretches, num_draws, rng)
    phi = devices.pad(np.zeros_like(posterior), smallest=1)
    errors = np.empty((2, len(cuts), num_draws))
    for draw in range(num_draws):
        phi[:, : posterior.shape[1]] = rng.standard_gamma(posterior)
        table, words = simulation.alias_table(phi), simulation.word_scores(Urns(phi, False))
        shifts = _padded(rng.integers(lengths.clip(1)))
        scores = np.tile(log_prior, (2, size, 1))
        for row, (first, stop) in enumerate(stretches):
            key = simulation.new_key(rng)
            real = _real_scores(docs, shifts, words, first, stop)
            replica = simulation.linear_scores(key, table, docs.labels, words, stop - first)
            scores += np.array([real, replica])[:, :size]
            long = lengths >= stop
            errors[:, row, draw] = [losses(s[long], data.labels[long]).mean() for s in scores]
    return errors


def _in_batches(
    docs: Shuffled,
    posterior: np.ndarray,
    log_prior: np.ndarray,
    stretches: list[tuple[int, int]],
    num_draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    concentration = jnp.asarray(devices.pad(posterior))
    num_scores = len(docs.labels) * len(log_prior)
    stride = min(simulation.token_stride(num_scores), _GPU_STRIDE)
    # The gamma sampler holds about eight arrays of its result's size.
    room = max(num_scores * stride, 8 * concentration.size)
    size = int(np.clip(devices.GPU_CELLS // room, 1, _MOST_DRAWS))
    batches = []
    for _ in range(0, num_draws, size):
        draws = _posterior_draws(simulation.new_key(rng), concentration, log_prior, docs, size)
        rows = []
        for first, stop in stretches:
            scores, errors = _read_on(draws, docs, first, stop, stride)
            draws = draws._replace(scores=scores)
            rows.append(errors)
        batches.append(jax.device_get(rows))
    return np.concatenate(batches, 1).transpose(2, 0, 1)[..., :num_draws]
