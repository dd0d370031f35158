"""What the thesis's sentence models share: cue words shape the prior, and no label is observed."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import jax
import numpy as np
from jaxtyping import Array

from jaxtext._checks import check_choice, check_prior
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentences.places import Places, codes, sentences_of
from jaxtext.inference.memory import check_memory
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import ModelT, check_stored, normalised
from jaxtext.models.core.fixed_topics import document_words, map_documents, seed_from, seeds_from
from jaxtext.models.core.flat_topics import count_pairs
from jaxtext.models.core.plans import Options
from jaxtext.models.core.sampled import FitT, Plan, SampledFit
from jaxtext.models.roles.base import RoleModel
from jaxtext.models.roles.priors import CUE_SCHEMES, Grouping, cue_tokens, group_means, word_prior
from jaxtext.models.roles.queries import RoleQueries, strongest
from jaxtext.ops import backend
from jaxtext.samplers.held_out import roles
from jaxtext.samplers.held_out.cpu_roles import token_labels
from jaxtext.samplers.roles import role_tokens
from jaxtext.samplers.roles.groups import Groups

_PREDICTION_SWEEPS = 200


@partial(jax.jit, static_argnums=0)
def start_chains(init: Any, keys: Array, data: Any) -> dict[str, Any]:
    """Each chain's first draw."""
    return jax.vmap(init, (0, None))(keys, data)


def grouping_of(plan: Plan) -> Grouping:
    return Grouping(plan["grouping"], plan["sections"])


@dataclass(frozen=True, kw_only=True)
class CueModel(RoleModel[FitT]):
    """Labels as word distributions, told apart by their priors."""

    alpha: float = 50.0
    beta: float = 100.0
    cue_scheme: str = "counts"

    def __post_init__(self) -> None:
        check_prior(alpha=self.alpha, beta=self.beta)
        check_choice("cue_scheme", self.cue_scheme, CUE_SCHEMES)
        super().__post_init__()

    def _grouping(self) -> tuple[str, str]:
        """How sentences are grouped, and the kind of the groups' prior."""
        return "sentence", "symmetric"

    def _default_lanes(self, corpus: Corpus) -> int:
        return role_tokens.default_lanes(np.bincount(corpus.words))

    def _plan(self, corpus: Corpus, options: Options) -> Plan:
        """The plan also keeps the cue words, so that a run outlives changes to the default list."""
        if options.engine == "numba" or options.kernel != "auto":
            name = type(self).__name__
            raise ValueError(f"{name} has one kernel, in JAX: leave out engine and kernel.")
        given, cues, places = self.cue_words, self._cues(corpus), Places(corpus)
        # These models see single words. A user's phrase counts as its words; the default list
        # has words enough without its phrases, whose "of" and "the" would be no cue.
        spelled = [
            cue_tokens(corpus, [cue for cue in listed if given or " " not in cue])
            for listed in cues.values()
        ]
        cue_ids = [sorted({word for cue in listed for word in cue}) for listed in spelled]
        self._check_informed(corpus, cue_ids)
        return {
            "engine": "jax",
            "labels": list(cues),
            "cues": cue_ids,
            "grouping": self._grouping()[0],
            "sections": list(dict.fromkeys(places.sections)),
            "num_lanes": int(options.num_lanes or self._default_lanes(corpus)),
            "frequent": role_tokens.FREQUENT,
        }

    def _num_columns(self, plan: Plan) -> int:
        return len(plan["labels"])

    def _check_size(self, corpus: Corpus, plan: Plan, num_chains: int) -> None:
        cells = corpus.num_words * self._num_columns(plan)
        cells += len(sentences_of(corpus)) * len(plan["labels"])
        per_chain = 16 * cells + 16 * corpus.num_tokens
        advice = "run fewer chains, or prune the vocabulary with min_count"
        check_memory(28 * corpus.num_tokens, advice, per_chain=per_chain, num_chains=num_chains)

    def _word_prior(self, places: Places, plan: Plan) -> np.ndarray:
        """Labels x words."""
        corpus, labels = places.corpus, plan["labels"]
        known = codes(places.sentences.labels, labels)[places.of_tokens]
        shape = len(labels), corpus.num_words
        counts = count_pairs(known[known >= 0], corpus.words[known >= 0], shape)
        return word_prior(counts, plan["cues"], self.cue_scheme, self.beta)

    def _group_prior(self, places: Places, plan: Plan) -> np.ndarray:
        """Groups x labels; one row for all, if each sentence is a group."""
        fitted = self._grouping()[1] == "fitted"
        labels = codes(places.sentences.labels, plan["labels"] if fitted else ())
        return self.alpha * group_means(places, labels, len(plan["labels"]), grouping_of(plan))

    def _groups(self, places: Places, plan: Plan) -> Groups:
        prior: Any = self._group_prior(places, plan).astype(np.float32)
        members: Any = grouping_of(plan).members(places)
        alone = plan["grouping"] == "sentence"
        return Groups(prior[members], None) if alone else Groups(prior, members)

    def _token_layout(
        self, places: Places, plan: Plan, num_topics: int = 0
    ) -> role_tokens.RoleTokens:
        corpus = places.corpus
        return role_tokens.lay_out(
            places.of_tokens,
            corpus.words,
            codes(places.domains, plan.get("domains", ()), missing=0)[corpus.docs],
            shape=(len(places), corpus.num_words),
            num_domains=len(plan.get("domains", [None])),
            num_labels=len(plan["labels"]),
            num_topics=num_topics,
            num_lanes=plan["num_lanes"],
            frequent=plan["frequent"],
        )

    def _check_draws(
        self, corpus: Corpus, run: Run, size: int, num_choices: int, **shapes: tuple[int, ...]
    ) -> None:
        """Check a loaded run; ``shapes`` are those of the model's further means and draws."""
        plan, chains, labels = run.plan, run.num_chains, len(run.plan["labels"])
        for cues in plan["cues"]:
            check_stored(np.array(cues, int), (len(cues),), below=corpus.num_words, name="a cue")
        shapes["label_word"] = labels, corpus.num_words
        if plan["grouping"] != "sentence":
            shapes["group_label"] = int(np.prod(grouping_of(plan).shape)), labels
        for name, shape in shapes.items():
            for arrays in run.means, *([run.state] if name in run.state else []):
                check_stored(arrays[name], (chains, *shape), name=name)
        for draw in run.state, *run.saved_draws:
            check_stored(draw["assignments"], (chains, size), below=num_choices, name="a draw")

    def _program_parts(self, corpus: Corpus) -> tuple[Places, Any, Any, Any]:
        """The sentences, the word prior, the group prior and each sentence's group."""
        places = Places(corpus)

        def parts(plan: Plan) -> tuple[Any, Any, Any]:
            prior, members = self._groups(places, plan)
            groups = np.arange(len(places)) if members is None else members
            return self._word_prior(places, plan), prior.astype(float), groups

        return places, *self._remembered(corpus, parts)


@dataclass(frozen=True, eq=False, repr=False)
class CueFit(RoleQueries, SampledFit[ModelT]):
    """A fit that labels new sentences with its word distributions held at their means."""

    _no_switch: ClassVar = np.array([0.0, 1.0])

    @property
    def labels(self) -> tuple[Label, ...]:
        """The labels, in the order of every label axis."""
        return tuple(self._run.plan["labels"])

    @cached_property
    def label_word(self) -> np.ndarray:
        """Labels x words; each row sums to 1."""
        return normalised(self._run.means["label_word"][self._chain])

    def _means(self, chain: int) -> Arrays:
        return {name: mean[chain].astype(float) for name, mean in self._run.means.items()}

    def _sentence_prior(self, places: Places, means: Arrays) -> np.ndarray:
        """Each new sentence's mixture of labels or, if it is its own group, the prior of that."""
        assert isinstance(self.model, CueModel)
        plan, training = self._run.plan, Places(self.corpus)
        alone = plan["grouping"] == "sentence"
        rows = self.model._group_prior(training, plan) if alone else means["group_label"]
        grouping = grouping_of(plan)
        return grouping.with_unknown_section(rows, training)[grouping.members(places)]

    def _token_labels(self, places: Places, means: Arrays, prior: np.ndarray) -> np.ndarray:
        """Tokens x labels: the posterior probabilities."""
        likelihoods = means["label_word"].T
        if self._run.plan["grouping"] != "sentence":
            return normalised(prior[places.of_tokens] * likelihoods[places.corpus.words])
        return self._sample_tokens(places, prior, lambda doc, words: likelihoods[words])

    def _sample_tokens(
        self,
        places: Places,
        prior: np.ndarray,
        likelihoods: Any,
        switch_prior: np.ndarray = _no_switch,
        topic_alpha: float = 1.0,
    ) -> np.ndarray:
        corpus, starts, owners = places.corpus, places.sentences.doc_offsets, places.of_tokens
        learn = self._run.plan["grouping"] == "sentence"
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

        return np.vstack([np.empty((0, prior.shape[1])), *map_documents(article, len(corpus))])

    def _chain_probabilities(self, places: Places, means: Arrays) -> np.ndarray:
        """Each label's share of a sentence's label tokens; if it has none, the prior mean."""
        prior = self._sentence_prior(places, means)
        tokens = self._token_labels(places, means, prior)
        topical = np.maximum(1 - tokens.sum(1, keepdims=True), 1e-300)
        none = np.exp(places.sum_tokens(np.log(topical)))
        shares = normalised(places.sum_tokens(tokens) + 1e-300)
        return (1 - none) * shares + none * normalised(prior)

    def _probabilities(self, places: Places) -> np.ndarray:
        chains = self._pooled_chains
        total = sum(self._chain_probabilities(places, self._means(chain)) for chain in chains)
        return np.asarray(total) / len(chains)

    def _evidence(self, places: Places) -> np.ndarray:
        """Tokens x labels: how much likelier the word is under the label than under all."""
        return np.log(self.label_word / self.label_word.mean(0)).T[places.corpus.words]

    def _reasons(self, places: Places, labels: np.ndarray) -> list[list[str]]:
        corpus, offsets = places.corpus, places.sentences.offsets
        weights = self._evidence(places)[np.arange(corpus.num_tokens), labels[places.of_tokens]]
        names = [corpus.vocabulary[word] for word in corpus.words]
        spans = map(slice, offsets[:-1], offsets[1:])
        return [strongest(names[span], weights[span]) for span in spans]

    def _what_recurs(self) -> str:
        return "Predictions average the chains; fit.chain(i).predict shows how far they differ."
