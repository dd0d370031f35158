"""The forward-backward algorithm over sections of sentences laid end to end."""

import numpy as np

from jaxtext.ops.cpu.compiler import compiled


@compiled()
def label_marginals(
    scores: np.ndarray, log_transitions: np.ndarray, groups: np.ndarray, starts: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The log normaliser, each sentence's label probabilities, and the expected transitions.

    Args:
        scores: Sentences x labels, as logs; -inf rules a label out.
        log_transitions: Groups x (labels + 1) x labels; the last row starts a section.
        groups: The group of each sentence.
        starts: Whether each sentence starts a section.
    """
    size, num_labels = scores.shape
    transitions, expected = np.exp(log_transitions), np.zeros(log_transitions.shape)
    emissions, forward = np.empty(scores.shape), np.zeros(scores.shape)
    log_normaliser = 0.0
    for s in range(size):
        peak, total = scores[s].max(), 0.0
        for k in range(num_labels):
            emissions[s, k] = np.exp(scores[s, k] - peak)
            if starts[s]:
                forward[s, k] = transitions[groups[s], num_labels, k]
            else:
                for j in range(num_labels):
                    forward[s, k] += forward[s - 1, j] * transitions[groups[s], j, k]
            forward[s, k] *= emissions[s, k]
            total += forward[s, k]
        for k in range(num_labels):
            forward[s, k] /= total
            emissions[s, k] /= total
        log_normaliser += peak + np.log(total)
    backward = np.ones(scores.shape)
    for s in range(size - 1, -1, -1):
        if starts[s]:
            for k in range(num_labels):
                expected[groups[s], num_labels, k] += forward[s, k] * backward[s, k]
            continue
        for j in range(num_labels):
            backward[s - 1, j] = 0.0
            for k in range(num_labels):
                onward = transitions[groups[s], j, k] * emissions[s, k] * backward[s, k]
                backward[s - 1, j] += onward
                expected[groups[s], j, k] += forward[s - 1, j] * onward
    return log_normaliser, forward * backward, expected
