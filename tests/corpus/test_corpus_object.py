import copy
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from jaxtext.corpus.corpus import Corpus


def spelled(corpus):
    words = [corpus.vocabulary[word] for word in corpus.words]
    return [words[a:b] for a, b in zip(corpus.offsets[:-1], corpus.offsets[1:], strict=True)]


@pytest.fixture
def papers():
    return Corpus.from_texts(
        ["cat dog cat", "the of", "", "fish in New York"],
        ids=["a", "b", "c", "d"],
        authors=["Ann; Bo", [], "Bo", None],
        labels=["pets", None, ["x", "y"], 3],
        time=["2020-01-31", None, "2021-05-01", "2022-01-01"],
        phrases=["new york"],
    )


@pytest.fixture
def sentences():
    return Corpus.from_sentences(
        [["We aim high.", "", "It is a test"], [], ["Prior work"]],
        sections=[["abstract", "abstract", "intro"], None, None],
        labels=[["AIM", None, "OWN"], [], ["BASE"]],
        domains=["bio", None, "math"],
    )


def test_short_and_empty_texts_keep_their_rows():
    corpus = Corpus.from_texts(
        ["cat dog", "the of", "", "fish", None, np.nan], ids=["a", "b", "c", "d", "e", "f"]
    )
    assert spelled(corpus) == [["cat", "dog"], [], [], ["fish"], [], []]
    assert corpus.ids == tuple("abcdef")
    assert corpus.docs.tolist() == [0, 0, 3]
    assert (corpus.words.dtype, corpus.offsets.dtype) == (np.int32, np.int64)


def test_a_document_emptied_by_pruning_keeps_its_row():
    corpus = Corpus.from_texts(["cat cat", "dog", "cat"], min_count=2)
    assert spelled(corpus) == [["cat", "cat"], [], ["cat"]]


def test_nothing_depends_on_the_hash_seed_and_jax_stays_unimported():
    program = """
import sys
import jaxtext.readers.read
from jaxtext.corpus.corpus import Corpus
names = {"pear", "fig", "plum", "lime", "kiwi"}
texts = Corpus.from_texts(["pear fig plum", "lime kiwi"], authors=[names, []], labels=[names, 1],
                          stop_words={"fig", "xx", "yy"}, max_words=3)
print(texts._to_record(), Corpus.from_tokens([names]).words, Corpus.from_counts([[3, 4, 5]]).words)
assert "jax" not in sys.modules
"""
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    ]
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["Ann", "Bo"], ("Ann", "Bo")),
        ("Ann", ("Ann",)),
        ("Ann; Bo;", ("Ann", "Bo")),
        ("Lee, Ann", ("Lee, Ann",)),
        (["Ann", " Ann "], ("Ann",)),
        (["Zoe\u0308", "Zo\u00eb"], ("Zo\u00eb",)),
        ("['Ann', 'Lee, Bo']", ("Ann", "Lee, Bo")),
        (np.array(["Ann", "Bo"]), ("Ann", "Bo")),
        ([{"name": "Ann"}], ("Ann",)),
        ([7, "7"], ("7",)),
        ([], ()),
        (np.nan, ()),
        (pd.NA, ()),
    ],
)
def test_authors(given, expected):
    assert Corpus.from_texts(["cat"], authors=[given]).authors == (expected,)


def test_labels_become_plain_values():
    corpus = Corpus.from_texts(["cat"] * 5, labels=[np.int64(1), 2.0, np.nan, ["a"], ("a", "b")])
    assert json.dumps(corpus.labels) == '[1, 2, null, "a", ["a", "b"]]'


@pytest.mark.parametrize(
    "clone", [lambda c: c, copy.deepcopy, lambda c: pickle.loads(pickle.dumps(c))]
)
def test_a_corpus_and_its_copies_are_immutable(papers, sentences, clone):
    corpus = clone(papers)
    assert spelled(corpus) == spelled(papers)
    for array in (corpus.words, corpus.offsets, corpus.time, clone(sentences).sentences.offsets):
        assert not array.flags.writeable
    with pytest.raises(AttributeError):
        corpus.ids = ()
    assert repr(corpus) == "Corpus(4 documents, 5 tokens, 4 words; with authors, labels, time)"


def test_the_callers_array_is_not_shared():
    words = np.array([0, 1], np.int32)
    corpus = Corpus(words, [0, 2], ["a", "b"])
    words[0] = 1
    assert corpus.words.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("rows", "chosen"),
    [
        ([3, 0, 0], [3, 0, 0]),
        (slice(1, None), [1, 2, 3]),
        (-1, [3]),
        ([], []),
        (np.arange(4) > 2, [3]),
    ],
)
def test_indexing_carries_all_metadata(papers, rows, chosen):
    part = papers[rows]
    assert part.vocabulary == papers.vocabulary
    assert spelled(part) == [spelled(papers)[row] for row in chosen]
    for name in ("ids", "authors", "labels", "texts", "time"):
        np.testing.assert_equal(
            list(getattr(part, name)), [getattr(papers, name)[r] for r in chosen]
        )


def test_split_is_a_seeded_partition_in_row_order():
    corpus = Corpus.from_tokens([[str(row)] for row in range(50)])
    train, test = corpus.split(0.1, seed=0)
    assert len(test) == 5
    assert sorted(train.ids + test.ids) == list(range(50))
    assert list(train.ids) == sorted(train.ids)
    assert corpus.split(0.1, seed=0)[1].ids == test.ids != corpus.split(0.1, seed=1)[1].ids
    assert [len(part) for part in corpus[:2].split(0.01)] == [1, 1]


def test_sentences_follow_their_documents(sentences):
    assert spelled(sentences)[0] == ["we", "aim", "high", "it", "is", "a", "test"]
    part = sentences[[2, 1, 0]].sentences
    assert part.offsets.tolist() == [0, 2, 5, 5, 9]
    assert part.doc_offsets.tolist() == [0, 1, 1, 4]
    assert part.labels == ("BASE", "AIM", None, "OWN")
    assert part.sections == (None, "abstract", "abstract", "intro")
    assert part.domains == ("math", None, "bio")
    assert part.texts[0] == "Prior work"


def test_sentences_get_placeholders_unless_they_are_token_lists():
    corpus = Corpus.from_sentences([["Of 12 mice [3], a number ran."]])
    assert spelled(corpus) == [["of", "NUMBER", "mice", "CITATION", "a", "number", "ran"]]
    loaded = Corpus._from_record(corpus._to_record())
    assert spelled(loaded._encode("40 mice")[0]) == [["NUMBER", "mice"]]
    assert spelled(Corpus.from_sentences([[["Of", "12"], ["x"]]])) == [["Of", "12", "x"]]


def test_document_frequency_counts_documents_not_sentences():
    corpus = Corpus.from_sentences([["cat dog", "cat"], ["dog"]], min_docs=2)
    assert corpus.vocabulary == ("dog",)


def test_a_dataframe_gives_columns_their_roles():
    frame = pd.DataFrame(
        {"Title": ["Cats", None], "Body": ["purr softly", "bark"], "year": [1999, None]},
        index=["p", "q"],
    )
    corpus = Corpus.from_dataframe(frame, text=["title", "body"], time="year")
    assert spelled(corpus) == [["cats", "purr", "softly"], ["bark"]]
    assert corpus.ids == ("p", "q")
    np.testing.assert_array_equal(corpus.time, [1999, np.nan])
    assert spelled(Corpus.from_dataframe(frame)) == [["purr", "softly"], ["bark"]]
    tokens = pd.DataFrame({"tokens": [None, ["The", "a"]]})
    assert spelled(Corpus.from_dataframe(tokens)) == [[], ["The", "a"]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Corpus.from_texts("cat dog"), "list of texts"),
        (lambda: Corpus.from_texts([["cat"]]), "from_tokens"),
        (lambda: Corpus.from_tokens(["cat dog"]), "from_texts"),
        (lambda: Corpus.from_tokens([[["cat"]]]), "must be strings"),
        (lambda: Corpus.from_tokens([["cat"]], phrases=True), "applies to texts"),
        (lambda: Corpus.from_sentences(["A cat."]), "list of sentences"),
        (lambda: Corpus.from_sentences([["a", "b"]], labels=[["x"]]), r"labels\[0\] has 1"),
        (lambda: Corpus.from_texts(["cat", "dog"], authors="Al"), "entry per document"),
        (lambda: Corpus.from_texts(["cat"]).replace(labels=[1, 2]), "2 entries for 1"),
        (lambda: Corpus.from_texts(["cat"], max_doc_fraction=50), "at most 1"),
        (lambda: Corpus.from_texts(["cat"], min_count=-1), "min_count"),
        (lambda: Corpus.from_texts(["cat"], time=[np.inf]), "infinite"),
        (lambda: Corpus.from_texts(["cat"]).split(), "two documents"),
        (lambda: Corpus.from_texts(["cat", "dog"]).split(10), "between 0 and 1"),
        (lambda: Corpus.from_dataframe(pd.DataFrame({"a": ["x"]}), text="b"), "among 'a'"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_new_documents_are_matched_by_spelling(papers):
    for new in (["Dog, bird; NEW YORK", ""], [["dog", "bird", "new_york"], []]):
        encoded, skipped = papers._encode(new)
        assert (spelled(encoded), skipped) == ([["dog", "new_york"], []], 1)
        assert encoded.vocabulary == papers.vocabulary
    assert spelled(papers._encode("cat")[0]) == [["cat"]]
    part = papers[1:]
    assert papers._encode(part)[0] is part


def test_a_new_corpus_loses_nothing_to_its_own_pruning(papers):
    new = Corpus.from_texts(["dog in new york", "emu emu"], labels=["p", "q"], min_count=2)
    encoded, skipped = papers._encode(new)
    assert (spelled(encoded), encoded.labels, skipped) == ([["dog", "new_york"], []], ("p", "q"), 2)


def test_texts_meet_a_vocabulary_that_came_without_a_tokeniser():
    corpus = Corpus.from_tokens([["C++", "e-mail", "cat", "US", "us"]])
    encoded, skipped = corpus._encode("C++ E-mail (Cat) US, emu")
    assert (spelled(encoded), skipped) == ([["C++", "e-mail", "cat", "US"]], 1)


def test_encoding_keeps_sentences(sentences):
    new = Corpus.from_sentences([["emu test", "emu"], ["we aim"]], labels=[["x", "y"], None])
    encoded, skipped = sentences._encode(new)
    assert (encoded.sentences.offsets.tolist(), skipped) == ([0, 1, 1, 3], 2)
    assert encoded.sentences.labels == ("x", "y", None)


def test_concatenation_extends_the_vocabulary_and_fills_gaps(papers, sentences):
    both = papers._concatenate(Corpus.from_texts(["ant cat"]))
    assert both.vocabulary == (*papers.vocabulary, "ant")
    assert spelled(both) == [*spelled(papers), ["ant", "cat"]]
    assert (both.authors[4], both.labels[4], np.isnat(both.time[4])) == ((), None, True)
    twice = sentences._concatenate(sentences)
    assert twice.ids == tuple(range(6))
    assert twice.sentences.doc_offsets.tolist() == [0, 3, 3, 4, 7, 7, 8]


def through_json(record):
    if isinstance(record, dict):
        return {key: through_json(value) for key, value in record.items()}
    if isinstance(record, np.ndarray):
        assert record.dtype.kind in "biuf"
        return record.copy()
    return json.loads(json.dumps(record))


def test_records_round_trip(papers, sentences):
    for corpus in (papers, sentences, Corpus.from_counts([[1, 2]], time=[None])):
        loaded = Corpus._from_record(through_json(corpus._to_record()))
        for name in ("words", "offsets", "vocabulary", "ids", "authors", "labels", "time", "texts"):
            np.testing.assert_equal(getattr(loaded, name), getattr(corpus, name))
        assert loaded.tokenizer == corpus.tokenizer
        if corpus.sentences is not None:
            np.testing.assert_equal(vars(loaded.sentences), vars(corpus.sentences))
    assert Corpus._from_record(sentences._to_record(texts=False)).sentences.texts is None


@pytest.mark.parametrize(
    "forge",
    [
        lambda r: r["words"].fill(-1),
        lambda r: r["words"].fill(len(r["vocabulary"])),
        lambda r: r.update(words=r["words"].astype(float)),
        lambda r: r.update(offsets=np.array([0, 2**40, 7, 9])),
        lambda r: r.update(vocabulary=["a"] * 9),
        lambda r: r.update(ids=[1]),
        lambda r: r.update(time="noon"),
        lambda r: r.update(texts=[1, 2, 3]),
        lambda r: r.pop("labels"),
        lambda r: r["tokenizer"].update(min_length="2"),
        lambda r: r["tokenizer"].update(phrases=[[]]),
        lambda r: r["sentences"].update(doc_offsets=np.array([0, 1, 1, 4])),
        lambda r: r["sentences"].update(labels=[]),
    ],
)
def test_a_forged_record_is_refused(sentences, forge):
    record = through_json(sentences._to_record())
    forge(record)
    with pytest.raises(ValueError, match="damaged"):
        Corpus._from_record(record)


def test_a_users_tokeniser_is_stored_by_name():
    def at_bars(text):
        return text.split("|")

    corpus = Corpus.from_texts(["New York|The|7"], tokenizer=at_bars)
    assert spelled(corpus) == [["New York", "7"]]
    record = through_json(corpus._to_record())
    assert spelled(Corpus._from_record(record, at_bars)._encode("7|8")[0]) == [["7"]]
    without = Corpus._from_record(record)
    assert spelled(without._encode([["7"]])[0]) == [["7"]]
    with pytest.raises(ValueError, match=r"at_bars.*pass it again"):
        without._encode("7")
