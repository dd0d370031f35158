"""How often choose_num_topics finds the true number of topics, and what it says of KOS.

The baseline takes, from the same fits, the number with the lowest held-out perplexity.
"""

import time

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.common import markdown, parser

NUM_WORDS = 1000
MEAN_LENGTH = 60
TOLERANCE = 0.2


def simulated(num_topics: int, seed: int) -> jt.Corpus:
    """Documents from LDA with topics of unequal size over Zipf's words, and not our priors."""
    rng = np.random.default_rng([num_topics, seed])
    frequencies = 1 / np.arange(20, NUM_WORDS + 20)
    topic_word = rng.dirichlet(50 * frequencies / frequencies.sum(), num_topics)
    sizes = rng.uniform(1, 3, num_topics)
    doc_topic = rng.dirichlet(sizes / sizes.sum(), 200 + 15 * num_topics)
    counts = rng.multinomial(rng.poisson(MEAN_LENGTH, len(doc_topic)), doc_topic @ topic_word)
    return jt.Corpus.from_counts(counts, [f"w{word}" for word in range(NUM_WORDS)])


def trial(truth: int, seed: int, num_sweeps: int) -> dict[str, float]:
    choice = jt.choose_num_topics(simulated(truth, seed), num_sweeps=num_sweeps, seed=seed)
    lowest = choice.table["num_topics"][choice.table["perplexity"].idxmin()]
    found = {"recommended": choice.best, "low": choice.low, "high": choice.high}
    return {"truth": truth, "seed": seed, **found, "baseline": lowest}


def summary(trials: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for truth, runs in trials.groupby("truth"):
        row = {"true K": truth, "runs": len(runs)}
        for name in "recommended", "baseline":
            row[name] = f"{runs[name].min()} to {runs[name].max()}"
            row[f"{name} within 20%"] = ((runs[name] - truth).abs() <= TOLERANCE * truth).sum()
        row["range holds K"] = ((runs["low"] <= truth) & (truth <= runs["high"])).sum()
        rows.append(row)
    return pd.DataFrame(rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--topics", type=int, nargs="*", default=[5, 15, 40])
    # The method was designed on seeds from 100 up.
    arguments.add_argument("--seeds", type=int, nargs="+", default=range(10))
    arguments.add_argument("--sweeps", type=int, default=300)
    arguments.add_argument("--kos", action="store_true", help="also choose for the KOS corpus")
    options = arguments.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    if options.topics:
        runs = [trial(k, seed, options.sweeps) for k in options.topics for seed in options.seeds]
        pd.DataFrame(runs).to_csv(options.out / "num_topics.csv", index=False)
        print(markdown(summary(pd.DataFrame(runs))))
    if options.kos:
        corpus = jt.read_corpus(options.data / "kos" / "docword.kos.txt.gz")
        began = time.process_time()
        choice = jt.choose_num_topics(corpus, num_sweeps=options.sweeps)
        print(f"\n{markdown(choice.table)}\n\n{choice} ({time.process_time() - began:.0f} CPU s)")
        jt.plot_num_topics(choice).figure.savefig(options.out / "num_topics_kos.png")


if __name__ == "__main__":
    main()
