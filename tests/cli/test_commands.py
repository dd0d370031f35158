"""The command line, run in this process except where the process itself matters."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import jaxtext as jt
from jaxtext._catalogue import MODELS, SENTENCE_MODELS
from jaxtext.cli.app import main
from jaxtext.models.core import sampled
from jaxtext.models.core.base import Fit
from jaxtext.readers.small_tables import read_edges
from tests.interrupts import after_each_record

pytestmark = pytest.mark.xdist_group("cli")

THEMES = {"fruit": "apple pear plum grape melon", "tools": "hammer nail saw drill chisel"}
FIT = "fit docs.csv --topics 2 --chains 2 --sweeps 20 --holdout 0.25"
CHOSEN = "Reading 'docs.csv': text from 'body'.\n"


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds docs.csv and sentences.csv."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    kinds = list(THEMES) * 12
    table = {
        "id": [f"d{row}" for row in range(len(kinds))],
        "who": ["Ann" if kind == "fruit" else "Bo; Cy" for kind in kinds],
        "kind": kinds,
        "year": range(2000, 2024),
        "body": [" ".join(rng.choice(THEMES[kind].split(), 12)) for kind in kinds],
    }
    pd.DataFrame(table).to_csv("docs.csv", index=False)
    sentences = {"article": np.arange(24) // 4, "label": kinds, "text": table["body"]}
    sentences["rare"] = None
    pd.DataFrame(sentences).to_csv("sentences.csv", index=False)

    def command(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        out, err = capsys.readouterr()
        return Result(stop.value.code, out, err.removeprefix(CHOSEN))

    return command


def test_a_csv_becomes_topics_a_score_a_run_and_a_report(run):
    result = run(f"{FIT} --time year --out r.jaxtext --report r.html")
    assert result.status == 0, result.err
    topics = [line for line in result.out.splitlines() if "apple" in line and "nail" in line]
    firsts = {frozenset(line.split()[-10:-5]) for line in topics}
    assert firsts == {frozenset(words.split()) for words in THEMES.values()}
    assert "word frequencies alone" in result.out
    assert "2 recur in both chains" in result.err
    assert "chisel" in Path("r.html").read_text()
    assert result.out.startswith(run("topics r.jaxtext").out)
    assert len(run("topics r.jaxtext --words 3").out.splitlines()[1].split()) == 4
    assert run("report r.jaxtext --out again.html").status == 0
    assert Path("again.html").read_text() == Path("r.html").read_text()
    assert run("tables r.jaxtext tables").status == 0
    assert len(pd.read_csv("tables/documents.csv")) == 18


OPTIONS = {
    "lda": ("--topics 2 --learn-priors", {"num_topics": 2, "learn_priors": True}),
    "author-topic": ("--authors who --alpha 0.5", {"num_topics": 20, "alpha": 0.5}),
    "author": ("--authors who --beta 2", {"beta": 2}),
    "naive-bayes": ("--labels kind --set rule=bayesian", {"rule": "bayesian"}),
    "lsa": ("--topics 2", {"num_components": 2}),
    "graph-lda": ("--labels kind --graph edges.csv", {"graph": (("all", "fruit"),)}),
    "hlda": ("--depth 2 --width 3", {"depth": 2, "width": 3}),
    "hpam": ("--width 2 --set num-subtopics=3", {"width": 2, "num_subtopics": 3}),
} | dict.fromkeys(SENTENCE_MODELS, ("--cue-words cues.txt", {"cue_words": {"tools": ("saw",)}}))


@pytest.mark.parametrize("model", MODELS)
def test_every_model_gets_its_settings_and_a_corpus_that_it_accepts(run, monkeypatch, model):
    # Sampling is the contract's to test: compiling twelve kernels again would take minutes.
    Path("edges.csv").write_text("parent,child\nall,fruit\n")
    Path("cues.txt").write_text("tools: saw\n")
    fitted = []

    def stop(model, corpus):
        fitted.append((model, len(corpus)))
        raise SystemExit(0)

    monkeypatch.setattr(sampled, "sample", lambda jobs, _: stop(jobs[0].model, jobs[0].corpus))
    monkeypatch.setattr(Fit, "save", lambda fit, *_, **__: stop(fit.model, fit.corpus))
    file, size = ("sentences.csv", 6) if model in SENTENCE_MODELS else ("docs.csv", 24)
    options, settings = OPTIONS[model]
    assert run(f"fit {file} --model {model} {options} --out r.jaxtext").err == ""
    assert fitted == [(getattr(jt, MODELS[model])(**settings), size)]


def test_missing_labels_are_sampled_and_asked_for(run):
    table = pd.read_csv("docs.csv")
    table.assign(kind=table["kind"][:6]).to_csv("few.csv", index=False)
    line = "fit few.csv --model naive-bayes --labels kind"
    assert "--unlabelled use" in run(line).err
    assert run(f"{line} --unlabelled use --chains 2 --seed 1 --out r.jaxtext").status == 0
    fit = jt.load("r.jaxtext")
    assert fit.counts.sum() == pytest.approx(fit.corpus.num_tokens)
    assert run("label-next r.jaxtext --count 3 --out next.csv").status == 0
    assert list(pd.read_csv("next.csv")["text"]) == list(fit.label_next(3)["text"])
    assert "--chains, --sweeps, --engine and --seed" in run(f"{line} --unlabelled use --thin 2").err


def test_apply_keeps_every_row_and_writes_formulas_as_text(run):
    result = run("fit docs.csv --model naive-bayes --labels kind --holdout 0.5 --out r.jaxtext")
    assert "Held-out accuracy (12 documents): 100.0%" in result.out
    Path("new.csv").write_text("id,text\n=SUM(A1),A saw\nb,\nc,Unknown words\nd,PLUM\n")
    assert run("apply r.jaxtext new.csv --ids id --out new.tsv").status == 0
    table = pd.read_csv("new.tsv", sep="\t")
    assert table["id"].tolist() == ["'=SUM(A1)", "b", "c", "d"]
    assert table["empty"].tolist() == [False, True, True, False]
    assert table["label"][[0, 3]].tolist() == ["tools", "fruit"]


def test_ctrl_c_saves_the_run_and_resume_finishes_it(run, monkeypatch):
    line = f"{FIT} --out"
    whole = run(f"{line} whole.jaxtext")

    with monkeypatch.context() as patch:
        after_each_record(patch, lambda done: done == 12 and signal.raise_signal(signal.SIGINT))
        stopped = run(f"{line} part.jaxtext")
    assert stopped.status == 130
    assert "jaxtext resume part.jaxtext" in stopped.err
    Path("old.html").touch()
    again = run(f"{line} part.jaxtext --report old.html")
    assert "after 12 of 20 sweeps: finish it with `jaxtext resume part.jaxtext`" in again.err
    other = run(f"{line} part.jaxtext --seed 1")
    assert "another run, which is unfinished" in other.err
    assert again.status == other.status == 1
    assert "--overwrite" not in again.err + other.err
    assert jt.load("part.jaxtext").num_sweeps == 12
    Path("copy.jaxtext").write_bytes(Path("part.jaxtext").read_bytes())
    with monkeypatch.context() as patch:
        after_each_record(patch, (recorded := []).append)
        resumed = run(f"{line} copy.jaxtext")
    assert resumed.out == whole.out
    assert "went on from sweep 12" in resumed.err
    assert min(recorded) == 13
    assert run("resume part.jaxtext").out.splitlines() == whole.out.splitlines()[:-1]
    run("resume part.jaxtext --sweeps 5")
    assert jt.load("part.jaxtext").num_sweeps == 25


@pytest.mark.parametrize("line", [FIT, "fit docs.csv --model naive-bayes --labels kind"])
def test_a_run_whose_folder_has_gone_is_saved_here_and_named(run, monkeypatch, line):
    def save(fit, path, save=Fit.save, **options):
        shutil.rmtree("runs", ignore_errors=True)
        save(fit, path, **options)

    Path("runs").mkdir()
    monkeypatch.setattr(Fit, "save", save)
    result = run(f"{line} --out runs/r.jaxtext")
    (saved,) = Path.cwd().glob("r-*.jaxtext")
    assert result.status == 1
    assert f"Warning: The run could not be saved as {Path('runs/r.jaxtext')}" in result.err
    assert result.err.endswith(f"Saved {saved}\n")
    assert result.out == run(f"topics {saved.name}").out


def test_word_options_reach_the_reader(run):
    Path("stop.txt").write_text("Apple\r\npear, plum\r\n")
    run("fit docs.csv --model lsa --topics 2 --stop-words stop.txt --read max_words=6 --out r")
    vocabulary = set(jt.load("r").vocabulary)
    assert len(vocabulary) == 6
    assert not vocabulary & {"apple", "pear", "plum"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit missing.csv", "no file or folder missing.csv"),
        ("fit docs.csv --text words", "no column 'words'"),
        ("fit docs.csv --min-count 999", "lower --min-count"),
        ("fit docs.csv --topics 0", "--topics must be a whole number of at least 1"),
        ("fit docs.csv --topics 2000000000", "topics"),
        ("fit docs.csv --alpha -1", "alpha must be a positive number"),
        ("fit docs.csv --sweeps 0", "--sweeps must be"),
        ("fit docs.csv --holdout 2", "between 0 and 1"),
        ("fit docs.csv --engine gpu", "engine must be one of"),
        ("fit docs.csv --model lsi", "--model must be one of"),
        ("fit docs.csv --depth 3", "no setting 'depth'"),
        ("fit docs.csv --set alpha", "NAME=VALUE"),
        ("fit docs.csv --set alpha=[1]", "alpha must be"),
        ("fit docs.csv --read colour=red", "no option 'colour'"),
        ("fit docs.csv --stop-words stop.txt", "no file stop.txt"),
        ("fit docs.csv --stop-words klingon", "no stop list"),
        ("fit docs.csv --model author-topic", "authors"),
        ("fit docs.csv --model naive-bayes", "labels"),
        ("fit docs.csv --model lsa --sweeps 5", "runs no chains"),
        ("fit docs.csv --model lsa --holdout 0.1", "no held-out score"),
        ("fit sentences.csv --model dmr --holdout 0.1 --labels rare --out r", "has a label"),
        ("fit docs.csv --model dmr --time year", "--time does not apply"),
        ("fit docs.csv --model graph-lda --graph docs.csv", "parent and child"),
        ("fit docs.csv --out sentences.csv", "replace it with --overwrite"),
        ("fit docs.csv --out docs.csv --overwrite", "named twice"),
        ("fit docs.csv --report nowhere/r.html", "does not exist"),
        ("fit unclear.csv", "--read header=True"),
        ("topics docs.csv", "not a jaxtext run file"),
        ("topics missing.jaxtext", "no run file"),
        ("topics lsa.jaxtext --words 0", "--words must be"),
        ("resume lsa.jaxtext", "no chains"),
        ("apply lsa.jaxtext docs.csv --out page.html", "Only sentence roles"),
        ("apply lsa.jaxtext docs.csv --out table.xlsx", ".csv"),
        ("apply lsa.jaxtext docs.csv --out lsa.jaxtext --overwrite", "named twice"),
        ("report lsa.jaxtext --out docs.csv", "already exists"),
        ("tables lsa.jaxtext docs.csv", "docs.csv"),
        ("errors docs.csv", "labels"),
    ],
)
def test_bad_input_gets_one_sentence_and_changes_no_file(run, tmp_path, line, cause):
    Path("unclear.csv").write_text("red fox,quick one\nblue jay,loud bird\n")
    jt.LSA(2).fit(jt.read_corpus("docs.csv")).save("lsa.jaxtext")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(line)
    assert (result.status, result.out) == (1, "")
    assert result.err.startswith("Error: ")
    assert result.err.count("\n") == 1
    assert cause in result.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_missing_argument_is_named(run):
    result = run("fit")
    assert result.status == 2
    assert "Missing argument" in result.err


def test_text_cannot_steer_the_terminal(run):
    Path("odd.csv").write_text("text,kind\napple,\x1b[2Jred\nsaw,blue\n")
    result = run("fit odd.csv --model naive-bayes --labels kind")
    assert "[2Jred" in result.out
    assert "\x1b" not in result.out + result.err


def test_help_imports_no_jax_and_shows_no_type_beside_a_flag():
    program = """
import sys
from jaxtext.cli.app import app
for command in "", "fit", "resume", "topics", "apply", "report", "tables", "errors":
    app([*command.split(), "--help"], standalone_mode=False)
app(["--version"], standalone_mode=False)
sys.exit(bool({"jax", "numba", "pandas"} & sys.modules.keys()))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Usage:") == 8
    assert "--overwrite" in result.stdout
    assert "bool" not in result.stdout.lower()
    assert result.stdout.endswith(f"jaxtext {jt.__version__}\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("e.csv", "all,fruit\nfruit,plum\n"),
        ("e.txt", "all\tfruit\nfruit\tplum\n"),
        ("e.csv", "My graph\n\nChild;Note;Parent\nall;the root;\nfruit;;all\nplum;;fruit\n"),
        ("e.jsonl", '{"source": "all", "target": "fruit"}\n{"source": "fruit", "target": "plum"}'),
    ],
)
def test_edges_are_read_however_the_table_is_laid_out(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert read_edges(tmp_path / name) == [("all", "fruit"), ("fruit", "plum")]
