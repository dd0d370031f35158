"""Classification and retrieval on 20 Newsgroups and Reuters-21578, with their standard splits.

Settings are chosen on a fifth of the training documents. Reuters keeps its stories with one label.
"""

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments import common
from experiments.classical import news
from jaxtext.models.classical.lsa import WEIGHTINGS, weighted, word_weights

BETAS = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]
DEPTHS = [1, 10, 100]


def split(data, name):
    """Training and test documents, in a vocabulary made from the training ones alone."""
    corpus, in_train = news.read(data, name)
    single = np.array([isinstance(label, str) for label in corpus.labels])
    chosen = corpus[in_train & single]
    train = jt.Corpus.from_texts(chosen.texts, labels=chosen.labels)
    return train, train._encode(corpus[~in_train & single])[0]


def accuracy(fit, test):
    return float(np.mean(fit.predict(test) == np.array(test.labels)))


def classification(train, test):
    from sklearn.metrics import f1_score
    from sklearn.naive_bayes import MultinomialNB

    inner, validation = train.split(0.2, seed=0)

    def row(name, beta, predicted):
        f1 = f1_score(test.labels, predicted, average="macro", labels=sorted(set(test.labels)))
        return [name, beta, np.mean(predicted == np.array(test.labels)), f1]

    rows = [row("largest class", "", np.full(len(test), pd.Series(train.labels).mode()[0]))]
    for rule in "maximum_likelihood", "posterior_mean", "bayesian":
        models = [jt.NaiveBayes(beta, rule=rule) for beta in BETAS]
        model = max(models, key=lambda model: accuracy(model.fit(inner), validation))
        beta = "" if rule == "maximum_likelihood" else model.beta
        rows.append(row(rule, beta, model.fit(train).predict(test)))
    ours = jt.NaiveBayes(0.1).fit(train).predict_proba(test)
    theirs = MultinomialNB(alpha=0.1).fit(train.counts(), train.labels).predict_proba(test.counts())
    table = pd.DataFrame(rows, columns=["classifier", "beta", "accuracy", "macro F1"])
    return table, np.abs(ours - theirs).max()


def best_matches(scores):
    """Each row's best columns in order, without sorting the rest."""
    best = np.argpartition(-scores, DEPTHS[-1], axis=1)[:, : DEPTHS[-1]]
    return np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1), axis=1), 1)


def precision(similarities, train, queries):
    """The share of the best matches that have the query's label, at each depth."""
    labels, hits = np.array(train.labels), []
    for start in range(0, len(queries), 500):
        rows = slice(start, start + 500)
        best = best_matches(similarities(rows))
        hits.append(labels[best] == np.array(queries.labels[rows])[:, None])
    return [np.concatenate(hits)[:, :depth].mean() for depth in DEPTHS]


def by_cosine(documents, points):
    documents = documents / np.linalg.norm(documents, axis=1, keepdims=True).clip(1e-12)
    return lambda rows: points[rows] @ documents.T


def by_lsa(model, train, queries):
    fit = model.fit(train)
    return precision(by_cosine(fit.doc_vectors, fit.transform(queries)), train, queries)


def retrieval(train, test, components, topics, sweeps):
    """Each test document is a query, and training documents with its label are relevant."""
    shares = pd.Series(train.labels).value_counts(normalize=True)
    rows = [["random order", *[np.mean([shares.get(label, 0) for label in test.labels])] * 3]]
    weights = word_weights(train.counts(), "tfidf")
    documents, queries = (weighted(part.counts(), weights, "tfidf") for part in (train, test))
    tfidf = precision(lambda rows: (queries[rows] @ documents.T).toarray(), train, test)
    rows.append(["tf-idf, cosine", *tfidf])

    inner, validation = train.split(0.2, seed=0)
    models = [jt.LSA(size, weighting=weighting) for size in components for weighting in WEIGHTINGS]
    model = max(models, key=lambda model: by_lsa(model, inner, validation)[1])
    rows.append([f"LSA({model.num_components}), {model.weighting}", *by_lsa(model, train, test)])

    model = jt.LDA(topics, learn_priors=False)
    fit = model.fit(train, num_chains=1, num_sweeps=sweeps, start="random", progress=False)
    mixtures = np.sqrt(fit.doc_topic), np.sqrt(fit.transform(test))
    rows.append([f"LDA({topics}), Hellinger", *precision(by_cosine(*mixtures), train, test)])
    log_words = np.log(fit.topic_word.T.astype(np.float32) @ fit.doc_topic.T.astype(np.float32))
    log_words[:, train.lengths == 0] = -1e9
    bags = test.counts().astype(np.float32)
    searched = precision(lambda rows: bags[rows] @ log_words, train, test)
    rows.append([f"LDA({topics}), as in search", *searched])
    return pd.DataFrame(rows, columns=["ranking", *(f"precision at {depth}" for depth in DEPTHS)])


def main() -> None:
    arguments = common.parser(__doc__)
    arguments.add_argument("--components", type=int, nargs="+", default=[100, 200])
    arguments.add_argument("--topics", type=int, default=100)
    arguments.add_argument("--sweeps", type=int, default=400)
    options = arguments.parse_args()
    for name in news.FILES:
        train, test = split(options.data, name)
        print(
            f"## {name}\n\nTraining: {train!r}, {len(set(train.labels))} classes. Test: {test!r}\n"
        )
        table, gap = classification(train, test)
        print(common.markdown(table, 3))
        print(f"\nLargest gap to scikit-learn's probabilities at beta = 0.1: {gap:.1e}\n")
        table = retrieval(train, test, options.components, options.topics, options.sweeps)
        print(common.markdown(table, 3), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
