"""Collapsed Gibbs sampling for the author model, in a fixed number of steps. Exact.

The cells of ``samplers.steps`` are the pairs of an author and a word that can occur, so no table is
authors x words. A token of a joint paper chooses among the pairs of its word with its byline.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Integer, PRNGKeyArray
from scipy import sparse

from jaxtext.corpus.bylines import Bylines
from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.arrays import Carry, HostOrDevice, Scalar
from jaxtext.ops.random import log_gamma
from jaxtext.ops.special import log_rising
from jaxtext.ops.sums import Sums, add_up, plan_sums
from jaxtext.samplers import steps
from jaxtext.samplers.kernel import Draw, Kernel, Observation

NUM_STEPS = 16


class Group(NamedTuple):
    """The tokens of joint papers with one padded width of byline, as steps x lanes.

    Attributes:
        tokens: The corpus position of each slot's token; -1 in an idle slot.
        pairs: For each slot, the pair of its word with each possible author; -1 is padding.
    """

    tokens: Int[HostOrDevice, "_steps _lanes"]
    pairs: Int[HostOrDevice, "_steps _lanes _width"]


class Data(NamedTuple):
    """``sole_counts`` are the pairs' counts from papers with one author, which never change.

    ``author_sums`` adds up the blocks of each author.
    """

    groups: tuple[Group, ...]
    blocks: steps.Blocks
    block_authors: Int[HostOrDevice, " blocks"]
    author_sums: Sums
    pair_authors: Int[HostOrDevice, " pairs"]
    sole_counts: Int[HostOrDevice, " pairs"]
    beta: Scalar
    total_priors: Float[HostOrDevice, " authors"]
    log_byline_choices: Float[HostOrDevice, " docs"]
    no_choices: Integer[HostOrDevice, " tokens"]


class State(NamedTuple):
    choices: tuple[Int[Array, "_steps _lanes"], ...]
    pair_counts: Int[Array, " pairs"]
    block_counts: Int[Array, " blocks"]


def possible_pairs(corpus: Corpus, bylines: Bylines) -> np.ndarray:
    """``author * num_words + word``, sorted, for each word in any paper of the author."""
    ones = np.ones(len(bylines.authors), bool)
    shape = len(corpus), bylines.num_authors
    wrote = sparse.csr_array((ones, bylines.authors, bylines.offsets), shape, copy=True)
    authors, words = (wrote.T @ corpus.counts().astype(bool)).nonzero()
    return np.sort(authors.astype(np.int64) * corpus.num_words + words)


def _blocks(
    groups: list[Group], pair_authors: np.ndarray, unseen: np.ndarray, beta: float
) -> tuple[steps.Blocks, np.ndarray]:
    """The blocks, and their authors. ``unseen`` counts the words that an author cannot have.

    The prior counts of those words are spread over the author's blocks, which steadies the masses.
    """
    uses = [(x.pairs[x.pairs >= 0], np.nonzero(x.pairs >= 0)[0]) for x in groups]
    # One more cell makes sure that there is a block to take them.
    owners = np.r_[pair_authors, np.flatnonzero(unseen)]
    cells, turns = np.hstack([np.empty((2, 0), int), *uses])
    blocks, num_shared = steps.gather_cells(cells, turns, owners)
    authors, blocks = owners[np.unique(blocks, return_index=True)[1]], blocks[: len(pair_authors)]
    sizes, shared = np.bincount(blocks, minlength=len(authors)).astype(float), authors[:num_shared]
    sizes[:num_shared] += unseen[shared] / np.bincount(shared)[shared]
    priors = np.full(len(blocks), beta, np.float32), (beta * sizes).astype(np.float32)
    return steps.Blocks(blocks, *priors), authors.astype(np.int32)


def prepare(corpus: Corpus, bylines: Bylines, beta: float, num_lanes: int) -> Data:
    """Deal the tokens to the steps, so that about ``num_lanes`` are in each."""
    pairs, token_docs = possible_pairs(corpus, bylines), corpus.docs
    joint, num_steps = bylines.sizes[token_docs] > 1, -(-corpus.num_tokens // num_lanes)

    def pair_numbers(authors: np.ndarray, words: np.ndarray) -> np.ndarray:
        numbers = np.searchsorted(pairs, authors.astype(np.int64) * corpus.num_words + words)
        return np.where(authors >= 0, numbers, -1).astype(np.int32)

    groups = []
    for docs, authors in bylines.by_width():
        members = np.flatnonzero(np.isin(token_docs, docs) & joint)
        if not len(members):
            continue
        members = members[np.lexsort((corpus.words[members], token_docs[members]))]
        tokens = steps.deal(members, min(num_steps, len(members)))
        options = np.full((*tokens.shape, authors.shape[1]), -1, np.int32)
        members = tokens[tokens >= 0]
        candidates = authors[np.searchsorted(docs, token_docs[members])]
        options[tokens >= 0] = pair_numbers(candidates, corpus.words[members, None])
        groups.append(Group(tokens, options))
    sole = pair_numbers(bylines.authors[bylines.offsets[token_docs[~joint]]], corpus.words[~joint])
    pair_authors = (pairs // corpus.num_words).astype(np.int32)
    unseen = corpus.num_words - np.bincount(pair_authors, minlength=bylines.num_authors)
    blocks, block_authors = _blocks(groups, pair_authors, unseen, beta)
    return Data(
        tuple(groups),
        blocks,
        block_authors,
        plan_sums(block_authors, bylines.num_authors),
        pair_authors,
        np.bincount(sole, minlength=len(pairs)).astype(np.int32),
        np.float32(beta),
        np.full(bylines.num_authors, beta * corpus.num_words, np.float32),
        (-corpus.lengths * np.log(bylines.sizes)).astype(np.float32),
        np.zeros(corpus.num_tokens, np.min_scalar_type(bylines.sizes.max() - 1)),
    )


def _options(pairs: Array) -> Carry:
    return pairs, jnp.float32(1)


def step(key: PRNGKeyArray, state: State, data: Data, sweep: Array) -> State:
    """Redraw the block masses, then the author of every token in a joint paper."""
    mass_key, *keys = jax.random.split(key, 1 + len(data.groups))
    logs, authors = log_gamma(mass_key, state.block_counts + data.blocks.prior), data.block_authors
    masses = jnp.exp(logs - jax.ops.segment_max(logs, authors, len(data.total_priors))[authors])
    masses /= add_up(masses[:, None], data.author_sums)[authors, 0]
    counts: Carry = state.pair_counts, state.block_counts
    choices = []
    for key, group, old in zip(keys, data.groups, state.choices, strict=True):
        counts, new = steps.redraw(key, old, group.pairs, _options, counts, data.blocks, masses)
        choices.append(new)
    return State(tuple(choices), *counts)


def observe(state: State, data: Data) -> Observation:
    sizes = jax.ops.segment_sum(state.block_counts, data.block_authors, len(data.total_priors))
    terms = log_rising(data.beta, state.pair_counts), -log_rising(data.total_priors, sizes)
    totals = sizes + data.total_priors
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
    block_counts = jax.ops.segment_sum(pair_counts, data.blocks.of_cells, len(data.block_authors))
    return State(choices, pair_counts, block_counts)


def pack(state: State, data: Data) -> Draw:
    choices = jnp.asarray(data.no_choices)
    for group, choice in zip(data.groups, state.choices, strict=True):
        places = choices.at[group.tokens]
        choices = places.set(choice.astype(choices.dtype), mode="drop", wrap_negative_indices=False)
    return {"choices": choices}


KERNEL = Kernel(step, observe, unpack, pack)
