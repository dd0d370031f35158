"""Several corpora as one."""

import warnings
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import reduce
from itertools import chain

import numpy as np

from jaxtext.corpus.covariates import Covariate, join_columns, join_covariates
from jaxtext.corpus.dropped import FORM_OF, join_dropped
from jaxtext.corpus.encode import CorpusT
from jaxtext.corpus.limits import check_size
from jaxtext.corpus.sentence_index import Sentences
from jaxtext.corpus.tokenizer import Tokenizer
from jaxtext.corpus.tokens import offsets_of

_NOTABLE_LOSS = 0.02


def concatenate(parts: Sequence[CorpusT]) -> CorpusT:
    """The documents of all; words new to the first go at the end of its vocabulary."""
    sentences = [part.sentences for part in parts if part.sentences is not None]
    if 0 < len(sentences) < len(parts):
        raise ValueError("Only one corpus has sentences: make both with Corpus.from_sentences.")
    sizes = [len(part) for part in parts]
    check_size(tokens=sum(len(part.words) for part in parts), documents=sum(sizes))
    index: dict[str, int] = {}
    numbers = [[index.setdefault(word, len(index)) for word in part.vocabulary] for part in parts]
    words = [np.array(n, np.int32)[part.words] for n, part in zip(numbers, parts, strict=True)]
    times = [None if part.time is None else Covariate(part.time) for part in parts]

    def joined(name: str, gap: object) -> tuple | None:
        columns = [getattr(part, name) for part in parts]
        filled = (column or (gap,) * size for column, size in zip(columns, sizes, strict=True))
        return tuple(chain(*filled)) if any(columns) else None

    is_numbered = all(part.ids == tuple(range(len(part))) for part in parts)
    return replace(
        parts[0],
        words=np.concatenate(words),
        offsets=offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        vocabulary=tuple(index),
        ids=tuple(range(sum(sizes)) if is_numbered else chain(*(part.ids for part in parts))),
        authors=joined("authors", ()),
        labels=joined("labels", None),
        time=join_columns("time", times, sizes).values if any(times) else None,
        texts=None if any(part.texts is None for part in parts) else joined("texts", ""),
        sentences=reduce(Sentences._concatenate, sentences) if sentences else None,
        _covariates=join_covariates([part._covariates for part in parts], sizes),
        _dropped=join_dropped(part._dropped for part in parts),
    )


def check_alike(parts: Sequence[CorpusT], whole: CorpusT) -> None:
    """Point out differences of preparation, which a model would take for differences of subject."""
    if len({all(map(str.isdigit, part.vocabulary)) for part in parts if part.vocabulary}) > 1:
        raise ValueError(
            "One corpus knows its words only by number, so they match none of another's: name "
            "them, as in Corpus.from_counts(matrix, vocabulary)."
        )
    tokenizers = [part.tokenizer for part in parts if part.tokenizer is not None]
    differing = [
        field.name
        for field in fields(Tokenizer)
        if field.compare and len({getattr(tokenizer, field.name) for tokenizer in tokenizers}) > 1
    ]
    known = set(whole.vocabulary)
    lost = sum(
        count
        for word, (count, reason) in (whole._dropped or {}).items()
        if word in known and not reason.startswith(FORM_OF)
    )
    messages = []
    if differing:
        messages.append(
            f"The corpora were tokenised with different {', '.join(differing)}, and new texts will "
            "follow the first: read them with the same options."
        )
    elif lost > _NOTABLE_LOSS * len(whole.words):
        messages.append(
            f"{lost:,} tokens were dropped from one corpus though another kept their words: make "
            "each with min_count=1, and prune after joining them."
        )
    if whole.texts is None and any(part.texts for part in parts):
        messages.append("Some of the corpora hold no raw texts, so the joined one holds none.")
    for message in messages:
        warnings.warn(message, stacklevel=3)
