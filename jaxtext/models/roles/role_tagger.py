"""The recommended model of sentence roles."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array

from jaxtext._checks import check_count, check_prior
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.excluded import numbered_alike
from jaxtext.corpus.meaning import encoders
from jaxtext.corpus.meaning.encoders import Encoder, UnsavedEncoder, open_encoder
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentences.places import Articles, Places, as_sentences, codes, sentences_of
from jaxtext.inference.memory import check_memory
from jaxtext.inference.plans import Options
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.generation import Program, draw_from_rows, sample_rows, with_words
from jaxtext.models.core.jobs import Job
from jaxtext.models.core.sampled import SampledModel
from jaxtext.models.core.sampler import Keys, Prepared, seeds_of
from jaxtext.models.roles.base import MAX_LABELS, RoleFit, RoleModel, remembered, strongest
from jaxtext.models.roles.cues.lists import cues_by_label
from jaxtext.models.roles.cues.moves import MOVES
from jaxtext.models.roles.cues.schemes import Roles, as_roles, spelled_as
from jaxtext.models.roles.tagger import planning
from jaxtext.models.roles.tagger.features import Terms
from jaxtext.models.roles.tagger.markov import Training, first_marginals
from jaxtext.models.roles.tagger.planning import TaggerPlan, widened
from jaxtext.models.roles.tagger.scorer import Scorer, fit_scorer
from jaxtext.ops.arrays import Carry, jax_arrays
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.random import categorical
from jaxtext.ops.tables import count_pairs, normalised
from jaxtext.samplers.roles import label_chain
from jaxtext.samplers.roles.draws import draw_choices, seeds_from
from jaxtext.storage import PathLike, Record

# Opening an article costs about as much as reading this many sentences.
_ARTICLE_COST = 2


@dataclass(frozen=True)
class RoleTagger(RoleModel, SampledModel["RoleTaggerFit", TaggerPlan]):
    """Labels sentences from cues, built-in examples, any labelled sentences and unlabelled text.

    A hidden Markov model of the labels, over words and phrases that are not topical, is sampled
    exactly, with labelled sentences as observed data. Its scores and those of the examples are
    then the prior mean of a conditional random field, whose most probable weights are fitted to
    the labelled sentences.

    A label gets built-in examples by its name, or by a telling word in its description, if at least
    two labels get some. The other words of a description become weak cues. A heading such as
    "Results" speaks for the labels that belong under it. Text under no heading is taken for
    abstracts if the median text has at most 16 sentences, and otherwise for introductions.

    Attributes:
        roles: "abstract" (background, objective, method, result, conclusion), "thesis" (AIM, OWN,
            CONT, BASE, MISC), "piboso" (for clinical abstracts), a list of names, or a mapping
            from each name to a list of cue words or a description. By default the corpus's
            labels or, if it has none, "thesis".
        encoder: Sentence embeddings as further evidence: a model of sentence-transformers, by its
            name on the hub or its folder, or any object with a method ``encode(sentences)``.
        cue_words: For each label, words and phrases that point to it, or the path of a file of
            them. Without ``roles``, they replace the built-in English cues and examples.
        unlabelled_weight: All unlabelled sentences together count at most this many times as
            much as the labelled ones.
        word_scale: The prior standard deviation of a word's weight in the field.
    """

    _: KW_ONLY
    roles: str | Iterable[Label] | Mapping[Any, Iterable[str] | None] | None = None
    encoder: Encoder | PathLike | None = None
    unlabelled_weight: float = 4.0
    word_scale: float = 0.25

    _name: ClassVar[str] = "role-tagger"
    _default_sweeps: ClassVar[int] = 200
    _plan_class: ClassVar = TaggerPlan

    def __post_init__(self) -> None:
        super().__post_init__()
        check_prior(unlabelled_weight=self.unlabelled_weight, word_scale=self.word_scale)
        if self.roles is not None:
            roles = as_roles(self.roles)
            if not 2 <= len(roles) <= MAX_LABELS:
                raise ValueError(f"Give from 2 to {MAX_LABELS} roles, not {len(roles):,}.")
            object.__setattr__(self, "roles", self.roles if isinstance(self.roles, str) else roles)
        if self.encoder is not None:
            object.__setattr__(self, "encoder", encoders.as_encoder(self.encoder))

    def _settings(self) -> Record:
        settings, encoder = super()._settings(), self.encoder
        if isinstance(self.roles, Mapping):
            settings["roles"] = [list(pair) for pair in self.roles.items()]
        if encoder is not None:
            settings["encoder"] = encoders.to_setting(encoders.as_encoder(encoder))
        # A checkpoint that was written before these two existed is still the same job.
        return {k: x for k, x in settings.items() if x is not None or k not in ("roles", "encoder")}

    def _objects(self) -> dict[str, object]:
        is_own = not isinstance(self.encoder, str | UnsavedEncoder | None)
        return {"encoder": self.encoder} if is_own else {}

    @classmethod
    def _from_settings(cls, settings: Record) -> RoleModel:
        if isinstance(settings.get("roles"), list):
            settings = settings | {"roles": dict(settings["roles"])}
        if settings.get("encoder") is not None:
            settings = settings | {"encoder": encoders.from_setting(settings["encoder"])}
        return super()._from_settings(settings)

    def _job(
        self, corpus: Corpus, options: Options, checkpoint: PathLike | None, overwrite: bool
    ) -> Job["RoleTaggerFit"]:
        self._check_corpus(corpus)
        job = super()._job(planning.with_cues_spelled(corpus), options, checkpoint, overwrite)
        if self.encoder is not None:
            encoders.probe(open_encoder(self.encoder, download=True))
        return job

    def _left_open(self, options: Options) -> set[str]:
        """Another release has other built-in cues and examples."""
        return {field.name for field in fields(TaggerPlan)} - {"labels"}

    def _roles(self, corpus: Corpus) -> Roles:
        """The labels in order, each with the user's cues or description."""
        if self.roles is None:
            return dict.fromkeys(self._cues(corpus), ())
        roles = spelled_as(as_roles(self.roles), sentences_of(corpus).labels)
        for label, cues in cues_by_label(self._given_cues() or {}, roles).items():
            if label not in roles:
                raise ValueError(f"cue_words names {label!r}, which is no role: add it to roles.")
            if not isinstance(given := roles[label], str):
                roles[label] = given + cues
            elif cues:
                raise ValueError(f"{label!r} has a description and cue_words: give one of them.")
        self._check_labels(list(roles))
        return roles

    def _plan(self, corpus: Corpus, options: Options) -> TaggerPlan:
        engine = self._engine(options)
        if self.roles is None and self.cue_words is not None:
            plan = planning.plan_from_cues(corpus, self._cues(corpus))
        else:
            plan = planning.plan_from_roles(corpus, self._roles(corpus))
        self._check_evidence(corpus, plan)
        return replace(plan, engine=engine)

    def _check_evidence(self, corpus: Corpus, plan: TaggerPlan) -> None:
        """Refuse labels that nothing could tell apart."""
        seen = set(sentences_of(corpus).labels)
        described = plan.descriptions if self.encoder is not None else None
        evidence = zip(plan.labels, plan.cues, described or plan.cues, strict=True)
        blank = [label for label, cues, text in evidence if not (cues or text or label in seen)]
        if self.roles is not None and len(blank) > 1:
            raise ValueError(
                f"Nothing tells the roles {str(blank)[1:-1]:.200} apart: give each its cue words "
                "or a description, as in roles={'funding': ['grant', 'funded by'], ...}, or "
                "label some sentences."
            )
        if self.encoder is None or not (plan.moves or any(described or ())):
            found = [[cue for cue in x if max(cue) < corpus.num_words] for x in plan.cues]
            self._check_informed(corpus, found)

    def _check_size(self, corpus: Corpus, plan: TaggerPlan, num_chains: int) -> None:
        cells = len(sentences_of(corpus)) * len(plan.labels)
        advice = "run fewer chains, or use a sample of the unlabelled articles"
        # The tokens' features stay on the host.
        features = 100 * corpus.num_tokens + 32 * len(sentences_of(corpus)) * len(plan.lists)
        check_memory(features + 24 * cells * (num_chains + 2), advice, on_host=True)
        if plan.engine == "jax":
            check_memory(8 * cells, advice, per_chain=24 * cells, num_chains=num_chains)

    def _prepare(self, corpus: Corpus, plan: TaggerPlan) -> Prepared:
        kernel = label_chain.HOST_KERNEL if plan.engine == "numba" else label_chain.KERNEL
        return kernel, Training(corpus, plan, self.unlabelled_weight).data()

    def _start(self, keys: Keys, corpus: Corpus, data: label_chain.Data) -> Arrays:
        generators = list(map(np.random.default_rng, seeds_of(keys)))
        return {"assignments": draw_choices(generators, first_marginals(data))}

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        plan, chains = self._plan_of(run), run.num_chains
        size, phrases = len(plan.labels), [*plan.lists, list(map(tuple, plan.examples or []))]
        words = np.array([word for listed in phrases for cue in listed for word in cue], int)
        num_words = widened(corpus, plan.words).num_words
        check_stored(words, (len(words),), below=num_words, name="a cue")
        taught = np.array([*(plan.example_labels or ()), *(plan.moves or {}).values()], int)
        count = len(plan.examples or ()) + len(MOVES.keys() & (plan.moves or {}))
        check_stored(taught, (count,), below=size, name="the examples' labels")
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

        def extend(before: Array, sentence: Carry) -> tuple[Array, Carry]:
            table, start, scores = sentence
            joint = jnp.log(jnp.where(start, table[-1], before @ table[:-1])) + scores
            return jax.nn.softmax(joint), (jax.nn.softmax(joint), jax.nn.logsumexp(joint))

        def step_back(onward: Array, sentence: Carry) -> tuple[Array, Array]:
            table, start, belief, key = sentence
            label = categorical(key, belief * onward)
            return jnp.where(start, 1, table[:-1, label]), label

        def program(observed: bool = True) -> None:
            phi = sample_rows("label_term", "labels", training.term_prior())
            theta = sample_rows("transitions", "groups", training.transition_prior()[used])
            scores = training.emitted.toarray() @ jnp.log(phi).T if observed else 0.0
            steps = jax_arrays(theta[groups], data.starts, jnp.where(allowed, scores, -jnp.inf))
            beliefs, logs = jax.lax.scan(extend, jnp.ones(size), steps)[1]
            if observed:
                numpyro.factor("sentences", logs.sum())
                return
            steps = *steps[:2], beliefs, jax.random.split(numpyro.prng_key(), len(groups))
            labels = jax.lax.scan(step_back, jnp.ones(size), steps, reverse=True)[1]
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


@dataclass(frozen=True, eq=False, repr=False)
class RoleTaggerFit(RoleFit[RoleTagger]):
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
        return fit_scorer(training, terms, transitions, self.model.word_scale, self._encoder())

    @cached_property
    def _wide(self) -> Corpus:
        return widened(self.corpus, self._plan.words)

    def _encoder(self) -> Encoder | None:
        return None if self.model.encoder is None else open_encoder(self.model.encoder)

    def with_encoder(self, encoder: Encoder | PathLike) -> Self:
        """The same fit, with its encoder fetched by name, found in another folder, or given.

        A loaded run downloads nothing and holds no code, so it needs this if its encoder is not on
        this machine, or was an object. An encoder that gives other embeddings is refused.
        """
        if self._scorer.probe is None:
            raise ValueError("This tagger has no encoder: fit one with RoleTagger(encoder=...).")
        encoders.check_same(open_encoder(encoder, download=True), self._scorer.probe)
        return replace(self, model=replace(self.model, encoder=encoder))._scored_by(self._scorer)

    def _scored_by(self, scorer: Scorer) -> Self:
        """This new fit, with weights that would otherwise be fitted again, and might differ."""
        vars(self)["_scorer"] = scorer
        return self

    def _respelled(self, corpus: Corpus) -> Self:
        return super()._respelled(corpus)._scored_by(self._scorer)

    def label_next(self, n: int = 10) -> pd.DataFrame:
        """The n training articles to label next, best first: each ``document``'s id and ``score``.

        The score is the doubt about its unlabelled sentences, for each that must be read. Doubt
        about a rare role counts more. Fully labelled articles are left out.
        """
        check_count("n", n)
        places = Places(self._wide)
        known = codes(places.sentences.labels, self.labels)
        chances = self._scorer.probabilities(places, self._plan, self._encoder(), known)
        doubts = np.bincount(places.docs, (chances * (1 - chances)) @ self._rarities())
        sizes = np.bincount(places.docs, known < 0)
        scores, waiting = doubts / (sizes + _ARTICLE_COST), np.flatnonzero(sizes)
        best = waiting[np.argsort(-scores[waiting], kind="stable")[:n]]
        return pd.DataFrame({"document": pd.Index(self.corpus.ids)[best], "score": scores[best]})

    def _expected_shares(self) -> np.ndarray:
        return self._plan.shares_given(self._label_counts())

    def _places(self, articles: Articles) -> Places:
        new, own = as_sentences(articles), self.corpus
        if new is own or numbered_alike(own._included, new):
            return Places(widened(new, self._plan.words))
        return Places(self._wide._encode(new)[0])

    def _overview(self) -> pd.DataFrame:
        table, moves = super()._overview(), self._plan.moves
        if moves:
            names = [[x for x in moves if moves[x] == row] for row in range(len(table))]
            table["examples"] = list(map(", ".join, names))
        return table

    def _simulate(self, draw: Arrays, rng: np.random.Generator) -> Corpus:
        """Only the words that the Markov model emits are drawn. Known labels stay."""
        training = Training(self.corpus, self._plan, self.model.unlabelled_weight)
        data, (tokens, terms) = training.data(), training.word_terms()
        shapes, transitions = _posteriors(data, draw["assignments"])
        no_evidence, words = np.zeros(shapes.T.shape), self.corpus.words.copy()
        seed, theta = seeds_from([rng])[0], dirichlet_rows(rng, transitions)
        labels = label_chain.draw_labels(seed, no_evidence, theta, data[:5]).astype(int)
        if len(terms):
            phi = dirichlet_rows(rng, shapes[:, : len(terms)])
            drawn = draw_from_rows(rng, phi, labels[training.places.of_tokens[tokens]])
            words[tokens] = terms[drawn]
        return with_words(self.corpus, words)

    def _probabilities(self, places: Places) -> np.ndarray:
        return self._scorer.probabilities(places, self._plan, self._encoder())

    def _reasons(self, places: Places, labels: np.ndarray) -> list[list[str]]:
        corpus = self._wide
        terms = Terms(corpus.num_words, self._scorer.pairs, self._plan.lists)
        evidence, matrix = self._scorer.term_evidence(terms), terms.find(places)
        rows = np.split(matrix.indices, matrix.indptr[1:-1])
        return [
            strongest([terms.spell(term, corpus.vocabulary) for term in row], evidence[row, label])
            for row, label in zip(rows, labels, strict=False)
        ]

    def _result_record(self) -> Record:
        scorer = {name: value for name, value in vars(self._scorer).items() if value is not None}
        return super()._result_record() | {"scorer": scorer}

    def _restored(self, result: Record) -> Self:
        scorer = Scorer.from_record(result["scorer"], self._plan, self._wide.num_words)
        if (scorer.probe is None) != (self.model.encoder is None):
            raise ValueError("the weights do not suit the encoder")
        return super()._restored(result)._scored_by(scorer)
