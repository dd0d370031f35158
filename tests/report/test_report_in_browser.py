import re
from dataclasses import replace

import numpy as np
import pytest

import jaxtext as jt
from jaxtext.cli.curation_file import curated
from jaxtext.report.page.evidence import spelled_out
from tests.report import planted, staged
from tests.report.browser import (
    DESKTOP,
    PHONE,
    chromium,
    downloaded,
    downloaded_rows,
    inaccessible,
    texts,
    watch,
)
from tests.report.saved import FOLDER, NAMES, fitted, models

# One group is one process, and so one browser.
pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("planted"),
]
both_widths = pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])

MARKUP = "</script><script>document.title='ran'</script><!--<img src=x>"
FITS_THE_SCREEN = "document.documentElement.scrollWidth <= document.documentElement.clientWidth"
SEARCH, SORT, TITLE = "#topics [type=search]", "#topics select", "#topics .detail h3"
LISTED = "#topics .list .id"
BOXES = "(nodes) => nodes.map((node) => node.getBoundingClientRect().toJSON())"
QUICK = {"author-topic-numba", "graph-lda", "role-tagger", "naive-bayes", "lsa"}


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport=DESKTOP)
    page.set_default_timeout(20_000)
    page.problems = watch(page)
    yield page
    page.close()
    assert page.problems == []


@pytest.fixture
def show(page, tmp_path):
    def opened(fit, size=DESKTOP):
        jt.write_report(fit, tmp_path / "report.html")
        page.set_viewport_size(size)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return opened


def open_every_entry(page):
    return page.evaluate(
        "[...document.querySelectorAll('.list .row')].map((row) => "
        "(row.click(), row.closest('section').textContent)).join(' ')"
    )


def check_at_both_widths(page):
    for size, scheme in (DESKTOP, "light"), (PHONE, "dark"):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        assert not re.search(r"undefined|NaN|\[object|null", open_every_entry(page))
        assert inaccessible(page) == []
        assert page.evaluate(FITS_THE_SCREEN)


def topic(theme):
    return str(planted.topic_of(theme))


@models(slow=set(NAMES) - QUICK)
def test_every_kind_of_page_is_whole_and_accessible(name, show):
    fit, page = fitted(name), show(fitted(name))
    needs = {"Topics": "doc_topic", "Authors": "authors", "Roles": "label_word", "Graph": "graph"}
    needs |= {"Classes": "classes", "Components": "components", "Traces": "traces"}
    expected = {title for title, attribute in needs.items() if hasattr(fit, attribute)}
    assert expected == set(texts(page, "nav a")) & needs.keys() != set()
    check_at_both_widths(page)
    assert texts(page, "article, .sentence")
    assert page.locator("table").count() == page.locator(".wide ~ .actions [data-file]").count()


def test_keywords_and_effects_show_with_their_topic_and_download_as_text(show):
    fit = jt.load(FOLDER.with_name("format-2") / "lda-informed-numba.jaxtext")
    with pytest.warns(UserWarning, match="have no words"):
        page, effects = show(fit), fit.effects()
    page.click("#topics-0")
    assert texts(page, TITLE) == ["Topic 0: tools"]
    assert [row[0] for row in downloaded_rows(page, "topic-0-keywords")[1:]] == ["Hammer", "nail"]
    header, *rows = downloaded_rows(page, "effects")
    assert header == ["topic", "topic label", "term", "estimate", "low", "high", "q value", "doubt"]
    found = [row[3:6] for row in sorted(rows, key=lambda row: (row[0], row[2]))]
    expected = effects.sort_values(["topic", "term"])[["estimate", "low", "high"]]
    np.testing.assert_allclose(np.array(found, float), expected, rtol=1e-6)
    assert page.locator("#topics .interval").count() == (effects["topic"] == 0).sum()
    assert "The reference is shop[fruit]." in page.text_content("#effects .about")
    check_at_both_widths(page)


@pytest.mark.parametrize("name", ["author-topic-numba", "author-model", "naive-bayes"])
def test_users_text_stays_text_in_the_page_and_in_downloads(name, show):
    fit = fitted(name)
    corpus = fit.corpus
    marked = jt.Corpus(
        corpus.words,
        corpus.offsets,
        [f"=<script>{word}</script>" for word in corpus.vocabulary],
        ids=[f'@id,"{MARKUP}'] * len(corpus),
        authors=[[f"+{a}{MARKUP}" for a in byline] for byline in corpus.authors],
        labels=[f"-label{MARKUP}", "__proto__"] * 3,
        texts=[
            f"text{MARKUP} " + re.sub(r"\w+", r"<script>\g<0></script>", t) for t in corpus.texts
        ],
    )
    page = show(fit.model.fit(marked) if name == "naive-bayes" else replace(fit, corpus=marked))
    text = open_every_entry(page)
    for start in 'id,"', "Ann", "label", "text":
        assert f"{start}{MARKUP[:20]}" in text
    assert "=<script>apple</script>" in texts(page, ".word")
    assert page.title().endswith("report")
    assert page.locator("script, img").count() == 2
    files = page.eval_on_selector_all(
        ".explorer [data-file]", "(all) => all.map((b) => b.dataset.file)"
    )
    cells = {cell for name in files for row in downloaded_rows(page, name) for cell in row}
    assert {"'=<script>apple</script>", f"'@id,\"{MARKUP}"} <= cells
    assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)]


def test_a_climbing_log_joint_is_not_called_usual(show):
    page = show(staged.climbing())
    assert texts(page, "main > .notice")[0].startswith("Not converged: run longer")
    assert "usual" not in page.text_content("#traces")
    page.click("nav .warning")
    assert "near 1 they agree" in page.inner_text("#traces .terms")


def test_debris_is_marked_and_trusted_least(show):
    page = show(staged.messy())
    page.select_option(SORT, "trust")
    assert texts(page, LISTED)[-1] == texts(page, "#trust .id")[0] == topic("birds")
    assert "Debris" in page.text_content(f"#topics-{topic('birds')}")
    assert page.inner_text("#topics .list").count("Debris") == 1
    page.click("#trust a")
    assert "look like codes" in page.inner_text("#topics .notice")
    page.click("#topics summary")
    assert {"coherence", "exclusivity", "stability"} <= set(texts(page, "#topics .explained dt"))
    assert "NPMI" in page.inner_text("#topics .explained")


@both_widths
def test_the_address_holds_the_view_and_back_undoes_one_step(show, size):
    def view():
        controls = [page.input_value(one) for one in (SEARCH, SORT, "[type=range]")]
        return controls, texts(page, LISTED), texts(page, TITLE), texts(page, ".word")

    page = show(planted.fit(), size)
    views = [view()]
    for step in (
        lambda: page.select_option(SORT, "number"),
        lambda: page.click("#topics-1"),
        lambda: page.press("[type=range]", "Home"),
        lambda: page.locator(SEARCH).press_sequentially("heron"),
    ):
        step()
        views.append(view())
        assert views[-1] != views[-2]
    page.wait_for_url("**/*search=heron")
    address = page.url
    page.reload()
    assert view() == views[-1]
    for earlier in reversed(views[:-1]):
        page.go_back()
        assert view() == earlier
    page.goto("about:blank")
    page.goto(address)
    assert view() == views[-1]
    page.goto(address.partition("#")[0] + "#topics?topics=99&topics.sort=x&topics.relevance=7")
    assert view() == views[0]


def test_the_slider_reranks_the_words(show):
    page = show(planted.fit())
    page.click("#topics-2")
    assert texts(page, ".word")[:7] == planted.fit().top_words(7).loc[2].tolist()
    assert texts(page, ".word")[0] == "thing"
    page.press("[type=range]", "Home")
    assert set(texts(page, ".word")[:6]) == set(planted.THEMES["fruit"])
    assert "thing" not in page.text_content("#topics-2")


def test_search_finds_numbers_words_and_passages_and_keeps_the_order(show):
    page = show(staged.messy())
    queries = {"Topic 1": "1", "#0": "0", "chis NAIL,": topic("tools"), "“X-ray”": topic("fruit")}
    queries |= {"c++": topic("fruit"), "zoe's cafe": topic("tools"), "pear/apple": topic("fruit")}
    for query, expected in queries.items():
        page.fill(SEARCH, query)
        assert texts(page, LISTED)[0] == expected, query
        assert texts(page, TITLE) == [f"Topic {expected}"]
    page.fill(SEARCH, "finis")
    assert texts(page, LISTED) == [topic("tools")]
    assert set(texts(page, ".passage .hit")) == {"Finis."}
    for query in "zebra (", "???", "topic 3":
        page.fill(SEARCH, query)
        assert (texts(page, LISTED), texts(page, TITLE)) == ([], [f"No topics match “{query}”"])
    assert inaccessible(page) == []
    page.fill(SEARCH, "qq")
    for order, expected in ("number", ["0", "1", "2"]), ("share of tokens", ["2", "1", "0"]):
        page.select_option(SORT, order)
        assert texts(page, LISTED) == expected
    page.fill(SEARCH, "finis")
    assert (texts(page, LISTED), page.input_value(SORT)) == ([topic("tools")], "share of tokens")


def test_passages_expand_and_reposts_are_folded(show):
    page = show(staged.messy())
    page.click(f'.map [data-id="{topic("tools")}"]')
    assert texts(page, ".source b")[0] == "tools-0"
    assert not {"tools-1", "tools-2"} & set(texts(page, ".source b"))
    assert texts(page, ".copies")[0].endswith("text: tools-1, tools-2.")
    assert texts(page, ".passage")[0].endswith("…")
    page.click("text=Show more")
    assert texts(page, ".passage")[0] == staged.messy().corpus.texts[0]
    assert (
        {"hammer", "nail"} <= set(texts(page, "mark.colour-1")) <= {*planted.THEMES["tools"], "qq"}
    )


@both_widths
def test_a_trend_gives_its_values_and_slope(show, size):
    fit, page, fruit = planted.fit(), show(planted.fit(), size), planted.topic_of("fruit")
    assert texts(page, "#trends .drawing .id") == [topic("fruit"), topic("tools")]
    page.click("#trends .drawing a")
    shares, trend = fit.topics_over_time(intervals=True).xs(fruit, level=1), fit.trends().loc[fruit]
    numbers = re.findall(r"\+([\d.]+) pts", page.text_content("#topics .slope"))
    np.testing.assert_allclose(
        np.array(numbers, float), 100 * trend[["slope", "low", "high"]].astype(float), rtol=0.05
    )
    rows = np.array(downloaded_rows(page, f"topic-{fruit}-over-time")[1:], float)
    np.testing.assert_allclose(rows, shares.reset_index().iloc[:, :5], rtol=0.005)
    page.hover("#topics .chart", position={"x": 2, "y": 40})
    assert page.text_content("#topics .readout").startswith("2000: ")
    page.press("#topics .chart", "ArrowRight")
    year, share = re.match(r"(\d+): ([\d.]+)%", page.text_content("#topics .readout")).groups()
    assert (year, float(share)) == ("2001", pytest.approx(100 * shares["share"][2001], rel=0.05))
    for chart in page.locator(".chart > svg").all():
        frame = chart.bounding_box()
        for box in chart.locator("text").evaluate_all(BOXES):
            assert frame["x"] <= box["left"] and box["right"] <= frame["x"] + frame["width"]
            assert frame["y"] <= box["top"] and box["bottom"] <= frame["y"] + frame["height"]


def test_the_keyboard_skips_ahead_and_a_list_is_one_stop(show):
    page = show(staged.FortyNodes.make())
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    chosen = page.text_content(".graph :focus .id")
    page.keyboard.press("Enter")
    assert texts(page, f"{TITLE}:focus") == [f"Topic {chosen}"] != ["Topic 0"]
    page.press("#topics .list", "End")
    page.keyboard.press("ArrowUp")
    assert texts(page, TITLE) == [f"Topic {texts(page, LISTED)[-2]}"]
    stops = "(all) => all.filter((node) => node.tabIndex >= 0).length"
    assert page.eval_on_selector_all("body *", stops) < 30 < page.locator("a").count() / 4


def test_typed_names_show_at_once_and_jaxtext_applies_their_file(show, tmp_path):
    fit = planted.fit().rename({2: "Old"})
    page, typed = show(fit), {0: '=Birds; "wild", é', 1: "NA"}
    for number, name in typed.items():
        page.click(f"#topics-{number}")
        page.fill(".naming input", "OLD")
        assert "both named" in page.text_content(".naming") and page.is_disabled(".naming button")
        page.fill(".naming input", name)
        assert name in page.text_content(f"#topics-{number}")
        assert name in page.text_content("#trust")
    page.reload()
    path = downloaded(page, "text=Download names").rename(tmp_path / "topic-names.csv")
    assert curated(fit, path).topic_names == (*typed.values(), "Old")
    assert fit.topics()["words"][1] in path.read_text("utf-8")
    page.fill(SEARCH, "wild")
    assert texts(page, LISTED) == ["0"]


@both_widths
def test_an_author_has_all_papers_by_title_newest_first(show, size):
    page = show(staged.Prolific.make(), size)
    page.click("#authors >> text=Show all 30")
    expected = [f"Apples of the year {year}" for year in range(2009, 1979, -1)]
    assert texts(page, "#authors td:first-child:visible") == expected
    page.click("#authors-1")
    page.reload()
    assert texts(page, "#authors h3") == ["Bo"]
    assert len(texts(page, "#authors tbody tr")) == 3


@both_widths
def test_a_graph_of_forty_nodes_is_a_tree_with_counted_edges(show, size):
    page = show(staged.FortyNodes.make(), size)
    assert sorted(map(int, texts(page, ".graph .row:not(.repeat) .id"))) == list(range(40))
    assert texts(page, ".graph .repeat .id") == ["10"]
    counts = staged.FortyNodes.make().edges()["documents"]
    assert sorted(map(int, texts(page, ".graph .count"))) == sorted(counts)
    boxes = page.locator(".graph .row, .graph .count").evaluate_all(BOXES)
    left, right, top, bottom = (
        np.array([b[side] for b in boxes]) for side in ("left", "right", "top", "bottom")
    )
    overlaps = (left[:, None] < right) & (top[:, None] < bottom)
    assert (overlaps & overlaps.T).sum() == len(boxes)
    assert right.max() <= size["width"]
    page.click(".graph .repeat")
    page.reload()
    assert texts(page, TITLE) == ["Topic 10"]
    own = {f"Document {doc}" for doc, path in enumerate(staged.PATHS) if 10 in path}
    assert set(texts(page, ".source b")) < own == set(texts(page, ".catalogue td"))


def test_a_sentence_shows_its_role_probability_and_evidence(show, tmp_path):
    fit = fitted("role-tagger")
    page, first = show(fit), fit.corpus[fit.corpus.lengths > 0][:1]
    table, roles = fit.predict(first), [name for name, _ in spelled_out(fit)]
    labels = table[list(fit.labels)].to_numpy().argmax(1)
    names, reasons = [roles[k] for k in labels], fit._reasons(fit._places(first), labels)
    assert "Own work (OWN)" in roles
    page.click("#articles-0")
    assert texts(page, "#articles .chip b") == names
    shown = [float(re.search(r"([\d.]+)%", chip)[1]) for chip in texts(page, "#articles .chip")]
    np.testing.assert_allclose(shown, 100 * table[list(fit.labels)].max(axis=1), atol=1)
    for note, own in zip(texts(page, "#articles .sentence .note"), reasons, strict=True):
        assert re.findall("“(.*?)”", note) == own
    assert texts(page, "#articles mark")
    jt.write_article(fit, [list(first.sentences.texts)], tmp_path / "article.html")
    page.goto((tmp_path / "article.html").as_uri())
    assert texts(page, "h2") == [first.sentences.texts[0]]
    assert set(texts(page, "small b")) <= set(roles)
    check_at_both_widths(page)


def test_the_checks_notice_errors_requests_and_barriers(page, tmp_path):
    (tmp_path / "bad.html").write_text("<img src='missing.png'><script>nonsense()</script>")
    page.goto((tmp_path / "bad.html").as_uri())
    assert ("image-alt", "critical") in [found[:2] for found in inaccessible(page)]
    assert {(tmp_path / "missing.png").as_uri(), "nonsense is not defined"} <= set(page.problems)
    page.problems.clear()
