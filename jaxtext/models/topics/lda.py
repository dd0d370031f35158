"""Latent Dirichlet allocation, with keyword topics, covariates and embeddings if wanted."""

from collections.abc import Hashable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from jaxtext._checks import check_count, check_positive
from jaxtext._warnings import warn
from jaxtext.analysis import blocks, changes, edits, stability
from jaxtext.corpus import passages
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.meaning.matching import features_like
from jaxtext.inference.diagnostics import MIN_DRAWS, ConvergenceWarning
from jaxtext.inference.hosted import start_seeds
from jaxtext.inference.plans import Options, SweepPlan
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.generation import Program, draw_from_rows, sample_rows, sample_words
from jaxtext.models.core.jobs import Job
from jaxtext.models.core.methods import edit, method
from jaxtext.models.core.sampler import Prepared
from jaxtext.models.core.sweep_plans import jax_layout, numba_layout
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.models.flat import devices, posterior, results, updates
from jaxtext.models.flat.model import FlatTopicModel
from jaxtext.models.topics import main_topics
from jaxtext.models.topics.keywords import MAX_STRENGTH, FoundKeywords, Keywords, as_keywords
from jaxtext.ops import backend
from jaxtext.ops.tables import normalised
from jaxtext.samplers.held_out.fixed_topics import FixedTopics, MainTopics
from jaxtext.samplers.sweep.settings import (
    COEFFICIENT_SCALE,
    MAIN_COUNT_MEAN,
    Evidence,
    PseudoCounts,
)
from jaxtext.samplers.topics import cpu_lda
from jaxtext.storage import PathLike, Record

if TYPE_CHECKING:
    from jaxtext.models.topics.prevalence import Prevalence

# Each draw of a fit asks for the same one.
_PREVALENCES: WeakKeyDictionary[Corpus, dict[object, "Prevalence"]] = WeakKeyDictionary()


@dataclass(frozen=True)
class LDA(FlatTopicModel["LDAFit"]):
    """Latent Dirichlet allocation (Blei, Ng and Jordan, 2003), by exact Gibbs sampling.

    If the corpus has embeddings, each document also has a main topic, which its vector and its
    words both follow. How closely the words follow it is learned.

    Attributes:
        num_topics: Number of topics, the named ones included.
        alpha: Prior count per topic in a document; smaller gives fewer topics in each. If it is
            left out, one is learned for each topic.
        beta: Prior count per word in a topic; smaller gives sharper topics. If it is left out, it
            is learned.
        learn_priors: True learns both priors, and False neither. A learned prior has a Gamma
            hyperprior of shape 2, whose mean is the given value, or else 0.1 for alpha and 0.01
            for beta. With keywords, priors are learned only if this is True.
        keywords: Each named topic's words and phrases, in which ``*`` stands for any letters.
            These topics come first, in the order given.
        keyword_strength: Multiplies the keywords' prior counts, which follow the corpus's size.
            Larger holds a topic closer to its keywords.
        prevalence: A formula of the corpus's covariates, such as "party + bs(year, df=4)", which
            shift each document's prior (Mimno and McCallum, 2008). Their coefficients are sampled,
            and so is an alpha for each topic.
    """

    _: KW_ONLY
    keywords: Keywords | None = None
    keyword_strength: float = 1.0
    prevalence: str | None = None
    _name: ClassVar[str] = "lda"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive(keyword_strength=self.keyword_strength)
        if self.keyword_strength > MAX_STRENGTH:
            raise ValueError(f"keyword_strength must be at most {MAX_STRENGTH}.")
        if self.keywords is not None:
            object.__setattr__(self, "keywords", as_keywords(self.keywords))
            if (named := len(self.keywords)) > self.num_topics:
                raise ValueError(
                    f"keywords names {named} topics, but num_topics is {self.num_topics}: it "
                    "counts the named topics, and free ones for the rest of the corpus."
                )
        if self.prevalence is not None:
            from jaxtext.analysis.regression.formulas import parse

            parse(self.prevalence)

    def __hash__(self) -> int:
        return hash((self.num_topics, self.alpha, self.beta, self._topic_names(), self.prevalence))

    def _settings(self) -> Record:
        # What is not used is left out, as in every format, so that checkpoints hold the same job.
        settings = {name: value for name, value in self.get_params().items() if value is not None}
        if self.keywords is None:
            del settings["keyword_strength"]
            return settings
        # As pairs, because their order is part of the job.
        return settings | {"keywords": [[name, list(own)] for name, own in self.keywords.items()]}

    @classmethod
    def _from_settings(cls, settings: Record) -> Self:
        named: Record = {"keywords": dict(settings["keywords"])} if "keywords" in settings else {}
        return cls(**settings | named)

    def _topic_names(self) -> tuple[str, ...]:
        return tuple(self.keywords or ())

    def _learns(self, prior: str) -> bool:
        if prior == "alpha" and self.prevalence is not None:
            return True
        # Under learned priors, named topics stray from their keywords.
        return super()._learns(prior) if self.keywords is None else bool(self.learn_priors)

    def _pseudo_counts(self, corpus: Corpus) -> PseudoCounts | None:
        return found.pseudo if (found := self._found_keywords(corpus)) else None

    def _found_keywords(self, corpus: Corpus) -> FoundKeywords | None:
        if self.keywords is None:
            return None
        return FoundKeywords(
            self.keywords, self.keyword_strength, corpus, self.num_topics, self._as_in_format_2
        )

    def _prevalence(self, corpus: Corpus) -> "Prevalence | None":
        if self.prevalence is None:
            return None
        from jaxtext.models.topics.prevalence import Prevalence

        known, key = _PREVALENCES.setdefault(corpus, {}), (self.prevalence, self._as_in_format_2)
        if key not in known:
            known[key] = Prevalence(self.prevalence, corpus, centred=not self._as_in_format_2)
        return known[key]

    def _job(
        self, corpus: Corpus, options: Options, checkpoint: PathLike | None, overwrite: bool
    ) -> Job["LDAFit"]:
        self._check_corpus(corpus)
        if advice := passages.advice(corpus):
            warn(advice)
        model = replace(self)
        if found := model._found_keywords(corpus):
            for message in filter(None, (found.missing(), found.parted())):
                warn(message)
            # A run file cannot hold the user's own tokeniser, so it holds what that made of them.
            if corpus.tokenizer and corpus.tokenizer.function_name:
                model = replace(self, keywords=found.spelled())
        corpus = main_topics.with_features(corpus, int(self.num_topics))
        return super(LDA, model)._job(corpus, options, checkpoint, overwrite)

    def _redraws_priors(self, corpus: Corpus) -> bool:
        return corpus._features is not None or super()._redraws_priors(corpus)

    def _only_counts(self, corpus: Corpus) -> bool:
        return self.prevalence is None and corpus._features is None

    def _batch_key(self, plan: SweepPlan) -> Hashable:
        return id(self) if self.keywords or self.prevalence else super()._batch_key(plan)

    def _prepare(self, corpus: Corpus, plan: SweepPlan) -> Prepared:
        hyperpriors, pseudo, evidence = self._hyperpriors(plan), self._pseudo_counts(corpus), None
        prevalence, features = self._prevalence(corpus), corpus._features
        if prevalence or features:
            evidence = Evidence(prevalence and prevalence.features, features and features.values)
        if plan.engine == "numba":
            layout = numba_layout(corpus, self.num_topics, plan, pseudo)
            return cpu_lda.KERNEL, cpu_lda.Data(layout, hyperpriors, evidence)
        from jaxtext.samplers.sweep.topic_priors import Hyperpriors
        from jaxtext.samplers.topics import lda

        given = Hyperpriors.of(*hyperpriors), pseudo
        if plan.method != "sharded":
            return lda.KERNEL, lda.Data(jax_layout(corpus, self.num_topics, plan), *given, evidence)
        split, orders = devices.shard_layouts(corpus, int(self.num_topics), plan)
        own = [
            lda.Data(order, *given, evidence and split.evidence(evidence, docs))
            for order, docs in zip(orders, split.own, strict=True)
        ]
        return lda.KERNEL, split.placed(own)

    def _first_draws(self, corpus: Corpus, run: Run, num_chains: int, data: object) -> Arrays:
        if corpus._features is None or self._plan_of(run).start != "pooled":
            return super()._first_draws(corpus, run, num_chains, data)
        seeds, pseudo = start_seeds(run.seed, num_chains), self._pseudo_counts(corpus)
        found = main_topics.clustered_assignments(corpus, self._start_sizes(corpus), pseudo, seeds)
        if found is not None:
            return self._start_from(found, seeds, corpus)
        first = super()._first_draws(corpus, run, num_chains, data)
        return first | main_topics.apart_from_words(corpus, seeds, int(self.num_topics))

    def _carried_over(
        self, old: Corpus, state: Arrays, corpus: Corpus, draw: Arrays, rng: np.random.Generator
    ) -> Arrays:
        if corpus._features is not None:
            seeds = rng.integers(2**32, size=(len(draw["beta"]), 2))
            own = main_topics.following(draw["assignments"], corpus, seeds, self.num_topics)
            own[:, : len(old)] = state["main_topics"]
            draw["main_topics"] = own
        return draw

    def _start_from(
        self, assignments: np.ndarray, seeds: np.ndarray, corpus: Corpus, docs: slice | None = None
    ) -> Arrays:
        first = super()._start_from(assignments, seeds, corpus, docs)
        if prevalence := self._prevalence(corpus):
            shape = len(seeds), self.num_topics, len(prevalence.terms)
            first["coefficients"] = np.zeros(shape, np.float32)
        if corpus._features is not None:
            first["main_topics"] = main_topics.following(
                assignments, corpus, seeds, self.num_topics
            )
            first["main_count"] = np.full(len(seeds), MAIN_COUNT_MEAN, np.float32)
        return first

    def _warn_about(self, fit: "LDAFit") -> None:
        for verdict in fit._keyword_verdicts() if fit.finished and backend.keeps_results() else ():
            warn(verdict, ConvergenceWarning)

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        super()._check_run(corpus, run)
        plan = self._plan_of(run)
        if self.prevalence or corpus._features:
            check_count("update_priors_every", plan.update_priors_every)
        if corpus._features or "main_topics" in run.state:
            main_topics.check_stored_draws(corpus, run, int(self.num_topics))
        if prevalence := self._prevalence(corpus):
            shape = run.num_chains, self.num_topics, len(prevalence.terms)
            for arrays in (run.state, *run.saved_draws, run.means):
                check_stored(arrays["coefficients"], shape)
            check_stored(run.means["coefficient_squares"], shape)

    def _word_counts(self, corpus: Corpus, draw: Arrays) -> np.ndarray:
        counts = super()._word_counts(corpus, draw)
        if found := self._found_keywords(corpus):
            counts[found.pseudo.topics, found.pseudo.words] += found.pseudo.counts
        return counts

    def _document_priors(
        self, corpus: Corpus, draw: Arrays, new: Corpus, docs: slice = slice(None)
    ) -> np.ndarray:
        prevalence = self._prevalence(corpus)
        own = None if new is corpus else new
        priors = prevalence.priors(draw, own, docs) if prevalence else draw["alpha"]
        if own is not None or "main_topics" not in draw:
            return priors
        return priors + draw["main_count"] * (
            draw["main_topics"][docs, None] == range(self.num_topics)
        )

    def _mean_priors(
        self, corpus: Corpus, run: Run, chain: int, new: Corpus, docs: slice = slice(None)
    ) -> np.ndarray:
        priors = super()._mean_priors(corpus, run, chain, new, docs)
        if main := main_topics.of_new_documents(corpus, run.draws_of(chain)):
            return priors + main.added * np.exp(main.log_odds)
        return priors

    def _program(self, corpus: Corpus) -> Program:
        import jax.numpy as jnp
        import numpyro
        import numpyro.distributions as dist

        features = main_topics.with_features(corpus, int(self.num_topics))._features
        prevalence, added = self._prevalence(corpus), np.zeros((self.num_topics, corpus.num_words))
        if found := self._found_keywords(corpus):
            added[found.pseudo.topics, found.pseudo.words] = found.pseudo.counts

        def program(observed: bool = True) -> None:
            priors, topic_word = self._program_parameters(corpus.num_words, added)
            if prevalence:
                shape = self.num_topics, len(prevalence.terms)
                prior = dist.Normal(0, COEFFICIENT_SCALE).expand(shape).to_event(2)
                coefficients = numpyro.sample("coefficients", prior)
                numpyro.deterministic("coefficient_sums", coefficients.sum(0))
                numpyro.deterministic("coefficient_norm", jnp.linalg.norm(coefficients))
                priors *= jnp.exp(prevalence.features @ coefficients.T)
            priors = jnp.broadcast_to(priors, (len(corpus), self.num_topics))
            if features is None:
                doc_topic = sample_rows("doc_topic", "documents", priors)
            else:
                doc_topic = main_topics.sample_mixtures(features.values, priors)
            # Relabelling the topics leaves this site unchanged, so samplers can be compared on it.
            doc_word = numpyro.deterministic("doc_word", doc_topic @ topic_word)
            sample_words(doc_word[corpus.docs], corpus, observed)

        return program

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        doc_topic = normalised(self._document_counts(corpus, draw))
        sites = {"doc_word": doc_topic @ self._topic_word_given(corpus, draw)}
        if self.prevalence:
            coefficients = draw["coefficients"]
            sites |= {"coefficient_sums": coefficients.sum(0)}
            sites["coefficient_norm"] = np.sqrt(np.square(coefficients).sum())
        if "main_count" in draw:
            sites["main_count"] = draw["main_count"]
        return sites | self._prior_statistics(draw)


@dataclass(frozen=True, eq=False, repr=False)
class LDAFit(TopicFit[LDA]):
    """Topics and document mixtures from ``LDA.fit``."""

    _topics = cached_property(results.topics_of)
    alpha = cached_property(results.alpha)
    assignments = cached_property(results.assignments)
    topics = method(stability.topic_table)
    merge = edit(edits.merge)
    drop = edit(edits.drop)
    posterior = posterior.posterior
    update = updates.update
    changes = method(changes.changes)

    @property
    def _perplexity_methods(self) -> tuple[str, ...]:
        # The particle filters take one prior for all documents.
        has_own = self.model.prevalence or self.corpus._features
        return ("completion",) if has_own else ("completion", "left-to-right")

    def _mixtures(self, corpus: Corpus) -> np.ndarray:
        alpha, main = self._priors(corpus)
        return self._fixed_topics.mixtures(alpha, corpus, main)

    def _leading(self, corpus: Corpus, sampled: np.ndarray) -> np.ndarray:
        if self.corpus._features is None:
            return sampled
        return main_topics.chances(*self._priors(corpus), sampled, corpus.lengths)

    def _priors(self, corpus: Corpus) -> tuple[np.ndarray, MainTopics | None]:
        """These documents', in the sampled topics' numbers."""
        topics, means = self._topics, self._run.means_of(self._chain)
        alpha = topics.aligned(self.model._document_priors(self.corpus, means, corpus))
        features = self.corpus._features and features_like(self.corpus, corpus)
        main = main_topics.of_new_documents(self.corpus, self._run.draws_of(self._chain), features)
        return alpha.astype(np.float64), main and main._replace(
            log_odds=topics.aligned(main.log_odds)
        )

    @cached_property
    def _fixed_topics(self) -> FixedTopics:
        """The model's own, with the keywords' prior counts."""
        own = self._run.means["topic_word"][self._chain]
        return FixedTopics(normalised(self._topics.aligned(own, axis=0)))

    def keywords(self) -> pd.DataFrame:
        """How each keyword fared, by the tokens alone, without its prior count.

        ``word`` is its spelling in the vocabulary, and ``tokens`` its count, 0 if the corpus lacks
        it. ``in_topic`` is the share of those that its topic holds, ``rank`` its place among that
        topic's words, and ``main_topic`` the topic that holds the most.
        """
        if (found := self.model._found_keywords(self.corpus)) is None:
            raise ValueError("This model has no keywords: give some, as in LDA(k, keywords=...).")
        table = found.table(
            self._topics.curation.sums(self._token_counts, axis=0), self._topics.curation.numbers
        )
        return self._topics.names.beside(table)

    def coefficients(self, level: float = 0.9) -> pd.DataFrame:
        """Each term of ``prevalence`` in each topic: its ``estimate``, ``low`` and ``high``.

        One unit of a term multiplies the topic's prior count by ``exp(estimate)``. Intervals are
        normal, from the draws' spread, and are widened by the other chains that have the topic.
        A merged topic has rows for each ``part``.

        Args:
            level: The probability of each interval.
        """
        if (prevalence := self.model._prevalence(self.corpus)) is None:
            raise ValueError(
                "This model has no covariates: name some, as in LDA(k, prevalence=...)."
            )
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, not {level!r}.")
        if self.num_draws < MIN_DRAWS:
            raise ValueError(f"Intervals need at least {MIN_DRAWS} draws: run more sweeps.")
        topics, means = self._topics, self._run.means
        own, *others = (
            np.where(
                topics.found(c)[topics.curation.numbers, None],
                topics.aligned(means["coefficients"][c], c, 0),
                np.nan,
            )
            for c in topics.pooled
        )
        squares = topics.aligned(means["coefficient_squares"][self._chain], axis=0)
        table = prevalence.table(own, squares, others, level)
        if self._topics.curation.regroups:
            table.insert(1, "part", table["topic"])
            table["topic"] = self._topics.curation.numbers[table["part"]]
            table = table[table["topic"] >= 0].sort_values(
                "topic", kind="stable", ignore_index=True
            )
        return self._topics.names.beside(table)

    def _prior_tables(self) -> dict[str, pd.DataFrame]:
        tables = {"keywords": self.keywords()} if self.model.keywords else {}
        if self.model.prevalence and self.num_draws >= MIN_DRAWS:
            tables["coefficients"] = self.coefficients().set_index("topic")
        return tables

    @cached_property
    def _token_counts(self) -> np.ndarray:
        """Sampled topics x words: the tokens, averaged over the described chain's saved draws."""
        draws = [draw["assignments"][self._chain] for draw in self._run.draws]
        counts = blocks.word_counts(self.corpus, draws, int(self.model.num_topics))
        return counts[self._topics.order(self._chain)]

    def _keyword_verdicts(self) -> list[str]:
        if (found := self.model._found_keywords(self.corpus)) is None:
            return []
        drift = found.drift(self._token_counts, self._topics.sampled_mixtures)
        labels, numbers = self._topics.names.labels, self._topics.curation.numbers
        return [f"The topic {labels[numbers[k]]!r} {drift[k]}" for k in drift if numbers[k] >= 0]

    def _simulate(self, draw: Arrays, rng: np.random.Generator) -> Corpus:
        mixtures = self.model._draw_mixtures(self.corpus, draw, rng)["doc_topic"]
        topics = draw_from_rows(rng, mixtures, self.corpus.docs)
        return self.model._simulate_words(self.corpus, draw, topics, rng)

    def _log_likelihoods(
        self, corpus: Corpus, method: str, seen: np.ndarray, by_draw: bool
    ) -> Iterator[np.ndarray]:
        # A document's vector was made from its words, so scores never see it.
        if by_draw:
            for draw in self._pooled_draws():
                topics = FixedTopics(normalised(self.model._topic_word_given(self.corpus, draw)))
                alpha = self.model._document_priors(self.corpus, draw, replace(corpus))
                main = main_topics.of_new_documents(self.corpus, [draw])
                yield topics.log_likelihoods(alpha, corpus, method, seen, main)
            return
        means = self._run.means
        for chain in self._pooled_chains:
            topics = FixedTopics(means["topic_word"][chain], self._topic_totals[chain])
            own = {name: mean[chain] for name, mean in means.items()}
            alpha = self.model._document_priors(self.corpus, own, corpus)
            main = main_topics.of_new_documents(self.corpus, self._run.draws_of(chain))
            yield topics.log_likelihoods(alpha, corpus, method, seen, main)

    @cached_property
    def _topic_totals(self) -> np.ndarray:
        return self._run.means["topic_word"].sum(-1, dtype=np.float64)
