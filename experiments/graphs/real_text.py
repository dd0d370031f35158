"""GraphLDA's defaults on real text: true categories, held-out words, seeds and hidden categories.

Each model is fitted to four fifths of a corpus, without labels. Every row is kept in the results
folder, so a stopped run goes on where it was. Delete the folder real_text there to start again.
"""

import gzip
import json
import re
import time
import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import special
from scipy.cluster.hierarchy import fcluster, linkage

import jaxtext as jt
from experiments import common
from experiments.graphs import hidden, wikispeedia
from experiments.graphs.concept_graphs import Length, agreement, peer_agreement
from jaxtext.models.graphs.base import match_slots
from jaxtext.models.graphs.start.clusters import embed


def newsgroups(data):
    """The test posts, as the defaults were chosen on training ones. "rec.autos" is "rec/autos"."""
    with gzip.open(data / "20newsgroups" / "20newsgroups.jsonl.gz", "rt") as file:
        posts = [post for post in map(json.loads, file) if post["split"] == "test"]
    labels = [post["label"].replace(".", "/", 1) for post in posts]
    return jt.Corpus.from_texts([post["text"] for post in posts], labels=labels)


CORPORA = {"science": wikispeedia.read, "wikispeedia": wikispeedia.read_all, "news": newsgroups}


def per_token(fit, test, method):
    score = jt.perplexity(fit.chain(fit.best_chain), test, method=method)
    return score.log_likelihood / score.num_scored


def of_paths(train, fit):
    paths = fit.paths()
    row = agreement(train, [(*path, 0)[1] for path in paths["path"]], list(paths["node"]))
    parents = fit.topics()["parents"].map(len)
    return row | {"most parents": int(parents.max()), "with several": int((parents > 1).sum())}


def second_parents(fit, subjects):
    """Last nodes of which two subjects each have a third of the articles, and their parents.

    A parent stands for its commonest subject. It is right if that is one of its child's.
    """
    paths, table = fit.paths()["path"], fit.topics()
    marks = pd.Series(subjects).map("|".join).str.get_dummies().loc[list(fit.corpus.ids)]
    shares = {node: marks[[node in path for path in paths]].mean() for node in table.index}
    last = table.query("depth == 2 and size >= 10")["parents"]
    true = {node: set(marks.columns[shares[node] >= 1 / 3]) for node in last.index}
    return {
        "nodes with two subjects": sum(len(own) > 1 for own in true.values()),
        "second parents": sum(len(parents) - 1 for parents in last),
        "right": sum(shares[p].idxmax() in true[node] for node in true for p in last[node][1:]),
    }


def shared_edges(first, second):
    """The share of two fits' supported edges that both have, once their nodes are matched."""
    size, paths = max(len(first.graph), len(second.graph)), []
    for fit in first, second:
        paths.append(fit._topics.numbers[fit._topics.outline.paths])
    other = match_slots(*paths, size)
    ours, theirs = (fit.edges()[["parent", "child"]].to_numpy() for fit in (first, second))
    both = set(map(tuple, other[ours])) & set(map(tuple, theirs))
    return 2 * len(both) / (len(ours) + len(theirs))


class Study:
    """The rows of one corpus."""

    def __init__(self, name, data, folder, length):
        self.name, self.data, self.folder, self.length = name, data, folder, length
        self.split = cache(lambda: CORPORA[name](data).split(0.2, seed=0))

    def fit(self, seed=0):
        if not (path := self.folder / f"{self.name}-{seed}.jaxtext").exists():
            model, train = jt.GraphLDA(), self.split()[0].replace(labels=None)
            self.length._replace(chains=None).fit(model, train, seed=seed).save(path, texts=False)
        return jt.load(path)

    def graph_lda(self, seed):
        (train, test), fit = self.split(), self.fit(seed)
        row = of_paths(train, fit) | {"held out": per_token(fit, test, "exact")}
        if self.name == "wikispeedia":
            row |= second_parents(fit, wikispeedia.every_subject(self.data))
        return row | ({"edges shared": shared_edges(self.fit(), fit)} if seed else {})

    def hierarchy(self, model):
        train = self.split()[0]
        return of_paths(train, self.length.fit(model, train))

    def tomotopy(self):
        return peer_agreement(self.length, self.split()[0])

    def flat(self):
        """LDA with a topic for each of GraphLDA's supported leaves, joined by Ward's method."""
        train, ours = self.split()[0], self.fit()
        edges = ours.edges()
        leaves = set(edges["child"]) - set(edges["parent"])
        fit = self.length.fit(jt.LDA(len(leaves), learn_priors=False), train)
        ends, tree = fit.doc_topic.argmax(1), linkage(np.sqrt(fit.topic_word), "ward")
        row, told = (
            agreement(train, fcluster(tree, size, "maxclust")[ends], ends)
            for size in ((edges["parent"] == 0).sum(), len(set(wikispeedia.subjects(train))))
        )
        return row | {"AMI, subjects counted": told["AMI, subject"]}

    def mixture(self):
        """As many multinomials as GraphLDA has nodes, with the prior that scores best."""
        from sklearn.cluster import KMeans

        (train, test), size, scores = self.split(), len(self.fit().graph), []
        counts, new = train.counts(), test.counts()
        means = KMeans(size, random_state=0).fit(embed(counts))
        for beta in 0.02, 0.05, 0.1, 0.2:
            shares = np.eye(size)[means.labels_]
            for _ in range(10):
                topics, weights = counts.T @ shares + beta, shares.sum(0) + 1
                logs, prior = np.log(topics / topics.sum(0)), np.log(weights / weights.sum())
                shares = special.softmax(counts @ logs + prior, axis=1)
            scores.append(special.logsumexp(new @ logs + prior, axis=1).sum() / new.sum())
        return {"last nodes": size, "held out": max(scores)}

    def rows(self):
        return {
            "GraphLDA": partial(self.graph_lda, 0),
            "GraphLDA, seed 1": partial(self.graph_lda, 1),
            "flat mixture": self.mixture,
            "LDA and Ward": self.flat,
            "hLDA": partial(self.hierarchy, jt.HLDA()),
            "hPAM": partial(self.hierarchy, jt.HPAM()),
            "tomotopy hLDA": self.tomotopy,
        }


def hidden_rows(data, part, length):
    corpus = cache(partial(wikispeedia.read_all, data))

    def row(method, fold):
        found = method(corpus(), hidden.categories(corpus(), part, fold))
        table = pd.DataFrame(found["categories"])
        missed = table.loc[~table["right"], ["category", "parent"]].agg(" > ".join, axis=1)
        counts = {name: int(table[name].sum()) for name in ("back", "right")}
        return {"proposed": found["proposed"], "hidden": len(table), **counts, "missed": [*missed]}

    methods = {
        "GraphLDA": partial(hidden.graph_lda, **length.of(jt.GraphLDA())),
        "k-means": hidden.k_means,
    }
    return {
        f"{name}, {part} fold {fold}": partial(row, method, fold)
        for name, method in methods.items()
        for fold in range(hidden.FOLDS)
    }


def main():
    parser = common.parser(__doc__)
    parser.add_argument("tables", nargs="*", help=f"Of {', '.join(CORPORA)} and hidden.")
    parser.add_argument("--scale", type=float, default=1, help="Share of the default sweeps.")
    parser.add_argument("--rows", default="", help="Only rows whose names match this pattern.")
    parser.add_argument("--part", choices=["design", "test"], default="test")
    parser.add_argument("--engine", default="auto")
    arguments = parser.parse_args()
    length, data = Length(1, arguments.scale, arguments.engine), arguments.data
    folder = arguments.out / "real_text" / length.folder
    folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    tables = {name: Study(name, data, folder, length).rows() for name in CORPORA}
    tables["hidden"] = hidden_rows(data, arguments.part, length)
    if unknown := set(arguments.tables) - set(tables):
        parser.error(f"There is no table {unknown.pop()}: choose among {', '.join(tables)}.")
    for table in arguments.tables or tables:
        rows = []
        for name in filter(partial(re.search, arguments.rows), tables[table]):
            if not (file := folder / f"{table} {name}.json").exists():
                began, row = time.process_time(), tables[table][name]()
                file.write_text(json.dumps(row | {"CPU seconds": time.process_time() - began}))
            rows.append({"model": name} | json.loads(file.read_text()))
        cells = pd.DataFrame(rows, dtype=object).fillna("")
        print(f"\n## {table}\n\n{common.markdown(cells)}", flush=True)


if __name__ == "__main__":
    main()
