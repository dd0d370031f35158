"""Gibbs sampling of the labels of one new article's tokens, with the word distributions fixed."""

import numpy as np
from numpy import uint64

from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import uniforms


@compiled()
def token_labels(
    seed: uint64,
    likelihoods: np.ndarray,
    sentences: np.ndarray,
    prior: np.ndarray,
    learn_mixtures: bool,
    switch_prior: np.ndarray,
    topic_alpha: float,
    num_sweeps: int,
) -> np.ndarray:
    """Each token's posterior probability of each label; what is left over is topical. Exact.

    Args:
        seed: Fixes the draws.
        likelihoods: The probability of each token's word under each label, then each topic.
        sentences: The sentence of each token.
        prior: Each sentence's weights on the labels.
        learn_mixtures: Whether those are a Dirichlet prior, not a fixed mixture.
        switch_prior: The Beta prior (a, b) on a sentence's share of topical tokens.
        topic_alpha: The prior count of each topic in the article.
        num_sweeps: Sweeps to average over, after a quarter as many of burn-in.
    """
    (num_tokens, width), num_labels = likelihoods.shape, prior.shape[1]
    choices = np.full(num_tokens, -1)
    labels, topics = np.zeros(prior.shape), np.zeros(width - num_labels)
    switches = np.zeros((len(prior), 2))
    totals, weights = prior.sum(1), np.empty(width)
    means, topical, counter = np.zeros((num_tokens, num_labels)), 0, uint64(0)
    for sweep in range(-(num_sweeps // 4), num_sweeps):
        for token in range(num_tokens):
            s, choice = sentences[token], choices[token]
            for change in (-1, 1):
                if change == 1:
                    size = totals[s] + learn_mixtures * switches[s, 1]
                    share = (switches[s, 1] + switch_prior[1]) / size
                    for k in range(num_labels):
                        weights[k] = share * (prior[s, k] + learn_mixtures * labels[s, k])
                    for k in range(len(topics)):
                        mixture = (topics[k] + topic_alpha) / (topical + len(topics) * topic_alpha)
                        weights[num_labels + k] = (switches[s, 0] + switch_prior[0]) * mixture
                    total = 0.0
                    for k in range(width):
                        weights[k] *= likelihoods[token, k]
                        total += weights[k]
                    for k in range(num_labels if sweep >= 0 else 0):
                        means[token, k] += weights[k] / total
                    counter += uint64(1)
                    target, choice = uniforms(seed, counter)[0] * total, 0
                    while choice < width - 1 and target >= weights[choice]:
                        target -= weights[choice]
                        choice += 1
                if choice >= num_labels:
                    topics[choice - num_labels] += change
                    switches[s, 0] += change
                    topical += change
                elif choice >= 0:
                    labels[s, choice] += change
                    switches[s, 1] += change
            choices[token] = choice
    return means / num_sweeps
