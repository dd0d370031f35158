"""Choosing the columns of each table, and streaming their cells."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from jaxtext._warnings import warn
from jaxtext.corpus.columns import announce, canonical, choose_text_column, find_column
from jaxtext.corpus.covariates import check_distinct
from jaxtext.corpus.frames import is_gap
from jaxtext.corpus.text.boilerplate import has_copyright
from jaxtext.readers.batches import Batch
from jaxtext.readers.formats import REFERENCE_FORMATS, TABLE_READERS
from jaxtext.readers.layouts import known_columns
from jaxtext.readers.tables import SAMPLE_ROWS, Row, Table, spread_sample

# The positions of the text, of each role, and of the covariates.
_Places = tuple[list[int], dict[str, int], list[int]]


@dataclass
class Selection:
    """What a user asked of the tables, and what was found on the way through them.

    Attributes:
        text: The columns of text that were named, if any.
        roles: The columns that were named for ids, authors, labels and time.
        supplied: The roles whose values do not come from the tables.
        drop_duplicates: Whether to pass over a row that repeats an earlier text.
        covariates: The other columns to keep.
        known_covariates: More to keep, if the first table has them.
        cells: For each role, its cell in every row, dropped or not.
        columns: Likewise for each covariate, under its name in the first table.
        repeats: The rows that repeat an earlier text, each with that earlier row.
        num_rows: The rows so far, dropped or not.
        num_notices: How many of them hold a copyright notice.
        is_typed: Whether every table tells numbers and gaps from text.
    """

    text: Sequence[object]
    roles: Mapping[str, object]
    supplied: Iterable[str]
    drop_duplicates: bool
    covariates: Sequence[object] = ()
    known_covariates: Sequence[str] = ()
    cells: dict[str, list[object]] = field(default_factory=dict)
    columns: dict[str, list[object]] = field(default_factory=dict)
    repeats: dict[int, int] = field(default_factory=dict)
    num_rows: int = 0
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

    def text_cells(self, batches: Iterable[Batch]) -> Iterator[Row]:
        """Each row's cells of text, in one pass that also gathers the others."""
        choices: dict[tuple[str, ...], _Places] = {}
        firsts: dict[int, int] = {}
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
            for role in roles:
                self.cells.setdefault(role, [None] * self.num_rows)
            absent = [cells for role, cells in self.cells.items() if role not in roles]
            present = [self.cells[role] for role in roles] + list(self.columns.values())
            for row in table.select([*roles.values(), *others, *text]):
                for cells, cell in zip(present, row, strict=False):
                    cells.append(cell)
                for cells in absent:
                    cells.append(None)
                if not self._is_repeat(row[len(present) :], firsts) or not self.drop_duplicates:
                    yield row[len(present) :]

    def _is_repeat(self, cells: Row, firsts: dict[int, int]) -> bool:
        row, self.num_rows = self.num_rows, self.num_rows + 1
        text = " ".join(str(cell).strip() for cell in cells if not is_gap(cell)).strip()
        self.num_notices += has_copyright(text)
        if text not in ("", "[]") and (first := firsts.setdefault(hash(text.lower()), row)) != row:
            self.repeats[row] = first
        return row in self.repeats

    def warn(self, origin: object, drop_copyright: object) -> None:
        """Point out duplicates and copyright notices that were kept."""
        if self.repeats and not self.drop_duplicates:
            row, first = next(iter(self.repeats.items()))
            warn(
                f"{len(self.repeats):,} of the {self.num_rows:,} texts in {origin} repeat an "
                f"earlier one, as document {row:,} does document {first:,}: pass "
                "drop_duplicates=True to keep only the first of each."
            )
        if self.num_notices and not drop_copyright:
            warn(
                f"{self.num_notices:,} of the {self.num_rows:,} texts in {origin} hold a "
                "copyright line, whose words may form a topic: pass drop_copyright=True to leave "
                "them out."
            )
