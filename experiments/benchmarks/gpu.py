"""Check every model on a GPU, then measure speed, memory and the time to a held-out score.

It needs no install, network or data, and stops after ``--minutes``. Each row comes from a process
of its own. With no accelerator it rehearses on tiny corpora, and its figures mean nothing.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import jax
import pandas as pd

import jaxtext as jt
from experiments.benchmarks import corpora, libraries
from experiments.common import ROOT, markdown, parser
from experiments.cuda import emulator, exactness
from jaxtext.inference import driver
from jaxtext.models.core.jobs import prepare
from jaxtext.models.core.plans import Options
from jaxtext.ops import backend

CORES = len(os.sched_getaffinity(0))
REHEARSAL_SCALE = 0.0002
SMALL, LARGE = corpora.GPU_SIZES
# Corpus, model, topics, chains and options. Those with targets come first, in case time runs out.
RATES = [
    (SMALL, "LDA", 100, 1, {}),
    (SMALL, "LDA", 100, 16, {}),
    (LARGE, "LDA", 100, 1, {}),
    (LARGE, "LDA", 100, 16, {}),
    (SMALL, "LDA", 100, 1, {"engine": "numba"}),
]
MORE_RATES = [
    (SMALL, "AuthorTopic", 100, 4, {}),
    (SMALL, "LDA, learned priors", 100, 4, {}),
    (SMALL, "LDA", 20, 4, {}),
    (SMALL, "LDA", 1000, 1, {}),
    (SMALL, "LDA", 100, 1, {"kernel": "blocked"}),
]
# The corpus, and the sweeps of the CPU's run, whose score the GPU must reach.
RACES = [(SMALL, 300), (LARGE, 40)]


def rate(scale: float, size: str, name: str, num_topics: int, num_chains: int, options: dict):
    """Whole sweeps, with every tenth recorded as in a default fit, once compiled."""
    corpus = corpora.for_gpu(size, scale)[0]
    model = getattr(jt, name.split(",")[0])(num_topics, learn_priors="learned" in name)
    job = model._job(corpus, Options(num_chains, 10**6, 0, 10, **options), None, False)
    start, data = prepare(model, corpus, model._plan_of(job.run))
    run = job.started(data)
    chains = driver._Chains(start(run), run)

    def seconds(num_sweeps: int) -> float:
        began = time.perf_counter()
        chains.sweep_to(chains.sweeps_done + num_sweeps)
        chains.record()
        return time.perf_counter() - began

    start_up, laps = seconds(1) + seconds(10), []
    while len(laps) < 3 or sum(laps) < 2 * scale:
        laps.append(seconds(10))
    peak = (backend.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use", 0)
    tokens, lap = num_chains * corpus.num_tokens, pd.Series(laps).median()
    return {
        "Corpus": size,
        "Model": name,
        "K": num_topics,
        "Chains": num_chains,
        "Kernel": f"numba, {CORES} cores" if job.run.on_host else job.run.plan["method"],
        "M tokens/s": 10 * tokens / lap / 1e6,
        "Compiling, s": max(start_up - 1.1 * lap, 0.0),
        "Peak MB": peak / 1e6 or "",
        "Bytes a token and chain": peak / tokens or "",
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
    return {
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
    fit = jt.LDA(100).fit(train, num_chains=1, num_sweeps=50)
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
    return row


def device(scale: float):
    first = backend.local_devices()[0]
    return {"kind": first.device_kind, "accelerator": backend.on_accelerator()}


def work(name: str, scale: float, *arguments: object) -> None:
    """In a process of its own, print one row as JSON."""
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    parts = {part.__name__: part for part in (rate, race, new_documents, device)}
    part = parts.get(name, lambda _, check: exactness.check(check))
    # A batch of new documents that is sized for a GPU would take the emulator minutes.
    emulate = scale < 1 and emulator.COMPILER and name != "new_documents"
    # The targets are for one GPU.
    with jax.default_device(jax.devices()[0]), emulator.emulated() if emulate else nullcontext():
        print(json.dumps(part(scale, *arguments), default=float))


def main() -> int:
    arguments = parser(__doc__)
    parts = ["exactness", "rates", "races", "more"]
    arguments.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments.add_argument("--minutes", type=float, default=7.5)
    arguments.add_argument("--rows", type=int, help="the first few of each table, for a quick look")
    arguments.add_argument("--work", help=argparse.SUPPRESS)
    options = arguments.parse_args()
    if options.work:
        work(*json.loads(options.work))
        return 0
    deadline, failed, scale = time.monotonic() + 60 * options.minutes, [], 1.0

    def row(name: str, *given: object) -> dict | None:
        command = [sys.executable, "-m", __spec__.name, "--work", json.dumps([name, scale, *given])]
        # JAX would otherwise take most of the GPU's memory in each process.
        shared = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        try:
            left = max(deadline - time.monotonic(), 0)
            output = subprocess.check_output(command, cwd=ROOT, env=shared, timeout=left)
            return json.loads(output.splitlines()[-1])
        except subprocess.SubprocessError as error:
            late = isinstance(error, subprocess.TimeoutExpired)
            print(f"{'No time left for' if late else 'FAILED:'} {name} {given}\n", flush=True)
            failed.extend([name] * (not late or name == "check"))
            return None

    def table(title: str, name: str, cases: list[tuple], at_once: int = 1) -> None:
        print(f"## {title}\n", flush=True)
        with ThreadPoolExecutor(at_once) as pool:
            rows = list(
                filter(None, pool.map(lambda case: row(name, *case), cases[: options.rows]))
            )
        failed.extend(found for found in rows if found.get("Result") == "FAILED")
        print(markdown(pd.DataFrame(rows)) if rows else "", end="\n\n", flush=True)

    found = row("device") or sys.exit("JAX did not start.")
    if found["accelerator"]:
        print(f"{found['kind']}, beside {CORES} CPU cores\n")
    else:
        scale = REHEARSAL_SCALE
        print("JAX sees no GPU. This is a rehearsal on tiny corpora: its figures mean nothing.\n")
    if "exactness" in options.parts:
        table("Exactness", "check", [(name,) for name in exactness.CHECKS], min(CORES, 13))
    if "rates" in options.parts:
        table("Whole sweeps", "rate", RATES)
    if "races" in options.parts:
        table("Time to a held-out score", "race", RACES)
    if "more" in options.parts:
        table("Other settings", "rate", MORE_RATES)
        table("2,000 new documents", "new_documents", [()])
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
