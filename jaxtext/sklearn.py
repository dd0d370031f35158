"""scikit-learn estimators, for ``Pipeline`` and ``GridSearchCV``. Needs the "export" extra.

``X`` is a matrix of word counts, a list or column of texts, token lists, a ``Corpus``, or a
DataFrame with a "text" column and, if the model uses them, an "authors" column. Texts are tokenised
with ``corpus_options``, a dict of the options of ``Corpus.from_texts``. After ``fit``, the
attribute ``fit_`` holds jaxtext's own result, with all its tables.
"""

import dataclasses
from numbers import Integral, Real
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from jaxtext._extras import require
from jaxtext.analysis.regression.design import columns_of
from jaxtext.corpus.columns import canonical
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.metadata import is_list
from jaxtext.evaluation.perplexity import perplexity
from jaxtext.models.authors import author_topic
from jaxtext.models.classical import naive_bayes
from jaxtext.models.core.base import Fit
from jaxtext.models.core.sampled import SampledModel
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.models.topics import lda
from jaxtext.models.topics.keywords import Keywords
from jaxtext.storage import Record

require("sklearn", "export")

from sklearn import base, utils  # noqa: E402
from sklearn.utils import multiclass, validation  # noqa: E402

__all__ = ["LDA", "AuthorTopic", "NaiveBayes", "TopicModel"]

Input: TypeAlias = Documents | np.ndarray | sparse.sparray | pd.DataFrame


def _is_matrix(X: Input) -> bool:
    """Whether ``X`` holds numbers, be they stored as objects."""
    if isinstance(X, list | tuple):
        return len(X) > 0 and is_list(X[0]) and isinstance(next(iter(X[0]), None), Real)
    if not isinstance(X, np.ndarray | pd.DataFrame):
        return sparse.issparse(X)
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else [X.dtype]
    if all(dtype.kind in "biufc" for dtype in dtypes):
        return True
    if X.ndim != 2:
        return False
    if X.shape[1] == 1:  # Texts, even if all are missing or are digits such as "1984".
        return pd.api.types.infer_dtype(np.ravel(X)) == "integer"
    try:
        np.asarray(X, float)
    except (TypeError, ValueError):
        return False
    return True


def _documents(X: Input, *, tokens_expected: bool) -> Documents:
    """A text or a token list for each row. Pipelines pass a column of texts as n rows of one."""
    if isinstance(X, np.ndarray) and X.ndim == 2:
        if X.shape[1] == 1:
            return X[:, 0].tolist()
        if any(2 * sum(map(_has_words, column)) > len(X) for column in X.T):
            raise ValueError(
                f"X has {X.shape[1]} columns, with texts among them: join them into one, or give "
                "a DataFrame with 'text' and 'authors'. Give tokens as a list of lists."
            )
    elif isinstance(X, list | tuple) and not tokens_expected:
        cells = [row[0] for row in X if isinstance(row, list | tuple) and len(row) == 1]
        if len(cells) == len(X) and any(map(_has_words, cells)):
            return cells
    return X


def _has_words(cell: object) -> bool:
    return isinstance(cell, str) and " " in cell.strip()


class _TextEstimator(base.BaseEstimator):
    corpus_options: Record | None
    fit_: Fit

    def __sklearn_tags__(self) -> utils.Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        tags.input_tags.categorical = True  # The only tag that asks for whole numbers.
        return tags

    def _corpus(self, X: Input, *, training: bool) -> Corpus:
        """``X`` as a corpus: new documents are expressed in the fitted vocabulary."""
        if hasattr(X, "__array__") and not isinstance(X, pd.DataFrame | pd.Series):
            X = np.asarray(X)
        is_matrix = _is_matrix(X)
        if training:
            self.__dict__.pop("n_features_in_", None)
            self.__dict__.pop("feature_names_in_", None)
        else:
            validation.check_is_fitted(self, "fit_")
            if is_matrix != hasattr(self, "n_features_in_"):
                kind = "texts" if is_matrix else "a matrix of counts"
                raise ValueError(f"This estimator was fitted to {kind}: give it {kind} again.")
        options = (self.corpus_options or {}) if training else {}
        metadata = {}
        if is_matrix:
            counts = validation.validate_data(
                self, X, accept_sparse="csr", ensure_non_negative=True, reset=training
            )
            X = Corpus.from_counts(counts, getattr(self, "feature_names_in_", None), **options)
        elif isinstance(X, pd.DataFrame):
            if "text" not in X and X.shape[1] != 1:
                raise ValueError(f"X needs a column named 'text', but has {list(X)!r:.200}.")
            metadata = {"authors": X.get("authors"), "covariates": self._covariates(X)}
            X = X["text"] if "text" in X else X.iloc[:, 0]
        else:
            X = _documents(X, tokens_expected=not training and self.fit_.corpus.tokenizer is None)
        if not training:
            corpus = self.fit_.corpus._encode(X)[0]
        elif isinstance(X, Corpus):
            corpus = X
        elif isinstance(X, str):
            raise ValueError("X is one string: give a list with a text for each document.")
        else:
            documents: list[Any] = list(X)
            make = Corpus.from_tokens if any(map(is_list, documents)) else Corpus.from_texts
            corpus = make(documents, **options)
        given = {name: column for name, column in metadata.items() if column is not None}
        return corpus.replace(**given) if given else corpus

    def _covariates(self, X: pd.DataFrame) -> pd.DataFrame | None:
        return None


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class _TopicEstimator(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, _TextEstimator):
    num_chains: int | None = 1
    num_sweeps: int | None = None
    random_state: int | np.random.RandomState | None = 0
    corpus_options: Record | None = None

    def _model(self) -> SampledModel[Any, Any]:
        raise NotImplementedError

    def _covariates(self, X: pd.DataFrame) -> pd.DataFrame | None:
        formula = getattr(self._model(), "prevalence", None)
        wanted = set(map(canonical, columns_of(formula))) if formula else set()
        names = [name for name in X if canonical(name) in wanted]
        return X[names] if names else None

    def fit(self, X: Input, y: object = None) -> Self:
        """Sample the topics. ``y`` is ignored."""
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = utils.check_random_state(seed).randint(2**31)
        self.fit_: TopicFit = self._model().fit(
            self._corpus(X, training=True),
            num_chains=self.num_chains,
            num_sweeps=self.num_sweeps,
            seed=seed,
            progress=False,
        )
        self.components_ = self.fit_.topic_word
        self._n_features_out = len(self.components_)
        return self

    def transform(self, X: Input) -> np.ndarray:
        """Documents x topics."""
        corpus = self._corpus(X, training=False)
        return self.fit_.transform(corpus)

    def score(self, X: Input, y: object = None) -> float:
        """The mean log probability of a held-out token: minus the log of ``jaxtext.perplexity``."""
        corpus = self._corpus(X, training=False)
        return -float(np.log(perplexity(self.fit_, corpus).value))


@dataclasses.dataclass(eq=False, repr=False)
class _FlatTopicEstimator(_TopicEstimator):
    num_topics: int = 10
    _: dataclasses.KW_ONLY
    alpha: float | None = None
    beta: float | None = None
    learn_priors: bool | None = None
    _model_class: ClassVar[type[lda.LDA | author_topic.AuthorTopic]]

    def _model(self) -> lda.LDA | author_topic.AuthorTopic:
        settings = dataclasses.fields(self._model_class)
        return self._model_class(**{field.name: getattr(self, field.name) for field in settings})


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class LDA(_FlatTopicEstimator):
    """``jaxtext.LDA`` as a transformer, with its settings and those of ``fit`` as parameters.

    It runs one chain unless told otherwise, and ``random_state`` is the seed. With ``prevalence``,
    ``X`` is a DataFrame with "text" and the formula's columns.
    """

    keywords: Keywords | None = None
    keyword_strength: float = 1.0
    prevalence: str | None = None
    _model_class = lda.LDA


class AuthorTopic(_FlatTopicEstimator):
    """``jaxtext.AuthorTopic`` as a transformer of DataFrames with "text" and "authors" columns.

    Its parameters are those of ``LDA``, without keywords and prevalence.
    """

    _model_class = author_topic.AuthorTopic


@dataclasses.dataclass(eq=False, repr=False)
class TopicModel(_TopicEstimator):
    """Any sampled model with topics as a transformer, such as ``TopicModel(jaxtext.HLDA())``.

    A grid reaches the model's settings by names such as ``model__beta``.
    """

    model: SampledModel[Any, Any]

    def _model(self) -> SampledModel[Any, Any]:
        return self.model

    def set_params(self, **params: Any) -> Self:
        """Set parameters; a model is immutable, so new settings make a new one."""
        names = [name for name in params if name.startswith("model__")]
        settings = {name.removeprefix("model__"): params.pop(name) for name in names}
        super().set_params(**params)
        if settings:
            self.model = dataclasses.replace(self.model, **settings)
        return self


@dataclasses.dataclass(eq=False, repr=False)
class NaiveBayes(base.ClassifierMixin, _TextEstimator):
    """``jaxtext.NaiveBayes`` as a classifier, with one label for each document."""

    beta: float = 0.1
    _: dataclasses.KW_ONLY
    rule: str = "posterior_mean"
    corpus_options: Record | None = None
    calibrate: bool = False

    def __sklearn_tags__(self) -> utils.Tags:
        tags = super().__sklearn_tags__()
        # As for MultinomialNB: scikit-learn's yardstick is Gaussian blobs, which are no counts.
        tags.classifier_tags.poor_score = True
        return tags

    def fit(self, X: Input, y: ArrayLike) -> Self:
        """Count each class's words."""
        labels = utils.column_or_1d(y, warn=True)
        multiclass.check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        corpus = self._corpus(X, training=True).replace(labels=labels.tolist())
        # A corpus tidies labels such as " a" and "", which scikit-learn counts as classes.
        if corpus.labels != tuple(labels.tolist()):
            corpus = corpus.replace(labels=codes.tolist())
        self.fit_: naive_bayes.NaiveBayesFit = naive_bayes.NaiveBayes(
            self.beta, rule=self.rule, calibrate=self.calibrate
        ).fit(corpus)
        self.classes_ = classes
        return self

    def predict_log_proba(self, X: Input) -> np.ndarray:
        """Documents x classes: the logs of ``predict_proba``."""
        corpus = self._corpus(X, training=False)
        return self.fit_.predict_log_proba(corpus)

    def predict_proba(self, X: Input) -> np.ndarray:
        """Documents x classes, in the order of ``classes_``."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Input) -> np.ndarray:
        """The most probable class of each document."""
        best = self.predict_log_proba(X).argmax(1)
        return self.classes_[best]
