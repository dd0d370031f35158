"""The pooled start, and runs that choose their own length."""

import signal
import threading
import tracemalloc
from functools import cache

import jax.numpy as jnp
import numpy as np
import pytest

import jaxtext as jt
from experiments.benchmarks.corpora import generated
from experiments.cuda.emulator import pretend
from jaxtext.analysis.alignment import match
from jaxtext.inference import driver, stopping
from jaxtext.inference.hosted import HostedChains
from jaxtext.inference.run import Schedule
from jaxtext.ops.tables import count_pairs
from jaxtext.samplers.start import cpu, device, low_rank, samples

pytestmark = [pytest.mark.xdist_group("pooling"), pytest.mark.filterwarnings("ignore")]

SIZE = 8
TOPICS = np.kron(np.eye(SIZE), np.full(6, 1 / 6))


@cache
def planted():
    rng = np.random.default_rng(0)
    mixtures = rng.dirichlet(np.full(SIZE, 0.1), 120)
    authors = [[f"a{topic}"] for topic in mixtures.argmax(1)]
    return jt.Corpus.from_counts(rng.multinomial(25, mixtures @ TOPICS), authors=authors)


@cache
def default_fit():
    return jt.LDA(SIZE).fit(planted())


def assert_same(fit, other):
    np.testing.assert_equal(fit._run.to_record(), other._run.to_record())


def press_ctrl_c_at(patch, call):
    calls, sweep = iter(range(10**6)), HostedChains.sweep

    def sweep_and_press(chains, first, stop):
        sweep(chains, first, stop)
        if next(calls) == call:
            signal.raise_signal(signal.SIGINT)

    patch.setattr(HostedChains, "sweep", sweep_and_press)


def sizes_for(corpus, num_named=0):
    return samples.Sizes.of(len(corpus), corpus.num_words, SIZE, num_named, learns_alpha=True)


def test_the_consensus_finds_topics_that_no_member_has_all_of():
    rng, members = np.random.default_rng(0), []
    for number in range(16):
        topics = TOPICS * rng.gamma(20, size=TOPICS.shape)
        # As in a poor mode: two topics are merged, and another is there twice.
        first, second, third = (number + np.arange(3)) % SIZE
        topics[first], topics[second] = (topics[first] + topics[second]) / 2, topics[third] / 2
        members.append(rng.permutation(topics))

    def worst(topics):
        return match(TOPICS, topics / topics.sum(1, keepdims=True)).overlap.min()

    pooled = low_rank._consensus(cpu._library(sizes_for(planted())), np.float32(members))
    assert max(map(worst, members)) < 0.1 < 0.75 < worst(pooled)


def test_the_devices_clusters_are_scipys():
    points = np.random.default_rng(0).normal(size=(60, 5)).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    ours, scipys = device.ward(jnp.asarray(points @ points.T), 7), cpu.ward(points @ points.T, 7)
    assert set(ours.tolist()) == set(range(7))
    np.testing.assert_array_equal(ours == ours[:, None], scipys == scipys[:, None])


@pytest.mark.slow
def test_the_device_starts_every_chain_as_the_host_does_with_one_program():
    corpus, seeds = planted(), np.arange(6).reshape(3, 2)
    model = jt.LDA(SIZE, keywords={"last": corpus.vocabulary[-2:]})
    given = corpus, sizes_for(corpus, 1), 0.1, model._pseudo_counts(corpus), seeds
    compiled = device._topics._cache_size()
    starts = [place.first_assignments(*given) for place in (cpu, device)]
    assert device._topics._cache_size() == compiled + 1
    for pair in zip(*starts, strict=True):
        tables = [count_pairs(topics, corpus.words, TOPICS.shape) for topics in pair]
        ours, theirs = (table / table.sum(1, keepdims=True) for table in tables)
        assert match(ours, theirs).overlap.min() > 0.8
        assert ours[0, -6:].sum() > 0.9 < theirs[0, -6:].sum()


@pytest.mark.slow
def test_an_accelerator_makes_the_start_and_gives_its_sweep_longer(monkeypatch):
    monkeypatch.delattr(cpu, "first_assignments")
    with pretend("tpu"):
        fit = jt.LDA(SIZE).fit(planted())
    assert match(TOPICS, fit.topic_word).overlap.min() > 0.75
    assert (fit._run.schedule.burn_in, fit._run.schedule.thin) == (100, 10)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (jt.LDA, {}),
        (jt.AuthorTopic, {}),
        pytest.param(jt.LDA, {"engine": "jax"}, marks=pytest.mark.slow),
        pytest.param(jt.AuthorTopic, {"kernel": "blocked"}, marks=pytest.mark.slow),
        pytest.param(jt.LDA, {"kernel": "sharded"}, marks=pytest.mark.slow),
    ],
)
def test_every_chain_of_a_pooled_start_begins_at_the_planted_topics(model, options):
    def worst(start):
        fit = model(SIZE).fit(planted(), num_chains=5, num_sweeps=8, start=start, **options)
        return min(match(TOPICS, topics).overlap.min() for topics in fit._run.means["topic_word"])

    assert worst("random") < 0.4 < 0.75 < worst(None)


def test_the_default_stops_by_itself_and_a_given_length_has_the_same_start():
    fit = default_fit()
    assert (fit.finished, fit.best_chain, fit._run.pending) == (True, 0, None)
    assert 250 <= fit.num_sweeps < 400
    fixed = jt.LDA(SIZE).fit(planted(), num_sweeps=fit.num_sweeps, burn_in=50, thin=5)
    np.testing.assert_array_equal(fixed.topic_word, fit.topic_word)
    given = jt.LDA(SIZE).fit(planted(), start="random", burn_in=7, thin=2)._run.schedule
    assert (given.burn_in, given.thin, given.max_draws) == (7, 2, None)
    assert fit.resume(5).num_sweeps == fit.num_sweeps + 5


def test_each_later_chain_starts_from_its_own_half_of_the_documents(monkeypatch):
    seen, table = [], cpu._table
    monkeypatch.setattr(cpu, "_table", lambda *x: seen.append(frozenset(x[1])) or table(*x))
    many = jt.LDA(SIZE).fit(planted(), num_chains=6, num_sweeps=1)
    assert sorted(map(len, set(seen))) == [60] * 5 + [120]
    few = jt.LDA(SIZE).fit(planted(), num_chains=2, num_sweeps=1)
    np.testing.assert_array_equal(*(fit._run.state["assignments"][:2] for fit in (many, few)))


@pytest.mark.parametrize(
    ("settings", "learned"),
    [
        ({}, {"alpha_sum", "beta"}),
        ({"alpha": 0.1}, {"beta"}),
        ({"beta": 0.01}, {"alpha_sum"}),
        ({"alpha": 0.1, "beta": 0.01}, set()),
        ({"alpha": 0.1, "beta": 0.01, "learn_priors": True}, {"alpha_sum", "beta"}),
        ({"learn_priors": False}, set()),
    ],
)
@pytest.mark.parametrize("model", [jt.LDA, jt.AuthorTopic])
def test_a_prior_is_learned_unless_it_is_given(model, settings, learned):
    fit = model(SIZE, **settings).fit(planted(), num_chains=1, num_sweeps=4, start="random")
    assert {"alpha_sum", "beta"} & set(fit.traces()) == learned
    assert np.allclose(fit.alpha, 0.1) == ("alpha_sum" not in learned)
    assert np.isclose(fit.beta, 0.01) == ("beta" not in learned)


def test_keyword_fits_keep_fixed_priors():
    fit = jt.LDA(SIZE, keywords={"x": planted().vocabulary[:2]}).fit(planted(), num_sweeps=4)
    assert not {"alpha_sum", "beta"} & set(fit.traces())
    assert fit.topic_word[0, :6].sum() > 0.9


@pytest.mark.parametrize("call", [0, 20])
def test_ctrl_c_keeps_the_work_and_the_same_call_finishes_it(call, monkeypatch, tmp_path):
    path = tmp_path / "run"
    with monkeypatch.context() as patch:
        press_ctrl_c_at(patch, call)
        with pytest.warns(jt.ConvergenceWarning, match="of at least"):
            stopped = jt.LDA(SIZE).fit(planted(), checkpoint=path)
    assert not stopped.finished
    assert len(stopped.topics()) == SIZE
    assert_same(jt.LDA(SIZE).fit(planted(), checkpoint=path), default_fit())
    assert_same(jt.LDA(SIZE).fit(planted(), checkpoint=path), default_fit())


def test_the_chains_go_on_while_a_checkpoint_is_written(monkeypatch, tmp_path):
    sweep, swept, overlapped = HostedChains.sweep, threading.Event(), []

    def sweep_and_tell(chains, first, stop):
        sweep(chains, first, stop)
        if stop == 2:
            swept.set()

    monkeypatch.setattr(driver, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(driver, "time", type("Clock", (), {"monotonic": lambda: 0.0}))
    monkeypatch.setattr(HostedChains, "sweep", sweep_and_tell)
    monkeypatch.setattr(
        jt.LDAFit, "save", lambda fit, *_, **__: overlapped.append((fit.num_sweeps, swept.wait(20)))
    )
    jt.LDA(SIZE).fit(planted(), num_sweeps=3, checkpoint=tmp_path / "run")
    assert overlapped == [(1, True), (2, True), (3, True)]


@pytest.mark.slow
def test_every_checkpoint_of_a_default_fit_resumes_to_the_same_result(monkeypatch, tmp_path):
    saved = []
    with monkeypatch.context() as patch:
        patch.setattr(driver, "CHECKPOINT_SECONDS", 0)
        patch.setattr(driver, "time", type("Clock", (), {"monotonic": lambda: 0.0}))
        patch.setattr(jt.LDAFit, "save", lambda fit, *_, **__: saved.append(fit))
        jt.LDA(SIZE).fit(planted(), checkpoint=tmp_path / "run")
    assert len(saved) >= 30
    for fit in saved[::6]:
        assert_same(fit.resume(), default_fit())


def test_a_large_corpus_is_pooled_on_a_sample_and_its_frequent_words(monkeypatch):
    monkeypatch.setattr(samples, "_DOCS", 80)
    monkeypatch.setattr(samples, "_WORDS", 40)
    fit = jt.LDA(SIZE).fit(planted(), num_chains=1, num_sweeps=8)
    assert match(TOPICS, fit.topic_word).overlap.mean() > 0.75


def test_a_start_that_cannot_fit_in_memory_is_refused_and_takes_no_more_than_it_says(monkeypatch):
    corpus, asked = generated(14_000, 5000), []
    jt.LDA(2).fit(planted(), num_sweeps=1)
    sizes = jt.LDA(100)._start_sizes(corpus)
    tracemalloc.start()
    cpu.first_assignments(corpus, sizes, 0.1, None, np.arange(8).reshape(4, 2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    def refuse(needed, advice, **_):
        asked.append(needed)
        raise MemoryError(advice)

    monkeypatch.setattr("jaxtext.models.flat.pooling.check_memory", refuse)
    with pytest.raises(MemoryError, match="start='random'"):
        jt.LDA(100).fit(corpus)
    assert peak < asked[0] < 4 * peak


def test_burn_in_lasts_while_the_log_joint_climbs_and_draws_while_the_means_move():
    first = stopping.open_schedule(None, None, "random", "tiles")
    sweeps = np.arange(1.0, 202, 10)[None]
    climbing, level = 1e6 * sweeps / 1000, 0 * sweeps
    assert stopping.after_burn_in(first, climbing, 10**6) == Schedule(600, 500, 10, 1000, 100)
    burnt_in = stopping.after_burn_in(first, level, 10**6)
    assert burnt_in == Schedule(500, 400, 10, None, 100)
    for trace, movement in (level, 0.1), (climbing, 0):
        assert stopping.after_last_draw(burnt_in, trace, 10**6, movement).num_sweeps == 600
    assert stopping.after_last_draw(burnt_in, level, 10**6, 0.01) == Schedule(500, 400, 10)


@pytest.mark.slow
def test_a_run_that_never_settles_stops_at_the_cap_and_says_so(monkeypatch):
    monkeypatch.setattr(stopping, "drift", lambda *_: 0.5)
    with pytest.warns(jt.ConvergenceWarning, match="Not converged"):
        fit = jt.LDA(2).fit(planted(), num_chains=1, start="random")
    assert (fit.num_sweeps, fit.num_draws, fit.finished) == (2000, 100, True)


def test_a_start_that_cannot_be_had_is_refused():
    with pytest.raises(ValueError, match="start must be one of 'pooled', 'random'"):
        jt.LDA(2).fit(planted(), start="anchors")
    with pytest.raises(ValueError, match="at most 2,000 topics"):
        jt.LDA(2001).fit(planted(), start="pooled")
    with pytest.raises(ValueError, match="leave out start"):
        jt.HPAM().fit(planted(), start="pooled")
