"""A prior for each row's mixture, in the JAX engine. Exact.

Covariates multiply alpha, as in ``regression``. A main topic adds to it, as in ``centres``. Both
are redrawn from the tables and exposures of ``priors``.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Integer, PRNGKeyArray

from jaxtext.ops.arrays import Scalar
from jaxtext.ops.random import categorical_from_logs, log_gamma
from jaxtext.ops.special import log_rising
from jaxtext.samplers.kernel import Observation
from jaxtext.samplers.sweep import regression
from jaxtext.samplers.sweep.centres import Groups, log_odds
from jaxtext.samplers.sweep.lanes import SweepOrder
from jaxtext.samplers.sweep.priors import cell_tables, draw_exposures
from jaxtext.samplers.sweep.settings import HYPERPRIOR_SHAPE, MAIN_COUNT_MEAN, Evidence
from jaxtext.samplers.sweep.shares import Share, is_document, own_key, total

Alpha = Float[Array, " topics"]


class RowPriors(NamedTuple):
    """What shifts alpha in each row of one chain."""

    coefficients: Float[Array, "topics terms"] | None
    main_topics: Integer[Array, " rows"] | None
    main_count: Float[Array, ""] | None

    def base(self, alpha: Alpha, evidence: Evidence) -> Array:
        """Without the main topics. One row may serve them all."""
        if self.coefficients is None:
            return alpha[None]
        logs = jnp.matmul(evidence.covariates, self.coefficients.T, precision="highest")
        return alpha * jnp.exp(logs)

    def table(self, alpha: Alpha, evidence: Evidence) -> Float[Array, "rows topics"]:
        priors = self.base(alpha, evidence)
        if self.main_topics is None or self.main_count is None:
            return priors
        return priors + self.main_count * _indicators(self.main_topics, len(alpha))


def _indicators(main_topics: Array, num_topics: int) -> Float[Array, "rows topics"]:
    return jax.nn.one_hot(main_topics.astype(jnp.int32), num_topics, dtype=jnp.float32)


def _groups(main_topics: Array, features: Array, num_topics: int, share: Share | None) -> Groups:
    # A product, as a GPU's scatter would add floats in no fixed order.
    members = _indicators(main_topics, num_topics) * is_document(len(features), share)[:, None]
    sums = jnp.matmul(members.T, features, precision="highest")
    own = members.sum(0), (members * features.any(1)[:, None]).sum(0), sums
    return Groups(*(total(part, share) for part in own))


def _redraw_main_topics(
    key: PRNGKeyArray,
    priors: RowPriors,
    alpha: Alpha,
    evidence: Evidence,
    counts: Array,
    share: Share | None,
) -> RowPriors:
    assert priors.main_topics is not None and priors.main_count is not None
    centre_key, share_key, topic_key = jax.random.split(key, 3)
    own = _groups(priors.main_topics, evidence.features, len(alpha), share)
    base = priors.base(alpha, evidence)
    centres = own.centres(jax.random.normal(centre_key, own.sums.shape, jnp.float32))
    with jax.default_matmul_precision("highest"):
        logs = log_odds(jnp, evidence.features, centres, log_gamma(share_key, own.docs + 1))
    logs += log_rising(base + priors.main_count, counts) - log_rising(base, counts)
    drawn = categorical_from_logs(own_key(topic_key, share), logs)
    return priors._replace(main_topics=drawn.astype(priors.main_topics.dtype))


def _take_tables(
    key: PRNGKeyArray, tables: Int[Array, " rows"], chances: Float[Array, " rows"], num_tokens: int
) -> Int[Array, " rows"]:
    """Binomial draws, by a coin for each table, as JAX's own loop would have the host drive it."""
    rows = jnp.repeat(jnp.arange(len(tables)), tables, total_repeat_length=num_tokens)
    heads = jax.random.uniform(key, (num_tokens,)) < chances[rows]
    heads &= jnp.arange(num_tokens) < tables.sum()
    return jnp.zeros_like(tables).at[rows].add(heads.astype(tables.dtype))


def update(
    key: PRNGKeyArray,
    alpha: Alpha,
    priors: RowPriors,
    evidence: Evidence,
    centre: Scalar | None,
    row_counts: Int[Array, "rows _width"],
    layout: SweepOrder,
) -> tuple[Alpha, RowPriors]:
    """Redraw any main topics, then alpha and what shifts it, before any mixtures are drawn."""
    table_key, exposure_key, normal_key, uniform_key, alpha_key = jax.random.split(key, 5)
    counts, num_tokens, share = row_counts[:, : len(alpha)], layout.num_tokens, layout.share
    whole = partial(total, share=share)
    if priors.main_topics is not None:
        table_key, topic_key, share_key, count_key = jax.random.split(table_key, 4)
        priors = _redraw_main_topics(topic_key, priors, alpha, evidence, counts, share)
    table = priors.table(alpha, evidence)
    tables = cell_tables(own_key(table_key, share), counts, table, num_tokens)
    exposures = draw_exposures(own_key(exposure_key, share), table.sum(1), counts.sum(1))
    if priors.main_topics is not None and priors.main_count is not None:
        # A table of the main topic is the added count's, with odds of it to alpha.
        is_main = _indicators(priors.main_topics, len(alpha)) > 0
        chances = priors.main_count / table.sum(1, where=is_main)
        own = tables.sum(1, where=is_main)
        taken = _take_tables(own_key(share_key, share), own, chances, num_tokens)
        tables -= is_main * taken[:, None]
        count = jnp.exp(log_gamma(count_key, 1 + whole(taken.sum().astype(jnp.float32))))
        count /= 1 / MAIN_COUNT_MEAN + whole(exposures.sum())
        priors = priors._replace(main_count=count.astype(priors.main_count.dtype))
    if centre is None:
        return alpha, priors
    # A last row stands for alpha's hyperprior, or for this device's part of it.
    part = HYPERPRIOR_SHAPE / (share.num_shards if share else 1)
    tables = jnp.pad(tables.T.astype(jnp.float32), ((0, 0), (0, 1)), constant_values=part)
    exposures = jnp.append(exposures, part / centre).astype(jnp.float32)
    rates = whole(exposures.sum())
    if (coefficients := priors.coefficients) is not None:
        terms = jnp.pad(evidence.covariates, ((0, 1), (0, 0)))
        normals = jax.random.normal(normal_key, coefficients.shape, jnp.float32)
        uniforms = jax.random.uniform(uniform_key, (len(alpha), 2), jnp.float32)
        with jax.default_matmul_precision("highest"):
            moments = None
            if terms.shape[1] <= regression.MAX_CORRELATED_TERMS:
                moments = jax.lax.map(lambda x: (tables * x) @ terms, terms.T).swapaxes(0, 1)
            given = regression.Regression(terms, tables, exposures[None], moments)
            coefficients, rates = regression.move(
                jnp, coefficients, given, normals, uniforms, whole
            )
    alpha = (jnp.exp(log_gamma(alpha_key, whole(tables.sum(1)))) / rates).astype(alpha.dtype)
    return alpha, priors._replace(coefficients=coefficients)


def observed(
    seen: Observation, priors: RowPriors, evidence: Evidence, layout: SweepOrder
) -> Observation:
    """An observation, with the rows' priors' part."""
    terms, traces, means = seen
    if (coefficients := priors.coefficients) is not None:
        terms = jnp.append(terms, regression.log_coefficient_prior(coefficients))
        traces |= {"coefficient_norm": jnp.linalg.norm(coefficients)}
        means |= {"coefficients": coefficients, "coefficient_squares": coefficients**2}
    if priors.main_topics is not None and (count := priors.main_count) is not None:
        groups = _groups(priors.main_topics, evidence.features, layout.num_topics, layout.share)
        terms = jnp.append(terms, groups.log_terms(jnp, jax.lax.lgamma, count))
        traces, means = traces | {"main_count": count}, means | {"main_count": count}
    return Observation(terms, traces, means)
