"""A file, a folder or a zip file as a series of tables."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxtext.corpus.readers import folders, texts
from jaxtext.corpus.readers.files import Source
from jaxtext.corpus.readers.formats import TABLE_READERS, resolve_format
from jaxtext.corpus.readers.known_records import TWEET_SIGNS
from jaxtext.corpus.readers.records import table_of_records
from jaxtext.corpus.readers.tables import Table, TableOptions

_TEXT_READERS = {
    "text": texts.read_lines,
    "mallet": texts.read_mallet,
    "trec": texts.read_trec,
    "pdf": lambda source: texts.read_documents(source, [source]),
}


class Batch(NamedTuple):
    """A table, and the file and format that it came from."""

    source: Source
    kind: str
    table: Table

    @property
    def is_typed(self) -> bool:
        """Whether its cells tell numbers and gaps from text."""
        return self.kind in ("jsonl", "parquet")


def _table(source: Source, kind: str, options: TableOptions) -> Table:
    table = TABLE_READERS[kind](source, options)
    if kind != "jsonl" and table.sample and TWEET_SIGNS.intersection(table.columns):
        rows = table.select(range(len(table.columns)))
        records = (dict(zip(table.columns, row, strict=True)) for row in rows)
        return table_of_records(source, records, options._replace(names=[]))
    return table


def read_batches(
    source: Source, kind: str, format: str | None, options: TableOptions
) -> Iterator[Batch]:
    """The tables in order, each opened when the one before has been read."""
    files = folders.choose_files(source, format) if kind == "folder" else []
    if source.suffix == "zip" and len(files) == 1:
        source = files[0][0]
        kind = resolve_format(source, format, has_columns=bool(options.names))
    if kind in TABLE_READERS:
        yield Batch(source, kind, _table(source, kind, options))
    elif kind in _TEXT_READERS:
        yield Batch(source, kind, _TEXT_READERS[kind](source))
    elif kind != "folder" or any(file.path.name.startswith("docword.") for file, _ in files):
        raise ValueError(f"{source.path} holds counts: name the file of counts itself, unzipped.")
    elif files[0][1] not in TABLE_READERS:
        yield Batch(source, kind, texts.read_documents(source, [file for file, _ in files]))
    else:
        for file, kind in files:
            table = folders.with_partitions(_table(file, kind, options), file, source)
            yield Batch(file, kind, table)
