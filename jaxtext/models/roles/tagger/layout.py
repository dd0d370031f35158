"""Where each label is expected, before any is seen: by section, position, order and heading."""

import re

import numpy as np

from jaxtext.corpus.columns import canonical
from jaxtext.corpus.sentences.places import Places, codes
from jaxtext.models.roles.cues.lists import meaning
from jaxtext.models.roles.cues.moves import HEADING_STAGES, NUM_STAGES, shares_by_quarter, stages
from jaxtext.models.roles.plans import TaggerPlan
from jaxtext.ops.tables import normalised

_KINDS = dict.fromkeys(["abstract", "summary"], "abstract")
_KINDS |= dict.fromkeys(["introduction", "background", "relatedwork"], "introduction")
_LONGEST_ABSTRACT = 16
_STICKINESS = 0.2
_GOING_BACK = 0.3
_RUN_IN = re.compile(r"\W{0,2}([^\W\d][\w /]{2,30}?)\W{0,2}:")
_LONGEST_PART = 6
# How far a heading speaks against the labels of other stages: in an abstract, and in a paper.
_SHORT_WEIGHT, _LONG_WEIGHT = 3.5, 1.5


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
