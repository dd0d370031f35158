"""Holding a model's own sampler against NUTS on its NumPyro program."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy import stats

from jaxtext._checks import check_count
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.diagnostics import effective_size
from jaxtext.models.core.sampled import SampledModel
from jaxtext.ops import backend

MAX_TOKENS = 2000
MAX_CELLS = 20_000
_FALSE_ALARM_RATE = 1e-3
_NUTS_CHAINS = 4

Estimates = dict[str, tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class NutsCheck:
    """Posterior means from two samplers, side by side. True if they agree.

    Attributes:
        table: A row for each label-free quantity: both means, their Monte Carlo standard errors,
            and the difference ``z`` in units of those.
        threshold: The largest ``|z|`` allowed, set so that a correct sampler fails about one
            check in a thousand.
        divergences: Divergent NUTS transitions. With many, NUTS itself is unreliable: use priors
            of 0.5 or more.
    """

    table: pd.DataFrame
    threshold: float
    divergences: int

    @property
    def max_z(self) -> float:
        """The largest difference, in standard errors."""
        return float(np.abs(self.table["z"].to_numpy()).max())

    @property
    def passed(self) -> bool:
        """Whether every quantity agrees within Monte Carlo error."""
        return self.max_z <= self.threshold

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return (
            f"<NUTS check {'passed' if self.passed else 'FAILED'}: largest |z| {self.max_z:.2f} of "
            f"{len(self.table)} quantities, limit {self.threshold:.2f}, "
            f"{self.divergences} divergences>"
        )


def check_against_nuts(
    model: Any,
    corpus: Corpus,
    *,
    num_chains: int = 256,
    num_sweeps: int = 200,
    num_nuts_draws: int = 2000,
    seed: int = 0,
    **fit_options: Any,
) -> NutsCheck:
    """Compare a model's posterior means with those from NUTS, on a toy corpus.

    Use a few dozen tokens and priors of 0.5 or more, so that NUTS can cross between modes.

    Args:
        model: Any probabilistic model of this library.
        corpus: The toy data.
        num_chains: Independent Gibbs chains; their spread gives the Monte Carlo error.
        num_sweeps: Sweeps of each Gibbs chain.
        num_nuts_draws: Draws in each of four NUTS chains.
        seed: Seeds both samplers.
        **fit_options: Passed to ``fit``, for example ``engine`` or ``num_lanes``.
    """
    if not hasattr(model, "_program"):
        raise TypeError(
            f"{type(model).__name__} is not a probabilistic model with a NumPyro program."
        )
    model._check_corpus(corpus)
    check_count("num_chains", num_chains, minimum=16)
    check_count("num_nuts_draws", num_nuts_draws, minimum=100)
    if corpus.num_tokens > MAX_TOKENS or len(corpus) * corpus.num_words > MAX_CELLS:
        raise ValueError(
            f"The NUTS check is for toy data, of at most {MAX_TOKENS:,} tokens and {MAX_CELLS:,} "
            f"documents x words, not {corpus!r}: use a few short documents."
        )
    if isinstance(model, SampledModel):
        ours = _gibbs(model, corpus, num_chains, num_sweeps, seed, fit_options)
    else:
        exact = model._program_means(corpus)
        ours = {name: (mean, np.zeros(np.shape(mean))) for name, mean in exact.items()}
    theirs, divergences = _nuts(model._program, corpus, list(ours), num_nuts_draws, seed)
    table = pd.concat([_compare(name, *ours[name], *theirs[name]) for name in ours])
    threshold = stats.t.isf(_FALSE_ALARM_RATE / 2 / len(table), num_chains - 1)
    return NutsCheck(table.rename_axis("quantity"), float(threshold), divergences)


def _gibbs(
    model: SampledModel[Any, Any],
    corpus: Corpus,
    num_chains: int,
    num_sweeps: int,
    seed: int,
    options: dict[str, Any],
) -> Estimates:
    options = {"progress": False} | options
    run = model.fit(corpus, num_chains=num_chains, num_sweeps=num_sweeps, seed=seed, **options)._run
    statistics = [
        model._program_statistics(corpus, {name: array[chain] for name, array in draw.items()})
        for chain in range(num_chains)
        for draw in run.draws
    ]
    estimates = {}
    for name in statistics[0]:
        values = np.array([statistic[name] for statistic in statistics], np.float64)
        chains = values.reshape(num_chains, -1, *values.shape[1:]).mean(1)
        estimates[name] = chains.mean(0), chains.std(0, ddof=1) / np.sqrt(num_chains)
    return estimates


def _nuts(
    program: Callable[[Corpus], Callable[[], None]],
    corpus: Corpus,
    names: list[str],
    num_draws: int,
    seed: int,
) -> tuple[Estimates, int]:
    from numpyro.infer import MCMC, NUTS

    # Simplex coordinates near 0 need float64, which only the CPU is sure to have.
    with jax.enable_x64(True), backend.on_host():
        mcmc = MCMC(
            NUTS(program(corpus), target_accept_prob=0.9),
            num_warmup=500,
            num_samples=num_draws,
            num_chains=_NUTS_CHAINS,
            chain_method=lambda run: jax.jit(lambda chains: jax.lax.map(run, chains)),
            progress_bar=False,
        )
        mcmc.run(jax.random.key(seed))
        samples = jax.device_get(mcmc.get_samples(group_by_chain=True))
        divergences = int(mcmc.get_extra_fields()["diverging"].sum())
    estimates = {}
    for name in names:
        draws = samples[name].reshape(_NUTS_CHAINS, num_draws, -1)
        sizes = np.array([effective_size(draws[..., i]) for i in range(draws.shape[2])])
        errors = np.nan_to_num(draws.std((0, 1)) / np.sqrt(sizes))
        estimates[name] = draws.mean((0, 1)), errors
    return estimates, divergences


def _compare(
    name: str, mean: np.ndarray, error: np.ndarray, nuts_mean: np.ndarray, nuts_error: np.ndarray
) -> pd.DataFrame:
    labels = [f"{name}{list(index) or ''}" for index in np.ndindex(np.shape(mean))]
    mean, error = np.ravel(mean), np.ravel(error)
    # The floor is float32 rounding: it keeps a quantity that cannot vary from failing.
    z = (mean - nuts_mean) / np.hypot(np.hypot(error, nuts_error), 1e-6)
    columns = {"ours": mean, "stderr": error, "nuts": nuts_mean, "nuts_stderr": nuts_error, "z": z}
    return pd.DataFrame(columns, labels)
