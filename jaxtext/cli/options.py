"""Options that several commands share."""

import json
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

import jaxtext
from jaxtext.cli.output import in_flags, notice

if TYPE_CHECKING:
    from jaxtext.io import LoadedFit

T = TypeVar("T")
# Keyword arguments as the user typed them. The library checks them.
Arguments = dict[str, Any]

_reading = partial(typer.Option, rich_help_panel="Reading the file")
_column = partial(_reading, metavar="COLUMN")
_words = partial(typer.Option, rich_help_panel="Choosing the words")

File = Annotated[
    Path, typer.Argument(help="A file, folder or zip of documents.", show_default=False)
]
RunFile = Annotated[Path, typer.Argument(help="A saved run.", show_default=False)]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace output files that exist.")]

Effects = Annotated[
    str | None, typer.Option(metavar="FORMULA", help="Compare topics by this, not all covariates.")
]

_QUOTATIONS_HELP = "In the report: masked, without e-mail addresses and phones; verbatim; or none."
Quotations = Annotated[str, typer.Option(help=_QUOTATIONS_HELP)]

Text = Annotated[str | None, _column(help="The column that holds the text.")]
Ids = Annotated[str | None, _column(help="The column of document ids.")]
Authors = Annotated[str | None, _column(help="The column of authors.")]
Labels = Annotated[str | None, _column(help="The column of labels.")]
Time = Annotated[str | None, _column(help="The column of years or dates.")]
_COVARIATES_HELP = "Other columns to keep, for formulas. Part them by commas, or repeat this."
Covariates = Annotated[list[str] | None, _reading(metavar="COLUMNS", help=_COVARIATES_HELP)]
Format = Annotated[str | None, _reading(help="The file's format, if its name does not say.")]
Vocabulary = Annotated[Path | None, _reading(help="For a file of counts, its list of words.")]
DropDuplicates = Annotated[bool, _reading("--drop-duplicates", help="Read a repeated text once.")]
_READ_HELP = "Any other argument of read_corpus, such as max_words=5000. May be repeated."
ReadOptions = Annotated[list[str] | None, _reading("--read", metavar="NAME=VALUE", help=_READ_HELP)]

MinCount = Annotated[int | None, _words(help="Drop words that occur fewer times than this.")]
StopWords = Annotated[str | None, _words(help="A language, a file with a word a line, or 'none'.")]
Phrases = Annotated[bool, _words("--phrases", help="Join collocations such as new_york.")]
Lemmas = Annotated[bool, _words("--lemmas", help="Put words in their dictionary forms.")]
Tokenized = Annotated[bool, _words("--tokenized", help="Take words between spaces as they are.")]
DropCopyright = Annotated[bool, _words("--drop-copyright", help="Leave out copyright lines.")]


def given(**values: object) -> Arguments:
    """The options that the user gave, so that the rest keep the library's defaults."""
    return {name: value for name, value in values.items() if value is not None}


def names(lists: list[str] | None) -> list[str] | None:
    """The names in an option that may be repeated, or hold several between commas."""
    return [
        name.strip() for text in lists or () for name in text.split(",") if name.strip()
    ] or None


def add_covariates(reading: Arguments, formula: str | None) -> None:
    """Have a reader keep the formula's columns too, but for those that it reads in another role."""
    if formula is None:
        return
    from jaxtext.analysis.regression.design import columns_of

    kept = list(reading.get("covariates", ()))
    roles = [role for role in ("time", "labels") if role in reading]
    reading |= given(covariates=kept + columns_of(formula, kept + roles) or None)


def settings(pairs: list[str] | None) -> Arguments:
    """``NAME=VALUE`` options. A value is JSON if it can be, and text otherwise."""
    values = {}
    for pair in pairs or ():
        name, equals, text = pair.partition("=")
        if not equals:
            raise ValueError(f"{pair!r} needs a value: write it as NAME=VALUE.")
        literal = {"true": "true", "false": "false", "none": "null"}.get(text.lower(), text)
        try:
            values[name.replace("-", "_")] = json.loads(literal)
        except json.JSONDecodeError:
            values[name.replace("-", "_")] = text
    return values


def call(function: Callable[..., T], *arguments: object, **keywords: object) -> T:
    """Call with options from the command line, where a wrong name or type is the user's to mend."""
    try:
        return function(*arguments, **keywords)
    except TypeError as error:
        raise ValueError(str(error)) from error


def words(
    min_count: int | None, stop_words: str | None, tokenized: bool, **flags: bool
) -> Arguments:
    """The arguments for a reader that the options on words, and these flags, ask for."""
    chosen = given(min_count=min_count, tokenizer="whitespace" if tokenized else None)
    return chosen | {name: True for name, on in flags.items() if on} | _stop_words(stop_words)


def _stop_words(choice: str | None) -> Arguments:
    from jaxtext.readers.files import Source

    if choice is not None and Path(choice).is_file():
        lines = Source(Path(choice)).filled_lines()
        return {"stop_words": [w for _, line in lines for w in line.replace(",", " ").split()]}
    if choice is not None and Path(choice).suffix:
        raise FileNotFoundError(f"There is no file {choice} of stop words: check the path.")
    return given(stop_words=choice)


def read_sentences(file: Path, arguments: Arguments) -> "jaxtext.Corpus":
    """Read articles as sentences."""
    for name in "authors", "time", "covariates", "vocabulary":
        if name in arguments:
            raise ValueError(f"--{name} does not apply to sentence roles: leave it out.")
    if "drop_duplicates" in arguments:
        raise ValueError("--drop-duplicates does not apply to sentence roles: leave it out.")
    return call(jaxtext.read_sentences, file, **arguments)


def load(run: Path) -> "LoadedFit":
    """A saved run, with a warning if it was stopped or has not converged."""
    from jaxtext.models.core.sampled import SampledFit

    fit = jaxtext.load(run)
    if isinstance(fit, SampledFit) and not fit.finished:
        notice(
            f"Warning: {run} is unfinished. It stopped after {fit.num_sweeps:,} sweeps, so these "
            f"results are not final: finish it with `jaxtext resume {shlex.quote(str(run))}`."
        )
    elif isinstance(fit, SampledFit) and (verdict := fit._drift_verdict()):
        notice(f"Warning: {in_flags(verdict)}")
    return fit


def check_outputs(outputs: list[Path | None], inputs: list[Path | None], overwrite: bool) -> None:
    """Refuse, before any work, outputs that cannot be written or that would destroy an input."""
    from jaxtext import storage

    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise ValueError(f"{path} is named twice: give each output a name of its own.")
        taken.add(path.resolve())
        storage.check_writable(path, overwrite)
