"""Gibbs updates of Dirichlet priors, with the Dirichlet draws integrated out. Exact.

Each prior count has the hyperprior Gamma(2, rate 2 / centre). Given the number of tables t in
each cell's Chinese restaurant, and q ~ Beta(prior total, tokens) for each row, its conditional
is again a gamma (Teh and others, 2006, appendix A). So all topics move at once, and no large
log gammas are subtracted in float32.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import Scalar
from jaxtext.ops.cuda import draws as cuda
from jaxtext.ops.random import log_gamma
from jaxtext.samplers.sweep.settings import HYPERPRIOR_SHAPE, PseudoCounts


def log_hyperprior(value: Array, centre: Scalar) -> Array:
    """The hyperprior's log density, summed."""
    return jax.scipy.stats.gamma.logpdf(
        value, HYPERPRIOR_SHAPE, scale=centre / HYPERPRIOR_SHAPE
    ).sum()


def count_tables(key: PRNGKeyArray, counts: Array, prior: Array, num_tokens: int) -> Array:
    """Tables opened in each column: a cell's token j, from 0, opens one with odds prior : j."""
    if cuda.usable():
        return cuda.tables(key, counts, prior).sum(0)
    cells = counts.ravel()
    cell = jnp.repeat(jnp.arange(cells.size), cells, total_repeat_length=num_tokens)
    rank = jnp.arange(num_tokens) - (jnp.cumsum(cells) - cells)[cell]
    column = cell % counts.shape[1]
    weight = prior[column]
    opens = (rank == 0) | (jax.random.uniform(key, (num_tokens,)) * (weight + rank) < weight)
    return jnp.zeros(counts.shape[1], jnp.int32).at[column].add(opens.astype(jnp.int32))


def cell_tables(key: PRNGKeyArray, counts: Array, priors: Array, num_tokens: int) -> Array:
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
    num_tokens: int,
) -> Float[Array, " topics"]:
    """A new prior count for each topic in the rows' mixtures."""
    table_key, exposure_key, draw_key = jax.random.split(key, 3)
    tables = count_tables(table_key, counts, alpha, num_tokens)
    exposure = draw_exposure(exposure_key, alpha.sum(), counts.sum(1))
    return conjugate_draw(draw_key, tables, exposure, centre)


def redraw_beta(
    key: PRNGKeyArray,
    counts: Int[Array, "words topics"],
    beta: Float[Array, ""],
    centre: Scalar,
    num_tokens: int,
    pseudo: PseudoCounts | None = None,
) -> Float[Array, ""]:
    """A new prior count, shared by all words in all topics."""
    table_key, exposure_key, draw_key = jax.random.split(key, 3)
    total_prior = len(counts) * beta
    if pseudo is None:
        tables = count_tables(table_key, counts.reshape(-1, 1), beta[None], num_tokens)[0]
    else:
        table_key, share_key = jax.random.split(table_key)
        added = pseudo_table(pseudo, counts.shape)
        cells = cell_tables(table_key, counts, beta + added, num_tokens)
        # Where a pseudo-count shares the cell, a table is beta's with odds beta : pseudo-count.
        shared, chances = cells[pseudo.words, pseudo.topics], beta / (beta + pseudo.counts)
        own = jax.random.binomial(share_key, shared, chances, dtype=jnp.float32)
        tables, total_prior = cells.sum() - shared.sum() + own.sum(), total_prior + added.sum(0)
    exposure = len(counts) * draw_exposure(exposure_key, total_prior, counts.sum(0))
    return conjugate_draw(draw_key, tables, exposure, centre)
