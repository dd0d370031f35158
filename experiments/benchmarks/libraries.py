"""One fit of one library in a process of its own, so that time and memory are its alone.

Every library gets a random start, and alpha = 0.1 and beta = 0.01, held fixed.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

ALPHA, BETA = 0.1, 0.01
Fit = Callable[[int], Callable[[], np.ndarray]]
"""Runs that many sweeps from the start. Its result gives the last draw's topics x words."""


@dataclass(frozen=True)
class Case:
    """What to run. With two lengths in ``sweeps``, the rate is that of the sweeps between them."""

    library: str
    corpus: str
    num_topics: int
    sweeps: tuple[int, ...]
    num_chains: int = 1
    authors: bool = False
    threads: int = len(os.sched_getaffinity(0))
    seed: int = 0
    options: dict = field(default_factory=dict)
    topics_file: str | None = None


def as_corpus(arrays, authors: bool = False):
    import jaxtext as jt

    vocabulary = tuple(f"w{n}" for n in range(arrays["num_words"]))
    bylines = arrays["authors"].tolist() if authors else None
    return jt.Corpus(arrays["words"], arrays["offsets"], vocabulary, authors=bylines)


def token_lists(arrays) -> list[list[str]]:
    names = np.array([f"w{n}" for n in range(arrays["num_words"])], object)
    return [doc.tolist() for doc in np.split(names[arrays["words"]], arrays["offsets"][1:-1])]


def in_our_order(topic_word, vocabulary, arrays) -> np.ndarray:
    """A word that the library never saw gets the topic's smallest probability."""
    topic_word = np.asarray(topic_word)
    ordered = np.repeat(topic_word.min(1, keepdims=True), arrays["num_words"], 1)
    ordered[:, [int(word[1:]) for word in vocabulary]] = topic_word
    return ordered


def with_jaxtext(case: Case, arrays) -> Fit:
    import warnings

    import jaxtext as jt

    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    corpus = as_corpus(arrays, case.authors)
    model = (jt.AuthorTopic if case.authors else jt.LDA)(case.num_topics, alpha=ALPHA, beta=BETA)

    def fit(num_sweeps: int):
        # Every tenth sweep is recorded, as in a default fit.
        options = {"num_chains": case.num_chains, "seed": case.seed, "thin": 10, "start": "random"}
        options |= case.options
        state = model.fit(corpus, num_sweeps=num_sweeps, progress=False, **options)._run.state
        return lambda: model._topic_word_given(corpus, {k: x[0] for k, x in state.items()})

    return fit


def with_tomotopy(case: Case, arrays) -> Fit:
    import tomotopy

    documents = token_lists(arrays)

    def fit(num_sweeps: int):
        model = tomotopy.LDAModel(k=case.num_topics, alpha=ALPHA, eta=BETA, seed=case.seed)
        model.optim_interval = 0
        for document in filter(None, documents):
            model.add_doc(document)
        model.train(num_sweeps, workers=case.threads)
        rows = map(model.get_topic_word_dist, range(case.num_topics))
        return lambda: in_our_order(list(rows), model.used_vocabs, arrays)

    return fit


def with_topica(sampler: str, case: Case, arrays) -> Fit:
    import topica

    corpus, size = topica.Corpus.from_documents(token_lists(arrays)), case.num_topics

    def fit(num_sweeps: int):
        if case.authors:
            model = topica.AuthorTopic(size, alpha=ALPHA, beta=BETA, seed=case.seed)
            bylines = [names.split(";") for names in arrays["authors"].tolist()]
            model.fit(corpus, bylines, iters=num_sweeps, progress=False)
        else:
            model = topica.LDA(
                size,
                alpha_sum=ALPHA * size,
                beta=BETA,
                optimize_interval=0,
                seed=case.seed,
                num_threads=case.threads,
                sampler=sampler,
            )
            last_draw = {"num_samples": 1, "sample_interval": 1, "keep_theta_draws": False}
            model.fit(corpus, iters=num_sweeps, progress=False, check_every=0, **last_draw)
        return lambda: in_our_order(model.topic_word, model.vocabulary, arrays)

    return fit


def mallet(folder: Path, command: str, **flags: object) -> None:
    words = [x for name, value in flags.items() for x in (f"--{name}".replace("_", "-"), value)]
    run = ["mallet", command, *map(str, words)]
    subprocess.run(run, cwd=folder, check=True, capture_output=True)


def mallet_corpus(folder: Path, arrays) -> Path:
    """The folder, with the documents imported as its file ``corpus``."""
    lines = (f"{n} x {' '.join(doc)}\n" for n, doc in enumerate(token_lists(arrays)))
    (folder / "text").write_text("".join(lines))
    flags = {"keep_sequence": True, "token_regex": r"\w+"}
    mallet(folder, "import-file", input="text", output="corpus", **flags)
    return folder


def with_mallet(case: Case, arrays) -> Fit:
    folder = tempfile.TemporaryDirectory()
    mallet_corpus(Path(folder.name), arrays)

    def topics() -> np.ndarray:
        counts = np.full((case.num_topics, arrays["num_words"]), BETA)
        for line in Path(folder.name, "counts").read_text().splitlines():
            _, word, *pairs = line.split()
            for topic, count in (map(int, pair.split(":")) for pair in pairs):
                counts[topic, int(word[1:])] += count
        return counts

    def fit(num_sweeps: int):
        mallet(
            Path(folder.name),
            "train-topics",
            input="corpus",
            num_topics=case.num_topics,
            alpha=ALPHA * case.num_topics,
            beta=BETA,
            num_iterations=num_sweeps,
            num_threads=case.threads,
            random_seed=case.seed + 1,
            show_topics_interval=0,
            word_topic_counts_file="counts",
        )
        return topics

    return fit


LIBRARIES = {
    "jaxtext": with_jaxtext,
    "tomotopy": with_tomotopy,
    "topica sparse": partial(with_topica, "sparse"),
    "topica warp": partial(with_topica, "warp"),
    "MALLET": with_mallet,
}


def available(library: str) -> bool:
    from importlib.util import find_spec

    return bool(shutil.which("mallet") if library == "MALLET" else find_spec(library.split()[0]))


def run_here(case: Case) -> dict[str, float]:
    arrays = np.load(case.corpus)
    fit, figures = LIBRARIES[case.library](case, arrays), {}

    def seconds(num_sweeps: int) -> float:
        began = time.perf_counter()
        topics = fit(num_sweeps)
        elapsed = time.perf_counter() - began
        if case.topics_file:
            np.save(case.topics_file, topics())
        return elapsed

    first = seconds(case.sweeps[0])
    if len(case.sweeps) > 1:
        # Only jaxtext compiles, on its first call.
        short = seconds(case.sweeps[0]) if case.library == "jaxtext" else first
        tokens = case.num_chains * int(arrays["offsets"][-1]) * (case.sweeps[1] - case.sweeps[0])
        figures = {"rate": tokens / (seconds(case.sweeps[1]) - short), "compile": first - short}
    # This process's own high-water mark: ru_maxrss would include its parent's.
    own = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return figures | {"peak": 1024 * (children if case.library == "MALLET" else own)}


def measure(case: Case) -> dict[str, float]:
    """Tokens a second, seconds compiling, peak bytes, and the process's seconds on the clock."""
    command = [sys.executable, "-m", __spec__.name, json.dumps(asdict(case))]
    environment = os.environ | {"NUMBA_NUM_THREADS": str(case.threads)}
    began = time.perf_counter()
    output = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output.splitlines()[-1]) | {"wall": time.perf_counter() - began}


if __name__ == "__main__":
    print(json.dumps(run_here(Case(**json.loads(sys.argv[1])))))
