"""Choosing the columns of each table, and gathering their cells."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from jaxtext._terminal import task
from jaxtext._warnings import warn
from jaxtext.corpus.columns import announce, canonical, choose_text_column, find_column
from jaxtext.corpus.covariates import check_distinct
from jaxtext.corpus.duplicates import first_alike
from jaxtext.corpus.lazy import Lazy, Strings
from jaxtext.corpus.text.tokens import Tokens
from jaxtext.readers.batches import Batch
from jaxtext.readers.formats import REFERENCE_FORMATS, TABLE_READERS
from jaxtext.readers.gathering import Job, gather
from jaxtext.readers.layouts import known_columns
from jaxtext.readers.tables import SAMPLE_ROWS, Table, spread_sample

# The positions of the text, of each role, and of the covariates.
_Places = tuple[list[int], dict[str, int], list[int]]


@dataclass
class Selection:
    """What a user asked of the tables, and what was found on the way through them.

    Attributes:
        text: The columns of text that were named, if any.
        roles: The columns that were named for ids, authors, labels and time.
        supplied: The roles whose values do not come from the tables.
        drop_duplicates: Whether the rows that repeat an earlier text will be dropped.
        covariates: The other columns to keep.
        known_covariates: More to keep, if the first table has them.
        cells: For each role, its cell in every row, dropped or not.
        columns: Likewise for each covariate, under its name in the first table.
        firsts: For each row, the first with the same text.
        num_notices: How many of them hold a copyright notice.
        is_typed: Whether every table tells numbers and gaps from text.
    """

    text: Sequence[object]
    roles: Mapping[str, object]
    supplied: Iterable[str]
    drop_duplicates: bool
    covariates: Sequence[object] = ()
    known_covariates: Sequence[str] = ()
    cells: dict[str, Lazy] = field(default_factory=dict)
    columns: dict[str, Sequence[object]] = field(default_factory=dict)
    firsts: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    num_notices: int = 0
    is_typed: bool = True

    def _choose(self, batch: Batch, table: Table) -> _Places:
        columns = table.columns
        others = self._covariate_places(columns)
        text = [find_column(columns, name, "text") for name in self.text]
        roles = {role: find_column(columns, name, role) for role, name in self.roles.items()}
        if batch.kind not in TABLE_READERS:
            usual = {"ids": "id", "labels": "label"}
            found = {role: columns.index(name) for role, name in usual.items() if name in columns}
            return text or [columns.index("text")], found | roles, others
        has_choice = not text and "text" not in map(canonical, columns)
        may_differ = len(table.sample) == SAMPLE_ROWS and batch.kind not in REFERENCE_FORMATS
        if may_differ and (has_choice or known_columns(table)[1]):
            with warnings.catch_warnings(action="ignore"):  # The real pass gives them.
                table = spread_sample(batch.read())
        known_text, found = known_columns(table)
        # Whoever names the text of a plain table may count on row numbers as its ids.
        unwanted = ["ids"] if text and batch.kind not in REFERENCE_FORMATS else []
        found = {r: c for r, c in found.items() if r not in (*roles, *self.supplied, *unwanted)}
        if not text:
            taken = [*roles.values(), *found.values(), *others]
            text = known_text or [choose_text_column(columns, table.sample, taken)]
        chosen = {"text": [] if self.text else text} | {role: [c] for role, c in found.items()}
        names = {role: [columns[place] for place in places] for role, places in chosen.items()}
        announce(repr(batch.source.path.name), names)
        return text, found | roles, others

    def _covariate_places(self, columns: list[str]) -> list[int]:
        spare = set(map(canonical, columns)).difference(map(canonical, self.covariates))
        found = [name for name in self.known_covariates if canonical(name) in spare]
        self.covariates, self.known_covariates = [*self.covariates, *found], ()
        places = [find_column(columns, name, "covariates") for name in self.covariates]
        check_distinct(names := [columns[place] for place in places])
        self.columns = self.columns or {name: [] for name in names}
        return places

    def documents(self, batches: Sequence[Batch]) -> Strings | Tokens:
        """Each row's text or tokens, in one pass that also gathers the other cells."""
        with task("Reading the texts", 1) as tick:
            documents, cells, digests, self.num_notices = gather(self._jobs(batches), tick)
        self.cells = {key: column for key, column in cells.items() if isinstance(key, str)}
        self.columns = {name: cells.get(place, ()) for place, name in enumerate(self.columns)}
        self.firsts = first_alike(digests)
        return documents

    def _jobs(self, batches: Sequence[Batch]) -> Iterator[Job]:
        choices: dict[tuple[str, ...], _Places] = {}
        total = max(sum(batch.source.size for batch in batches), 1)
        for batch in batches:
            if not (table := batch.read()).sample:
                continue
            if (columns := tuple(table.columns)) not in choices:
                try:
                    choices[columns] = self._choose(batch, table)
                except ValueError as error:
                    raise ValueError(f"In {batch.source.path}: {error}") from None
            text, roles, others = choices[columns]
            self.is_typed &= batch.is_typed
            keys: list[str | int] = [*roles, *range(len(others))]
            weight, done = batch.source.size / total, 0.0
            for part in table.parts([*roles.values(), *others, *text], batch.source):
                yield Job(part, keys, weight * (part.reach - done))
                done = part.reach

    @property
    def is_repeat(self) -> np.ndarray:
        """Whether each row repeats an earlier text."""
        return self.firsts != np.arange(len(self.firsts))

    def warn(self, origin: object, drop_copyright: object) -> None:
        """Point out duplicates and copyright notices that were kept."""
        num_rows, repeats = len(self.firsts), np.flatnonzero(self.is_repeat)
        if len(repeats) and not self.drop_duplicates:
            row, first = repeats[0], self.firsts[repeats[0]]
            warn(
                f"{len(repeats):,} of the {num_rows:,} texts in {origin} repeat an "
                f"earlier one, as document {row:,} does document {first:,}: pass "
                "drop_duplicates=True to keep only the first of each."
            )
        if self.num_notices and not drop_copyright:
            warn(
                f"{self.num_notices:,} of the {num_rows:,} texts in {origin} hold a "
                "copyright line, whose words may form a topic: pass drop_copyright=True to leave "
                "them out."
            )
