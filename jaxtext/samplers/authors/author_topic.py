"""Gibbs sampling for the Author-Topic model, with the topics collapsed. Exact.

A sweep draws each author's mixture theta, which frees the tokens of different documents from one
another. Each token's author x and topic z are then drawn jointly, as

    p(z = k)  ∝  (sum of theta_ak over the document's authors) * (LDA's word factor)
    p(x = a | z)  ∝  theta_az

No token's z depends on another's x, so all z are drawn first, by the shared token sweep, whatever
the number of authors. Each x then takes one descent of a binary tree over its byline.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.corpus.bylines import Bylines
from jaxtext.ops import shards
from jaxtext.ops.arrays import HostOrDevice
from jaxtext.ops.random import log_dirichlet
from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.sweep import tokens, topic_priors
from jaxtext.samplers.sweep.lanes import SweepOrder
from jaxtext.samplers.sweep.shares import own_key, total
from jaxtext.samplers.sweep.topic_priors import Hyperpriors, Priors, posterior_mean, update_priors


class Group(NamedTuple):
    """Documents whose bylines have one padded width.

    Attributes:
        docs: The documents.
        authors: Documents x width; -1 is padding.
        slots: The flat slots of their tokens; none if each document has only one author.
        slot_docs: The place in ``docs`` of each of those slots.
    """

    docs: Int[HostOrDevice, " _docs"]
    authors: Int[HostOrDevice, "_docs _width"]
    slots: Int[HostOrDevice, " _slots"]
    slot_docs: Int[HostOrDevice, " _slots"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Data:
    layout: SweepOrder
    hyperpriors: Hyperpriors
    groups: tuple[Group, ...]
    log_byline_choices: Float[HostOrDevice, " rows"]
    num_authors: int = field(metadata={"static": True})


class State(NamedTuple):
    counts: tokens.Counts
    priors: Priors
    author_counts: Int[Array, "authors topics"]


def prepare(
    layout: SweepOrder, hyperpriors: Hyperpriors, bylines: Bylines, lengths: np.ndarray
) -> Data:
    """Group the documents, and their slots, by the width of the byline."""
    rows, active = layout.rows.ravel(), layout.places.ravel() >= 0
    groups = []
    for docs, authors in bylines.by_width():
        places = np.full(layout.num_rows, -1, np.int32)
        if authors.shape[1] > 1:
            places[docs] = np.arange(len(docs))
        slots = np.flatnonzero((places >= 0)[rows] & active).astype(np.int32)
        groups.append(Group(docs, authors, slots, places[rows[slots]]))
    log_choices = (-lengths * np.log(bylines.sizes)).astype(np.float32)
    return Data(layout, hyperpriors, tuple(groups), log_choices, bylines.num_authors)


def evened(own: list[Data]) -> list[Data]:
    """The data of this process's shards, with the same groups and shapes as on all others."""
    by_width = [{group.authors.shape[1]: group for group in data.groups} for data in own]
    present = shards.agree(*(any(2**n in groups for groups in by_width) for n in range(31)))
    num_rows, none, columns = own[0].layout.num_rows, np.empty(0, np.int32), []
    for width in 2 ** np.flatnonzero(present):
        empty = Group(none, none.reshape(0, width), none, none)
        groups = [groups.get(width, empty) for groups in by_width]
        docs, authors, slots, slot_docs = ([*map(np.asarray, x)] for x in zip(*groups, strict=True))
        # A spare document, in the spare row and with no author, takes the spare slots.
        docs, authors = shards.evened(docs, num_rows - 1, 1), shards.evened(authors, -1, 1)
        slots, slot_docs = shards.evened(slots), shards.evened(slot_docs, len(docs[0]) - 1)
        columns.append(map(Group, docs, authors, slots, slot_docs))
    return [
        replace(
            data,
            groups=tuple(groups),
            log_byline_choices=shards.padded(np.asarray(data.log_byline_choices), num_rows),
        )
        for data, *groups in zip(own, *columns, strict=True)
    ]


def _sum_trees(theta: Float[Array, "authors topics"], data: Data) -> list[list[Array]]:
    """For each group, the sums over its bylines from the root down: docs x nodes x topics."""
    trees = []
    for group in data.groups:
        levels = [jnp.where(group.authors[..., None] >= 0, theta[group.authors], 0)]
        while levels[0].shape[1] > 1:
            levels.insert(0, levels[0][:, 0::2] + levels[0][:, 1::2])
        trees.append(levels)
    return trees


def _count_authors(
    key: PRNGKeyArray, trees: list[list[Array]], counts: tokens.Counts, data: Data
) -> Int[Array, "authors topics"]:
    """Draw each token's author given its topic, and count them."""
    num_topics, key = data.layout.num_topics, own_key(key, data.layout.share)
    author_counts = jnp.zeros((data.num_authors, num_topics), jnp.int32)
    for number, (group, levels) in enumerate(zip(data.groups, trees, strict=True)):
        if len(levels) == 1:
            sole_authors = author_counts.at[group.authors[:, 0]]
            author_counts = sole_authors.add(counts.row[group.docs, :num_topics])
            continue
        docs, topics = group.slot_docs, counts.topics.ravel()[group.slots].astype(jnp.int32)
        uniforms = jax.random.uniform(jax.random.fold_in(key, number), docs.shape, jnp.float32)
        target, node = uniforms * levels[0][docs, 0, topics], jnp.zeros_like(docs)
        for level in levels[1:]:
            # With nothing to its right a node takes any target, whatever the rounding.
            left = jnp.where(level[:, 1::2] > 0, level[:, 0::2], jnp.inf)[docs, node, topics]
            go_right = target >= left
            target, node = jnp.where(go_right, target - left, target), 2 * node + go_right
        authors = group.authors[docs, node]
        author_counts = author_counts.at[authors, topics].add((authors >= 0).astype(jnp.int32))
    return total(author_counts, data.layout.share)


def step(key: PRNGKeyArray, state: State, data: Data, sweep: Array) -> State:
    """Redraw the priors if they are learned, the mixtures, then every topic and author."""
    prior_key, theta_key, topic_key, author_key = jax.random.split(key, 4)
    (counts, priors, author_counts), layout = state, data.layout
    priors = update_priors(
        prior_key, priors, data.hyperpriors, author_counts, counts.word, layout, sweep, by_row=False
    )
    trees = _sum_trees(jnp.exp(log_dirichlet(theta_key, author_counts + priors.alpha)), data)
    mixtures = jnp.zeros((layout.num_rows, layout.num_topics), jnp.float32)
    for group, levels in zip(data.groups, trees, strict=True):
        mixtures = mixtures.at[group.docs].set(levels[0][:, 0])
    counts = tokens.sweep(topic_key, counts, layout, priors.beta, theta=mixtures)
    return State(counts, priors, _count_authors(author_key, trees, counts, data))


def observe(state: State, data: Data) -> Observation:
    counts, priors, author_counts = state
    seen = topic_priors.observe_topics(
        priors, data.hyperpriors, author_counts, counts.word, data.layout, by_row=False
    )
    theta, sizes = posterior_mean(author_counts, priors.alpha), author_counts.sum(1)
    variance = theta * (1 - theta) / (sizes[:, None] + priors.alpha.sum() + 1)
    means = {
        "doc_topic": topic_priors.mean_mixtures(counts.row, priors.alpha),
        "author_topic": theta,
        "author_topic_square": theta**2,
        "author_topic_variance": variance,
        "author_tokens": sizes,
    }
    log_joint = jnp.concatenate(
        [seen.log_joint, total(jnp.asarray(data.log_byline_choices), data.layout.share)]
    )
    return Observation(log_joint, seen.traces, seen.means | means)


def unpack(draw: Draw, data: Data) -> State:
    counts = tokens.tally(draw["assignments"], data.layout)
    return State(counts, Priors(draw["alpha"], draw["beta"]), draw["author_counts"])


def pack(state: State, data: Data) -> Draw:
    assignments = tokens.assignments_of(state.counts, data.layout)
    priors = state.priors._asdict()
    return {"assignments": assignments, **priors, "author_counts": state.author_counts}


KERNEL = Kernel(step, observe, unpack, pack)
