"""Each sentence model's sampler and ``simulate`` against NUTS on its NumPyro program."""

import functools

import jax
import numpy as np
import pytest
from numpyro.handlers import seed, trace
from numpyro.infer import Predictive

import jaxtext as jt
from jaxtext.evaluation import nuts
from tests.models.roles.articles import TOY_MODELS, assert_alike, toy

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.slow,
    pytest.mark.many_draws,
]

CORPUS, SCHEDULE = toy(), {"num_chains": 256, "num_sweeps": 120}
# Multicorpus LDA's draws are by far the slowest.
NUTS_DRAWS = dict.fromkeys(TOY_MODELS, 3000) | {"multicorpus-lda": 1000}
run_nuts = nuts._nuts


def case(name, *rest):
    # A model stays on one worker, which then compiles its sampler and runs NUTS once.
    return pytest.param(name, *rest, marks=pytest.mark.xdist_group(f"nuts-{name}"))


@functools.cache
def reference(name):
    return run_nuts(TOY_MODELS[name].program(CORPUS), NUTS_DRAWS[name], 0)


@functools.cache
def fitted(name):
    return TOY_MODELS[name].fit(CORPUS, engine="jax", **SCHEDULE)


def check(name, engine, monkeypatch):
    monkeypatch.setattr(nuts, "_nuts", lambda *_: reference(name))
    options = SCHEDULE | {"num_nuts_draws": NUTS_DRAWS[name], "engine": engine}
    return jt.check_against_nuts(TOY_MODELS[name], CORPUS, **options)


@pytest.mark.parametrize("engine", ["numba", "jax"])
@pytest.mark.parametrize("name", [case(name) for name in TOY_MODELS])
def test_the_sampler_agrees_with_nuts(name, engine, monkeypatch):
    found = check(name, engine, monkeypatch)
    assert found.passed, found


@pytest.mark.parametrize(
    ("name", "prior"),
    [
        case("sent-lda-w", "group_prior"),
        case("sent-lda-s", "group_prior"),
        case("role-tagger", "term_prior"),
    ],
)
def test_a_kernel_with_one_doubled_prior_fails(name, prior, monkeypatch):
    """The statistics keep the right prior, so only the draws can show the fault."""
    model = TOY_MODELS[name]
    # This remembers the right priors before the wrong ones are put in.
    model._program_statistics(CORPUS, next(fitted(name)._pooled_draws()))
    kernel, data = model._prepare(CORPUS, fitted(name)._plan)
    data = data._replace(**{prior: 2 * getattr(data, prior)})
    monkeypatch.setattr(type(model), "_prepare", lambda *_: (kernel, data))
    found = check(name, "jax", monkeypatch)
    assert not found.inconclusive
    assert found.max_z > found.threshold


@pytest.mark.parametrize(
    ("name", "site"), [case("dmr", "group_label"), case("multicorpus-lda", "doc_topic")]
)
def test_the_kernel_is_given_the_programs_prior_on_mixtures(name, site):
    """These move the toy too little to show. Enumeration shows that the kernels use them right."""
    model = TOY_MODELS[name]
    _, data = model._prepare(CORPUS, fitted(name)._plan)
    prior = trace(seed(model.program(CORPUS), 0)).get_trace()[site]["fn"].concentration
    given = data.regression.alpha if name == "dmr" else data.topics.prior.sum(1)
    np.testing.assert_allclose(prior.sum(1), given, rtol=1e-5)


@pytest.mark.parametrize("name", [case(name) for name in TOY_MODELS])
def test_simulate_draws_what_the_program_predicts(name):
    # Far apart, the draws are as good as independent.
    posterior = {site: np.concatenate(x[:, ::5]) for site, x in reference(name)[0].items()}
    predictive = Predictive(TOY_MODELS[name].program(CORPUS), posterior)
    expected = predictive(jax.random.key(0), observed=False)["words"]
    assert expected.shape == (4 * NUTS_DRAWS[name] // 5, CORPUS.num_tokens)
    fit, rng = fitted(name), np.random.default_rng(0)
    assert_alike([fit._simulate(x, rng).words for x in list(fit._pooled_draws())[::3]], expected)
