"""The recommended model of sentence roles."""

from collections import Counter
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxtext._checks import check_prior
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentences.cues import expected_shares
from jaxtext.corpus.sentences.default_cues import GENERAL_LISTS
from jaxtext.corpus.sentences.places import Places, sentences_of
from jaxtext.inference.memory import check_memory
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import check_stored, normalised
from jaxtext.models.core.flat_topics import count_pairs
from jaxtext.models.core.plans import Options
from jaxtext.models.core.sampled import Plan, SampledFit
from jaxtext.models.roles.base import RoleModel
from jaxtext.models.roles.priors import cue_tokens
from jaxtext.models.roles.queries import RoleQueries, strongest
from jaxtext.models.roles.tagger.markov import Training, first_marginals
from jaxtext.models.roles.tagger.scorer import Scorer
from jaxtext.ops.random import categorical
from jaxtext.samplers.kernel import Kernel
from jaxtext.samplers.roles import label_chain
from jaxtext.storage import Record

MAX_SECTIONS = 16


@dataclass(frozen=True)
class RoleTagger(RoleModel["RoleTaggerFit"]):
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

    def __post_init__(self) -> None:
        super().__post_init__()
        check_prior(unlabelled_weight=self.unlabelled_weight, word_scale=self.word_scale)

    def _plan(self, corpus: Corpus, options: Options) -> Plan:
        """The plan also keeps the cues, so that a run outlives changes to the default lists."""
        plan, cues = super()._plan(corpus, options), self._cues(corpus)
        lists = [
            list(map(list, sorted(set(cue_tokens(corpus, listed)) - {()})))
            for listed in (*cues.values(), *GENERAL_LISTS)
        ]
        own = lists[: len(cues)]
        self._check_informed(corpus, own)
        sections = Counter(Places(corpus).sections).most_common(MAX_SECTIONS)
        return plan | {
            "labels": list(cues),
            "shares": expected_shares(cues),
            "cues": own,
            "general": [listed for listed in lists[len(cues) :] if listed and listed not in own],
            "sections": [name for name, _ in sections],
        }

    def _check_size(self, corpus: Corpus, plan: Plan, num_chains: int) -> None:
        cells = len(sentences_of(corpus)) * len(plan["labels"])
        advice = "run fewer chains, or use a sample of the unlabelled articles"
        # The tokens' features stay on the host.
        check_memory(100 * corpus.num_tokens + 24 * cells * (num_chains + 2), advice, on_host=True)
        check_memory(8 * cells, advice, per_chain=24 * cells, num_chains=num_chains)

    def _training(self, corpus: Corpus, plan: Plan) -> Training:
        return Training(Places(corpus), plan, self.unlabelled_weight)

    def _prepare(self, corpus: Corpus, plan: Plan) -> tuple[Kernel, Any]:
        return label_chain.KERNEL, self._training(corpus, plan).data()

    def _start(self, keys: Array, corpus: Corpus, data: Any) -> dict[str, Any]:
        draw = jax.jit(jax.vmap(categorical, (0, None)))
        return {"assignments": np.asarray(draw(keys, first_marginals(data)), np.uint8)}

    def _result(self, corpus: Corpus, run: Run) -> "RoleTaggerFit":
        return RoleTaggerFit(self, corpus, run)

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        plan, chains, size = run.plan, run.num_chains, len(run.plan["labels"])
        words = np.array(
            [w for cues in plan["cues"] + plan["general"] for c in cues for w in c], int
        )
        check_stored(words, (len(words),), below=corpus.num_words, name="a cue")
        terms, shape = run.means["label_term"], (4 * len(plan["sections"]) + 4, size + 1, size)
        check_stored(terms, (chains, size, terms.shape[-1]), name="label_term")
        check_stored(run.means["transitions"], (chains, *shape), name="transitions")
        for draw in run.state, *run.saved_draws:
            check_stored(draw["assignments"], (chains, len(Places(corpus))), below=size)

    def _program_data(self, corpus: Corpus) -> Any:
        return self._remembered(corpus, lambda plan: self._prepare(corpus, plan)[1])

    def _program(self, corpus: Corpus) -> Callable[[], None]:
        """The hidden Markov model, which is the part that is sampled."""
        import numpyro
        import numpyro.distributions as dist

        data = self._program_data(corpus)
        size, used = len(data.term_prior), np.unique(data.groups)
        shape = len(data.known), data.term_prior.shape[1]
        counts = count_pairs(data.sentences, data.terms, shape)
        allowed = np.vstack([np.eye(size), np.ones(size)])[data.known]
        priors = data.term_prior.astype(float), data.transition_prior[used].astype(float)

        def program() -> None:
            phi = numpyro.sample("label_term", dist.Dirichlet(priors[0]).to_event(1))
            theta = numpyro.sample("transitions", dist.Dirichlet(priors[1]).to_event(2))
            likelihoods = allowed * jnp.exp(counts @ jnp.log(phi).T)

            def extend(paths: Array, sentence: tuple[Array, ...]) -> tuple[Array, None]:
                table, start, likelihood = sentence
                arrivals = jnp.where(start, paths.sum() * table[-1], paths @ table[:-1])
                return arrivals * likelihood, None

            sentences = jnp.asarray(theta)[used.searchsorted(data.groups)], data.starts, likelihoods
            paths = jax.lax.scan(extend, jnp.ones(size), sentences)[0]
            numpyro.factor("sentences", jnp.log(paths.sum()))

        return program

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        data, z = self._program_data(corpus), draw["assignments"].astype(int)
        terms = count_pairs(z[data.sentences], data.terms, data.term_prior.shape)
        transitions = data.transition_prior.astype(float)
        np.add.at(transitions, (data.groups, np.where(data.starts, -1, np.roll(z, 1)), z), 1)
        return {
            "label_term": normalised(terms + data.term_prior),
            "transitions": normalised(transitions[np.unique(data.groups)]),
        }


@dataclass(frozen=True, eq=False, repr=False)
class RoleTaggerFit(RoleQueries, SampledFit[RoleTagger]):
    """Labels for new sentences, and the words behind them, from ``RoleTagger.fit``."""

    @property
    def labels(self) -> tuple[Label, ...]:
        """The labels, in the order of every label axis."""
        return tuple(self._run.plan["labels"])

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
        training = self.model._training(self.corpus, self._run.plan)
        return Scorer.fit(training, terms, transitions, self.model.word_scale)

    def _probabilities(self, places: Places) -> np.ndarray:
        return self._scorer.probabilities(places, self._run.plan)

    def _reasons(self, places: Places, labels: np.ndarray) -> list[list[str]]:
        plan, corpus = self._run.plan, self.corpus
        terms = self._scorer.terms(plan, corpus.num_words)[0]
        evidence, matrix = self._scorer.term_evidence(plan, corpus.num_words), terms.find(places)
        rows = np.split(matrix.indices, matrix.indptr[1:-1])
        return [
            strongest([terms.spell(term, corpus.vocabulary) for term in row], evidence[row, label])
            for row, label in zip(rows, labels, strict=False)
        ]

    def _result_record(self) -> Record:
        return super()._result_record() | {"scorer": self._scorer.to_record()}

    def _restored(self, result: Record) -> Self:
        scorer = Scorer.from_record(result["scorer"], self._run.plan, self.corpus.num_words)
        fit = super()._restored(result)
        vars(fit)["_scorer"] = scorer
        return fit
