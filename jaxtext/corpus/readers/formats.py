"""Telling a file's format from its name or, failing that, its first lines."""

import re
from itertools import islice

from jaxtext.corpus.columns import TEXT_NAMES, canonical
from jaxtext.corpus.readers import binary, delimited, records
from jaxtext.corpus.readers.files import Source

TABLE_READERS = {
    "csv": delimited.read_delimited,
    "jsonl": records.read_records,
    "excel": binary.read_excel,
    "parquet": binary.read_parquet,
}
_SUFFIXES = {
    "csv": ["csv", "tsv", "tab", "psv"],
    "jsonl": ["jsonl", "ndjson", "json"],
    "excel": ["excel", "xlsx", "xlsm"],
    "parquet": ["parquet", "pq"],
    "uci": ["uci"],
    "mm": ["mm", "mtx", "matrixmarket"],
    "ldac": ["ldac", "blei"],
    "svmlight": ["svmlight", "libsvm", "svm"],
    "mallet": ["mallet"],
    "trec": ["trec"],
}
_BY_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes}
_BY_NAME = _BY_SUFFIX | {"text": "text", "txt": "text", "lines": "text"}
_UNREADABLE = {"xls", "ods", "numbers", "doc", "docx", "pdf", "rtf", "zip", "tar", "tgz", "mat"}
_PAIR = re.compile(r"\S+:[-+\d.eE]+")


def _by_content(source: Source, has_columns: bool) -> str:
    lines = [line for _, line in islice(source.filled_lines(), 20)]
    fields = [line.split() for line in lines]
    if not lines:
        return "text"
    if lines[0].lower().startswith("%%matrixmarket"):
        return "mm"
    if lines[0].startswith("<DOC>"):
        return "trec"
    if all(line.startswith('{"') and line.endswith("}") for line in lines):
        return "jsonl"
    if [len(row) for row in fields[:4]] == [1, 1, 1, 3] and "".join(lines[:3]).isdecimal():
        return "uci"
    fields = [row for row in fields if not row[0].startswith("#")]
    if any(row[2:] for row in fields) and all(_PAIR.fullmatch(f) for r in fields for f in r[1:]):
        return "ldac" if all(row[0] == str(len(row) - 1) for row in fields) else "svmlight"
    # Excel saves its tab-separated tables as .txt.
    names = set(map(canonical, lines[0].split("\t")))
    return "csv" if has_columns or (len(names) > 1 and names & TEXT_NAMES) else "text"


def resolve_format(source: Source, given: str | None, has_columns: bool) -> str:
    """The name of the reader to use."""
    if source.path.is_dir():
        return "folder"
    if given is not None:
        if (name := _BY_NAME.get(canonical(given).lstrip("."))) is None:
            choices = ", ".join([*_SUFFIXES, "text"])
            raise ValueError(f"format must be one of {choices} for a file, not {given!r}.")
        return name
    suffix = canonical(source.unpacked_path.suffix[1:])
    if suffix in _UNREADABLE:
        raise ValueError(
            f"jaxtext does not read .{suffix} files: unpack {source.path}, or save it as CSV, "
            ".xlsx or plain text."
        )
    return _BY_SUFFIX.get(suffix) or _by_content(source, has_columns)
