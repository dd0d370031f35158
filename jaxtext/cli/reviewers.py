"""``jaxtext reviewers``: a saved run's authors, assigned to submissions."""

from pathlib import Path
from typing import Annotated

import typer

from jaxtext.cli import options
from jaxtext.cli.output import notice, write_or_print

_POOL_HELP = "Who may review: a .txt file of names, or a table of reviewer and perhaps max_load."
_CONFLICTS_HELP = "Who else must not review what: a table of document and reviewer."


def reviewers(
    run: options.RunFile,
    file: options.File,
    per_paper: Annotated[int, typer.Option(help="Reviewers for each submission.")] = 3,
    max_load: Annotated[int, typer.Option(help="The most submissions for one reviewer.")] = 6,
    pool: Annotated[Path | None, typer.Option(help=_POOL_HELP)] = None,
    conflicts: Annotated[Path | None, typer.Option(help=_CONFLICTS_HELP)] = None,
    allow_coauthors: Annotated[
        bool, typer.Option("--allow-coauthors", help="Allow an author's co-authors.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="Write a .csv, .tsv or .jsonl table.")] = None,
    overwrite: options.Overwrite = False,
    text: options.Text = None,
    ids: options.Ids = None,
    authors: options.Authors = None,
    format: options.Format = None,
    vocabulary: options.Vocabulary = None,
    read: options.ReadOptions = None,
) -> None:
    """Assign a saved run's authors to review submissions, giving a CSV row for each match."""
    from jaxtext.exports.tables import table_format
    from jaxtext.readers.read import read_new_documents

    if out:
        table_format(out)
    options.check_outputs([out], [run, file, vocabulary, pool, conflicts], overwrite)
    fit = options.load(run)
    if not hasattr(fit, "assign_reviewers"):
        raise ValueError(
            f"{run} holds {fit.model._name}, which has no authors: fit with --model author-topic."
        )
    reading = options.given(text=text, ids=ids, authors=authors, format=format)
    reading |= options.given(vocabulary=vocabulary) | options.settings(read)
    table = fit.assign_reviewers(
        options.call(read_new_documents, file, **reading),
        per_paper,
        max_load,
        pool=None if pool is None else _pool(pool),
        conflicts=None if conflicts is None else _rows(conflicts, ["document", "reviewer"]),
        allow_coauthors=allow_coauthors,
    )
    write_or_print(table, out, overwrite)
    loads = table["reviewer"].value_counts()
    notice(f"{len(loads):,} reviewers have {loads.min()} to {loads.max()} submissions each.")


def _rows(path: Path, needed: list[str], optional: str | None = None) -> list[list[str]]:
    """The named columns of a table, as text, without its empty rows."""
    from jaxtext.corpus.columns import canonical, listing
    from jaxtext.corpus.metadata import plain
    from jaxtext.exports.tables import as_typed
    from jaxtext.readers.files import Source
    from jaxtext.readers.formats import TABLE_READERS, resolve_format
    from jaxtext.readers.tables import TableOptions

    source = Source.at(path, None)
    kind = resolve_format(source, None, has_columns=True)
    table = TABLE_READERS.get(kind, TABLE_READERS["csv"])(source, TableOptions(needed))
    header = list(map(canonical, table.columns))
    names = [*needed, *([optional] if optional and canonical(optional) in header else [])]
    if any(header.count(canonical(name)) != 1 for name in names):
        raise ValueError(
            f"{path} needs one column each named {listing(names)}, not {listing(table.columns)}."
        )
    if unread := [name for name in table.columns if canonical(name) not in map(canonical, names)]:
        notice(f"{path} is read by {listing(names)}: {listing(unread)} had no effect.")
    cells = (map(plain, row) for row in table.select([header.index(canonical(n)) for n in names]))
    rows = (["" if cell is None else as_typed(str(cell).strip()) for cell in row] for row in cells)
    return [row for row in rows if any(row)]


def _pool(path: Path) -> dict[str, int | None]:
    from jaxtext.readers.files import Source

    if path.suffix.lower() == ".txt":
        return {line.strip(): None for _, line in Source.at(path, None).filled_lines()}
    limits: dict[str, int | None] = {}
    for name, *rest in _rows(path, ["reviewer"], "max_load"):
        text = "".join(rest).removesuffix(".0")
        if text and not text.isdecimal():
            raise ValueError(f"In {path}, the limit of {name!r} must be whole, not {text!r}.")
        if limits.setdefault(name, limit := int(text) if text else None) != limit:
            raise ValueError(f"{path} gives {name!r} two limits: keep one.")
    return limits
