"""The data files of Stata, SPSS and R, through the ``files`` extra."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from jaxtext._extras import require
from jaxtext.corpus.columns import find_column, listing
from jaxtext.corpus.limits import check_size
from jaxtext.corpus.metadata import is_frame, is_missing
from jaxtext.readers.binary import reading
from jaxtext.readers.files import Source
from jaxtext.readers.tables import Table, TableOptions, table_of

if TYPE_CHECKING:
    import pandas as pd


def _table(frame: "pd.DataFrame") -> Table:
    check_size(documents=len(frame))
    rows = frame.astype(object).itertuples(index=False, name=None)
    cells = ([None if is_missing(cell) else cell for cell in row] for row in rows)
    return table_of(list(map(str, frame.columns)), cells)


def read_labelled(reader: str, kind: str, source: Source, options: TableOptions) -> Table:
    """By this function of pyreadstat. A value that has a label is read as that label."""
    pyreadstat, file = require("pyreadstat", "files"), source.unpacked()
    with reading(source, kind):
        frame, _ = getattr(pyreadstat, reader)(
            file, apply_value_formats=True, formats_as_category=False, encoding=source.encoding
        )
    return _table(frame)


def read_r(source: Source, options: TableOptions) -> Table:
    """The data frame in an .rds file, or the only or the chosen one in a workspace."""
    import pandas as pd

    rdata, file = require("rdata", "files"), source.unpacked()
    classes = rdata.conversion.DEFAULT_CLASS_MAP | {
        "Date": lambda days, _: pd.to_datetime(days, unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
    }
    with reading(source, "R data"):
        data = file.read_bytes() if isinstance(file, Path) else file.read()
        read = rdata.read_rds if source.suffix == "rds" else rdata.read_rda
        found = read(io.BytesIO(data), constructor_dict=classes, default_encoding="utf-8")
    objects = found if isinstance(found, dict) else {"": found}
    frames = {str(name): value for name, value in objects.items() if is_frame(value)}
    if not (names := list(frames)):
        raise ValueError(f"{source.path} holds no data frame: save one, with saveRDS(frame, file).")
    if len(names) > 1 and options.records is None:
        raise ValueError(
            f"{source.path} has the data frames {listing(names)}: choose one with records=."
        )
    chosen = 0 if options.records is None else find_column(names, options.records, "records")
    return _table(frames[names[chosen]])
