"""Ranking the authors of later NIPS papers, beside tf-idf, and assigning reviewers to them.

The design was chosen on the years up to 1997 (--last-year 1995). The default scores 1998 and 1999.
Fits are kept in the results folder and reused.
"""

import re
import warnings

import numpy as np
import pandas as pd
from scipy import sparse, stats

import jaxtext as jt
from experiments import common
from experiments.authors.author_topic import cached_fit, show
from jaxtext.models.authors.ranking import byline_matrix
from jaxtext.models.authors.reviewers import all_conflicts

ABSTRACT = re.compile(r"\babstract\b", re.IGNORECASE)
BACK_MATTER = re.compile(r"(?im)^\W*(?:\d\W*)?(?:references|bibliography|acknowledge?ments?)\b")
ABSTRACT_WORDS = 150
BANDS = [0, 0.03, 0.1, 0.2, 0.4, 0.6, 1]


def anonymous(paper):
    """The title and body, without the byline, the references or the authors' surnames."""
    start = ABSTRACT.search(paper.text, 0, 2500)
    end = BACK_MATTER.search(paper.text, len(paper.text) // 2)
    body = paper.text[start.end() if start else 600 : end.start() if end else None]
    surnames = "|".join(re.escape(name.split("_")[0]) for name in paper.authors)
    return f"{paper.title}. " + re.sub(rf"(?i)\b(?:{surnames})\b", "", body)


def split(papers, last_year):
    """The later papers keep no word that the earlier ones lack."""
    parts = papers[papers.year <= last_year], papers[papers.year > last_year]
    train, test = (
        jt.Corpus.from_dataframe(part, "text", "title", "authors", time="year") for part in parts
    )
    return train, train._encode(test, quiet=True)[0]


def nearest_paper(train, test, wrote, log_counts):
    """Each author's highest cosine in scikit-learn's tf-idf. Ties go to those with more papers."""
    from sklearn.feature_extraction.text import TfidfTransformer

    weigh = TfidfTransformer(sublinear_tf=log_counts).fit(train.counts()).transform
    cosines = (weigh(test.counts()) @ weigh(train.counts()).T).toarray()
    own = sparse.csc_array(wrote)
    return np.maximum.reduceat(cosines[:, own.indices], own.indptr[:-1], 1) + 1e-9 * wrote.sum(0)


def compare(scores, truth, num_papers):
    """Scores over the papers that have a known author. The last ranking is ours."""
    known, rows, hits = truth.any(1), [], {}
    for name, table in scores.items():
        order = np.argsort(-table[known], axis=1, kind="stable")
        ranks = np.take_along_axis(truth[known], order, 1).argmax(1) + 1
        hits[name], single = (ranks <= 10).astype(float), (num_papers[order[:, :10]] == 1).mean()
        rows.append((name, (ranks == 1).mean(), hits[name].mean(), np.median(ranks), single))
    table = pd.DataFrame(rows, columns=["ranking", "first", "top 10", "median rank", "one paper"])
    gains = [hits[name] - other for other in hits.values()]
    return table.assign(gain=np.mean(gains, 1), stderr=stats.sem(gains, 1))


def listed(fit, test, method, n):
    table = fit.likely_authors(test, n, method=method)
    bylines = (byline for byline in test.authors for _ in range(len(table) // len(test)))
    return table.assign(right=list(map(tuple.__contains__, bylines, table["author"])))


def calibration(fits, test, n=10):
    """Every paper counts, also those whose authors are all new."""
    tables = {name: listed(fit, test, "model", 1) for name, fit in fits.items()}
    tables["By papers"] = ours = listed(fits["Author model"], test, "papers", n)
    firsts = {name: table.xs(1, level="rank") for name, table in tables.items()}
    rows = [(k, t.probability.mean(), t.right.mean(), t.right.sem()) for k, t in firsts.items()]
    show("First choices", pd.DataFrame(rows, columns=["ranking", "stated", "right", "stderr"]))
    bands = ours.groupby(pd.cut(ours["probability"], BANDS), observed=True)
    columns = {"names": ("right", "size"), "stated": ("probability", "mean")}
    show(f"The top {n}", bands.agg(**columns, right=("right", "mean")).reset_index())


def study(fits, train, test):
    fit = fits["Author model"]
    names = list(fit.authors)
    wrote = byline_matrix(train.authors, names)
    truth, num_papers = byline_matrix(test.authors, names)[:, : len(names)].toarray(), wrote.sum(0)
    print(
        f"{train}\n{len(names):,} authors; {truth.any(1).sum()} of {len(test)} later papers have a "
        f"known one, and {np.mean(num_papers[truth.nonzero()[1]] == 1):.0%} of those had one paper"
    )
    scores = {"Most papers": np.tile(num_papers, (len(test), 1))}
    scores |= {name: each._authors._author_scores(test) for name, each in fits.items()}
    scores["Nearest paper, tf-idf"] = nearest_paper(train, test, wrote, False)
    scores["Nearest paper, log counts"] = nearest_paper(train, test, wrote, True)
    scores["By papers"] = fit.predict_authors(test)
    show("Rank of the best-placed true author", compare(scores, truth, num_papers))
    calibration(fits, test)


def assignment(fit, test, pool_size, per_paper=3, max_load=6):
    """The solver, beside giving each submission in turn its best reviewers who have room."""
    pool = list(fit._overview().index[:pool_size])
    table = fit.assign_reviewers(test, per_paper, max_load, pool=pool)
    show("Some matches", table.head(6))
    columns = pd.Index(fit.authors).get_indexer(pool)
    barred = all_conflicts(fit._authors._papers, test, None, coauthors=True).pairs.toarray()
    scores = np.where(barred, -np.inf, list(fit._authors._ranking.log_odds(test)))[:, columns]
    chosen = {"Solver": pd.Index(pool).get_indexer(table["reviewer"]).reshape(-1, per_paper)}
    for name, limit in ("In turn", max_load), ("No limit on loads", len(test)):
        loads, chosen[name] = np.zeros(len(pool)), []
        for row in scores:
            chosen[name].append(np.argsort(np.where(loads < limit, -row, np.inf))[:per_paper])
            loads[chosen[name][-1]] += 1
    rows = []
    for name, reviewers in chosen.items():
        matches = np.take_along_axis(scores, np.array(reviewers), 1)
        rows.append((name, matches.mean(), np.bincount(np.ravel(reviewers)).max()))
    show("Assignments", pd.DataFrame(rows, columns=["method", "mean score", "highest load"]))


def newsgroups(data, folder, size, num_sweeps):
    """Another kind of corpus: few writers, who each write alone, and no times."""
    posts = pd.read_json(data / "20newsgroups" / "20newsgroups.jsonl.gz", lines=True)
    train, test = (
        jt.Corpus.from_dataframe(
            posts[posts.split == part].sample(size, random_state=0), "text", authors="label"
        )
        for part in ("train", "test")
    )
    fit = cached_fit(folder, jt.AuthorModel(beta=0.1), train, num_chains=1, num_sweeps=num_sweeps)
    print("\n# Newsgroups as authors")
    calibration({"Author model": fit}, test, 3)


def main():
    arguments = common.parser(__doc__)
    arguments.add_argument("--last-year", type=int, default=1997, help="of the training papers")
    arguments.add_argument("--topics", type=int, default=100)
    arguments.add_argument("--sweeps", type=int, default=300)
    arguments.add_argument("--author-sweeps", type=int, default=16, help="for the author model")
    arguments.add_argument("--pool", type=int, default=200, help="those with the most papers")
    arguments.add_argument("--posts", type=int, default=2000)
    options = arguments.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    papers = pd.read_json(options.data / "nips" / "nips.jsonl.gz", lines=True)
    papers = papers[papers.year <= options.last_year + 2]
    whole = list(map(anonymous, papers.itertuples()))
    abstracts = [" ".join(text.split()[:ABSTRACT_WORDS]) for text in whole]
    for name, texts in ("abstracts", abstracts), ("papers", whole):
        folder = options.out / "reviewers" / name
        folder.mkdir(parents=True, exist_ok=True)
        train, test = split(papers.assign(text=texts), options.last_year)
        author_topic = jt.AuthorTopic(options.topics, learn_priors=False)
        runs = {
            "Author-Topic": (author_topic, {"start": "random"}, options.sweeps),
            "Author model": (jt.AuthorModel(beta=0.1), {}, options.author_sweeps),
        }
        fits = {
            label: cached_fit(folder, model, train, num_chains=1, num_sweeps=sweeps, **more)
            for label, (model, more, sweeps) in runs.items()
        }
        print(f"\n# NIPS {name}")
        study(fits, train, test)
    assignment(fits["Author model"], test, options.pool)
    newsgroups(options.data, folder.parent, options.posts, options.author_sweeps)


if __name__ == "__main__":
    main()
