"""What topics are called: the one source of names for tables, plots, exports and the report."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Integral

import numpy as np
import pandas as pd

from jaxtext._checks import check_count

Topic = int | str
"""A topic's number, or its name."""

_NUMBERED = re.compile(r"topic_\d+")
# The other headings of the tables that have a column for each topic.
_TAKEN = "id", "tokens", "empty", "dropped", "top_topic", "top_name", "time", "author"


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def checked_name(name: object, topic: int) -> str | None:
    """A name on one line, or None for a topic that goes by its number."""
    if name is None:
        return None
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"The name of topic {topic} must be some text, or None, not {name!r}.")
    if (name := " ".join(name.split())) == f"topic_{topic}":
        return None
    if _NUMBERED.fullmatch(_folded(name)):
        raise ValueError(f"{name!r} would pass for a number: give topic {topic} another name.")
    return name


@dataclass(frozen=True)
class TopicNames:
    """Each topic's name, or None. While no topic has one, tables are left as they are."""

    given: tuple[str | None, ...]
    in_tables: bool = True

    def __bool__(self) -> bool:
        return self.in_tables and any(self.given)

    @property
    def labels(self) -> tuple[str, ...]:
        """The names, with ``topic_3`` for a topic 3 that has none."""
        return tuple(name or f"topic_{topic}" for topic, name in enumerate(self.given))

    @property
    def headings(self) -> list[str]:
        """For a table with a column a topic."""
        if not self:
            return [f"topic_{topic}" for topic in range(len(self.given))]
        return [f"{label} (topic)" if label in _TAKEN else label for label in self.labels]

    @property
    def index(self) -> pd.Index:
        """For a table that has no room for a column of names."""
        if self:
            return pd.Index(self.labels, name="topic")
        return pd.RangeIndex(len(self.given), name="topic")

    def beside(self, table: pd.DataFrame, column: str = "topic") -> pd.DataFrame:
        """The table, with a ``name`` after the topic numbers in its index or in this column."""
        if not self:
            return table
        in_index = column in table.index.names
        numbers = table.index.get_level_values(column) if in_index else table[column]
        table = table.copy(deep=False)
        place = 0 if in_index else list(table).index(column) + 1
        heading = "name" if column == "topic" else f"{column.removesuffix('_topic')}_name"
        table.insert(place, heading, np.array(self.labels, object)[numbers])
        return table

    def number(self, topic: Topic) -> int:
        """The number of a topic. A name may be in any letter case."""
        if not isinstance(topic, str):
            check_count("topic", topic, minimum=0, maximum=len(self.given) - 1)
            return int(topic)
        labels = self.labels
        if topic in labels:
            return labels.index(topic)
        known = {f"topic_{number}": number for number in range(len(labels))}
        known |= {_folded(label): number for number, label in enumerate(labels)}
        if _folded(topic) in known:
            return known[_folded(topic)]
        close = get_close_matches(topic, [name for name in self.given if name], 1)
        advice = f"did you mean {close[0]!r}?" if close else "give a number, or see topic_names."
        raise ValueError(f"No topic is named {topic!r}: {advice}")

    def numbers(self, topics: Topic | Iterable[Topic]) -> list[int]:
        """The numbers of one topic or several."""
        if isinstance(topics, str | Integral) or not isinstance(topics, Iterable):
            return [self.number(topics)]
        return [self.number(topic) for topic in topics]

    def check_distinct(self) -> None:
        firsts: dict[str, int] = {}
        for topic, name in enumerate(self.given):
            if name and (first := firsts.setdefault(_folded(name), topic)) != topic:
                raise ValueError(
                    f"The name {name!r} is given twice, to topics {first} and {topic}: change one, "
                    "or merge the topics."
                )
