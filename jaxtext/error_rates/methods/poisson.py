"""The Bayesian classifier's lead as a sum over words of functions of independent counts.

A multinomial's counts are independent Poissons given their total, and a Dirichlet-multinomial's
are negative binomials. Eq 5.19, the saddlepoint and the tilted sampler all start from there.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy import special

from jaxtext.error_rates import devices
from jaxtext.error_rates.inputs import Problem
from jaxtext.error_rates.methods.normal import log_normal_error
from jaxtext.error_rates.result import ErrorRate, computed
from jaxtext.ops.classifier import Urns, log_sum

_MAX_CELLS = 2**26
_NEGLIGIBLE = 1e-10
# Keeps the tilt finite when no document, or every document, is misclassified.
_RIDGE = 1e-7


class TableTooLarge(ValueError):
    """The tables of words x counts would not fit in memory."""


class Margin(NamedTuple):
    """The true class's margin over one rival, in tables of words x counts.

    A bag of words has log probability ``log_constant`` plus its sum over ``base``. The true class
    beats the rival if its sum over ``lead`` exceeds ``threshold``.
    """

    base: Float[np.ndarray, "words counts"]
    lead: Float[np.ndarray, "words counts"]
    threshold: float
    log_constant: float
    length: int


class Saddle(NamedTuple):
    """The tilts (s, r) of lead and length that centre a margin on zero."""

    tilts: Array
    log_bound: Array
    log_tail: Array
    reliable: Array
    edge_mass: Array


def _first_size(problem: Problem, true: int) -> int:
    weights = problem.truth.weights[true]
    rate = problem.length * weights.max() / weights.sum()
    size = 8 * math.ceil((rate + 6 * math.sqrt(rate) + 10) / 8)
    # A GPU's batch holds tables of one size.
    return devices.bucket(size, 8) if devices.on_gpu() else size


def margin_of(problem: Problem, true: int, rival: int, size: int) -> Margin:
    truth, rule, log_prior, length = problem
    if problem.num_words * size > _MAX_CELLS:
        raise TableTooLarge(
            f"This method would tabulate {size:,} counts of {problem.num_words:,} words, more than "
            f"its limit of {_MAX_CELLS:,} cells: use method='monte_carlo'."
        )
    source, pair = Urns(truth.weights[[true]], truth.grows), [true, rival]
    # At this scale the independent counts have mean total ``length``.
    log_scale = math.log(length / (source.weights.sum() + length * truth.grows))
    counts = np.arange(size)
    base = source.word_table(size)[0] + counts * log_scale - special.gammaln(counts + 1)
    constant = math.lgamma(length + 1) - source.length_terms(length)[0] - length * log_scale
    rivals = Urns(rule.weights[pair], rule.grows)
    offsets = log_prior[pair] - rivals.length_terms(length)
    if rule.grows:
        lead = np.subtract(*rivals.word_table(size))
    else:
        # Moving the denominators inside keeps the lead near zero, and Newton's method well scaled.
        lead = np.subtract(*rivals.word_table(size)) - counts * np.subtract(*rivals.length_terms(1))
        offsets = log_prior[pair]
    return Margin(base, lead, offsets[1] - offsets[0], constant, length)


def _moments(margin: Margin, tilts: Array) -> tuple[Array, Array, Array, Array]:
    """The cumulant function of (lead, total), its gradient and Hessian, and the tilted tables."""
    counts = jnp.arange(margin.base.shape[1])
    logits = margin.base + tilts[0] * margin.lead + tilts[1] * counts
    top = logits.max(1, keepdims=True)
    weights = jnp.exp(logits - top)
    totals = weights.sum(1, keepdims=True)
    chances = weights / totals
    values = jnp.stack([margin.lead, jnp.broadcast_to(counts, logits.shape)])
    means = (chances * values).sum(2)
    centred = values - means[..., None]
    hessian = jnp.einsum("awj,bwj->ab", centred * chances, centred)
    return (top + jnp.log(totals)).sum(), means.sum(1), hessian, chances


@jax.jit
def _saddle(margin: Margin) -> Saddle:
    """Damped Newton to the saddlepoint, and Skovgaard's chance there that the rival wins."""
    target = jnp.array([margin.threshold, margin.length])
    ridge = jnp.diag(jnp.array([_RIDGE, 0.0]))
    zero, infinity = jnp.zeros(2), jnp.array(jnp.inf, float)

    def newton(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        count, tilts, value, step, _ = carry
        trial = tilts + step
        cumulant, mean, hessian, _ = _moments(margin, trial)
        trial_value = cumulant - trial @ target + trial @ ridge @ trial / 2
        gradient = mean - target + ridge @ trial
        full = -jnp.linalg.solve(hessian + ridge + 1e-12 * jnp.eye(2), gradient)
        decrement = -gradient @ full
        limited = full / jnp.maximum(1, jnp.abs(full).max() / (1 + jnp.abs(trial).max()))
        accepted = count + 1, trial, trial_value, limited, decrement
        refused = count + 1, tilts, value, step / 4, infinity
        better = trial_value <= value + 1e-9
        return tuple(jnp.where(better, a, b) for a, b in zip(accepted, refused, strict=True))

    start: tuple[Array, ...] = jnp.array(0), zero, infinity, zero, infinity
    _, tilts, _, _, decrement = jax.lax.while_loop(
        lambda carry: (carry[0] < 80) & (carry[4] > 1e-14), newton, start
    )
    cumulant, _, hessian, chances = _moments(margin, tilts)
    null_cumulant, _, null_hessian, null_chances = _moments(margin, zero)
    log_bound = jnp.minimum(cumulant - tilts @ target - null_cumulant, 0)
    s, determinant = tilts[0], jnp.linalg.det(hessian)
    w = -jnp.sign(s) * jnp.sqrt(-2 * log_bound)
    u = -s * jnp.sqrt(determinant / null_hessian[1, 1])

    # What is left of the lead once the total is fixed must be a sum of many small steps.
    residual = margin.lead - hessian[0, 1] / hessian[1, 1] * jnp.arange(chances.shape[1])
    residual -= (chances * residual).sum(1, keepdims=True)
    second, third, fourth = ((chances * residual**power).sum(1) for power in (2, 3, 4))
    variance = second.sum()
    squared_step = jnp.abs(fourth - 3 * second**2).sum() / variance
    reliable = (decrement <= 1e-10) & (squared_step * jnp.maximum(40 / variance, s**2 / 0.7) < 1)

    # 1/u - 1/w is 0/0 at the centre, where it tends to a sixth of the skewness.
    correction = jnp.where(jnp.abs(w) > 1e-2, 1 / u - 1 / w, third.sum() / variance**1.5 / 6)
    log_normal = jax.scipy.special.log_ndtr(-w)
    hazard = jnp.exp(jax.scipy.stats.norm.logpdf(w) - log_normal)
    log_tail = jnp.where(decrement <= 1e-10, log_normal + jnp.log1p(hazard * correction), jnp.nan)
    edge_mass = (chances + null_chances)[:, -1].sum()
    # Where the rival usually wins, there is nothing to gain from a tilt.
    return Saddle(tilts, jnp.where(s < 0, log_bound, 0), log_tail, reliable, edge_mass)


def solve_margins(contests: list[tuple[Problem, int, int]]) -> list[tuple[Saddle, int]]:
    """The saddlepoint of each (problem, true, rival), and a size of table that holds its counts."""
    sizes = {i: _first_size(problem, true) for i, (problem, true, _) in enumerate(contests)}
    solved = {}
    while sizes:
        calls = ((margin_of(*contests[i], size),) for i, size in sizes.items())
        for i, saddle in zip(list(sizes), devices.batched(_saddle, calls), strict=True):
            if saddle.edge_mass < _NEGLIGIBLE or sizes[i] > contests[i][0].length:
                solved[i] = saddle, sizes.pop(i)
            else:
                sizes[i] = 2 ** sizes[i].bit_length()
    return [solved[i] for i in range(len(contests))]


def saddlepoint_errors(problems: list[Problem]) -> list[tuple[ErrorRate | None, bool]]:
    """Skovgaard's approximation for pairs of classes, if it exists, and whether to rely on it."""
    solved = solve_margins([(problem, k, 1 - k) for problem in problems for k in range(2)])
    saddles = [saddle for saddle, _ in solved]
    return list(map(_from_saddles, problems, saddles[::2], saddles[1::2]))


def _from_saddles(problem: Problem, *saddles: Saddle) -> tuple[ErrorRate | None, bool]:
    terms = problem.log_prior + [saddle.log_tail for saddle in saddles]
    if not np.isfinite(terms).all():
        return None, False
    reliable = all(saddle.reliable and saddle.edge_mass < 1e-6 for saddle in saddles)
    note = "" if reliable else "few words decide, so the approximation may be poor"
    return computed(log_sum(terms), "saddlepoint", note), reliable


@jax.jit
@jax.vmap
def _mean_and_variance(margin: Margin) -> tuple[Array, Array]:
    # The thesis lets no word count more often than the document is long.
    capped = jnp.minimum(jnp.arange(margin.lead.shape[1]), margin.length)
    _, mean, hessian, _ = _moments(margin._replace(lead=margin.lead[:, capped]), jnp.zeros(2))
    return mean[0] - margin.threshold, hessian[0, 0] - hessian[0, 1] ** 2 / margin.length


def normal_moments(problem: Problem) -> tuple[Array, Array]:
    """Eq 5.18, errata corrected: the mean and variance of each of two classes' margins."""
    size = max(_first_size(problem, true) for true in range(2))
    margins = [margin_of(problem, true, 1 - true, size) for true in range(2)]
    return _mean_and_variance(jax.tree.map(lambda *leaves: np.stack(leaves), *margins))


@devices.float64(host=True)
def normal_error(problem: Problem) -> ErrorRate:
    """The thesis's Eq 5.19 for two classes."""
    return computed(log_normal_error(problem.log_prior, *normal_moments(problem)), "normal")
