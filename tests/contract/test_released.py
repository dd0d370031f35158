"""What a release offered keeps working, and editors know the public types."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import jaxtext as jt
from jaxtext._moved import MOVED
from tests.contract.surface import surface
from tests.contract.write_saved_runs import SAVED

RELEASES = sorted((Path(__file__).parent / "released").glob("*.tsv"))


def breaks(before, now):
    """Whether some call that suited the earlier parameters fails, or means something else."""
    if before is None or now is None:
        return now is None and before is not None
    positional = [p for p in before if p[1].startswith("POSITIONAL")]
    by_name = {name: (kind, default) for name, kind, default in now}
    added = [p for p in now if p[0] not in {name for name, *_ in before}]
    return (
        [p[:2] for p in now[: len(positional)]] != [p[:2] for p in positional]
        or any(name not in by_name for name, *_ in before)
        or any(default not in (None, by_name[name][1]) for name, _, default in before)
        or any(default is None and not kind.startswith("VAR") for _, kind, default in added)
    )


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_the_released_names_arguments_and_flags_remain(release):
    rows = (line.split("\t") for line in release.read_text("utf-8").splitlines())
    released, now = {name: json.loads(value) for name, value in rows}, surface()
    assert sorted(released.keys() - now.keys()) == []
    assert [name for name, before in released.items() if breaks(before, now[name])] == []


def test_a_changed_signature_counts_as_a_break_and_a_new_option_does_not():
    a, b = ["a", "POSITIONAL_OR_KEYWORD", None], ["b", "POSITIONAL_OR_KEYWORD", "1"]
    assert not breaks([a, b], [a, b, ["c", "KEYWORD_ONLY", "2"]])
    for now in [b, a], [a], [a, [*b[:2], "2"]], [a, b, ["c", "KEYWORD_ONLY", None]], None:
        assert breaks([a, b], now)


@pytest.mark.parametrize("name", ["lda-jax", "author-topic-jax", "role-tagger", "naive-bayes"])
def test_a_pickle_that_names_the_earlier_modules_opens(name):
    fit = jt.load(SAVED / "format-1" / f"{name}.jaxtext")
    table, original = fit._overview(), pickle.dumps(fit, protocol=0)
    earlier = original
    for old, new in MOVED.items():
        earlier = earlier.replace(f"c{new}\n".encode(), f"c{old}\n".encode())
    assert earlier != original
    assert pickle.loads(earlier)._overview().equals(table)


@pytest.mark.slow
def test_an_editor_knows_the_type_of_a_fit(tmp_path):
    (path := tmp_path / "user.py").write_text(
        "import jaxtext as jt\n"
        "fit: jt.LDAFit = jt.LDA(3).fit(jt.read_corpus('a.csv')).chain(0)\n"
        "score: jt.Perplexity = jt.perplexity(fit, fit.simulate())\n"
        "jt.LDA(3).fit(fit.corpus).top_wrods()\n"
    )
    command, root = [sys.executable, "-m", "mypy", path], Path(__file__).parents[2]
    printed = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False).stdout
    assert '"LDAFit" has no attribute "top_wrods"' in printed
    assert "Found 1 error" in printed
