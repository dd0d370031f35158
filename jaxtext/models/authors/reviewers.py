"""A request for reviewers: its conflicts, its pool, why it may be impossible, and its answer."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from jaxtext._checks import check_count
from jaxtext._warnings import warn
from jaxtext.corpus.columns import find_column, listing
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import is_list, plain
from jaxtext.corpus.names import split_bylines
from jaxtext.corpus.text.tokens import offsets_of
from jaxtext.models.authors.assignment import any_assignment, best_assignment
from jaxtext.models.authors.people import People, unknown_author
from jaxtext.models.authors.ranking import Papers, Ranking, byline_matrix

Names: TypeAlias = Iterable[str] | str
Conflicts: TypeAlias = (
    "Mapping[Hashable, Names] | Iterable[tuple[Hashable, Names]] | pd.DataFrame | None"
)
_MAX_PAIRS = 500_000_000
_NO_LIMIT = -1


class Barred(NamedTuple):
    """Who must not review what.

    Attributes:
        pairs: Submissions x known authors.
        assumed: For each submission, the names that were taken for others.
        suspects: For each name that was given, the known authors whom it might stand for.
    """

    pairs: sparse.csr_array
    assumed: list[list[str]]
    suspects: dict[str, list[str]]


def _linked(papers: Papers, bylines: Sequence[Sequence[str]], coauthors: bool) -> sparse.csr_array:
    """Bylines x known authors: its own, and any who share a paper or a byline with one of them."""
    everyone, num_known = byline_matrix(bylines, papers.names), len(papers.names)
    own = everyone[:, :num_known]
    if not coauthors:
        return own
    return own @ papers.by_paper.T @ papers.by_paper + everyone @ everyone.T @ own


def conflicts_of(
    papers: Papers,
    bylines: Sequence[Sequence[str]],
    declared: Sequence[Sequence[str]],
    *,
    coauthors: bool,
) -> Barred:
    """A name stands for everyone who might have signed with it, as a missed conflict costs more."""
    suspects = papers.people.suspects(list(dict.fromkeys(chain(*bylines, *declared))))

    def widened(rows: Sequence[Sequence[str]]) -> list[list[str]]:
        return [list(dict.fromkeys(chain(row, *map(suspects.__getitem__, row)))) for row in rows]

    pairs = _linked(papers, widened(bylines), coauthors) + _linked(papers, widened(declared), False)
    # A co-author is barred under every spelling too.
    barred = [papers.names[author] for author in np.unique(pairs.indices)]
    spellings = dict(zip(barred, (papers.people.like(n, sure=True) for n in barred), strict=True))
    same = byline_matrix([spellings.get(name, ()) for name in papers.names], papers.names)
    assumed = [
        [
            f"{name} may be {other}"
            for name in dict.fromkeys(chain(*own))
            for other in suspects[name]
            if other != name
        ]
        for own in zip(bylines, declared, strict=True)
    ]
    return Barred(pairs + pairs @ same, assumed, suspects)


def _pairs(conflicts: Conflicts) -> list[Sequence[object]]:
    if isinstance(conflicts, pd.DataFrame):
        columns = list(conflicts.columns)
        places = [find_column(columns, name, "conflicts") for name in ("document", "reviewer")]
        return conflicts.iloc[:, places].dropna(how="all").to_numpy(object).tolist()
    rows = conflicts.items() if isinstance(conflicts, Mapping | pd.Series) else conflicts
    pairs = [list(row) if is_list(row) else [] for row in rows] if is_list(rows) else [[]]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError(
            "conflicts must map submission ids to names, as in {'paper-7': ['Ann', 'Bo']}, or "
            "hold pairs of an id and a name."
        )
    return list(pairs)


def _declared(corpus: Corpus, conflicts: Conflicts, known: set[str]) -> list[list[str]]:
    """For each submission, the names given for it."""
    declared: list[list[str]] = [[] for _ in corpus.ids]
    pairs = [] if conflicts is None else _pairs(conflicts)
    # Ids are compared as text, since one file may give 7 where another gives "7".
    ids = list(map(str, corpus.ids))
    rows, repeats = {name: row for row, name in enumerate(ids)}, Counter(ids)
    cells = [[cell] if isinstance(cell, str) and cell in known else cell for _, cell in pairs]
    for (document, _), names in zip(pairs, split_bylines(cells, len(cells)), strict=True):
        if (count := repeats[name := str(plain(document))]) != 1:
            raise ValueError(
                f"The conflicts name the submission {document!r}, but {count or 'no'} submissions "
                f"have that id. Their ids, which you can give with ids=, are {listing(ids)}."
            )
        declared[rows[name]] += names
    return declared


def all_conflicts(
    papers: Papers, corpus: Corpus, conflicts: Conflicts, *, coauthors: bool
) -> Barred:
    """The conflicts of submissions, with a warning if some can have no effect."""
    bylines = corpus.authors or [()] * len(corpus)
    declared = _declared(corpus, conflicts, set(papers.names))
    barred = conflicts_of(papers, bylines, declared, coauthors=coauthors)
    suspects = barred.suspects
    if strangers := sorted({name for name in chain(*declared) if not suspects[name]}):
        warn(
            f"The conflicts of {listing(strangers)} have no effect, as the fit has no such "
            f"authors: check that they are spelt as its own are, such as {papers.names[0]!r}."
        )
    if not any(map(suspects.get, chain(*bylines))) and (any(bylines) or conflicts is None):
        cause = "The fit knows none of the submissions' authors"
        advice = f"check that they are spelt as its own are, such as {papers.names[0]!r}"
        if not any(bylines):
            cause, advice = "The submissions name no authors", "give authors= to read them"
        warn(f"{cause}, so people may get their own papers: {advice}.")
    return barred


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
        pairs = pool.items() if isinstance(pool, Mapping) else ((name, None) for name in pool)
        for given, limit in pairs:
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
    if empty := [corpus.ids[doc] for doc in np.flatnonzero(corpus.lengths == 0).tolist()]:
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
        if short := [self.corpus.ids[doc] for doc in np.flatnonzero(free < per_paper).tolist()]:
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
