"""Options that several commands share."""

import json
import shlex
from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_args

import typer

import jaxtext
from jaxtext.cli.output import in_flags, notice

if TYPE_CHECKING:
    from jaxtext.io import LoadedFit

T = TypeVar("T")
# Keyword arguments as the user typed them. The library checks them.
Arguments = dict[str, Any]
Command = Callable[..., None]

File = Annotated[
    Path, typer.Argument(help="A file, folder or zip of documents.", show_default=False)
]
RunFile = Annotated[Path, typer.Argument(help="A saved run.", show_default=False)]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace output files that exist.")]
OutTable = Annotated[Path | None, typer.Option(help="Write a .csv, .tsv or .jsonl table.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Formula = Annotated[
    str | None, typer.Argument(help="Such as 'party + bs(year)'; by default all covariates.")
]
Level = Annotated[float, typer.Option(help="The probability of the intervals.")]
Rank = Annotated[str, typer.Option(help="Order words by probability, frex, lift or relevance.")]
Effects = Annotated[
    str | None, typer.Option(metavar="FORMULA", help="Compare topics by this, not all covariates.")
]
_QUOTATIONS_HELP = "In the report: masked, without e-mail addresses and phones; verbatim; or none."
Quotations = Annotated[str, typer.Option(help=_QUOTATIONS_HELP)]


def option(kind: Any, text: str, *flags: str, panel: str, metavar: str | None = None) -> Any:
    """The annotation of an option that may be left out, in a panel of the help."""
    about = typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=panel)
    return Annotated[kind if kind is bool else kind | None, about]


def with_groups(**groups: Mapping[str, Any]) -> Callable[[Command], Command]:
    """Offer a group of options in place of each of these parameters of a command.

    The parameter holds the options that the user gave, so the rest keep the library's defaults.
    """
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=_default(kind), annotation=kind)
        for group in groups.values()
        for name, kind in group.items()
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def expanded(**values: object) -> None:
            typed = {p.name: value for p in added if (value := values.pop(p.name)) is not p.default}
            for parameter, group in groups.items():
                values[parameter] = {name: typed[name] for name in group if name in typed}
            command(**values)

        own = [p for p in signature(command).parameters.values() if p.name not in groups]
        expanded.__signature__ = Signature([*own, *added])  # type: ignore[attr-defined]
        return expanded

    return decorate


def working_beside(parameter: str) -> Callable[[Command], Command]:
    """Keep a command's large working files on the disk of the file that this parameter names."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def working(**values: Any) -> None:
            from jaxtext import mapped

            with mapped.working_beside(values[parameter]):
                command(**values)

        return working

    return decorate


def _default(annotation: Any) -> bool | None:
    return False if get_args(annotation)[0] is bool else None


def names(text: str) -> list[str]:
    """The names between commas."""
    return [name.strip() for name in text.split(",") if name.strip()]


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


def load(run: Path) -> "LoadedFit":
    """A saved run, with a warning if it was stopped or has not converged."""
    from jaxtext.models.core.sampled import SampledFit

    fit = jaxtext.load(run)
    if not getattr(fit, "finished", True):
        notice(
            f"Warning: {run} is unfinished. It stopped early, so these "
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
