"""Importance sampling of the Bayes error, with words drawn from between two classes."""

from collections.abc import Iterator

import jax
import numpy as np
from jaxtyping import Array
from scipy import special

from jaxtext.error_rates import devices
from jaxtext.error_rates.inputs import Problem
from jaxtext.error_rates.methods import simulation
from jaxtext.error_rates.methods.contour import best_tilt
from jaxtext.error_rates.result import ErrorRate, allow_for_unseen, average_logs, computed
from jaxtext.ops.classifier import log_sum, log_sum_of_losers

# With more classes, a mixture over all pairs is too dear to evaluate for each document.
FEW_CLASSES = 32
_LANES = 1024
_TILTS_AT_ONCE = 16


@jax.jit
def _pair_tilts(logs: Array, log_prior: Array, length: Array, pairs: Array) -> tuple[Array, Array]:
    return jax.lax.map(
        lambda pair: best_tilt(logs[pair], log_prior[pair], length, 14), pairs, batch_size=16
    )


def tilted_error(problem: Problem, num_documents: int, rng: np.random.Generator) -> ErrorRate:
    """Importance sampling from a mixture of distributions, each between a pair of classes.

    A pair's share of the mixture is its Chernoff bound, so no weight exceeds the bounds' sum.
    """
    urns, _, log_prior, length = problem
    logs = special.xlogy(1, urns.weights)
    possible = (urns.weights > 0).astype(np.float32)
    pairs = np.argwhere(np.triu(possible @ possible.T, 1))
    if len(pairs) == 0:
        return computed(-np.inf, "enumeration")
    if problem.num_classes > FEW_CLASSES:
        return average_logs(_block_estimates(problem, pairs, num_documents, rng), "tilting")
    with devices.float64(host=True):
        found = _pair_tilts(devices.pad(logs, -np.inf), log_prior, length, pairs)
    tilts, log_bounds = map(np.asarray, found)
    size = simulation.gpu_lanes(len(pairs)) if devices.on_gpu() else _LANES
    scores = simulation.word_scores(urns)
    log_total = log_sum(log_bounds)
    ends = np.cumsum(rng.multinomial(num_documents, special.softmax(log_bounds)))

    def between(values: np.ndarray, chosen: np.ndarray | slice) -> np.ndarray:
        first, second = pairs[chosen].T
        return (1 - tilts[chosen]) * values[:, first] + tilts[chosen] * values[:, second]

    def log_weights() -> Iterator[np.ndarray]:
        start, loaded = 0, np.empty(0, int)
        while start < num_documents:
            documents = np.arange(start, min(start + size, num_documents))
            used, sources = np.unique(
                np.searchsorted(ends, documents, "right"), return_inverse=True
            )
            used, sources = used[:_TILTS_AT_ONCE], sources[sources < _TILTS_AT_ONCE]
            if not np.array_equal(used, loaded):
                padded = np.resize(used, min(len(pairs), _TILTS_AT_ONCE))
                table = simulation.alias_table(special.softmax(between(logs.T, padded).T, axis=1))
                loaded = used
            lanes = np.resize(sources, size).astype(np.int32)
            drawn = simulation.linear_scores(simulation.new_key(rng), table, lanes, scores, length)
            joint = np.asarray(drawn)[: len(sources)] + log_prior
            yield log_total + log_sum_of_losers(joint) - log_sum(between(joint, slice(None)))
            start += len(sources)

    rate = average_logs(log_weights(), "tilting")
    return allow_for_unseen(rate, float(log_total), num_documents)


def _block_estimates(
    problem: Problem, pairs: np.ndarray, num_documents: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Log estimates, each from a block of documents drawn halfway between one random pair.

    A pair answers only for the documents that one of its two classes wins.
    """
    urns, _, log_prior, length = problem
    roots, scores = np.sqrt(urns.weights), simulation.word_scores(urns)
    log_bounds = special.xlogy(length, (roots @ roots.T)[*pairs.T]) + log_prior[pairs].mean(1)
    num_chunks = -(-num_documents // _LANES)
    drawn = rng.choice(pairs, (num_chunks, _TILTS_AT_ONCE), p=special.softmax(log_bounds))
    sources = np.arange(_LANES, dtype=np.int32) % _TILTS_AT_ONCE
    log_scale = log_sum(log_bounds) + np.log(_TILTS_AT_ONCE / _LANES)
    for chosen in drawn:
        table = simulation.alias_table(roots[chosen].prod(1))
        key = simulation.new_key(rng)
        joint = (
            np.asarray(simulation.linear_scores(key, table, sources, scores, length)) + log_prior
        )
        won = (joint.argmax(1)[:, None] == chosen[sources]).any(1)
        gaps = np.ptp(np.take_along_axis(joint, chosen[sources], 1), axis=1)
        log_weights = np.where(won, -gaps / 2, -np.inf).reshape(-1, _TILTS_AT_ONCE)
        yield log_scale + log_sum(log_weights, 0)
