"""The manual's examples run, its links lead somewhere, and it is both short and complete."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest
import typer
from sklearn.feature_extraction.text import HashingVectorizer

import jaxtext as jt
import jaxtext.sklearn
from jaxtext.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
MANUAL = {page: text for page, text in PAGES.items() if page.startswith("docs/")}
# The other pages' examples compile several models each.
QUICK = {"README.md", "docs/architecture.md", "docs/classification.md", "docs/corpora.md"}
QUICK |= {"docs/file-format.md", "docs/input-files.md"}
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=() if page in QUICK else pytest.mark.slow)
        for page, text in PAGES.items()
        if EXAMPLE.search(text)
    ],
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # In place of the embeddings extra, so that nothing is downloaded.
    encoder = HashingVectorizer(n_features=32, analyzer="char_wb", ngram_range=(3, 3))
    model = SimpleNamespace(encode=lambda texts, **_: encoder.transform(texts).toarray())
    library = SimpleNamespace(SentenceTransformer=lambda *_, **__: model)
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    monkeypatch.setattr("jaxtext.corpus.meaning.encoders._LOADED", {})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    names = {"__name__": "__main__"}
    for example in EXAMPLE.finditer(PAGES[page]):
        lines_above = "\n" * PAGES[page].count("\n", 0, example.start(1))
        exec(compile(lines_above + example[1], ROOT / page, "exec"), names)
    plt.close("all")


def test_no_example_hides_under_another_language():
    languages = {name for text in PAGES.values() for name in re.findall(r"```(\w+)", text)}
    assert languages <= {"python", "sh", "text"}


def test_the_manual_has_at_most_35_000_words():
    assert sum(len(text.split()) for text in MANUAL.values()) <= 35_000


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings_and_names_to_the_api(page):
    prose = re.sub(r"```.*?```|`.*?`", "", PAGES[page], flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
    assert set(re.findall(r"\bjt\.([A-Za-z]\w+)", PAGES[page])) <= {*jt.__all__, "sklearn"}


def test_the_index_lists_every_page():
    listed = {
        (Path(index).parent / link).as_posix()
        for index in ("docs/index.md", "docs/measurements/index.md", "docs/api.md")
        for link in re.findall(r"\]\(([^)#]+)\)", PAGES[index])
    }
    assert set(MANUAL) - listed == {"docs/index.md"}


def test_the_command_line_page_has_every_option():
    words = set(re.findall(r"[\w-]+", PAGES["docs/command-line.md"]))
    for name, command in typer.main.get_command(app).commands.items():
        flags = {flag for p in command.params for flag in p.opts + p.secondary_opts if "--" in flag}
        assert {name, *flags} - words == set()


def test_the_reference_lists_every_public_name():
    pages = "".join(text for page, text in PAGES.items() if page.startswith("docs/api/"))
    names = {*jt.__all__, *(f"sklearn.{name}" for name in jaxtext.sklearn.__all__)}
    assert set(re.findall(r"^::: jaxtext\.([\w.]+)", pages, re.MULTILINE)) == names
    assert names <= set(re.findall(r"`([\w.]+)`", PAGES["docs/api.md"]))


def test_the_site_has_every_page():
    listed = set(re.findall(r"[\w/-]+\.md", (ROOT / "mkdocs.yml").read_text("utf-8")))
    assert {f"docs/{page}" for page in listed} == set(MANUAL)
