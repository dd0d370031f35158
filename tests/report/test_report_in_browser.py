import re
from dataclasses import replace

import numpy as np
import pytest

import jaxtext as jt
from jaxtext.cli.curation_file import curated
from jaxtext.report.page.evidence import EMPTY_WORDS, spelled_out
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
    assert texts(page, "main > .notice")[0].startswith(
        "Not settled: the results were still changing"
    )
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
    page.goto(address.partition("#")[0] + "#topics?topics.sort=x&topics.relevance=7")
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
    assert page.eval_on_selector_all("body *", stops) < 35 < page.locator("a").count() / 4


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
        assert re.findall("“(.*?)”", note) == [
            one for one in own if set(one.lower().split()) - EMPTY_WORDS
        ]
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


def three_shops():
    rng, corpus = np.random.default_rng(0), planted.corpus()
    others = rng.choice(["Green", "=Mixed"], len(corpus))
    shops = np.where((np.array(corpus.labels) == "tools") & (rng.random(60) < 0.8), "Iron", others)
    return replace(planted.fit(), corpus=corpus.replace(covariates={"shop": shops}))


@both_widths
def test_any_two_groups_are_compared_with_curves_and_files(show, size):
    fit, page = three_shops(), show(three_shops(), size)
    for first, second in ("Green", "Iron"), ("Iron", "Green"), ("=Mixed", "Iron"):
        page.get_by_label("Compare").select_option(first)
        page.locator("#compare select").last.select_option(second)
        header, *rows = downloaded_rows(page, "comparison")
        assert header[2].lstrip("'") == f"{first} less {second}"
        expected = fit.effects("shop", compare=("shop", first, second))[["estimate", "low", "high"]]
        np.testing.assert_allclose(
            np.array([row[2:5] for row in sorted(rows)], float), expected, 1e-3
        )
    assert fit.effects("shop").attrs["note"] in page.text_content("#compare [role=status]")
    assert page.locator("#compare .line").count() == page.locator("#compare .band").count() == 6
    curves = fit.effects("shop * time", over="time", by="shop").query(
        "shop == 'Iron' and topic == 1"
    )
    rows = [row for row in downloaded_rows(page, "comparison-curves") if row[:2] == ["1", "Iron"]]
    assert float(rows[1][3]) == pytest.approx(curves["estimate"].iloc[1], rel=0.01)
    page.reload()
    assert page.text_content("#compare [role=status]").startswith("=Mixed less Iron")
    assert (inaccessible(page), page.evaluate(FITS_THE_SCREEN)) == ([], True)


def test_names_typed_in_two_tabs_are_both_kept_and_nodes_take_names(browser, tmp_path):
    fit = fitted("graph-lda")
    jt.write_report(fit, tmp_path / "report.html")
    with browser.new_context() as context:
        tabs = [context.new_page(), context.new_page()]
        for tab in tabs:
            tab.goto((tmp_path / "report.html").as_uri())
        for number, tab in enumerate(tabs):
            tab.click(f"#topics-{number}")
            tab.fill(".naming input", f"Tab {number}")
        tabs[0].wait_for_selector(".graph >> text=Tab 1")
        path = downloaded(tabs[0], "text=Download names").rename(tmp_path / "names.csv")
    assert curated(fit, path).topic_names[:2] == ("Tab 0", "Tab 1")


def test_a_link_shows_the_topic_that_it_names_or_says_that_there_is_none(show):
    page = show(planted.fit())
    start = page.url.partition("#")[0]
    page.goto(f"{start}#topics?topics={topic('fruit')}&topics.search=topic+{topic('tools')}")
    assert texts(page, TITLE) == [f"Topic {topic('fruit')}"]
    assert "does not match the search" in page.text_content("#topics .detail .notice")
    page.goto(f"{start}#topics?topics=99")
    assert texts(page, TITLE) == ["This report has no “99” among its topics"]


@both_widths
def test_back_and_reload_return_to_the_place_and_the_focus(show, size):
    page, here = show(planted.fit(), size), "[scrollY, document.activeElement.textContent]"
    link = page.locator("#trust a").nth(1)
    link.focus()
    before = page.evaluate(here)
    link.press("Enter")
    assert page.evaluate(here)[0] < before[0]
    page.go_back()
    assert page.evaluate(here) == before
    page.mouse.wheel(0, 90)
    page.wait_for_function(f"() => scrollY == {before[0] + 90}")
    page.reload()
    assert page.evaluate(here) == [before[0] + 90, before[1]]


def test_show_more_keeps_the_start_of_the_passage_in_place(show):
    page = show(staged.messy(), PHONE | {"height": 420})
    page.click(f"#topics-{topic('tools')}")
    more = page.locator("text=Show more").first
    more.evaluate("(node) => node.scrollIntoView({block: 'end'})")
    top = page.locator(".passage").first.bounding_box()["y"]
    more.click()
    assert page.locator(".passage").first.bounding_box()["y"] == pytest.approx(top, abs=1)


def test_verdicts_need_no_knowledge_of_chains(show):
    fit = three_shops()
    words = fit._run.means["topic_word"].copy()
    words[1 - fit.best_chain] = np.eye(words.shape[2])[:3]
    page = show(replace(fit, _run=replace(fit._run, means=fit._run.means | {"topic_word": words})))
    page.click("#topics-0")
    verdicts = " ".join(texts(page, ".notice, .slope, td.text, #trust .about"))
    assert "only 1 of 2 repeat runs found it, so it may be an accident" in verdicts
    assert "only 1 of 2 repeat runs found this topic" in verdicts
    assert "chain" not in verdicts


def test_a_graph_s_labels_table_and_similar_topics_agree_with_its_documents(show):
    page = show(staged.FortyNodes.make())
    label = page.text_content(".graph .row:has(.id:text-is('5')) .what").split(", ")
    words = staged.FortyNodes.make().vocabulary
    assert set(label[:4]) == set(words[[10, 13, 22, 31]])
    counts = sorted(int(row[4]) for row in downloaded_rows(page, "edges")[1:])
    assert counts == sorted(map(int, texts(page, ".graph .count")))
    page.click("#topics-12")
    assert "Parents" in texts(page, "#topics h4")
    assert "Similar topics" not in texts(page, "#topics h4")


def test_titles_show_once_and_links_come_before_the_documents(show):
    corpus = planted.corpus()
    titles = [f"Notes from garden number {'x' * row}y" for row in range(len(corpus))]
    whole = [f"{title}\n{text}" for title, text in zip(titles, corpus.texts, strict=True)]
    page = show(replace(planted.fit(), corpus=replace(corpus, ids=titles, texts=whole)))
    assert {text.count("Notes from garden") for text in texts(page, "article")} == {1}
    assert "Typical documents" in texts(page, "#topics h4")
    related, first = (page.locator(one).first.bounding_box() for one in (".related", "article"))
    assert related["y"] < first["y"]
    page.click(".related >> text=Trends")
    assert texts(page, "h2:focus") == ["Trends"]


def test_a_search_falls_back_on_some_of_its_words(show):
    page = show(planted.fit())
    page.fill(SEARCH, "heron zebra")
    assert texts(page, LISTED)[0] == topic("birds")
    assert "None has all the words" in page.text_content("#topics .status")


def test_a_topic_of_headers_is_marked(show):
    corpus, fields = planted.corpus(), [*planted.THEMES["birds"], "thing"]
    header = "".join(f"{field}: x\n" for field in fields)
    bodies = [re.sub("|".join(fields), "fern", text, flags=re.I) for text in corpus.texts]
    page = show(replace(planted.fit(), corpus=replace(corpus, texts=[header + x for x in bodies])))
    assert page.inner_text("#topics .list").count("Debris") == 1
    page.click(f"#topics-{topic('birds')}")
    assert "come mostly from headers" in page.inner_text("#topics .notice")


def test_evidence_leaves_out_words_that_say_nothing(show, monkeypatch):
    fit = fitted("sent-lda-w")
    monkeypatch.setattr(
        type(fit), "_reasons", lambda _, places, labels: [["of the", "we", "a"]] * len(labels)
    )
    notes = texts(show(fit), ".sentence .note")
    assert notes
    assert all(note.partition(" · ")[0] == "Evidence: “we”" for note in notes)


def test_the_page_holds_the_methods_text(show):
    page = show(planted.fit())
    assert downloaded(page, "text=Download the text").read_text("utf-8") == jt.methods(
        planted.fit()
    )
