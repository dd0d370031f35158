"""Choosing the documents whose labels would teach the most.

The most doubtful documents alone are a poor choice: most are short or odd, and they resemble each
other. So a choice is worth the doubt of the documents that it resembles more than any labelled one
does, times the root of its number of words, which is what Naive Bayes learns from.
"""

import heapq

import numpy as np
from jaxtyping import Float, Int

MAX_CHOICES = 10_000
_CANDIDATES = 400
_SAMPLE = 1000
# Documents longer than this share of the others gain nothing by it.
_LONGEST = 0.95


def _likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.square((first @ second.T).clip(0))


def choose(
    n: int,
    places: Float[np.ndarray, "pool dimensions"],
    labelled: Float[np.ndarray, "labelled dimensions"],
    chances: Float[np.ndarray, "pool classes"],
    num_words: Int[np.ndarray, " pool"],
) -> tuple[list[int], list[float]]:
    """Up to n rows of the pool, best first, and each one's worth once those before are labelled.

    Args:
        n: How many to choose.
        places: Unit vectors, whose cosines say how alike documents are.
        labelled: Those of the labelled documents.
        chances: Calibrated probabilities of the classes.
        num_words: How many different words each document has.
    """
    doubt = 1 - np.ptp(np.sort(chances)[:, -2:], axis=1)
    longest = np.quantile(num_words[num_words > 0], _LONGEST)
    weights = np.sqrt(np.minimum(num_words, longest) * doubt)
    candidates = np.argsort(-weights, kind="stable")[: max(_CANDIDATES, 2 * n)]
    candidates = candidates[num_words[candidates] > 0]
    sample = np.random.default_rng(0).permutation(len(places))[:_SAMPLE]
    likeness = _likeness(places[candidates], places[sample])
    parts = np.array_split(labelled, -(-len(labelled) // _SAMPLE))
    covered = np.max([_likeness(part, places[sample]).max(0) for part in parts], 0)

    def worth(i: int) -> float:
        gains = (likeness[i] - covered).clip(0)
        return float(weights[candidates[i]] * gains @ doubt[sample] / len(sample))

    # Worth only falls as others are chosen, so a candidate that stays on top is the best.
    queue = sorted((-worth(i), i) for i in range(len(candidates)))
    rows: list[int] = []
    scores: list[float] = []
    while queue and len(rows) < n:
        stale, i = heapq.heappop(queue)
        if (score := worth(i)) < -stale:
            heapq.heappush(queue, (-score, i))
            continue
        rows.append(int(candidates[i]))
        scores.append(score)
        covered = np.maximum(covered, likeness[i])
    return rows, scores
