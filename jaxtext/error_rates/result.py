"""An error rate, and how samples become one."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxtext.error_rates import devices
from jaxtext.error_rates.inputs import Problem
from jaxtext.ops.classifier import log_sum

# Below this many errors, or effective samples, a standard error is itself too noisy to trust.
_ENOUGH = 10
_UNEVEN = "a few samples carry nearly all the weight, so value and stderr may both be too low"
_UNSEEN = "documents near the boundary were rarely drawn, and stderr allows for those missed"


@dataclass(frozen=True, repr=False)
class ErrorRate:
    """A probability of misclassification.

    For several settings at once, the numbers and ``upper_bound`` are arrays.

    Attributes:
        log_value: The natural log of the error. It stays finite where ``value`` underflows.
        relative_stderr: The standard error as a share of the value; 0 where nothing is sampled.
            It leaves out an approximation's bias.
        method: The method that gave the value.
        upper_bound: True if the value is not an estimate but a 95% bound on the error, as when
            Monte Carlo saw fewer than 10 mistakes.
        note: What to know before quoting the value; usually empty.
    """

    log_value: float | np.ndarray
    relative_stderr: float | np.ndarray
    method: str
    upper_bound: bool | np.ndarray = False
    note: str = ""

    @property
    def value(self) -> float | np.ndarray:
        """The error."""
        value = np.exp(self.log_value)
        return value if value.ndim else float(value)

    @property
    def stderr(self) -> float | np.ndarray:
        """The standard error due to sampling. It does not cover an approximation's bias."""
        return self.value * self.relative_stderr

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else repr(self)

    def __repr__(self) -> str:
        if np.ndim(self.log_value):
            text = np.array2string(np.exp(self.log_value), precision=4)
        elif self.upper_bound:
            text = f"at most {format_log(self.log_value, 3)}"
        elif self.relative_stderr:
            stderr = format_log(self.log_value + math.log(self.relative_stderr), 2)
            text = f"{format_log(self.log_value, 4)} +- {stderr}"
        else:
            text = format_log(self.log_value, 7)
        return f"ErrorRate({text}, {self.method}{'; ' if self.note else ''}{self.note})"


def format_log(log_value: float | np.ndarray, digits: int) -> str:
    """Write exp(log_value), even if no float can hold it."""
    if log_value > -700 or not math.isfinite(log_value):
        return f"{math.exp(log_value):.{digits}g}"
    exponent, rest = divmod(log_value / math.log(10), 1)
    return f"{10**rest:.{digits}g}e{exponent:.0f}"


def computed(log_value: ArrayLike, method: str, note: str = "") -> ErrorRate:
    """The result of a method that samples nothing."""
    logs = np.minimum(log_value, 0.0)
    if logs.ndim:
        return ErrorRate(logs, np.zeros_like(logs), method, np.zeros(logs.shape, bool), note)
    return ErrorRate(float(logs), 0.0, method, False, note)


def count_errors(chunks: Iterable[np.ndarray]) -> ErrorRate:
    """The mean of losses in [0, 1], or an upper bound if they add up to too few errors."""
    size, total, squares = 0, 0.0, 0.0
    for losses in chunks:
        size += len(losses)
        total += float(losses.sum())
        squares += float(np.square(losses).sum())
    if total >= _ENOUGH:
        spread = math.sqrt(max(squares * size / total**2 - 1, 0) / (size - 1))
        return ErrorRate(math.log(total / size), spread, "monte_carlo")
    return too_few_errors(total, size, "monte_carlo")


def too_few_errors(errors: float, size: int, method: str) -> ErrorRate:
    """The Clopper-Pearson bound, with the standard error of a count one higher than seen."""
    bound = special.betaincinv(errors + 1, max(size - errors, 1e-9), 0.95)
    note = (
        f"only {errors:.2g} errors in {size:,} documents, so this is a 95% upper bound: "
        "draw more documents or use another method"
    )
    spread = math.sqrt(errors + 1) / size / float(bound)
    return ErrorRate(math.log(bound), spread, method, True, note)


def average_logs(chunks: Iterable[np.ndarray], method: str) -> ErrorRate:
    """The mean of independent unbiased estimates, given as logs."""
    size, log_total, log_squares = 0, -math.inf, -math.inf
    for logs in chunks:
        size += len(logs)
        log_total = float(np.logaddexp(log_total, log_sum(logs)))
        log_squares = float(np.logaddexp(log_squares, log_sum(2 * logs)))
    if log_total == -math.inf:
        return computed(log_total, method)
    effective = math.exp(2 * log_total - log_squares)
    spread = math.sqrt(max(size / effective - 1, 0) / (size - 1))
    note = _UNEVEN if effective < min(_ENOUGH, size / 2) else ""
    return ErrorRate(min(log_total - math.log(size), 0.0), spread, method, note=note)


def allow_for_unseen(rate: ErrorRate, log_ceiling: float, size: int) -> ErrorRate:
    """Widen an importance sample's standard error by one more sample of the largest weight.

    The spread of the weights that were drawn says nothing of rare, heavy ones that were not.
    """
    if rate.log_value == -math.inf:
        bound = too_few_errors(0, size, rate.method)
        return replace(bound, log_value=bound.log_value + min(log_ceiling, 0.0))
    share = math.exp(min(log_ceiling - float(rate.log_value), 700)) / size
    note = _UNSEEN if share > max(float(rate.relative_stderr), 0.1) else rate.note
    return replace(rate, relative_stderr=math.hypot(rate.relative_stderr, share), note=note)


def in_batches(
    problems: Iterator[Problem], estimate: Callable[[list[Problem]], list[ErrorRate]]
) -> Iterator[ErrorRate]:
    """Each problem's estimate, from as many at a time as the device has use and room for."""
    for first in problems:
        size = devices.batch_size(first.truth.weights.size)
        yield from estimate([first, *itertools.islice(problems, size - 1)])


@devices.float64()
def over_settings(shape: Sequence[int], rates: Iterator[ErrorRate]) -> ErrorRate:
    """Gather the results of a grid of settings, which are worked out here, with JAX in 64 bits."""
    results = list(rates)
    if not shape:
        return results[0]
    return ErrorRate(
        np.reshape([result.log_value for result in results], shape),
        np.reshape([result.relative_stderr for result in results], shape),
        ", ".join(dict.fromkeys(result.method for result in results)),
        np.reshape([result.upper_bound for result in results], shape),
        "; ".join(dict.fromkeys(result.note for result in results if result.note)),
    )
