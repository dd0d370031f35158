"""The recommended model of sentence roles."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxtext._checks import check_prior
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.sentences.cues import expected_shares
from jaxtext.corpus.sentences.default_cues import GENERAL_LISTS
from jaxtext.corpus.sentences.places import Places, sentences_of
from jaxtext.inference.memory import check_memory
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import check_stored, normalised
from jaxtext.models.core.flat_topics import count_pairs
from jaxtext.models.core.generation import Program, draw_from_rows, with_words
from jaxtext.models.core.plans import Options
from jaxtext.models.core.sampled import SampledFit, SampledModel
from jaxtext.models.roles.base import RoleModel, commonest_sections, remembered, sample_rows
from jaxtext.models.roles.plans import TaggerPlan
from jaxtext.models.roles.priors import cue_tokens
from jaxtext.models.roles.queries import RoleQueries, strongest
from jaxtext.models.roles.tagger.markov import Training, first_marginals
from jaxtext.models.roles.tagger.scorer import Scorer
from jaxtext.models.roles.tagger.terms import Terms
from jaxtext.ops import backend
from jaxtext.ops.arrays import Carry, HostOrDevice, jax_arrays
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.random import categorical
from jaxtext.samplers.kernel import Kernel
from jaxtext.samplers.roles import label_chain
from jaxtext.storage import Record

MAX_SECTIONS = 16


@dataclass(frozen=True)
class RoleTagger(RoleModel, SampledModel["RoleTaggerFit", TaggerPlan]):
    """Labels sentences from cue words, any labelled sentences, and unlabelled text.

    A hidden Markov model of the labels, over words and phrases that are not topical, is sampled
    exactly, with labelled sentences as observed data. Its scores are then the prior mean of a
    conditional random field, whose most probable weights are fitted to the labelled sentences.

    Attributes:
        cue_words: For each label, words and phrases that point to it, or the path of a file of
            them; by default an English list.
        unlabelled_weight: All unlabelled sentences together count at most this many times as
            much as the labelled ones.
        word_scale: The prior standard deviation of a word's weight in the field.
    """

    _: KW_ONLY
    unlabelled_weight: float = 4.0
    word_scale: float = 0.25

    _name: ClassVar[str] = "role-tagger"
    _default_sweeps: ClassVar[int] = 200
    _plan_class: ClassVar = TaggerPlan

    def __post_init__(self) -> None:
        super().__post_init__()
        check_prior(unlabelled_weight=self.unlabelled_weight, word_scale=self.word_scale)

    def _plan(self, corpus: Corpus, options: Options) -> TaggerPlan:
        self._refuse_kernels(options)
        cues = self._cues(corpus)
        lists = [
            list(map(list, sorted(set(cue_tokens(corpus, listed)) - {()})))
            for listed in (*cues.values(), *GENERAL_LISTS)
        ]
        own = lists[: len(cues)]
        self._check_informed(corpus, own)
        return TaggerPlan(
            labels=list(cues),
            shares=expected_shares(cues),
            cues=own,
            general=[listed for listed in lists[len(cues) :] if listed and listed not in own],
            sections=commonest_sections(Places(corpus))[:MAX_SECTIONS],
        )

    def _check_size(self, corpus: Corpus, plan: TaggerPlan, num_chains: int) -> None:
        cells = len(sentences_of(corpus)) * len(plan.labels)
        advice = "run fewer chains, or use a sample of the unlabelled articles"
        # The tokens' features stay on the host.
        check_memory(100 * corpus.num_tokens + 24 * cells * (num_chains + 2), advice, on_host=True)
        check_memory(8 * cells, advice, per_chain=24 * cells, num_chains=num_chains)

    def _prepare(self, corpus: Corpus, plan: TaggerPlan) -> tuple[Kernel, label_chain.Data]:
        return label_chain.KERNEL, Training(corpus, plan, self.unlabelled_weight).data()

    def _start(self, keys: Array, corpus: Corpus, data: label_chain.Data) -> Arrays:
        draw = jax.jit(jax.vmap(categorical, (0, None)))
        return {"assignments": np.asarray(draw(keys, first_marginals(data)), np.uint8)}

    def _result(self, corpus: Corpus, run: Run) -> "RoleTaggerFit":
        return RoleTaggerFit(self, corpus, run)

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        plan, chains = self._plan_of(run), run.num_chains
        size, words = len(plan.labels), np.array([w for x in plan.lists for c in x for w in c], int)
        check_stored(words, (len(words),), below=corpus.num_words, name="a cue")
        terms, shape = run.means["label_term"], (4 * len(plan.sections) + 4, size + 1, size)
        check_stored(terms, (chains, size, terms.shape[-1]), name="label_term")
        check_stored(run.means["transitions"], (chains, *shape), name="transitions")
        for draw in run.state, *run.saved_draws:
            check_stored(draw["assignments"], (chains, len(Places(corpus))), below=size)

    @remembered
    def _program_data(self, corpus: Corpus) -> label_chain.Data:
        return self._prepare(corpus, self._plan(corpus, Options()))[1]

    def _program(self, corpus: Corpus) -> Program:
        """The hidden Markov model, which is the part that is sampled."""
        import numpyro
        import numpyro.distributions as dist

        training = Training(corpus, self._plan(corpus, Options()), self.unlabelled_weight)
        data, size = training.data(), len(training.shares)
        used, groups = np.unique(data.groups, return_inverse=True)
        allowed = np.vstack([np.eye(size), np.ones(size)])[training.known]
        tokens, terms = training.word_terms()

        def extend(before: Array, sentence: Carry) -> tuple[Array, Array]:
            table, start, scores = sentence
            joint = jnp.log(jnp.where(start, table[-1], before @ table[:-1])) + scores
            return jax.nn.softmax(joint), jax.nn.logsumexp(joint)

        def program(observed: bool = True) -> None:
            phi = sample_rows("label_term", "labels", training.term_prior())
            theta = sample_rows("transitions", "groups", training.transition_prior()[used])
            if observed:
                scores = jnp.where(allowed, training.emitted.toarray() @ jnp.log(phi).T, -jnp.inf)
                steps = jax_arrays(theta[groups], data.starts, scores)
                numpyro.factor("sentences", jax.lax.scan(extend, jnp.ones(size), steps)[1].sum())
                return
            labels = _draw_labels(numpyro.prng_key(), theta, data._replace(groups=groups))
            numpyro.deterministic("sentence_labels", labels)
            numpyro.sample("terms", dist.Categorical(phi[labels[data.sentences]]).to_event(1))
            weights = phi[labels[training.places.of_tokens[tokens]], : len(terms)]
            drawn = categorical(numpyro.prng_key(), weights) if len(terms) else tokens
            words = jnp.asarray(corpus.words).at[tokens].set(jnp.asarray(terms)[drawn])
            numpyro.deterministic("words", words)

        return program

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        data = self._program_data(corpus)
        phi, theta = map(normalised, _posteriors(data, draw["assignments"]))
        return {"label_term": phi, "transitions": theta[np.unique(data.groups)]}


def _posteriors(data: label_chain.Data, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Dirichlet parameters of the labels' terms and transitions, given the labels z."""
    terms, transitions = np.array(data.term_prior, float), np.array(data.transition_prior, float)
    np.add.at(terms, (z[data.sentences], data.terms), 1)
    np.add.at(transitions, (data.groups, np.where(data.starts, len(terms), np.roll(z, 1)), z), 1)
    return terms, transitions


@jax.jit
def _draw_labels(key: Array, transitions: HostOrDevice, data: label_chain.Data) -> Array:
    """Labels from the Markov chain alone, given the known ones."""
    return label_chain.draw_labels(
        key, jnp.zeros(data.term_prior.shape), jnp.log(transitions), data
    )


@dataclass(frozen=True, eq=False, repr=False)
class RoleTaggerFit(RoleQueries, SampledFit[RoleTagger]):
    """Labels for new sentences, and the words behind them, from ``RoleTagger.fit``."""

    @property
    def _plan(self) -> TaggerPlan:
        return self.model._plan_of(self._run)

    @cached_property
    def label_word(self) -> np.ndarray:
        """Labels x words: word frequencies in the training sentences that have each label."""
        corpus, sentences = self.corpus, Places(self.corpus).of_tokens
        draws = [draw["assignments"][self._chain][sentences] for draw in self._run.draws]
        shape = len(self.labels), corpus.num_words
        counts = np.mean([count_pairs(labels, corpus.words, shape) for labels in draws], axis=0)
        return normalised(counts + 0.01)

    @cached_property
    def _scorer(self) -> Scorer:
        chains, means = list(self._pooled_chains), self._run.means
        terms = means["label_term"][chains].mean(0, dtype=float)
        transitions = means["transitions"][chains].mean(0, dtype=float)
        training = Training(self.corpus, self._plan, self.model.unlabelled_weight)
        return Scorer.fit(training, terms, transitions, self.model.word_scale)

    def _simulate(self, draw: Arrays, rng: np.random.Generator) -> Corpus:
        """Only the words that the Markov model emits are drawn. Known labels stay."""
        backend.before_jax()
        training = Training(self.corpus, self._plan, self.model.unlabelled_weight)
        data, (tokens, terms) = training.data(), training.word_terms()
        shapes, transitions = _posteriors(data, draw["assignments"])
        key, words = jax.random.key(rng.integers(2**31)), self.corpus.words.copy()
        labels = np.asarray(_draw_labels(key, dirichlet_rows(rng, transitions), data), int)
        if len(terms):
            phi = dirichlet_rows(rng, shapes[:, : len(terms)])
            words[tokens] = terms[
                draw_from_rows(rng, phi, labels[training.places.of_tokens[tokens]])
            ]
        return with_words(self.corpus, words)

    def _probabilities(self, places: Places) -> np.ndarray:
        return self._scorer.probabilities(places, self._plan)

    def _reasons(self, places: Places, labels: np.ndarray) -> list[list[str]]:
        corpus = self.corpus
        terms = Terms(corpus.num_words, self._scorer.pairs, self._plan.lists)
        evidence, matrix = self._scorer.term_evidence(terms), terms.find(places)
        rows = np.split(matrix.indices, matrix.indptr[1:-1])
        return [
            strongest([terms.spell(term, corpus.vocabulary) for term in row], evidence[row, label])
            for row, label in zip(rows, labels, strict=False)
        ]

    def _result_record(self) -> Record:
        return super()._result_record() | {"scorer": dict(vars(self._scorer))}

    def _restored(self, result: Record) -> Self:
        scorer = Scorer.from_record(result["scorer"], self._plan, self.corpus.num_words)
        fit = super()._restored(result)
        vars(fit)["_scorer"] = scorer
        return fit
