"""Time reading and tokenising 20 Newsgroups, beside scikit-learn's CountVectorizer."""

import gzip
import json
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from experiments.common import markdown, parser
from jaxtext.readers.read import read_corpus

Size = tuple[int, int]


def with_jaxtext(path: Path, **options: bool) -> Size:
    # CountVectorizer ends with a count matrix, so jaxtext makes one too.
    counts = read_corpus(path, text="text", **options).counts()
    return counts.sum(), counts.shape[1]


def with_scikit_learn(path: Path, stop_words: str | None) -> Size:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        texts = (json.loads(line)["text"] for line in lines)
        counts = CountVectorizer(stop_words=stop_words).fit_transform(texts)
    return counts.sum(), counts.shape[1]


def peak_megabytes(job: Callable[[], Size]) -> float:
    """Measured in a run of its own, as tracing slows Python down."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--file", default="20newsgroups/20newsgroups.jsonl.gz")
    arguments.add_argument("--repeats", type=int, default=3)
    options = arguments.parse_args()
    path = options.data / options.file
    jobs = {
        "jaxtext, defaults": partial(with_jaxtext, path),
        "jaxtext, keep_texts=False": partial(with_jaxtext, path, keep_texts=False),
        "jaxtext, phrases=True": partial(with_jaxtext, path, phrases=True),
        "CountVectorizer, defaults": partial(with_scikit_learn, path, None),
        "CountVectorizer, English stop words": partial(with_scikit_learn, path, "english"),
    }
    seconds = dict.fromkeys(jobs, float("inf"))
    sizes = {}
    for _ in range(options.repeats):
        for name, job in jobs.items():
            start = time.perf_counter()
            sizes[name] = job()
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    rows = [
        (name, seconds[name], peak_megabytes(job), *(f"{size:,}" for size in sizes[name]))
        for name, job in jobs.items()
    ]
    columns = ["Reader", f"Seconds, best of {options.repeats}", "Peak MB", "Tokens", "Words"]
    print(markdown(pd.DataFrame(rows, columns=columns), digits=3))


if __name__ == "__main__":
    main()
