"""What the tagger knows before it starts: its labels, their cues and their examples.

It also knows where each label is expected: by section, position, order and heading. The plan keeps
the cues, so that a run outlives the default lists.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from jaxtext.corpus.columns import canonical
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.encode import as_corpus
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentence_index import Sentences
from jaxtext.corpus.sentences.places import Places, codes
from jaxtext.corpus.text.tokens import offsets_of
from jaxtext.inference.plans import Plan
from jaxtext.models.roles.base import commonest_sections
from jaxtext.models.roles.cues.lists import (
    CONCEPTS,
    GENERAL_LISTS,
    ROLE_CUES,
    Cues,
    expected_shares,
    meaning,
)
from jaxtext.models.roles.cues.moves import (
    HEADING_STAGES,
    NUM_STAGES,
    assign_moves,
    examples,
    shares_by_quarter,
    stages,
)
from jaxtext.models.roles.cues.schemes import Roles, known_roles, own_cues
from jaxtext.models.roles.priors import Grouping, cue_tokens
from jaxtext.ops.tables import normalised

_GUESS_WEIGHT = 20
_KINDS = dict.fromkeys(["abstract", "summary"], "abstract")
_KINDS |= dict.fromkeys(["introduction", "background", "relatedwork"], "introduction")
_LONGEST_ABSTRACT = 16
_STICKINESS = 0.1
_GOING_BACK = 0.05
_RUN_IN = re.compile(r"\W{0,2}([^\W\d][\w /]{2,30}?)\W{0,2}:")
_LONGEST_PART = 6
# How far a heading speaks against the labels of other stages: in an abstract, and in a paper.
_SHORT_WEIGHT, _LONG_WEIGHT = 3.5, 1.5
MAX_SECTIONS = 16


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


def _kinds(plan: TaggerPlan, places: Places) -> list[str]:
    """The kind of each section. Text under no heading is an abstract if it is that short."""
    firsts = places.run_offsets[:-1]
    sizes = np.diff(places.run_offsets)[[places.sections[row] is None for row in firsts]]
    short = len(sizes) and np.median(sizes) <= _LONGEST_ABSTRACT
    unnamed = "abstract" if short else "introduction"
    return [
        unnamed if name is None else _KINDS.get(canonical(name), "elsewhere")
        for name in plan.sections
    ]


def _with_pooled(rows: np.ndarray, plan: TaggerPlan, places: Places) -> np.ndarray:
    """Sections x quarters x ... as groups x ..., with their average last for any other section."""
    sizes = np.bincount(codes(places.sections, plan.sections) + 1, minlength=len(rows) + 1)[1:]
    return np.concatenate([*rows, np.average(rows, axis=0, weights=sizes)])


def usual_shares(plan: TaggerPlan, places: Places) -> np.ndarray:
    """Groups x labels."""
    size = len(plan.labels)
    rows = [shares_by_quarter(plan.moves or {}, size, kind) for kind in _kinds(plan, places)]
    return _with_pooled(np.array(rows), plan, places)


def usual_transitions(plan: TaggerPlan, places: Places) -> np.ndarray:
    """Groups x (labels + 1) x labels; the last row starts a section."""
    size, tables = len(plan.labels), []
    spread = stages(plan.moves or {}, size)
    goes_back = spread @ np.tri(NUM_STAGES, k=-1) @ spread.T * (1 - np.eye(size))
    for kind in _kinds(plan, places):
        shares = shares_by_quarter(plan.moves or {}, size, kind)
        onward = normalised(shares[:, None] * _GOING_BACK ** (goes_back * (kind == "abstract")))
        # Only a section of a sentence or two starts past its first quarter. That may be anything.
        first = np.vstack([shares[0], *[shares.mean(0)] * 3])[:, None]
        tables.append(np.hstack([(1 - _STICKINESS) * onward + _STICKINESS * np.eye(size), first]))
    return _with_pooled(np.array(tables), plan, places)


def _stage(heading: object) -> int:
    return HEADING_STAGES.get(meaning(str(heading)), -1)


def heading_scores(plan: TaggerPlan, places: Places) -> np.ndarray:
    """Sentences x labels: what a section's name says, or a run-in heading such as "Methods:"."""
    size = len(plan.labels)
    if not plan.moves:
        return np.zeros((len(places), size))
    by_name = {name: _stage(name) for name in set(places.sections)}
    stage = np.array([by_name[name] for name in places.sections], int)
    weights = np.where(places.run_sizes <= _LONGEST_PART, _SHORT_WEIGHT, _LONG_WEIGHT)
    ends = places.run_offsets[places.runs + 1]
    for row, text in enumerate(places.sentences.texts or ()):
        match = _RUN_IN.match(text)
        if match and (_stage(match[1]) >= 0 or match[1].isupper()):
            part = slice(row, min(row + _LONGEST_PART, ends[row]))
            stage[part], weights[part] = _stage(match[1]), _SHORT_WEIGHT
    spread = stages(plan.moves, size)
    suits = np.where(spread.any(1, keepdims=True), np.minimum(5 * spread, 1), 0.7)
    # Authors put their aim under "Background", and their background under "Objective".
    suits[:, :2] = np.maximum(suits[:, :2], 0.7 * suits[:, 1::-1])
    return weights[:, None] * np.vstack([suits.T, np.zeros(size)])[stage]


def _spelled(corpus: Corpus, cues: Iterable[str]) -> list[list[int]]:
    return list(map(list, sorted(set(cue_tokens(corpus, cues)) - {()})))


def plan_from_cues(
    corpus: Corpus, cues: Cues, general: Iterable[Iterable[str]] = GENERAL_LISTS
) -> TaggerPlan:
    """A plan with these cues and no examples."""
    own = [_spelled(corpus, listed) for listed in cues.values()]
    others = (_spelled(corpus, listed) for listed in general)
    return TaggerPlan(
        labels=list(cues),
        shares=expected_shares(cues),
        cues=own,
        general=[listed for listed in others if listed and listed not in own],
        sections=commonest_sections(Places(corpus))[:MAX_SECTIONS],
    )


def with_cues_spelled(corpus: Corpus) -> Corpus:
    """A subset in which the built-in words, which are no secret, never count as excluded."""
    if corpus._parent_words is None:
        return corpus
    lists = *GENERAL_LISTS, *CONCEPTS, *examples().values()
    built_in = as_corpus(corpus, [text for texts in lists for text in texts]).vocabulary
    return replace(corpus, _parent_words=corpus._parent_words.difference(built_in))


def plan_from_roles(corpus: Corpus, roles: Roles) -> TaggerPlan:
    """A plan with the roles' own cues, and all that is built in for those that it knows."""
    known, given = known_roles(roles), own_cues(roles, corpus.vocabulary)
    moves, cues = assign_moves(known), dict(zip(roles, given, strict=True))
    for role, number in known.items():
        cues[list(roles)[number]] += ROLE_CUES[role]
    chosen = [(label, text) for move, label in moves.items() for text in examples()[move]]
    texts, general = [text for _, text in chosen], (*GENERAL_LISTS, *CONCEPTS * bool(moves))
    # With these words, a fit to a few articles still knows its cues when new ones bring them.
    met = as_corpus(corpus, texts + [cue for x in (*cues.values(), *general) for cue in x])
    words = sorted(set(met.vocabulary) - {*corpus.vocabulary, *(corpus._dropped or ())})
    wide = widened(corpus, words)
    plan = replace(
        plan_from_cues(wide, cues, general),
        words=words,
        given=[_spelled(wide, listed) for listed in given] if any(given) else None,
        descriptions=[
            f"{label}: {text if isinstance(text, str) else ', '.join(text)}" if text else ""
            for label, text in roles.items()
        ],
    )
    if not moves:
        return plan
    encoded = wide._encode(texts, quiet=True)[0]
    plan = replace(
        plan,
        moves=moves,
        examples=[encoded.words[start:stop].tolist() for start, stop in pairwise(encoded.offsets)],
        example_labels=[label for label, _ in chosen],
    )
    places = Places(corpus)
    shares = np.mean(usual_shares(plan, places)[plan.chains(places)[0]], axis=0)
    return replace(plan, shares=shares.round(4).clip(1e-4).tolist())
