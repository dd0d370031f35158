"""Collapsed Gibbs sampling for the author model, with a lane for each block of words. Exact.

With x a token's author, w its word and b the word's block, a sweep draws each author's block
masses ``m_a ~ Dirichlet(n_ab + beta_b)``, and then each token of a joint paper from

    p(x = a)  ∝  m_ab * (n_aw + beta) / (n_ab + beta_b)      for a in the byline

Tokens in different blocks are then independent. Counts are kept only for the pairs of an author
and a word that can occur, so no table is authors x words.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Integer, PRNGKeyArray
from scipy import sparse

from jaxtext.corpus.bylines import Bylines
from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.arrays import Carry, HostOrDevice, Scalar, in_rows, jax_arrays
from jaxtext.ops.random import invert_cdf
from jaxtext.ops.special import log_rising
from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.sweep.ordering import balance_bins
from jaxtext.samplers.sweep.tokens import draw_masses


class Group(NamedTuple):
    """The tokens of joint papers with one padded width of byline, as steps x blocks.

    Attributes:
        tokens: The corpus position of each slot's token; -1 in an idle slot.
        pairs: For each slot, the pair of its word with each possible author; -1 is padding.
    """

    tokens: Int[HostOrDevice, "_steps blocks"]
    pairs: Int[HostOrDevice, "_steps blocks _width"]


class Data(NamedTuple):
    """``sole_counts`` are the pairs' counts from papers with one author, which never change."""

    groups: tuple[Group, ...]
    pair_authors: Int[HostOrDevice, " pairs"]
    pair_blocks: Int[HostOrDevice, " pairs"]
    sole_counts: Int[HostOrDevice, " pairs"]
    block_sizes: Int[HostOrDevice, " blocks"]
    beta: Scalar
    log_byline_choices: Float[HostOrDevice, " docs"]
    no_choices: Integer[HostOrDevice, " tokens"]
    no_counts: Int[HostOrDevice, "blocks authors"]


class State(NamedTuple):
    choices: tuple[Int[Array, "_steps blocks"], ...]
    pair_counts: Int[Array, " pairs"]
    block_counts: Int[Array, "blocks authors"]


def possible_pairs(corpus: Corpus, bylines: Bylines) -> np.ndarray:
    """``author * num_words + word``, sorted, for each word in any paper of the author."""
    ones = np.ones(len(bylines.authors), bool)
    shape = len(corpus), bylines.num_authors
    wrote = sparse.csr_array((ones, bylines.authors, bylines.offsets), shape, copy=True)
    authors, words = (wrote.T @ corpus.counts().astype(bool)).nonzero()
    return np.sort(authors.astype(np.int64) * corpus.num_words + words)


def prepare(corpus: Corpus, bylines: Bylines, beta: float, num_blocks: int) -> Data:
    """Give each block of words its tokens, step by step."""
    pairs, token_docs = possible_pairs(corpus, bylines), corpus.docs
    joint = bylines.sizes[token_docs] > 1
    word_sizes = np.bincount(corpus.words[joint], minlength=corpus.num_words)
    word_blocks = balance_bins(word_sizes, num_blocks)

    def pair_numbers(authors: np.ndarray, words: np.ndarray) -> np.ndarray:
        numbers = np.searchsorted(pairs, authors.astype(np.int64) * corpus.num_words + words)
        return np.where(authors >= 0, numbers, -1).astype(np.int32)

    groups = []
    for docs, authors in bylines.by_width():
        members = np.flatnonzero(np.isin(token_docs, docs) & joint)
        if not len(members):
            continue
        tokens = in_rows(word_blocks[corpus.words[members]], members, num_blocks).T.copy()
        options = np.full((*tokens.shape, authors.shape[1]), -1, np.int32)
        members = tokens[tokens >= 0]
        candidates = authors[np.searchsorted(docs, token_docs[members])]
        options[tokens >= 0] = pair_numbers(candidates, corpus.words[members, None])
        groups.append(Group(tokens, options))
    sole = pair_numbers(bylines.authors[bylines.offsets[token_docs[~joint]]], corpus.words[~joint])
    return Data(
        tuple(groups),
        (pairs // corpus.num_words).astype(np.int32),
        word_blocks[pairs % corpus.num_words],
        np.bincount(sole, minlength=len(pairs)).astype(np.int32),
        np.bincount(word_blocks, minlength=num_blocks).astype(np.int32),
        np.float32(beta),
        (-corpus.lengths * np.log(bylines.sizes)).astype(np.float32),
        np.zeros(corpus.num_tokens, np.min_scalar_type(bylines.sizes.max() - 1)),
        np.zeros((num_blocks, bylines.num_authors), np.int32),
    )


def step(key: PRNGKeyArray, state: State, data: Data, sweep: Array) -> State:
    """Redraw the block masses, then the author of every token in a joint paper."""
    mass_key, token_key = jax.random.split(key)
    block_prior = data.beta * jnp.asarray(data.block_sizes)[:, None]
    masses = draw_masses(mass_key, state.block_counts, block_prior)
    blocks = jnp.arange(len(masses))[:, None]

    def one_step(counts: Carry, slots: Carry) -> tuple[Carry, Array]:
        (pair_counts, block_counts), (old, pairs, uniforms) = counts, slots
        possible, authors, places = pairs >= 0, data.pair_authors[pairs], jnp.arange(pairs.shape[1])
        own = (possible & (places == old[:, None])).astype(jnp.int32)
        weights = masses[blocks, authors] * (pair_counts[pairs] - own + data.beta)
        weights /= block_counts[blocks, authors] - own + block_prior
        new = invert_cdf(jnp.where(possible, weights, 0), uniforms)
        change = (possible & (places == new[:, None])) - own
        pair_counts = pair_counts.at[pairs].add(change)
        return (pair_counts, block_counts.at[blocks, authors].add(change)), new

    counts: Carry = state.pair_counts, state.block_counts
    choices = []
    for number, (group, old) in enumerate(zip(data.groups, state.choices, strict=True)):
        uniforms = jax.random.uniform(jax.random.fold_in(token_key, number), old.shape, jnp.float32)
        counts, new = jax.lax.scan(one_step, counts, jax_arrays(old, group.pairs, uniforms))
        choices.append(new)
    return State(tuple(choices), *counts)


def observe(state: State, data: Data) -> Observation:
    sizes, total_prior = state.block_counts.sum(0), data.beta * data.block_sizes.sum()
    terms = log_rising(data.beta, state.pair_counts), -log_rising(total_prior, sizes)
    totals = sizes + total_prior
    means = {
        "pair_share": state.pair_counts / totals[data.pair_authors],
        "prior_share": data.beta / totals,
    }
    traces = {"pairs_in_use": (state.pair_counts > 0).sum()}
    return Observation(jnp.concatenate([*terms, data.log_byline_choices]), traces, means)


def unpack(draw: Draw, data: Data) -> State:
    """``draw["choices"]`` holds the place in its byline of each token's author."""
    choices = tuple(draw["choices"][group.tokens].astype(jnp.int32) for group in data.groups)
    pair_counts = jnp.asarray(data.sole_counts)
    for group, choice in zip(data.groups, choices, strict=True):
        pairs = jnp.take_along_axis(group.pairs, choice[..., None], axis=2, mode="clip")[..., 0]
        pair_counts = pair_counts.at[pairs].add((group.tokens >= 0).astype(jnp.int32))
    cells = jnp.asarray(data.no_counts).at[data.pair_blocks, data.pair_authors]
    return State(choices, pair_counts, cells.add(pair_counts))


def pack(state: State, data: Data) -> Draw:
    choices = jnp.asarray(data.no_choices)
    for group, choice in zip(data.groups, state.choices, strict=True):
        places = choices.at[group.tokens]
        choices = places.set(choice.astype(choices.dtype), mode="drop", wrap_negative_indices=False)
    return {"choices": choices}


KERNEL = Kernel(step, observe, unpack, pack)
