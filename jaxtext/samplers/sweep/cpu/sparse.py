"""The lane sweep's conditional for many topics, from a list of each word's topics. Exact.

With ``c_k = (n_dk + alpha_k) m_bk / (n_bk + beta_b)``, kept up to date for the current row and
block, a topic's weight is ``n_wk c_k + beta c_k``. The first term is summed over the word's list;
the second is walked only on the few draws that land in it. Lists are made afresh each sweep, so
that the draws follow from the counts alone.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import float32, float64, uint64

from jaxtext.ops.cpu import vectors
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import select, uniforms
from jaxtext.ops.cpu.threads import Span, in_parallel, over_tiles
from jaxtext.ops.cpu.vectors import WIDTH, at, load, matches, prefetch, repeat, store, total
from jaxtext.samplers.sweep.cpu.counts import Factors, Tables
from jaxtext.samplers.sweep.cpu.layout import Layout, Slots, locate

_ALL_PLACES = uint64(2**WIDTH - 1)
_SLOTS_AHEAD = uint64(6)
_ZERO, _ONE = uint64(0), uint64(1)
_NONE = uint64(2**64 - 1)
# A running sum that has shrunk this much has lost digits, and is added up again.
_SHRINKAGE = 1 / 64


class Lists(NamedTuple):
    """Where each word's list starts; then for each chain, the lengths, topics and counts."""

    starts: np.ndarray
    lengths: np.ndarray
    listed: np.ndarray
    counts: np.ndarray


def sweep(tables: Tables, layout: Layout, given: Factors) -> None:
    """Redraw every topic of every chain."""
    num_chains, num_words = len(tables.topics), len(layout.word_sizes)
    # Whole vectors, with room for a token's new topic before its old one leaves.
    capacities = (np.minimum(layout.word_sizes, layout.num_topics) // WIDTH + 1) * WIDTH
    starts = np.append(0, capacities).cumsum().astype(uint64)
    listed, counts = np.empty((2, num_chains, int(starts[-1])), np.int32)
    lists = Lists(starts, np.empty((num_chains, num_words), np.uint32), listed, counts)
    word_counts, size = tables.word.reshape(num_chains, -1), tables.topics.size
    in_parallel(partial(_take_lists, word_counts, layout.width, lists), num_words, size)
    tiles = partial(_sweep_tiles, tables, layout.slots, given, lists)
    over_tiles(tiles, num_chains, layout.slots.num_groups, size)
    in_parallel(partial(_return_lists, word_counts, layout.width, lists), num_words, size)


@compiled()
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


@compiled()
def _return_lists(word_counts: np.ndarray, width: int, lists: Lists, first: int, stop: int) -> None:
    starts, lengths, listed, counts = lists
    for chain in range(len(word_counts)):
        for word in range(first, stop):
            for place in range(starts[word], starts[word] + lengths[chain, word]):
                word_counts[chain, word * width + listed[chain, place]] = counts[chain, place]


@compiled()
def _sweep_tiles(
    tables: Tables, slots: Slots, given: Factors, lists: Lists, chains: Span, tiles: Span
) -> None:
    """Each block is a group of its own."""
    tokens, word_bits, _, _, tile_slots, _, num_groups, _, band_runs = slots
    starts, width, word_mask = lists.starts, tables.row.shape[2], (_ONE << word_bits) - _ONE
    counted, mixture_stride = float32(given.collapsed), uint64(given.mixtures.shape[1] > 1)
    # m_bk / (n_bk + beta_b); c, with a zero for spare places; c at the word's listed topics.
    factors, c = np.empty(width, float32), np.zeros(width + 1, float32)
    listed_c, running = np.empty(width + WIDTH, float32), np.empty(width + WIDTH, float32)
    for chain in range(*chains):
        topics, n_d = at(tables.topics[chain], _ZERO), at(tables.row[chain], _ZERO)
        n_b, masses = at(tables.block[chain], _ZERO), at(given.masses[chain], _ZERO)
        lengths, listed, n_w = lists.lengths[chain], lists.listed[chain], lists.counts[chain]
        mixture = at(given.mixtures[chain], _ZERO)
        seed, beta = given.seeds[chain, 0], given.betas[chain, 0]
        for number in range(tiles[0] * band_runs, tiles[1] * band_runs):
            block = number // band_runs % num_groups
            tile, first_row = locate(slots, number)
            b, prior = uint64(block * width), given.block_priors[chain, block, 0]
            for topic in range(uint64(width)):
                factors[topic] = masses[b + topic] / (float32(n_b[b + topic]) + prior)
            latest_row, latest_word, c_sum, c_peak = _NONE, _NONE, 0.0, 0.0
            for i in range(tile_slots[tile], tile_slots[tile + _ONE]):
                ahead = starts[uint64(tokens[i + _SLOTS_AHEAD]) & word_mask]
                prefetch(listed, ahead)
                prefetch(n_w, ahead)
                old, word = uint64(topics[i]), uint64(tokens[i]) & word_mask
                d = (first_row + (uint64(tokens[i]) >> word_bits)) * uint64(width)
                m = d * mixture_stride

                n_d[d + old] -= 1
                n_b[b + old] -= 1
                factors[old] = masses[b + old] / (float32(n_b[b + old]) + prior)
                own = (counted * float32(n_d[d + old]) + mixture[m + old]) * factors[old]
                c_peak = max(c_peak, c_sum)
                c_sum += float64(own) - float64(c[old])
                c[old] = own
                if d != latest_row or c_sum < _SHRINKAGE * c_peak:
                    totals = repeat(0)
                    for vector in range(width // WIDTH):
                        k = uint64(vector * WIDTH)
                        row = repeat(counted) * load(n_d, d + k) + load(mixture, m + k)
                        part = row * load(factors, k)
                        store(c, k, part)
                        totals = totals + part
                    latest_row, latest_word = d, _NONE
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
