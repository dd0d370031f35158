"""Several corpora as one."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from itertools import chain

import numpy as np

from jaxtext._warnings import warn
from jaxtext.corpus import lazy, passages
from jaxtext.corpus.covariates import Covariate, join_columns, join_covariates
from jaxtext.corpus.encode import CorpusT, unpruned, with_tokens
from jaxtext.corpus.history import noted
from jaxtext.corpus.limits import check_size
from jaxtext.corpus.meaning import matching
from jaxtext.corpus.metadata import Label
from jaxtext.corpus.sentence_index import Sentences
from jaxtext.corpus.text.dropped import (
    DELIBERATE,
    FORM_OF,
    PRUNED,
    DroppedWords,
    Pruning,
    join_dropped,
)
from jaxtext.corpus.text.tokenizer import Tokenizer
from jaxtext.corpus.text.tokens import Tokens, Vocabulary, offsets_of

_NOTABLE_LOSS = 0.02


def concatenate(parts: Sequence[CorpusT]) -> CorpusT:
    """The documents of all; words new to the first go at the end of its vocabulary."""
    sentences = [part.sentences for part in parts if part.sentences is not None]
    if 0 < len(sentences) < len(parts):
        raise ValueError("Only one corpus has sentences: make both with Corpus.from_sentences.")
    sizes = [len(part) for part in parts]
    check_size(tokens=sum(len(part.words) for part in parts), documents=sum(sizes), streamed=True)
    tokens = _together(parts, tuple(dict.fromkeys(chain(*(part.vocabulary for part in parts)))))
    times = [None if part.time is None else Covariate(part.time) for part in parts]
    parents = [part._parent_words for part in parts if part._parent_words is not None]
    ids = _joined_ids(parts)
    whole = replace(
        parts[0],
        **tokens._asdict(),
        ids=ids,
        **passages.joined(parts, ids),
        **matching.joined(parts),
        authors=_joined([part.authors for part in parts], sizes, gap=()),
        labels=_joined([part.labels for part in parts], sizes, gap=None),
        time=join_columns("time", times, sizes).values if any(times) else None,
        texts=_joined([part.texts for part in parts], sizes, gap=""),
        sentences=_joined_sentences(sentences, sizes) if sentences else None,
        _covariates=join_covariates([part._covariates for part in parts], sizes),
        _dropped=join_dropped(part._dropped for part in parts),
        _parent_words=frozenset().union(*parents) if parents else None,
    )
    return noted(whole, parts[0], "concat", None)


def _together(parts: Sequence[CorpusT], words: Sequence[str]) -> Tokens:
    vocabulary = Vocabulary(words)
    blocks = (block for part in parts for block in part._tokens.translate(vocabulary).blocks())
    return Tokens.joined(blocks, vocabulary)


def _joined(
    columns: Sequence[Sequence | None], sizes: Iterable[int], gap: object
) -> Sequence | None:
    """Columns end to end, with gaps in place of one that is absent."""
    filled: list[Sequence] = [
        column or (gap,) * size for column, size in zip(columns, sizes, strict=True)
    ]
    if any(isinstance(column, lazy.Lazy) for column in columns):
        return lazy.joined([(lazy.Strings if gap == "" else lazy.Coded).of(x) for x in filled])
    return tuple(chain(*filled)) if any(columns) else None


def _joined_offsets(parts: Iterable[np.ndarray]) -> np.ndarray:
    return offsets_of(np.concatenate([np.diff(offsets) for offsets in parts]))


def _joined_sentences(parts: Sequence[Sentences], num_documents: Sequence[int]) -> Sentences:
    return Sentences(
        _joined_offsets(part.offsets for part in parts),
        _joined_offsets(part.doc_offsets for part in parts),
        tuple(chain(*(part.sections for part in parts))),
        tuple(chain(*(part.labels for part in parts))),
        _joined([part.texts for part in parts], map(len, parts), gap=""),
        _joined([part.domains for part in parts], num_documents, gap=None),
    )


def _joined_ids(parts: Sequence[CorpusT]) -> Sequence[Label | None]:
    """Row numbers that would repeat earlier ids go on from the largest of those."""
    ids = list(parts[0].ids)
    for part in parts[1:]:
        numbers = {name for name in ids if isinstance(name, int)}
        clashes = part.ids == tuple(range(len(part))) and not numbers.isdisjoint(part.ids)
        ids += range(max(numbers) + 1, max(numbers) + 1 + len(part)) if clashes else part.ids
    return lazy.packed(ids) if isinstance(parts[0].ids, lazy.Lazy) else tuple(ids)


def objections(
    parts: Sequence[CorpusT], words: Sequence[str], limits: Pruning, listed: DroppedWords
) -> dict[str, str]:
    """Why each word may not join a vocabulary, or nothing if it may.

    It must meet the limits in all the unpruned parts together, and not be ``listed`` as a word
    that was removed on purpose.
    """
    reasons = dict(zip(words, limits.reasons(_together(parts, words)), strict=True))
    return reasons | {w: why for w, (_, why) in listed.items() if why in DELIBERATE}


def with_shared_words(parts: Sequence[CorpusT]) -> Sequence[CorpusT]:
    """The parts with the words that any kept, or that pass their limits in all of them together.

    That takes their texts, and one tokeniser.
    """
    limits = [part._pruning or Pruning() for part in parts]
    pruned = (why for part in parts for _, why in (part._dropped or {}).values() if why in PRUNED)
    if len({p.vocabulary for p in parts}) == 1 and any(p._parent_words for p in parts):
        return parts  # The parts of one split.
    if len({part.tokenizer for part in parts}) > 1 or not any(pruned):
        return parts
    wholes = [with_tokens(part, tokens) for part in parts if (tokens := unpruned(part))]
    if len(wholes) < len(parts):
        return parts
    pruning = limits[0]._replace(min_count=max(own.min_count for own in limits))
    words = sorted(set().union(*(whole.vocabulary for whole in wholes)))
    reasons = objections(wholes, words, pruning, join_dropped(part._dropped for part in parts))
    passing = (word for word in words if not reasons[word])
    vocabulary = list(dict.fromkeys(chain(*(part.vocabulary for part in parts), passing)))
    kept, shared = set(vocabulary), []
    for whole in wholes:
        dropped = {w: entry for w, entry in (whole._dropped or {}).items() if w not in kept}
        shared.append(with_tokens(whole, whole._row_tokens.translate(vocabulary), _dropped=dropped))
    return shared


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
    if differing:
        warn(
            f"The corpora were tokenised with different {', '.join(differing)}, and new texts will "
            "follow the first: read them with the same options."
        )
    elif lost > _NOTABLE_LOSS * len(whole.words):
        warn(
            f"{lost:,} tokens were dropped from one corpus though another kept their words: keep "
            "their texts, or make each with min_count=1 and prune after joining them."
        )
