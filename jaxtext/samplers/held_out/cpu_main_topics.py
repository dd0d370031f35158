"""The mixtures of new documents whose prior depends on an unknown main topic. Exact."""

import math

import numpy as np
from numpy import uint64

from jaxtext.ops.cpu.compiler import compiled, internal
from jaxtext.ops.cpu.draws import draw_topic, uniforms

_BURN_IN = 0.2
_COUNTERS_PER_SWEEP = 2**32


@internal
def _gain(prior: float, added: float, count: int) -> float:
    """The log of how much likelier a topic's tokens are if it is the main one."""
    if count == 0:
        return 0.0
    own = math.lgamma(prior + added + count) - math.lgamma(prior + added)
    return own - math.lgamma(prior + count) + math.lgamma(prior)


@internal
def _swap_odds(
    word_topic: np.ndarray,
    words: np.ndarray,
    topics: np.ndarray,
    prior: np.ndarray,
    added: float,
    pair: tuple[int, int],
) -> float:
    """The log odds of the tokens, if the main topic and another change places."""
    (main, other), result, in_main, in_other = pair, 0.0, 0, 0
    for word, topic in zip(words, topics):  # noqa: B905
        if topic in (main, other):
            gain = math.log((word_topic[word, other] + 1e-30) / (word_topic[word, main] + 1e-30))
            if topic == main:
                result += gain + math.log(
                    (prior[other] + added + in_main) / (prior[main] + added + in_main)
                )
                in_main += 1
            else:
                result += math.log((prior[main] + in_other) / (prior[other] + in_other)) - gain
                in_other += 1
    return result


@compiled()
def mean_mixtures(
    word_topic: np.ndarray,
    priors: np.ndarray,
    log_odds: np.ndarray,
    added: float,
    rows: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    sweeps: np.ndarray,
    seeds: np.ndarray,
) -> np.ndarray:
    """Documents x topics, each by its own chain. ``word_topic`` and ``priors`` are padded.

    A main topic holds on to its tokens, and they to it, so each sweep also proposes that it change
    places with another topic, tokens and all.
    """
    size, width = log_odds.shape[1], priors.shape[1]
    means, odds = np.zeros(log_odds.shape), np.empty(size)
    counts, running = np.empty(width, np.int32), np.empty(width, np.float32)
    for doc, seed in enumerate(seeds):
        words, prior = rows[starts[doc] : starts[doc] + lengths[doc]], priors[doc]
        topics, alpha = np.empty(len(words), np.int64), prior.copy()
        main, first = int(log_odds[doc].argmax()), int(_BURN_IN * sweeps[doc])
        counts[:] = 0
        by_features = np.exp(log_odds[doc] - log_odds[doc, main])
        for sweep in range(sweeps[doc]):
            counter = sweep * _COUNTERS_PER_SWEEP
            alpha[main] += added
            for i, word in enumerate(words):
                if sweep:
                    counts[topics[i]] -= 1
                topics[i] = draw_topic(
                    word_topic, alpha, counts, word, running, seed, counter + i + 2
                )
                counts[topics[i]] += 1
            alpha[main] = prior[main]
            place, chance = uniforms(seed, uint64(counter))
            other = int(place * size)
            gain = log_odds[doc, other] - log_odds[doc, main]
            gain += _swap_odds(word_topic, words, topics, prior, added, (main, other))
            if math.log(chance) < gain:
                for i, own in enumerate(topics):
                    if own in (main, other):
                        topics[i] = main + other - own
                counts[main], counts[other] = counts[other], counts[main]
            for topic in range(size):
                odds[topic] = by_features[topic]
                if counts[topic]:
                    odds[topic] *= math.exp(min(_gain(prior[topic], added, counts[topic]), 600))
            total, main = odds.sum(), 0
            target = uniforms(seed, uint64(counter + 1))[0] * total
            while main < size - 1 and (target := target - odds[main]) >= 0:
                main += 1
            if sweep >= first:
                for topic in range(size):
                    means[doc, topic] += prior[topic] + counts[topic] + added * odds[topic] / total
        means[doc] /= means[doc].sum()
    return means
