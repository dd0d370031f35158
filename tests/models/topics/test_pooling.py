"""The pooled start, and runs that choose their own length."""

import signal
from functools import cache

import numpy as np
import pytest

import jaxtext as jt
from jaxtext.inference import driver, stopping
from jaxtext.inference.alignment import match
from jaxtext.inference.consensus import _relocated, consensus
from jaxtext.inference.hosted import HostedChains
from jaxtext.inference.run import Schedule
from jaxtext.models.core import pooling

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


@pytest.mark.parametrize("max_linked", [4000, 10 * SIZE])
def test_the_consensus_finds_topics_that_no_member_has_all_of(max_linked, monkeypatch):
    monkeypatch.setattr("jaxtext.inference.consensus._MAX_LINKED", max_linked)
    rng, members = np.random.default_rng(0), []
    for number in range(16):
        topics = TOPICS * rng.gamma(20, size=TOPICS.shape)
        # As in a poor mode: two topics are merged, and another is there twice.
        first, second, third = (number + np.arange(3)) % SIZE
        topics[first], topics[second] = topics[first] + topics[second], topics[third] / 2
        members.append(rng.permutation(topics))

    def worst(topics):
        return match(TOPICS, topics / topics.sum(1, keepdims=True)).overlap.min()

    assert max(map(worst, members)) < 0.1 < 0.75 < worst(consensus(np.float32(members)))
    np.testing.assert_allclose(consensus(np.float32(members), 2)[:2], np.sum(members, 0)[:2], 1e-5)


def test_moving_a_centre_leaves_an_optimum_in_which_k_means_would_stay(monkeypatch):
    truth = np.repeat([0, 1, 2], 4)
    points = np.eye(3)[truth] + 0.1 * np.tile(np.eye(3)[1:], (6, 1)) * (truth == 0)[:, None]
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    # The first group has two centres, and the other two share one.
    stuck = np.array([0, 1, 0, 1] + [2] * 8)
    problem = np.float32(points @ points.T), np.full(12, 1 / 12), stuck, 3
    found = _relocated(*problem)
    np.testing.assert_array_equal(found == found[:, None], truth == truth[:, None])
    monkeypatch.setattr("jaxtext.inference.consensus._MAX_TRIALS", 0)
    np.testing.assert_array_equal(_relocated(*problem), stuck)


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
        fit = model(SIZE).fit(planted(), num_chains=5, num_sweeps=2, start=start, **options)
        return min(match(TOPICS, topics).overlap.min() for topics in fit._run.means["topic_word"])

    assert worst(None) < 0.4 < 0.75 < worst("pooled")


def test_the_default_pools_and_stops_by_itself_and_a_given_length_does_neither():
    fit = default_fit()
    assert (fit.finished, fit.best_chain, fit._run.pending) == (True, 0, None)
    assert 600 <= fit.num_sweeps < 1200
    assert "share some of their start" in fit._what_recurs()
    plain = jt.LDA(SIZE).fit(planted(), num_sweeps=10)
    assert_same(plain, jt.LDA(SIZE).fit(planted(), num_sweeps=10, start="random"))
    assert "start" not in plain._what_recurs()
    given = jt.LDA(SIZE).fit(planted(), start="random", burn_in=7, thin=2)._run.schedule
    assert (given.burn_in, given.thin, given.max_draws) == (7, 2, None)
    assert fit.resume(5).num_sweeps == fit.num_sweeps + 5


def test_the_later_chains_have_pools_of_their_own(monkeypatch):
    pools = []
    monkeypatch.setattr(pooling, "_SWEEPS", 1)
    monkeypatch.setattr(pooling, "_AVERAGED", [1])
    monkeypatch.setattr(
        pooling, "consensus", lambda x, _: pools.append({row.tobytes() for row in x}) or x[0]
    )
    jt.LDA(SIZE).fit(planted(), num_chains=6, num_sweeps=1, start="pooled")
    first = max(pools, key=len)
    own = [pool for pool in pools if pool is not first]
    assert list(map(len, own)) == [32] * 5
    assert len(set().union(*own)) == 5 * 32
    assert sorted(len(pool & first) for pool in own) == [0, 0, 32, 32, 32]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (150, "while pooling"),
        (12 * 70 + 33, "of at least"),
        pytest.param(0, "while pooling", marks=pytest.mark.slow),
        pytest.param(12 * 70 - 1, "after 0 of", marks=pytest.mark.slow),
    ],
)
def test_ctrl_c_keeps_the_work_and_the_same_call_finishes_it(call, message, monkeypatch, tmp_path):
    path = tmp_path / "run"
    with monkeypatch.context() as patch:
        press_ctrl_c_at(patch, call)
        with pytest.warns(jt.ConvergenceWarning, match=message):
            stopped = jt.LDA(SIZE).fit(planted(), checkpoint=path)
    assert not stopped.finished
    assert len(stopped.topics()) == SIZE
    assert len((jt.load(path)._run.pending or {}).get("members", ())) == (16 if call == 150 else 0)
    assert_same(jt.LDA(SIZE).fit(planted(), checkpoint=path), default_fit())
    assert_same(jt.LDA(SIZE).fit(planted(), checkpoint=path), default_fit())


@pytest.mark.slow
def test_every_checkpoint_of_a_default_fit_resumes_to_the_same_result(monkeypatch, tmp_path):
    saved = []
    with monkeypatch.context() as patch:
        patch.setattr(driver, "CHECKPOINT_SECONDS", 0)
        patch.setattr(driver, "time", type("Clock", (), {"monotonic": lambda: 0.0}))
        patch.setattr(jt.LDAFit, "save", lambda fit, *_, **__: saved.append(fit))
        jt.LDA(SIZE).fit(planted(), checkpoint=tmp_path / "run")
    assert sum(fit._run.is_pooling for fit in saved) == 11
    for fit in saved[::6]:
        assert_same(fit.resume(), default_fit())


def test_a_checkpoint_of_the_earlier_default_goes_on_as_it_began(monkeypatch, tmp_path):
    path = tmp_path / "run"
    with monkeypatch.context() as patch:
        press_ctrl_c_at(patch, 3)
        jt.LDA(SIZE).fit(planted(), num_chains=1, num_sweeps=1000, checkpoint=path)
    with pytest.raises(FileExistsError):
        jt.LDA(SIZE).fit(planted(), num_chains=1, start="pooled", checkpoint=path)
    assert jt.LDA(SIZE).fit(planted(), num_chains=1, checkpoint=path).num_sweeps == 1000


def test_a_large_corpus_is_pooled_on_a_sample_and_its_frequent_words(monkeypatch):
    monkeypatch.setattr(pooling, "_MAX_TOKENS", 2000)
    monkeypatch.setattr(pooling, "_MAX_WORDS", 40)
    fit = jt.LDA(SIZE).fit(planted(), num_chains=1, num_sweeps=2, start="pooled")
    assert match(TOPICS, fit.topic_word).overlap.mean() > 0.75


def test_burn_in_lasts_while_the_log_joint_climbs_and_draws_while_the_means_move():
    first, sweeps = stopping.open_schedule(None, None), np.arange(1.0, 202, 10)[None]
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
