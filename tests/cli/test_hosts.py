"""``jaxtext fit`` in several processes, all on 127.0.0.1."""

import subprocess
import sys
import time
from contextlib import contextmanager
from unittest import mock

import jax
import numpy as np
import pytest

import jaxtext as jt
from experiments.benchmarks.sharded import free_address
from jaxtext.cli.app import main

FIT = "fit docs.txt --topics 2 --chains 1 --sweeps 600 --thin 2 --out run.jaxtext --report run.html"
THEMES = "apple pear plum grape melon", "hammer nail saw drill chisel"
# The corpus counts as large, and a run that is to be killed is slow and saves at once.
PROGRAM = """
import sys, time
from jaxtext import mapped
from jaxtext.cli.app import main
from jaxtext.inference import driver
mapped.LARGE_BYTES = 1000
if sys.argv[1] == "True":
    driver.CHECKPOINT_SECONDS, record = 0, driver._Chains.record
    driver._Chains.record = lambda chains: (time.sleep(0.2), record(chains))
main(sys.argv[2:])
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    lines = [" ".join(rng.choice(THEMES[doc % 2].split(), 20)) for doc in range(60)]
    (tmp_path / "docs.txt").write_text("\n".join(lines))
    return tmp_path


@contextmanager
def started(size, command=FIT, slowly=False):
    cluster = f" --coordinator {free_address()} --processes {size} --rank "
    lines = [command + cluster + str(rank) for rank in range(size)] if size > 1 else [command]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    program = [sys.executable, "-c", PROGRAM, str(slowly)]
    processes = [subprocess.Popen(program + line.split(), **pipes) for line in lines]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "victim", "after"), [(2, 1, 1), long(4, 0, 2), long(2, 1, 4), long(1, 0, 2)]
)
def test_after_a_kill_the_others_end_and_the_command_resumes(before, victim, after, folder):
    with started(before, slowly=True) as processes:
        while not (folder / "run.jaxtext").exists():
            for process in processes:
                assert process.poll() is None, process.communicate()
            time.sleep(0.1)
        processes[victim].kill()
        assert all(process.wait(100) for process in processes)
        assert victim == 0 or "Run the same command again" in processes[0].communicate()[1]
    stopped = jt.load("run.jaxtext")
    assert not stopped.finished
    assert stopped._run.plan["num_shards"] == before

    with started(after) as processes:
        printed = [process.communicate(timeout=300) for process in processes]
        assert [process.returncode for process in processes] == [0] * after, printed
    assert "apple" in printed[0][0]
    assert "Gloo" not in printed[0][0]
    assert printed[1:] == [("", "")] * (after - 1)
    fit = jt.load("run.jaxtext")
    assert fit.finished
    assert fit._run.plan == stopped._run.plan
    assert fit.traces().iloc[: len(stopped.traces())].equals(stopped.traces())
    assert (fit.doc_topic.argmax(1) == np.resize(fit.doc_topic[:2].argmax(1), 60)).all()
    assert fit.doc_topic.max(1).min() > 0.9
    assert {path.name for path in folder.iterdir()} == {"docs.txt", "run.jaxtext", "run.html"}


@pytest.mark.slow
def test_a_file_that_the_first_process_cannot_read_ends_them_all(folder):
    with started(2, FIT.replace("docs.txt", "absent.txt")) as processes:
        errors = [process.communicate(timeout=100)[1] for process in processes]
        assert all(process.returncode for process in processes)
    assert "absent.txt" in errors[0]


def test_slurm_is_asked_for_by_name(folder, monkeypatch):
    variables = {"JOB_ID": 1, "STEP_NODELIST": "localhost", "NTASKS": 2, "PROCID": 0, "LOCALID": 0}
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    with (
        mock.patch.object(jax.distributed, "initialize", side_effect=OSError) as initialize,
        pytest.raises(SystemExit),
    ):
        main([*FIT.split(), "--slurm"])
    assert initialize.call_args.kwargs["cluster_detection_method"] == "slurm"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--slurm", "put srun before"),
        ("--slurm --rank 0", "Give either"),
        ("--coordinator 127.0.0.1 --processes 2 --rank 0", "must be like"),
        ("--coordinator 127.0.0.1:1 --processes 2 --rank 2", "counts from 0"),
        ("--coordinator 127.0.0.1:1 --processes 2 --rank 0 --model lsa", "fit only lda"),
    ],
)
def test_a_wrong_cluster_is_refused_before_any_wait(
    arguments, message, folder, monkeypatch, capsys
):
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    with mock.patch.object(jax.distributed, "initialize") as initialize, pytest.raises(SystemExit):
        main([*FIT.split(), *arguments.split()])
    assert message in capsys.readouterr().err
    assert not initialize.called
