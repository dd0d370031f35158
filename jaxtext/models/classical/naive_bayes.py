"""Multinomial Naive Bayes."""

import warnings
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse, special

from jaxtext._checks import check_choice, check_prior
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.metadata import Label
from jaxtext.models.core.base import Fit, Model, document_index, frozen, normalised
from jaxtext.models.core.generation import (
    Program,
    draw_from_rows,
    generator,
    sample_words,
    with_words,
)
from jaxtext.models.core.topic_queries import largest, ranks
from jaxtext.ops.classifier import RULES, Urns, train
from jaxtext.ops.cpu.random import dirichlet_rows
from jaxtext.storage import Record

MAX_CELLS = 2 * 10**8


def class_members(corpus: Corpus) -> tuple[np.ndarray, sparse.csr_array]:
    """The sorted classes, and classes x documents with a 1 for each label of a document."""
    if corpus.labels is None or all(label is None for label in corpus.labels):
        raise ValueError(
            "This needs labelled documents, but the corpus has no labels: give them with labels=."
        )
    links = [
        (label, document)
        for document, labels in enumerate(corpus.labels)
        for label in (labels if isinstance(labels, tuple) else [labels])
        if label is not None
    ]
    labels, documents = zip(*links, strict=True)
    classes = sorted(dict.fromkeys(labels), key=lambda label: (isinstance(label, str), label))
    if len(classes) * corpus.num_words > MAX_CELLS:
        raise ValueError(
            f"{len(classes):,} classes x {corpus.num_words:,} words is more than the limit of "
            f"{MAX_CELLS:,}: check that the labels are classes and not ids, or lower max_words."
        )
    row = {label: number for number, label in enumerate(classes)}
    members = sparse.csr_array(
        (np.ones(len(links)), ([row[label] for label in labels], documents)),
        shape=(len(classes), len(corpus)),
    )
    textual = any(isinstance(label, str) for label in classes)
    return frozen(np.array(classes, object if textual else None)), members


@dataclass(frozen=True)
class NaiveBayes(Model):
    """A multinomial for each class. Its posterior is exact, so nothing is sampled.

    Attributes:
        beta: Prior count per word in a class.
        rule: How a document is scored. ``"posterior_mean"`` adds beta to every count, as
            scikit-learn's ``MultinomialNB`` does. ``"bayesian"`` integrates the word probabilities
            out (the DCM), so that a word says less each time it is repeated.
            ``"maximum_likelihood"`` uses the counts as they are, and ``"map"`` adds beta - 1.
            Where those two give words probability zero, the classes with the fewest such tokens
            share all the probability, according to the other tokens.
    """

    beta: float = 0.1
    _: KW_ONLY
    rule: str = "posterior_mean"
    _name: ClassVar = "naive-bayes"

    def __post_init__(self) -> None:
        check_prior(beta=self.beta)
        check_choice("rule", self.rule, RULES)
        train(np.zeros((1, 1)), self.beta, self.rule)

    def fit(self, corpus: Corpus) -> "NaiveBayesFit":
        """Count each class's words. A document with several labels counts for each of them."""
        self._check_corpus(corpus)
        fit = self._restore(corpus, {})
        if unlabelled := (corpus.labels or ()).count(None):
            warnings.warn(
                f"{unlabelled:,} of {len(corpus):,} documents have no label and were not used.",
                stacklevel=2,
            )
        return fit

    def _restore(self, corpus: Corpus, result: Record) -> "NaiveBayesFit":
        classes, members = class_members(corpus)
        counts = (members @ corpus.counts()).toarray().astype(np.int64)
        return NaiveBayesFit(self, corpus, classes, normalised(members.sum(1)), frozen(counts))

    def program(self, corpus: Corpus) -> Program:
        """This model of the labelled documents as a NumPyro model function.

        It needs no arguments. With ``observed=False`` it draws the site ``words`` anew.
        """
        self._check_corpus(corpus)
        return self._program(corpus)

    def _program(self, corpus: Corpus) -> Program:
        import jax.numpy as jnp
        import numpyro
        import numpyro.distributions as dist

        classes, members = class_members(corpus)
        labels, documents = members.nonzero()
        labelled = corpus[documents]
        frequencies = np.bincount(labels) / len(labels)

        def program(observed: bool = True) -> None:
            with numpyro.plate("classes", len(classes)):
                prior = dist.Dirichlet(jnp.full(corpus.num_words, self.beta))
                class_word = numpyro.sample("class_word", prior)
            with numpyro.plate("documents", len(labels)):
                numpyro.sample("labels", dist.Categorical(frequencies), obs=labels)
            sample_words(class_word[labels[labelled.docs]], labelled, observed)
            # The Bayesian rule shows in the chance of a word twice running.
            numpyro.deterministic("repeated_word", class_word**2)

        return program

    def _program_means(self, corpus: Corpus) -> dict[str, np.ndarray]:
        urns = train(self._restore(corpus, {}).counts, self.beta, "bayesian")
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
        class_prior: Each class's share of the training labels.
        counts: Classes x words, in the training documents.
    """

    classes: np.ndarray
    class_prior: np.ndarray
    counts: np.ndarray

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
        counts = self.corpus._encode(documents)[0].counts()
        return special.log_softmax(self._log_joint(counts), axis=1)

    def predict_proba(self, documents: Documents) -> np.ndarray:
        """Documents x classes: the probability of each class."""
        return np.exp(self.predict_log_proba(documents))

    def predict(self, documents: Documents) -> np.ndarray:
        """The most probable class of each document; a tie goes to the first in ``classes``."""
        return self.classes[self.predict_log_proba(documents).argmax(1)]

    def evidence(
        self, document: Documents, label: Label | None = None, against: Label | None = None
    ) -> pd.DataFrame:
        """What each word of one document adds to the log odds of one class against another.

        The rows run from the strongest word for ``label`` to the strongest for ``against``. With
        the log prior odds, ``evidence`` sums to the log posterior odds. It is infinite for a word
        that only one of the two classes can emit. ``attrs`` holds ``label``, ``against`` and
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
        rng, members = generator(seed), class_members(self.corpus)[1]
        classes = rng.choice(len(self.classes), len(self.corpus), p=self.class_prior)
        labels, documents = members.nonzero()
        order = rng.permutation(len(labels))
        classes[documents[order]] = labels[order]
        class_word = dirichlet_rows(rng, self.counts + self.model.beta)
        return with_words(self.corpus, draw_from_rows(rng, class_word, classes[self.corpus.docs]))

    def _result_record(self) -> Record:
        return {}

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
