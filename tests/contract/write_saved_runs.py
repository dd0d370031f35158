"""Save a run of each case in the current format: ``python -m tests.contract.write_saved_runs``.

A released format's files must never change, so a case that already has one is skipped.
"""

import json
import pickle
from pathlib import Path

import jaxtext as jt
from jaxtext import storage
from tests.contract.test_contract import CASES, run

SAVED = Path(__file__).parent / "saved"
ARRAYS = (
    *("topic_word", "doc_topic", "author_topic", "author_word", "label_word", "class_word"),
    *("components", "assignments"),
)


def facts(fit):
    """What a user can read off a fit, by public names alone."""
    names = "vocabulary", "ids", "authors", "labels", "texts"
    numbers = {name: getattr(fit, name) for name in ARRAYS if hasattr(fit, name)}
    if getattr(fit, "_earlier", None):
        numbers["change"] = fit.changes()["change"].to_numpy()
    if hasattr(fit, "traces"):
        numbers["log_joint"] = fit.traces()["log_joint"].to_numpy()
    return {
        "names": getattr(fit, "topic_names", None),
        "model": type(fit.model).__name__,
        "corpus": {name: getattr(fit.corpus, name) for name in names},
        "numbers": {
            name: [float(f"{x:.6g}") for x in array.ravel()] for name, array in numbers.items()
        },
    }


def curated():
    return run("author-topic-numba").merge([0, 2], name="Fruit").drop([1])


def updated():
    old = run("lda-numba").rename({1: "Tools"})
    return old.update(["fig fig saw"], add_topics=1, num_sweeps=8, burn_in=4, thin=2)


if __name__ == "__main__":
    folder = SAVED / f"format-{storage.FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    edited = {"curated": curated, "updated": updated}
    for name in *CASES, *edited:
        if not (path := folder / f"{name}.jaxtext").exists():
            fit = edited[name]() if name in edited else run(name)
            fit.save(path)
            path.with_suffix(".json").write_text(json.dumps(facts(fit)) + "\n")
    if not (path := folder / "curated.pickle").exists():
        path.write_bytes(pickle.dumps(jt.load(path.with_suffix(".jaxtext"))))
