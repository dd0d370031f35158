"""The priors, and the recorded quantities, that LDA and Author-Topic share."""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice, Scalar, in_pieces
from jaxtext.ops.special import effective_number, log_dirichlet_multinomial, log_rising
from jaxtext.samplers.kernel import Observation
from jaxtext.samplers.sweep.lanes import SweepOrder
from jaxtext.samplers.sweep.priors import log_hyperprior, pseudo_table, redraw_alpha, redraw_beta
from jaxtext.samplers.sweep.settings import PseudoCounts
from jaxtext.samplers.sweep.shares import column_totals, total


class Priors(NamedTuple):
    """One chain's current priors."""

    alpha: Float[Array, " topics"]
    beta: Float[Array, ""]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Hyperpriors:
    """The centre of each hyperprior, or None for a fixed prior, and the sweeps between updates."""

    alpha: Scalar | None
    beta: Scalar | None
    update_every: int = field(metadata={"static": True})

    @classmethod
    def of(cls, alpha: float | None, beta: float | None, update_every: int) -> "Hyperpriors":
        centres = [None if centre is None else np.float32(centre) for centre in (alpha, beta)]
        return cls(centres[0], centres[1], update_every)


def update_priors(
    key: PRNGKeyArray,
    priors: Priors,
    hyperpriors: Hyperpriors,
    mixture_counts: Int[Array, "mixtures _width"] | None,
    word_counts: Int[Array, "words width"],
    layout: SweepOrder,
    sweep: Array,
    pseudo: PseudoCounts | None = None,
    by_row: bool = True,
) -> Priors:
    """Redraw the priors on the sweeps when they are due. Exact.

    Call it before drawing anything that the update integrates out: mixtures, topics or masses.
    Without ``mixture_counts``, alpha is left to another update. Unless they are ``by_row`` of the
    layout, they are the whole corpus's, as the words' counts are.
    """
    if not hyperpriors.update_every:
        return priors
    size, num_tokens = len(priors.alpha), None if layout.share else layout.num_tokens
    scope = (layout.num_tokens, layout.share) if by_row else (num_tokens, None)

    def redraw() -> Priors:
        alpha_key, beta_key = jax.random.split(key)
        (alpha, beta), words = priors, word_counts[:, :size]
        if mixture_counts is not None and hyperpriors.alpha is not None:
            rows = mixture_counts[:, :size]
            alpha = redraw_alpha(alpha_key, rows, alpha, hyperpriors.alpha, *scope)
        if hyperpriors.beta is not None:
            beta = redraw_beta(beta_key, words, beta, hyperpriors.beta, num_tokens, pseudo)
        return Priors(alpha, beta)

    return jax.lax.cond((sweep + 1) % hyperpriors.update_every == 0, redraw, lambda: priors)


def posterior_mean(counts: HostOrDevice, prior: HostOrDevice) -> Array:
    """The mean of each row's Dirichlet."""
    smoothed = jnp.add(counts, prior)
    return smoothed / smoothed.sum(-1, keepdims=True)


def mean_mixtures(counts: Array, alpha: Array) -> Array:
    """``posterior_mean`` for a table that may be tall, and padded beyond the topics."""
    if alpha.ndim > 1:
        return posterior_mean(counts[:, : alpha.shape[1]], alpha)
    return in_pieces(lambda rows: posterior_mean(rows[:, : len(alpha)], alpha), counts)


def observe_topics(
    priors: Priors,
    hyperpriors: Hyperpriors,
    mixture_counts: Int[Array, "mixtures _width"],
    word_counts: Int[Array, "words width"],
    layout: SweepOrder,
    pseudo: PseudoCounts | None = None,
    row_priors: Float[Array, "mixtures topics"] | None = None,
    by_row: bool = True,
) -> Observation:
    """The log joint, traces and means that do not depend on who owns the mixtures.

    ``row_priors`` take the place of alpha. ``by_row`` is as in ``update_priors``.
    """
    size = len(priors.alpha)
    words = word_counts[:, :size]
    share = layout.share if by_row else None
    num_mixtures = share.num_docs if share else len(mixture_counts)
    totals, word_prior = column_totals(words, wide=bool(layout.share)), len(words) * priors.beta
    alpha, beta = priors.alpha if row_priors is None else row_priors, priors.beta
    padded_beta = beta
    if pseudo is not None:
        added = pseudo_table(pseudo, word_counts.shape)
        padded_beta, word_prior = beta + added, word_prior + added.sum(0)[:size]
        beta = padded_beta[:, :size]

    def summarise(rows: Array) -> tuple[Array, Array]:
        rows = rows[:, :size]
        return log_dirichlet_multinomial(rows, alpha), (rows > 0).sum(1)

    whole = row_priors is not None
    log_rows, used = summarise(mixture_counts) if whole else in_pieces(summarise, mixture_counts)
    # Padding adds 0. Without it, XLA keeps six more tables of this size on a GPU.
    log_words = log_rising(padded_beta, word_counts).sum(1)
    terms = [total(log_rows, share), log_words, -log_rising(word_prior, totals)]
    shares = posterior_mean(totals, jnp.float32(0))
    traces = {
        "effective_topics": effective_number(shares),
        "topics_per_mixture": total(used.sum() / float(num_mixtures), share),
    }
    if hyperpriors.alpha is not None:
        traces["alpha_sum"] = priors.alpha.sum()
        terms.append(log_hyperprior(priors.alpha, hyperpriors.alpha)[None])
    if hyperpriors.beta is not None:
        traces["beta"] = priors.beta
        terms.append(log_hyperprior(priors.beta, hyperpriors.beta)[None])
    means = {"topic_word": ((words + beta) / (totals + word_prior)).T, "topic_share": shares}
    return Observation(jnp.concatenate(terms), traces, means | priors._asdict())
