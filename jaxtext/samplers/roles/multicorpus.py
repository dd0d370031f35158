"""Multicorpus LDA's topics, and the move of its prior on their share, for either engine. Exact.

A token of sentence s is topical with probability ``pi_s ~ Beta(a, b)``. It then takes one of its
domain's topics from its document's mixture omega, and otherwise a label from its group's theta.
With pi integrated out, (a, b) depend only on the *switches*: how many sentences have more than 0,
1, 2... topical tokens, and how many have more than that of the others.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.special import gammaln

from jaxtext.ops.arrays import HostOrDevice
from jaxtext.samplers.roles.draws import Source, namespace, softmax, standard
from jaxtext.samplers.sweep.regression import ArrayT

# The thesis's Gamma hyperpriors on a and b.
SWITCH_SHAPES, SWITCH_SCALES = np.array([[1, 5], [1, 15]], np.float32)
# The data fix a / b far better than a + b, so each has a move of its own.
_DIRECTIONS = np.array([[1, -1], [1, 1]], np.float32)
_POINTS, _NARROWEST, _WIDEST = 16, 0.002, 0.4


class Topics(NamedTuple):
    """Each sentence's document and domain. ``longer`` counts those of over 0, 1, 2... tokens."""

    docs: Int[HostOrDevice, " sentences"]
    domains: Int[HostOrDevice, " sentences"]
    longer: Int[HostOrDevice, " longest"]
    prior: Float[HostOrDevice, "docs topics"]


def switch_terms(prior: ArrayT, switches: HostOrDevice, topics: Topics) -> list[ArrayT]:
    """The terms of the log joint that involve (a, b)."""
    xp, ranks = namespace(prior), np.arange(len(topics.longer))
    parts = (switches * xp.log(prior[..., None] + ranks)).sum(-2)
    scaled, constants = prior / SWITCH_SCALES, gammaln(SWITCH_SHAPES) + np.log(SWITCH_SCALES)
    return [
        parts - topics.longer * xp.log(prior.sum(-1, keepdims=True) + ranks),
        (SWITCH_SHAPES - 1) * xp.log(scaled) - scaled - constants,
    ]


def redraw_switch_prior(
    source: Source, prior: ArrayT, switches: HostOrDevice, topics: Topics
) -> ArrayT:
    """Draw log (a, b) from a row of evenly spaced points, laid at random over the present one.

    Densities are taken relative to that point, which keeps their digits in float32.
    """
    xp, ranks = namespace(prior), np.arange(len(topics.longer))
    uniforms = standard(source, "uniform", len(_DIRECTIONS), 3, 1)
    for turn, direction in enumerate(_DIRECTIONS):
        spacing, place, pick = xp.moveaxis(uniforms[..., turn, :, :], -2, 0)
        spacing, now = _WIDEST * (_NARROWEST / _WIDEST) ** spacing, prior[..., None, :, None]
        shifts = ((np.arange(_POINTS) - xp.floor(place * _POINTS)) * spacing)[..., None] * direction
        change = now * xp.expm1(shifts[..., None])
        logs = (switches[..., None, :, :] * xp.log1p(change / (now + ranks))).sum(-2)
        logs -= topics.longer * xp.log1p(change.sum(-2) / (now.sum(-2) + ranks))
        hyperprior = SWITCH_SHAPES * shifts - change[..., 0] / SWITCH_SCALES
        bounds = softmax(logs.sum(-1) + hyperprior.sum(-1)).cumsum(-1)
        chosen = (bounds <= pick * bounds[..., -1:]).sum(-1)[..., None, None]
        prior = (prior * xp.exp(xp.take_along_axis(shifts, chosen, -2)[..., 0, :])).astype("f4")
    return prior
