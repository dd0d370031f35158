"""The lane sweep's conditional for few topics, with a vector of chains at a time. Exact.

Chains visit the same tokens in the same order, so with the chain as the last axis of every table,
weighing and drawing need no gather and no branch.
"""

import numpy as np
from numpy import float32, uint64

from jaxtext.ops.cpu import vectors
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import STATE_WORDS, seed_stream
from jaxtext.ops.cpu.threads import Span, over_tiles
from jaxtext.ops.cpu.vectors import (
    WIDTH,
    Index,
    at,
    count_passed,
    load,
    local,
    prefetch,
    repeat,
    store,
)
from jaxtext.samplers.sweep.cpu.counts import Factors, Tables
from jaxtext.samplers.sweep.cpu.layout import Layout, Slots

_ZERO, _ONE, _WIDTH = uint64(0), uint64(1), uint64(WIDTH)
_SQUARE = WIDTH * WIDTH
# Room for the running sums of as many topics as a byte can name.
_RUNNING = 256 * WIDTH


def sweep(tables: Tables, layout: Layout, given: Factors) -> None:
    """Redraw every topic of every chain."""
    zeros = vectors.aligned((layout.width * WIDTH,))
    over_tiles(
        lambda packs, tiles: _sweep_tiles(tables, layout.slots, given, zeros, packs, tiles),
        len(tables.topics),
        layout.slots.num_groups,
        tables.topics.size,
    )


@compiled(fastmath={"contract"})
def _sweep_tiles(
    tables: Tables, slots: Slots, given: Factors, zeros: np.ndarray, packs: Span, tiles: Span
) -> None:
    tokens, word_bits, word_blocks, steps, tile_slots, tile_steps, num_groups = slots
    width, word_mask = uint64(len(zeros)), (_ONE << word_bits) - _ONE
    counted, own_mixture = uint64(given.collapsed), uint64(given.mixtures.shape[1] > 1)
    # For each token of a step: where its rows of two tables start, and its block.
    d, w, blocks = local(WIDTH, np.uint64), local(WIDTH, np.uint64), local(WIDTH, np.uint64)
    running, drawn = local(_RUNNING, np.float32), local(_SQUARE, np.uint32)
    generators = local(STATE_WORDS, np.uint32)

    for pack in range(uint64(packs[0]), uint64(packs[1])):
        topics, n_d = at(tables.topics[pack], _ZERO), at(tables.row[pack], _ZERO)
        n_w, n_b = at(tables.word[pack], _ZERO), at(tables.block[pack], _ZERO)
        masses, mixture = at(given.masses[pack], _ZERO), at(given.mixtures[pack], _ZERO)
        beta, block_priors = load(given.betas[pack], _ZERO), at(given.block_priors[pack], _ZERO)
        row_counts = n_d if counted else at(zeros, _ZERO)

        def move(j: Index, slot: uint64, change: float32) -> None:
            """Count token j of the step into or out of its topics. numba inlines this."""
            row, word, block = at(n_d, d[j]), at(n_w, w[j]), at(n_b, blocks[j] * width)
            for chain in range(_WIDTH):
                k = uint64(topics[slot * _WIDTH + chain]) * _WIDTH + chain
                row[k] += change
                word[k] += change
                block[k] += change

        for number in range(*tiles):
            group = number % num_groups
            tile = uint64((group + number // num_groups) % num_groups * num_groups + group)
            for chain in range(WIDTH):
                seed_stream(generators, chain, WIDTH, given.seeds[pack, chain], number)
            slot = tile_slots[tile]
            for step in range(tile_steps[tile], tile_steps[tile + _ONE]):
                size = uint64(steps[step])
                for j in range(size):
                    token = uint64(tokens[slot + j])
                    word = token & word_mask
                    d[j], w[j] = (token >> word_bits) * width, word * width
                    blocks[j] = word_blocks[word]
                    move(j, slot + j, float32(-1))

                for j in range(size):
                    row, prior = at(row_counts, d[j] * counted), at(mixture, d[j] * own_mixture)
                    b, block_prior = blocks[j] * width, load(block_priors, blocks[j] * _WIDTH)
                    ahead = (uint64(tokens[slot + _WIDTH + j]) & word_mask) * width
                    total, k = repeat(0), _ZERO
                    while k != width:
                        prefetch(n_w, ahead + k)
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
                    move(j, slot + j, float32(1))
                slot += size
