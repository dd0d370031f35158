"""``jaxtext reviewers``."""

import io
from pathlib import Path

import pandas as pd
import pytest

from tests.cli.test_commands import run  # noqa: F401
from tests.models.authors.test_authors import fitted

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("authors"),
]


@pytest.fixture
def assign(run):  # noqa: F811
    fitted("author-topic").save("run.jaxtext")
    Path("new.csv").write_text("id,by,text\n7,Bo,plum pear apple\n8,Zed,wren heron saw\n")
    return lambda more: run(f"reviewers run.jaxtext new.csv --ids id --authors by {more}")


@pytest.mark.parametrize(
    ("name", "pool", "conflicts"),
    [
        ("pool.txt", "Ann\n\nflo\nBo\nCy\n", "document,reviewer\n8,Cy\n"),
        ("pool.csv", "Reviewer\nAnn\nFlo\nBo\nCy\n", "Conflicts\n;\nReviewer;Document\nCY;8\n;\n"),
        ("pool.csv", "reviewer,Max load\nAl,0\nFlo,\nBo,1.0\nCy,\n", "document\treviewer\n8\tCy"),
    ],
)
def test_files_as_users_save_them(assign, name, pool, conflicts):
    Path(name).write_text(pool)
    Path("conflicts.csv").write_text(conflicts)
    result = assign(f"--per-paper 1 --pool {name} --conflicts conflicts.csv")
    assert result.status == 0, result.err
    table = pd.read_csv(io.StringIO(result.out))
    assert table[["document", "reviewer"]].to_numpy().tolist() == [[7, "Flo"], [8, "Bo"]]


def test_errors_name_the_options(assign):
    assert "lower --per-paper to 3" in (result := assign("--per-paper 4")).err
    assert "--allow-coauthors" in result.err
    assert "raise --max-load to 2" in assign("--max-load 1").err
    assert assign("--per-paper 4 --allow-coauthors --out out.csv").status == 0
    assert len(pd.read_csv("out.csv")) == 8
    for content, message in [
        ("name\nAnn\n", "needs one column"),
        ("reviewer,max_load\nAnn,few\n", "must be whole"),
        ("reviewer,max_load\nAnn,1\nAnn,2\n", "two limits"),
    ]:
        Path("pool.csv").write_text(content)
        assert message in assign("--pool pool.csv").err
