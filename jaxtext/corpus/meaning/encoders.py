"""Embeddings of texts, from a model of sentence-transformers or any object that makes them."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from jaxtext._extras import require

PathLike = str | os.PathLike[str]

_PROBE = "We measured how fast the cells grow."
_MIN_LIKENESS = 0.99
# For the marks round a text, any prompt, and a word that a cut has parted.
_SPARE_TOKENS = 8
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


class Pretrained:
    """A model of sentence-transformers, which alone would ignore all but the start of a text."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def encode(self, sentences: list[str], /) -> np.ndarray:
        """Each text's mean over the pieces that fit the model, weighted by their lengths."""
        pieces = [self._pieces(text) for text in sentences]
        flat = [piece for own in pieces for piece in own]
        vectors = unit(np.asarray(self.model.encode(flat, show_progress_bar=False), np.float32))
        weights = np.array([len(piece) + 1 for piece in flat], np.float32)[:, None]
        return np.add.reduceat(weights * vectors, np.cumsum([0, *map(len, pieces[:-1])]))

    def _pieces(self, text: str) -> list[str]:
        room = (getattr(self.model, "max_seq_length", None) or math.inf) - _SPARE_TOKENS
        if len(text.encode(errors="replace")) <= room:
            return [text]
        tokens = self.model.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        count = math.ceil(len(tokens) / room)
        cuts = (tokens[len(tokens) * piece // count][0] for piece in range(1, count))
        return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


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
        return Pretrained(name) if hasattr(name, "max_seq_length") else name
    path = Path(name).expanduser()
    name = str(path.resolve()) if path.is_dir() else name
    if name not in _LOADED:
        library = require("sentence_transformers", "embeddings")
        try:
            _refuse_own_code(path / "modules.json")
            _LOADED[name] = Pretrained(
                library.SentenceTransformer(
                    name, trust_remote_code=False, local_files_only=not download
                )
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


def embed(encoder: Encoder, texts: Sequence[str]) -> np.ndarray:
    """Texts x dimensions; rows have length 1, or 0."""
    vectors = np.asarray(encoder.encode(list(texts)), np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise ValueError(
            f"The encoder must give a row of finite numbers for each of {len(texts):,} "
            f"texts, but gave an array of shape {vectors.shape}."
        )
    return unit(vectors)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def probe(encoder: Encoder) -> np.ndarray:
    """One fixed sentence's embedding, by which a saved run knows its encoder again."""
    return embed(encoder, [_PROBE])[0]


def are_alike(found: np.ndarray, expected: np.ndarray) -> bool:
    """Whether two probes came from one encoder."""
    return found.shape == expected.shape and found @ expected >= _MIN_LIKENESS * expected @ expected


def check_same(encoder: Encoder, expected: np.ndarray) -> None:
    if not are_alike(probe(encoder), expected):
        raise ValueError(
            "This encoder's embeddings differ from those that the model was fitted to: give the "
            "same one, with fit.with_encoder, or fit again."
        )


def to_setting(encoder: Encoder | str) -> str | dict[str, str]:
    """What a run file holds of an encoder."""
    if isinstance(encoder, str):
        return encoder
    return {"kind": encoder.kind if isinstance(encoder, UnsavedEncoder) else type(encoder).__name__}


def from_setting(saved: Any) -> Encoder | str:
    return UnsavedEncoder(**saved) if isinstance(saved, dict) else as_encoder(saved)
