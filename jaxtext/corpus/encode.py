"""Expressing new documents in a corpus's vocabulary, and appending them to it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from jaxtext.corpus.fields import CorpusFields
from jaxtext.corpus.metadata import is_list
from jaxtext.corpus.rows import everywhere
from jaxtext.corpus.text.dropped import Dropped, respelled
from jaxtext.corpus.text.indexing import index_by_spelling, index_token_lists
from jaxtext.corpus.text.lemmas import lemmatizer
from jaxtext.corpus.text.preprocess import each_text, tokenize
from jaxtext.corpus.text.tokenizer import Tokenizer
from jaxtext.corpus.text.tokens import Tokens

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
        return type(corpus)(*_as_lemmas(corpus, index_token_lists(documents)).in_order())
    texts = tuple(each_text(documents))
    return type(corpus)(*_tokenize_like(corpus, texts), texts=texts, tokenizer=corpus.tokenizer)


def _tokenize_like(corpus: CorpusFields, texts: Sequence[str]) -> Tokens:
    if corpus.tokenizer is None:
        return _comparable(corpus, index_by_spelling(texts, corpus.vocabulary))
    return tokenize(texts, corpus.tokenizer)


def retokenize(corpus: CorpusFields, new: CorpusFields) -> Tokens:
    """The rows of ``new``, which are sentences if it has them, before any pruning if possible."""
    texts, ours, theirs = new._rows.texts, corpus.tokenizer, new.tokenizer
    if texts is None or theirs is None or _lacks_some_texts(new):
        return _as_lemmas(corpus, _comparable(corpus, new._row_tokens, counts=True))
    # Where our tokeniser is unknown or was not loaded, the user's own is the best guess.
    if theirs.function is not None and (ours is None or _lacks_its_function(ours)):
        return tokenize(texts, replace(ours or theirs, function=theirs.function))
    return _tokenize_like(corpus, texts)


def _lacks_some_texts(corpus: CorpusFields) -> bool:
    """Documents that were joined to others without their texts have empty ones."""
    rows = zip(corpus._rows.texts or (), np.diff(corpus._rows.offsets), strict=True)
    return any(length and not text for text, length in rows)


def _lacks_its_function(tokenizer: Tokenizer) -> bool:
    return tokenizer.function_name is not None and tokenizer.function is None


def unpruned(corpus: CorpusFields, dropped: Dropped | None = None) -> Tokens | None:
    """Its rows with the words that were pruned, if its texts still give the rest as they are."""
    texts, tokenizer = corpus._rows.texts, corpus.tokenizer
    if texts is None or tokenizer is None or _lacks_its_function(tokenizer):
        return None
    whole = tokenize(texts, tokenizer, dropped)
    kept = whole.translate(corpus.vocabulary)
    is_same = np.array_equal(kept.offsets, corpus._rows.offsets)
    return whole if is_same and everywhere(np.equal, kept.words, corpus.words) else None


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


def with_tokens(corpus: CorpusT, tokens: Tokens, **changes: Any) -> CorpusT:
    """The corpus with other tokens in its rows, and with any other changes to its fields."""
    if (sentences := corpus.sentences) is not None:
        changes["sentences"] = replace(sentences, offsets=tokens.offsets)
        tokens = tokens._replace(offsets=tokens.offsets[sentences.doc_offsets])
    return replace(corpus, **tokens._asdict(), **changes)
