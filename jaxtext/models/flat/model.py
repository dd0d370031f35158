"""What LDA and Author-Topic share: their settings, their plan and their priors."""

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from jaxtext._checks import check_choice, check_count, check_prior
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.checkpoints import Checkpoint
from jaxtext.inference.hosted import start_seeds
from jaxtext.inference.plans import Options, SweepPlan
from jaxtext.inference.run import Arrays, Run
from jaxtext.inference.stopping import open_schedule
from jaxtext.models.core import migrations
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.generation import draw_from_rows, with_words
from jaxtext.models.core.jobs import Job
from jaxtext.models.core.sampled import FitT, SampledModel
from jaxtext.models.core.sampler import Keys, seeds_of, start_keys
from jaxtext.models.core.sweep_plans import check_sweep, check_sweep_memory, choose_sweep
from jaxtext.models.flat import devices, pooling
from jaxtext.ops import backend
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.tables import count_pairs, normalised
from jaxtext.samplers.start.samples import MAX_TOPICS as MAX_POOLED_TOPICS
from jaxtext.samplers.start.samples import Sizes
from jaxtext.samplers.sweep.cpu.topic_priors import Hyperpriors
from jaxtext.samplers.sweep.settings import (
    HYPERPRIOR_SHAPE,
    JAX_METHODS,
    MAX_TOPICS,
    PseudoCounts,
    random_assignments,
)
from jaxtext.storage import PathLike, Record

if TYPE_CHECKING:
    from jaxtyping import Array

# Where a prior that was not given starts, and the mean of its hyperprior.
ALPHA, BETA = 0.1, 0.01


@dataclass(frozen=True)
class FlatTopicModel(SampledModel[FitT, SweepPlan]):
    """A fixed number of topics under Dirichlet priors, sampled by the token sweep."""

    num_topics: int
    _: KW_ONLY
    alpha: float | None = None
    beta: float | None = None
    learn_priors: bool | None = None
    _kernels: ClassVar[tuple[str, ...]] = ("auto", *JAX_METHODS, "sharded")
    _plan_class: ClassVar = SweepPlan
    _as_in_format_2 = False
    """Whether keywords and formulas make the priors that they did in formats 1 and 2."""

    def __post_init__(self) -> None:
        check_count("num_topics", self.num_topics, maximum=MAX_TOPICS)
        check_prior(
            **{name: x for name in ("alpha", "beta") if (x := getattr(self, name)) is not None}
        )
        if not isinstance(self.learn_priors, bool | np.bool_ | None):
            raise ValueError(
                f"learn_priors must be True, False or None, not {self.learn_priors!r}."
            )

    @property
    def _alpha(self) -> float:
        return ALPHA if self.alpha is None else float(self.alpha)

    @property
    def _beta(self) -> float:
        return BETA if self.beta is None else float(self.beta)

    def _learns(self, prior: str) -> bool:
        """Whether "alpha" or "beta" is sampled."""
        return (
            getattr(self, prior) is None if self.learn_priors is None else bool(self.learn_priors)
        )

    def _job(
        self, corpus: Corpus, options: Options, checkpoint: PathLike | None, overwrite: bool
    ) -> Job[FitT]:
        model, checkpoint = replace(self), Checkpoint.at(checkpoint)
        if checkpoint is not None and not overwrite and Path(checkpoint).exists():
            match migrations.read_run(checkpoint, verify=False):
                case {"result": {"run": {"plan": dict(plan)}}}:
                    model, options = self._as_begun(options, plan)
        return super(FlatTopicModel, model)._job(corpus, options, checkpoint, overwrite)

    def _restore(self, corpus: Corpus, result: Record) -> FitT:
        vars(model := replace(self))["_as_in_format_2"] = (
            "earlier_defaults" in result["run"]["plan"]
        )
        return super(FlatTopicModel, model)._restore(corpus, result)

    def _as_begun(self, options: Options, plan: Record) -> tuple[Self, Options]:
        """This call, with its defaults on the machine and release that made the plan."""
        model, usual = (
            replace(self),
            open_schedule(None, None, plan.get("start"), plan.get("method")),
        )
        if plan.get("earlier_defaults"):
            earlier: dict[str, Any] = migrations.EARLIER_SETTINGS
            model = replace(self, **{k: x for k, x in earlier.items() if getattr(self, k) is None})
            vars(model)["_as_in_format_2"] = True
            usual = open_schedule(None, None, "random", None)
            if not ("first_burn_in" in plan or options.num_sweeps or options.start):
                options = options._replace(num_sweeps=self._default_sweeps)
        if options.num_sweeps is None:
            burn_in = usual.burn_in if options.burn_in is None else options.burn_in
            options = options._replace(burn_in=burn_in, thin=options.thin or usual.thin)
        return model, options

    def _plan(self, corpus: Corpus, options: Options) -> SweepPlan:
        check_choice("kernel", options.kernel, self._kernels)
        learns, word_prior = self._redraws_priors(corpus), bool(self._topic_names())
        job = corpus.num_tokens, int(self.num_topics), learns, word_prior
        plan = choose_sweep(options, *job)
        if options.kernel != "auto" or plan.engine != "jax":
            return plan
        if backend.alone() and not self._too_large(corpus, plan, options):
            return plan
        return choose_sweep(options._replace(kernel="sharded"), *job)

    def _too_large(self, corpus: Corpus, plan: SweepPlan, options: Options) -> bool:
        """Whether one device cannot hold the whole corpus, and there are more."""
        if len(backend.devices()) == 1:
            return False
        num_chains = options.num_chains or self._default_chains
        try:
            devices.check_device_memory(plan, self._load(corpus, num_chains))
            if options.start != "random" and self.num_topics <= MAX_POOLED_TOPICS:
                pooling.check_start_memory(corpus, plan, self._start_sizes(corpus), num_chains)
        except MemoryError:
            return True
        return False

    def _kernel_here(self, corpus: Corpus, run: Run, num_chains: int) -> str | None:
        plan = self._plan_of(run)
        if plan.engine == "numba":
            return "sharded" if run.sweeps_done and backend.in_cluster() else None
        if plan.method == "sharded":
            if plan.num_shards == len(backend.devices()):
                return None
            return "sharded" if len(backend.devices()) > 1 else "auto"
        if self._too_large(corpus, plan, Options(num_chains, start="random")):
            return "sharded"
        return super()._kernel_here(corpus, run, num_chains)

    def _redraws_priors(self, corpus: Corpus) -> bool:
        return self._learns("alpha") or self._learns("beta")

    def _with_start(self, corpus: Corpus, run: Run, options: Options) -> Run:
        plan, schedule, size = self._plan_of(run), run.schedule, int(self.num_topics)
        start = options.start or ("pooled" if size <= MAX_POOLED_TOPICS else "random")
        check_choice("start", start, ("pooled", "random"))
        if options.num_sweeps is None:
            schedule = open_schedule(options.burn_in, options.thin, start, plan.method)
            plan = replace(plan, first_burn_in=schedule.burn_in)
        if start == "pooled":
            if size > MAX_POOLED_TOPICS:
                raise ValueError(
                    f"A pooled start takes at most {MAX_POOLED_TOPICS:,} topics: "
                    "use start='random'."
                )
            num_chains = options.num_chains or self._default_chains
            pooling.check_start_memory(corpus, plan, self._start_sizes(corpus), num_chains)
        return replace(run, schedule=schedule, plan=replace(plan, start=start).to_record())

    def _batch_key(self, plan: SweepPlan) -> Hashable:
        # Fixed priors are part of each chain's state, not of the data.
        if plan.engine == "numba":
            return super()._batch_key(plan)
        return type(self), self.num_topics, self._hyperpriors(plan), plan

    def _topic_names(self) -> tuple[str, ...]:
        """The names of the leading topics."""
        return ()

    def _num_mixtures(self, corpus: Corpus) -> int:
        """Rows of all the tables that have a column a topic, the words' aside."""
        return len(corpus)

    def _num_shared_rows(self, corpus: Corpus) -> int:
        """Those of the rows, and the words, that belong to no one document."""
        return corpus.num_words

    def _load(self, corpus: Corpus, num_chains: int) -> devices.Load:
        shared = self._num_shared_rows(corpus)
        own = self._num_mixtures(corpus) + corpus.num_words - shared
        return devices.Load(corpus.num_tokens, own, shared, int(self.num_topics), num_chains)

    def _check_counts(self, corpus: Corpus) -> None:
        """Refuse a corpus, of more tokens than a count holds, in which one count might get them."""
        if corpus.num_words > devices.MAX_WORDS:
            raise ValueError(
                f"A corpus of this size can have at most {devices.MAX_WORDS:,} distinct words, not "
                f"{corpus.num_words:,}: prune the vocabulary with min_count."
            )
        devices.check_totals(corpus._word_counts, "A word", "make the commonest ones stop words")
        if (pseudo := self._pseudo_counts(corpus)) is not None:
            totals = pseudo.totals(int(self.num_topics))
            devices.check_totals(totals, "A topic's keyword prior", "lower keyword_strength")

    def _only_counts(self, corpus: Corpus) -> bool:
        """Whether a sweep needs nothing of each document and topic but a count."""
        return False

    def _check_size(self, corpus: Corpus, plan: SweepPlan, num_chains: int) -> None:
        mixture_bytes = self._num_mixtures(corpus) * (4 if self._only_counts(corpus) else 20)
        check_sweep_memory(plan, corpus, mixture_bytes, int(self.num_topics), num_chains)
        if plan.engine == "jax":
            devices.check_device_memory(plan, self._load(corpus, num_chains))
        if corpus.num_tokens > devices.MAX_COUNT:
            self._check_counts(corpus)

    def _pseudo_counts(self, corpus: Corpus) -> PseudoCounts | None:
        """What the named topics add to beta."""
        return None

    def _hyperpriors(self, plan: SweepPlan) -> Hyperpriors:
        alpha = self._alpha if self._learns("alpha") else None
        beta = self._beta if self._learns("beta") else None
        return Hyperpriors(alpha, beta, plan.update_priors_every)

    def _first_draws(self, corpus: Corpus, run: Run, num_chains: int, data: object) -> Arrays:
        if (plan := self._plan_of(run)).start != "pooled":
            return self._start(start_keys(run, num_chains), corpus, data)
        seeds, sizes = start_seeds(run.seed, num_chains), self._start_sizes(corpus)
        priors, docs = (self._alpha, self._pseudo_counts(corpus)), devices.own_documents(data)
        assignments = pooling.pooled_assignments(corpus, plan, sizes, *priors, seeds, docs)
        return self._start_from(assignments, seeds, corpus, docs)

    def _start_sizes(self, corpus: Corpus) -> Sizes:
        shape = int(np.count_nonzero(corpus.lengths)), corpus.num_words, int(self.num_topics)
        return Sizes.of(*shape, len(self._topic_names()), self._learns("alpha"))

    def _start(self, keys: Keys, corpus: Corpus, data: object) -> Arrays:
        seeds, docs = seeds_of(keys), devices.own_documents(data)
        tokens = slice(*corpus.offsets[[docs.start, docs.stop]]) if docs else slice(None)
        assignments = random_assignments(seeds, corpus.num_tokens, self.num_topics, tokens)
        return self._start_from(assignments, seeds, corpus, docs)

    def _start_from(
        self, assignments: np.ndarray, seeds: np.ndarray, corpus: Corpus, docs: slice | None = None
    ) -> Arrays:
        """Whole first draws, from each chain's topics and seeds.

        Processes that share a corpus each know the topics of their own ``docs`` alone.
        """
        return {
            "assignments": assignments,
            "alpha": np.full((len(seeds), self.num_topics), self._alpha, np.float32),
            "beta": np.full(len(seeds), self._beta, np.float32),
        }

    def _carried_over(
        self, old: Corpus, state: Arrays, corpus: Corpus, draw: Arrays, rng: np.random.Generator
    ) -> Arrays:
        """An update's first draw, with any entries that must agree with its assignments."""
        return draw

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        check_sweep(self._plan_of(run), may_shard=True)
        chains, topics = run.num_chains, self.num_topics
        for draw in (run.state, *run.saved_draws):
            check_stored(draw["assignments"], (chains, corpus.num_tokens), below=topics)
        for arrays in (run.state, *run.saved_draws, run.means):
            check_stored(arrays["alpha"], (chains, topics))
            check_stored(arrays["beta"], (chains,))
            if not (arrays["alpha"].min() > 0 and arrays["beta"].min() > 0):
                raise ValueError("a prior is not positive")
        check_stored(run.means["topic_word"], (chains, topics, corpus.num_words))
        if run.pending:
            check_stored(run.pending["topic_word"], run.means["topic_word"].shape)
        check_stored(run.means["doc_topic"], (chains, len(corpus), topics))
        check_stored(run.means["topic_share"], (chains, topics))

    def _program_parameters(
        self, num_words: int, pseudo_counts: np.ndarray | float = 0.0
    ) -> tuple["Array", "Array"]:
        """Inside a program: alpha, and the topics. ``pseudo_counts`` are added to beta."""
        import jax.numpy as jnp
        import numpyro
        import numpyro.distributions as dist

        alpha, beta = jnp.full(self.num_topics, self._alpha), self._beta
        if self._learns("alpha"):
            hyperprior = dist.Gamma(HYPERPRIOR_SHAPE, HYPERPRIOR_SHAPE / alpha)
            alpha = numpyro.sample("alpha", hyperprior.to_event(1))
            numpyro.deterministic("alpha_sum", alpha.sum())
        if self._learns("beta"):
            beta = numpyro.sample("beta", dist.Gamma(HYPERPRIOR_SHAPE, HYPERPRIOR_SHAPE / beta))
        with numpyro.plate("topics", self.num_topics):
            word_prior = jnp.full(num_words, beta) + pseudo_counts
            return alpha, numpyro.sample("topic_word", dist.Dirichlet(word_prior))

    def _prior_statistics(self, draw: Arrays) -> Arrays:
        alpha = {"alpha_sum": draw["alpha"].sum()} if self._learns("alpha") else {}
        return alpha | ({"beta": draw["beta"]} if self._learns("beta") else {})

    def _document_counts(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        """Documents x topics: a draw's counts, with its prior's."""
        counts = count_pairs(corpus.docs, draw["assignments"], (len(corpus), self.num_topics))
        return counts + self._document_priors(corpus, draw, corpus)

    def _document_priors(
        self, corpus: Corpus, draw: Arrays, new: Corpus, docs: slice = slice(None)
    ) -> np.ndarray:
        """A draw's prior count of each topic: for all these new documents, or a row for each."""
        return draw["alpha"]

    def _mean_priors(
        self, corpus: Corpus, run: Run, chain: int, new: Corpus, docs: slice = slice(None)
    ) -> np.ndarray:
        """The same over a chain's draws, before anything is known of a document but covariates."""
        return self._document_priors(corpus, run.means_of(chain), new, docs)

    def _mixture_rows(self, corpus: Corpus) -> dict[str, int]:
        """The rows of each table that ``_draw_mixtures`` gives."""
        return {"doc_topic": len(corpus)}

    def _draw_mixtures(self, corpus: Corpus, draw: Arrays, rng: np.random.Generator) -> Arrays:
        """The model's mixtures given one chain's draw, in that draw's topic numbers."""
        return {"doc_topic": dirichlet_rows(rng, self._document_counts(corpus, draw))}

    def _word_counts(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        """Topics x words: a draw's counts, with its prior's."""
        shape = self.num_topics, corpus.num_words
        return count_pairs(draw["assignments"], corpus.words, shape) + float(draw["beta"])

    def _hidden_counts(self, corpus: Corpus) -> PseudoCounts | None:
        """The keywords' prior counts, which would make them seem more frequent than they are."""
        return None if self._as_in_format_2 else self._pseudo_counts(corpus)

    def _topic_word_given(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        """The topics' posterior mean given one draw."""
        return normalised(self._word_counts(corpus, draw))

    def _simulate_words(
        self, corpus: Corpus, draw: Arrays, topics: np.ndarray, rng: np.random.Generator
    ) -> Corpus:
        """Draw the topics given a draw, and from them a word for each of these tokens' topics."""
        topic_word = dirichlet_rows(rng, self._word_counts(corpus, draw))
        return with_words(corpus, draw_from_rows(rng, topic_word, topics))
