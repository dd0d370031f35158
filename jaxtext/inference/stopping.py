"""When a run that was given no length has burnt in, and when it has draws enough."""

from dataclasses import replace

import numpy as np

from jaxtext._checks import check_count
from jaxtext.inference.diagnostics import MIN_DRAWS, drift
from jaxtext.inference.run import Arrays, Schedule

# Each part of a run is lengthened by this many records at a time.
RECORDS_PER_STEP = 10
_RANDOM_START = Schedule(500, burn_in=400, thin=10, max_burn_in=1000, max_draws=100)
# A pooled start is near a mode already, and a longer burn-in only lets the chain wander from it.
_POOLED_START = Schedule(200, burn_in=50, thin=5, max_draws=200)
# These draw the mixtures or the topics instead of summing them out, so need up to twice the sweeps.
_SLOWER_METHODS = "fused", "blocked", "sharded"
_RECENT_SWEEPS = 200
# The probability that a topic's mean may move in one step, on average.
_MEAN_TOLERANCE = 0.04


def open_schedule(
    burn_in: int | None, thin: int | None, start: str | None, method: str | None
) -> Schedule:
    """The shortest schedule, with the limits to which it may grow. A given burn-in is kept."""
    usual = _POOLED_START if start == "pooled" else _RANDOM_START
    factor = 2 if start == "pooled" and method in _SLOWER_METHODS else 1
    first = factor * usual.burn_in if burn_in is None else burn_in
    thin = factor * usual.thin if thin is None else thin
    check_count("burn_in", first, minimum=0)
    check_count("thin", thin)
    longest = usual.max_burn_in if burn_in is None else None
    num_sweeps = first + usual.num_draws(usual.num_sweeps) * thin
    return Schedule(num_sweeps, first, thin, longest, usual.max_draws)


def recent_drift(log_joint: np.ndarray, thin: int, num_tokens: int) -> float:
    """``drift`` over the later half of a run, or over its last sweeps if it is long.

    On real text the log joint gains about as much in every doubling of a run, long after the topics
    have settled. So only its climb for each sweep can become small.
    """
    size = min(log_joint.shape[1] // 2, max(_RECENT_SWEEPS // thin, 2 * RECORDS_PER_STEP))
    return drift(log_joint[:, -max(size, MIN_DRAWS) :], num_tokens)


def after_burn_in(schedule: Schedule, log_joint: np.ndarray, num_tokens: int) -> Schedule:
    """At what would be the first draw: a longer burn-in, if the log joint still drifts."""
    step = RECORDS_PER_STEP * schedule.thin
    room = schedule.burn_in + step <= (schedule.max_burn_in or 0)
    if room and recent_drift(log_joint, schedule.thin, num_tokens):
        longer = {"burn_in": schedule.burn_in + step, "num_sweeps": schedule.num_sweeps + step}
        return replace(schedule, **longer)
    return replace(schedule, max_burn_in=None)


def after_last_draw(
    schedule: Schedule, log_joint: np.ndarray, num_tokens: int, movement: float
) -> Schedule:
    """More draws, if the log joint drifts or the last step moved the topics' means too far."""
    num_draws = schedule.num_draws(schedule.num_sweeps)
    settled = movement <= _MEAN_TOLERANCE and not recent_drift(log_joint, schedule.thin, num_tokens)
    if settled or num_draws >= (schedule.max_draws or 0):
        return replace(schedule, max_draws=None)
    return replace(schedule, num_sweeps=schedule.num_sweeps + RECORDS_PER_STEP * schedule.thin)


def movement(means: Arrays, earlier: Arrays | None) -> float:
    """The mean total variation between each chain's topics and their earlier selves."""
    if earlier is None:
        return np.inf
    pairs = zip(means["topic_word"], earlier["topic_word"], strict=True)
    return float(np.mean([np.abs(now - then).sum(1).mean() / 2 for now, then in pairs]))
