"""The accelerator's samplers for new documents, run on the CPU in small batches."""

import itertools
import pickle
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy import special, stats

import jaxtext as jt
from jaxtext.corpus.bylines import Bylines
from jaxtext.ops import backend
from jaxtext.samplers.held_out import batches, mixtures, particles, roles
from jaxtext.samplers.held_out.fixed_topics import FixedTopics, owners_of
from tests.oracles import enumerate_posterior, log_dirichlet_multinomial

TOPICS = np.array([[0.6, 0.3, 0.08, 0.02], [0.05, 0.15, 0.3, 0.5]])
WORD_TOPIC = TOPICS.T.astype(np.float32)
ALPHA = np.array([0.3, 0.9])
SAVED = Path(__file__).parents[2] / "contract" / "saved" / "format-1"
SMALL = {
    batches: {"CELLS": 2**12},
    mixtures: {"_MAX_CHAINS": 2, "_BURN_IN": 40, "_SWEEPS": 60},
    particles: {"_PARTICLES": 8, "_MIN_TOKENS": 6},
    roles: {"_TOKENS_PER_ARTICLE": 8, "_TOKENS_PER_SENTENCE": 4, "_BURN_IN": 40, "_SWEEPS": 80},
}


@pytest.fixture(autouse=True, scope="module")
def small_accelerator():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "platform", lambda: "tpu")
        for module, settings in SMALL.items():
            for name, value in settings.items():
                patch.setattr(module, name, value)
        yield
    for module in mixtures, particles, roles:
        module._sample.clear_cache()


def seeds(size):
    return np.random.default_rng(0).integers(2**63, size=size, dtype=np.uint64)


def copies(words, size):
    return np.tile(words, size), np.full(size, len(words)), seeds(size)


def documents(*texts):
    offsets = np.cumsum([0, *map(len, texts)])
    return jt.Corpus(np.concatenate([[], *texts]).astype(int), offsets, tuple("abcd"))


def assert_unbiased(runs, exact, precision):
    errors = stats.sem(runs)
    assert (errors < precision * np.max(exact)).all()
    assert (abs(runs.mean(0) - exact) < 4 * errors).all()


def log_joint_by_count(words):
    """For two topics, the sum over all assignments that give each count to the first."""
    logs, counts = np.zeros(1), np.arange(len(words) + 1)
    for first, second in np.log(TOPICS.T[words]):
        logs = np.logaddexp(np.r_[-np.inf, logs + first], np.r_[logs + second, -np.inf])
    return (
        logs + special.betaln(ALPHA[0] + counts, ALPHA[1] + counts[::-1]) - special.betaln(*ALPHA)
    )


@pytest.mark.parametrize(
    ("length", "size"),
    [(3, 100), pytest.param(300, 20, marks=pytest.mark.slow)],
    ids=["one tile", "two pieces"],
)
def test_a_mixture_is_the_mean_over_all_assignments(length, size):
    words = np.resize([0, 3, 1], length)
    count = special.softmax(log_joint_by_count(words)) @ np.arange(length + 1)
    exact = np.array([count, length - count])
    found = mixtures.fold_in(WORD_TOPIC, *owners_of(ALPHA, size), *copies(words, size))
    assert_unbiased(found[0], exact, 0.01)
    assert_unbiased(found[1], (ALPHA + exact) / (ALPHA.sum() + length), 0.01)


def test_a_joint_paper_is_the_mean_over_its_authors_too():
    priors, words = np.array([[0.1, 0.6], [9, 9], [1.5, 0.1], ALPHA]), np.array([0, 3, 1])
    byline = [0, 2, 3]

    def log_joint(cells):
        owners, topics = np.divmod(cells, 2)
        odds = np.log(TOPICS[topics, words]).sum()
        return odds + log_dirichlet_multinomial(owners, topics, priors[byline])

    states, exact = enumerate_posterior(log_joint, [range(6)] * 3)
    counts = (states[..., None] == np.arange(6)).sum(1).reshape(-1, 3, 2)
    means = (priors[byline] + counts) / (priors[byline] + counts).sum(2, keepdims=True)
    bylines = Bylines(np.tile(byline, 20), 3 * np.arange(21), 4)
    found = mixtures.fold_in(WORD_TOPIC, priors, bylines, *copies(words, 20))
    assert_unbiased(found[0], exact @ counts.sum(1), 0.01)
    assert_unbiased(found[1], exact @ means.mean(1), 0.01)


@pytest.mark.parametrize("words", [[0, 3, 1], [0, 0, 0, 3, 3, 0] + [3, 1, 0, 2] * 9])
def test_left_to_right_is_the_sum_over_all_assignments(words):
    found = particles.left_to_right(WORD_TOPIC, ALPHA, *copies(words, 300))
    assert_unbiased(np.exp(found - special.logsumexp(log_joint_by_count(words))), 1, 0.03)


def test_new_tokens_are_labelled_as_enumeration_says():
    rng = np.random.default_rng(0)
    likelihoods, prior = rng.uniform(0.1, 1, (5, 4)) ** 2, rng.uniform(0.3, 2, (3, 2))
    sentences, switch_prior = np.array([0, 0, 0, 2, 2]), np.array([0.7, 1.5])

    def log_joint(z):
        x = z >= 2
        return (
            np.log(likelihoods[range(5), z]).sum()
            + log_dirichlet_multinomial(sentences[~x], z[~x], prior)
            + log_dirichlet_multinomial(0 * z[x], z[x] - 2, [[0.2, 0.2]])
            + log_dirichlet_multinomial(sentences, 1 - x, [switch_prior] * 3)
        )

    states, exact = enumerate_posterior(log_joint, [range(4)] * 5)
    offsets = 3 * np.arange(65), np.cumsum([0, *[3, 0, 2] * 64])
    given = lambda doc: likelihoods, *offsets, np.tile(prior, (64, 1)), True, switch_prior, 0.2
    runs = roles.token_labels(seeds(64), *given)
    expected = np.einsum("s,stk->tk", exact, states[..., None] == np.arange(2))
    assert_unbiased(runs.reshape(64, 5, 2), expected, 0.02)
    alone = np.array([0, 3]), np.array([0, 3, 3, 5]), prior, *given[-3:]
    np.testing.assert_array_equal(roles.token_labels(seeds(64)[-1:], given[0], *alone), runs[-5:])


@pytest.mark.slow
def test_a_document_has_one_result_in_any_batch_and_compiles_nothing_new():
    topics, rng = FixedTopics(TOPICS), np.random.default_rng(0)
    texts = [rng.integers(4, size=size) for size in (40, 0, 1, 100, 16, 17)]

    def results(corpus):
        halves = (corpus.lengths + 1) // 2
        return np.c_[
            topics.mixtures(ALPHA, corpus),
            topics.log_likelihoods(ALPHA, corpus, "completion", halves),
            topics.log_likelihoods(ALPHA, corpus, "left-to-right", 0 * halves),
        ]

    together = results(documents(*texts))
    compiled = mixtures._sample._cache_size(), particles._sample._cache_size()
    for docs in [5, 4, 3, 2, 1, 0], [4], [1], []:
        np.testing.assert_array_equal(results(documents(*(texts[d] for d in docs))), together[docs])
    assert compiled == (mixtures._sample._cache_size(), particles._sample._cache_size())
    np.testing.assert_allclose(together[1], [0.25, 0.75, 0, 0])
    exact = [special.logsumexp(log_joint_by_count(words)) for words in texts]
    np.testing.assert_allclose(together[:, 3], exact, rtol=0.05, atol=1e-9)


def test_packing_loses_nothing_and_overfills_nothing():
    sizes, room = np.random.default_rng(0).geometric([0.3, 0.05], (200, 2)), np.array([8, 40])
    packed = list(batches.pack(sizes, room))
    assert sorted(itertools.chain(*(items for items, _ in packed))) == list(range(200))
    for items, scale in packed:
        assert (sizes[items].sum(0) <= scale * room).all()
        assert scale == 1 or (sizes[items] > scale // 2 * room).any(1).all()


def lowers(kernel, *arguments):
    exported = jax.export.export(kernel, platforms=["cuda", "tpu"])(*arguments)
    return "callback" not in exported.mlir_module() and "f64" not in exported.mlir_module()


def test_the_particle_filter_lowers_for_accelerators():
    seeds, words = np.zeros((1, 2), np.uint32), np.zeros((1, 512), np.int32)
    assert lowers(particles._sample, WORD_TOPIC, np.float32(ALPHA), seeds, words, np.int32(3))


@pytest.mark.parametrize(
    ("name", "module"), [("author-topic-jax", mixtures), ("multicorpus-lda", roles)]
)
@pytest.mark.slow
def test_fits_use_kernels_that_lower_and_agree_with_the_host(name, module, monkeypatch):
    fit, calls, kernel = jt.load(SAVED / f"{name}.jaxtext").chain(0), [], module._sample

    def query():
        if module is roles:
            return fit.predict(fit.corpus[:2])[list(fit.labels)]
        bylines = [[fit.authors[0], "Stranger"], list(fit.authors[1:3]), ["Ada", "Bo"]]
        new = fit.corpus[:3].replace(authors=bylines)
        return np.append(fit.transform(new), np.log(jt.perplexity(fit, new).value))

    monkeypatch.setattr(module, "_sample", lambda *given: calls.append(given) or kernel(*given))
    found = query()
    assert lowers(kernel, *calls[0])
    calls.clear()
    monkeypatch.setattr(backend, "platform", lambda: "cpu")
    np.testing.assert_allclose(found, query(), atol=0.05)
    assert not calls


@pytest.mark.slow
def test_transform_uploads_the_topics_once_and_the_fit_still_pickles(monkeypatch):
    fit, tables = jt.load(SAVED / "lda-numba.jaxtext"), []
    fold_in = mixtures.fold_in
    monkeypatch.setattr(mixtures, "fold_in", lambda *x: tables.append(x[0]) or fold_in(*x))
    for text in "apple pear", "hammer":
        fit.transform(text)
    assert tables[0] is tables[1]
    assert b"jax._src" not in pickle.dumps(fit)
