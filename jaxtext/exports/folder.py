"""All the tables of a fit, as a folder of CSV files."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxtext import storage
from jaxtext._checks import check_count
from jaxtext._terminal import busy_bar, task
from jaxtext._warnings import each_warning_once
from jaxtext.analysis.changes import changes
from jaxtext.analysis.cooccurrence import has_pairs
from jaxtext.analysis.facts import numbered
from jaxtext.analysis.trends import has_trends
from jaxtext.corpus.covariates import Covariate, to_series
from jaxtext.exports.findings import findings
from jaxtext.exports.tables import Rows, write_table
from jaxtext.models.core import capabilities as can
from jaxtext.models.core.base import Fit
from jaxtext.models.core.capabilities import needs, offers
from jaxtext.models.core.sampled import SampledFit
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.storage import PathLike


@each_warning_once()
def write_tables(
    fit: Fit,
    folder: PathLike,
    *,
    n: int = 20,
    rank: str = "probability",
    effects: str | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
) -> list[Path]:
    """Write whichever tables the model has as CSV files, and return their paths.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Args:
        fit: Any model's fit.
        folder: Where to write; it is made if need be.
        n: How many top words to list for each topic, role, class, component or author.
        rank: How to order a topic's words, as in ``top_words``.
        effects: The formula of ``fit.effects``; by default its own, if the corpus has covariates.
        overwrite: Whether existing files may be replaced. If not, and one exists, none is written.
        progress: Whether to show the time left; by default, only on a terminal.
    """
    fit = needs(fit, Fit, "write_tables")._respelled(fit.corpus._included)
    check_count("n", n)
    with busy_bar("Tables", progress):
        makers = _tables(fit, n, rank)
        makers |= {name: table.copy for name, table in findings(fit, effects, n).items()}
        (folder := Path(folder).expanduser()).mkdir(parents=True, exist_ok=True)
        tables = {Path(folder, f"{name}.csv"): make for name, make in makers.items()}
        for path in tables:
            storage.check_writable(path, overwrite)
        for path, make in tables.items():
            write_table(make(), path, overwrite=overwrite)
    return list(tables)


def ranked_words(fit: Any, n: int, rank: str) -> pd.DataFrame:
    """Any fit's top words. Only topics have other ranks than their own."""
    if rank == "probability":
        return fit.top_words(n)
    return needs(fit, TopicFit, f"rank={rank!r}", "topics").top_words(n, rank=rank)


def _tables(fit: Fit, n: int, rank: str) -> dict[str, Callable[[], Rows]]:
    tables: dict[str, Callable[[], Rows]] = {"overview": fit._overview}
    if rank != "probability" or offers(fit, can.HasTopWords):
        tables["words"] = _words(fit, ranked_words(fit, n, rank)).copy
    if isinstance(fit, TopicFit):
        tables["documents"] = lambda: _beside_metadata(fit, None)
        if has_pairs(fit._topics):
            tables["cooccurrence"] = fit.cooccurrence
        if fit.corpus.parents is not None:
            tables["parents"] = lambda: _beside_metadata(fit, "parent")
    else:
        rows = "sentences" if offers(fit, can.LabelsSentences) else "documents"
        tables[rows] = lambda: fit._apply(fit.corpus)
    if offers(fit, can.HasAuthorTopics):
        tables["authors"] = lambda: _author_topics(fit)
    if isinstance(fit, TopicFit) and has_trends(fit._topics):
        tables["trends"] = fit.trends
        tables["topics_over_time"] = lambda: _by_topic(fit, fit.topics_over_time())
        tables["topic_intervals"] = lambda: fit.topics_over_time(intervals=True)
    if isinstance(fit, TopicFit):
        tables |= {name: table.copy for name, table in fit._prior_tables().items()}
    if isinstance(fit, TopicFit) and fit._earlier is not None:
        tables["changes"] = lambda: changes(fit._topics)
    if offers(fit, can.HasGraph):
        tables |= {"edges": fit.edges, "paths": fit.paths}
    if isinstance(fit, SampledFit):
        tables |= {"traces": fit.traces, "diagnostics": fit.diagnostics}
    return tables


def _beside_metadata(fit: TopicFit, by: str | None) -> Iterator[pd.DataFrame]:
    """In blocks, the documents' or parents' topics, then their parents, times and covariates."""
    corpus, firsts, start = fit.corpus, None, 0
    if by is not None:
        firsts = np.unique(numbered(corpus, "parents").numbers, return_index=True)[1]
    columns = {} if corpus.time is None else {corpus._time_name or "time": Covariate(corpus.time)}
    columns |= corpus._covariates or {}
    known: dict[str, Any] = {}
    if corpus.parents is not None and by is None:
        known |= {"parent": corpus.parents, "place": corpus.places}
    for name, column in columns.items():
        known[name] = to_series(column if firsts is None else column.take(firsts)).iloc
    with task("Documents", len(corpus if firsts is None else firsts)) as tick:
        for table in fit._document_tables(by=by):
            taken, rows = {*table, *table.index.names}, slice(start, start := start + len(table))
            extra = {
                f"{name} (covariate)" if name in taken else name: list(own[rows])
                for name, own in known.items()
            }
            yield pd.concat([table, pd.DataFrame(extra, table.index)], axis=1)
            tick(len(table))


def _words(fit: Fit, top: pd.DataFrame) -> pd.DataFrame:
    if names := isinstance(fit, TopicFit) and fit._topics.names:
        top = top.reset_index(drop=True).rename_axis("topic")
    table = top.stack().to_frame("word")
    if (weights := can.word_weights(fit)) is not None:
        words = pd.Index(fit.corpus.vocabulary).get_indexer(table["word"]).reshape(top.shape)
        name = "loading" if offers(fit, can.HasComponents) else "probability"
        table[name] = np.take_along_axis(weights, words, axis=1).ravel()
    return names.beside(table) if names else table


def _by_topic(fit: TopicFit | can.HasAuthorTopics, table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis(fit._topics.names.headings, axis=1)


def _author_topics(fit: can.HasAuthorTopics) -> pd.DataFrame:
    return _by_topic(fit, pd.DataFrame(fit.author_topic, pd.Index(fit.authors, name="author")))
