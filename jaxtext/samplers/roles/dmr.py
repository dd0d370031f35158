"""Sampling for Dirichlet multinomial regression on sentences.

Sentence s has the prior ``alpha * softmax(x_s . lambda)`` on its tokens' labels. With the mixtures
integrated out, lambda is either moved by Hamiltonian Monte Carlo, which is exact, or maximised
with optax as in the thesis, which is stochastic EM and so approximate.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice, Scalar
from jaxtext.ops.special import log_rising
from jaxtext.samplers.kernel import Draw, Kernel, Observation
from jaxtext.samplers.roles import role_tokens
from jaxtext.samplers.roles.groups import Groups, log_dirichlets, observe_labels

UPDATE_EVERY = 10
_LEAPFROG_STEPS = 5
_OPTIMISER_STEPS = 6
_FIRST_OPTIMISER_STEPS = 150

Coefficients = Float[Array, "features labels"]
LabelCounts = Int[Array, "sentences labels"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Data:
    """``whitener`` maps coordinates in which no curvature exceeds 1 to lambda."""

    layout: role_tokens.RoleTokens
    word_prior: Float[HostOrDevice, "words labels"]
    features: Float[HostOrDevice, "sentences features"]
    alpha: Scalar
    scale: Scalar
    whitener: Float[HostOrDevice, "features features"]
    exact: bool = field(metadata={"static": True})


def whitener(features: np.ndarray, lengths: np.ndarray, scale: float) -> np.ndarray:
    """From Böhning's bound: a token adds at most 1/2 to the curvature of a softmax."""
    bound = (features.T * lengths) @ features / 2 + np.eye(features.shape[1]) / scale**2
    return np.linalg.inv(np.linalg.cholesky(bound)).T.astype(np.float32)


def _product(left: HostOrDevice, right: Array) -> Array:
    return jnp.matmul(left, right, precision="highest")


def _groups(coefficients: Array, data: Data) -> Groups:
    return Groups(data.alpha * jax.nn.softmax(_product(data.features, coefficients)), None)


def _terms(coefficients: Array, counts: Array, data: Data) -> Array:
    """The terms of the log joint that involve lambda."""
    sentences = log_rising(_groups(coefficients, data).prior, counts).sum(1)
    return jnp.append(sentences, -jnp.square(coefficients / data.scale).sum() / 2)


def _slope(counts: Array, data: Data) -> Callable[[Array], Array]:
    gradient = jax.grad(lambda coefficients: _terms(coefficients, counts, data).sum())
    return lambda coefficients: _product(data.whitener.T, gradient(coefficients))


def maximise(start: Coefficients, counts: LabelCounts, data: Data, num_steps: int) -> Coefficients:
    """Climb towards the mode of lambda given the sentences' label counts."""
    optimiser, slope = optax.sgd(1.0, momentum=0.8, nesterov=True), _slope(counts, data)

    def climb(_: Array, carry: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        coefficients, memory = carry
        update, memory = optimiser.update(-slope(coefficients), memory)
        return coefficients + _product(data.whitener, jnp.asarray(update)), memory

    return jax.lax.fori_loop(0, num_steps, climb, (start, optimiser.init(start)))[0]


def resample(
    key: PRNGKeyArray, start: Coefficients, counts: LabelCounts, data: Data
) -> Coefficients:
    """One Hamiltonian move of lambda, with a random step size in place of tuning."""
    momentum_key, size_key, accept_key = jax.random.split(key, 3)
    slope = _slope(counts, data)
    momentum = jax.random.normal(momentum_key, start.shape, start.dtype)
    size = jax.random.uniform(size_key, (), start.dtype, 0.1, 1.0)

    # With the half steps on the momentum, a move in from far out loses energy and is accepted.
    def leap(number: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        position, momentum = carry
        position += (number > 0) * size * _product(data.whitener, momentum)
        is_end = (number == 0) | (number == _LEAPFROG_STEPS)
        return position, momentum + jnp.where(is_end, size / 2, size) * slope(position)

    end, last_momentum = jax.lax.fori_loop(0, _LEAPFROG_STEPS + 1, leap, (start, momentum))
    # Subtracting term by term keeps the digits that two large sums would lose.
    gain = (_terms(end, counts, data) - _terms(start, counts, data)).sum()
    gain += (jnp.square(momentum) - jnp.square(last_momentum)).sum() / 2
    return jnp.where(-jax.random.exponential(accept_key) < gain, end, start)


def init(key: PRNGKeyArray, data: Data) -> Draw:
    """Labels from the word prior, and the best lambda for them."""
    layout, prior = data.layout, data.word_prior
    zero = jnp.zeros((data.features.shape[1], layout.num_labels), jnp.float32)
    z = role_tokens.from_prior(key, layout, prior, _groups(zero, data).prior)
    counts = role_tokens.tally(z, layout, prior).sentence
    return {"assignments": z, "coefficients": maximise(zero, counts, data, _FIRST_OPTIMISER_STEPS)}


def step(key: PRNGKeyArray, state: Draw, data: Data, sweep: Array) -> Draw:
    """Update lambda when it is due; draw each sentence's mixture, then every token's label."""
    lambda_key, theta_key, token_key = jax.random.split(key, 3)
    z, layout, prior = state["assignments"], data.layout, data.word_prior
    counts = role_tokens.tally(z, layout, prior)

    def update(coefficients: Array) -> Array:
        if data.exact:
            return resample(lambda_key, coefficients, counts.sentence, data)
        return maximise(coefficients, counts.sentence, data, _OPTIMISER_STEPS)

    due = sweep % UPDATE_EVERY == 0
    coefficients = jax.lax.cond(due, update, lambda same: same, state["coefficients"])
    blocks = role_tokens.block_shapes(counts.word, layout, prior)
    drawn = log_dirichlets(theta_key, blocks, _groups(coefficients, data).shapes(counts.sentence))
    z = role_tokens.sweep(token_key, z, counts.word, layout, prior, *drawn)
    return {"assignments": z, "coefficients": coefficients}


def observe(state: Draw, data: Data) -> Observation:
    coefficients = state["coefficients"]
    counts = role_tokens.tally(state["assignments"], data.layout, data.word_prior)
    seen = observe_labels(_groups(coefficients, data), *counts, data.word_prior)
    log_prior = jax.scipy.stats.norm.logpdf(coefficients, scale=data.scale).sum(0)
    return Observation(
        jnp.concatenate([seen.log_joint, log_prior]),
        seen.traces | {"coefficient_norm": jnp.linalg.norm(coefficients)},
        seen.means | {"coefficients": coefficients},
    )


KERNEL = Kernel(step, observe)
