import numpy as np
import pandas as pd
import pytest
import typer
from scipy import special

import jaxtext as jt
from jaxtext.cli.errors import errors
from jaxtext.error_rates.text import learning_curve, validation
from jaxtext.error_rates.text.predictive import fit_word_prior


def simulated(size, burstiness=None, num_classes=2, beta=6.0, length=40, seed=0):
    """Multinomial classes, or with each document's own probabilities drawn round its class's."""
    rng = np.random.default_rng(seed)
    phi = rng.dirichlet(np.full(200, beta), num_classes).repeat(size, 0)
    if burstiness:
        phi = np.array([rng.dirichlet(row / burstiness) for row in phi])
    labels = np.repeat(list("abcdef"[:num_classes]), size)
    return jt.Corpus.from_counts(rng.multinomial(length, phi), labels=labels)


def refitted(corpus, train, shown):
    """Log probabilities from a real fit, whose vocabulary is that of its training documents."""
    fit = jt.NaiveBayes(0.3).fit(
        jt.Corpus.from_counts(corpus[train].counts(), labels=corpus[train].labels, min_count=1)
    )
    return fit.predict_log_proba(jt.Corpus.from_counts(shown)) - np.log(fit.class_prior)


def test_cross_validation_equals_refitting():
    corpus = simulated(4, num_classes=3, length=25)
    _, data, _ = validation.singly_labelled(corpus)
    rng = np.random.default_rng(0)
    cut = data.cut(10, rng)
    assert (cut.sum(1) == 10).all()
    assert (cut.data <= data.counts.data).all()
    shown = np.zeros((12, 200))
    shown[:, data.words] = cut.toarray()
    expected = [refitted(corpus, np.arange(12) != d, shown[[d]])[0] for d in range(12)]
    scores = validation.leave_one_out_scores(data, 0.3, cut)
    np.testing.assert_allclose(special.softmax(scores, 1), special.softmax(expected, 1))

    chosen = data.draw(np.array([1, 3, 2]), rng)
    assert list(np.bincount(data.labels[chosen])) == [1, 3, 2]
    scores, expected = (
        validation.subset_scores(data, chosen, 0.3),
        refitted(corpus, chosen, corpus.counts()),
    )
    np.testing.assert_allclose(special.softmax(scores, 1), special.softmax(expected, 1))


def test_plan_is_consistent_with_its_curve():
    plan = jt.plan_labels(simulated(48), target_error=0.1)
    curve = plan.curve
    assert list(curve.index) == [6, 12, 24, 48, 96, 192, 384, 768, 1536]
    assert curve.loc[48, "measured"] == plan.measured_error < curve.loc[6, "measured"]
    ahead = curve.loc[48:]
    assert ahead["forecast"].is_monotonic_decreasing
    assert ((ahead["lower"] < ahead["forecast"]) & (ahead["forecast"] < ahead["upper"])).all()
    needed = plan.documents_per_class
    before, at = plan.forecast([needed - 1, needed])["forecast"]
    assert at <= 0.1 < before
    assert 48 <= plan.documents_interval[0] < needed
    assert f"{plan.measured_error:.1%}" in repr(plan)


def test_more_classes_and_longer_documents_flatten_the_forecast():
    pilot = learning_curve.Pilot(np.full(4, 0.1), 100, 50, 0.5, 100)
    others = pilot._replace(documents=300), pilot._replace(length=200)
    base, *flatter = (learning_curve.forecast(p, np.array([25, 400]))[0] for p in (pilot, *others))
    assert all(late / early > 1.1 * base[1] / base[0] for early, late in flatter)


def test_labels_without_signal_reach_no_target():
    corpus = simulated(100, beta=1e6)
    plan = jt.plan_labels(corpus, target_error=0.2)
    assert plan.documents_per_class is None
    assert "may never" in repr(plan)


def test_pilot_without_mistakes_forecasts_more_than_zero():
    plan = jt.plan_labels(simulated(20, beta=0.05))
    assert plan.measured_error == 0
    assert plan.documents_per_class == 20
    assert (plan.forecast(400) > 0).all(axis=None)


def test_a_stray_label_is_pointed_out():
    corpus = simulated(10)
    assert "['typo']" in repr(jt.plan_labels(corpus.replace(labels=["typo", *corpus.labels[1:]])))


def test_confusions_and_lengths():
    corpus = simulated(40, num_classes=3, beta=1.0)
    labels = [*corpus.labels[:80], *["c", "half"] * 19, None, ["a", "b"]]
    plan = jt.plan_labels(corpus.replace(labels=labels))
    assert plan.left_out == 2
    worst = plan.confusions.iloc[0]
    assert (worst["first"], worst["second"], worst["documents"]) == ("c", "half", 38)
    assert worst["error"] > 0.3 > plan.confusions["error"][1]
    assert list(plan.by_length.index) == [1, 2, 5, 10, 20]
    assert plan.by_length["measured"][1] > plan.by_length["measured"][20]
    assert len(jt.plot_error_by_length(plan).lines) == 2
    measured = jt.plot_learning_curve(plan).lines[0].get_ydata()
    np.testing.assert_array_equal(measured, plan.curve["measured"])


@pytest.mark.slow
def test_forecast_on_unseen_newsgroups(shared_data):
    from experiments.classical import news

    corpus, _ = news.read(shared_data, "20 Newsgroups", keep_texts=False, min_count=1)
    labels, rng, ratios = np.array(corpus.labels), np.random.default_rng(0), []
    for pair in [
        ("alt.atheism", "soc.religion.christian"),
        ("comp.sys.ibm.pc.hardware", "comp.sys.mac.hardware"),
        ("rec.sport.baseball", "rec.sport.hockey"),
        ("sci.electronics", "sci.space"),
        ("sci.electronics", "misc.forsale"),
    ]:
        rows = np.stack([rng.permutation(np.flatnonzero(labels == c))[:790] for c in pair], 1)
        test = corpus[rows[400:].ravel()]
        fit = jt.NaiveBayes().fit(corpus[rows[:400].ravel()])
        truth = np.mean(fit.predict(test) != np.array(test.labels))
        for pilot in rows[:200].reshape(4, 100):
            ratios.append(jt.plan_labels(corpus[pilot]).forecast(400)["forecast"].item() / truth)
    assert 1 / 1.5 < np.median(ratios) < 1.5


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (None, {}, "no labels"),
        (["a"] * 20, {}, "two or more classes"),
        (range(20), {}, "at least 4 documents a class"),
        (["a", "b"] * 10, {"target_error": 5}, "between 0 and 1"),
    ],
)
def test_mistakes_are_named(labels, options, message):
    with pytest.raises(ValueError, match=message):
        jt.plan_labels(simulated(10).replace(labels=labels), **options)


def test_class_of_empty_documents_is_named():
    corpus = jt.Corpus.from_texts(["cat"] * 5 + [""] * 5, labels=["a"] * 5 + ["b"] * 5)
    with pytest.raises(ValueError, match="'b' has no documents with words"):
        jt.plan_labels(corpus)


def test_predictive_check_passes_multinomials_and_fails_bursty_text():
    options = {"lengths": [1, 10, 40, 41], "num_draws": 100}
    fitting = jt.predictive_check(simulated(200), **options)
    assert fitting.table["p_value"][:3].between(0.02, 0.98).all()
    assert list(fitting.table["documents"]) == [400, 400, 400, 0]
    bursty = jt.predictive_check(simulated(200, burstiness=0.1), **options)
    # One token cannot repeat itself, so it cannot show the misfit.
    assert 0.02 < bursty.table["p_value"][1] < 0.98
    assert bursty.table["p_value"][40] == 0
    shown = jt.plot_predictive_check(bursty).lines[0].get_ydata()
    np.testing.assert_allclose(shown, bursty.table["observed"].dropna())


def test_replicates_err_at_the_bayes_rate():
    corpus = simulated(200, length=5000)
    table = jt.predictive_check(corpus, lengths=[3, 20], num_draws=100, beta=1.0).table
    exact = jt.bayes_error(jt.NaiveBayes(1.0).fit(corpus).class_word, [3, 20]).value
    for column in "observed", "replicated":
        assert (np.abs(table[column] - exact) < 4 * table[f"{column}_sd"] / 10).all()


def test_both_p_values_and_chosen_classes():
    corpus = simulated(20, num_classes=3, beta=0.02)
    check = jt.predictive_check(corpus, ["c", "a"], lengths=40, num_draws=10)
    assert list(check.classes) == ["a", "c"]
    assert list(check.table.loc[40, ["documents", "p_value", "strict_p_value"]]) == [40, 1, 0]
    with pytest.raises(ValueError, match="'z' has no documents"):
        jt.predictive_check(corpus, ["a", "z"])
    with pytest.raises(ValueError, match="No document has 99 tokens"):
        jt.predictive_check(corpus, lengths=99)


@pytest.mark.parametrize("tokens", [[50_000] * 2, [20_000, 200_000], [30_000] * 6])
def test_fitted_prior_recovers_the_true_total_from_a_few_close_classes(tokens):
    rng = np.random.default_rng(0)
    beta = rng.uniform(5, 35, 1000)
    counts = rng.multinomial(tokens, rng.dirichlet(beta, len(tokens)))
    # Each word gives a degree of freedom or more, so the standard error is at most about 7%.
    assert fit_word_prior(counts).sum() == pytest.approx(beta.sum(), rel=0.25)


def test_close_multinomials_get_a_middling_p_value():
    check = jt.predictive_check(simulated(50, beta=3.0), lengths=40, num_draws=100)
    assert 0.1 < check.table["p_value"].item() < 0.9


def test_fitted_prior_keeps_a_small_class_apart_from_a_large_one():
    rng = np.random.default_rng(0)
    phi = rng.dirichlet(30_000 / np.arange(1, 20_001) / 10, 2)
    counts = rng.multinomial([300_000, 10_000], phi)
    assert fit_word_prior(counts[:, counts.any(0)]).sum() < 300_000


def test_command_prints_the_plan_and_draws_it(tmp_path, capsys):
    corpus = simulated(20)
    texts = [" ".join(f"w{w}" for w in corpus[[d]].words) for d in range(len(corpus))]
    file, plot = tmp_path / "pilot.csv", tmp_path / "curves.svg"
    pd.DataFrame({"text": texts, "kind": corpus.labels}).to_csv(file, index=False)
    app = typer.Typer()
    app.command()(errors)
    app([str(file), "--labels", "kind", "--check", "--plot", str(plot)], standalone_mode=False)
    printed = capsys.readouterr().out
    plan = jt.plan_labels(jt.read_corpus(file, labels="kind"))
    assert f"Measured error: {plan.measured_error:.1%}" in printed
    assert all(part in printed for part in ("confusable", "multinomial", "forecast", "p_value"))
    assert "<svg" in plot.read_text()
