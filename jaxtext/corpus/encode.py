"""Expressing new documents in a corpus's vocabulary, and appending them to it."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from jaxtext.corpus.covariates import Covariate, join_columns, join_covariates
from jaxtext.corpus.fields import CorpusFields
from jaxtext.corpus.metadata import is_list
from jaxtext.corpus.preprocess import each_text, tokenize
from jaxtext.corpus.sentence_index import join
from jaxtext.corpus.tokens import Tokens, index_by_spelling, index_token_lists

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
        tokens = index_token_lists(documents)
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
    if rows.texts is not None and new.tokenizer is not None:
        ours = corpus.tokenizer
        # Where our tokeniser is unknown or was not loaded, the user's own is the best guess.
        if new.tokenizer.function is not None and (
            ours is None or (ours.function_name is not None and ours.function is None)
        ):
            ours = replace(ours or new.tokenizer, function=new.tokenizer.function)
            return tokenize(rows.texts, ours)
        return _tokenize_like(corpus, rows.texts)
    return _comparable(corpus, Tokens(new.words, rows.offsets, new.vocabulary), counts=True)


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


def with_tokens(new: CorpusT, tokens: Tokens, like: CorpusT) -> CorpusT:
    """``new`` with other tokens in its rows, and the tokeniser of ``like``."""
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
    )


def concatenate(first: CorpusT, second: CorpusT) -> CorpusT:
    """The documents of both; words new to ``first`` go at the end of its vocabulary."""
    if (first.sentences is None) != (second.sentences is None):
        raise ValueError("Only one corpus has sentences: make both with Corpus.from_sentences.")
    vocabulary = tuple(dict.fromkeys(first.vocabulary + second.vocabulary))
    added = Tokens(second.words, second.offsets, second.vocabulary).translate(vocabulary)
    sizes = len(first), len(second)
    times = [None if c.time is None else Covariate(c.time) for c in (first, second)]
    numbered = all(corpus.ids == tuple(range(len(corpus))) for corpus in (first, second))
    return replace(
        first,
        words=np.concatenate([first.words, added.words]),
        offsets=np.concatenate([first.offsets, len(first.words) + added.offsets[1:]]),
        vocabulary=vocabulary,
        ids=tuple(range(sum(sizes))) if numbered else first.ids + second.ids,
        authors=join(first.authors, second.authors, sizes, gap=()),
        labels=join(first.labels, second.labels, sizes, gap=None),
        time=join_columns("time", times, sizes).values if any(times) else None,
        _covariates=join_covariates([first._covariates, second._covariates], sizes),
        texts=None if first.texts is None or second.texts is None else first.texts + second.texts,
        sentences=None
        if first.sentences is None or second.sentences is None
        else first.sentences._concatenate(second.sentences),
    )
