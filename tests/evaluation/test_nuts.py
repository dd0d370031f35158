import functools

import pytest

import jaxtext as jt
from jaxtext.evaluation import nuts
from jaxtext.models.core.sampled import SampledModel
from tests.gpu import on_gpu

pytestmark = pytest.mark.xdist_group("nuts")

CORPUS = jt.Corpus.from_tokens(
    [list("aabce"), list("bccd"), list("dda"), list("ee")], authors=["A", "A; B", "B; C; A", None]
)
PRIORS = {"alpha": 0.8, "beta": 0.7}
LDA, AUTHOR_TOPIC = jt.LDA(2, **PRIORS), jt.AuthorTopic(2, **PRIORS, learn_priors=True)
JAX, NUMBA = {"engine": "jax", "num_lanes": 2}, {"engine": "numba", "num_lanes": 4}
FUSED = {"kernel": "fused", "num_lanes": 4}


@functools.cache
def nuts_run(model):
    return nuts._nuts(model.program(CORPUS), 2000, 0)


cached_fit = functools.cache(SampledModel.fit)


def check(model, reference=None, **options):
    """The check, against the shared NUTS run of this model or against other draws."""
    reference = reference or nuts_run(model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nuts, "_nuts", lambda *_: reference)
        patch.setattr(SampledModel, "fit", cached_fit)
        return jt.check_against_nuts(model, CORPUS, **options)


def slow(*values, id):
    return pytest.param(*values, id=id, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        pytest.param(LDA, JAX, id="lda-jax"),
        slow(LDA, NUMBA, id="lda-numba"),
        slow(LDA, {"kernel": "blocked"}, id="lda-blocked"),
        slow(LDA, FUSED, id="lda-fused"),
        slow(AUTHOR_TOPIC, FUSED, id="author-topic-fused"),
        slow(AUTHOR_TOPIC, JAX, id="author-topic-jax"),
        slow(AUTHOR_TOPIC, NUMBA, id="author-topic-numba"),
        slow(jt.AuthorModel(beta=0.7), {"num_lanes": 3}, id="author-model"),
    ],
)
def test_samplers_match_nuts(model, options):
    with on_gpu(options is FUSED):
        found = check(model, **options)
    assert found.passed, (found, found.table)
    assert found.table["stderr"].median() < 0.005


def test_a_sampler_of_another_posterior_fails():
    found = check(jt.LDA(2, alpha=0.8, beta=1.0), nuts_run(LDA), **JAX)
    assert not found and not found.inconclusive
    assert "FAILED" in repr(found)


def test_many_divergences_are_inconclusive_though_the_means_agree():
    found = check(LDA, (nuts_run(LDA)[0], 2000), **JAX)
    assert found.max_z < found.threshold
    assert not found and not found.passed
    assert "check inconclusive" in repr(found)
    assert "25.0% of NUTS's transitions diverged" in repr(found)


def test_errors_so_wide_that_a_wrong_sampler_agrees_are_inconclusive():
    # As from chains that seldom move: a few distinct draws, each repeated.
    sticky = {"doc_word": nuts_run(LDA)[0]["doc_word"][:, :10].repeat(200, axis=1)}
    found = check(jt.LDA(2, alpha=0.8, beta=1.0), (sticky, 0), **JAX)
    assert found.max_z < found.threshold
    assert not found
    assert "raise num_nuts_draws" in found.inconclusive


@pytest.mark.slow
def test_tiny_priors_are_inconclusive():
    model = jt.LDA(2, alpha=0.01, beta=0.01)
    found = jt.check_against_nuts(model, CORPUS, num_nuts_draws=100, **JAX)
    assert not found
    assert "priors of 0.5 or more" in found.inconclusive


def test_real_sized_data_and_models_without_a_program_are_refused():
    with pytest.raises(ValueError, match="toy data"):
        jt.check_against_nuts(jt.LDA(2), jt.Corpus.from_tokens([["a"] * 5000]))
    with pytest.raises(TypeError, match="LSA is not a probabilistic model"):
        jt.check_against_nuts(jt.LSA(2), CORPUS)
