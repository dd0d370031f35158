"""From texts to a pruned vocabulary: the options, and the order in which they apply."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain, islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from jaxtext import mapped
from jaxtext._checks import check_count
from jaxtext.corpus import workers
from jaxtext.corpus.inverted import uninverted
from jaxtext.corpus.lazy import Strings
from jaxtext.corpus.metadata import as_pandas, is_list, is_missing
from jaxtext.corpus.text.boilerplate import is_placeholder
from jaxtext.corpus.text.dropped import Dropped, DroppedWords, Pruning, note, respelled, without
from jaxtext.corpus.text.indexing import index_texts, index_token_lists, unspaced_rows
from jaxtext.corpus.text.lemmas import language_code, lemmatizer
from jaxtext.corpus.text.phrases import Compounds, find_phrases, join_phrases
from jaxtext.corpus.text.placeholders import PLACEHOLDERS
from jaxtext.corpus.text.stop_words import languages_in, listed_words, resolve_stop_words
from jaxtext.corpus.text.tokenizer import (
    GAP,
    STOP_WORD,
    WHITESPACE,
    Splitter,
    Tokenizer,
    has_unspaced_script,
    is_segmented,
)
from jaxtext.corpus.text.tokens import Tokens

_TEXTS_SAMPLED = 200
_FOR_TEXTS = ["lowercase", "min_length", "keep_numbers", "placeholders", "phrases", "tokenizer"]
_FOR_TEXTS += ["segmented", "drop_copyright", "lemmas"]


class Prepared(NamedTuple):
    """The rows of a new corpus, and how they came to be."""

    tokens: Tokens
    dropped: Dropped
    pruning: Pruning
    tokenizer: Tokenizer | None = None
    texts: Sequence[str] | None = None


def each_text(texts: Iterable[object]) -> Iterator[str]:
    """The texts as strings, with a missing one or a placeholder empty."""
    if isinstance(texts := as_pandas(texts), str | bytes) or getattr(texts, "ndim", 1) != 1:
        raise ValueError(
            "Expected a list of texts, one per document: for a file use read_corpus, and for a "
            "table Corpus.from_dataframe."
        )
    for row, text in enumerate(texts):
        if not isinstance(text, str) and not is_missing(text):
            raise ValueError(
                f"Document {row} is a {type(text).__name__}, not a text: pass strings, or use "
                "Corpus.from_tokens for token lists."
            )
        yield str(uninverted(text)) if isinstance(text, str) and not is_placeholder(text) else ""


def _held(texts: Iterable[str]) -> Sequence[str]:
    """A stream of texts as a tuple or, once they are many, in files."""
    if isinstance(texts, tuple | Strings):
        return texts
    head, size, stream = [], 0, iter(texts)
    for text in stream:
        head.append(text)
        if mapped.is_large(size := size + len(text) + 1):
            return Strings.of(chain(head, stream))
    return tuple(head)


def _filtered(tokens: Tokens, tokenizer: Tokenizer, dropped: Dropped) -> Tokens:
    joined = {"_".join(phrase) for phrase in tokenizer.phrases}
    reasons = ["" if word in joined else tokenizer._objection(word) for word in tokens.vocabulary]
    return without(tokens, reasons, dropped)


def _finished(tokens: Tokens, tokenizer: Tokenizer, dropped: Dropped, *, filtered: bool) -> Tokens:
    """Join phrases and remove words, unless that is done already, and then take lemmas."""
    if not filtered:
        tokens = _filtered(join_phrases(tokens, tokenizer.phrases), tokenizer, dropped)
    if tokenizer.lemmas is None:
        return tokens
    # The lemma of a kept word may be a stop word.
    return _filtered(respelled(tokens, lemmatizer(tokenizer), dropped), tokenizer, dropped)


def tokenize(texts: Iterable[str], tokenizer: Tokenizer, dropped: Dropped | None = None) -> Tokens:
    """Texts as the tokeniser cuts them, with nothing pruned; ``dropped`` gets what it removed."""
    dropped = {} if dropped is None else dropped
    tokens, removed = index_texts(texts, tokenizer, filtered=not tokenizer.phrases)
    for word, count in removed.items():
        note(dropped, word, count, tokenizer._objection(word))
    return _finished(tokens, tokenizer, dropped, filtered=not tokenizer.phrases)


def _default_min_count(counts: np.ndarray) -> int:
    """Larger corpora lose more rare words, but never over a fifth of their tokens."""
    total = counts.sum()
    min_count = (1, 2, 3, 5)[np.searchsorted([10_000, 100_000, 1_000_000], total, "right")]
    while counts[counts < min_count].sum() > total / 5:
        min_count -= 1
    return min_count


@dataclass(frozen=True, kw_only=True)
class Options:
    """The tokenising and pruning options, which ``Corpus.from_texts`` describes."""

    stop_words: str | Iterable[str] | None = "english"
    extra_stop_words: Iterable[str] = ()
    min_count: int | None = None
    min_docs: int = 1
    max_doc_fraction: float = 1.0
    max_words: int | None = None
    lowercase: bool = True
    min_length: int = 2
    keep_numbers: bool = False
    placeholders: bool = False
    phrases: bool | Iterable[str] = False
    tokenizer: Splitter | str | None = None
    segmented: bool | None = None
    drop_copyright: bool = False
    lemmas: bool | str = False
    author_separator: str | None = None
    keep_texts: bool = True

    @classmethod
    def of(cls, given: Mapping[str, Any], **defaults: Any) -> "Options":
        """The options that a user gave, over other defaults than those for texts."""
        names = [option.name for option in fields(cls)]
        for name in given:
            if name not in names:
                raise TypeError(f"There is no option {name!r}: choose among {', '.join(names)}.")
        return cls(**{**defaults, **given})

    def __post_init__(self) -> None:
        if isinstance(self.stop_words, Iterator):  # It is read more than once.
            object.__setattr__(self, "stop_words", list(self.stop_words))
        check_count("min_docs", self.min_docs)
        check_count("min_length", self.min_length)
        for name in ("min_count", "max_words"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), minimum=int(name == "max_words"))
        if not isinstance(self.max_doc_fraction, Real) or not 0 < self.max_doc_fraction <= 1:
            raise ValueError(
                f"max_doc_fraction must be above 0 and at most 1, not {self.max_doc_fraction!r}."
            )
        if not callable(self.tokenizer) and self.tokenizer not in (None, "whitespace"):
            raise ValueError(
                "tokenizer must be a function from a text to a list of strings, or 'whitespace'."
            )
        for name in ("extra_stop_words", "phrases"):
            if isinstance(value := getattr(self, name), str):
                raise ValueError(f"{name} must be a list, such as [{value!r}].")

    def _stop_words(self) -> frozenset[str]:
        return resolve_stop_words(self.stop_words) | listed_words(self.extra_stop_words)

    def _settings(self, sample: Iterable[str]) -> Tokenizer:
        function = str.split if isinstance(self.tokenizer, str) else self.tokenizer
        name = None if function is None else getattr(function, "__name__", type(function).__name__)
        tokenizer = Tokenizer(
            bool(self.lowercase),
            int(self.min_length),
            bool(self.keep_numbers),
            bool(self.placeholders) and function is None,
            function_name=WHITESPACE if isinstance(self.tokenizer, str) else name,
            function=function,
            segmented=is_segmented(sample) if self.segmented is None else bool(self.segmented),
            drop_copyright=bool(self.drop_copyright),
            lemmas=language_code(self.lemmas, next(iter(languages_in(self.stop_words)), None)),
        )
        given = self._stop_words()
        markers = given.intersection(PLACEHOLDERS if self.placeholders else ())
        fold = Tokenizer()._normalize if function is None else str.lower
        stop_words = markers | frozenset(map(fold, given - markers))
        split = tokenizer._split if function is None else tokenizer._call_function
        listed = self.phrases if isinstance(self.phrases, Iterable) else ()
        phrases = {tuple(split(phrase)) for phrase in each_text(listed)}
        for phrase in sorted(phrases):
            if len(phrase) < 2 or GAP in phrase:
                raise ValueError(
                    "A phrase needs two or more words with only spaces or hyphens between them, "
                    f"unlike {' '.join(word or '...' for word in phrase)!r}."
                )
        return replace(tokenizer, stop_words=stop_words, phrases=tuple(sorted(phrases)))

    def _settled(self, texts: Iterable[str]) -> tuple[Iterable[str], Tokenizer]:
        """The same texts, and their tokeniser. Only texts that are kept can be read twice."""
        if isinstance(texts, Sequence) and (self.keep_texts or isinstance(texts, tuple)):
            dense = unspaced_rows(texts) if self.segmented is None else ()
            sample = [texts[row] for row in dense[:: len(dense) // _TEXTS_SAMPLED + 1]]
            return texts, self._settings(sample)
        sample = list(islice(stream := iter(texts), _TEXTS_SAMPLED))
        texts = texts if isinstance(texts, Sequence) else chain(sample, stream)
        return texts, self._settings(filter(has_unspaced_script, sample))

    @workers.sharing()
    def prepare(self, texts: Iterable[str], documents: np.ndarray | None = None) -> Prepared:
        """Tokenise and prune texts. ``documents`` gives offsets if they are sentences."""
        kept = _held(texts) if self.keep_texts else None
        texts, tokenizer = self._settled(texts if kept is None else kept)
        dropped: Dropped = {}
        if self.phrases is True:
            compounds = Compounds()
            tokens, _ = index_texts(compounds.counting(texts), tokenizer, filtered=False)
            found = find_phrases(tokens, tokenizer._keeps, compounds.frequent(tokenizer))
            tokenizer = replace(tokenizer, phrases=found)
            tokens = _finished(tokens, tokenizer, dropped, filtered=False)
        else:
            tokens = tokenize(texts, tokenizer, dropped)
        tokens, pruning = self._pruned(tokens, dropped, documents, is_last=True)
        return Prepared(tokens, dropped, pruning, tokenizer, kept)

    def _pruned(
        self, tokens: Tokens, dropped: Dropped, documents: np.ndarray | None, is_last: bool = False
    ) -> tuple[Tokens, Pruning]:
        least = self.min_count
        least = _default_min_count(tokens.word_counts()) if least is None else least
        pruning = Pruning.of(least, self.min_docs, self.max_doc_fraction, self.max_words)
        return without(
            tokens, pruning.reasons(tokens, documents), dropped, is_last=is_last
        ), pruning


def prepare_tokens(
    tokens: Tokens,
    options: Mapping[str, object],
    documents: np.ndarray | None = None,
    earlier: DroppedWords | None = None,
) -> Prepared:
    """Ready-made tokens, less only what the options ask to remove. ``earlier`` went before."""
    settings = Options.of(options, stop_words=None, min_count=0)
    for name in _FOR_TEXTS:
        if getattr(settings, name) != getattr(Options, name):
            raise ValueError(f"{name} applies to texts, not to tokens or counts: leave it out.")
    dropped = dict((earlier or {}).items())
    if stop_words := set(map(str.lower, settings._stop_words())):
        reasons = [STOP_WORD if word.lower() in stop_words else "" for word in tokens.vocabulary]
        tokens = without(tokens, reasons, dropped)
    tokens, pruning = settings._pruned(tokens, dropped, documents)
    return Prepared(tokens, dropped, pruning)


def prepare_sentences(
    sentences: list[Any], options: Mapping[str, object], documents: np.ndarray
) -> Prepared:
    """A row for each sentence. By default every word is kept."""
    if sentences and all(map(is_list, sentences)):
        return prepare_tokens(index_token_lists(sentences).in_order(), options, documents)
    settings = Options.of(
        options, stop_words=None, min_count=1, min_length=1, keep_numbers=True, placeholders=True
    )
    texts = each_text(" ".join(words) if is_list(words) else words for words in sentences)  # type: ignore[arg-type]
    return settings.prepare(tuple(texts), documents)
