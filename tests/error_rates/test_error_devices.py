"""The paths that a GPU takes, run here on whatever device there is, and the TPU's detour."""

import jax
import numpy as np
import pytest
from scipy import stats

import jaxtext as jt
from jaxtext.error_rates import devices
from jaxtext.error_rates.inputs import Problem
from jaxtext.error_rates.methods import contour, normal, poisson, simulation, tilting
from jaxtext.error_rates.text import predictive
from jaxtext.ops import backend
from jaxtext.ops.classifier import Urns

# Two classes and one bucket of words throughout, so that each kernel compiles once.
PHI, COUNTS = np.array([[0.5, 0.3, 0.2], [0.1, 0.3, 0.6]]), np.array([[2, 1, 0], [0, 1, 2]])
SLOW = pytest.mark.slow, pytest.mark.many_draws
GPU_KERNELS = {
    *("_linear_scores", "_sorted_tokens", "urn_scores"),
    *("_descend", "_posterior_draws", "_read_on"),
}


@pytest.fixture
def gpu(monkeypatch):
    """Plan for a GPU, in batches small enough for a CPU."""
    monkeypatch.setattr(backend, "platform", lambda: "cuda")
    monkeypatch.setattr(devices, "GPU_CELLS", 2**19)
    monkeypatch.setattr(simulation, "_GPU_STRIDE", 8)
    monkeypatch.setattr(tilting, "_CHUNK_TOKENS", 1)


@pytest.fixture
def calls(monkeypatch):
    """The (name, kernel, arguments, whether sent to the host) of each call of a jitted kernel."""
    seen = []

    def watched(name, kernel):
        def call(*arguments):
            seen.append((name, kernel, arguments, jax.config.jax_default_device is not None))
            return kernel(*arguments)

        return call

    for module in contour, devices, normal, poisson, predictive, simulation, tilting:
        for name, kernel in vars(module).items():
            if isinstance(kernel, jax.stages.Wrapped):
                monkeypatch.setattr(module, name, watched(name, kernel))
    return seen


def corpus_of(counts):
    return jt.Corpus.from_counts(counts, labels=[0] * 60 + [1] * (len(counts) - 60))


def use_every_method(length=3):
    for method in "contour", "normal", "monte_carlo", "tilting":
        jt.bayes_error(PHI, length, method=method, num_documents=99)
    for method in "normal", "monte_carlo", "tilting":
        jt.bayesian_classifier_error(PHI, COUNTS, 1, length, method=method, num_documents=99)
    jt.posterior_error(COUNTS, 1, length, method="monte_carlo", num_documents=99)
    jt.average_error(3, 4, 1, length, method="monte_carlo", num_draws=2, num_documents=99)
    jt.predictive_check(corpus_of(np.tile(9 * COUNTS, (50, 1))), lengths=length, num_draws=2)


@pytest.mark.parametrize("method", ["monte_carlo", "tilting"])
@pytest.mark.parametrize(
    ("estimator", "arguments", "options"),
    [
        (jt.bayes_error, ([[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]], 4), {}),  # 18% ties
        (jt.bayes_error, ([[0.5, 0.5, 0], [0.25, 0.25, 0.5]], 3), {}),
        (jt.bayes_error, (PHI, 11, 0.8), {}),
        (jt.bayesian_classifier_error, (PHI, COUNTS, 1, 3), {}),  # 17% ties
        pytest.param(
            jt.bayesian_classifier_error, (PHI, [[3, 0, 1], [1, 2, 3]], 0.2, 9, 0.7), {}, marks=SLOW
        ),
        (jt.bayesian_classifier_error, (PHI, COUNTS, 2, 9, 0.7), {"rule": "map"}),
        pytest.param(
            jt.posterior_error, ([[3, 1, 0, 0, 1], [1, 2, 3, 0, 0]], 0.3, 40, 0.7), {}, marks=SLOW
        ),
    ],
)
def test_gpu_samplers_agree_with_enumeration(gpu, estimator, arguments, options, method):
    exact = estimator(*arguments, **options, method="enumeration").value
    error = estimator(*arguments, **options, method=method, num_documents=5000)
    assert abs(error.value - exact) <= 4 * error.stderr < 0.4 * exact


@pytest.mark.slow
@pytest.mark.many_draws
def test_gpu_tilting_in_the_far_tail_repeats_with_its_seed(gpu):
    known = [[1 - 1e-9, 1e-9], [0.2, 0.8]], 200
    trained = PHI, [[60, 35, 20], [10, 25, 50]], 0.5, 256
    for estimator, arguments in (jt.bayes_error, known), (jt.bayesian_classifier_error, trained):
        exact = estimator(*arguments)
        error, again, other = (
            estimator(*arguments, method="tilting", num_documents=1000, seed=s) for s in (0, 0, 1)
        )
        assert exact.value < 1e-8
        assert abs(error.value / exact.value - 1) < 4 * error.relative_stderr < 0.5
        assert error.log_value == again.log_value != other.log_value


@pytest.mark.parametrize("length", [1, 77, 256])
def test_gpu_scores_the_very_documents_of_the_cpu(gpu, length):
    # So weak an urn makes nearly every token a copy of a copy.
    urns = Urns(np.random.default_rng(0).gamma(1, 0.02, (2, 256)), True)
    lanes, capacity = simulation.gpu_batch(Problem(urns, urns, np.zeros(2), length))
    with devices.float64():
        sources = np.arange(lanes, dtype=np.int32) % 2
        arguments = jax.random.key(0), simulation.alias_table(urns.weights), sources
        weights, seen = simulation.word_weights(urns), np.zeros((lanes, 256), np.int32)
        expected, _ = simulation._growing_scores(*arguments, weights, seen, length, capacity, True)
        tokens = simulation._sorted_tokens(*arguments, length, capacity, True)
        scores = simulation.urn_scores(*tokens, weights, length, True)
    np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-10)


@pytest.mark.slow
@pytest.mark.many_draws
def test_gpu_replicates_agree_with_enumeration(gpu):
    # With two words, each posterior is a Beta, and quantiles average the exact errors over it.
    counts = np.array([[8, 4]] * 60 + [[5, 7]] * 30 + [[1, 2]] * 10)
    check = jt.predictive_check(corpus_of(counts), lengths=[2, 11], num_draws=1000, beta=150.0)
    trained = np.stack([counts[:60].sum(0), counts[60:].sum(0)]) + 150
    phi = stats.beta.ppf((np.arange(200)[:, None] + 0.5) / 200, *trained.T)
    for length, row in check.table.iterrows():
        heads = np.arange(length + 1)[:, None]
        first, second = stats.binom.pmf(heads, length, phi.T[:, None])
        picks_first = (0.6 * first[:, :, None] > 0.4 * second[:, None]).astype(float)
        missed = ((1 - picks_first) * first[:, :, None]).sum(0).mean()
        taken = (picks_first * second[:, None]).sum(0).mean()
        share = 60 / row["documents"]
        exact = share * missed + (1 - share) * taken
        assert abs(row["replicated"] - exact) < 4 * row["replicated_sd"] / 1000**0.5


def test_gpu_reads_real_documents_and_halves_ties(gpu):
    # Whatever the draw, word 0 means class 0. A fifth of each document is the other class's word.
    counts = np.array([[8, 2]] * 60 + [[2, 8]] * 60 + [[0, 0]] * 2)
    table = jt.predictive_check(corpus_of(counts), lengths=[1, 10], num_draws=500).table
    assert abs(table["observed"][1] - 0.2) < 4 * table["observed_sd"][1] / 500**0.5
    assert table["observed"][10] == 0
    alike = jt.predictive_check(corpus_of(np.full((120, 1), 9)), lengths=9, num_draws=2)
    assert (alike.draws == 0.5).all(axis=None)


@pytest.mark.slow
def test_gpu_kernels_lower_and_serve_other_lengths(gpu, calls):
    use_every_method()
    assert {name for name, *_, on_host in calls if not on_host} == GPU_KERNELS
    kernels = {name: (kernel, given) for name, kernel, given, _ in calls if name in GPU_KERNELS}
    for kernel, arguments in kernels.values():
        with jax.enable_x64(True):
            text = jax.export.export(kernel, platforms=["cuda", "rocm"])(*arguments).mlir_module()
        assert "f32" not in text
        assert "callback" not in text
    compiled = [kernel._cache_size() for kernel, _ in kernels.values()]
    use_every_method(length=8)
    jt.posterior_error(np.tile(COUNTS, 20), method="monte_carlo", num_documents=2)
    assert [kernel._cache_size() for kernel, _ in kernels.values()] == compiled


@pytest.mark.slow
@pytest.mark.many_draws
def test_a_gpu_takes_a_table_of_settings_as_one_batch(monkeypatch, calls):
    rng, lengths = np.random.default_rng(0), [[30], [35], [40]]
    phi = rng.dirichlet(np.full(200, 20.0), (2, 2))
    counts = rng.multinomial(10_000, phi)
    # One pair needs no integral, and must keep its place among the others.
    known = np.concatenate([phi[:1], phi[:1, [0, 0]], phi[1:]])

    def tables():
        trained = jt.bayesian_classifier_error(phi, counts, 20, lengths, method="saddlepoint")
        return jt.bayes_error(known, lengths), trained

    expected = tables()
    monkeypatch.setattr(backend, "platform", lambda: "cuda")
    calls.clear()
    for found, alone in zip(tables(), expected, strict=True):
        assert found.method == alone.method
        np.testing.assert_allclose(found.log_value, alone.log_value, rtol=1e-9)
    sent = [given for name, _, given, _ in calls if name == "run_batch"]
    assert [jax.tree.leaves(given[2])[0].shape[0] for given in sent] == [16, 8, 8]
    assert not any(on_host for *_, on_host in calls)


def test_a_tpu_leaves_all_float64_to_its_host(monkeypatch, calls):
    monkeypatch.setattr(backend, "platform", lambda: "tpu")
    use_every_method()
    assert {"_integrate", "_saddle", "_growing_scores", "_real_scores"} <= {c[0] for c in calls}
    assert all(on_host for *_, on_host in calls)
