"""What a user left out is in no file or page, and users' text cannot steer a terminal."""

import io
import json
import re
import tempfile
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxtext as jt
from jaxtext.cli.app import main
from jaxtext.report.page.quotations import masked

pytestmark = pytest.mark.filterwarnings("ignore")
FIT = {"num_chains": 2, "num_sweeps": 8}
THEMES = "apple pear plum grape melon", "hammer nail saw drill chisel"
CONTACT = "Write to ann.lee@example.org or ring +44 20 7946 0123."


def own(doc):
    return f"zq{'abcdefghijkl'[doc]}"


def whole(**options):
    """Each document has its own word, rare word, phrase, number, id, author, label and level."""
    texts = [
        f"{THEMES[doc % 2]}. {THEMES[doc % 2]}. {own(doc)}rare {7700100 + doc}. "
        + f"{own(doc)}first {own(doc)}second. {own(doc)}word. " * 6
        for doc in range(12)
    ]
    ids, authors, labels, levels = (
        [f"{own(doc)}{kind}" for doc in range(12)] for kind in ("id", "by", "label", "level")
    )
    covariates = {"side": ["left", "right"] * 6, "own": levels}
    options = {"min_count": 2, "phrases": True} | options
    return jt.Corpus.from_texts(texts, ids, authors, labels, covariates=covariates, **options)


def stored(fit, path, **options):
    fit.save(path, overwrite=True, **options)
    return zipfile.ZipFile(path).read("record.json").decode()


def outputs(fit, folder):
    effects = {"effects": "side"} if hasattr(fit, "effects") else {}
    jt.write_report(fit, folder / "report.html", **effects)
    jt.write_tables(fit, folder, **effects)
    texts = [path.read_text("utf-8") for path in folder.iterdir()]
    texts += [stored(fit, folder / "run")]
    texts += [str(group.to_dict()) for group in jt.to_datatree(fit).to_dict().values()]
    return "".join(texts) + (str(jt.to_pyldavis(fit)["vocab"]) if effects else "")


@settings(max_examples=6)
@given(
    st.sets(st.integers(4, 11), min_size=1, max_size=6),
    st.sampled_from([jt.LDA(2), jt.AuthorTopic(2), jt.NaiveBayes(), jt.LSA(2)]),
    st.booleans(),
)
def test_nothing_that_only_excluded_documents_have_is_in_any_output(excluded, model, keep_texts):
    subset = whole(keep_texts=keep_texts)[[doc not in excluded for doc in range(12)]]
    fit = model.fit(subset, **FIT) if hasattr(model, "num_topics") else model.fit(subset)
    with tempfile.TemporaryDirectory() as folder:
        text = outputs(fit, Path(folder))
    assert f"{own(0)}word" in text
    for doc in excluded:
        assert own(doc) not in text
        assert not re.search(rf"\b(?<!\.){7700100 + doc}\b", text)


@pytest.mark.parametrize("model", [jt.LDA(2), jt.LDA(2, keywords={"x": ["apple*", "zqlword"]})])
def test_a_saved_subset_keeps_its_word_numbers_and_its_scores(model, tmp_path):
    train, test = whole()[:9], whole()[9:]
    (fit := model.fit(train, **FIT)).save(tmp_path / "run")
    loaded = jt.load(tmp_path / "run")
    assert fit.vocabulary.tolist() == list(test.vocabulary)
    np.testing.assert_array_equal(loaded.corpus.words, train.words)
    for documents in test, test.texts:
        assert jt.perplexity(loaded, documents) == jt.perplexity(fit, documents)
        np.testing.assert_array_equal(loaded.transform(documents), fit.transform(documents))
    assert jt.perplexity(loaded, test).num_skipped == 0
    np.testing.assert_array_equal(loaded.resume(2).assignments, fit.resume(2).assignments)
    assert loaded.update(test, num_sweeps=4).corpus.vocabulary == whole().vocabulary
    assert loaded.corpus.word_table().loc[f"{own(0)}rare", "reason"] == "too rare"


def test_the_same_call_finishes_a_subsets_checkpoint(tmp_path):
    call = {"checkpoint": tmp_path / "run", "burn_in": 2, "thin": 1}
    jt.LDA(2).fit(whole()[:9], num_sweeps=4, **call)
    assert jt.LDA(2).fit(whole()[:9], num_sweeps=6, **call).num_sweeps == 6


def test_without_texts_a_file_has_only_the_words_that_the_model_uses(tmp_path):
    kept, bare = (jt.LDA(2).fit(whole(keep_texts=keep), **FIT) for keep in (True, False))
    assert "7700100" in stored(kept, tmp_path / "run")
    for text in stored(bare, tmp_path / "run"), stored(kept, tmp_path / "run", texts=False):
        assert "7700100" not in text
        assert "zqarare" not in text
    later = bare.update([f"zqaword {CONTACT}"], num_sweeps=4)
    assert "7946" not in stored(later, tmp_path / "run")


def test_the_command_line_can_leave_out_texts_and_quotations(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("".join(f"{theme} in 1905. {CONTACT}\n" for theme in THEMES * 4))
    fit = ["fit", "a.txt", "--topics", "2", "--sweeps", "8", "--overwrite", "--out", "run"]
    for flags, quoted in ([], True), (["--no-texts", "--quotations", "none"], False):
        with pytest.raises(SystemExit, match="0"):
            main([*fit, "--report", "page.html", *flags])
        assert ("--quotations none" in capsys.readouterr().err) == quoted
        assert ("in 1905" in Path("page.html").read_text("utf-8")) == quoted
        assert (b"7946" in zipfile.ZipFile("run").read("record.json")) == quoted


@pytest.mark.parametrize("options", [{}, {"tokenizer": "whitespace", "keep_texts": False}])
def test_a_report_masks_addresses_and_phone_numbers(options, tmp_path):
    texts = [f"{theme} {CONTACT.replace('+44 20 7946 0123', '020-7946-0123')}" for theme in THEMES]
    fit, pages = jt.LDA(2).fit(jt.Corpus.from_texts(texts * 3, **options), **FIT), {}
    for choice in "masked", "verbatim", "none":
        jt.write_report(fit, tmp_path / choice, quotations=choice)
        page = (tmp_path / choice).read_text("utf-8")
        data = json.loads(re.search(r'(?s)type="application/json"[^>]*>(.*?)</script', page)[1])
        pieces = [x["pieces"] for e in data["sections"][0]["entries"] for x in e["documents"]]
        pages[choice] = page, "".join(x for own in pieces for x in own[::2])
    assert "ann.lee@example.org" in pages["verbatim"][1]
    assert "[e-mail]" in pages["masked"][1]
    assert "[phone]" in pages["masked"][1]
    assert pages["none"][1] == ""
    assert not re.search("@example|7946-", pages["masked"][0] + pages["none"][0])


@pytest.mark.parametrize(
    "text", ["(212) 555-0147", "212.555.0147", "+33 1 23 45 67 89", "555-0147", "07700900123"]
)
def test_a_phone_number_is_masked(text):
    assert masked(f"Call {text}, please") == "Call [phone], please"


def test_years_dates_and_decimals_are_not():
    text = "1914-1918, 2024-01-31 or 31/01/2024, 3.1415926 of 1,200,000; 2 000 000; 12 7 3 14 21"
    assert masked(text) == text


def test_control_characters_reach_neither_a_terminal_nor_a_picture(tmp_path, capsys):
    tokens = [["ap\x1b[2Jple", "pe\x00ar"], ["sa\x07w", "nail"]] * 3
    fit = jt.LDA(2).fit(jt.Corpus.from_tokens(tokens), **FIT)
    for ax in jt.plot_topics(fit), jt.plot_words(fit, 0):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(picture := io.BytesIO(), format="svg")
        assert "nail" in "".join(ElementTree.fromstring(picture.getvalue()).itertext())
    fit.save(tmp_path / "run")
    (path := tmp_path / "a.jsonl").write_text(json.dumps({"id": "a\x1b[2J\x9b", "text": "nail"}))
    with pytest.raises(SystemExit, match="0"):
        main(["apply", str(tmp_path / "run"), str(path), "--ids", "id"])
    assert "a [2J " in capsys.readouterr().out


@pytest.mark.slow
def test_a_tagger_of_a_subset_labels_alike_after_saving_and_still_knows_its_cues(tmp_path):
    articles = [["We propose a plum sorter.", "It sorted plums well."]] * 3
    articles += [["However, zqsecret failed.", "We conclude that plums rot."]]
    corpus = jt.Corpus.from_sentences(articles)
    fit = jt.RoleTagger(roles="abstract").fit(corpus[:3], **FIT)
    text = stored(fit, tmp_path / "run")
    assert "zqsecret" not in text
    assert '"conclude"' in text
    for new in corpus[3:], articles[3:]:
        assert jt.load(tmp_path / "run").predict(new).equals(fit.predict(new))
