"""The Bayes error of two multinomial classes as a contour integral.

With a and b the word probabilities of the classes, restricted to words possible in both, let
G(z) = prior1^(1-z) prior2^z (sum_w a^(1-z) b^z)^L. For any s in (0, 1) the error is

    (1/pi) integral over omega > 0 of Re[G(z) / (z (1 - z))],    z = s + i omega.

Few, or evenly spaced, likelihood ratios make the integrand recur for ever. So it is evaluated far
past its first decay, at all nodes at once by FFT, and tapered. A tie leaves a tail in 1/omega,
which extrapolation from two tapers removes.
"""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxtext.error_rates import devices
from jaxtext.error_rates.inputs import Problem
from jaxtext.error_rates.result import ErrorRate, computed
from jaxtext.ops.classifier import log_sum

_NODES = (2**12, 2**14, 2**16, 2**18, 2**20, 2**22)
# Recurrences past this frequency add under 1e-7 of the value.
_REACH = 3000.0
_TOLERANCE = 2e-8
_TAYLOR_TERMS = 17
_LOG_ALIASING = -40.0
_MAX_ATOMS = 1024
_FIXED_POINT = 2.0**62


def _split(logs: Float[Array, "2 words"]) -> tuple[Array, Array]:
    """log a and log(b / a), over the words possible in both classes."""
    shared = jnp.isfinite(logs).all(0)
    return jnp.where(shared, logs[0], -jnp.inf), jnp.where(shared, logs[1] - logs[0], 0.0)


def _log_g(s: Array, logs: Array, log_prior: Array, length: Array) -> Array:
    base, ratio = _split(logs)
    return (1 - s) * log_prior[0] + s * log_prior[1] + length * jax.nn.logsumexp(base + s * ratio)


def best_tilt(logs: Array, log_prior: Array, length: Array, steps: int) -> tuple[Array, Array]:
    """The s that minimises G(s) / (s (1 - s)), by bisection of its logit, and log G(s)."""
    base, ratio = _split(logs)

    def halve(step: Array, logit: Array) -> Array:
        s = jax.nn.sigmoid(logit)
        slope = log_prior[1] - log_prior[0] + length * jax.nn.softmax(base + s * ratio) @ ratio
        return logit - jnp.where(slope - 1 / s + 1 / (1 - s) > 0, 12.0, -12.0) * 0.5**step

    s = jax.nn.sigmoid(jax.lax.fori_loop(0, steps, halve, jnp.zeros(())))
    return s, _log_g(s, logs, log_prior, length)


@jax.jit
def _contour(logs: Array, log_prior: Array, length: Array) -> tuple[Array, Array, Array, Array]:
    """The best s, log G(s), 2 pi over the trapezoid's step, and the aliasing as a share of G(s).

    The trapezoid rule adds copies of the answer with the prior odds shifted by multiples of the
    period. Chernoff's bound at another tilt makes them negligible or, if that tilt lies past a
    pole, equal to the pole's geometric series.
    """
    log_g = jax.vmap(lambda tilt: _log_g(tilt, logs, log_prior, length))
    s, centre = best_tilt(logs, log_prior, length, 30)
    distances = 2.0 ** jnp.arange(-20, 24)
    poles = jnp.array([0.0, 1.0])
    tilts = s + jnp.outer(2 * poles - 1, distances)
    needed = (jax.vmap(log_g)(tilts) - centre - _LOG_ALIASING) / distances
    # The margin keeps the copies clear of the boundary, where they would act as near ties.
    period = 1.2 * needed.min(1).max()
    to_pole = jnp.abs(poles - s)
    series = jnp.exp(log_g(poles) - centre - to_pole * period) / -jnp.expm1(-to_pole * period)
    return s, centre, period, jnp.where(distances[needed.argmin(1)] > to_pole, series, 0).sum()


@partial(jax.jit, static_argnames="nodes")
def _integrate(
    s: Array, period: Array, logs: Array, log_prior: Array, length: Array, nodes: int
) -> Float[Array, " 3"]:
    """The trapezoid sum over G(s), using all the nodes, half of them and a quarter."""
    base, ratio = _split(logs)
    tilted = jax.nn.softmax(base + s * ratio)
    mean = tilted @ ratio
    # Each ratio goes to its nearest cell of a grid, and a Taylor series carries the remainder.
    position = (mean - ratio) * (2 * nodes / period)
    cell = jnp.round(position)
    cells = (cell % (2 * nodes)).astype(jnp.int32)
    index = jnp.arange(nodes)

    def horner(step: Array, total: Array) -> Array:
        power = _TAYLOR_TERMS - 1 - step
        # A GPU adds in any order, which changes a sum of floats but not one of integers.
        terms = jnp.round(_FIXED_POINT * tilted * (position - cell) ** power).astype(jnp.int64)
        grid = jnp.zeros(2 * nodes, jnp.int64).at[cells].add(terms) / _FIXED_POINT
        return jnp.fft.rfft(grid)[:nodes] + total * (-1j * jnp.pi / (power + 1)) * (index / nodes)

    characteristic = jax.lax.fori_loop(0, _TAYLOR_TERMS, horner, jnp.zeros(nodes, complex))
    characteristic = characteristic.at[0].set(1)
    omega = index * (2 * jnp.pi / period)
    drift = length * mean + log_prior[1] - log_prior[0]
    phase = length * jnp.angle(characteristic) + omega * drift
    z = s + 1j * omega
    terms = jnp.abs(characteristic) ** length * (jnp.exp(1j * phase) / (z * (1 - z))).real
    terms = terms.at[0].multiply(0.5) * (2 / period)
    shares = 2.0 ** jnp.arange(4)[:, None] * index / nodes
    tapered = jax.scipy.special.erfc(11 * (shares - 0.55)) / 2 @ terms
    return 2 * tapered[:-1] - tapered[1:]


def contour_errors(problems: list[Problem], reach: float = _REACH) -> list[ErrorRate]:
    """The Bayes errors of pairs of classes, to about 1e-7 relative. Needs 64-bit JAX."""
    rates, calls = {}, {}
    for i, ((phi, _), _, log_prior, length) in enumerate(problems):
        logs = np.log(phi[:, (phi > 0).all(0)])
        margins = log_prior[1] - log_prior[0] + length * (logs[1] - logs[0])
        if (margins >= 0).all() or (margins <= 0).all():
            rates[i] = computed(np.min(log_prior + length * log_sum(logs)), "contour")
        else:
            calls[i] = devices.pad(logs, -np.inf), log_prior, float(length)
    contours = dict(zip(calls, devices.batched(_contour, calls.values()), strict=True))
    for nodes in _NODES:
        ready = {
            i: (s, period, *calls[i])
            for i, (s, _, period, _) in contours.items()
            if i not in rates
            and nodes >= min(reach * math.sqrt(s * (1 - s)) * period / math.pi, _NODES[-2])
        }
        for i, sums in zip(ready, devices.batched(_integrate, ready.values(), nodes), strict=True):
            if rate := _settled(sums, contours[i], *calls[i], nodes == _NODES[-1]):
                rates[i] = rate
    return [rates[i] for i in range(len(problems))]


def _settled(
    sums: np.ndarray,
    contour: tuple[float, ...],
    logs: np.ndarray,
    log_prior: np.ndarray,
    length: float,
    last: bool,
) -> ErrorRate | None:
    """The error from the sums of ``_integrate``, or None if it takes more nodes."""
    s, log_g, period, aliasing = contour
    shares = sums - aliasing
    change = np.abs(shares[1:] - shares[0]).max()
    rounding = 1e-16 * (length + 10) * (1 + aliasing) / (s * (1 - s) * period)
    cancels = shares[0] + change < 1e6 * rounding
    if not (cancels or last or change <= max(_TOLERANCE * shares[0], rounding)):
        return None
    if cancels or shares[0] <= change:
        return _convolve(logs[:, np.isfinite(logs[0])], log_prior, int(length), s)
    doubt = abs(shares[1] / shares[0] - 1)
    note = f"the integral settled only to {doubt:.0e} of its value" if doubt > 1e-5 else ""
    return computed(log_g + math.log(shares[0]), "contour", note)


def _coarsen(logs: np.ndarray, s: float, depth: float) -> np.ndarray:
    """Drop the outcomes of negligible tilted weight, and pool those of like likelihood ratio."""
    tilted = (1 - s) * logs[0] + s * logs[1]
    logs = logs[:, tilted > tilted.max() - depth]
    logs = logs[:, np.argsort(logs[1] - logs[0])]
    width = 1e-9
    while np.count_nonzero(edges := np.diff((logs[1] - logs[0]) // width)) >= _MAX_ATOMS:
        width *= max(2, np.count_nonzero(edges) / _MAX_ATOMS)
    return np.logaddexp.reduceat(logs, np.append(0, np.flatnonzero(edges) + 1), axis=1)


def _convolve(logs: np.ndarray, log_prior: np.ndarray, length: int, s: float) -> ErrorRate:
    """The error when so few documents lie near the boundary that the integral cancels.

    Documents are doubled in length, in sums of positive terms. Pooling them keeps both classes'
    masses, so it changes nothing unless a pool straddles the boundary, and here that is rare.
    """
    depth = 60 + np.abs(logs[1] - logs[0]).max()
    word = document = _coarsen(logs, s, depth)
    for bit in bin(length)[3:]:
        for part in [document, word][: 1 + int(bit)]:
            document = _coarsen((document[..., None] + part[:, None]).reshape(2, -1), s, depth)
    return computed(log_sum((document + log_prior[:, None]).min(0)), "convolution")
