"""Models fitted by Markov chains: how they reach the driver, and what their fits share."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np
import pandas as pd

from jaxtext._catalogue import MODELS
from jaxtext._checks import check_choice, check_count
from jaxtext._warnings import warn
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.checkpoints import Checkpoint
from jaxtext.inference.diagnostics import MIN_DRAWS, ConvergenceWarning, summarise
from jaxtext.inference.plans import Options, PlanT
from jaxtext.inference.run import Arrays, Run, Schedule
from jaxtext.inference.stopping import recent_drift
from jaxtext.models.core.base import Fit, ModelT
from jaxtext.models.core.generation import Program, generator
from jaxtext.models.core.jobs import Job, sample
from jaxtext.models.core.same_job import checkpointed
from jaxtext.models.core.sampler import Sampler
from jaxtext.storage import PathLike, Record

_R_HAT_LIMIT = 1.05

FitT = TypeVar("FitT", bound="SampledFit[Any]")


@dataclass(frozen=True)
class SampledModel(Sampler[PlanT], Generic[FitT, PlanT]):
    """A model that the driver fits. A subclass fills in the abstract methods."""

    _default_sweeps: ClassVar[int] = 1000
    _default_chains: ClassVar[int] = 4

    def fit(
        self,
        corpus: Corpus,
        *,
        num_chains: int | None = None,
        num_sweeps: int | None = None,
        burn_in: int | None = None,
        thin: int | None = None,
        seed: int = 0,
        engine: str = "auto",
        kernel: str = "auto",
        num_lanes: int | None = None,
        start: str | None = None,
        checkpoint: PathLike | None = None,
        overwrite: bool = False,
        progress: bool | None = None,
    ) -> FitT:
        """Sample the posterior. Ctrl-C stops early and returns the work so far.

        With no ``num_sweeps``, LDA and Author-Topic stop once the log joint is level and the last
        ten draws have moved the topics' means by under 0.04. After a pooled start they burn in for
        50 sweeps and then take every fifth, or twice those with an accelerator's kernel.

        Args:
            corpus: The training documents.
            num_chains: Independent chains; 4 unless the model says otherwise.
            num_sweeps: Sweeps of each chain, burn-in included. By default, LDA and Author-Topic
                stop by themselves, within 2,000; others take 1,000 unless the model says otherwise.
            burn_in: Sweeps before the first draw; by default half of a given ``num_sweeps``.
            thin: Sweeps between draws; by default a tenth of the burn-in, from 1 to 10.
            seed: The same call with the same seed gives the same draws.
            engine: "jax", "numba", or "auto": numba on a CPU if the model has it, else JAX.
            kernel: For models with several, "fused" (the default on NVIDIA GPUs), "lanes"
                (collapsed Gibbs), "blocked" or "sharded" (one corpus split across the devices).
            num_lanes: Tokens updated at once by a lane sweep; by default set by the corpus.
            start: For LDA and Author-Topic, "pooled", the default, starts from the topics that many
                matrix factorisations share, which recur far better than those from "random".
            checkpoint: A run file, written about once a minute and at the end. If it already
                holds this same job, the job goes on from there; any other file is refused, as is
                one that a running fit uses. If it cannot be written, a warning says so.
            overwrite: Start afresh instead, replacing whatever the checkpoint holds.
            progress: Whether to show a bar; by default, only on a terminal.
        """
        options = Options(
            num_chains, num_sweeps, burn_in, thin, seed, engine, kernel, num_lanes, start
        )
        return sample([self._job(corpus, options, checkpoint, overwrite)], progress)[0]

    def program(self, corpus: Corpus) -> Program:
        """This model of this corpus as a NumPyro model function, which needs no arguments.

        Discrete variables are summed out, so NUTS can sample it; that suits toy data only. Called
        with ``observed=False``, as through ``Predictive``, it draws the site ``words`` anew. The
        manual's page on the models names the other sites.
        """
        self._check_corpus(corpus)
        return self._program(corpus)

    def _job(
        self, corpus: Corpus, options: Options, checkpoint: PathLike | None, overwrite: bool
    ) -> Job[FitT]:
        """Check the arguments, settle the plan and pick up the checkpoint, without sampling."""
        num_chains = self._default_chains if options.num_chains is None else options.num_chains
        num_sweeps = self._default_sweeps if options.num_sweeps is None else options.num_sweeps
        check_count("num_chains", num_chains, maximum=2**20)
        check_count("seed", options.seed, minimum=0, maximum=2**32 - 1)
        check_choice("engine", options.engine, ("auto", "jax", "numba"))
        if options.num_lanes is not None:
            check_count("num_lanes", options.num_lanes, maximum=4096)
        schedule = Schedule.resolve(num_sweeps, options.burn_in, options.thin)
        self._check_corpus(corpus)
        plan = self._plan(corpus, options._replace(num_chains=num_chains))
        self._check_size(corpus, plan, num_chains)
        run = Run(int(options.seed), schedule, plan.to_record(), state={})
        run = self._with_start(corpus, run, options)
        checkpoint = Checkpoint.at(checkpoint)
        if not overwrite:
            left_open = self._left_open(options)
            run = checkpointed(self, checkpoint, corpus, run, num_chains, left_open) or run
        return Job(self, corpus, run, num_chains, checkpoint, partial(self._result, corpus))

    def _left_open(self, options: Options) -> set[str]:
        """The parts of the plan in which a checkpoint of the same job may differ."""
        return options.left_open()

    def _with_start(self, corpus: Corpus, run: Run, options: Options) -> Run:
        """The run, with any pooled start and automatic length that the options ask for."""
        if options.start is not None:
            raise ValueError(f"{type(self).__name__} has one way to start: leave out start.")
        return run

    def _refuse_kernels(self, options: Options, *, has_lanes: bool = False) -> None:
        """For a model with one kernel."""
        lanes_allowed = has_lanes or options.num_lanes is None
        if options.engine == "numba" or options.kernel != "auto" or not lanes_allowed:
            names = "engine and kernel" if has_lanes else "engine, kernel and num_lanes"
            raise ValueError(f"{type(self).__name__} has one kernel, in JAX: leave out {names}.")

    def _result(self, corpus: Corpus, run: Run) -> FitT:
        """Wrap a run in the model's fit class, whose public name is the model's and "Fit"."""
        return getattr(import_module("jaxtext"), f"{MODELS[self._name]}Fit")(self, corpus, run)

    @abstractmethod
    def _program(self, corpus: Corpus) -> Program:
        """The model as a NumPyro program, with discrete variables summed out."""

    @abstractmethod
    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        """Label-free sites of the program, by name, as one chain's draw estimates them.

        Each is the site's value in the draw, or its expectation given the draw.
        """

    def _warn_about(self, fit: FitT) -> None:
        """Of anything in a new fit that shows these settings to be wrong for its corpus."""

    def _restore(self, corpus: Corpus, result: Record) -> FitT:
        run = Run.from_record(result["run"])
        self._check_run(corpus, run)
        return self._result(corpus, run)._restored(result)

    def _sample(
        self,
        corpus: Corpus,
        run: Run,
        num_chains: int,
        checkpoint: Checkpoint | None,
        progress: bool | None,
    ) -> FitT:
        result = partial(self._result, corpus)
        return sample([Job(self, corpus, run, num_chains, checkpoint, result)], progress)[0]


@dataclass(frozen=True, eq=False, repr=False)
class SampledFit(Fit[ModelT]):
    """The result of running chains. Its tables describe one chain, ``best_chain``."""

    _run: Run
    _chosen_chain: int | None = None

    @property
    def num_chains(self) -> int:
        """How many chains were run."""
        return self._run.num_chains

    @property
    def num_sweeps(self) -> int:
        """Sweeps done by each chain, burn-in included."""
        return self._run.sweeps_done

    @property
    def num_draws(self) -> int:
        """Draws averaged in each chain."""
        return self._run.num_draws

    @property
    def finished(self) -> bool:
        """False for a checkpoint or a stopped run, which ``resume()`` completes."""
        return self._run.sweeps_done == self._run.schedule.num_sweeps

    @property
    def best_chain(self) -> int:
        """The chain with the highest mean log joint; after a pooled start, 0, which saw most."""
        return self._run.best_chain

    @property
    def _chain(self) -> int:
        """The chain that the tables describe."""
        return self.best_chain if self._chosen_chain is None else self._chosen_chain

    @property
    def _pooled_chains(self) -> range:
        """The chains that label-free results pool: all, unless one was chosen."""
        chosen = self._chosen_chain
        return range(self.num_chains) if chosen is None else range(chosen, chosen + 1)

    def _pooled_draws(self) -> Iterator[Arrays]:
        """Every saved draw of the pooled chains, with its own numbering of topics."""
        return (draw for chain in self._pooled_chains for draw in self._run.draws_of(chain))

    def chain(self, number: int) -> Self:
        """The same run, described and scored by one chain alone."""
        check_count("chain", number, minimum=0, maximum=self.num_chains - 1)
        return self._varied(_chosen_chain=int(number))

    def _varied(self, **fields: Any) -> Self:
        """This fit with a longer run, or another chosen chain."""
        return replace(self, **fields)

    def simulate(self, seed: int = 0) -> Corpus:
        """A corpus drawn from the posterior predictive distribution, for predictive checks.

        It has the training documents' lengths, ids and other metadata, and new words. Each seed
        draws the model's parameters anew, given one of the saved draws.
        """
        rng, draws = generator(seed), list(self._pooled_draws())
        return self._simulate(draws[rng.integers(len(draws))], rng)

    @abstractmethod
    def _simulate(self, draw: Arrays, rng: np.random.Generator) -> Corpus:
        """Draw the parameters given one chain's draw, and then the corpus."""

    def traces(self) -> pd.DataFrame:
        """The label-free quantities, with a row for each chain and traced sweep."""
        levels = range(self.num_chains), self._run.schedule.traced(self.num_sweeps)
        index = pd.MultiIndex.from_product(levels, names=["chain", "sweep"])
        table = pd.DataFrame({name: x.ravel() for name, x in self._run.traces.items()}, index)
        return table.assign(burn_in=index.get_level_values("sweep") <= self._run.schedule.burn_in)

    def diagnostics(self) -> pd.DataFrame:
        """Rank-normalised R-hat and effective sample sizes of the label-free quantities.

        Warns if the chains are too short to judge, still drift, or disagree. They are too short
        with under 4 draws. They drift if the log joint moved by over 0.01 a token, and by more than
        its noise, in the last sweeps. They disagree if an R-hat is above 1.05. A quantity that
        never changed has NaN.
        """
        table = summarise(self._run.kept_traces())
        if verdict := self._verdict(table):
            warn(verdict, ConvergenceWarning)
        return table

    def resume(
        self,
        extra_sweeps: int | None = None,
        *,
        checkpoint: PathLike | None = None,
        progress: bool | None = None,
    ) -> Self:
        """Go on sampling, to the same result as an unbroken run with the same burn-in.

        Named topics keep their names, and a warning says if one has turned into another.

        Args:
            extra_sweeps: How many more sweeps; by default, those that a stopped run still lacks.
            checkpoint: A run file to keep up to date: a new one, or one of this same run.
            progress: Whether to show a bar; by default, only on a terminal.
        """
        assert isinstance(self.model, SampledModel)
        run = self._run
        if extra_sweeps is not None:
            check_count("extra_sweeps", extra_sweeps, minimum=0)
            total = run.sweeps_done + extra_sweeps
            schedule = Schedule(total, run.schedule.burn_in, run.schedule.thin)
            run = replace(run, schedule=schedule, pending=None)
        checkpoint = Checkpoint.at(checkpoint)
        curated = "curation" in self._result_record()
        checkpointed(self.model, checkpoint, self.corpus, run, run.num_chains, curated=curated)
        job = Job(
            self.model, self.corpus, run, run.num_chains, checkpoint, lambda r: self._varied(_run=r)
        )
        (longer,) = sample([job], progress)
        longer._warn_after_resuming(self)
        return longer

    def _warn_after_resuming(self, before: Self) -> None:
        """Of anything that the user relied on, and that has changed."""

    def _verdict(self, diagnostics: pd.DataFrame) -> str:
        """What is wrong with the chains, or nothing."""
        if self.num_draws < MIN_DRAWS:
            return (
                f"Each chain has {self.num_draws} draws after burn-in, too few to tell whether "
                "the chains agree: run more sweeps."
            )
        if drifting := self._drift_verdict():
            return drifting
        if not (worst := diagnostics["r_hat"].max()) > _R_HAT_LIMIT:
            return ""
        measure = f"(R-hat {worst:.2f} for {diagnostics['r_hat'].idxmax()})"
        if self.num_chains == 1:
            return f"The chain mixes slowly {measure}: run several to see which results recur."
        return f"The chains differ {measure}, as is usual on real text. {self._what_recurs()}"

    def _drift_verdict(self) -> str:
        """A warning if the log joint still moved at the end of the run."""
        if self.num_draws < MIN_DRAWS:
            return ""
        trace = self._run.traces["log_joint"]
        if not (change := recent_drift(trace, self._run.schedule.thin, self.corpus.num_tokens)):
            return ""
        return (
            f"Not converged: run longer. The log joint still {'rose' if change > 0 else 'fell'} "
            f"by {abs(change):.2g} a token in the last sweeps. Try num_sweeps "
            f"of {2 * self.num_sweeps:,} or more, half of them burn-in."
        )

    def _repr_html_(self) -> str:
        verdict = self._drift_verdict()
        return (f"<p><b>{verdict}</b></p>" if verdict else "") + super()._repr_html_()

    def _start_caveat(self) -> str:
        """A sentence, without its full stop, for any figure that compares the chains."""
        if self._run.plan.get("start") != "shared" or self.num_chains == 1:
            return ""
        return "Other chains share some of their start with chain 0, so are not independent of it"

    def _what_recurs(self) -> str:
        return "Compare fit.chain(i) across chains to see which results recur."

    def _warn_after_sampling(self) -> None:
        if not self.finished:
            schedule = self._run.schedule
            total = f"{'at least ' if schedule.max_draws else ''}{schedule.num_sweeps} sweeps"
            message = f"Stopped after {self.num_sweeps} of {total}: fit.resume() does the rest."
            warn(message, ConvergenceWarning)
        elif self.num_chains > 1 and self.num_draws < MIN_DRAWS:
            warn(self._verdict(pd.DataFrame()), ConvergenceWarning)
        elif verdict := self._drift_verdict():
            warn(verdict, ConvergenceWarning)
        cast(SampledModel[Any, Any], self.model)._warn_about(self)

    def _result_record(self) -> Record:
        return {"run": self._run.to_record(), "chain": self._chosen_chain}

    def _restored(self, result: Record) -> Self:
        """This fit, with whatever ``_result_record`` stored beside the run."""
        return self if result["chain"] is None else SampledFit.chain(self, result["chain"])

    def _headline(self) -> str:
        chains = "1 chain" if self.num_chains == 1 else f"{self.num_chains} chains"
        stopped = "" if self.finished else ", unfinished"
        return f"{super()._headline()}; {chains} of {self.num_sweeps:,} sweeps{stopped}"
