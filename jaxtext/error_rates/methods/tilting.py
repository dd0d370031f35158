"""Importance sampling of mistakes, with exact weights.

For the Bayes error, words are drawn from between two classes. For a trained classifier, each word's
count is drawn from its tilted table, given that the counts sum to the length, by splitting that
length down a binary tree of the tables' convolutions. On a CPU that is ragged work for NumPy. On a
GPU each token walks down the tree, so that the shapes are fixed.
"""

import itertools
from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray
from scipy import signal, sparse, special

from jaxtext.error_rates import devices
from jaxtext.error_rates.inputs import Problem
from jaxtext.error_rates.methods import poisson, simulation
from jaxtext.error_rates.methods.contour import best_tilt
from jaxtext.error_rates.result import ErrorRate, allow_for_unseen, average_logs, computed
from jaxtext.ops.arrays import owners_and_ranks
from jaxtext.ops.classifier import log_sum, log_sum_of_losers, winning_shares

# With more classes, a mixture over all pairs is too dear to evaluate for each document.
FEW_CLASSES = 32
_LANES = 1024
_TILTS_AT_ONCE = 16
_CHUNK_TOKENS = 2**15
_FFT_NOISE = 1e-15
# Trees of up to about 30,000 words share one shape on a GPU.
_SMALLEST_TREE = 2**21


@jax.jit
def _pair_tilts(logs: Array, log_prior: Array, length: Array, pairs: Array) -> tuple[Array, Array]:
    return jax.lax.map(
        lambda pair: best_tilt(logs[pair], log_prior[pair], length, 14), pairs, batch_size=16
    )


def tilted_words_error(problem: Problem, num_documents: int, rng: np.random.Generator) -> ErrorRate:
    """The Bayes error, from a mixture of distributions, each between a pair of classes.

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
            owners = np.searchsorted(ends, documents, "right")
            used, sources = np.unique(owners, return_inverse=True)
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
        sums = simulation.linear_scores(key, table, sources, scores, length)
        joint = np.asarray(sums) + log_prior
        won = (joint.argmax(1)[:, None] == chosen[sources]).any(1)
        gaps = np.ptp(np.take_along_axis(joint, chosen[sources], 1), axis=1)
        log_weights = np.where(won, -gaps / 2, -np.inf).reshape(-1, _TILTS_AT_ONCE)
        yield log_scale + log_sum(log_weights, 0)


def _tree(tables: np.ndarray, length: int) -> list[np.ndarray]:
    """Levels of nodes x counts, from the words up to the root: the distributions of sums."""
    levels = []
    while True:
        tables = tables[:, : length + 1]
        tables = tables[:, : np.flatnonzero(tables.max(0) > _FFT_NOISE).max(initial=0) + 1]
        if len(tables) > 1 and len(tables) % 2:
            tables = np.vstack([tables, np.eye(1, tables.shape[1])])
        # The extra zero stands for every count past the table.
        levels.append(np.pad(tables, ((0, 0), (0, 1))))
        if len(tables) == 1:
            return levels
        tables = signal.fftconvolve(tables[0::2], tables[1::2], axes=1).clip(0)


def _draw(
    levels: list[np.ndarray], length: int, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (document, word, count) entries of ``size`` bags of words."""
    documents, nodes, counts = np.arange(size), np.zeros(size, int), np.full(size, length)
    for level in levels[-2::-1]:
        width = level.shape[1]
        fewest = np.maximum(counts - (width - 2), 0)
        options = np.minimum(counts, width - 2) - fewest + 1
        owners, steps = owners_and_ranks(options)
        weights = level.take((2 * nodes * width + fewest)[owners] + steps)
        weights *= level.take(((2 * nodes + 1) * width + counts - fewest)[owners] - steps)
        starts = np.cumsum(options) - options
        running = np.cumsum(weights / np.add.reduceat(weights, starts)[owners])
        picks = np.searchsorted(running, np.arange(len(nodes)) + rng.random(len(nodes)))
        left = fewest + np.clip(picks - starts, 0, options - 1)
        counts = np.stack([left, counts - left], 1).ravel()
        occupied = np.flatnonzero(counts)
        parents = occupied // 2
        documents, nodes = documents[parents], 2 * nodes[parents] + occupied % 2
        counts = counts[occupied]
    return documents, nodes, counts


@partial(jax.jit, static_argnames="shape")
def _descend(
    key: PRNGKeyArray,
    cells: Float[Array, " cells"],
    layout: Int[Array, "2 levels"],
    depth: int,
    length: int,
    shape: tuple[int, int],
) -> tuple[Int[Array, "lanes capacity"], Int[Array, "lanes capacity"]]:
    """The bags of ``_draw`` as tokens: words, and their earlier occurrences.

    ``layout`` has the offset in ``cells`` and the width of each level, from below the root down.
    A node's tokens lie side by side, and the one of rank r weighs sending r of them to the left.
    """
    seeds = jax.random.bits(key, (shape[0], 1), jnp.uint64)
    positions = jnp.broadcast_to(jnp.arange(shape[1], dtype=jnp.int32), shape)
    at = partial(jnp.take_along_axis, axis=1, mode="clip")

    def split(level: Array, tokens: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        nodes, counts, ranks = tokens
        offset, width = layout[:, level]
        first = positions - ranks

        def chance(child: Array, count: Array) -> Array:
            return cells.at[offset + child * width + count.clip(0, width - 1)].get(mode="clip")

        def weight(left: Array) -> Array:
            return chance(2 * nodes, left) * chance(2 * nodes + 1, counts - left)

        def sum_in_node(values: Array) -> tuple[Array, Array]:
            """The sums over a node's tokens up to each one, and over all."""
            running = jnp.cumsum(values, 1, values.dtype)
            before = at(running - values, first)
            return running - before, at(running, first + counts - 1) - before

        running, total = sum_in_node(weight(ranks))
        target = simulation.uniforms_at(seeds, level * shape[1] + first) * (total + weight(counts))
        left = sum_in_node((running <= target).astype(jnp.int32))[1]
        right = ranks >= left
        return 2 * nodes + right, jnp.where(right, counts - left, left), ranks - right * left

    root = jnp.zeros(shape, jnp.int32), jnp.full(shape, length, jnp.int32), positions
    words, _, repeats = jax.lax.fori_loop(0, depth, split, root)
    return words, repeats


def _scored_on_gpu(
    problem: Problem, levels: list[np.ndarray], size: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Chunks of the classifier's documents x classes log joints, for bags from the tree."""
    _, rule, log_prior, length = problem
    sizes, widths = np.array([(level.size, level.shape[1]) for level in levels[::-1]]).T
    layout = devices.pad(np.stack([np.cumsum(sizes) - sizes, widths])[:, 1:])
    cells = np.concatenate([level.ravel() for level in levels[::-1]])
    tree = jax.device_put((devices.pad(cells, 0, _SMALLEST_TREE), layout))
    weights, offsets = simulation.word_weights(rule), log_prior - rule.length_terms(length)
    shape = simulation.gpu_batch(problem)
    for start in range(0, size, shape[0]):
        tokens = _descend(simulation.new_key(rng), *tree, len(levels) - 1, length, shape)
        scores = simulation.urn_scores(*tokens, weights, length, rule.grows)
        yield np.asarray(scores)[: size - start] + offsets


def _log_estimates(
    problem: Problem,
    pair: tuple[int, ...],
    solved: tuple[poisson.Saddle, int],
    size: int,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, float]]:
    """Unbiased estimates of the chance that the first of a pair loses to its rival.

    Each chunk comes with the largest value that an estimate can take.
    """
    (true, rival), (saddle, width), length = pair, solved, problem.length
    margin = poisson.margin_of(problem, true, rival, width)
    for s, r in np.outer([saddle.tilts[0] < 0, 0], saddle.tilts):
        logits = margin.base + s * margin.lead + r * np.arange(margin.base.shape[1])
        log_totals = log_sum(logits)
        levels = _tree(np.exp(logits - log_totals[:, None]), length)
        # A tilt towards mistakes that cannot happen may leave no way to reach the length.
        if (at_length := levels[-1][0].take(length, mode="clip")) > 1e-8:
            break
    constant = margin.log_constant + log_totals.sum() + np.log(at_length) - r * length
    chunk = max(_CHUNK_TOKENS // length, 1)

    def scores_and_leads() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        # A single chunk is not worth sending the tree to a GPU.
        if devices.on_gpu() and size > chunk:
            for scores in _scored_on_gpu(problem, levels, size, rng):
                yield scores, scores[:, true] - scores[:, rival] + margin.threshold
            return
        for start in range(0, size, chunk):
            rows = min(chunk, size - start)
            documents, words, counts = _draw(levels, length, rows, rng)
            bags = sparse.csr_array((counts, (documents, words)), (rows, problem.num_words))
            scores = problem.rule.log_likelihood(bags) + problem.log_prior
            yield scores, np.bincount(documents, margin.lead[words, counts], rows)

    for scores, leads in scores_and_leads():
        logs = constant - s * leads + special.xlogy(1, winning_shares(scores)[:, rival])
        yield logs, constant - s * margin.threshold


def tilted_counts_error(
    problem: Problem, num_documents: int, rng: np.random.Generator
) -> ErrorRate:
    """Spread documents over the (true, rival) pairs by their Chernoff bounds. Needs 64-bit JAX."""
    pairs = list(itertools.permutations(range(problem.num_classes), 2))
    solved = poisson.solve_margins([(problem, true, rival) for true, rival in pairs])
    log_bounds = problem.log_prior[[true for true, _ in pairs]] + [s.log_bound for s, _ in solved]
    log_shares = special.log_softmax(log_bounds)
    sizes = rng.multinomial(num_documents, np.exp(log_shares))
    ceilings = set()

    def estimates() -> Iterator[np.ndarray]:
        for pair, own, size, log_share in zip(pairs, solved, sizes, log_shares, strict=True):
            scale = problem.log_prior[pair[0]] - log_share
            for logs, ceiling in _log_estimates(problem, pair, own, size, rng) if size else ():
                ceilings.add(ceiling + scale)
                yield logs + scale

    rate = average_logs(estimates(), "tilting")
    return allow_for_unseen(rate, max(ceilings), num_documents)
