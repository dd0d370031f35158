"""A whole process, from a file to printed topics, with our defaults and with tomotopy's."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
from numba.core import event

import jaxtext as jt
from experiments.benchmarks import corpora
from experiments.common import markdown, parser

TOPICS = 20
OURS = "from jaxtext.cli.app import main; main()"
TOMOTOPY = """
import gzip, sys
import tomotopy

bags, vocabulary, topics, sweeps = sys.argv[1:]
words = open(vocabulary).read().split()
with gzip.open(bags, "rt") as lines:
    documents = [[] for _ in range(int(next(lines)))]
    next(lines), next(lines)
    for line in lines:
        doc, word, count = map(int, line.split())
        documents[doc - 1] += [words[word - 1]] * count
model = tomotopy.LDAModel(k=int(topics), seed=0)
for document in documents:
    model.add_doc(document)
model.train(int(sweeps))
for topic in range(model.k):
    print(topic, *(word for word, _ in model.get_topic_words(topic)))
"""


def whole_process(script: str, *arguments: object, cache: Path) -> float:
    # As after pip's install, the packages have their bytecode.
    environment = {name: x for name, x in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command, began = [sys.executable, "-c", script, *map(str, arguments)], time.perf_counter()
    environment["NUMBA_CACHE_DIR"] = str(cache)
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - began


def compilations_for_new_sizes() -> int:
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    jt.LDA(TOPICS).fit(corpora.generated(10_000, 500), num_chains=1, num_sweeps=10)
    with event.install_recorder("numba:compile") as recorder:
        for size in range(2, 7):
            corpus = corpora.generated(size**3 * 1000, size * 700)
            jt.LDA(TOPICS + size).fit(corpus, num_chains=1, num_sweeps=10)
    return len(recorder.buffer) // 2


def table(data: Path, num_sweeps: int | None, repeats: int) -> pd.DataFrame:
    bags, vocabulary = data / "kos" / "docword.kos.txt.gz", data / "kos" / "vocab.kos.txt"
    ours = OURS, "fit", bags, "--topics", TOPICS, *["--sweeps", num_sweeps] * bool(num_sweeps)
    rounds = []
    with tempfile.TemporaryDirectory() as folder:
        whole_process(*ours, cache=Path(folder))
        for number in range(repeats):
            cache = Path(folder, str(number))
            times = {
                f"jaxtext, {n} run": whole_process(*ours, cache=cache) for n in ("first", "second")
            }
            if find_spec("tomotopy"):
                peer = TOMOTOPY, bags, vocabulary, TOPICS, num_sweeps or 1000
                times["tomotopy"] = whole_process(*peer, cache=cache)
            rounds.append(times)
    seconds = pd.DataFrame(rounds).agg(["median", "min", "max"]).T
    return seconds.rename_axis("seconds").reset_index()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sweeps", type=int, help="by default our own, and 1,000 for tomotopy")
    arguments.add_argument("--repeats", type=int, default=3)
    options = arguments.parse_args()
    print(markdown(table(options.data, options.sweeps, options.repeats), 3))
    print(f"\nFive corpora of new sizes, with new K: {compilations_for_new_sizes()} compilations.")


if __name__ == "__main__":
    main()
