"""Save a run of each case in the current format: ``python -m tests.contract.write_saved_runs``.

A released format's files must never change, so a case that already has one is skipped.
"""

import json
from pathlib import Path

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


if __name__ == "__main__":
    folder = SAVED / f"format-{storage.FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name in *CASES, "curated":
        if not (path := folder / f"{name}.jaxtext").exists():
            fit = curated() if name == "curated" else run(name)
            fit.save(path)
            path.with_suffix(".json").write_text(json.dumps(facts(fit)) + "\n")
