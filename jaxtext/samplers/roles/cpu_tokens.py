"""The twin of ``role_tokens`` in the numba engine. Exact.

The blocks' masses and any shared mixtures are drawn, and neighbours in the sweep come from
different sentences. A token then seldom reads a count that the last few wrote, so the processor
can work on several at once.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from jaxtext.ops.cpu import vectors
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import select, uniforms
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.cpu.vectors import WIDTH, load, local, move_count, padded, repeat
from jaxtext.ops.tables import count_pairs
from jaxtext.samplers.host_kernel import Arrays, Generators, HostKernel
from jaxtext.samplers.roles import cue_data, dmr, multicorpus
from jaxtext.samplers.roles.cue_data import Counts, Data
from jaxtext.samplers.roles.draws import log_dirichlets, seeds_from, summed
from jaxtext.samplers.sweep.ordering import balance_bins

_SENTENCES_AT_ONCE = 16
_MAX_BLOCKS = 128
_AHEAD = 4
_MAX_CHOICES = 256
# Read from the place 256 - k on, this has its 1 at k.
_ONE_HOT = np.eye(1, 2 * _MAX_CHOICES + WIDTH, _MAX_CHOICES, float32)[0]


class Layout(NamedTuple):
    """The tokens in the order of a sweep. Labels, and each domain's topics, fill whole vectors.

    Attributes:
        order: The corpus position of each slot's token.
        slots: Its sentence, word and block.
        rows: Each sentence's group and document, the offset of its topics, and its length.
        places: Where each column of the word tables lies, once they are padded.
        totals: The sum of each group's prior, or of its drawn mixture.
    """

    order: np.ndarray
    places: np.ndarray
    slots: np.ndarray
    rows: np.ndarray
    totals: np.ndarray
    word_prior: np.ndarray
    block_prior: np.ndarray


class State(NamedTuple):
    """The draws, with the choices in the layout's order and numbering, and padded tables."""

    draws: Arrays
    word: np.ndarray
    block: np.ndarray
    group: np.ndarray
    doc: np.ndarray
    topical: np.ndarray
    mixtures: np.ndarray


def _width(size: int) -> int:
    return size + -size % WIDTH


def _exp(logs: np.ndarray) -> np.ndarray:
    """With 0 for what is too small to be drawn, as denormal products are very slow."""
    return np.exp(logs) * (logs > -60)


def _widened(table: np.ndarray, places: np.ndarray, fill: float) -> np.ndarray:
    wide = vectors.aligned((*table.shape[:-1], _width(places[-1] + 1)))
    wide[...], wide[..., places] = fill, table
    return wide


def lay_out(data: Data, num_lanes: int) -> Layout:
    """Interleave the sentences, and cut the words into at most ``num_lanes`` blocks."""
    sentences, words = np.asarray(data.sentences), np.asarray(data.words)
    lengths, size = np.bincount(sentences, minlength=len(data.members)), max(data.num_topics, 1)
    ranks = np.arange(len(words)) - (lengths.cumsum() - lengths)[sentences]
    order = np.lexsort((ranks, sentences // _SENTENCES_AT_ONCE)).astype(np.int32)
    counts = np.bincount(words, minlength=len(data.word_prior))
    blocks = balance_bins(counts + 1, min(num_lanes, _MAX_BLOCKS, len(counts)))
    docs, domains = data.topics[:2] if data.topics else (0 * lengths, 0 * lengths)
    owners, topics = np.divmod(np.arange(data.word_prior.shape[1] - data.num_labels), size)
    places = np.r_[: data.num_labels, _width(data.num_labels) + owners * _width(size) + topics]
    return Layout(
        order,
        places,
        np.c_[sentences, words, blocks[words]][order].astype(np.uint32),
        np.c_[data.members, docs, domains * _width(size), lengths].astype(np.uint32),
        np.where(data.groups is None, data.group_prior.sum(1), 1).astype(float32),
        _widened(np.asarray(data.word_prior), places, 1),
        _widened(cue_data.block_prior(data, blocks), places, 1),
    )


@compiled()
def _redraw_tokens(
    seed: uint64,
    choices: np.ndarray,
    layout: tuple[np.ndarray, ...],
    counts: tuple[np.ndarray, ...],
    drawn: tuple[np.ndarray, ...],
    collapsed: float32,
) -> None:
    """``collapsed`` is 1 if the mixtures are priors to add the counts to, and 0 if drawn."""
    slots, rows, totals, word_prior, block_prior = layout
    by_word, by_block, by_group, by_doc, topical = counts
    masses, mixtures, omega, switch_prior = drawn
    width, running, step = uint64(by_word.shape[1]), local(_MAX_CHOICES, float32), uint64(WIDTH)
    labels, topics = uint64(by_group.shape[1]), uint64(by_doc.shape[1])
    size = labels + topics
    for slot in range(len(choices)):
        s, word, block = slots[slot, 0], slots[slot, 1] * width, slots[slot, 2] * width
        group, doc, offset = rows[s, 0] * labels, rows[s, 1] * topics, uint64(rows[s, 2])
        later = slots[min(slot + _AHEAD, len(choices) - 1), 1] * width
        old, sums, share, rest = uint64(choices[slot]), repeat(0), float32(1), float32(0)
        if topics:
            rest = float32(topical[s] - (old >= labels))
            others = float32(rows[s, 3]) - float32(1) - rest
            share = (others + switch_prior[1]) / (totals[rows[s, 0]] + collapsed * others)
        for k in range(uint64(0), size, step):
            own, column = load(_ONE_HOT, uint64(_MAX_CHOICES) - old + k), uint64(k)
            if k < labels:
                weights = load(mixtures, group + k)
                if collapsed:
                    weights = weights + (load(by_group, group + k) - own)
                weights = weights * repeat(share)
            else:
                weights = load(omega, doc + k - labels) * repeat(rest + switch_prior[0])
                column += offset
            w, b = word + column, block + column
            vectors.prefetch(by_word, later + column)
            vectors.prefetch(word_prior, later + column)
            weights = weights * load(masses, b) * (load(by_word, w) - own + load(word_prior, w))
            sums = sums + weights / (load(by_block, b) - own + load(block_prior, b))
            vectors.store(running, k, sums)
        first, second = uniforms(seed, uint64(slot))
        if size == step:
            new = vectors.pick(sums, first)
        else:
            new = select(sums, running, uint64(0), int(size) // WIDTH, first, second)
        choices[slot] = new
        for k in range(uint64(0), size, step):
            column, lost, won = (
                k + offset * uint64(k >= labels),
                np.int32(old - k),
                np.int32(new - k),
            )
            move_count(by_word, word + column, lost, won)
            move_count(by_block, block + column, lost, won)
            if k < labels:
                move_count(by_group, group + k, lost, won)
            else:
                move_count(by_doc, doc + k - labels, lost, won)
        if topics:
            topical[s] += np.int32(new >= labels) - np.int32(old >= labels)


def _tally(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> np.ndarray:
    """Chains x rows x columns. Any column outside the table is left out."""
    table = vectors.aligned((len(columns), height, width), np.int32)
    for counts, own in zip(table, columns, strict=True):
        inside = (own >= 0) & (own < width)
        counts[:] = count_pairs(rows[inside], own[inside], (height, width))
    return table


def _switches(state: State, data: Data) -> np.ndarray:
    assert data.topics
    kinds = np.stack([state.topical, data.layout.rows[:, 3] - state.topical], 1)
    flat = kinds.reshape(-1, kinds.shape[2])
    exactly = count_pairs(
        np.arange(len(flat)).repeat(flat.shape[1]),
        flat.ravel(),
        (len(flat), len(data.topics.longer) + 1),
    )
    return (flat.shape[1] - exactly.cumsum(1)[:, :-1]).reshape(len(kinds), 2, -1)


def _counts(state: State, data: Data) -> Counts:
    tables = state.group[..., : data.num_labels], state.word[..., data.layout.places]
    if not data.topics:
        return Counts(*tables)
    return Counts(*tables, state.doc[..., : data.num_topics], _switches(state, data))


def step(generators: Generators, state: State, data: Data, sweep: int) -> None:
    """Redraw lambda if it is due, or (a, b); then the masses and mixtures; then every token."""
    (draws, *counts, mixtures), layout, size = state, data.layout, data.num_labels
    if data.regression and sweep % dmr.UPDATE_EVERY == 0:
        labels = np.ascontiguousarray(state.group[..., :size].mT, float32)
        draws["coefficients"] = dmr.update(
            generators, draws["coefficients"], labels, data.regression
        )
        mixtures[..., :size] = cue_data.group_prior(draws, data)
    shapes = {"masses": (state.block + layout.block_prior)[..., layout.places].mT}
    if data.groups is not None:
        shapes["theta"] = state.group[..., :size] + data.group_prior
    if data.topics:
        move = generators, draws["switch_prior"], _switches(state, data), data.topics
        draws["switch_prior"] = multicorpus.redraw_switch_prior(*move)
        shapes["omega"] = state.doc[..., : data.num_topics] + data.topics.prior
    drawn = dict(zip(shapes, map(_exp, log_dirichlets(generators, *shapes.values())), strict=True))
    if "theta" in drawn:
        mixtures[..., :size] = drawn["theta"]
    masses, omega = (
        _widened(drawn["masses"].mT, layout.places, 0),
        padded(drawn.get("omega", state.doc)),
    )
    switch_prior, seeds = (
        draws.get("switch_prior", np.zeros((len(omega), 2), float32)),
        seeds_from(generators),
    )
    fixed, collapsed = layout[2:], float32(data.groups is None)

    def run(chain: int) -> None:
        given = masses[chain], mixtures[chain], omega[chain], switch_prior[chain]
        own = tuple(table[chain] for table in counts)
        _redraw_tokens(seeds[chain], draws["assignments"][chain], fixed, own, given, collapsed)

    for_each(run, len(seeds), draws["assignments"].size)


def unpack(draws: Arrays, data: Data) -> State:
    layout, labels, topics = data.layout, _width(data.num_labels), _width(data.num_topics)
    choices = layout.places.astype(np.int16)[draws["assignments"][:, layout.order]]
    (sentences, words, blocks), shape = (
        layout.slots.T,
        (len(choices), len(data.group_prior), labels),
    )
    groups, docs, offsets, _ = layout.rows[sentences].T
    columns = choices + (choices >= labels) * offsets.astype(np.int32)
    mixtures = vectors.aligned(shape)
    mixtures[..., : data.num_labels] = cue_data.group_prior(draws, data)
    return State(
        {name: x.copy() for name, x in draws.items()}
        | {"assignments": choices.astype(np.uint8, "C")},
        _tally(words, columns, *layout.word_prior.shape),
        _tally(blocks, columns, *layout.block_prior.shape),
        _tally(groups, choices, *shape[1:]),
        _tally(docs, choices - labels, len(data.topics.prior) if data.topics else 1, topics),
        _tally(sentences, (choices >= labels) - 1, len(layout.rows), 1)[..., 0],
        mixtures,
    )


def pack(state: State, data: Data) -> Arrays:
    draws = {name: array.copy() for name, array in state.draws.items()}
    numbers = np.searchsorted(data.layout.places, np.arange(_MAX_CHOICES)).astype(np.uint8)
    draws["assignments"][:, data.layout.order] = numbers[state.draws["assignments"]]
    return draws


def traces(state: State, data: Data) -> Arrays:
    return summed(cue_data.traces(_counts(state, data), state.draws, data))


def means(state: State, data: Data) -> Arrays:
    return cue_data.means(_counts(state, data), state.draws, data)


KERNEL = HostKernel(step, traces, means, unpack, pack)
