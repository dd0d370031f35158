"""A file, a folder or a zip file as a series of tables."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from jaxtext.readers import folders, texts
from jaxtext.readers.documents import TEXT_OF
from jaxtext.readers.files import Source
from jaxtext.readers.formats import TABLE_READERS, resolve_format
from jaxtext.readers.known_records import TWEET_SIGNS
from jaxtext.readers.records import table_of_records
from jaxtext.readers.tables import Table, TableOptions

_TEXT_READERS = {"text": texts.read_lines, "mallet": texts.read_mallet, "trec": texts.read_trec}


class Batch(NamedTuple):
    """A file, its format, and a way to read its table from the top."""

    source: Source
    kind: str
    read: Callable[[], Table]

    @property
    def is_typed(self) -> bool:
        """Whether its cells tell numbers and gaps from text."""
        return self.kind in ("jsonl", "parquet", "arrow")


def _table(source: Source, kind: str, options: TableOptions) -> Table:
    def records() -> Iterator[object]:
        rows = TABLE_READERS[kind](source, options).select(range(len(table.columns)))
        return (dict(zip(table.columns, row, strict=True)) for row in rows)

    table = TABLE_READERS[kind](source, options)
    is_tweets = kind != "jsonl" and table.sample and TWEET_SIGNS.intersection(table.columns)
    return table_of_records(source, records) if is_tweets else table


def read_batches(
    source: Source, kind: str, format: str | None, options: TableOptions
) -> Iterator[Batch]:
    """The tables in order, not yet opened."""

    def in_folder(file: Source, kind: str) -> Table:
        return folders.with_partitions(_table(file, kind, options), file, source)

    files = folders.choose_files(source, format) if kind == "folder" else []
    if source.suffix == "zip" and len(files) == 1:
        source = files[0][0]
        kind = resolve_format(source, format, has_columns=bool(options.names))
    if kind in TABLE_READERS:
        yield Batch(source, kind, partial(_table, source, kind, options))
    elif kind in _TEXT_READERS:
        yield Batch(source, kind, partial(_TEXT_READERS[kind], source))
    elif kind in TEXT_OF:
        yield Batch(source, kind, partial(texts.read_documents, source, [source], kind))
    elif kind != "folder" or any(file.path.name.startswith("docword.") for file, _ in files):
        raise ValueError(f"{source.path} holds counts: name the file of counts itself, unzipped.")
    elif files[0][1] not in TABLE_READERS:
        chosen = [file for file, _ in files]
        yield Batch(source, kind, partial(texts.read_documents, source, chosen, files[0][1]))
    else:
        yield from (Batch(*pair, partial(in_folder, *pair)) for pair in files)
