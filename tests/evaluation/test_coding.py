"""Samples for coding, the filled sheets as people give them back, and effects on their codes."""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import jaxtext as jt
from jaxtext.cli.app import main
from tests.report import planted, staged

pytestmark = pytest.mark.xdist_group("planted")


def study(seed, size=1500, poor=False):
    """Three codes, of which the first is commoner by 0.3 where x is 1, in clusters of three."""
    rng = np.random.default_rng(seed)
    x = rng.integers(2, size=size // 3)
    codes = np.where(rng.random(len(x)) < 0.2 + 0.3 * x, 0, rng.integers(1, 3, len(x))).repeat(3)
    mixtures = rng.dirichlet([1, 1, 1], size) + 2 * np.eye(3)[codes]
    covariates = {"x": x.repeat(3), "speaker": np.arange(size) // 3, "w": rng.uniform(1, 3, size)}
    corpus = jt.Corpus(np.zeros(size, int), np.arange(size + 1), ["word"], texts=["A text."] * size)
    mixtures = rng.permutation(mixtures) if poor else mixtures
    return staged.with_topics(
        planted.fit(), np.ones((3, 1)), mixtures, corpus.replace(covariates=covariates)
    ), codes


def filled(fit, codes, n=200, seed=0):
    sheet = jt.coding_sample(fit, n, seed=seed)
    return sheet.assign(code=np.array(["Economy", "Health", "Crime"])[codes[sheet["id"]]])


def test_with_every_document_coded_it_is_least_squares_on_the_codes():
    fit, codes = study(0, 300)
    table = jt.coded_effects(fit, filled(fit, codes, 300), "x", weights="w").set_index("code")
    data = fit.corpus.covariates
    theirs = sm.WLS(1.0 * (codes == 0), sm.add_constant(data["x"]), data["w"])
    theirs = theirs.fit(cov_type="cluster", cov_kwds={"groups": data["speaker"]})
    assert table.loc["Economy", "estimate"] == pytest.approx(theirs.params["x"])
    assert table.loc["Economy", "stderr"] == pytest.approx(theirs.bse["x"], rel=0.05)
    assert table.loc["Economy", ["term", "topic", "clusters"]].tolist() == [
        "x",
        0,
        "100 by speaker",
    ]


def test_intervals_hold_with_good_and_poor_topics_and_good_ones_narrow_them():
    widths, size = {}, 60
    for poor in False, True:
        rows = []
        for seed in range(size):
            fit, codes = study(seed, 900, poor)
            rows.append(jt.coded_effects(fit, filled(fit, codes, 100, seed), "x").iloc[1])
        table = pd.DataFrame(rows)
        assert abs(table["estimate"].mean() - 0.3) < 4 * table["estimate"].sem()
        assert ((table["low"] < 0.3) & (table["high"] > 0.3)).mean() > 0.9 - 3 * (
            0.09 / size
        ) ** 0.5
        widths[poor] = table["stderr"].mean()
    assert widths[False] < 0.7 * widths[True]


@functools.cache
def example():
    fit, codes = study(1, 600)
    return fit, filled(fit, codes)


def test_the_sheet_shows_nothing_of_the_model():
    fit, sheet = example()
    assert list(jt.coding_sample(fit)) == ["id", "text", "probability"]
    assert set(sheet["probability"]) == {1 / 3}
    pd.testing.assert_frame_equal(
        jt.coding_sample(study(2, 600)[0], 200), sheet.drop(columns="code")
    )
    assert (jt.code_matches(fit, sheet).idxmax(axis=1) == ["topic_2", "topic_0", "topic_1"]).all()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_sheet_as_a_spreadsheet_saves_it_gives_the_same(suffix, tmp_path):
    fit, sheet = example()
    messy = (
        sheet.sort_values("code")
        .set_axis(["ID", "Text", "Probability", "Code "], axis=1)
        .assign(notes="")
    )
    messy.iloc[::9, 3] = messy.iloc[::9, 3].str.lower() + " "
    path = tmp_path / f"sheet{suffix}"
    if suffix == ".csv":
        path.write_text(
            "Our codes;;;;\n\n" + messy.to_csv(index=False, sep=";", decimal=",") + ";;;;\n",
            "cp1252",
        )
    else:
        messy.to_excel(path, index=False, startrow=2)
    pd.testing.assert_frame_equal(
        jt.coded_effects(fit, path, "x"), jt.coded_effects(fit, sheet, "x")
    )


def test_blank_misspelt_and_unknown_rows_are_named():
    fit, sheet = example()
    first = sheet["id"][0]

    def changed(column, value):
        own = sheet.astype(object)
        own.loc[0, column] = value
        return jt.coded_effects(fit, own, "x")

    with pytest.warns(UserWarning, match=f"1 rows have no code.*{first}"):
        assert changed("code", None)["coded"].sum() == 199
    with pytest.warns(UserWarning, match=f"'Helth', given to '?{first}'?, may be 'Health'"):
        changed("code", "Helth")
    assert changed("code", "Health; Crime")["coded"].sum() == 201
    for column, value, message in [
        ("id", "x9", "no documents with the ids 'x9'"),
        ("id", sheet["id"][1], "several rows"),
        ("probability", "", "probabilities of"),
    ]:
        with pytest.raises(ValueError, match=message):
            changed(column, value)
    with pytest.raises(ValueError, match="named id, probability and code"):
        jt.coded_effects(fit, sheet.drop(columns="code"), "x")
    with pytest.raises(ValueError, match="too few"):
        jt.coded_effects(fit, sheet[:8], "x")


def test_the_commands_go_from_a_run_to_effects(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    corpus = planted.corpus()
    ids = [f"={row}é" if row % 2 else f"00{row}" for row in range(60)]
    replace(planted.fit(), corpus=corpus.replace(ids=ids)).save("run.jaxtext")

    def run(words):
        with pytest.raises(SystemExit, match="0"):
            main(words.split())

    run("coding-sample run.jaxtext --count 40 --out sheet.csv")
    assert (
        (tmp_path / "sheet.csv").read_bytes().startswith(b"\xef\xbb\xbfid,text,probability,code\n")
    )
    sheet = pd.read_csv("sheet.csv", dtype=str)
    sheet["id"] = sheet["id"].str.removeprefix("00")
    sheet["code"] = [corpus.labels[int(own.strip("'=é"))] for own in sheet["id"]]
    sheet.to_csv("sheet.csv", index=False)
    run("coded-effects run.jaxtext sheet.csv time --cluster none --matches matches.csv")
    fruit = next(row for row in capsys.readouterr().out.splitlines() if row.startswith("fruit"))
    assert float(fruit.split()[3]) > 0
    assert pd.read_csv("matches.csv", index_col="code").max(axis=1).min() > 0.9
