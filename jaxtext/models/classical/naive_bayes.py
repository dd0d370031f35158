"""Multinomial Naive Bayes."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse, special

from jaxtext._checks import check_choice, check_count, check_prior
from jaxtext._warnings import warn
from jaxtext.analysis.documents import ranked_documents
from jaxtext.analysis.tables import document_index, ranks
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.metadata import Label
from jaxtext.inference.checkpoints import Checkpoint
from jaxtext.inference.diagnostics import ConvergenceWarning
from jaxtext.inference.memory import check_memory
from jaxtext.inference.plans import Options, Plan
from jaxtext.inference.run import Arrays, Run, Schedule
from jaxtext.models.classical import missing_labels, next_labels, training
from jaxtext.models.classical.lsa import document_places
from jaxtext.models.classical.missing_labels import Sampled, completed, kernel_data
from jaxtext.models.classical.training import NO_FOLD, calibrated, class_members
from jaxtext.models.core.base import Fit
from jaxtext.models.core.generation import Program, draw_from_rows, generator, with_words
from jaxtext.models.core.jobs import Job, sample
from jaxtext.models.core.same_job import checkpointed
from jaxtext.models.core.sampler import Keys, Prepared, Sampler, seeds_of
from jaxtext.ops.classifier import RULES, Urns, train
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.ops.tables import frozen, largest, normalised
from jaxtext.samplers.classical import cpu_labels
from jaxtext.storage import PathLike, Record

_SMOOTHED_RULES = "posterior_mean", "bayesian"


def _places(corpus: Corpus, num_classes: int) -> np.ndarray:
    return document_places(corpus.counts(), min(max(4 * num_classes, 20), 200))


@dataclass(frozen=True)
class NaiveBayes(Sampler[Plan]):
    """A multinomial for each class.

    Attributes:
        beta: Prior count per word in a class.
        rule: How a document is scored. ``"posterior_mean"`` adds beta to every count, as
            scikit-learn's ``MultinomialNB`` does. ``"bayesian"`` integrates the word probabilities
            out (the DCM), so that a word says less each time it is repeated.
            ``"maximum_likelihood"`` uses the counts as they are, and ``"map"`` adds beta - 1.
            Where those two give words probability zero, the classes with the fewest such tokens
            share all the probability, according to the other tokens.
        unlabelled: What to do with documents whose label is None: ``"ignore"`` them, or ``"use"``
            them, by sampling their labels and training on those too.
        subclasses: While labels are sampled, a class is a mixture of so many multinomials on
            average, so that it can hold several subjects. The classifier still has one a class.
        guard: Whether to set the sampled labels aside, with a warning, if cross-validation on the
            given labels shows that they hurt by over 1.5 standard errors.
        calibrate: Whether probabilities are softened to match cross-validated accuracy, which
            changes no prediction. By default they are only if ``unlabelled="use"``.
    """

    beta: float = 0.1
    _: KW_ONLY
    rule: str = "posterior_mean"
    unlabelled: str = "ignore"
    subclasses: int = 4
    guard: bool = True
    calibrate: bool | None = None
    _name: ClassVar = "naive-bayes"

    def __post_init__(self) -> None:
        check_prior(beta=self.beta)
        check_choice("rule", self.rule, RULES)
        train(np.zeros((1, 1)), self.beta, self.rule)
        check_choice("unlabelled", self.unlabelled, ("ignore", "use"))
        check_count("subclasses", self.subclasses, maximum=100)
        for name, value in ("guard", self.guard), ("calibrate", self._calibrates):
            if not isinstance(value, bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {value!r}.")
        if (self._calibrates or self.unlabelled == "use") and self.rule not in _SMOOTHED_RULES:
            raise ValueError(
                f"The rule {self.rule!r} can give probabilities of zero, so it can neither be "
                "calibrated nor use unlabelled documents: choose 'posterior_mean' or 'bayesian'."
            )

    @property
    def _calibrates(self) -> bool:
        return self.unlabelled == "use" if self.calibrate is None else self.calibrate

    def fit(
        self,
        corpus: Corpus,
        *,
        num_chains: int = 4,
        num_sweeps: int = 8,
        seed: int = 0,
        engine: str = "auto",
        checkpoint: PathLike | None = None,
        overwrite: bool = False,
        progress: bool | None = None,
    ) -> "NaiveBayesFit":
        """Count each class's words. A document with several labels counts for each of them.

        Args:
            corpus: The training documents.
            num_chains: Chains that sample the missing labels, if ``unlabelled="use"``. Up to five
                more cross-validate them.
            num_sweeps: Sweeps of each chain, of which the first half are burn-in.
            seed: The same call with the same seed gives the same draws.
            engine: "numba", which "auto" always takes, or "jax". That runs on an accelerator, but
                its chains move less in a sweep.
            checkpoint: While labels are sampled, a run file that is written about once a minute
                and at the end. If it already holds this same job, the job goes on from there.
            overwrite: Start afresh instead, replacing whatever the checkpoint holds.
            progress: Whether sampling shows a bar; by default, only on a terminal.
        """
        self._check_corpus(corpus)
        check_count("num_chains", num_chains, maximum=2**20)
        check_count("seed", seed, minimum=0, maximum=2**32 - 1)
        check_choice("engine", engine, ("auto", "jax", "numba"))
        schedule = Schedule.resolve(num_sweeps, None, None)
        members = class_members(corpus)[1]
        missing = len(training.unlabelled_rows(members))
        if missing and self.unlabelled == "ignore":
            warn(
                f"{missing:,} of {len(corpus):,} documents have no label and were not used: "
                'unlabelled="use" learns from them too.'
            )
        if not missing or self.unlabelled == "ignore":
            if checkpoint is not None:
                raise ValueError("No label is sampled, so leave out checkpoint and use fit.save.")
            return self._result(corpus, None)
        num_chains += missing_labels.num_folds(members)
        plan, file = self._plan(corpus, Options(engine=engine)), Checkpoint.at(checkpoint)
        self._check_size(corpus, plan, num_chains)
        run = Run(int(seed), schedule, plan.to_record(), state={})
        if not overwrite:
            left_open = Options(engine=engine).left_open()
            run = checkpointed(self, file, corpus, run, num_chains, left_open) or run
        return self._sample(corpus, run, num_chains, file, progress)

    def _sample(
        self,
        corpus: Corpus,
        run: Run,
        num_chains: int,
        checkpoint: Checkpoint | None,
        progress: bool | None,
    ) -> "NaiveBayesFit":
        def result(run: Run) -> NaiveBayesFit:
            sampled = missing_labels.summarised(run, corpus, self.beta, self.rule)
            return self._result(corpus, sampled._replace(used=sampled.used or not self.guard))

        return sample([Job(self, corpus, run, num_chains, checkpoint, result)], progress)[0]

    def _plan(self, corpus: Corpus, options: Options) -> Plan:
        # The few collapsed sweeps of a fit usually end before JAX could have compiled its own.
        return Plan(engine="jax" if options.engine == "jax" else "numba")

    def _check_size(self, corpus: Corpus, plan: Plan, num_chains: int) -> None:
        size, on_host = class_members(corpus)[1].shape[0], plan.engine == "numba"
        rows = corpus.num_words if on_host else 6 * corpus.num_words + corpus.num_tokens
        per_chain = 4 * size * (self.subclasses * rows + 3 * len(corpus))
        advice = "lower subclasses, num_chains or max_words, or merge classes"
        check_memory(0, advice, per_chain=per_chain, num_chains=num_chains, on_host=on_host)

    def _prepare(self, corpus: Corpus, plan: Plan) -> Prepared:
        data = kernel_data(corpus, self.subclasses, self.beta)
        if plan.engine == "numba":
            return cpu_labels.KERNEL, data
        from jaxtext.samplers.classical import labels

        return labels.KERNEL, labels.Data.of(data)

    def _start(self, keys: Keys, corpus: Corpus, data: Any) -> Arrays:
        members = class_members(corpus)[1]
        points = _places(corpus, members.shape[0])[missing_labels.label_rows(members)[0]]
        known = missing_labels.known_labels(members, len(keys))
        bounds = missing_labels.subclass_bounds(members, self.subclasses)
        first = [
            missing_labels.first_draw(points, own, bounds, np.random.default_rng(seed))
            for own, seed in zip(known, seeds_of(keys), strict=True)
        ]
        draws = {"assignments": np.array(first, np.int32), "known": known}
        if isinstance(data, cpu_labels.Data):
            return draws
        from jaxtext.samplers.classical import labels

        return labels.settle_chains(keys, draws, data)

    def _check_run(self, corpus: Corpus, run: Run) -> None:
        check_choice("engine", self._plan_of(run).engine, ("jax", "numba"))
        missing_labels.check_run(run, class_members(corpus)[1], self.subclasses)

    def _result(self, corpus: Corpus, sampled: Sampled | None) -> "NaiveBayesFit":
        classes, members = class_members(corpus)
        if sampled and sampled.used:
            members = completed(members, sampled.shares)
            counts = (members @ corpus.counts()).toarray()
        else:
            counts = (members @ corpus.counts()).toarray().astype(np.int64)
        prior = normalised(members.sum(1))
        return NaiveBayesFit(self, corpus, classes, prior, frozen(counts), sampled)

    def _restore(self, corpus: Corpus, result: Record) -> "NaiveBayesFit":
        sampled = Sampled.from_record(result, class_members(corpus)[1]) if result else None
        if sampled and sampled.run:
            self._check_run(corpus, sampled.run)
        return self._result(corpus, sampled)

    def program(self, corpus: Corpus) -> Program:
        """This model of the documents that it uses as a NumPyro model function.

        It needs no arguments. With ``observed=False`` it draws the site ``words`` anew.
        """
        from jaxtext.models.classical import programs

        self._check_corpus(corpus)
        if self.unlabelled == "use":
            return programs.of_all(corpus, self.beta, self.subclasses)
        return programs.of_labelled(corpus, self.beta)

    def _program_means(self, corpus: Corpus) -> dict[str, np.ndarray]:
        if self.unlabelled == "use":
            data = kernel_data(corpus, self.subclasses, self.beta)
            return missing_labels.program_means(data, class_members(corpus)[1])
        urns = train(self._result(corpus, None).counts, self.beta, "bayesian")
        twice = sparse.csr_array(2 * np.eye(corpus.num_words))
        return {
            "class_word": normalised(urns.weights),
            "repeated_word": np.exp(urns.log_likelihood(twice)).T,
        }


@dataclass(frozen=True, eq=False, repr=False)
class NaiveBayesFit(Fit[NaiveBayes]):
    """A classifier from ``NaiveBayes.fit``.

    Its methods take a corpus, texts, token lists or one text, and skip unknown words. A document
    with no known word gets the class prior.

    Attributes:
        classes: The labels, sorted: the order of every class axis.
        class_prior: Each class's share of the training labels, sampled ones included.
        counts: Classes x words, in the training documents. A document whose label was sampled is
            shared out among the classes as its draws were.
    """

    classes: np.ndarray
    class_prior: np.ndarray
    counts: np.ndarray
    _sampled: Sampled | None = None

    @property
    def finished(self) -> bool:
        """False for a checkpoint or a stopped run, which ``resume()`` completes."""
        run = self._sampled and self._sampled.run
        return not run or run.sweeps_done == run.schedule.num_sweeps

    def _fit_arguments(self) -> Record:
        if not (run := self._sampled and self._sampled.run):
            return {}
        chains = run.num_chains - missing_labels.num_folds(class_members(self.corpus)[1])
        given = {"num_chains": chains, "num_sweeps": run.sweeps_done}
        return given | {"seed": run.seed, "engine": run.plan["engine"]}

    def resume(
        self,
        extra_sweeps: int | None = None,
        *,
        checkpoint: PathLike | None = None,
        progress: bool | None = None,
    ) -> "NaiveBayesFit":
        """Go on sampling labels, to the same result as an unbroken run with the same burn-in.

        Args:
            extra_sweeps: How many more sweeps; by default, those that a stopped run still lacks.
            checkpoint: A run file to keep up to date: a new one, or one of this same run.
            progress: Whether to show a bar; by default, only on a terminal.
        """
        if not (run := self._sampled and self._sampled.run):
            raise ValueError(
                "This fit has no chains, as it sampled no labels or was saved by a release that "
                'kept none: fit NaiveBayes(unlabelled="use") to fit.corpus instead.'
            )
        if extra_sweeps is not None:
            check_count("extra_sweeps", extra_sweeps, minimum=0)
            schedule = replace(run.schedule, num_sweeps=run.sweeps_done + extra_sweeps)
            run = replace(run, schedule=schedule)
        file = Checkpoint.at(checkpoint)
        checkpointed(self.model, file, self.corpus, run, run.num_chains)
        return self.model._sample(self.corpus, run, run.num_chains, file, progress)

    def _warn_after_sampling(self) -> None:
        assert self._sampled
        shares, _, used, run = self._sampled
        if run and not self.finished:
            done = f"Stopped after {run.sweeps_done} of {run.schedule.num_sweeps} sweeps"
            warn(f"{done}: fit.resume() does the rest.", ConvergenceWarning)
        elif not used:
            accuracy = self.cross_validation()["accuracy"]
            warn(
                f"The {len(shares):,} unlabelled documents were not used, as they lowered "
                f"cross-validated accuracy from {accuracy['ignore']:.1%} to {accuracy['use']:.1%}. "
                "They may be of other classes, or the labels may not follow the subjects of the "
                "text: label more, or pass guard=False to use them anyway."
            )

    @cached_property
    def _urns(self) -> Urns:
        weights, grows = train(self.counts, self.model.beta, self.model.rule)
        weights[~weights.any(1)] = 1
        return Urns(weights, grows)

    @property
    def class_word(self) -> np.ndarray:
        """Classes x words: the rule's word probabilities."""
        return normalised(self._urns.weights)

    def _log_joint(self, documents: sparse.csr_array) -> np.ndarray:
        impossible = self._urns.weights == 0
        if not impossible.any():
            return self._urns.log_likelihood(documents) + np.log(self.class_prior)
        misses = documents @ impossible.T.astype(np.float64)
        others = documents @ np.log(self.class_word + impossible).T + np.log(self.class_prior)
        return np.where(misses == misses.min(1, keepdims=True), others, -np.inf)

    def predict_log_proba(self, documents: Documents) -> np.ndarray:
        """Documents x classes: the logs of ``predict_proba``, which do not underflow."""
        corpus = self.corpus._encode(documents)[0]
        scores = self._log_joint(corpus.counts())
        if self.model._calibrates:
            return calibrated(scores, corpus.lengths, self._scale)
        return special.log_softmax(scores, axis=1)

    def predict_proba(self, documents: Documents) -> np.ndarray:
        """Documents x classes: the probability of each class."""
        return np.exp(self.predict_log_proba(documents))

    def predict(self, documents: Documents) -> np.ndarray:
        """The most probable class of each document; a tie goes to the first in ``classes``."""
        return self.classes[self.predict_log_proba(documents).argmax(1)]

    @cached_property
    def _members(self) -> sparse.csr_array:
        return class_members(self.corpus)[1]

    @cached_property
    def _bags(self) -> sparse.csr_array:
        return self.corpus.counts()

    @property
    def _unlabelled(self) -> str:
        """What was really done with the unlabelled documents."""
        return "use" if self._sampled and self._sampled.used else "ignore"

    def _cross_scores(self, members: sparse.csr_array, folds: np.ndarray) -> np.ndarray:
        model = self.model
        rule = model.rule if model.rule in _SMOOTHED_RULES else "posterior_mean"
        return training.cross_scores(self._bags, members, folds, model.beta, rule)

    @cached_property
    def _validation(self) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        """The labels and lengths of the documents in folds, and their scores by each method."""
        folds = training.label_folds(self._members)
        scores = {"ignore": self._cross_scores(self._members, folds)}
        if self._sampled:
            scores["use"] = self._sampled.scores
        held = folds != NO_FOLD
        return training.sole_labels(self._members)[held], self.corpus.lengths[held], scores

    @cached_property
    def _scale(self) -> float:
        labels, lengths, scores = self._validation
        return training.fit_scale(scores[self._unlabelled], lengths, labels)

    def cross_validation(self) -> pd.DataFrame:
        """Five-fold ``accuracy`` on the labelled ``documents``, with its ``stderr``.

        There is a row for ignoring the unlabelled documents and, if their labels were sampled, one
        for using them. ``chosen`` marks what this classifier does. Only documents with one label,
        which another document has too, are scored. A rule that gives zeros is scored as
        ``"posterior_mean"``.
        """
        labels, _, scores = self._validation
        if not len(labels):
            raise ValueError("Cross-validation needs two documents of some class: label more.")
        right = pd.DataFrame({name: rows.argmax(1) == labels for name, rows in scores.items()})
        columns = {"documents": len(labels), "accuracy": right.mean(), "stderr": right.sem()}
        table = pd.DataFrame(columns).rename_axis("unlabelled")
        return table.assign(chosen=table.index == self._unlabelled)

    @cached_property
    def _pool(self) -> tuple[np.ndarray, np.ndarray]:
        """The unlabelled documents, and their calibrated probabilities as if they were new."""
        members, rows = self._members, training.unlabelled_rows(self._members)
        folds = np.full(len(self.corpus), NO_FOLD)
        folds[rows] = 0
        if self._sampled and self._sampled.used:
            # A document would vouch for its own sampled label.
            members = completed(members, self._sampled.shares)
            folds[rows] = np.arange(len(rows)) % (2 * training.NUM_FOLDS)
            scores = self._cross_scores(members, folds)
        elif self.model.rule in _SMOOTHED_RULES:
            scores = self._log_joint(self._bags[rows])
        else:
            scores = self._cross_scores(members, folds)
        return rows, np.exp(calibrated(scores, self.corpus.lengths[rows], self._scale))

    def missing_labels(self) -> pd.DataFrame:
        """Each unlabelled training ``document``, its likeliest ``label`` and that ``probability``.

        The probability is always calibrated. Unlike ``predict_proba``, it does not count a
        document's own sampled label as evidence.
        """
        rows, chances = self._pool
        columns = {
            "document": document_index(self.corpus)[rows],
            "label": self.classes[chances.argmax(1)],
            "probability": chances.max(1),
        }
        return pd.DataFrame(columns)

    def label_next(self, n: int = 10) -> pd.DataFrame:
        """The n unlabelled training documents whose labels would teach the most, best first.

        ``score`` is what a ``document`` adds to those above it: the doubt about the documents that
        it resembles more than any labelled one does, weighted by its own doubt and length. The
        table has the columns of ``missing_labels`` too, ``tokens``, and the start of any ``text``.
        Empty documents are never listed.
        """
        check_count("n", n, maximum=next_labels.MAX_CHOICES)
        (rows, chances), corpus = self._pool, self.corpus
        if not corpus.lengths[rows].any():
            raise ValueError(
                "label_next chooses among the unlabelled documents of the training corpus, but it "
                "has none with words in them: fit to a corpus where those have the label None."
            )
        places, num_words = _places(corpus, len(self.classes)), np.diff(self._bags.indptr)
        chosen, scores = next_labels.choose(
            n, places[rows], np.delete(places, rows, 0), chances, num_words[rows]
        )
        order = np.full(len(corpus), np.nan)
        order[rows[chosen]] = -np.arange(len(chosen))
        texts = ranked_documents(corpus, order, n).filter(["text"])
        table = self.missing_labels().iloc[chosen].set_axis(texts.index)
        table.insert(1, "score", scores)
        return table.assign(tokens=corpus.lengths[rows[chosen]]).join(texts)

    def evidence(
        self, document: Documents, label: Label | None = None, against: Label | None = None
    ) -> pd.DataFrame:
        """What each word of one document adds to the log odds of one class against another.

        The rows run from the strongest word for ``label`` to the strongest for ``against``. With
        the log prior odds, ``evidence`` sums to the log posterior odds, before any calibration. It
        is infinite for a word that only one of the two classes can emit.
        ``attrs`` holds ``label``, ``against`` and
        ``log_prior_odds``.

        Args:
            document: A text, a list holding one token list, or a corpus of one document.
            label: A class; by default the most probable.
            against: Another; by default the most probable of the rest.
        """
        encoded = self.corpus._encode(document)[0]
        if len(encoded) != 1:
            raise ValueError(f"evidence explains one document, not {len(encoded):,}: pass one.")
        bag = encoded.counts()
        pair = self._rivals(self._log_joint(bag)[0], label, against)
        urns, length = Urns(self._urns.weights[pair], self._urns.grows), encoded.num_tokens
        # Each token bears an equal share of the denominators, so that order does not matter.
        terms = urns.word_terms(bag.indices, bag.data)
        terms -= np.outer(urns.length_terms(length) / max(length, 1), bag.data)
        terms[:, np.isneginf(terms).all(0)] = 0
        columns = {"word": self.vocabulary[bag.indices], "count": bag.data}
        table = pd.DataFrame(columns | {"evidence": terms[0] - terms[1]})
        table = table.sort_values("evidence", ascending=False, kind="stable")
        table = table.set_axis(ranks(len(table)))
        label, against = self.classes[pair].tolist()
        odds = float(np.subtract(*np.log(self.class_prior[pair])))
        table.attrs.update(label=label, against=against, log_prior_odds=odds)
        return table

    def _rivals(self, scores: np.ndarray, label: Label | None, against: Label | None) -> list[int]:
        classes = self.classes.tolist()
        for name in (label, against):
            if name is not None and name not in classes:
                raise ValueError(f"{name!r} is not a class: choose from {classes!r:.200}.")
        if len(classes) < 2 or (label is not None and label == against):
            raise ValueError("Evidence weighs one class against another: it needs two classes.")
        free = (k for k in np.argsort(-scores, kind="stable") if classes[k] not in (label, against))
        return [next(free) if name is None else classes.index(name) for name in (label, against)]

    def top_words(self, n: int = 10) -> pd.DataFrame:
        """The n words that most set each class apart: a row a class, a column a rank.

        Words are ranked by their term in the divergence of the class from all the others.
        """
        own = normalised(self.counts + self.model.beta)
        rest = normalised(self.counts.sum(0) - self.counts + self.model.beta)
        best = largest(special.rel_entr(own, rest), n)
        index = pd.Index(self.classes, name="class")
        return pd.DataFrame(self.vocabulary[best], index, ranks(best.shape[1]))

    def simulate(self, seed: int = 0) -> Corpus:
        """A corpus drawn from the posterior predictive distribution, for predictive checks.

        It has the training documents' lengths, labels and other metadata, and new words. A
        document is drawn from one of its labels, or, if it has none, from a class of the prior.
        """
        rng, members = generator(seed), self._members
        classes = rng.choice(len(self.classes), len(self.corpus), p=self.class_prior)
        labels, documents = members.nonzero()
        order = rng.permutation(len(labels))
        classes[documents[order]] = labels[order]
        class_word = dirichlet_rows(rng, self.counts + self.model.beta)
        return with_words(self.corpus, draw_from_rows(rng, class_word, classes[self.corpus.docs]))

    def _result_record(self) -> Record:
        return self._sampled.to_record() if self._sampled else {}

    def _overview(self) -> pd.DataFrame:
        words = self.top_words(8)
        columns = {"share": self.class_prior, "words": [" ".join(row) for row in words.to_numpy()]}
        return pd.DataFrame(columns, words.index)

    def _apply(self, documents: Documents) -> pd.DataFrame:
        corpus = self.corpus._encode(documents)[0]
        chances, index = self.predict_proba(corpus), document_index(corpus)
        facts = {
            "tokens": corpus.lengths,
            "empty": corpus.lengths == 0,
            "label": self.classes[chances.argmax(1)],
            "probability": chances.max(1),
        }
        names = [f"p_{label}" for label in self.classes]
        return pd.concat([pd.DataFrame(facts, index), pd.DataFrame(chances, index, names)], axis=1)
