"""Reading a corpus from a file or a folder."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jaxtext.corpus.columns import choose_text_column, find_column
from jaxtext.corpus.corpus import METADATA, Column, Corpus
from jaxtext.corpus.metadata import is_list
from jaxtext.corpus.preprocess import Options
from jaxtext.corpus.readers import bags, companions, texts
from jaxtext.corpus.readers.cells import from_spelling, refuse_day_numbers, warn_of_look_alikes
from jaxtext.corpus.readers.files import Source
from jaxtext.corpus.readers.formats import TABLE_READERS, resolve_format
from jaxtext.corpus.readers.tables import Row, Table, TableOptions
from jaxtext.corpus.times import as_time

_TEXTS = {
    "text": texts.read_lines,
    "mallet": texts.read_mallet,
    "trec": texts.read_trec,
    "folder": texts.read_folder,
}
_BAGS = {
    "uci": bags.read_uci,
    "mm": bags.read_matrix_market,
    "ldac": bags.read_ldac,
    "svmlight": bags.read_svmlight,
}


def read_corpus(
    path: str | os.PathLike[str],
    text: str | int | Sequence[str | int] | None = None,
    ids: str | int | Column = None,
    authors: str | int | Column = None,
    labels: str | int | Column = None,
    time: str | int | Column = None,
    format: str | None = None,
    vocabulary: object = None,
    **options: Any,
) -> Corpus:
    """Read a file, compressed or not, or a folder of text files. No row is dropped or moved.

    Args:
        path: A table (CSV, TSV, JSON Lines, Excel, Parquet), plain text with a document on
            each line, a folder, MALLET or TREC text, or counts (UCI, LDA-C, Matrix Market,
            SVMlight).
        text: The column of texts, by name or by number from 0, or a list of columns to join.
            By default the column named like "text", or else the wordiest by far.
        ids: The column of ids. This and the next three may be lists of values instead.
        authors: The column of authors, with ``;`` between names.
        labels: The column of labels, with ``;`` between several.
        time: The column of years, other numbers or dates.
        format: csv, jsonl, excel, parquet, text, mallet, trec, uci, ldac, mm or svmlight; by
            default taken from the file's name or first lines.
        vocabulary: For counts, the words or a file of them; by default sought beside the file.
        **options: Those of ``Corpus.from_texts``, and the following.

    Keyword Args:
        encoding: The file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.
        separator: The character between cells, if it is not found.
        header: Whether a table has a row of column names, where that is unclear.
        sheet: The sheet of a workbook, by name or by number from 0.
        time_format: How dates are written, such as ``"%d/%m/%Y"``, ``"excel"`` or ``"number"``.
        transposed: Whether the rows of a Matrix Market file are words.
    """
    options.update(ids=ids, authors=authors, labels=labels, time=time)
    corpus = _read(path, text=text, format=format, vocabulary=vocabulary, **options)
    if corpus.num_tokens == 0:
        raise ValueError(
            f"No tokens are left in the {len(corpus):,} documents of {path}: check the text "
            "column, or lower min_count and shorten stop_words."
        )
    return corpus


def read_new_documents(path: str | os.PathLike[str], **arguments: Any) -> Corpus:
    """Read as ``read_corpus`` does, for a fitted model: nothing is pruned, and all may be empty."""
    arguments.update(min_count=0, stop_words=None, keep_texts=True)
    return _read(path, **arguments)


def _read(
    path: str | os.PathLike[str],
    *,
    text: object = None,
    format: str | None = None,
    vocabulary: object = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    time_format: str | None = None,
    transposed: bool | None = None,
    **options: Any,
) -> Corpus:
    source = Source.at(path, encoding)
    if not (source.path.is_file() or source.path.is_dir()):
        raise ValueError(f"{source.path} is a pipe or a device: save its contents to a file.")
    given = {role: options.pop(role, None) for role in METADATA}
    Options.of(options)
    values = {role: value for role, value in given.items() if is_list(value)}
    roles = {role: name for role, name in given.items() if name is not None and role not in values}
    text_columns = [] if text is None else list(text) if is_list(text) else [text]
    asked = [*text_columns, *roles.values()]
    kind = resolve_format(source, format, bool(asked) or (header, separator) != (None, None))
    cells: Mapping[str, Sequence[object]]
    if kind in _BAGS:
        if asked:
            raise ValueError(
                f"{source.path} holds counts and has no column {asked[0]!r}: leave it out."
            )
        matrix, words, cells = companions.complete(
            source, _BAGS[kind](source), vocabulary, transposed, kind
        )
        corpus = Corpus.from_counts(matrix, words, **options)
    else:
        if vocabulary is not None:
            raise ValueError(f"{source.path} holds texts, not counts: leave out vocabulary.")
        names = [str(name) for name in asked if not str(name).isdecimal()]
        if kind in TABLE_READERS:
            table = TABLE_READERS[kind](source, TableOptions(names, header, separator, sheet))
        else:
            table = _TEXTS[kind](source)
            labelled = {"labels": "label"} if "label" in table.columns else {}
            roles = {"ids": "id"} | labelled | roles
            text_columns = text_columns or ["text"]
        corpus, cells = _from_table(table, text_columns, roles, options)
    if len(corpus) == 0:
        raise ValueError(f"{source.path} holds no documents: check the file.")
    if kind not in ("jsonl", "parquet"):
        cells = {role: from_spelling(role, column) for role, column in cells.items()}
    metadata: dict[str, Column] = {**cells, **values}
    if "time" in metadata:
        metadata["time"] = times = as_time(metadata["time"], len(corpus), time_format)
        if "time" in cells and time_format is None:
            refuse_day_numbers(times)
    corpus = corpus.replace(**metadata) if metadata else corpus
    warn_of_look_alikes("labels", corpus.labels)
    warn_of_look_alikes("authors", corpus.authors)
    return corpus


def _from_table(
    table: Table, text: Sequence[object], roles: Mapping[str, object], options: Mapping[str, object]
) -> tuple[Corpus, Mapping[str, Sequence[object]]]:
    """The corpus of the text columns, and the cells of the others, in one pass."""
    parts = [find_column(table.columns, name, "text") for name in text]
    others = [find_column(table.columns, name, role) for role, name in roles.items()]
    parts = parts or [choose_text_column(table.columns, table.sample, taken=others)]
    cells: dict[str, list[object]] = {role: [] for role in roles}

    def text_cells() -> Iterator[Row]:
        for row in table.select(others + parts):
            for column, cell in zip(cells.values(), row, strict=False):
                column.append(cell)
            yield row[len(others) :]

    return Corpus._from_cells(text_cells(), **options), cells
