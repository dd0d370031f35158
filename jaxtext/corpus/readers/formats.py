"""Telling a file's format from its name or, failing that, its first lines."""

import re
from itertools import islice

from jaxtext.corpus.columns import TEXT_NAMES, canonical
from jaxtext.corpus.readers import bibtex, binary, delimited, records, tagged
from jaxtext.corpus.readers.files import Source

_REFERENCE_READERS = {
    "ris": tagged.read_tagged,
    "nbib": tagged.read_tagged,
    "wos": tagged.read_tagged,
    "bibtex": bibtex.read_bibtex,
}
REFERENCE_FORMATS = tuple(_REFERENCE_READERS)
TABLE_READERS = _REFERENCE_READERS | {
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
    "ris": ["ris"],
    "nbib": ["nbib", "medline", "pubmed"],
    "wos": ["wos", "ciw", "isi"],
    "bibtex": ["bib", "bibtex"],
    "pdf": ["pdf"],
    "uci": ["uci"],
    "mm": ["mm", "mtx", "matrixmarket"],
    "ldac": ["ldac", "blei"],
    "svmlight": ["svmlight", "libsvm", "svm"],
    "mallet": ["mallet"],
    "trec": ["trec"],
}
BY_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes}
_BY_NAME = BY_SUFFIX | dict.fromkeys(["text", "txt", "lines"], "text")
_BY_NAME |= dict.fromkeys(["csl", "openalex"], "jsonl")
_UNREADABLE = {"xls", "ods", "numbers", "doc", "docx", "rtf", "tar", "tgz", "mat"}
_PAIR = re.compile(r"\S+:[-+\d.eE]+")
_TITLE_TAG = re.compile(r"(?:TI|T1|AU|A1|AB|N2|DP|ER)\b")
_BIBTEX_ENTRY = re.compile(r"^@\w+ ?\{[^,\n]*,\s*[\w-]+\s*=", re.MULTILINE)
_JSON_OPENING = re.compile(r"(?:window\.YTD\.[\w.]+ = )?(?:\[\s*)?\{\s*\"[^\"\n]*\"\s*:")
# EndNote's and RefWorks's own tags, and XML, would be read as a document on each line.
_OTHER_EXPORT = re.compile(r"%0 [A-Z]|RT (?:Journal|Book|Conference)|<\?xml")


def reference_format(source: Source) -> str | None:
    """The bibliographic format that the first lines show, if any."""
    lines = [line for _, line in islice(source.filled_lines(), tagged.HEAD_LINES)]
    if (found := tagged.find_dialect(lines)) and any(map(_TITLE_TAG.match, lines)):
        return found[0].split()[-1]
    if tagged.table_separator(lines):
        return "wos"
    return "bibtex" if _BIBTEX_ENTRY.search("\n".join(line[:200] for line in lines)) else None


def _by_content(source: Source, has_columns: bool) -> str:
    lines = [line for _, line in islice(source.filled_lines(), 20)]
    fields = [line.split() for line in lines]
    if not lines:
        return "text"
    if lines[0].lower().startswith("%%matrixmarket"):
        return "mm"
    if lines[0].startswith("<DOC>"):
        return "trec"
    if _JSON_OPENING.match("\n".join(line[:200] for line in lines)):
        return "jsonl"
    if found := reference_format(source):
        return found
    if _OTHER_EXPORT.match(lines[0]):
        raise ValueError(
            f"{source.path} is XML or a tagged export that jaxtext does not read: export it as "
            "RIS or CSV, or pass format='text' if each line is a document."
        )
    if [len(row) for row in fields[:4]] == [1, 1, 1, 3] and "".join(lines[:3]).isdecimal():
        return "uci"
    fields = [row for row in fields if not row[0].startswith("#")]
    if any(row[2:] for row in fields) and all(_PAIR.fullmatch(f) for r in fields for f in r[1:]):
        return "ldac" if all(row[0] == str(len(row) - 1) for row in fields) else "svmlight"
    # Excel saves its tab-separated tables as .txt.
    names = set(map(canonical, lines[0].split("\t")))
    return "csv" if has_columns or (len(names) > 1 and names & TEXT_NAMES) else "text"


def named_format(given: str) -> str:
    """The format that a user means."""
    if (name := _BY_NAME.get(canonical(given).lstrip("."))) is None:
        choices = ", ".join([*_SUFFIXES, "text"])
        raise ValueError(f"format must be one of {choices} for a file, not {given!r}.")
    return name


def resolve_format(source: Source, given: str | None, has_columns: bool) -> str:
    """The name of the reader to use."""
    if source.path.is_dir() or source.suffix == "zip":
        return "folder"
    if given is not None:
        return named_format(given)
    if source.suffix in _UNREADABLE:
        raise ValueError(
            f"jaxtext does not read .{source.suffix} files: unpack {source.path}, or save it as "
            "CSV, .xlsx or plain text."
        )
    return BY_SUFFIX.get(source.suffix) or _by_content(source, has_columns)
