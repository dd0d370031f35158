"""The command that reads documents once, for many fits."""

from pathlib import Path
from typing import Annotated

import typer

from jaxtext.cli import options
from jaxtext.cli.output import notice
from jaxtext.cli.reading import FOR_FITTING, file_options, read_file


@options.with_groups(reading=file_options() | FOR_FITTING)
@options.working_beside("out")
def read(
    file: options.File,
    reading: options.Arguments,
    out: Annotated[Path, typer.Option(help="Save the corpus here, such as papers.corpus.")],
    overwrite: options.Overwrite = False,
    no_texts: Annotated[bool, typer.Option("--no-texts", help="Leave out the raw texts.")] = False,
) -> None:
    """Read documents once, into a corpus that the other commands open at once."""
    from jaxtext._terminal import busy_bar

    options.check_outputs([out], [file, reading.get("vocabulary")], overwrite)
    corpus = read_file(file, reading | ({"keep_texts": False} if no_texts else {}))
    with busy_bar(f"Saving {out.name}", None):
        corpus.save(out, overwrite=overwrite)
    notice(f"Saved {corpus} to {out}.")
