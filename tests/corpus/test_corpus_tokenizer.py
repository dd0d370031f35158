import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxtext import mapped
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.text import indexing


def words(text, **options):
    corpus = Corpus.from_texts([text], **{"stop_words": None, "min_count": 1} | options)
    return " ".join(corpus.vocabulary[word] for word in corpus.words)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Café CAFE\u0301 ｃａｆé", "café café café"),
        ("ﬁsh co\u00adoperate no\u00a0break zero\u200bwidth", "fish cooperate no break zero width"),
        ("हिन्दी भाषा। தமிழ்", "हिन्दी भाषा தமிழ்"),
        ("ΛΌΓΟΣ İstanbul Straße", "λόγος istanbul straße"),
        ("I\u0307stanbul I\u0307ZMI\u0307R", "istanbul izmir"),
        ("don’t Ann's 'quoted' dogs' l'homme o'clock", "don't ann quoted dogs homme o'clock"),
        ("東京大学のコーヒー 猫 AI技術", "東京 京大 大学 学の コーヒー 猫 ai 技術"),
        ("กินข้าว", "กิน นข้ ข้า าว"),
        ("한국 말", "한국 말"),
        (
            "a 1999 3.14 covid19 well-known snake_case __init__",
            "covid19 well known snake_case init",
        ),
        ("gen- \neration, Anglo-\nSaxon", "generation anglo saxon"),
        ('see <a href="x">https://example.org/a?b</a> fish&amp;chips', "see fish chips"),
        ("if aa<b and cc>dd", "if aa and cc dd"),
        ("\x1b[32mgreen\x1b[0m 👍 lone\ud800half " + "x" * 65, "green lone half"),
    ],
)
def test_the_rules(text, expected):
    assert words(text) == expected


def test_the_options():
    text = "The US of A, 1776"
    assert words(text, lowercase=False, stop_words=["the", "OF"]) == "US"
    assert words(text, min_length=1, keep_numbers=True) == "the us of a 1776"
    assert words("The cat isn’t a dog", stop_words="english", extra_stop_words=["Dog"]) == "cat"
    with pytest.raises(TypeError, match=r"min_df.*min_docs"):
        words(text, min_df=2)


def test_other_languages():
    pytest.importorskip("stop_words")
    assert words("Der Hund und die Katze", stop_words="German") == "hund katze"
    with pytest.raises(ValueError, match=r"klingon.*french"):
        words("", stop_words="klingon")


@given(st.text(st.sampled_from("aBé İ東ー्'’_-.1\n\u0301") | st.characters(), max_size=30))
def test_the_quick_path_agrees_with_the_one_for_phrases(text):
    assert words(text) == words(text, phrases=["never seen"])
    assert words(text) == words(unicodedata.normalize("NFD", text))


def test_emptying_the_cache_changes_nothing(monkeypatch):
    texts = ["cat dog", "emu cat", "dog ant cat"]
    expected = Corpus.from_texts(texts).words
    monkeypatch.setattr(indexing, "_CACHE_SIZE", 1)
    monkeypatch.setattr(mapped, "BLOCK_BYTES", 8)
    np.testing.assert_array_equal(Corpus.from_texts(iter(texts), keep_texts=False).words, expected)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"min_count": 3}, ("cat", "emu")),
        ({"min_docs": 2}, ("cat", "dog")),
        ({"max_doc_fraction": 2 / 3}, ("ant", "dog", "emu")),
        ({"max_words": 1}, ("cat",)),
    ],
)
def test_pruning(options, expected):
    texts = ["emu emu emu cat dog", "cat dog", "cat ant"]
    assert Corpus.from_texts(texts, **options).vocabulary == expected


def test_default_pruning_adapts_to_the_corpus():
    assert "rare" in Corpus.from_texts(["cat " * 100, "rare"]).vocabulary
    assert "rare" not in Corpus.from_texts(["cat " * 10_000, "rare"]).vocabulary
    assert Corpus.from_texts([f"w{n}" for n in range(10_000)]).num_tokens == 10_000


def test_listed_phrases_take_the_longest_match_and_stop_at_punctuation():
    phrases = ["new york", "New York Times", "york times", "bank of england"]
    text = "New York Times; new, York; the Bank of England in New-York"
    expected = "new_york_times new york bank_of_england new_york"
    assert words(text, phrases=phrases, stop_words="english") == expected
    assert Corpus.from_texts(["new", "york"], phrases=phrases).vocabulary == ("new", "york")


def test_a_hyphenated_compound_is_a_whole_phrase():
    rng = np.random.default_rng(0)
    units = [f"w{n}" for n in range(20)] + ["Winner-take-all", "state-of-the-art", "more-or-less"]
    texts = [" ".join(rng.choice(units, 40)) for _ in range(50)]
    corpus = Corpus.from_texts(texts, phrases=True)
    assert {w for w in corpus.vocabulary if not w[1].isdigit()} == {
        "winner_take_all",
        "state_of_the_art",
    }
    np.testing.assert_array_equal(corpus._encode(texts)[0].words, corpus.words)


def test_chinese_and_japanese_stop_words_cut_runs_but_spare_the_words_that_hold_them():
    pytest.importorskip("stop_words")
    assert words("我们的数据和自然", stop_words="chinese") == "数据 自然"
    assert words("私は東京で寿司を食べます", stop_words="japanese").startswith("東京 寿司 食べ")
    assert words("已经成熟", stop_words=["已经"]) == "成熟"


def test_text_parted_by_spaces_is_not_cut_again():
    assert words("花园 小鸟 自然保护区") == "花园 小鸟 自然保护区"
    assert words("消しゴム を 食べる", stop_words=["を"]) == "消しゴム 食べる"
    assert words("花园 保护区", segmented=False) == "花园 保护 护区"
    assert words("保护区", segmented=True) == "保护区"
    assert "保护" in words("他们正在看小鸟 自然保护区很大").split()


def test_the_new_settings_are_saved_and_older_files_lack_them():
    text = "C++ e-mail © 2019 Press"
    corpus = Corpus.from_texts([text], tokenizer="whitespace", drop_copyright=True, segmented=True)
    record = corpus._to_record()
    loaded = Corpus._from_record(record)
    assert loaded.tokenizer == corpus.tokenizer
    assert loaded.vocabulary == ("C++", "e-mail")
    assert loaded._encode([text])[0].words.tolist() == [0, 1]
    del record["tokenizer"]["segmented"], record["tokenizer"]["drop_copyright"]
    assert not Corpus._from_record(record).tokenizer.segmented


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Figs grow. © 2019 Madeup B.V. All rights reserved.", "figs grow"),
        ("© 2019 Madeup B.V.Figs grow.", "figs grow"),
        ("© 2019 Madeup Ltd. All rights reserved. Figs grow.", "figs grow"),
        ("Figs grow. (C) 2019 Madeup Ltd.\nPlums too.", "figs grow plums too"),
        ("Figs grow. Copyright © 2019 Lee and Chen.", "figs grow"),
        ("Figs grow. Crown Copyright 2019. Published by Madeup.", "figs grow"),
        ("Figs grow. (PsycInfo Database Record (c) 2019 APA, all rights reserved)", "figs grow"),
        ("Copyright law covers (c) figs.", "copyright law covers figs"),
        ("Figs grow in Tool© plots.", "figs grow in tool plots"),
        ("Figs from © Madeup grow.", "figs from madeup grow"),
        ("Figs grow. © Madeup Press 2019.", "figs grow"),
        (" [No abstract available] ", ""),
        ("[deleted]", ""),
        ("He wrote [deleted] there", "he wrote deleted there"),
    ],
)
def test_copyright_lines_and_placeholders(text, expected):
    assert words(text, drop_copyright=True) == expected


def test_planted_collocations_are_found_and_no_others():
    rng = np.random.default_rng(0)
    units = [f"w{n}" for n in range(20)] + ["markov chain", "support vector machine"]
    texts = [" ".join(rng.choice(units, 40)) for _ in range(50)]
    corpus = Corpus.from_texts(texts, phrases=True)
    assert {w for w in corpus.vocabulary if w[0] != "w"} == {
        "markov_chain",
        "support_vector_machine",
    }
    np.testing.assert_array_equal(corpus._encode(texts)[0].words, corpus.words)
