"""The corpus: documents as word ids, with what is known of each."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from jaxtext._checks import check_count
from jaxtext.corpus import encode, record
from jaxtext.corpus.columns import announce, choose_text_column, find_column
from jaxtext.corpus.concat import check_alike, concatenate, with_shared_words
from jaxtext.corpus.covariates import check_distinct, to_series
from jaxtext.corpus.duplicates import first_copies, hold_out
from jaxtext.corpus.excluded import numbered_alike, own_dropped, without_excluded
from jaxtext.corpus.fields import CorpusFields
from jaxtext.corpus.joins import by_index, in_order_of
from jaxtext.corpus.metadata import as_pandas, is_frame, is_list
from jaxtext.corpus.names import split_bylines
from jaxtext.corpus.sentence_index import Sentences, per_sentence, pick
from jaxtext.corpus.text.counts import Counts, count_matrix, tokens_from_counts
from jaxtext.corpus.text.dropped import Dropped, Pruning, word_table
from jaxtext.corpus.text.preprocess import (
    Options,
    documents_of,
    each_text,
    filter_tokens,
    in_order,
    tokenize_sentences,
)
from jaxtext.corpus.text.tokenizer import Splitter
from jaxtext.corpus.text.tokens import Tokens, gather_rows, index_token_lists, owners
from jaxtext.corpus.unknown import warn_of_unknown

if TYPE_CHECKING:
    import pandas as pd
    from scipy import sparse

Column = Iterable[object] | None
Table: TypeAlias = "pd.DataFrame | pd.Series | Mapping[str, Iterable[object]] | None"
METADATA = "ids", "authors", "labels", "time"


@dataclass(frozen=True, eq=False, repr=False)
class Corpus(CorpusFields):
    """Documents as word ids, in the order given. Immutable.

    Make one with ``read_corpus`` or a ``from_`` method. ``corpus[rows]`` takes row numbers, a
    slice or a mask, and keeps the vocabulary.

    Attributes:
        words: The word id of each token, with the documents end to end.
        offsets: Where each document starts in ``words``, then where the last one ends.
        vocabulary: The spelling of each word id.
        ids: Each document's id; by default its row number.
        authors: Each document's distinct authors, if given.
        labels: Each document's label, tuple of labels or None, if given.
        time: Each document's number (NaN in gaps) or date (NaT in gaps), if given.
        texts: The raw texts, if kept.
        tokenizer: The settings that turned the texts into tokens, if there were texts.
        sentences: Where the sentences lie, for a corpus made from sentences.
    """

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str | float | None],
        ids: Column = None,
        authors: Column = None,
        labels: Column = None,
        time: Column = None,
        *,
        covariates: Table = None,
        **options: object,
    ) -> "Corpus":
        """Tokenise texts, one per document. A missing or emptied text keeps its row.

        Links and markup are removed, words broken at a line end are joined, and the text is put
        in Unicode NFKC. A word is a run of letters and digits, with any apostrophes and underscores
        inside it, less a final 's or an elided article. Phrases are then joined, stop words and
        short, numeric and overlong words removed, lemmas found, and the vocabulary pruned.

        Args:
            texts: Strings, read once, so a generator will do.
            ids: An id for each document.
            authors: For each document a list of names, or a byline to split into them.
            labels: For each document a label, a list of labels or None.
            time: For each document a number such as a year, a date or None.
            covariates: Other columns, as a DataFrame or a dict, with a row per document. A table
                or Series whose index or column holds the ids is matched by them, and any other by
                position.
            **options: Any of the following.

        Keyword Args:
            stop_words: A language (by default "english"), a list of languages or words, or None.
            extra_stop_words: Words to remove besides those.
            min_count: The fewest occurrences of a word; by default 1 below 10,000 tokens, 2 below
                100,000, 3 below a million and then 5, but never so many that a fifth of them go.
            min_docs: The fewest documents that a word is in; by default 1.
            max_doc_fraction: The largest share of documents that a word is in; by default 1.
            max_words: Keep only this many of the most frequent words.
            lowercase: Put words in lower case; by default True.
            min_length: The fewest characters in a word; by default 2.
            keep_numbers: Keep words without a letter; by default False.
            placeholders: Replace citations, equations and numbers by CITATION, SYMBOL and
                NUMBER; by default False.
            phrases: True to find collocations such as ``new_york``, or a list of them. Neighbours
                are joined if they occur together 5 times with an NPMI of 0.5, up to four words.
            lemmas: True, or a language, to put words in their dictionary forms.
            tokenizer: Your own function from a text to its words, or "whitespace" to take
                the words between spaces as they are. Stop words, phrases and pruning still apply.
            segmented: Whether Chinese, Japanese or Thai is already parted into words by spaces;
                by default judged from the texts.
            drop_copyright: Leave copyright notices out of the words; by default False.
            author_separator: The mark between the names in a byline, where it is unclear.
            keep_texts: Keep the raw texts, for reports; by default True.
        """
        settings = Options.of(options)
        kept = tuple(each_text(texts)) if settings.keep_texts else None
        dropped: Dropped = {}
        tokens, tokenizer = settings.tokenize(each_text(texts) if kept is None else kept, dropped)
        tokens, pruning = settings.prune(tokens, dropped)
        metadata, rest = (ids, authors, labels, time, covariates), {"tokenizer": tokenizer}
        return cls._of(in_order(tokens), dropped, pruning, options, *metadata, texts=kept, **rest)

    @classmethod
    def from_tokens(
        cls,
        token_lists: Iterable[Iterable[str | int]],
        ids: Column = None,
        authors: Column = None,
        labels: Column = None,
        time: Column = None,
        *,
        covariates: Table = None,
        **options: object,
    ) -> "Corpus":
        """Take a list of words per document as given.

        Nothing is removed unless a stop-word or pruning option of ``from_texts`` asks for it.
        """
        dropped: Dropped = {}
        tokens, pruning = filter_tokens(index_token_lists(token_lists), options, dropped)
        metadata = ids, authors, labels, time, covariates
        return cls._of(in_order(tokens), dropped, pruning, options, *metadata)

    @classmethod
    def from_counts(
        cls,
        matrix: Counts,
        vocabulary: object = None,
        ids: Column = None,
        authors: Column = None,
        labels: Column = None,
        time: Column = None,
        *,
        covariates: Table = None,
        **options: object,
    ) -> "Corpus":
        """Take word counts; each document's tokens are put in a fixed, shuffled order.

        ``matrix`` is documents x words, dense or sparse, or gensim's bags of words.
        ``vocabulary`` lists the words by column, or is a gensim ``Dictionary`` or a fitted
        scikit-learn vectorizer; without it words are named by their numbers. The rest is as
        in ``from_tokens``.
        """
        dropped: Dropped = {}
        tokens, pruning = filter_tokens(tokens_from_counts(matrix, vocabulary), options, dropped)
        return cls._of(tokens, dropped, pruning, options, ids, authors, labels, time, covariates)

    @classmethod
    def from_dataframe(
        cls,
        frame: "pd.DataFrame",
        text: Hashable | Column = None,
        ids: Hashable | Column = None,
        authors: Hashable | Column = None,
        labels: Hashable | Column = None,
        time: Hashable | Column = None,
        *,
        covariates: "Hashable | Column | Table" = None,
        **options: object,
    ) -> "Corpus":
        """Take a document per row, naming the columns to use; ids default to the index.

        ``text`` may list several columns, which are joined, or name a column of token lists.
        Without it the column is chosen as in ``read_corpus``. ``covariates`` lists any other
        columns to keep. The options are those of ``from_texts``.
        """
        import pandas as pd

        frame, covariates = as_pandas(frame), as_pandas(covariates)
        if not is_frame(frame):
            raise TypeError(
                "from_dataframe needs a table of pandas, polars, Arrow or Hugging Face, not a "
                f"{type(frame).__name__}: for a list of texts use from_texts."
            )

        def column(name: object, role: str) -> pd.Series:
            name = as_pandas(name)
            if isinstance(name, pd.Series):
                return by_index(name, frame.index)
            if name is None or isinstance(name, pd.Index | np.ndarray | list):
                return name
            return frame.iloc[:, find_column(list(frame.columns), name, role)]

        given = frame.index if ids is None else ids, authors, labels, time
        metadata = {role: column(name, role) for role, name in zip(METADATA, given, strict=True)}
        if not (covariates is None or hasattr(covariates, "items")):
            names = covariates if is_list(covariates) else [covariates]
            kept = [column(name, "covariates") for name in names]
            check_distinct([series.name for series in kept])
            covariates = {series.name: series for series in kept}
        metadata["covariates"] = by_index(covariates, frame.index)
        if text is None:
            sample = frame.iloc[:: len(frame) // 1000 + 1].to_numpy(object).tolist()
            text = frame.columns[choose_text_column(list(frame.columns), sample)]
            announce("the table", {"text": [text]})
        parts = [column(name, "text") for name in (text if isinstance(text, list) else [text])]
        return cls._from_cells(zip(*parts, strict=True), **metadata, **options)

    @classmethod
    def from_sentences(
        cls,
        sentence_lists: Iterable[Iterable[str | Iterable[str] | float | None]],
        sections: Column = None,
        labels: Column = None,
        domains: Column = None,
        ids: Column = None,
        authors: Column = None,
        time: Column = None,
        *,
        covariates: Table = None,
        **options: object,
    ) -> "Corpus":
        """Take a list of sentences per document, each a string or a list of words.

        ``sections`` and ``labels`` have a list per document with an entry per sentence, None
        where unknown; ``domains`` has an entry per document. The options are those of
        ``from_texts``, but by default every word is kept and ``placeholders`` is True.
        """
        flat: list[object] = []
        ends = [0]
        for row, sentences in enumerate(sentence_lists):
            if not is_list(sentences):
                raise ValueError(f"Document {row} must be a list of sentences: split it first.")
            flat += sentences
            ends.append(len(flat))
        starts, sizes = np.array(ends, np.int64), np.diff(ends).tolist()
        dropped: Dropped = {}
        tokens, pruning, tokenizer, texts = tokenize_sentences(flat, starts, options, dropped)
        known = per_sentence("sections", sections, sizes), per_sentence("labels", labels, sizes)
        index = Sentences(tokens.offsets, starts, *known, texts, domains)  # type: ignore[arg-type]
        joined = None if texts is None else [" ".join(texts[a:b]) for a, b in pairwise(starts)]
        tokens = tokens._replace(offsets=tokens.offsets[starts])
        rest = {"texts": joined, "tokenizer": tokenizer, "sentences": index}
        metadata = ids, authors, None, time, covariates
        return cls._of(tokens, dropped, pruning, options, *metadata, **rest)

    @classmethod
    def _of(
        cls,
        tokens: Tokens,
        dropped: Dropped,
        pruning: Pruning,
        options: Mapping[str, object],
        *metadata: object,
        **rest: Any,
    ) -> "Corpus":
        given = dict(zip((*METADATA, "_covariates"), metadata, strict=True))
        rest.update(in_order_of(given["ids"], given), _dropped=dropped, _pruning=pruning)
        if rest["authors"] is not None:
            size, separator = len(tokens.offsets) - 1, options.get("author_separator")
            rest["authors"] = split_bylines(rest["authors"], size, separator)
        return cls(*tokens, **rest)

    @classmethod
    def _from_cells(cls, rows: Iterable[Iterable[object]], **arguments: Any) -> "Corpus":
        """From each row's text cells, which hold strings or token lists."""
        is_tokenized, documents = documents_of(rows)
        return (cls.from_tokens if is_tokenized else cls.from_texts)(documents, **arguments)

    def __repr__(self) -> str:
        known = [n for n in ("authors", "labels", "time", "sentences") if vars(self)[n] is not None]
        known += self._covariates or ()
        return (
            f"Corpus({len(self):,} documents, {self.num_tokens:,} tokens, "
            f"{self.num_words:,} words{'; with ' if known else ''}{', '.join(known)})"
        )

    def __getitem__(self, rows: ArrayLike | slice) -> "Corpus":
        if not isinstance(rows, slice):
            rows = np.atleast_1d(rows)
            if rows.ndim != 1:
                raise IndexError("Index a corpus by row numbers, a slice or a flat mask.")
            rows = rows if rows.size else rows.astype(int)
        chosen = np.arange(len(self))[rows]
        positions, offsets = gather_rows(self.offsets, chosen)
        return dataclasses.replace(
            self,
            _parent_words=self._words_of_the_whole,
            words=self.words[positions],
            offsets=offsets,
            time=None if self.time is None else self.time[chosen],
            sentences=None if self.sentences is None else self.sentences._take(chosen),
            ids=pick(self.ids, chosen),
            authors=self.authors and pick(self.authors, chosen),
            labels=self.labels and pick(self.labels, chosen),
            texts=self.texts and pick(self.texts, chosen),
            _covariates={name: c.take(chosen) for name, c in (self._covariates or {}).items()},
        )

    @cached_property
    def _words_of_the_whole(self) -> frozenset[str]:
        return self._used_words.union(self._parent_words or ())

    @cached_property
    def _included(self) -> "Corpus":
        """What of this corpus may go into a file or a page."""
        return without_excluded(self)

    @cached_property
    def _own_dropped(self) -> Dropped:
        return own_dropped(self._included)

    @property
    def covariates(self) -> "pd.DataFrame | None":
        """A copy of the other columns, if any were given, with row numbers as its index."""
        import pandas as pd

        if self._covariates is None:
            return None
        return pd.DataFrame({name: to_series(column) for name, column in self._covariates.items()})

    @property
    def num_tokens(self) -> int:
        """The number of tokens in all documents."""
        return len(self.words)

    @property
    def num_words(self) -> int:
        """The size of the vocabulary."""
        return len(self.vocabulary)

    @property
    def lengths(self) -> np.ndarray:
        """The number of tokens in each document."""
        return np.diff(self.offsets)

    @property
    def docs(self) -> np.ndarray:
        """The document of each token."""
        return owners(self.offsets)

    def counts(self) -> "sparse.csr_array":
        """The documents x words counts, as a SciPy CSR array."""
        return count_matrix(Tokens(self.words, self.offsets, self.vocabulary))

    def word_table(self) -> "pd.DataFrame":
        """Every word, the ``kept`` ones first and each group from the most frequent down.

        ``count`` gives its tokens, ``documents`` how many hold a kept word, and ``reason`` why it
        was dropped. Dropped words were counted when they went, so a slice lists those of the whole.
        """
        return word_table(Tokens(self.words, self.offsets, self.vocabulary), self._dropped or {})

    def prune(
        self,
        *,
        min_count: int = 1,
        min_docs: int = 1,
        max_doc_fraction: float = 1.0,
        max_words: int | None = None,
        stop_words: str | Iterable[str] | None = None,
        extra_stop_words: Iterable[str] = (),
    ) -> "Corpus":
        """The same documents with fewer words, by the options of ``from_texts``.

        Words that no document here uses go too, unless ``min_count`` is 0. Every row stays.
        """
        options = {"min_count": min_count, "min_docs": min_docs, "max_words": max_words}
        stops = {"stop_words": stop_words, "extra_stop_words": extra_stop_words}
        dropped, rows = dict(self._dropped or {}), self.sentences
        tokens, new = filter_tokens(
            Tokens(self.words, (self if rows is None else rows).offsets, self.vocabulary),
            {**options, **stops, "max_doc_fraction": max_doc_fraction},
            dropped,
            None if rows is None else rows.doc_offsets,
        )
        old = self._pruning or Pruning()
        limits = [limit for limit in (old.max_words, new.max_words) if limit]
        fraction = min(old.max_doc_fraction, new.max_doc_fraction)
        least = max(old.min_count, new.min_count), max(old.min_docs, new.min_docs)
        pruning = Pruning(*least, fraction, min(limits, default=None))
        return dataclasses.replace(
            encode.with_tokens(self, tokens, self, dropped), _pruning=pruning
        )

    @classmethod
    def concat(cls, corpora: Iterable["Corpus"]) -> "Corpus":
        """The documents of several corpora in order, with words matched by spelling.

        New words follow those of the first, whose tokeniser is kept. Metadata that only some have
        are gaps in the others, and row numbers go on from the ids before them. Where the texts were
        kept, a word that each part pruned comes back if it is frequent enough in all together.
        """
        parts = [] if isinstance(corpora, Corpus) else list(corpora)
        if not parts or not all(isinstance(part, Corpus) for part in parts):
            raise TypeError("concat needs a list of corpora, as in Corpus.concat([old, new]).")
        check_alike(parts, whole := concatenate(with_shared_words(parts)))
        return whole

    def split(self, fraction: float = 0.1, seed: int = 0) -> tuple["Corpus", "Corpus"]:
        """Hold out a random fraction of the documents; return the rest, then those.

        Both parts keep the row order and the vocabulary, and have at least one document.
        Documents with the same words in the same order stay on one side, unless all are alike.
        """
        if not isinstance(fraction, Real) or not 0 < fraction < 1:
            raise ValueError(f"The fraction to hold out must lie between 0 and 1, not {fraction}.")
        if len(self) < 2:
            raise ValueError(f"A split needs at least two documents, but there are {len(self)}.")
        check_count("seed", seed, minimum=0, maximum=2**64)
        size = min(max(round(fraction * len(self)), 1), len(self) - 1)
        held_out = hold_out(first_copies(self.words, self.offsets), size, seed)
        return self[~held_out], self[held_out]

    def replace(self, **metadata: "Column | Table") -> "Corpus":
        """The same words with other ``ids``, ``authors``, ``labels``, ``time``, ``covariates``."""
        for name in metadata.keys() - {*METADATA, "covariates"}:
            raise TypeError(
                f"replace takes ids, authors, labels, time and covariates, not {name!r}."
            )
        if "covariates" in metadata:
            metadata["_covariates"] = metadata.pop("covariates")
        metadata = in_order_of(metadata.get("ids", self.ids), metadata)
        if metadata.get("authors") is not None:
            metadata["authors"] = split_bylines(metadata["authors"], len(self))
        return dataclasses.replace(self, **metadata)  # type: ignore[arg-type]

    def _concatenate(self, other: "Corpus") -> "Corpus":
        """These documents, then the other's, whose new words extend the vocabulary."""
        return concatenate([self, other])

    def _encode(self, new: "Documents", *, quiet: bool = False) -> tuple["Corpus", int]:
        """New documents in this vocabulary, and the number of their tokens that it lacks.

        Unless ``quiet``, it warns of frequent words among those.
        """
        # What a saved run cannot know, this one must not use, or their results would differ.
        own = self._included
        if not isinstance(new, Corpus):
            new = encode.as_corpus(own, new)
            tokens = Tokens(new.words, new.offsets, new.vocabulary)
        elif new is self or numbered_alike(own, new):
            return new, 0
        else:
            tokens = encode.retokenize(own, new)
        known = tokens.translate(own.vocabulary)._replace(vocabulary=self.vocabulary)
        num_skipped = len(tokens.words) - len(known.words)
        if not quiet:
            warn_of_unknown(own, tokens, num_skipped)
        return encode.with_tokens(new, known, self), num_skipped

    def _to_record(self, texts: bool = True) -> record.Record:
        """Nested dicts of numeric arrays and JSON values, with or without the raw texts."""
        return record.to_record(self._included, self._own_dropped, texts)

    @classmethod
    def _from_record(cls, saved: record.Record, tokenizer: Splitter | None = None) -> "Corpus":
        """The corpus of a record, with every id and offset checked."""
        try:
            return cls(**record.from_record(saved, tokenizer))
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            raise ValueError(f"The saved corpus is damaged: {error}") from error


# A corpus, one text, or for each document a text, its tokens, or None or NaN for a missing text.
Documents = Corpus | str | Iterable[str | Iterable[str | int] | float | None]


def document_words(corpus: Corpus, doc: int) -> np.ndarray:
    return corpus.words[corpus.offsets[doc] : corpus.offsets[doc + 1]]
