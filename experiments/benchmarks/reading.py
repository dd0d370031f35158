"""Time reading JSON lines on one core and on two, beside scikit-learn's CountVectorizer.

A corpus is "generated", or a real one whose file is repeated until it has about --tokens words.
Each run is a new process that is held to its cores. Its time includes its imports, and its memory
is the sum of the peaks of that process and its workers. jaxtext's runs take turns, and are
repeated. CountVectorizer takes far longer, and runs once.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from experiments.benchmarks.reading_data import write_documents
from experiments.common import markdown, parser

_OURS = """
import jaxtext
corpus = jaxtext.read_corpus(path, text="text")
size = corpus.num_tokens, corpus.num_words
"""
_PEER = """
from sklearn.feature_extraction.text import CountVectorizer
with open(path, encoding="utf-8") as lines:
    counts = CountVectorizer(stop_words={}).fit_transform(json.loads(x)["text"] for x in lines)
size = int(counts.sum()), counts.shape[1]
"""
_RUN = """
import json, os, resource, sys
path, cores = sys.argv[1], int(sys.argv[2])
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
{}
workers = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * cores * (cores > 1)
own = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(json.dumps([*size, (own + workers) / 1024]))
"""
READERS = {
    "jaxtext, two cores": (_OURS, 2),
    "jaxtext, one core": (_OURS, 1),
    "CountVectorizer, defaults": (_PEER.format(None), 1),
    "CountVectorizer, English stop words": (_PEER.format("'english'"), 1),
}


def write_repeated(source: Path, path: Path, num_tokens: int) -> None:
    content = gzip.decompress(source.read_bytes())
    words = sum(len(json.loads(line)["text"].split()) for line in content.splitlines())
    with path.open("wb") as file:
        file.writelines([content] * max(round(num_tokens / words), 1))


def measure(code: str, cores: int, path: Path) -> dict[str, float]:
    start, before = time.perf_counter(), os.times()
    command = [sys.executable, "-W", "ignore", "-c", _RUN.format(code), str(path), str(cores)]
    tokens, words, peak = json.loads(subprocess.check_output(command))
    return {
        "Seconds": time.perf_counter() - start,
        "CPU seconds": sum(os.times()[2:4]) - sum(before[2:4]),
        "Peak MiB": peak,
        "Tokens": f"{tokens:,}",
        "Words": f"{words:,}",
    }


def main() -> None:
    arguments = parser(__doc__)
    corpora = ["generated", "20newsgroups/20newsgroups.jsonl.gz"]
    arguments.add_argument("--corpora", nargs="+", default=corpora)
    arguments.add_argument("--tokens", type=float, default=1e8)
    arguments.add_argument("--repeats", type=int, default=3)
    arguments.add_argument("--no-peer", action="store_true", help="it needs 20 GB for 1e9 tokens")
    options = arguments.parse_args()
    for corpus in options.corpora:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "documents.jsonl")
            if corpus == "generated":
                write_documents(path, int(options.tokens))
            else:
                write_repeated(options.data / corpus, path, int(options.tokens))
            os.sync()  # Otherwise the first reader shares its cores with the writing.
            print(f"\n{corpus}, {path.stat().st_size / 1e6:,.0f} MB\n")
            runs = [
                {"Reader": name} | measure(*reader, path)
                for repeat in range(options.repeats)
                for name, reader in READERS.items()
                if reader[0] is _OURS or not (repeat or options.no_peer)
            ]
        groups = pd.DataFrame(runs).groupby(["Reader", "Tokens", "Words"], sort=False)
        table = groups.median().join(groups["Seconds"].agg(["min", "max"])).reset_index()
        table.insert(4, "Ratio to two cores", table["Seconds"] / table["Seconds"].iloc[0])
        print(markdown(table, digits=3), flush=True)


if __name__ == "__main__":
    main()
