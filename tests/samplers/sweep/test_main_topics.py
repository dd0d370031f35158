"""Embeddings as evidence, against the enumerated posterior of tokens' topics and main topics.

The centres and shares are integrated out by SciPy, and the priors over a Sobol sequence.
"""

import dataclasses
import functools
import itertools

import numpy as np
import pytest
from scipy import special, stats

import jaxtext as jt
from jaxtext.samplers.held_out.fixed_topics import FixedTopics, MainTopics
from jaxtext.samplers.sweep import centres
from tests.gpu import on_gpu
from tests.oracles import chi_square_p_value, log_dirichlet_multinomial
from tests.samplers import toys
from tests.samplers.sweep.test_enumeration import KERNELS, SLOW
from tests.samplers.sweep.test_informed_priors import log_rising

# One document has no words, and one no vector.
FEATURES = np.array([[0.3, 0.1], [-0.2, 0.2], [0.25, -0.1], [0, 0]])
COVARIATE = np.array([0, 4, 1, 3])
WORDS = jt.Corpus.from_tokens([list("aab"), list("b"), [], list("ca")], covariates={"x": COVARIATE})
CORPUS = toys.with_features(WORDS, FEATURES)
ALPHA, BETA, PRECISION = 0.7, 0.4, 30
MODELS = {
    "fixed": jt.LDA(2, alpha=ALPHA, beta=BETA),
    "learned": jt.LDA(2, alpha=ALPHA, beta=BETA, learn_priors=True),
    "prevalence": jt.LDA(2, alpha=ALPHA, beta=BETA, prevalence="x"),
}


def log_features(main):
    """Of main topics and features. Those of one topic are jointly normal."""
    total = log_dirichlet_multinomial(0 * main, main, [[1, 1]])
    for own in (FEATURES[(main == k) & FEATURES.any(1)] for k in (0, 1)):
        if size := len(own):
            spread = (np.eye(size) + 1) / PRECISION
            total += stats.multivariate_normal(np.zeros(size), spread).logpdf(own.T).sum()
    return total


@functools.cache
def joint_posterior(name):
    """States of 6 tokens and 4 main topics, points of the priors, and each pair's probability."""
    model, u = MODELS[name], stats.qmc.Sobol(6, seed=0).random_base2(12).T
    gammas = stats.gamma(2, scale=1 / 2).ppf(u[:3])
    alpha, beta = ALPHA * gammas[:2] ** (name != "fixed"), BETA * gammas[2] ** (name == "learned")
    slopes, added = (
        stats.norm(0, 2).ppf(u[3:5]) * bool(model.prevalence),
        stats.expon(0, 5).ppf(u[5]),
    )
    states = np.array(list(itertools.product(range(2), repeat=10)))
    topics, mains = states[:, :6], states[:, 6:]
    logs = np.tile([log_features(main) for main in mains[:16]], 64)[:, None] + 0 * beta
    for doc, x in enumerate((COVARIATE - 2) / 4):
        priors, own = alpha * np.exp(x * slopes), topics[:, CORPUS.docs == doc]
        for k in 0, 1:
            both = np.stack([log_rising(priors[k] + extra, 6) for extra in (0, added)])
            logs += both[(mains[:, doc] == k).astype(int), (own == k).sum(1)]
        logs -= log_rising(priors.sum(0) + added, 6)[own.shape[1]]
    for k in 0, 1:
        logs += sum(
            log_rising(beta, 6)[(topics[:, word == CORPUS.words] == k).sum(1)] for word in range(3)
        )
        logs -= log_rising(3 * beta, 6)[(topics == k).sum(1)]
    points = {"alpha": alpha.T, "beta": beta, "main_count": added}
    points |= {"coefficients": slopes.T[..., None]} if model.prevalence else {}
    return states, points, special.softmax(logs)


def chains(name, kernel, size):
    model, (states, points, weights) = MODELS[name], joint_posterior(name)
    rows, columns = np.divmod(toys.rows_from(weights.ravel(), size), weights.shape[1])
    start = {"assignments": states[rows, :6], "main_topics": states[rows, 6:]}
    start |= {key: x[columns] for key, x in points.items()}
    plan = dataclasses.replace(toys.plan_of(model, *KERNELS[kernel]), update_priors_every=1)
    return toys.engine_from(model, CORPUS, plan, start, size), start


def is_preserved(name, kernel, size):
    states, points, weights = joint_posterior(name)
    with on_gpu(kernel == "fused"):
        engine, start = chains(name, kernel, size)
        engine.sweep(0, toys.FEW_SWEEPS)
        draws = engine.draws()
    assert (draws["main_topics"] != start["main_topics"]).any(1).mean() > 0.5
    assert np.corrcoef(start["main_count"], draws["main_count"])[0, 1] < 0.5

    def pairs(rows):
        return np.array([a == b for a, b in itertools.combinations(rows.T, 2)]).T

    def logs(own):
        return np.log(np.c_[own["alpha"], own["beta"], own["main_count"]], dtype=float)

    drawn = np.c_[draws["assignments"], draws["main_topics"]]
    found = np.c_[pairs(drawn), logs(draws)]
    exact = np.r_[weights.sum(1) @ pairs(states), weights.sum(0) @ logs(points)]
    agree = (np.abs(found.mean(0) - exact) < 4.5 * stats.sem(found) + 1e-5).all()
    return agree and chi_square_p_value(drawn, states, weights.sum(1)) > toys.LEVEL


def case(name, kernel, *marks):
    return pytest.param(name, kernel, marks=[pytest.mark.xdist_group("main topics"), *marks])


FURTHER = [
    ("fixed", "four tiles"),
    ("prevalence", "four tiles"),
    ("prevalence", "two lanes"),
    ("learned", "fused"),
]


@pytest.mark.parametrize(
    ("name", "kernel"), [case("learned", "four tiles"), *(case(*pair, *SLOW) for pair in FURTHER)]
)
def test_the_enumerated_posterior_is_preserved(name, kernel):
    assert is_preserved(name, kernel, 2000 if kernel == "four tiles" else 8000)


@pytest.mark.slow
@pytest.mark.xdist_group("main topics")
def test_centres_that_are_not_sampled_are_caught(monkeypatch):
    mean = centres.Groups.centres
    monkeypatch.setattr(centres.Groups, "centres", lambda self, normals=0: mean(self))
    assert not is_preserved("fixed", "four tiles", 2000)


@pytest.mark.parametrize(
    ("name", "kernel"), [case("fixed", "four tiles"), case("fixed", "two lanes", pytest.mark.slow)]
)
def test_the_log_joint_differs_between_states_as_the_model_s_does(name, kernel):
    engine, start = chains(name, kernel, 6)
    expected = []
    for topics, main, added in zip(
        *map(start.get, ("assignments", "main_topics", "main_count")), strict=True
    ):
        total = log_dirichlet_multinomial(CORPUS.docs, topics, ALPHA + added * np.eye(2)[main])
        total += log_dirichlet_multinomial(topics, CORPUS.words, np.full((2, 3), BETA))
        expected.append(total + log_features(main) + stats.expon(0, 5).logpdf(added))
    np.testing.assert_allclose(np.diff(engine.traces()["log_joint"]), np.diff(expected), atol=1e-4)


@pytest.mark.slow
@pytest.mark.many_draws
def test_the_sampler_agrees_with_nuts_on_the_program():
    from experiments.cuda import exactness

    model = exactness.MODELS["LDA with embeddings"]
    check = jt.check_against_nuts(model, exactness.toy_corpus(model), num_sweeps=60, thin=6)
    assert check.passed, check


def test_a_new_document_s_mixture_is_the_enumerated_one():
    """Small priors and a large count, under which a main topic clings to its tokens."""
    rng, alpha, added = np.random.default_rng(0), np.array([0.02, 0.3, 0.05]), 6.0
    topic_word, log_odds = rng.dirichlet(np.full(40, 3.0), 3), np.log([0.5, 0.2, 0.3])
    documents = [rng.permutation(40)[: doc % 5].tolist() for doc in range(200)]
    corpus = jt.Corpus(
        np.concatenate(documents).astype(int),
        np.cumsum([0, *map(len, documents)]),
        tuple(map(str, range(40))),
    )
    errors = FixedTopics(topic_word).mixtures(alpha, corpus, MainTopics(log_odds, added))
    for error, words in zip(errors, documents, strict=True):
        logs, means = [], []
        for main, *topics in itertools.product(range(3), repeat=1 + len(words)):
            prior, z = alpha + added * np.eye(3)[main], np.array(topics, int)
            logs.append(
                log_odds[main]
                + log_dirichlet_multinomial(0 * z, z, [prior])
                + np.log(topic_word[z, words]).sum()
            )
            means.append((prior + np.bincount(z, minlength=3)) / (prior.sum() + len(z)))
        error -= special.softmax(logs) @ means
    assert (np.abs(errors.mean(0)) < 4 * stats.sem(errors)).all()
    # 800 independent draws of a main topic would give 0.017.
    assert errors.std() < 0.04
