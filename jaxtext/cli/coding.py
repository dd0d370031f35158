"""The commands that check a run's topics against people's codes."""

import codecs
import io
from pathlib import Path
from typing import Annotated

import typer

import jaxtext
from jaxtext.cli import options
from jaxtext.cli.effects import DESIGN, as_arguments, in_figures
from jaxtext.cli.output import notice, show, write_or_print


def coding_sample(
    run: options.RunFile,
    out: Annotated[Path, typer.Option(help="The sheet, as a .csv file.")],
    count: Annotated[int, typer.Option(help="How many documents to draw.")] = 400,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw documents for people to code, as a sheet that opens in a spreadsheet."""
    from jaxtext import storage
    from jaxtext.exports.tables import write_table

    if out.suffix.lower() != ".csv":
        raise ValueError("--out must end in .csv. You can save the filled sheet as .xlsx.")
    options.check_outputs([out], [run], overwrite)
    sheet = options.call(jaxtext.coding_sample, options.load(run), count, seed=seed)
    write_table(sheet.assign(code=""), text := io.StringIO())
    with storage.replacing(out, overwrite) as file:
        # Excel reads UTF-8 only after a byte order mark.
        file.write(codecs.BOM_UTF8 + text.getvalue().encode(errors="backslashreplace"))
    notice(f"Wrote {out}. Fill in its column code, and then run jaxtext coded-effects.")


@options.with_groups(design=DESIGN)
def coded_effects(
    run: options.RunFile,
    sheet: Annotated[Path, typer.Argument(help="The filled sheet of coding-sample.")],
    design: options.Arguments,
    formula: options.Formula = None,
    level: options.Level = 0.9,
    out: options.OutTable = None,
    matches: Annotated[
        Path | None, typer.Option(help="Write each code's correlation with each topic here.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Print how people's codes differ with covariates, with the topics as a helper."""
    options.check_outputs([out, matches], [run, sheet], overwrite)
    fit, given = options.load(run), as_arguments(design)
    table = options.call(jaxtext.coded_effects, fit, sheet, formula, level=level, **given)
    notice(table.attrs["note"])
    if out:
        write_or_print(table, out, overwrite)
    else:
        show(in_figures(table).set_index("code"))
    if matches:
        write_or_print(jaxtext.code_matches(fit, sheet), matches, overwrite)


COMMANDS = coding_sample, coded_effects
