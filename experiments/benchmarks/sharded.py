"""A fit that several processes share on this machine: its perplexity, memory and traffic.

None of these is a timing, so the processes may outnumber the cores. It needs Linux.
"""

import json
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.benchmarks import corpora
from experiments.common import ROOT, markdown, parser
from jaxtext.inference.plans import Options
from jaxtext.models.core import jobs
from jaxtext.ops import backend

_TRAFFIC_SWEEPS = 20


def free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def perplexity(folder: Path, topics: int, seed: int, kernel: str, sweeps: int | None) -> dict:
    train = jt.Corpus.load(folder / "train.corpus")
    fit = jt.LDA(topics).fit(train, num_chains=1, seed=seed, kernel=kernel, num_sweeps=sweeps)
    if backend.keeps_results():
        fit.save(folder / "run.jaxtext", overwrite=True)
    return {}


def memory(folder: Path, topics: int, name: str) -> dict:
    """The most that this process held, through five sweeps, new priors and a save.

    A pooled start would add an amount that does not follow the corpus's size.
    """
    options = {"num_chains": 1, "num_sweeps": 5, "kernel": "sharded", "start": "random"}
    corpus = jt.Corpus.load(folder / name)
    jt.LDA(topics).fit(corpus, checkpoint=folder / "run.jaxtext", overwrite=True, **options)
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return {"peak": 1024 * int(status["VmHWM"].split()[0])}


def traffic(folder: Path, topics: int) -> dict:
    """The bytes of a sweep between all the processes, by the system's count, headers included."""
    corpus, counter = jt.Corpus.load(folder / "train.corpus"), "/sys/class/net/lo/statistics"
    options = Options(1, kernel="sharded", start="random")
    job = jt.LDA(topics)._job(corpus, options, None, False)
    start, data = jobs.prepare(job.model, corpus, job.model._plan_of(job.run))
    engine, totals = start(job.started(data)), []
    for first in range(0, 4 * _TRAFFIC_SWEEPS, _TRAFFIC_SWEEPS):
        engine.sweep(first, first + _TRAFFIC_SWEEPS)
        engine.agree(0)
        totals.append(int(Path(counter, "tx_bytes").read_text()))
        engine.agree(0)
    # Anything else on this machine can only add to a count.
    return {"bytes": np.diff(totals).min() / _TRAFFIC_SWEEPS}


def work(job: str, folder: str, address: str, size: str, rank: str) -> None:
    backend.join_processes(
        coordinator_address=address,
        coordinator_bind_address=address,
        num_processes=int(size),
        process_id=int(rank),
        cluster_detection_method="deactivate",
    )
    name, arguments = json.loads(job)
    found = globals()[name](Path(folder), **arguments)
    Path(folder, f"{rank}.json").write_text(json.dumps(found))


def together(size: int, part: str, folder: Path, **arguments: object) -> list[dict]:
    """What each of so many processes finds."""
    job = json.dumps([part, arguments]), folder, free_address(), str(size)
    command = [sys.executable, "-W", "ignore", "-m", __spec__.name, "--work", *job]
    processes = [
        subprocess.Popen([*command, str(rank)], cwd=ROOT, stdout=subprocess.DEVNULL)
        for rank in range(size)
    ]
    try:
        if any(process.wait() for process in processes):
            raise RuntimeError(f"A process failed in {part}.")
    finally:
        for process in processes:
            process.kill()
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(size)]


def perplexities(folder: Path, test: jt.Corpus, options) -> list[dict]:
    rows = []
    for kernel, size in [("auto", 1), *(("sharded", size) for size in options.processes)]:
        row = {"kernel": kernel, "processes": size}
        for seed in options.seeds:
            given = {"topics": options.topics, "seed": seed, "sweeps": options.sweeps}
            together(size, "perplexity", folder, kernel=kernel, **given)
            fit = jt.load(folder / "run.jaxtext")
            score = jt.perplexity(fit, test).value
            row[f"seed {seed} (sweeps)"] = f"{score:,.0f} ({fit.num_sweeps})"
        rows.append(row)
    return rows


def memories(folder: Path, options) -> list[dict]:
    """Two large corpora tell their memory apart from the compiler's, which is 1 GB and varies."""
    unit = corpora.generated(int(options.unit * 1e6))
    sizes = {f"{times}.corpus": times * unit.num_tokens for times in (1, 4)}
    for name, size in sizes.items():
        larger = corpora._repeated(unit, size // unit.num_tokens)
        larger.replace(authors=None).save(folder / name)
    rows = []
    for size in options.processes:
        found = {
            tokens: max(x["peak"] for x in together(size, "memory", folder, topics=20, name=name))
            for name, tokens in sizes.items()
        }
        row = {f"MB at {tokens / 1e6:g}M tokens": round(x / 1e6) for tokens, x in found.items()}
        slope = float(np.diff([*found.values()])[0] / np.diff([*found])[0])
        rows.append({"processes": size, **row, "bytes for each further token": slope})
    return rows


def traffics(folder: Path, num_words: int, options) -> list[dict]:
    rows, topics = [], options.topics
    table = 4 * num_words * (topics + -topics % 16 * (topics > 16))
    for size in options.processes:
        sent = together(size, "traffic", folder, topics=topics)[0]["bytes"] / size
        found = {"MB sent by each": sent / 1e6, "by formula": 2 * (size - 1) / size * table / 1e6}
        rows.append({"processes": size, **found})
    return rows


def main() -> None:
    arguments, parts = parser(__doc__), ["perplexity", "memory", "traffic"]
    arguments.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments.add_argument("--corpus", default="nips")
    arguments.add_argument("--topics", type=int, default=20)
    arguments.add_argument("--processes", type=int, nargs="+", default=[1, 2, 4])
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments.add_argument("--sweeps", type=int, help="by default, each fit stops by itself")
    arguments.add_argument("--unit", type=float, default=20, help="millions of tokens, for memory")
    arguments.add_argument("--work", nargs=5, help="for the processes that this one starts")
    options = arguments.parse_args()
    if options.work:
        return work(*options.work)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train, test = corpora.read(options.corpus, options.data).split(0.1, seed=0)
        train.save(folder / "train.corpus")
        tables = {
            "perplexity": lambda: perplexities(folder, test, options),
            "memory": lambda: memories(folder, options),
            "traffic": lambda: traffics(folder, train.num_words, options),
        }
        print(train)
        for part in options.parts:
            print(f"\n## {part}\n\n{markdown(pd.DataFrame(tables[part]()), 3)}", flush=True)


if __name__ == "__main__":
    main()
