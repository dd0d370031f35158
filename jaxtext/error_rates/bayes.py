"""The Bayes error of multinomial classes whose word probabilities are known."""

import itertools

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from jaxtext._checks import check_choice
from jaxtext.error_rates import inputs
from jaxtext.error_rates.inputs import Matrix, Problem
from jaxtext.error_rates.methods import enumeration, normal, simulation
from jaxtext.error_rates.methods.contour import contour_errors
from jaxtext.error_rates.methods.tilting import FEW_CLASSES, tilted_words_error
from jaxtext.error_rates.result import ErrorRate, computed, in_batches, over_settings
from jaxtext.ops.classifier import Urns

METHODS = ("auto", "enumeration", "contour", "tilting", "monte_carlo", "normal")
# Past this cost the integral is quicker than enumeration.
_PAIR_COST = 4e6


def bayes_error(
    phi: Matrix,
    length: ArrayLike = 250,
    class_prior: ArrayLike | None = None,
    *,
    method: str = "auto",
    num_documents: int = 100_000,
    seed: int = 0,
) -> ErrorRate:
    """The lowest error that any classifier can reach on multinomial documents.

    A tie is broken at random. The limits are 1,000 classes and 10 million tokens a document.

    Args:
        phi: Word probabilities, classes x words. Leading axes hold further settings.
        length: Tokens in a document; an array broadcasts against those leading axes.
        class_prior: The classes' probabilities; equal by default.
        method: ``"enumeration"`` and ``"contour"`` (two classes) are exact. ``"tilting"`` is
            importance sampling, good however small the error. ``"monte_carlo"`` counts mistakes.
            ``"normal"`` is the thesis's Eq 5.7, which can be wrong by many orders of magnitude.
            ``"auto"`` takes an exact method if one is affordable, and samples otherwise.
        num_documents: How many documents a sampling method draws for each setting.
        seed: Seed of the sampling methods.
    """
    check_choice("method", method, METHODS)
    lengths, tables = inputs.broadcast(inputs.read_lengths(length), inputs.read_phi(phi))
    prior = inputs.read_class_prior(class_prior, tables.shape[-2])
    num_documents, rng = inputs.read_sampling(num_documents, seed)
    if method in ("contour", "normal"):
        inputs.check_two_classes(method, len(prior))

    def problem(index: tuple[int, ...]) -> Problem:
        urns = Urns(tables[index], False)
        return Problem.of(urns, urns, prior, lengths[index])

    def estimate(problems: list[Problem]) -> list[ErrorRate]:
        found = [_estimate(problem, method, num_documents, rng) for problem in problems]
        integrals = iter(contour_errors([x for x in found if isinstance(x, Problem)]))
        return [next(integrals) if isinstance(x, Problem) else x for x in found]

    if method == "normal" and prior.all():
        return normal.normal_error(tables, np.log(prior), lengths)
    return over_settings(
        lengths.shape, in_batches(map(problem, np.ndindex(lengths.shape)), estimate)
    )


def _estimate(
    problem: Problem, method: str, num_documents: int, rng: np.random.Generator
) -> ErrorRate | Problem:
    """The error, or the problem that is left for the contour integral."""
    if problem.num_classes == 1:
        return computed(-np.inf, "enumeration")
    if method == "monte_carlo":
        return simulation.monte_carlo_error(problem, num_documents, rng)
    if method == "tilting":
        return tilted_words_error(problem, num_documents, rng)
    small = enumeration.pool_words(problem)
    pair = problem.num_classes == 2
    affordable = _PAIR_COST if pair and small.num_words > 2 else enumeration.AUTO_COST
    if method == "enumeration" or (method == "auto" and enumeration.cost(small) <= affordable):
        return enumeration.enumerate_error(small)
    if pair:
        return small
    num_documents = simulation.affordable(num_documents, problem.length)
    if problem.num_classes > FEW_CLASSES:
        counted = simulation.monte_carlo_error(problem, num_documents, rng)
        if counted.relative_stderr < 0.02:
            return counted
    return tilted_words_error(problem, num_documents, rng)


def divergences(phi: Matrix) -> pd.DataFrame:
    """How far apart classes lie, in nats: a row for each ordered pair (p, q) of rows of ``phi``.

    ``kl`` is the mean of log(p / q) under p and ``exponential`` the mean of its square.
    ``jeffreys`` is the sum of ``kl`` both ways. A word possible in p alone makes them infinite.
    """
    table = inputs.read_phi(phi)
    if table.ndim != 2:
        raise ValueError(f"phi must be classes x words, but its shape is {table.shape}.")
    logs = special.xlogy(1, table)
    kl, exponential = np.zeros((2, len(table), len(table)))
    for first, row in enumerate(table):
        ratios = logs[first, row > 0] - logs[:, row > 0]
        kl[first], exponential[first] = ratios @ row[row > 0], ratios**2 @ row[row > 0]
    p, q = np.array(list(itertools.permutations(range(len(table)), 2))).T
    columns = {"kl": kl, "jeffreys": kl + kl.T, "exponential": exponential}
    return pd.DataFrame({"p": p, "q": q} | {name: m[p, q].clip(0) for name, m in columns.items()})
