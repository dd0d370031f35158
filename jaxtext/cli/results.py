"""What the commands print about a new fit. Importing this takes a second, for pandas."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import typer

import jaxtext
from jaxtext._terminal import busy_bar
from jaxtext.cli.output import check_plot, notice, saving_plot, show
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import Label
from jaxtext.inference.checkpoints import Checkpoint
from jaxtext.models.core import capabilities as can
from jaxtext.models.core.base import Fit
from jaxtext.models.core.capabilities import offers
from jaxtext.models.core.topic_fit import TopicFit

if TYPE_CHECKING:
    from pandas import DataFrame

    from jaxtext.exports.tables import Rows

_INTERRUPTED = 130
_FEW_TOKENS, _DOCUMENTS_TO_EMBED = 15, 100
_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def check_auto(is_auto: bool, model: str, plot: Path | None) -> None:
    """Refuse, before reading, what does not go with ``--topics auto`` or without it."""
    if is_auto and model not in ("lda", "author-topic"):
        raise ValueError(f"--topics auto is for lda and author-topic, not {model}: give a number.")
    if plot and not is_auto:
        raise ValueError("--plot draws the search of --topics auto: give both, or neither.")
    check_plot(plot)


def suggest_embeddings(corpus: Corpus) -> None:
    """Where the words alone say little, and there are documents enough to have neighbours."""
    is_plain, mean = corpus.tokenizer and not corpus._has_vectors, corpus.lengths.mean()
    if is_plain and mean < _FEW_TOKENS and len(corpus) >= _DOCUMENTS_TO_EMBED:
        notice(
            f"These texts are short, with {mean:.0f} words each in the vocabulary. Embeddings "
            f"usually give them better topics: for English, add --encoder {_ENCODER}"
        )


def choose_topics(
    model: "jaxtext.LDA | jaxtext.AuthorTopic",
    corpus: Corpus,
    seed: int,
    engine: str,
    plot: Path | None,
    overwrite: bool,
) -> int:
    """Search for the number of topics, and say what was found."""
    notice("Choosing the number of topics, by about a dozen short fits.")
    choice = jaxtext.choose_num_topics(corpus, model, seed=seed, engine=engine)
    notice(choice.reason)
    if plot:
        with saving_plot(plot, overwrite):
            jaxtext.plot_num_topics(choice)
    return choice.best


def summarise(fit: Fit, checkpoint: Checkpoint | None, table: "DataFrame | None" = None) -> None:
    """Print a new fit, and stop with a status of failure if it was cut short or not saved."""
    show(fit._overview() if table is None else table)
    for prior in fit._prior_tables().values() if isinstance(fit, TopicFit) else ():
        print()
        show(prior)
    notice(fit._headline())
    if isinstance(fit, TopicFit) and fit.num_chains > 1:
        notice(fit._what_recurs().partition(";")[0] + ".")
    if out := checkpoint and checkpoint.saved_as:
        notice(f"Saved {out}")
    if not getattr(fit, "finished", True):
        if out:
            notice(f"To finish the run: jaxtext resume {shlex.quote(str(out))}")
        raise typer.Exit(_INTERRUPTED)
    if checkpoint and out != Path(checkpoint):
        raise typer.Exit(1)


def applied(fit: Fit, documents: Corpus, **choices: bool) -> "Rows":
    """The table of ``jaxtext apply``. One with a column for each topic comes in blocks."""
    has_paths = bool(offers(fit, can.HasGraph))
    if isinstance(fit, TopicFit) and not has_paths:
        return fit._document_tables(documents)
    return fit._apply(documents, **choices)


def check_scorable(held_out: Corpus, by_labels: bool) -> None:
    """Refuse, before sampling, documents that could get no score."""
    if not (any(_true_labels(held_out)) if by_labels else held_out.lengths.max() > 1):
        needed = "a label" if by_labels else "two words"
        raise ValueError(f"Nothing that was held out has {needed} to score: raise --holdout.")


def held_out_score(fit: Fit, held_out: Corpus) -> str:
    """Perplexity for a model of words, or accuracy for one of labels, beside a baseline."""
    return (
        _perplexity(fit, held_out) if offers(fit, can.ScoresDocuments) else _accuracy(fit, held_out)
    )


def _perplexity(fit: can.ScoresDocuments, held_out: Corpus) -> str:
    from jaxtext.evaluation.perplexity import perplexity

    with busy_bar("Held-out documents", None):
        score = perplexity(fit, held_out)
    frequencies = fit.corpus._word_counts[None] + 0.01
    method = "completion" if score.method == "completion" else "left-to-right"
    with busy_bar("Baseline", None):
        baseline = perplexity(frequencies, held_out, alpha=1, method=method)
    return (
        f"Held-out perplexity ({score.method}, {len(held_out):,} documents): {score.value:,.1f} "
        f"+/- {score.stderr:,.1f}; word frequencies alone: {baseline.value:,.1f}"
    )


def _true_labels(corpus: Corpus) -> list[tuple[Label, ...]]:
    labels = (corpus if corpus.sentences is None else corpus.sentences).labels or ()
    return [() if row is None else row if isinstance(row, tuple) else (row,) for row in labels]


def _accuracy(fit: Fit, held_out: Corpus) -> str:
    pairs = zip(fit._apply(held_out)["label"], _true_labels(held_out), strict=True)
    known = [(guess, truth) for guess, truth in pairs if truth]
    seen = Counter(label for row in _true_labels(fit.corpus) for label in row)
    commonest = max(seen, key=seen.__getitem__, default=known[0][1][0])
    accuracy = sum(guess in truth for guess, truth in known) / len(known)
    baseline = sum(commonest in truth for _, truth in known) / len(known)
    unit = "documents" if held_out.sentences is None else "sentences"
    return (
        f"Held-out accuracy ({len(known):,} {unit}): {accuracy:.1%}; "
        f"always the commonest label: {baseline:.1%}"
    )
