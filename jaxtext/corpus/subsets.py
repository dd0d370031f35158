"""Some of the documents of a corpus."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from jaxtext.corpus.encode import CorpusT
from jaxtext.corpus.history import noted
from jaxtext.corpus.lazy import Rows, pick, rows_of
from jaxtext.corpus.limits import check_size
from jaxtext.corpus.rows import take_rows


def subset(corpus: CorpusT, rows: ArrayLike | slice) -> CorpusT:
    """The chosen rows. A slice of a large corpus shares its files, and costs only its own size."""
    chosen: Rows
    if isinstance(rows, slice):
        chosen = rows_of(rows, len(corpus))
    else:
        rows = np.atleast_1d(rows)
        if rows.ndim != 1:
            raise IndexError("Index a corpus by row numbers, a slice or a flat mask.")
        chosen = np.arange(len(corpus))[rows if rows.size else rows.astype(int)]
        check_size(
            tokens=(corpus.offsets[chosen + 1] - corpus.offsets[chosen]).sum(), streamed=True
        )
    words, offsets = take_rows(corpus.words, corpus.offsets, chosen)
    # Features are made anew where they can be, so that they owe nothing to other documents.
    features = corpus._features if corpus.embeddings is None else None
    part = replace(
        corpus,
        _parent_words=corpus._words_of_the_whole,
        words=words,
        offsets=offsets,
        time=None if corpus.time is None else corpus.time[chosen],
        sentences=None if corpus.sentences is None else corpus.sentences._take(chosen),
        ids=pick(corpus.ids, chosen),
        authors=corpus.authors and pick(corpus.authors, chosen),
        labels=corpus.labels and pick(corpus.labels, chosen),
        texts=corpus.texts and pick(corpus.texts, chosen),
        parents=corpus.parents and pick(corpus.parents, chosen),
        places=corpus.places and pick(corpus.places, chosen),
        embeddings=None if corpus.embeddings is None else corpus.embeddings[chosen],
        _features=features and features._replace(values=features.values[chosen]),
        _covariates={name: c.take(chosen) for name, c in (corpus._covariates or {}).items()},
    )
    if isinstance(rows, slice):
        return noted(part, corpus, "slice", {"rows": [rows.start, rows.stop, rows.step]})
    return noted(part, corpus, "subset", None)
