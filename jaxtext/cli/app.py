"""The ``jaxtext`` command. Each subcommand imports what it needs, so that help starts at once."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from jaxtext import __version__
from jaxtext._warnings import each_warning_once
from jaxtext.cli import coding, corpora, effects, errors, fit, reviewers, runs
from jaxtext.cli.output import in_flags, notice


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        """Flags take no value, so their help must show no type. This reaches ``--help`` too."""
        parameters = super().get_params(ctx)
        for parameter in parameters:
            if isinstance(parameter, TyperOption) and parameter.is_flag:
                parameter.metavar = ""
        return parameters


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(in_flags(record.getMessage()))


class _Group(TyperGroup, _Command):
    pass


app = typer.Typer(
    cls=_Group,
    help="Bayesian text models: topics, authors, sentence roles, concept graphs and error rates.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    fit.fit,
    corpora.read,
    *runs.COMMANDS,
    effects.effects,
    *coding.COMMANDS,
    reviewers.reviewers,
    errors.errors,
):
    app.command(cls=_Command)(command)


@app.callback(invoke_without_command=True)
def _version(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        print(f"jaxtext {__version__}")
        raise typer.Exit


@each_warning_once()
def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input ends in one sentence and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Words may be in any script, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    logger, handler = logging.getLogger("jaxtext"), _Notices()
    with warnings.catch_warnings(), ExitStack() as stack:
        logger.addHandler(handler)
        stack.callback(logger.removeHandler, handler)
        warnings.showwarning = lambda message, *_, **__: notice(f"Warning: {in_flags(message)}")
        try:
            app(arguments, prog_name="jaxtext")
        except BrokenPipeError:
            # The reader, such as head, has seen enough; Python must not flush to it again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (ValueError, OSError, MemoryError, ImportError) as error:
            notice(f"Error: {in_flags(error)}")
            sys.exit(1)
