"""The Normal approximation to the lead of one class over another."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxtext.error_rates import devices
from jaxtext.error_rates.result import ErrorRate, computed
from jaxtext.ops.classifier import TIE_TOLERANCE


@jax.jit
def log_normal_error(log_prior: Array, margins: Array, variances: Array) -> Array:
    """The error if each class's lead over the other is Normal, with these means and variances."""
    certain = jnp.where(jnp.abs(margins) <= TIE_TOLERANCE, 0.0, jnp.sign(margins) * jnp.inf)
    distances = jnp.where(variances > TIE_TOLERANCE**2, margins / jnp.sqrt(variances), certain)
    return jax.nn.logsumexp(log_prior + jax.scipy.special.log_ndtr(-distances))


@jax.jit
@jax.vmap
def _equation_5_7(phi: Float[Array, "2 words"], log_prior: Array, length: Array) -> Array:
    ratios = jnp.where(phi > 0, jnp.log(phi) - jnp.log(phi[::-1]), 0)
    divergence = (phi * ratios).sum(1)
    variances = (phi * (ratios - divergence[:, None]) ** 2).sum(1)
    margins = length * divergence + log_prior - log_prior[::-1]
    return log_normal_error(log_prior, margins, length * variances)


@devices.float64(host=True)
def normal_error(phi: np.ndarray, log_prior: np.ndarray, lengths: np.ndarray) -> ErrorRate:
    """The thesis's Eq 5.7 for two classes, at every setting."""
    stack, flat = phi.reshape(-1, *phi.shape[-2:]), lengths.ravel()
    if (one_sided := (stack[:, 0] > 0) != (stack[:, 1] > 0)).any():
        raise ValueError(
            f"The Normal approximation is undefined, since word {np.argwhere(one_sided)[0, 1]} has "
            "probability zero in only one class: use method='auto', or smooth phi."
        )
    logs = _equation_5_7(stack, np.tile(log_prior, (len(flat), 1)), flat)
    return computed(np.reshape(logs, lengths.shape), "normal")
