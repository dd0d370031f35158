"""The lane sweep's conditional for many topics, from a list of each word's topics. Exact.

With ``c_k = (n_dk + alpha_k) m_bk / (n_bk + beta_b)``, kept up to date for the current row and
block, a topic's weight is ``n_wk c_k + beta c_k``. The first term is summed over the word's list;
the second is walked only on the few draws that land in it. Lists are made afresh each sweep, so
that the draws follow from the counts alone.
"""

from functools import partial
from typing import NamedTuple

import numba
import numpy as np
from numpy import float32, float64, uint64

from jaxtext.ops.cpu import vectors
from jaxtext.ops.cpu.draws import select, uniforms
from jaxtext.ops.cpu.threads import Span, in_parallel, over_tiles
from jaxtext.ops.cpu.vectors import WIDTH, aligned, load, matches, prefetch, repeat, store, total
from jaxtext.samplers.sweep.cpu.batch import Batch

_ALL_PLACES = uint64(2**WIDTH - 1)
_SLOTS_AHEAD = uint64(6)
_ONE = uint64(1)
# A running sum that has shrunk this much has lost digits, and is added up again.
_SHRINKAGE = 1 / 64


class Lists(NamedTuple):
    """Where each word's list starts; then for each chain, the lengths, topics and counts."""

    starts: np.ndarray
    lengths: np.ndarray
    listed: np.ndarray
    counts: np.ndarray


def sweep(batch: Batch, num_topics: int, collapse: bool) -> None:
    """Redraw every topic of every chain."""
    num_chains, num_words = len(batch.topics), len(batch.word_sizes)
    # Whole vectors, with room for a token's new topic before its old one leaves.
    capacities = (np.minimum(batch.word_sizes, num_topics) // WIDTH + 1) * WIDTH
    starts = np.append(0, capacities).cumsum().astype(uint64)
    listed, counts = np.empty((2, num_chains, int(starts[-1])), np.int32)
    lists = Lists(starts, np.empty((num_chains, num_words), np.uint32), listed, counts)
    in_parallel(partial(_take_lists, batch.word_counts, batch.width, lists), num_words)
    tiles = partial(_sweep_tiles, collapse, batch, lists)
    over_tiles(tiles, num_chains, batch.num_lanes, batch.topics.size)
    in_parallel(partial(_return_lists, batch.word_counts, batch.width, lists), num_words)


@numba.njit(nogil=True, cache=True)
def _take_lists(word_counts: np.ndarray, width: int, lists: Lists, first: int, stop: int) -> None:
    """Move the counts from the table to the lists. Spare places name the topic ``width``."""
    starts, lengths, listed, counts = lists
    for chain in range(len(word_counts)):
        table = word_counts[chain]
        for word in range(first, stop):
            end, row = starts[word], uint64(word * width)
            for k in range(0, width, WIDTH):
                used = matches(table, row + uint64(k), 0) ^ _ALL_PLACES
                while used:
                    topic = uint64(k) + vectors.lowest_bit(used)
                    listed[chain, end], counts[chain, end] = topic, table[row + topic]
                    table[row + topic] = 0
                    end += _ONE
                    used &= used - _ONE
            lengths[chain, word] = end - starts[word]
            for spare in range(end, starts[word + 1]):
                listed[chain, spare], counts[chain, spare] = width, 0


@numba.njit(nogil=True, cache=True)
def _return_lists(word_counts: np.ndarray, width: int, lists: Lists, first: int, stop: int) -> None:
    starts, lengths, listed, counts = lists
    for chain in range(len(word_counts)):
        for word in range(first, stop):
            for place in range(starts[word], starts[word] + lengths[chain, word]):
                word_counts[chain, word * width + listed[chain, place]] = counts[chain, place]


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _sweep_tiles(
    collapse: bool, batch: Batch, lists: Lists, chains: Span, diagonals: Span, blocks: Span
) -> None:
    seeds, all_masses, mixtures, betas, block_priors, rows, words, offsets, _ = batch[4:]
    starts, size = lists.starts, blocks[1] - blocks[0]
    num_lanes, last_slot = block_priors.shape[1], uint64(len(words) - 1)
    width = all_masses.shape[1] // num_lanes
    counted = float32(collapse)
    # m_bk / (n_bk + beta_b); c, with a zero for spare places; c at the word's listed topics.
    factors, c = np.empty(width, float32), np.zeros(width + 1, float32)
    listed_c, running = aligned(width + WIDTH), aligned(width + WIDTH)
    for chain in range(*chains):
        topics, n_d, n_b = batch.topics[chain], batch.row_counts[chain], batch.block_counts[chain]
        lengths, listed, n_w = lists.lengths[chain], lists.listed[chain], lists.counts[chain]
        seed, masses = seeds[chain % len(seeds), 0], all_masses[chain % len(all_masses)]
        mixture, beta = mixtures[chain % len(mixtures)], betas[chain % len(betas), 0]
        mixture_stride = uint64(len(mixture) > width)
        for tile in range(diagonals[0] * size, diagonals[1] * size):
            block = blocks[0] + tile % size
            cell = (block + tile // size) % num_lanes * num_lanes + block
            b, prior = uint64(block * width), block_priors[chain % len(block_priors), block]
            for topic in range(uint64(width)):
                factors[topic] = masses[b + topic] / (float32(n_b[b + topic]) + prior)
            latest_row, latest_word, c_sum, c_peak = -1, -1, 0.0, 0.0
            for i in range(uint64(offsets[cell]), uint64(offsets[cell + 1])):
                ahead = starts[words[min(i + _SLOTS_AHEAD, last_slot)]]
                prefetch(listed, ahead)
                prefetch(n_w, ahead)
                old, word, d = uint64(topics[i]), words[i], uint64(rows[i]) * uint64(width)
                m = d * mixture_stride

                n_d[d + old] -= 1
                n_b[b + old] -= 1
                factors[old] = masses[b + old] / (float32(n_b[b + old]) + prior)
                own = (counted * float32(n_d[d + old]) + mixture[m + old]) * factors[old]
                c_peak = max(c_peak, c_sum)
                c_sum += float64(own) - float64(c[old])
                c[old] = own
                if rows[i] != latest_row or c_sum < _SHRINKAGE * c_peak:
                    totals = repeat(0)
                    for vector in range(width // WIDTH):
                        k = uint64(vector * WIDTH)
                        row = repeat(counted) * load(n_d, d + k) + load(mixture, m + k)
                        part = row * load(factors, k)
                        store(c, k, part)
                        totals = totals + part
                    latest_row, latest_word = rows[i], -1
                    c_sum, c_peak = float64(total(totals)), 0.0

                w, length = starts[word], uint64(lengths[word])
                num_vectors = (lengths[word] + WIDTH - 1) // WIDTH
                if word != latest_word:
                    for vector in range(num_vectors):
                        k = uint64(vector * WIDTH)
                        store(listed_c, k, vectors.gather(listed, w + k, c))
                    latest_word = word
                totals, old_place = repeat(0), uint64(0)
                for vector in range(num_vectors):
                    k = uint64(vector * WIDTH)
                    hit, count = matches(listed, w + k, old), load(n_w, w + k)
                    old_place = k + vectors.lowest_bit(hit) if hit else old_place
                    apart = (count - repeat(1)) * repeat(own)
                    totals = totals + vectors.where(hit, apart, count * load(listed_c, k))
                    store(running, k, totals)

                first, second = uniforms(seed, i + i)
                in_list, smoothing = total(totals), beta * float32(c_sum)
                if uniforms(seed, i + i + _ONE)[0] * (in_list + smoothing) < in_list:
                    place = select(totals, running, uint64(0), num_vectors, first, second)
                    new = uint64(listed[w + place])
                else:
                    totals = repeat(0)
                    for vector in range(width // WIDTH):
                        totals = totals + load(c, uint64(vector * WIDTH))
                        store(running, uint64(vector * WIDTH), totals)
                    new = select(totals, running, uint64(0), width // WIDTH, first, second)
                    place = length
                    for vector in range(num_vectors):
                        hit = matches(listed, w + uint64(vector * WIDTH), new)
                        place = uint64(vector * WIDTH) + vectors.lowest_bit(hit) if hit else place
                    if place == length:
                        if not length % uint64(WIDTH):
                            store(listed_c, length, repeat(0))
                        listed[w + place] = new
                        length += _ONE

                topics[i] = new
                n_d[d + new] += 1
                n_b[b + new] += 1
                factors[new] = masses[b + new] / (float32(n_b[b + new]) + prior)
                grown = (counted * float32(n_d[d + new]) + mixture[m + new]) * factors[new]
                c_sum += float64(grown) - float64(c[new])
                listed_c[old_place] = own
                listed_c[place] = c[new] = grown
                n_w[w + place] += 1
                n_w[w + old_place] -= 1
                if n_w[w + old_place] == 0:
                    length -= _ONE
                    listed[w + old_place], n_w[w + old_place] = listed[w + length], n_w[w + length]
                    listed_c[old_place] = listed_c[length]
                    listed[w + length], n_w[w + length] = width, 0
                lengths[word] = length
