import json
import re
import shutil
from dataclasses import replace

import networkx as nx
import pytest

import jaxtext as jt
from tests.report import planted
from tests.report.browser import Browser
from tests.report.saved import NAMES, fitted, models

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")
on_planted = pytest.mark.xdist_group("planted")

MARKUP = "</script><script>document.title='ran'</script><!--<img src=x>"
FITS_THE_SCREEN = "document.documentElement.scrollWidth <= document.documentElement.clientWidth"


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    if (executable := shutil.which("chromium")) is None:
        pytest.skip("needs chromium on PATH, to open the report in a real browser")
    running = Browser(executable, tmp_path_factory.mktemp("profile"))
    yield running
    running.close()


@pytest.fixture
def show(browser, tmp_path):
    def opened(fit, **size):
        jt.write_report(fit, tmp_path / "report.html")
        browser.open(tmp_path / "report.html", **size)
        return browser

    yield opened
    assert browser.problems() == []


def click_every_entry(page):
    return page.evaluate(
        "[...document.querySelectorAll('.list .row')].map((row) => "
        "(row.click(), row.closest('section').textContent)).join(' ')"
    )


def check_graph_and_articles(fit, page):
    graph = getattr(fit, "graph", nx.DiGraph())
    assert sorted(map(int, page.texts(".graph .id"))) == sorted(graph)
    assert len(page.texts(".edge")) == graph.number_of_edges()
    names = [f"{name} " for _, name in graph.nodes(data="name") if name is not None]
    assert sorted(page.texts(".graph .what b")) == sorted(names)
    if hasattr(fit, "label_word"):
        page.click('#articles .row[data-id="0"]')
        first = fit.corpus[fit.corpus.lengths > 0][:1]
        assert page.texts(".sentences .chip") == list(map(str, fit.predict(first)["label"]))


@models(slow=set(NAMES) - {"author-topic-numba", "graph-lda", "role-tagger", "lsa"})
def test_every_model_gets_its_sections_on_a_narrow_screen(name, show):
    fit = fitted(name)
    page = show(fit, width=360)
    needs = {
        "Topics": "doc_topic",
        "Authors": "authors",
        "Roles": "label_word",
        "Classes": "classes",
        "Components": "components",
        "Graph": "graph",
        "Traces": "traces",
    }
    expected = {title for title, attribute in needs.items() if hasattr(fit, attribute)}
    assert expected == set(page.texts("nav a")) & needs.keys() != set()
    text = click_every_entry(page)
    assert not any(fault in text for fault in ("undefined", "NaN", "[object"))
    assert page.texts("article")
    assert page.evaluate(FITS_THE_SCREEN)
    check_graph_and_articles(fit, page)


@pytest.mark.parametrize("name", ["author-topic-numba", "author-model", "naive-bayes"])
def test_markup_in_any_user_text_stays_text(name, show):
    fit = fitted(name)
    corpus = fit.corpus
    marked = jt.Corpus(
        corpus.words,
        corpus.offsets,
        [f"<script>{word}</script>" for word in corpus.vocabulary],
        ids=[f"id{MARKUP}"] * len(corpus),
        authors=[[f"{a}{MARKUP}" for a in byline] for byline in corpus.authors],
        labels=[f"label{MARKUP}", "__proto__"] * 3,
        texts=[
            f"text{MARKUP} " + re.sub(r"\w+", r"<script>\g<0></script>", t) for t in corpus.texts
        ],
    )
    page = show(fit.model.fit(marked) if name == "naive-bayes" else replace(fit, corpus=marked))
    text = click_every_entry(page)
    for start in "id", "Ann", "label", "text":
        assert f"{start}{MARKUP[:20]}" in text
    assert "<script>apple</script>" in page.texts(".word")
    assert page.evaluate("document.title").endswith("report")
    assert page.evaluate("document.querySelectorAll('script, img').length") == 2


@on_planted
def test_the_slider_reranks_the_words(show):
    page = show(planted.fit())
    assert page.texts("#topics h3") == ["Topic 2"]
    assert page.texts(".word")[:7] == planted.fit().top_words(7).loc[2].tolist()
    assert page.texts(".word")[0] == "thing"
    page.press("input[type=range]", "Home", 36)
    assert page.texts("output") == ["0.0"]
    assert set(page.texts(".word")[:6]) == set(planted.THEMES["fruit"])
    assert "thing" not in page.texts(".list .row")[0]


@on_planted
def test_search_finds_the_topics_of_a_word(show):
    page = show(planted.fit())
    for query, theme in ("HERON", "birds"), ("chis nail", "tools"):
        page.type("input[type=search]", query)
        assert page.texts("#topics h3") == [f"Topic {planted.topic_of(theme)}"]
        assert page.texts(".list .id")[0] == str(planted.topic_of(theme))
    assert set(page.texts(".hit")) == {"chisel", "nail"}
    page.type("input[type=search]", "zebra (")
    assert page.texts(".list .row") == []
    assert page.texts(".status") == ["0 of 3 topics"]


@on_planted
def test_a_topic_keeps_its_number_on_the_map_and_in_documents_and_trends(show):
    fit, page = planted.fit(), show(planted.fit())
    assert planted.topic_of("birds") == 0
    page.click('.map [data-id="0"]')
    assert page.texts("#topics h3") == ["Topic 0"]
    assert page.texts(".source b") == fit.top_documents(0, 5)["id"].tolist()
    coloured = set(page.texts("mark.colour-1"))
    assert {"Robin", "Wren"} <= coloured <= {w.title() for w in [*planted.THEMES["birds"], "thing"]}
    assert page.texts(".passage")[0] == fit.corpus.texts[fit.doc_topic[:, 0].argmax()]
    assert page.texts("#trends .id") == [str(planted.topic_of(t)) for t in ("fruit", "tools")]
    assert len(page.texts("#trends .band")) == 2
    assert sorted(page.texts("#stability .id")) == ["0", "1", "2"]
    page.click("#trends .row")
    assert page.texts("#topics h3") == [f"Topic {planted.topic_of('fruit')}"]
    page.press('.list [aria-current="true"]', "ArrowDown", 40)
    assert page.texts("#topics h3") == [f"Topic {planted.topic_of('tools')}"]


def test_the_browser_notices_errors_and_requests(browser, tmp_path):
    (tmp_path / "bad.html").write_text("<img src='missing.png'><script>nonsense()</script>")
    browser.open(tmp_path / "bad.html")
    problems = browser.problems()
    assert (tmp_path / "missing.png").as_uri() in problems
    assert "nonsense is not defined" in json.dumps(problems)
