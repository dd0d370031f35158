"""The groups of sentences that share a mixture of labels, and what role models record."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice
from jaxtext.ops.random import log_gamma
from jaxtext.ops.special import effective_number, log_dirichlet_multinomial
from jaxtext.samplers.kernel import Observation
from jaxtext.samplers.sweep.topic_priors import posterior_mean


class Groups(NamedTuple):
    """Each group's prior, and each sentence's group: None if every sentence is its own."""

    prior: Float[HostOrDevice, "groups labels"]
    members: Int[HostOrDevice, " sentences"] | None

    def pool(self, counts: Int[Array, "sentences labels"]) -> Int[Array, "groups labels"]:
        """Sentences' counts, summed by group."""
        if self.members is None:
            return counts
        return jax.ops.segment_sum(counts, self.members, len(self.prior))

    def spread(self, rows: Float[Array, "groups labels"]) -> Float[Array, "sentences labels"]:
        """Groups' rows, one for each sentence."""
        return rows if self.members is None else rows[self.members]

    def prior_means(self) -> Float[Array, "sentences labels"]:
        return self.spread(jnp.divide(self.prior, self.prior.sum(1, keepdims=True)))

    def shapes(self, counts: Array) -> Float[Array, "groups labels"]:
        """The Dirichlet parameters of each group's mixture theta, given the sentences' counts."""
        return self.pool(counts) + self.prior


def even_size(size: int) -> int:
    """A size that XLA can share evenly among CPU threads; it vectorises no other loop."""
    return size if size < 1024 else size + -size % 512


def log_dirichlets(key: PRNGKeyArray, *shapes: Array) -> list[Array]:
    """The logs of a Dirichlet draw for each row of each table.

    The gamma sampler is slow to compile, so one call serves them all.
    """
    flat = jnp.concatenate([table.ravel() for table in shapes])
    draws = log_gamma(key, jnp.pad(flat, (0, even_size(flat.size) - flat.size), constant_values=1))
    parts = jnp.split(draws, np.cumsum([table.size for table in shapes]))[:-1]
    return [jax.nn.log_softmax(p.reshape(t.shape)) for p, t in zip(parts, shapes, strict=True)]


def observe_labels(
    groups: Groups, sentence_counts: Array, word_counts: Array, word_prior: HostOrDevice
) -> Observation:
    """The terms, traces and means of the labels' part of a model."""
    group_counts = groups.pool(sentence_counts)
    terms = [
        log_dirichlet_multinomial(group_counts, groups.prior),
        log_dirichlet_multinomial(word_counts.T, word_prior.T),
    ]
    shares = posterior_mean(sentence_counts.sum(0), jnp.float32(1))
    traces = {"effective_labels": effective_number(shares)}
    means = {"label_word": posterior_mean(word_counts.T, word_prior.T)}
    if groups.members is not None:
        means["group_label"] = posterior_mean(group_counts, groups.prior)
    return Observation(jnp.concatenate(terms), traces, means)
