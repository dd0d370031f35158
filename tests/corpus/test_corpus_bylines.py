import warnings

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxtext.corpus.corpus import Corpus


def split(*bylines, **options):
    return Corpus.from_texts(["fox"] * len(bylines), authors=bylines, **options).authors


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("byline", "names"),
    [
        ("Lee, Ann", ["Lee, Ann"]),
        ("de la Cruz, Ann", ["de la Cruz, Ann"]),
        ("Lee, Ann Marie", ["Lee, Ann Marie"]),
        ("Lee, Ann, Jr.", ["Lee, Ann, Jr."]),
        ("Lee, A. B.", ["Lee, A. B."]),
        ("Lee A., Chen B.-C.", ["Lee A.", "Chen B.-C."]),
        ("Lee AB, Chen B, et al.", ["Lee AB", "Chen B"]),
        ("Lee, A., Chen, B., & Diaz, C. D.", ["Lee, A.", "Chen, B.", "Diaz, C. D."]),
        ("A. Lee, B. Chen", ["A. Lee", "B. Chen"]),
        ("Ann Lee, Bo Chen, and Cy Diaz", ["Ann Lee", "Bo Chen", "Cy Diaz"]),
        ("Ann Lee, Bo Chen and Cy Diaz", ["Ann Lee", "Bo Chen", "Cy Diaz"]),
        ("Lee, Ann and Chen, Bo", ["Lee, Ann", "Chen, Bo"]),
        ("Lee, Ann | Chen, Bo", ["Lee, Ann", "Chen, Bo"]),
        ("张三；李四、王五", ["张三", "李四", "王五"]),
        ("Food and Drug Administration; Lee, Ann", ["Food and Drug Administration", "Lee, Ann"]),
        ("[No author name available]", []),
        (["[deleted]", "Lee and Sons"], ["Lee and Sons"]),
        ([{"family": "Berg", "given": "Jan", "non-dropping-particle": "van"}], ["van Berg, Jan"]),
    ],
)
def test_clear_bylines(byline, names):
    assert split(byline) == (tuple(names),)


@pytest.mark.parametrize(
    ("byline", "names"),
    [
        ("Ann Lee, Bo Chen", ("Ann Lee", "Bo Chen")),
        ("Lee, Ann, Chen, Bo", ("Lee, Ann", "Chen, Bo")),
        ("ann, bo, cy", ("ann", "bo", "cy")),
        ("Marks and Spencer", ("Marks", "Spencer")),
        ("Food and Drug Administration", ("Food and Drug Administration",)),
    ],
)
def test_unclear_bylines_are_pointed_out(byline, names):
    with pytest.warns(UserWarning, match="1 bylines are unclear.*author_separator"):
        assert split(byline) == (names,)


@pytest.mark.filterwarnings("error")
def test_the_column_or_the_user_settles_a_comma():
    assert split("Vargas Diaz, Ana Sol", "Lee, Ann")[0] == ("Vargas Diaz, Ana Sol",)
    assert split("Ann Lee, Bo Chen", "Cy Diaz, Di Fox, Ed Gray")[0] == ("Ann Lee", "Bo Chen")
    assert split("ann, bo", author_separator=",") == (("ann", "bo"),)
    assert split("Marks and Spencer", author_separator=";") == (("Marks and Spencer",),)
    assert split("Sandy and Andy", author_separator="and") == (("Sandy", "Andy"),)
    assert split("Lee, Ann\nBo", author_separator="\n") == (("Lee, Ann", "Bo"),)
    with pytest.raises(ValueError, match="author_separator must be"):
        split("Ann", author_separator="")


def test_saved_authors_load_as_they_were():
    record = Corpus.from_texts(["fox"])._to_record() | {"authors": [["[deleted]", "A. Li, B. Wu"]]}
    assert Corpus._from_record(record).authors == (("[deleted]", "A. Li, B. Wu"),)


PEOPLE = st.lists(
    st.tuples(
        st.sampled_from(["Lee", "O'Brien", "Müller", "Sandand", "Smith-Jones", "van Dijk", "Li"]),
        st.sampled_from(["Ann", "Bo", "Émile", "Jean-Luc", "Andy"]),
    ),
    min_size=1,
    max_size=5,
)
STYLES = [
    *[("{0}, {1}", mark) for mark in ("; ", ";", " and ", "|", "；")],
    *[
        (name, mark)
        for name in ("{0} {1[0]}.", "{0}, {1[0]}.", "{1} {0}")
        for mark in (", ", " & ")
    ],
]


@pytest.mark.parametrize(("style", "mark"), STYLES)
@given(st.lists(PEOPLE, min_size=1, max_size=3))
def test_any_column_in_one_style_reads_back(style, mark, bylines):
    names = [tuple(dict.fromkeys(style.format(*person) for person in b)) for b in bylines]
    with warnings.catch_warnings(action="ignore"):
        assert split(*map(mark.join, names)) == tuple(names)


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.sampled_from(["Lee", "A.", "Jr.", ",", ";", " ", " and ", "[", "]", "."])))
def test_no_byline_fails_or_loses_a_name(pieces):
    assert ("Lee" in pieces) == any("Lee" in name for name in split("".join(pieces))[0])


def test_a_column_of_lists_gives_bylines():
    authors = pd.Series([["Lee", "Ray"], ["Ray"]], index=[7, 3])
    corpus = Corpus.from_texts(["pear", "plum"], authors=authors)
    assert corpus.authors == split(["Lee", "Ray"], ["Ray"])
