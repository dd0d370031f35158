"""The CUDA kernels' own source. test_enumeration.py has the fused sweep's plain cases."""

import chex
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jaxtext as jt
from experiments.benchmarks import corpora
from experiments.cuda import exactness
from jaxtext.inference import jitted
from jaxtext.models.core.sweep_plans import jax_layout
from jaxtext.ops.cuda import draws
from jaxtext.ops.sums import add_up, plan_sums
from jaxtext.samplers.sweep import lanes, tokens
from jaxtext.samplers.sweep.cuda import fused
from tests.gpu import emulator, on_gpu
from tests.oracles import chi_square_p_value, enumerate_posterior, log_dirichlet_multinomial
from tests.samplers.toys import (
    CORPUS,
    LEVEL,
    NUM_CHAINS,
    engine_from,
    lda_preserved,
    plan_of,
)

pytestmark = pytest.mark.xdist_group("fused")

OWN_TOKEN_LEFT_IN = "n_w[q][lane].x[j] + word_prior", "n_w[q][lane].x[j] + 1 + word_prior"
BUGS = {
    "a word's count is one too high": (OWN_TOKEN_LEFT_IN, "outside its topic's probability"),
    "the sum skips threads": (("member >= gap", "member > gap"), "outside its topic's probability"),
    "the tally takes the wrong word": (("stop <= slot", "stop < slot"), "counts are not those"),
    "a count is lost": (("WIDTH + old, -1", "WIDTH + old, 0"), "counts are not those"),
}


def test_the_generator_is_philox():
    """The third known answer of Random123, for the digits of pi."""
    counter, seed = (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344), (0xA4093822, 0x299F31D0)
    assert fused.philox(seed, counter).tolist() == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]


@pytest.mark.parametrize(
    ("num_topics", "word_prior"),
    [
        (100, False),
        pytest.param(257, True, marks=pytest.mark.slow),
        pytest.param(2048, False, marks=pytest.mark.slow),
    ],
)
def test_every_draw_is_the_one_that_float64_gives(num_topics, word_prior):
    with on_gpu():
        assert fused.usable(num_topics, word_prior)


@pytest.mark.parametrize(
    "name",
    [
        name if bug is OWN_TOKEN_LEFT_IN else pytest.param(name, marks=pytest.mark.slow)
        for name, (bug, _) in BUGS.items()
    ],
)
def test_the_first_use_check_finds_a_planted_bug(name):
    bug, cause = BUGS[name]
    with emulator(bug), pytest.warns(RuntimeWarning, match=cause):
        assert not fused.usable(100)


@pytest.mark.parametrize(
    "bug",
    [("exponential(bits.d) / shape", "exponential(bits.d)"), ("< before", "< before + 1")],
    ids=["gamma", "tables"],
)
@pytest.mark.slow
def test_the_check_of_the_draws_finds_a_planted_bug(bug):
    with emulator(bug), pytest.warns(RuntimeWarning, match="gamma distribution|tables"):
        assert not draws.usable()


def test_enumeration_finds_a_planted_bug():
    with emulator(OWN_TOKEN_LEFT_IN, checked=False):
        assert lda_preserved(("fused", 3))[0] < LEVEL


@pytest.mark.many_draws
@pytest.mark.slow
def test_priors_for_each_word_and_each_document_reach_the_enumerated_posterior():
    rng = np.random.default_rng(0)
    alpha, beta = rng.uniform(0.2, 1.5, (2, 5, 2)).astype(np.float32)
    layout = jax.device_put(jax_layout(CORPUS, 2, plan_of(None, "fused", 3)))
    block_prior = add_up(beta, plan_sums(np.asarray(layout.word_blocks), layout.num_blocks))

    def log_joint(z):
        mixtures = log_dirichlet_multinomial(CORPUS.docs, z, alpha)
        return mixtures + log_dirichlet_multinomial(z, CORPUS.words, beta.T)

    def chain(key):
        def sweep(number, counts):
            own = jax.random.fold_in(key, number)
            return tokens.sweep(own, counts, layout, beta, alpha=alpha, block_prior=block_prior)

        first = tokens.tally(jax.numpy.zeros(9, np.uint8), layout)
        return tokens.assignments_of(jax.lax.fori_loop(0, 40, sweep, first), layout)

    with on_gpu():
        found = jax.jit(jax.vmap(chain))(jitted.chain_keys(0, NUM_CHAINS))
    assert chi_square_p_value(found, *enumerate_posterior(log_joint, [range(2)] * 9)) > LEVEL


def test_gamma_draws_survive_tiny_huge_and_missing_shapes():
    shapes = np.float32([1e-3, 0.3, 1, 2.5, 1e5, np.nan])
    with on_gpu():
        logs = np.asarray(draws.log_gamma(jax.random.key(0), np.tile(shapes, (50_000, 1))))
    assert np.isnan(logs[:, -1]).all()
    for column, shape in zip(logs.T[:-1], shapes[:-1].tolist(), strict=True):
        assert stats.kstest(column, stats.loggamma(shape).cdf).pvalue > LEVEL


def test_tables_have_the_chinese_restaurants_distribution():
    counts, priors = np.int32([0, 1, 6, 3000]), np.float32([0.5, 0.5, 1.7, 0.01])
    with on_gpu():
        found = np.asarray(draws.tables(jax.random.key(0), np.tile(counts, (50_000, 1)), priors))
    assert (found[:, :2] == [0, 1]).all()
    for column, count, prior in zip(found.T[2:], counts[2:], priors[2:], strict=True):
        exact = np.ones(1)
        for chance in float(prior) / (float(prior) + np.arange(count)):
            exact = np.convolve(exact, [1 - chance, chance])
        assert chi_square_p_value(column[:, None], np.arange(count + 1)[:, None], exact) > LEVEL


@pytest.mark.parametrize("x64", [False, True], ids=["32 bits", "64 bits"])
@pytest.mark.slow
def test_counts_stay_true_and_a_chain_ignores_the_others(x64):
    """One document is longer than many segments, and some words never occur."""
    rng = np.random.default_rng(0)
    table = rng.poisson(4 / np.arange(1, 121), (30, 120)) * np.r_[40, np.ones(29, int)][:, None]
    corpus, model = jt.Corpus.from_counts(table), jt.LDA(100, learn_priors=True)
    with on_gpu(), jax.enable_x64(x64):
        kernel, data = model._prepare(corpus, plan_of(model, "fused", 16))

        def run(num_chains):
            first = model._start(jitted.start_keys(0, num_chains), corpus, data)
            keys = jitted.chain_keys(0, num_chains)
            return jitted.run_sweeps(kernel, jitted.unpack(kernel, first, data), keys, data, 0, 3)

        states = run(3)
        recounted = jitted.unpack(kernel, jitted.pack(kernel, states, data), data)
        chex.assert_trees_all_equal(states, recounted)
        if not x64:
            np.testing.assert_array_equal(run(1).counts.topics[0], states.counts.topics[0])


@pytest.mark.slow
def test_the_benchmarks_recount_notices_a_lost_update():
    corpus, model = corpora.generated(2000, 100, 3), jt.LDA(3, learn_priors=False)
    with on_gpu():
        engine = engine_from(model, corpus, plan_of(model, "fused", 8), None, 2)
        engine.sweep(0, 3)
        assert exactness.wrong_counts(corpus, engine) == 0
        counts = engine._states.counts
        for table in "row", "word", "block":
            lost = counts._replace(**{table: getattr(counts, table).at[1, 0, 0].add(-1)})
            engine._states = engine._states._replace(counts=lost)
            assert exactness.wrong_counts(corpus, engine) > 0


@given(st.lists(st.integers(0, 11), min_size=1, max_size=60), st.integers(1, 70))
def test_segments_cover_each_token_once_and_share_no_counts(words, num_lanes):
    words, sizes = np.int32(words), {"num_rows": 1, "num_words": 12, "num_topics": 2}
    layout = lanes.lay_out(0 * words, words, **sizes, method="fused", num_lanes=num_lanes)
    (table, runs), words = layout.segments, words[layout.tokens]
    assert sorted(layout.tokens) == list(range(len(words)))
    assert sorted(slot for start, stop, *_ in table for slot in range(start, stop)) == sorted(
        layout.tokens
    )
    assert np.repeat(runs[:, 0], np.diff(runs[:, 1], prepend=0)).tolist() == words.tolist()
    for start, stop, first_run, one_word in table:
        (block,) = set(layout.word_blocks[words[start:stop]])
        assert start == np.r_[0, runs[:, 1]][first_run]
        assert one_word == ((layout.word_blocks == block).sum() == 1)
        assert one_word or (layout.word_blocks[words] == block).sum() == stop - start
