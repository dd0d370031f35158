"""Expressing new documents in a corpus's vocabulary, and appending them to it."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from jaxtext.corpus.fields import CorpusFields
from jaxtext.corpus.metadata import is_list
from jaxtext.corpus.text.dropped import Dropped, respelled
from jaxtext.corpus.text.lemmas import lemmatizer
from jaxtext.corpus.text.preprocess import each_text, tokenize
from jaxtext.corpus.text.tokens import Tokens, index_by_spelling, index_token_lists

CorpusT = TypeVar("CorpusT", bound=CorpusFields)


def as_corpus(corpus: CorpusT, new: object) -> CorpusT:
    """Texts, token lists or one string as an unpruned corpus, tokenised like ``corpus``."""
    if isinstance(new, str):
        new = [new]
    if not is_list(new) or hasattr(new, "columns") or hasattr(new, "tocsr"):
        raise ValueError(
            "New documents must be a Corpus, a list of texts or a list of token lists, not a "
            f"{type(new).__name__}: see Corpus.from_dataframe and Corpus.from_counts."
        )
    documents = list(new)
    if any(map(is_list, documents)):
        tokens = _as_lemmas(corpus, index_token_lists(documents))
        return type(corpus)(*tokens.translate(sorted(tokens.vocabulary)))
    texts = tuple(each_text(documents))
    return type(corpus)(*_tokenize_like(corpus, texts), texts=texts, tokenizer=corpus.tokenizer)


def _tokenize_like(corpus: CorpusFields, texts: tuple[str, ...]) -> Tokens:
    if corpus.tokenizer is None:
        return _comparable(corpus, index_by_spelling(texts, corpus.vocabulary))
    return tokenize(texts, corpus.tokenizer)


def retokenize(corpus: CorpusFields, new: CorpusFields) -> Tokens:
    """The rows of ``new``, which are sentences if it has them, before any pruning if possible."""
    rows = new if new.sentences is None else new.sentences
    if rows.texts is not None and new.tokenizer is not None and _has_every_text(new):
        ours = corpus.tokenizer
        # Where our tokeniser is unknown or was not loaded, the user's own is the best guess.
        if new.tokenizer.function is not None and (
            ours is None or (ours.function_name is not None and ours.function is None)
        ):
            ours = replace(ours or new.tokenizer, function=new.tokenizer.function)
            return tokenize(rows.texts, ours)
        return _tokenize_like(corpus, rows.texts)
    tokens = _comparable(corpus, Tokens(new.words, rows.offsets, new.vocabulary), counts=True)
    return _as_lemmas(corpus, tokens)


def _has_every_text(corpus: CorpusFields) -> bool:
    """Documents that were joined to others without their texts have empty ones."""
    rows = corpus if corpus.sentences is None else corpus.sentences
    return all(
        text or not n for text, n in zip(rows.texts or (), np.diff(rows.offsets), strict=True)
    )


def unpruned(corpus: CorpusFields, dropped: Dropped) -> Tokens | None:
    """Its rows with the words that were pruned, if its texts still give the rest as they are."""
    rows, tokenizer = corpus if corpus.sentences is None else corpus.sentences, corpus.tokenizer
    if rows.texts is None or tokenizer is None:
        return None
    if tokenizer.function_name is not None and tokenizer.function is None:
        return None
    whole = tokenize(rows.texts, tokenizer, dropped)
    kept = whole.translate(corpus.vocabulary)
    return whole if all(map(np.array_equal, kept[:2], (corpus.words, rows.offsets))) else None


def _as_lemmas(corpus: CorpusFields, new: Tokens) -> Tokens:
    """Ready-made tokens for a corpus of lemmas, where "networks" is found as "network"."""
    if corpus.tokenizer is None or corpus.tokenizer.lemmas is None:
        return new
    known, lemma = set(corpus.vocabulary), lemmatizer(corpus.tokenizer)
    return respelled(new, lambda word: word if word in known else lemma(word), {})


def _comparable(corpus: CorpusFields, new: Tokens, *, counts: bool = False) -> Tokens:
    """Refuse words where the other side has only column numbers, as none would match."""
    ours, theirs = corpus.vocabulary, new.vocabulary
    if ours and all(map(str.isdigit, ours)):
        if 2 * sum(map(str.isdigit, theirs)) < len(theirs):
            raise ValueError(
                "The fit knows its words only by number: give counts with the same columns and no "
                "vocabulary, or fit again with Corpus.from_counts(matrix, vocabulary)."
            )
    elif counts and all(map(str.isdigit, theirs)) and 2 * len({*theirs} & {*ours}) < len(theirs):
        raise ValueError(
            "These counts have no vocabulary, so their columns cannot be matched to the fit's "
            "words: name them, as in Corpus.from_counts(matrix, fit.vocabulary)."
        )
    return new


def with_tokens(
    new: CorpusT, tokens: Tokens, like: CorpusT, dropped: Dropped | None = None
) -> CorpusT:
    """``new`` with other tokens in its rows and other dropped words, and ``like``'s tokeniser."""
    sentences, offsets = new.sentences, tokens.offsets
    if sentences is not None:
        sentences, offsets = replace(sentences, offsets=offsets), offsets[sentences.doc_offsets]
    return replace(
        new,
        words=tokens.words,
        offsets=offsets,
        vocabulary=tokens.vocabulary,
        tokenizer=like.tokenizer,
        sentences=sentences,
        _dropped=dropped,
    )
