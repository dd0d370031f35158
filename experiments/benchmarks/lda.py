"""LDA and Author-Topic beside tomotopy, topica and MALLET, on the same cores and in one run.

Each figure comes from a process of its own. Peers that are not installed are left out. A rate is
that of the sweeps between a short and a long fit, so it includes recording and leaves out start-up.
"""

import itertools
import os
import time
from dataclasses import replace
from functools import cache

import jax
import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.benchmarks import corpora
from experiments.benchmarks.libraries import ALPHA, LIBRARIES, Case, as_corpus, available, measure
from experiments.common import markdown, parser

PEERS = [name for name in LIBRARIES if name != "jaxtext" and available(name)]
RACE_TOPICS, RACE_SWEEPS = 100, 500


def memory_bandwidth() -> float:
    """Bytes a second, read and written, while the default device adds 1 to 400 MB in place."""
    add, array = jax.jit(lambda x: x + 1, donate_argnums=0), jax.numpy.zeros(100_000_000)
    seconds = []
    for _ in range(6):
        began = time.perf_counter()
        array = add(array).block_until_ready()
        seconds.append(time.perf_counter() - began)
    return 2 * array.nbytes / min(seconds)


class Bench:
    def __init__(self, options):
        self.options, self.bandwidth = options, memory_bandwidth()
        self.folder = options.out / "benchmark-corpora"
        self.folder.mkdir(parents=True, exist_ok=True)

    def case(self, library, corpus, num_topics, sweeps=None, **more):
        path = corpora.prepare(corpus, self.options.data, self.folder)
        # Quick sweeps need to be many, for their time to stand out from the start's.
        slow = num_topics > 100 or num_topics * more.get("num_chains", 1) > 400
        sweeps = sweeps or self.options.sweeps or (10, 40 if slow else 110)
        return Case(library, str(path), num_topics, tuple(sweeps), **more)

    def table(self, cases, repeats=None):
        """Medians over rounds; a round runs every case once, so that drift touches all alike."""
        rounds = [[measure(c) for c in cases] for _ in range(repeats or self.options.repeats)]
        by_case = zip(cases, zip(*rounds, strict=True), strict=True)
        return pd.DataFrame([self.row(case, pd.DataFrame(runs).median()) for case, runs in by_case])

    def row(self, case, figures):
        arrays, ours = np.load(case.corpus), case.library == "jaxtext"
        num_tokens = arrays["offsets"][-1]
        # The least a sweep can move: each token's ids and topic, and each count in and out.
        rows = len(arrays["offsets"]) + arrays["num_words"]
        traffic = figures["rate"] * (
            4 + 6 / case.num_chains + 8 * rows * case.num_topics / num_tokens
        )
        return {
            "library": " ".join([case.library, *map(str, case.options.values())]),
            "model": "Author-Topic" if case.authors else "LDA",
            "M tokens": num_tokens / 1e6,
            "K": case.num_topics,
            "chains": case.num_chains,
            "threads": case.threads,
            "M tokens/s": figures["rate"] / 1e6,
            "compile s": f"{figures['compile']:.1f}" if ours else "",
            "peak MB": int(figures["peak"] / 1e6),
            "bandwidth": f"{traffic / self.bandwidth:.0%}" if ours else "",
        }

    def rates(self):
        """Our chains, in total, beside the peers' one."""
        options, cases = self.options, []
        libraries = [name for name in ("jaxtext", *PEERS) if name in options.libraries]
        for corpus, k, library in itertools.product(options.corpora, options.topics, libraries):
            counts = options.chains if library == "jaxtext" else [1]
            cases += [self.case(library, corpus, k, num_chains=n) for n in counts]
        return self.table(cases)

    def engine(self):
        """The JAX engine on this device. Dense sweeps cost the same early and late."""
        corpus, sweeps = self.options.corpora[0], (1, 5 if jax.default_backend() == "cpu" else 41)
        kernels = [(100, kernel, n) for kernel in ("lanes", "blocked") for n in (1, 4)]
        kernels += [(1000, "lanes", 1)]
        cases = [
            self.case(
                "jaxtext",
                corpus,
                k,
                sweeps,
                num_chains=n,
                options={"engine": "jax", "kernel": name},
            )
            for k, name, n in kernels
        ]
        cases.append(replace(cases[1], authors=True))
        if "tomotopy" in PEERS:
            cases.append(self.case("tomotopy", corpus, 100, (2, 17), threads=1))
        return self.table(cases)

    def authors(self):
        """Author-Topic. topica's takes so long that it gets one sweep, once."""
        sizes = [
            (name, k) for name in self.options.corpora if name != "kos" for k in self.options.topics
        ]
        table = self.table(
            [self.case("jaxtext", *s, authors=a) for s in sizes for a in (False, True)]
        )
        if "topica sparse" not in set(PEERS) & set(self.options.libraries):
            return table
        peer = self.case("topica sparse", sizes[0][0], 100, (1, 2), authors=True)
        return pd.concat([table, self.table([peer], 1).assign(library="topica")])

    def scaling(self):
        """Corpora and ones ten times their size, with sweeps enough to fill the saved draws."""
        rows = []
        for names in ("nips", "10xnips"), ("2.5M", "25M"):
            small, large = (self.case("jaxtext", name, 100, (2, 22)) for name in names)
            table = self.table([small, large])
            draws = {"sweeps": (10,), "options": {"burn_in": 2, "thin": 1}}
            peaks = np.array([measure(replace(case, **draws))["peak"] for case in (small, large)])
            rates, tokens = table["M tokens/s"], 1e6 * table["M tokens"]
            per_token = (peaks[1] - peaks[0]) / (tokens[1] - tokens[0])
            rows.append((*names, *rates, 10 * rates[0] / rates[1], *peaks / 1e6, per_token))
        columns = "small", "large", "M tokens/s", "large", "times as long", "peak MB", "large"
        return pd.DataFrame(rows, columns=[*columns, "bytes an added token"])

    def race(self):
        """From a cold process to the perplexity of tomotopy's last draw after 500 sweeps."""
        corpus = self.options.corpora[0]
        corpora.prepare(corpus, self.options.data, self.folder)
        train, test = (self.folder / f"{corpus}-{part}.npz" for part in ("train", "test"))
        documents, topics_file = as_corpus(np.load(test)), self.folder / "topics.npy"

        def score(topic_word):
            return jt.perplexity(topic_word, documents, alpha=ALPHA).value

        @cache
        def run(library, num_sweeps, seed):
            case = Case(library, str(train), RACE_TOPICS, (num_sweeps,), seed=seed)
            wall = measure(replace(case, topics_file=str(topics_file)))["wall"]
            figures = {"seconds": wall, "perplexity": score(np.load(topics_file))}
            return {"library": library, "sweeps": num_sweeps, "seed": seed} | figures

        seeds = range(self.options.repeats)
        reference = "tomotopy" if "tomotopy" in PEERS else "jaxtext"
        rows = [run(name, RACE_SWEEPS, seed) for seed in seeds for name in {reference, "jaxtext"}]
        target = np.median([row["perplexity"] for row in rows if row["library"] == reference])
        for num_sweeps in self.options.race_sweeps:
            ours = [run("jaxtext", num_sweeps, seed) for seed in seeds]
            if num_sweeps != RACE_SWEEPS:
                rows += ours
            if np.median([row["perplexity"] for row in ours]) <= target:
                break
        # Each other peer gets the sweeps that fill twice our time.
        allowed = 2 * np.median([row["seconds"] for row in ours])
        for library in set(PEERS) & set(self.options.libraries) - {reference}:
            trial = measure(Case(library, str(train), RACE_TOPICS, (10, 40)))
            num_sweeps = int(allowed * trial["rate"] / np.load(train)["offsets"][-1])
            rows.append(run(library, num_sweeps, 0))
        unigram = np.bincount(np.load(train)["words"], minlength=documents.num_words) + 0.01
        print(f"Target {target:.1f}; the unigram model scores {score(unigram[None]):.1f}.\n")
        groups = pd.DataFrame(rows).groupby(["library", "sweeps"], as_index=False)
        return groups.agg(
            seeds=("seed", "size"),
            seconds=("seconds", "median"),
            perplexity=("perplexity", "median"),
            lowest=("perplexity", "min"),
            highest=("perplexity", "max"),
        )


PARTS = "rates", "engine", "authors", "scaling", "race"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments.add_argument("--corpora", nargs="+", default=["nips"])
    arguments.add_argument("--topics", nargs="+", type=int, default=[20, 100, 1000])
    arguments.add_argument("--chains", nargs="+", type=int, default=[1])
    arguments.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=list(LIBRARIES))
    arguments.add_argument("--sweeps", nargs=2, type=int, help="of the short and the long fit")
    arguments.add_argument("--race-sweeps", nargs="+", type=int, default=[200, 300, 400, 500, 600])
    arguments.add_argument("--repeats", type=int, default=3)
    options = arguments.parse_args()
    # The processes that are measured need the accelerator's memory too.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    bench = Bench(options)
    print(f"{jax.devices()[0].device_kind}: {bench.bandwidth / 1e9:.0f} GB/s\n")
    for part in options.parts:
        print(f"## {part}\n", flush=True)
        print(markdown(getattr(bench, part)(), 4), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
