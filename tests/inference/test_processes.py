"""Processes that fork, live long, cannot write their install, or follow an upgrade."""

import importlib
import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxtext as jt
from experiments.common import ROOT
from jaxtext.ops import backend

PACKAGE = Path(jt.__file__).parent
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
FORKING = """
import multiprocessing, numpy as np, jaxtext as jt
rng = np.random.default_rng(0)
corpus = jt.Corpus.from_counts(rng.poisson(2, (400, 50)))
def in_child(function):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function).get(200)
def fit(**options):
    return jt.LDA(3).fit(corpus, num_chains=2, num_sweeps=2, **options)
def rows():
    return fit().transform(corpus[:40])
"""


def run(script, *arguments, cwd=ROOT, **variables):
    command = [sys.executable, "-c", script, *arguments]
    changed = {name: value for name, value in (os.environ | variables).items() if value is not None}
    done = subprocess.run(
        command, cwd=cwd, env=changed, capture_output=True, text=True, timeout=500
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_fork_from_a_process_that_ran_jax_is_refused_only_what_needs_it(monkeypatch):
    jax.devices()
    monkeypatch.setattr(backend._Jax, "started_by", None)
    backend.note_fork()
    backend.before_jax()
    monkeypatch.setattr(os, "getpid", lambda: -1)
    assert backend.alone_on_cpu()
    with pytest.raises(RuntimeError, match="spawn"):
        jt.LDA(2).fit(jt.Corpus.from_tokens([["a", "b"]]), engine="jax")


@pytest.mark.slow
@needs_fork
def test_a_forked_child_fits_and_transforms():
    script = """
import sys, threading, time
from numba.core.compiler_lock import global_compiler_lock
expected = rows()
assert (in_child(rows) == expected).all() and "jax" not in sys.modules

def compile_slowly():
    with global_compiler_lock:
        compiling.set()
        time.sleep(1)
def score():
    return jt.perplexity(fit(), corpus[:2]).value
compiling = threading.Event()
threading.Thread(target=compile_slowly).start()
compiling.wait()
assert in_child(score) == score()
"""
    run(FORKING + script, NUMBA_NUM_THREADS="2")


@pytest.mark.slow
@needs_fork
def test_jax_works_after_a_fork_only_if_the_parent_has_not_run_it():
    script = """
import warnings, jax
from tests.contract.case import all_cases
def jax_fit():
    return fit(engine="jax").num_sweeps
def refusals():
    calls = {n: lambda c=c: c.model().fit(c.corpus(), engine="jax") for n, c in cases.items()}
    calls["rates"] = lambda: jt.bayes_error([[0.4, 0.6], [0.7, 0.3]], length=5)
    for name, call in calls.items():
        try:
            call()
        except RuntimeError as error:
            assert '"spawn"' in str(error)
        else:
            raise AssertionError(name)
assert in_child(jax_fit) == 2
jax.numpy.ones(3).block_until_ready()
names = "author-model", "sent-lda-w", "multicorpus-lda", "dmr", "role-tagger", "graph-lda", "hlda"
cases = {name: all_cases()[name] for name in names}
in_child(refusals)
assert (in_child(rows) == rows()).all()
"""
    run(FORKING + script)


def test_old_programs_are_let_go_before_a_job(monkeypatch):
    cleared, keep = [], jax.jit(lambda x: x + 1)
    # Really clearing everything would make the other tests compile again.
    monkeypatch.setattr(jax, "clear_caches", lambda: cleared.append(keep.clear_cache()))
    monkeypatch.setattr(backend._Jax, "held_programs", -1)
    monkeypatch.setattr(backend, "MAX_PROGRAMS", 0)
    backend.before_jax()
    monkeypatch.setattr(backend, "MAX_PROGRAMS", 2)
    for size in 1, 2, 3:
        assert len(cleared) == 1
        keep(np.zeros(size))
        backend.before_jax()
    assert len(cleared) == 2


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("model", ["LDA(4)", "AuthorTopic(4)", "HPAM(3)"])
def test_300_sizes_on_the_numba_engine_compile_nothing_and_keep_nothing(model):
    script = f"""
import sys, jaxtext as jt
from numba.core import event
from experiments.inference.many_sizes import corpus_of, footprint
def use(number):
    corpus = corpus_of(number)
    jt.{model}.fit(corpus, num_chains=1, num_sweeps=2).transform(corpus[:3])
use(0), use(300)
megabytes, mappings = footprint()
with event.install_recorder("numba:compiler_lock") as recorder:
    for number in range(1, 300):
        use(number)
assert not recorder.buffer and "jax" not in sys.modules
assert footprint()[0] < megabytes + 30 and footprint()[1] < mappings + 50
"""
    run(script)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_many_sizes_on_the_jax_engine_reach_a_ceiling():
    printed = run(
        "from experiments.inference.many_sizes import main; main()",
        *["--fits", "4", "--max-programs", "3"],
    )
    mappings = [int(row.split("|")[3]) for row in printed.splitlines()[2:]]
    assert mappings[-1] - mappings[0] < 200


@pytest.mark.slow
def test_an_install_runs_where_no_cache_can_be_written(tmp_path):
    install, blocked = tmp_path / "install", tmp_path / "a file"
    shutil.copytree(PACKAGE, install / "jaxtext", ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops even root, whom permissions do not.
    for path in blocked, *(source.parent / "__pycache__" for source in install.rglob("*.py")):
        path.touch()
    script = """
import sys, jaxtext as jt
assert jt.__file__.startswith(sys.argv[1])
fit = jt.LDA(2).fit(jt.Corpus.from_texts(["cats chase mice", "rates rise"]), num_sweeps=2)
fit.transform("cats")
jt.plot_topics(fit).figure.savefig(sys.argv[2])
"""
    unset = "NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "PYTHONPATH"
    variables = dict.fromkeys(unset) | {"HOME": str(blocked), "LOCALAPPDATA": str(blocked)}
    run(script, install, tmp_path / "topics.png", cwd=install, NUMBA_OPT="0", **variables)
    assert (tmp_path / "topics.png").stat().st_size
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.slow
def test_new_code_runs_after_an_upgrade_that_changes_only_an_inlined_helper(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "jaxtext", ignore=shutil.ignore_patterns("__pycache__"))
    helpers = tmp_path / "jaxtext/ops/cpu/far.py", tmp_path / "jaxtext/samplers/near.py"
    (tmp_path / "jaxtext/samplers/loop.py").write_text(
        "from jaxtext.ops.cpu import compiler, far\nfrom jaxtext.samplers import near\n"
        "@compiler.compiled()\ndef loop(): return far.value() + near.value()\n"
    )
    script = "from jaxtext.samplers.loop import loop; print(loop(), len(loop.stats.cache_hits))"
    source = "from jaxtext.ops.cpu.compiler import inlined\n@inlined\ndef value(): return {}\n"
    for values, expected in ((1, 2), "3 0"), ((1, 2), "3 1"), ((10, 2), "12 0"), ((10, 20), "30 0"):
        for helper, value in zip(helpers, values, strict=True):
            helper.write_text(source.format(value))
        assert run(script, cwd=tmp_path, NUMBA_CACHE_DIR=None).strip() == expected


def test_compiled_loops_call_only_code_that_their_cache_watches():
    """``compiled`` watches a loop's own folder and ops/cpu."""
    from numba.core.dispatcher import Dispatcher

    for path in PACKAGE.rglob("*.py"):
        if "ops.cpu.compiler import" not in path.read_text("utf-8"):
            continue
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        scope = vars(importlib.import_module(name))
        loops = [value for value in scope.values() if isinstance(value, Dispatcher)]
        for code in (loop.py_func.__code__ for loop in loops if loop.__module__ == name):
            named = [scope.get(word) for word in code.co_names]
            modules = filter(inspect.ismodule, named)
            named += [vars(module).get(word) for module in modules for word in code.co_names]
            for callee in (value for value in named if isinstance(value, Dispatcher)):
                folder = Path(inspect.getfile(callee.py_func)).parent
                assert folder in (path.parent, PACKAGE / "ops" / "cpu"), (code, callee)
