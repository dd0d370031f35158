"""The Author-Topic model on NIPS 1987-1999, beside LDA, the author model and gensim.

Every author of a held-out paper keeps a paper in training. The topic models' priors are fixed at
alpha = 50 / K and beta = 0.01; the author model's beta is also chosen on validation papers.
Fits are kept in the results folder and reused.
"""

import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import io, sparse, stats

import jaxtext as jt
from experiments import common
from jaxtext.models.authors.profiles import TopicProfiles
from jaxtext.models.authors.queries import bylines_of
from jaxtext.samplers.held_out.fixed_topics import FixedTopics

WORDS_SEEN = [0, 4, 16, 64, 256, 512]
BETA = 0.01
AUTHOR_MODEL_BETAS = [0.01, 0.1, 0.3, 1.0]


def read_nips(data):
    """The toolbox's counts, with titles as ids, authors and years."""
    folder = data / "nips"
    papers = pd.read_json(folder / "nips.jsonl.gz", lines=True)
    bag = io.loadmat(folder / "toolbox" / "bagofwords_nips.mat", squeeze_me=True)
    words = io.loadmat(folder / "toolbox" / "words_nips.mat", squeeze_me=True)["WO"]
    cells = bag["DS"].astype(int) - 1, bag["WS"].astype(int) - 1
    counts = sparse.coo_array((np.ones(len(cells[0]), int), cells)).tocsr()
    return jt.Corpus.from_counts(
        counts, list(map(str, words)), papers["title"], papers["authors"], time=papers["year"]
    )


def split_known_authors(corpus, size, seed):
    """Hold out papers, up to half of them by one author, without losing any author."""
    papers = Counter(name for byline in corpus.authors for name in byline)
    order, held_out = np.random.default_rng(seed).permutation(len(corpus)), []
    for sole, limit in (True, size // 2), (False, size):
        for doc in order:
            byline = corpus.authors[doc]
            spare = byline and all(papers[name] > 1 for name in byline)
            if len(held_out) < limit and spare and (len(byline) == 1) == sole:
                papers.subtract(byline)
                held_out.append(doc)
    mask = np.isin(np.arange(len(corpus)), held_out)
    return corpus[~mask], corpus[mask]


def cached_fit(folder, model, corpus, **options):
    parts = [type(model).__name__, *model.get_params().values(), len(corpus), *options.values()]
    path = folder / f"{'-'.join(map(str, parts))}.jaxtext"
    if not path.exists():
        model.fit(corpus, **options).save(path)
    return jt.load(path)


@dataclass(frozen=True)
class GensimFit:
    """gensim's topics and variational Dirichlets of authors, in the form that we score."""

    corpus: jt.Corpus
    profiles: TopicProfiles
    _perplexity_methods = ("completion",)

    @property
    def authors(self):
        return bylines_of(self.corpus)[0]

    def _log_likelihoods(self, corpus, method, seen, by_draw):
        _, bylines = bylines_of(corpus, self.authors)
        yield self.profiles.completions(corpus, bylines, seen)

    def _author_scores(self, corpus):
        everyone, words = np.arange(len(self.authors)), np.arange(corpus.num_words)
        return corpus.counts() @ np.log(self.profiles.word_probabilities(everyone, words)).T


def fit_gensim(folder, train, num_topics, passes):
    path, alpha = folder / f"gensim-{num_topics}-{len(train)}-{passes}.npz", 50 / num_topics
    if not path.exists():
        from gensim.matutils import Sparse2Corpus
        from gensim.models import AuthorTopicModel

        model = AuthorTopicModel(
            list(Sparse2Corpus(sparse.csr_matrix(train.counts()), documents_columns=False)),
            num_topics,
            dict(enumerate(train.vocabulary)),
            doc2author=dict(enumerate(map(list, train.authors))),
            passes=passes,
            # Many passes with one update of each document cost far less than the default 50.
            iterations=1,
            alpha=[alpha] * num_topics,
            eta=BETA,
            eval_every=0,
            random_state=0,
        )
        rows = [model.author2id[name] for name in bylines_of(train)[0]]
        np.savez(path, topic_word=model.get_topics(), gamma=model.state.gamma[rows])
    saved = np.load(path)
    parameters = np.vstack([saved["gamma"], np.full(num_topics, alpha)])
    return GensimFit(train, TopicProfiles(FixedTopics(saved["topic_word"]), parameters))


def choose_author_beta(folder, train, size, num_sweeps):
    inner, validation = split_known_authors(train, size, seed=1)
    fits = (
        cached_fit(folder, jt.AuthorModel(beta=beta), inner, num_chains=1, num_sweeps=num_sweeps)
        for beta in AUTHOR_MODEL_BETAS
    )
    scores = [jt.perplexity(fit, validation, words_seen=0).value for fit in fits]
    table = pd.DataFrame({"beta": AUTHOR_MODEL_BETAS, "validation perplexity": scores})
    return AUTHOR_MODEL_BETAS[np.argmin(scores)], table


def perplexities(fits, train, test):
    """Models x words seen, with the standard error at none seen."""
    unigram = train.counts().sum(0)[None] + BETA
    rows = {"Unigram": [jt.perplexity(unigram, test, words_seen=n, alpha=1) for n in WORDS_SEEN]}
    for name, fit in fits.items():
        rows[name] = [jt.perplexity(fit, test, words_seen=n) for n in WORDS_SEEN]
    values = [[score.value for score in row] for row in rows.values()]
    table = pd.DataFrame(values, pd.Index(rows, name="model"), WORDS_SEEN)
    return table, [row[0].stderr for row in rows.values()]


def paired_gains(fits, test):
    """Author-Topic against each rival, paper by paper, with no words seen."""

    def rates(fit):
        scores = np.array(list(fit._log_likelihoods(test, "completion", 0 * test.lengths, False)))
        return (np.logaddexp.reduce(scores) - np.log(len(scores))) / test.lengths

    ours = rates(fits["Author-Topic"])
    gains = {name: ours - rates(fit) for name, fit in fits.items() if "Author-Topic" not in name}
    rows = [(name, x.mean(), stats.sem(x), np.mean(x > 0)) for name, x in gains.items()]
    return pd.DataFrame(rows, columns=["rival", "nats a token", "stderr", "papers won"])


def true_author_ranks(fits, train, test):
    """Where each held-out paper's only author stands among all authors, from its words alone."""
    sole = test[[len(byline) == 1 for byline in test.authors]]
    names = bylines_of(train)[0]
    truth = [names.index(byline[0]) for byline in sole.authors]
    papers = Counter(name for byline in train.authors for name in byline)
    scores = {
        "Chance": np.zeros((len(sole), len(names))),
        "Most papers": np.tile([papers[name] for name in names], (len(sole), 1)),
    } | {
        name: getattr(fit, "_authors", fit)._author_scores(sole)
        for name, fit in fits.items()
        if name != "LDA"
    }
    scores["By papers"] = fits["Author-Topic"].predict_authors(sole)
    rows = []
    for name, table in scores.items():
        ranks = stats.rankdata(-table, axis=1)[np.arange(len(sole)), truth]
        rows.append((name, np.median(ranks), ranks.mean(), *(np.mean(ranks <= n) for n in (1, 10))))
    return pd.DataFrame(rows, columns=["model", "median rank", "mean rank", "first", "top 10"])


def plot_perplexities(table, path):
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, row in table.iterrows():
        axes.plot(list(map(str, row.index)), row.to_numpy(), marker="o", label=name)
    axes.set(xlabel="Words seen", ylabel="Perplexity of the other words")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def show(title, table, digits=3):
    print(f"\n## {title}\n\n{common.markdown(table, digits)}", flush=True)


def describe(fit, folder):
    topics = fit.topics(6).reset_index()
    leaders = (fit.topic_authors(topic, 3)["author"] for topic in topics["topic"])
    topics["authors"] = list(map(", ".join, leaders))
    show("Topics", topics.sort_values("stability", ascending=False).drop(columns="chains"), 2)
    trends, years = fit.trends().drop(columns="trend"), fit.topics_over_time()
    for year in years.index[[0, -1]]:
        trends[year] = years.loc[year]
    show("Rising and falling topics", trends.iloc[np.r_[:5, -5:0]].reset_index(), 2)
    jt.plot_trends(fit).figure.savefig(folder / "trends.png", dpi=110, bbox_inches="tight")
    papers = Counter(name for byline in fit.corpus.authors for name in byline)
    for name, _ in papers.most_common(2):
        show(f"Topics of {name}", fit.author_topics(name, 3).reset_index(), 2)
        show(f"Authors like {name}", fit.similar_authors(name, 3), 2)
        show(f"Surprising papers of {name}", fit.surprising_papers(name, 2))


def main():
    arguments = common.parser(__doc__)
    arguments.add_argument("--topics", type=int, default=100)
    arguments.add_argument("--chains", type=int, default=4)
    arguments.add_argument("--sweeps", type=int, default=1000)
    arguments.add_argument("--author-sweeps", type=int, default=100, help="for the author model")
    arguments.add_argument("--gensim-passes", type=int, default=100)
    arguments.add_argument("--documents", type=int, help="by default all")
    arguments.add_argument("--held-out", type=int, default=180)
    options = arguments.parse_args()
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    folder = options.out / "author_topic"
    folder.mkdir(parents=True, exist_ok=True)
    train, test = split_known_authors(
        read_nips(options.data)[: options.documents], options.held_out, seed=0
    )
    num_sole = sum(len(byline) == 1 for byline in test.authors)
    print(f"Training: {train}\nHeld out: {test}, {num_sole} by one author", flush=True)

    def fit(model, num_sweeps=options.sweeps):
        # The slides' chains start at random.
        start = {} if isinstance(model, jt.AuthorModel) else {"start": "random"}
        schedule = {"num_chains": options.chains, "num_sweeps": num_sweeps}
        return cached_fit(folder, model, train, **schedule, **start)

    priors = {"alpha": 50 / options.topics, "beta": BETA}
    author_topic = fit(jt.AuthorTopic(options.topics, **priors))
    describe(author_topic, folder)
    beta, validation = choose_author_beta(folder, train, options.held_out, options.author_sweeps)
    show("The author model's beta", validation)
    fits = {"LDA": fit(jt.LDA(options.topics, **priors))}
    for value in BETA, beta:
        fits[f"Author model, beta {value}"] = fit(jt.AuthorModel(beta=value), options.author_sweeps)
    fits["gensim"] = fit_gensim(folder, train, options.topics, options.gensim_passes)
    fits |= {"Author-Topic, one chain": author_topic.chain(0), "Author-Topic": author_topic}

    table, errors = perplexities(fits, train, test)
    plot_perplexities(table, folder / "perplexity.png")
    show("Perplexity by words seen", table.assign(**{"stderr at 0": errors}).reset_index())
    by_draw = [
        (name, jt.perplexity(fit, test, words_seen=0, over="draws").value)
        for name, fit in fits.items()
        if name != "gensim"
    ]
    show("No words seen, over draws", pd.DataFrame(by_draw, columns=["model", "perplexity"]))
    show("Author-Topic's gain with no words seen", paired_gains(fits, test), 2)
    show("Rank of the true author", true_author_ranks(fits, train, test))


if __name__ == "__main__":
    main()
