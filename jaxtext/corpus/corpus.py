"""The corpus: documents as word ids, with what is known of each."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from jaxtext._checks import check_count
from jaxtext.corpus import encode, frames, passages
from jaxtext.corpus.concat import check_alike, concatenate, with_shared_words
from jaxtext.corpus.duplicates import hold_out
from jaxtext.corpus.excluded import numbered_alike
from jaxtext.corpus.history import noted
from jaxtext.corpus.joins import in_order_of
from jaxtext.corpus.lazy import Coded
from jaxtext.corpus.meaning.embedding import Origin
from jaxtext.corpus.meaning.encoders import Encoder, PathLike
from jaxtext.corpus.metadata import is_list
from jaxtext.corpus.names import split_bylines
from jaxtext.corpus.sentence_index import Sentences, per_sentence
from jaxtext.corpus.stored import StoredCorpus
from jaxtext.corpus.subsets import subset
from jaxtext.corpus.text import preprocess
from jaxtext.corpus.text.counts import Counts, tokens_from_counts
from jaxtext.corpus.text.dropped import Pruning
from jaxtext.corpus.text.indexing import index_token_lists
from jaxtext.corpus.text.preprocess import Options, Prepared, each_text
from jaxtext.corpus.unknown import warn_of_unknown

if TYPE_CHECKING:
    import pandas as pd

Column = Iterable[object] | None
Table: TypeAlias = "pd.DataFrame | pd.Series | Mapping[str, Iterable[object]] | None"
METADATA = "ids", "authors", "labels", "time"


@dataclass(frozen=True, eq=False, repr=False)
class Corpus(StoredCorpus):
    """Documents as word ids, in the order given. Immutable.

    Make one with ``read_corpus`` or a ``from_`` method. ``corpus[rows]`` takes row numbers, a
    slice or a mask, and keeps the vocabulary. The attributes with an entry for each document are
    tuples or, in a large corpus, read-only sequences that fetch an entry when it is asked for.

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
        parents: For passages, the id of the document that each was cut from.
        places: For passages, the place of each in its parent, from 0.
        embeddings: Documents x dimensions, if made or given. A row of zeros is a missing vector.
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
        prepared = Options.of(options).prepare(each_text(texts))
        return cls._of(prepared, options, ids, authors, labels, time, covariates)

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
        prepared = preprocess.prepare_tokens(index_token_lists(token_lists).in_order(), options)
        return cls._of(prepared, options, ids, authors, labels, time, covariates)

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
        prepared = preprocess.prepare_tokens(tokens_from_counts(matrix, vocabulary), options)
        return cls._of(prepared, options, ids, authors, labels, time, covariates)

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
        named = dict(zip(METADATA, (ids, authors, labels, time), strict=True))
        rows, metadata = frames.read_frame(frame, text, named, covariates)
        is_tokenized, documents = frames.documents_of(rows)
        make = cls.from_tokens if is_tokenized else cls.from_texts
        corpus = make(documents, **metadata, **options)  # type: ignore[arg-type]
        return dataclasses.replace(corpus, _time_name=time) if isinstance(time, str) else corpus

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
        prepared = preprocess.prepare_sentences(flat, options, starts)
        tokens, texts = prepared.tokens, prepared.texts
        known = per_sentence("sections", sections, sizes), per_sentence("labels", labels, sizes)
        index = Sentences(tokens.offsets, starts, *known, texts, domains)  # type: ignore[arg-type]
        joined = None if texts is None else tuple(" ".join(texts[a:b]) for a, b in pairwise(starts))
        tokens = tokens._replace(offsets=tokens.offsets[starts])
        documents = prepared._replace(tokens=tokens, texts=joined)
        return cls._of(documents, options, ids, authors, None, time, covariates, sentences=index)

    @classmethod
    def _of(
        cls, prepared: Prepared, options: Mapping[str, object], *metadata: object, **rest: Any
    ) -> "Corpus":
        tokens, dropped, pruning, tokenizer, texts = prepared
        given = dict(zip((*METADATA, "_covariates"), metadata, strict=True))
        rest.update(in_order_of(given["ids"], given), _dropped=dropped, _pruning=pruning)
        if rest["authors"] is not None:
            size, separator = len(tokens.offsets) - 1, options.get("author_separator")
            rest["authors"] = split_bylines(rest["authors"], size, separator)
        return noted(cls(*tokens, tokenizer=tokenizer, texts=texts, **rest), None, "made", None)

    def __getitem__(self, rows: ArrayLike | slice) -> "Corpus":
        return subset(self, rows)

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
        tokens, dropped, pruning, *_ = preprocess.prepare_tokens(
            self._row_tokens,
            {**options, **stops, "max_doc_fraction": max_doc_fraction},
            None if self.sentences is None else self.sentences.doc_offsets,
            self._dropped,
        )
        pruning = pruning.with_those_of(self._pruning or Pruning())
        pruned = encode.with_tokens(self, tokens, _dropped=dropped, _pruning=pruning)
        return noted(
            pruned, self, "prune", {**options, **stops, "max_doc_fraction": max_doc_fraction}
        )

    def passages(self, size: int = 150) -> "Corpus":
        """The documents cut into passages of about ``size`` words, with the same vocabulary.

        Texts are cut at the ends of paragraphs, or else of sentences. Without texts, ``size``
        counts tokens. A passage has its parent's metadata, and an id such as ``speech#3``.
        After ``embed``, passages are embedded too. Your own vectors pass from parent to passage.
        """
        check_count("size", size)
        rows, own = passages.cut(self, int(size))
        bare = dataclasses.replace(self, words=self.words[:0], offsets=0 * self.offsets, texts=None)
        if self._origin is not None and own["texts"] is not None:
            own |= {"embeddings": self._origin.embed(own["texts"]), "_features": None}
        cut = dataclasses.replace(bare[rows], **own, _parent_words=self._parent_words)
        return noted(cut, self, "passages", {"size": size})

    def embed(
        self, encoder: Encoder | PathLike, *, cache: bool = True, progress: bool | None = None
    ) -> "Corpus":
        """The same documents with ``embeddings``, which ``LDA`` uses beside their words.

        A long text is encoded in pieces, whose vectors are averaged. A GPU is used if there is one.

        Args:
            encoder: A model of sentence-transformers, by its name on the Hugging Face hub, from
                which it is downloaded, or by its folder; or any object with ``encode(texts)``.
            cache: Keep the vectors in your cache folder, so that no text is encoded twice. Turn
                it off for confidential texts, as a vector can reveal its text.
            progress: Whether to show a bar; by default, only on a terminal.
        """
        if self.texts is None:
            raise ValueError(
                "This corpus has no texts to embed: keep them, read it with encoder=, or give "
                "your own vectors with replace(embeddings=...)."
            )
        origin = Origin.of(encoder)
        vectors = origin.embed(self.texts, cache=cache, progress=progress)
        embedded = dataclasses.replace(self, embeddings=vectors, _origin=origin, _features=None)
        return noted(embedded, self, "embed", {"encoder": encoder})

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
        A parent's passages stay on one side, and so do documents with the same words in the same
        order, unless that leaves no choice.
        """
        if not isinstance(fraction, Real) or not 0 < fraction < 1:
            raise ValueError(f"The fraction to hold out must lie between 0 and 1, not {fraction}.")
        if len(self) < 2:
            raise ValueError(f"A split needs at least two documents, but there are {len(self)}.")
        check_count("seed", seed, minimum=0, maximum=2**64)
        size = min(max(round(fraction * len(self)), 1), len(self) - 1)
        if not self.parents:
            copies = self._first_copies
        else:
            codes = Coded.of(self.parents).codes
            copies = np.unique(codes, return_index=True)[1][codes]
        held_out = hold_out(copies, size, seed)
        given = {"fraction": fraction, "seed": seed}
        return noted(self[~held_out], self, "keep", given), noted(
            self[held_out], self, "hold out", given
        )

    def replace(self, **metadata: "Column | Table") -> "Corpus":
        """The same words with other ``ids``, ``authors``, ``labels``, ``time`` or ``covariates``.

        ``embeddings`` takes your own vectors, documents x dimensions, or None to use words alone.
        """
        for name in metadata.keys() - {*METADATA, "covariates", "embeddings"}:
            raise TypeError(
                f"replace takes {', '.join(METADATA)}, covariates and embeddings, not {name!r}."
            )
        if "embeddings" in metadata:
            metadata |= {"_origin": None, "_features": None}
        if "time" in metadata:
            metadata["_time_name"] = None
        if "covariates" in metadata:
            metadata["_covariates"] = metadata.pop("covariates")
        metadata = in_order_of(metadata.get("ids", self.ids), metadata)
        if metadata.get("authors") is not None:
            metadata["authors"] = split_bylines(metadata["authors"], len(self))
        return noted(dataclasses.replace(self, **metadata), self, "replace", None)  # type: ignore[arg-type]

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
            tokens = new._tokens
        elif new is self or numbered_alike(own, new):
            return new, 0
        else:
            tokens = encode.retokenize(own, new)
        known = tokens.translate(own.vocabulary)._replace(vocabulary=self.vocabulary)
        num_skipped = len(tokens.words) - len(known.words)
        if not quiet:
            warn_of_unknown(own, tokens, num_skipped)
        return encode.with_tokens(new, known, tokenizer=self.tokenizer, _dropped=None), num_skipped


# A corpus, one text, or for each document a text, its tokens, or None or NaN for a missing text.
Documents = Corpus | str | Iterable[str | Iterable[str | int] | float | None]


def document_words(corpus: Corpus, doc: int) -> np.ndarray:
    return corpus.words[corpus.offsets[doc] : corpus.offsets[doc + 1]]
