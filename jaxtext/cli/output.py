"""Printing tables and notices, and writing tables and plots."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from jaxtext._text import printable

if TYPE_CHECKING:
    from pandas import DataFrame

    from jaxtext.exports.tables import Rows

_MAX_ROWS = 1000
_PLOT_SUFFIXES = ".png", ".svg", ".pdf"
# The library's messages name its arguments.
_FLAGS = [
    (r"overwrite=True \(--overwrite on the command line\)", "--overwrite"),
    (r"(header|encoding|sheet|time_format|transposed)=", r"--read \1="),
    (r"(author_separator|records|zero_based)=", r"--read \1="),
    (r"drop_(copyright|duplicates)=True", r"--drop-\1"),
    (
        r"(text|ids|authors|labels|time|format|vocabulary|graph|effects|covariates|cluster)=(?=[\s,.:]|$)",
        r"--\1",
    ),
    (r"read_corpus\(path, covariates=\[(.*)\]\)", r"jaxtext fit --covariates \1"),
    (r"num_(topics|chains|sweeps)\b", r"--\1"),
    (r"(min|stop|burn|cue|add)_(count|words|in|topics)(?=[\s,.:]|$)", r"--\1-\2"),
    (r"(per|max)_(paper|load)(?= to | must )", r"--\1-\2"),
    (r'unlabelled="use"', "--unlabelled use"),
    (r"workers=1", "--workers 1"),
    (r"guard=False", "--set guard=false"),
    (r"allow_coauthors=True", "--allow-coauthors"),
    (r"(start|quotations)=[\"'](\w+)[\"']", r"--\1 \2"),
    (r"corpus\.passages\((\d+)\)", r"--passages \1"),
    (r"fit\.resume\(\)", "jaxtext resume"),
]


def _printable(value: object) -> str:
    return printable(f"{value:.3f}" if isinstance(value, float) else str(value))


def in_flags(message: object) -> str:
    """A message of the library, with its arguments spelled as the command line's options."""
    text = str(message)
    for pattern, flag in _FLAGS:
        text = re.sub(rf"(?<![^\s(]){pattern}", flag, text)
    return text


def notice(message: str) -> None:
    """One line for the person, apart from the results on standard output."""
    print(_printable(message), file=sys.stderr)


def write_or_print(rows: "Rows", out: Path | None, overwrite: bool) -> None:
    """Write a table to a file, or as CSV to standard output, which may be a terminal."""
    import pandas as pd

    from jaxtext.exports.tables import write_table

    def safe(cell: object) -> object:
        return printable(cell) if isinstance(cell, str) else cell

    def escaped(table: "DataFrame") -> "DataFrame":
        table = table.rename(index=safe, columns=safe)
        for place in (place for place, kind in enumerate(table.dtypes) if kind.kind in "OU"):
            table.isetitem(place, table.iloc[:, place].astype(object).map(safe))
        return table

    if out:
        write_table(rows, out, overwrite=overwrite)
        notice(f"Wrote {out}")
    else:
        write_table(map(escaped, [rows] if isinstance(rows, pd.DataFrame) else rows), sys.stdout)


def show(table: "DataFrame") -> None:
    """Print a DataFrame in aligned columns, with text on the left and no cell cut short."""
    shown = table.head(_MAX_ROWS).reset_index(allow_duplicates=True)
    columns = []
    for name, values in shown.items():
        cells = [_printable(cell) for cell in (name, *values)]
        width = max(map(len, cells))
        align = str.rjust if values.dtype.kind in "iuf" else str.ljust
        columns.append([align(cell, width) for cell in cells])
    for row in zip(*columns, strict=True):
        print("  ".join(row).rstrip())
    if len(table) > _MAX_ROWS:
        print(f"... and {len(table) - _MAX_ROWS:,} more rows")


def check_plot(path: Path | None) -> None:
    """Refuse, before any work, a name that gives no format of image."""
    if path and path.suffix.lower() not in _PLOT_SUFFIXES:
        raise ValueError(f"--plot must end in one of {', '.join(_PLOT_SUFFIXES)}.")


@contextmanager
def saving_plot(path: Path, overwrite: bool) -> Iterator[None]:
    """Save the figure that is made within, with no window opened for it."""
    from matplotlib import pyplot

    from jaxtext import storage

    pyplot.switch_backend("agg")
    yield
    with storage.replacing(path, overwrite) as file:
        pyplot.gcf().savefig(file, format=path.suffix[1:].lower(), dpi=150)
    pyplot.close()
    notice(f"Wrote {path}")
