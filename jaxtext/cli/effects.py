"""``jaxtext effects``: how a saved run's topics differ with covariates."""

from pathlib import Path
from typing import Annotated

import typer

import jaxtext
from jaxtext.cli import options
from jaxtext.cli.output import notice, show

_IMAGE_SUFFIXES = ".png", ".svg", ".pdf"


def effects(
    run: options.RunFile,
    formula: Annotated[
        str | None, typer.Argument(help="Such as 'party + bs(year)'; by default all covariates.")
    ] = None,
    level: Annotated[float, typer.Option(help="The probability of the intervals.")] = 0.9,
    over: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Give the shares at each of its values.")
    ] = None,
    words_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Give the words that its groups prefer.")
    ] = None,
    topic: Annotated[
        list[str] | None, typer.Option(help="Only this number or name. May be repeated.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write a .csv, .tsv or .jsonl table.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw a .png, .svg or .pdf file.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Print how topic shares differ with covariates, with intervals."""
    from jaxtext import storage
    from jaxtext.exports.tables import table_format, write_table
    from jaxtext.models.core.topic_fit import TopicFit

    if plot and plot.suffix.lower() not in _IMAGE_SUFFIXES:
        raise ValueError(f"--plot must end in one of {', '.join(_IMAGE_SUFFIXES)}.")
    if words_by and (formula or over or plot):
        raise ValueError("--words-by takes no formula, --over or --plot: leave them out.")
    if out:
        table_format(out)
    options.check_outputs([out, plot], [run], overwrite)
    fit = options.load(run)
    if not isinstance(fit, TopicFit):
        raise ValueError(f"{run} holds {fit.model._name}, which has no topic shares to compare.")
    asked = [int(name) if name.isdecimal() else name for name in topic or ()]
    chosen = fit._topics.names.numbers(asked or range(len(fit.topic_word)))
    if words_by:
        table = fit.group_words(chosen, words_by)
    else:
        table = fit.effects(formula, level=level, over=over)
        table = table[table["topic"].isin(chosen)].reset_index(drop=True)
    if out:
        write_table(table, out, overwrite=overwrite)
        notice(f"Wrote {out}")
    else:
        # An effect for each year or dollar is too small for three decimals.
        figures = {name: table[name].map("{:.3g}".format) for name in table.select_dtypes(float)}
        figures.pop(over, None)
        words = fit.top_words(4).apply(" ".join, axis=1).to_numpy()[table["topic"]]
        shown = table.assign(**figures, **{} if words_by else {"words": words})
        show(shown.set_index("topic"))
    if plot:
        from matplotlib import pyplot

        pyplot.switch_backend("agg")
        ax = jaxtext.plot_effects(fit, formula, over=over, level=level, topics=asked or None)
        with storage.replacing(plot, overwrite) as file:
            ax.get_figure().savefig(file, format=plot.suffix[1:].lower())  # type: ignore[union-attr]
        notice(f"Wrote {plot}")
