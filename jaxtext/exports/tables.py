"""One table as a text file that is safe to open in a spreadsheet. Imports no JAX."""

import csv
import io
import json
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TypeAlias

import pandas as pd

from jaxtext import storage
from jaxtext._text import as_text
from jaxtext.storage import PathLike

_FORMATS = {".tsv": "tsv", ".tab": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".json", ".gz", ".zip", ".html"}
_CELLS_AT_ONCE = 2**18

Rows: TypeAlias = pd.DataFrame | Iterable[pd.DataFrame]


def table_format(path: PathLike) -> str:
    """The format that a path asks for: "csv", "tsv" or "jsonl"."""
    suffix = Path(path).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise ValueError(
            f"Tables are not written as {suffix}: end the name in .csv, .tsv or .jsonl."
        )
    return _FORMATS.get(suffix, "csv")


def write_table(
    frame: Rows, path_or_stream: PathLike | IO[str], *, overwrite: bool = False
) -> None:
    """Write a table in UTF-8, with its index unless that only counts the rows.

    In CSV and TSV, text that a spreadsheet would run as a formula gets a leading apostrophe.

    Args:
        frame: The table, or its rows as several tables with the same columns.
        path_or_stream: A text stream, which gets CSV, or a file, which appears whole or not at
            all. Its suffix chooses TSV or JSON Lines; otherwise it is CSV.
        overwrite: Whether an existing file may be replaced.
    """
    if not isinstance(path_or_stream, str | os.PathLike):
        for number, block in enumerate(_blocks(frame)):
            _write_delimited(block, path_or_stream, ",", number == 0)
        return
    form = table_format(path_or_stream)
    with storage.replacing(path_or_stream, overwrite) as file:
        stream = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        for number, block in enumerate(_blocks(frame)):
            if form == "jsonl":
                _write_json_lines(block, stream)
            else:
                _write_delimited(block, stream, "\t" if form == "tsv" else ",", number == 0)
        stream.detach()


def _blocks(rows: Rows) -> Iterator[pd.DataFrame]:
    for frame in [rows] if isinstance(rows, pd.DataFrame) else rows:
        step = max(_CELLS_AT_ONCE // max(frame.shape[1], 1), 1)
        for start in range(0, max(len(frame), 1), step):
            block = frame.iloc[start : start + step]
            if not (isinstance(frame.index, pd.RangeIndex) and frame.index.name is None):
                index = block.index.to_frame(index=False)
                block = pd.concat([index, block.reset_index(drop=True)], axis=1)
            yield block


def _write_delimited(frame: pd.DataFrame, stream: IO[str], separator: str, is_first: bool) -> None:
    header = [as_text(name) for name in frame.columns]
    frame, texts = frame.copy(deep=False), [header]
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            texts.append([as_text(cell) for cell in frame.iloc[:, place]])
            frame.isetitem(place, pd.Series(texts[-1], frame.index, dtype=object))
    # Before Python 3.13 the writer leaves a lone carriage return bare, where it starts a new row.
    has_returns = any(isinstance(cell, str) and "\r" in cell for cells in texts for cell in cells)
    quoting = csv.QUOTE_NONNUMERIC if has_returns else csv.QUOTE_MINIMAL
    frame.to_csv(
        stream,
        sep=separator,
        header=is_first and header,
        index=False,
        quoting=quoting,
        lineterminator="\n",
    )


def _json_value(cell: object) -> object:
    if isinstance(cell, float) and not math.isfinite(cell):
        return None if math.isnan(cell) else str(cell)
    return None if cell is pd.NA or cell is pd.NaT else cell


def _write_json_lines(frame: pd.DataFrame, stream: IO[str]) -> None:
    # pandas' own writer keeps 15 decimals, which turns a small probability into 0.
    for row in frame.rename(columns=str).to_dict("records"):
        cells = {name: _json_value(cell) for name, cell in row.items()}
        stream.write(json.dumps(cells, ensure_ascii=False, default=str) + "\n")
