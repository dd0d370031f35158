"""The sweep over token topics that LDA and its relatives share. Exact.

With z a token's topic, d its row, w its word and b the word's block, the lane sweep draws the
block masses ``m_k ~ Dirichlet(n_bk + beta_b)`` and then each token from

    p(z = k)  ∝  (n_dk + alpha_k) * m_bk * (n_wk + beta_w) / (n_bk + beta_b)

where counts leave the token out and ``beta_b`` is the block's sum of the word prior. A model may
give drawn mixtures ``theta_dk`` in place of the first factor. The fused sweep always draws them.
The blocked sweep, and any sweep of a share, draws the topics ``phi_wk`` in place of the others.
"""

from dataclasses import replace

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Integer, PRNGKeyArray

from jaxtext.ops.random import log_dirichlet, log_gamma, peaked
from jaxtext.samplers.sweep import scans
from jaxtext.samplers.sweep.cuda import fused
from jaxtext.samplers.sweep.lanes import SweepOrder
from jaxtext.samplers.sweep.priors import pseudo_table
from jaxtext.samplers.sweep.scans import Counts, pad
from jaxtext.samplers.sweep.settings import PseudoCounts, assignment_dtype
from jaxtext.samplers.sweep.shares import own_key, total


def tally(assignments: Integer[Array, " tokens"], layout: SweepOrder) -> Counts:
    """Put assignments in the layout's order and count them."""
    chex.assert_shape(assignments, (layout.num_tokens,))
    count = fused.count if layout.method == "fused" else scans.count
    counts = count(assignments[layout.tokens].astype(jnp.uint16), layout)
    return counts._replace(word=total(counts.word, layout.share))


def assignments_of(counts: Counts, layout: SweepOrder) -> Integer[Array, " tokens"]:
    """The topics in corpus order."""
    dtype = assignment_dtype(layout.num_topics)
    places = jnp.zeros(layout.num_tokens, dtype).at[layout.tokens]
    # A GPU sets bytes by compare-and-swap unless it is told that no two slots meet.
    return places.set(
        counts.topics.astype(dtype),
        mode="drop",
        unique_indices=layout.method == "fused",
        wrap_negative_indices=False,
    )


def sweep(
    key: PRNGKeyArray,
    counts: Counts,
    layout: SweepOrder,
    beta: Float[Array, ""] | Float[Array, "words topics"],
    *,
    alpha: Float[Array, " topics"] | Float[Array, "rows topics"] | None = None,
    theta: Float[Array, "rows topics"] | None = None,
    block_prior: Float[Array, "blocks topics"] | None = None,
) -> Counts:
    """Redraw every token's topic once.

    Args:
        key: The sweep's key.
        counts: The current topics and their tallies.
        layout: The order of the tokens, and the method.
        beta: The word prior.
        alpha: The prior of the rows' mixtures, which are then collapsed where the layout allows.
        theta: Instead of ``alpha``, drawn mixtures, each up to a factor.
        block_prior: With a matrix ``beta``, its sum over each block: see ``ops.sums``.
    """
    chex.assert_exactly_one_is_none(alpha, theta)
    chex.assert_shape(counts.word, (layout.num_words, layout.width))
    mass_key, theta_key, token_key = jax.random.split(key, 3)
    theta_key, token_key = own_key(theta_key, layout.share), own_key(token_key, layout.share)
    num_topics = layout.num_topics
    if alpha is not None and layout.method in ("blocked", "fused"):
        theta = peaked(log_gamma(theta_key, counts.row[:, :num_topics] + alpha))
    mixture, collapse = alpha if theta is None else theta, theta is None
    assert mixture is not None
    mixture = pad(mixture, layout)
    if layout.draws_topics:
        phi = peaked(log_dirichlet(mass_key, counts.word[:, :num_topics] + beta, axis=0))
        return _given_topics(token_key, counts, layout, mixture, pad(phi, layout), collapse)

    if block_prior is None:
        chex.assert_rank(beta, 0)
        block_prior = beta * jnp.bincount(layout.word_blocks, length=layout.num_blocks)[:, None]
    masses = pad(draw_masses(mass_key, counts.block[:, :num_topics], block_prior), layout)
    # No token reads a block without words, but its factor must stay finite.
    block_prior = jnp.where(block_prior > 0, block_prior, 1)
    if beta.ndim:
        beta, block_prior = pad(beta, layout, 1), pad(block_prior, layout, 1)
    if layout.method == "fused":
        return fused.sweep(token_key, counts, layout, masses, mixture, beta, block_prior)
    return scans.sweep_lanes(
        token_key, counts, layout, masses, mixture, beta, block_prior, collapse
    )


def _given_topics(
    key: PRNGKeyArray,
    counts: Counts,
    layout: SweepOrder,
    mixture: Array,
    phi: Float[Array, "words width"],
    collapse: bool,
) -> Counts:
    # A share counts only its changes, which are then added up.
    own = counts._replace(word=jnp.zeros_like(counts.word)) if layout.share else counts
    if layout.method == "fused":
        # With each word a block, the masses are the topics, and the words' priors have no part.
        size = layout.num_words
        by_word = replace(layout, word_blocks=jnp.arange(size), num_blocks=size)
        own, priors = own._replace(block=own.word), (jnp.ones(()), jnp.ones((size, 1)))
        new = fused.sweep(key, own, by_word, phi, mixture, *priors)._replace(block=counts.block)
    else:
        new = scans.sweep_blocked(key, own, layout, mixture, phi, collapse)
    return new._replace(word=counts.word + total(new.word, layout.share)) if layout.share else new


def word_priors(
    beta: Float[Array, ""], pseudo: PseudoCounts | None, layout: SweepOrder
) -> tuple[Array, Array | None]:
    """The ``beta`` and ``block_prior`` of ``sweep``, with any pseudo-counts added."""
    if pseudo is None:
        return beta, None
    added = pseudo_table(pseudo, (layout.num_words, layout.num_topics))
    if layout.draws_topics:
        return beta + added, None
    sizes = jnp.bincount(layout.word_blocks, length=layout.num_blocks)[:, None]
    by_block = jax.ops.segment_sum(added, layout.word_blocks, layout.num_blocks)
    return beta + added, beta * sizes + by_block


def draw_masses(
    key: PRNGKeyArray, counts: Int[Array, "blocks topics"], prior: Array
) -> Float[Array, "blocks topics"]:
    """Each topic's mass on each block, up to a factor for the block. Empty blocks take none."""
    has_words = prior > 0
    log_masses = log_gamma(key, counts + jnp.where(has_words, prior, 1))
    log_total = jax.nn.logsumexp(log_masses, axis=0, where=has_words)
    return peaked(log_masses - log_total)
