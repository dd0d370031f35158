"""Which topics occur in the same documents.

Shares sum to 1, so their correlations are negative even where topics have nothing to do with each
other. Under any Dirichlet, though, the chance that two tokens of a document have two different
topics is a product of one factor for each. The ratio to the best such product is free of that sum.
"""

import numpy as np
import pandas as pd

from jaxtext.analysis import clusters as grouping
from jaxtext.analysis.blocks import documents, taken, topic_counts, within
from jaxtext.analysis.facts import Facts
from jaxtext.analysis.study import Column, Study, check_level
from jaxtext.analysis.topics import Topics

MIN_TOPICS, MAX_TOPICS = 4, 1000
_GROUPS, _ROUNDS, _MAX_WORK = 40, 50, 10**10
# Added to both sides of a ratio. A document that is half of each topic adds 0.25.
_SMOOTHING = 0.05


def cooccurrence(
    topics: Topics, *, level: float = 0.9, cluster: Column | bool = None
) -> pd.DataFrame:
    """Every pair of topics, from those that most clearly share documents to those that least do.

    ``ratio`` is how often the ``topic`` and the ``other`` meet in a document, over how often they
    would if shares were related only by summing to 1. ``low`` and ``high`` come from a jackknife
    over the documents or their clusters, and ``q_value`` is as in ``effects``. The model's prior
    pulls ratios towards 1, the more so in short documents. It takes 4 to 1,000 topics.

    Args:
        level: The probability of the intervals.
        cluster: As in ``effects``. By default, passages of one text go together, as do copies.
    """
    from scipy import special, stats

    check_level(level)
    if not MIN_TOPICS <= (size := len(topics)) <= MAX_TOPICS:
        raise ValueError(
            f"Co-occurrence needs {MIN_TOPICS} to {MAX_TOPICS:,} topics, not {size:,}: with fewer, "
            "the sum of the shares explains it all."
        )
    study = Study.of(topics, subset=_usable(topics), cluster=cluster)
    clusters = study.cluster or grouping.texts(study.facts)
    if (count := min(clusters.size, _GROUPS)) < 2:
        raise ValueError("Co-occurrence needs documents from two or more clusters.")
    groups = np.random.default_rng(0).permutation(clusters.size)[clusters.numbers] % count
    pairs, (first, second) = _pairs(study, groups), np.triu_indices(size, 1)
    total = pairs.sum(0)
    estimate, *left_out = (
        _log_ratios(own)[first, second] for own in [total, *(total - x for x in pairs)]
    )
    stderr = np.sqrt((count - 1) * np.var(left_out, axis=0)).clip(1e-12)
    reach, ratios = special.stdtrit(count - 1, (1 + level) / 2) * stderr, estimate / stderr
    ends = {"ratio": estimate, "low": estimate - reach, "high": estimate + reach}
    table = pd.DataFrame(
        {"topic": first, "other": second} | {k: np.exp(x) for k, x in ends.items()}
    )
    table["q_value"] = stats.false_discovery_control(2 * special.stdtr(count - 1, -np.abs(ratios)))
    table = table.iloc[np.argsort(-ratios, kind="stable")].reset_index(drop=True)
    return topics.names.beside(topics.names.beside(table), "other")


def has_pairs(topics: Topics) -> bool:
    """Whether to give the table unasked: it needs separate texts, and is slow for many topics."""
    is_quick = len(topics.corpus) * len(topics) ** 2 <= _MAX_WORK
    if not (MIN_TOPICS <= len(topics) <= MAX_TOPICS and is_quick):
        return False
    texts = grouping.texts(Facts.of(topics.corpus)).numbers[_usable(topics)]
    return bool(np.count_nonzero(np.bincount(texts)) >= grouping.MIN_CLUSTERS)


def _usable(topics: Topics) -> np.ndarray:
    return (topics.corpus.lengths > 1) & (topics.kept_tokens > 0)


def _pairs(study: Study, groups: np.ndarray) -> np.ndarray:
    """Groups x topics x topics: the chance of each pair of topics, summed over the documents."""
    topics, corpus = study.topics, study.topics.corpus
    draws, size = topics.chains[topics.described].draws, topics.curation.num_sampled
    pairs, lengths = np.zeros((groups.max() + 1, len(topics), len(topics))), study.facts.lengths
    scales = np.sqrt(study.weights / study.weights.mean() * lengths / (lengths - 1))
    for docs in documents(corpus, "Co-occurrence", 8 * size * max(len(draws), 1)):
        part, places = within(study.rows, docs)
        order = np.argsort(groups[part].astype(np.uint8), kind="stable")
        # A draw gives a doubtful token one topic, where a mean would count it for both.
        counts = (topic_counts(corpus, draw.assignments, docs, size) for draw in draws)
        tables = [topics.curation.sums(topics.aligned(own)) for own in counts]
        rows = np.stack(tables or [taken(topics.doc_topic, docs)], axis=1)[places[order]]
        rows *= scales[part][order, None, None] / rows.sum(2, keepdims=True).clip(1e-12)
        ends = np.cumsum(np.bincount(groups[part], minlength=len(pairs)))
        for total, own in zip(pairs, np.split(rows, ends[:-1]), strict=True):
            if len(shares := own.reshape(-1, len(topics))):
                total += shares.T @ shares
    return pairs * (1 - np.eye(len(topics))) / max(len(draws), 1)


def _log_ratios(pairs: np.ndarray) -> np.ndarray:
    """Against the product that has the same sums off the diagonal, by proportional fitting."""
    sums = pairs.sum(1).clip(1e-12)
    factors = np.sqrt(sums)
    for _ in range(_ROUNDS):
        factors = np.sqrt(factors * sums / (factors.sum() - factors).clip(1e-12))
    return np.log((pairs.clip(0) + _SMOOTHING) / (np.outer(factors, factors) + _SMOOTHING))
