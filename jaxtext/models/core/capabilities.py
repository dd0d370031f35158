"""What a fit or a model can do, judged by its members and never by its class."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Protocol, Self, TypeGuard, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxtext.corpus.corpus import Corpus, Documents, Table
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentences.places import Articles, Places
from jaxtext.models.core.base import Fit, Model
from jaxtext.models.core.curation import Curation
from jaxtext.models.core.generation import Program
from jaxtext.models.core.topic_names import Topic, TopicNames
from jaxtext.storage import PathLike

if TYPE_CHECKING:
    from networkx import DiGraph

T = TypeVar("T")
# A protocol class. mypy would accept only a concrete class as type[T].
Capability = Callable[..., T]


def offers(subject: object, capability: Capability[T]) -> TypeGuard[T]:
    """Whether a fit or model has all of a protocol's members. No property is computed."""
    return not isinstance(subject, type) and _members(capability).issubset(dir(subject))


def needs(fit: object, capability: Capability[T], caller: str, what: str = "") -> T:
    """The fit, or a TypeError that tells the user of ``caller`` that it lacks ``what``."""
    if offers(fit, capability):
        return fit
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


class Fitted(Protocol):
    """The fit of any model."""

    @property
    def model(self) -> Model: ...
    @property
    def corpus(self) -> Corpus: ...
    def save(self, path: PathLike, *, overwrite: bool) -> None: ...
    def _overview(self) -> pd.DataFrame: ...
    def _apply(self, documents: Documents) -> pd.DataFrame: ...
    def _headline(self) -> str: ...
    def _respelled(self, corpus: Corpus) -> Self: ...


class HasChains(Fitted, Protocol):
    num_chains: int
    num_sweeps: int
    best_chain: int
    finished: bool

    def traces(self) -> pd.DataFrame: ...
    def diagnostics(self) -> pd.DataFrame: ...
    def resume(self, extra_sweeps: int | None, *, checkpoint: PathLike) -> "HasChains": ...
    def _what_recurs(self) -> str: ...
    def _start_caveat(self) -> str: ...

    def _drift_verdict(self) -> str: ...


class HasTopWords(Fitted, Protocol):
    def top_words(self, n: int = 10) -> pd.DataFrame: ...


class HasTopicWord(Protocol):
    topic_word: np.ndarray


class HasTopics(HasTopWords, HasTopicWord, Protocol):
    doc_topic: np.ndarray
    topic_share: np.ndarray

    def transform(self, documents: Documents) -> np.ndarray: ...
    def document_topics(self) -> pd.DataFrame: ...
    def trends(self) -> pd.DataFrame: ...
    def topics_over_time(
        self, period: str | float | None = None, *, intervals: bool = False
    ) -> pd.DataFrame: ...


class NamesTopics(HasTopics, Protocol):
    _naming: TopicNames
    _kept_tokens: np.ndarray


class CuratesTopics(NamesTopics, HasChains, Protocol):
    _shown: Curation
    _earlier: object

    def update(
        self,
        documents: Documents,
        *,
        add_topics: int,
        min_count: int | None,
        num_sweeps: int | None,
        seed: int,
        checkpoint: PathLike,
        overwrite: bool,
    ) -> "CuratesTopics": ...
    def changes(self) -> pd.DataFrame: ...
    def _curated(self, curation: Curation) -> "CuratesTopics": ...


class HasEffects(HasTopics, Protocol):
    def effects(
        self,
        formula: str | None = None,
        *,
        level: float = 0.9,
        over: str | None = None,
        covariates: Table = None,
        subset: ArrayLike | None = None,
    ) -> pd.DataFrame: ...
    def group_words(
        self, topic: Iterable[Topic], by: str, n: int = 10, *, subset: ArrayLike | None = None
    ) -> pd.DataFrame: ...


class ComparesChains(HasTopics, HasChains, Protocol):
    def topics(self) -> pd.DataFrame:
        """A row a topic, with ``stability`` and ``chains`` if the chains' topics are matched."""


class HasPriorTables(Fitted, Protocol):
    def _prior_tables(self) -> dict[str, pd.DataFrame]:
        """By name, the tables of any keywords and covariates in the model's priors."""

    def _keyword_verdicts(self) -> list[str]: ...


class HasGraph(HasTopics, Protocol):
    graph: "DiGraph"

    def edges(self) -> pd.DataFrame: ...
    def paths(self) -> pd.DataFrame: ...


class _Profiles(Protocol):
    def distributions(self, authors: np.ndarray) -> np.ndarray: ...


class HasAuthors(Fitted, Protocol):
    authors: np.ndarray
    _profiles: _Profiles


class AssignsReviewers(Fitted, Protocol):
    def assign_reviewers(
        self,
        submissions: Documents,
        per_paper: int,
        max_load: int,
        *,
        pool: dict[str, int | None] | None,
        conflicts: list[list[str]] | None,
        allow_coauthors: bool,
    ) -> pd.DataFrame: ...


class HasAuthorTopics(HasAuthors, HasTopics, Protocol):
    author_topic: np.ndarray

    def topic_authors(self, topic: int, n: int) -> pd.DataFrame: ...


class HasClasses(Fitted, Protocol):
    classes: np.ndarray
    class_word: np.ndarray
    class_prior: np.ndarray


class AsksForLabels(Fitted, Protocol):
    def label_next(self, n: int = 10) -> pd.DataFrame: ...


class HasComponents(Fitted, Protocol):
    components: np.ndarray
    singular_values: np.ndarray
    doc_vectors: np.ndarray


class LabelsSentences(Fitted, Protocol):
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


class HasProgram(Protocol):
    """A probabilistic model."""

    def program(self, corpus: Corpus) -> Program: ...


class HasExactMeans(HasProgram, Protocol):
    def _program_means(self, corpus: Corpus) -> dict[str, np.ndarray]:
        """The posterior means of the program's sites, in closed form."""


def has_trends(fit: HasTopics) -> bool:
    """Whether enough documents are dated to give the topics slopes."""
    if (time := fit.corpus.time) is None:
        return False
    dated = time[~pd.isna(time) & (kept_tokens(fit) > 0)]
    return len(dated) >= 3 and len(np.unique(dated)) > 1


def topic_names(fit: HasTopicWord) -> TopicNames:
    """What the fit's topics are called, if anything."""
    return fit._naming if offers(fit, NamesTopics) else TopicNames((None,) * len(fit.topic_word))


def kept_tokens(fit: HasTopics) -> np.ndarray:
    """Each training document's tokens, less those of dropped topics."""
    return fit._kept_tokens if offers(fit, NamesTopics) else fit.corpus.lengths


def stability(fit: Fitted) -> pd.DataFrame | None:
    """Each topic's ``stability`` and ``chains``, if the fit has matched several chains' topics."""
    table = fit.topics() if offers(fit, ComparesChains) and fit.num_chains > 1 else pd.DataFrame()
    return table if "stability" in table else None


def word_weights(fit: Fitted) -> np.ndarray | None:
    """The matrix whose rows ``top_words`` describes, unless it is too large to build unasked."""
    if offers(fit, HasTopics):
        return fit.topic_word
    if offers(fit, LabelsSentences):
        return fit.label_word
    if offers(fit, HasClasses):
        return fit.class_word
    return fit.components if offers(fit, HasComponents) else None
