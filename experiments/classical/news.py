"""Labelled corpora: 20 Newsgroups and Reuters-21578, Wikipedia articles and BBC stories."""

import gzip
import json
from pathlib import Path

import numpy as np
from scipy import io

import jaxtext as jt

FILES = {
    "20 Newsgroups": "20newsgroups/20newsgroups.jsonl.gz",
    "Reuters": "reuters21578/modapte.jsonl.gz",
}


def read(data: Path, name: str, **options) -> tuple[jt.Corpus, np.ndarray]:
    """A whole corpus, and the mask of its standard training set."""
    with gzip.open(data / FILES[name], "rt", encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    corpus = jt.Corpus.from_texts(
        [record["text"] for record in records],
        labels=[record.get("label") or record["labels"] for record in records],
        **options,
    )
    return corpus, np.array([record["split"] == "train" for record in records])


def wikipedia(data: Path, **options) -> jt.Corpus:
    """The start of each article of Wikispeedia, labelled with its subjects."""
    with gzip.open(
        data / "wikispeedia" / "articles_first400.jsonl.gz", "rt", encoding="utf-8"
    ) as f:
        records = [json.loads(line) for line in f]
    subjects = [sorted({path.split(".")[1] for path in own["categories"]}) for own in records]
    return jt.Corpus.from_texts([own["text"] for own in records], labels=subjects, **options)


def bbc(data: Path, **options) -> jt.Corpus:
    """Stemmed counts, labelled with the section."""
    folder = data / "bbc_mtx"
    sections = np.array(["business", "entertainment", "politics", "sport", "tech"])
    labels = sections[np.loadtxt(folder / "bbc.classes", int, "%")[:, 1]]
    counts = io.mmread(folder / "bbc.mtx").T.astype(int)
    return jt.Corpus.from_counts(counts, labels=labels.tolist(), **options)
