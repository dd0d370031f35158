import dataclasses
import functools

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxtext as jt
from jaxtext.inference.plans import Options

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("authors"),
]

FRUIT = ["apple", "pear", "plum", "grape", "melon", "quince"]
TOOLS = ["hammer", "nail", "saw", "drill", "chisel", "wrench"]
BIRDS = ["robin", "wren", "heron", "finch", "swift", "raven"]
# Ann and Al write together on fruit, and Flo apart from them; Bo and Cy have one subject each.
PAPERS = [
    *((f"tools-{n}", "Bo", 2000 + n, TOOLS) for n in range(4)),
    *((f"birds-{n}", "Cy", 2000 + 3 * n, BIRDS) for n in range(4)),
    *((f"fruit-{n}", "Ann", 2006 + n, FRUIT) for n in range(4)),
    ("joint", "Ann; Bo", 2005, FRUIT + TOOLS),
    ("pair", "Ann; Al", 2008, FRUIT),
    ("apart", "Flo", 2009, FRUIT),
    ("also", "Al", 2009, FRUIT),
    ("stray", "Cy", 2004, TOOLS),
    ("unsigned", None, None, BIRDS),
    ("blank", "Ann", 2000, []),
]
MODELS = {"author-topic": jt.AuthorTopic(3, learn_priors=False), "author": jt.AuthorModel()}


def planted():
    rng, (ids, authors, time, themes) = np.random.default_rng(0), zip(*PAPERS, strict=True)
    texts = [" ".join(rng.permutation(theme * 10)[:60]) for theme in themes]
    return jt.Corpus.from_texts(texts, ids=ids, authors=authors, time=time)


CORPUS = planted()


@functools.cache
def fitted(name):
    return MODELS[name].fit(CORPUS, num_chains=3, num_sweeps=200)


@pytest.fixture(params=MODELS)
def fit(request):
    return fitted(request.param)


@pytest.fixture
def topics():
    return fitted("author-topic")


def topic_of(word):
    return fitted("author-topic").topic_word[:, CORPUS.vocabulary.index(word)].argmax()


def paper(words, authors=None):
    return jt.Corpus.from_tokens([words], authors=[authors])


def author_word(fit):
    return fit.author_word if hasattr(fit, "author_word") else fit.author_topic @ fit.topic_word


def test_the_topics_of_an_author_and_the_authors_of_a_topic(topics):
    assert topics.authors.tolist() == ["Bo", "Cy", "Ann", "Al", "Flo"]
    table = topics.author_topics("Cy", 2)
    assert table.index.tolist() == [topic_of("wren"), topic_of("saw")]
    np.testing.assert_allclose(table["share"], [0.8, 0.2], atol=0.01)
    assert set(table["words"].iloc[0].split()) == set(BIRDS)
    leaders = topics.topic_authors(topic_of("saw"), 2)
    assert leaders["author"].tolist() == ["Bo", "Cy"]
    np.testing.assert_allclose(leaders["probability"], [270 / 330, 60 / 330], atol=0.01)
    np.testing.assert_allclose(leaders["share"], [1, 0.2], atol=0.01)


def test_an_interval_is_the_beta_posteriors_when_the_counts_are_certain(topics):
    for level in 0.5, 0.9:
        row = topics.author_topics("Cy", level=level).loc[topic_of("saw")]
        exact = stats.beta(60.1, 240.2).interval(level)
        np.testing.assert_allclose([row["low"], row["high"]], exact, atol=0.002)


def test_an_interval_widens_by_the_spread_between_draws(topics):
    means = topics._run.means
    spread = {"author_topic_square": means["author_topic_square"] + 0.05**2}
    unsure = dataclasses.replace(
        topics, _run=dataclasses.replace(topics._run, means=means | spread)
    )
    row = unsure.author_topics("Cy").loc[topic_of("saw")]
    deviation = np.hypot(0.05, stats.beta(60.1, 240.2).std())
    assert row["high"] - row["low"] == pytest.approx(2 * 1.645 * deviation, rel=0.02)


def test_every_chain_numbers_the_topics_of_authors_alike(topics):
    assert any((topics._topics.order(c) != np.arange(3)).any() for c in range(topics.num_chains))
    for chain in map(topics.chain, range(3)):
        np.testing.assert_allclose(chain.author_topic, topics.author_topic, atol=0.02)
        np.testing.assert_allclose(chain.transform(CORPUS), topics.doc_topic, atol=0.02)
        pd.testing.assert_frame_equal(
            *(fit.author_topics("Cy").drop(columns="words") for fit in (chain, topics)), atol=0.01
        )


def test_the_topics_of_a_document(topics):
    table = topics.document_topics()
    half = table.loc["joint", [f"topic_{topic_of('plum')}", f"topic_{topic_of('saw')}"]]
    fruit = np.isin(topics.vocabulary[CORPUS[[12]].words], FRUIT).mean()
    np.testing.assert_allclose(half.astype(float), [fruit, 1 - fruit], atol=0.01)
    assert table.loc["unsigned", "top_topic"] == topic_of("wren")
    assert table.index[table["empty"]].tolist() == ["blank"]
    for row in topics.doc_topic[-1], topics.transform(CORPUS)[-1]:
        np.testing.assert_allclose(row, 1 / 3)


def test_topics_over_time_and_trends(topics):
    shares = topics.topics_over_time()
    assert shares.index.tolist() == list(range(2000, 2010))
    np.testing.assert_allclose(shares.loc[2000, topic_of("saw")], 0.5, atol=0.01)
    assert topics.topics_over_time(5).index.tolist() == [2000, 2005]
    trends = topics.trends()
    assert trends.index.tolist() == [topic_of("plum"), topic_of("wren"), topic_of("saw")]
    assert trends["trend"].tolist() == ["rising", "flat", "falling"]
    line = stats.linregress(CORPUS.time[:17], topics.doc_topic[:17, topic_of("plum")])
    # The prior counts in doc_topic shrink a slope a little.
    assert line.slope < trends["slope"].iloc[0] < 1.02 * line.slope
    assert len(jt.plot_trends(topics).lines) == 3


def test_dates_give_the_same_trends_as_years(topics):
    dates = [None if year is None else f"{year}-07-01" for _, _, year, _ in PAPERS]
    dated = dataclasses.replace(topics, corpus=CORPUS.replace(time=dates))
    pd.testing.assert_frame_equal(dated.trends(), topics.trends(), atol=1e-4)
    np.testing.assert_allclose(dated.topics_over_time(), topics.topics_over_time())
    assert str(dated.topics_over_time("Q").index[0]) == "2000Q3"
    with pytest.raises(ValueError, match="give time="):
        dataclasses.replace(topics, corpus=CORPUS.replace(time=None)).trends()


def test_the_author_models_words():
    fit = fitted("author")
    assert set(fit.top_words(6).loc["Bo"]) == set(TOOLS)
    counts = CORPUS[[4, 5, 6, 7, 16]].counts().sum(0) + 0.01
    np.testing.assert_allclose(fit.author_word[1], counts / counts.sum(), rtol=1e-5)
    writers = fit.assignments[fit.best_chain]
    assert set(writers[CORPUS.docs == 17]) == {-1}
    assert set(fit.authors[writers[CORPUS.docs == 12]]) == {"Ann", "Bo"}


def test_similar_authors(fit):
    table = fit.similar_authors("Ann").set_index("author")
    assert set(table.index[:2]) == {"Al", "Flo"}
    assert table["joint_papers"].to_dict() == {"Al": 1, "Bo": 1, "Cy": 0, "Flo": 0}
    rows = fit.author_word if hasattr(fit, "author_word") else fit.author_topic
    both_ways = stats.entropy(rows[2], rows[0]) + stats.entropy(rows[0], rows[2])
    assert table.loc["Bo", "divergence"] == pytest.approx(both_ways)


def test_the_words_of_a_joint_paper_go_to_the_right_author(fit):
    table = fit.who_wrote(CORPUS[[12]])
    assert table["word"].tolist() == CORPUS.texts[12].split()
    assert table["author"].tolist() == ["Ann" if w in FRUIT else "Bo" for w in table["word"]]
    np.testing.assert_allclose(table["Ann"], table["word"].isin(FRUIT), atol=0.05)
    np.testing.assert_allclose(table["Ann"] + table["Bo"], 1)
    new = fit.who_wrote("A wren, a plum and a zebra", ["Ann", "Cy", "Zed"])
    assert new["author"].tolist() == ["Cy", "Ann"]


@pytest.mark.parametrize("method", ["papers", "model"])
def test_the_likely_authors_of_an_unsigned_text(fit, method):
    texts = ["saw nail drill saw", "heron wren", "zebra"]
    firsts = fit.likely_authors(texts, 2, method=method).xs(1, level="rank")["author"]
    probabilities = fit.predict_authors(texts, method=method)
    assert firsts.tolist()[:2] == ["Bo", "Cy"]
    assert firsts.tolist() == fit.authors[probabilities.argmax(1)].tolist()
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert fit.predict_authors([], method=method).shape == (0, 5)
    assert fit.likely_authors([], method=method).empty


def test_the_models_own_posterior_over_authors(fit):
    texts = ["saw nail drill saw", "heron wren", "zebra"]
    table = fit.likely_authors(texts, 2, method="model")
    probabilities = fit.predict_authors(texts, method="model")
    np.testing.assert_allclose(table.xs(1, level="rank")["probability"], probabilities.max(1))
    counts = CORPUS._encode(texts)[0].counts()
    chains = [np.exp(counts @ np.log(author_word(fit.chain(i))).T) for i in range(3)]
    pooled = np.sum(chains, axis=0)
    np.testing.assert_allclose(probabilities, pooled / pooled.sum(1, keepdims=True))
    np.testing.assert_allclose(probabilities[2], 0.2)
    reviewers = fit.suggest_reviewers(texts[0], method="model")
    assert reviewers.columns.tolist() == ["author", "perplexity", "assumed"]
    np.testing.assert_allclose(reviewers["perplexity"], np.sort((pooled[0] / 3) ** (-1 / 4)))


def test_an_authors_most_surprising_paper(fit):
    table = fit.surprising_papers("Cy")
    assert len(table) == 5
    assert table.loc[1, "id"] == "stray"
    exact = np.exp(-np.log(author_word(fit)[1, CORPUS[[16]].words]).mean())
    assert table.loc[1, "perplexity"] == pytest.approx(exact)


def test_reviewers_leave_out_the_authors_and_their_coauthors(fit):
    text = "plum pear apple"
    assert set(fit.suggest_reviewers(text, n=3)["author"]) == {"Ann", "Al", "Flo"}
    assert fit.suggest_reviewers(text, "Ann")["author"].tolist() == ["Flo", "Cy"]
    assert set(fit.suggest_reviewers(paper(FRUIT, "Al"), "Cy; Zed")["author"]) == {"Flo", "Bo"}
    assert fit.suggest_reviewers(text, ["Ann", "Cy", "Flo"]).empty
    assert fit.suggest_reviewers(text, "ann")["author"].tolist() == ["Flo", "Cy"]


def test_new_authors_are_folded_in_and_saved(fit, tmp_path):
    new = jt.Corpus.from_tokens(
        [BIRDS * 8, (BIRDS + FRUIT) * 8, TOOLS], ids=list("xyz"), authors=["Zed", "Yu; Ann", None]
    )
    fit.add_authors(new).add_authors(paper(TOOLS * 8, "Xi")).save(tmp_path / "run.jaxtext")
    larger = jt.load(tmp_path / "run.jaxtext")
    assert larger.authors.tolist() == [*fit.authors, "Zed", "Yu", "Xi"]
    np.testing.assert_allclose(author_word(larger)[:5], author_word(fit))
    on_birds = author_word(larger)[:, np.isin(fit.vocabulary, BIRDS)].sum(1)
    assert on_birds[5] > 0.98
    assert on_birds[6] > 0.7
    assert larger.similar_authors("Xi", 1)["author"].item() == "Bo"
    assert larger.surprising_papers("Yu")["id"].tolist() == ["y"]
    assert "Ann" not in larger.suggest_reviewers("plum", "Yu")["author"].tolist()
    assert jt.perplexity(larger, paper(BIRDS, "Zed"), method="authors").value < 6.5
    assert len(larger.resume(2).authors) == 8
    jt.write_report(larger, tmp_path / "report.html")
    if hasattr(fit, "author_topic"):
        main = larger.author_topics("Zed", 1)
        assert main.index.item() == topic_of("wren")
        assert 0.9 < main["low"].item() < main["high"].item() <= 1
    with pytest.raises(ValueError, match="already knows"):
        larger.add_authors(new)


def test_perplexity_given_the_authors_is_the_formula_on_the_slides(fit):
    words = ["plum", "saw", "saw", "wren"]
    columns = [CORPUS.vocabulary.index(word) for word in words]
    draws = [fit.model._program_statistics(CORPUS, d)["author_word"] for d in fit._pooled_draws()]
    assert len(draws) > fit.num_chains
    exact = np.mean([draw[[2, 0]].mean(0)[columns].prod() for draw in draws]) ** (-1 / 4)
    found = jt.perplexity(fit, paper(words, "Ann; Bo"), method="authors")
    assert (found.value, found.num_scored) == (pytest.approx(exact), 4)


def test_an_unknown_author_has_the_prior_mean(fit):
    words, best = ["plum", "pear", "saw"], fit.chain(fit.best_chain)
    columns = [CORPUS.vocabulary.index(word) for word in words]
    prior = fit.topic_word.mean(0) if hasattr(fit, "topic_word") else np.full(18, 1 / 18)
    mixed = (author_word(fit)[2] + prior) / 2
    for authors, expected in ("Zed", prior), (None, prior), ("Ann; Zed", mixed):
        found = jt.perplexity(best, paper(words, authors), words_seen=0)
        assert found.log_likelihood == pytest.approx(np.log(expected[columns]).sum())


def test_seen_words_make_up_for_a_misleading_byline(fit):
    scores = [
        jt.perplexity(fit, paper(BIRDS * 40, "Flo"), words_seen=seen).value
        for seen in (0, 6, 60, 180)
    ]
    assert scores == sorted(scores, reverse=True)
    assert scores[-1] == pytest.approx(6 * (180 + 60) / 180, rel=0.02)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_bylines_as_users_write_them_give_one_fit(model):
    spellings = {
        "Ann; Bo": ["Ann", "Bo", "Ann"],
        "Ann; Al": "['Ann', 'Al']",
        "Bo": ["Bo", "Bo"],
        "Cy": "Lee, Cy",
        None: np.nan,
    }
    corpus = CORPUS.replace(authors=[spellings.get(row[1], row[1]) for row in PAPERS])
    fit = model.fit(corpus, num_chains=3, num_sweeps=200)
    assert fit.authors.tolist() == ["Bo", "Lee, Cy", "Ann", "Al", "Flo"]
    np.testing.assert_array_equal(author_word(fit), author_word(fitted(model._name)))
    assert fit.who_wrote("wren", "Lee, Cy").columns.tolist() == ["word", "author", "Lee, Cy"]
    with pytest.raises(ValueError, match="needs authors"):
        model.fit(CORPUS.replace(authors=[[]] * len(CORPUS)))


@pytest.mark.slow
def test_with_a_distinct_author_for_each_document_author_topic_is_lda():
    """The samplers' tests compare the posteriors; here, the same state gives the same results."""
    corpus = CORPUS[[0, 4, 8, 12]].replace(authors=list("ABCD"))
    fit = jt.AuthorTopic(3, alpha=0.5, beta=2).fit(corpus, num_chains=1, num_sweeps=20)
    lda = jt.LDA(3, alpha=0.5, beta=2)._result(corpus, fit._run)
    np.testing.assert_allclose(fit.author_topic, lda.doc_topic, rtol=1e-5)
    new = jt.Corpus.from_tokens([FRUIT + BIRDS, ["saw"], []], authors=list("XYZ"))
    np.testing.assert_allclose(fit.transform(new), lda.transform(new))
    for over in "means", "draws":
        ours, ldas = (jt.perplexity(each, new, over=over).value for each in (fit, lda))
        assert ours == pytest.approx(ldas)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
@pytest.mark.slow
def test_a_paper_by_500_authors_pads_no_other(model):
    crowd = jt.Corpus.from_texts(["plum saw"], authors=[["Ann", *(f"A{n}" for n in range(499))]])

    def cells(corpus):
        data = model._prepare(corpus, model._plan(corpus, Options(num_lanes=4)))[1]
        return sum(np.size(leaf) for leaf in jax.tree.leaves(data))

    corpus = CORPUS[[0, 8]]._concatenate(crowd)
    many = CORPUS[np.tile(np.arange(17), 20)]
    assert cells(many._concatenate(crowd)) - cells(many) < 30 * 500
    fit = model.fit(corpus, num_chains=1, num_sweeps=10)
    np.testing.assert_allclose(author_word(fit).sum(1), np.ones(501))
    table = fit.who_wrote(corpus[[2]])
    np.testing.assert_allclose(table.iloc[:, 2:].sum(axis=1), 1)
    assert table.shape == (2, 502)
    assert np.isfinite(jt.perplexity(fit, crowd).value)


def test_mistakes_are_named(fit, topics):
    for ask, message in [
        (lambda: fit.similar_authors("Anne"), "did you mean 'Ann'"),
        (lambda: fit.surprising_papers("Zed"), "see fit.authors"),
        (lambda: fit.who_wrote("plum"), "needs authors"),
        (lambda: fit.who_wrote(CORPUS), "one document"),
        (lambda: fit.suggest_reviewers("zebra"), "No word"),
        (lambda: fit.likely_authors("plum", 0), "n must be"),
        (lambda: fit.likely_authors("plum", method="topics"), "method must be"),
        (lambda: fit.add_authors(paper(["zebra"], "Zed")), "No word"),
        (lambda: jt.perplexity(fit, ["plum pear"], method="authors"), "needs authors"),
        (lambda: topics.topic_authors(3), "topic must be at most 2"),
        (lambda: topics.author_topics("Ann", level=90), "level must"),
    ]:
        with pytest.raises(ValueError, match=message):
            ask()
