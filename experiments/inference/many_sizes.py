"""Fit corpora of many sizes in one process, and show its memory and mappings. Linux only."""

import math
import os
from pathlib import Path

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.common import markdown, parser
from jaxtext.ops import backend

NUM_ROWS = 10


def corpus_of(number: int) -> jt.Corpus:
    """Each number gives another count of documents, of tokens and of words."""
    counts = np.random.default_rng(number).poisson(0.3, (20 + number, 30 + number))
    return jt.Corpus.from_counts(counts, authors=[[f"a{doc % 5}"] for doc in range(len(counts))])


def footprint() -> tuple[float, int]:
    """Resident megabytes, and memory mappings."""
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    mappings = Path("/proc/self/maps").read_bytes().count(b"\n")
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, mappings


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--fits", type=int, default=300)
    arguments.add_argument("--engine", choices=["numba", "jax"], default="jax")
    arguments.add_argument("--max-programs", type=int, default=backend.MAX_PROGRAMS)
    options = arguments.parse_args()
    backend.MAX_PROGRAMS, step = options.max_programs, math.ceil(options.fits / NUM_ROWS)
    seen = []
    for number in range(options.fits):
        jt.LDA(4).fit(corpus_of(number), num_chains=1, num_sweeps=2, engine=options.engine)
        seen.append((number + 1, *footprint()))
    table = pd.DataFrame(seen, columns=["Fits", "Most MB", "Most mappings"])
    print(markdown(table.groupby(table.index // step).max()))


if __name__ == "__main__":
    main()
