"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import typer

import jaxtext as jt
import jaxtext.sklearn
from jaxtext.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
# The other pages' examples compile several models each.
QUICK = "README.md", "docs/classification.md", "docs/corpora.md", "docs/file-format.md"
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
    names = {"__name__": "__main__"}
    for example in EXAMPLE.finditer(PAGES[page]):
        lines_above = "\n" * PAGES[page].count("\n", 0, example.start(1))
        exec(compile(lines_above + example[1], ROOT / page, "exec"), names)
    plt.close("all")


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_names_to_the_api(page):
    prose = re.sub(r"```.*?```|`.*?`", "", PAGES[page], flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in targets if not ((ROOT / page).parent / link).exists()] == []
    assert set(re.findall(r"\bjt\.([A-Za-z]\w+)", PAGES[page])) <= {*jt.__all__, "sklearn"}


def test_the_index_lists_every_page():
    listed = PAGES["docs/index.md"] + PAGES["docs/reproductions.md"] + PAGES["docs/api.md"]
    pages = {page.removeprefix("docs/") for page in PAGES} - {"README.md", "index.md"}
    assert [page for page in pages if f"]({page})" not in listed] == []


def test_the_command_line_page_has_every_option():
    words = set(re.findall(r"[\w-]+", PAGES["docs/command-line.md"]))
    for name, command in typer.main.get_command(app).commands.items():
        flags = {p.opts[0] for p in command.params if p.opts[0].startswith("--")}
        assert {name, *flags} - words == set()


def test_the_reference_lists_every_public_name():
    pages = "".join(text for page, text in PAGES.items() if page.startswith("docs/api/"))
    names = {*jt.__all__, *(f"sklearn.{name}" for name in jaxtext.sklearn.__all__)}
    assert set(re.findall(r"^::: jaxtext\.([\w.]+)", pages, re.MULTILINE)) == names
    assert names <= set(re.findall(r"`([\w.]+)`", PAGES["docs/api.md"]))


def test_the_site_has_every_page():
    listed = set(re.findall(r"[\w/-]+\.md", (ROOT / "mkdocs.yml").read_text("utf-8")))
    assert {f"docs/{page}" for page in listed} == set(PAGES) - {"README.md"}
