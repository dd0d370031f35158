"""The documents in the rows of a table, and their metadata in a DataFrame's columns."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from jaxtext.corpus.columns import announce, choose_text_column, find_column
from jaxtext.corpus.covariates import check_distinct
from jaxtext.corpus.inverted import uninverted
from jaxtext.corpus.metadata import as_pandas, is_frame, is_list, is_missing, plain
from jaxtext.corpus.text.boilerplate import is_placeholder


def read_frame(
    frame: Any, text: object, named: Mapping[str, object], covariates: Any
) -> tuple[Iterable[Iterable[object]], dict[str, Any]]:
    """Each row's cells of text, and the metadata, from the arguments of ``from_dataframe``."""
    import pandas as pd

    frame, covariates = as_pandas(frame), as_pandas(covariates)
    if not is_frame(frame):
        raise TypeError(
            "from_dataframe needs a table of pandas, polars, Arrow or Hugging Face, not a "
            f"{type(frame).__name__}: for a list of texts use from_texts."
        )

    def column(name: object, role: str) -> pd.Series:
        if isinstance(name := as_pandas(name), pd.Series):
            return _by_index(name, frame.index)
        if name is None:
            return frame.index if role == "ids" else None
        if isinstance(name, pd.Index | np.ndarray | list):
            return name
        return frame.iloc[:, find_column(list(frame.columns), name, role)]

    metadata = {role: column(name, role) for role, name in named.items()}
    if not (covariates is None or hasattr(covariates, "items")):
        names = covariates if is_list(covariates) else [covariates]
        kept = [column(name, "covariates") for name in names]
        check_distinct([series.name for series in kept])
        covariates = {series.name: series for series in kept}
    metadata["covariates"] = _by_index(covariates, frame.index)
    if text is None:
        sample = frame.iloc[:: len(frame) // 1000 + 1].to_numpy(object).tolist()
        text = frame.columns[choose_text_column(list(frame.columns), sample)]
        announce("the table", {"text": [text]})
    parts = [column(name, "text") for name in (text if isinstance(text, list) else [text])]
    return zip(*parts, strict=True), metadata


def _by_index(values: Any, index: Any) -> Any:
    """A pandas table or Series in the order of a table's index, if it has those labels.

    One that only counts its rows is in that order already.
    """
    if not hasattr(values, "iloc") or list(values.index) == list(range(len(values))):
        return values
    is_labelled = values.index.is_unique and index.isin(values.index).all()
    return values.loc[index] if is_labelled else values


def is_gap(cell: object) -> bool:
    """Whether a cell of text is empty, missing or a placeholder."""
    return (cell == "" or is_placeholder(cell)) if isinstance(cell, str) else is_missing(cell)


def documents_of(
    rows: Iterable[Iterable[object]], first: int = 0, is_tokenized: bool | None = None
) -> tuple[bool | None, Iterator[Any]]:
    """Whether a table's text cells hold token lists, and each row's cells as one document.

    The answer is None if all are empty. ``first`` rows came before, which may have settled it.
    """
    filled = ([uninverted(cell) for cell in cells if not is_gap(cell)] for cells in rows)
    head = []
    for cells in filled:
        head.append(cells)
        if cells:
            break
    if is_tokenized is None and head and head[-1]:
        is_tokenized = any(map(is_list, head[-1]))

    def document(row: int, cells: list[object]) -> str | Iterable[object]:
        if len(cells) == 1 and type(cells[0]) is str and not is_tokenized:
            return cells[0]
        for cell in cells:
            if is_list(cell) != is_tokenized:
                raise ValueError(
                    f"The text of document {row} is {cell!r:.40}, but the column must hold only "
                    "strings or only lists of tokens."
                )
        if is_tokenized:
            return chain(*filter(is_list, cells))
        return "\n\n".join(str(plain(cell)) for cell in cells)

    return is_tokenized, (
        document(row, cells) for row, cells in enumerate(chain(head, filled), first)
    )
