"""How well the top words of each topic belong together, and to that topic alone."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxtext._checks import check_choice, check_count
from jaxtext._warnings import warn
from jaxtext.analysis.blocks import documents, tokens_of
from jaxtext.analysis.tables import topic_index
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.models.core.base import Fit, Model
from jaxtext.models.core.capabilities import HasTopWords, offers
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.tables import largest

# Added to each joint probability, as by Röder, Both and Hinneburg (2015) and gensim.
_EPSILON = 1e-12

WordLists = Sequence[Sequence[str]] | np.ndarray


def coherence(
    fit: Fit | WordLists,
    reference: Documents | None = None,
    *,
    measure: str = "npmi",
    n: int = 10,
    window: int = 10,
) -> pd.Series:
    """For each topic, the mean score of the pairs among its n top words; higher is better.

    A pair with a word that the reference lacks gets the lowest score, with a warning: -1 for
    NPMI and log(1e-12) for UMass.

    UMass equals gensim's ``u_mass``. NPMI equals its ``c_npmi`` unless a word repeats within a
    window, as gensim 4.4 forgets a word when its first copy leaves.

    Args:
        fit: A fit, or any library's topics as lists of words, the most probable first.
        reference: The documents to count in: a corpus, texts or token lists; by default the
            training corpus. Words outside the fit's vocabulary are dropped first.
        measure: "npmi" is normalised pointwise mutual information within a sliding window, from
            -1 to 1. "umass" is the log share of the higher-ranked word's documents that also
            hold the other word, and is at most 0.
        n: How many top words to score.
        window: For NPMI, the tokens in a window. A shorter document is one window.
    """
    check_choice("measure", measure, ("npmi", "umass"))
    check_count("n", n, minimum=2, maximum=1000)
    check_count("window", window, minimum=2)
    table, corpus = _topics_and_reference(fit, reference, n)
    if not corpus.num_tokens:
        raise ValueError("The reference has no word that the fit knows: give other documents.")
    return scored(table, corpus, measure, window)


def scored(
    table: pd.DataFrame, corpus: Corpus, measure: str, window: int, chosen: np.ndarray | None = None
) -> pd.Series:
    """The coherence of each row of words, in all the documents or in those of a mask."""
    codes, words = pd.factorize(table.to_numpy().ravel())
    codes = codes.reshape(table.shape)
    places = pd.Index(words).get_indexer(corpus.vocabulary).astype(np.int32)
    width = int(window if measure == "npmi" else corpus.lengths.max())
    higher, lower = (codes[:, ranks] for ranks in np.triu_indices(codes.shape[1], 1))
    keys = np.minimum(higher, lower) * len(words) + np.maximum(higher, lower)
    pairs, inverse = np.unique(keys, return_inverse=True)
    # Each word is first paired with itself.
    left, right = (np.r_[: len(words), side] for side in np.divmod(pairs, len(words)))
    counts, num_windows = np.zeros(len(left), np.int64), 0
    for docs in documents(corpus, "Coherence", 64):
        tokens, offsets = tokens_of(corpus, corpus.words, docs)
        if chosen is not None:
            lengths = np.diff(offsets)
            tokens = tokens[chosen[docs].repeat(lengths)]
            offsets = np.r_[0, np.cumsum(lengths[chosen[docs]])]
        spans, number = _spans(places[tokens], offsets, len(words), width)
        counts += _shared_windows(*spans, left, right)
        num_windows += number
    alone, together = np.split(counts / num_windows, [len(words)])
    if len(missing := words[alone == 0]):
        warn(
            f"The reference lacks {len(missing):,} of the top words, such as {missing[0]!r}, so "
            "their pairs get the lowest score: use a larger reference."
        )
    scores = _pair_scores(
        measure, together[inverse].reshape(keys.shape), alone[higher], alone[lower]
    )
    # A vocabulary of one word has no pairs.
    means = scores.sum(1) / max(scores.shape[1], 1)
    return pd.Series(means, table.index, name=measure)


def exclusivity(fit: Fit, *, n: int = 10) -> pd.Series:
    """For each topic, how far its n top words belong to it alone: at best 1.

    This is the mean, over those words, of the word's probability in the topic divided by the sum
    of its probabilities in all topics. Identical topics get 1 over their number.
    """
    if not isinstance(fit, TopicFit):
        raise TypeError(f"exclusivity needs a fit with topics, not {type(fit).__name__}.")
    topic_word = fit.topic_word
    best = largest(topic_word, n)
    shares = np.take_along_axis(topic_word, best, axis=1) / topic_word.sum(0)[best]
    return pd.Series(shares.mean(1), fit._topics.names.index, name="exclusivity")


def _topics_and_reference(
    fit: Fit | WordLists, reference: Documents | None, n: int
) -> tuple[pd.DataFrame, Corpus]:
    if offers(fit, HasTopWords):
        corpus = fit.corpus if reference is None else fit.corpus._encode(reference, quiet=True)[0]
        return fit.top_words(n), corpus
    if isinstance(fit, Fit):
        raise TypeError(f"{type(fit.model).__name__} has no top words to score.")
    if isinstance(fit, Model):
        raise TypeError("coherence needs a fit, not a model: pass what model.fit(corpus) returns.")
    if not isinstance(reference, Corpus):
        raise TypeError("With lists of words, reference must be a Corpus, tokenised as they were.")
    words = np.array(fit, dtype=object)
    if words.ndim != 2 or not words.size or not all(isinstance(w, str) for w in words.flat):
        raise ValueError("Give a fit, or for each topic an equally long list of words.")
    return pd.DataFrame(words[:, :n], topic_index(len(words))), reference


def _pair_scores(
    measure: str, together: np.ndarray, higher: np.ndarray, lower: np.ndarray
) -> np.ndarray:
    known, joint = (higher > 0) & (lower > 0), np.log(together + _EPSILON)
    with np.errstate(divide="ignore"):
        if measure == "umass":
            return np.where(known, np.minimum(joint - np.log(higher), 0), np.log(_EPSILON))
        npmi = (np.log(higher * lower) - joint) / joint
    return np.where(together == 1, 1, np.where(known, npmi.clip(-1, 1), -1))


def _spans(
    tokens: np.ndarray, offsets: np.ndarray, num_words: int, width: int
) -> tuple[tuple[np.ndarray, np.ndarray, np.ndarray], int]:
    """The windows that hold each word, and how many windows there are. Token -1 is ignored.

    Windows are numbered through the corpus. Word w holds those from ``starts[i]`` up to
    ``stops[i]`` for each i from ``bounds[w]`` up to ``bounds[w + 1]``; these spans are disjoint.
    """
    lengths = np.diff(offsets)
    windows = np.where(lengths > 0, np.maximum(lengths - width + 1, 1), 0)
    first = np.cumsum(windows) - windows
    positions = np.flatnonzero(tokens >= 0)
    docs = np.searchsorted(offsets, positions, side="right") - 1
    within = positions - offsets[docs]
    words = tokens[positions].astype(np.min_scalar_type(num_words))  # Short keys sort by radix.
    order = np.argsort(words, kind="stable")
    words = words[order]
    starts = (first[docs] + np.maximum(within - width + 1, 0))[order]
    stops = (first[docs] + np.minimum(within + 1, windows[docs]))[order]
    opens = np.ones(len(words), bool)
    opens[1:] = (words[1:] != words[:-1]) | (starts[1:] > stops[:-1])
    bounds = np.searchsorted(words[opens], np.arange(num_words + 1))
    return (starts[opens], stops[np.roll(opens, -1)], bounds), int(windows.sum())


@compiled()
def _shared_windows(
    starts: np.ndarray, stops: np.ndarray, bounds: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """For each pair of words, how many windows hold both, by merging their spans."""
    counts = np.zeros(len(left), np.int64)
    for pair in range(len(left)):
        i, i_end = bounds[left[pair]], bounds[left[pair] + 1]
        j, j_end = bounds[right[pair]], bounds[right[pair] + 1]
        total = 0
        while i < i_end and j < j_end:
            total += max(min(stops[i], stops[j]) - max(starts[i], starts[j]), 0)
            ends_first = stops[i] <= stops[j]
            i += ends_first
            j += not ends_first
        counts[pair] = total
    return counts
