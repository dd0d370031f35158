"""The moves of a research article: what a sentence can do, finer than any scheme of roles.

A label gets the examples and the usual places of the moves that fall to it, so one stock of them
serves every scheme. The examples and the shares are model-written.
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np


class Move(NamedTuple):
    """A move falls to the first of its ``roles`` that a scheme has, or else to MISC.

    An abstract seldom goes back to an earlier ``stage``. The rest are its percentages of the
    sentences in each quarter of a section.
    """

    roles: str
    stage: int
    abstract: tuple[float, float, float, float]
    introduction: tuple[float, float, float, float]
    elsewhere: float


MOVES = {
    "fact": Move("BACKGROUND", 0, (42, 12, 5, 3), (62, 42, 30, 14), 12),
    "earlier work": Move("BACKGROUND", 0, (5, 2, 1, 0.5), (28, 36, 28, 10), 10),
    "gap": Move("CONT BACKGROUND", 0, (9, 4, 0.5, 0.2), (5, 8, 6, 2), 2),
    "aim": Move("AIM OWN BACKGROUND", 1, (27, 10, 2, 1), (1, 2, 7, 9), 1),
    "basis": Move("BASE METHOD OWN", 2, (1, 2, 1, 0.5), (0.5, 1, 3, 4), 3),
    "design": Move("DESIGN METHOD OWN", 2, (3, 2, 0.2, 0.1), (0.1, 0.1, 0.1, 0.2), 0.5),
    "population": Move("POPULATION METHOD OWN", 2, (6, 10, 2, 0.3), (0.1, 0.1, 0.2, 0.5), 2),
    "intervention": Move("INTERVENTION METHOD OWN", 2, (2, 7, 2, 0.3), (0.1, 0.1, 0.2, 0.5), 2),
    "method": Move("METHOD OWN", 2, (6, 30, 15, 3), (1, 5, 14, 25), 28),
    "result": Move("RESULT OWN", 3, (1, 20, 63, 35), (0.5, 2, 7, 16), 26),
    "comparison": Move("CONT RESULT OWN", 3, (0.2, 1, 2, 2), (0.1, 0.5, 2, 2), 2),
    "conclusion": Move("CONCLUSION RESULT OWN", 4, (0.2, 0.5, 5, 48), (0.2, 0.3, 1, 6), 7),
    "limitation": Move("LIMITATION CONCLUSION RESULT OWN", 4, (0.1, 0.1, 0.5, 2), (0.1,) * 4, 2),
    "future work": Move("FUTURE CONCLUSION RESULT OWN", 4, (0.1, 0.1, 0.2, 4), (0.1,) * 4, 1),
    "outline": Move("OUTLINE OWN", 4, (0.1,) * 4, (0.1, 0.1, 1, 10), 1),
}

NUM_STAGES = 5
HEADING_STAGES = {"BACKGROUND": 0, "AIM": 1, "METHOD": 2, "RESULT": 3, "CONCLUSION": 4}
HEADING_STAGES |= dict.fromkeys(["DESIGN", "POPULATION", "INTERVENTION", "studydesign"], 2)
HEADING_STAGES |= dict.fromkeys(["setting", "participants", "patients", "materialsandmethods"], 2)
HEADING_STAGES |= {"context": 0, "motivation": 0, "interpretation": 4}


@cache
def examples() -> dict[str, list[str]]:
    """The example sentences of each move."""
    text = files(__package__).joinpath("examples.txt").read_text("utf-8")
    blocks = (block.splitlines() for block in text.split("\n\n")[1:])
    return {name.strip("[]"): sentences for name, *sentences in blocks}


def assign_moves(numbers: dict[str, int]) -> dict[str, int]:
    """The label to which each move falls, given each role's. Empty unless two labels get some."""
    found = {
        name: [numbers[role] for role in (*move.roles.split(), "MISC") if role in numbers]
        for name, move in MOVES.items()
    }
    moves = {name: choices[0] for name, choices in found.items() if choices}
    return moves if len(set(moves.values())) > 1 else {}


def shares_by_quarter(moves: dict[str, int], num_labels: int, kind: str) -> np.ndarray:
    """Quarters x labels, in an "abstract", an "introduction" or "elsewhere"."""
    shares = np.zeros((4, num_labels))
    for name, label in moves.items():
        shares[:, label] += getattr(MOVES[name], kind)
    shares[:, ~shares.any(0)] = shares.sum(1, keepdims=True) / num_labels
    return shares / shares.sum(1, keepdims=True)


def stages(moves: dict[str, int], num_labels: int) -> np.ndarray:
    """Labels x stages: how each label's sentences in abstracts are spread; zeros if unknown."""
    weights = np.zeros((num_labels, NUM_STAGES))
    for name, label in moves.items():
        weights[label, MOVES[name].stage] += sum(MOVES[name].abstract)
    return weights / np.maximum(weights.sum(1, keepdims=True), 1e-9)
