import functools
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import jaxtext as jt
from experiments.topics import studies
from jaxtext.analysis import study
from jaxtext.analysis.curation import Curation
from jaxtext.analysis.effects import effects
from jaxtext.analysis.topics import Topics
from jaxtext.cli.app import main

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("effects"),
]
SIZE = 120
THEMES = np.array(
    [[f"{theme}{letter}" for letter in "abcde"] for theme in ("fruit", "tool", "bird")]
)


@functools.cache
def planted():
    """A fit whose topics share no word, with each document's true shares. Right's are shorter."""
    rng = np.random.default_rng(0)
    right, year = np.arange(SIZE) % 2, rng.integers(2000, 2020, SIZE)
    documents, shares = [], []
    for is_right, age in zip(right, year - 2000, strict=True):
        themes = rng.choice(
            3, 40 - 32 * is_right, p=rng.dirichlet([0.2 + is_right, 0.1 + age / 20, 0.3])
        )
        words = THEMES[themes, rng.integers(5, size=len(themes))]
        documents.append([("<b>" if is_right else "left") if w == "fruita" else w for w in words])
        shares.append(np.bincount(themes, minlength=3) / len(themes))
    covariates = {"party": np.where(right, "Right", "Left"), "year": year}
    corpus = jt.Corpus.from_tokens(documents, covariates=covariates)
    fit = jt.LDA(3, alpha=0.5).fit(corpus, num_sweeps=150)
    order = [fit.topic_word[:, corpus.vocabulary.index(theme[1])].argmax() for theme in THEMES]
    names = dict(zip(order, ["Fruit", "Tools", "Birds"], strict=True))
    return fit.rename(names), np.array(shares)[:, np.argsort(order)]


def least_squares(fit, shares, rows=slice(None)):
    frame = fit.corpus.covariates
    matrix = np.c_[np.ones(SIZE), frame.party == "Right", frame.year]
    return np.linalg.lstsq(matrix[rows], shares[rows])[0][1:].T.ravel()


def test_estimates_are_those_of_the_true_shares_whatever_the_prior():
    fit, shares = planted()
    table = fit.effects("party + year")
    assert list(table)[:6] == ["topic", "name", "term", "estimate", "low", "high"]
    assert table.term.tolist() == ["party[Right]", "year"] * 3
    wanted = least_squares(fit, shares)
    np.testing.assert_allclose(table.estimate, wanted, atol=0.01)
    assert np.abs(least_squares(fit, fit.doc_topic) - wanted).max() > 0.02
    assert table.query("name == 'Fruit'").low.iloc[0] > 0
    pd.testing.assert_frame_equal(fit.effects(), table)
    assert (fit.effects(level=0.99).low < table.low).all()
    early = fit.effects(subset=np.arange(SIZE) < 60).estimate
    np.testing.assert_allclose(early, least_squares(fit, shares, slice(60)), atol=0.015)


def test_shares_over_a_covariate_differ_by_its_effect():
    fit, _ = planted()
    table = fit.effects().set_index(["term", "topic"]).estimate
    for name, term in ("party", "party[Right]"), ("year", "year"):
        curve = fit.effects(over=name).pivot(index=name, columns="topic", values="estimate")
        np.testing.assert_allclose(curve.iloc[-1] - curve.iloc[-2], table[term], atol=1e-9)
        np.testing.assert_allclose(curve.sum(axis=1), 1, atol=1e-6)
    days = {"day": pd.date_range("2020", periods=SIZE)}
    assert fit.effects("bs(day)", over="day", covariates=days).day.max() == days["day"][-1]


def test_merged_and_dropped_topics_have_the_effects_of_their_tokens():
    fit, shares = planted()
    merged = fit.merge(["Fruit", "Tools"], name="Both").effects().query("name == 'Both'")
    np.testing.assert_allclose(
        merged.estimate, -fit.effects().query("name == 'Birds'").estimate, atol=1e-4
    )
    rest = np.delete(shares, fit.topic_names.index("Birds"), axis=1)
    left = rest.sum(1) > 0
    with pytest.warns(UserWarning, match=f"{(~left).sum()} of the 120 documents have no words"):
        table = fit.drop("Birds").effects()
    wanted = least_squares(fit, rest / rest.sum(1, keepdims=True).clip(1e-9), left)
    np.testing.assert_allclose(table.estimate, wanted, atol=0.02)


def contrast(chains, group):
    """The effect of a group on shares that are given for each chain."""
    corpus = jt.Corpus.from_tokens([["a"]] * len(group), covariates={"x": group})
    topics = Topics(
        corpus=corpus,
        chains=dict(enumerate(chains)),
        curation=Curation.plain(0, chains[0].shape[1]),
    )
    with mock.patch.object(study, "unbiased_shares", lambda _, c: (chains[c], 0 * chains[0])):
        return effects(topics, "x")


@pytest.mark.parametrize(("second", "concentration"), [(200, (2, 30)), (25, (1, 1))])
def test_intervals_cover_with_unequal_spread_and_with_small_groups(second, concentration):
    rng, group = np.random.default_rng(1), np.arange(1000) < second
    strength = np.where(group, *concentration)[:, None]
    table = contrast([rng.beta(0.05 * strength, 0.95 * strength, (1000, 2000))], group)
    assert 0.86 < ((table.low < 0) & (table.high > 0)).mean() < 0.95
    assert ((table.p_value < 0.1) == (table.low * table.high > 0)).all()
    np.testing.assert_allclose(table.q_value, multipletests(table.p_value, method="fdr_bh")[1])


def test_a_chain_that_finds_less_widens_an_interval_and_a_missing_topic_is_flagged():
    group = np.arange(100) % 2 == 1
    shares = np.random.default_rng(2).uniform(0.4, 0.41, (100, 2)) + 0.1 * group[:, None]
    shift = 0.2 * group[:, None]
    alone = contrast([shares], group)
    assert (alone.low > 0.09).all() and (alone.doubt == "not checked by a repeat run").all()
    both = contrast([shares, (shares - shift) * [1, np.nan]], group)
    assert both.doubt.tolist() == [
        "repeat runs disagree on its size",
        "only 1 of 2 repeat runs found this topic",
    ]
    assert both.low[0] < -0.1 and both.low[1] == alone.low[1]
    assert contrast([shares, shares + shift], group).low.equals(alone.low)


def test_short_documents_do_not_shrink_an_effect():
    corpus, topic_word, truth = studies.known_effect(12, True, True, seed=0, scale=5)
    fit = jt.LDA(studies.NUM_TOPICS).fit(corpus, num_chains=1)
    truth, party = truth[studies.counterparts(fit, topic_word)], corpus.covariates["party"] == 1
    table, plain = fit.effects(), fit.doc_topic[party].mean(0) - fit.doc_topic[~party].mean(0)
    # The errors of shares that sum to 1 go together, and their sum is a bound for any such case.
    error = table.stderr @ np.abs(truth) / (truth @ truth)
    assert abs(table.estimate @ truth / (truth @ truth) - 1) < 2 * error
    # From the same documents, so their noise cancels.
    assert plain @ truth < 0.8 * (table.estimate @ truth)


def test_documents_that_only_grow_longer_give_no_trend():
    years = np.arange(2000) % 21
    corpus = studies.of_lengths(5 + 4 * years, seed=0).replace(time=years)
    fit = jt.LDA(studies.NUM_TOPICS, learn_priors=False).fit(corpus, num_chains=1)
    assert stats.linregress(years[:, None], fit.doc_topic, axis=0).pvalue.min() < 1e-3
    assert set(fit.trends()["trend"]) == {"flat"}


def test_main_effects_are_at_a_value_that_occurs_and_each_group_has_its_curve():
    fit, _ = planted()
    table, median = fit.effects("party * year"), np.sort(fit.corpus.covariates.year)[59]
    assert f"Main effects are at year = {median}." in table.attrs["note"]
    curves = fit.effects("party * year", over="year", by="party")
    there = curves[curves.year == median].pivot(index="topic", columns="party", values="estimate")
    main = table[table.term == "party[Right]"].estimate
    np.testing.assert_allclose(there.Right - there.Left, main, atol=1e-9)
    gaps = fit.effects("party * year", compare="party", over="year")
    np.testing.assert_allclose(gaps[gaps.year == median].estimate, main, atol=1e-9)
    early = (fit.corpus.covariates.party == "Left") | (fit.corpus.covariates.year < 2010)
    curves = fit.effects("party * year", over="year", by="party", subset=early)
    assert curves.doubt.str.contains("beyond").equals(
        (curves.party == "Right") & (curves.year >= 2010)
    )


def test_any_two_levels_can_be_compared():
    fit, side = planted()[0], {"side": list("abc") * 40}
    wanted = fit.effects("C(side, reference='b') + year", covariates=side).query(
        "term == 'side[c]'"
    )
    every = fit.effects("side + year", compare="side", covariates=side)
    assert every.term[:3].tolist() == [
        "side[b] - side[a]",
        "side[c] - side[a]",
        "side[c] - side[b]",
    ]
    one = fit.effects("side + year", compare=("side", "C", "b"), covariates=side)
    for table in one, every[2::3]:
        np.testing.assert_allclose(table[["estimate", "stderr"]], wanted[["estimate", "stderr"]])
    with pytest.raises(ValueError, match="has no level 'd'"):
        fit.effects("side", compare=("side", "a", "d"), covariates=side)


def test_weights_count_as_repeats_do_and_stay_out_of_the_usual_formula():
    fit, shares = planted()
    weights = np.random.default_rng(0).integers(4, size=SIZE)
    table = fit.effects(weights="w", covariates={"w": weights})
    np.testing.assert_allclose(
        table.estimate, least_squares(fit, shares, np.arange(SIZE).repeat(weights)), atol=0.015
    )
    pd.testing.assert_frame_equal(fit.effects(weights=1e9 * weights), table)
    with pytest.raises(ValueError, match="weights must be numbers of 0 or more"):
        fit.effects(weights=weights - 1)


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e12, 1e150])
def test_a_covariates_scale_and_name_do_not_matter(scale):
    fit, _ = planted()
    columns = {
        "class": fit.corpus.covariates.party,
        "age~group": scale * fit.corpus.covariates.year,
    }
    table = fit.effects("class * `age~group`", covariates=columns)
    np.testing.assert_allclose(table.p_value, fit.effects("party * year").p_value, rtol=1e-5)


def test_a_time_column_keeps_its_name_in_formulas_files_and_saved_runs(tmp_path):
    frame = planted()[0].corpus.covariates.assign(text="fruitb toolb birdb", held=range(SIZE))
    corpus = jt.Corpus.from_dataframe(frame, "text", time="held", covariates="party")
    jt.LDA(2).fit(corpus, num_sweeps=4).save(tmp_path / "a")
    fit = jt.load(tmp_path / "a")
    assert set(fit.effects("held").term) == {"held"} and "held" in fit.effects("time", over="held")
    jt.write_tables(fit, tmp_path)
    saved = pd.read_csv(tmp_path / "documents.csv")
    assert (
        saved[["held", "party"]].to_numpy().tolist() == frame[["held", "party"]].to_numpy().tolist()
    )


def test_a_plot_draws_splines_as_curves_and_says_what_it_leaves_out():
    fit, _ = planted()
    ax = jt.plot_effects(fit, "party * s(year, df=3)", topics=["Tools"])
    assert [line.get_label()[-4:] for line in ax.lines] == ["Left", "ight"]
    assert ax.get_title("left") == ""
    ax = jt.plot_effects(fit, "C(year)")
    assert ax.get_title("left").startswith("2 of 3 topics")
    plt.close("all")


def test_groups_prefer_their_own_words_within_the_topic_only():
    fit, _ = planted()
    table = fit.group_words(["Fruit", "Tools"], by="party", n=2)
    firsts = table.query("name == 'Fruit' and rank == 1")
    assert dict(zip(firsts.group, firsts.word, strict=True)) == {"Left": "left", "Right": "<b>"}
    assert firsts.score.min() > 3 > table.query("name == 'Tools'").score.max()


def test_bad_arguments_are_named():
    fit, _ = planted()
    for arguments, message in [
        ({"formula": "parti"}, "no covariate 'parti'"),
        ({"formula": "party", "over": "year"}, "no covariate 'year': add it"),
        ({"level": 90}, "level must lie"),
        ({"subset": [1, 2]}, "subset must be True or False"),
        ({"covariates": {"Year": [None, *range(119)]}}, "'Year' has gaps in 1 of 120"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit.effects(**arguments)


def test_the_plots_draw_the_table():
    fit, _ = planted()
    ax = jt.plot_effects(fit, "party", topics=["Tools", "Fruit"])
    table = fit.effects("party").set_index("name").loc[["Tools", "Fruit"]]
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(ends, table[["low", "high"]])
    assert "Tools" in ax.get_yticklabels()[0].get_text()
    ax = jt.plot_effects(fit, "bs(year)", over="year", topics=["Tools"])
    curve = fit.effects("bs(year)", over="year").query("name == 'Tools'")
    np.testing.assert_allclose(ax.lines[0].get_xydata(), curve[["year", "estimate"]])
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == curve.high.max()
    plt.close("all")


def test_effects_reach_the_command_line_the_tables_and_the_report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fit, _ = planted()
    fit.save("run")
    for command in [
        "effects run party --topic Fruit --plot party.svg",
        "effects run --words-by party --out words.csv",
        "tables run folder",
        "report run --effects party",
    ]:
        with pytest.raises(SystemExit, match="0"):
            main(command.split())
    _, row = capsys.readouterr().out.splitlines()
    assert row.split()[1:3] == ["Fruit", "party[Right]"]
    np.testing.assert_allclose(pd.read_csv("folder/effects.csv").low, fit.effects().low)
    assert "left" in {*pd.read_csv("words.csv").word} & {
        *pd.read_csv("folder/group_words.csv").word
    }
    section = (tmp_path / "run.html").read_text().split('id="effects"')[1].split('id="settings"')[0]
    assert "party[Right]" in section and "&lt;b&gt;" in section and "<b>" not in section
    plt.close("all")


def test_the_command_line_reads_covariates_and_lemmas_and_spares_the_report(tmp_path, capsys):
    rows = [f"{row % 2 or ''},{row},{'mice' if row % 2 else 'geese'} n{row}" for row in range(12)]
    (tmp_path / "a.csv").write_text("\n".join(["holes,age,text", *rows]))
    options = f"--covariates holes,age --lemmas --topics 2 --sweeps 4 --out {tmp_path}/run"
    with pytest.raises(SystemExit, match="0"):
        main(f"fit {tmp_path}/a.csv {options} --report {tmp_path}/a.html".split())
    corpus = jt.load(tmp_path / "run").corpus
    assert (list(corpus.covariates), corpus.vocabulary[:2]) == (
        ["holes", "age"],
        ("goose", "mouse"),
    )
    assert (
        "give a formula with --effects. The covariate 'holes' has gaps" in capsys.readouterr().err
    )


@pytest.mark.slow
@pytest.mark.parametrize("model", [jt.AuthorTopic(3), jt.HLDA(depth=2, width=4)])
def test_other_models_have_effects(model):
    fit = model.fit(
        planted()[0].corpus.replace(authors=["Ann", "Bo"] * 60), num_sweeps=60, num_chains=2
    )
    table = fit.effects("party")
    assert (table.low > 0).any() and abs(table.estimate.sum()) < 1e-5
    assert "<b>" in set(fit.group_words(range(len(fit.topic_word)), "party").word)
