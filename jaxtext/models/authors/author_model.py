"""The author model: words straight from authors."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array
from scipy import sparse

from jaxtext._checks import check_count, check_prior
from jaxtext.analysis.tables import ranks
from jaxtext.corpus.bylines import Bylines
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.inference.memory import check_memory
from jaxtext.inference.plans import LanePlan, Options
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.authors import queries
from jaxtext.models.authors.profiles import WordProfiles
from jaxtext.models.authors.queries import Authors, bylines_of, check_authors, stored_additions
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.generation import Program, draw_from_rows, sample_rows, with_words
from jaxtext.models.core.methods import edit, method
from jaxtext.models.core.sampled import SampledFit, SampledModel
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.tables import count_pairs, frozen, largest, normalised
from jaxtext.samplers.authors import author_words
from jaxtext.samplers.kernel import Kernel
from jaxtext.storage import Record

# No authors x words table is ever whole.
_CELLS_AT_ONCE = 2**22


def _token_authors(corpus: Corpus, bylines: Bylines, choices: np.ndarray) -> np.ndarray:
    return bylines.authors[bylines.offsets[corpus.docs] + choices]


@dataclass(frozen=True)
class AuthorModel(SampledModel["AuthorModelFit", LanePlan]):
    """Each token picks one of its document's authors, and a word from that author. Exact Gibbs.

    An unsigned document gets an anonymous author of its own. A fit runs 200 sweeps by default.

    Attributes:
        beta: Prior count per word for an author.
    """

    _: KW_ONLY
    beta: float = 0.01
    _name: ClassVar[str] = "author"
    _default_sweeps: ClassVar[int] = 200
    _plan_class: ClassVar = LanePlan

    def __post_init__(self) -> None:
        check_prior(beta=self.beta)

    def _check_corpus(self, corpus: Corpus) -> None:
        super()._check_corpus(corpus)
        check_authors(corpus, "AuthorModel")

    def _plan(self, corpus: Corpus, options: Options) -> LanePlan:
        default = -(-corpus.num_tokens // author_words.NUM_STEPS)
        self._refuse_kernels(options, has_lanes=True)
        return LanePlan(num_lanes=int(options.num_lanes or default))

    def _check_size(self, corpus: Corpus, plan: LanePlan, num_chains: int) -> None:
        options = int(corpus.lengths @ bylines_of(corpus)[1].sizes)
        shared, per_chain = 40 * options, 24 * options + 24 * corpus.num_tokens
        advice = "run fewer chains, or use AuthorTopic"
        check_memory(shared, advice, per_chain=per_chain, num_chains=num_chains)

    def _prepare(self, corpus: Corpus, plan: LanePlan) -> tuple[Kernel, author_words.Data]:
        data = author_words.prepare(corpus, bylines_of(corpus)[1], self.beta, plan.num_lanes)
        return author_words.KERNEL, data

    def _start(self, keys: Array, corpus: Corpus, data: author_words.Data) -> dict[str, Array]:
        sizes = bylines_of(corpus)[1].sizes[corpus.docs]
        draw = partial(jax.random.randint, shape=sizes.shape, minval=0, maxval=sizes, dtype="int32")
        return {"choices": jax.vmap(draw)(keys).astype(data.no_choices.dtype)}

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        check_count("num_lanes", self._plan_of(run).num_lanes)
        _, bylines = bylines_of(corpus)
        sizes = bylines.sizes[corpus.docs]
        for draw in run.state, *run.saved_draws:
            check_stored(draw["choices"], (run.num_chains, corpus.num_tokens), below=sizes.max())
            if (draw["choices"] >= sizes).any():
                raise ValueError("a token's author is not in its byline")
        num_pairs = len(author_words.possible_pairs(corpus, bylines))
        check_stored(run.means["pair_share"], (run.num_chains, num_pairs))
        check_stored(run.means["prior_share"], (run.num_chains, bylines.num_authors))

    def _program(self, corpus: Corpus) -> Program:
        _, bylines = bylines_of(corpus)

        def program(observed: bool = True) -> None:
            prior = jnp.full((bylines.num_authors, corpus.num_words), float(self.beta))
            queries.observe_words(
                corpus, bylines, sample_rows("author_word", "authors", prior), observed
            )

        return program

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        _, bylines = bylines_of(corpus)
        authors = _token_authors(corpus, bylines, draw["choices"])
        counts = count_pairs(authors, corpus.words, (bylines.num_authors, corpus.num_words))
        return {"author_word": normalised(counts + self.beta)}


@dataclass(frozen=True, eq=False, repr=False)
class AuthorModelFit(SampledFit[AuthorModel]):
    """The authors' words, from ``AuthorModel.fit``."""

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

    @cached_property
    def _authors(self) -> Authors:
        corpus, run, beta = self.corpus, self._run, self.model.beta
        names, bylines = bylines_of(corpus)
        chains = sorted(self._pooled_chains, key=lambda chain: chain != self._chain)
        pairs = np.divmod(author_words.possible_pairs(corpus, bylines), corpus.num_words)

        def profiles(counts: np.ndarray, authors: np.ndarray, words: np.ndarray) -> WordProfiles:
            named = authors < len(names)
            cells = counts[named], (authors[named], words[named])
            return WordProfiles(sparse.csr_array(cells, (len(names) + 1, corpus.num_words)), beta)

        def of_chain(chain: int) -> WordProfiles:
            # The counts whose Dirichlet has the chain's mean.
            totals = beta / run.means["prior_share"][chain].astype(np.float64)
            return profiles(run.means["pair_share"][chain] * totals[pairs[0]], *pairs)

        def of_draws() -> Iterator[WordProfiles]:
            for draw in (draw for chain in chains for draw in run.draws_of(chain)):
                authors = _token_authors(corpus, bylines, draw["choices"])
                yield profiles(np.ones(len(authors)), authors, corpus.words)

        return Authors(corpus, self._added, chains, of_chain, of_draws)

    def _simulate(self, draw: Arrays, rng: np.random.Generator) -> Corpus:
        corpus, bylines = self.corpus, self._authors.training[1]
        old = _token_authors(corpus, bylines, draw["choices"])
        new, words = queries.draw_authors(corpus, bylines, rng), np.empty_like(corpus.words)
        size = max(_CELLS_AT_ONCE // corpus.num_words, 1)
        for first in range(0, bylines.num_authors, size):
            seen, drawn = ((authors >= first) & (authors < first + size) for authors in (old, new))
            shape = min(size, bylines.num_authors - first), corpus.num_words
            counts = count_pairs(old[seen] - first, corpus.words[seen], shape)
            author_word = dirichlet_rows(rng, counts + self.model.beta)
            words[drawn] = draw_from_rows(rng, author_word, new[drawn] - first)
        return with_words(corpus, words)

    @cached_property
    def author_word(self) -> np.ndarray:
        """Authors x words: the posterior mean. It is dense, so it is built only if asked for."""
        return frozen(self._authors.distributions(np.arange(len(self.authors))))

    @property
    def assignments(self) -> np.ndarray:
        """Chains x tokens: each token's author after the last sweep, or -1 if it is unsigned."""
        names, bylines = self._authors.training
        authors = _token_authors(self.corpus, bylines, self._run.state["choices"])
        return np.where(authors < len(names), authors, -1)

    def top_words(self, n: int = 10) -> pd.DataFrame:
        """The n most probable words of each author: a row an author, a column a rank."""
        rows = map(self._authors.distributions, self._authors.chunks(self.corpus.num_words))
        best = np.concatenate([largest(chunk, n) for chunk in rows])
        index = pd.Index(self.authors, name="author")
        return pd.DataFrame(self.vocabulary[best], index, ranks(best.shape[1]))

    def _overview(self) -> pd.DataFrame:
        words = self.top_words().apply(" ".join, axis=1)
        papers = pd.Series(self._authors.bylines()).explode().value_counts()
        table = pd.DataFrame({"papers": papers[words.index], "words": words}).rename_axis("author")
        return table.sort_values("papers", ascending=False, kind="stable")

    def _apply(self, documents: Documents) -> pd.DataFrame:
        corpus, _ = self.corpus._encode(documents)
        facts = {"tokens": corpus.lengths, "empty": corpus.lengths == 0}
        likeliest = self.likely_authors(corpus, 1).droplevel("rank")
        return pd.concat([pd.DataFrame(facts, likeliest.index), likeliest], axis=1)

    def _result_record(self) -> Record:
        return super()._result_record() | self._authors.to_record()

    def _restored(self, result: Record) -> Self:
        return replace(super()._restored(result), _added=stored_additions(self.corpus, result))

    def _headline(self) -> str:
        return f"{super()._headline()}; {len(self.authors):,} authors"
