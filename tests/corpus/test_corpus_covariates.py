import pickle

import numpy as np
import pandas as pd
import pytest

import jaxtext as jt
from jaxtext import storage
from jaxtext.analysis.regression.design import Design

FRAME = pd.DataFrame(
    {
        "party": list("RDGRDGRDGRDD"),
        "year": np.arange(2000, 2012),
        "score": np.random.default_rng(0).uniform(1, 2, 12),
        "voted": [True, False] * 6,
        "day": pd.date_range("2020-01-01", periods=12, freq="100D"),
    }
)
TEXTS = [f"apple pear {letter * 3}" for letter in "abcdefghijkl"]


def corpus_of(frame=FRAME, **metadata):
    return jt.Corpus.from_texts(TEXTS[: len(frame)], covariates=frame, **metadata)


def same(corpus, frame):
    return corpus.covariates.to_dict("list") == frame.to_dict("list")


def test_every_constructor_keeps_the_columns():
    table = FRAME.assign(text=TEXTS).set_axis(range(50, 38, -1))
    assert same(corpus_of(), FRAME)
    assert same(jt.Corpus.from_tokens([["a"]] * 12, covariates=FRAME.to_dict("list")), FRAME)
    assert same(jt.Corpus.from_counts(np.eye(12), covariates=FRAME.party), FRAME[["party"]])
    assert same(jt.Corpus.from_dataframe(table, "text", covariates=list(FRAME)), FRAME)
    assert same(jt.Corpus.from_dataframe(table, "text", covariates="Year"), FRAME[["year"]])
    assert jt.Corpus.from_texts(TEXTS).covariates is None
    assert same(jt.Corpus.from_texts(TEXTS).replace(covariates=FRAME), FRAME)


def test_covariates_follow_their_rows_and_survive_files(tmp_path):
    corpus = corpus_of()
    held_out = corpus.split(0.3)[1]
    assert same(held_out, FRAME.iloc[list(held_out.ids)])
    storage.write(tmp_path / "corpus", corpus._to_record(), overwrite=False)
    assert same(jt.Corpus._from_record(storage.read(tmp_path / "corpus")), FRAME)
    assert same(pickle.loads(pickle.dumps(corpus)), FRAME)
    copy = corpus.covariates
    copy.loc[0, "score"] = 0
    assert same(corpus, FRAME)


def test_a_pickle_from_before_covariates_has_none():
    old = jt.Corpus.from_texts(TEXTS)
    del vars(old)["_covariates"]
    assert pickle.loads(pickle.dumps(old))[:2].covariates is None


def test_a_forged_level_is_refused():
    record = corpus_of()._to_record()
    record["covariates"][0]["levels"] = ["D"]
    with pytest.raises(ValueError, match=r"damaged.*'party'"):
        jt.Corpus._from_record(record)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", lambda table, path: table.to_csv(path, index=False)),
        ("b.csv", lambda table, path: table.to_csv(path, index=False, sep=";", decimal=",")),
        ("c.xlsx", lambda table, path: table.to_excel(path, index=False)),
        ("d.parquet", lambda table, path: table.to_parquet(path)),
        ("e.json", lambda table, path: table.to_json(path, orient="records", date_format="iso")),
    ],
)
def test_every_table_gives_the_same_columns(tmp_path, name, write):
    frame = FRAME.round({"score": 4})
    table = frame.assign(text=TEXTS)
    write(pd.concat([table[:1], table]), tmp_path / name)
    names = [column.upper() for column in frame]
    assert same(jt.read_corpus(tmp_path / name, covariates=names, drop_duplicates=True), frame)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", " 2.5", ""], [1, None, 2.5, None]),
        (["EU", "NA", "n/a", " EU "], ["EU", "NA", None, "EU"]),
        (["007", "12"], ["007", "12"]),
        (["1,200", "1,200,000"], [1200, 1_200_000]),
        (["1,200", "950"], "decimals or thousands"),
        (["01/02/2020", "03/04/2020"], "covariate 'x'.*day or its month"),
    ],
)
def test_cells_are_read_as_typed(tmp_path, cells, expected):
    pd.DataFrame({"x": cells, "text": TEXTS[: len(cells)]}).to_csv(tmp_path / "a.csv", index=False)
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            jt.read_corpus(tmp_path / "a.csv", covariates="x")
    else:
        column = jt.read_corpus(tmp_path / "a.csv", covariates="x").covariates["x"]
        assert [None if pd.isna(value) else value for value in column] == expected


def test_bad_columns_are_named(tmp_path):
    FRAME.assign(text=TEXTS).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(ValueError, match="no column 'parti' for covariates"):
        jt.read_corpus(tmp_path / "a.csv", covariates=["parti"])
    with pytest.raises(ValueError, match="'party' is given twice"):
        jt.read_corpus(tmp_path / "a.csv", covariates=["party", "Party"])
    with pytest.raises(ValueError, match="'party' has 11 entries for 12"):
        jt.Corpus.from_texts(TEXTS, covariates=FRAME[1:])


@pytest.mark.parametrize(
    "formula",
    [
        "party + bs(year, df=4)",
        "party * score + voted",
        "party + party:log(score)",
        "~ scale(year)",
        "party:score + voted:score",
    ],
)
def test_the_matrix_is_formulaics(formula):
    from formulaic import model_matrix

    expected = model_matrix(formula, FRAME.astype({"party": object})).to_numpy(float)
    np.testing.assert_allclose(
        Design(formula, corpus_of(), centred=False).matrix(), expected, atol=1e-12
    )


def test_new_documents_get_the_training_levels_knots_and_scale():
    corpus = corpus_of(labels=[1, 2, 2] * 4, time=FRAME.day)
    design = Design("C(Party, reference='R') + bs(score, 4) + time + voted", corpus)
    assert design.names[:4] == ("intercept", "party[D]", "party[G]", "bs(score)[1]")
    whole = design.matrix()
    np.testing.assert_allclose(np.diff(design.matrix()[:, -2]), 100 / 365.2425)
    np.testing.assert_allclose(
        design.matrix(corpus_of(FRAME[5:6], time=FRAME.day[5:6])), whole[5:6]
    )
    assert Design("labels", corpus).names == ("intercept", "labels[2]")
    with pytest.raises(ValueError, match="'party' is 'X' in document 0, a level unseen"):
        Design("party", corpus).matrix(corpus_of(FRAME.assign(party="X")))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("parti", "no covariate 'parti', only 'party'"),
        ("holes", "'holes' has gaps in 1 of 12 documents, first at id 3"),
        ("party + year + age", "'age' is collinear with 'year'"),
        ("party + score + party", "'party' twice"),
        ("party + one", "'one' is the same in every document"),
        ("typed", "looks like numbers or dates, but holds text such as '0'"),
        ("bs(party)", "'party' must hold numbers"),
        ("C(year)", "12 columns for 12 documents"),
        ("party - 1", "removes the intercept"),
        ("year^2", r"cannot hold '\^'"),
        ("party +", "Cannot read"),
        ("", "names no column"),
        ("+".join(["(party+year)"] * 300), "over 100 brackets"),
        (":".join(["(party+year)"] * 100), "over 1,000 terms"),
        ("score ~ party", "only what follows ~"),
        ("*".join("abcdefghijklmnopqrstuvwxyz"), "over 1,000 terms"),
    ],
)
def test_a_bad_formula_is_refused_by_name(formula, message):
    frame = FRAME.assign(age=2030 - FRAME.year, one=1, holes=FRAME.score.mask(FRAME.index == 3))
    frame["typed"] = [*map(str, range(12))]
    with pytest.raises(ValueError, match=message):
        Design(formula, corpus_of(frame))


@pytest.mark.parametrize(
    "formula",
    [
        "{X}",
        "X",
        "log(X)",
        "bs(year, df=X)",
        "Q(X) ~ year",
        "Q(X)",
        "C(party, **X)",
        "log(year)(X)",
    ],
)
def test_a_formula_runs_no_code(formula, capsys):
    with pytest.raises(ValueError, match="formula"):
        Design(formula.replace("X", "print('ran')"), corpus_of())
    assert capsys.readouterr().out == ""
