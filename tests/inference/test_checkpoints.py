"""A real model's checkpoints, under kills, a full disk, and other processes' settings."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
import types
from pathlib import Path

import numpy as np
import pytest

import jaxtext as jt
from jaxtext.inference import checkpoints, driver
from tests.contract.test_contract import CASES, assert_same, fitted, run

CASE = "author-topic-numba"
pytestmark = [
    pytest.mark.xdist_group(CASE),
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
]

ENDLESS = f"""
import sys, time, types
from jaxtext import storage
from jaxtext.inference import driver
from tests.contract.cases.topics import CASES

# Save at every chance, and slowly, so that most moments fall inside a write.
driver.CHECKPOINT_SECONDS = 0
driver.time = types.SimpleNamespace(monotonic=lambda: 0.0)
header = storage.npy.write_array_header_1_0
storage.npy.write_array_header_1_0 = lambda *a: (header(*a), time.sleep(0.001))
case = next(case for case in CASES if case.name == {CASE!r})
schedule = dict(num_chains=2, num_sweeps=20_000, burn_in=2, thin=2)
case.model().fit(case.corpus(), **schedule, **case.options, checkpoint=sys.argv[1])
"""


def wait_for_next(path, child):
    def written():
        return path.exists() and path.stat().st_mtime_ns

    last = written()
    while written() == last:
        assert child.poll() is None, "the run ended early"
        time.sleep(0.01)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGSTOP")
@pytest.mark.slow
def test_a_run_killed_at_20_random_moments_resumes_to_the_same_result(tmp_path):
    # A frozen process has left on disk what a killed one would, and need not compile again.
    # experiments/inference/kills.py really kills it each time.
    live, rng = tmp_path / "live", np.random.default_rng(0)
    live.mkdir()
    child = subprocess.Popen(
        [sys.executable, "-c", ENDLESS, live / "run"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": "7", "NUMBA_NUM_THREADS": "1"},
    )
    try:
        for moment in range(20):
            child.send_signal(signal.SIGCONT)
            wait_for_next(live / "run", child)
            time.sleep(rng.uniform(0, 0.08))
            child.send_signal(signal.SIGSTOP if moment < 19 else signal.SIGKILL)
            os.waitid(os.P_PID, child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            shutil.copytree(live, tmp_path / str(moment))
    finally:
        child.kill()
        child.wait()
    paths = [tmp_path / str(moment) / "run" for moment in range(20)]
    reached = [jt.load(path).num_sweeps for path in paths]
    assert len(set(reached)) == 20
    assert any(tmp_path.glob("*/.*.partial"))
    unbroken = run(CASE, num_sweeps=max(reached) + 3)
    for path in paths:
        assert_same(run(CASE, num_sweeps=unbroken.num_sweeps, checkpoint=path), unbroken)


@pytest.fixture
def spare(tmp_path, monkeypatch):
    """The only place for a run that cannot be saved where it should."""
    (folder := tmp_path / "spare").mkdir()
    monkeypatch.setattr(checkpoints, "_SPARE_FOLDERS", (tmp_path / "absent", folder))
    return folder


@pytest.fixture
def during_the_fit(monkeypatch):
    """Takes an action for each of some sweeps, in a run that saves at every chance."""
    actions, sweep_to, write = {}, driver._Chains.sweep_to, driver._Writer.write

    def acting(chains, stop):
        sweep_to(chains, stop)
        actions.pop(stop, list)()

    fitted(CASE)
    monkeypatch.setattr(driver, "CHECKPOINT_SECONDS", 0)
    clock = types.SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr(driver, "time", clock)
    monkeypatch.setattr(driver._Chains, "sweep_to", acting)
    # An action must not meet a save that is half done.
    monkeypatch.setattr(driver._Writer, "write", lambda self, run: (write(self, run), self.wait()))
    yield actions
    assert not actions


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch, spare):
    half = run(CASE, num_sweeps=5, checkpoint=tmp_path / "run")

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.warns(RuntimeWarning, match=r"run \(No space left on device\)\. Nor could"):
            whole = half.resume(5, checkpoint=tmp_path / "run")
    assert_same(whole, fitted(CASE))
    assert {path.name for path in tmp_path.rglob("*")} == {"run", "spare"}
    assert_same(jt.load(tmp_path / "run").resume(5), whole)


def test_a_fit_outlives_its_folder_and_is_saved_elsewhere(tmp_path, during_the_fit, spare):
    (folder := tmp_path / "runs").mkdir()
    during_the_fit[5] = lambda: shutil.rmtree(folder)
    with pytest.warns(RuntimeWarning) as caught:
        assert_same(run(CASE, checkpoint=folder / "run.jaxtext"), fitted(CASE))
    (saved,) = spare.glob("run-*.jaxtext")
    assert_same(jt.load(saved), fitted(CASE))
    first, last = (str(w.message) for w in caught if w.category is RuntimeWarning)
    assert f"{folder / 'run.jaxtext'} (The folder {folder} does not exist). The fit goes" in first
    assert str(saved) in last


def test_checkpoints_go_on_once_they_can(tmp_path, during_the_fit, spare):
    (folder := tmp_path / "runs").mkdir()
    during_the_fit.update({3: lambda: shutil.rmtree(folder), 7: folder.mkdir})
    with pytest.warns(RuntimeWarning, match="will try again"):
        run(CASE, checkpoint=folder / "run")
    assert_same(jt.load(folder / "run"), fitted(CASE))
    assert not any(spare.iterdir())


@pytest.mark.parametrize("sweep", [1, 5], ids=["not yet written", "written"])
def test_a_running_fits_checkpoint_is_refused_to_another(tmp_path, during_the_fit, sweep):
    def second():
        for options in {}, {"seed": 1}, {"overwrite": True}:
            with pytest.raises(FileExistsError, match="still running"):
                run(CASE, checkpoint=tmp_path / "link", **options)

    (tmp_path / "link").symlink_to("run")
    during_the_fit[sweep] = second
    run(CASE, checkpoint=tmp_path / "run")
    assert {path.name for path in tmp_path.iterdir()} == {"run", "link"}
    assert_same(jt.load(tmp_path / "run"), fitted(CASE))


def test_a_file_that_takes_a_new_checkpoints_name_is_kept(tmp_path, during_the_fit, spare):
    path = tmp_path / "run"
    waiting = checkpoints.Checkpoint(path)
    during_the_fit[1] = lambda: path.write_text("theirs")
    with pytest.warns(RuntimeWarning, match="already exists"):
        run(CASE, checkpoint=path)
    with pytest.raises(FileExistsError, match="has changed"):
        run(CASE, checkpoint=waiting, overwrite=True)
    assert path.read_text() == "theirs"
    assert_same(jt.load(*spare.iterdir()), fitted(CASE))


def test_another_jobs_unfinished_run_is_to_be_resumed(tmp_path, during_the_fit):
    during_the_fit[5] = lambda: shutil.copy(tmp_path / "run", tmp_path / "killed")
    run(CASE, checkpoint=tmp_path / "run")
    with pytest.raises(FileExistsError, match="resume") as refusal:
        run(CASE, checkpoint=tmp_path / "killed", seed=1)
    assert "overwrite" not in str(refusal.value)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"burn_in": 4},
        {"num_chains": 3},
        {"num_sweeps": 5},
        {"corpus": CASES[CASE].corpus()[:5]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_another_run_is_never_overwritten_unasked(tmp_path, change):
    fitted(CASE).save(path := tmp_path / "run")
    before = path.read_bytes()
    with pytest.raises(FileExistsError, match="another run"):
        run(CASE, checkpoint=path, **change)
    assert path.read_bytes() == before


def test_another_file_is_replaced_only_when_asked(tmp_path):
    (path := tmp_path / "run").write_text("my notes")
    with pytest.raises(ValueError, match="not a jaxtext run file"):
        fitted(CASE).resume(1, checkpoint=path)
    assert path.read_text() == "my notes"
    run(CASE, checkpoint=path, overwrite=True)
    assert_same(jt.load(path), fitted(CASE))
