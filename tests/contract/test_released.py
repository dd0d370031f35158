"""What a release offered keeps working, and editors know the public types."""

import io
import json
import pickle
import subprocess
import sys
from operator import methodcaller
from pathlib import Path

import pytest

import jaxtext as jt
from jaxtext.models.core.same_job import fingerprint
from tests.contract.surface import surface
from tests.contract.write_saved_runs import SAVED

RELEASES = sorted((Path(__file__).parent / "released").glob("*.tsv"))
CHANGELOG = (Path(__file__).parents[2] / "CHANGELOG.md").read_text("utf-8")


def changed(before, now):
    """The parameters through which an earlier call now fails, or means something else."""
    by_name = {name: default for name, _, default in now}
    places = {(place, *p[:2]) for place, p in enumerate(now)}
    return [
        name
        for place, (name, kind, default) in enumerate(before)
        if name not in by_name
        or default not in (None, by_name[name])
        or (kind.startswith("POSITIONAL") and (place, name, kind) not in places)
    ] + [
        name
        for name, kind, default in now
        if default is None and not kind.startswith("VAR") and name not in [p[0] for p in before]
    ]


def breaks(released, now):
    """What has gone or changed, as the changelog must spell it: ``name`` or ``name(argument=)``."""
    for name, before in released.items():
        if name not in now or (before is not None and now[name] is None):
            yield name
        elif before is not None:
            for parameter in changed(before, now[name]):
                yield name if " --" in name else f"{name}({parameter}=)"


def changes_since(release, changelog):
    """The sections from the top down to the release's own; all of them for an earlier release."""
    later, heading, rest = changelog.partition(f"## Since {release}")
    return later + heading + rest.partition("\n## ")[0]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_the_released_names_arguments_and_flags_remain_unless_the_changelog_names_them(release):
    rows = (line.split("\t") for line in release.read_text("utf-8").splitlines())
    released = {name: json.loads(value) for name, value in rows}
    told = changes_since(release.stem, CHANGELOG)
    assert [name for name in breaks(released, surface()) if f"`{name}`" not in told] == []


def test_a_changed_signature_counts_as_a_break_and_a_new_option_does_not():
    a, b = ["a", "POSITIONAL_OR_KEYWORD", None], ["b", "POSITIONAL_OR_KEYWORD", "1"]

    def found(now):
        return list(breaks({"f": [a, b]}, now))

    assert found({"f": [a, b, ["c", "KEYWORD_ONLY", "2"]]}) == []
    assert found({"f": [b, a]}) == ["f(a=)", "f(b=)"]
    assert found({"f": [a]}) == found({"f": [a, [*b[:2], "2"]]}) == ["f(b=)"]
    assert found({"f": [a, b, ["c", "KEYWORD_ONLY", None]]}) == ["f(c=)"]
    assert found({"f": None}) == found({}) == ["f"]


def test_a_change_before_a_release_excuses_none_after_it():
    changelog = "## Since b\n`new`\n## Since a\n`old`\n"
    assert "`old`" not in changes_since("b", changelog)
    assert changes_since("a", changelog) == changes_since("earlier", changelog) == changelog


class WithoutOurModules(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith("jaxtext."), module
        return super().find_class(module, name)


@pytest.mark.parametrize("path", sorted(SAVED.glob("format-2/*.jaxtext")), ids=lambda p: p.stem)
def test_fits_and_models_pickle_without_naming_a_module(path):
    fit = jt.load(path)
    again, model = WithoutOurModules(io.BytesIO(pickle.dumps((fit, fit.model)))).load()
    assert (type(again), again.model, model) == (type(fit), fit.model, fit.model)
    assert fingerprint(again._to_record()) == fingerprint(fit._to_record())


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.pickle")), ids=lambda p: p.parent.name)
def test_a_stored_pickle_opens_as_its_run_file_does(path):
    fit, same = pickle.loads(path.read_bytes()), jt.load(path.with_suffix(".jaxtext"))
    assert fingerprint(fit._to_record()) == fingerprint(same._to_record())


def test_a_pickle_keeps_the_users_tokeniser():
    corpus = jt.Corpus.from_texts(
        ["a|b", "b|c"], tokenizer=methodcaller("split", "|"), min_length=1, stop_words=None
    )
    fit = jt.LSA(1).fit(corpus)
    assert pickle.loads(pickle.dumps(fit)).transform("a|c") == fit.transform("a|c") != 0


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
