"""What LDA and Author-Topic share: their settings, their plan and their priors."""

from collections.abc import Callable, Hashable
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from jaxtext._checks import check_choice, check_count, check_prior
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.run import Arrays, Run
from jaxtext.inference.stopping import open_schedule
from jaxtext.models.core import pooling
from jaxtext.models.core.base import check_stored, normalised
from jaxtext.models.core.generation import draw_from_rows, with_words
from jaxtext.models.core.jobs import FitT, Job, Keys, seeds_of
from jaxtext.models.core.plans import Options, SweepPlan
from jaxtext.models.core.sampled import SampledModel
from jaxtext.models.core.sweep_plans import check_sweep, check_sweep_memory, choose_sweep
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.samplers.sweep.cpu.topic_priors import Hyperpriors
from jaxtext.samplers.sweep.settings import (
    HYPERPRIOR_SHAPE,
    JAX_METHODS,
    MAX_TOPICS,
    random_assignments,
)

if TYPE_CHECKING:
    from jaxtyping import Array


def count_pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """How often each row meets each column."""
    cells = rows.astype(np.int64) * shape[1] + columns
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


@dataclass(frozen=True)
class FlatTopicModel(SampledModel[FitT, SweepPlan]):
    """A fixed number of topics under Dirichlet priors, sampled by the token sweep."""

    num_topics: int
    _: KW_ONLY
    alpha: float = 0.1
    beta: float = 0.01
    learn_priors: bool = False
    _kernels: ClassVar[tuple[str, ...]] = ("auto", *JAX_METHODS)
    _plan_class: ClassVar = SweepPlan

    def __post_init__(self) -> None:
        check_count("num_topics", self.num_topics, maximum=MAX_TOPICS)
        check_prior(alpha=self.alpha, beta=self.beta)
        if not isinstance(self.learn_priors, bool | np.bool_):
            raise ValueError(f"learn_priors must be True or False, not {self.learn_priors!r}.")

    def _plan(self, corpus: Corpus, options: Options) -> SweepPlan:
        check_choice("kernel", options.kernel, self._kernels)
        if options.kernel == "sharded" and self.learn_priors:
            raise ValueError("The sharded kernel keeps its priors fixed: leave out learn_priors.")
        return choose_sweep(options, corpus.num_tokens, int(self.num_topics), self.learn_priors)

    def _with_start(self, corpus: Corpus, run: Run, options: Options) -> Run:
        check_choice("start", options.start or "random", ("pooled", "random"))
        plan, schedule, size = self._plan_of(run), run.schedule, int(self.num_topics)
        if options.num_sweeps is None:
            schedule = open_schedule(options.burn_in, options.thin)
            plan = replace(plan, first_burn_in=schedule.burn_in)
        if options.start == "pooled" and size > pooling.MAX_TOPICS:
            raise ValueError(
                f"A pooled start takes at most {pooling.MAX_TOPICS:,} topics: use start='random'."
            )
        by_default = not (options.start or options.num_sweeps) and size <= pooling.MAX_TOPICS
        if options.start == "pooled" or by_default:
            plan = replace(plan, pool_size=pooling.pool_size(size))
            run = replace(run, pending=pooling.empty_pool(size, corpus.num_words))
        return replace(run, schedule=schedule, plan=plan.to_record())

    def _pool(
        self,
        job: Job[FitT],
        plan: SweepPlan,
        data: object,
        save: Callable[[Run], object] | None,
        progress: bool | None,
    ) -> Run:
        return pooling.Pools(self, job, plan).run(data, save, progress)

    def _start_from(self, assignments: np.ndarray, run: Run, corpus: Corpus) -> Arrays:
        """A started run's state, with these assignments instead."""
        return run.state | {"assignments": assignments}

    def _batch_key(self, plan: SweepPlan) -> Hashable:
        # Fixed priors are part of each chain's state, not of the data.
        if plan.engine == "numba" or self.learn_priors:
            return super()._batch_key(plan)
        return type(self), self.num_topics

    def _topic_names(self) -> tuple[str, ...]:
        """The names of the leading topics."""
        return ()

    def _num_mixtures(self, corpus: Corpus) -> int:
        """Rows of all the tables that have a column a topic, the words' aside."""
        return len(corpus)

    def _check_size(self, corpus: Corpus, plan: SweepPlan, num_chains: int) -> None:
        num_rows = self._num_mixtures(corpus) + corpus.num_words
        check_sweep_memory(plan, corpus.num_tokens, num_rows, int(self.num_topics), num_chains)

    def _hyperpriors(self, plan: SweepPlan) -> Hyperpriors:
        return Hyperpriors(float(self.alpha), float(self.beta), plan.update_priors_every)

    def _start(self, keys: Keys, corpus: Corpus, data: object) -> Arrays:
        return {
            "assignments": random_assignments(seeds_of(keys), corpus.num_tokens, self.num_topics),
            "alpha": np.full((len(keys), self.num_topics), self.alpha, np.float32),
            "beta": np.full(len(keys), self.beta, np.float32),
        }

    def _carried_over(
        self, old: Corpus, state: Arrays, corpus: Corpus, draw: Arrays, rng: np.random.Generator
    ) -> Arrays:
        """An update's first draw, with any entries that must agree with its assignments."""
        return draw

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        check_sweep(self._plan_of(run), "sharded" in self._kernels)
        chains, topics = run.num_chains, self.num_topics
        for draw in (run.state, *run.saved_draws):
            check_stored(draw["assignments"], (chains, corpus.num_tokens), below=topics)
        for arrays in (run.state, *run.saved_draws, run.means):
            check_stored(arrays["alpha"], (chains, topics))
            check_stored(arrays["beta"], (chains,))
            if not (arrays["alpha"].min() > 0 and arrays["beta"].min() > 0):
                raise ValueError("a prior is not positive")
        check_stored(run.means["topic_word"], (chains, topics, corpus.num_words))
        if run.pending and run.is_pooling:
            pooling.check_pool(run.pending, topics, corpus.num_words)
        elif run.pending:
            check_stored(run.pending["topic_word"], run.means["topic_word"].shape)
        check_stored(run.means["doc_topic"], (chains, len(corpus), topics))
        check_stored(run.means["topic_share"], (chains, topics))

    def _program_parameters(
        self,
        site: str,
        plate: str,
        size: int,
        num_words: int,
        pseudo_counts: np.ndarray | float = 0.0,
        factors: "Array | None" = None,
    ) -> tuple["Array", "Array"]:
        """Inside a program: sample the priors if they are learned, then mixtures and topics.

        ``pseudo_counts`` are added to beta. ``factors`` multiply alpha, which is then learned.
        """
        import jax.numpy as jnp
        import numpyro
        import numpyro.distributions as dist

        alpha, beta = jnp.full(self.num_topics, float(self.alpha)), float(self.beta)
        if self.learn_priors or factors is not None:
            hyperprior = dist.Gamma(HYPERPRIOR_SHAPE, HYPERPRIOR_SHAPE / alpha)
            alpha = numpyro.sample("alpha", hyperprior.to_event(1))
            numpyro.deterministic("alpha_sum", alpha.sum())
        if self.learn_priors:
            beta = numpyro.sample("beta", dist.Gamma(HYPERPRIOR_SHAPE, HYPERPRIOR_SHAPE / beta))
        with numpyro.plate("topics", self.num_topics):
            word_prior = jnp.full(num_words, beta) + pseudo_counts
            topic_word = numpyro.sample("topic_word", dist.Dirichlet(word_prior))
        with numpyro.plate(plate, size):
            prior = alpha if factors is None else alpha * factors
            return numpyro.sample(site, dist.Dirichlet(prior)), topic_word

    def _prior_statistics(self, draw: Arrays) -> Arrays:
        return {"alpha_sum": draw["alpha"].sum(), "beta": draw["beta"]} if self.learn_priors else {}

    def _document_counts(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        """Documents x topics: a draw's counts, with its prior's."""
        counts = count_pairs(corpus.docs, draw["assignments"], (len(corpus), self.num_topics))
        return counts + self._document_priors(corpus, draw)

    def _document_priors(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        """A draw's prior count of each topic: for all the documents, or with a row for each."""
        return draw["alpha"]

    def _word_counts(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        """Topics x words: a draw's counts, with its prior's."""
        shape = self.num_topics, corpus.num_words
        return count_pairs(draw["assignments"], corpus.words, shape) + float(draw["beta"])

    def _topic_word_given(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        """The topics' posterior mean given one draw."""
        return normalised(self._word_counts(corpus, draw))

    def _simulate_words(
        self, corpus: Corpus, draw: Arrays, topics: np.ndarray, rng: np.random.Generator
    ) -> Corpus:
        """Draw the topics given a draw, and from them a word for each of these tokens' topics."""
        topic_word = dirichlet_rows(rng, self._word_counts(corpus, draw))
        return with_words(corpus, draw_from_rows(rng, topic_word, topics))
