"""Sentence embeddings, from a model of sentence-transformers or any object that makes them."""

import json
import os
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from jaxtext._extras import require
from jaxtext.corpus.sentences.places import Places
from jaxtext.storage import PathLike

_PROBE = "We measured how fast the cells grow."
_MIN_LIKENESS = 0.99
_LOADED: dict[str, "Encoder"] = {}


@runtime_checkable
class Encoder(Protocol):
    def encode(self, sentences: list[str], /) -> Any:
        """An array with a row for each sentence."""


@dataclass(frozen=True)
class UnsavedEncoder:
    """Stands in a loaded run for an encoder that was an object, as a file holds no code."""

    kind: str

    def encode(self, sentences: list[str], /) -> Any:
        raise ValueError(
            f"This run's encoder was a {self.kind} object, which is not saved: give it again, "
            "with fit.with_encoder(encoder)."
        )


def as_encoder(encoder: Encoder | PathLike) -> Encoder | str:
    if isinstance(encoder, str | os.PathLike) and os.fspath(encoder).strip():
        return os.fspath(encoder)
    if isinstance(encoder, str | bytes) or not isinstance(encoder, Encoder):
        raise ValueError(
            "encoder must be a model's name on the Hugging Face hub, a folder, or an object "
            f"with a method encode(sentences), not {encoder!r:.60}."
        )
    return encoder


def open_encoder(encoder: Encoder | PathLike, *, download: bool = False) -> Encoder:
    """The encoder itself. A name may come from a run file, so only a user's call may download."""
    name = as_encoder(encoder)
    if not isinstance(name, str):
        return name
    path = Path(name).expanduser()
    name = str(path.resolve()) if path.is_dir() else name
    if name not in _LOADED:
        library = require("sentence_transformers", "embeddings")
        try:
            _refuse_own_code(path / "modules.json")
            _LOADED[name] = library.SentenceTransformer(
                name, trust_remote_code=False, local_files_only=not download
            )
        except (OSError, ValueError) as error:
            advice = "check the name or the folder"
            if not download:
                advice = "fetch it, or name its folder, with fit.with_encoder(name)"
            cause = str(error).partition("\n")[0].rstrip(".")
            raise ValueError(
                f"The encoder {name!r} cannot be opened ({cause}): {advice}."
            ) from error
    return _LOADED[name]


def _refuse_own_code(listing: Path) -> None:
    """Some versions of sentence-transformers trust the code of any model in a folder."""
    modules = json.loads(listing.read_text("utf-8")) if listing.is_file() else []
    if not all(module["type"].startswith("sentence_transformers.") for module in modules):
        raise ValueError(
            "it brings its own code; to run that, load it yourself and give the object"
        )


def embed(encoder: Encoder, sentences: list[str]) -> np.ndarray:
    """Sentences x dimensions; rows have length 1, or 0."""
    vectors = np.asarray(encoder.encode(sentences), np.float32)
    if vectors.ndim != 2 or len(vectors) != len(sentences) or not np.isfinite(vectors).all():
        raise ValueError(
            f"The encoder must give a row of finite numbers for each of {len(sentences):,} "
            f"sentences, but gave an array of shape {vectors.shape}."
        )
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def probe(encoder: Encoder) -> np.ndarray:
    """One fixed sentence's embedding, by which a saved run knows its encoder again."""
    return embed(encoder, [_PROBE])[0]


def check_same(encoder: Encoder, expected: np.ndarray) -> None:
    found = probe(encoder)
    if found.shape != expected.shape or found @ expected < _MIN_LIKENESS * expected @ expected:
        raise ValueError(
            "This encoder's embeddings differ from those that the tagger was fitted to: give the "
            "same one, with fit.with_encoder, or fit again."
        )


def sentence_texts(places: Places, rows: np.ndarray) -> list[str]:
    """The texts of these sentences or, if they were not kept, their words."""
    texts, corpus = places.sentences.texts, places.corpus
    if texts is not None:
        return [texts[row] for row in rows]
    spans = list(pairwise(places.sentences.offsets))
    return [
        " ".join(corpus.vocabulary[w] for w in corpus.words[slice(*spans[row])]) for row in rows
    ]
