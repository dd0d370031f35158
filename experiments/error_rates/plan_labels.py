"""Fit the constants of plan_labels on some classes, and score its forecasts on others.

With --tune, only the tuning classes are read and the fitted constants are printed. Without it,
the constants in the library are scored on the other classes.
"""

import itertools

import numpy as np
import pandas as pd
from scipy import optimize

import jaxtext as jt
from experiments import common
from experiments.classical import news
from jaxtext.corpus.text.preprocess import _default_min_count
from jaxtext.error_rates.text import learning_curve
from jaxtext.error_rates.text.learning_curve import COVERAGE, SHARES, Calibration, Pilot
from jaxtext.error_rates.text.validation import Labelled
from jaxtext.models.classical.training import class_members

# No class is on both sides, and each side has families of similar classes.
TUNING = {
    "20 Newsgroups": "comp.graphics comp.os.ms-windows.misc comp.windows.x rec.autos "
    "rec.motorcycles sci.crypt sci.med talk.politics.guns talk.politics.misc talk.politics.mideast",
    "Reuters": "earn acq grain ship dlr oilseed money-supply",
    "Wikipedia": "Science Geography People History Everyday_life Design_and_Technology Citizenship",
}
REPORTING = {
    "20 Newsgroups": "alt.atheism talk.religion.misc soc.religion.christian misc.forsale "
    "comp.sys.ibm.pc.hardware comp.sys.mac.hardware sci.electronics sci.space "
    "rec.sport.baseball rec.sport.hockey",
    "Reuters": "money-fx interest trade crude wheat sugar corn",
    "BBC": "business entertainment politics sport tech",
}
PILOTS = {12: 2, 25: 2, 50: 4, 100: 1}
TRAINING_SETS = 12
BETA = 0.1


def as_read(data: Labelled, chosen: np.ndarray) -> Labelled:
    """Some documents, with the vocabulary that Corpus.from_texts would give them alone."""
    counts = data.counts[chosen]
    totals = counts.sum(0)
    kept = np.flatnonzero(totals >= _default_min_count(totals))
    return Labelled(counts[:, kept], data.labels[chosen], kept)


def true_error(data: Labelled, sizes: np.ndarray, rng: np.random.Generator) -> float:
    """Scikit-learn's error on all other documents, with classes weighted as in training."""
    from sklearn.naive_bayes import MultinomialNB

    errors = []
    for _ in range(TRAINING_SETS):
        chosen = data.draw(sizes, rng)
        train, labels = as_read(data, chosen), data.labels[~chosen]
        classifier = MultinomialNB(alpha=BETA).fit(train.counts, train.labels)
        wrong = classifier.predict(data.counts[~chosen][:, train.words]) != labels
        errors.append(np.bincount(labels, wrong) / np.bincount(labels) @ sizes / sizes.sum())
    return float(np.mean(errors))


def tasks(corpus: jt.Corpus, names: list[str], rng: np.random.Generator):
    """Kinds of task, each with its documents and its classes' relative sizes."""
    classes, members = class_members(corpus)
    counts, pairs = corpus.counts(), rng.permutation(list(itertools.combinations(names, 2)))
    groups = [("2 classes", pair, [1, 1]) for pair in pairs[:15]]
    groups += [("2 classes", pair, [0.5, 1.5]) for pair in pairs[-5:]]
    for number, k in enumerate([3, 3, 3, 3, 4, 4, 4, 4, 5, 5, 6, 6, 8, 8, 10]):
        shares = np.linspace(0.5, 1.5, k) if number % 3 == 2 else np.ones(k)
        if k <= len(names):
            kind = "3 or 4 classes" if k < 5 else "5 to 10 classes"
            groups.append((kind, rng.choice(names, k, False), shares))
    for kind, group, shares in groups:
        links = members[np.searchsorted(classes, group)].toarray()
        rows = np.flatnonzero(links.sum(0) == 1)
        if links[:, rows].sum(1).min() >= 130:
            yield kind, Labelled.of(counts[rows], links[:, rows].argmax(0)), np.array(shares)


def read(folder, name: str) -> jt.Corpus:
    if name in news.FILES:
        return news.read(folder, name, min_count=1)[0]
    return (news.bbc if name == "BBC" else news.wikipedia)(folder, min_count=1)


def trials(folder, classes: dict[str, str], seed: int, most_tasks: int | None) -> pd.DataFrame:
    """A row for each pilot and each size at which the true error was measured."""
    rng, rows = np.random.default_rng(seed), []
    for name, names in classes.items():
        corpus = read(folder, name)
        for task, (kind, data, shares) in enumerate(
            itertools.islice(tasks(corpus, names.split(), rng), most_tasks)
        ):
            # A tenth of the smallest class is kept to test on.
            top = min(400, int(0.9 * (data.sizes / shares).min()))
            sizes = [size for size in (50, 100) if size < top] + [top]
            truths = {size: true_error(data, np.round(size * shares), rng) for size in sizes}
            for pilot_size, repeats in PILOTS.items():
                for _ in range(repeats * (pilot_size < top)):
                    chosen = data.draw(np.round(pilot_size * shares), rng)
                    pilot = learning_curve.measure(as_read(data, chosen), BETA, rng)
                    facts = {"corpus": name, "kind": kind, "task": task} | pilot._asdict()
                    rows += [
                        facts
                        | {"pilot": pilot_size, "size": size, "top": size == top, "true": true}
                        for size, true in truths.items()
                        if size >= pilot_size
                    ]
    return pd.DataFrame(rows)


def pilots_of(table: pd.DataFrame) -> Pilot:
    return Pilot(np.stack(table["errors"]), *(table[name].to_numpy() for name in Pilot._fields[1:]))


def tune(table: pd.DataFrame) -> Calibration:
    """Quantile regression of the log error, with each corpus and kind of task weighted equally.

    A user has only one corpus, so the upper end is then raised until it holds in each of those.
    """
    table = table[table["true"] > 0]
    pilots, sizes, truth = pilots_of(table), table["size"].to_numpy(), np.log(table["true"].array)
    weights = 1 / table.groupby(["corpus", "kind"])["true"].transform("size").to_numpy()
    quantiles = np.array([[0.5], [(1 - COVERAGE) / 2], [(1 + COVERAGE) / 2]])

    def loss(calibration: Calibration, rows: slice) -> float:
        gaps = np.asarray(truth) - np.log(learning_curve.forecast(pilots, sizes, calibration))
        return float((np.maximum(quantiles * gaps, (quantiles - 1) * gaps) @ weights)[rows].sum())

    def minimise(objective, start: list[float]) -> list[float]:
        bounds = [(0.01, 5)] * len(start)
        found = optimize.minimize(objective, start, method="Nelder-Mead", bounds=bounds)
        return found.x.round(2).tolist()

    def centred(x: list[float]) -> Calibration:
        return Calibration(x[0], x[1], tuple(x[2:]))

    centre = centred(minimise(lambda x: loss(centred(x), slice(1)), [0.3, 0.5, 0.2, 0.2, 0.2]))

    def widened(x: list[float]) -> Calibration:
        return centre._replace(noise=tuple(x[:2]), drift=tuple(x[2:]))

    def worst_share_above(calibration: Calibration) -> float:
        above = table["true"] > learning_curve.forecast(pilots, sizes, calibration)[2]
        return above[table["top"]].groupby([table["corpus"], table["kind"]]).mean().max()

    *others, drift = minimise(lambda x: loss(widened(x), slice(1, 3)), [1, 1, 0.2, 0.2])
    wider = (widened([*others, round(drift + step / 100, 2)]) for step in range(200))
    return next(x for x in wider if worst_share_above(x) <= (1 - COVERAGE) / 2)


def score(table: pd.DataFrame) -> pd.Series:
    """Forecast over truth, for ours and for two simple forecasts, and the interval's coverage."""
    pilots, sizes, truth = pilots_of(table), table["size"].to_numpy(), table["true"].to_numpy()
    forecast, lower, upper = learning_curve.forecast(pilots, sizes)
    logs = np.log(pilots.errors + 0.5 / pilots.documents[:, None])
    slope, intercept = np.polyfit(np.log(SHARES), logs.T, 1)
    power_law = np.exp(intercept + slope * np.log(sizes / pilots.per_class))

    def ratios(errors: np.ndarray) -> str:
        ratio = errors / np.maximum(truth, 1e-9)
        low, median, high = np.quantile(ratio, [0.1, 0.5, 0.9])
        close = np.mean((ratio > 1 / 1.5) & (ratio < 1.5))
        return f"{median:.2f} ({low:.2f}-{high:.2f}), {close:.0%}"

    return pd.Series(
        {
            "tasks": table.groupby(["corpus", "task"]).ngroups,
            "pilots": len(table),
            "median true error": f"{np.median(truth):.1%}",
            "plan_labels": ratios(forecast),
            "coverage": f"{np.mean((lower <= truth) & (truth <= upper)):.0%}",
            "below, above": f"{np.mean(truth < lower):.0%}, {np.mean(truth > upper):.0%}",
            "pilot's error unchanged": ratios(pilots.errors[:, -1]),
            "pilot's own power law": ratios(power_law),
        }
    )


def report(table: pd.DataFrame) -> None:
    print("Forecast / true error at the largest size: median (10%-90%), share within 1.5 times")
    top = table[table["top"]]
    advised = top[top["pilot"] >= 25]
    for rows, by in (advised, ["corpus", "kind"]), (advised, ["kind"]), (top, ["pilot"]):
        scores = [
            dict(zip(by, key, strict=True)) | dict(score(own)) for key, own in rows.groupby(by)
        ]
        print("", common.markdown(pd.DataFrame(scores)), sep="\n")
    print(f"\nCoverage over every pilot and size: {score(table)['coverage']}")


def main() -> None:
    arguments = common.parser(__doc__)
    arguments.add_argument("--tune", action="store_true")
    arguments.add_argument("--tasks", type=int, help="for each corpus; by default all")
    options = arguments.parse_args()
    table = trials(options.data, TUNING if options.tune else REPORTING, 0, options.tasks)
    options.out.mkdir(parents=True, exist_ok=True)
    table.to_json(options.out / f"plan_labels_{'tuning' if options.tune else 'reporting'}.json")
    if options.tune:
        print(tune(table))
    else:
        report(table)


if __name__ == "__main__":
    main()
