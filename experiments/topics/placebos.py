"""How often effects and trends find what is not there, and how well they measure what is.

Every fit has the defaults. The baseline is ordinary least squares on the fit's doc_topic, with
classical errors and no correction for the number of topics.
"""

import itertools
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import roc_auc_score

import jaxtext as jt
from experiments.classical import news
from experiments.common import markdown, parser
from experiments.topics import embeddings, studies

LEVEL = 0.9
FEAR = "fear", "worri", "crime", "terror", "job", "tax", "welfar"
Row = tuple[str, str, object, object]
"""A study, a measure, our figure and the baseline's."""


def least_squares(shares: np.ndarray, x: np.ndarray) -> pd.DataFrame:
    line = stats.linregress(np.asarray(x, float)[:, None], shares, axis=0)
    reach = stats.t.ppf((1 + LEVEL) / 2, len(x) - 2) * line.stderr
    ends = {"low": line.slope - reach, "high": line.slope + reach}
    return pd.DataFrame({"estimate": line.slope, **ends, "q_value": line.pvalue})


def both(fit: jt.LDAFit, x: np.ndarray) -> list[pd.DataFrame]:
    """Our table and the baseline's, for a further covariate."""
    filled = fit.corpus.lengths > 0
    return [fit.effects("x", covariates={"x": x}), least_squares(fit.doc_topic[filled], x[filled])]


def holds(table: pd.DataFrame, truth: np.ndarray | float) -> np.ndarray:
    return ((table["low"] <= truth) & (truth <= table["high"])).to_numpy()


def percent(shares: np.ndarray) -> list[str]:
    return [f"{share:.1%}" for share in shares]


def dealt(study: str, fits: list[jt.LDAFit], owners: object, options) -> Iterator[Row]:
    """Deal two parties at random to the owners of the documents, half to each."""
    rng, numbers, found = (
        np.random.default_rng(options.seed),
        pd.factorize(pd.Series(owners))[0],
        [],
    )
    for fit in fits:
        for _ in range(-(-options.deals // len(fits))):
            tables = both(fit, (rng.permutation(numbers.max() + 1) % 2)[numbers])
            found.append([(1 - holds(t, 0).mean(), (t["q_value"] < 0.1).any()) for t in tables])
    intervals, tables = np.mean(found, 0).T
    yield study, "intervals that exclude 0", *percent(intervals)
    if len(fits[0].topic_word) == 20:
        yield study, "tables with a q under 0.1", *percent(tables)


def sample(corpus: jt.Corpus, size: int, seed: int) -> jt.Corpus:
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(corpus.lengths))[:size]
    return corpus[np.sort(rows)].prune(min_count=min(3, 1 + size // 500))


def stories(options, size: int, seed: int = 0) -> jt.Corpus:
    path = options.data / "ap" / "ap.txt.gz"
    corpus = jt.read_corpus(path, drop_duplicates=True)
    return sample(corpus, round(size * options.scale), options.seed + seed)


def placebos(options) -> Iterator[Row]:
    def fitted(corpus: jt.Corpus) -> list[jt.LDAFit]:
        return [jt.LDA(20).fit(corpus, seed=options.seed)]

    path = options.data / "sotu" / "sotu.csv.gz"
    corpus = jt.read_corpus(path, text="text", covariates=["president"], passages=150)
    corpus = corpus[:: round(1 / options.scale)]
    yield from dealt(
        "Placebo, to presidents", fitted(corpus), corpus.covariates["president"], options
    )
    corpus = stories(options, 600).passages(100)
    yield from dealt("Placebo, to articles in passages", fitted(corpus), corpus.parents, options)
    corpus = stories(options, 500)
    corpus = corpus[np.arange(len(corpus)).repeat(1 + np.arange(len(corpus)) % 5)]
    yield from dealt(
        "Placebo, to duplicated texts", fitted(corpus.replace(ids=None)), corpus.ids, options
    )
    for size in 12, 50:
        corpora = [studies.speakers(size, seed) for seed in options.seeds]
        fits = [jt.LDA(studies.NUM_TOPICS).fit(corpus) for corpus in corpora]
        yield from dealt(
            f"Placebo, to {size} speakers", fits, corpora[0].covariates["speaker"], options
        )
    corpus = stories(options, 2000)
    yield from dealt("Placebo, to independent stories", fitted(corpus), corpus.ids, options)


def embedded(options) -> Iterator[Row]:
    """The placebos again with MiniLM's vectors."""
    path = options.data / "sotu" / "sotu.csv.gz"
    addresses = jt.read_corpus(path, text="text", covariates=["president"], passages=150)
    addresses = addresses[:: round(3 / options.scale)].embed(embeddings.MINILM)
    titles = embeddings.labelled(options, "stackoverflow", round(4000 * options.scale))
    few = len(titles) // 4
    copies = titles[np.arange(few).repeat(1 + np.arange(few) % 5)]
    rng = np.random.default_rng(options.seed)
    for study, corpus, owners in [
        ("presidents", addresses, addresses.covariates["president"]),
        ("duplicated titles", copies.replace(ids=None), copies.ids),
        ("independent titles", titles, titles.ids),
    ]:
        fit = jt.LDA(20).fit(corpus, seed=options.seed)
        yield from dealt(f"Embeddings: placebo, to {study}", [fit], owners, options)
    found = []
    for _ in range(options.deals):
        dated = replace(fit, corpus=fit.corpus.replace(time=rng.integers(2000, 2021, len(titles))))
        plain = 1 - holds(least_squares(fit.doc_topic, dated.corpus.time), 0).mean()
        found.append([(dated.trends()["trend"] != "flat").mean(), plain])
    yield "Embeddings: random years", "topics with a trend", *percent(np.mean(found, 0))


def shortened(corpus: jt.Corpus, lengths: np.ndarray, rng: np.random.Generator) -> jt.Corpus:
    """A random few of each document's tokens."""
    documents = np.split(np.array(corpus.vocabulary)[corpus.words], corpus.offsets[1:-1])
    pairs = zip(documents, lengths, strict=True)
    return jt.Corpus.from_tokens(
        [rng.permutation(own)[:n].tolist() for own, n in pairs], min_count=3
    )


def invented(options) -> Iterator[Row]:
    whole, found = stories(options, 2000), {}
    for seed in options.seeds:
        rng = np.random.default_rng(seed)
        years = rng.integers(2000, 2021, len(whole))
        growing = 8 + 3 * (years - 2000)
        cases = {
            "Only lengths change, simulated": (
                studies.of_lengths(growing, seed),
                studies.NUM_TOPICS,
                None,
            ),
            "Only lengths change, stories": (shortened(whole, growing, rng), 20, None),
            "A random year in prevalence, stories": (
                shortened(whole, 0 * years + 20, rng),
                20,
                "time",
            ),
        }
        for study, (corpus, size, formula) in cases.items():
            fit = jt.LDA(size, prevalence=formula).fit(corpus.replace(time=years), seed=seed)
            plain = 1 - holds(least_squares(fit.doc_topic, years), 0).mean()
            found.setdefault(study, []).append([(fit.trends()["trend"] != "flat").mean(), plain])
    for study, shares in found.items():
        yield study, "topics with a trend", *percent(np.mean(shares, 0))


def known(options) -> Iterator[Row]:
    for length, common, correlated in itertools.product(
        (12, 30, 200), (False, True), (False, True)
    ):
        ratios, held = [], []
        for seed in range(options.seed, options.seed + options.known):
            corpus, topic_word, truth = studies.known_effect(
                length, common, correlated, seed, options.scale
            )
            fit = jt.LDA(studies.NUM_TOPICS).fit(corpus, seed=seed)
            truth = truth[studies.counterparts(fit, topic_word)]
            tables = both(fit, corpus.covariates["party"].to_numpy(float))
            ratios.append([t["estimate"] @ truth / (truth @ truth) for t in tables])
            held.append([holds(t, truth).mean() for t in tables])
        study = (
            f"Known effect, {length} tokens"
            + ", common words" * common
            + ", correlated" * correlated
        )
        yield study, "estimate over truth", *(f"{x:.2f}" for x in np.mean(ratios, 0))
        yield study, "intervals that hold it", *percent(np.mean(held, 0))


def power(options) -> Iterator[Row]:
    widths = []
    for seed in options.seeds:
        corpus = studies.known_effect(100, False, False, seed, options.scale)[0]
        fit = jt.LDA(studies.NUM_TOPICS).fit(corpus, seed=seed)
        tables = both(fit, corpus.covariates["party"].to_numpy(float))
        widths.append([(t["high"] - t["low"]).mean() for t in tables])
    yield (
        "Independent documents, 100 tokens",
        "mean width",
        *(f"{x:.4f}" for x in np.mean(widths, 0)),
    )


def gadarian(options) -> Iterator[Row]:
    path = options.data / "gadarian" / "gadarian.jsonl.gz"
    corpus = jt.read_corpus(path, text="tokens", covariates=["treatment"])
    fit = jt.LDA(3).fit(corpus, seed=options.seed)
    fear = fit.topic_word[:, np.isin(fit.vocabulary, FEAR)].sum(1).argmax()
    rows = [t.iloc[fear] for t in both(fit, corpus.covariates["treatment"].to_numpy(float))]
    cells = (f"{x.estimate:+.2f} [{x.low:.2f}, {x.high:.2f}], q = {x.q_value:.0e}" for x in rows)
    yield "gadarian", "the treatment's effect on fear", *cells


def keywords(options) -> Iterator[Row]:
    """The baseline takes a theme to be its keywords' tokens, and has no topic to measure."""
    corpus = sample(news.read(options.data, "20 Newsgroups")[0], round(20_000 * options.scale), 0)
    truth = np.array(corpus.labels)[:, None] == list(studies.NEWSGROUPS)
    cases = {
        "Keywords, planted": studies.themes(options.seed),
        "Keywords, 20 Newsgroups": (corpus, studies.NEWSGROUPS, truth, 20),
    }
    for study, (corpus, words, truth, size) in cases.items():
        fit = jt.LDA(size, keywords=words).fit(corpus, seed=options.seed)
        is_keyword = np.array([np.isin(corpus.vocabulary, own) for own in words.values()])
        counts = corpus.counts() @ is_keyword.T.astype(int)
        wanted, tokens = corpus.lengths @ truth, fit.topic_share[: len(words)] * corpus.num_tokens
        least = (f"{(found / wanted).min():.2f}" for found in (tokens, counts.sum(0)))
        yield study, "least share over the theme's", *least
        table = fit.keywords()
        held = (table["tokens"] * table["in_topic"]).groupby("topic").sum()
        yield study, "most keywords in a topic's tokens", *percent([(held / tokens).max(), 1])
        scores = fit.doc_topic[:, : len(words)], counts / corpus.lengths.clip(1)[:, None]
        yield study, "AUC", *(f"{roc_auc_score(truth > 0.5, own):.3f}" for own in scores)


PARTS = {
    part.__name__: part for part in (placebos, embedded, invented, known, power, gadarian, keywords)
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument(
        "--seed", type=int, default=0, help="the method was made on 1,000 and up"
    )
    arguments.add_argument("--corpora", type=int, default=10, help="of each simulated kind")
    arguments.add_argument("--known", type=int, default=30, help="corpora of each known effect")
    arguments.add_argument("--deals", type=int, default=200, help="of each placebo")
    arguments.add_argument(
        "--scale", type=float, default=1, help="the share of the documents to use"
    )
    options = arguments.parse_args()
    options.seeds = range(options.seed, options.seed + options.corpora)
    warnings.simplefilter("ignore")
    rows = [row for name in options.parts for row in PARTS[name](options)]
    print(markdown(pd.DataFrame(rows, columns=["Study", "Measure", "jaxtext", "Baseline"])))


if __name__ == "__main__":
    main()
