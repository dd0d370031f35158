"""The tagger's second stage: what only its conditional random field can learn."""

import itertools

import numpy as np
import pytest
from scipy import optimize, sparse, special

import jaxtext as jt
from jaxtext.models.roles.tagger import crf

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")


def test_the_weights_maximise_the_enumerated_posterior():
    rng, known = np.random.default_rng(0), np.array([0, -1, 2, 2, 1])
    groups, starts = np.array([0, 1, 1, 0, 1], np.int32), np.array([1, 0, 0, 1, 0], bool)
    scores, trusted, base = (
        rng.normal(size=(5, 3)),
        rng.normal(size=(5, 3, 2)),
        rng.normal(size=(2, 4, 3)),
    )
    features = rng.normal(size=(5, 3)) * [1, 0, 1]
    paths = np.array(list(itertools.product(range(3), repeat=5)))
    before, allowed = np.where(starts, 3, np.roll(paths, 1, 1)), (paths == known) | (known < 0)

    def parts(flat):
        return flat[:9].reshape(3, 3), crf._TRANSITION_SCALE * flat[9:-2].reshape(4, 3), flat[-2:]

    def loss(flat):
        weights, transitions, trust = parts(flat)
        own = (scores + features @ weights + trusted @ trust)[range(5), paths]
        logs = special.log_softmax((own + (base + transitions)[groups, before, paths]).sum(1))
        return flat @ flat / 2 - special.logsumexp(logs[allowed.all(1)])

    best = parts(optimize.minimize(loss, np.zeros(23)).x)
    chains = crf.Chains(scores, base, groups, starts)
    found = crf.fit_field(chains, sparse.csr_array(features), trusted, known)
    for ours, exact in zip(found, best, strict=True):
        assert np.abs(exact).max() > 0.05
        np.testing.assert_allclose(ours, exact, atol=2e-3)


def test_a_regression_on_sure_labels_is_the_field_of_lone_sentences():
    rng, known = np.random.default_rng(0), np.array([0, 1, 2, 2, 1])
    scores, features = rng.normal(size=(5, 3)), rng.normal(size=(5, 3)) * [1, 0, 1]
    alone = crf.Chains(scores, np.zeros((1, 4, 3)), np.zeros(5, np.int32), np.ones(5, bool))
    expected = crf.fit_field(alone, sparse.csr_array(features), np.zeros((5, 3, 0)), known)[0]
    # The field's weights of a start act as those of a constant.
    features = sparse.csr_array(np.c_[features, np.full(5, crf._TRANSITION_SCALE)])
    found = crf.fit_regression(scores, features, np.eye(3)[known])
    np.testing.assert_allclose(found[:-1], expected, atol=2e-3)


def test_the_field_learns_from_words_that_the_markov_model_leaves_out():
    """Each domain has its own word for each label, so the first stage takes them for topical."""
    rng, words = np.random.default_rng(0), np.array([["ant", "bee"], ["cat", "dog"]])
    domains, labels = np.arange(40) % 2, rng.integers(2, size=(40, 8))
    texts = [[f"the {word} it" for word in row] for row in words[domains[:, None], labels]]
    corpus = jt.Corpus.from_sentences(texts, labels=labels.tolist(), domains=domains.tolist())

    def chances_of_the_truth(word_scale):
        fit = jt.RoleTagger(word_scale=word_scale).fit(corpus[:30], num_chains=1, num_sweeps=10)
        return fit.predict(corpus[30:])[[0, 1]].to_numpy()[range(80), labels[30:].ravel()]

    assert chances_of_the_truth(4.0).min() > 0.8
    assert chances_of_the_truth(0.001).mean() < 0.55
