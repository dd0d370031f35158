import pickle
import warnings
from collections import Counter

import numpy as np
import pytest

import jaxtext as jt
from jaxtext import Corpus, mapped, storage

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TEXTS = ["The ship, the port and 12 cranes x", "A ship sank; a ship sailed", "port ship tug tug"]


def spelled(corpus):
    words = np.array(corpus.vocabulary)[corpus.words]
    return [" ".join(row) for row in np.split(words, corpus.offsets[1:-1])]


def reasons(corpus):
    table = corpus.word_table()
    return table.loc[~table.kept, "reason"].to_dict()


@pytest.mark.parametrize("phrases", [False, ["new york"]])
def test_the_table_accounts_for_every_token(phrases, monkeypatch):
    monkeypatch.setattr(mapped, "BLOCK_BYTES", 56)
    options = {"min_count": 2, "min_docs": 2, "max_doc_fraction": 0.9, "phrases": phrases}
    corpus = Corpus.from_texts(TEXTS, **options)
    table = corpus.word_table()
    every = Counter(" ".join(TEXTS).lower().replace(",", "").replace(";", "").split())
    assert table["count"].to_dict() == every
    assert (spelled(corpus), table.documents.iloc[0]) == (["port", "", "port"], 2)
    assert table.reason[["the", "12", "x", "sank", "tug", "ship", "port"]].tolist() == [
        *("stop word", "number", "too short", "too rare", "in too few documents", "too common", "")
    ]


def test_the_table_survives_saving_but_rare_words_go_with_the_texts(tmp_path):
    corpus = Corpus.from_texts(TEXTS, min_count=2, labels=[0, 1, 0])
    jt.NaiveBayes().fit(corpus).save(tmp_path / "whole")
    assert jt.load(tmp_path / "whole").corpus.word_table().equals(corpus.word_table())
    assert pickle.loads(pickle.dumps(corpus)).word_table().equals(corpus.word_table())
    bare = Corpus._from_record(corpus._to_record(texts=False))
    assert set(reasons(bare)) == {"the", "and", "a", "x"}


def test_a_checkpoint_from_before_the_table_is_the_same_job(tmp_path):
    corpus, path = Corpus.from_texts(TEXTS), tmp_path / "run"
    jt.LDA(2).fit(corpus, num_sweeps=4, num_chains=1, checkpoint=path)
    record = storage.read(path)
    del record["corpus"]["dropped"]
    storage.write(path, record, overwrite=True)
    assert jt.LDA(2).fit(corpus, num_sweeps=4, num_chains=1, checkpoint=path).num_sweeps == 4


@pytest.mark.parametrize(
    "options", [{"min_count": 2}, {"max_words": 2}, {"min_docs": 2}, {"extra_stop_words": ["Tug"]}]
)
def test_pruning_later_equals_pruning_at_once(options):
    whole = Corpus.from_texts(TEXTS, covariates={"x": [1, 2, 3]})
    later, at_once = whole.prune(**options), Corpus.from_texts(TEXTS, **options)
    assert spelled(later) == spelled(at_once) != spelled(whole)
    assert later.word_table().equals(at_once.word_table())
    assert later.covariates.equals(whole.covariates)
    assert "tug" not in reasons(whole)


def test_pruning_counts_documents_and_keeps_sentences():
    corpus = Corpus.from_sentences([["tug boat", "tug"], ["boat"]]).prune(min_docs=2)
    assert (corpus.vocabulary, corpus.sentences.offsets.tolist()) == (("boat",), [0, 1, 1, 2])


def test_concat_matches_words_levels_and_columns():
    first = Corpus.from_texts(TEXTS[:2], covariates={"desk": ["b", "c"], "age": [1, 2]})
    second = Corpus.from_texts(["the tug ship"], covariates={"Desk": ["a"]}, time=[2020])
    whole = Corpus.concat([first, second, Corpus.from_texts(["port"])])
    assert spelled(whole) == [*spelled(first), "tug ship", "port"]
    assert whole.covariates.astype(object).fillna(0).to_dict("list") == {
        "desk": ["b", "c", "a", 0],
        "age": [1, 2, 0, 0],
    }
    assert np.isnan(whole.time).tolist() == [True, True, False, True]
    assert whole.word_table()["count"]["the"] == 3
    assert Corpus.concat([first[:1], first[1:]]).word_table().equals(first.word_table())
    with pytest.raises(ValueError, match="numbers and another categories as its covariate 'age'"):
        Corpus.concat([first, second.replace(covariates={"age": ["old"]})])


def test_concat_warns_of_corpora_that_were_prepared_differently():
    plain = Corpus.from_texts(TEXTS)
    with pytest.warns(UserWarning, match="different lowercase"):
        Corpus.concat([plain, Corpus.from_texts(TEXTS, lowercase=False)])
    bare = Corpus.from_texts(TEXTS, keep_texts=False)
    with pytest.warns(UserWarning, match="3 tokens were dropped from one corpus"):
        table = Corpus.concat([plain, bare.prune(min_count=2)]).word_table()
    assert table.reason["sank"] == "in some documents, too rare"
    assert Corpus.concat([plain, Corpus.from_tokens([["tug"]])]).texts == (*plain.texts, "")


def test_lemmas_are_words_and_reach_new_documents_after_loading():
    text = "Mice, 1990s: on Mondays we trained neural networks, a neural network, United States"
    phrases = ["neural network", "neural networks", "united states"]
    corpus = Corpus.from_texts([text], lemmas=True, phrases=phrases, extra_stop_words=["train"])
    assert spelled(corpus) == ["mouse 1990s monday neural_network neural_network united_states"]
    assert reasons(corpus)["mice"] == "form of mouse"
    loaded = Corpus._from_record(corpus._to_record())
    for new in ["mice"], [["mice"]], Corpus.from_texts(["mice"]), Corpus.from_tokens([["mice"]]):
        assert spelled(loaded._encode(new)[0]) == ["mouse"]
    with pytest.raises(ValueError, match="no lemmas for 'klingon'"):
        Corpus.from_texts([text], lemmas="klingon")


def zipf_texts(rng, size):
    return [" ".join(f"w{rank}" for rank in rng.zipf(1.4, 100)) for _ in range(size)]


def test_frequent_unknown_words_are_named_and_ordinary_ones_are_not():
    rng = np.random.default_rng(0)
    corpus = Corpus.from_texts(zipf_texts(rng, 200), min_count=5, max_doc_fraction=0.99)
    fit = jt.LSA(2).fit(corpus)
    for size in 1, 20, 1000:
        assert corpus._encode(zipf_texts(rng, size))[1] > 0
    later = [text + " svm" * (row % 3 == 0) for row, text in enumerate(zipf_texts(rng, 60))]
    for new in later, ["w2 w3 " + "svm " * 20]:
        with warnings.catch_warnings(record=True, action="always") as caught:
            fit.transform(new)
        assert [str(warning.message).split(": ")[1][:11] for warning in caught] == ["'svm' (20)."]
