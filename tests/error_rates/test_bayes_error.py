import itertools
import math

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import jaxtext as jt
from jaxtext.error_rates.methods.simulation import alias_row

E1 = [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]]
E3 = [[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]]
E4 = [[0.9, 0.1], [0.2, 0.8]]
E5 = [[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.2, 0.7]]
PAIRS = {
    "ties": (E1, 4, None, 0.23045),
    "zeros": ([[0.5, 0.5, 0], [0.25, 0.25, 0.5]], 3, None, 0.0625),
    "prior": (E3, 5, [0.8, 0.2], 0.080658),
    "tail": (E4, 100, None, 4.42519809778968e-17),
    "identical": ([[0.3, 0.7], [0.3, 0.7]], 50, 0.25, 0.25),
}
CASES = PAIRS | {"three": (E5, 4, [0.5, 0.3, 0.2], 0.23621)}
LONG = "tail", "identical"
SLOW = pytest.mark.slow, pytest.mark.many_draws


def brute_force(phi, length, prior):
    """Sums over sequences, sharing nothing with the enumeration of bags."""
    sequences = list(itertools.product(range(phi.shape[1]), repeat=length))
    joint = prior[:, None] * phi[:, sequences].prod(2)
    return np.sort(joint, axis=0)[:-1].sum()


def zipf_pair():
    phi = 1 / (np.arange(1, 10_001) + np.array([[0], [10]]))
    return phi / phi.sum(1, keepdims=True)


@pytest.mark.parametrize("case", CASES)
def test_default_gives_the_exact_cases(case):
    *arguments, exact = CASES[case]
    error = jt.bayes_error(*arguments)
    assert error.value == pytest.approx(exact, rel=1e-12, abs=0)
    assert (error.method, error.stderr, error.upper_bound) == ("enumeration", 0, False)


@pytest.mark.parametrize("case", PAIRS)
def test_contour_gives_the_exact_cases(case):
    *arguments, exact = PAIRS[case]
    error = jt.bayes_error(*arguments, method="contour")
    assert error.value == pytest.approx(exact, rel=1e-8, abs=0)


@pytest.mark.parametrize(
    ("prior", "exact"), [pytest.param(0.5, 1.005116e-6, marks=SLOW), (0.9, 6.643829e-7)]
)
def test_large_case(prior, exact):
    error = jt.bayes_error(zipf_pair(), 250, prior)
    assert error.method == "contour"
    assert error.value == pytest.approx(exact, rel=1e-6, abs=0)
    sampled = jt.bayes_error(zipf_pair(), 250, prior, method="tilting", num_documents=8000)
    assert abs(sampled.value - exact) < 4 * sampled.stderr < 0.15 * exact


@pytest.mark.parametrize("method", ["tilting", "monte_carlo"])
@pytest.mark.parametrize("case", [pytest.param(c, marks=SLOW if c in LONG else ()) for c in CASES])
def test_sampling_lands_within_four_standard_errors(case, method):
    *arguments, exact = CASES[case]
    error = jt.bayes_error(*arguments, method=method, num_documents=30_000)
    assert abs(error.value - exact) <= 4 * error.stderr + 1e-12 * exact
    assert error.upper_bound or error.relative_stderr < 0.03


@pytest.mark.parametrize("method", ["tilting", "monte_carlo"])
def test_standard_errors_match_the_spread_between_runs(method):
    error = jt.bayes_error(E1, [4] * 200, method=method, num_documents=1000)
    chi_square = np.sum(((error.value - 0.23045) / error.stderr) ** 2)
    assert 1e-4 < stats.chi2.cdf(chi_square, 200) < 1 - 1e-4


def test_monte_carlo_without_errors_gives_an_upper_bound():
    error = jt.bayes_error(E4, 100, method="monte_carlo", num_documents=1e3)
    assert error.upper_bound
    assert f"{error:.1%}" == "0.3%"
    assert error.value == pytest.approx(1 - 0.05 ** (1 / 1000))
    assert error.stderr > 0
    assert "upper bound" in repr(error)


@given(st.integers(0, 2**32), st.integers(2, 5), st.integers(1, 4), st.integers(1, 5))
def test_default_agrees_with_brute_force(seed, num_classes, num_words, length):
    rng = np.random.default_rng(seed)
    phi, prior = rng.integers(3, size=(num_classes, num_words)), rng.integers(3, size=num_classes)
    phi[~phi.any(1)], prior[0] = 1, 1
    phi, prior = phi / phi.sum(1, keepdims=True), prior / prior.sum()
    exact = brute_force(phi, length, prior)
    assert jt.bayes_error(phi, length, prior).value == pytest.approx(exact, rel=1e-11, abs=0)


@pytest.mark.parametrize(
    ("concentration", "prior"),
    [
        *(pytest.param(*case, marks=SLOW) for case in [(0.3, 0.5), (3, 0.4999), (0.3, 1e-30)]),
        *itertools.product([1e5, 1e12], [0.5, 0.4999, 1e-30]),
    ],
)
def test_contour_agrees_with_enumeration(concentration, prior):
    phi = np.random.default_rng(0).dirichlet(np.full(4, concentration), 2)
    exact, contour = (
        jt.bayes_error(phi, [9, 60], prior, method=m).log_value for m in ("enumeration", "contour")
    )
    np.testing.assert_allclose(contour, exact, rtol=0, atol=1e-7)


@pytest.mark.parametrize("prior", [0.5, pytest.param(0.3, marks=SLOW)])
def test_lattice_too_large_to_enumerate(prior):
    first = special.softmax(0.03 * np.arange(41))
    sums = np.ones(1)
    for _ in range(120):
        sums = np.convolve(sums, first)
    exact = np.minimum(prior * sums, (1 - prior) * sums[::-1]).sum()
    error = jt.bayes_error([first, first[::-1]], 120, prior)
    assert error.method == "contour"
    assert error.value == pytest.approx(exact, rel=1e-7, abs=0)


def test_no_document_near_the_boundary():
    rng = np.random.default_rng(0)
    phi = rng.dirichlet(np.ones(6), 2) * np.repeat([[1, 1e-40], [1e-40, 1]], 3, axis=1)
    phi /= phi.sum(1, keepdims=True)
    exact, error = (jt.bayes_error(phi, 5, method=m) for m in ("enumeration", "contour"))
    assert error.method == "convolution"
    assert error.log_value == pytest.approx(exact.log_value, abs=1e-7)


@pytest.mark.parametrize(
    "method", ["auto", *(pytest.param(m, marks=SLOW) for m in ("contour", "tilting"))]
)
def test_errors_below_the_smallest_float(method):
    heads = np.arange(3001)
    logs = stats.binom.logpmf(heads, 3000, [[0.9], [0.2]]).min(0)
    error = jt.bayes_error(E4, 3000, method=method, num_documents=2000)
    assert error.value == 0
    assert abs(error.log_value - special.logsumexp(logs, b=0.5)) < 1e-7 + 4 * error.relative_stderr
    assert "e-45" in repr(error)


@pytest.mark.parametrize("method", ["auto", "contour", "tilting"])
def test_disjoint_classes_never_err(method):
    assert jt.bayes_error([[1, 0], [0, 1]], 3, method=method).log_value == -np.inf


def test_one_token_and_many_classes():
    phi = np.random.default_rng(0).dirichlet(np.ones(3000), 40)
    assert jt.bayes_error(phi, 1).value == pytest.approx(1 - phi.max(0).sum() / 40, rel=1e-12)


def test_many_classes_and_words_are_sampled():
    phi = np.random.default_rng(0).dirichlet(np.ones(50), 40)
    assert jt.bayes_error(phi[:3], 40, num_documents=99).method == "tilting"
    assert jt.bayes_error(phi, [5, 20], num_documents=4096).method == "monte_carlo, tilting"


@pytest.mark.parametrize("num_classes", [9, 40])
@pytest.mark.parametrize("length", [5, pytest.param(60, marks=SLOW)])
def test_tilting_with_many_classes(num_classes, length):
    rng = np.random.default_rng(0)
    arguments = rng.dirichlet(np.ones(3), num_classes), length, rng.dirichlet(np.ones(num_classes))
    error = jt.bayes_error(*arguments, method="tilting", num_documents=15_000)
    assert abs(error.value - jt.bayes_error(*arguments).value) < 4 * error.stderr
    assert error.relative_stderr < 0.1


def test_normal_approximation_is_equation_5_7():
    stack = jt.bayes_error([[E1], [E3]], [4, 5], 0.8, method="normal")
    assert stack.value.shape == (2, 2)
    assert stack.value[1, 1] == pytest.approx(0.0701352030, rel=1e-9)
    assert jt.bayes_error(E1, 4, method="normal").value == pytest.approx(0.2211778666, rel=1e-9)
    tail = jt.bayes_error(E4, 100, method="normal")
    assert tail.value == pytest.approx(4.906975532e-22, rel=1e-9, abs=0)
    assert jt.bayes_error([E4[0]] * 2, 9, method="normal").value == pytest.approx(0.5)


def test_variance_takes_the_square_of_kl():
    forward = jt.divergences(E3).iloc[0]
    assert 5 * (forward["exponential"] - forward["kl"] ** 2) == pytest.approx(3.674858)
    assert forward["jeffreys"] == pytest.approx(stats.entropy(*E3) + stats.entropy(*E3[::-1]))
    assert list(jt.divergences(PAIRS["zeros"][0])["kl"]) == [pytest.approx(math.log(2)), np.inf]


def test_slope_in_length_is_a_quarter_of_equation_5_8():
    kl, exponential = jt.divergences(E1).loc[0, ["kl", "exponential"]]
    a = -kl / math.sqrt(exponential - kl**2)
    before, after = jt.bayes_error(E1, [39, 41], method="normal").value
    corrected = a * math.exp(-(a**2) * 40 / 2) / (2 * math.sqrt(2 * math.pi * 40))
    assert (after - before) / 2 == pytest.approx(corrected, rel=0.01)


@given(st.lists(st.sampled_from([0, 1e-9, 1, 2, 3.7, 100]), min_size=1, max_size=30).filter(any))
def test_alias_table_keeps_every_probability(weights):
    weights = np.array(weights, float)
    keep, other = alias_row(weights)
    chances = keep.clip(0, 1) + np.bincount(other, 1 - keep.clip(0, 1), len(weights))
    np.testing.assert_allclose(chances / len(weights), weights / weights.sum(), atol=1e-14)
    assert not chances[weights == 0].any()


def test_seeds_repeat_and_jax_settings_stay():
    values = [jt.bayes_error(E1, 4, method="monte_carlo", seed=seed).value for seed in (0, 0, 1)]
    assert values[0] == values[1] != values[2]
    assert not jax.config.jax_enable_x64


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"phi": [[0.5, 0.4], [0.5, 0.5]]}, r"sum of phi\[0\] is 0.9"),
        ({"phi": [[1.5, -0.5], [0.5, 0.5]]}, r"phi\[0, 1\] is -0.5"),
        ({"phi": [[np.nan, 1], [0.5, 0.5]]}, "finite"),
        ({"phi": [0.5, 0.5]}, "two or more classes"),
        ({"phi": [[1], [0.5, 0.5]]}, "equal length"),
        ({"length": 0}, "length must be a whole number of at least 1"),
        ({"length": 2.5}, "whole number"),
        ({"length": 10**9}, "at most"),
        ({"phi": [E1] * 2, "length": [1, 2, 3]}, "broadcast"),
        ({"class_prior": [0.5, 0.6]}, "sum of class_prior"),
        ({"class_prior": [1]}, "each of the 2 classes"),
        ({"method": "best"}, "must be one of"),
        ({"phi": E5, "method": "normal"}, "two classes"),
        ({"phi": PAIRS["zeros"][0], "method": "normal"}, "undefined"),
        ({"phi": zipf_pair(), "method": "enumeration"}, "limit"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        jt.bayes_error(**{"phi": E1} | arguments)
