"""Held-out perplexity, for our fits and for any library's topics."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from jaxtext._checks import check_choice, check_count, check_prior
from jaxtext.analysis import blocks
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.text.counts import as_vocabulary
from jaxtext.corpus.text.tokens import Tokens
from jaxtext.evaluation.paired import DocumentScores, stderr_per_token
from jaxtext.models.core.base import Fit, Model
from jaxtext.models.core.capabilities import ScoresDocuments, offers
from jaxtext.models.core.generation import with_words
from jaxtext.ops.tables import normalised
from jaxtext.samplers.held_out.fixed_topics import FixedTopics, seed_from


@dataclass(frozen=True)
class Perplexity:
    """A held-out score; lower is better.

    Attributes:
        value: The exponential of minus the mean log probability of a scored token.
        stderr: Its standard error from the spread between documents; NaN with only one.
        method: The estimator.
        log_likelihood: The total over the scored tokens.
        num_scored: Tokens scored.
        num_seen: Tokens used to infer their documents' mixtures, and so not scored.
        num_skipped: Tokens whose word the model does not know.
    """

    value: float
    stderr: float
    method: str
    log_likelihood: float
    num_scored: int
    num_seen: int
    num_skipped: int


@dataclass(frozen=True)
class _ForeignTopics:
    corpus: Corpus
    topic_word: np.ndarray
    alpha: np.ndarray
    _perplexity_methods: ClassVar = ("completion", "left-to-right")

    def _log_likelihoods(
        self, corpus: Corpus, method: str, seen: np.ndarray, by_draw: bool
    ) -> Iterator[np.ndarray]:
        yield FixedTopics(self.topic_word).log_likelihoods(self.alpha, corpus, method, seen)


def perplexity(
    fit: Fit | ScoresDocuments | ArrayLike | sparse.sparray,
    documents: Documents,
    *,
    method: str | None = None,
    words_seen: int | None = None,
    over: str | None = None,
    alpha: float | Sequence[float] | np.ndarray | None = None,
    vocabulary: object = None,
) -> Perplexity:
    """Score held-out documents.

    Args:
        fit: A fit, or any library's topics x words matrix of probabilities or smoothed counts.
        documents: A corpus, texts or token lists. Words are matched by spelling.
        method: "completion" infers each document's mixture from a random half of its tokens and
            scores the rest, whatever their order. "left-to-right" estimates the probability of
            whole documents of LDA or a graph. "authors" scores whole documents from their authors
            alone. Graphs also have "empirical", from 1,000 draws of the prior, which is biased, and
            GraphLDA and hLDA to depth 3 have "exact". The default is the model's own.
        words_seen: For completion, how many tokens of each document to infer from.
        over: A document's probability is averaged over each chain's "means", or over the saved
            "draws" of all chains. The default is "draws" for "authors", and otherwise "means".
        alpha: With a matrix, the prior count per topic that it was fitted with.
        vocabulary: With a matrix, the word of each column, as ``Corpus.from_counts`` takes it;
            by default the documents' own.
    """
    scorer: ScoresDocuments
    if offers(fit, ScoresDocuments):
        if alpha is not None or vocabulary is not None:
            raise ValueError("A fit knows its own alpha and vocabulary: leave them out.")
        scorer, (corpus, num_skipped) = fit, fit.corpus._encode(documents)
    elif isinstance(fit, Fit):
        raise TypeError(f"{type(fit.model).__name__} has no held-out perplexity.")
    elif isinstance(fit, Model):
        raise TypeError("perplexity needs a fit, not a model: pass what model.fit returns.")
    else:
        scorer, corpus, num_skipped = _foreign(fit, documents, alpha, vocabulary)
    if method is None:
        method = scorer._perplexity_methods[0] if words_seen is None else "completion"
    check_choice("method", method, scorer._perplexity_methods)
    over = over or ("draws" if method == "authors" else "means")
    check_choice("over", over, ("means", "draws"))
    scores = score_documents(scorer, corpus, method, words_seen, over == "draws", num_skipped)
    value, num_scored = float(np.exp(scores.log_perplexity)), int(scores.sizes.sum())
    return Perplexity(
        value=value,
        stderr=value * stderr_per_token(scores.log_likelihoods, scores.sizes),
        method=method,
        log_likelihood=float(scores.log_likelihoods.sum()),
        num_scored=num_scored,
        num_seen=corpus.num_tokens - num_scored,
        num_skipped=int(num_skipped),
    )


def score_documents(
    scorer: ScoresDocuments,
    corpus: Corpus,
    method: str,
    words_seen: int | None = None,
    by_draw: bool = False,
    num_skipped: int = 0,
) -> DocumentScores:
    """Score documents that are already in the scorer's vocabulary."""
    seen = _tokens_seen(corpus.lengths, method, words_seen)
    scored = corpus.lengths - seen
    if not scored.any():
        raise ValueError(
            f"No token is left to score in {len(corpus)} documents ({num_skipped} unknown words "
            "skipped): give longer documents, in the model's vocabulary."
        )

    def of_block(docs: slice) -> np.ndarray:
        part = corpus if docs == slice(0, len(corpus)) else corpus[docs]
        part = _shuffled(part) if seen[docs].any() else part
        return np.array(list(scorer._log_likelihoods(part, method, seen[docs], by_draw)))

    # A draw's topics take a pass over the training corpus, too long to repeat for every block.
    parts = [slice(0, len(corpus))] if by_draw else blocks.documents(corpus, "Scores", 1024)
    estimates = np.hstack([of_block(docs) for docs in parts])
    estimates, count = estimates[:, scored > 0], len(estimates)
    variance = np.var(estimates.sum(1) / scored.sum(), ddof=1) / count if count > 1 else 0
    pooled = special.logsumexp(estimates, axis=0) - np.log(count)
    return DocumentScores(pooled, scored[scored > 0], float(variance))


def _shuffled(corpus: Corpus) -> Corpus:
    """Each document in a random order that depends only on how its words are spelled.

    Tokens that were rebuilt from counts are sorted, so their two halves would share no word.
    """
    distinct, places = np.unique(corpus.words, return_inverse=True)
    spellings = (corpus.vocabulary[word].encode(errors="surrogatepass") for word in distinct)
    checksums = np.fromiter(map(zlib.crc32, spellings), np.uint32)
    for document in np.split(places, corpus.offsets[1:-1]):
        document[:] = document[np.argsort(checksums[document])]
        np.random.default_rng(seed_from(checksums[document])).shuffle(document)
    return with_words(corpus, distinct[places])


def _tokens_seen(lengths: np.ndarray, method: str, words_seen: int | None) -> np.ndarray:
    if words_seen is None:
        return (lengths + 1) // 2 if method == "completion" else np.zeros_like(lengths)
    if method != "completion":
        raise ValueError(f"words_seen goes with method='completion', not {method!r}.")
    check_count("words_seen", words_seen, minimum=0)
    return np.minimum(lengths, words_seen)


def _foreign(
    matrix: object,
    documents: Documents,
    alpha: ArrayLike | None,
    vocabulary: object,
) -> tuple[_ForeignTopics, Corpus, int]:
    """Check another library's topics, and express the documents in the words that they can give."""
    dense = sparse.coo_array(matrix).toarray() if sparse.issparse(matrix) else matrix
    topic_word = np.asarray(dense, np.float64)
    if not isinstance(documents, Corpus):
        raise TypeError(
            "With a topic matrix, documents must be a Corpus, tokenised as in training."
        )
    words = documents.vocabulary if vocabulary is None else as_vocabulary(vocabulary)
    if topic_word.ndim != 2 or topic_word.shape[1] != len(words):
        raise ValueError(
            f"The topic matrix has shape {topic_word.shape}, but needs a row a topic and a column "
            f"for each of {len(words)} words: transpose it, or give its vocabulary=."
        )
    if not (np.isfinite(topic_word).all() and topic_word.min() >= 0 and topic_word.any(1).all()):
        raise ValueError("Topics must be finite and not negative, with some weight in each row.")
    if alpha is None or np.shape(alpha) not in ((), (len(topic_word),)):
        raise ValueError("With a topic matrix, give alpha: one prior count, or one for each topic.")
    prior = np.broadcast_to(np.asarray(alpha, np.float64), len(topic_word))
    for value in prior.min(), prior.max():
        check_prior(alpha=float(value))
    possible = np.flatnonzero(topic_word.any(0))
    tokens = Tokens(documents.words, documents.offsets, documents.vocabulary)
    corpus = Corpus(*tokens.translate([words[word] for word in possible]))
    topics = _ForeignTopics(corpus, normalised(topic_word)[:, possible], prior)
    return topics, corpus, documents.num_tokens - corpus.num_tokens
