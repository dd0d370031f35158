"""Chapter 4 of the thesis: the simulation, Table 4.2, agreement with true subjects, and an update.

Every row is kept in the results folder, so a stopped run goes on where it was. Delete the folder
concept_graphs there to start again. Each length of run has its own folder within it.
"""

import json
import re
import warnings
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

import jaxtext as jt
from experiments import common
from experiments.graphs import wikispeedia
from experiments.graphs.simulation import (
    THESIS,
    Design,
    recovery_of_fit,
    recovery_of_start,
    simulate,
)

# The start was developed on seeds from 100 up, with a look at 5 to 7 of OTHER_DESIGNS.
SEEDS = range(5)
OTHER_DESIGNS = {
    "1-4-8, 16 edges": Design((1, 4, 8), 16, 1500, 150, 2000),
    "1-2-4-4, 15 edges": Design((1, 2, 4, 4), 15, 1500, 200, 1500),
    "1-2-3-3-2, 13 edges": Design((1, 2, 3, 3, 2), 13, 1000, 250),
    "1-3-4-2, 13 edges, topics from 0.1": Design(num_docs=1000, beta=0.1),
    "1-3-3, 8 edges, short": Design((1, 3, 3), 8, 1000, 50),
    "tree 1-3-6": Design((1, 3, 6), 9, 1000, 100),
    "tree 1-2-4-4, short": Design((1, 2, 4, 4), 10, 1500, 60),
    "1-3-5, 11 edges, long": Design((1, 3, 5), 11, 600, 500, 3000),
    "1-4-5, 13 edges, very short": Design((1, 4, 5), 13, 3000, 30),
    "tree 1-5, very short": Design((1, 5), 5, 1500, 30),
    "tree 1-2-3-4, long": Design((1, 2, 3, 4), 9, 1000, 400, 2000),
}
HELD_OUT_MODELS = {
    "unigram": jt.LDA(1, beta=0.1),
    "LDA, 51 topics": jt.LDA(51, learn_priors=True),
    "GraphLDA": jt.GraphLDA(**THESIS),
    **{f"hPAM, beta {beta}": jt.HPAM(beta=beta) for beta in (0.1, 0.01, 0.001)},
    **{
        f"hLDA, gamma {prior}, alpha {prior}": jt.HLDA(gamma=prior, alpha=prior, beta=0.1)
        for prior in (1, 0.1, 10)
    },
}


class Length(NamedTuple):
    """How long to run: the chains, and a share of each model's default sweeps; and the engine."""

    chains: int
    scale: float
    engine: str = "auto"

    def of(self, model):
        sweeps = 2 if getattr(model, "num_topics", 0) == 1 else model._default_sweeps * self.scale
        start = {"start": "random"} if isinstance(model, jt.LDA) else {}
        length = {"num_chains": self.chains, "num_sweeps": max(round(sweeps), 2)}
        return length | start | ({} if self.engine == "auto" else {"engine": self.engine})

    @property
    def folder(self):
        return f"chains-{self.chains}-scale-{self.scale:g}-{self.engine}"

    def fit(self, model, corpus, **options):
        return model.fit(corpus, **self.of(model), **options)


def recover(length, design, seed, num_labelled, **costs):
    truth = simulate(design, seed)
    model, corpus = jt.GraphLDA(len(design.layers), **costs), truth.labelled(num_labelled)
    if length.scale:
        row = recovery_of_fit(truth, length.fit(model, corpus, seed=seed))
    else:
        row = recovery_of_start(truth, model, corpus, seed)
    sizes = pd.Series([edge for path in truth.paths for edge in pairwise(path)])
    return row | {"true edges with 5 documents": int((sizes.value_counts() >= 5).sum())}


def held_out(length, corpus, model):
    """Log likelihood per token of a fifth of the articles."""
    train, test = corpus.replace(labels=None).split(0.2, seed=0)
    fit = length.fit(model, train)
    row = {"sweeps": fit.num_sweeps, "topics": len(fit.topic_word)}
    for method in "empirical", "left-to-right", "exact", "completion":
        if method in fit._perplexity_methods:
            score = jt.perplexity(fit, test, method=method)
            row[method] = score.log_likelihood / score.num_scored
            row["stderr"] = score.stderr / score.value
    return row


def agreement(corpus, tops, ends):
    """Adjusted mutual information, which is 0 by chance however many nodes there are."""
    return {
        "top nodes": len(set(tops)),
        "AMI, subject": adjusted_mutual_info_score(wikispeedia.subjects(corpus), tops),
        "last nodes": len(set(ends)),
        "AMI, category": adjusted_mutual_info_score(corpus.labels, ends),
        "purity": pd.crosstab(np.array(ends), np.array(corpus.labels)).max(axis=1).sum()
        / len(corpus),
    }


def our_agreement(length, corpus, model, picture=None):
    fit = length.fit(model, corpus.replace(labels=None))
    if picture:
        jt.plot_graph(fit).figure.savefig(picture, dpi=90)
        fit.save(picture.with_suffix(".jaxtext"), overwrite=True)
    paths = fit.paths()
    return agreement(corpus, [(*path, 0)[1] for path in paths["path"]], list(paths["node"]))


def flat_agreement(length, corpus):
    """Each article's largest topic, of as many as there are subjects, then of 25."""
    fits = (length.fit(jt.LDA(size, learn_priors=False), corpus) for size in (4, 25))
    return agreement(corpus, *(fit.doc_topic.argmax(1) for fit in fits))


def peer_agreement(length, corpus):
    import tomotopy

    # tomotopy drops empty documents.
    ours, corpus = jt.HLDA(), corpus[corpus.lengths > 0]
    model = tomotopy.HLDAModel(depth=3, alpha=ours.alpha, eta=ours.beta, gamma=ours.gamma, seed=0)
    model.optim_interval = 0
    wikispeedia.in_tomotopy(model, corpus).train(length.of(ours)["num_sweeps"], workers=1)
    # In tomotopy 0.14 the public Document.paths raises an AttributeError.
    paths = np.array([doc._path for doc in model.docs])
    return agreement(corpus, paths[:, 1], paths[:, 2])


def update(length, corpus, hidden, picture):
    """Fit the categories of three subjects; add the fourth and a tenth of the rest, unlabelled."""
    is_hidden = wikispeedia.subjects(corpus) == hidden
    later = is_hidden | (np.random.default_rng(0).random(len(corpus)) < 0.1)
    before = length.fit(jt.GraphLDA(separator="/", **THESIS), corpus[~later])
    after = before.update(corpus[later].replace(labels=None), **length.of(before.model))
    jt.plot_graph(after).figure.savefig(picture, dpi=90)
    after.save(picture.with_suffix(".jaxtext"), overwrite=True)
    old, new = after.paths()[: len(before.corpus)], after.paths()[len(before.corpus) :]
    on_new_node = np.array([max(path) >= len(before.graph) for path in new["path"]])
    known = ~is_hidden[later]
    return {
        "new nodes": len(after.graph) - len(before.graph),
        "hidden articles": int((~known).sum()),
        "hidden, on a new node": int(on_new_node[~known].sum()),
        "other articles": int(known.sum()),
        "other, on a new node": int(on_new_node[known].sum()),
        "other, in their category": int((new["name"] == np.array(corpus.labels)[later]).sum()),
        "old paths changed": int((old["path"] != before.paths()["path"]).sum()),
    }


def tables(length, data, folder):
    """For each table, each row's labels and the function that computes the rest."""
    articles = cache(lambda: wikispeedia.read(data))

    def on_articles(function, *arguments):
        return lambda: function(length, articles(), *arguments)

    return {
        "simulation": [
            (
                {"labelled": count, "seed": seed},
                partial(recover, length, Design(), seed, count, **THESIS),
            )
            for seed in SEEDS
            for count in (0, 250, 4000)
        ],
        "agreement": [
            (
                {"model": "one node"},
                on_articles(lambda _, c: agreement(c, [0] * len(c), [0] * len(c))),
            ),
            (
                {"model": "GraphLDA"},
                on_articles(our_agreement, jt.GraphLDA(**THESIS), folder / "graph.png"),
            ),
            ({"model": "hLDA"}, on_articles(our_agreement, jt.HLDA())),
            ({"model": "hPAM"}, on_articles(our_agreement, jt.HPAM())),
            ({"model": "tomotopy hLDA"}, on_articles(peer_agreement)),
            ({"model": "LDA, 4 and 25 topics"}, on_articles(flat_agreement)),
        ],
        "update": [
            ({"hidden": subject}, on_articles(update, subject, folder / f"update-{subject}.png"))
            for subject in ("IT", "Mathematics")
        ],
        "held-out": [
            ({"model": name}, on_articles(held_out, model))
            for name, model in HELD_OUT_MODELS.items()
        ],
        "other-graphs": [
            (
                {"graph": name, "documents": design.num_docs, "seed": seed},
                partial(recover, length, design, seed, 0),
            )
            for name, design in ({"the thesis's": Design()} | OTHER_DESIGNS).items()
            for seed in (10, 11)
        ],
    }


def main():
    parser = common.parser(__doc__)
    parser.add_argument("tables", nargs="*", help="Which tables to make; by default all.")
    parser.add_argument("--chains", type=int, default=2)
    scale = "Share of the default sweeps. With 0, simulations score the start alone."
    parser.add_argument("--scale", type=float, default=1, help=scale)
    parser.add_argument("--rows", default="", help="Only rows whose labels match this pattern.")
    parser.add_argument("--engine", default="auto")
    arguments = parser.parse_args()
    length = Length(arguments.chains, arguments.scale, arguments.engine)
    folder = arguments.out / "concept_graphs" / length.folder
    folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    jobs = tables(length, arguments.data, folder)
    if unknown := set(arguments.tables) - set(jobs):
        parser.error(f"There is no table {unknown.pop()}: choose among {', '.join(jobs)}.")
    for name in arguments.tables or jobs:
        rows = []
        for labels, compute in jobs[name]:
            file = folder / f"{name} {' '.join(map(str, labels.values()))}.json"
            if not re.search(arguments.rows, file.stem):
                continue
            if not file.exists():
                file.write_text(json.dumps(compute()))
            rows.append(labels | json.loads(file.read_text()))
        table = pd.DataFrame(rows)
        print(f"\n## {name}\n\n{common.markdown(table)}", flush=True)
        if "seed" in table:
            means = table.drop(columns="seed").groupby(table.columns[0], as_index=False).mean()
            print(f"\nMeans:\n\n{common.markdown(means)}", flush=True)


if __name__ == "__main__":
    main()
