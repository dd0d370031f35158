"""Reading articles as sentences, from a file or a folder."""

import os
import re
from collections.abc import Mapping
from typing import Any

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.history import noted
from jaxtext.corpus.sentences.prose import Article, add_prose
from jaxtext.corpus.spelled import usual_spellings
from jaxtext.corpus.text.preprocess import Options
from jaxtext.readers.batches import read_batches
from jaxtext.readers.cells import from_spelling
from jaxtext.readers.documents import TEXT_OF
from jaxtext.readers.files import Source
from jaxtext.readers.formats import TABLE_READERS, resolve_format
from jaxtext.readers.sentences.data_set import is_data_set, read_data_set
from jaxtext.readers.sentences.rows import read_rows
from jaxtext.readers.tables import TableOptions

_HEADING = re.compile(r"### ?([^\s#]+)")


def read_sentences(
    path: str | os.PathLike[str],
    *,
    text: str | int | None = None,
    ids: str | int | None = None,
    labels: str | int | None = None,
    sections: str | int | None = None,
    domains: str | int | None = None,
    format: str | None = None,
    separator: str | None = None,
    sheet: str | int | None = None,
    subset: str | None = None,
    annotator: int | None = None,
    language: str = "en",
    encoding: str | None = None,
    **options: Any,
) -> Corpus:
    """Read articles as sentences, with whatever sections, labels and domains they have.

    Args:
        path: JSON Lines or a table, with a row for each article or each sentence; a file of
            prose, which is one article; a folder of such files, whose subfolders are domains; a
            file of labelled sentences, as in NICTA-PIBOSO and PubMed RCT;
            or the UCI Sentence Classification data set, as a folder or a zip file.
        text: A table's column of sentences or prose, by name or by number from 0. This and the
            next four are needed only for columns with unusual names.
        ids: The column that names each row's article.
        labels: The column of labels.
        sections: The column of sections.
        domains: The column of domains.
        format: csv, jsonl, excel, parquet or text; by default taken from the file's name.
        separator: The character between cells, if it is not found.
        sheet: The sheet of a workbook, by name or by number from 0.
        subset: Of the data set, "all" (the default), "unlabelled", "validity", "test", or
            "training": all but the test articles.
        annotator: Of that data set, one annotator's labels (1 to 3) instead of the majority's.
        language: The code of the language whose rules split prose into sentences.
        encoding: The files' encoding, if it is not found.
        **options: Those of ``Corpus.from_sentences``, such as ``stop_words`` and ``min_count``.
    """
    source = Source.at(path, encoding)
    Options.of(options)
    columns = {"text": text, "article": ids, "label": labels, "section": sections}
    columns = {k: v for k, v in (columns | {"domain": domains}).items() if v is not None}
    if is_data_set(source):
        _refuse_columns(source, columns)
        articles = list(read_data_set(source, subset or "all", annotator))
    elif (subset, annotator) != (None, None):
        raise ValueError(
            f"subset and annotator apply to the Sentence Classification data set, which "
            f"{source.path} is not: leave them out."
        )
    else:
        names = [str(name) for name in columns.values() if not str(name).isdecimal()]
        table = TableOptions(names, separator=separator, sheet=sheet)
        articles = _read(source, format, table, columns, language)
    if not any(article.texts for article in articles):
        raise ValueError(f"{source.path} holds no sentences: check the file.")
    origins = [article.domain for article in articles]
    corpus = Corpus.from_sentences(
        [article.texts for article in articles],
        [article.sections for article in articles],
        [article.labels for article in articles],
        origins if any(domain is not None for domain in origins) else None,
        [article.id for article in articles],
        **options,
    )
    given = {"text": text, "ids": ids, "labels": labels, "sections": sections, "domains": domains}
    given |= {"format": format, "separator": separator, "sheet": sheet, "encoding": encoding}
    given |= {"subset": subset, "annotator": annotator, "language": language}
    asked = {name: value for name, value in given.items() if value is not None}
    return noted(corpus, None, "read_sentences", {"path": path, **asked, **options})


def _refuse_columns(source: Source, columns: Mapping[str, object]) -> None:
    if columns:
        name = next(iter(columns.values()))
        raise ValueError(f"{source.path} is not a table and has no column {name!r}: leave it out.")


def _unify_labels(articles: list[Article], typed: bool) -> list[Article]:
    """Give labels that differ only in case their commonest spelling; in text cells, 3.0 is 3."""
    spellings = usual_spellings(label for article in articles for label in article.labels)
    names = list(spellings.values())
    usual = dict(zip(spellings, names if typed else from_spelling("ids", names), strict=True))
    for article in articles:
        article.labels = [usual[x] if isinstance(x, str) else x for x in article.labels]
    return articles


def _read(
    source: Source,
    format: str | None,
    options: TableOptions,
    columns: Mapping[str, object],
    language: str,
) -> list[Article]:
    kind = resolve_format(source, format, bool(columns) or options.separator is not None)
    if kind == "text" or kind not in (*TABLE_READERS, "folder", *TEXT_OF):
        _refuse_columns(source, columns)
        return _unify_labels(_in_text(Article(source.path.name), source.text(), language), False)
    articles, typed = [], True
    for batch in read_batches(source, kind, format, options):
        typed &= batch.is_typed
        if batch.kind in TABLE_READERS:
            articles += read_rows(batch.read(), columns, language)
        else:
            _refuse_columns(source, columns)
            for name, text, domain in batch.read().select([0, 1, 2]):
                articles += _in_text(Article(name, domain), str(text), language)
    return _unify_labels(articles, typed)


def _in_text(article: Article, text: str, language: str) -> list[Article]:
    """The article with this prose, or else the abstracts of a file like NICTA's or PubMed RCT's.

    Those have ``###id`` above each abstract, and a label, a tab and a sentence on each line.
    """
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) < 2 or not _HEADING.fullmatch(lines[0].strip()) or "\t" not in lines[1]:
        return [add_prose(article, text, language)]
    articles: list[Article] = []
    for line in lines:
        if heading := _HEADING.fullmatch(line.strip()):
            articles.append(Article(heading[1]))
        else:
            label, sentence = line.split("\t", 1) if "\t" in line else ("", line)
            articles[-1].add(sentence, "abstract", label.strip() or None)
    return articles
