"""Time ``transform`` and ``perplexity`` on new documents, beside tomotopy's ``infer``.

The texts are random words of held-out KOS documents. Both libraries use tomotopy's topics, all
cores and their defaults, and each time covers the whole call from Python strings, after a first
that compiles. The error is the mean total variation distance from a run of ours 50 times as long,
which up to 11 words is exact. With ``together=True``, tomotopy's rows depend on the batch.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.benchmarks import corpora
from experiments.benchmarks.libraries import ALPHA, BETA
from experiments.common import markdown, parser
from jaxtext.samplers.held_out import fixed_topics

NUM_TOPICS = 20
TEXTS_BY_LENGTH = {4: 20_000, 10: 2000, 30: 1000, 100: 500}
LARGE_VOCABULARY = 432_000
NUM_CHECKED, LONGER = 100, 50


def seconds(call: Callable[[], object]) -> float:
    """The best of as many calls as start within half a second."""
    times = []
    while sum(times) < 0.5:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def both_models(corpus: jt.Corpus, num_sweeps: int):
    """tomotopy's model, and a fit that holds the same topics."""
    import tomotopy

    peer = tomotopy.LDAModel(k=NUM_TOPICS, alpha=ALPHA, eta=BETA, seed=0)
    peer.optim_interval, spellings = 0, np.array(corpus.vocabulary, object)
    texts = [spellings[words].tolist() for words in np.split(corpus.words, corpus.offsets[1:-1])]
    for text in texts:
        peer.add_doc(text)
    peer.train(num_sweeps, workers=1)
    model = jt.LDA(NUM_TOPICS, alpha=ALPHA, beta=BETA, learn_priors=False)
    fit = model.fit(jt.Corpus.from_tokens(texts), num_chains=1, num_sweeps=2)
    topics = np.array([peer.get_topic_word_dist(topic) for topic in range(NUM_TOPICS)])
    columns = pd.Index(list(peer.used_vocabs)).get_indexer(fit.vocabulary)
    means = fit._run.means | {"topic_word": topics[None, :, columns]}
    return peer, replace(fit, _run=replace(fit._run, means=means))


def infer(peer, texts: list[str], together: bool = False) -> np.ndarray:
    documents = [peer.make_doc(text.split()) for text in texts]
    return np.array(peer.infer(documents, together=together)[0])


def rows_for(case: str, peer, fit: jt.LDAFit, texts: list[str]) -> list[tuple]:
    longer = {name: LONGER * vars(fixed_topics)[name] for name in ("_MIN_DRAWS", "_MIN_SWEEPS")}
    with patch.multiple(fixed_topics, **longer):
        truth = fit.transform(texts[:NUM_CHECKED])
    rows = []
    for library, name, call in (
        ("jaxtext", "transform", fit.transform),
        ("tomotopy", "infer", partial(infer, peer)),
        ("tomotopy", "infer, together=True", partial(infer, peer, together=True)),
    ):
        error = abs(call(texts[:NUM_CHECKED]) - truth).sum(1).mean() / 2
        rows.append((case, library, name, 1000 * seconds(partial(call, texts)), error))
    jt.perplexity(fit, texts[:NUM_CHECKED])
    scoring = seconds(partial(jt.perplexity, fit, texts))
    return [*rows, (case, "jaxtext", "perplexity", 1000 * scoring, "")]


def table(data: Path, scale: float = 1) -> pd.DataFrame:
    """A row for each size of text, library and call."""
    rng, rows = np.random.default_rng(0), []
    train, test = corpora.read("kos", data).split(0.2)
    peer, fit = both_models(train, max(int(100 * scale), 1))
    test = fit.corpus._encode(test)[0]
    for length, size in TEXTS_BY_LENGTH.items():
        docs = rng.choice(np.flatnonzero(test.lengths >= length), max(int(size * scale), 1))
        bags = (rng.permutation(fixed_topics.document_words(test, doc)) for doc in docs)
        texts = [" ".join(test.vocabulary[word] for word in bag[:length]) for bag in bags]
        rows += rows_for(f"{len(texts):,} of {length} words", peer, fit, texts)
    words = np.array([f"w{number}" for number in range(int(LARGE_VOCABULARY * scale))])
    peer, fit = both_models(jt.Corpus.from_tokens(np.array_split(words, 1000)), 1)
    case = f"1 of 4 words, in a vocabulary of {len(words):,}"
    rows += rows_for(case, peer, fit, [" ".join(words[:4])])
    return pd.DataFrame(rows, columns=["Texts", "Library", "Call", "Milliseconds", "Error"])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--scale", type=float, default=1, help="of every size, for a trial")
    options = arguments.parse_args()
    print(markdown(table(options.data, options.scale), digits=3))


if __name__ == "__main__":
    main()
