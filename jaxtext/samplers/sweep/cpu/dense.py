"""The lane sweep's conditional over all topics, sixteen at a time. Exact.

Inside a tile, one thread interleaves the cells of a smaller diagonal, so that no draw waits for
the last.
"""

from collections.abc import Callable
from functools import cache, partial

import numba
import numpy as np
from numpy import float32, uint64

from jaxtext.ops.cpu.draws import select, uniforms
from jaxtext.ops.cpu.threads import Span, over_tiles
from jaxtext.ops.cpu.vectors import WIDTH, aligned, load, prefetch, repeat, store
from jaxtext.samplers.sweep.cpu.batch import Batch
from jaxtext.samplers.sweep.lanes import interleaved_lanes

_SLOTS_AHEAD = uint64(2)


def sweep(batch: Batch, num_topics: int, collapse: bool) -> None:
    """Redraw every topic of every chain."""
    interleaved = interleaved_lanes(batch.num_lanes)
    tiles = partial(_compile(batch.width // WIDTH, interleaved, collapse), batch)
    over_tiles(tiles, len(batch.topics), batch.num_lanes // interleaved, batch.topics.size)


@cache
def _compile(num_vectors: int, interleaved: int, collapse: bool) -> Callable[..., None]:
    """The sweep, with its loop lengths fixed so that they unroll."""
    width = num_vectors * WIDTH

    @numba.njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract"})
    def sweep_tiles(batch: Batch, chains: Span, diagonals: Span, groups: Span) -> None:
        seeds, all_masses, mixtures, betas, block_priors, rows, words, offsets, _ = batch[4:]
        num_lanes, last_slot = block_priors.shape[1], uint64(len(words) - 1)
        num_groups = num_lanes // interleaved
        running = aligned(interleaved * width)
        # m_bk / (n_bk + beta_b) for the tile's blocks, kept up to date as tokens move.
        factors = aligned(interleaved * width)
        cursors = np.empty(interleaved, uint64)
        ends = np.empty(interleaved, uint64)
        for chain in range(*chains):
            topics, n_d = batch.topics[chain], batch.row_counts[chain]
            n_w, n_b = batch.word_counts[chain], batch.block_counts[chain]
            seed, masses = seeds[chain % len(seeds), 0], all_masses[chain % len(all_masses)]
            mixture, beta = mixtures[chain % len(mixtures)], betas[chain % len(betas), 0]
            block_prior = block_priors[chain % len(block_priors)]
            mixture_stride, size = uint64(len(mixture) > width), groups[1] - groups[0]
            for tile in range(diagonals[0] * size, diagonals[1] * size):
                group = groups[0] + tile % size
                first_block = group * interleaved
                first_lane = (group + tile // size) % num_groups * interleaved
                base = uint64(first_block * width)
                for j in range(interleaved):
                    for place in range(j * width, (j + 1) * width):
                        at = base + uint64(place)
                        total = float32(n_b[at]) + block_prior[first_block + j]
                        factors[uint64(place)] = masses[at] / total

                def move(i: uint64, j: int, change: int) -> None:
                    """Count slot i of lane j in or out. numba inlines this."""
                    k = uint64(topics[i])
                    n_d[uint64(rows[i]) * uint64(width) + k] += change
                    n_w[uint64(words[i]) * uint64(width) + k] += change
                    place = uint64(j * width) + k
                    n_b[base + place] += change
                    total = float32(n_b[base + place]) + block_prior[uint64(first_block + j)]
                    factors[place] = masses[base + place] / total

                for shift in range(interleaved):
                    longest = 0
                    for j in range(interleaved):
                        lane = first_lane + (j + shift) % interleaved
                        cell = lane * num_lanes + first_block + j
                        cursors[j], ends[j] = offsets[cell], offsets[cell + 1]
                        longest = max(longest, offsets[cell + 1] - offsets[cell])
                    for step in range(longest):
                        for j in range(interleaved):
                            i = cursors[j] + uint64(step)
                            if i < ends[j]:
                                move(i, j, -1)
                        for j in range(interleaved):
                            i = cursors[j] + uint64(step)
                            if i >= ends[j]:
                                continue
                            d, w = uint64(rows[i]) * uint64(width), uint64(words[i]) * uint64(width)
                            m, f = d * mixture_stride, uint64(j * width)
                            ahead = min(i + _SLOTS_AHEAD, last_slot)
                            next_d = uint64(rows[ahead]) * uint64(width)
                            next_w = uint64(words[ahead]) * uint64(width)
                            totals = repeat(0)
                            for vector in range(num_vectors):
                                k = uint64(vector * WIDTH)
                                prefetch(n_w, next_w + k)
                                prefetch(n_d, next_d + k)
                                row = load(mixture, m + k)
                                if collapse:
                                    row = row + load(n_d, d + k)
                                word = (load(n_w, w + k) + repeat(beta)) * load(factors, f + k)
                                totals = totals + row * word
                                store(running, f + k, totals)
                            first, second = uniforms(seed, i)
                            topics[i] = select(totals, running, f, num_vectors, first, second)
                        for j in range(interleaved):
                            i = cursors[j] + uint64(step)
                            if i < ends[j]:
                                move(i, j, 1)

    return sweep_tiles
