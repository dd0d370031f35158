"""Samplers for new documents, and an exact sum for short ones, with the topics held fixed."""

import numpy as np
from numpy import float32, uint64

from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import draw_topic, select, uniforms
from jaxtext.ops.cpu.vectors import WIDTH, at, load, repeat, store, total

MAX_SUMMED = 11
"""Past this many tokens, sampling is quicker than ``sum_partitions``."""
_MOVES_PER_TOKEN = 8
# Sums of this many draws move from float32 to float64, before they lose small terms.
_DRAWS_PER_SUM = 512


@compiled(fastmath={"reassoc", "contract"})
def sum_partitions(
    word_topic: np.ndarray,
    priors: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each document's expected count of each topic, and its log probability. Exact.

    Under a Dirichlet prior, tokens fall into blocks as in a Chinese restaurant process, and each
    block takes one topic. Block B weighs (|B| - 1)! sum_k alpha_k prod_{i in B} phi_ki, and a
    partition the product of its blocks. A set of tokens is a bit mask. With n tokens the sums over
    all partitions cost K 2^n + 3^n.

    Args:
        word_topic: Words x topics, in float64.
        priors: Documents x topics.
        words: Tokens.
        starts: Where each document's tokens start.
        lengths: How many it has.
    """
    (num_docs, num_topics), longest = priors.shape, lengths.max()
    counts, logs = np.zeros(priors.shape), np.empty(num_docs)
    # A block's product is that of its tokens in each half, whose tables fit in the cache.
    halves = np.ones((2, 1 << (longest + 1) // 2, num_topics))
    blocks, sums, row = np.empty(1 << longest), np.ones(1 << longest), np.empty(num_topics)
    sizes, orders = np.zeros(1 << longest, np.int64), np.ones(1 << longest)
    for block in range(1, 1 << longest):
        smaller = block & (block - 1)
        sizes[block] = sizes[smaller] + 1
        orders[block] = orders[smaller] * max(sizes[smaller], 1)
    for doc in range(num_docs):
        length, prior_total = lengths[doc], 0.0
        middle, whole = length // 2, (1 << length) - 1
        for k in range(num_topics):
            halves[0, 0, k] = priors[doc, k]
            prior_total += priors[doc, k]
        for i in range(length):
            half, bit = (0, 1 << i) if i < middle else (1, 1 << (i - middle))
            word = words[starts[doc] + i]
            for smaller in range(bit):
                for k in range(num_topics):
                    halves[half, bit + smaller, k] = halves[half, smaller, k] * word_topic[word, k]
        for tokens in range(1, whole + 1):
            low, high, total = tokens & ((1 << middle) - 1), tokens >> middle, 0.0
            for k in range(num_topics):
                total += halves[0, low, k] * halves[1, high, k]
            blocks[tokens] = orders[tokens] * total
            # Sum over the tokens that are left outside the block of the first one.
            others = outside = uint64(tokens & (tokens - 1))
            total = blocks[tokens]
            while outside:
                total += blocks[uint64(tokens) ^ outside] * sums[outside]
                outside = (outside - uint64(1)) & others
            sums[tokens] = total
        for high in range(1 << (length - middle)):
            row[:] = 0
            for low in range(1 << middle):
                block = high << middle | low
                weight = sizes[block] * orders[block] * sums[whole ^ block]
                for k in range(num_topics):
                    row[k] += weight * halves[0, low, k]
            for k in range(num_topics):
                counts[doc, k] += row[k] * halves[1, high, k]
        probability = sums[whole]
        for k in range(num_topics):
            counts[doc, k] /= probability
        for i in range(length):
            probability /= prior_total + i
        logs[doc] = np.log(probability)
    return counts, logs


@compiled()
def expected_counts(
    word_topic: np.ndarray,
    priors: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    sweeps: np.ndarray,
    seeds: np.ndarray,
) -> np.ndarray:
    """Documents x topics for a few LDA documents, each with its row of ``priors``. Exact.

    Collapsed Gibbs, which after a quarter of the sweeps averages each draw's probabilities. A draw
    waits for the one before it, so the documents take turns, and the processor overlaps them.
    """
    num_docs, width = priors.shape
    counts, means = np.zeros(priors.shape, np.int32), np.zeros(priors.shape)
    sums = np.zeros(priors.shape, float32)
    weights, running = np.empty(width, float32), np.empty(width, float32)
    topics, places = np.empty((num_docs, lengths.max()), np.uint16), np.zeros(num_docs, np.uint64)
    drawn, burn_in, steps = np.empty(num_docs, np.uint64), sweeps // 4 * lengths, sweeps * lengths
    for first_step in range(0, steps.max(), _DRAWS_PER_SUM):
        for step in range(first_step, first_step + _DRAWS_PER_SUM):
            for doc in range(uint64(num_docs)):
                if step >= steps[doc]:
                    continue
                phi = at(word_topic, words[uint64(starts[doc]) + places[doc]] * width)
                row, totals = np.int64(doc) * width, repeat(0)
                for k in range(0, width, WIDTH):
                    weight = (load(priors, row + k) + load(counts, row + k)) * load(phi, k)
                    totals = totals + weight
                    store(weights, k, weight)
                    store(running, k, totals)
                first, second = uniforms(seeds[doc], uint64(step))
                drawn[doc] = select(totals, running, uint64(0), width // WIDTH, first, second)
                if step >= burn_in[doc]:
                    scale = repeat(float32(1) / total(totals))
                    for k in range(0, width, WIDTH):
                        store(sums, row + k, load(sums, row + k) + load(weights, k) * scale)
            # Counts change afterwards: a store to an address not yet known holds up later loads.
            for doc in range(uint64(num_docs)):
                if step >= steps[doc]:
                    continue
                topics[doc, places[doc]] = drawn[doc]
                counts[doc, drawn[doc]] += 1
                following = places[doc] + uint64(1)
                places[doc] = following if following < uint64(lengths[doc]) else uint64(0)
                if step + 1 >= lengths[doc]:
                    counts[doc, topics[doc, places[doc]]] -= 1
        for doc in range(num_docs):
            for k in range(width):
                means[doc, k] += np.float64(sums[doc, k]) / (sweeps[doc] - sweeps[doc] // 4)
                sums[doc, k] = 0
    return means


@compiled(fastmath={"reassoc", "contract"})
def log_probabilities(
    word_topic: np.ndarray,
    mixtures: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> np.ndarray:
    """The summed log probabilities of each document's words, given its mixture."""
    logs = np.zeros(len(mixtures))
    for doc in range(len(mixtures)):
        for i in range(starts[doc], starts[doc] + lengths[doc]):
            word, probability = words[i], 0.0
            for k in range(mixtures.shape[1]):
                probability += word_topic[word, k] * mixtures[doc, k]
            logs[doc] += np.log(probability)
    return logs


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
                        cell = owner * width + k
                        mixture = (load(priors, cell) + load(counts, cell)) * scale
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
            topic = draw_topic(word_topic, alpha, own, word, running, seed, counter)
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
                topic = draw_topic(word_topic, alpha, own, words[earlier], running, seed, counter)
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
            pairs, weight = options[option_offsets[i] : option_offsets[i + 1]], 0.0
            for place, pair in enumerate(pairs):
                author = pair_authors[pair]
                size = author_priors[author] + sizes[author]
                weight += (pair_priors[pair] + counts[pair]) / size
                running[place] = weight
            target = uniforms(seed, uint64(sweep * num_tokens + i))[0] * weight
            chosen[i] = pairs[np.searchsorted(running[: len(pairs) - 1], target, side="right")]
            counts[chosen[i]] += 1
            sizes[pair_authors[chosen[i]]] += 1
        if sweep >= burn_in:
            inverse = 1 / (author_priors + sizes)
            inverse_totals += inverse
            for pair in chosen:
                sums[pair] += inverse[pair_authors[pair]]
    return sums / (num_sweeps - burn_in), inverse_totals / (num_sweeps - burn_in)
