"""Wikispeedia: 539 whole articles on physics, chemistry, mathematics and IT, or every opening."""

import gzip
import json
from pathlib import Path

import numpy as np

import jaxtext as jt

SUBJECTS = ("Science.Physics", "Science.Chemistry", "Mathematics", "IT")


def read(data: Path) -> jt.Corpus:
    """Each article is labelled with its first category in the four subjects, as subject/field."""
    with gzip.open(data / "wikispeedia" / "science_math_it_full.jsonl.gz", "rt") as file:
        articles = [json.loads(line) for line in file]
    labels = []
    for article in articles:
        paths = (category.removeprefix("subject.") for category in article["categories"])
        path = next(path for path in paths if path.startswith(SUBJECTS))
        labels.append(path.removeprefix("Science.").replace(".", "/"))
    texts, titles = ([article[key] for article in articles] for key in ("text", "title"))
    return jt.Corpus.from_texts(texts, ids=titles, labels=labels)


def _openings(data: Path) -> list[dict]:
    with gzip.open(data / "wikispeedia" / "articles_first400.jsonl.gz", "rt") as file:
        return [json.loads(line) for line in file]


def every_subject(data: Path) -> dict[str, set[str]]:
    """The subjects of all of each article's categories, by its title."""
    return {a["title"]: {path.split(".")[1] for path in a["categories"]} for a in _openings(data)}


def read_all(data: Path) -> jt.Corpus:
    """The first 400 words of every article, labelled with its first category as subject/field."""
    articles = _openings(data)
    paths = ((article["categories"] or ["subject.None"])[0] for article in articles)
    labels = ["/".join(path.split(".")[1:3]) for path in paths]
    texts, titles = ([article[key] for article in articles] for key in ("text", "title"))
    return jt.Corpus.from_texts(texts, ids=titles, labels=labels)


def subjects(corpus: jt.Corpus) -> np.ndarray:
    return np.array([label.split("/")[0] for label in corpus.labels])


def token_lists(corpus: jt.Corpus) -> list[list[str]]:
    words = np.array(corpus.vocabulary, dtype=object)[corpus.words]
    return [list(tokens) for tokens in np.split(words, corpus.offsets[1:-1])]


def in_tomotopy(model, corpus: jt.Corpus):
    """A tomotopy model with the corpus added and its first assignments drawn."""
    for tokens in token_lists(corpus):
        model.add_doc(tokens)
    model.train(0, workers=1)
    return model
