"""How often the intervals of fit.effects hold the truth, and how often they find what is not there.

The baseline is ordinary least squares on the fit's doc_topic, with classical errors.
"""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import optimize, stats

import jaxtext as jt
from experiments.common import markdown, parser
from jaxtext.analysis.regression.design import Design

NUM_WORDS = 500
NUM_TOPICS = 6
LEVEL = 0.9
# Documents, their mean length in each party, and the share of the second party.
DESIGNS = {
    "long": (300, (100, 100), 0.5),
    "short": (600, (20, 20), 0.5),
    "unequal lengths": (600, (10, 60), 0.5),
    "small group": (400, (60, 60), 0.08),
}


def simulated(design: str, seed: int) -> tuple[jt.Corpus, np.ndarray, np.ndarray]:
    """A corpus, its topics, and the coefficients of 1, party and x in its mean mixture."""
    size, lengths, second = DESIGNS[design]
    rng = np.random.default_rng([list(DESIGNS).index(design), seed])
    frequencies = 1 / np.arange(20, NUM_WORDS + 20)
    topic_word = rng.dirichlet(30 * frequencies / frequencies.sum(), NUM_TOPICS)
    base = rng.dirichlet(np.full(NUM_TOPICS, 15))
    # Each term moves a share from one topic to another, and leaves the other four alone.
    truth = np.zeros((3, NUM_TOPICS))
    moved = rng.uniform(0.3, 0.7, 2) * [base[1], min(base[2:4])]
    truth[0], truth[1, :2], truth[2, 2:4] = base, moved[0] * np.r_[1, -1], moved[1] * np.r_[1, -1]
    party, x = rng.random(size) < second, rng.uniform(-1, 1, size)
    doc_topic = np.array([rng.dirichlet(row) for row in np.c_[np.ones(size), party, x] @ truth])
    counts = rng.multinomial(1 + rng.poisson(np.take(lengths, party)), doc_topic @ topic_word)
    return jt.Corpus.from_counts(counts, covariates={"party": party, "x": x}), topic_word, truth


def least_squares(fit: jt.LDAFit, formula: str, corpus: jt.Corpus) -> pd.DataFrame:
    """The baseline's intervals, in the rows of fit.effects."""
    matrix = Design(formula, corpus).matrix()
    inverse, freedom = np.linalg.pinv(matrix), len(matrix) - matrix.shape[1]
    estimate = inverse @ fit.doc_topic
    variance = np.square(fit.doc_topic - matrix @ estimate).sum(0) / freedom
    reach = stats.t.ppf((1 + LEVEL) / 2, freedom) * np.sqrt(np.outer((inverse**2).sum(1), variance))
    ends = {"low": estimate - reach, "high": estimate + reach}
    return pd.DataFrame({name: end[1:].T.ravel() for name, end in ends.items()})


def holds(table: pd.DataFrame, truth: np.ndarray | float) -> pd.Series:
    return (table["low"] <= truth) & (truth <= table["high"])


def coverage(design: str, seed: int, num_sweeps: int, prevalence: str | None) -> pd.DataFrame:
    corpus, topic_word, truth = simulated(design, seed)
    fit = jt.LDA(NUM_TOPICS, prevalence=prevalence).fit(corpus, num_sweeps=num_sweeps, seed=seed)
    overlap = np.minimum(fit.topic_word[:, None], topic_word).sum(2)
    truth = truth[:, optimize.linear_sum_assignment(overlap, maximize=True)[1]]
    effects, curve = fit.effects("party + x"), fit.effects("party + x", over="x")
    rows = np.c_[
        np.ones(len(curve)),
        np.full(len(curve), corpus.covariates["party"].eq(True).mean()),
        curve["x"],
    ]
    wanted = truth[1:].T.ravel()
    columns = {
        "effects": holds(effects, wanted),
        "where not 0": holds(effects, wanted).astype(float).where(wanted != 0),
        "curves": holds(curve, (rows * truth.T[curve["topic"]]).sum(1)).mean(),
        "baseline": holds(least_squares(fit, "party + x", corpus), wanted),
    }
    return pd.DataFrame({"corpora": design, **columns})


def shuffled(fit: jt.LDAFit, columns: dict[str, np.ndarray], seeds: range) -> Iterator[dict]:
    for name, values in columns.items():
        for seed in seeds:
            covariates = {"x": np.random.default_rng(seed).permutation(values)}
            ours = fit.effects("x", covariates=covariates)
            theirs = least_squares(fit, "x", fit.corpus.replace(covariates=covariates))
            found = {"effects": ~holds(ours, 0), "baseline": ~holds(theirs, 0)}
            yield {"shuffled": name, **{method: x.mean() for method, x in found.items()}}


def main() -> None:
    arguments = parser(__doc__)
    # The method was designed on seeds from 1,000 up.
    arguments.add_argument("--first-seed", type=int, default=0)
    arguments.add_argument("--corpora", type=int, default=30, help="of each design")
    arguments.add_argument("--shuffles", type=int, default=50)
    arguments.add_argument("--sweeps", type=int, default=300)
    arguments.add_argument("--prevalence", help="fit with this formula, such as party + x")
    options = arguments.parse_args()
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    first = options.first_seed
    if options.corpora:
        trials = pd.concat(
            coverage(design, seed, options.sweeps, options.prevalence)
            for design in DESIGNS
            for seed in range(first, first + options.corpora)
        )
        print(f"Share of {LEVEL:.0%} intervals that hold the truth\n")
        means = trials.groupby("corpora", sort=False).mean()
        means.loc["all"] = means.mean()
        print(markdown(means.reset_index(), 3), flush=True)
    if options.shuffles:
        path = options.data / "reuters21578" / "modapte.jsonl.gz"
        corpus = jt.read_corpus(path, text="text", labels="labels", drop_duplicates=True)
        corpus = corpus[corpus.lengths > 0][::5].prune(min_count=3)
        corpus = corpus[corpus.lengths > 0]
        fit = jt.LDA(20).fit(corpus, num_sweeps=options.sweeps, seed=first)
        labels = np.array([label if isinstance(label, str) else "" for label in corpus.labels])
        columns = {name: labels == name for name in ("earn", "ship")} | {"length": corpus.lengths}
        trials = pd.DataFrame(shuffled(fit, columns, range(first, first + options.shuffles)))
        print(f"\nShare that exclude 0, in {corpus}; {columns['ship'].sum()} are on ships\n")
        print(markdown(trials.groupby("shuffled", sort=False).mean().reset_index(), 3))


if __name__ == "__main__":
    main()
