"""Keyword topics and covariates in the prior, as a user meets them."""

import dataclasses
import functools

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import jaxtext as jt
import jaxtext.sklearn
from experiments.topics import studies
from jaxtext.analysis.alignment import match
from jaxtext.cli.app import app

pytestmark = pytest.mark.filterwarnings("ignore:Not converged", "ignore:The chains differ")

THEMES = "apple pear plum grape melon", "hammer nail saw drill chisel", "robin wren heron finch"
KEYWORDS = {"birds": ["Wren", "heron"], "tools": ["hammer"]}
SHORT = {"num_chains": 2, "num_sweeps": 80}


@functools.cache
def table():
    """The north's prior count of birds is e^2 times the south's, and other counts are alike."""
    rng, regions = np.random.default_rng(0), ["north", "south"] * 150
    mixtures = [rng.dirichlet([0.3, 0.3, 1.5 if r == "north" else 1.5 / np.e**2]) for r in regions]
    topics = [rng.choice(3, 20, p=mixture) for mixture in mixtures]
    texts = [" ".join(rng.choice(THEMES[k].split()) for k in row) for row in topics]
    return pd.DataFrame({"text": texts, "region": regions})


@functools.cache
def corpus():
    return jt.Corpus.from_dataframe(table(), "text", covariates=["region"])


@functools.cache
def fitted():
    return jt.LDA(3, keywords=KEYWORDS, prevalence="region").fit(corpus(), **SHORT)


def test_named_topics_come_first_in_the_order_given_in_every_chain():
    fit = fitted()
    assert fit.topic_names == ("birds", "tools", "topic_2")
    for chain in 0, 1:
        top = fit.chain(chain).top_words(4).to_numpy()
        assert all(
            set(words) <= set(THEMES[k].split()) for words, k in zip(top, [2, 1, 0], strict=True)
        )


def test_matching_never_renumbers_a_named_topic():
    topics = np.eye(4) * 0.96 + 0.01
    assert match(topics, topics[[1, 0, 3, 2]], num_named=2).other.tolist() == [0, 1, 3, 2]
    run = fitted()._run
    swapped = run.means["topic_word"].copy()
    swapped[1] = swapped[0, [1, 0, 2]]
    run = dataclasses.replace(run, means=run.means | {"topic_word": swapped})
    assert dataclasses.replace(fitted(), _run=run).topics()["chains"].tolist() == [1, 1, 2]


def test_keywords_pass_through_the_tokeniser_and_missing_ones_are_reported():
    model = jt.LDA(3, keywords={"birds": ["WREN!", "the robin", "dodo"], "tools": ["saw"]})
    with pytest.warns(UserWarning, match=r"lacks these keywords.*birds: dodo"):
        fared = model.fit(corpus(), **SHORT).keywords()
    assert fared["word"].tolist() == ["wren", "robin", "", "saw"]
    assert fared["tokens"].tolist()[::2] == [" ".join(table()["text"]).count("wren"), 0]
    assert fared["in_topic"].dropna().between(0.95, 1).all()
    assert fared["main_topic"].tolist() == [0, 0, pd.NA, 1]
    with pytest.raises(ValueError, match="none of the keywords of 'birds'"):
        jt.LDA(3, keywords={"birds": ["dodo"]}).fit(corpus())


def test_a_run_resumes_without_the_tokeniser_that_spelled_its_keywords(tmp_path):
    stems = jt.Corpus.from_texts(table()["text"], tokenizer=lambda t: [w[:3] for w in t.split()])
    model, options = jt.LDA(3, keywords={"birds": ["wrens"]}), {"burn_in": 20, "num_chains": 1}
    model.fit(stems, num_sweeps=30, **options).save(tmp_path / "run")
    resumed, unbroken = (
        jt.load(tmp_path / "run").resume(10),
        model.fit(stems, num_sweeps=40, **options),
    )
    np.testing.assert_array_equal(resumed.topic_word, unbroken.topic_word)
    assert resumed.keywords()["word"].tolist() == ["wre"]


def test_the_keywords_prior_follows_the_size_of_the_corpus():
    model, rows = jt.LDA(3, keywords=KEYWORDS), np.arange(len(corpus()))
    once, thrice = (model._found_keywords(corpus()[np.tile(rows, n)]).pseudo for n in (1, 3))
    np.testing.assert_allclose(thrice.counts, 3 * once.counts, atol=3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keywords": ["ship"]}, "must map each topic's name"),
        ({"keywords": {"a": "ship"}}, "must be a list of words"),
        ({"keywords": {"a": []}}, "must be a list of words"),
        ({"keywords": {"a": ["x"], "A ": ["y"]}}, "given twice"),
        ({"keywords": dict.fromkeys("abcd", ("x",))}, "names 4 topics, but num_topics is 3"),
        ({"keyword_strength": 0}, "keyword_strength must be a positive"),
        ({"prevalence": "open('x')"}, "formula cannot hold"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        jt.LDA(3, **settings)


def test_a_topic_that_takes_much_besides_its_keywords_is_flagged(tmp_path):
    rng = np.random.default_rng(0)
    common = [[f"{theme}{n}" for n in rng.integers(15, size=30)] for theme in "xy" * 50]
    documents = jt.Corpus.from_tokens([*common, ["ship", "port", "sea"]])
    with pytest.warns(jt.ConvergenceWarning, match="'shipping' has drifted.*takes 50%"):
        fit = jt.LDA(2, keywords={"shipping": ["ship"]}).fit(documents, **SHORT)
    jt.write_report(fit, tmp_path / "page.html")
    assert "has drifted" in (tmp_path / "page.html").read_text("utf-8")
    assert fitted()._keyword_verdicts() == []


def test_the_coefficients_recover_the_truth_in_their_own_units():
    found = fitted().coefficients(level=0.999)
    assert found["term"].tolist() == ["region[south]"] * 3
    assert ((found["low"] < [-2, 0, 0]) & (found["high"] > [-2, 0, 0])).all()
    assert (found["high"] - found["low"]).max() < 1.6
    tenths = corpus().replace(covariates={"x": 10.0 * (table()["region"] == "south")})
    scaled = dataclasses.replace(fitted().model, prevalence="x").fit(tenths, **SHORT)
    np.testing.assert_allclose(10 * scaled.coefficients(0.999)["low"], found["low"], 1e-4)


def test_new_documents_get_the_prior_of_their_own_covariates():
    fit, regions = fitted(), {"region": ["north", "south"]}
    north, south = fit.transform(jt.Corpus.from_tokens([[], []], covariates=regions))
    expected = north * np.exp(fit.coefficients()["estimate"])
    np.testing.assert_allclose(south, expected / expected.sum(), 1e-5)
    wrong = corpus().replace(covariates={"region": table()["region"].to_numpy()[::-1]})
    for over in "means", "draws":
        scores = [jt.perplexity(fit, c, words_seen=1, over=over).value for c in (corpus(), wrong)]
        assert scores[0] < 0.9 * scores[1]
    with pytest.raises(ValueError, match="no covariate 'region'"):
        fit.transform(["a wren"])
    with pytest.raises(ValueError, match="east"):
        fit.transform(jt.Corpus.from_texts(["a wren"], covariates={"region": ["east"]}))


def test_posterior_draws_and_simulations_use_both_priors():
    # Later draws are held against the means, so these must be past the burn-in.
    fit = fitted().model.fit(corpus(), num_chains=1, num_sweeps=600)
    draws, north = fit.posterior(40), (table()["region"] == "north").to_numpy()
    np.testing.assert_allclose(draws.topic_word.mean(0), fit.topic_word, atol=0.01)
    for rows in north, ~north:
        shares = draws.doc_topic[:, rows].mean(1)
        # Four standard errors of the difference between these 40 draws and the fit's own.
        tolerance = 4 * shares.std(0) * np.sqrt(1 / 40 + 1 / fit.num_draws)
        assert (abs(shares.mean(0) - fit.doc_topic[rows].mean(0)) < tolerance).all()
    assert fit.simulate().covariates.equals(corpus().covariates)


def test_the_tables_follow_merges_and_drops():
    fit = fitted().merge(["tools", 2], name="rest").drop("birds")
    assert fit.keywords()[["name", "keyword"]].to_numpy().tolist() == [["rest", "hammer"]]
    assert fit.coefficients()[["topic", "part"]].to_numpy().tolist() == [[0, 1], [0, 2]]
    birds = corpus().counts()[:, np.isin(fit.vocabulary, THEMES[2].split())].sum(1) / 20
    assert np.median(np.abs(fit.document_topics()["dropped"] - birds)) < 0.002


def test_a_plain_model_stores_the_settings_that_earlier_checkpoints_hold():
    earlier = {"num_topics": 3, "alpha": 0.1, "beta": 0.01, "learn_priors": False}
    assert jt.LDA(**earlier)._settings() == earlier


def test_the_scikit_learn_wrapper_takes_covariates_from_a_frame():
    estimator = jaxtext.sklearn.LDA(3, keywords=KEYWORDS, prevalence="region", **SHORT)
    shares = estimator.fit(table()).transform(table()[:4])
    np.testing.assert_array_equal(shares, fitted().transform(corpus()[:4]))


def test_the_command_line_reads_keywords_and_the_formulas_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table().to_csv("texts.csv", index=False)
    (tmp_path / "keys.csv").write_text("Topic;Keyword\nbirds;Wren\nbirds;heron\ntools;hammer\n")

    def run(line):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    options = "--topics 3 --keywords keys.csv --prevalence region --chains 2 --sweeps 80"
    assert "region[south]" in run(f"fit texts.csv {options} --out run.jaxtext")
    pd.testing.assert_frame_equal(jt.load("run.jaxtext").coefficients(), fitted().coefficients())
    assert "birds,tools" in run("apply run.jaxtext texts.csv")
    written = {path.stem for path in jt.write_tables(fitted(), "tables")}
    assert {"keywords", "coefficients"} <= written


def test_a_keyword_brings_its_own_phrase_or_matches_and_nothing_else():
    texts = ["interest rate tax taxes taxpayer syntax", "death rate health care nurse loan"]
    corpus = jt.Corpus.from_texts(texts, phrases=["interest rate", "death rate"], min_count=1)
    keywords = {"money": ["Interest Rate", "Tax*", "exchange loan"], "health": ["health care"]}
    with pytest.warns(UserWarning) as caught:
        fit = jt.LDA(2, keywords=keywords).fit(corpus, num_sweeps=2)
    assert fit.keywords()["word"].tolist() == [
        "interest_rate",
        "tax",
        "taxes",
        "taxpayer",
        "",
        "health",
        "care",
    ]
    said = " ".join(str(warning.message) for warning in caught)
    assert "(money: exchange loan)" in said and "('health care' as health, care)" in said


def test_a_keyword_topic_holds_its_theme_and_shows_its_keywords_as_often_as_they_occur():
    corpus, keywords, truth, size = studies.themes(seed=0)
    fit = jt.LDA(size, keywords=keywords).fit(corpus, num_chains=1)
    assert (fit.topic_share[:3] > 0.7 * truth.mean(0)).all()
    table = fit.keywords()
    shown = fit.topic_word[table.index, [corpus.vocabulary.index(word) for word in table["word"]]]
    tokens = fit.topic_share[table.index] * corpus.num_tokens
    np.testing.assert_allclose(shown, table["tokens"] * table["in_topic"] / tokens, atol=0.002)
