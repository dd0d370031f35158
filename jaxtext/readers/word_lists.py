"""Reading lists of cue words or keywords from a file or a folder."""

import json
import os
import re
from collections.abc import Iterator
from itertools import islice

from jaxtext.corpus.columns import canonical, find_column
from jaxtext.corpus.spelled import usual_spellings
from jaxtext.readers.delimited import read_delimited
from jaxtext.readers.files import Source
from jaxtext.readers.tables import TableOptions

_SEPARATOR = re.compile(r"[,;\t]")
_MAX_TITLE_LINES = 10
_TITLES = (
    {"label", "labels", "role", "roles", "topic", "topics", "name"},
    {"cue", "cues", "cueword", "cuewords", "word", "words", "phrase", "phrases"}
    | {"keyword", "keywords"},
)


def _items(line: str) -> list[str]:
    return [item for cell in _SEPARATOR.split(line) if (item := cell.strip().strip('"'))]


def _table_rows(source: Source) -> Iterator[tuple[str, list[str]]]:
    """The rows of a table whose header names a column of labels and one of cues, if it is one."""
    for _, line in islice(source.filled_lines(), _MAX_TITLE_LINES):
        cells = [canonical(cell.strip(' "')) for cell in re.split(r"[,;\t|]", line)]
        names = [next((cell for cell in cells if cell in known), "") for known in _TITLES]
        if all(names):
            table = read_delimited(source, TableOptions(names, header=True))
            for label, cell in table.select([find_column(table.columns, n, n) for n in names]):
                if not (name := str(label or "").strip()):
                    raise ValueError(f"The word {cell!r} in {source.path} has no label: give one.")
                yield name, _items(str(cell or ""))
            return


def _listed_rows(source: Source) -> Iterator[tuple[str, list[str]]]:
    lines = (row for row in source.filled_lines() if not row[1].startswith(("#", "```")))
    for position, (number, line) in enumerate(row for row in lines if _items(row[1])):
        if not re.search(r"[:,;\t]", line):
            raise source.refusal(number, "names no label: write 'label: word, word'")
        label, *listed = _items(re.sub(r"^([^,;\t:]*):", r"\1,", line)) or [""]
        if position or canonical(label) not in _TITLES[0]:
            yield label, listed


def read_word_lists(path: str | os.PathLike[str]) -> dict[str, list[str]]:
    """Read words and phrases, by label. The caller checks what a JSON file held.

    Args:
        path: A folder with a file ``LABEL.txt`` for each label, a JSON object of lists, or a
            file whose lines are ``label: cue, cue`` or ``label,cue``.
    """
    source = Source.at(path)
    path = source.path
    cues: dict[str, list[str]] = {}
    if path.is_dir():
        for file in sorted(path.glob("[!.]*.[tT][xX][tT]")):
            if canonical(file.stem) != "stopwords":
                lines = Source(file).filled_lines()
                cues[file.stem] = [cue for _, line in lines for cue in _items(line)]
    elif (text := "".join(source.lines())).lstrip().startswith(("{", "[")):
        try:
            cues = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path} is not valid JSON ({error}): correct it.") from None
    else:
        rows = list(_table_rows(source)) or list(_listed_rows(source))
        usual = usual_spellings(label for label, _ in rows)
        for label, listed in rows:
            cues.setdefault(usual[label], []).extend(listed)
    if not cues:
        raise ValueError(f"{path} holds no cue words: give a list for each label.")
    return cues
