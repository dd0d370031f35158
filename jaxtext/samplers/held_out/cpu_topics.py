"""Samplers for new documents, with the topics held fixed."""

import numpy as np
from numpy import float32, uint64

from jaxtext.ops.cpu.compiler import compiled, inlined
from jaxtext.ops.cpu.draws import select, uniforms
from jaxtext.ops.cpu.vectors import WIDTH, load, repeat, store

_MOVES_PER_TOKEN = 8


@compiled()
def fold_in(
    word_topic: np.ndarray,
    priors: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
    owners: np.ndarray,
    owner_offsets: np.ndarray,
    num_sweeps: int,
    seed: uint64,
) -> tuple[np.ndarray, np.ndarray]:
    """Mean counts and mixtures, owners x topics, by collapsed Gibbs on owner and topic. Exact.

    A token picks one of its document's owners uniformly, then a topic from that owner's
    mixture, whose prior is a row of ``priors``. In LDA the one owner is the document itself.
    The first quarter of the sweeps is burn-in.
    """
    width = priors.shape[1]
    counts, sums = np.zeros(priors.shape, np.int32), np.zeros(priors.shape)
    mixtures = np.zeros(priors.shape)
    prior_totals, sizes = priors.sum(1), np.zeros(len(priors), np.int32)
    running = np.empty((owner_offsets[1:] - owner_offsets[:-1]).max() * width, float32)
    token_owners, topics = np.empty(len(words), np.int32), np.empty(len(words), np.int32)
    burn_in = num_sweeps // 4
    for sweep in range(num_sweeps):
        for doc in range(len(offsets) - 1):
            first_link, num_owners = owner_offsets[doc], owner_offsets[doc + 1] - owner_offsets[doc]
            for i in range(offsets[doc], offsets[doc + 1] if num_owners else 0):
                if sweep:
                    counts[token_owners[i], topics[i]] -= 1
                    sizes[token_owners[i]] -= 1
                totals = repeat(0)
                for link in range(num_owners):
                    owner = owners[first_link + link]
                    scale = repeat(float32(1) / (prior_totals[owner] + float32(sizes[owner])))
                    for k in range(0, width, WIDTH):
                        at = owner * width + k
                        mixture = (load(priors, at) + load(counts, at)) * scale
                        totals = totals + mixture * load(word_topic, words[i] * width + k)
                        store(running, link * width + k, totals)
                first, second = uniforms(seed, uint64(sweep * len(words) + i))
                num_vectors = num_owners * width // WIDTH
                place = np.int64(select(totals, running, uint64(0), num_vectors, first, second))
                owner, topic = owners[first_link + place // width], place % width
                token_owners[i], topics[i] = owner, topic
                counts[owner, topic] += 1
                sizes[owner] += 1
                if sweep >= burn_in:
                    sums[owner, topic] += 1
        for owner in range(len(priors) if sweep >= burn_in else 0):
            share = 1 / (np.float64(prior_totals[owner]) + sizes[owner])
            for k in range(width):
                mixtures[owner, k] += (np.float64(priors[owner, k]) + counts[owner, k]) * share
    return sums / (num_sweeps - burn_in), mixtures / (num_sweeps - burn_in)


@inlined
def _draw_topic(
    word_topic: np.ndarray,
    alpha: np.ndarray,
    counts: np.ndarray,
    word: int,
    running: np.ndarray,
    seed: uint64,
    counter: int,
) -> uint64:
    width, totals = len(alpha), repeat(0)
    for k in range(0, width, WIDTH):
        totals = totals + (load(alpha, k) + load(counts, k)) * load(word_topic, word * width + k)
        store(running, k, totals)
    first, second = uniforms(seed, uint64(counter))
    return select(totals, running, uint64(0), width // WIDTH, first, second)


@compiled()
def left_to_right(
    word_topic: np.ndarray, alpha: np.ndarray, words: np.ndarray, num_particles: int, seed: uint64
) -> float:
    """The log probability of one LDA document, by a particle filter that is unbiased before logs.

    Each word is scored before its topic is drawn. Particles are weighted by that score, resampled
    when the weights degenerate, and refreshed by Gibbs moves on a few earlier tokens.
    """
    width, alpha_total = len(alpha), alpha.astype(np.float64).sum()
    counts = np.zeros((num_particles, width), np.int32)
    topics = np.zeros((num_particles, len(words)), np.uint16)
    weights, running = np.full(num_particles, 1 / num_particles), np.empty(width, float32)
    log_probability, counter = 0.0, 0
    for i, word in enumerate(words):
        for particle in range(num_particles):
            own, history = counts[particle], topics[particle]
            counter += 1
            topic = _draw_topic(word_topic, alpha, own, word, running, seed, counter)
            weights[particle] *= running[-WIDTH:].sum() / (alpha_total + i)
            history[i] = topic
            own[topic] += 1
        probability = weights.sum()
        log_probability += np.log(probability)
        weights /= probability
        if (weights**2).sum() * num_particles > 2:
            counter += 1
            points = (uniforms(seed, uint64(counter))[0] + np.arange(num_particles)) / num_particles
            parents = np.searchsorted(np.cumsum(weights)[:-1], points, side="right")
            counts, topics = counts[parents], topics[parents]
            weights[:] = 1 / num_particles
        for move in range(min(_MOVES_PER_TOKEN, i)):
            counter += 1
            earlier = move if i <= _MOVES_PER_TOKEN else int(uniforms(seed, uint64(counter))[0] * i)
            for particle in range(num_particles):
                own, history = counts[particle], topics[particle]
                own[history[earlier]] -= 1
                counter += 1
                topic = _draw_topic(word_topic, alpha, own, words[earlier], running, seed, counter)
                history[earlier] = topic
                own[topic] += 1
    return log_probability


@compiled()
def attribute(
    pair_priors: np.ndarray,
    pair_authors: np.ndarray,
    author_priors: np.ndarray,
    options: np.ndarray,
    option_offsets: np.ndarray,
    num_sweeps: int,
    seed: uint64,
) -> tuple[np.ndarray, np.ndarray]:
    """What tokens add to author-word pairs, by collapsed Gibbs on each token's author. Exact.

    Token i may be any of the pairs in ``options`` from ``option_offsets[i]`` to the next offset.
    The first quarter of the sweeps is burn-in.

    Returns:
        Each pair's mean of its count over its author's total, priors included in that total; and
        each author's mean of one over the total.
    """
    num_tokens, burn_in = len(option_offsets) - 1, num_sweeps // 4
    counts, sums = np.zeros(len(pair_priors), np.int64), np.zeros(len(pair_priors))
    sizes, chosen = np.zeros(len(author_priors), np.int64), np.empty(num_tokens, np.int64)
    running, inverse_totals = np.empty(len(author_priors)), np.zeros(len(author_priors))
    for sweep in range(num_sweeps):
        for i in range(num_tokens):
            if sweep:
                counts[chosen[i]] -= 1
                sizes[pair_authors[chosen[i]]] -= 1
            pairs, total = options[option_offsets[i] : option_offsets[i + 1]], 0.0
            for place, pair in enumerate(pairs):
                author = pair_authors[pair]
                total += (pair_priors[pair] + counts[pair]) / (
                    author_priors[author] + sizes[author]
                )
                running[place] = total
            target = uniforms(seed, uint64(sweep * num_tokens + i))[0] * total
            chosen[i] = pairs[np.searchsorted(running[: len(pairs) - 1], target, side="right")]
            counts[chosen[i]] += 1
            sizes[pair_authors[chosen[i]]] += 1
        if sweep >= burn_in:
            inverse = 1 / (author_priors + sizes)
            inverse_totals += inverse
            for pair in chosen:
                sums[pair] += inverse[pair_authors[pair]]
    return sums / (num_sweeps - burn_in), inverse_totals / (num_sweeps - burn_in)
