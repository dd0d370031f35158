"""One fit with a library's usual settings, on one thread and in a process of its own.

Only the fit is timed. The Gibbs samplers of other libraries report their last draw, so they run on
afterwards, untimed, and their draws are averaged as ours are.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from experiments.benchmarks.libraries import (
    as_corpus,
    in_our_order,
    mallet,
    mallet_corpus,
    token_lists,
)

SWEEPS, DRAWS, THIN = 1000, 20, 10
ONE_THREAD = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def with_jaxtext(arrays, num_topics: int, seed: int) -> dict:
    import jaxtext as jt

    corpus, model = as_corpus(arrays), jt.LDA(num_topics)
    with warnings.catch_warnings(action="ignore"):  # Loads the compiled loops.
        model.fit(corpus[:20], seed=seed, num_sweeps=10, start="pooled")
    with warnings.catch_warnings(record=True, action="always") as caught:
        began = cpu_seconds()
        fit = model.fit(corpus, seed=seed)
        seconds = cpu_seconds() - began
    return {
        "topics": fit.topic_word,
        "alpha": fit.alpha,
        "seconds": seconds,
        "sweeps": fit.num_sweeps,
        "stability": fit.topics()["stability"].mean(),
        "converged": not any(w.category is jt.ConvergenceWarning for w in caught),
    }


def with_tomotopy(arrays, num_topics: int, seed: int) -> dict:
    import tomotopy

    model = tomotopy.LDAModel(k=num_topics, seed=seed)
    for document in filter(None, token_lists(arrays)):
        model.add_doc(document)
    began = cpu_seconds()
    model.train(SWEEPS, workers=1)
    seconds, total = cpu_seconds() - began, 0
    for _ in range(DRAWS):
        model.train(THIN, workers=1)
        total += np.array([model.get_topic_word_dist(k) for k in range(num_topics)])
    topics = in_our_order(total, model.used_vocabs, arrays)
    return {"topics": topics, "alpha": model.alpha, "seconds": seconds, "sweeps": SWEEPS}


def with_mallet(arrays, num_topics: int, seed: int) -> dict:
    """With ``--optimize-interval 10``, which is off by default and which its manual advises."""
    import pandas as pd

    with tempfile.TemporaryDirectory() as name:
        folder = mallet_corpus(Path(name), arrays)
        train = partial(
            mallet, folder, "train-topics", random_seed=seed + 1, show_topics_interval=0
        )
        first = {"input": "corpus", "num_topics": num_topics, "optimize_interval": 10}
        began = cpu_seconds()
        train(**first, num_iterations=SWEEPS, output_model="model")
        seconds = cpu_seconds() - began
        states = {"output_state": "z", "output_state_interval": THIN}
        train(input_model="model", num_iterations=DRAWS * THIN, **states)
        topics = np.zeros((num_topics, arrays["num_words"]))
        for state in folder.glob("z.*"):
            read = {"sep": " ", "header": None, "compression": "gzip"}
            alpha, beta = (
                pd.read_csv(state, **read, skiprows=row, nrows=1).iloc[0, 2:].dropna()
                for row in (1, 2)
            )
            tokens = pd.read_csv(state, **read, skiprows=3, usecols=[4, 5], dtype={4: "category"})
            words = tokens[4].cat.categories.str[1:].astype(int)[tokens[4].cat.codes]
            counts = np.full(topics.shape, float(beta.iloc[0]))
            np.add.at(counts, (tokens[5], words), 1)
            topics += counts / counts.sum(1, keepdims=True)
    return {"topics": topics, "alpha": alpha.to_numpy(float), "seconds": seconds, "sweeps": SWEEPS}


def with_nmf(arrays, num_topics: int, seed: int) -> dict:
    """scikit-learn's recipe for topics, on tf-idf. They are no probabilities, so have no alpha."""
    from sklearn.decomposition import NMF
    from sklearn.feature_extraction.text import TfidfTransformer

    counts, began = as_corpus(arrays).counts(), cpu_seconds()
    with warnings.catch_warnings(action="ignore"):
        model = NMF(num_topics, random_state=seed).fit(TfidfTransformer().fit_transform(counts))
    return {"topics": model.components_, "seconds": cpu_seconds() - began}


LIBRARIES = {
    "jaxtext": with_jaxtext,
    "tomotopy": with_tomotopy,
    "MALLET": with_mallet,
    "NMF": with_nmf,
}


def nine_tenths(arrays, seed: int) -> dict:
    lengths = np.diff(arrays["offsets"])
    kept = np.random.default_rng([seed, 9]).permutation(len(lengths)) < 0.9 * len(lengths)
    words, offsets = arrays["words"][kept.repeat(lengths)], np.append(0, lengths[kept].cumsum())
    return {"words": words, "offsets": offsets, "num_words": int(arrays["num_words"])}


def fit_apart(
    library: str, corpus: Path, num_topics: int, seed: int, out: Path, source: Path | None = None
) -> None:
    """Fit nine tenths of a corpus, chosen by the seed. ``source`` is another jaxtext checkout."""
    given = [library, str(corpus), num_topics, seed, str(out), source and str(source)]
    command = [sys.executable, "-m", __spec__.name, json.dumps(given)]
    subprocess.run(command, env=os.environ | ONE_THREAD, check=True)


if __name__ == "__main__":
    library, corpus, num_topics, seed, out, source = json.loads(sys.argv[1])
    sys.path[:0] = [source] if source else []
    np.savez(out, **LIBRARIES[library](nine_tenths(np.load(corpus), seed), num_topics, seed))
