"""A start from the documents' features: the clusters that many runs of k-means have in common."""

import numpy as np
from scipy import optimize

from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.vectors import k_means, members, spread_seeds, unit_rows
from jaxtext.samplers.start.cpu import ward
from jaxtext.samplers.start.samples import Sizes, draw_sample
from jaxtext.samplers.sweep.settings import PseudoCounts


def first_main_topics(
    corpus: Corpus,
    features: np.ndarray,
    sizes: Sizes,
    pseudo: PseudoCounts | None,
    seed: np.ndarray,
    chain: int,
) -> np.ndarray:
    """Each document's, from one chain's sample of them. One without features gets any."""
    rng, described = np.random.default_rng(seed), np.asarray(features.any(1))
    sample = draw_sample(rng, described, sizes, chain)
    points, seeds = features[sample.docs], rng.integers(2**32, size=len(sample.seeds))

    def member(number: int) -> tuple[np.ndarray, np.ndarray]:
        own, seeder = points[sample.member_docs[number]], np.random.default_rng(seeds[number])
        clusters, centres = k_means(own, spread_seeds(seeder, own, sizes.topics))
        return centres, np.bincount(clusters, minlength=len(centres))

    found, weights = map(np.concatenate, zip(*for_each(member, len(seeds)), strict=True))
    groups = members(ward(found @ found.T, min(sizes.topics, len(found))), sizes.topics)
    centres = k_means(points, unit_rows(groups @ (found * weights[:, None])).astype(np.float32))[1]
    if pseudo is not None:
        centres = _named_first(corpus, features, centres, pseudo, sizes.topics - sizes.free_topics)
    nearest = (features @ centres.T).argmax(1)
    return np.where(described, nearest, rng.integers(sizes.topics, size=len(nearest)))


def _named_first(
    corpus: Corpus, features: np.ndarray, centres: np.ndarray, pseudo: PseudoCounts, size: int
) -> np.ndarray:
    """The centres of the documents that have each topic's keywords, in place of the nearest."""
    keywords = np.zeros((corpus.num_words, size), np.float32)
    keywords[pseudo.words, pseudo.topics] = 1
    named = unit_rows(np.square(corpus.counts().log1p() @ keywords).T @ features)
    taken = optimize.linear_sum_assignment(named @ centres.T, maximize=True)[1]
    return np.vstack([named, np.delete(centres, taken, axis=0)])


def word_lift(corpus: Corpus, main_topics: np.ndarray, num_topics: int) -> float:
    """How much commoner a token's word is in its cluster's other documents than in all others.

    It is about 1 if the clusters say nothing of the words.
    """
    counts = corpus.counts()
    by_cluster, cells, lengths = (
        members(main_topics, num_topics) @ counts,
        counts.tocoo(),
        corpus.lengths,
    )
    clusters, own = main_topics[cells.row], lengths[cells.row]
    inside, everywhere = (
        by_cluster[clusters, cells.col] - cells.data,
        counts.sum(0)[cells.col] - cells.data,
    )
    chance = everywhere * (by_cluster.sum(1)[clusters] - own) / (corpus.num_tokens - own).clip(1)
    known = chance > 0
    lifts = inside[known] / chance[known]
    return float(np.average(lifts, weights=cells.data[known])) if known.any() else 1.0
