"""Time a default fit on a GPU, check every model there, and measure the sweeps' speed and memory.

It needs no install, network or data, and stops after ``--minutes``. Each row comes from a process
of its own, and is printed as it ends. With no accelerator it rehearses on tiny corpora, and its
figures mean nothing.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from unittest import mock

import jax
import pandas as pd

import jaxtext as jt
from experiments.benchmarks import corpora, libraries
from experiments.common import ROOT, markdown, parser
from experiments.cuda import emulator, exactness
from experiments.cuda.seconds import timed_fit
from jaxtext.inference import driver
from jaxtext.inference.plans import Options
from jaxtext.models.core.jobs import prepare
from jaxtext.ops import backend

CORES = len(os.sched_getaffinity(0))
REHEARSAL_SCALE = 0.0002
SMALL, LARGE = corpora.GPU_SIZES
# Corpus, model, topics, chains and options.
RATES = {size: [(size, "LDA", 100, chains, {}) for chains in (1, 16)] for size in (SMALL, LARGE)}
MORE_RATES = [
    (SMALL, "AuthorTopic", 100, 4, {}),
    (SMALL, "LDA, fixed priors", 100, 4, {}),
    (SMALL, "LDA", 20, 4, {}),
    (SMALL, "LDA", 1000, 1, {}),
    (SMALL, "LDA", 100, 1, {"kernel": "blocked"}),
    (SMALL, "LDA", 100, 1, {"engine": "numba"}),
]
OTHER_MODELS = [(name,) for name in corpora.GPU_MODELS if name not in [x[1] for x in MORE_RATES]]
# The processes share a cache of programs, which is empty for the first.
FITS = [(SMALL, "cold", "warm"), (SMALL, "programs on disk")]
# The corpus, and the sweeps of the CPU's run, whose score the GPU must reach.
RACES = [(SMALL, 300), (LARGE, 40)]


def default_fit(scale: float, size: str, *states: str):
    """``LDA(100).fit(corpus)``, once for each state of the process."""
    train, test = corpora.for_gpu(size, scale)
    for state in states:
        fit, times = timed_fit(jt.LDA(100 if scale == 1 else 3), train)
        with backend.on_host(), emulator.pretend("cpu"):
            score = jt.perplexity(fit, test).value
        row = {"Corpus": size, "Process": state, "Kernel": fit._run.plan["method"]}
        yield row | {"Sweeps": fit.num_sweeps, **times, "Perplexity": score}


def rate(scale: float, size: str, name: str, num_topics: int, num_chains: int, options: dict):
    """Whole sweeps, every tenth recorded as in a default fit, once compiled; then a recount."""
    corpus = corpora.for_gpu(size, scale)[0]
    model = getattr(jt, name.split(",")[0])(num_topics, learn_priors="fixed" not in name)
    schedule = Options(num_chains, 10**6, 0, 10, start="random", **options)
    job = model._job(corpus, schedule, None, False)
    start, data = prepare(model, corpus, model._plan_of(job.run))
    run = job.started(data)
    chains = driver._Chains(start(run), run)

    def seconds(num_sweeps: int) -> float:
        began = time.perf_counter()
        chains.sweep_to(chains.sweeps_done + num_sweeps)
        chains.record()
        return time.perf_counter() - began

    # Whole draws are kept ever more rarely, so few of a fit's records download one.
    start_up, laps = seconds(1) + seconds(10), []
    with mock.patch.object(chains.engine, "draws", dict):
        while len(laps) < 3 or sum(laps) < 2 * scale:
            laps.append(seconds(10))
    peak = (backend.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use", 0)
    tokens, lap = num_chains * corpus.num_tokens, pd.Series(laps).median()
    yield {
        "Corpus": size,
        "Model": name,
        "K": num_topics,
        "Chains": num_chains,
        "Kernel": f"numba, {CORES} cores" if job.run.on_host else job.run.plan["method"],
        "M tokens/s": 10 * tokens / lap / 1e6,
        "Compiling, s": max(start_up - 1.1 * lap, 0.0),
        "Peak MB": peak / 1e6 or "",
        "Bytes a token and chain": peak / tokens or "",
        "Wrong counts": "" if job.run.on_host else exactness.wrong_counts(corpus, chains.engine),
    }


def other_model(scale: float, name: str):
    """Four chains in each engine, recorded as in a fit: their speed, and how far they get."""
    model, row = corpora.GPU_MODELS[name], {"Model": name}
    corpus = corpora.for_model(name, corpora.for_gpu(SMALL, scale / 4)[0])
    for engine in ("jax",) if name == "AuthorModel" else ("jax", "numba"):
        job = model._job(corpus, Options(4, 10**6, 0, 10, engine=engine), None, False)
        start, data = prepare(model, corpus, model._plan_of(job.run))
        run, laps = job.started(data), []
        chains = driver._Chains(start(run), run)
        for stop in range(10, 50, 10):
            began = time.perf_counter()
            chains.sweep_to(stop)
            chains.record()
            laps.append(time.perf_counter() - began)
        row[f"{engine}, M tokens/s"] = 40 * corpus.num_tokens / min(laps) / 1e6
        row[f"{engine}, log joint a token"] = (
            chains.traces["log_joint"][-1].mean() / corpus.num_tokens
        )
    yield row | {
        key: "" for key in ("numba, M tokens/s", "numba, log joint a token") if key not in row
    }


def race(scale: float, size: str, num_sweeps: int):
    """Seconds for a whole fit of one chain at K = 100, until its last draw scores as the CPU's."""
    (train, test), num_sweeps = corpora.for_gpu(size, scale), max(int(scale * num_sweeps), 2)
    arrays = {"words": train.words, "offsets": train.offsets, "num_words": train.num_words}
    test = libraries.as_corpus(arrays | {"words": test.words, "offsets": test.offsets})
    # tomotopy takes lists of strings, which the large corpus is too large for.
    peer = "tomotopy" if size == SMALL and libraries.available("tomotopy") else "jaxtext"

    def runner(library: str, **options: str):
        fit = libraries.LIBRARIES[library](
            libraries.Case(library, "", 100, (), options=options), arrays
        )

        def run(num_sweeps: int) -> tuple[float, float]:
            began, topics = time.perf_counter(), fit(num_sweeps)
            seconds = time.perf_counter() - began
            # In a rehearsal, too, one estimator scores both: the CPU's.
            with backend.on_host(), emulator.pretend("cpu"):
                return seconds, jt.perplexity(topics(), test, alpha=libraries.ALPHA).value

        return run, run(2)[0]

    on_cpu, _ = runner(peer, **({"engine": "numba"} if peer == "jaxtext" else {}))
    (cpu_seconds, target), (on_gpu, first_seconds) = on_cpu(num_sweeps), runner("jaxtext")
    for factor in 1, 1.5, 2, 3, 5:
        seconds, score = on_gpu(int(factor * num_sweeps))
        if score <= target:
            break
    yield {
        "Corpus": size,
        "Peer": f"{'numba' if peer == 'jaxtext' else peer}, {CORES} cores",
        "Its sweeps": num_sweeps,
        "Its seconds": cpu_seconds,
        "Its perplexity": target,
        "Our sweeps": int(factor * num_sweeps),
        "Our seconds": seconds,
        "Our perplexity": score,
        "Times sooner": cpu_seconds / seconds if score <= target else "not reached",
        "A first fit of 2 sweeps, s": first_seconds,
    }


def new_documents(scale: float):
    """Seconds for 2,000 documents, once compiled."""
    train = corpora.for_gpu(SMALL, scale)[0]
    fit = jt.LDA(100).fit(train, num_chains=1, num_sweeps=50, start="random")
    documents = corpora.generated(max(int(scale * 500_000), 500), train.num_words)
    jobs = {"transform": fit.transform, "perplexity": lambda new: jt.perplexity(fit, new)}
    row = {}
    for name, work in jobs.items():
        for place in "device", "host":
            with backend.on_host() if place == "host" else nullcontext():
                work(documents[:1])
                began = time.perf_counter()
                work(documents)
                row[f"{name}, {place}, s"] = time.perf_counter() - began
    yield row


def device(scale: float):
    first = backend.local_devices()[0]
    yield {"kind": first.device_kind, "accelerator": backend.on_accelerator()}


def check(scale: float, name: str):
    yield exactness.check(name)


def work(name: str, scale: float, *arguments: object) -> None:
    """In a process of its own, print each row as JSON."""
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    jobs = default_fit, rate, other_model, race, new_documents, device, check
    parts = {job.__name__: job for job in jobs}
    # A batch of new documents that is sized for a GPU would take the emulator minutes.
    emulate = scale < 1 and emulator.COMPILER and name != "new_documents"
    # The targets are for one GPU.
    with jax.default_device(jax.devices()[0]), emulator.emulated() if emulate else nullcontext():
        for row in parts[name](scale, *arguments):
            print(json.dumps(row, default=float), flush=True)


class Runner:
    """Starts the processes until time is up, and notes what fails."""

    def __init__(self, minutes: float, cache: str) -> None:
        self.deadline, self.scale, self.failed = time.monotonic() + 60 * minutes, 1.0, False
        # JAX would otherwise take most of the GPU's memory in each process.
        self.environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        self.environment["XDG_CACHE_HOME"] = cache

    def rows(self, name: str, *given: object):
        job = json.dumps([name, self.scale, *given])
        command, output = [sys.executable, "-m", __spec__.name, "--work", job], subprocess.PIPE
        with subprocess.Popen(command, cwd=ROOT, env=self.environment, stdout=output) as process:
            timer = threading.Timer(self.deadline - time.monotonic(), process.kill)
            timer.start()
            for row in (json.loads(line) for line in process.stdout if line.startswith(b"{")):
                self.failed |= row.get("Result") == "FAILED" or bool(row.get("Wrong counts"))
                yield row
        timer.cancel()
        if process.returncode:
            late = time.monotonic() >= self.deadline
            print(f"{'No time left for' if late else 'FAILED:'} {name} {given}", flush=True)
            self.failed |= not late or name == "check"

    def table(self, title: str, name: str, cases: list[tuple]) -> None:
        print(f"\n## {title}\n", flush=True)
        numbers = itertools.count()

        def show(case: tuple) -> None:
            for row in self.rows(name, *case):
                lines = markdown(pd.DataFrame([row])).splitlines()
                print("\n".join(lines[2 * bool(next(numbers)) :]), flush=True)

        with ThreadPoolExecutor(min(CORES, len(cases)) if name == "check" else 1) as pool:
            list(pool.map(show, cases))


# The most important come first, in case time runs out.
TABLES = [
    ("fits", "A default fit", "default_fit", FITS),
    ("rates", "Whole sweeps", "rate", RATES[SMALL]),
    ("exactness", "Exactness", "check", [(name,) for name in exactness.CHECKS]),
    ("models", "The other models, for 40 sweeps", "other_model", OTHER_MODELS),
    ("large", "A default fit of a large corpus", "default_fit", [(LARGE, "cold")]),
    ("large", "Whole sweeps of a large corpus", "rate", RATES[LARGE]),
    ("races", "Time to a held-out score", "race", RACES),
    ("more", "Other settings", "rate", MORE_RATES),
    ("more", "2,000 new documents", "new_documents", [()]),
]


def main() -> int:
    arguments, parts = parser(__doc__), list(dict.fromkeys(part for part, *_ in TABLES))
    arguments.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments.add_argument("--minutes", type=float, default=7.5)
    arguments.add_argument("--rows", type=int, help="the first few of each table, for a quick look")
    arguments.add_argument("--work", help=argparse.SUPPRESS)
    options = arguments.parse_args()
    if options.work:
        work(*json.loads(options.work))
        return 0
    with tempfile.TemporaryDirectory() as cache:
        runner = Runner(options.minutes, cache)
        (found,) = list(runner.rows("device")) or sys.exit("JAX did not start.")
        if found["accelerator"]:
            print(f"{found['kind']}, beside {CORES} CPU cores")
        else:
            runner.scale = REHEARSAL_SCALE
            print("JAX sees no GPU. This is a rehearsal on tiny corpora: its figures mean nothing.")
        for part, title, name, cases in TABLES:
            if part in options.parts:
                runner.table(title, name, cases[: options.rows])
    return int(runner.failed)


if __name__ == "__main__":
    sys.exit(main())
