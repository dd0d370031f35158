"""Results are the same from files and in many blocks, and take little memory for a document."""

import dataclasses
import functools
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import jaxtext as jt
from jaxtext import mapped
from jaxtext.analysis import blocks, documents
from jaxtext.report.page import sample
from tests.report.test_report_page import written

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.xdist_group("blocks")]


def themed(size, length, num_themes=5):
    """With an empty document, a copy, and authors who write from one text to a third of them."""
    rng = np.random.default_rng(0)
    authors = np.where(rng.random(size) < 0.3, 0, rng.zipf(1.3, size) % (size // 3))
    themes, lengths = rng.integers(num_themes, size=(size, 2)), rng.integers(2, 2 * length, size)
    texts = [
        " ".join(f"w{word}" for word in 8 * rng.choice(own, n) + rng.integers(10, size=n))
        for own, n in zip(themes, lengths, strict=True)
    ]
    texts[3], texts[5] = "", f"{texts[4]} me@example.org"
    covariates = {"shop": np.array([*"abc"])[themes[:, 0] % 3], "weight": rng.uniform(1, 2, size)}
    bylines = [[f"Author {number}"] for number in authors]
    return jt.Corpus.from_texts(
        texts, authors=bylines, time=rng.integers(2000, 2006, size), covariates=covariates
    )


@functools.cache
def fitted():
    model = jt.LDA(6, keywords={"first": ["w1", "w2"]}, prevalence="shop")
    return model.fit(themed(150, 20).passages(15), num_chains=2, num_sweeps=16, start="random")


def everything(fit, folder):
    sheet = jt.coding_sample(fit, 60).assign(
        code=lambda t: np.where(t.text.str.contains("w1 "), "x", "y")
    )
    return {path.name: pd.read_csv(path) for path in jt.write_tables(fit, folder)} | {
        "clustered": fit.effects("shop * time", cluster="authors", weights="weight"),
        "independent": fit.effects("shop", cluster=False, subset=fit.corpus.time > 2001),
        "coded": jt.coded_effects(fit, sheet),
        "typical": fit.typical_documents(1),
        "search": fit.search("w3 w20"),
        "new": fit.document_topics(fit.corpus[:40]),
        "assignments": pd.DataFrame(fit.assignments),
        "scores": pd.DataFrame([jt.perplexity(fit, fit.corpus[:40]).value, *jt.coherence(fit)]),
    }


@pytest.mark.parametrize("curated", [False, True])
def test_many_blocks_in_files_give_what_one_does_in_memory(curated, on_disk, monkeypatch, tmp_path):
    fit = fitted().merge([1, 4]).drop(2) if curated else dataclasses.replace(fitted())
    expected, data = everything(fit, tmp_path / "one"), written(fit, tmp_path)[1]
    on_disk()
    monkeypatch.setattr(mapped, "BLOCK_BYTES", 4096)
    monkeypatch.setattr(blocks, "COLUMNS_AT_ONCE", 3)
    monkeypatch.setattr(documents, "_SORTED_AT_ONCE", 5)
    fit.save(tmp_path / "run")
    fit = jt.load(tmp_path / "run")
    assert mapped.is_mapped(fit.doc_topic) and mapped.is_mapped(fit.transform(fit.corpus[:40]))
    assert {"cooccurrence.csv", "group_words.csv", "parents.csv"} < expected.keys()
    for name, table in everything(fit, tmp_path / "many").items():
        pd.testing.assert_frame_equal(table, expected[name], rtol=1e-7, atol=1e-10, obj=name)
    assert written(fit, tmp_path)[1] == data


def test_a_page_that_counts_in_a_sample_says_so_and_takes_the_same_one(monkeypatch, tmp_path):
    whole, _ = written(fitted(), tmp_path)
    monkeypatch.setattr(sample, "TOKENS", fitted().corpus.num_tokens // 2)
    monkeypatch.setattr(sample, "LEAST_DOCUMENTS", 1)
    (page, data), chosen = written(fitted(), tmp_path), sample.sample_of(fitted()._topics)
    note = f"from a fixed random sample of {chosen.sum()} of the {len(chosen)} documents"
    assert "random sample" not in whole and page.count(note) == 2
    assert page == written(fitted(), tmp_path)[0]
    shown = [entry["measures"][0] for entry in data["sections"][0]["entries"]]
    np.testing.assert_allclose(shown, jt.coherence(fitted(), fitted().corpus[chosen]), rtol=0.01)


@pytest.mark.slow
def test_a_further_document_costs_less_memory_than_its_shares_would(monkeypatch, tmp_path):
    monkeypatch.setattr(mapped, "LARGE_BYTES", 2**16)
    monkeypatch.setattr(mapped, "BLOCK_BYTES", 2**18)

    def peak(size):
        model = jt.LDA(64, learn_priors=False)
        fit = model.fit(themed(size, 5), num_chains=2, num_sweeps=4, start="random")
        tracemalloc.start()
        fit.effects("shop * time", over="time", by="shop", cluster="authors")
        fit.topics_over_time(intervals=True), fit.group_words(0, "shop"), fit.top_documents(0)
        jt.write_tables(fit, tmp_path, n=1, overwrite=True)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(200)  # Imports and compiles.
    assert (peak(6000) - peak(3000)) / 3000 < 8 * 64
