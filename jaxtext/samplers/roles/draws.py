"""Draws and Dirichlet terms for either engine, so that the role models state their maths once.

JAX's arrays are one chain's. NumPy's hold all the chains, on a first axis.
"""

from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray
from scipy.special import gammaln

from jaxtext.ops import random, special
from jaxtext.ops.arrays import HostOrDevice
from jaxtext.ops.cpu import random as cpu_random
from jaxtext.samplers.host_kernel import Arrays, Generators
from jaxtext.samplers.sweep.regression import ArrayT

Source = PRNGKeyArray | Generators


def namespace(array: HostOrDevice) -> ModuleType:
    return np if isinstance(array, np.ndarray) else jnp


def standard(source: Source, name: str, *shape: int) -> HostOrDevice:
    """Standard "uniform" or "normal" draws."""
    if isinstance(source, jax.Array):
        return getattr(jax.random, name)(source, shape, jnp.float32)
    return np.array([getattr(generator, name)(size=shape) for generator in source])


def seeds_from(generators: Generators) -> np.ndarray:
    """One for each chain's compiled loop."""
    return np.array([generator.bit_generator.random_raw() for generator in generators], np.uint64)


def summed(traces: Arrays) -> Arrays:
    """With the terms of the log joint added up, as the numba engine gives them."""
    return traces | {"log_joint": traces["log_joint"].sum(-1)}


def softmax(logs: ArrayT, axis: int = -1) -> ArrayT:
    weights = namespace(logs).exp(logs - logs.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def log_dirichlets(source: Source, *shapes: ArrayT) -> list[ArrayT]:
    """The logs of a Dirichlet draw for each row of each table.

    The gamma sampler is slow to compile and to call, so one call serves them all.
    """
    xp, chains = namespace(shapes[0]), () if isinstance(source, jax.Array) else (len(source),)
    rows = [table.reshape(*chains, -1) for table in shapes]
    flat, results = xp.concatenate(rows, -1), []
    if isinstance(source, jax.Array):
        draws = random.log_gamma(source, flat)
    else:
        draws = xp.stack(list(map(cpu_random.log_gamma, source, flat)))
    parts = xp.split(draws, np.cumsum([row.shape[-1] for row in rows[:-1]], dtype=int), -1)
    for part, table in zip(parts, shapes, strict=True):
        logs = part.reshape(table.shape) - part.reshape(table.shape).max(-1, keepdims=True)
        results.append(logs - xp.log(xp.exp(logs).sum(-1, keepdims=True)))
    return results


def draw_choices(generators: Generators, weights: np.ndarray) -> np.ndarray:
    """Chains x rows: a draw from each row of weights."""
    bounds = weights.cumsum(1)
    targets = (generator.random((len(bounds), 1)) * bounds[:, -1:] for generator in generators)
    return np.array([(bounds[:, :-1] <= target).sum(1) for target in targets], np.uint8)


def log_rising(base: HostOrDevice, counts: HostOrDevice) -> HostOrDevice:
    """As ``special.log_rising``. NumPy has float64, and can pass over the zeros."""
    if not isinstance(counts, np.ndarray):
        return special.log_rising(base, counts)
    logs, used = np.zeros(counts.shape), counts > 0
    bases = np.broadcast_to(base, counts.shape)[used].astype(float)
    logs[used] = gammaln(bases + counts[used]) - gammaln(bases)
    return logs


def log_dirichlet_multinomial(counts: HostOrDevice, prior: HostOrDevice) -> HostOrDevice:
    """The log probability of a sequence with each row of counts."""
    return log_rising(prior, counts).sum(-1) - log_rising(prior.sum(-1), counts.sum(-1))


def effective_labels(counts: HostOrDevice) -> HostOrDevice:
    """How many labels of equal share would have the entropy of these counts."""
    xp, shares = namespace(counts), (counts + 1) / (counts + 1).sum(-1, keepdims=True)
    return xp.exp(-(shares * xp.log(shares)).sum(-1))
