"""Collapsed Gibbs sampling for Sent-LDA-S in the numba engine, a sentence at a time. Exact."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from jaxtext.ops.arrays import owners_and_ranks
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import uniforms
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.tables import count_pairs
from jaxtext.samplers.host_kernel import Arrays, Generators, HostKernel, chain_of
from jaxtext.samplers.roles import cue_data
from jaxtext.samplers.roles.cue_data import Counts, Data
from jaxtext.samplers.roles.draws import seeds_from, summed

# A product is scaled up when it is this tiny. So few tokens cannot then make it underflow.
_TINY, _TOKENS_AT_ONCE = 1e-60, 8


class State(NamedTuple):
    """``sizes`` counts each label's tokens."""

    labels: np.ndarray
    group: np.ndarray
    word: np.ndarray
    sizes: np.ndarray


def lay_out(data: Data) -> tuple[np.ndarray, ...]:
    """``repeats`` counts the earlier tokens of the same word in a sentence."""
    size, groups, prior = len(data.word_prior), data.members, np.asarray(data.word_prior)
    cells, counts = np.unique(
        data.sentences.astype(np.int64) * size + data.words, return_counts=True
    )
    cell, repeats = owners_and_ranks(counts)
    offsets = np.searchsorted(data.sentences, np.arange(len(groups) + 1))
    tokens = (array.astype(np.int32) for array in (cells[cell] % size, repeats, groups))
    return (
        offsets,
        *tokens,
        np.ascontiguousarray(prior),
        prior.sum(0, float),
        np.asarray(data.group_prior),
    )


@compiled()
def _redraw_sentences(seed: uint64, state: State, layout: tuple[np.ndarray, ...]) -> None:
    offsets, words, repeats, groups, word_prior, total_prior, group_prior = layout
    (labels, by_group, by_word, sizes), size = state, len(total_prior)
    weights, underflows = np.empty(size), np.empty(size, np.int64)
    for s, old in enumerate(labels):
        start, stop, fewest = offsets[s], offsets[s + 1], len(words)
        for label in range(size):
            # Counting down from its own tokens gives the same product as up from without them.
            own = label == old
            sign, divisor, lost = -1 if own else 1, sizes[label] - own + total_prior[label], 0
            weight = by_group[groups[s], label] - own + np.float64(group_prior[groups[s], label])
            for first in range(start, stop, _TOKENS_AT_ONCE):
                for token in range(uint64(first), uint64(min(first + _TOKENS_AT_ONCE, stop))):
                    cell = uint64(words[token]), uint64(label)
                    count = by_word[cell] - own + sign * repeats[token]
                    weight *= (count + np.float64(word_prior[cell])) / divisor
                    divisor += sign
                while 0 < weight < _TINY:
                    weight, lost = weight / _TINY, lost + 1
            weights[label], underflows[label], fewest = weight, lost, min(fewest, lost)
        total, new = 0.0, 0
        for label in range(size):
            lost = underflows[label] - fewest
            total += weights[label] * (1.0 if lost == 0 else _TINY if lost == 1 else 0.0)
            weights[label] = total
        target = total * uniforms(seed, uint64(s))[0]
        while weights[new] <= target:
            new += 1
        if new != old:
            labels[s] = new
            for change in -1, 1:
                label = new if change > 0 else int(old)
                by_group[groups[s], label] += change
                sizes[label] += change * (stop - start)
                for token in range(start, stop):
                    by_word[words[token], label] += change


def step(generators: Generators, state: State, data: Data, sweep: int) -> None:
    seeds, size = seeds_from(generators), len(generators) * len(data.words)
    for_each(
        lambda n: _redraw_sentences(seeds[n], chain_of(state, n), data.layout), len(seeds), size
    )


def traces(state: State, data: Data) -> Arrays:
    return summed(cue_data.traces(Counts(state.group, state.word), {}, data))


def means(state: State, data: Data) -> Arrays:
    return cue_data.means(Counts(state.group, state.word), {}, data)


def unpack(draws: Arrays, data: Data) -> State:
    labels, (sentences, words) = draws["assignments"].astype(np.uint8), map(np.asarray, data[:2])
    size = data.num_labels
    group = [count_pairs(data.members, z, (len(data.group_prior), size)) for z in labels]
    word = np.array(
        [count_pairs(words, z[sentences], (len(data.word_prior), size)) for z in labels], "i4"
    )
    return State(labels, np.array(group, "i4"), word, word.sum(1))


def pack(state: State, data: Data) -> Arrays:
    return {"assignments": state.labels.copy()}


KERNEL = HostKernel(step, traces, means, unpack, pack)
