"""From texts to a pruned vocabulary: the options, and the order in which they apply."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from itertools import chain, islice
from numbers import Real
from typing import Any

import numpy as np

from jaxtext._checks import check_count
from jaxtext.corpus.inverted import uninverted
from jaxtext.corpus.metadata import as_pandas, is_list, is_missing, plain
from jaxtext.corpus.text.boilerplate import is_placeholder
from jaxtext.corpus.text.dropped import Dropped, Pruning, note, respelled, without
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
from jaxtext.corpus.text.tokens import Tokens, index_texts, index_token_lists

_TEXTS_SAMPLED = 200
_FOR_TEXTS = ["lowercase", "min_length", "keep_numbers", "placeholders", "phrases", "tokenizer"]
_FOR_TEXTS += ["segmented", "drop_copyright", "lemmas"]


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


def _filtered(tokens: Tokens, tokenizer: Tokenizer, dropped: Dropped) -> Tokens:
    joined = {"_".join(phrase) for phrase in tokenizer.phrases}
    reasons = ["" if word in joined else tokenizer._objection(word) for word in tokens.vocabulary]
    return without(tokens, reasons, dropped)


def _lemmatized(tokens: Tokens, tokenizer: Tokenizer, dropped: Dropped) -> Tokens:
    if tokenizer.lemmas is None:
        return tokens
    # The lemma of a kept word may be a stop word.
    return _filtered(respelled(tokens, lemmatizer(tokenizer), dropped), tokenizer, dropped)


def _join_and_filter(tokens: Tokens, tokenizer: Tokenizer, dropped: Dropped) -> Tokens:
    tokens = _filtered(join_phrases(tokens, tokenizer.phrases), tokenizer, dropped)
    return _lemmatized(tokens, tokenizer, dropped)


def tokenize(texts: Iterable[str], tokenizer: Tokenizer, dropped: Dropped | None = None) -> Tokens:
    """Texts as the tokeniser cuts them, with nothing pruned; ``dropped`` gets what it removed."""
    dropped = {} if dropped is None else dropped
    tokens, removed = index_texts(texts, tokenizer, filtered=not tokenizer.phrases)
    if tokenizer.phrases:
        return _join_and_filter(tokens, tokenizer, dropped)
    for word, count in removed.items():
        note(dropped, word, count, tokenizer._objection(word))
    return _lemmatized(tokens, tokenizer, dropped)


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
        if isinstance(texts, tuple):
            dense = list(filter(has_unspaced_script, texts))
            return texts, self._settings(dense[:: len(dense) // _TEXTS_SAMPLED + 1])
        sample = list(islice(texts := iter(texts), _TEXTS_SAMPLED))
        return chain(sample, texts), self._settings(filter(has_unspaced_script, sample))

    def tokenize(self, texts: Iterable[str], dropped: Dropped) -> tuple[Tokens, Tokenizer]:
        """The texts' tokens, not yet pruned, and the settings that reproduce them."""
        texts, tokenizer = self._settled(texts)
        if self.phrases is not True:
            return tokenize(texts, tokenizer, dropped), tokenizer
        compounds = Compounds()
        tokens, _ = index_texts(compounds.counting(texts), tokenizer, filtered=False)
        found = find_phrases(tokens, tokenizer._keeps, compounds.frequent(tokenizer))
        tokenizer = replace(tokenizer, phrases=found)
        return _join_and_filter(tokens, tokenizer, dropped), tokenizer

    def prune(
        self, tokens: Tokens, dropped: Dropped, documents: np.ndarray | None = None
    ) -> tuple[Tokens, Pruning]:
        """The tokens that pruning leaves; ``documents`` gives offsets if rows are sentences."""
        least = self.min_count
        least = _default_min_count(tokens.word_counts()) if least is None else int(least)
        most = None if self.max_words is None else int(self.max_words)
        pruning = Pruning(least, int(self.min_docs), float(self.max_doc_fraction), most)
        return without(tokens, pruning.reasons(tokens, documents), dropped), pruning


def in_order(tokens: Tokens) -> Tokens:
    """The same tokens in a sorted vocabulary."""
    return tokens.translate(sorted(tokens.vocabulary))


def filter_tokens(
    tokens: Tokens,
    options: Mapping[str, object],
    dropped: Dropped,
    documents: np.ndarray | None = None,
) -> tuple[Tokens, Pruning]:
    """Ready-made tokens, less only what the user's options ask to remove."""
    settings = Options.of(options, stop_words=None, min_count=0)
    for name in _FOR_TEXTS:
        if getattr(settings, name) != getattr(Options, name):
            raise ValueError(f"{name} applies to texts, not to tokens or counts: leave it out.")
    if stop_words := set(map(str.lower, settings._stop_words())):
        reasons = [STOP_WORD if word.lower() in stop_words else "" for word in tokens.vocabulary]
        tokens = without(tokens, reasons, dropped)
    return settings.prune(tokens, dropped, documents)


def tokenize_sentences(
    sentences: list[object], documents: np.ndarray, options: Mapping[str, object], dropped: Dropped
) -> tuple[Tokens, Pruning, Tokenizer | None, tuple[str, ...] | None]:
    """A row of tokens per sentence, its pruning, and any tokeniser and texts."""
    if sentences and all(map(is_list, sentences)):
        tokens, pruning = filter_tokens(index_token_lists(sentences), options, dropped, documents)
        return in_order(tokens), pruning, None, None
    settings = Options.of(
        options, stop_words=None, min_count=1, min_length=1, keep_numbers=True, placeholders=True
    )
    texts = tuple(each_text(" ".join(s) if is_list(s) else s for s in sentences))  # type: ignore[arg-type]
    tokens, tokenizer = settings.tokenize(texts, dropped)
    tokens, pruning = settings.prune(tokens, dropped, documents)
    return in_order(tokens), pruning, tokenizer, texts if settings.keep_texts else None


def is_gap(cell: object) -> bool:
    """Whether a cell of text is empty, missing or a placeholder."""
    return (cell == "" or is_placeholder(cell)) if isinstance(cell, str) else is_missing(cell)


def documents_of(rows: Iterable[Iterable[object]]) -> tuple[bool, Iterator[Any]]:
    """Whether a table's text cells hold token lists, and each row's cells as one document."""
    filled = ([uninverted(cell) for cell in cells if not is_gap(cell)] for cells in rows)
    head = []
    for cells in filled:
        head.append(cells)
        if cells:
            break
    is_tokenized = bool(head) and any(map(is_list, head[-1]))

    def document(row: int, cells: list[object]) -> str | Iterable[object]:
        for cell in cells:
            if is_list(cell) != is_tokenized:
                raise ValueError(
                    f"The text of document {row} is {cell!r:.40}, but the column must hold only "
                    "strings or only lists of tokens."
                )
        if is_tokenized:
            return chain(*filter(is_list, cells))
        return "\n\n".join(str(plain(cell)) for cell in cells)

    return is_tokenized, (document(row, cells) for row, cells in enumerate(chain(head, filled)))
