"""Collapsed Gibbs sampling of the subclasses of documents, some of known class. Exact.

Class c has the subclasses from bounds[c] to bounds[c + 1] - 1. With the shares and word
probabilities integrated out, and counts that leave document d out,

    p(z_d = g)  ∝  (documents_g + ALPHA) * prod_w (n_wg + beta)^(x_dw) / (n_g + W beta)^(x_d)

where a^(x) is the rising factorial. A document of known class chooses among that class's own.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from scipy import sparse, special

from jaxtext.ops.cpu.compiler import compiled, inlined
from jaxtext.ops.cpu.threads import for_each
from jaxtext.samplers.host_kernel import Arrays, Generators, HostKernel, chain_of

ALPHA = 1.0
"""Prior count of documents in a subclass."""
UNKNOWN = -1
# So many factors between 1e-9 and 4e9 stay within float64.
_FACTORS = 32


class Bags(NamedTuple):
    """Each token's word, and how many of its document's tokens before it have that word."""

    offsets: Int[np.ndarray, " doc_bounds"]
    words: Int[np.ndarray, " tokens"]
    repeats: Int[np.ndarray, " tokens"]

    @classmethod
    def of(cls, counts: sparse.csr_array) -> "Bags":
        starts = np.r_[0, counts.data.cumsum()]
        repeats = np.arange(starts[-1]) - starts[:-1].repeat(counts.data)
        words = counts.indices.repeat(counts.data)
        return cls(starts[counts.indptr], words.astype(np.uint32), repeats.astype(np.int32))


class Data(NamedTuple):
    bags: Bags
    bounds: Int[np.ndarray, " class_bounds"]
    num_words: int
    beta: float


class State(NamedTuple):
    """Each chain has its own ``known`` classes, so that some can be kept from it."""

    assignments: Int[np.ndarray, "chains docs"]
    known: Int[np.ndarray, "chains docs"]
    word_counts: Int[np.ndarray, "chains words subclasses"]
    tokens: Int[np.ndarray, "chains subclasses"]
    documents: Int[np.ndarray, "chains subclasses"]


@inlined
def _count(state: State, bags: Bags, d: int, sign: int) -> None:
    g, counts, words = state.assignments[d], state.word_counts, bags.words
    for i in range(bags.offsets[d], bags.offsets[d + 1]):
        counts[words[i], g] += sign
    state.tokens[g] += sign * (bags.offsets[d + 1] - bags.offsets[d])
    state.documents[g] += sign


@compiled()
def _tally(state: State, bags: Bags) -> None:
    for d in range(len(state.assignments)):
        _count(state, bags, d, 1)


@inlined
def _log_weights(state: State, bags: Bags, d: int, beta: float) -> np.ndarray:
    counts, words, repeats = state.word_counts, bags.words, bags.repeats
    (num_words, size), first, stop = counts.shape, bags.offsets[d], bags.offsets[d + 1]
    logs, products = np.empty(size), np.empty(size)
    for g in range(size):
        total = state.tokens[g] + num_words * beta
        logs[g] = math.log(state.documents[g] + ALPHA)
        logs[g] += math.lgamma(total) - math.lgamma(total + stop - first)
    for start in range(first, stop, _FACTORS):
        products[:] = 1
        end = min(start + _FACTORS, stop)
        whole = end - (end - start) % 4
        # The loop over subclasses is too short to pay for one token at a time.
        for i in range(start, whole, 4):
            w0, w1, w2, w3 = words[i], words[i + 1], words[i + 2], words[i + 3]
            b0, b1 = beta + repeats[i], beta + repeats[i + 1]
            b2, b3 = beta + repeats[i + 2], beta + repeats[i + 3]
            for g in range(size):
                pair = (counts[w0, g] + b0) * (counts[w1, g] + b1)
                products[g] *= pair * ((counts[w2, g] + b2) * (counts[w3, g] + b3))
        for i in range(whole, end):
            for g in range(size):
                products[g] *= counts[words[i], g] + (beta + repeats[i])
        for g in range(size):
            logs[g] += math.log(products[g])
    return logs


@compiled()
def _sweep(state: State, bags: Bags, bounds: np.ndarray, beta: float, uniforms: np.ndarray) -> None:
    known = state.known
    for d in range(len(known)):
        _count(state, bags, d, -1)
        logs, first = _log_weights(state, bags, d, beta), 0
        if known[d] != UNKNOWN:
            first = bounds[known[d]]
            logs = logs[first : bounds[known[d] + 1]]
        edges = np.exp(logs - logs.max()).cumsum()
        state.assignments[d] = first + (edges[:-1] <= uniforms[d] * edges[-1]).sum()
        _count(state, bags, d, 1)


def step(generators: Generators, state: State, data: Data, sweep: int) -> None:
    def sweep_chain(chain: int) -> None:
        uniforms = generators[chain].random(len(state.known[chain]))
        _sweep(chain_of(state, chain), data.bags, data.bounds, data.beta, uniforms)

    for_each(sweep_chain, len(generators), len(data.bags.words) * len(generators))


def traces(state: State, data: Data) -> Arrays:
    """The log joint, up to a constant."""
    terms = special.gammaln(state.documents + ALPHA)
    terms -= special.gammaln(state.tokens + data.num_words * data.beta)
    table = special.gammaln(np.arange(state.word_counts.max() + 1) + data.beta)
    return {"log_joint": terms.sum(1) + [table.take(own).sum() for own in state.word_counts]}


def means(state: State, data: Data) -> Arrays:
    drawn = state.assignments[..., None]
    inside = (data.bounds[:-1] <= drawn) & (drawn < data.bounds[1:])
    return {"doc_class": inside.astype(np.float32)}


def unpack(draws: Arrays, data: Data) -> State:
    num_chains, size = len(draws["known"]), data.bounds[-1]
    state = State(
        np.array(draws["assignments"], np.int32),
        np.array(draws["known"], np.int32),
        np.zeros((num_chains, data.num_words, size), np.int32),
        *np.zeros((2, num_chains, size), np.int64),
    )
    for chain in range(num_chains):
        _tally(chain_of(state, chain), data.bags)
    return state


def pack(state: State, data: Data) -> Arrays:
    return {"assignments": state.assignments.copy(), "known": state.known.copy()}


KERNEL = HostKernel(step, traces, means, unpack, pack)
