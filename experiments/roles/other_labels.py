"""Further labels for RoleTagger: the headings over NIPS sentences, and roles in abstracts."""

import gzip
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import jaxtext as jt
from jaxtext.models.roles.cues.schemes import SCHEMES

_HEADINGS = {
    "abstract": "abstract",
    "introduction": "introduction",
    "conclusion": "conclusions?|discussion|summary",
    "thanks": "acknowledge?ments?",
    "references": "references",
}
_SENTENCES_EACH = 8


def abstracts(folder: Path, sample: str) -> tuple[jt.Corpus, jt.Corpus]:
    """All the abstracts of a field's unlabelled articles, and a model-labelled sample."""
    field, texts = sample.removesuffix("-tuning"), {}
    for file in sorted((folder / "unlabeled_articles" / f"{field}_unlabeled").glob("*.txt")):
        text = file.read_bytes().decode(errors="replace").partition("### introduction")[0]
        # Some lines have a carriage return inside them.
        lines = (" ".join(line.split()) for line in text.split("\n"))
        texts[file.name] = [line for line in lines if line and not line.startswith("###")]
    roles = {role[0].upper(): role for role in SCHEMES["abstract"]}
    rows = map(str.split, Path(__file__).with_name("abstract_roles.txt").read_text().splitlines())
    labels = {row[1]: [roles[letter] for letter in row[2]] for row in rows if row[:1] == [sample]}
    return (
        jt.Corpus.from_sentences(list(filter(None, texts.values()))),
        jt.Corpus.from_sentences([texts[name] for name in labels], labels=list(labels.values())),
    )


def _parts(text: str) -> Iterator[tuple[str, list[str]]]:
    """The first sentences under each heading that the paper has."""
    starts = {}
    for name, pattern in _HEADINGS.items():
        if match := re.search(rf"^[\d. ]*(?:{pattern})[.: ]*$", text, re.IGNORECASE | re.MULTILINE):
            starts[name] = match.span()
    for name, (_, start) in starts.items():
        stop = min([first for first, _ in starts.values() if first > start] + [start + 3000])
        prose = " ".join(text[start:stop].replace("- \n", "").split())
        yield name, re.split(r"(?<=[a-z)\]]{2}\.) (?=[A-Z\[])", prose)[:_SENTENCES_EACH]


def papers(data: Path, count: int, shuffled: bool) -> tuple[list[list[str]], list[list[str]]]:
    """Sentences and their labels, for papers in a fixed random order."""
    with gzip.open(data / "nips" / "nips.jsonl.gz", "rt", encoding="utf-8") as file:
        lines = file.readlines()
    rng, texts, labels = np.random.default_rng(0), [], []
    parts = (dict(_parts(json.loads(lines[n])["text"])) for n in rng.permutation(len(lines)))
    for found in itertools.islice((found for found in parts if len(found) >= 4), count):
        rows = [(sentence, name) for name, sentences in found.items() for sentence in sentences]
        order = rng.permutation(len(rows)) if shuffled else range(len(rows))
        texts.append([rows[n][0] for n in order])
        labels.append([rows[n][1] for n in order])
    return texts, labels


def split(
    texts: list[list[str]], labels: list[list[str]], num_labelled: int, num_scored: int
) -> tuple[jt.Corpus, jt.Corpus]:
    """A training corpus whose first papers are labelled, and the last papers, to be scored."""
    known = labels[:num_labelled] + [None] * (len(texts) - num_scored - num_labelled)
    return (
        jt.Corpus.from_sentences(texts[:-num_scored], labels=known),
        jt.Corpus.from_sentences(texts[-num_scored:], labels=labels[-num_scored:]),
    )
