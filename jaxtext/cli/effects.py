"""``jaxtext effects``: how a saved run's topics differ with covariates."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import jaxtext
from jaxtext.cli import options
from jaxtext.cli.output import check_plot, notice, saving_plot, show, write_or_print

if TYPE_CHECKING:
    from pandas import DataFrame

_column = partial(options.option, str, metavar="COLUMN", panel="The question")
DESIGN = {
    "cluster": _column(
        "What marks documents that are not independent, or none; chosen if left out."
    ),
    "weights": _column("Survey weights."),
}
_QUESTION = {
    "over": _column("Give the shares at each of its values."),
    "by": _column("With --over or --compare, do so for each of its values."),
    "compare": _column("Compare every two of its levels, or two alone, as in party,Left,Green."),
} | DESIGN


def as_arguments(question: options.Arguments) -> options.Arguments:
    given = dict(question)
    if given.get("cluster", "").lower() in ("none", "false"):
        given["cluster"] = False
    if "," in given.get("compare", ""):
        given["compare"] = options.names(given["compare"])
    return given


def in_figures(table: "DataFrame", *kept: object) -> "DataFrame":
    """For printing. An effect for each year or dollar is too small for three decimals."""
    numbers = [name for name in table.select_dtypes(float) if name not in kept]
    shown = table.assign(**{name: table[name].map("{:.3g}".format) for name in numbers})
    return shown.drop(columns="clusters", errors="ignore")


@options.with_groups(question=_QUESTION)
def effects(
    run: options.RunFile,
    question: options.Arguments,
    formula: options.Formula = None,
    level: options.Level = 0.9,
    words_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Give the words that its groups prefer.")
    ] = None,
    topic: Annotated[
        list[str] | None, typer.Option(help="Only this number or name. May be repeated.")
    ] = None,
    out: options.OutTable = None,
    plot: Annotated[Path | None, typer.Option(help="Draw a .png, .svg or .pdf file.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Print how topic shares differ with covariates, with intervals and q values."""
    from jaxtext.exports.tables import table_format
    from jaxtext.models.core.topic_fit import TopicFit

    check_plot(plot)
    if words_by and (formula or question or plot):
        raise ValueError("--words-by takes no formula, --over or --plot, and no other question.")
    if out:
        table_format(out)
    options.check_outputs([out, plot], [run], overwrite)
    fit = options.load(run)
    if not isinstance(fit, TopicFit):
        raise ValueError(f"{run} holds {fit.model._name}, which has no topic shares to compare.")
    asked = [int(name) if name.isdecimal() else name for name in topic or ()]
    chosen = fit._topics.names.numbers(asked or range(len(fit.topic_word)))
    question = as_arguments(question)
    if words_by:
        table = fit.group_words(chosen, words_by)
    else:
        table = fit.effects(formula, level=level, **question)
        notice(table.attrs["note"])
        table = table[table["topic"].isin(chosen)].reset_index(drop=True)
    if out:
        write_or_print(table, out, overwrite)
    else:
        words = fit.top_words(4).apply(" ".join, axis=1).to_numpy()[table["topic"]]
        shown = in_figures(table, question.get("over"), question.get("by"))
        show(shown.assign(**{} if words_by else {"words": words}).set_index("topic"))
    if plot:
        with saving_plot(plot, overwrite):
            jaxtext.plot_effects(fit, formula, level=level, topics=asked or None, **question)
