import dataclasses
import json
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import jaxtext as jt
from jaxtext.models.core.base import Fit
from jaxtext.report.page import classes, headings, passages, topics, words
from jaxtext.report.page.evidence import spelled_out
from jaxtext.report.page.passages import Passages
from tests.report import planted
from tests.report.saved import every_model, fitted

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")


def written(fit, folder):
    jt.write_report(fit, folder / "report.html", overwrite=True)
    page = (folder / "report.html").read_text("utf-8")
    return page, json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def passage(corpus, wanted, part="pieces"):
    marks = np.isin(corpus.vocabulary, wanted).astype(int)
    pieces = Passages(corpus, 1).of(0, marks.take)[part]
    pairs = zip(pieces[::2], pieces[1::2], strict=True)
    return "".join(f"[{text}]" if colour else text for text, colour in pairs)


@every_model
def test_the_page_is_whole_with_or_without_the_texts(name, tmp_path):
    fitted(name).save(tmp_path / "run.jaxtext", texts=False)
    for fit in fitted(name), jt.load(tmp_path / "run.jaxtext"):
        page, data = written(fit, tmp_path)
        assert page.count("<script") == 2
        assert not re.search(r"""(src|href)=["'](?!data:|#)""", page)
        entries = data["sections"][0]["entries"]
        assert any(entry.get("documents") or entry.get("sentences") for entry in entries)
        traced = {chart["name"] for chart in (data["chains"] or {}).get("charts", ())}
        assert traced.union(data["sections"][0].get("measures", ())) <= data["meanings"].keys()
    with pytest.raises(FileExistsError, match="overwrite"):
        jt.write_report(fit, tmp_path / "report.html")


@pytest.mark.xdist_group("planted")
def test_a_run_still_in_burn_in_with_one_chain_and_one_date_gets_a_page(tmp_path):
    corpus = planted.corpus().replace(time=["2020-01-01"] * 60)
    page, data = written(jt.LDA(3).fit(corpus, num_chains=1, num_sweeps=1, burn_in=9), tmp_path)
    assert "Too short to judge: " in page.partition("<section")[0]
    assert data["sections"][0]["measures"] == ["coherence", "exclusivity", "core documents"]
    assert "times" not in data["sections"][0]


def test_a_model_with_no_known_capability_shows_its_overview(tmp_path):
    class Plain(Fit):
        _result_record = _apply = None

        def _overview(self):
            return pd.DataFrame({"finding": ["<b>bold</b>"]})

    page, _ = written(Plain(jt.LSA(2), planted.corpus()), tmp_path)
    assert "&lt;b&gt;bold&lt;/b&gt;" in page
    with pytest.raises(TypeError, match=r"model\.fit"):
        jt.write_report(jt.LDA(2), tmp_path / "other.html")


@pytest.mark.parametrize(
    ("text", "options", "wanted", "expected"),
    [
        ("The CAT, a café's cat.", {}, ["cat", "café"], "The [CAT], a [café]'s [cat]."),
        ("New\nYork is new", {"phrases": ["new york"]}, ["new_york"], "[New York] is new"),
        ("我爱北京。", {}, ["北京"], "我爱[北京]。"),
        ("Cats ran", {"tokenizer": lambda text: ["cat", "run"]}, ["run"], "cat [run]"),
        ("The cat sat", {"keep_texts": False}, ["cat"], "[cat] sat"),
    ],
)
def test_words_are_coloured_where_they_stand(text, options, wanted, expected):
    assert passage(jt.Corpus.from_texts([text], **options), wanted) == expected


def test_a_long_document_shows_its_richest_passage():
    text = "cat " + "filler " * 300 + "cat dog cat " + "filler " * 500
    corpus = jt.Corpus.from_texts([text])
    before, shown, after = (passage(corpus, ["cat"], p) for p in ("before", "pieces", "after"))
    assert re.fullmatch(r"(filler )+\[cat\] dog \[cat\]( filler)+", shown)
    assert len(shown) < 500
    assert before + shown + after == text.strip().replace("cat", "[cat]")


def test_the_slider_ranks_by_the_published_relevance():
    own, overall = np.random.default_rng(0).dirichlet(np.ones(200), 2)
    entry = words.ranked_words([str(word) for word in range(200)], own, overall)
    for weight, order in zip(np.linspace(0, 1, 11), entry["orders"], strict=True):
        relevance = weight * np.log(own) + (1 - weight) * np.log(own / overall)
        assert [int(entry["words"][place]) for place in order] == list(np.argsort(-relevance)[:15])


def test_the_page_stops_growing_with_the_corpus(tmp_path, monkeypatch):
    monkeypatch.setattr(classes, "MAX_ENTRIES", 10)
    monkeypatch.setattr(passages, "_CHARACTERS_HELD_EACH", (600, 600))
    monkeypatch.setattr(words, "MAX_SEARCHABLE_WORDS", 100)

    def size(scale):
        tokens = np.random.default_rng(0).integers(200 * scale, size=(100 * scale, 100 * scale))
        labels = [f"{'x' * 100 * scale}{row % (10 * scale)}" for row in range(len(tokens))]
        texts = [" ".join(f"w{word:05}" for word in row) for row in tokens]
        fit = jt.NaiveBayes().fit(jt.Corpus.from_texts(texts, ids=labels, labels=labels))
        return len(json.dumps(written(fit, tmp_path)[1]))

    assert size(6) < 1.2 * size(1)


@pytest.mark.xdist_group("planted")
def test_the_largest_topics_keep_their_numbers_when_others_are_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(topics, "MAX_TOPICS", 2)
    dates = pd.date_range("1900", periods=60, freq="2YS")
    fit = dataclasses.replace(planted.fit(), corpus=planted.corpus().replace(time=dates))
    section = written(fit, tmp_path)[1]["sections"][0]
    assert ([entry["id"] for entry in section["entries"]], section["total"]) == ([1, 2], 3)
    assert {word: ids[0] for word, *ids in section["index"]}["apple"] == planted.topic_of("fruit")
    assert section["periods"][:2] == ["1900", "1902"]


@pytest.mark.parametrize(
    ("text", "authors", "expected"),
    [
        ("12 \nLearning to\nSee Things\nAnn Lee\nAbstract", ["Lee_A"], "Learning to See Things"),
        ("Counting cells\n\nAs Lee showed, they grow.", ["Lee, Ann"], "Counting cells"),
        ("A first line\nand a second", [], "A first line"),
        ("1 2 3", [], ""),
    ],
)
def test_a_title_is_what_stands_above_the_authors(text, authors, expected):
    assert headings.title(jt.Corpus.from_texts([text], authors=[authors]), 0) == expected


def test_too_many_listed_documents_cost_the_longest_lists_their_oldest(monkeypatch):
    monkeypatch.setattr(headings, "_MAX_LISTED", 30)
    corpus, entries = planted.corpus().replace(time=[None, *range(1, 60)]), [{}, {}]
    table = headings.catalogue(corpus, entries, [range(60), [0, 1, 2]])
    many, few = ([table["date"][row] for row in entry["listed"]] for entry in entries)
    assert few == ["2", "1", ""]
    assert 20 < len(many) <= 27 and many == [str(59 - age) for age in range(len(many))]
    assert entries[0]["numListed"] == 60


def test_copies_are_folded_even_with_small_changes():
    rng = np.random.default_rng(0)
    post, other = ([f"w{word}" for word in rng.integers(50, size=300)] for _ in range(2))
    documents = [post, other, post, ["quoting", *post[:280]], post[::-1], post[:60], ["w1"]]
    corpus = jt.Corpus.from_tokens(documents, min_count=1)
    found = Passages(corpus, 1).strongest(np.arange(7), -np.arange(7))
    assert [doc for doc, _ in found] == [0, 1, 4, 5, 6]
    assert found[0][1] == {"numCopies": 2, "copies": ["Document 2", "Document 3"]}


@pytest.mark.xdist_group("planted")
def test_each_caution_is_raised_by_its_own_cause(tmp_path):
    def cautions(fit, theme):
        entry = written(fit, tmp_path)[1]["sections"][0]["entries"][planted.topic_of(theme)]
        return {kind for kind, _ in entry["cautions"]} - {"Low coherence"}

    fit, rows = planted.fit(), np.arange(60)
    assert cautions(fit, "fruit") == cautions(fit, "tools") == set()
    assert cautions(fit, "birds") == {"Few documents"}
    reposted = planted.corpus()[np.where(rows >= 45, 59, rows)]
    assert cautions(dataclasses.replace(fit, corpus=reposted), "fruit") == {"Duplicates"}
    means = {name: mean.copy() for name, mean in fit._run.means.items()}
    topic_word = means["topic_word"][fit.best_chain]
    topic_word[planted.topic_of("tools")] = topic_word[planted.topic_of("fruit")]
    twins = dataclasses.replace(fit, _run=dataclasses.replace(fit._run, means=means))
    assert cautions(twins, "fruit") | cautions(twins, "tools") == {"Twin", "Unstable"}


def test_only_the_roles_of_the_thesis_are_spelled_out_and_the_users_keep_their_meanings():
    def roles(given):
        return spelled_out(SimpleNamespace(labels=tuple(given), model=jt.RoleTagger(roles=given)))

    assert [name for name, _ in roles(["own", "cont"])] == ["Own work (own)", "Contrast (cont)"]
    assert roles({"CONT": "the control group", "DRUG": ["dose"]}) == [
        ("CONT", "the control group"),
        ("DRUG", ""),
    ]


def test_a_taggers_page_uses_its_stored_weights(tmp_path):
    fit = fitted("role-tagger")
    articles = written(fit, tmp_path)[1]["sections"][1]["entries"]
    chances = fit.predict(fit.corpus[fit.corpus.lengths > 0][:1])[list(fit.labels)].max(axis=1)
    shown = [sentence["probability"] for sentence in articles[0]["sentences"]]
    np.testing.assert_allclose(shown, chances, atol=1e-4)
