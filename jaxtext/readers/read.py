"""Reading a corpus from a file or a folder."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import compress
from typing import Any

import numpy as np

from jaxtext import mapped
from jaxtext._checks import check_count
from jaxtext._terminal import busy_bar
from jaxtext._warnings import warn
from jaxtext.corpus.corpus import METADATA, Column, Corpus, Table
from jaxtext.corpus.covariates import as_covariates
from jaxtext.corpus.duplicates import first_copies
from jaxtext.corpus.files import is_saved_corpus
from jaxtext.corpus.history import noted
from jaxtext.corpus.joins import in_order_of
from jaxtext.corpus.lazy import Numbers, Strings, distinct, pick
from jaxtext.corpus.meaning.encoders import Encoder, PathLike
from jaxtext.corpus.metadata import as_pandas, is_list, one_each
from jaxtext.corpus.names import split_bylines
from jaxtext.corpus.rows import take_rows
from jaxtext.corpus.spelled import read_covariate
from jaxtext.corpus.text.preprocess import Options, prepare_tokens
from jaxtext.corpus.text.tokens import Tokens
from jaxtext.corpus.times import as_time
from jaxtext.corpus.workers import sharing
from jaxtext.readers import bags, companions
from jaxtext.readers.batches import read_batches
from jaxtext.readers.cells import from_spelling, in_usual_spellings, read_times
from jaxtext.readers.files import Source
from jaxtext.readers.formats import resolve_format
from jaxtext.readers.saved import read_saved
from jaxtext.readers.selection import Selection
from jaxtext.readers.tables import TableOptions

_BAGS = {
    "uci": bags.read_uci,
    "mm": bags.read_matrix_market,
    "ldac": bags.read_ldac,
    "svmlight": bags.read_svmlight,
}
# Passages and vectors are steps of their own, and the rest do not change the tokens.
_UNRECORDED = "passages", "encoder", "keep_texts", "workers", "progress"


def read_corpus(
    path: str | os.PathLike[str],
    text: str | int | Sequence[str | int] | None = None,
    ids: str | int | Column = None,
    authors: str | int | Column = None,
    labels: str | int | Column = None,
    time: str | int | Column = None,
    format: str | None = None,
    vocabulary: object = None,
    *,
    covariates: "str | int | Sequence[str | int] | Table" = None,
    **options: Any,
) -> Corpus:
    """Read a file, compressed or not, a folder or a zip file. No row is dropped or moved unasked.

    Args:
        path: A table (CSV, TSV, JSON, Excel, Parquet, Arrow, Stata, SPSS, R), an export (RIS,
            PubMed, BibTeX, Web of Science, CSL, OpenAlex, Nexis, Factiva), plain text with a
            document on each line, MALLET or TREC text, counts (UCI, LDA-C, Matrix Market,
            SVMlight), or a folder or zip file of text, PDF, Word or HTML files, tables or exports.
            A corpus that ``Corpus.save`` wrote is opened as it is.
        text: The column of texts, by name or by number from 0, or a list of columns to join.
            By default an export's title and abstract, the column named like "text", or else
            the wordiest by far. Exports also give their ids, authors and years unasked.
        ids: The column of ids. This and the next three may be lists of values instead.
        authors: The column of bylines.
        labels: The column of labels, with ``;`` between several.
        time: The column of years, other numbers or dates.
        format: csv, jsonl, excel, parquet, arrow, stata, spss, r, ris, nbib, bibtex, wos, news,
            pdf, docx, html, text, mallet, trec, uci, ldac, mm or svmlight; by default taken from
            the file's name or first lines.
        vocabulary: For counts, the words or a file of them; by default sought beside the file.
        covariates: Other columns to keep, for formulas; or a DataFrame with a row per document,
            which is matched by the ids if its index or a column holds them.
        **options: Those of ``Corpus.from_texts``, and the following.

    Keyword Args:
        encoding: The file's encoding, if it is not found.
        separator: The character between cells, if it is not found.
        header: Whether a table has a row of column names, where that is unclear.
        sheet: The sheet of a workbook, by name or by number from 0.
        records: The key of a JSON file's records, or the name of an R data frame, if unclear.
        time_format: How times are written: a pattern such as ``"%d/%m/%Y"``, ``"excel"``,
            ``"unix"`` or ``"number"``.
        passages: Cut the documents into passages of about this many words, as ``Corpus.passages``
            does.
        encoder: Embed the texts with this, as ``Corpus.embed`` does. With ``keep_texts=False``
            nothing is cached.
        drop_duplicates: Keep only the first of the documents that have the same text.
        transposed: Whether the rows of a Matrix Market file are words.
        zero_based: Whether the word ids of an SVMlight file start at 0, where that is unclear.
        workers: How many processes read a large input; by default one for each core, up to 32.
            The result is the same for any number. A tokeniser of your own runs in several only if
            you give this.
        progress: Whether to show the time left; by default, for a large input on a terminal.
    """
    options.update(ids=ids, authors=authors, labels=labels, time=time, covariates=covariates)
    options.update(text=text, format=format, vocabulary=vocabulary)
    # None has a meaning for stop words alone.
    given = {k: x for k, x in options.items() if x is not None or k == "stop_words"}
    given = {k: x for k, x in given.items() if k not in _UNRECORDED}
    corpus = _read(path, asked_for={"path": path} | given, **options)
    if corpus.num_tokens == 0:
        raise ValueError(
            f"No tokens are left in the {len(corpus):,} documents of {path}: check the text "
            "column, or lower min_count and shorten stop_words."
        )
    return corpus


def read_new_documents(path: str | os.PathLike[str], **arguments: Any) -> Corpus:
    """Read as ``read_corpus`` does, for a fitted model: nothing is pruned, and all may be empty."""
    arguments.update(min_count=0, stop_words=None, keep_texts=True)
    return _read(path, for_fitting=False, **arguments)


def _read(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    workers: int | None = None,
    progress: bool | None = None,
    **arguments: Any,
) -> Corpus:
    source = Source.at(path, encoding)
    if not (source.path.is_file() or source.path.is_dir()):
        raise ValueError(f"{source.path} is a pipe or a device: save its contents to a file.")
    if workers is not None:
        check_count("workers", workers, maximum=1024)
    is_large = source.path.is_dir() or mapped.is_large(source.size)
    bar = (
        busy_bar(f"Reading {source.path.name}", progress) if is_large or progress else nullcontext()
    )
    with sharing(workers), bar:
        if is_saved_corpus(source.path):
            return read_saved(source.path, arguments)
        return _read_source(source, **arguments)


def _read_source(
    source: Source,
    *,
    text: object = None,
    format: str | None = None,
    vocabulary: object = None,
    covariates: object = None,
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    records: str | None = None,
    time_format: str | None = None,
    drop_duplicates: bool = False,
    passages: int | None = None,
    encoder: Encoder | PathLike | None = None,
    asked_for: Mapping[str, object] | None = None,
    for_fitting: bool = True,
    known_covariates: Sequence[str] = (),
    transposed: bool | None = None,
    zero_based: bool | None = None,
    **options: Any,
) -> Corpus:
    given = {role: as_pandas(options.pop(role, None)) for role in METADATA}
    covariates = as_pandas(covariates)
    keeps_texts = Options.of(options).keep_texts
    if passages is not None:
        check_count("passages", passages)
    if not keeps_texts and (passages, encoder) != (None, None):
        options["keep_texts"] = True  # Until they have been cut and embedded.
    values: dict[str, object] = {role: value for role, value in given.items() if is_list(value)}
    roles = {role: name for role, name in given.items() if name is not None and role not in values}
    text_columns = [] if text is None else list(text) if is_list(text) else [text]
    is_named = covariates is not None and not hasattr(covariates, "items")
    others = (list(covariates) if is_list(covariates) else [covariates]) if is_named else []
    asked = [*text_columns, *roles.values(), *others]
    kind = resolve_format(source, format, bool(asked) or (header, separator) != (None, None))
    selection = Selection(
        text_columns, roles, values, bool(drop_duplicates), others, known_covariates
    )
    cells: Mapping[str, Sequence[object]]
    if kind in _BAGS:
        if asked:
            raise ValueError(
                f"{source.path} holds counts and has no column {asked[0]!r}: leave it out."
            )
        matrix, words, cells = companions.complete(
            source, _BAGS[kind](source), kind, vocabulary, transposed, zero_based
        )
        corpus = Corpus.from_counts(matrix, words, **options)  # type: ignore[arg-type]
        kept = np.ones(len(corpus), bool)
        if drop_duplicates:
            kept = first_copies(corpus.words, corpus.offsets) == np.arange(len(corpus))
            corpus = corpus[kept]
    else:
        if vocabulary is not None:
            raise ValueError(f"{source.path} holds texts, not counts: leave out vocabulary.")
        names = [str(name) for name in asked if not str(name).isdecimal()]
        table = TableOptions(names, header, separator, sheet, records)
        documents = selection.documents(list(read_batches(source, kind, format, table)))
        kept, cells = ~selection.is_repeat | (not drop_duplicates), selection.cells
        if not kept.all():
            documents = _without_rows(documents, kept)
        corpus = _tokenized(documents, options)
    if len(corpus) == 0:
        raise ValueError(f"{source.path} holds no documents: check the file.")
    if for_fitting:
        selection.warn(source.path, options.get("drop_copyright"))
    if kind in _BAGS or not selection.is_typed:
        cells = {role: from_spelling(role, column) for role, column in cells.items()}
    own = values.get("ids", cells.get("ids"))
    values = in_order_of(own, values | {"covariates": None if is_named else covariates})
    covariates = values.pop("covariates")
    metadata = _metadata(cells, values, roles, len(kept), time_format)
    if "authors" in metadata:
        metadata["authors"] = split_bylines(
            metadata["authors"], len(kept), options.get("author_separator")
        )
    if not kept.all():
        metadata, rows = {"ids": Numbers(np.arange(len(kept)))} | metadata, np.flatnonzero(kept)
        metadata = {r: c[rows] if r == "time" else pick(c, rows) for r, c in metadata.items()}
    if selection.columns:
        covariates = {n: read_covariate(n, c, time_format) for n, c in selection.columns.items()}
    if columns := as_covariates(covariates, len(kept)):
        metadata["_covariates"] = {name: column.take(kept) for name, column in columns.items()}
    if isinstance(given["time"], str) and not given["time"].isdecimal():
        metadata["_time_name"] = given["time"]
    corpus = dataclasses.replace(corpus, **metadata) if metadata else corpus
    usual = {role: in_usual_spellings(getattr(corpus, role)) for role in ("labels", "authors")}
    if any(usual.values()):
        corpus = corpus.replace(**{role: names for role, names in usual.items() if names})
    noted(corpus, None, "read_corpus", asked_for)._steps[0]["rows"] = len(kept)
    corpus = corpus if passages is None else corpus.passages(passages)
    corpus = corpus if encoder is None else corpus.embed(encoder, cache=keeps_texts)
    return (
        corpus if keeps_texts or corpus.texts is None else dataclasses.replace(corpus, texts=None)
    )


def _without_rows(documents: Strings | Tokens, kept: np.ndarray) -> Strings | Tokens:
    if isinstance(documents, Strings):
        return documents.take(np.flatnonzero(kept))
    tokens = Tokens(*take_rows(*documents[:2], np.flatnonzero(kept)), documents.vocabulary)
    return tokens.translate(list(compress(tokens.vocabulary, tokens.word_counts())))


def _tokenized(documents: Strings | Tokens, options: Mapping[str, object]) -> Corpus:
    if isinstance(documents, Strings):
        prepared = Options.of(options).prepare(documents)
    else:
        prepared = prepare_tokens(documents.in_order(), options)
    return Corpus._of(prepared, options, *[None] * (len(METADATA) + 1))


def _metadata(
    cells: Mapping[str, Sequence[object]],
    values: Mapping[str, object],
    asked: Mapping[str, object],
    size: int,
    time_format: str | None,
) -> dict[str, Any]:
    """The file's columns under the user's own values. One that nobody asked for cannot fail."""
    metadata: dict[str, Any] = {
        role: column
        for role, column in cells.items()
        if role in (*asked, "labels")
        or any(cell not in (None, "", []) for cell in distinct(column))
    }
    if "time" in metadata:
        try:
            metadata["time"] = read_times(metadata["time"], time_format)
        except ValueError as error:
            if "time" in asked:
                raise
            warn(f"The times were left out. {error}")
            del metadata["time"]
    for role, given in values.items():
        is_time = role == "time"
        metadata[role] = (
            as_time(given, size, time_format) if is_time else one_each(role, given, size)
        )
    return metadata
