"""Held-out likelihoods against sums and integrals written out in full."""

import itertools
from functools import partial

import numpy as np
import pytest
from scipy import integrate, special, stats

from jaxtext.models.graphs import base, hlda, hpam
from jaxtext.models.graphs.path_mixture import PathMixture, enumerate_paths
from jaxtext.samplers.held_out import cpu_hpam
from tests.oracles import log_dirichlet_multinomial

TOPICS = np.random.default_rng(0).dirichlet(np.full(6, 0.7), 5)
# The root is 0, above 1 and 2; 1 leads to 3 and 4, and 2 to 4 alone.
GRAPH_PATHS = {
    (0,): 0.2,
    (0, 1): 0.5 * 0.3,
    (0, 2): 0.3 * 0.4,
    (0, 1, 3): 0.5 * 0.6,
    (0, 1, 4): 0.5 * 0.1,
    (0, 2, 4): 0.3 * 0.6,
}
STEPS = np.zeros((5, 5))
STEPS[[0, 0, 1, 1, 2], [1, 2, 3, 4, 4]] = 0.5, 0.3, 0.6, 0.1, 0.6


def graph_mixture(tau_prior):
    paths, log_prior = enumerate_paths(STEPS, 1 - STEPS.sum(1), 3)
    return PathMixture(TOPICS, paths, log_prior, (tau_prior,), partial(base.geometric, 3))


def tree_mixture(alpha):
    paths, log_prior = np.array([[0, 1, 3], [0, 2, 4]]), np.log([0.7, 0.3])
    shapes = (alpha, 2 * alpha), (alpha, alpha)
    return PathMixture(TOPICS, paths, log_prior, shapes, hlda._broken_sticks)


def document(length):
    return np.random.default_rng(length).choice(6, length, p=[0.2, 0.3, 0.5] @ TOPICS[[0, 1, 3]])


@pytest.mark.parametrize(("length", "tau_prior"), [(3, (0.5, 0.5)), (40, (2, 5)), (6000, (1, 1))])
def test_graph_quadrature_equals_adaptive_integration(length, tau_prior):
    words = document(length)
    counts, ours = np.bincount(words, minlength=6), graph_mixture(tau_prior).posterior(words)

    def term(tau, path):
        levels = tau * (1 - tau) ** np.arange(len(path)) / (1 - (1 - tau) ** len(path))
        log_words = counts @ np.log(levels[::-1] @ TOPICS[list(path)])
        return np.exp(log_words - ours.log_likelihood) * stats.beta.pdf(tau, *tau_prior)

    breaks = np.linspace(0, 1, 9)[1:-1]
    shares = [
        prior * integrate.quad(term, 0, 1, (path,), points=breaks, epsabs=1e-6, epsrel=1e-6)[0]
        for path, prior in GRAPH_PATHS.items()
    ]
    np.testing.assert_allclose(ours.paths, shares, atol=1e-4)


@pytest.mark.parametrize("length", [4, 300])
def test_tree_quadrature_equals_the_sum_over_level_counts(length):
    words, alpha, mixture = document(length), 0.6, tree_mixture(0.6)
    first, second = np.indices((length + 1, length + 1))
    third = (length - first - second).clip(0)
    polya = sum(special.gammaln(alpha + n) - special.gammaln(alpha) for n in (first, second, third))
    polya -= special.gammaln(3 * alpha + length) - special.gammaln(3 * alpha)
    totals = []
    for path in mixture.paths:
        ways = np.where((first == 0) & (second == 0), 0, -np.inf)
        for root, middle, leaf in np.log(TOPICS[path][:, words].T):
            ways = np.logaddexp.reduce(
                [np.roll(ways, 1, 0) + root, np.roll(ways, 1, 1) + middle, ways + leaf]
            )
        totals.append(special.logsumexp(ways + polya))
    exact = special.logsumexp(totals + mixture.log_prior)
    assert mixture.posterior(words).log_likelihood == pytest.approx(exact, abs=1e-4)


def assert_unbiased(log_estimates, exact):
    ratios = np.exp(np.array(log_estimates) - exact)
    error = ratios.std(ddof=1) / np.sqrt(len(ratios))
    assert error < 0.05
    assert abs(ratios.mean() - 1) < 4 * error


@pytest.mark.parametrize(
    "mixture", [graph_mixture((2, 5)), tree_mixture(0.6)], ids=["graph", "tree"]
)
@pytest.mark.parametrize("method", ["empirical", "left_to_right"])
def test_the_thesis_estimators_agree_with_quadrature(mixture, method):
    words, rng = document(60), np.random.default_rng(0)
    estimates = [getattr(mixture, method)(rng, words) for _ in range(40)]
    assert_unbiased(estimates, mixture.posterior(words).log_likelihood)


def test_hpam_scores_and_mixtures_equal_the_sum_over_routes():
    root, supers = np.array([0.5, 1.2, 0.3]), np.array([[0.4, 0.9, 0.2], [1.1, 0.3, 0.6]])
    graph = hpam._FixedGraph(
        {"counts": TOPICS, "beta": 0, "root_alpha": root, "super_alpha": supers}
    )
    fixed = graph.fixed
    routes = np.array([(0, 0, 0)] + [(s, k, 2 + k if k else s) for s in (1, 2) for k in range(3)])

    def exact(words):
        terms = []
        for state in itertools.product(range(len(routes)), repeat=len(words)):
            branches, options, topics = routes[list(state)].T
            below = branches > 0
            terms.append(
                log_dirichlet_multinomial(0 * branches, branches, root[None])
                + log_dirichlet_multinomial(branches[below] - 1, options[below], supers)
                + np.log(TOPICS[topics, words]).sum()
            )
        return special.logsumexp(terms)

    words, seeds = np.array([1, 1, 4]), np.arange(1, 41, dtype=np.uint64) << np.uint64(40)
    whole = exact(words)
    assert_unbiased([cpu_hpam.left_to_right(fixed, words, 50, s) for s in seeds], whole)
    orders = map(np.array, set(itertools.permutations(words)))
    # Each order seeds its own 1,000 draws, whose error is about 0.02.
    assert np.mean([graph.score(w, "empirical", 0) for w in orders]) == pytest.approx(
        whole, abs=0.05
    )
    cells = [cpu_hpam.fold_in(fixed, words[:2], 200, seed) for seed in seeds]
    completions = [np.log(np.r_[c[:, 0], c[1:, 1:].sum(0)] @ TOPICS[:, 4]) for c in cells]
    assert_unbiased(completions, whole - exact(words[:2]))
