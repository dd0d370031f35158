"""How the topics that a fit shows are made from those that its model samples."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from jaxtext._checks import check_count
from jaxtext.analysis.names import TopicNames, checked_name
from jaxtext.ops.tables import frozen, normalised
from jaxtext.storage import Record


@dataclass(frozen=True)
class Curation:
    """Names, merges and drops. They change what is shown, and never what is sampled.

    Attributes:
        chain: The chain whose numbers these are. It stays the described one, whatever it scores.
        groups: For each topic shown, the sampled topics that it sums. The rest are dropped.
        names: For each topic shown, its name or None.
        num_sampled: How many topics the model has.
    """

    chain: int
    groups: tuple[tuple[int, ...], ...]
    names: tuple[str | None, ...]
    num_sampled: int

    @classmethod
    def plain(cls, chain: int, num_topics: int, names: Sequence[str] = ()) -> "Curation":
        """Every topic as it is sampled, with names for the first few."""
        groups = tuple((topic,) for topic in range(num_topics))
        return cls(chain, groups, (*names, *[None] * (num_topics - len(names))), num_topics)

    @cached_property
    def parts(self) -> np.ndarray:
        """The sampled topics that are kept, group by group."""
        return np.fromiter(chain(*self.groups), int)

    @cached_property
    def numbers(self) -> np.ndarray:
        """For each sampled topic, the one that shows it, or -1."""
        numbers = np.full(self.num_sampled, -1, np.int32)
        numbers[self.parts] = np.repeat(np.arange(len(self.groups)), list(map(len, self.groups)))
        return numbers

    @property
    def regroups(self) -> bool:
        return not np.array_equal(self.numbers, np.arange(self.num_sampled))

    @property
    def drops(self) -> bool:
        return len(self.parts) < self.num_sampled

    def sums(self, values: np.ndarray, axis: int = -1) -> np.ndarray:
        """With an axis of sampled topics summed into the shown ones."""
        if not self.regroups:
            return values
        starts = np.searchsorted(self.numbers[self.parts], np.arange(len(self.groups)))
        return frozen(np.add.reduceat(values.take(self.parts, axis), starts, axis))

    def mixtures(self, mixtures: np.ndarray) -> np.ndarray:
        """Shares among the shown topics. A row with nothing left in them is spread evenly."""
        if not self.regroups:
            return mixtures
        return normalised(self.sums(mixtures).astype(np.float64) + np.finfo(float).tiny)

    def topics(self, topic_word: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Each shown topic's words: the mean of its parts', weighted by their sizes."""
        if not self.regroups:
            return topic_word
        weights = sizes.astype(np.float64)[:, None] + 1e-12  # A topic may have no tokens.
        return normalised(self.sums(topic_word * weights, axis=0))

    def edited(
        self,
        names: Mapping[int, object],
        merges: Sequence[Sequence[int]] = (),
        drops: Sequence[int] = (),
    ) -> "Curation":
        """With these topics named, merged and dropped, all in the present numbers.

        A merged topic takes the place of its first part, and that part's entry of ``names``. With
        no such entry, it joins the names that its parts have.
        """
        groups, given = list(self.groups), list(self.names)
        gone = set(drops)
        for first, *rest in map(sorted, merges):
            groups[first] = tuple(sorted(chain(*(groups[k] for k in (first, *rest)))))
            given[first] = " + ".join(filter(None, (given[k] for k in (first, *rest)))) or None
            gone.update(rest)
        for topic, name in names.items():
            given[topic] = checked_name(name, topic)
        TopicNames(tuple(None if k in gone else n for k, n in enumerate(given))).check_distinct()
        if not (kept := [topic for topic in range(len(groups)) if topic not in gone]):
            raise ValueError("That would drop every topic: keep at least one.")
        return replace(
            self, groups=tuple(groups[k] for k in kept), names=tuple(given[k] for k in kept)
        )

    def to_record(self) -> Record:
        return asdict(self)

    @classmethod
    def from_record(cls, record: Record, num_chains: int, num_topics: int) -> "Curation":
        """Rebuild a curation, raising ValueError unless it suits the run."""
        try:
            groups = tuple(map(tuple, record["groups"]))
            names = tuple(checked_name(name, k) for k, name in enumerate(record["names"]))
            curation = cls(record["chain"], groups, names, record["num_sampled"])
        except (KeyError, TypeError) as error:
            raise ValueError("its curation has the wrong form") from error
        check_count("the curated chain", curation.chain, minimum=0, maximum=num_chains - 1)
        check_count("num_sampled", curation.num_sampled, minimum=num_topics, maximum=num_topics)
        for topic in (parts := list(chain(*groups))):
            check_count("a curated topic", topic, minimum=0, maximum=num_topics - 1)
        if not (len(names) == len(groups) > 0 and all(groups) and len(set(parts)) == len(parts)):
            raise ValueError("its curation does not divide its topics")
        return curation
