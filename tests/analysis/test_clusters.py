"""Errors for documents that are not independent."""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import linalg, sparse, stats

import jaxtext as jt
from experiments.topics import studies
from jaxtext.analysis import clusters
from jaxtext.analysis.facts import Facts
from jaxtext.analysis.regression.design import Design
from jaxtext.analysis.regression.least_squares import LeastSquares
from tests.corpus.test_passages import run as command

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("effects"),
]
RNG = np.random.default_rng(0)
X, Y = np.c_[np.ones(60), np.arange(60) < 30, RNG.normal(size=60)], RNG.gamma(1, size=(60, 2))
WEIGHTS = RNG.uniform(0.2, 3, 60)


def regression(matrix, weights, numbers):
    return LeastSquares(sparse.csr_array(matrix), np.eye(matrix.shape[1]), weights, numbers)


def test_independent_documents_get_the_hc2_errors_of_statsmodels():
    ours, theirs = (
        regression(X, WEIGHTS, np.arange(60)),
        sm.WLS(Y[:, 0], X, WEIGHTS).fit(cov_type="HC2"),
    )
    np.testing.assert_allclose(ours.estimates(Y)[:, 0], theirs.params)
    np.testing.assert_allclose(ours.robust_variances(Y)[:, 0], theirs.bse**2)


def test_a_dozen_equal_clusters_get_the_t_test_of_their_means():
    ours = regression(X[:, :2], np.ones(60), np.arange(60) // 5)
    means, (variances, freedom) = Y.reshape(12, 5, 2).mean(1), ours.variances(Y)
    theirs = stats.ttest_ind(means[:6], means[6:])
    np.testing.assert_allclose(ours.estimates(Y)[1] / variances[1] ** 0.5, theirs.statistic)
    np.testing.assert_allclose(freedom[1], theirs.df)


def test_unequal_clusters_get_cr2_as_it_is_defined():
    numbers = np.arange(12).repeat([1, 1, 2, 3, 3, 4, 5, 6, 7, 8, 9, 11])
    x, y = X * WEIGHTS[:, None] ** 0.5, Y[:, 1] * WEIGHTS**0.5
    rest = np.eye(60) - x @ np.linalg.pinv(x)
    scores = [
        np.linalg.pinv(x)[:, own] @ linalg.inv(linalg.sqrtm(rest[own][:, own])) @ (rest @ y)[own]
        for own in numbers == np.arange(12)[:, None]
    ]
    found = regression(X, WEIGHTS, numbers).robust_variances(Y)[:, 1]
    np.testing.assert_allclose(found, np.square(scores).sum(0))


ROWS = np.arange(96)
PARTY, OWNER = ROWS // 48, ROWS // 8
NAMES = [f"s{number}" for number in OWNER]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"speaker": NAMES, "speech": [f"t{row // 2}" for row in ROWS]}, ("speaker", 12)),
        ({"speaker_id": OWNER}, ("speaker_id", 12)),
        ({"who": (OWNER * 5) % 12}, ("who", 12)),
        ({"speaker": [None] * 8 + NAMES[8:]}, ("speaker", 19)),
        ({"age": 30 + (OWNER * 5) % 12, "dose": OWNER, "height": OWNER / 7}, ("", 96)),
        ({"side": np.where(PARTY, "a", "b"), "town": [f"t{row % 12}" for row in ROWS]}, ("", 96)),
    ],
)
def test_the_coarsest_column_of_owners_is_chosen(columns, expected):
    corpus = jt.Corpus.from_tokens(
        [[str(row)] for row in ROWS], covariates={"party": PARTY} | columns
    )
    chosen, too_few = clusters.choose(Facts.of(corpus), Design("party", corpus))
    assert ((chosen.name, chosen.size), too_few) == (expected, [])


def test_authors_copies_and_parents_are_clusters_but_equal_short_answers_are_not():
    def chosen(documents, size=None, **metadata):
        corpus = jt.Corpus.from_tokens(documents, covariates={"party": PARTY}, **metadata)
        corpus = corpus.passages(size) if size else corpus
        found = clusters.choose(Facts.of(corpus), Design("party", corpus))[0]
        return found.name, found.size

    distinct = [[str(row), "a", "b", "c"] for row in ROWS]
    assert chosen(distinct, authors=[[name, "Bo"] for name in NAMES]) == ("first author", 12)
    assert chosen([[name] for name in NAMES]) == ("text", 12)
    one_by_chance = [[NAMES[-1] if row == 0 else name] for row, name in enumerate(NAMES)]
    assert PARTY[0] != PARTY[-1]
    assert chosen(one_by_chance) == ("text", 11 + 9)
    assert chosen([[str(row % 12)] * 8 for row in ROWS]) == ("text", 12)
    assert chosen([[str(row % 12)] for row in ROWS]) == ("", 96)
    assert chosen(distinct, size=2) == ("parent", 96)


@functools.cache
def fitted():
    corpus = studies.speakers(12, seed=0)
    speaker = corpus.covariates["speaker"]
    columns = {
        "speaker": speaker,
        "party": np.where(speaker % 2, "A", "B"),
        "wing": (speaker % 4).astype(str),
    }
    return jt.LDA(studies.NUM_TOPICS).fit(corpus.replace(covariates=columns), num_chains=1)


def test_a_placebo_that_is_dealt_to_speakers_fools_only_independent_errors():
    fit, rng, found = fitted(), np.random.default_rng(0), []
    for _ in range(60):
        x = {"x": (rng.permutation(12) % 2)[fit.corpus.covariates["speaker"]]}
        tables = (fit.effects("x", covariates=x, cluster=cluster) for cluster in (None, False))
        found.append([(table.p_value < 0.1).mean() for table in tables])
    (ours, plain), error = np.mean(found, 0), stats.sem(found)[0]
    assert abs(ours - 0.1) < 3 * error < plain - 0.1


def test_the_result_says_which_clusters_it_used_and_which_were_too_few(tmp_path, capsys):
    fit = fitted()
    with pytest.warns(UserWarning, match="only 4 clusters by wing, so intervals leave those out"):
        table = fit.effects("party")
    assert set(table.clusters) == {"12 by speaker; too few by wing"}
    assert [table.attrs[key] for key in ("cluster", "num_clusters", "too_few", "unit")] == [
        "speaker",
        12,
        True,
        "document",
    ]
    given = fit.effects("party", cluster=fit.corpus.covariates["speaker"])
    assert given.stderr.equals(table.stderr) and not given.attrs["too_few"]
    with pytest.raises(ValueError, match="2 clusters by 'party', too few"):
        fit.effects("party", cluster="party")
    with pytest.raises(ValueError, match="no 'town' to cluster by"):
        fit.effects("party", cluster="town")
    fit.save(run := str(tmp_path / "run"))
    command(["effects", run, "party", "--plot", str(tmp_path / "a.png")])
    assert capsys.readouterr().err.count("Warning: There are only 4 clusters") == 1
    command(
        [
            "effects",
            run,
            "party",
            "--compare",
            "party,A,B",
            "--cluster",
            "none",
            "--out",
            str(tmp_path / "a.csv"),
        ]
    )
    saved, plain = pd.read_csv(tmp_path / "a.csv"), fit.effects("party", cluster=False)
    np.testing.assert_allclose(
        saved[["estimate", "stderr"]] * [-1, 1], plain[["estimate", "stderr"]]
    )


def test_the_usual_formula_leaves_out_who_spoke():
    corpus = fitted().corpus
    fit = replace(
        fitted(), corpus=corpus.replace(covariates=corpus.covariates[["speaker", "party"]])
    )
    assert set(fit.effects().term) == {"party[B]"}


def test_parents_weigh_equally_and_take_covariates_of_their_own():
    fit = fitted()
    speaker = fit.corpus.covariates["speaker"].to_numpy()
    corpus = replace(
        fit.corpus, parents=tuple(speaker), places=range(len(speaker)), _covariates=None
    )
    fit, x = replace(fit, corpus=corpus), np.arange(12) % 2
    table, parents = fit.effects("x", covariates={"x": x}), fit.document_topics(by="parent")
    shares = parents.filter(like="topic_").to_numpy()
    np.testing.assert_allclose(
        table.estimate, shares[1::2].mean(0) - shares[::2].mean(0), atol=0.01
    )
    assert set(table.clusters) == {"12 by parent; parents weigh equally"}
    assert parents["tokens"].tolist() == np.bincount(speaker, corpus.lengths).tolist()
