"""``jaxtext errors``: how well labelled documents can be classified, and how many more to label."""

from pathlib import Path
from typing import Annotated

import typer

import jaxtext
from jaxtext._text import printable
from jaxtext.cli import options
from jaxtext.cli.output import check_plot, saving_plot, show
from jaxtext.cli.reading import FOR_FITTING, file_options, read_file

_PAIRS_SHOWN = 10


@options.with_groups(reading=file_options("text", "labels") | FOR_FITTING)
def errors(
    file: options.File,
    reading: options.Arguments,
    target_error: Annotated[float, typer.Option(help="The share of mistakes to aim for.")] = 0.05,
    beta: Annotated[float, typer.Option(help="Naive Bayes's prior count per word.")] = 0.1,
    check: Annotated[
        bool, typer.Option("--check", help="Also test whether multinomials describe the text.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the curves in this .png, .svg or .pdf file.")
    ] = None,
    overwrite: options.Overwrite = False,
    seed: options.Seed = 0,
) -> None:
    """Measure how well labelled documents are classified, and forecast how many more to label."""
    check_plot(plot)
    options.check_outputs([plot], [file, reading.get("vocabulary")], overwrite)
    corpus = read_file(file, reading)
    plan = jaxtext.plan_labels(corpus, target_error, beta=beta, seed=seed)
    print(*map(printable, plan._summary().split("\n")), sep="\n")

    print("\nLearning curve of Naive Bayes")
    show(plan.curve.map(_percent))
    print("\nThe most confusable classes")
    pairs = plan.confusions.head(_PAIRS_SHOWN).set_index(["first", "second"])
    show(pairs.assign(error=pairs["error"].map(_percent)))
    print("\nError against document length, measured and as the multinomial model expects it")
    lengths = plan.by_length
    bounds = lengths.pop("upper_bound").map({True: "under ", False: ""})
    measured, expected = lengths["measured"].map(_percent), lengths["multinomial"].map(_percent)
    show(lengths.assign(measured=measured, multinomial=bounds + expected))
    if check:
        result = jaxtext.predictive_check(corpus, lengths=lengths.index, num_draws=200, seed=seed)
        print("\nPredictive check: a small p_value says that multinomials do not fit")
        show(result.table[["documents", "observed", "replicated", "p_value"]])
    if plot:
        from matplotlib import pyplot

        with saving_plot(plot, overwrite):
            size = 3 if check else 2
            _, panels = pyplot.subplots(1, size, figsize=(5 * size, 4), layout="constrained")
            jaxtext.plot_learning_curve(plan, panels[0])
            jaxtext.plot_error_by_length(plan, panels[1])
            if check:
                jaxtext.plot_predictive_check(result, panels[2])


def _percent(share: float) -> str:
    return "" if share != share else f"{100 * share:.3g}%"
