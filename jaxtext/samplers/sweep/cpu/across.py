"""The lane sweep's conditional for few topics, with sixteen chains in each vector. Exact.

Chains visit the same tokens in the same order, so with the chain as the last axis of every table
a sweep needs no gather and no branch. The tables are turned that way for each sweep, as floats.
"""

from functools import partial

import numba
import numpy as np
from numpy import float32, uint64

from jaxtext.ops.cpu.draws import uniforms
from jaxtext.ops.cpu.threads import Span, in_parallel, over_tiles
from jaxtext.ops.cpu.vectors import WIDTH, aligned, load, prefetch, repeat, store
from jaxtext.samplers.sweep.cpu.batch import Batch

_SLOTS_PER_CHUNK = 64


def sweep(batch: Batch, num_topics: int, collapse: bool) -> None:
    """Redraw every topic of every chain."""
    num_chains = len(batch.topics)
    num_packs = -(-num_chains // WIDTH)

    def turn(table: np.ndarray, width: int, columns: int, turned: np.ndarray | None) -> np.ndarray:
        back, num_rows = turned is not None, table.shape[1] // width
        if turned is None:
            turned = aligned(num_packs * num_rows * columns * WIDTH).reshape(num_packs, -1)
        in_parallel(partial(_turn, table, turned, width, columns, back), num_rows)
        return turned

    counts = batch.row_counts, batch.word_counts, batch.block_counts
    turned = [turn(table, batch.width, num_topics, None) for table in counts]
    given = [turn(x.copy(), batch.width, num_topics, None) for x in (batch.masses, batch.mixtures)]
    priors = [turn(x.copy(), 1, 1, None) for x in (batch.betas, batch.block_priors)]
    packs = Batch._make([batch.topics, *turned, batch.seeds, *given, *priors, *batch[9:]])
    tiles = partial(_sweep_tiles, collapse, packs)
    over_tiles(tiles, num_packs, batch.num_lanes, batch.topics.size)
    for table, result in zip(counts, turned, strict=True):
        turn(table, batch.width, num_topics, result)


@numba.njit(nogil=True, cache=True)
def _turn(
    table: np.ndarray, turned: np.ndarray, width: int, columns: int, back: bool, *rows: int
) -> None:
    """Copy chains x rows x width to packs x rows x columns x 16, or back.

    Places past the last chain repeat the first chains, and are not copied back.
    """
    for pack in range(len(turned)):
        for row in range(*rows):
            for place in range(WIDTH):
                chain = pack * WIDTH + place
                if back and chain >= len(table):
                    break
                source = uint64(chain if chain < len(table) else chain % len(table))
                for k in range(columns):
                    at, to = uint64(row * width + k), uint64((row * columns + k) * WIDTH + place)
                    if back:
                        table[source, at] = turned[pack, to]
                    else:
                        turned[pack, to] = table[source, at]


@numba.njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract"})
def _sweep_tiles(collapse: bool, batch: Batch, packs: Span, diagonals: Span, blocks: Span) -> None:
    """The tables have a row for each pack of chains; the topics and seeds, for each chain."""
    seeds, all_masses, mixtures, betas, block_priors, rows, words, offsets, _ = batch[4:]
    topics, num_blocks = batch.topics, blocks[1] - blocks[0]
    num_lanes, last_slot = block_priors.shape[1] // WIDTH, len(words) - 1
    stride = uint64(all_masses.shape[1] // num_lanes)
    num_topics, one, counted = int(stride) // WIDTH, repeat(1), repeat(float32(collapse))
    running = aligned(int(stride))
    chunk_topics = aligned(_SLOTS_PER_CHUNK * WIDTH)
    chunk_uniforms = aligned(_SLOTS_PER_CHUNK * WIDTH)
    for pack in range(*packs):
        n_d, n_w, n_b = batch.row_counts[pack], batch.word_counts[pack], batch.block_counts[pack]
        masses, mixture, beta = all_masses[pack], mixtures[pack], load(betas[pack], uint64(0))
        mixture_stride = uint64(len(mixture) > stride)
        for tile in range(diagonals[0] * num_blocks, diagonals[1] * num_blocks):
            block = blocks[0] + tile % num_blocks
            cell = (block + tile // num_blocks) % num_lanes * num_lanes + block
            b, prior = uint64(block) * stride, load(block_priors[pack], uint64(block * WIDTH))
            for start in range(offsets[cell], offsets[cell + 1], _SLOTS_PER_CHUNK):
                size = min(_SLOTS_PER_CHUNK, offsets[cell + 1] - start)
                for place in range(WIDTH):
                    chain = uint64((pack * WIDTH + place) % len(topics))
                    seed = seeds[chain, 0]
                    for j in range(size):
                        chunk_topics[uint64(j * WIDTH + place)] = topics[chain, uint64(start + j)]
                    for j in range(0, size, 2):
                        at = uint64(j * WIDTH + place)
                        pair = uniforms(seed, uint64(start + j))
                        chunk_uniforms[at], chunk_uniforms[at + uint64(WIDTH)] = pair

                for j in range(size):
                    i, at = uint64(start + j), uint64(j * WIDTH)
                    d, w = uint64(rows[i]) * stride, uint64(words[i]) * stride
                    ahead = uint64(words[uint64(min(start + j + 2, last_slot))]) * stride
                    old, m = load(chunk_topics, at), d * mixture_stride
                    topic, totals = repeat(0), repeat(0)
                    for number in range(num_topics):
                        k, own = uint64(number * WIDTH), topic == old
                        prefetch(n_w, ahead + k)
                        row = counted * (load(n_d, d + k) - own) + load(mixture, m + k)
                        word = (load(n_w, w + k) - own + beta) * load(masses, b + k)
                        totals = totals + row * word / (load(n_b, b + k) - own + prior)
                        store(running, k, totals)
                        topic = topic + one
                    target = totals * load(chunk_uniforms, at)
                    topic, new, passed_last = repeat(0), repeat(0), one
                    for number in range(num_topics):
                        k = uint64(number * WIDTH)
                        passed = load(running, k) <= target
                        change = passed_last - passed - (topic == old)
                        store(n_d, d + k, load(n_d, d + k) + change)
                        store(n_w, w + k, load(n_w, w + k) + change)
                        store(n_b, b + k, load(n_b, b + k) + change)
                        topic, new, passed_last = topic + one, new + passed, passed
                    store(chunk_topics, at, new)

                for place in range(min(WIDTH, len(topics) - pack * WIDTH)):
                    chain = uint64(pack * WIDTH + place)
                    for j in range(size):
                        drawn = np.int32(chunk_topics[uint64(j * WIDTH + place)])
                        topics[chain, uint64(start + j)] = drawn
