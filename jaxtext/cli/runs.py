"""The commands that start from a saved run."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import jaxtext
from jaxtext._checks import check_count
from jaxtext.cli import options
from jaxtext.cli.output import in_flags, notice, show


def resume(
    run: options.RunFile,
    sweeps: Annotated[
        int | None, typer.Option(help="More sweeps; if left out, those that the run still lacks.")
    ] = None,
) -> None:
    """Finish a stopped run, or extend a finished one, in place."""
    from jaxtext.cli.results import summarise
    from jaxtext.models.core.capabilities import HasChains, offers
    from jaxtext.models.core.checkpoints import Checkpoint

    result = jaxtext.load(run)
    if not offers(result, HasChains):
        raise ValueError(f"{run} holds {result.model._name}, which runs no chains to resume.")
    if sweeps is not None:
        check_count("--sweeps", sweeps, minimum=0)
    checkpoint = Checkpoint(run)
    summarise(result.resume(sweeps, checkpoint=checkpoint), checkpoint)


def topics(
    run: options.RunFile,
    words: Annotated[
        int | None, typer.Option(help="Show only this many top words of each.")
    ] = None,
) -> None:
    """Print the topics of a saved run."""
    from jaxtext.models.core.capabilities import HasChains, HasTopWords, offers

    result = jaxtext.load(run)
    if words is None or not offers(result, HasTopWords):
        show(result._overview())
    else:
        check_count("--words", words)
        show(result.top_words(words).apply(" ".join, axis=1).to_frame("words"))
    if offers(result, HasChains) and (verdict := result._drift_verdict()):
        notice(f"Warning: {in_flags(verdict)}")


def apply(
    run: options.RunFile,
    file: options.File,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Write a .csv, .tsv or .jsonl table, or for sentence roles an .html page."
        ),
    ] = None,
    overwrite: options.Overwrite = False,
    text: options.Text = None,
    ids: options.Ids = None,
    authors: options.Authors = None,
    covariates: options.Covariates = None,
    format: options.Format = None,
    vocabulary: options.Vocabulary = None,
    read: options.ReadOptions = None,
) -> None:
    """Apply a saved run to new documents, giving a CSV row for each."""
    from jaxtext.corpus.read import read_new_documents
    from jaxtext.exports.tables import table_format, write_table

    options.check_outputs([out], [run, file, vocabulary], overwrite)
    result = jaxtext.load(run)
    by_sentence = result.corpus.sentences is not None
    as_page = out is not None and out.suffix.lower() in (".html", ".htm")
    if as_page and not by_sentence:
        raise ValueError(
            "Only sentence roles make a page: name a .csv file, or use jaxtext report."
        )
    if out and not as_page:
        table_format(out)
    reading = options.given(text=text, ids=ids, authors=authors, format=format)
    reading |= options.given(vocabulary=vocabulary, covariates=options.names(covariates))
    reading |= options.settings(read)
    options.add_covariates(reading, getattr(result.model, "prevalence", None))
    if by_sentence:
        documents = options.read_sentences(file, reading)
    else:
        documents = options.call(read_new_documents, file, **reading)
    if out and as_page:
        jaxtext.write_article(result, documents, out, overwrite=overwrite)
    else:
        write_table(result._apply(documents), out or sys.stdout, overwrite=overwrite)
    if out:
        notice(f"Wrote {out}")


def report(
    run: options.RunFile,
    out: Annotated[Path | None, typer.Option(help="The page; by default RUN with .html.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a saved run as one HTML page that works offline."""
    out = out or run.with_suffix(".html")
    options.check_outputs([out], [run], overwrite)
    jaxtext.write_report(jaxtext.load(run), out, overwrite=overwrite)
    notice(f"Wrote {out}")


def tables(
    run: options.RunFile,
    folder: Annotated[Path, typer.Argument(help="Where to write; it is made if need be.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Write every table of a saved run as a CSV file."""
    for path in jaxtext.write_tables(jaxtext.load(run), folder, overwrite=overwrite):
        notice(f"Wrote {path}")
