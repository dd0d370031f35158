"""The commands that start from a saved run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import jaxtext
from jaxtext._checks import check_count
from jaxtext._text import printable
from jaxtext.cli import options
from jaxtext.cli.fit import refuse_unfinished
from jaxtext.cli.output import notice, show, write_or_print
from jaxtext.cli.reading import file_options, read_file

if TYPE_CHECKING:
    from jaxtext.io import LoadedFit

_APPLIED_HELP = "Write a .csv, .tsv or .jsonl table, or for sentence roles an .html page."


@options.working_beside("run")
def resume(
    run: options.RunFile,
    sweeps: Annotated[
        int | None, typer.Option(help="More sweeps; if left out, those that the run still lacks.")
    ] = None,
) -> None:
    """Finish a stopped run, or extend a finished one, in place."""
    from jaxtext.cli.results import summarise
    from jaxtext.inference.checkpoints import Checkpoint

    result = jaxtext.load(run)
    if not hasattr(result, "resume"):
        raise ValueError(f"{run} holds {result.model._name}, which runs no chains to resume.")
    if sweeps is not None:
        check_count("--sweeps", sweeps, minimum=0)
    checkpoint = Checkpoint(run)
    summarise(result.resume(sweeps, checkpoint=checkpoint), checkpoint)


@options.with_groups(reading=file_options())
@options.working_beside("out")
def update(
    run: options.RunFile,
    file: options.File,
    reading: options.Arguments,
    out: Annotated[Path, typer.Option(help="Save the new run here, also as it goes.")],
    overwrite: options.Overwrite = False,
    add_topics: Annotated[int, typer.Option(help="Topics to add after the old ones.")] = 0,
    min_count: Annotated[
        int | None, typer.Option(help="Take in new words that occur this often.")
    ] = None,
    sweeps: Annotated[int | None, typer.Option(help="Sweeps, burn-in included; 200.")] = None,
    seed: options.Seed = 0,
) -> None:
    """Add new documents to a saved run, keeping its topics, and print what moved."""
    from jaxtext.cli.results import summarise
    from jaxtext.inference.checkpoints import Checkpoint

    if not overwrite:
        refuse_unfinished(out)
    options.check_outputs([out], [run, file, reading.get("vocabulary")], overwrite)
    old = _with_topics(run, "update")
    reading["known_covariates"] = list(old.corpus._covariates or ())
    checkpoint = Checkpoint(out)
    result = old.update(
        read_file(file, reading, is_new=True),
        add_topics=add_topics,
        min_count=min_count,
        num_sweeps=sweeps,
        seed=seed,
        checkpoint=checkpoint,
        overwrite=overwrite,
    )
    num_words = result.corpus.num_words - old.corpus.num_words
    notice(f"Added {len(result.corpus) - len(old.corpus):,} documents and {num_words:,} words.")
    summarise(result, checkpoint, result.changes())


def curate(
    run: options.RunFile,
    file: Annotated[
        Path, typer.Argument(help="A table with the columns topic, and name, merge or drop.")
    ],
    out: Annotated[Path, typer.Option(help="Save the curated run here.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Name, merge and drop the topics of a saved run, as a table says."""
    from jaxtext.cli.curation_file import curated

    options.check_outputs([out], [run, file], overwrite)
    result = curated(_with_topics(run, "curate"), file)
    result.save(out, overwrite=overwrite)
    show(result._overview())
    notice(f"Saved {out}")


def _with_topics(run: Path, command: str) -> "LoadedFit":
    result = options.load(run)
    if not hasattr(result, "merge" if command == "update" else "rename"):
        models = "lda and author-topic" if command == "update" else "models with topics"
        raise ValueError(f"{command} is for {models}, but {run} holds another model.")
    return result


def topics(
    run: options.RunFile,
    words: Annotated[
        int | None, typer.Option(help="Show only this many top words of each.")
    ] = None,
    rank: options.Rank = "probability",
) -> None:
    """Print the topics of a saved run."""
    from jaxtext.exports.folder import ranked_words
    from jaxtext.models.core.capabilities import HasTopWords, offers

    result = options.load(run)
    if rank == "probability" and (words is None or not offers(result, HasTopWords)):
        show(result._overview())
    else:
        check_count("--words", size := 10 if words is None else words)
        top = options.call(ranked_words, result, size, rank.lower())
        show(top.apply(" ".join, axis=1).to_frame("words"))


def methods(run: options.RunFile) -> None:
    """Print a methods section for a saved run, with a program that repeats it."""
    print("\n".join(map(printable, jaxtext.methods(options.load(run)).splitlines())))


@options.with_groups(reading=file_options("text", "ids", "authors", "covariates"))
@options.working_beside("out")
def apply(
    run: options.RunFile,
    file: options.File,
    reading: options.Arguments,
    out: Annotated[Path | None, typer.Option(help=_APPLIED_HELP)] = None,
    overwrite: options.Overwrite = False,
    favour_rare: Annotated[
        bool, typer.Option("--favour-rare", help="In a table, give rare roles more often.")
    ] = False,
    encoder: Annotated[
        str | None, typer.Option(help="Fetch the run's encoder by name, or find it in a folder.")
    ] = None,
) -> None:
    """Apply a saved run to new documents, giving a CSV row for each."""
    from jaxtext.cli.results import applied
    from jaxtext.exports.tables import table_format

    options.check_outputs([out], [run, file, reading.get("vocabulary")], overwrite)
    result = options.load(run)
    by_sentence = result.corpus.sentences is not None
    as_page = out is not None and out.suffix.lower() in (".html", ".htm")
    if as_page and not by_sentence:
        raise ValueError(
            "Only sentence roles make a page: name a .csv file, or use jaxtext report."
        )
    if favour_rare and (as_page or not by_sentence):
        raise ValueError("--favour-rare applies to a table of sentence roles: leave it out.")
    if encoder is not None:
        if not hasattr(result, "with_encoder"):
            raise ValueError(f"{result.model._name} has no encoder: leave out --encoder.")
        result = result.with_encoder(encoder)
    if out and not as_page:
        table_format(out)
    formula = getattr(result.model, "prevalence", None)
    documents = read_file(file, reading, formula, by_sentence=by_sentence, is_new=True)
    if out and as_page:
        jaxtext.write_article(result, documents, out, overwrite=overwrite)
        notice(f"Wrote {out}")
    else:
        choices = {"favour_rare": True} if favour_rare else {}
        write_or_print(options.call(applied, result, documents, **choices), out, overwrite)


def label_next(
    run: options.RunFile,
    count: Annotated[int, typer.Option(help="How many documents to list.")] = 10,
    out: options.OutTable = None,
    overwrite: options.Overwrite = False,
) -> None:
    """List the unlabelled documents of a saved run whose labels would teach it the most."""
    check_count("--count", count)
    options.check_outputs([out], [run], overwrite)
    if not hasattr(result := options.load(run), "label_next"):
        raise ValueError(
            f"label-next is for naive-bayes and role-tagger, but {run} holds another model."
        )
    write_or_print(result.label_next(count), out, overwrite)


@options.working_beside("out")
def report(
    run: options.RunFile,
    out: Annotated[Path | None, typer.Option(help="The page; by default RUN with .html.")] = None,
    effects: options.Effects = None,
    quotations: options.Quotations = "masked",
    overwrite: options.Overwrite = False,
) -> None:
    """Write a saved run as one HTML page that works offline."""
    out = out or run.with_suffix(".html")
    options.check_outputs([out], [run], overwrite)
    choices = {"effects": effects, "quotations": quotations, "overwrite": overwrite}
    options.call(jaxtext.write_report, options.load(run), out, **choices)
    notice(f"Wrote {out}")


@options.working_beside("folder")
def tables(
    run: options.RunFile,
    folder: Annotated[Path, typer.Argument(help="Where to write; it is made if need be.")],
    effects: options.Effects = None,
    rank: options.Rank = "probability",
    overwrite: options.Overwrite = False,
) -> None:
    """Write every table of a saved run as a CSV file."""
    choices = {"effects": effects, "rank": rank.lower(), "overwrite": overwrite}
    for path in options.call(jaxtext.write_tables, options.load(run), folder, **choices):
        notice(f"Wrote {path}")


COMMANDS = resume, update, topics, curate, apply, label_next, report, tables, methods
