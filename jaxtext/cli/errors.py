"""``jaxtext errors``: how well labelled documents can be classified, and how many more to label."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import jaxtext
from jaxtext._text import printable
from jaxtext.cli import options
from jaxtext.cli.output import notice, show

_PAIRS_SHOWN = 10
_PLOT_FORMATS = (".png", ".svg", ".pdf")


def errors(
    file: options.File,
    target_error: Annotated[float, typer.Option(help="The share of mistakes to aim for.")] = 0.05,
    beta: Annotated[float, typer.Option(help="Naive Bayes's prior count per word.")] = 0.1,
    check: Annotated[
        bool, typer.Option("--check", help="Also test whether multinomials describe the text.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the curves in this .png, .svg or .pdf file.")
    ] = None,
    overwrite: options.Overwrite = False,
    seed: Annotated[int, typer.Option(help="The same seed gives the same result.")] = 0,
    text: options.Text = None,
    labels: options.Labels = None,
    format: options.Format = None,
    vocabulary: options.Vocabulary = None,
    read: options.ReadOptions = None,
    min_count: options.MinCount = None,
    stop_words: options.StopWords = None,
    phrases: options.Phrases = False,
    lemmas: options.Lemmas = False,
    tokenized: options.Tokenized = False,
    drop_copyright: options.DropCopyright = False,
    drop_duplicates: options.DropDuplicates = False,
) -> None:
    """Measure how well labelled documents are classified, and forecast how many more to label."""
    if plot and plot.suffix.lower() not in _PLOT_FORMATS:
        raise ValueError(f"--plot must end in one of {', '.join(_PLOT_FORMATS)}.")
    options.check_outputs([plot], [file, vocabulary], overwrite)
    reading = options.given(text=text, labels=labels, format=format, vocabulary=vocabulary)
    drops = {"drop_copyright": drop_copyright, "drop_duplicates": drop_duplicates}
    reading |= options.words(
        min_count, stop_words, tokenized, phrases=phrases, lemmas=lemmas, **drops
    )
    corpus = options.call(jaxtext.read_corpus, file, **reading | options.settings(read))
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
    panels = [
        partial(jaxtext.plot_learning_curve, plan),
        partial(jaxtext.plot_error_by_length, plan),
    ]
    if check:
        result = jaxtext.predictive_check(corpus, lengths=lengths.index, num_draws=200, seed=seed)
        print("\nPredictive check: a small p_value says that multinomials do not fit")
        show(result.table[["documents", "observed", "replicated", "p_value"]])
        panels.append(partial(jaxtext.plot_predictive_check, result))
    if plot:
        _draw(panels, plot, overwrite)
        notice(f"Wrote {plot}")


def _percent(share: float) -> str:
    return "" if share != share else f"{100 * share:.3g}%"


def _draw(panels: Sequence[Callable[..., object]], path: Path, overwrite: bool) -> None:
    from matplotlib.figure import Figure

    from jaxtext import storage

    figure = Figure(figsize=(5 * len(panels), 4), layout="constrained")
    for plot, ax in zip(panels, figure.subplots(1, len(panels)), strict=True):
        plot(ax)
    with storage.replacing(path, overwrite) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
