"""What every model of sentence roles has: cue words, and labels taken from them and the corpus."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentences.places import Places, sentences_of
from jaxtext.models.core.base import Model, ModelT
from jaxtext.models.roles.cues.lists import Cues, as_cues, cues_by_label, read_cue_words
from jaxtext.storage import PathLike, Record

MAX_LABELS = 128

T = TypeVar("T")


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
