"""``jaxtext curate`` and ``jaxtext update``."""

from pathlib import Path

import pandas as pd
import pytest

import jaxtext as jt
from tests.analysis.test_curation import fit
from tests.cli.test_commands import run  # noqa: F401

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("planted"),
]


@pytest.fixture
def command(run):  # noqa: F811
    fit().save("run.jaxtext")
    return run


@pytest.fixture
def curate(command):
    def apply(content, name="names.csv"):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return command(f"curate run.jaxtext {name} --out new.jaxtext")

    return apply


@pytest.mark.parametrize(
    "content",
    [
        "topic,name,merge,drop\n0,=Café,,\n1,,,yes\n3,,0,\n",
        "\ufeffMine\r\n;;;\r\nTopic; Name;Merge with;DROP\r\n0;'=Café;;no\r\n1;;;X\r\n3;;0;\r\n",
        "topic\tname\tmerge\tdrop\n0.0\t\t=café\tFALSE\n1.0\tjunk\t\tTRUE\nTopic 3\t=Café\n".encode(
            "utf-16"
        ),
        "topic,name,merge,drop,note\n0,=Café,3,,a\n1,topic_1,,1,\n2,topic_2,,0,\n3,=Café,0,,\n",
    ],
)
def test_a_file_as_users_save_it_names_merges_and_drops(curate, content):
    assert "=Café" in curate(content).out
    expected = fit().merge([0, 3], name="=Café").drop(1)
    pd.testing.assert_frame_equal(jt.load("new.jaxtext").topics(), expected.topics())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("topic,name\n0,Space\n2,space\n", "'space' is given twice, to topics 0 and 2"),
        ("topic,name\n0,A\n0,B\n", "Topic 0 is given twice"),
        ("topic,name\n4,A\n", "at most 3"),
        ("topic,name\n,A\n", "'A' has no topic"),
        ("topic,drop\n1,maybe\n", "not 'maybe'"),
        ("topic,merge,drop\n1,2,\n2,,yes\n", "Topic 2 is both merged and dropped"),
        ("topic,name,merge\n1,A,2\n2,B,\n", "named 'A', 'B'"),
        ("0,Space\n", "needs a column named topic"),
        ("topic,name,words\n0,A,orbit launch moon\n", "may be for another run"),
    ],
)
def test_a_bad_file_is_named_and_writes_nothing(curate, content, message):
    result = curate(content)
    assert result.status == 1
    assert message in result.err
    assert not Path("new.jaxtext").exists()


def test_the_overview_with_a_column_added_is_such_a_file(command, curate):
    command("tables run.jaxtext tables")
    table = pd.read_csv("tables/overview.csv").assign(name=["A", None, "2008", None])
    assert curate(table.to_csv(index=False)).status == 0
    assert jt.load("new.jaxtext").topic_names == ("A", "topic_1", "2008", "topic_3")


def test_a_misspelt_column_is_pointed_out(curate):
    assert "'nmae' had no effect" in curate("topic,nmae,drop\n0,A,\n1,,yes\n").err


def test_update_prints_what_moved(command):
    line = "update run.jaxtext docs.csv --authors who --time year --sweeps 8 --out new.jaxtext"
    result = command(f"{line} --add-topics 1")
    assert result.out.split()[:5] == ["topic", "overlap", "share", "change", "gained"]
    assert jt.load("new.jaxtext").doc_topic.shape == (84, 5)
    assert "already exists" in command(line).err
    assert command(f"{line} --overwrite").status == 0
    assert "changes.csv" in command("tables new.jaxtext tables").err
