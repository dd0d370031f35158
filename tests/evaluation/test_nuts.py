import functools

import pytest

import jaxtext as jt
from jaxtext.evaluation import nuts
from tests.gpu import on_gpu

pytestmark = pytest.mark.xdist_group("nuts")

CORPUS = jt.Corpus.from_tokens(
    [list("aabce"), list("bccd"), list("dda"), list("ee")], authors=["A", "A; B", "B; C; A", None]
)
PRIORS = {"alpha": 0.8, "beta": 0.7}
LDA, AUTHOR_TOPIC = jt.LDA(2, **PRIORS), jt.AuthorTopic(2, **PRIORS, learn_priors=True)
JAX, NUMBA = {"engine": "jax", "num_lanes": 2}, {"engine": "numba", "num_lanes": 4}
FUSED = {"kernel": "fused", "num_lanes": 4}


@pytest.fixture(scope="module", autouse=True)
def one_nuts_run_for_each_model():
    run = nuts._nuts

    @functools.cache
    def cached(model, names, *options):
        return run(model._program, CORPUS, list(names), *options)

    def shared(program, corpus, names, *options):
        model = LDA if isinstance(program.__self__, WrongPrior) else program.__self__
        return cached(model, tuple(names), *options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nuts, "_nuts", shared)
        yield


@pytest.mark.parametrize(
    ("model", "options"),
    [
        pytest.param(LDA, JAX, id="lda-jax"),
        pytest.param(LDA, NUMBA, id="lda-numba"),
        pytest.param(LDA, {"kernel": "blocked"}, id="lda-blocked"),
        pytest.param(LDA, FUSED, id="lda-fused"),
        pytest.param(AUTHOR_TOPIC, FUSED, id="author-topic-fused"),
        pytest.param(AUTHOR_TOPIC, JAX, id="author-topic-jax"),
        pytest.param(AUTHOR_TOPIC, NUMBA, id="author-topic-numba"),
        pytest.param(jt.AuthorModel(beta=0.7), {"num_lanes": 3}, id="author-model"),
    ],
)
def test_samplers_match_nuts(model, options):
    with on_gpu(options is FUSED):
        check = jt.check_against_nuts(model, CORPUS, **options)
    assert check.passed, check.table
    assert check.table["stderr"].median() < 0.005


class WrongPrior(jt.LDA):
    """Held against the program of LDA, whatever its own beta."""


def test_a_sampler_of_another_posterior_fails():
    check = jt.check_against_nuts(WrongPrior(2, alpha=0.8, beta=1.0), CORPUS, **JAX)
    assert not check
    assert "FAILED" in repr(check)


def test_real_sized_data_is_refused():
    with pytest.raises(ValueError, match="toy data"):
        jt.check_against_nuts(jt.LDA(2), jt.Corpus.from_tokens([["a"] * 5000]))
