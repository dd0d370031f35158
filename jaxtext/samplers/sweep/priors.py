"""Gibbs updates of Dirichlet priors, with the Dirichlet draws integrated out. Exact.

Each prior count has the hyperprior Gamma(2, rate 2 / centre). Given the number of tables t in
each cell's Chinese restaurant, and q ~ Beta(prior total, tokens) for each row, its conditional
is again a gamma (Teh and others, 2006, appendix A). So all topics move at once, and no large
log gammas are subtracted in float32.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import Carry, Scalar
from jaxtext.ops.cuda import draws as cuda
from jaxtext.ops.random import log_gamma
from jaxtext.samplers.sweep.settings import HYPERPRIOR_SHAPE, PseudoCounts
from jaxtext.samplers.sweep.shares import Share, column_totals, own_key, total

_MANY_TOKENS = 2**22


def log_hyperprior(value: Array, centre: Scalar) -> Array:
    """The hyperprior's log density, summed."""
    return jax.scipy.stats.gamma.logpdf(
        value, HYPERPRIOR_SHAPE, scale=centre / HYPERPRIOR_SHAPE
    ).sum()


def count_tables(key: PRNGKeyArray, counts: Array, prior: Array, num_tokens: int | None) -> Array:
    """Tables opened in each column: a cell's token j, from 0, opens one with odds prior : j.

    ``num_tokens`` is at least the counts' sum, or None if those are more than this device's own.
    """
    if cuda.usable():
        return cuda.tables(key, counts, prior).sum(0)
    # Jumps take memory by the cell, and the way below by the token.
    if num_tokens is None or num_tokens > max(_MANY_TOKENS, 4 * counts.size):
        return _tables_by_jumps(key, counts, prior).sum(0)
    cells = counts.ravel()
    cell = jnp.repeat(jnp.arange(cells.size), cells, total_repeat_length=num_tokens)
    rank = jnp.arange(num_tokens) - (jnp.cumsum(cells) - cells)[cell]
    column = cell % counts.shape[1]
    weight = prior[column]
    opens = (rank == 0) | (jax.random.uniform(key, (num_tokens,)) * (weight + rank) < weight)
    opens &= jnp.arange(num_tokens) < cells.sum()
    return jnp.zeros(counts.shape[1], jnp.int32).at[column].add(opens.astype(jnp.int32))


def _tables_by_jumps(key: PRNGKeyArray, counts: Array, prior: Array) -> Array:
    """As ``tables`` in draws.cu, in time that is logarithmic in the counts."""

    def jump(carry: Carry) -> Carry:
        key, seated, opened = carry
        key, own = jax.random.split(key)
        wait, chance = jax.random.uniform(own, (2, *counts.shape), jnp.float32)
        gap = -jnp.log1p(-wait) / jnp.log1p(prior / seated)
        inside = gap < counts - seated
        candidate = jnp.where(inside, seated + gap.astype(jnp.int32), counts)
        opens = inside & (chance * (prior + candidate) < prior + seated)
        return key, candidate + inside, opened + opens

    first: Carry = key, jnp.minimum(counts, 1), jnp.minimum(counts, 1)
    return jax.lax.while_loop(lambda x: (x[1] < counts).any(), jump, first)[2]


def cell_tables(key: PRNGKeyArray, counts: Array, priors: Array, num_tokens: int | None) -> Array:
    """The tables of each cell, under a prior count of its own."""
    tables = count_tables(key, counts.reshape(1, -1), priors.ravel(), num_tokens)
    return tables.reshape(counts.shape)


def draw_exposures(key: PRNGKeyArray, total_prior: Array, sizes: Array) -> Array:
    """Each row's -log q, or 0 if it has no tokens."""
    shapes = jnp.stack([jnp.full(sizes.shape, total_prior), jnp.maximum(sizes, 1)])
    log_prior, log_tokens = log_gamma(key, shapes)
    return jnp.where(sizes > 0, jax.nn.softplus(log_tokens - log_prior), 0)


def draw_exposure(key: PRNGKeyArray, total_prior: Array, sizes: Array) -> Array:
    return draw_exposures(key, total_prior, sizes).sum()


def pseudo_table(pseudo: PseudoCounts, shape: tuple[int, ...]) -> Int[Array, "words _topics"]:
    return jnp.zeros(shape, jnp.int32).at[pseudo.words, pseudo.topics].add(pseudo.counts)


def conjugate_draw(key: PRNGKeyArray, tables: Array, exposure: Array, centre: Scalar) -> Array:
    draw = jnp.exp(log_gamma(key, HYPERPRIOR_SHAPE + tables))
    return (draw / (HYPERPRIOR_SHAPE / centre + exposure)).astype(centre.dtype)


def redraw_alpha(
    key: PRNGKeyArray,
    counts: Int[Array, "mixtures topics"],
    alpha: Float[Array, " topics"],
    centre: Scalar,
    num_tokens: int | None,
    share: Share | None = None,
) -> Float[Array, " topics"]:
    """A new prior count for each topic in the rows' mixtures, which may be a ``share`` of them."""
    table_key, exposure_key, draw_key = jax.random.split(key, 3)
    tables = count_tables(own_key(table_key, share), counts, alpha, num_tokens).astype(jnp.float32)
    exposure = draw_exposure(own_key(exposure_key, share), alpha.sum(), counts.sum(1))
    return conjugate_draw(draw_key, total(tables, share), total(exposure, share), centre)


def redraw_beta(
    key: PRNGKeyArray,
    counts: Int[Array, "words topics"],
    beta: Float[Array, ""],
    centre: Scalar,
    num_tokens: int | None,
    pseudo: PseudoCounts | None = None,
) -> Float[Array, ""]:
    """A new prior count, shared by all words in all topics."""
    table_key, exposure_key, draw_key = jax.random.split(key, 3)
    total_prior, plain, taken = len(counts) * beta, counts, jnp.float32(0)
    if pseudo is not None:
        table_key, cell_key, share_key = jax.random.split(table_key, 3)
        cells, priors = (pseudo.words, pseudo.topics), beta + pseudo.counts
        shared = cell_tables(cell_key, counts[cells], priors, num_tokens)
        # Where a pseudo-count shares the cell, a table is beta's with odds beta : pseudo-count.
        taken = jax.random.binomial(share_key, shared, beta / priors, dtype=jnp.float32).sum()
        total_prior += pseudo_table(pseudo, counts.shape).sum(0)
        plain = counts.at[cells].set(0)
    tables = taken + count_tables(table_key, plain.reshape(-1, 1), beta[None], num_tokens)[0]
    sizes = column_totals(counts, wide=num_tokens is None)
    exposure = len(counts) * draw_exposure(exposure_key, total_prior, sizes)
    return conjugate_draw(draw_key, tables, exposure, centre)
