"""A request for reviewers: its pool, why it may be impossible, and the table that answers it."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from jaxtext._checks import check_count
from jaxtext._warnings import warn
from jaxtext.corpus.columns import listing
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import is_list, plain
from jaxtext.corpus.text.tokens import offsets_of
from jaxtext.models.authors.assignment import any_assignment, best_assignment
from jaxtext.models.authors.people import People
from jaxtext.models.authors.ranking import Ranking
from jaxtext.models.authors.spellings import unknown_author

_MAX_PAIRS = 500_000_000
_NO_LIMIT = -1


class Pool(NamedTuple):
    """The people who may review.

    Attributes:
        spellings: Each one's author numbers, the fullest spelling first.
        limits: Each one's own limit, if they have one.
    """

    spellings: list[list[int]]
    limits: np.ndarray

    @classmethod
    def of(cls, pool: Iterable[str] | Mapping[str, int | None] | None, people: People) -> "Pool":
        names = people.names
        limits = dict.fromkeys(names, _NO_LIMIT) if pool is None else cls._limits(pool, people)
        numbers = {name: number for number, name in enumerate(names)}
        groups = sorted(people.groups(list(limits)), key=lambda group: numbers[group[0]])
        if pool is not None and (unclear := limits.keys() - chain(*groups)):
            raise ValueError(
                f"{listing(sorted(unclear))} in the pool could each be several of its other "
                "people: leave those spellings out."
            )
        own = ([limits[name] for name in group if limits[name] != _NO_LIMIT] for group in groups)
        spellings = [[numbers[name] for name in group] for group in groups]
        return cls(spellings, np.array([min(given, default=_NO_LIMIT) for given in own]))

    @staticmethod
    def _limits(pool: Iterable[str] | Mapping[str, int | None], people: People) -> dict[str, int]:
        if isinstance(pool, pd.DataFrame) or not (is_list(pool) or isinstance(pool, Mapping)):
            raise ValueError("pool must be a list of names, or a dict from names to their limits.")
        known = set(people.names)
        limits: dict[str, int] = {}
        unknown = []
        for given, limit in (
            pool.items() if isinstance(pool, Mapping) else ((n, None) for n in pool)
        ):
            name, own = str(given), plain(limit)
            same = [name] if name in known else people.like(name, sure=True)
            if len(people.groups(same)) > 1:
                raise ValueError(f"{name!r} in the pool could be {listing(same)}: choose one.")
            if not same:
                unknown.append(name)
                continue
            if own is not None:
                check_count(f"The limit of {name!r}", own, minimum=0)
            value = _NO_LIMIT if own is None else int(own)
            if limits.setdefault(same[0], value) != value:
                raise ValueError(f"{same[0]!r} is in the pool with two limits: keep one.")
        if unknown:
            others = f" It also lacks {listing(unknown[1:])}." if unknown[1:] else ""
            remedy = " A reviewer needs a paper in the fit: add one, or take them out of the pool."
            raise unknown_author(unknown[0], people.names, others + remedy)
        if not limits:
            raise ValueError("The pool is empty: name the reviewers, or leave it out for everyone.")
        return limits

    @property
    def authors(self) -> np.ndarray:
        """The number of each one's fullest spelling."""
        return np.array([own[0] for own in self.spellings])

    def flat(self) -> tuple[np.ndarray, np.ndarray]:
        """All the spellings' numbers, and where each person's start."""
        sizes = [len(own) for own in self.spellings]
        return np.fromiter(chain(*self.spellings), int), offsets_of(sizes)[:-1]

    def free_of(self, barred: sparse.csr_array) -> np.ndarray:
        """Submissions x people: whether no spelling has a conflict."""
        authors, starts = self.flat()
        return ~np.logical_or.reduceat(barred[:, authors].toarray(), starts, axis=1)

    def table(
        self, ranking: Ranking, corpus: Corpus, chosen: np.ndarray, assumed: list[list[str]]
    ) -> dict[str, list[object]]:
        """For submissions x chosen people: each one's reasons, and the names taken for others."""
        names, best, notes = ranking.papers.names, chosen.copy(), []
        has_several = any(len(self.spellings[person]) > 1 for person in chosen.flat)
        scores = ranking.log_odds(corpus) if has_several else repeat(np.zeros(len(names)))
        for doc, odds in zip(range(len(chosen)), scores, strict=False):
            for seat, own in enumerate(self.spellings[person] for person in chosen[doc]):
                best[doc, seat] = own[odds[own].argmax()]
                others = [f"{names[other]} may be {names[own[0]]}" for other in own[1:]]
                notes.append("; ".join([*assumed[doc], *others]))
        return {**ranking.papers.reasons(corpus, best), "assumed": list(notes)}

    def loads(self, max_load: int) -> np.ndarray:
        return np.where(self.limits == _NO_LIMIT, max_load, self.limits)


def check_submissions(corpus: Corpus, pool: Pool) -> None:
    if not corpus.num_tokens:
        raise ValueError("No word of the submissions is in the fit's vocabulary.")
    if len(corpus) * len(pool.authors) > _MAX_PAIRS:
        raise ValueError(
            f"{len(corpus):,} submissions and {len(pool.authors):,} reviewers make over "
            f"{_MAX_PAIRS:,} pairs: give a smaller pool, or assign one track at a time."
        )
    if empty := [corpus.ids[doc] for doc in np.flatnonzero(corpus.lengths == 0)]:
        warn(
            f"The fit knows no word of the submissions {listing(empty)}, so their reviewers are "
            "not matched to their subjects."
        )


class Request(NamedTuple):
    """Submissions, a pool, and for each pair whether it is free of conflicts."""

    corpus: Corpus
    pool: Pool
    allowed: np.ndarray
    assumed: list[list[str]]

    def _attempt(self, per_paper: int, max_load: int) -> np.ndarray | None:
        return any_assignment(self.allowed, per_paper, self.pool.loads(max_load))

    def first_assignment(self, per_paper: int, max_load: int) -> np.ndarray:
        """Any assignment within the limits, or an error with the nearest limits that allow one."""
        if (start := self._attempt(per_paper, max_load)) is not None:
            return start
        higher = range(max_load + 1, len(self.corpus) + 1)
        lower = range(min(per_paper - 1, len(self.pool.authors)), 0, -1)
        load = bisect_left(higher, True, key=lambda n: self._attempt(per_paper, n) is not None)
        fewer = bisect_left(lower, True, key=lambda n: self._attempt(n, max_load) is not None)
        cause, last_resort = self._obstacle(per_paper, max_load)
        remedies = [f"raise max_load to {n}" for n in higher[load : load + 1]]
        remedies += [f"lower per_paper to {n}" for n in lower[fewer : fewer + 1]]
        raise ValueError(f"{cause}: {', or '.join([*remedies, last_resort])}.")

    def _obstacle(self, per_paper: int, max_load: int) -> tuple[str, str]:
        """What stands in the way, and how to remove it without changing the two limits."""
        loads, needed = self.pool.loads(max_load), len(self.corpus) * per_paper
        free = self.allowed[:, loads > 0].sum(1)
        if (size := np.count_nonzero(loads)) < per_paper:
            cause = f"Each submission needs {per_paper:,} reviewers, but the pool has {size:,}"
            return cause, "add reviewers"
        if short := [self.corpus.ids[doc] for doc in np.flatnonzero(free < per_paper)]:
            cause = f"Conflicts leave fewer than {per_paper} reviewers for {listing(short)}"
            return cause, "add reviewers, or waive conflicts, as with allow_coauthors=True"
        if (missing := needed - loads.sum()) > 0:
            cause = (
                f"{len(self.corpus):,} submissions need {needed:,} reviews, but the {size:,} "
                f"reviewers can give {loads.sum():,}"
            )
            return cause, f"add at least {-(-missing // max_load):,} to the pool"
        tightest = [self.corpus.ids[doc] for doc in np.argsort(free, kind="stable")[:3]]
        cause = (
            "Too many submissions depend on the same few reviewers, given their conflicts and "
            f"limits ({listing(tightest)} have the fewest)"
        )
        return cause, "add reviewers without those conflicts"

    def best_table(
        self, ranking: Ranking, per_paper: int, max_load: int, start: np.ndarray
    ) -> pd.DataFrame:
        scores = np.empty(self.allowed.shape, np.float32)
        numbers, starts = self.pool.flat()
        for doc, log_odds in enumerate(ranking.log_odds(self.corpus)):
            best = np.maximum.reduceat(log_odds[numbers], starts)
            scores[doc] = np.where(self.allowed[doc], best, -np.inf)
        loads = np.minimum(self.pool.loads(max_load), len(scores))
        chosen = best_assignment(scores, per_paper, loads, start)
        authors = self.pool.authors[chosen]
        columns = {
            "document": pd.Index(self.corpus.ids).repeat(per_paper),
            "reviewer": [ranking.papers.names[author] for author in authors.flat],
            "score": np.take_along_axis(scores, chosen, 1).ravel().astype(float),
        }
        return pd.DataFrame(columns | self.pool.table(ranking, self.corpus, chosen, self.assumed))
