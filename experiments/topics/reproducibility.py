"""The default fit beside its peers: CPU seconds, held-out perplexity, and overlap between fits.

Each fit has another seed and another nine tenths of the training documents, so that no method
scores by being deterministic. Each is saved as it ends, and a stopped run goes on from there.
"""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.benchmarks import corpora
from experiments.benchmarks.libraries import as_corpus, available
from experiments.common import markdown, parser
from experiments.topics.default_fits import LIBRARIES, fit_apart
from jaxtext.analysis.alignment import match_by_overlap


def overlap(fits: list[np.ndarray]) -> float:
    """The mean over all pairs of fits."""
    pairs = itertools.combinations([x / x.sum(1, keepdims=True).clip(1e-30) for x in fits], 2)
    return float(np.mean([match_by_overlap(*pair).overlap.mean() for pair in pairs]))


def unigram(train: jt.Corpus, test: jt.Corpus) -> float:
    counts = np.bincount(train.words, minlength=train.num_words) + 0.5
    return jt.perplexity(counts[None], test, alpha=1).value


def measure(name: str, num_topics: int, library: str, options) -> dict:
    folder: Path = options.out / "reproducibility"
    folder.mkdir(parents=True, exist_ok=True)
    corpora.prepare(name, options.data, folder)
    (train, test), fits = (folder / f"{name}-{part}.npz" for part in ("train", "test")), []
    for seed in options.seeds:
        if not (path := folder / f"{name}-{num_topics}-{library}-{seed}.npz").exists():
            kind, source = ("jaxtext", options.earlier) if library == "earlier" else (library, None)
            fit_apart(kind, train, num_topics, seed, path, source)
        fits.append(dict(np.load(path)))
    row = {"corpus": name, "K": num_topics, "library": library}
    row |= {"overlap": overlap([fit["topics"] for fit in fits])} if len(fits) > 1 else {}
    if "alpha" in fits[0]:
        train, test = as_corpus(np.load(train)), as_corpus(np.load(test))
        scores = [jt.perplexity(fit["topics"], test, alpha=fit["alpha"]).value for fit in fits]
        row |= {"perplexity": np.mean(scores), "unigram": unigram(train, test)}
    figures = [figure for figure, value in fits[0].items() if not value.ndim]
    return row | {figure: np.mean([fit[figure] for fit in fits]) for figure in figures}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpora", nargs="+", default=["kos", "ap", "20newsgroups", "nips"])
    arguments.add_argument("--topics", nargs="+", type=int, default=[20, 50])
    arguments.add_argument("--libraries", nargs="*", choices=LIBRARIES, default=list(LIBRARIES))
    arguments.add_argument("--earlier", type=Path, help="a checkout of an earlier release to add")
    # The defaults were chosen with other seeds, and on a part of the training documents.
    arguments.add_argument("--seeds", nargs="+", type=int, default=[10, 11])
    options = arguments.parse_args()
    libraries = [name for name in options.libraries if available(name.replace("NMF", "sklearn"))]
    libraries += ["earlier"] * bool(options.earlier)
    cases = itertools.product(options.corpora, options.topics, libraries)
    table = pd.DataFrame([measure(*case, options) for case in cases])
    print(markdown(table.astype(object).fillna(""), 4))


if __name__ == "__main__":
    main()
