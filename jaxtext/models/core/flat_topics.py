"""What LDA and Author-Topic share: their settings, their plan, and fits with aligned topics."""

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array

from jaxtext._checks import check_choice, check_count, check_prior
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.alignment import Alignment, align
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import ModelT, check_stored, frozen, normalised
from jaxtext.models.core.jobs import Options
from jaxtext.models.core.sampled import FitT, Plan, SampledFit, SampledModel
from jaxtext.models.core.sweep_plans import check_sweep, check_sweep_memory, choose_sweep
from jaxtext.models.core.topic_queries import TopicQueries, topic_index
from jaxtext.samplers.sweep import lanes, tokens
from jaxtext.samplers.sweep.priors import HYPERPRIOR_SHAPE
from jaxtext.samplers.sweep.topic_priors import Hyperpriors

RECURRENCE_SIMILARITY = 0.5
# On a large corpus an update of the priors costs about two sweeps, and they move slowly anyway.
_LARGE_CORPUS_TOKENS = 100_000
_SWEEPS_PER_PRIOR_UPDATE = 5


def count_pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """How often each row meets each column."""
    cells = rows.astype(np.int64) * shape[1] + columns
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


@dataclass(frozen=True)
class FlatTopicModel(SampledModel[FitT]):
    """A fixed number of topics under Dirichlet priors, sampled by the token sweep."""

    num_topics: int
    _: KW_ONLY
    alpha: float = 0.1
    beta: float = 0.01
    learn_priors: bool = False
    _kernels: ClassVar[tuple[str, ...]] = ("auto", *lanes.JAX_METHODS)

    def __post_init__(self) -> None:
        check_count("num_topics", self.num_topics, maximum=tokens.MAX_TOPICS)
        check_prior(alpha=self.alpha, beta=self.beta)
        if not isinstance(self.learn_priors, bool | np.bool_):
            raise ValueError(f"learn_priors must be True or False, not {self.learn_priors!r}.")

    def _plan(self, corpus: Corpus, options: Options) -> Plan:
        check_choice("kernel", options.kernel, self._kernels)
        plan = choose_sweep(options, corpus.num_tokens, int(self.num_topics))
        if plan["method"] == "sharded" and self.learn_priors:
            raise ValueError("The sharded kernel keeps its priors fixed: leave out learn_priors.")
        large = corpus.num_tokens >= _LARGE_CORPUS_TOKENS
        every = _SWEEPS_PER_PRIOR_UPDATE if large else 1
        return plan | {"update_priors_every": every * int(self.learn_priors)}

    def _batch_key(self, plan: Plan) -> Hashable:
        # Fixed priors are part of each chain's state, not of the data.
        if plan["engine"] == "numba" or self.learn_priors:
            return super()._batch_key(plan)
        return type(self), self.num_topics

    def _num_mixtures(self, corpus: Corpus) -> int:
        """Rows of all the tables that have a column a topic, the words' aside."""
        return len(corpus)

    def _check_size(self, corpus: Corpus, plan: Plan, num_chains: int) -> None:
        num_rows = self._num_mixtures(corpus) + corpus.num_words
        check_sweep_memory(plan, corpus.num_tokens, num_rows, int(self.num_topics), num_chains)

    def _layout(self, corpus: Corpus, plan: Plan) -> lanes.SweepOrder:
        return lanes.lay_out(
            corpus.docs,
            corpus.words,
            num_rows=len(corpus),
            num_words=corpus.num_words,
            num_topics=int(self.num_topics),
            method=plan["method"],
            num_lanes=plan["num_lanes"],
        )

    def _hyperpriors(self, plan: Plan) -> Hyperpriors:
        return Hyperpriors(
            np.float32(self.alpha), np.float32(self.beta), plan["update_priors_every"]
        )

    def _start(self, keys: Array, corpus: Corpus, data: Any) -> dict[str, Any]:
        return {
            "assignments": tokens.random_assignments(keys, corpus.num_tokens, self.num_topics),
            "alpha": np.full((len(keys), self.num_topics), self.alpha, np.float32),
            "beta": np.full(len(keys), self.beta, np.float32),
        }

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        check_sweep(run.plan, "sharded" in self._kernels)
        check_count("update_priors_every", run.plan["update_priors_every"], minimum=0)
        chains, topics = run.num_chains, self.num_topics
        for draw in (run.state, *run.saved_draws):
            check_stored(draw["assignments"], (chains, corpus.num_tokens), below=topics)
        for arrays in (run.state, *run.saved_draws, run.means):
            check_stored(arrays["alpha"], (chains, topics))
            check_stored(arrays["beta"], (chains,))
            if not (arrays["alpha"].min() > 0 and arrays["beta"].min() > 0):
                raise ValueError("a prior is not positive")
        check_stored(run.means["topic_word"], (chains, topics, corpus.num_words))
        check_stored(run.means["doc_topic"], (chains, len(corpus), topics))
        check_stored(run.means["topic_share"], (chains, topics))

    def _program_parameters(self, num_mixtures: int, num_words: int) -> tuple[Array, Array]:
        """Inside a program: sample the priors if they are learned, then mixtures and topics."""
        import numpyro
        import numpyro.distributions as dist

        alpha, beta = jnp.full(self.num_topics, float(self.alpha)), float(self.beta)
        if self.learn_priors:
            hyperprior = dist.Gamma(HYPERPRIOR_SHAPE, HYPERPRIOR_SHAPE / alpha)
            alpha = numpyro.sample("alpha", hyperprior.to_event(1))
            beta = numpyro.sample("beta", dist.Gamma(HYPERPRIOR_SHAPE, HYPERPRIOR_SHAPE / beta))
            numpyro.deterministic("alpha_sum", alpha.sum())
        with numpyro.plate("topics", self.num_topics):
            topic_word = numpyro.sample("topic_word", dist.Dirichlet(jnp.full(num_words, beta)))
        with numpyro.plate("mixtures", num_mixtures):
            return numpyro.sample("mixture", dist.Dirichlet(alpha)), topic_word

    def _prior_statistics(self, draw: Arrays) -> Arrays:
        return {"alpha_sum": draw["alpha"].sum(), "beta": draw["beta"]} if self.learn_priors else {}

    def _topic_word_given(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        """The topics' posterior mean given one draw."""
        shape = self.num_topics, corpus.num_words
        return normalised(count_pairs(draw["assignments"], corpus.words, shape) + draw["beta"])


@dataclass(frozen=True, eq=False, repr=False)
class FlatTopicFit(TopicQueries, SampledFit[ModelT]):
    """A fit whose chains' topics are matched to the best chain's, and numbered as those are."""

    @cached_property
    def _alignment(self) -> Alignment:
        return align(self._run.means["topic_word"], self.best_chain)

    def chain(self, number: int) -> Self:
        """The same run, described and scored by one chain alone, its topics numbered alike."""
        view = super().chain(number)
        view.__dict__["_alignment"] = self._alignment
        return view

    def _mean(self, name: str, topic_axis: int = -1) -> np.ndarray:
        """A running mean of the described chain, with its topics in the common order."""
        mean = self._run.means[name][self._chain]
        if self._chain == self.best_chain:
            return mean
        return mean.take(self._alignment.order[self._chain], axis=topic_axis)

    @cached_property
    def topic_word(self) -> np.ndarray:
        """Topics x words: the posterior mean, over the chain's draws."""
        return normalised(self._mean("topic_word", topic_axis=0))

    @cached_property
    def doc_topic(self) -> np.ndarray:
        """Training documents x topics: the posterior mean, over the chain's draws."""
        return normalised(self._mean("doc_topic"))

    @property
    def topic_share(self) -> np.ndarray:
        """Each topic's share of the training tokens."""
        return normalised(self._mean("topic_share"))

    @property
    def alpha(self) -> np.ndarray:
        """The prior count of each topic: its posterior mean, if learned."""
        return frozen(self._mean("alpha").astype(np.float64))

    @property
    def beta(self) -> float:
        """The prior count of each word: its posterior mean, if learned."""
        return float(self._run.means["beta"][self._chain])

    @cached_property
    def assignments(self) -> np.ndarray:
        """Chains x tokens: each token's topic after the last sweep, in corpus order."""
        numbers = np.argsort(self._alignment.order).astype(np.int32)
        return frozen(np.take_along_axis(numbers, self._run.state["assignments"], axis=1))

    def topics(self, n: int = 10) -> pd.DataFrame:
        """Each topic's share of the tokens, how well it recurs across chains, and its n top words.

        ``stability`` is the probability that the best chain's topic shares with its match in
        another chain, averaged over those chains: 1 if they are identical, and NaN with only one
        chain. ``chains`` counts those, the best included, where it shares half or more.
        """
        similarity = self._alignment.similarity
        others = np.delete(similarity, self.best_chain, axis=0)
        columns = {
            "share": self.topic_share,
            "stability": others.mean(0) if len(others) else np.nan,
            "chains": (similarity >= RECURRENCE_SIMILARITY).sum(0),
            "words": self._topic_labels(n),
        }
        return pd.DataFrame(columns, topic_index(len(self.topic_word)))

    def _overview(self) -> pd.DataFrame:
        table = self.topics()
        return table if self.num_chains > 1 else table.drop(columns=["stability", "chains"])

    def _what_recurs(self) -> str:
        chains = self.topics()["chains"]
        summary = f"Of {len(chains)} topics, {(chains == self.num_chains).sum()} recur in " + (
            "both chains" if self.num_chains == 2 else f"all {self.num_chains} chains"
        )
        if alone := [str(topic) for topic in chains.index[chains == 1]]:
            listed = ", ".join(alone[:12]) + (", ..." if len(alone) > 12 else "")
            summary += f" and {len(alone)} in no other ({listed})"
        return f"{summary}; fit.topics() gives each one's stability."
