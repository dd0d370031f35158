"""Forecasting Naive Bayes's error from a pilot's cross-validated learning curve.

The odds of a mistake, e / (chance - e), fall as a power of the number of labelled documents.
The pilot fixes the level. It is too small to fix the power, which is taken from other corpora.
There it is lower for larger pilots, more classes and longer documents.
"""

from typing import NamedTuple

import numpy as np

from jaxtext.error_rates.text import validation
from jaxtext.error_rates.text.validation import Labelled, losses, subset_losses

COVERAGE = 0.8
SHARES = (1 / 8, 1 / 4, 1 / 2, 1.0)
_REPEATS = 16
# The power is not extrapolated further than this from the tasks that it was fitted on.
_MOST_CLASSES = 20
_LENGTHS = 30, 400


class Calibration(NamedTuple):
    """The forecast's constants, from ``python -m experiments.error_rates.plan_labels --tune``.

    Attributes:
        extra_errors: Added to the pilot's mistakes, so that none does not forecast none.
        power: The power, for a pilot of 2 classes, 50 documents a class and 100 tokens a document.
        flattening: How fast the power falls with the documents a class, classes and tokens.
        noise: Standard errors of the pilot's level in the interval's lower and upper ends.
        drift: The share of the forecast fall by which those ends allow it to be wrong. The upper
            end holds even for corpora whose error levels off early, as when classes overlap.
    """

    extra_errors: float = 0.55
    power: float = 0.57
    flattening: tuple[float, float, float] = (0.15, 0.31, 0.33)
    noise: tuple[float, float] = (1.43, 0.94)
    drift: tuple[float, float] = (0.34, 0.49)


CALIBRATION = Calibration()


class Pilot(NamedTuple):
    """What a forecast needs to know of a pilot, or arrays of that for several.

    Attributes:
        errors: On the last axis, the measured error when training on each of ``SHARES``.
        documents: How many it has.
        per_class: How many a class has on average.
        chance: The error of guessing classes in their proportions.
        length: The mean tokens of a document.
    """

    errors: np.ndarray
    documents: int
    per_class: float
    chance: float
    length: float = 100.0


def measure(data: Labelled, beta: float, rng: np.random.Generator) -> Pilot:
    """Cross-validate on shares of the pilot, the whole being leave-one-out."""
    subsets = [np.maximum(np.round(share * data.sizes), 1) for share in SHARES[:-1]]
    errors = [subset_losses(data, sizes, beta, _REPEATS, rng).mean() for sizes in subsets]
    errors.append(losses(validation.leave_one_out_scores(data, beta), data.labels).mean())
    size = len(data.labels)
    chance = 1 - np.sum((data.sizes / size) ** 2)
    return Pilot(np.array(errors), size, data.sizes.mean(), chance, data.lengths.mean())


def forecast(
    pilot: Pilot, per_class: np.ndarray, calibration: Calibration = CALIBRATION
) -> np.ndarray:
    """(Forecast, lower, upper) x sizes: the error with so many labelled documents a class."""
    # Three points are steadier than the last alone. They are centred on half the pilot.
    level = pilot.errors[..., 1:].mean(-1) + calibration.extra_errors / pilot.documents
    level = np.minimum(level, pilot.chance)
    by_size, by_classes, by_length = calibration.flattening
    power = calibration.power * (pilot.per_class / 50) ** -by_size
    power *= (np.minimum(pilot.documents / pilot.per_class, _MOST_CLASSES) / 2) ** -by_classes
    power *= (np.clip(pilot.length, *_LENGTHS) / 100) ** -by_length
    fall = power * np.log(2 * per_class / pilot.per_class)
    stderr = np.sqrt((1 - level) / (level * pilot.documents))
    mistakes = level * np.exp(-fall)
    centre = pilot.chance * mistakes / (mistakes + pilot.chance - level)
    below, above = (
        np.hypot(noise * stderr, drift * fall)
        for noise, drift in zip(calibration.noise, calibration.drift, strict=True)
    )
    ends = centre * np.exp(-below), np.minimum(centre * np.exp(above), pilot.chance)
    return np.array([centre, *ends])
