"""Keywords and covariates in the priors, against the enumerated posterior of every sweep.

The priors are integrated out over a Sobol sequence, which also gives the chains their start.
"""

import functools

import numpy as np
import pytest
from scipy import special, stats

import jaxtext as jt
from jaxtext.samplers.sweep import regression
from jaxtext.samplers.sweep.cpu.counts import Counts
from tests.gpu import on_gpu
from tests.oracles import chi_square_p_value, enumerate_posterior, log_dirichlet_multinomial
from tests.samplers import toys
from tests.samplers.sweep.test_enumeration import KERNELS, SLOW, ZIPF_COUNTS
from tests.samplers.toys import LEVEL, engine_from, plan_of

CORPUS = toys.CORPUS.replace(covariates={"x": [0, 4, 4, 1, 3]})
FEATURES = (np.array([0, 4, 4, 1, 3]) - 2.4) / 4
KEYWORDS = {"keywords": {"first": ["a"], "second": ["b", "d"]}, "keyword_strength": 20}
PSEUDO = np.array([[3, 0, 0, 0, 0], [0, 2, 0, 2, 0]])
ALPHA, BETA = 0.7, 0.4
SETTINGS = {
    "keywords": KEYWORDS,
    "prevalence": {"prevalence": "x"},
    "keywords, learned": KEYWORDS | {"learn_priors": True},
    "all": KEYWORDS | {"prevalence": "x", "learn_priors": True},
}
MODELS = {name: jt.LDA(2, alpha=ALPHA, beta=BETA, **given) for name, given in SETTINGS.items()}


def log_rising(bases, most):
    """With a first axis for counts from 0."""
    return np.cumsum([0 * bases, *(np.log(bases + j) for j in range(most))], axis=0)


@functools.cache
def joint_posterior(name):
    """The states, points of the priors, and the probability of each pair."""
    model, u = MODELS[name], stats.qmc.Sobol(5, seed=0).random_base2(13).T
    gammas = stats.gamma(2, scale=1 / 2).ppf(u[:3])
    alpha = ALPHA * gammas[:2] ** bool(model.learn_priors or model.prevalence)
    beta = BETA * gammas[2] ** bool(model.learn_priors)
    slopes = stats.norm(0, 2).ppf(u[3:]) * bool(model.prevalence)
    states, _ = enumerate_posterior(lambda _: 0, [range(2)] * CORPUS.num_tokens)
    logs = np.zeros((len(states), len(beta)))
    for doc, x in enumerate(FEATURES):
        priors, own = alpha * np.exp(x * slopes), states[:, CORPUS.docs == doc]
        logs += sum(log_rising(priors[k], 9)[(own == k).sum(1)] for k in (0, 1))
        logs -= log_rising(priors.sum(0), 9)[own.shape[1]]
    for topic, added in enumerate(PSEUDO * bool(model.keywords)):
        for word, extra in enumerate(added):
            logs += log_rising(beta + extra, 9)[(states[:, word == CORPUS.words] == topic).sum(1)]
        logs -= log_rising(5 * beta + added.sum(), 9)[(states == topic).sum(1)]
    weights = np.exp(logs - logs.max())
    points = {"alpha": alpha.T, "beta": beta}
    if model.prevalence:
        points["coefficients"] = slopes.T[..., None]
    return states, points, weights / weights.sum()


def summaries(draws):
    """Chains x quantities whose means a wrong update of a prior would move."""
    slopes = draws.get("coefficients", np.zeros((len(draws["beta"]), 2, 1)))[..., 0]
    logs = np.log(draws["alpha"])
    # Alpha is drawn given the slopes, so these products show a draw that is given stale ones.
    products = [(logs - np.log(ALPHA)) * moment for moment in (slopes, slopes**2 - 4)]
    return np.column_stack([logs, np.log(draws["beta"]), slopes, slopes**2, *products])


def chains_from_the_posterior(name, kernel, num_chains):
    model, (states, points, weights) = MODELS[name], joint_posterior(name)
    rows, columns = np.divmod(toys.rows_from(weights.ravel(), num_chains), weights.shape[1])
    start = {"assignments": states[rows]} | {key: x[columns] for key, x in points.items()}
    return engine_from(model, CORPUS, plan_of(model, *KERNELS[kernel]), start, num_chains), start


def case(name, kernel, *marks):
    return pytest.param(name, kernel, marks=[pytest.mark.xdist_group(kernel), *marks])


QUICK = [("all", "four tiles")]
EVERY_SWEEP = "a split document", "blocked", "fused", "sparse", "across"
FURTHER = [("all", kernel) for kernel in EVERY_SWEEP]
FURTHER += [(name, k) for name in list(MODELS)[:3] for k in ("four tiles", "two lanes")]


@pytest.mark.parametrize(
    ("name", "kernel"), [case(*pair) for pair in QUICK] + [case(*pair, *SLOW) for pair in FURTHER]
)
def test_the_enumerated_posterior_is_preserved(name, kernel):
    states, points, weights = joint_posterior(name)
    size = 2000 if (name, kernel) == QUICK[0] else 8000
    with on_gpu(kernel == "fused"):
        engine, start = chains_from_the_posterior(name, kernel, size)
        engine.sweep(0, toys.FEW_SWEEPS)
        draws = engine.draws()
    assert (draws["assignments"] != start["assignments"]).any(1).mean() > 0.5
    assert chi_square_p_value(draws["assignments"], states, weights.sum(1)) > LEVEL
    found = np.c_[draws["assignments"], summaries(draws)].astype(float)
    exact = np.r_[weights.sum(1) @ states, weights.sum(0) @ summaries(points)]
    assert (np.abs(found.mean(0) - exact) < 4.5 * stats.sem(found) + 1e-5).all()
    if "coefficients" in start:
        before, after = (x["coefficients"].ravel() for x in (start, draws))
        assert np.corrcoef(before, after)[0, 1] < 0.5


@pytest.mark.parametrize(("name", "kernel"), [case(*QUICK[0]), case("all", "two lanes", *SLOW)])
def test_the_log_joint_and_the_means_count_the_priors_in(name, kernel):
    engine, start = chains_from_the_posterior(name, kernel, 3)
    log_joints, (_, means) = engine.traces()["log_joint"], engine.result(True)
    for chain, (topics, alpha, beta, slopes) in enumerate(zip(*start.values(), strict=True)):
        rows, words = alpha * np.exp(np.outer(FEATURES, slopes)), beta + PSEUDO
        expected = log_dirichlet_multinomial(CORPUS.docs, topics, rows)
        expected += log_dirichlet_multinomial(topics, CORPUS.words, words)
        expected += stats.gamma(2, scale=[ALPHA / 2] * 2 + [BETA / 2]).logpdf([*alpha, beta]).sum()
        expected += stats.norm(0, 2).logpdf(slopes).sum()
        assert log_joints[chain] == pytest.approx(expected, rel=1e-5)
        np.add.at(rows, (CORPUS.docs, topics), 1)
        np.add.at(words, (topics, CORPUS.words), 1)
        sizes = np.bincount(topics, minlength=2)
        for key, table in ("doc_topic", rows), ("topic_word", words), ("topic_share", sizes):
            np.testing.assert_allclose(means[key][chain], table / table.sum(-1)[..., None], 1e-5)


@pytest.mark.xdist_group("sparse")
def test_the_sparse_lists_have_room_for_a_rare_word_that_is_a_keyword_of_many_topics():
    corpus = jt.Corpus.from_counts(np.c_[np.eye(100, 1, dtype=int), ZIPF_COUNTS])
    model = jt.LDA(30, keywords={f"named {k}": ["0", str(k + 1)] for k in range(20)})
    engine = engine_from(model, corpus, plan_of(model, "sparse", 16), None, 3)
    engine.sweep(0, 3)
    counts = engine._state.counts
    recounted = Counts(counts.assignments(), counts.layout)
    np.testing.assert_equal([counts.word, counts.block], [recounted.word, recounted.block])


@pytest.mark.slow
@pytest.mark.many_draws
@pytest.mark.parametrize("engine", ["numba", "jax"])
def test_the_sampler_agrees_with_nuts_on_the_program(engine):
    from experiments.cuda import exactness

    model = exactness.MODELS["LDA with keywords and covariates"]
    corpus = exactness.toy_corpus(model)
    check = jt.check_against_nuts(model, corpus, num_sweeps=100, engine=engine)
    assert check.passed, check


def test_the_move_with_a_diagonal_mass_reaches_its_density(monkeypatch):
    monkeypatch.setattr(regression, "MAX_CORRELATED_TERMS", 1)
    features, tables = np.array([[1, 0.5], [-0.5, 1], [0.2, -1], [0, 0]]), np.array([3.0, 1, 2, 2])
    exposures, size = np.array([0.5, 2, 1, 1]), 4000
    grid = np.stack(np.meshgrid(*[np.linspace(-9, 9, 181)] * 2), -1).reshape(-1, 2)
    logs = grid @ features.T @ tables - tables.sum() * np.log(np.exp(grid @ features.T) @ exposures)
    weights = special.softmax(logs + regression.log_coefficient_prior(grid).sum(1))
    given = regression.Regression(features, np.tile(tables, (size, 1)), exposures[None], None)
    rng, draws = np.random.default_rng(0), np.zeros((size, 2))
    for _ in range(40):
        draws = regression.move(
            np, draws, given, rng.normal(size=(size, 2)), rng.random((size, 2))
        )[0]
    for power in 1, 2:
        errors = (draws**power).mean(0) - weights @ grid**power
        assert (np.abs(errors) < 4 * stats.sem(draws**power)).all()
