"""Gamma draws and table counts in one launch each."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray
from scipy import special

from jaxtext.ops.cuda import checks
from jaxtext.ops.cuda.launch import Entry, launch, seed_of

_FILE = Path(__file__).with_name("draws.cu")
LOG_GAMMA, TABLES = Entry(_FILE, "log_gamma", 256), Entry(_FILE, "tables", 256)
_CHECK_DRAWS = 2**15


def usable() -> bool:
    return checks.passes("gamma draws", _check)


def log_gamma(key: PRNGKeyArray, shape: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
    """The logs of independent Gamma(shape, 1) draws, in float32. Exact."""
    values = jnp.asarray(shape, jnp.float32)
    return launch(LOG_GAMMA, values.size, [values.size, 1], [], [seed_of(key)], [values])[0]


def tables(
    key: PRNGKeyArray, counts: Int[Array, "rows columns"], prior: Float[Array, " columns"]
) -> Int[Array, "rows columns"]:
    """The tables that each cell's tokens open in a Chinese restaurant. Exact."""
    inputs, sizes = [seed_of(key), prior.astype(jnp.float32)], [counts.size, counts.shape[1]]
    return launch(TABLES, counts.size, sizes, [], inputs, [counts.astype(jnp.int32)])[0]


def _check() -> None:
    """Hold two chains' draws against their distributions, in float64."""
    shapes, counts = np.array([0.05, 0.7, 1.5, 3000]), np.array([5000, 40, 2, 300])

    def draw(key: PRNGKeyArray) -> tuple[Array, Array]:
        rows = _CHECK_DRAWS // 2, 1
        opened = tables(key, jnp.tile(counts, rows), jnp.asarray(shapes))
        return log_gamma(key, jnp.tile(shapes, rows)), opened

    drawn = jax.jit(jax.vmap(draw))(jax.random.split(jax.random.key(0)))
    logs, opened = (np.asarray(array, float).reshape(_CHECK_DRAWS, -1) for array in drawn)
    # Chance alone breaks these limits less than once in 100,000 seeds.
    ranks = np.sort(special.gammainc(shapes, np.exp(logs)), axis=0)
    distance = np.abs(ranks.T - np.linspace(0, 1, _CHECK_DRAWS)).max()
    if not distance < 2.7 / np.sqrt(_CHECK_DRAWS):
        raise ArithmeticError(f"its draws miss the gamma distribution by {distance:.2g}")
    for column, prior, count in zip(opened.T, shapes, counts, strict=True):
        chances = prior / (prior + np.arange(count))
        error = np.sqrt(chances @ (1 - chances) / _CHECK_DRAWS)
        if not abs(column.mean() - chances.sum()) < 5 * error:
            raise ArithmeticError(f"it opens {column.mean():.3f} tables, not {chances.sum():.3f}")
