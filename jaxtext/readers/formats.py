"""Telling a file's format from its name or, failing that, its first lines."""

import re
from collections.abc import Callable
from functools import partial
from itertools import islice

from jaxtext.corpus.columns import TEXT_NAMES, canonical
from jaxtext.readers import binary, delimited, news, records, tagged
from jaxtext.readers.documents import TEXT_OF, text_of
from jaxtext.readers.files import Source
from jaxtext.readers.references import Reference
from jaxtext.readers.statistical import read_labelled, read_r
from jaxtext.readers.tables import Table, TableOptions, table_of


def _read_news(source: Source, options: TableOptions) -> Table:
    kind = BY_SUFFIX.get(source.suffix, "text")
    if not news.is_news(text := text_of(source, kind if kind in TEXT_OF else "text")):
        raise ValueError(f"{source.path} is no English export of Nexis or Factiva: check it.")
    return news.read_news(text)


def _read_bibtex(source: Source, options: TableOptions) -> Table:
    from jaxtext.readers import bibtex  # Its libraries take a while to import.

    return table_of(Reference._fields, bibtex.references(source))


# For each kind of table, its reader, and the suffixes and other names that stand for it.
_TABLES: dict[str, tuple[Callable[[Source, TableOptions], Table], list[str]]] = {
    "csv": (delimited.read_delimited, ["csv", "tsv", "tab", "psv"]),
    "jsonl": (records.read_records, ["jsonl", "ndjson", "json"]),
    "excel": (binary.read_excel, ["excel", "xlsx", "xlsm"]),
    "parquet": (binary.read_parquet, ["parquet", "pq"]),
    "arrow": (binary.read_arrow, ["arrow", "feather"]),
    "stata": (partial(read_labelled, "read_dta", "a Stata file"), ["dta", "stata"]),
    "spss": (partial(read_labelled, "read_sav", "an SPSS file"), ["sav", "zsav", "spss"]),
    "r": (read_r, ["rds", "rda", "rdata"]),
    "news": (_read_news, ["nexis", "factiva"]),
    "ris": (tagged.read_tagged, ["ris"]),
    "nbib": (tagged.read_tagged, ["nbib", "medline", "pubmed"]),
    "wos": (tagged.read_tagged, ["wos", "ciw", "isi"]),
    "bibtex": (_read_bibtex, ["bib", "bibtex"]),
}
TABLE_READERS = {kind: reader for kind, (reader, _) in _TABLES.items()}
REFERENCE_FORMATS = "news", "ris", "nbib", "wos", "bibtex"
_SUFFIXES = {kind: suffixes for kind, (_, suffixes) in _TABLES.items()} | {
    "docx": ["docx"],
    "html": ["html", "htm"],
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
_BY_NAME |= {"r": "r", "news": "news", "word": "docx"}
_OFFICE = "save it as .{0} from its program, or with `soffice --headless --convert-to {0} FILE`"
# For each format that nothing reads, its name and a way to convert it.
UNREADABLE = {
    "doc": ("an old Word document", _OFFICE.format("docx")),
    "rtf": ("rich text", _OFFICE.format("docx")),
    "odt": ("an OpenDocument text", _OFFICE.format("docx")),
    "xls": ("an old Excel workbook", _OFFICE.format("xlsx")),
    "ods": ("an OpenDocument spreadsheet", _OFFICE.format("xlsx")),
    "numbers": ("a Numbers spreadsheet", "export it as .xlsx or CSV"),
    "sas7bdat": ("a SAS data set", "pass pandas.read_sas(FILE) to Corpus.from_dataframe"),
    "mat": ("a Matlab file", "pass a matrix of scipy.io.loadmat(FILE) to Corpus.from_counts"),
    **dict.fromkeys(["tar", "tgz"], ("a tar archive", "unpack it with `tar xf FILE`")),
}
_NEWS_SIGN = re.compile(r"\d+ of \d+ DOCUMENTS?|(?:WC\s+|Length:\s+)?[\d,.]+ words")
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
    if any(map(_NEWS_SIGN.fullmatch, lines)) and news.is_news(source.text()):
        return "news"
    return "bibtex" if _BIBTEX_ENTRY.search("\n".join(line[:200] for line in lines)) else None


def refined(source: Source, kind: str) -> str:
    """The format of a text, Word or HTML file, which may hold an export."""
    if kind == "text":
        return reference_format(source) or kind
    if kind in ("docx", "html"):
        source.parsed[kind] = text_of(source, kind)
    return "news" if news.is_news(source.parsed.get(kind, "")) else kind


def refusal(source: Source) -> ValueError:
    """For a file whose format is in ``UNREADABLE``."""
    name, remedy = UNREADABLE[source.suffix]
    return ValueError(f"{source.path} is {name}, which jaxtext does not read: {remedy}.")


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
    if source.suffix in UNREADABLE:
        raise refusal(source)
    kind = BY_SUFFIX.get(source.suffix)
    return refined(source, kind) if kind else _by_content(source, has_columns)
