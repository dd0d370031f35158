"""NumPy's draws for many chains, on all cores, to the same result as on one."""

from collections.abc import Sequence

import numpy as np

from jaxtext.ops.cpu.threads import for_each

_CELLS_PER_PIECE = 2**15


def log_gamma(generator: np.random.Generator, shapes: np.ndarray) -> np.ndarray:
    """The logs of Gamma(shape, 1) draws. Tiny shapes would give draws of 0."""
    boost = generator.standard_exponential(shapes.shape) / shapes
    return np.log(generator.standard_gamma(shapes + 1)) - boost


def peaked(log_weights: np.ndarray) -> np.ndarray:
    """Weights scaled so that each row's largest is 1."""
    return np.exp(log_weights - log_weights.max(-1, keepdims=True))


def dirichlet_rows(generator: np.random.Generator, shapes: np.ndarray) -> np.ndarray:
    """A Dirichlet draw along the last axis."""
    weights = peaked(log_gamma(generator, shapes))
    return weights / weights.sum(-1, keepdims=True)


def draw_mixtures(
    generators: Sequence[np.random.Generator], counts: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Chains x rows x ... Dirichlet draws in float32, given such counts and each chain's prior."""
    mixtures = np.empty(counts.shape, np.float32)
    step = max(_CELLS_PER_PIECE // counts[0, 0].size, 1)
    pieces = -(-counts.shape[1] // step)
    if pieces > 1:
        generators = [child for generator in generators for child in generator.spawn(pieces)]

    def draw(job: int) -> None:
        chain, piece = divmod(job, pieces)
        rows = slice(piece * step, (piece + 1) * step)
        shapes = np.add(counts[chain, rows], prior[chain], dtype=np.float64)
        mixtures[chain, rows] = dirichlet_rows(generators[job], shapes)

    # Threads would only pass the GIL to and fro on small tables.
    for_each(draw, len(generators), 8 * counts[0].size)
    return mixtures
