"""The move of the coefficients of covariates in the mixtures' prior, for either engine. Exact.

Row d has the prior ``alpha_k exp(x_d . c_k)``. Given the tables ``t_dk`` and the exposures ``e_d``
of ``sweep.priors``, the topics are independent Poisson regressions. Alpha's hyperprior is one more
row, with x = 0. With alpha integrated out, and T the sum of a topic's tables, c has the log density

    sum_d t_d x_d . c  -  T log sum_d e_d exp(x_d . c)  -  |c|^2 / (2 scale^2)

Its curvature is about T times the covariance of x over the tables. That does not depend on c, so it
can be the mass of a Hamiltonian move, which then needs no tuning. With many terms the mass is only
its diagonal, so that the cost stays linear in them.
"""

from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from jaxtext.samplers.sweep.settings import COEFFICIENT_SCALE

if TYPE_CHECKING:
    from jax import Array

ArrayT = TypeVar("ArrayT", np.ndarray, "Array")

MAX_CORRELATED_TERMS = 64
_LEAPFROG_STEPS = 3
# Keeps the mass positive definite in float32 where all of a topic's tables share one x.
_JITTER = 1e-4


class Regression(NamedTuple, Generic[ArrayT]):
    """What the move is given. All but the features may have a first axis of chains.

    Attributes:
        features: Rows x terms.
        tables: Topics x rows.
        exposures: 1 x rows.
        moments: Topics x terms x terms: the sum of ``x x'`` over the tables. None with more
            than ``MAX_CORRELATED_TERMS``.
    """

    features: ArrayT
    tables: ArrayT
    exposures: ArrayT
    moments: ArrayT | None


def move(
    xp: ModuleType,
    start: ArrayT,
    given: Regression[ArrayT],
    normals: ArrayT,
    uniforms: ArrayT,
    whole: Callable[[ArrayT], ArrayT] = lambda sums: sums,
) -> tuple[ArrayT, ArrayT]:
    """New coefficients, and given those the rate of each alpha's gamma, whose shape is T.

    Args:
        xp: ``numpy`` or ``jax.numpy``.
        start: Topics x terms.
        given: The regressions.
        normals: Topics x terms.
        uniforms: Topics x 2, for the size of the steps and for accepting them.
        whole: If other devices hold more of the rows, this adds their sums to these rows'.
    """
    features, tables, exposures, moments = given
    total, observed = whole(tables.sum(-1, keepdims=True)), whole(tables @ features)
    size, change = uniforms[..., :1], xp.zeros_like(start)
    if moments is None:
        squares = whole(tables @ features**2)
        mass = (1 + _JITTER) * squares - observed**2 / total + COEFFICIENT_SCALE**-2
        whitener, size = mass**-0.5, size * (MAX_CORRELATED_TERMS / features.shape[1]) ** 0.25
    else:
        identity = xp.eye(features.shape[1], dtype=features.dtype)
        mass = whole(moments) * (1 + _JITTER * identity) + identity / COEFFICIENT_SCALE**2
        mass -= observed[..., None] * (observed / total)[..., None, :]
        whitener = xp.linalg.inv(xp.linalg.cholesky(mass))

    def whitened(vectors: ArrayT, axis: int) -> ArrayT:
        """The whitener times each vector, or with an axis of -2, its transpose."""
        if moments is None:
            return whitener * vectors
        return (whitener * xp.expand_dims(vectors, -3 - axis)).sum(axis)

    def slope(change: ArrayT, weights: ArrayT) -> ArrayT:
        expected = total * whole(weights @ features) / whole(weights.sum(-1, keepdims=True))
        gradient = observed - expected - (start + change) / COEFFICIENT_SCALE**2
        return whitened(gradient, -1)

    first = exposures * xp.exp(start @ features.T)
    momentum = normals + size / 2 * slope(change, first)
    for step in range(1, _LEAPFROG_STEPS + 1):
        change = change + size * whitened(momentum, -2)
        growth = first * xp.expm1(change @ features.T)
        kick = size / 2 if step == _LEAPFROG_STEPS else size
        momentum = momentum + kick * slope(change, first + growth)

    # Working in differences keeps the digits that two large sums would lose.
    rate, rise = whole(first.sum(-1)), whole(growth.sum(-1))
    gain = change * (observed - (start + change / 2) / COEFFICIENT_SCALE**2)
    gain = (gain + (normals**2 - momentum**2) / 2).sum(-1) - total[..., 0] * xp.log1p(rise / rate)
    accepted = xp.isfinite(gain) & (xp.log1p(-uniforms[..., 1]) < gain)
    end = xp.where(accepted[..., None], start + change, start)
    return end, whole((exposures * xp.exp(end @ features.T)).sum(-1))


def log_coefficient_prior(coefficients: ArrayT) -> ArrayT:
    """The log density of each."""
    constant = float(np.log(2 * np.pi * COEFFICIENT_SCALE**2))
    return -((coefficients / COEFFICIENT_SCALE) ** 2 + constant) / 2
