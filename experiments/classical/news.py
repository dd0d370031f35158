"""20 Newsgroups and Reuters-21578, as corpora."""

import gzip
import json
from pathlib import Path

import numpy as np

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
