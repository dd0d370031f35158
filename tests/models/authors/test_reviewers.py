"""``assign_reviewers``. Ann has written with Al and with Bo; Flo and Cy write alone."""

import warnings

import pandas as pd
import pytest

import jaxtext as jt
from jaxtext.models.authors import reviewers
from jaxtext.models.authors.people import People, warn_of_misspellings
from tests.models.authors.test_authors import BIRDS, FRUIT, TOOLS, fitted, paper

pytestmark = [
    pytest.mark.filterwarnings("ignore:The fit knows none", "ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("authors"),
]


@pytest.fixture
def fit():
    return fitted("author-topic")


def submissions(*rows):
    themes, authors = zip(*rows, strict=True)
    return jt.Corpus.from_tokens(themes, ids=[f"s{n}" for n in range(len(rows))], authors=authors)


def chosen(table):
    return table.groupby("document")["reviewer"].agg(set).to_dict()


@pytest.mark.parametrize("model", ["author-topic", "author"])
def test_each_submission_gets_its_expert_and_a_reason(model):
    fit, new = fitted(model), submissions((TOOLS, "Zed"), (BIRDS[:2], "Yu"))
    table = fit.assign_reviewers(new, per_paper=1)
    assert table.columns.tolist() == ["document", "reviewer", "score", "paper", "reason", "assumed"]
    assert chosen(table) == {"s0": {"Bo"}, "s1": {"Cy"}}
    assert table.loc[1, "paper"].startswith("birds")
    assert table.loc[1, "reason"] == "The nearest of 5 papers has similarity 0.58: robin, wren"
    suggested = fit.suggest_reviewers(new[[1]])
    assert suggested.loc[1, "score"] == pytest.approx(table.loc[1, "score"], rel=1e-5)
    assert suggested.loc[2, "reason"] == "No paper of theirs shares a word with it"


def test_the_first_in_line_gives_way_when_that_is_better_overall(fit):
    new, pool = submissions((BIRDS + FRUIT[:4], "Zed"), (BIRDS, "Yu")), ["Cy", "Flo"]
    assert chosen(fit.assign_reviewers(new, 1, 2, pool=pool)) == {"s0": {"Cy"}, "s1": {"Cy"}}
    assert chosen(fit.assign_reviewers(new, 1, 1, pool=pool)) == {"s0": {"Flo"}, "s1": {"Cy"}}
    own = fit.assign_reviewers(new, 1, 1, pool={"cy": 0, "Flo": 2.0, "Bo": 0})
    assert set(own["reviewer"]) == {"Flo"}


@pytest.mark.filterwarnings("error:.*unknown author")
def test_authors_and_coauthors_are_left_out(fit):
    assert chosen(fit.assign_reviewers(submissions((FRUIT, " ANN.")), 2)) == {"s0": {"Flo", "Cy"}}
    table = fit.assign_reviewers(submissions((FRUIT, "Ann")), 4, allow_coauthors=True)
    assert chosen(table) == {"s0": {"Al", "Bo", "Cy", "Flo"}}
    # Zed is new, and writes with Flo on another submission.
    table = fit.assign_reviewers(submissions((FRUIT, "Zed"), (BIRDS, "Zed; Flo")), 4)
    assert "Flo" not in set(table["reviewer"])


@pytest.mark.parametrize(
    "conflicts",
    [
        {0: ["Ann", "flo"]},
        {"0": "Ann; Flo"},
        [(0, "Ann"), (0.0, "Flo")],
        pd.DataFrame({"Reviewer": ["Ann", None, "Flo"], "Document": [0, None, 0]}),
    ],
)
def test_given_conflicts_bar_only_those_named(fit, conflicts):
    table = fit.assign_reviewers(["plum pear", "plum pear"], 3, conflicts=conflicts)
    assert chosen(table) == {0: {"Al", "Bo", "Cy"}, 1: {"Al", "Ann", "Flo"}}


def test_an_added_author_can_review(fit):
    larger = fit.add_authors(paper(["heron", "raven"], "Eve"))
    table = larger.assign_reviewers(submissions((["heron", "raven"], "Cy")), 1)
    assert table.loc[0, "reviewer"] == "Eve"
    assert table.loc[0, "reason"].startswith("Their one paper has similarity 1.00")


@pytest.mark.parametrize(
    ("bylines", "limits", "message"),
    [
        (
            ["Cy"] * 4,
            (3, 2),
            "need 12 reviews.* give 10: raise max_load to 3, or lower per_paper to 2",
        ),
        (["Cy", "Ann"], (3, 6), "fewer than 3 reviewers for 's1': lower per_paper to 2, or add"),
        (["Cy"], (9, 6), "the pool has 5: lower per_paper to 4, or add reviewers"),
        (["Ann"] * 5, (1, 1), "same few reviewers.*: raise max_load to 3, or add"),
    ],
)
def test_an_impossible_request_says_what_to_relax(fit, bylines, limits, message):
    with pytest.raises(ValueError, match=message):
        fit.assign_reviewers(submissions(*((FRUIT, byline) for byline in bylines)), *limits)


def test_mistakes_are_named(fit, monkeypatch):
    new = submissions((FRUIT, "Cy"), (BIRDS, "Cy"))
    for options, message in [
        ({"pool": ["Anne", "Zed"]}, "did you mean 'Ann'. It also lacks 'Zed'"),
        ({"pool": "Ann"}, "list of names"),
        ({"pool": []}, "pool is empty"),
        ({"pool": {"Ann": -1}}, "limit of 'Ann' must be"),
        ({"pool": {"Ann": 1, "ann": 2}}, "two limits"),
        ({"conflicts": {"s9": "Ann"}}, "no submissions have that id"),
        ({"conflicts": ["Ann"]}, "must map submission ids"),
        ({"per_paper": 0}, "per_paper must be"),
        ({"max_load": 2.5}, "max_load must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit.assign_reviewers(new, **options)
    with pytest.raises(ValueError, match="2 submissions have that id"):
        fit.assign_reviewers(new[[0, 0]], conflicts={"s0": "Ann"})
    with pytest.raises(ValueError, match="No word"):
        fit.assign_reviewers(["zebra"])
    monkeypatch.setattr(reviewers, "_MAX_PAIRS", 9)
    with pytest.raises(ValueError, match="smaller pool"):
        fit.assign_reviewers(new)


def test_what_could_hide_a_conflict_or_a_poor_match_gets_a_warning(fit):
    for new, conflicts, message in [
        (["plum"], None, "name no authors"),
        (submissions((FRUIT, "Zed")), None, "knows none of the submissions' authors"),
        (submissions((FRUIT, "Cy")), {"s0": "Al; Zed"}, "conflicts of 'Zed' have no effect"),
        (submissions((FRUIT, "Cy"), (["zebra"], "Cy")), None, "no word of the submissions 's1'"),
    ]:
        with pytest.warns(UserWarning, match=message):
            assert len(fit.assign_reviewers(new, conflicts=conflicts)) == 3 * len(new)


@pytest.mark.parametrize(
    ("name", "is_close"),
    [
        ("Quill, Adela", True),
        ("Adela B. Quill", True),
        ("Adéla Quil", True),
        ("Adlea Quill", True),
        ("Ben Quill", False),
        ("Brook, C.", False),
    ],
)
def test_misspellings(name, is_close):
    with warnings.catch_warnings(record=True, action="always") as caught:
        warn_of_misspellings([name], ["Adela Quill", "Brook, B."])
    assert ["mean 'Adela Quill'" in str(each.message) for each in caught] == [True] * is_close


def committee(*names):
    """Each has one paper on fruit. The outsiders write on tools."""
    bylines = [[name] for name in (*names, "Uma Voss", "Xi Young", "Zoe Abel")]
    tokens = [[*FRUIT, f"w{n}"] for n in range(len(names))] + [["saw", "nail", FRUIT[0]]] * 3
    return jt.AuthorModel().fit(jt.Corpus.from_tokens(tokens, authors=bylines), num_sweeps=2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "signed",
    [
        *(
            "A. Quill",
            "Quill A",
            "Quill AB",
            "Adela Quill",
            "Adela B. Quill",
            "Prof. Dr. Adela Quill",
        ),
        *("Quill, A. B.", "QUILL, ADELA", "Adela Quill, PhD", "M. Adela Quill", "Adlea Quill"),
        *("Adela Quill-Marsh", "Quill"),
    ],
)
def test_nobody_reviews_their_own_paper_however_they_sign_it(signed):
    fit = committee("Quill, Adela", "Quill, Ben", "Adela Marr")
    table = fit.assign_reviewers(jt.Corpus.from_tokens([FRUIT], authors=[[signed]]), 2)
    suggested = fit.suggest_reviewers(" ".join(FRUIT), [signed])
    for names, assumed in (
        (table["reviewer"], table["assumed"]),
        (suggested["author"], suggested["assumed"]),
    ):
        assert "Quill, Adela" not in set(names)
        assert "Adela Marr" in set(names)
        assert ("Quill, Ben" in set(names)) == (signed != "Quill")
        assert f"{signed} may be Quill, Adela" in assumed.iloc[0]


@pytest.mark.filterwarnings("ignore")
def test_one_person_under_two_spellings_has_one_seat_and_one_load():
    fit = committee("Adela Quill", "Quill, A.", "Lee, Ann", "Lee, Adam", "A. Lee")
    new = jt.Corpus.from_tokens([FRUIT] * 2, authors=[["Nobody Known"]] * 2)
    table = fit.assign_reviewers(new[:1], 3)
    assert set(table["reviewer"]) == {"Adela Quill", "Lee, Ann", "Lee, Adam"}
    assert table.set_index("reviewer")["assumed"]["Adela Quill"] == "Quill, A. may be Adela Quill"
    assert fit.assign_reviewers(new, 2, max_load=1)["reviewer"].str.contains("Quill").sum() == 1
    assert fit.suggest_reviewers(" ".join(FRUIT))["author"].str.contains("Quill").sum() == 1


def test_people_who_only_share_given_names_stay_apart():
    names = [
        "John David Smith",
        "John David Brown",
        "L. David",
        "David Lee",
        "Wei Wang",
        "Wen Wang",
    ]
    names += ["Murray-Smith R", "Smith M"]
    assert len(People(names).groups(names)) == len(names)
