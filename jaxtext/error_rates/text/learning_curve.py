"""Forecasting Naive Bayes's error from a pilot's cross-validated learning curve.

The odds of a mistake, e / (chance - e), fall as a power of the number of labelled documents.
The pilot fixes the level. It is too small to fix the power, which is taken from other corpora.
"""

from typing import NamedTuple

import numpy as np

from jaxtext.error_rates.text.validation import (
    Labelled,
    leave_one_out_scores,
    losses,
    subset_losses,
)

COVERAGE = 0.8
SHARES = (1 / 8, 1 / 4, 1 / 2, 1.0)
_REPEATS = 16


class Calibration(NamedTuple):
    """The forecast's constants, from ``python -m experiments.error_rates.plan_labels --tune``.

    Attributes:
        extra_errors: Added to the pilot's mistakes, so that none does not forecast none.
        power: The power, for a pilot of 50 documents a class.
        flattening: How fast the power falls with the size of the pilot.
        noise: Standard errors of the pilot's level in the interval's lower and upper ends.
        drift: How far those ends move from the forecast as it reaches past the pilot.
    """

    extra_errors: float = 0.32
    power: float = 0.57
    flattening: float = 0.11
    noise: tuple[float, float] = (1.47, 0.43)
    drift: tuple[float, float] = (0.03, 0.41)


CALIBRATION = Calibration()


class Pilot(NamedTuple):
    """What a forecast needs to know of a pilot, or arrays of that for several.

    Attributes:
        errors: On the last axis, the measured error when training on each of ``SHARES``.
        documents: How many it has.
        per_class: How many a class has on average.
        chance: The error of guessing classes in their proportions.
    """

    errors: np.ndarray
    documents: int
    per_class: float
    chance: float


def measure(data: Labelled, beta: float, rng: np.random.Generator) -> Pilot:
    """Cross-validate on shares of the pilot, the whole being leave-one-out."""
    subsets = [np.maximum(np.round(share * data.sizes), 1) for share in SHARES[:-1]]
    errors = [subset_losses(data, sizes, beta, _REPEATS, rng).mean() for sizes in subsets]
    errors.append(losses(leave_one_out_scores(data, beta), data.labels).mean())
    size = len(data.labels)
    return Pilot(np.array(errors), size, data.sizes.mean(), 1 - np.sum((data.sizes / size) ** 2))


def forecast(
    pilot: Pilot, per_class: np.ndarray, calibration: Calibration = CALIBRATION
) -> np.ndarray:
    """(Forecast, lower, upper) x sizes: the error with so many labelled documents a class."""
    # Three points are steadier than the last alone. They are centred on half the pilot.
    level = pilot.errors[..., 1:].mean(-1) + calibration.extra_errors / pilot.documents
    reach = np.log(2 * per_class / pilot.per_class)
    fall = calibration.power * (pilot.per_class / 50) ** -calibration.flattening * reach
    stderr = np.sqrt(np.maximum(1 - level, 0) / (level * pilot.documents))

    def error(noise: float, drift: float) -> np.ndarray:
        start = np.minimum(level * np.exp(noise * stderr), pilot.chance)
        mistakes = start * np.exp(drift * np.sqrt(np.abs(reach)) - fall)
        return pilot.chance * mistakes / (mistakes + pilot.chance - start)

    (below, above), (down, up) = calibration.noise, calibration.drift
    return np.array([error(0, 0), error(-below, -down), error(above, up)])
