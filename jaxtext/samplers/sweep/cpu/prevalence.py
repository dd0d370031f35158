"""Covariates in the prior of the rows' mixtures: the twin of ``sweep.prevalence``. Exact."""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import uniforms
from jaxtext.ops.cpu.threads import in_parallel
from jaxtext.samplers.host_kernel import Generators
from jaxtext.samplers.sweep import regression
from jaxtext.samplers.sweep.cpu.priors import draw_exposures
from jaxtext.samplers.sweep.settings import HYPERPRIOR_SHAPE


class Covariates(NamedTuple):
    """Each row's features, the centre of alpha's hyperprior, and the sweeps between updates."""

    features: np.ndarray
    centre: float
    update_every: int

    def due(self, sweep: int) -> bool:
        return (sweep + 1) % self.update_every == 0


def row_priors(alpha: np.ndarray, coefficients: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Rows x topics, from topics x terms coefficients; or the same for each chain."""
    priors = features @ coefficients.swapaxes(-1, -2)
    np.exp(priors, out=priors)
    priors *= alpha[..., None, :]
    return priors


def update(
    generators: Generators,
    alpha: np.ndarray,
    coefficients: np.ndarray,
    covariates: Covariates,
    row_counts: np.ndarray,
) -> None:
    """Redraw alpha and the coefficients in place."""
    features, sizes = np.pad(covariates.features, ((0, 1), (0, 0))), row_counts[0].sum(1)
    filled, (num_topics, num_terms) = np.flatnonzero(sizes), coefficients.shape[1:]

    def redraw(first: int, stop: int) -> None:
        chains, own = slice(first, stop), generators[first:stop]
        priors = row_priors(alpha[chains], coefficients[chains], covariates.features)
        tables = np.full((len(own), num_topics, len(features)), HYPERPRIOR_SHAPE, np.float32)
        exposures = np.zeros((len(own), 1, len(features)), np.float32)
        exposures[..., -1] = HYPERPRIOR_SHAPE / covariates.centre
        for chain, generator in enumerate(own):
            seed = uint64(generator.bit_generator.random_raw())
            _open_tables(_plain(row_counts[first + chain]), priors[chain], seed, tables[chain])
            totals = priors[chain].sum(1)[filled]
            exposures[chain, 0, filled] = draw_exposures(generator, totals, sizes[filled])
        moments = None
        if num_terms <= regression.MAX_CORRELATED_TERMS:
            moments = np.stack([(tables * term) @ features for term in features.T], -1)
        normals = np.array([g.standard_normal((num_topics, num_terms), np.float32) for g in own])
        chances = np.array([g.random((num_topics, 2), np.float32) for g in own])
        given = regression.Regression(features, tables, exposures, moments)
        # A path that overflows is refused.
        with np.errstate(all="ignore"):
            moved, rates = regression.move(np, coefficients[chains], given, normals, chances)
        gammas = [g.standard_gamma(shapes) for g, shapes in zip(own, tables.sum(-1), strict=True)]
        alpha[chains], coefficients[chains] = gammas / rates, moved

    in_parallel(redraw, len(generators), row_counts.size)


def log_mixtures(counts: np.ndarray, priors: np.ndarray) -> float:
    """The log probability of one chain's topics, with each row's mixture integrated out."""
    return _log_mixtures(_plain(counts), priors)


def _plain(counts: np.ndarray) -> np.ndarray:
    """One type for the tables of every sweep, so that the loops compile once."""
    return np.ascontiguousarray(counts, np.int32)


@compiled()
def _open_tables(counts: np.ndarray, priors: np.ndarray, seed: uint64, tables: np.ndarray) -> None:
    """Fill topics x rows: a cell's token j, from 0, opens a table with odds prior : j."""
    counter = uint64(0)
    for row in range(len(counts)):
        for topic in range(counts.shape[1]):
            prior, opened = priors[row, topic], min(counts[row, topic], 1)
            for rank in range(1, counts[row, topic]):
                counter += uint64(1)
                opened += uniforms(seed, counter)[0] * (prior + rank) < prior
            tables[topic, row] = opened


@compiled()
def _log_mixtures(counts: np.ndarray, priors: np.ndarray) -> float:
    result = 0.0
    for row in range(len(counts)):
        total, size = 0.0, 0
        for topic in range(counts.shape[1]):
            prior, count = np.float64(priors[row, topic]), counts[row, topic]
            total, size = total + prior, size + count
            if count:
                result += math.lgamma(prior + count) - math.lgamma(prior)
        result -= math.lgamma(total + size) - math.lgamma(total)
    return result
