import itertools
import math

import jax
import numpy as np
import pytest
from numpyro.infer import Predictive
from scipy import special, stats

import jaxtext as jt
from jaxtext.error_rates.program import program

B1 = [[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]], [[3, 1, 0], [1, 2, 3]], 0.5, 4
B2 = [[0.5, 0.3, 0.2], [0.1, 0.3, 0.6]], [[2, 1, 0], [0, 1, 2]], 1.0, 3
THREE = (
    [[0.7, 0.2, 0.1, 0], [0.1, 0.5, 0.2, 0.2], [0.05, 0.05, 0.2, 0.7]],
    [[9, 2, 0, 0], [1, 6, 4, 1], [0, 1, 1, 7]],
    [0.3, 1, 2, 0.6],
    12,
    [0.2, 0.5, 0.3],
)
SLOW = pytest.mark.slow, pytest.mark.many_draws


def bags(num_words, length):
    return np.array(
        [b for b in itertools.product(range(length + 1), repeat=num_words) if sum(b) == length]
    )


def drawn(num_words, beta, train_tokens, seed=0):
    rng = np.random.default_rng(seed)
    phi = rng.dirichlet(np.full(num_words, beta), 2)
    return phi, rng.multinomial(train_tokens, phi), beta


def assert_near(error, exact, precision):
    assert not error.upper_bound
    assert abs(error.value - exact) < 4 * error.stderr
    assert error.relative_stderr < precision


@pytest.mark.parametrize(
    ("case", "conditional", "posterior"), [(B1, 0.1392, 0.169704908095001), (B2, 0.192, 0.25)]
)
def test_exact_cases(case, conditional, posterior):
    assert jt.bayesian_classifier_error(*case).value == pytest.approx(conditional, rel=1e-12)
    assert jt.posterior_error(*case[1:]).value == pytest.approx(posterior, rel=1e-12)


def test_exact_average():
    assert jt.average_error(3, 4, 0.5, 2).value == pytest.approx(2361629 / 9459450, rel=1e-12)


def test_average_is_the_mean_of_posterior_errors_for_three_classes():
    beta, prior, tokens = np.array([0.4, 1.3]), [0.2, 0.5, 0.3], [1, 3, 2]
    expected = sum(
        math.prod(stats.dirichlet_multinomial.pmf(row, beta, row.sum()) for row in counts)
        * jt.posterior_error(counts, beta, 5, prior).value
        for counts in itertools.product(*(bags(2, size) for size in tokens))
    )
    assert jt.average_error(2, tokens, beta, 5, prior).value == pytest.approx(expected, rel=1e-12)


def test_vector_prior_and_three_classes_against_scipy():
    phi, counts, beta, length, prior = THREE
    documents = bags(4, length)
    truth = np.array([stats.multinomial.pmf(documents, length, row) for row in phi]).T * prior
    belief = [stats.dirichlet_multinomial.pmf(documents, np.add(c, beta), length) for c in counts]
    belief = np.transpose(belief) * prior
    right = truth[np.arange(len(documents)), belief.argmax(1)].sum()
    assert jt.bayesian_classifier_error(*THREE).value == pytest.approx(1 - right)
    assert jt.posterior_error(*THREE[1:]).value == pytest.approx(1 - belief.max(1).sum())


@pytest.mark.parametrize("rule", ["bayesian", "posterior_mean", "map", "maximum_likelihood"])
def test_rules_are_those_of_naive_bayes(rule):
    phi, counts, *_ = THREE
    fit = jt.NaiveBayes(1.5, rule=rule).fit(jt.Corpus.from_counts(counts, labels=range(3)))
    documents = bags(4, 5)
    picked = fit.predict(jt.Corpus.from_counts(documents))
    right = sum(stats.multinomial.pmf(documents[picked == k], 5, phi[k]).sum() for k in range(3))
    error = jt.bayesian_classifier_error(phi, counts, 1.5, 5, rule=rule)
    assert error.value == pytest.approx(1 - right / 3)


@pytest.mark.parametrize("method", ["monte_carlo", "tilting"])
@pytest.mark.parametrize("case", [B1, *(pytest.param(case, marks=SLOW) for case in (B2, THREE))])
def test_sampling_lands_within_four_standard_errors(case, method):
    options = {"method": method, "num_documents": 40_000}
    for estimator, arguments, more in [
        (jt.bayesian_classifier_error, case, {}),
        (jt.bayesian_classifier_error, case, {"rule": "posterior_mean"}),
        (jt.posterior_error, case[1:], {}),
    ]:
        exact = estimator(*arguments, **more).value
        assert_near(estimator(*arguments, **more, **options), exact, 0.03)


@pytest.mark.parametrize("method", ["monte_carlo", "tilting"])
def test_sampled_average(method):
    error = jt.average_error(3, 4, 0.5, 2, method=method, num_draws=120, num_documents=24_000)
    assert_near(error, 2361629 / 9459450, 0.08)


def test_tilting_and_saddlepoint_in_the_far_tail():
    case = B1[0], [[60, 35, 10], [20, 25, 50]], 0.5, 400
    exact = jt.bayesian_classifier_error(*case).value
    assert exact < 1e-15
    assert_near(
        jt.bayesian_classifier_error(*case, method="tilting", num_documents=9000), exact, 0.05
    )
    saddlepoint = jt.bayesian_classifier_error(*case, method="saddlepoint")
    assert saddlepoint.value == pytest.approx(exact, rel=0.05, abs=0)


def test_tilting_allows_for_the_documents_that_it_misses():
    # A weak prior parts the tilted documents into clusters, all far from the boundary.
    phi = [[0.68985, 0.17, 0.00015, 0.14], [0.00002, 0, 0.55, 0.44998]]
    case = phi, [[7, 1, 0, 2], [0, 0, 0, 1]], 0.01, 25, 0.9
    error = jt.bayesian_classifier_error(*case, method="tilting", num_documents=5000)
    assert abs(error.value - jt.bayesian_classifier_error(*case).value) < 4 * error.stderr
    assert "missed" in error.note


def test_plug_in_rule_is_exact_when_many_words_share_their_counts():
    phi, counts = np.array(B1[0]), np.array(B1[1])
    rng = np.random.default_rng(0)
    split = (phi[..., None] * rng.dirichlet(np.ones(500), (2, 3))).reshape(2, -1)
    error = jt.bayesian_classifier_error(split, counts.repeat(500, 1), 1, 30, rule="posterior_mean")
    documents = bags(3, 30)
    picked = (documents @ np.log((counts + 1) / (counts + 1).sum(1, keepdims=True)).T).argmax(1)
    exact = sum(stats.multinomial.pmf(documents[picked != k], 30, phi[k]).sum() for k in range(2))
    assert error.value == pytest.approx(exact / 2, rel=1e-10)


def test_default_draws_fewer_of_very_long_documents():
    phi = np.random.default_rng(0).dirichlet(np.ones(40), 40)
    error = jt.bayesian_classifier_error(phi, np.round(1e6 * phi), 1, 4000, num_documents=200)
    assert "in 100 documents" in error.note


def test_equation_5_19():
    error = jt.bayesian_classifier_error(*B1, method="normal")
    assert error.value == pytest.approx(0.1424645, abs=1e-7)


@pytest.mark.slow
@pytest.mark.many_draws
def test_default_samples_when_few_words_decide():
    assert (
        jt.bayesian_classifier_error(*drawn(5000, 1, 15), 15, num_documents=9000).method
        == "monte_carlo"
    )
    tail = jt.bayesian_classifier_error(*drawn(5000, 0.1, 2500), 250, num_documents=5000)
    assert tail.method == "tilting"
    assert tail.relative_stderr < 0.5


def test_identical_counts_leave_a_coin_flip():
    phi, counts, beta = drawn(5000, 1, 100)
    error = jt.bayesian_classifier_error(phi, counts[[0, 0]], beta, 15, num_documents=1000)
    assert error.value == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("length", "expected", "stderr"),
    [
        (15, 0.44321, 4e-5),
        pytest.param(250, 0.02257, 1.1e-4, marks=SLOW),
        pytest.param(1200, 6.4e-11, 6e-12, marks=SLOW),
    ],
)
def test_table_5_6_at_5000_words(length, expected, stderr):
    size = 1000 if length > 250 else 16_000
    error = jt.average_error(5000, 100 * length, 10, length, num_draws=16, num_documents=size)
    assert abs(error.value - expected) < 4 * math.hypot(error.stderr, stderr)
    assert error.relative_stderr < 0.25


def test_default_saddlepoint_agrees_with_tilting():
    case = *drawn(5000, 10, 60_000), 600
    error = jt.bayesian_classifier_error(*case)
    assert error.method == "saddlepoint"
    sampled = jt.bayesian_classifier_error(*case, method="tilting", num_documents=2000)
    assert_near(sampled, error.value, 0.1)


@pytest.mark.slow
@pytest.mark.many_draws
def test_estimators_against_draws_from_the_numpyro_program():
    phi, counts = np.array(B1[0]), np.array([[3, 1, 0], [1, 1, 2]])
    beta, prior = np.array([0.5, 1.0, 0.8]), np.array([0.6, 0.4])

    def draw(**given):
        sampler = Predictive(program, num_samples=30_000, parallel=True)
        draws = jax.device_get(sampler(jax.random.key(0), beta, prior, 4, 5, **given))
        urns, documents = draws["counts"] + beta, draws["document"][:, None]
        scores = (special.gammaln(urns + documents) - special.gammaln(urns)).sum(2) + np.log(prior)
        return draws, scores.argmax(1) != draws["label"]

    def assert_rate(mistakes, error):
        assert stats.binomtest(mistakes.sum(), len(mistakes), error.value).pvalue > 1e-4

    draws, mistakes = draw()
    assert_rate(mistakes, jt.average_error(3, 4, beta, 5, prior))
    same_counts = (draws["counts"] == [[0, 3, 1], [0, 1, 3]]).all((1, 2))
    assert_rate(mistakes[same_counts], jt.posterior_error([[0, 3, 1], [0, 1, 3]], beta, 5, prior))
    mistakes = draw(phi=phi, counts=counts)[1]
    assert_rate(mistakes, jt.bayesian_classifier_error(phi, counts, beta, 5, prior))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"counts": [[3, -1, 0], [1, 2, 3]]}, r"counts\[0, 1\] is -1"),
        ({"counts": [[3, 0.4, 0], [1, 2, 3]]}, "whole numbers"),
        ({"counts": [[3, 1, 0], [0, 0, 0]]}, "Class 1 has no training documents"),
        ({"counts": [[3, 1], [1, 2]]}, "shapes"),
        ({"beta": 0}, "beta must be positive"),
        ({"beta": [1, 1]}, "each of the 3 words"),
        ({"beta": 0.5, "rule": "map"}, "at least 1"),
        ({"length": -1}, "at least 1"),
        ({"length": 10**7}, "at most 100,000"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        jt.bayesian_classifier_error(**{"phi": B1[0], "counts": B1[1]} | arguments)


def test_average_needs_training_documents():
    with pytest.raises(ValueError, match="needs training documents"):
        jt.average_error(3, [4, 0])
