"""How far the topics of other seeds overlap: the default fit, a random start, tomotopy and gensim.

Each figure is saved as it comes, so a stopped run goes on, and several can share out the cases.
Run with ``NUMBA_NUM_THREADS=1``, so that CPU seconds compare like with like.
"""

import itertools
import json
import multiprocessing
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.benchmarks import corpora
from experiments.benchmarks.libraries import ALPHA, BETA, as_corpus, in_our_order, token_lists
from experiments.common import markdown, parser
from jaxtext.inference.alignment import match_by_overlap


def overlap(fits: list[np.ndarray]) -> float:
    """The mean over all pairs of fits."""
    pairs = itertools.combinations(fits, 2)
    return float(np.mean([match_by_overlap(*pair).overlap.mean() for pair in pairs]))


def timed(function, *arguments, **options):
    began = time.process_time()
    return function(*arguments, **options), time.process_time() - began


def default_fit(arrays, num_topics: int, options, allowed: float):
    corpus, model = as_corpus(arrays), jt.LDA(num_topics)
    fits, seconds = zip(
        *(timed(model.fit, corpus, seed=seed) for seed in options.seeds), strict=True
    )
    figures = {
        "seconds": np.mean(seconds),
        "sweeps": np.mean([fit.num_sweeps for fit in fits]),
        "stability": np.mean([fit.topics()["stability"].mean() for fit in fits]),
    }
    return [fit.topic_word for fit in fits], figures


def random_start(arrays, num_topics: int, options, allowed: float):
    """The four chains of one fit share nothing, so they stand for four seeds."""
    fit, seconds = timed(jt.LDA(num_topics).fit, as_corpus(arrays), num_sweeps=options.sweeps)
    chains = [fit.chain(number).topic_word for number in range(fit.num_chains)]
    return chains, {"seconds": seconds, "sweeps": options.sweeps}


def with_tomotopy(arrays, num_topics: int, options, allowed: float):
    import tomotopy

    topics, sweeps, documents = [], [], token_lists(arrays)
    for seed in options.seeds:
        model = tomotopy.LDAModel(k=num_topics, alpha=ALPHA, eta=BETA, seed=seed)
        model.optim_interval = 0
        for document in filter(None, documents):
            model.add_doc(document)
        began = time.process_time()
        while time.process_time() - began < allowed:
            model.train(10, workers=1)
        rows = list(map(model.get_topic_word_dist, range(num_topics)))
        topics.append(in_our_order(rows, model.used_vocabs, arrays))
        sweeps.append(model.global_step)
    return topics, {"seconds": allowed, "sweeps": np.mean(sweeps)}


def ensemble(path: str, num_topics: int, seed: int):
    from gensim.matutils import Sparse2Corpus
    from gensim.models import EnsembleLda

    corpus = as_corpus(np.load(path))
    bags, words = list(Sparse2Corpus(corpus.counts().T)), dict(enumerate(corpus.vocabulary))
    settings = {"num_topics": num_topics, "num_models": 8, "passes": 2, "random_state": seed}
    # Its default class would start processes, whose time is not counted here.
    settings["topic_model_class"] = "lda"
    model, seconds = timed(EnsembleLda, corpus=bags, id2word=words, **settings)
    return model.get_topics(), seconds


def with_gensim(arrays, num_topics: int, options, allowed: float):
    """It keeps only the topics that recur, so its overlap is of fewer, and it may have none."""
    results = []
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for seed in options.seeds:
            job = pool.apply_async(ensemble, (arrays.fid.name, num_topics, seed))
            try:
                results.append(job.get(options.gensim_seconds))
            except multiprocessing.TimeoutError:
                return [], {}
    topics, seconds = zip(*results, strict=True)
    figures = {"seconds": np.mean(seconds), "topics": np.mean([len(found) for found in topics])}
    return list(topics) if all(map(len, topics)) else [], figures


METHODS = {
    "default": default_fit,
    "random": random_start,
    "tomotopy": with_tomotopy,
    "gensim": with_gensim,
}


def measure(name: str, num_topics: int, method: str, options) -> dict:
    folder: Path = options.out / "reproducibility"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{num_topics}-{method}.json"
    if not path.exists():
        corpora.prepare(name, options.data, folder)
        train, test = (np.load(folder / f"{name}-{part}.npz") for part in ("train", "test"))
        ours = {} if method != "tomotopy" else measure(name, num_topics, "default", options)
        fits, figures = METHODS[method](train, num_topics, options, ours.get("seconds", 0))
        if fits:
            scores = [jt.perplexity(fit, as_corpus(test), alpha=ALPHA).value for fit in fits]
            figures |= {"overlap": overlap(fits), "perplexity": np.mean(scores)}
        path.write_text(json.dumps({name: float(value) for name, value in figures.items()}))
    return {"corpus": name, "K": num_topics, "method": method} | json.loads(path.read_text())


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpora", nargs="+", default=["kos", "ap", "nips", "20newsgroups"])
    arguments.add_argument("--topics", nargs="+", type=int, default=[20, 50])
    arguments.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    # The pooled start was designed on seeds 0 and 1.
    arguments.add_argument("--seeds", nargs="+", type=int, default=[2, 3, 4])
    arguments.add_argument("--sweeps", type=int, default=1000, help="of the random start")
    arguments.add_argument("--gensim-seconds", type=float, default=600)
    options = arguments.parse_args()
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    # Compile before anything is timed.
    jt.LDA(2).fit(corpora.generated(1000), num_sweeps=2, start="pooled")
    methods = [name for name in options.methods if name in ("default", "random") or find_spec(name)]
    cases = itertools.product(options.corpora, options.topics, methods)
    table = pd.DataFrame([measure(*case, options) for case in cases])
    if "tomotopy" in methods:
        peer = table["overlap"].where(table["method"] == "tomotopy")
        peer = peer.groupby([table["corpus"], table["K"]]).transform("max")
        table["gap closed"] = (table["overlap"] - peer) / (1 - peer)
    print(markdown(table.astype(object).fillna(""), 4))


if __name__ == "__main__":
    main()
