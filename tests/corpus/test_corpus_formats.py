import gzip
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import io, sparse

from jaxtext.corpus import limits
from jaxtext.corpus.corpus import Corpus
from jaxtext.readers import files as file_reader
from jaxtext.readers.read import read_corpus

WORDS = ("ant", "bee", "cat", "dog")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pack = gzip.compress if name.endswith(".gz") else bytes
        (folder / name).write_bytes(pack(text.encode()))
    return folder / next(iter(files))


def pairs(row, first):
    return " ".join(f"{word + first}:{count}" for word, count in enumerate(row) if count)


@given(arrays(int, (3, 4), elements=st.integers(0, 3)).filter(np.any))
def test_any_counts_read_back_from_every_format(tmp_path_factory, counts):
    folder = tmp_path_factory.mktemp("counts")
    entries = [f"{d + 1} {w + 1} {counts[d, w]}" for d, w in np.argwhere(counts)]
    files = {
        "docword.a.txt.gz": "\n".join(["3", "4", str(len(entries)), *entries]),
        "a.ldac": "\n".join(f"{np.count_nonzero(row)} {pairs(row, 0)}" for row in counts),
        "a.svmlight": "\n".join(f"+1 {pairs(row, 1)} # note" for row in counts),
    }
    write(folder, files | dict.fromkeys(["vocab.a.txt", "vocab.txt"], "\r\n".join(WORDS)))
    matrices = {
        "a.mtx": sparse.coo_array(counts),
        "t.mtx": sparse.coo_array(counts.T),
        "d.mtx": counts,
    }
    for name, matrix in matrices.items():
        io.mmwrite(folder / name, matrix)
    for name in [*files, *matrices]:
        corpus = read_corpus(folder / name, zero_based=False)
        assert corpus.vocabulary == WORDS
        np.testing.assert_array_equal(corpus.counts().toarray(), counts)


BANNER = "%%MatrixMarket matrix coordinate real general\n"


def test_a_square_matrix_needs_its_orientation(tmp_path):
    path = write(tmp_path, {"a.mtx": BANNER + "2 2 1\n1 2 3\n"})
    with pytest.raises(ValueError, match="transposed=True"):
        read_corpus(path, vocabulary=["ant", "bee"])
    assert read_corpus(path, vocabulary=["ant", "bee"], transposed=True).lengths.tolist() == [0, 3]


def test_svmlight_with_named_features_and_labels(tmp_path):
    corpus = read_corpus(write(tmp_path, {"a.txt": "pets cat:2 #tag:1 a:b:1\n1,2 cat:1\n"}))
    assert corpus.vocabulary == ("#tag", "a:b", "cat")
    assert corpus.counts().toarray().tolist() == [[1, 1, 2], [0, 0, 1]]
    assert corpus.labels == ("pets", ("1", "2"))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.uci": "2\n2\n3\n1 1 1\n"}, "fewer entries"),
        ({"a.uci": "2\n2\n1\n1 1 1\n2 2 1\n"}, "more entries"),
        ({"a.uci": "2\n2\n2\n1 1 1\n2 0 1\n"}, "Line 5.*outside"),
        ({"a.uci": "2\n2\n3\n1 1 1\n2 x 1\n2 2 1\n"}, "Line 5.*3 numbers"),
        ({"a.uci": "999999999999\n2\n1\n1 1 1\n"}, "over the limit"),
        ({"a.uci": "1\n1\n1\n1 1 99999999999\n"}, "over the limit"),
        ({"a.uci": "1\n2\n1\n1 1 1\n", "a.vocab": "ant"}, "vocabulary has 1"),
        ({"a.mtx": BANNER + "1 2 1\n1 2 0.5\n"}, "whole numbers"),
        ({"a.ldac": "2 0:1\n"}, "Line 1.*1 pairs"),
        ({"a.ldac": "1 99999999999:1\n"}, "over the limit"),
        ({"a.ldac": "2 0:1 -1:1\n"}, "'-1'"),
        ({"a.svmlight": "1 3\n"}, "word:count"),
    ],
)
def test_faults_in_counts_are_named(tmp_path, files, message):
    with pytest.raises(ValueError, match=message):
        read_corpus(write(tmp_path, files))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.uci", "1\n1\n1\n1 1 900000000\n"),
        ("a.uci", "19000000\n1\n1\n1 1 1\n"),
        ("a.uci", "1\n19000000\n1\n1 1 1\n"),
        ("a.mtx", BANNER + "1 1 1\n1 1 9e8\n"),
        ("a.mtx", "%%MatrixMarket matrix array integer general\n1 1\n900000000\n"),
        ("a.ldac", "1 0:900000000\n"),
        ("a.svmlight", "1 0:900000000\n"),
        (None, [[900_000_000]]),
        (None, [[(0, 900_000_000)]]),
    ],
)
def test_a_few_bytes_cannot_ask_for_gigabytes(tmp_path, name, content):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="in only 1 entries"):
            read_corpus(write(tmp_path, {name: content})) if name else Corpus.from_counts(content)
        assert tracemalloc.get_traced_memory()[1] < 2e7
    finally:
        tracemalloc.stop()


def test_counts_that_outgrow_the_memory_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 1e6)
    assert Corpus.from_counts([[1000, 1]]).num_tokens == 1001
    with pytest.raises(MemoryError, match="use a sample"):
        Corpus.from_counts([[1_000_000, 1]])


def test_a_fault_in_a_later_block_has_its_line_number(tmp_path, monkeypatch):
    monkeypatch.setattr(file_reader, "_BLOCK_CHARACTERS", 3)
    content = "2\n\n2\n3\n2 1 1\n\n1 2 2\n{} 1 3"
    corpus = read_corpus(write(tmp_path, {"a.uci": content.format(1)}))
    assert corpus.counts().toarray().tolist() == [[3, 2], [1, 0]]
    with pytest.raises(ValueError, match=r"Line 8.*outside"):
        read_corpus(write(tmp_path, {"a.uci": content.format(3)}))


@pytest.mark.slow
def test_a_bag_of_words_is_read_without_pandas_or_scipy(tmp_path):
    path = write(tmp_path, {"a.uci": "1\n1\n1\n1 1 2\n"})
    script = "import sys, jaxtext; jaxtext.read_corpus(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    assert "numpy" in loaded
    assert not {"pandas", "scipy", "bibtexparser"}.intersection(loaded)


@pytest.mark.parametrize("zero_based", [True, False])
def test_svmlight_from_scikit_learn_when_the_first_and_last_words_are_absent(tmp_path, zero_based):
    dump = pytest.importorskip("sklearn.datasets").dump_svmlight_file
    counts, path = np.array([[0, 2, 0, 0], [0, 1, 3, 0]]), str(tmp_path / "a.svmlight")
    dump(counts, [0, 1], path, zero_based=zero_based)
    with pytest.warns(UserWarning, match="zero_based=True"):
        read_corpus(path, vocabulary=WORDS)
    told = read_corpus(path, vocabulary=WORDS, zero_based=zero_based)
    dump(counts, [0, 1], path, zero_based=zero_based, comment="states its base")
    for corpus in told, read_corpus(path, vocabulary=WORDS):
        np.testing.assert_array_equal(corpus.counts().toarray(), counts)


def test_an_empty_multilabel_row_keeps_its_place(tmp_path):
    dump = pytest.importorskip("sklearn.datasets").dump_svmlight_file
    counts, path = np.array([[1, 2], [0, 0], [3, 0]]), str(tmp_path / "a.svmlight")
    dump(counts, np.array([[1, 1], [0, 0], [0, 0]]), path, multilabel=True)
    corpus = read_corpus(path)
    assert (corpus.lengths.tolist(), corpus.labels) == ([3, 0, 3], ((0, 1), None, None))


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_array])
@pytest.mark.parametrize("dtype", [np.uint32, np.int64, float])
def test_scipy_writes_a_symmetric_matrix_as_its_half(tmp_path, form, dtype):
    counts = np.array([[1, 2, 0], [2, 0, 3], [0, 3, 4]], dtype)
    io.mmwrite(tmp_path / "a.mtx", form(counts))
    assert "symmetric" in (tmp_path / "a.mtx").read_text()
    corpus = read_corpus(tmp_path / "a.mtx", vocabulary=WORDS[:3])
    np.testing.assert_array_equal(corpus.counts().toarray(), counts)


@pytest.mark.filterwarnings("error:.*blank line", "ignore:The word ids")
@pytest.mark.parametrize("kind", ["UciCorpus", "BleiCorpus", "MmCorpus", "SvmLightCorpus"])
def test_gensim_corpora_and_dictionaries_with_an_empty_word(tmp_path, kind):
    corpora = pytest.importorskip("gensim.corpora")
    documents = [["pear", "", "pear"], [], ["fig", "apple"]]
    dictionary = corpora.Dictionary(documents)
    bags = list(map(dictionary.doc2bow, documents))
    path, vocabulary = tmp_path / f"a.{kind.removesuffix('Corpus').lower()}", None
    getattr(corpora, kind).serialize(str(path), bags, id2word=dictionary)
    if not (tmp_path / f"{path.name}.vocab").exists():
        dictionary.save_as_text(vocabulary := str(tmp_path / "words.txt"))
    corpus = read_corpus(path, vocabulary=vocabulary)
    assert corpus.vocabulary[1:] == ("pear", "apple", "fig")
    assert corpus.counts().toarray().tolist() == [[1, 2, 0, 0], [0, 0, 0, 0], [0, 0, 1, 1]]


def test_blank_lines_in_a_vocabulary_that_fit_no_id(tmp_path):
    files = {"a.uci": "1\n2\n1\n1 2 1\n", "vocab.txt": "ant\n\nbee\n\n"}
    assert read_corpus(write(tmp_path, files)).vocabulary == ("ant", "bee")
    with pytest.warns(UserWarning, match="blank line 2.*skipped"):
        read_corpus(write(tmp_path, {"a.ldac": "1 1:1\n"}))


def test_plain_text_has_line_numbers_as_ids(tmp_path):
    corpus = read_corpus(
        write(tmp_path, {"a.txt.gz": "cat, dog\r\n\nthe of\nfish"}), labels=[1, 2, 1]
    )
    assert corpus.texts == ("cat, dog", "the of", "fish")
    assert (corpus.ids, corpus.labels) == ((0, 2, 3), (1, 2, 1))


def test_mallet_lines(tmp_path):
    corpus = read_corpus(write(tmp_path, {"a.txt": "d1 en cat dog\nd2\tde\n"}), format="mallet")
    assert (corpus.ids, corpus.labels, corpus.texts) == (
        ("d1", "d2"),
        ("en", "de"),
        ("cat dog", ""),
    )


def test_a_folder_is_read_in_natural_order_and_names_what_it_skips(tmp_path):
    files = {
        "b/10.txt": "cat",
        "b/2.TXT": "",
        "a/1.txt.gz": "dog",
        ".DS_Store": "x",
        "a/c.pdf": "x",
    }
    write(tmp_path, files)
    with pytest.warns(UserWarning, match=r"c\.pdf"):
        corpus = read_corpus(tmp_path)
    assert corpus.ids == ("a/1.txt.gz", "b/2.TXT", "b/10.txt")
    assert (corpus.labels, corpus.texts) == (("a", "b", "b"), ("dog", "", "cat"))


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("kos/docword.kos.txt.gz", (3430, 6906, 467_714)),
        ("ap/ap.dat", (2246, 10_473, 435_838)),
        ("bbc_mtx/bbc.mtx", (2225, 9635, 425_832)),
        *[
            (f"gensim_toy/testcorpus.{e}", (9, 12, 29))
            for e in ("mm", "uci", "blei", "mallet", "svmlight")
        ],
        ("ap/ap.txt.gz", (2246,)),
        ("mallet_sample/web", (24,)),
        ("mallet_sample/stackexchange/directories/training", (200,)),
        ("mallet_sample/stackexchange/tsv/training.tsv", (200,)),
        ("mallet_sample/stackexchange/svmlight/testing.svmlight", (200,)),
        ("reuters21578/modapte.jsonl.gz", (10_794,)),
    ],
)
@pytest.mark.slow
def test_public_corpora_have_their_published_sizes(shared_data, name, sizes):
    corpus = read_corpus(shared_data / name)
    assert (len(corpus), corpus.num_words, corpus.num_tokens)[: len(sizes)] == sizes


@pytest.mark.slow
def test_the_bbc_classes_match_the_ids(shared_data):
    corpus = read_corpus(shared_data / "bbc_mtx/bbc.mtx")
    assert corpus.labels == tuple(name.split(".")[0] for name in corpus.ids)
