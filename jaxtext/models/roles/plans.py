"""The plans of the role models. They keep the cues, so that a run outlives the default lists."""

from dataclasses import dataclass

import numpy as np

from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentences.places import Places
from jaxtext.models.core.plans import LanePlan, Plan
from jaxtext.models.roles.priors import Grouping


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


@dataclass(frozen=True, kw_only=True)
class TaggerPlan(Plan):
    """``cues`` has each label's phrases, as word ids, and ``general`` the lists of no label."""

    labels: list[Label]
    shares: list[float]
    cues: list[list[list[int]]]
    general: list[list[list[int]]]
    sections: list[str | None]

    @property
    def lists(self) -> list[list[tuple[int, ...]]]:
        return [list(map(tuple, listed)) for listed in self.cues + self.general]

    def chains(self, places: Places) -> tuple[np.ndarray, np.ndarray]:
        """Each sentence's group, by section and quarter, and whether it starts a section."""
        return Grouping("section-position", self.sections).members(places), places.ranks == 0
