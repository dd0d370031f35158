"""Hide categories of Wikispeedia, and see whether an update brings them back where they belong.

A graph is fitted to half of the other categories' articles, with labels. The update gets the other
half and all the hidden articles, without. A category comes back if the new nodes in which it has a
majority hold a third of its articles; the largest of them must then be under its subject.
"""

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.graphs import wikispeedia

FEWEST_ARTICLES, FOLDS, WIDTH = 25, 3, 125


def categories(corpus, part, fold):
    """Every other large category is for "design", and the rest for "test"."""
    sizes = pd.Series(corpus.labels).value_counts().sort_index()
    fields = sizes[sizes.index.str.contains("/")]
    siblings = fields.groupby(fields.index.str.split("/").str[0]).transform("size")
    large = fields.index[(fields >= FEWEST_ARTICLES) & (siblings > 1)]
    return list(large[part == "test" :: 2][fold::FOLDS])


def split(corpus, hidden):
    later = np.isin(corpus.labels, hidden) | (np.random.default_rng(0).random(len(corpus)) < 0.5)
    return corpus[~later], corpus[later]


def verdicts(labels, hidden, nodes, parents):
    """A row a hidden category, from each article's new node (or -1) and those nodes' parents."""
    table = pd.crosstab(np.array(nodes), np.array(labels))
    sizes, table = table.sum(), table.drop(index=-1, errors="ignore")
    for category in hidden:
        own = table[category][2 * table[category] > table.sum(axis=1)]
        back = bool(3 * own.sum() >= sizes[category])
        parent = parents[own.idxmax()] if back else ""
        yield {
            "category": category,
            "articles": int(sizes[category]),
            "back": back,
            "parent": parent,
            "right": parent == category.split("/")[0],
        }


def of_update(before, after, new, hidden):
    ends = after.paths()["node"].to_numpy()[len(before.corpus) :]
    nodes, topics = np.where(ends >= len(before.graph), ends, -1), after.topics()
    names = topics["name"].fillna("no category")
    parents = {node: names[topics["parents"][node][0]] for node in set(nodes) - {-1}}
    rows = list(verdicts(new.labels, hidden, nodes, parents))
    return {"proposed": len(parents), "categories": rows}


def graph_lda(corpus, hidden, **length):
    old, new = split(corpus, hidden)
    before = jt.GraphLDA(width=WIDTH, separator="/").fit(old, **length)
    return of_update(before, before.update(new.replace(labels=None), **length), new, hidden)


def k_means(corpus, hidden):
    """The baseline: as many clusters as there are categories, each under the nearest subject."""
    from sklearn.cluster import KMeans
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer, normalize

    old, new = split(corpus, hidden)
    steps = TfidfTransformer(sublinear_tf=True), TruncatedSVD(50, random_state=0), Normalizer()
    embed = make_pipeline(*steps).fit(corpus.counts()).transform
    subjects = pd.DataFrame(embed(old.counts())).groupby(wikispeedia.subjects(old)).mean()
    means = KMeans(len(set(corpus.labels)), random_state=0).fit(embed(new.counts()))
    parents = subjects.index[(means.cluster_centers_ @ normalize(subjects).T).argmax(1)]
    rows = list(verdicts(new.labels, hidden, means.labels_, parents))
    return {"proposed": len(parents), "categories": rows}
