"""Holding a model's own sampler against NUTS on its NumPyro program."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy import stats

from jaxtext._checks import check_count
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.diagnostics import effective_size
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.capabilities import HasExactMeans, offers
from jaxtext.models.core.generation import Program
from jaxtext.models.core.sampled import SampledModel
from jaxtext.models.flat.model import FlatTopicModel
from jaxtext.ops import backend

MAX_TOKENS = 2000
MAX_CELLS = 20_000
_FALSE_ALARM_RATE = 1e-3
_NUTS_CHAINS = 4
_MAX_DIVERGENT_SHARE = 0.01
# The largest difference that may go unnoticed, in posterior standard deviations.
_MAX_TOLERANCE = 0.5


@dataclass(frozen=True, eq=False)
class NutsCheck:
    """Posterior means from two samplers, side by side. True if they agree, conclusively.

    Attributes:
        table: A row for each label-free quantity: both means, their Monte Carlo standard errors,
            the difference ``z`` in units of those, and the posterior standard deviation ``std``.
        threshold: The largest ``|z|`` allowed, set so that a correct sampler fails about one
            check in a thousand.
        divergences: Divergent NUTS transitions.
        inconclusive: Why the check shows nothing, and what to do; otherwise empty. It shows
            nothing if over 1% of NUTS's transitions diverged, or if the errors are so wide that
            a quantity could be off by half its posterior standard deviation and pass.
    """

    table: pd.DataFrame
    threshold: float
    divergences: int
    inconclusive: str = ""

    @property
    def max_z(self) -> float:
        """The largest difference, in standard errors."""
        return float(np.abs(self.table["z"].to_numpy()).max())

    @property
    def passed(self) -> bool:
        """Whether every quantity agrees within Monte Carlo error, and that is conclusive."""
        return not self.inconclusive and self.max_z <= self.threshold

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        verdict = "inconclusive" if self.inconclusive else "passed" if self else "FAILED"
        return (
            f"<NUTS check {verdict}: largest |z| {self.max_z:.2f} of {len(self.table)} quantities, "
            f"limit {self.threshold:.2f}, {self.divergences} divergences"
            f"{self.inconclusive and '. '}{self.inconclusive}>"
        )


def check_against_nuts(
    model: SampledModel | HasExactMeans,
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
    if not (isinstance(model, SampledModel) or offers(model, HasExactMeans)):
        raise TypeError(
            f"{type(model).__name__} is not a probabilistic model with a NumPyro program."
        )
    program = model.program(corpus)
    check_count("num_chains", num_chains, minimum=16)
    check_count("num_nuts_draws", num_nuts_draws, minimum=100)
    if corpus.num_tokens > MAX_TOKENS or len(corpus) * corpus.num_words > MAX_CELLS:
        raise ValueError(
            f"The NUTS check is for toy data, of at most {MAX_TOKENS:,} tokens and {MAX_CELLS:,} "
            f"documents x words, not {corpus!r}: use a few short documents."
        )
    if isinstance(model, SampledModel):
        fit_options.setdefault("progress", False)
        if isinstance(model, FlatTopicModel):
            # Chains that began near one mode could agree with NUTS without mixing.
            fit_options.setdefault("start", "random")
        fit = model.fit(
            corpus, num_chains=num_chains, num_sweeps=num_sweeps, seed=seed, **fit_options
        )
        # The kernel may have settled which priors are learned.
        program = fit.model.program(corpus)
        ours = _chain_means(fit._run, partial(fit.model._program_statistics, corpus))
    else:
        exact = model._program_means(corpus)
        ours = {name: (mean, np.zeros(np.shape(mean))) for name, mean in exact.items()}
    draws, divergences = _nuts(program, num_nuts_draws, seed)
    table = pd.concat([_compare(name, *ours[name], draws[name]) for name in ours])
    threshold = float(stats.t.isf(_FALSE_ALARM_RATE / 2 / len(table), num_chains - 1))
    doubt = _doubt(table, threshold, divergences / (_NUTS_CHAINS * num_nuts_draws))
    return NutsCheck(table.rename_axis("quantity"), threshold, divergences, doubt)


def _doubt(table: pd.DataFrame, threshold: float, divergent_share: float) -> str:
    """Why the comparison shows nothing, if so."""
    if divergent_share > _MAX_DIVERGENT_SHARE:
        return (
            f"{divergent_share:.1%} of NUTS's transitions diverged, so it is no reference: use "
            "priors of 0.5 or more, or a smaller corpus."
        )
    # The floor spares a quantity that cannot vary.
    errors = np.hypot(table["stderr"], table["nuts_stderr"]) / table["std"].clip(lower=1e-5)
    if threshold * errors.max() <= _MAX_TOLERANCE:
        return ""
    worst = table.loc[errors.idxmax()]
    noisier = "num_chains" if worst["stderr"] > worst["nuts_stderr"] else "num_nuts_draws"
    return (
        f"The errors are so wide that {worst.name} could be off by {threshold * errors.max():.2f} "
        f"posterior standard deviations and pass: raise {noisier}, and use priors of 0.5 or more."
    )


def _chain_means(
    run: Run, statistics_of: Callable[[Arrays], Arrays]
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each statistic's mean, and its standard error from the spread between the chains."""
    statistics = [
        statistics_of({name: array[chain] for name, array in draw.items()})
        for chain in range(run.num_chains)
        for draw in run.draws
    ]
    estimates = {}
    for name in statistics[0]:
        values = np.array([statistic[name] for statistic in statistics], np.float64)
        chains = values.reshape(run.num_chains, -1, *values.shape[1:]).mean(1)
        estimates[name] = chains.mean(0), stats.sem(chains)
    return estimates


def _nuts(program: Program, num_draws: int, seed: int) -> tuple[Arrays, int]:
    """Each site's values by chain and draw, and the number of divergences."""
    from numpyro.infer import MCMC, NUTS

    backend.before_jax()
    # Simplex coordinates near 0 need float64, which only the CPU is sure to have.
    with jax.enable_x64(True), backend.on_host():
        mcmc = MCMC(
            NUTS(program, target_accept_prob=0.9),
            num_warmup=500,
            num_samples=num_draws,
            num_chains=_NUTS_CHAINS,
            chain_method=lambda run: jax.jit(lambda chains: jax.lax.map(run, chains)),
            progress_bar=False,
        )
        mcmc.run(jax.random.key(seed))
        samples = jax.device_get(mcmc.get_samples(group_by_chain=True))
        return samples, int(mcmc.get_extra_fields()["diverging"].sum())


def _compare(name: str, mean: np.ndarray, error: np.ndarray, draws: np.ndarray) -> pd.DataFrame:
    labels = [f"{name}{list(index) or ''}" for index in np.ndindex(np.shape(mean))]
    mean, error, draws = np.ravel(mean), np.ravel(error), draws.reshape(*draws.shape[:2], -1)
    sizes = [effective_size(draws[..., i]) for i in range(len(labels))]
    nuts_mean, std = draws.mean((0, 1)), draws.std((0, 1))
    nuts_error = np.nan_to_num(std / np.sqrt(sizes))
    # The floor is float32 rounding: it keeps a quantity that cannot vary from failing.
    z = (mean - nuts_mean) / np.hypot(np.hypot(error, nuts_error), 1e-6)
    columns = {"ours": mean, "stderr": error, "nuts": nuts_mean, "nuts_stderr": nuts_error, "z": z}
    return pd.DataFrame(columns | {"std": std}, labels)
