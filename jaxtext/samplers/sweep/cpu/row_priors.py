"""A prior for each row's mixture: the twin of ``sweep.row_priors``. Exact."""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import uniforms
from jaxtext.ops.cpu.threads import in_parallel
from jaxtext.samplers.host_kernel import Arrays, Generators
from jaxtext.samplers.sweep import regression
from jaxtext.samplers.sweep.centres import Groups, log_odds
from jaxtext.samplers.sweep.cpu.priors import draw_exposures
from jaxtext.samplers.sweep.settings import HYPERPRIOR_SHAPE, MAIN_COUNT_MEAN, Evidence


class RowPriors(NamedTuple):
    """What shifts alpha in each row, with the chains on the first axis."""

    coefficients: np.ndarray | None
    main_topics: np.ndarray | None
    main_count: np.ndarray | None

    @classmethod
    def of(cls, draws: Arrays) -> "RowPriors":
        return cls(*(draws[name].copy() if name in draws else None for name in cls._fields))

    def copies(self) -> Arrays:
        return {name: x.copy() for name, x in self._asdict().items() if x is not None}

    def chains(self, chosen: slice) -> "RowPriors":
        return RowPriors(*(None if x is None else x[chosen] for x in self))

    def base(self, alpha: np.ndarray, evidence: Evidence) -> np.ndarray:
        """Chains x rows x topics, without the main topics. One row may serve them all."""
        if self.coefficients is None:
            return alpha[:, None]
        priors = evidence.covariates @ self.coefficients.swapaxes(-1, -2)
        np.exp(priors, out=priors)
        priors *= alpha[:, None]
        return priors

    def table(self, alpha: np.ndarray, evidence: Evidence) -> np.ndarray:
        """Chains x rows x topics."""
        priors = self.base(alpha, evidence)
        if self.main_topics is None or self.main_count is None:
            return priors
        chains, rows = np.ix_(*map(range, self.main_topics.shape))
        priors = np.broadcast_to(priors, (*self.main_topics.shape, alpha.shape[1])).copy()
        priors[chains, rows, self.main_topics] += self.main_count[:, None]
        return priors


def update(
    generators: Generators,
    alpha: np.ndarray,
    priors: RowPriors,
    evidence: Evidence,
    centre: float | None,
    row_counts: np.ndarray,
) -> None:
    """Redraw any main topics, then alpha and what shifts it, in place."""
    sizes, num_topics = row_counts[0].sum(1), alpha.shape[1]
    filled, rows = np.flatnonzero(sizes), np.arange(len(sizes))

    def redraw(first: int, stop: int) -> None:
        chains, own = slice(first, stop), generators[first:stop]
        # A last row stands for alpha's hyperprior.
        tables = np.full((len(own), num_topics, len(sizes) + 1), HYPERPRIOR_SHAPE, np.float32)
        exposures = np.zeros((len(own), 1, len(sizes) + 1), np.float32)
        for place, (chain, generator) in enumerate(zip(range(first, stop), own, strict=True)):
            one, counts = priors.chains(slice(chain, chain + 1)), _plain(row_counts[chain])
            if one.main_topics is not None:
                _redraw_main_topics(generator, one, alpha[chain, None], evidence, counts)
            (table,) = one.table(alpha[chain, None], evidence)
            _open_tables(counts, table, _seed(generator), tables[place])
            totals = table.sum(1)[filled]
            exposures[place, 0, filled] = draw_exposures(generator, totals, sizes[filled])
            if one.main_topics is not None and one.main_count is not None:
                # A table of the main topic is the added count's, with odds of it to alpha.
                cells, chances = (
                    (one.main_topics[0], rows),
                    one.main_count / table[rows, one.main_topics[0]],
                )
                taken = generator.binomial(tables[place][cells].astype(int), chances.clip(max=1))
                tables[place][cells] -= taken
                rate = 1 / MAIN_COUNT_MEAN + exposures[place].sum(dtype=float)
                one.main_count[0] = generator.standard_gamma(1 + taken.sum()) / rate
        if centre is None:
            return
        exposures[..., -1] = HYPERPRIOR_SHAPE / centre
        rates = exposures.sum(-1, dtype=float)
        if priors.coefficients is not None:
            rates = _move(own, priors.coefficients[chains], evidence, tables, exposures)
        gammas = [g.standard_gamma(shapes) for g, shapes in zip(own, tables.sum(-1), strict=True)]
        alpha[chains] = gammas / rates

    in_parallel(redraw, len(generators), row_counts.size)


def _seed(generator: np.random.Generator) -> uint64:
    return uint64(generator.bit_generator.random_raw())


def _move(
    generators: Generators,
    coefficients: np.ndarray,
    evidence: Evidence,
    tables: np.ndarray,
    exposures: np.ndarray,
) -> np.ndarray:
    """Redraw the coefficients in place, and return the rates of alpha's gammas."""
    terms, shape = np.pad(evidence.covariates, ((0, 1), (0, 0))), coefficients.shape[1:]
    moments = None
    if shape[1] <= regression.MAX_CORRELATED_TERMS:
        moments = np.stack([(tables * term) @ terms for term in terms.T], -1)
    normals = np.array([g.standard_normal(shape, np.float32) for g in generators])
    chances = np.array([g.random((shape[0], 2), np.float32) for g in generators])
    given = regression.Regression(terms, tables, exposures, moments)
    # A path that overflows is refused.
    with np.errstate(all="ignore"):
        coefficients[:], rates = regression.move(np, coefficients, given, normals, chances)
    return rates


def groups(main_topics: np.ndarray, features: np.ndarray, num_topics: int) -> Groups:
    """Of one chain."""
    described, sums = np.zeros(num_topics), np.zeros((num_topics, features.shape[1]))
    _add_up(main_topics.astype(np.int32), features, described, sums)
    return Groups(np.bincount(main_topics, minlength=num_topics), described, sums)


def _redraw_main_topics(
    generator: np.random.Generator,
    one: RowPriors,
    alpha: np.ndarray,
    evidence: Evidence,
    counts: np.ndarray,
) -> None:
    """Of one chain, in place."""
    assert one.main_topics is not None and one.main_count is not None
    own = groups(one.main_topics[0], evidence.features, alpha.shape[1])
    centres = own.centres(generator.standard_normal(own.sums.shape)).astype(np.float32)
    log_shares = np.log(generator.standard_gamma(own.docs + 1.0)).astype(np.float32)
    logs = log_odds(np, evidence.features, centres, log_shares)
    given = one.base(alpha, evidence)[0], float(one.main_count[0]), _seed(generator)
    one.main_topics[0] = _draw_main_topics(logs, counts, *given)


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


@compiled()
def _add_up(
    main_topics: np.ndarray, features: np.ndarray, described: np.ndarray, sums: np.ndarray
) -> None:
    for row, topic in enumerate(main_topics):
        is_described = False
        for column, value in enumerate(features[row]):
            sums[topic, column] += value
            is_described |= value != 0
        described[topic] += is_described


@compiled()
def _draw_main_topics(
    logs: np.ndarray, counts: np.ndarray, base: np.ndarray, added: float, seed: uint64
) -> np.ndarray:
    """Each row's, from its log odds and its tokens' topics. ``base`` may have one row for all."""
    drawn, odds = np.empty(len(logs), np.int32), np.empty(logs.shape[1])
    for row in range(len(logs)):
        for topic, count in enumerate(counts[row]):
            odds[topic] = logs[row, topic]
            if count:
                prior = np.float64(base[min(row, len(base) - 1), topic])
                odds[topic] += math.lgamma(prior + added + count) - math.lgamma(prior + added)
                odds[topic] -= math.lgamma(prior + count) - math.lgamma(prior)
        peak, total = odds.max(), 0.0
        for topic in range(len(odds)):
            total += math.exp(odds[topic] - peak)
            odds[topic] = total
        drawn[row] = np.searchsorted(odds, uniforms(seed, uint64(row))[0] * total, side="right")
    return drawn
