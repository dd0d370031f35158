"""How many topics survive a fifth more documents: by update, and by a fit from scratch.

A fit from scratch is matched to the old topics as well as can be, while an update is held to its
numbers. Perplexity is on a tenth of the new documents, held out, in the words that all fits know.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.common import markdown, parser

KEPT = 0.7


def bag(path: str, data: Path) -> tuple[jt.Corpus, jt.Corpus]:
    """A random sixth is new."""
    return jt.read_corpus(data / path).split(1 / 6)


def nips(data: Path) -> tuple[jt.Corpus, jt.Corpus]:
    """The papers of 1998 and 1999 are new, with words of their own."""
    papers = pd.read_json(data / "nips" / "nips.jsonl.gz", lines=True)
    read = partial(jt.Corpus.from_dataframe, text="text", ids="id", time="year")
    return read(papers[papers["year"] < 1998]), read(papers[papers["year"] >= 1998])


# The default number of sweeps was chosen on AP.
CORPORA = {
    "kos": partial(bag, "kos/docword.kos.txt.gz"),
    "nips": nips,
    "ap": partial(bag, "ap/ap.dat"),
}


def timed(function: Callable[[], jt.LDAFit]) -> tuple[jt.LDAFit, float]:
    began = time.process_time()
    return function(), time.process_time() - began


def compare(old: jt.Corpus, new: jt.Corpus, sweeps: int | None, seed: int) -> list[dict]:
    new, held_out = new.split(0.1)
    held_out, model = old._encode(held_out)[0], jt.LDA(20)
    words = np.array(held_out.vocabulary)[held_out.words]
    tokens = np.split(words, held_out.offsets[1:-1])
    first, seconds = timed(partial(model.fit, old, num_sweeps=sweeps, seed=seed))
    fits = {"old fit": (first, seconds)}
    fits["update"] = timed(partial(first.update, new, num_sweeps=sweeps, seed=seed))
    grown = fits["update"][0].corpus
    fits["from scratch"] = timed(partial(model.fit, grown, num_sweeps=sweeps, seed=seed + 1))
    rows = []
    for method, (fit, seconds) in fits.items():
        overlap = (fit.changes() if method == "update" else first.align(fit))["overlap"]
        rows.append(
            {
                "method": method,
                "documents": len(fit.corpus),
                "words": fit.corpus.num_words,
                f"overlap {KEPT} or more": (overlap >= KEPT).sum(),
                "lowest": overlap.min(),
                "median": overlap.median(),
                "perplexity": jt.perplexity(fit, tokens).value,
                "CPU s": round(seconds),
            }
        )
    return rows


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpora", nargs="+", choices=CORPORA, default=["kos"])
    arguments.add_argument("--sweeps", type=int, help="for every fit, instead of its default")
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    table = pd.DataFrame(
        {"corpus": name, **row}
        for name in options.corpora
        for row in compare(*CORPORA[name](options.data), options.sweeps, options.seed)
    )
    options.out.mkdir(parents=True, exist_ok=True)
    table.to_csv(options.out / "update.csv", index=False)
    print(markdown(table))


if __name__ == "__main__":
    main()
