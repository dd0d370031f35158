"""Gibbs sampling for Author-Topic in the numba engine: the twin of ``author_topic``. Exact.

Only the authors' counts are kept, so the tokens that a document has in a topic are shared out among
its authors together.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from jaxtext.corpus.bylines import Bylines
from jaxtext.ops.cpu import vectors
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import STATE_WORDS, seed_stream
from jaxtext.ops.cpu.random import draw_mixtures
from jaxtext.ops.cpu.threads import in_parallel
from jaxtext.ops.cpu.vectors import WIDTH, count_passed, local, repeat, store_counters
from jaxtext.samplers.host_kernel import Arrays, Generators, HostKernel
from jaxtext.samplers.sweep.cpu import tokens, topic_priors
from jaxtext.samplers.sweep.cpu.counts import Counts
from jaxtext.samplers.sweep.cpu.layout import Layout
from jaxtext.samplers.sweep.cpu.topic_priors import Hyperpriors, Priors, trace_topics


class Data(NamedTuple):
    layout: Layout
    hyperpriors: Hyperpriors
    bylines: Bylines


class State(NamedTuple):
    counts: Counts
    priors: Priors
    author_counts: np.ndarray


@compiled()
def _sum_bylines(
    theta: np.ndarray, authors: np.ndarray, offsets: np.ndarray, running: np.ndarray
) -> None:
    """Chains x links x topics: the sum of theta over each byline, up to each of its authors."""
    for chain in range(len(theta)):
        for doc in range(len(offsets) - 1):
            for link in range(offsets[doc], offsets[doc + 1]):
                own, later = theta[chain, authors[link]], float32(link > offsets[doc])
                before, sums = running[chain, max(link - 1, 0)], running[chain, link]
                for topic in range(len(own)):
                    sums[topic] = own[topic] + later * before[topic]


@compiled()
def _share_out(
    seeds: np.ndarray,
    doc_counts: np.ndarray,
    offsets: np.ndarray,
    running: np.ndarray,
    link_counts: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """Draw the authors of these documents' tokens, a vector at a time, and count them by link."""
    generators, drawn = local(STATE_WORDS, np.uint32), local(WIDTH, np.uint32)
    for chain in range(len(seeds)):
        for doc in range(first, stop):
            start, last = offsets[doc], offsets[doc + 1] - 1
            seed_stream(generators, 0, 1, seeds[chain], doc)
            for topic in range(doc_counts.shape[2]):
                left = np.int32(doc_counts[chain, doc, topic])
                if start == last:
                    link_counts[chain, last, topic] = left
                    continue
                while left > 0:
                    total, passed = repeat(running[chain, last, topic]), repeat(0)
                    target = total * vectors.next_uniforms(generators)
                    for link in range(start, last):
                        passed = count_passed(passed, repeat(running[chain, link, topic]), target)
                    store_counters(drawn, uint64(0), passed)
                    for place in range(WIDTH):
                        link_counts[chain, start + drawn[place], topic] += place < left
                    left -= WIDTH


@compiled()
def _add_by_author(link_counts: np.ndarray, authors: np.ndarray, counts: np.ndarray) -> None:
    for chain in range(len(counts)):
        for link in range(len(authors)):
            for topic in range(counts.shape[2]):
                counts[chain, authors[link], topic] += link_counts[chain, link, topic]


def running_sums(theta: np.ndarray, bylines: Bylines) -> np.ndarray:
    """The odds with which ``count_authors`` gives a token to an author, in proportion to theta."""
    running = np.zeros((len(theta), len(bylines.authors), theta.shape[2]), np.float32)
    _sum_bylines(theta, bylines.authors, bylines.offsets, running)
    return running


def count_authors(
    generators: Generators, doc_counts: np.ndarray, running: np.ndarray, bylines: Bylines
) -> np.ndarray:
    """Chains x authors x topics, from a draw of each token's author given its topic."""
    seeds = np.array([generator.bit_generator.random_raw() for generator in generators], np.uint64)
    link_counts = np.zeros(running.shape, np.int32)
    arrays = seeds, np.ascontiguousarray(doc_counts, np.int32), bylines.offsets, running
    in_parallel(partial(_share_out, *arrays, link_counts), len(bylines.sizes), running.size)
    counts = np.zeros((len(seeds), bylines.num_authors, running.shape[2]), np.int32)
    _add_by_author(link_counts, bylines.authors, counts)
    return counts


def step(generators: Generators, state: State, data: Data, sweep: int) -> None:
    """Redraw the priors if they are due, the mixtures, then every topic and author."""
    (counts, priors, author_counts), bylines = state, data.bylines
    if data.hyperpriors.due(sweep):
        topic_priors.update_priors(generators, priors, data.hyperpriors, author_counts, counts)
    running = running_sums(draw_mixtures(generators, author_counts, priors.alpha), bylines)
    mixtures = running.take(bylines.offsets[1:] - 1, 1)
    tokens.sweep(generators, counts, priors.beta, mixtures, collapse=False)
    author_counts[:] = count_authors(generators, counts.row, running, bylines)


def traces(state: State, data: Data) -> Arrays:
    seen = trace_topics(state.priors, data.hyperpriors, state.author_counts, state.counts)
    seen["log_joint"] -= (np.diff(data.layout.offsets) * np.log(data.bylines.sizes)).sum()
    return seen


def means(state: State, data: Data) -> Arrays:
    counts, priors, author_counts = state
    theta = topic_priors.posterior_mean(author_counts, priors.alpha)
    sizes = author_counts.sum(2).astype(np.float32)
    strengths = sizes + priors.alpha.sum(1, keepdims=True) + 1
    return topic_priors.topic_means(priors, counts) | {
        "author_topic": theta,
        "author_topic_square": theta**2,
        "author_topic_variance": theta * (1 - theta) / strengths[..., None],
        "author_tokens": sizes,
    }


def unpack(draws: Arrays, data: Data) -> State:
    counts = Counts(draws["assignments"], data.layout)
    return State(counts, Priors.of(draws), draws["author_counts"].astype(np.int32))


def pack(state: State, data: Data) -> Arrays:
    draws = {"assignments": state.counts.assignments(), "author_counts": state.author_counts.copy()}
    return draws | state.priors.copies()


KERNEL = HostKernel(step, traces, means, unpack, pack)
