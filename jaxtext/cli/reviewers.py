"""``jaxtext reviewers``: a saved run's authors, assigned to submissions."""

from pathlib import Path
from typing import Annotated

import typer

from jaxtext.cli import options
from jaxtext.cli.output import notice, write_or_print
from jaxtext.cli.reading import file_options, read_file

_POOL_HELP = "Who may review: a .txt file of names, or a table of reviewer and perhaps max_load."
_CONFLICTS_HELP = "Who else must not review what: a table of document and reviewer."


@options.with_groups(reading=file_options("text", "ids", "authors"))
def reviewers(
    run: options.RunFile,
    file: options.File,
    reading: options.Arguments,
    per_paper: Annotated[int, typer.Option(help="Reviewers for each submission.")] = 3,
    max_load: Annotated[int, typer.Option(help="The most submissions for one reviewer.")] = 6,
    pool: Annotated[Path | None, typer.Option(help=_POOL_HELP)] = None,
    conflicts: Annotated[Path | None, typer.Option(help=_CONFLICTS_HELP)] = None,
    allow_coauthors: Annotated[
        bool, typer.Option("--allow-coauthors", help="Allow an author's co-authors.")
    ] = False,
    out: options.OutTable = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Assign a saved run's authors to review submissions, giving a CSV row for each match."""
    from jaxtext.exports.tables import table_format
    from jaxtext.readers.small_tables import read_columns, read_pool

    if out:
        table_format(out)
    options.check_outputs([out], [run, file, reading.get("vocabulary"), pool, conflicts], overwrite)
    fit = options.load(run)
    if not hasattr(fit, "assign_reviewers"):
        raise ValueError(
            f"{run} holds {fit.model._name}, which has no authors: fit with --model author-topic."
        )
    table = fit.assign_reviewers(
        read_file(file, reading, is_new=True),
        per_paper,
        max_load,
        pool=None if pool is None else read_pool(pool),
        conflicts=None if conflicts is None else read_columns(conflicts, ["document", "reviewer"]),
        allow_coauthors=allow_coauthors,
    )
    write_or_print(table, out, overwrite)
    loads = table["reviewer"].value_counts()
    notice(f"{len(loads):,} reviewers have {loads.min()} to {loads.max()} submissions each.")
