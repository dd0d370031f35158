"""One hLDA chain of one library in a process of its own, timed from before the process starts.

``grow`` starts the process, which imports the library, reads the corpus and samples.
"""

import json
import os
import pickle
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from experiments.benchmarks.libraries import as_corpus, token_lists

Tree = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Documents x depths of nodes, then the node and the word of each token."""


@dataclass(frozen=True)
class Case:
    """``settings`` are those of ``jt.HLDA``. The tree is taken after each number of ``sweeps``."""

    library: str
    corpus: str
    settings: dict
    sweeps: tuple[int, ...]
    seed: int = 0
    threads: int = len(os.sched_getaffinity(0))


def with_jaxtext(case: Case, arrays) -> Iterator[Callable[[], Tree]]:
    import jaxtext as jt

    corpus, (num_sweeps,) = as_corpus(arrays), case.sweeps
    options = {"num_chains": 1, "num_sweeps": num_sweeps, "seed": case.seed, "progress": False}
    state = jt.HLDA(**case.settings).fit(corpus, **options)._run.state

    def tree() -> Tree:
        paths, words = state["paths"][0], corpus.words[np.lexsort((corpus.words, corpus.docs))]
        return paths, paths[corpus.docs, state["levels"][0]], words

    yield tree


def with_tomotopy(case: Case, arrays) -> Iterator[Callable[[], Tree]]:
    import tomotopy

    depth, alpha, beta, gamma = map(case.settings.get, ("depth", "alpha", "beta", "gamma"))
    model = tomotopy.HLDAModel(depth=depth, alpha=alpha, eta=beta, gamma=gamma, seed=case.seed)
    model.optim_interval = 0
    for document in token_lists(arrays):
        model.add_doc(document)

    def tree() -> Tree:
        ours = np.array([int(word[1:]) for word in model.vocabs])
        # In tomotopy 0.14 the public Document.paths raises an AttributeError.
        paths = np.array([doc._path for doc in model.docs])
        nodes = np.concatenate([doc.topics for doc in model.docs])
        return paths, nodes, ours[np.concatenate([doc.words for doc in model.docs])]

    for num_sweeps in np.diff([0, *case.sweeps]).tolist():
        model.train(num_sweeps, workers=case.threads)
        yield tree


LIBRARIES = {"tomotopy": with_tomotopy, "jaxtext": with_jaxtext}


def run_here(case: Case, began: float) -> Iterator[tuple[float, Tree]]:
    """The clock stops while a tree is copied out."""
    warnings.simplefilter("ignore")
    for copy in LIBRARIES[case.library](case, np.load(case.corpus)):
        stopped = time.time()
        yield stopped - began, copy()
        began += time.time() - stopped


def grow(case: Case) -> list[tuple[float, Tree]]:
    """The seconds to each tree, and the tree."""
    output = Path(case.corpus).with_name("trees.pickle")
    command = [sys.executable, "-m", __spec__.name, json.dumps(asdict(case)), output]
    environment = os.environ | {"NUMBA_NUM_THREADS": str(case.threads)}
    subprocess.run([*command, repr(time.time())], env=environment, check=True)
    return pickle.loads(output.read_bytes())


if __name__ == "__main__":
    found = list(run_here(Case(**json.loads(sys.argv[1])), float(sys.argv[3])))
    Path(sys.argv[2]).write_bytes(pickle.dumps(found))
