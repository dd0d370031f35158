"""The numba engine's sweep over token topics: the lane sweep of ``sweep.tokens``. Exact."""

import numpy as np

from jaxtext.ops.cpu.random import log_gamma, peaked
from jaxtext.ops.cpu.threads import for_each
from jaxtext.samplers.host_kernel import Generators
from jaxtext.samplers.sweep.cpu import dense, sparse
from jaxtext.samplers.sweep.cpu.counts import Counts, Factors

_SWEEPS = {"tiles": dense.sweep, "sparse": sparse.sweep, "across": dense.sweep_across}
# Such a weight cannot change a float32 sum, but its products may be subnormal, and those cost
# Intel's processors over a hundred cycles each.
_NEGLIGIBLE = 1e-20


def _flushed(weights: np.ndarray) -> np.ndarray:
    return np.where(weights < _NEGLIGIBLE, 0, weights)


def sweep(
    generators: Generators, counts: Counts, beta: np.ndarray, mixtures: np.ndarray, collapse: bool
) -> None:
    """Redraw every token's topic once, in place.

    Args:
        generators: One for each chain.
        counts: The current topics and their tallies.
        beta: Each chain's word prior.
        mixtures: Chains x rows x topics; one row may serve them all.
        collapse: Whether ``mixtures`` is the rows' prior. If not, it is drawn, up to a factor.
    """
    layout = counts.layout
    block_priors = beta[:, None] * layout.block_words.astype(np.float32)
    log_masses = np.add(counts.block, block_priors[..., None], dtype=np.float64)

    def draw(chain: int) -> None:
        log_masses[chain] = log_gamma(generators[chain], log_masses[chain])

    for_each(draw, len(generators), 8 * log_masses[0].size)
    log_masses -= log_masses.max(1, keepdims=True)
    log_masses -= np.log(np.exp(log_masses).sum(1, keepdims=True))
    seeds = np.array([generator.bit_generator.random_raw() for generator in generators], np.uint64)
    given = Factors(
        counts.in_packs(seeds),
        counts.as_table(mixtures if collapse else _flushed(mixtures)),
        collapse,
        counts.as_table(_flushed(peaked(log_masses))),
        counts.in_packs(beta),
        counts.in_packs(block_priors),
    )
    _SWEEPS[layout.method](counts.tables, layout, given)
