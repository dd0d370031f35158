"""When a run that was given no length has burnt in, and when it has draws enough."""

from dataclasses import replace

import numpy as np

from jaxtext._checks import check_count
from jaxtext.inference.diagnostics import MIN_DRAWS, drift
from jaxtext.inference.run import Arrays, Schedule

# Each part of a run is lengthened by this many records at a time.
RECORDS_PER_STEP = 10
_THIN, _MIN_BURN_IN, _MAX_BURN_IN = 10, 400, 1000
_MAX_DRAWS = 100
_RECENT_SWEEPS = 200
# The probability that a topic's mean may move in one step, on average.
_MEAN_TOLERANCE = 0.03


def open_schedule(burn_in: int | None, thin: int | None) -> Schedule:
    """The shortest schedule, with the limits to which it may grow. A given burn-in is kept."""
    first, thin = _MIN_BURN_IN if burn_in is None else burn_in, _THIN if thin is None else thin
    check_count("burn_in", first, minimum=0)
    check_count("thin", thin)
    longest = _MAX_BURN_IN if burn_in is None else None
    return Schedule(first + RECORDS_PER_STEP * thin, first, thin, longest, _MAX_DRAWS)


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
