"""The Author-Topic model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self, cast

import numpy as np
import pandas as pd

from jaxtext import mapped
from jaxtext.analysis import changes, edits, stability
from jaxtext.analysis.names import Topic
from jaxtext.analysis.tables import ranks
from jaxtext.analysis.words import word_lists
from jaxtext.corpus.bylines import Bylines
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.plans import SweepPlan
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.authors import queries
from jaxtext.models.authors.profiles import TopicProfiles
from jaxtext.models.authors.queries import Authors, bylines_of, check_authors, stored_additions
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.generation import Program, draw_from_rows, sample_rows
from jaxtext.models.core.methods import edit, method
from jaxtext.models.core.sampler import Prepared
from jaxtext.models.core.sweep_plans import jax_layout, numba_layout
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.models.flat import devices, posterior, results, updates
from jaxtext.models.flat.model import FlatTopicModel
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.tables import count_pairs, largest, normalised
from jaxtext.samplers.authors import cpu_author_topic
from jaxtext.samplers.held_out.fixed_topics import FixedTopics
from jaxtext.storage import Record

_AUTHOR_MEANS = "author_topic", "author_topic_square", "author_topic_variance"
# This is part of what a seed means, so it does not follow the size of other blocks.
_DOCS_AT_ONCE = 2**13


def _bylines_in(bylines: Bylines, docs: slice) -> Bylines:
    offsets = bylines.offsets[docs.start : docs.stop + 1]
    authors = bylines.authors[offsets[0] : offsets[-1]]
    return bylines._replace(authors=authors, offsets=offsets - offsets[0])


@dataclass(frozen=True)
class AuthorTopic(FlatTopicModel["AuthorTopicFit"]):
    """The Author-Topic model (Rosen-Zvi, Griffiths, Steyvers and Smyth, 2004), sampled exactly.

    Each token picks one of its document's authors, a topic from that author's mixture, and a
    word from the topic. An unsigned document gets an anonymous author of its own, as in LDA.

    Attributes:
        num_topics: Number of topics.
        alpha: Prior count per topic for an author; smaller gives each author fewer topics.
        beta: Prior count per word in a topic; smaller gives sharper topics.
        learn_priors: True learns both priors, and False neither. By default, as in ``LDA``, a
            prior is learned unless it is given.
    """

    _name: ClassVar[str] = "author-topic"

    def _check_corpus(self, corpus: Corpus) -> None:
        super()._check_corpus(corpus)
        check_authors(corpus, "AuthorTopic")

    def _num_mixtures(self, corpus: Corpus) -> int:
        _, bylines = bylines_of(corpus)
        return len(corpus) + bylines.num_authors + len(bylines.authors)

    def _num_shared_rows(self, corpus: Corpus) -> int:
        return corpus.num_words + bylines_of(corpus)[1].num_authors

    def _check_counts(self, corpus: Corpus) -> None:
        super()._check_counts(corpus)
        _, bylines = bylines_of(corpus)
        totals = np.bincount(bylines.authors, np.diff(corpus.offsets).repeat(bylines.sizes))
        devices.check_totals(totals, "An author's documents", "divide them between several names")

    def _prepare(self, corpus: Corpus, plan: SweepPlan) -> Prepared:
        hyperpriors, (_, bylines) = self._hyperpriors(plan), bylines_of(corpus)
        if plan.engine == "numba":
            layout = numba_layout(corpus, self.num_topics, plan)
            return cpu_author_topic.KERNEL, cpu_author_topic.Data(layout, hyperpriors, bylines)
        from jaxtext.samplers.authors import author_topic
        from jaxtext.samplers.sweep.topic_priors import Hyperpriors

        priors = Hyperpriors.of(*hyperpriors)
        if plan.method != "sharded":
            order = jax_layout(corpus, self.num_topics, plan)
            return author_topic.KERNEL, author_topic.prepare(order, priors, bylines, corpus.lengths)
        split, orders = devices.shard_layouts(corpus, int(self.num_topics), plan)
        own = []
        for order, docs in zip(orders, split.own, strict=True):
            lengths = np.diff(corpus.offsets[docs.start : docs.stop + 1])
            own.append(author_topic.prepare(order, priors, _bylines_in(bylines, docs), lengths))
        return author_topic.KERNEL, split.placed(author_topic.evened(own))

    def _start_from(
        self, assignments: np.ndarray, seeds: np.ndarray, corpus: Corpus, docs: slice | None = None
    ) -> Arrays:
        first = super()._start_from(assignments, seeds, corpus, docs)
        first = self._with_authors(first, corpus, seeds, docs=docs)
        if docs is not None:
            from jaxtext.ops import shards

            shards.add_up(first["author_counts"])
        return first

    def _with_authors(
        self,
        draw: Arrays,
        corpus: Corpus,
        seeds: np.ndarray,
        theta: np.ndarray | None = None,
        docs: slice | None = None,
    ) -> Arrays:
        """The draw, with each token given to one of its authors: by their mixtures, or evenly."""
        (_, bylines), size = bylines_of(corpus), int(self.num_topics)
        start, stop, _ = (docs or slice(None)).indices(len(corpus))
        generators = [np.random.default_rng([*own, 1 + start]) for own in seeds]
        author_counts = np.zeros((len(seeds), bylines.num_authors, size), np.int32)
        for first in range(start, stop, _DOCS_AT_ONCE):
            block = slice(first, min(first + _DOCS_AT_ONCE, stop))
            edges, own = corpus.offsets[first : block.stop + 1], _bylines_in(bylines, block)
            rows = np.arange(len(edges) - 1).repeat(np.diff(edges))
            topics = draw["assignments"][:, edges[0] : edges[-1]]
            counts = np.stack([count_pairs(rows, x, (len(edges) - 1, size)) for x in topics])
            mapped.release(topics)
            authors, numbers = np.unique(own.authors, return_inverse=True)
            own = Bylines(numbers.astype(np.int32), own.offsets, len(authors))
            shape = len(seeds), len(authors), size
            odds = np.ones(shape, np.float32) if theta is None else theta.take(authors, 1)
            running = cpu_author_topic.running_sums(odds, own)
            drawn = cpu_author_topic.count_authors(generators, counts, running, own)
            author_counts[:, authors] += drawn
        return draw | {"author_counts": author_counts}

    def _carried_over(
        self, old: Corpus, state: Arrays, corpus: Corpus, draw: Arrays, rng: np.random.Generator
    ) -> Arrays:
        known, bylines = len(bylines_of(old)[0]), bylines_of(corpus)[1]
        theta = draw["alpha"][:, None].repeat(bylines.num_authors, axis=1)
        theta[:, :known, : state["alpha"].shape[1]] += state["author_counts"][:, :known]
        theta /= theta.sum(2, keepdims=True)
        return self._with_authors(draw, corpus, rng.integers(2**32, size=(len(theta), 2)), theta)

    def _mixture_rows(self, corpus: Corpus) -> dict[str, int]:
        return super()._mixture_rows(corpus) | {"author_topic": len(bylines_of(corpus)[0])}

    def _draw_mixtures(self, corpus: Corpus, draw: Arrays, rng: np.random.Generator) -> Arrays:
        named = draw["author_counts"][: len(bylines_of(corpus)[0])] + draw["alpha"]
        # A document has no mixture of its own here: its row is the share of its tokens.
        shares = normalised(self._document_counts(corpus, draw))
        return {"doc_topic": shares, "author_topic": dirichlet_rows(rng, named)}

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        super()._check_run(corpus, run)
        shape = run.num_chains, bylines_of(corpus)[1].num_authors, self.num_topics
        for draw in run.state, *run.saved_draws:
            check_stored(draw["author_counts"], shape, below=corpus.num_tokens + 1)
        for name in _AUTHOR_MEANS:
            check_stored(run.means[name], shape)
        check_stored(run.means["author_tokens"], shape[:2])

    def _program(self, corpus: Corpus) -> Program:
        import numpyro

        _, bylines = bylines_of(corpus)

        def program(observed: bool = True) -> None:
            alpha, topic_word = self._program_parameters(corpus.num_words)
            priors = alpha * np.ones((bylines.num_authors, 1))
            mixtures = sample_rows("author_topic", "authors", priors)
            author_word = numpyro.deterministic("author_word", mixtures @ topic_word)
            queries.observe_words(corpus, bylines, author_word, observed)

        return program

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        mixtures = normalised(draw["author_counts"] + draw["alpha"])
        author_word = mixtures @ self._topic_word_given(corpus, draw)
        return {"author_word": author_word} | self._prior_statistics(draw)


@dataclass(frozen=True, eq=False, repr=False)
class AuthorTopicFit(TopicFit[AuthorTopic]):
    """Topics and their authors, from ``AuthorTopic.fit``."""

    _added: tuple[Corpus, ...] = ()
    _perplexity_methods: ClassVar = ("completion", "authors")

    authors = cached_property(method(Authors.listed, "_authors"))
    add_authors = edit(Authors.add_authors, "_authors", "_added")
    predict_authors = method(Authors.predict_authors, "_authors")
    likely_authors = method(Authors.likely_authors, "_authors")
    suggest_reviewers = method(Authors.suggest_reviewers, "_authors")
    assign_reviewers = method(Authors.assign_reviewers, "_authors")
    similar_authors = method(Authors.similar_authors, "_authors")
    surprising_papers = method(Authors.surprising_papers, "_authors")
    who_wrote = method(Authors.who_wrote, "_authors")
    _log_likelihoods = method(Authors.log_likelihoods, "_authors")
    _topics = cached_property(results.topics_of)
    alpha = cached_property(results.alpha)
    assignments = cached_property(results.assignments)
    topics = method(stability.topic_table)
    merge = edit(edits.merge)
    drop = edit(edits.drop)
    posterior = posterior.posterior
    update = updates.update
    changes = method(changes.changes)

    @cached_property
    def _authors(self) -> Authors:
        model, corpus, run, topics = self.model, self.corpus, self._run, self._topics
        num_named = len(bylines_of(corpus)[0])

        def profiles(
            topic_word: np.ndarray, counts: np.ndarray, alpha: np.ndarray
        ) -> TopicProfiles:
            parameters = np.vstack([counts[:num_named], alpha], dtype=np.float64)
            return TopicProfiles(FixedTopics(topic_word), parameters)

        def of_chain(chain: int) -> TopicProfiles:
            means = run.means_of(chain)
            alpha = topics.aligned(means["alpha"], chain).astype(np.float64)
            totals = means["author_tokens"] + alpha.sum()
            counts = topics.aligned(means["author_topic"], chain) * totals[:, None]
            return profiles(topics.sampled_words_in(chain), counts, alpha)

        def of_draws() -> Iterator[TopicProfiles]:
            for draw in (draw for chain in topics.pooled for draw in run.draws_of(chain)):
                counts = draw["author_counts"] + draw["alpha"]
                yield profiles(model._topic_word_given(corpus, draw), counts, draw["alpha"])

        return Authors(corpus, self._added, topics.pooled, of_chain, of_draws, topics.curation)

    def _mixtures(self, corpus: Corpus) -> np.ndarray:
        profiles = cast(TopicProfiles, self._authors.profiles)
        bylines = bylines_of(corpus, self._authors.names)[1]
        counts = profiles.topics.counts(profiles.parameters, bylines, corpus)
        return normalised(counts + self._topics.sampled_prior(corpus))

    def _moved_to(self, corpus: Corpus) -> Self:
        """Authors that were folded in stay so, unless the grown corpus has them all."""
        names = bylines_of(corpus)[0]
        added = [docs for docs in self._added if bylines_of(docs, names)[0] != names]
        encoded = tuple(corpus._encode(docs, quiet=True)[0] for docs in added)
        return replace(self, corpus=corpus, _added=encoded)

    def _simulate(self, draw: Arrays, rng: np.random.Generator) -> Corpus:
        mixtures = dirichlet_rows(rng, draw["author_counts"] + draw["alpha"])
        authors = queries.draw_authors(self.corpus, self._authors.training[1], rng)
        topics = draw_from_rows(rng, mixtures, authors)
        return self.model._simulate_words(self.corpus, draw, topics, rng)

    @property
    def _parameters(self) -> np.ndarray:
        profiles = cast(TopicProfiles, self._authors.profiles)
        return self._topics.curation.sums(profiles.parameters[:-1])

    @cached_property
    def author_topic(self) -> np.ndarray:
        """Authors x topics: the posterior mean mixtures."""
        return normalised(self._parameters)

    def author_topics(self, author: str, n: int = 10, level: float = 0.9) -> pd.DataFrame:
        """An author's n main topics, with credible intervals for their shares.

        An interval is that of the Beta distribution with the share's posterior mean and variance.
        """
        from scipy import special

        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, not {level!r}.")
        number = self._authors.number(author)
        share = self.author_topic[number]
        if number < len(self._authors.training[0]):
            variance = self._variance(number)
        else:
            variance = share * (1 - share) / (self._parameters[number].sum() + 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            strength = np.maximum(share * (1 - share) / variance - 1, 1e-9)
        tails = [[(1 - level) / 2], [(1 + level) / 2]]
        ends = special.betaincinv(share * strength, (1 - share) * strength, tails)
        low, high = np.where(share < 1, ends, 1)
        columns = {"share": share, "low": low, "high": high, "words": word_lists(self._topics, 6)}
        table = self._topics.names.beside(pd.DataFrame(columns).rename_axis("topic"))
        return table.iloc[largest(share, n)]

    def _variance(self, author: int) -> np.ndarray:
        """The posterior variance of a training author's shares."""
        topics, shown, chain = self._topics, self._topics.curation, self._chain
        if len(topics) == shown.num_sampled:
            rows = (self._run.means[name][chain, author].astype(float) for name in _AUTHOR_MEANS)
            mean, square, within = (shown.sums(topics.aligned(row)) for row in rows)
            return within + np.maximum(square - mean**2, 0)
        # The running means hold no covariances, so sums of shares need the saved draws.
        draws = [d["author_counts"][chain, author] + d["alpha"][chain] for d in self._run.draws]
        parameters = shown.sums(topics.aligned(np.array(draws)))
        shares = normalised(parameters)
        within = shares * (1 - shares) / (parameters.sum(1, keepdims=True) + 1)
        return within.mean(0) + shares.var(0, ddof=min(len(draws) - 1, 1))

    def topic_authors(self, topic: Topic, n: int = 10) -> pd.DataFrame:
        """Who writes most of a topic: p(author | topic), and the topic's share of their work."""
        topic = self._topics.names.number(topic)
        probabilities = self._parameters[:, topic] / self._parameters[:, topic].sum()
        best = largest(probabilities, n)
        columns = {
            "author": self.authors[best],
            "probability": probabilities[best],
            "share": self.author_topic[best, topic],
        }
        return pd.DataFrame(columns, ranks(len(best)))

    def _overview(self) -> pd.DataFrame:
        leaders = self.authors[largest(self._parameters.T, 3)]
        return super()._overview().assign(authors=["; ".join(names) for names in leaders])

    def _result_record(self) -> Record:
        return super()._result_record() | self._authors.to_record()

    def _restored(self, result: Record) -> Self:
        return replace(super()._restored(result), _added=stored_additions(self.corpus, result))

    def _headline(self) -> str:
        return f"{super()._headline()}; {len(self.authors):,} authors"
