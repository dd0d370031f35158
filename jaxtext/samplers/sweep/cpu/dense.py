"""The lane sweep's conditional over all topics, in vectors of topics or of chains. Exact."""

from functools import partial

import numpy as np
from numpy import float32, uint64

from jaxtext.ops.cpu import vectors
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import STATE_WORDS, seed_stream
from jaxtext.ops.cpu.threads import Span, over_tiles
from jaxtext.ops.cpu.vectors import WIDTH, Index, at, count_passed, load, local, repeat, store
from jaxtext.samplers.sweep.cpu.counts import Factors, Tables
from jaxtext.samplers.sweep.cpu.layout import Layout, Slots, locate

_ZERO, _ONE, _WIDTH = uint64(0), uint64(1), uint64(WIDTH)
_SQUARE = WIDTH * WIDTH
# Room for the running sums of two tokens, with as many topics as a byte can name.
_RUNNING = 2 * 256
# The same for one token of each chain in a pack.
_ALL_RUNNING = 256 * WIDTH


def sweep(tables: Tables, layout: Layout, given: Factors) -> None:
    """Redraw every topic of every chain, a vector of topics at a time.

    The tokens of a step are counted out, drawn and counted in together, so that no draw waits for
    the last, and one transposition picks a column for all. See ``select`` for the two-level draw.
    """
    # m_bk / (n_bk + beta_b), kept up to date as tokens move.
    ratios = vectors.aligned(given.masses.shape)
    np.add(tables.block, given.block_priors[:, :, None], out=ratios, dtype=np.float32)
    np.divide(given.masses, ratios, out=ratios)
    zeros = vectors.aligned((layout.width,), tables.row.dtype)
    tiles = partial(_sweep_tiles, tables, layout.slots, given, ratios, zeros)
    over_tiles(tiles, len(tables.topics), layout.slots.num_groups, tables.topics.size)


@compiled(fastmath={"contract"})
def _sweep_tiles(
    tables: Tables,
    slots: Slots,
    given: Factors,
    all_ratios: np.ndarray,
    zeros: np.ndarray,
    chains: Span,
    tiles: Span,
) -> None:
    tokens, word_bits, word_blocks, steps, tile_slots, tile_steps = slots[:6]
    width, word_mask = uint64(len(zeros)), (_ONE << word_bits) - _ONE
    counted, own_mixture = uint64(given.collapsed), uint64(given.mixtures.shape[1] > 1)
    less, more = tables.word.dtype.type(-1), tables.word.dtype.type(1)
    # For each token of a step: where its three rows start, and its block's prior.
    d, w, b = local(WIDTH, np.uint64), local(WIDTH, np.uint64), local(WIDTH, np.uint64)
    priors, second = local(WIDTH, np.float32), local(WIDTH, np.float32)
    totals, running = local(_SQUARE, np.float32), local(_RUNNING, np.float32)
    columns, depths = local(WIDTH, np.uint32), local(_SQUARE, np.uint32)
    generators = local(STATE_WORDS, np.uint32)
    for j in range(_WIDTH):
        d[j], w[j], b[j] = 0, 0, 0
        store(totals, j * _WIDTH, repeat(0))

    for chain in range(uint64(chains[0]), uint64(chains[1])):
        topics, n_d = at(tables.topics[chain], _ZERO), at(tables.row[chain], _ZERO)
        n_w, n_b = at(tables.word[chain], _ZERO), at(tables.block[chain], _ZERO)
        masses, ratios = at(given.masses[chain], _ZERO), at(all_ratios[chain], _ZERO)
        mixture, beta = at(given.mixtures[chain], _ZERO), repeat(given.betas[chain, 0])
        block_priors = at(given.block_priors[chain], _ZERO)
        row_counts = n_d if counted else at(zeros, _ZERO)

        def move(j: Index, k: uint64, change: float) -> None:
            """Count token j of the step into or out of topic k. numba inlines this."""
            n_d[d[j] + k] += change
            n_w[w[j] + k] += change
            size = n_b[b[j] + k] + change
            n_b[b[j] + k], ratios[b[j] + k] = size, masses[b[j] + k] / (float32(size) + priors[j])

        def weights(j: Index, k: uint64) -> vectors.Vector:
            row = load(row_counts, d[j] * counted + k) + load(mixture, d[j] * own_mixture + k)
            return row * ((load(n_w, w[j] + k) + beta) * load(ratios, b[j] + k))

        for number in range(tiles[0] * slots.band_runs, tiles[1] * slots.band_runs):
            tile, first_row = locate(slots, number)
            seed_stream(generators, 0, 1, given.seeds[chain, 0], number)
            slot = tile_slots[tile]
            for step in range(tile_steps[tile], tile_steps[tile + _ONE]):
                size = uint64(steps[step])
                for j in range(size):
                    token = uint64(tokens[slot + j])
                    word = token & word_mask
                    block = uint64(word_blocks[word])
                    d[j] = (first_row + (token >> word_bits)) * width
                    w[j], b[j] = word * width, block * width
                    priors[j] = block_priors[block]
                    move(j, uint64(topics[slot + j]), less)

                store(second, _ZERO, vectors.next_uniforms(generators))
                # Two tokens at a time hide the latency of the sums. A spare one does no harm.
                for pair in range((size + _ONE) >> _ONE):
                    i, n = pair + pair, pair + pair + _ONE
                    next_i = (uint64(tokens[slot + _WIDTH + i]) & word_mask) * width
                    next_n = (uint64(tokens[slot + _WIDTH + n]) & word_mask) * width
                    sum_i, sum_n, k = repeat(0), repeat(0), _ZERO
                    while k != width:
                        vectors.prefetch(n_w, next_i + k)
                        vectors.prefetch(n_w, next_n + k)
                        sum_i, sum_n = sum_i + weights(i, k), sum_n + weights(n, k)
                        store(running, k + k, sum_i)
                        store(running, k + k + _WIDTH, sum_n)
                        k += _WIDTH
                    store(totals, i * _WIDTH, sum_i)
                    store(totals, n * _WIDTH, sum_n)
                    target_i, target_n = sum_i * repeat(second[i]), sum_n * repeat(second[n])
                    passed_i, passed_n, k = repeat(0), repeat(0), _ZERO
                    while k + _WIDTH != width:
                        passed_i = count_passed(passed_i, load(running, k + k), target_i)
                        passed_n = count_passed(passed_n, load(running, k + k + _WIDTH), target_n)
                        k += _WIDTH
                    vectors.store_counters(depths, i * _WIDTH, passed_i)
                    vectors.store_counters(depths, n * _WIDTH, passed_n)
                picked = vectors.pick_each(totals, vectors.next_uniforms(generators))
                vectors.store_counters(columns, _ZERO, picked)

                for j in range(size):
                    column = uint64(columns[j])
                    topic = column + uint64(depths[j * _WIDTH + column]) * _WIDTH
                    topics[slot + j] = topic
                    move(j, topic, more)
                slot += size


def sweep_across(tables: Tables, layout: Layout, given: Factors) -> None:
    """Redraw every topic of every chain, for few topics, with a vector of chains at a time.

    Chains visit the same tokens in the same order, so with the chain as the last axis of every
    table, weighing and drawing need no gather and no branch.
    """
    zeros = vectors.aligned((layout.width * WIDTH,), tables.row.dtype)
    tiles = partial(_across_tiles, tables, layout.slots, given, zeros)
    over_tiles(tiles, len(tables.topics), layout.slots.num_groups, tables.topics.size)


@compiled(fastmath={"contract"})
def _across_tiles(
    tables: Tables, slots: Slots, given: Factors, zeros: np.ndarray, packs: Span, tiles: Span
) -> None:
    tokens, word_bits, word_blocks, steps, tile_slots, tile_steps = slots[:6]
    width, word_mask = uint64(len(zeros)), (_ONE << word_bits) - _ONE
    counted, own_mixture = uint64(given.collapsed), uint64(given.mixtures.shape[1] > 1)
    less, more = tables.word.dtype.type(-1), tables.word.dtype.type(1)
    # For each token of a step: where its rows of two tables start, and its block.
    d, w, blocks = local(WIDTH, np.uint64), local(WIDTH, np.uint64), local(WIDTH, np.uint64)
    running, drawn = local(_ALL_RUNNING, np.float32), local(_SQUARE, np.uint32)
    generators = local(STATE_WORDS, np.uint32)

    for pack in range(uint64(packs[0]), uint64(packs[1])):
        topics, n_d = at(tables.topics[pack], _ZERO), at(tables.row[pack], _ZERO)
        n_w, n_b = at(tables.word[pack], _ZERO), at(tables.block[pack], _ZERO)
        masses, mixture = at(given.masses[pack], _ZERO), at(given.mixtures[pack], _ZERO)
        beta, block_priors = load(given.betas[pack], _ZERO), at(given.block_priors[pack], _ZERO)
        row_counts = n_d if counted else at(zeros, _ZERO)

        def move(j: Index, slot: uint64, change: float) -> None:
            """Count token j of the step into or out of its topics. numba inlines this."""
            row, word, block = at(n_d, d[j]), at(n_w, w[j]), at(n_b, blocks[j] * width)
            for chain in range(_WIDTH):
                k = uint64(topics[slot * _WIDTH + chain]) * _WIDTH + chain
                row[k] += change
                word[k] += change
                block[k] += change

        for number in range(tiles[0] * slots.band_runs, tiles[1] * slots.band_runs):
            tile, first_row = locate(slots, number)
            for chain in range(WIDTH):
                seed_stream(generators, chain, WIDTH, given.seeds[pack, chain], number)
            slot = tile_slots[tile]
            for step in range(tile_steps[tile], tile_steps[tile + _ONE]):
                size = uint64(steps[step])
                for j in range(size):
                    token = uint64(tokens[slot + j])
                    word = token & word_mask
                    d[j], w[j] = (first_row + (token >> word_bits)) * width, word * width
                    blocks[j] = word_blocks[word]
                    move(j, slot + j, less)

                for j in range(size):
                    row, prior = at(row_counts, d[j] * counted), at(mixture, d[j] * own_mixture)
                    b, block_prior = blocks[j] * width, load(block_priors, blocks[j] * _WIDTH)
                    ahead = (uint64(tokens[slot + _WIDTH + j]) & word_mask) * width
                    total, k = repeat(0), _ZERO
                    while k != width:
                        vectors.prefetch(n_w, ahead + k)
                        ratio = load(masses, b + k) / (load(n_b, b + k) + block_prior)
                        weight = (load(row, k) + load(prior, k)) * (load(n_w, w[j] + k) + beta)
                        total = total + weight * ratio
                        store(running, k, total)
                        k += _WIDTH
                    target, passed, k = total * vectors.next_uniforms(generators), repeat(0), _ZERO
                    while k + _WIDTH != width:
                        passed = count_passed(passed, load(running, k), target)
                        k += _WIDTH
                    vectors.store_counters(drawn, j * _WIDTH, passed)

                for j in range(size):
                    for chain in range(_WIDTH):
                        topics[(slot + j) * _WIDTH + chain] = drawn[j * _WIDTH + chain]
                    move(j, slot + j, more)
                slot += size
