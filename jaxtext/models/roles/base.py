"""What every model of sentence roles has, labels and cue words, and what every fit answers."""

import os
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from jaxtext._warnings import warn
from jaxtext.analysis.tables import ranks
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentences.places import Articles, Places, as_sentences, codes, sentences_of
from jaxtext.inference.plans import Options
from jaxtext.models.core.base import Model, ModelT
from jaxtext.models.core.sampled import SampledFit
from jaxtext.models.core.sampler import Sampler
from jaxtext.models.roles.cues.lists import Cues, as_cues, cues_by_label, read_cue_words
from jaxtext.ops import backend
from jaxtext.ops.tables import largest, normalised
from jaxtext.storage import PathLike, Record

MAX_LABELS = 128

T = TypeVar("T")
NUM_REASONS = 4
_RARITY_POWER = 0.5
_NEARLY_ALL, _ENOUGH_TO_TELL = 0.9, 15


def remembered(method: Callable[[ModelT, Corpus], T]) -> Callable[[ModelT, Corpus], T]:
    """Keep a program's inputs while their corpus lives: the NUTS check needs them for each draw."""
    known: WeakKeyDictionary[Corpus, dict[str, T]] = WeakKeyDictionary()

    def look_up(model: ModelT, corpus: Corpus) -> T:
        if repr(model) not in known.setdefault(corpus, {}):
            known[corpus][repr(model)] = method(model, corpus)
        return known[corpus][repr(model)]

    return look_up


def commonest_sections(places: Places) -> list[str | None]:
    return [name for name, _ in Counter(places.sections).most_common()]


@dataclass(frozen=True, kw_only=True)
class RoleModel(Model):
    """A model whose labels are those of the corpus's sentences and of its cue lists."""

    cue_words: Mapping[Any, Iterable[str]] | PathLike | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "cue_words", self._given_cues())

    def _given_cues(self) -> Cues | None:
        if isinstance(self.cue_words, str | os.PathLike):
            return read_cue_words(self.cue_words)
        return None if self.cue_words is None else as_cues(self.cue_words)

    def _settings(self) -> Record:
        # A JSON object cannot have labels that are numbers as its keys.
        cues = self._given_cues()
        pairs = None if cues is None else [[label, list(cues[label])] for label in cues]
        return self.get_params() | {"cue_words": pairs}

    @classmethod
    def _from_settings(cls, settings: Record) -> "RoleModel":
        pairs = settings["cue_words"]
        return cls(**settings | {"cue_words": None if pairs is None else dict(pairs)})

    def _check_corpus(self, corpus: Corpus) -> None:
        super()._check_corpus(corpus)
        sentences_of(corpus)

    def _engine(self, options: Options, *, has_lanes: bool = False) -> str:
        if options.kernel != "auto" or not (has_lanes or options.num_lanes is None):
            name, unused = type(self).__name__, "kernel" if has_lanes else "kernel and num_lanes"
            raise ValueError(f"{name} has one kernel in each engine: leave out {unused}.")
        if options.engine != "auto":
            return options.engine
        return "numba" if backend.alone_on_cpu() else "jax"

    def _cues(self, corpus: Corpus) -> Cues:
        """The labels that a fit to this corpus will have, in order, each with its cues."""
        cues = cues_by_label(self._given_cues(), sentences_of(corpus).labels)
        self._check_labels(list(cues))
        return cues

    def _check_labels(self, labels: list[Label]) -> None:
        if not 2 <= len(labels) <= MAX_LABELS:
            raise ValueError(
                f"There must be from 2 to {MAX_LABELS} labels, but the labelled sentences and "
                f"cue_words give {len(labels):,} ({str(labels)[1:-1]:.60}): check the labels, "
                "or name another in cue_words, with an empty list if it has no cues."
            )
        if "label" in labels:
            raise ValueError("A label named 'label' would clash with that column: rename it.")

    def _check_informed(self, corpus: Corpus, found_cues: Iterable[Sized]) -> None:
        if not any(found_cues) and all(label is None for label in sentences_of(corpus).labels):
            raise ValueError(
                "No sentence is labelled and no cue word occurs in the corpus, so nothing tells "
                "the labels apart: label some sentences, or give cue_words that occur."
            )


def strongest(names: list[str], weights: np.ndarray) -> list[str]:
    """The few distinct names with the largest positive weights."""
    order = np.argsort(-weights, kind="stable")
    return list(dict.fromkeys(names[i] for i in order if weights[i] > 0))[:NUM_REASONS]


@dataclass(frozen=True, eq=False, repr=False)
class RoleFit(SampledFit[ModelT]):
    """Tables built on ``labels``, ``label_word`` and the probabilities of new sentences."""

    @property
    def _plan(self) -> Any:
        return cast(Sampler[Any], self.model)._plan_of(self._run)

    @property
    def labels(self) -> tuple[Label, ...]:
        """The labels, in the order of every label axis."""
        return tuple(self._plan.labels)

    @property
    @abstractmethod
    def label_word(self) -> np.ndarray:
        """Labels x words; each row sums to 1."""

    @abstractmethod
    def _probabilities(self, places: Places) -> np.ndarray:
        """Sentences x labels, for a corpus in this fit's vocabulary."""

    @abstractmethod
    def _reasons(self, places: Places, labels: np.ndarray) -> list[list[str]]:
        """For each sentence, its words and phrases that speak most for the label of this number."""

    def _places(self, articles: Articles) -> Places:
        return Places(self.corpus._encode(as_sentences(articles))[0])

    def _label_counts(self) -> np.ndarray:
        known = codes(sentences_of(self.corpus).labels, self.labels)
        return np.bincount(known[known >= 0], minlength=len(self.labels))

    def _label_shares(self) -> np.ndarray | None:
        """Each label's share of the labelled training sentences, if there were any."""
        counts = self._label_counts()
        return counts / counts.sum() if counts.any() else None

    def _expected_shares(self) -> np.ndarray:
        """How common each label is taken to be; never zero."""
        return normalised(self._label_counts() + 1.0)

    def _rarities(self) -> np.ndarray:
        return self._expected_shares() ** -_RARITY_POWER

    def _warn_of_one_label(self, chosen: np.ndarray) -> None:
        """Unless the labelled sentences are much the same, it shows that the evidence failed."""
        counts, shares = np.bincount(chosen, minlength=len(self.labels)), self._label_shares()
        top = int(counts.argmax())
        is_usual = shares is not None and shares[top] >= _NEARLY_ALL**2
        if counts[top] >= max(_NEARLY_ALL * len(chosen), _ENOUGH_TO_TELL) and not is_usual:
            warn(
                f"{counts[top]:,} of {len(chosen):,} sentences get the label {self.labels[top]!r}, "
                "so the roles may not suit this text: choose others, such as "
                'RoleTagger(roles="abstract"), give cue words, or label a few articles.'
            )

    def top_words(self, n: int = 10) -> pd.DataFrame:
        """The n words that most set each label apart: a row a label, a column a rank.

        Words are ranked by ``p log(p / q)``, where q is the mean over labels of p.
        """
        best = largest(rel_entr(self.label_word, self.label_word.mean(0)), n)
        words = np.array(self.corpus.vocabulary, dtype=object)[best]
        return pd.DataFrame(words, pd.Index(self.labels, name="label"), ranks(best.shape[1]))

    def predict(self, articles: Articles, *, favour_rare: bool = False) -> pd.DataFrame:
        """The most probable ``label`` of each sentence, then the probability of each label.

        Rows are indexed by the article's id and the sentence's number in it, from 0. They are
        the same in any batch. Labels that the articles already have are not looked at.

        Args:
            articles: A corpus of sentences, a text of prose, or a list with a text or a list of
                sentences for each article.
            favour_rare: Choose the label whose probability over the root of its share is highest.
                That finds more of the rare roles, and more wrongly. The probabilities stay.
        """
        places = self._places(articles)
        probabilities = self._probabilities(places)
        ids = pd.Index(places.corpus.ids)[places.docs]
        numbers = np.arange(len(places)) - places.sentences.doc_offsets[places.docs]
        index = pd.MultiIndex.from_arrays([ids, numbers], names=["id", "sentence"])
        table = pd.DataFrame(probabilities, index, list(self.labels))
        chosen = (probabilities * (self._rarities() if favour_rare else 1)).argmax(1)
        self._warn_of_one_label(chosen)
        table.insert(0, "label", pd.Index(self.labels)[chosen])
        return table

    def _apply(self, documents: Documents, favour_rare: bool = False) -> pd.DataFrame:
        corpus = as_sentences(cast(Articles, documents))
        table, sentences = self.predict(corpus, favour_rare=favour_rare), sentences_of(corpus)
        sections = ["" if section is None else str(section) for section in sentences.sections]
        for name, values in ("section", sections), ("text", sentences.texts):
            if values is not None:
                table.insert(table.shape[1], name, list(values), allow_duplicates=True)
        return table

    def _overview(self) -> pd.DataFrame:
        words = self.top_words(10).apply(" ".join, axis=1)
        return pd.DataFrame({"labelled": self._label_counts(), "words": words})

    def _what_recurs(self) -> str:
        return "Predictions average the chains; fit.chain(i).predict shows how far they differ."
