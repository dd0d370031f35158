"""Keeping the vectors of several corpora in one space."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxtext.corpus.encode import CorpusT
from jaxtext.corpus.fields import CorpusFields
from jaxtext.corpus.meaning.embedding import Origin, as_embeddings
from jaxtext.corpus.meaning.encoders import Encoder, PathLike, are_alike, unit

_TEXTS_COMPARED, _MIN_COSINE = 8, 0.9


def _dimensions(corpus: CorpusFields) -> int:
    if corpus.embeddings is not None:
        return corpus.embeddings.shape[1]
    assert corpus._features is not None
    return len(corpus._features.projection.mean)


def check_comparable(corpus: CorpusFields, vectors: np.ndarray, origin: Origin | None) -> None:
    """Refuse vectors that, as far as can be told, another encoder made."""
    if (theirs := vectors.shape[1]) != (ours := _dimensions(corpus)):
        raise ValueError(
            f"These embeddings have {theirs:,} dimensions, but the earlier documents' have "
            f"{ours:,}: make them all with one encoder."
        )
    if origin and corpus._origin:
        is_foreign = not are_alike(origin.probe, corpus._origin.probe)
    else:
        is_foreign = bool(corpus._features and corpus._features.projection.is_foreign(vectors))
    if is_foreign:
        raise ValueError(
            "These embeddings come from another encoder than the earlier documents': make them "
            "all with one."
        )


def embedded_like(corpus: CorpusFields, new: CorpusT) -> CorpusT:
    """New documents with vectors that are comparable to the corpus's."""
    if new.embeddings is not None:
        check_comparable(corpus, new.embeddings, new._origin)
        return new
    if new._features and corpus._features and new._features[2:] == corpus._features[2:]:
        return new
    if corpus._origin is None or new.texts is None:
        raise ValueError(
            "The fit uses embeddings, so new documents need them too: give a corpus with "
            "replace(embeddings=...), or give texts and name the encoder with fit.with_encoder."
        )
    vectors = corpus._origin.embed(new.texts)
    return replace(new, embeddings=vectors, _origin=corpus._origin, _features=None)


def features_like(corpus: CorpusFields, new: CorpusFields) -> np.ndarray:
    """The features of new documents, by the corpus's projection."""
    new = new if new is corpus else embedded_like(corpus, new)
    if (new is corpus or new.embeddings is None) and new._features is not None:
        return new._features.values
    assert corpus._features is not None and new.embeddings is not None
    return corpus._features.projection.features(new.embeddings)


def cosines(corpus: CorpusFields, query: object) -> np.ndarray:
    """Of each document with a text or a vector: by their embeddings, or else their features."""
    if isinstance(query, str) and corpus._origin:
        vector = corpus._origin.embed([query])
    else:
        check_comparable(corpus, vector := as_embeddings(np.reshape(query, (1, -1)), 1), None)  # type: ignore[call-overload]
    if not vector.any():
        raise ValueError("The query is empty: give some words.")
    if (rows := corpus.embeddings) is None:
        assert corpus._features is not None
        rows, vector = corpus._features.values, corpus._features.projection.features(vector)
    return rows @ unit(vector)[0] / np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(1e-12)


def joined(parts: Sequence[CorpusFields]) -> dict[str, Any]:
    """The vectors of corpora end to end."""
    if not any(own := [part._has_vectors for part in parts]):
        return {}
    if not all(own):
        raise ValueError(
            "Only some of the corpora have embeddings: embed them all, or take them away with "
            "replace(embeddings=None)."
        )
    if reduced := next((part for part in parts if part.embeddings is None), None):
        assert reduced._features is not None
        values = np.concatenate([features_like(reduced, part) for part in parts])
        features = reduced._features._replace(values=values)
        return {"embeddings": None, "_origin": reduced._origin, "_features": features}
    first = next((part for part in parts if part._origin), parts[0])
    vectors = [np.asarray(embedded_like(first, part).embeddings) for part in parts]
    return {"embeddings": np.concatenate(vectors), "_origin": first._origin, "_features": None}


def with_encoder(corpus: CorpusT, encoder: Encoder | PathLike) -> CorpusT:
    """The corpus, knowing the encoder that made its vectors."""
    if not corpus._has_vectors:
        raise ValueError("This fit has no embeddings: fit one to corpus.embed(name).")
    origin = Origin.of(encoder)
    check_comparable(corpus, origin.probe[None], origin)
    if corpus._origin is None and corpus.texts is not None and corpus.embeddings is not None:
        # Another program may have cut long texts short.
        texts, filled = corpus.texts, np.flatnonzero(corpus._with_vector).tolist()
        rows = sorted(filled, key=lambda row: len(texts[row]))[:_TEXTS_COMPARED]
        ours, theirs = corpus.embeddings[rows], origin.embed([texts[row] for row in rows])
        if rows and np.median((unit(ours) * theirs).sum(1)) < _MIN_COSINE:
            raise ValueError(
                "This encoder does not give the fit's embeddings: name the one that did."
            )
    return replace(corpus, _origin=origin)
