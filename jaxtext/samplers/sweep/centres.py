"""Documents' features round the centres of their main topics, for NumPy and JAX alike.

With y a document's main topic, x its features and tau their precision,

    shares ~ Dirichlet(1)      centre_k ~ Normal(0, 1 / tau)      s ~ Exponential
    y ~ Categorical(shares)    x ~ Normal(centre_y, 1 / tau)      theta ~ Dirichlet(alpha + s e_y)

So s says how far the words follow the features: at 0 the words' model is plain LDA. A document
whose features are zeros has none. Shares and centres are drawn afresh for each update of y.
"""

from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

from jaxtext.samplers.sweep.settings import FEATURE_PRECISION, MAIN_COUNT_MEAN

Table: TypeAlias = Any
"""An array of NumPy's or JAX's."""


class Groups(NamedTuple):
    """For each main topic: its documents, those of them that have features, and their sum."""

    docs: Table
    described: Table
    sums: Table

    def centres(self, normals: Table = 0) -> Table:
        """Topics x features: the posterior mean or, from standard normals, a draw."""
        sizes = self.described[:, None] + 1
        return self.sums / sizes + normals * (FEATURE_PRECISION * sizes) ** -0.5

    def log_terms(self, xp: ModuleType, log_gamma: Any, main_count: Table) -> Table:
        """What the main topics, the features and s add to the log joint, up to a constant."""
        sizes, size = self.described + 1.0, self.sums.shape[1]
        spread = (self.sums**2).sum(1) / sizes - self.described
        own = FEATURE_PRECISION / 2 * spread - size / 2 * xp.log(sizes) + log_gamma(self.docs + 1.0)
        return xp.append(own, -main_count / MAIN_COUNT_MEAN)


def log_odds(xp: ModuleType, features: Table, centres: Table, log_shares: Table) -> Table:
    """Documents x topics: the log odds of each main topic, by the features alone."""
    nearness = features @ centres.T - (centres**2).sum(1) / 2
    return FEATURE_PRECISION * nearness * xp.any(features, axis=1)[:, None] + log_shares
