"""Whether coded_effects' intervals hold the true effect, and how much the topics narrow them.

A corpus's documents are the population. Each study resamples them, deals a covariate whose chance
depends on the true label, and takes the labels of a random sample as codes. The topics are fitted
once. The baseline is least squares on the coded sample alone, with robust errors.
"""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

import jaxtext as jt
from experiments.classical import news
from experiments.common import markdown, parser
from experiments.topics.embeddings import labelled
from jaxtext.analysis.topics import Chain

LEVEL = 0.9


def resampled(fit: jt.LDAFit, rows: np.ndarray, mixtures: np.ndarray, x: np.ndarray) -> jt.LDAFit:
    """The fit, as if these had been its documents, and those its mixtures."""
    size = len(rows)
    corpus = jt.Corpus(np.zeros(size, int), np.arange(size + 1), ["word"]).replace(
        covariates={"x": x}
    )
    chains = {
        number: Chain(own.topic_word, own.doc_topic[mixtures], own.topic_share)
        for number, own in fit._topics.chains.items()
    }
    study = replace(fit, corpus=corpus)
    vars(study)["_topics"] = replace(fit._topics, corpus=corpus, chains=chains, uses_vectors=False)
    return study


def sample_alone(values: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    groups = values[x == 1], values[x == 0]
    estimate = groups[0].mean(0) - groups[1].mean(0)
    stderr = np.sqrt(sum(stats.sem(own) ** 2 for own in groups))
    reach = stats.t.ppf((1 + LEVEL) / 2, len(x) - 2) * stderr
    return estimate - reach, estimate + reach


def studies(fit: jt.LDAFit, options) -> pd.DataFrame:
    rng, usable = np.random.default_rng(options.seed), np.flatnonzero(fit.corpus.lengths)
    numbers, names = pd.factorize(pd.Series(fit.corpus.labels).astype(str), sort=True)
    chances, shares = (
        rng.uniform(0.25, 0.75, len(names)),
        np.bincount(numbers[usable]) / len(usable),
    )
    truth = shares * chances / (shares @ chances) - shares * (1 - chances) / (1 - shares @ chances)
    found = []
    for seed in range(options.studies):
        rows = rng.choice(usable, len(usable))
        labels, x = numbers[rows], (rng.random(len(rows)) < chances[numbers[rows]]).astype(int)
        for topics, mixtures in ("good", rows), ("shuffled", rng.permutation(rows)):
            study = resampled(fit, rows, mixtures, x)
            sheet = jt.coding_sample(study, options.coded, seed=seed)
            sheet["code"] = names[labels[sheet["id"]]]
            table = jt.coded_effects(study, sheet, "x", level=LEVEL, cluster=False)
            found.append((topics, names.get_indexer(table["code"]), table["low"], table["high"]))
        present, values = found[-1][1], np.eye(len(names))[labels[sheet["id"]]]
        found.append(("sample alone", present, *sample_alone(values[:, present], x[sheet["id"]])))
    rows = [
        (topics, np.mean((low <= truth[own]) & (truth[own] <= high)), np.mean(high - low))
        for topics, own, low, high in found
    ]
    table = pd.DataFrame(rows, columns=["Topics", "Hold the truth", "Width"])
    return table.groupby("Topics", sort=False).mean().reset_index()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--studies", type=int, default=200)
    arguments.add_argument("--coded", type=int, default=400)
    arguments.add_argument("--size", type=int, default=6000, help="the most documents of a corpus")
    arguments.add_argument("--seed", type=int, default=0, help="the method was made on 1,000")
    arguments.add_argument(
        "--corpora", nargs="+", default=["bills", "bills with embeddings", "20 Newsgroups"]
    )
    options = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in options.corpora:
        if name.startswith("bills"):
            corpus = labelled(options, "bills")
            corpus = corpus.replace(embeddings=None) if name == "bills" else corpus
        else:
            corpus = news.read(options.data, name)[0]
            corpus = corpus[:: -(-len(corpus) // options.size)].prune(min_count=3)
        table = studies(jt.LDA(20).fit(corpus), options)
        print(f"## {name}, {len(corpus):,} documents\n\n{markdown(table, 3)}\n", flush=True)


if __name__ == "__main__":
    main()
