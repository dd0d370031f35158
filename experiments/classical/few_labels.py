"""Naive Bayes from few labels: unlabelled documents, calibration, and what to label next.

A task's documents are those of the standard training set, and it is scored on the test set.
Every setting was chosen with --design, whose classes are not among those that are reported.
"""

import functools
import warnings
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
from scipy import special

import jaxtext as jt
from experiments import common
from experiments.classical import news
from jaxtext.models.classical import naive_bayes

NEWS = "20 Newsgroups"


class Task(NamedTuple):
    """Commas join groups into a class. ``strangers`` are other groups, among the unlabelled.

    With a ``word``, the label is instead whether a document has it, whatever its subject.
    """

    corpus: str
    classes: str
    labels: int = 40
    strangers: str = ""
    word: str = ""


DISTINCT = "soc.religion.christian misc.forsale comp.sys.mac.hardware sci.space rec.sport.baseball"
REPORTED = {
    "distinct": Task(NEWS, DISTINCT),
    "similar": Task(
        NEWS,
        "alt.atheism talk.religion.misc comp.sys.ibm.pc.hardware sci.electronics rec.sport.hockey",
    ),
    "Reuters": Task("Reuters", "money-fx interest trade crude sugar"),
    "mixed": Task(
        NEWS,
        "alt.atheism,comp.sys.mac.hardware,rec.sport.hockey "
        "soc.religion.christian,sci.electronics,rec.sport.baseball",
    ),
    "strangers": Task(
        NEWS,
        "rec.sport.baseball rec.sport.hockey",
        strangers="sci.space misc.forsale alt.atheism sci.electronics",
    ),
    "many labels": Task(NEWS, DISTINCT, 1000),
    "one word": Task(NEWS, DISTINCT, 1000, word="thanks"),
}
OTHERS = "comp.graphics rec.autos sci.med talk.politics.guns sci.crypt"
DESIGN = {
    "distinct": Task(NEWS, OTHERS),
    "similar": Task(
        NEWS, "talk.politics.guns talk.politics.misc talk.politics.mideast sci.crypt sci.med"
    ),
    "Reuters": Task("Reuters", "earn acq grain ship money-supply"),
    "mixed": Task(
        NEWS,
        "comp.graphics,rec.autos,talk.politics.guns "
        "comp.windows.x,rec.motorcycles,talk.politics.mideast",
    ),
    "strangers": Task(
        NEWS,
        "rec.autos rec.motorcycles",
        strangers="sci.med sci.crypt comp.graphics comp.windows.x",
    ),
    "many labels": Task(NEWS, OTHERS, 1000),
    "one word": Task(NEWS, OTHERS, 400, word="thanks"),
}
FIRST_LABELS, BATCH = 20, 10
BINS = [0, 0.5, 0.7, 0.9, 0.99, 1]


class Problem(NamedTuple):
    """Classes are numbers, and -1 is none of them."""

    train: jt.Corpus
    classes: np.ndarray
    test: jt.Corpus
    truth: np.ndarray

    def draw(self, size: int, seed: int) -> np.ndarray:
        """A random order of labelling, but with one document of each class first."""
        order = np.random.default_rng(seed).permutation(np.flatnonzero(self.classes >= 0))
        first = np.unique(self.classes[order], return_index=True)[1]
        return np.r_[order[first], np.delete(order, first)][:size]

    def labelled(self, rows: np.ndarray) -> jt.Corpus:
        labels = np.full(len(self.train), None)
        labels[rows] = self.classes[rows]
        return self.train.replace(labels=labels.tolist())

    def accuracy(self, fit) -> float:
        return float(np.mean(fit.predict(self.test) == self.truth))


@functools.cache
def read(folder, name: str) -> tuple[jt.Corpus, np.ndarray]:
    return news.read(folder, name)


def problem(folder, task: Task) -> Problem:
    """The vocabulary is what ``from_texts`` makes of the training documents."""
    corpus, in_train = read(folder, task.corpus)
    groups = [set(group.split(",")) for group in task.classes.split()]
    labels = [set(own) if isinstance(own, tuple) else {own} for own in corpus.labels]
    members = np.array([[bool(own & group) for group in groups] for own in labels])
    classes = np.where(members.sum(1) == 1, members.argmax(1), -1)
    strangers = np.array([bool(own.intersection(task.strangers.split())) for own in labels])
    rows, tested = in_train & ((classes >= 0) | strangers), ~in_train & (classes >= 0)
    if task.word:
        classes = corpus.counts()[:, [corpus.vocabulary.index(task.word)]].sum(1).clip(max=1)
    train = jt.Corpus.from_texts(corpus[rows].texts, ids=range(rows.sum()), keep_texts=False)
    return Problem(train, classes[rows], train._encode(corpus[tested].texts)[0], classes[tested])


def em_accuracy(case: Problem, rows: np.ndarray) -> float:
    """Twenty rounds of EM, at the same beta, from the classifier of the labelled documents."""
    counts = case.train.counts().astype(float)
    given = np.eye(case.classes.max() + 1)[case.classes[rows]]
    shares = np.zeros((len(case.train), given.shape[1]))
    for _ in range(21):
        shares[rows] = given
        weights = counts.T @ shares + 0.1
        log_words, log_prior = np.log(weights / weights.sum(0)), np.log(shares.sum(0))
        shares = special.softmax(counts @ log_words + log_prior, axis=1)
    return float(np.mean((case.test.counts() @ log_words + log_prior).argmax(1) == case.truth))


def confidences(fit, case: Problem, name: str) -> pd.DataFrame:
    chances = fit.predict_proba(case.test)
    right = fit.classes[chances.argmax(1)] == case.truth
    return pd.DataFrame({"probability": chances.max(1), "right": right, "fit": name})


def unlabelled(cases: dict[str, Problem], tasks: dict[str, Task], draws: int) -> None:
    rows, sure = [], []
    for name, case in cases.items():
        for seed in range(draws):
            given = case.draw(tasks[name].labels, seed)
            corpus = case.labelled(given)
            plain = jt.NaiveBayes().fit(corpus)
            fit = jt.NaiveBayes(unlabelled="use").fit(corpus, seed=seed)
            unguarded = fit.model._result(corpus, fit._sampled._replace(used=True))
            scores = {"ignore": plain, "unguarded": unguarded, "use": fit}
            scores = {method: case.accuracy(own) for method, own in scores.items()}
            rows.append({"task": name, "EM": em_accuracy(case, given)} | scores)
            rows[-1]["set aside"] = not fit._sampled.used
            if name in ("distinct", "similar", "Reuters", "many labels"):
                size = f"{len(given)} labels"
                softened = jt.NaiveBayes(calibrate=True).fit(corpus)
                fits = {"raw": plain, "calibrated": softened, "use": fit}
                sure += [confidences(fits[kind], case, f"{size}, {kind}") for kind in fits]
                guesses = fit.missing_labels()
                guesses["right"] = guesses["label"] == case.classes[guesses["document"]]
                sure.append(guesses.assign(fit=f"{size}, missing_labels"))

    def summary(own: pd.DataFrame) -> pd.Series:
        cells = {
            method: f"{own[method].mean():.3f} ({own[method].min():.2f}-{own[method].max():.2f})"
            for method in ("ignore", "EM", "unguarded", "use")
        }
        gain = own["use"] - own["EM"]
        cells["use - EM"] = f"{gain.mean():+.3f} ± {gain.sem():.3f}"
        return pd.Series({"documents": len(cases[own.name].train)} | cells)

    by_task = pd.DataFrame(rows).groupby("task", sort=False)
    table = by_task.apply(summary).join(by_task["set aside"].sum())
    print("Accuracy: mean (range)\n", common.markdown(table.reset_index()), "", sep="\n")
    print("Share of documents: mean probability, accuracy\n")
    by_fit = pd.concat(sure, ignore_index=True).groupby("fit", sort=False)
    print(common.markdown(by_fit.apply(reliability).reset_index(), 2), end="\n\n", flush=True)


def reliability(own: pd.DataFrame) -> pd.Series:
    """By the probability of the predicted class. ``gap`` is the mean difference, over the bins."""
    bins = own.groupby(pd.cut(own["probability"], BINS), observed=False)
    share, said, right = bins.size() / len(own), bins["probability"].mean(), bins["right"].mean()
    cells = {str(b): f"{share[b]:.0%}: {said[b]:.3f}, {right[b]:.3f}" for b in share.index}
    return pd.Series(cells | {"gap": (share * (said - right).abs()).sum()})


def learning_curve(model, case: Problem, strategy: str, size: int, seed: int) -> pd.DataFrame:
    """Accuracy, and the tokens that were read, after each batch of labels."""
    order, rows = case.draw(size, seed), []
    given = order if strategy == "random" else order[:FIRST_LABELS]
    while True:
        fit = model.fit(case.labelled(given), seed=seed)
        rows.append((len(given), case.accuracy(fit), case.train.lengths[given].sum()))
        if len(given) >= size:
            return pd.DataFrame(rows, columns=["labels", "accuracy", "tokens"])
        batch = BATCH * (2 if model.unlabelled == "use" else 1)
        if strategy == "label_next":
            chosen = fit.label_next(batch)["document"]
        elif strategy == "least sure":
            chosen = fit.missing_labels().nsmallest(batch, "probability")["document"]
        else:
            longest = np.argsort(-case.train.lengths)
            chosen = longest[~np.isin(longest, given)]
        given = np.r_[given, chosen[:batch]]


def choosing(cases: dict[str, Problem], unlabelled: str, size: int, draws: int) -> None:
    """What each strategy needs to match the mean accuracy of ``size`` random labels."""
    model, rows = jt.NaiveBayes(unlabelled=unlabelled), []
    strategies = ["random", "label_next"] + ["least sure", "longest"] * (unlabelled == "ignore")
    for name, case in cases.items():
        for strategy in strategies:
            runs = [learning_curve(model, case, strategy, size, seed) for seed in range(draws)]
            curve = pd.concat(runs).groupby("labels").mean()
            if strategy == "random":
                target, tokens = curve.iloc[-1]
            best = curve["accuracy"].cummax()
            needed = np.interp(target, best, curve.index, right=np.nan)
            row = {"task": name, "strategy": strategy, "accuracy": curve["accuracy"].iloc[-1]}
            row |= {"stderr": pd.Series([run["accuracy"].iloc[-1] for run in runs]).sem()}
            read = np.interp(needed, curve.index, curve["tokens"]) / tokens
            rows.append(row | {"labels needed": needed, "tokens, to random's": read})
    print(f'unlabelled="{unlabelled}", {size} labels\n')
    print(common.markdown(pd.DataFrame(rows), 3), end="\n\n", flush=True)


def cached_counts():
    """Relabelling a corpus keeps its words, and so its counts."""
    counts, known = jt.Corpus.counts, {}

    def cached(corpus: jt.Corpus):
        if (key := (len(corpus), corpus.num_tokens)) not in known:
            known[key] = counts(corpus)
        return known[key]

    return mock.patch.object(jt.Corpus, "counts", cached)


def main() -> None:
    arguments = common.parser(__doc__)
    parts = ["unlabelled", "next", "next-use"]
    arguments.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments.add_argument("--tasks", nargs="+", choices=REPORTED, default=list(REPORTED))
    arguments.add_argument("--draws", type=int, default=10)
    arguments.add_argument("--size", type=int, default=120, help="labels at the end of a curve")
    arguments.add_argument("--design", action="store_true")
    arguments.add_argument("--engine", default="auto", help="of the sampler of labels")
    options = arguments.parse_args()
    tasks = DESIGN if options.design else REPORTED
    warnings.filterwarnings("ignore", ".*(documents.* were not used|does not know these)")
    cases = {name: problem(options.data, tasks[name]) for name in options.tasks}
    plain = {name: case for name, case in cases.items() if name in list(tasks)[:4]}
    # The decomposition does not depend on the labels, and would take most of the time.
    places, known = naive_bayes._places, {}

    def cached(corpus: jt.Corpus, num_classes: int) -> np.ndarray:
        if (key := (corpus.num_tokens, num_classes)) not in known:
            known[key] = places(corpus, num_classes)
        return known[key]

    fit = functools.partialmethod(jt.NaiveBayes.fit, engine=options.engine)
    with (
        mock.patch.object(naive_bayes, "_places", cached),
        mock.patch.object(jt.NaiveBayes, "fit", fit),
        cached_counts(),
    ):
        if "unlabelled" in options.parts:
            unlabelled(cases, tasks, options.draws)
        if "next" in options.parts:
            choosing(plain, "ignore", options.size, options.draws)
        if "next-use" in options.parts:
            choosing(plain, "use", options.size, options.draws)


if __name__ == "__main__":
    main()
