"""A subset, without what only the documents that it left out brought.

A subset keeps the vocabulary of the whole, so that its parts number their words alike. Files and
pages get the same numbers, with a marker in place of each word that no included document uses.
"""

from dataclasses import replace

from jaxtext.corpus.encode import CorpusT, unpruned
from jaxtext.corpus.fields import CorpusFields
from jaxtext.corpus.text.dropped import Dropped, DroppedWords, note
from jaxtext.corpus.text.lemmas import lemmatizer
from jaxtext.corpus.text.tokenizer import STOP_WORD, Tokenizer

_MARKER = "<excluded {}>"


def without_excluded(corpus: CorpusT) -> CorpusT:
    """The same tokens, with no word, phrase or level that only excluded documents have."""
    if corpus._parent_words is None:
        return corpus
    gone = corpus._parent_words - corpus._used_words
    vocabulary = [
        # A word that is named by its own number tells nothing.
        _MARKER.format(number) if word in gone and word != str(number) else word
        for number, word in enumerate(corpus.vocabulary)
    ]
    return replace(
        corpus,
        vocabulary=tuple(vocabulary),
        tokenizer=corpus.tokenizer and _with_phrases_among(corpus.tokenizer, corpus._used_words),
        _covariates={name: x.in_used_levels() for name, x in (corpus._covariates or {}).items()},
    )


def _with_phrases_among(tokenizer: Tokenizer, words: frozenset[str]) -> Tokenizer:
    spell = lemmatizer(tokenizer) if tokenizer.lemmas and tokenizer.phrases else str
    kept = (phrase for phrase in tokenizer.phrases if spell("_".join(phrase)) in words)
    return replace(tokenizer, phrases=tuple(kept))


def own_dropped(corpus: CorpusFields) -> DroppedWords:
    """The dropped words of these documents. A subset's list is still that of the whole."""
    listed = corpus._dropped or {}
    if corpus._parent_words is None or not listed:
        return listed
    dropped: Dropped = {}
    listed = dict(listed.items())
    if (whole := unpruned(corpus, dropped)) is None:
        return {word: entry for word, entry in listed.items() if entry[1] == STOP_WORD}
    for word, count in zip(whole.vocabulary, whole.word_counts().tolist(), strict=True):
        if word in listed and word not in corpus._used_words:
            note(dropped, word, count, listed[word][1])
    return dropped


def numbered_alike(own: CorpusFields, other: CorpusFields) -> bool:
    """Whether another corpus's tokens need no translation, as if both were parts of one split."""
    ours, theirs = own.tokenizer, other.tokenizer
    if own.vocabulary == other.vocabulary and ours == theirs:
        return True
    if ours and theirs and {*ours.phrases} <= {*theirs.phrases}:
        theirs = replace(theirs, phrases=ours.phrases)
    pairs = enumerate(zip(own.vocabulary, other.vocabulary, strict=True))
    return (
        ours == theirs
        and len(own.vocabulary) == len(other.vocabulary)
        and all(word in (same, _MARKER.format(number)) for number, (word, same) in pairs)
    )
