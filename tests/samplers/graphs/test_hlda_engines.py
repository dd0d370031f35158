"""What hLDA's numba engine owes to the JAX one, and what toy posteriors are too small to show."""

import itertools
import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest
from scipy import special

import jaxtext as jt
from jaxtext.inference.plans import Plan
from jaxtext.samplers.graphs import cpu_hlda, hlda
from jaxtext.samplers.host_kernel import chain_of
from tests.contract.cases.topics import corpus
from tests.contract.write_saved_runs import SAVED
from tests.oracles import chi_square_p_value

pytestmark = pytest.mark.filterwarnings("ignore")

RELEASED = SAVED / "format-1" / "hlda.jaxtext"


def test_the_draws_of_a_jax_run_give_its_traces_and_means():
    fit = jt.load(RELEASED)
    run, (kernel, data) = fit._run, fit.model._prepare(fit.corpus, Plan(engine="numba"))
    states = [kernel.unpack(draw, data) for draw in run.saved_draws]
    traces = [kernel.traces(state, data) for state in states]
    means = [kernel.means(state, data) for state in states]
    assert (traces[0].keys(), means[0].keys()) == (run.traces.keys(), run.means.keys())
    for name, trace in run.traces.items():
        found = np.transpose([values[name] for values in traces])
        np.testing.assert_allclose(found, trace[:, -run.num_draws :], 1e-5, err_msg=name)
    for name, mean in run.means.items():
        found = np.mean([values[name] for values in means], 0)
        np.testing.assert_allclose(found, mean, 1e-5, 1e-6, err_msg=name, strict=True)
    for name, draw in kernel.pack(states[0], data).items():
        np.testing.assert_array_equal(draw, run.saved_draws[0][name], strict=True)


@pytest.mark.xdist_group("hlda")
def test_a_released_checkpoint_goes_on_in_jax_under_the_same_call(tmp_path):
    path, model = shutil.copy(RELEASED, tmp_path), jt.HLDA(3, 7)
    call = {"num_chains": 2, "num_sweeps": 12, "burn_in": 2, "thin": 2, "checkpoint": path}
    with pytest.raises(FileExistsError, match="another run"):
        model.fit(corpus(), **call, engine="numba")
    run = model.fit(corpus(), **call)._run
    assert run.plan == {"engine": "jax"}
    np.testing.assert_equal(run.state, jt.load(RELEASED).resume(2)._run.state)


def test_the_jax_engine_shares_out_documents_by_the_nested_restaurants():
    """Three documents, as in the full enumeration, have the same prior on any tree's leaves."""
    model, routes = jt.HLDA(3, 3, gamma=2.5), np.array([[0, 1, 4], [0, 1, 5], [0, 2, 6]])
    data = model._prepare(jt.Corpus.from_tokens([["a"]] * 5), Plan(engine="jax"))[1]
    states = np.array([s for s in itertools.product(range(3), repeat=5) if len(set(s)) == 3])
    sizes = (states[..., None] == np.arange(3)).sum(1)
    parents = np.c_[sizes[:, :2].sum(1), sizes[:, 2]]
    logs = special.gammaln(np.c_[sizes, parents]).sum(1) - special.gammaln(parents + 2.5).sum(1)
    exact = special.softmax(logs)
    first = states[np.random.default_rng(0).choice(len(states), 20_000, p=exact)]

    def move(key, paths):
        return hlda._redraw_paths(key, paths, jax.numpy.ones((2, 7)), np.ones((5, 3)) / 3, data)

    keys = jax.random.split(jax.random.key(0), len(first))
    leaves = np.asarray(jax.jit(jax.vmap(move))(keys, routes[first]))[..., -1] - 4
    assert (leaves != first).any(1).mean() > 0.3
    drawn = (leaves[..., None] == np.arange(3)).sum(1)
    assert chi_square_p_value(drawn, sizes, exact) > 1e-3


@pytest.mark.parametrize("beta", [1e-9, 0.1, 1e6])
def test_a_long_document_is_scored_without_overflow_at_any_prior(beta):
    rng, model = np.random.default_rng(0), jt.HLDA(2, 40, beta=beta)
    documents = jt.Corpus.from_tokens(rng.zipf(1.3, (30, 900)).clip(max=2000).astype(str).tolist())
    kernel, data = model._prepare(documents, Plan(engine="numba"))
    paths = np.c_[np.zeros(30, int), 1 + np.arange(30) % 21]
    draws = {"paths": paths[None], "levels": np.ones((1, documents.num_tokens))}
    state, words, scores = (
        chain_of(kernel.unpack(draws, data), 0),
        data.words[:900],
        np.empty(22),
    )
    own, others = np.bincount(words, minlength=data.num_words), state.word[:, 1:23].T.copy()
    others[0] -= own
    state.totals[1] -= 900
    cpu_hlda._score(words, state, data, 1, np.int32(1), scores)

    def log_beta(shapes):
        return special.gammaln(shapes).sum(1) - special.gammaln(shapes.sum(1))

    expected = log_beta(others + own + beta) - log_beta(others + beta)
    np.testing.assert_allclose(scores, expected, rtol=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["HLDA()", "HPAM(2)"])
def test_a_fit_in_the_numba_engine_never_starts_jax(model):
    fit = f"jt.{model}.fit(jt.Corpus.from_tokens([['a', 'b']]), num_sweeps=2, engine='numba')"
    code = f"import sys, jaxtext as jt; {fit}.topics(); sys.exit('jax' in sys.modules)"
    subprocess.run([sys.executable, "-W", "ignore", "-c", code], check=True)
