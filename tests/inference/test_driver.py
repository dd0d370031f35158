"""The driver, on a toy kernel. The contract holds every model to the same promises."""

import signal
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest

import jaxtext as jt
from jaxtext.inference import driver
from jaxtext.inference.run import MAX_SAVED_DRAWS, Run
from tests.inference.toy import advance, start
from tests.interrupts import after_each_record

pytestmark = pytest.mark.xdist_group("driver")


def assert_same(first, second):
    np.testing.assert_equal(first.to_record(), second.to_record())


def test_burn_in_and_thinning_choose_the_sweeps_that_are_averaged():
    every = advance(start(20, burn_in=0, thin=1)).traces["first"]
    run = advance(start(20, burn_in=4, thin=3))
    np.testing.assert_array_equal(run.traces["first"], every[:, 1::3])
    np.testing.assert_array_equal(run.kept_traces()["first"], every[:, 4::3])
    np.testing.assert_allclose(run.means["x"][:, 0], every[:, 4::3].mean(1), atol=1e-6)
    np.testing.assert_array_equal([d["x"][:, 0] for d in run.saved_draws], every[:, 4::3].T)
    np.testing.assert_allclose(run.scores, run.kept_traces()["log_joint"].mean(1))


def test_a_chain_does_not_depend_on_how_many_others_run():
    two, three = advance(start(9)), advance(start(9, num_chains=3))
    np.testing.assert_allclose(three.state["x"][:2], two.state["x"], atol=1e-6)
    assert abs(np.corrcoef(two.state["x"])[0, 1]) < 0.4


def test_every_checkpoint_resumes_to_the_unbroken_run(monkeypatch):
    checkpoints = []
    with monkeypatch.context() as patch:
        patch.setattr(driver, "CHECKPOINT_SECONDS", 0)
        # With a clock that stands still, saving seems to cost nothing, so it is never put off.
        patch.setattr(driver, "time", type("Clock", (), {"monotonic": lambda: 0.0}))
        whole = advance(start(40), save=checkpoints.append)
    assert [run.sweeps_done for run in checkpoints] == [1, *range(2, 40, 3), 40]
    assert_same(whole, advance(start(40)))
    for run in checkpoints:
        assert_same(advance(Run.from_record(run.to_record())), whole)


def test_ctrl_c_keeps_and_saves_the_work(monkeypatch):
    saved, handler = [], signal.getsignal(signal.SIGINT)
    with monkeypatch.context() as patch:
        after_each_record(patch, lambda done: done == 11 and signal.raise_signal(signal.SIGINT))
        stopped = advance(start(40), save=saved.append)
    assert stopped.sweeps_done == saved[-1].sweeps_done == 11
    assert signal.getsignal(signal.SIGINT) is handler
    assert_same(advance(stopped), advance(start(40)))


def test_a_second_ctrl_c_acts_at_once(monkeypatch):
    after_each_record(monkeypatch, lambda _: [signal.raise_signal(signal.SIGINT) for _ in "12"])
    with pytest.raises(KeyboardInterrupt):
        advance(start(40))


def test_a_run_works_off_the_main_thread():
    with ThreadPoolExecutor() as pool:
        assert_same(pool.submit(advance, start(9)).result(), advance(start(9)))


def test_a_thousand_draws_take_the_memory_of_ten(monkeypatch):
    held = {}

    def measure(done):
        if done in (10, 1000):
            held[done] = sum(array.nbytes for array in jax.live_arrays())

    after_each_record(monkeypatch, measure)
    run = advance(start(1000, burn_in=0, thin=1))
    assert 0 < held[1000] <= held[10]
    assert MAX_SAVED_DRAWS // 2 < len(run.saved_draws) <= MAX_SAVED_DRAWS
    # The mean of n such draws has variance 3 / n.
    assert run.means["x"].var() == pytest.approx(3 / 1000, rel=4 * (2 / 200) ** 0.5)


def test_progress_is_silent_off_a_terminal_unless_asked_for(capsys):
    advance(start(9))
    assert capsys.readouterr() == ("", "")
    advance(start(9), progress=True)
    out, err = capsys.readouterr()
    assert (out, "9/9" in err, "left" in err) == ("", True, True)


@pytest.mark.filterwarnings("ignore")
def test_a_fit_shows_that_it_is_starting_its_chains(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    corpus = jt.Corpus.from_tokens([["a", "b"], ["b"]])
    for progress in True, False:
        jt.LDA(2).fit(corpus, num_sweeps=1, progress=progress)
        assert ("Start" in capsys.readouterr().err) == progress
