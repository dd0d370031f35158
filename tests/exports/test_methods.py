"""The methods text says what was done, and its program does it again."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxtext as jt
from tests.contract.test_contract import assert_same, cases
from tests.contract.test_contract import fitted as contract_fit
from tests.report import planted
from tests.report.saved import every_model, fitted

pytestmark = pytest.mark.filterwarnings("ignore")


def repeated(text):
    names = {}
    exec(text[text.index("import jaxtext as jt") :], names)
    return names["fit"]


@pytest.fixture
def file(tmp_path, monkeypatch):
    (folder := tmp_path / "private").mkdir()
    monkeypatch.chdir(folder)
    texts = [*planted.corpus().texts, planted.corpus().texts[0]]
    pd.DataFrame({"body": texts, "shop": ["a", "b"] * 30 + ["a"]}).to_csv("shop's.csv")
    return folder / "shop's.csv"


@pytest.mark.xdist_group("planted")
def test_the_text_counts_each_step_and_its_program_gives_the_same_fit(file):
    whole = jt.read_corpus(
        file,
        text="body",
        covariates=["shop"],
        drop_duplicates=True,
        passages=30,
        extra_stop_words={"wren"},
    )
    corpus = whole[4:].prune(max_doc_fraction=0.9).split(0.2, seed=3)[0]
    fit = jt.LDA(3, keywords={"tools": ["hammer"]}, prevalence="shop").fit(
        corpus, num_chains=2, seed=5
    )
    fit.resume(10).save("saved.jaxtext", texts=False)
    text = jt.methods(loaded := jt.load("saved.jaxtext"))
    assert "private" not in text
    assert "jt.load" not in text
    stop_words = whole.word_table().query("reason == 'stop word'")["count"].sum()
    for part in [
        "We read 61 documents from shop's.csv. We left out 1 that repeated another.",
        (
            f"we dropped {stop_words:,} (stop word), which left 60 documents with "
            f"{whole.num_tokens:,} tokens"
        ),
        f"about 30 words, which gave {len(whole)} documents",
        f"(seed 3), which gave {len(corpus)} documents with {corpus.num_tokens:,} tokens",
        f"2 exact Gibbs chains of {loaded.num_sweeps} sweeps from seed 5",
        "Mimno and McCallum, 2008. Topic models",
        f"jaxtext {jt.__version__}, Python",
    ]:
        assert part in text
    np.testing.assert_array_equal(repeated(text).doc_topic, loaded.doc_topic)


@cases(
    [
        "lda-embeddings-numba",
        "lda-blocked",
        "author-topic-jax",
        "author-model",
        "graph-lda-numba",
        "dmr",
        "role-tagger",
        "naive-bayes",
        "naive-bayes-sampled",
        "lsa",
    ]
)
def test_a_corpus_from_memory_is_taken_from_the_saved_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (fit := contract_fit(name)).save("run.jaxtext")
    assert "model.fit(corpus" in jt.methods(fit)
    assert_same(repeated(jt.methods(fit)), fit)


def test_optimised_coefficients_are_not_called_exact():
    optimised = contract_fit("dmr")
    sampled = replace(optimised, model=replace(optimised.model, update="sample"))
    assert "exact Gibbs" in jt.methods(sampled) and "approximate" not in jt.methods(sampled)
    assert "exact" not in jt.methods(optimised) and "only approximate" in jt.methods(optimised)


@every_model
def test_an_earlier_run_says_what_is_unknown(name):
    text = jt.methods(fitted(name))
    assert "were read and chosen is unknown" in text
    assert "versions are unknown" in text
    assert f"{fitted(name).corpus.num_tokens} tokens" in text
