"""Sections 3.8 and 3.9 of Chambers (2013) beside our figures, and RoleTagger beyond them.

Every fit is cached under --out, so the experiment can be stopped and resumed.
"""

import itertools
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn import metrics

import jaxtext as jt
from experiments.common import markdown, parser
from experiments.roles import baselines, cells, other_labels, published, shortfall, tagger
from experiments.roles.cells import Cell, best, grid, run
from experiments.roles.study import LABELS, Study, Tables
from jaxtext.corpus.sentences.places import Places
from jaxtext.models.roles.priors import GROUPINGS

SCORES = {"macro_f1": "macro-F1", "micro_f1": "micro-F1", "accuracy": "accuracy"}
THESIS_MODELS = cells.MODELS[:3]


def row(study: Study, table: pd.DataFrame, split: str = "test", intervals: bool = True) -> dict:
    scores = study.scores(table, getattr(study, split), 1000 * intervals)
    spelled = "{value:.2f} ({low:.2f}-{high:.2f})" if intervals else "{value:.2f}"
    by_label = {label: f"{scores.value[f'f1 {label}']:.2f}" for label in LABELS}
    return by_label | {name: spelled.format(**scores.loc[key]) for key, name in SCORES.items()}


def triple(values: object) -> str:
    return " / ".join("-" if value is None else f"{value:.2f}" for value in values or [None])


def headline(study: Study, tables: list[pd.DataFrame]) -> str:
    scores = [study.scores(table, study.test).value[list(SCORES)] for table in tables]
    return triple(list(np.mean(scores, axis=0))) if scores else "-"


def setting(cell: Cell) -> str:
    return f"{cell.grouping}, {cell.alpha or 'symmetric'}, {cell.beta}"


def by_grouping(study: Study) -> Tables:
    rows = []
    for model, grouping in itertools.product(THESIS_MODELS, GROUPINGS):
        candidates = [cell for cell in grid(study, model) if cell.grouping == grouping]
        cell, accurate = (best(study, candidates, "test", by) for by in ("macro_f1", "accuracy"))
        ours = row(study, run(study, cell, study.short)["test"], intervals=False)
        ours["accuracy"] = row(study, run(study, accurate, study.short)["test"], "test", False)[
            "accuracy"
        ]
        thesis = triple(published.BY_GROUPING[model][grouping])
        rows.append({"model": model, "setting": setting(cell), **ours, "thesis": thesis})
    yield "Tables 3.15-3.20: short chains, each figure chosen on the test set", pd.DataFrame(rows)


def chosen(study: Study, split: str) -> dict[str, tuple[str, pd.DataFrame]]:
    """Each classifier's setting, chosen on a split, and its scores for the test set."""
    found = {}
    for model in cells.MODELS:
        cell = best(study, grid(study, model), split)
        found[model] = setting(cell), run(study, cell, study.long)["test"]
    corpus = getattr(study, split)
    totals = max(
        itertools.product([50, 100], [50, 100, 500]),
        key=lambda t: study.scores(baselines.naive_bayes(study, corpus, t), corpus).value[
            "macro_f1"
        ],
    )
    found["NB-inform"] = "{}, {}".format(*totals), baselines.naive_bayes(study, study.test, totals)
    return found


def untuned(study: Study) -> dict[str, tuple[str, pd.DataFrame]]:
    """The thesis's baselines that have no setting to choose on the test set."""
    return {
        "NB-unif": ("", baselines.naive_bayes(study, study.test)),
        "SVM": ("", study.cached("svm", lambda: baselines.svm(study, False))),
        "TransSVM": ("", study.cached("transductive svm", lambda: baselines.svm(study, True))),
    }


def comparison(study: Study) -> Tables:
    by_test, others = chosen(study, "test"), untuned(study)
    for split, found in ("test", by_test), ("validity", chosen(study, "validity") | others):
        rows = [
            {"classifier": name, "setting": choice, **row(study, table)}
            | {"thesis": triple(published.BEST.get(name))}
            for name, (choice, table) in found.items()
        ]
        yield f"Tables 3.21-3.22: settings chosen on the {split} set", pd.DataFrame(rows)
    curves = {
        name: jt.interpolated_precision(table, study.test, num_resamples=0)["value"]
        for name, (_, table) in (by_test | others).items()
    }
    curves = pd.concat(curves, names=["classifier"])
    yield "Figure 3.5: interpolated precision by recall", curves.unstack(sort=False).reset_index()
    means = curves.groupby(["classifier", "label"], sort=False).mean()
    yield "Figure 3.5: mean of the 11 points", means.unstack(sort=False).reset_index()


def words(study: Study) -> Tables:
    for cell in cells.THESIS_SETTINGS:
        result = run(study, cell, study.long)
        for table in result["words"].rename_axis("label"), result["topics"]:
            if table is not None:
                joined = table.agg(" ".join, axis=1).reset_index(name="words")
                yield f"Tables 3.11-3.14: {cell.model}", joined


def thesis_settings(study: Study) -> Tables:
    """Table 3.21's own settings, and what moves them: scoring one draw, length and start."""
    rows = []
    for cell in cells.THESIS_SETTINGS:
        long, short = run(study, cell, study.long), run(study, cell, study.short)
        starts = [run(study, cell, study.short, random_start=seed) for seed in range(3)]
        rows.append(
            {
                "model": f"{cell.model} ({setting(cell)})",
                "thesis": triple(published.BEST[cell.model]),
                "one draw": headline(study, long["single draws"]),
                "averaged": headline(study, [long["test"]]),
                "short, one draw": headline(study, short["single draws"]),
            }
            | {
                f"short, random start {seed}": headline(study, start["single draws"])
                for seed, start in enumerate(starts)
            }
        )
    yield "Table 3.21's settings: macro-F1 / micro-F1 / accuracy", pd.DataFrame(rows)
    table = run(study, cells.THESIS_SETTINGS[0], study.long)["test"]
    places = Places(study.test)
    renamed = [
        study.scores(table[LABELS].set_axis(order, axis=1), study.test).value[list(SCORES)]
        for order in itertools.permutations(LABELS)
    ]
    facts = {
        "normalised mutual information with roles": places.sentences.labels,
        "with domains": np.array(places.domains)[places.docs],
    }
    facts = {k: metrics.normalized_mutual_info_score(v, table["label"]) for k, v in facts.items()}
    extremes = {
        f"{f.__name__} over renamings": triple(list(f(renamed, 0))) for f in (np.min, np.max)
    }
    yield "What Sent-LDA-S's labels follow", pd.DataFrame([facts | extremes])


def annotators(study: Study) -> Tables:
    rows = []
    for split in "validity", "test":
        versions = [study.read(split, annotator=number) for number in (1, 2, 3)]
        pairs = list(itertools.combinations([v.sentences.labels for v in versions], 2))
        macro = np.mean([metrics.f1_score(*pair, average="macro") for pair in pairs])
        scores = jt.annotator_agreement(versions).iterrows()
        spelled = {name: "{value:.2f} ({low:.2f}-{high:.2f})".format(**x) for name, x in scores}
        rows.append({"set": split, "macro-F1 of pairs": macro, **spelled})
    yield "Two annotators", pd.DataFrame(rows)


def other_corpus(study: Study) -> Tables:
    def compare(shuffled: bool, num_labelled: int) -> dict[str, object]:
        papers = other_labels.papers(study.folder.parents[1], 250, shuffled)
        training, scored = other_labels.split(*papers, num_labelled, 50)
        predictions = {
            "RoleTagger": jt.RoleTagger().fit(training).predict(scored),
            "regression": baselines.regression(training[:num_labelled], scored, True, 10),
        }
        found: dict[str, object] = {"shuffled": shuffled, "labelled papers": num_labelled}
        for name, table in predictions.items():
            scores = jt.label_scores(table, scored, num_resamples=0).loc[list(SCORES)]
            found[name] = triple(list(scores["value"]))
        return found | {"commonest label": triple(list(scores["baseline"]))}

    rows = [
        study.cached(f"nips {shuffled} {count}", partial(compare, shuffled, count))
        for shuffled, count in itertools.product([False, True], [5, 100])
    ]
    yield "Headings of NIPS sentences: macro-F1 / micro-F1 / accuracy", pd.DataFrame(rows)


_TAGGER_PARTS = (
    tagger.new_fields,
    tagger.thesis_test,
    tagger.nicta_test,
    tagger.ablations,
    tagger.label_next,
)
_THESIS_PARTS = (
    thesis_settings,
    shortfall.priors,
    shortfall.starts,
    by_grouping,
    comparison,
    words,
    annotators,
)
PARTS = {part.__name__: part for part in (*_TAGGER_PARTS, other_corpus, *_THESIS_PARTS)}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument(
        "--alphas", nargs="+", type=int, default=Study.alphas, help="0 is a symmetric prior"
    )
    arguments.add_argument("--betas", nargs="+", type=int, default=Study.betas)
    arguments.add_argument("--short", type=int, default=Study.short, help="sweeps in the grid")
    arguments.add_argument("--long", type=int, default=Study.long, help="sweeps of those chosen")
    arguments.add_argument("--encoder", help="also score the tagger with this sentence encoder")
    options = arguments.parse_args()
    folder = options.data / "sentence_corpus" / "SentenceCorpus"
    sizes = options.alphas, options.betas, options.short, options.long
    study = Study(folder, options.out / "sentence_roles", *sizes, options.encoder)
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    for name in options.parts:
        for title, table in PARTS[name](study):
            print(f"### {title}\n\n{markdown(table, digits=2)}\n", flush=True)


if __name__ == "__main__":
    main()
