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
from jaxtext.samplers.sweep.settings import HYPERPRIOR_SHAPE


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


def draw_exposure(key: PRNGKeyArray, total_prior: Array, sizes: Array) -> Array:
    """The sum of -log q over the rows that have tokens."""
    shapes = jnp.stack([jnp.full(sizes.shape, total_prior), jnp.maximum(sizes, 1)])
    log_prior, log_tokens = log_gamma(key, shapes)
    return jnp.where(sizes > 0, jax.nn.softplus(log_tokens - log_prior), 0).sum()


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
) -> Float[Array, ""]:
    """A new prior count, shared by all words in all topics."""
    table_key, exposure_key, draw_key = jax.random.split(key, 3)
    tables = count_tables(table_key, counts.reshape(-1, 1), beta[None], num_tokens)[0]
    exposure = len(counts) * draw_exposure(exposure_key, len(counts) * beta, counts.sum(0))
    return conjugate_draw(draw_key, tables, exposure, centre)
