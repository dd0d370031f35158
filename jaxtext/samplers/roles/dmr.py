"""The moves of Dirichlet multinomial regression's coefficients lambda, for either engine.

Sentence s has the prior ``alpha * softmax(x_s . lambda)`` on its tokens' labels. With the mixtures
integrated out, lambda is either moved by Hamiltonian Monte Carlo, which is exact, or maximised as
in the thesis, which is stochastic EM and so approximate. Tables here are labels x sentences.
"""

from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from jaxtext.ops.arrays import HostOrDevice, Scalar
from jaxtext.ops.cpu.threads import serial_blas
from jaxtext.ops.tables import count_pairs
from jaxtext.samplers.roles.draws import Source, log_rising, namespace, softmax, standard
from jaxtext.samplers.sweep.regression import ArrayT

UPDATE_EVERY = 10
_LEAPFROG_STEPS = 5
_OPTIMISER_STEPS = 6
_FIRST_OPTIMISER_STEPS = 150
_MOMENTUM = 0.8


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Regression:
    """``whitener`` maps coordinates in which no curvature exceeds 1 to lambda."""

    features: Float[HostOrDevice, "features sentences"]
    alpha: Scalar
    scale: Scalar
    whitener: Float[HostOrDevice, "features features"]
    exact: bool = field(metadata={"static": True})


def regression(
    features: np.ndarray, lengths: np.ndarray, alpha: float, scale: float, exact: bool
) -> Regression:
    """The whitener follows Böhning's bound: a token adds at most 1/2 to a softmax's curvature."""
    bound = (features.T * lengths) @ features / 2 + np.eye(features.shape[1]) / scale**2
    whitener = np.linalg.inv(np.linalg.cholesky(bound)).T.astype(np.float32)
    rows = np.ascontiguousarray(features.T, np.float32)
    return Regression(rows, np.float32(alpha), np.float32(scale), whitener, exact)


def _product(left: HostOrDevice, right: HostOrDevice) -> Any:
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        with serial_blas():
            return left @ right
    # For a GPU, XLA fails to compile a true product of such thin matrices beside the softmax.
    return (left[..., None] * right).sum(-2)


def label_priors(coefficients: ArrayT, given: Regression) -> ArrayT:
    return given.alpha * softmax(_product(coefficients.mT, given.features), -2)


def log_prior(coefficients: ArrayT, given: Regression) -> ArrayT:
    """The log density of each label's coefficients."""
    constant = namespace(coefficients).log(2 * np.pi * given.scale**2)
    return -((coefficients / given.scale) ** 2 + constant).sum(-2) / 2


def _slope(coefficients: ArrayT, counts: ArrayT, given: Regression) -> ArrayT:
    """The gradient of the log joint, whitened.

    Two terms of digamma's series put it within 0.3%, and the Metropolis test needs no more.
    """
    prior = label_priors(coefficients, given)
    low, high = prior + 0.5, prior + namespace(prior).maximum(counts, 1) - 0.5
    digammas = namespace(prior).log(high / low) + (1 / high**2 - 1 / low**2) / 24
    gains = (counts > 0) + prior * digammas
    gains -= prior * (gains.sum(-2, keepdims=True) / given.alpha)
    gradient = _product(given.features, gains.mT) - coefficients / given.scale**2
    return _product(given.whitener.T, gradient)


def maximise(coefficients: ArrayT, counts: ArrayT, given: Regression, num_steps: int) -> ArrayT:
    """Climb towards the mode, with Nesterov's momentum."""
    speed = 0 * coefficients
    for _ in range(num_steps):
        slope = _slope(coefficients, counts, given)
        speed = slope + _MOMENTUM * speed
        coefficients = coefficients + _product(given.whitener, slope + _MOMENTUM * speed)
    return coefficients


def first_coefficients(
    sentences: np.ndarray, labels: np.ndarray, num_labels: int, given: Regression
) -> np.ndarray:
    """The best lambda for these labels of the tokens."""
    counts = count_pairs(labels, sentences, (num_labels, given.features.shape[1])).astype("f4")
    zero = np.zeros((len(given.features), num_labels), np.float32)
    return maximise(zero, counts, given, _FIRST_OPTIMISER_STEPS)


def update(source: Source, start: ArrayT, counts: ArrayT, given: Regression) -> ArrayT:
    """If it is exact, one Hamiltonian move, with a random step size in place of tuning."""
    xp = namespace(start)
    if not given.exact:
        return maximise(start, counts, given, _OPTIMISER_STEPS)
    sources = jax.random.split(source) if isinstance(source, jax.Array) else (source, source)
    first = standard(sources[0], "normal", *start.shape[-2:]).astype(np.float32)
    size, test = xp.moveaxis(standard(sources[1], "uniform", 2, 1, 1), -3, 0)
    size, end = (0.1 + 0.9 * size).astype(np.float32), start
    # With the half steps on the momentum, a move in from far out loses energy and is accepted.
    momentum = first + size / 2 * _slope(start, counts, given)
    for left in reversed(range(_LEAPFROG_STEPS)):
        end = end + size * _product(given.whitener, momentum)
        momentum = momentum + (size if left else size / 2) * _slope(end, counts, given)
    # Subtracting term by term keeps the digits that two large sums would lose.
    after, before = (log_rising(label_priors(x, given), counts) for x in (end, start))
    energy = (end**2 - start**2) / given.scale**2 + momentum**2 - first**2
    gain = (after - before).sum((-2, -1), keepdims=True) - energy.sum((-2, -1), keepdims=True) / 2
    return xp.where(xp.log1p(-test) < gain, end, start)
