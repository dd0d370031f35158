"""A sheet of documents for people to code, and reading it back."""

import difflib
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from jaxtext._checks import check_count
from jaxtext._warnings import warn
from jaxtext.corpus.columns import canonical, listing
from jaxtext.corpus.corpus import Corpus, document_words
from jaxtext.corpus.metadata import as_pandas
from jaxtext.models.core.capabilities import needs
from jaxtext.models.core.generation import generator
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.readers.small_tables import cell_text, read_grid
from jaxtext.storage import PathLike

Sheet: TypeAlias = pd.DataFrame | PathLike

# A cell of Excel's holds 32,767.
_MAX_CHARACTERS = 32_000
_MAX_CODES, _HEADER_ROWS = 1000, 50
_RARE, _ALIKE = 5, 0.8


class Codes(NamedTuple):
    """The coded documents' rows, their chances of being drawn, and rows x ``names`` of 0 or 1."""

    rows: np.ndarray
    probabilities: np.ndarray
    names: list[str]
    values: np.ndarray


def _key(cell: object) -> str:
    """An id as a spreadsheet may give it back, without leading zeros or with ".0"."""
    return re.sub(r"^0*(\d+?)(\.0)?$", r"\1", cell_text(cell))


def _ids(corpus: Corpus) -> list[object]:
    if len(set(map(_key, corpus.ids)) - {""}) == len(corpus):
        return list(corpus.ids)
    return [f"row {row}" for row in range(len(corpus))]


def coding_sample(fit: TopicFit, n: int = 400, *, seed: int = 0) -> pd.DataFrame:
    """A random sample of the training documents, for people to read and code.

    The columns are ``id``, ``text`` and ``probability``, the chance of being drawn. Every document
    with words has the same chance and the order is random, so nothing shows the model's answer. Add
    a column ``code``, with ``;`` between several codes, and give the sheet to ``coded_effects``.
    Where ids repeat, the sheet has row numbers instead.
    """
    check_count("n", n)
    corpus = needs(fit, TopicFit, "coding_sample", "topics").corpus
    usable = np.flatnonzero(fit._topics.kept_tokens)
    if n > len(usable):
        raise ValueError(f"Only {len(usable):,} documents have words: draw at most that many.")
    rows, ids = generator(seed).choice(usable, n, replace=False), _ids(corpus)
    if corpus.texts is None:
        warn("The fit has no texts, so the sheet has only the counted words: look texts up by id.")
    texts = [
        corpus.texts[row]
        if corpus.texts
        else " ".join(corpus.vocabulary[w] for w in document_words(corpus, row))
        for row in rows
    ]
    if long := sum(len(text) > _MAX_CHARACTERS for text in texts):
        warn(
            f"{long:,} texts are too long for a spreadsheet's cell, and were cut: fit to passages."
        )
    columns = {"id": [ids[row] for row in rows], "text": [text[:_MAX_CHARACTERS] for text in texts]}
    return pd.DataFrame(columns | {"probability": n / len(usable)})


def _cells(sheet: Sheet) -> list[list[str]]:
    """Each row's id, probability and code, without the empty rows."""
    if isinstance(sheet, str | os.PathLike):
        grid = read_grid(Path(sheet))
    else:
        frame = pd.DataFrame(as_pandas(sheet))
        frame = frame.reset_index() if frame.index.name == "id" else frame
        grid = [list(frame), *frame.to_numpy(object).tolist()]
    wanted = ["id", "probability", "code"]
    for number, row in enumerate(grid[:_HEADER_ROWS]):
        header = [canonical(cell).removesuffix("s") for cell in row]
        if all(header.count(name) == 1 for name in wanted):
            places = list(map(header.index, wanted))
            rows = ([cell_text(own[place]) for place in places] for own in grid[number + 1 :])
            return [own for own in rows if any(own) and own != [cell_text(row[p]) for p in places]]
    raise ValueError(
        f"The sheet needs one column each named id, probability and code, not {listing(grid[0])}: "
        "add your codes to what coding_sample gave."
    )


def read_codes(corpus: Corpus, sheet: Sheet) -> Codes:
    """The filled rows. Blank ones and likely slips are named, and faults refused."""
    places, cells = {_key(own): row for row, own in enumerate(_ids(corpus))}, _cells(sheet)
    ids = [own[0] for own in cells]
    if unknown := [own for own in ids if _key(own) not in places]:
        raise ValueError(
            f"The fit has no documents with the ids {listing(unknown)}: mend those rows."
        )
    if twice := [own for own, count in Counter(map(_key, ids)).items() if count > 1]:
        raise ValueError(f"The sheet has several rows for {listing(twice)}: keep one for each.")
    chances = np.array([_probability(own[1]) for own in cells])
    if bad := [own for own, chance in zip(ids, chances, strict=True) if not 0 < chance <= 1]:
        raise ValueError(f"The probabilities of {listing(bad)} are not from 0 to 1: restore them.")
    given = [[" ".join(x.split()) for x in own[2].split(";") if x.strip()] for own in cells]
    given = [[re.sub(r"^(\d+)\.0$", r"\1", code) for code in own] for own in given]
    if not (filled := np.array(list(map(bool, given)), bool)).any():
        raise ValueError("No row of the sheet has a code: fill in its column code.")
    if blank := [own for own, codes in zip(ids, given, strict=True) if not codes]:
        warn(
            f"{len(blank):,} rows have no code, and are taken to be skipped at random: "
            f"{listing(blank)}. If no code fits a text, give it one such as 'other'."
        )
    counts, spellings = Counter(code for own in given for code in own), dict[str, str]()
    for code, _ in counts.most_common():
        spellings.setdefault(code.casefold(), code)
    if len(spellings) > _MAX_CODES:
        raise ValueError(f"The sheet has {len(spellings):,} codes: use at most {_MAX_CODES:,}.")
    keys = sorted(spellings)
    values = np.array([np.isin(keys, [code.casefold() for code in own]) for own in given if own])
    rows = np.array([places[_key(own)] for own in ids])[filled]
    codes = Codes(rows, chances[filled], [spellings[key] for key in keys], values.astype(float))
    _warn_of_slips(codes, np.array(ids, object)[filled])
    return codes


def _probability(text: str) -> float:
    with suppress(ValueError):
        return float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    return np.nan


def _warn_of_slips(codes: Codes, ids: np.ndarray) -> None:
    """A code that is spelt nearly as a far commoner one, with the same digits."""
    counts = dict(zip(codes.names, codes.values.sum(0), strict=True))
    for name, column in zip(codes.names, codes.values.T, strict=True):
        digits = re.findall(r"\d+", name)
        others = [
            x
            for x, n in counts.items()
            if n >= _RARE * counts[name] and re.findall(r"\d+", x) == digits
        ]
        for other in difflib.get_close_matches(name, others, 1, _ALIKE):
            warn(
                f"The code {name!r}, given to {listing(ids[column > 0].tolist())}, may be "
                f"{other!r} misspelt. It counts as a code of its own until you mend it."
            )
