"""Rising factorials and Dirichlet-multinomial terms that keep their digits in float32."""

import jax.numpy as jnp
from jax.scipy.special import entr
from jax.typing import ArrayLike
from jaxtyping import Array

_SHIFT = 6


def _stirling_tail(x: Array) -> Array:
    inverse = 1 / x
    square = inverse * inverse
    return inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)))


def log_rising(base: ArrayLike, count: ArrayLike) -> Array:
    """log Gamma(base + count) - log Gamma(base), for base > 0 and count >= 0.

    Subtracting two log gammas loses every digit when the base is large, so Stirling's series
    is subtracted term by term instead, after shifting the base to where the series converges.
    """
    dtype = jnp.result_type(base, count, 0.0)
    x, n = jnp.asarray(base, dtype), jnp.asarray(count, dtype)
    y = x + _SHIFT
    shifted = (y - 0.5) * jnp.log1p(n / y) + n * (jnp.log(y + n) - 1)
    shifted += _stirling_tail(y + n) - _stirling_tail(y)
    # Ratios are multiplied in pairs: few logs, and no overflow.
    ratios = [1 + n / (x + i) for i in range(_SHIFT)]
    return shifted - sum(jnp.log(ratios[i] * ratios[-1 - i]) for i in range(_SHIFT // 2))


def log_dirichlet_multinomial(counts: Array, prior: ArrayLike, axis: int = -1) -> Array:
    """The log probability of one sequence with these counts, its Dirichlet integrated out."""
    total = jnp.broadcast_to(prior, counts.shape).sum(axis)
    return log_rising(prior, counts).sum(axis) - log_rising(total, counts.sum(axis))


def effective_number(shares: Array) -> Array:
    """How many equal shares would have the entropy of these."""
    return jnp.exp(entr(shares).sum())
