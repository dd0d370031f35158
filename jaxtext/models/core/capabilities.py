"""What the fits of one family can do, for the tools that import no family.

For what several families share, those tools ask ``isinstance`` of ``SampledFit`` or ``TopicFit``.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol, TypeGuard, TypeVar, cast

import numpy as np
import pandas as pd

from jaxtext.analysis.topics import Topics
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentences.places import Articles, Places
from jaxtext.models.core.base import Fit, Model
from jaxtext.models.core.generation import Program
from jaxtext.models.core.topic_fit import TopicFit

if TYPE_CHECKING:
    from networkx import DiGraph

T = TypeVar("T")
FitT = TypeVar("FitT", bound=Fit)
# A protocol class. mypy would accept only a concrete class as type[T].
Capability = Callable[..., T]


def offers(subject: object, capability: Capability[T]) -> TypeGuard[T]:
    """Whether a fit or model has all of a protocol's members. No property is computed."""
    return not isinstance(subject, type) and _members(capability).issubset(dir(subject))


def needs(fit: object, kind: Callable[..., FitT], caller: str, what: str = "") -> FitT:
    """The fit, or a TypeError that tells the user of ``caller`` that it lacks ``what``."""
    if isinstance(fit, cast(type, kind)):
        return cast(FitT, fit)
    if isinstance(fit, Fit):
        raise TypeError(
            f"{caller} needs a fit with {what}, which {type(fit.model).__name__} lacks."
        )
    raise TypeError(
        f"{caller} needs a fit, not {type(fit).__name__}: pass what model.fit or load returns."
    )


@cache
def _members(protocol: type) -> frozenset[str]:
    names = {name for base in protocol.__mro__ for name in vars(base).get("__annotations__", ())}
    return frozenset(names.union(dir(protocol)).difference(dir(_Empty), ["__annotations__"]))


class _Empty(Protocol):
    """Has only the members that Python gives to every protocol."""


class _Fitted(Protocol):
    @property
    def model(self) -> Model: ...
    @property
    def corpus(self) -> Corpus: ...


class HasTopWords(_Fitted, Protocol):
    def top_words(self, n: int = 10) -> pd.DataFrame: ...


class HasGraph(_Fitted, Protocol):
    graph: "DiGraph"

    def edges(self) -> pd.DataFrame: ...
    def paths(self) -> pd.DataFrame: ...


class HasAuthors(_Fitted, Protocol):
    authors: np.ndarray
    _authors: Any


class HasAuthorTopics(HasAuthors, Protocol):
    _topics: Topics
    topic_word: np.ndarray
    author_topic: np.ndarray

    def topic_authors(self, topic: int, n: int) -> pd.DataFrame: ...


class HasClasses(_Fitted, Protocol):
    classes: np.ndarray
    class_word: np.ndarray
    class_prior: np.ndarray


class HasComponents(_Fitted, Protocol):
    components: np.ndarray
    singular_values: np.ndarray
    doc_vectors: np.ndarray


class LabelsSentences(_Fitted, Protocol):
    labels: tuple[Label, ...]
    label_word: np.ndarray

    def predict(self, articles: Articles) -> pd.DataFrame: ...
    def _label_shares(self) -> np.ndarray | None: ...
    def _places(self, articles: Articles) -> Places: ...
    def _reasons(self, places: Places, labels: np.ndarray) -> list[list[str]]: ...


class ScoresDocuments(Protocol):
    """What perplexity asks of a fit."""

    @property
    def corpus(self) -> Corpus: ...

    @property
    def _perplexity_methods(self) -> tuple[str, ...]:
        """The estimators on offer, the default first."""

    def _log_likelihoods(
        self, corpus: Corpus, method: str, seen: np.ndarray, by_draw: bool
    ) -> Iterator[np.ndarray]:
        """For each chain's mean or each draw, each document's score past its ``seen`` tokens."""


class HasExactMeans(Protocol):
    def program(self, corpus: Corpus) -> Program: ...
    def _program_means(self, corpus: Corpus) -> dict[str, np.ndarray]:
        """The posterior means of the program's sites, in closed form."""


def word_weights(fit: Fit) -> np.ndarray | None:
    """The matrix whose rows ``top_words`` describes, unless it is too large to build unasked."""
    if isinstance(fit, TopicFit):
        return fit.topic_word
    if offers(fit, LabelsSentences):
        return fit.label_word
    if offers(fit, HasClasses):
        return fit.class_word
    return fit.components if offers(fit, HasComponents) else None
