"""What the thesis's sentence models share: cue words shape the prior, and no label is observed.

Their fits take the words at their means, through the functions at the end.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxtext._checks import check_choice, check_prior
from jaxtext.corpus.corpus import Corpus, document_words
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentences.places import Places, codes, sentences_of
from jaxtext.inference.memory import check_memory
from jaxtext.inference.plans import LanePlan, Options
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.generation import draw_from_rows, with_words
from jaxtext.models.core.sampled import FitT, SampledModel
from jaxtext.models.core.sampler import Keys, Prepared, seeds_of
from jaxtext.models.roles.base import RoleFit, RoleModel, remembered, strongest
from jaxtext.models.roles.priors import (
    CUE_SCHEMES,
    GROUPINGS,
    Grouping,
    cue_tokens,
    group_means,
    word_prior,
)
from jaxtext.ops import backend
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.tables import count_pairs, normalised
from jaxtext.samplers.held_out import roles
from jaxtext.samplers.held_out.cpu_roles import token_labels
from jaxtext.samplers.held_out.fixed_topics import seed_from, seeds_from
from jaxtext.samplers.roles import cpu_sentences, cpu_tokens, role_tokens, sent_lda_sentences
from jaxtext.samplers.roles.cue_data import Data, first_draws

_PREDICTION_SWEEPS = 200
_NO_SWITCH = np.array([0.0, 1.0])


@dataclass(frozen=True, kw_only=True)
class CuePlan(LanePlan):
    """``cues`` has each label's word ids, so that a run outlives the default lists.

    Words seen ``frequent`` times are not collapsed.
    """

    labels: list[Label]
    cues: list[list[int]]
    grouping: str
    sections: list[str | None]
    frequent: int
    domains: list[str | None] | None = None

    @property
    def groups(self) -> Grouping:
        return Grouping(self.grouping, self.sections)

    @property
    def known_domains(self) -> list[str | None]:
        return self.domains or [None]


class Priors(NamedTuple):
    """The Dirichlet priors of a corpus under a plan, and each sentence's group."""

    plan: CuePlan
    label_word: Float[np.ndarray, "labels words"]
    group_label: Float[np.ndarray, "groups labels"]
    members: Int[np.ndarray, " sentences"]


class Learned(NamedTuple):
    """What labels new sentences: the training corpus, its plan, and one chain's means."""

    corpus: Corpus
    plan: CuePlan
    means: Arrays


@dataclass(frozen=True, kw_only=True)
class CueModel(RoleModel, SampledModel[FitT, CuePlan]):
    """Labels as word distributions, told apart by their priors."""

    alpha: float = 50.0
    beta: float = 100.0
    cue_scheme: str = "counts"
    # These hold for a model that does not take them as arguments.
    unit, grouping, group_prior = "word", "sentence", "symmetric"
    _plan_class: ClassVar = CuePlan

    def __post_init__(self) -> None:
        check_prior(alpha=self.alpha, beta=self.beta)
        check_choice("cue_scheme", self.cue_scheme, CUE_SCHEMES)
        check_choice("unit", self.unit, ("word", "sentence"))
        check_choice("grouping", self.grouping, GROUPINGS)
        check_choice("group_prior", self.group_prior, ("fitted", "symmetric"))
        super().__post_init__()

    @property
    def _num_topics(self) -> int:
        return 0

    def _plan(self, corpus: Corpus, options: Options) -> CuePlan:
        engine = self._engine(options, has_lanes=True)
        given, cues, places = self.cue_words, self._cues(corpus), Places(corpus)
        # These models see single words. A user's phrase counts as its words; the default list
        # has words enough without its phrases, whose "of" and "the" would be no cue.
        spelled = [
            cue_tokens(corpus, [cue for cue in listed if given or " " not in cue])
            for listed in cues.values()
        ]
        cue_ids = [sorted({word for cue in listed for word in cue}) for listed in spelled]
        self._check_informed(corpus, cue_ids)
        if self.unit == "word":
            num_lanes = role_tokens.default_lanes(np.bincount(corpus.words))
        else:
            num_lanes = -(-len(places) // sent_lda_sentences.NUM_STEPS)
        return CuePlan(
            engine=engine,
            labels=list(cues),
            cues=cue_ids,
            grouping=self.grouping,
            sections=list(dict.fromkeys(places.sections)),
            num_lanes=int(options.num_lanes or num_lanes),
            frequent=role_tokens.FREQUENT,
        )

    def _check_size(self, corpus: Corpus, plan: CuePlan, num_chains: int) -> None:
        cells = corpus.num_words * len(plan.known_domains) * self._num_topics
        cells += (corpus.num_words + len(sentences_of(corpus))) * len(plan.labels)
        per_chain = 16 * cells + 16 * corpus.num_tokens
        advice = "run fewer chains, or prune the vocabulary with min_count"
        chains = {"per_chain": per_chain, "num_chains": num_chains}
        check_memory(28 * corpus.num_tokens, advice, **chains, on_host=plan.engine == "numba")

    def _group_prior(self, places: Places, plan: CuePlan) -> np.ndarray:
        """Groups x labels; one row for all, if each sentence is a group."""
        labels = codes(places.sentences.labels, plan.labels if self.group_prior == "fitted" else ())
        return self.alpha * group_means(places, labels, len(plan.labels), plan.groups)

    def _priors(self, places: Places, plan: CuePlan) -> Priors:
        corpus, known = places.corpus, codes(places.sentences.labels, plan.labels)[places.of_tokens]
        shape = len(plan.labels), corpus.num_words
        counts = count_pairs(known[known >= 0], corpus.words[known >= 0], shape)
        words = word_prior(counts, plan.cues, self.cue_scheme, self.beta)
        groups, members = self._group_prior(places, plan), plan.groups.members(places)
        if plan.grouping == "sentence":
            return Priors(plan, words, groups[members], np.arange(len(places)))
        return Priors(plan, words, groups, members)

    def _data(self, places: Places, plan: CuePlan) -> Data:
        _, words, groups, members = self._priors(places, plan)
        return Data(
            places.of_tokens.astype(np.int32),
            places.corpus.words,
            words.T.astype(np.float32),
            None if plan.grouping == "sentence" else members,
            groups.astype(np.float32),
        )

    def _prepare(self, corpus: Corpus, plan: CuePlan) -> Prepared:
        data, lanes = self._data(Places(corpus), plan), plan.num_lanes
        if plan.engine == "numba" and self.unit == "word":
            return cpu_tokens.KERNEL, data._replace(layout=cpu_tokens.lay_out(data, lanes))
        if plan.engine == "numba":
            return cpu_sentences.KERNEL, data._replace(layout=cpu_sentences.lay_out(data))
        if self.unit == "word":
            layout = role_tokens.lay_out(data, lanes, plan.frequent)
            return role_tokens.KERNEL, data._replace(layout=layout)
        order = sent_lda_sentences.lay_out(data, lanes)
        return sent_lda_sentences.KERNEL, data._replace(layout=order)

    def _start(self, keys: Keys, corpus: Corpus, data: Data) -> Arrays:
        generators = list(map(np.random.default_rng, seeds_of(keys)))
        return first_draws(generators, data, by_sentence=self.unit == "sentence")

    def _units(self, places: Places) -> tuple[np.ndarray, np.ndarray]:
        """The sentence of each unit that has a label, and the unit of each token."""
        if self.unit == "word":
            return places.of_tokens, np.arange(places.corpus.num_tokens)
        return np.arange(len(places)), places.of_tokens

    def _check_run(self, corpus: Corpus, run: Run, **shapes: tuple[int, ...]) -> None:
        """``shapes`` are those of the model's further means and draws."""
        plan, chains = self._plan_of(run), run.num_chains
        check_choice("engine", plan.engine, ("numba", "jax"))
        for cues in plan.cues:
            check_stored(np.array(cues, int), (len(cues),), below=corpus.num_words, name="a cue")
        shapes["label_word"] = len(plan.labels), corpus.num_words
        if plan.grouping != "sentence":
            shapes["group_label"] = len(plan.groups), len(plan.labels)
        for name, shape in shapes.items():
            for arrays in run.means, *([run.state] if name in run.state else []):
                check_stored(arrays[name], (chains, *shape), name=name)
        size, choices = len(self._units(Places(corpus))[0]), len(plan.labels) + self._num_topics
        for draw in run.state, *run.saved_draws:
            check_stored(draw["assignments"], (chains, size), below=choices, name="a draw")

    @remembered
    def _program_priors(self, corpus: Corpus) -> Priors:
        return self._priors(Places(corpus), self._plan(corpus, Options()))

    def _posteriors(self, places: Places, priors: Priors, draw: Arrays) -> list[np.ndarray]:
        """The Dirichlet parameters of ``label_word`` and ``group_label``, given a draw."""
        z, (sentences, units), corpus = draw["assignments"], self._units(places), places.corpus
        num_groups, size = priors.group_label.shape
        choices = size + self._num_topics
        words = count_pairs(z[units], corpus.words, (choices, corpus.num_words))
        groups = count_pairs(priors.members[sentences], z, (num_groups, choices))
        return [priors.label_word + words[:size], priors.group_label + groups[:, :size]]

    def _program_statistics(self, corpus: Corpus, draw: Arrays) -> Arrays:
        words, groups = self._posteriors(Places(corpus), self._program_priors(corpus), draw)
        return {"label_word": normalised(words), "group_label": normalised(groups)}

    def _simulate(
        self, corpus: Corpus, plan: CuePlan, draw: Arrays, rng: np.random.Generator
    ) -> Corpus:
        places = Places(corpus)
        priors, (sentences, units) = self._priors(places, plan), self._units(places)
        phi, theta = (dirichlet_rows(rng, x) for x in self._posteriors(places, priors, draw))
        labels = draw_from_rows(rng, theta, priors.members[sentences])
        return with_words(corpus, draw_from_rows(rng, phi, labels[units]))

    def _sentence_prior(self, places: Places, fit: Learned) -> np.ndarray:
        """Each new sentence's mixture of labels or, if it is its own group, the prior of that."""
        plan, training = fit.plan, Places(fit.corpus)
        alone = plan.grouping == "sentence"
        rows = self._group_prior(training, plan) if alone else fit.means["group_label"]
        return plan.groups.with_unknown_section(rows, training)[plan.groups.members(places)]

    def _token_labels(self, places: Places, fit: Learned, prior: np.ndarray) -> np.ndarray:
        """Tokens x labels: the posterior probabilities."""
        likelihoods = fit.means["label_word"].T
        if self.grouping != "sentence":
            return normalised(prior[places.of_tokens] * likelihoods[places.corpus.words])
        return self._sample_tokens(places, prior, lambda doc, words: likelihoods[words])

    def _sample_tokens(
        self,
        places: Places,
        prior: np.ndarray,
        likelihoods: Callable[[int, np.ndarray], np.ndarray],
        switch_prior: np.ndarray = _NO_SWITCH,
        topic_alpha: float = 1.0,
    ) -> np.ndarray:
        corpus, starts, owners = places.corpus, places.sentences.doc_offsets, places.of_tokens
        learn = self.grouping == "sentence"
        if backend.on_accelerator():
            texts = [document_words(corpus, doc) for doc in range(len(corpus))]
            return roles.token_labels(
                seeds_from(texts),
                lambda doc: likelihoods(doc, texts[doc]),
                starts,
                places.sentences.offsets,
                *(prior, learn, switch_prior, topic_alpha),
            )

        def article(doc: int) -> np.ndarray:
            tokens = slice(*corpus.offsets[doc : doc + 2])
            words, rows = corpus.words[tokens], prior[starts[doc] : starts[doc + 1]]
            return token_labels(
                *(seed_from(words), likelihoods(doc, words), owners[tokens] - starts[doc], rows),
                *(learn, switch_prior, float(topic_alpha), _PREDICTION_SWEEPS),
            )

        return np.vstack([np.empty((0, prior.shape[1])), *for_each(article, len(corpus))])

    def _chain_probabilities(self, places: Places, fit: Learned) -> np.ndarray:
        """Each label's share of a sentence's label tokens; if it has none, the prior mean."""
        prior = self._sentence_prior(places, fit)
        tokens = self._token_labels(places, fit, prior)
        topical = np.maximum(1 - tokens.sum(1, keepdims=True), 1e-300)
        none = np.exp(places.sum_tokens(np.log(topical)))
        shares = normalised(places.sum_tokens(tokens) + 1e-300)
        return (1 - none) * shares + none * normalised(prior)

    def _evidence(self, places: Places, fit: Learned) -> np.ndarray:
        """Tokens x labels: how much likelier the word is under the label than under all."""
        label_word = normalised(fit.means["label_word"])
        return np.log(label_word / label_word.mean(0)).T[places.corpus.words]


def learned(fit: RoleFit[Any], chain: int) -> Learned:
    means = {name: mean.astype(float) for name, mean in fit._run.means_of(chain).items()}
    return Learned(fit.corpus, fit._plan, means)


def label_word(fit: RoleFit[Any]) -> np.ndarray:
    """Labels x words; each row sums to 1."""
    return normalised(fit._run.means["label_word"][fit._chain])


def probabilities(fit: RoleFit[Any], places: Places) -> np.ndarray:
    tables = (fit.model._chain_probabilities(places, learned(fit, c)) for c in fit._pooled_chains)
    return np.asarray(sum(tables)) / len(fit._pooled_chains)


def reasons(fit: RoleFit[Any], places: Places, labels: np.ndarray) -> list[list[str]]:
    corpus, offsets = places.corpus, places.sentences.offsets
    evidence = fit.model._evidence(places, learned(fit, fit._chain))
    weights = evidence[np.arange(corpus.num_tokens), labels[places.of_tokens]]
    names = [corpus.vocabulary[word] for word in corpus.words]
    spans = map(slice, offsets[:-1], offsets[1:])
    return [strongest(names[span], weights[span]) for span in spans]


def simulate(fit: RoleFit[Any], draw: Arrays, rng: np.random.Generator) -> Corpus:
    return fit.model._simulate(fit.corpus, fit._plan, draw, rng)
