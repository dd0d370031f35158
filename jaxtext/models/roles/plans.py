"""The plans of the role models. They keep the cues, so that a run outlives the default lists."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentence_index import Sentences
from jaxtext.corpus.sentences.places import Places
from jaxtext.corpus.text.tokens import offsets_of
from jaxtext.inference.plans import LanePlan, Plan
from jaxtext.models.roles.priors import Grouping
from jaxtext.ops.tables import normalised

_GUESS_WEIGHT = 20


@dataclass(frozen=True, kw_only=True)
class CuePlan(LanePlan):
    """``cues`` has each label's word ids. Words seen ``frequent`` times are not collapsed."""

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


def widened(corpus: Corpus, words: Sequence[str] | None) -> Corpus:
    """The same corpus, with these words at the end of its vocabulary."""
    return replace(corpus, vocabulary=(*corpus.vocabulary, *words)) if words else corpus


@dataclass(frozen=True, kw_only=True)
class TaggerPlan(Plan):
    """Phrases and examples are lists of word ids.

    Attributes:
        cues: Each label's phrases.
        general: Lists of phrases that belong to no label.
        words: Words of the cues and examples that the corpus lacks; their ids follow its own.
        given: Of each label's phrases, those that the user gave with the roles.
        descriptions: For an encoder, what the user said of each label, or "".
        moves: The number of the label to which each built-in move falls.
    """

    labels: list[Label]
    shares: list[float]
    cues: list[list[list[int]]]
    general: list[list[list[int]]]
    sections: list[str | None]
    words: list[str] | None = None
    given: list[list[list[int]]] | None = None
    descriptions: list[str] | None = None
    moves: dict[str, int] | None = None
    examples: list[list[int]] | None = None
    example_labels: list[int] | None = None

    @property
    def lists(self) -> list[list[tuple[int, ...]]]:
        return [
            list(map(tuple, listed)) for listed in self.cues + self.general + (self.given or [])
        ]

    def shares_given(self, counts: np.ndarray) -> np.ndarray:
        """How common each label is, by these counts of labelled sentences and the first guess."""
        return normalised(counts + _GUESS_WEIGHT * normalised(np.array(self.shares)))

    def example_places(self, vocabulary: tuple[str, ...]) -> Places | None:
        """The examples, as articles of one sentence."""
        if not self.examples:
            return None
        words = np.array([word for example in self.examples for word in example], np.int32)
        offsets, size = offsets_of(np.array(list(map(len, self.examples)))), len(self.examples)
        sentences = Sentences(offsets, np.arange(size + 1), (None,) * size, (None,) * size)
        return Places(Corpus(words, offsets, vocabulary, sentences=sentences))

    def chains(self, places: Places) -> tuple[np.ndarray, np.ndarray]:
        """Each sentence's group, by section and quarter, and whether it starts a section."""
        return Grouping("section-position", self.sections).members(places), places.ranks == 0
