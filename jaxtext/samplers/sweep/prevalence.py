"""Covariates in the prior of the rows' mixtures, in the JAX engine. Exact: see ``regression``."""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice, Scalar
from jaxtext.ops.random import log_gamma
from jaxtext.samplers.kernel import Observation
from jaxtext.samplers.sweep import regression
from jaxtext.samplers.sweep.priors import cell_tables, draw_exposures
from jaxtext.samplers.sweep.settings import HYPERPRIOR_SHAPE

Alpha = Float[Array, " topics"]
Coefficients = Float[Array, "topics terms"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Covariates:
    """Each row's features, the centre of alpha's hyperprior, and the sweeps between updates."""

    features: Float[HostOrDevice, "rows terms"]
    centre: Scalar
    update_every: int = field(metadata={"static": True})

    @classmethod
    def of(cls, features: np.ndarray, centre: float, update_every: int) -> "Covariates":
        return cls(features, np.float32(centre), update_every)


def row_priors(
    alpha: Alpha, coefficients: Coefficients, covariates: Covariates
) -> Float[Array, "rows topics"]:
    return alpha * jnp.exp(jnp.matmul(covariates.features, coefficients.T, precision="highest"))


def update(
    key: PRNGKeyArray,
    alpha: Alpha,
    coefficients: Coefficients,
    covariates: Covariates,
    row_counts: Int[Array, "rows _width"],
    num_tokens: int,
    sweep: Array,
) -> tuple[Alpha, Coefficients]:
    """Redraw alpha and the coefficients when they are due, before any mixtures are drawn."""

    def redraw() -> tuple[Array, Array]:
        table_key, exposure_key, normal_key, uniform_key, alpha_key = jax.random.split(key, 5)
        counts, priors = row_counts[:, : len(alpha)], row_priors(alpha, coefficients, covariates)
        tables = cell_tables(table_key, counts, priors, num_tokens).T.astype(jnp.float32)
        tables = jnp.pad(tables, ((0, 0), (0, 1)), constant_values=HYPERPRIOR_SHAPE)
        exposures = draw_exposures(exposure_key, priors.sum(1), counts.sum(1))
        exposures = jnp.append(exposures, HYPERPRIOR_SHAPE / covariates.centre).astype(jnp.float32)
        features = jnp.pad(covariates.features, ((0, 1), (0, 0)))
        normals = jax.random.normal(normal_key, coefficients.shape, jnp.float32)
        uniforms = jax.random.uniform(uniform_key, (len(alpha), 2), jnp.float32)
        with jax.default_matmul_precision("highest"):
            moments = None
            if features.shape[1] <= regression.MAX_CORRELATED_TERMS:
                moments = jax.lax.map(lambda x: (tables * x) @ features, features.T).swapaxes(0, 1)
            given = regression.Regression(features, tables, exposures[None], moments)
            moved, rates = regression.move(jnp, coefficients, given, normals, uniforms)
        return (jnp.exp(log_gamma(alpha_key, tables.sum(1))) / rates).astype(alpha.dtype), moved

    due = (sweep + 1) % covariates.update_every == 0
    return jax.lax.cond(due, redraw, lambda: (alpha, coefficients))


def with_coefficients(seen: Observation, coefficients: Coefficients) -> Observation:
    """An observation of the topics, with the coefficients' part."""
    return Observation(
        jnp.append(seen.log_joint, regression.log_coefficient_prior(coefficients)),
        seen.traces | {"coefficient_norm": jnp.linalg.norm(coefficients)},
        seen.means | {"coefficients": coefficients, "coefficient_squares": coefficients**2},
    )
