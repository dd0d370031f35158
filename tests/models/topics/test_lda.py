import dataclasses
import functools

import numpy as np
import pandas as pd
import pytest

import jaxtext as jt

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("lda"),
]

THEMES = [[f"{letter}{number}" for number in range(8)] for letter in "abcde"]


def planted(documents_per_theme, seed):
    """Documents of one theme each; themes share no word."""
    rng, themes = np.random.default_rng(seed), np.repeat(range(5), documents_per_theme)
    tokens = [rng.choice(THEMES[theme], 40, p=np.arange(8, 0, -1) / 36) for theme in themes]
    ids = [f"{'abcde'[theme]}-{row}" for row, theme in enumerate(themes)]
    return jt.Corpus.from_tokens(tokens, ids=ids, time=2000 + themes)


TRAIN, TEST = planted([6, 10, 12, 14, 18], seed=0), planted(4, seed=1)


@functools.cache
def fitted(num_topics):
    return jt.LDA(num_topics, beta=0.01).fit(TRAIN, num_chains=4, num_sweeps=200)


def theme_of(fit):
    return np.array(["abcde".index(word[0]) for word in fit.top_words(1)[1]])


def relabelled(run, chains, orders):
    """A run made of the given chains, in each of which topic k is the old topic order[k]."""
    axes = {"topic_word": 0, "doc_topic": 1, "topic_share": 0, "alpha": 0}

    def one(name, array, order):
        if name == "assignments":
            return np.argsort(order)[array].astype(array.dtype)
        return array.take(order, axes[name]) if name in axes else array

    def each(arrays):
        return {
            name: np.array([one(name, x[c], o) for c, o in zip(chains, orders, strict=True)])
            for name, x in arrays.items()
        }

    return dataclasses.replace(
        run,
        state=each(run.state),
        means=each(run.means),
        traces=each(run.traces),
        saved_draws=tuple(map(each, run.saved_draws)),
        scores=run.scores[chains],
    )


@pytest.mark.slow
def test_empty_rows_keep_their_place_and_get_the_prior_mean_and_a_flag():
    texts = ["cat dog", "the of", "", "fish", "cat dog dog"]
    corpus = jt.Corpus.from_texts(texts, ids=list("vwxyz"), min_count=2)
    fit = jt.LDA(2, learn_priors=True).fit(corpus, num_chains=1, num_sweeps=1)
    prior_mean = fit.alpha / fit.alpha.sum()
    assert abs(prior_mean[0] - 0.5) > 1e-3
    for table in fit.document_topics(), fit.document_topics(corpus), fit.document_topics(texts):
        assert table["tokens"].tolist() == [2, 0, 0, 0, 3]
        assert table["empty"].tolist() == [False, True, True, True, False]
        np.testing.assert_allclose(table[table["empty"]].filter(like="topic_"), [prior_mean] * 3)
    assert fit.document_topics().index.tolist() == list("vwxyz")
    assert set(fit.search("cat")["id"]) == set(fit.top_documents(0)["id"]) == {"v", "z"}
    assert fit.transform([]).shape == (0, 2)


def test_planted_topics_are_recovered_with_their_shares():
    fit = fitted(5)
    themes = theme_of(fit)
    for theme, words in zip(themes, fit.top_words(8).to_numpy(), strict=True):
        assert set(words) == set(THEMES[theme])
    np.testing.assert_allclose(
        fit.topic_share, np.array([6, 10, 12, 14, 18])[themes] / 60, atol=0.01
    )
    assert (themes[fit.doc_topic.argmax(1)] == TRAIN.time - 2000).all()
    assert (themes[fit.transform(TEST).argmax(1)] == TEST.time - 2000).all()
    assert np.mean(themes[fit.assignments[fit.best_chain]] == TRAIN.words // 8) > 0.99


@pytest.mark.parametrize("method", ["completion", "left-to-right"])
@pytest.mark.parametrize("over", ["means", "draws"])
def test_perplexity_improves_up_to_the_planted_number_from_the_unigrams(method, over):
    one, two, five = (jt.perplexity(fitted(k), TEST, method=method, over=over) for k in (1, 2, 5))
    assert one.value > two.value > five.value
    assert five.value < len(THEMES[0])
    unigram = (TRAIN.counts().sum(0) + 0.01) / (TRAIN.num_tokens + 0.01 * TRAIN.num_words)
    if method == "completion":
        one = jt.perplexity(fitted(1), TEST, over=over, words_seen=0)
    assert one.value == pytest.approx(np.exp(-np.log(unigram[TEST.words]).mean()), rel=1e-5)


def test_a_chain_scores_as_its_matrix_does_and_chains_pool_by_document():
    fit, document = fitted(2), TEST[[0]]
    chains = [fit.chain(number) for number in range(4)]
    scores = [jt.perplexity(chain, document).log_likelihood for chain in chains]
    pooled = np.logaddexp.reduce(scores) - np.log(4)
    assert jt.perplexity(fit, document).log_likelihood == pytest.approx(pooled)
    matrix = jt.perplexity(fit.topic_word, document, alpha=fit.alpha)
    assert matrix.log_likelihood == pytest.approx(scores[fit.best_chain])
    with pytest.raises(ValueError, match="leave them out"):
        jt.perplexity(fit, document, alpha=0.1)


@pytest.mark.parametrize("engine", ["numba", "jax"])
@pytest.mark.slow
def test_500_topics_for_20_tokens_under_tiny_priors_give_finite_rows(engine, tmp_path):
    corpus = jt.Corpus.from_tokens([list("abcdeabcde"), list("fghijfghij")])
    model = jt.LDA(500, alpha=1e-6, beta=1e-6)
    fit = model.fit(corpus, num_chains=1, num_sweeps=10, engine=engine)
    for rows in fit.topic_word, fit.doc_topic, fit.transform([["a", "j"], []]):
        assert (rows > 0).all()
        np.testing.assert_allclose(rows.sum(-1), 1)
    assert fit.topic_share.sum() == pytest.approx(1)
    assert np.isfinite(fit.traces()["log_joint"]).all()
    for method in "completion", "left-to-right":
        assert 1 < jt.perplexity(fit, corpus, method=method).value < np.inf
    if engine == "numba":  # Most topics are empty, which the page must survive.
        jt.write_report(fit, tmp_path / "report.html")
        assert '"total":500' in (tmp_path / "report.html").read_text("utf-8")


def test_the_rarest_topic_stays_topic_0_in_every_table_plot_and_export(tmp_path):
    found = fitted(5)
    run = relabelled(found._run, [found.best_chain], [np.argsort(found.topic_share)])
    dataclasses.replace(found, _run=run).save(tmp_path / "run.jaxtext")
    fit, word = jt.load(tmp_path / "run.jaxtext"), TRAIN.vocabulary.index("a0")
    tables = {path.stem: pd.read_csv(path) for path in jt.write_tables(fit, tmp_path)}
    bars = [label.get_text() for label in jt.plot_topics(fit).get_yticklabels()]
    estimates, exported = jt.to_datatree(fit)["estimates"], jt.to_pyldavis(fit)
    numbers = [
        fit.topic_word[:, word].argmax(),
        fit.assignments[0, 0],
        fit.transform(["a0 a1"]).argmax(),
        fit.document_topics().loc["a-0", "top_topic"],
        fit.topics()["share"].idxmin(),
        fit.topics_over_time().loc[2000].idxmax(),
        fit.trends().query("words.str.contains('a0')").index.item(),
        int(bars[-1].split(":")[0]),
        tables["words"].query("word == 'a0' and rank <= 8")["topic"].item(),
        tables["documents"]["top_topic"][0],
        estimates["topic_word"].sel(word="a0").idxmax("topic").item(),
        exported["topic_term_dists"][:, word].argmax() + exported["start_index"],
    ]
    assert numbers == [0] * len(numbers)
    assert not exported["sort_topics"]
    assert fit.top_documents(0, 6)["id"].str.startswith("a-").all()


def test_a_chain_copied_with_its_topics_permuted_aligns_exactly():
    found = fitted(5)
    run = relabelled(found._run, [found.best_chain] * 2, [np.arange(5), [2, 0, 3, 4, 1]])
    fit = dataclasses.replace(found, _run=run)
    for name in "topic_word", "doc_topic", "topic_share", "alpha":
        np.testing.assert_allclose(getattr(fit.chain(1), name), getattr(found, name), rtol=1e-12)
    np.testing.assert_array_equal(*fit.assignments)
    np.testing.assert_allclose(fit.chain(1).transform(TEST), found.transform(TEST))
    np.testing.assert_allclose(fit.topics()["stability"], 1, atol=1e-5)
    assert fit.topics()["chains"].tolist() == [2] * 5


def test_transform_is_repeatable_and_ignores_its_batch_and_unknown_words():
    fit = fitted(2)
    rng = np.random.default_rng(0)
    texts = [list(rng.choice(TRAIN.vocabulary, size)) for size in (1, 3, 10, 50, 0, 7)]
    # Topics that share their words leave the sampler something to be unsure of.
    means = fit._run.means | {"topic_word": fit._run.means["topic_word"] + 0.02}
    fit = dataclasses.replace(fit, _run=dataclasses.replace(fit._run, means=means))
    whole = fit.transform(texts)
    np.testing.assert_array_equal(fit.transform(texts[::-1])[::-1], whole)
    np.testing.assert_array_equal([fit.transform([text])[0] for text in texts], whole)
    shuffled = [["zebra", *text[::-1]] for text in texts]
    np.testing.assert_array_equal(fit.transform(jt.Corpus.from_tokens(shuffled)), whole)
    np.testing.assert_array_equal(fit.transform(" ".join(texts[2])), whole[[2]])


def test_search_and_associations_stay_within_a_theme():
    fit = fitted(5)
    assert set(fit.search("B7 zebra", 10)["id"]) == {i for i in TRAIN.ids if i[0] == "b"}
    found = fit.associations("c7", 7)
    assert set(found["word"]) == set(THEMES[2][:7])
    topic = fit.topic_word[list(theme_of(fit)).index(2)]
    np.testing.assert_allclose(found["probability"], np.sort(topic[16:23])[::-1], rtol=0.01)
    for ask in fit.search, fit.associations:
        with pytest.raises(ValueError, match="No word of 'zebra'"):
            ask("zebra")


def test_a_single_topic_has_no_trend():
    rng = np.random.default_rng(0)
    for _ in range(20):
        corpus = TRAIN.replace(time=rng.uniform(1990, 2020, len(TRAIN)))
        assert dataclasses.replace(fitted(1), corpus=corpus).trends()["trend"].item() == "flat"


def test_results_cannot_be_changed_in_place():
    for name in "topic_word", "doc_topic", "assignments":
        with pytest.raises(ValueError, match="read-only"):
            getattr(fitted(2), name)[0] = 0


@pytest.mark.parametrize(
    "settings",
    [
        *({"num_topics": value} for value in (0, -1, 2.5, "5", True, 10**9)),
        *({"alpha": value} for value in (0, -0.1, np.nan, np.inf, "auto", [0.1, 0.2])),
        {"beta": -1},
        {"beta": 1e-30},
        {"learn_priors": "yes"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))} must"):
        jt.LDA(**{"num_topics": 2} | settings)


@pytest.mark.parametrize(
    "options",
    [
        {"num_chains": 0},
        {"num_sweeps": 0},
        {"burn_in": -1},
        {"thin": 0},
        {"seed": -1},
        {"engine": "gpu"},
        {"kernel": "sparse"},
        {"num_lanes": 0},
    ],
    ids=str,
)
def test_a_bad_option_of_fit_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must"):
        jt.LDA(2).fit(TRAIN, **options)
