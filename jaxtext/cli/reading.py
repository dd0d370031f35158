"""The options on how to read a file of documents, and the reading that they ask for."""

from functools import partial
from pathlib import Path
from typing import Any

import jaxtext
from jaxtext.cli import options

_reading = partial(options.option, panel="Reading the file")
_column = partial(_reading, str, metavar="COLUMN")
_words = partial(options.option, panel="Choosing the words")
_COVARIATES_HELP = "Other columns to keep, for formulas. Part them by commas, or repeat this."
_READ_HELP = "Any other argument of read_corpus, such as max_words=5000. May be repeated."

_COLUMNS = {
    "text": _column("The column that holds the text."),
    "ids": _column("The column of document ids."),
    "authors": _column("The column of authors."),
    "labels": _column("The column of labels."),
    "time": _column("The column of years or dates."),
    "covariates": _reading(list[str], _COVARIATES_HELP, metavar="COLUMNS"),
}
_FILE = {
    "format": _reading(str, "The file's format, if its name does not say."),
    "vocabulary": _reading(Path, "For a file of counts, its list of words."),
    "passages": _reading(
        int, "Cut long texts into passages of about this many words.", metavar="N"
    ),
    "workers": _reading(int, "Processes that read a large file; one for each core.", metavar="N"),
    "read": _reading(list[str], _READ_HELP, "--read", metavar="NAME=VALUE"),
}
# New documents are read as a fit's own were, so only a new fit has these.
FOR_FITTING = {
    "min_count": _words(int, "Drop words that occur fewer times than this."),
    "stop_words": _words(str, "A language, a file with a word a line, or 'none'."),
    "phrases": _words(bool, "Join collocations such as new_york.", "--phrases"),
    "lemmas": _words(bool, "Put words in their dictionary forms.", "--lemmas"),
    "tokenized": _words(bool, "Take words between spaces as they are.", "--tokenized"),
    "drop_copyright": _words(bool, "Leave out copyright lines.", "--drop-copyright"),
    "drop_duplicates": _reading(bool, "Read a repeated text once.", "--drop-duplicates"),
}


def file_options(*columns: str) -> dict[str, Any]:
    """The options on the file, and on these of its columns or else on all."""
    return {name: _COLUMNS[name] for name in columns or _COLUMNS} | _FILE


def read_file(
    file: Path,
    given: options.Arguments,
    formula: str | None = None,
    *,
    by_sentence: bool = False,
    is_new: bool = False,
) -> "jaxtext.Corpus":
    """Read as the options ask, keeping a formula's columns. New documents are not pruned."""
    from jaxtext.readers.read import read_corpus, read_new_documents

    arguments = dict(given)
    if columns := options.names(",".join(arguments.pop("covariates", ()))):
        arguments["covariates"] = columns
    if arguments.pop("tokenized", False):
        arguments["tokenizer"] = "whitespace"
    if "stop_words" in arguments:
        arguments["stop_words"] = _stop_words(arguments["stop_words"])
    arguments.update(options.settings(arguments.pop("read", None)))
    if formula is not None:
        from jaxtext.analysis.regression.design import columns_of

        kept = list(arguments.get("covariates", ()))
        roles = [role for role in ("time", "labels") if role in arguments]
        arguments["covariates"] = kept + columns_of(formula, kept + roles) or None
    if not by_sentence:
        return options.call(read_new_documents if is_new else read_corpus, file, **arguments)
    arguments.pop("workers", None)  # Files of sentences are small.
    for name in "authors", "time", "covariates", "vocabulary", "passages", "drop_duplicates":
        if name in arguments:
            flag = name.replace("_", "-")
            raise ValueError(f"--{flag} does not apply to sentence roles: leave it out.")
    return options.call(jaxtext.read_sentences, file, **arguments)


def _stop_words(choice: str) -> str | list[str]:
    from jaxtext.readers.files import Source

    if Path(choice).is_file():
        lines = Source(Path(choice)).filled_lines()
        return [word for _, line in lines for word in line.replace(",", " ").split()]
    if Path(choice).suffix:
        raise FileNotFoundError(f"There is no file {choice} of stop words: check the path.")
    return choice
