"""The CPU's sums and samplers for new documents."""

import itertools
import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import special, stats

import jaxtext as jt
from jaxtext.corpus.bylines import Bylines
from jaxtext.ops.cpu import threads
from jaxtext.samplers.held_out import cpu_topics
from jaxtext.samplers.held_out.fixed_topics import FixedTopics

RNG = np.random.default_rng(0)
TOPICS, ALPHA = RNG.dirichlet(np.full(6, 0.5), 19), RNG.uniform(0.05, 0.6, 19)


def documents(texts):
    offsets = np.cumsum([0, *map(len, texts)])
    return jt.Corpus(np.concatenate([[], *texts]).astype(int), offsets, tuple("abcdef"))


def enumerated(topics, alpha, words):
    """The expected counts and the log probability, from every assignment."""
    states = np.array(list(itertools.product(range(len(alpha)), repeat=len(words))), int)
    counts = (states[..., None] == np.arange(len(alpha))).sum(1)
    logs = np.log(topics[states, words]).sum(1) + np.log(special.poch(alpha, counts)).sum(1)
    total = special.logsumexp(logs) - np.log(special.poch(alpha.sum(), len(words)))
    return special.softmax(logs) @ counts, total


@pytest.mark.parametrize(
    ("num_topics", "lengths", "scale"),
    [(19, [3, 0, 1, 2], 1), (3, [4, 7, 5], 1), (2, [cpu_topics.MAX_SUMMED], 1e-9)],
)
def test_short_documents_are_summed_exactly(num_topics, lengths, scale):
    topics, alpha = TOPICS[:num_topics], scale * ALPHA[:num_topics]
    texts = [np.random.default_rng(size).integers(6, size=size) for size in lengths]
    fixed, corpus = FixedTopics(topics), documents(texts)
    mixtures = fixed.mixtures(alpha, corpus)
    logs = fixed.log_likelihoods(alpha, corpus, "left-to-right", 0 * corpus.lengths)
    for words, mixture, log in zip(texts, mixtures, logs, strict=True):
        counts, exact = enumerated(topics, alpha, words)
        np.testing.assert_allclose(mixture, (alpha + counts) / (alpha.sum() + len(words)), 1e-9)
        assert log == pytest.approx(exact, abs=1e-9)


def test_documents_that_take_turns_each_reach_their_own_posterior():
    words, starts, lengths = np.array([0, 3, 1, 5, 2]), np.array([0, 3]), np.array([3, 2])
    priors, sweeps = np.array([ALPHA, ALPHA[::-1]]), np.array([400, 900])
    tables = [
        np.pad(table, [(0, 0), (0, 5)]).astype("f", order="C") for table in (TOPICS.T, priors)
    ]
    seeds = np.random.default_rng(0).integers(2**63, size=(100, 2), dtype=np.uint64)
    runs = [cpu_topics.expected_counts(*tables, words, starts, lengths, sweeps, s) for s in seeds]
    runs = np.array(runs)[..., :19]
    exact = [
        enumerated(TOPICS, *pair)[0] for pair in zip(priors, np.split(words, [3]), strict=True)
    ]
    assert stats.sem(runs).max() < 0.003
    assert (abs(runs.mean(0) - exact) < 4.5 * stats.sem(runs)).all()


def test_a_document_has_one_result_in_any_batch_and_on_any_threads(monkeypatch):
    rng, fixed = np.random.default_rng(0), FixedTopics(TOPICS)
    texts = [rng.integers(2, 6, size=n) for n in (40, 0, 1, 130, 11, 12, 4, 25, 3, 30)] + [[0, 1]]
    writers = [[doc % 2] if doc < 8 else [0, 1] for doc in range(len(texts))]

    def results(docs, order=slice(None)):
        corpus, names = documents([texts[d][order] for d in docs]), [writers[d] for d in docs]
        offsets = np.cumsum([0, *map(len, names)])
        bylines = Bylines(np.concatenate([[], *names]).astype(int), offsets, 2)
        authors, halves = (np.array([ALPHA, 3 * ALPHA[::-1]]), bylines), corpus.lengths // 2
        return np.c_[
            fixed.counts(*authors, corpus),
            fixed.completions(*authors, corpus, halves),
            fixed.log_likelihoods(ALPHA, corpus, "left-to-right", 0 * halves),
        ]

    everything = list(range(len(texts)))
    together = results(everything)
    backwards = results(everything, slice(None, None, -1))
    np.testing.assert_array_equal(backwards[:, :-2], together[:, :-2])
    monkeypatch.setattr(threads, "num_threads", lambda: 1)
    for docs in everything[::-1], [], *([doc] for doc in everything):
        np.testing.assert_array_equal(results(docs), together[docs])


@pytest.mark.parametrize("tokenized", [False, True])
def test_a_call_allocates_nothing_of_the_vocabularys_size(tokenized):
    words = [f"w{number}" for number in range(40_000)]
    corpus = jt.Corpus.from_tokens([words])
    corpus = corpus if tokenized else jt.Corpus.from_texts([" ".join(words)])
    fit = jt.LDA(2).fit(corpus, num_chains=1, num_sweeps=2)
    for _ in range(2):
        tracemalloc.start()
        fit.transform("w1 w2 w3")
        jt.perplexity(fit, "w1 w2 w3")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 2 * len(words)
    assert b"Vocabulary" not in pickle.dumps(corpus)
