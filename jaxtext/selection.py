"""Choosing the number of topics, by how well they predict held-out documents."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from jaxtext._checks import check_count
from jaxtext._warnings import each_warning_once
from jaxtext.corpus import passages
from jaxtext.corpus.corpus import Corpus
from jaxtext.evaluation.paired import DocumentScores, differences, told_apart
from jaxtext.evaluation.perplexity import score_documents
from jaxtext.inference.diagnostics import ConvergenceWarning
from jaxtext.models.authors.author_topic import AuthorTopic
from jaxtext.models.topics.lda import LDA

_HELD_OUT = 0.2
_MAX_HELD_OUT = 2000
# In a smaller corpus one held-out part would tell no numbers apart, so each takes its turn.
_TOKENS_FOR_ONE_PART = 10_000
_MIN_DOCUMENTS = 20
# A second topic can gain little where there are many, so the search doubles at least this far.
_FIRST_STOP = 8
# The search ends when the best number's neighbours are within this ratio of it.
_RESOLUTION = 1.12
# Where topics explain little at all, a doubling need gain only this share of the best one's gain.
_SHARE_OF_BEST_GAIN = 1 / 3

Scores = dict[int, DocumentScores]


@dataclass(frozen=True, eq=False, repr=False)
class TopicChoice:
    """What ``choose_num_topics`` found.

    Attributes:
        best: The recommended number of topics.
        low: The fewest tried that the held-out documents cannot tell from it.
        high: The most.
        reason: Why, in words.
        table: For each ``num_topics`` tried, the held-out ``perplexity``, its ``difference`` from
            the recommended one's with its ``paired_stderr``, and the topics' mean ``stability``.
    """

    best: int
    low: int
    high: int
    reason: str
    table: pd.DataFrame

    def __repr__(self) -> str:
        return self.reason


@each_warning_once()
def choose_num_topics(
    corpus: Corpus,
    model: LDA | AuthorTopic | None = None,
    *,
    max_topics: int = 256,
    min_gain: float = 0.05,
    num_chains: int = 2,
    num_sweeps: int = 300,
    seed: int = 0,
    engine: str = "auto",
    progress: bool | None = None,
) -> TopicChoice:
    """Recommend a number of topics: the point past which more hardly predict new documents better.

    A fifth of the documents, and at most 2,000, are held out. In a corpus of under 10,000 tokens,
    each fifth is held out in turn. The number doubles until that stops paying, and the search then
    narrows round the best, so it tries about 10 to 15 numbers.

    Args:
        corpus: The documents. Keep any test documents out of it.
        model: An ``LDA`` or ``AuthorTopic`` whose other settings to use; by default ``LDA``'s.
            The search leaves out any keywords, and recommends more topics than they name.
        max_topics: The most to try.
        min_gain: The share by which doubling the topics must lower perplexity to be worth it, or a
            third of the best doubling's gain if that is less. Lower it for finer topics.
        num_chains: Chains of each fit.
        num_sweeps: Sweeps of each chain.
        seed: Fixes the held-out documents and every fit.
        engine: As in ``fit``.
        progress: Whether to show a bar for each fit; by default, only on a terminal.
    """
    template = LDA(1) if model is None else model
    if not isinstance(template, LDA | AuthorTopic):
        raise TypeError(f"model must be an LDA or an AuthorTopic, not {type(model).__name__}.")
    # The search starts from one topic, so it has no room for keywords.
    if num_named := len(template._topic_names()):
        template = replace(template, keywords=None)  # type: ignore[arg-type]
    template._check_corpus(corpus)
    check_count("max_topics", max_topics, minimum=2)
    check_count("seed", seed, minimum=0, maximum=2**32 - 1)
    if not 0 <= min_gain < 1:
        raise ValueError(f"min_gain must be at least 0 and below 1, not {min_gain!r}.")
    parts, stability = list(_parts(corpus, seed)), {}

    def score(num_topics: int) -> DocumentScores:
        logs, sizes, variances = zip(
            *(score_part(num_topics, *part) for part in parts), strict=True
        )
        return DocumentScores(
            np.concatenate(logs), np.concatenate(sizes), sum(variances) / len(parts) ** 2
        )

    def score_part(num_topics: int, train: Corpus, held_out: Corpus) -> DocumentScores:
        # Short runs are enough to rank the candidates, so their drift is no news.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fit = replace(template, num_topics=num_topics).fit(
                train,
                num_chains=num_chains,
                num_sweeps=num_sweeps,
                seed=seed,
                engine=engine,
                progress=progress,
            )
        if not fit.finished:
            raise KeyboardInterrupt
        stability[num_topics] = fit.topics()["stability"].mean()
        return score_documents(fit, held_out, "completion")

    scores, price = _search(score, int(max_topics), -np.log1p(-min_gain))
    best, tried = _recommended(scores, price), sorted(scores)
    table = differences([scores[k] for k in tried], scores[best])
    table.insert(0, "perplexity", np.exp([scores[k].log_perplexity for k in tried]))
    table.insert(0, "num_topics", tried)
    table["stability"] = table["num_topics"].map(stability)
    low, high = map(int, table["num_topics"][~told_apart(table)].agg(["min", "max"]))
    reason = _reason(table.set_index("num_topics"), best, low, high, price, max_topics)
    if num_named and best <= num_named:
        best = low = num_named + 1
        reason = f"Use {best} topics: the {num_named} with keywords, and one for the rest."
    reason = f"{passages.advice(corpus)} {reason}".strip()
    return TopicChoice(best, low, max(high, best), reason, table)


def _parts(corpus: Corpus, seed: int) -> Iterator[tuple[Corpus, Corpus]]:
    """Training documents, and held-out ones with only the words of those."""
    if (usable := (corpus.lengths > 1).sum()) < _MIN_DOCUMENTS:
        raise ValueError(
            f"Choosing the number of topics needs {_MIN_DOCUMENTS} documents of two or more words, "
            f"but there are {usable}: give the number yourself."
        )
    share, left = min(_HELD_OUT, _MAX_HELD_OUT / len(corpus)), corpus.replace(ids=None)
    for turn in range(round(1 / _HELD_OUT) if corpus.num_tokens < _TOKENS_FOR_ONE_PART else 1):
        if (part := share / (1 - turn * share)) > 0.99 or len(left) < 2:
            held_out = left
        else:
            left, held_out = left.split(part, seed=seed)
        yield _known_words(
            corpus[~np.isin(np.arange(len(corpus)), np.array(held_out.ids))], held_out
        )
        if held_out is left:
            return


def _known_words(train: Corpus, held_out: Corpus) -> tuple[Corpus, Corpus]:
    # An unseen word grows likelier with every topic's prior.
    kept = np.flatnonzero(np.isin(held_out.words, train.words))
    offsets = np.searchsorted(kept, held_out.offsets)
    if (np.diff(offsets) > 1).sum() < 2:
        raise ValueError("The documents share too few words to choose the number of topics.")
    return train, replace(held_out, words=held_out.words[kept], offsets=offsets, sentences=None)


def _search(
    score: Callable[[int], DocumentScores], max_topics: int, highest_price: float
) -> tuple[Scores, float]:
    """Every number tried, and the log perplexity that a doubling had to gain."""
    scores, last, price = {1: score(1)}, 1, 0.0
    while last < max_topics:
        size = min(2 * last, max_topics)
        scores[size] = score(size)
        gain = (scores[last].log_perplexity - scores[size].log_perplexity) / np.log2(size / last)
        price, last = min(max(price, _SHARE_OF_BEST_GAIN * gain), highest_price), size
        if gain <= price and size >= _FIRST_STOP:
            break
    while True:
        best = _recommended(scores, price)
        below = max((k for k in scores if k < best), default=best)
        above = min((k for k in scores if k > best), default=best)
        gaps = [(b / a, a, b) for a, b in ((below, best), (best, above)) if b - a > 1]
        ratio, first, second = max(gaps, default=(1, best, best))
        if ratio <= _RESOLUTION:
            return scores, price
        middle = round((first * second) ** 0.5)
        scores[middle] = score(middle)


def _recommended(scores: Scores, price: float) -> int:
    """Of the numbers that clearly beat one topic, the best once doublings have paid their price."""
    table = differences(list(scores.values()), scores[1])
    better = np.array(list(scores))[told_apart(table) & (table["difference"] < 0)].tolist()
    return min(better, key=lambda k: scores[k].log_perplexity + price * np.log2(k), default=1)


def _reason(
    table: pd.DataFrame, best: int, low: int, high: int, price: float, max_topics: int
) -> str:
    perplexity = table["perplexity"]
    if best == 1:
        return "Use 1 topic: more do not clearly predict held-out documents better."
    parts = [
        f"Use {best} topics. They lower held-out perplexity to {perplexity[best]:,.1f}, from "
        f"{perplexity[1]:,.1f} for word frequencies alone.",
        f"The data cannot tell {low} to {high} topics apart."
        if low < high
        else "The data tell every other number tried from it.",
    ]
    if best < high == table.index[-1]:
        parts.append(f"No more than {high} were tried.")
    better = table[told_apart(table) & (table["difference"] < 0)]
    if best == max_topics:
        parts.append("That is the most that the search tries, and more may predict better.")
    elif len(better):
        finer = better["perplexity"].idxmin()
        parts.append(
            f"{finer} topics predict {1 - perplexity[finer] / perplexity[best]:.1%} better still, "
            f"which is not clearly worth more than the {-np.expm1(-price):.1%} asked of each "
            "doubling: take more if you want finer topics."
        )
    else:
        parts.append("No larger number tried predicts clearly better.")
    return " ".join(parts)
